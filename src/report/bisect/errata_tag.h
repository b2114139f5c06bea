/* How an errata file names an operation graph. */
#pragma once

#include "spec/case.h"

struct errata_tag {
    char text[80];
};

/* cudnn-frontend joins the tags of the graph's operations, in order: "ConvBwdData", or
 * "ConvFwd_ADD_ADD_RELU_FWD". A rule blocks an engine only where the whole tag is the same. */
struct errata_tag errata_tag_of(const struct conv_case *conv);
