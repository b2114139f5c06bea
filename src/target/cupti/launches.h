/* Hears of kernel launches from CUPTI, which is loaded with dlopen and may be absent. */
#pragma once

#include "target/target.h"

/* For an open cuDNN target. Sets its `trace`, or else says why not in `environment.untraced`. */
void launches_subscribe(struct target *target);
