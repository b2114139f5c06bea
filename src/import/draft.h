/* A convolution as some format states it: perhaps incomplete, perhaps contradictory.
 *
 * Formats only fill one in. Whether it makes a case, what it lacks and where its numbers
 * disagree is decided here, once, for all of them. */
#pragma once

#include "base/error.h"
#include "import/fused/chain.h"
#include "import/span.h"
#include "spec/case.h"
#include "spec/key.h"
#include "spec/plan.h"

#include <stdbool.h>
#include <stdint.h>

/* A number that the text does not give. */
#define UNKNOWN INT64_MIN

enum { OPS_ALL = (1U << OP_COUNT) - 1, TYPE_NAME_MAX = 40, REASON_MAX = 160, LABEL_MAX = 200 };

/* What the text says happened, which decides between two accounts of one convolution. */
enum draft_evidence {
    EVIDENCE_SCRIPT,   /* a program that may run it */
    EVIDENCE_SHAPES,   /* a library printed its shapes, but not which pass */
    EVIDENCE_REPORTED, /* a library printed this pass of it */
    EVIDENCE_PLANNED,  /* cuDNN's log has its operation graph */
    EVIDENCE_EXECUTED, /* cuDNN's log has its execution */
};

struct draft_tensor {
    struct numbers size; /* in N, C, spatial order; any may be UNKNOWN */
    struct numbers stride;
    char type[TYPE_NAME_MAX]; /* as the text names it, or empty */
};

/* Roles are those of the forward problem. Start one with draft_start. */
struct draft {
    const char *format;
    int64_t line;
    enum draft_evidence evidence;
    unsigned ops; /* a bit for each */
    struct draft_tensor tensors[TENSOR_COUNT];
    struct numbers pad_before, pad_after, stride, dilation;
    int64_t groups;
    enum layout layout; /* the filter's, and that of tensors with no strides; or LAYOUT_COUNT */
    char compute[TYPE_NAME_MAX];
    enum mode mode;
    double alpha, beta;
    int64_t align;
    bool vectorised;    /* its channels come in vectors of 4 or 32 */
    struct chain chain; /* what is fused after it; the output is then that of the last step */
    char plan[PLAN_NAME_MAX];
    char label[LABEL_MAX]; /* the name of its layer, on one line; or empty */
    char why[REASON_MAX];  /* why something may be missing */
};

struct draft draft_start(const char *format, int64_t line, enum draft_evidence evidence);

/* `count` times `value`. */
struct numbers numbers_repeat(int count, int64_t value);

/* Sets a type's name, unless the name is empty or is a known one cut short. */
void draft_set_type(char type[TYPE_NAME_MAX], struct span name);

/* The type that a text calls `name`, or DTYPE_COUNT. */
enum dtype draft_find_type(const char *name);

/* Sets the label to the text up to a closing quote or a bracket, unless it is cut off first. */
void draft_set_label(struct draft *draft, struct span rest);

/* A transposed convolution's input is y and its output x. Sizes x from the rest of the draft and
 * `extra`, the padding that the layer adds to its output. */
void draft_size_transposed_output(struct draft *draft, const struct numbers *extra);

/* Whether PyTorch takes a tensor with these strides for channels-last. */
bool strides_are_channels_last(const struct numbers *sizes, const struct numbers *strides);

/* Lowers the alignment to that of a pointer. */
void draft_see_pointer(struct draft *draft, uint64_t address);

enum { KNOB_TYPES = 64 };

/* Names the plan as an engine. A knob that is not set is UNKNOWN. */
void draft_set_engine(struct draft *draft, int64_t engine, const int64_t knobs[KNOB_TYPES]);

/* Names the plan as an engine, with knobs as XLA lists them: `k2=3,k3=0}` or `"2":"3","3":"0"}`. */
void draft_read_engine(struct draft *draft, int64_t engine, struct span list);

struct resolution {
    struct conv_case conv; /* of the first op; valid only when nothing is missing */
    bool missing[KEY_COUNT];
    bool complete;
    bool layout_assumed;
    struct lost lost;
};

/* Fails, with the reason, when the numbers disagree or the grammar has no such case. */
bool draft_resolve(const struct draft *draft, struct resolution *resolution, struct error *error);
