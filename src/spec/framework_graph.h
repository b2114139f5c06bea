/* Which epilogues and 8-bit types each framework hands to cuDNN. Private to framework.c. Pure. */
#pragma once

#include "spec/case.h"

/* Each takes a case that is forward only, and answers as framework_obstacle does, but for the
 * rules that hold for every convolution. */
const char *pytorch_graph_obstacle(const struct conv_case *conv);
const char *xla_graph_obstacle(const struct conv_case *conv);
const char *ort_graph_obstacle(const struct conv_case *conv);

/* Whether `c` and `k` are multiples of what frameworks pad an 8-bit layer to. */
bool channels_suit_8_bits(const struct conv_case *conv);
