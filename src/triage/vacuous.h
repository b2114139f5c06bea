/* Passes that prove nothing. Pure.
 *
 * Where every tap of the filter falls in the padding, each sum is 0, and a kernel that scales or
 * rounds its sums wrongly passes all the same. */
#pragma once

#include "defect/defect.h"

/* Whether any product of the inputs reaches the output. */
bool case_has_products(const struct conv_case *conv);

/* Whether `pass` could not have shown a failure of those statuses. A failure that came on a case
 * without products needs none, so no pass is vacuous beside it. */
bool pass_is_vacuous(const struct conv_case *pass, const struct conv_case *failing,
                     status_set statuses);
