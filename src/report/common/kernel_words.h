/* Kernels in words. Pure. Names come from the library, so escape them for wherever they go. */
#pragma once

#include "base/text.h"
#include "store/run_kernels.h"

/* Appends a C++ kernel's own name, without the namespaces, template arguments and parameters of
 * its mangled one. Any other name is appended as it is. */
void kernel_append_short_name(const char *name, struct text *text);

/* Appends the defect's most telling kernel, as "NAME and 11 more"; nothing if it has none. */
void kernel_describe_defect(const struct run_kernels *kernels, int64_t defect, struct text *text);
