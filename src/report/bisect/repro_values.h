/* The values that the templates of repro.c and repro.py take. Private to this folder. */
#pragma once

#include "report/bisect/repro.h"
#include "report/print/template.h"

/* repro_values.c: what both programs have */

/* cuDNN is given a 1-D case as 2-D with height 1. */
struct conv_case repro_widen(const struct conv_case *conv);

/* Lists `count` numbers, then `filler` until there are `width`. */
void repro_append_list(struct text *text, const int64_t *numbers, int count, int width,
                       int64_t filler);

/* Whether the trial got far enough to know how far off its plan may be. */
bool repro_compares(const struct trial *trial);

/* The heading, the executions and a flag for each step of the epilogue. */
void repro_set_common(struct template_values *values, const struct observation *failure,
                      const struct repro_setting *setting);

/* Of a widened case, in lists of `rank` numbers. */
void repro_set_window(struct template_values *values, const struct conv_case *conv, int rank);

/* repro_operands.c */

/* The constant by which repro.c knows an operand. */
const char *repro_operand_name(int role);

/* The table of tensors, the data that the trial gave them, and the oracle's code for that. */
void repro_set_operands(struct template_values *values, const struct observation *failure);

/* repro_epilogue.c */

/* The operations after the convolution, as target/cudnn/graph.c builds them. */
void repro_set_epilogue(struct template_values *values, const struct conv_case *conv);
