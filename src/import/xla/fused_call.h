/* What XLA fuses into a call of cuDNN. A `call` is the text after `custom-call(`, squeezed. */
#pragma once

#include "import/draft.h"

enum xla_fusion {
    XLA_BARE,
    XLA_BIAS_ACTIVATION, /* __cudnn$convBiasActivationForward */
    XLA_GRAPH,           /* __cudnn$convForwardGraph */
};

/* What follows `"name":`, without the quote that JSON puts around a 64-bit number. */
struct span xla_config_field(struct span call, const char *quoted_name);

/* Appends the steps that XLA sends for a bias, a side input and an activation, once the draft's
 * alpha is set. */
void xla_chain_bias_activation(struct draft *draft, double zscale, struct chain_step activation);

/* Sets the draft's alpha and its chain. `result_type` is the type of the call's output. */
void xla_read_fusion(struct span call, enum xla_fusion fusion, const char *result_type,
                     struct draft *draft);
