/* The host target's kernels: names for the ways through its plans, in the manner of cuDNN's.
 *
 * Which way a case takes follows from the case and the plan alone. Most plans have a main kernel
 * and some helpers, plans share helpers, and a few kernels need a rare case. */
#pragma once

#include "target/target.h"

/* The target's `trace`. It names all the kernels at once, before the plan executes. */
void host_kernels_trace(const struct kernel_listener *listener, const struct conv_case *conv,
                        const struct plan *plan);
