/* Which triples of traits (search/traits.h) a set of cases has reached.
 *
 * The covering tier reaches all that are valid. Pure. */
#pragma once

#include "spec/case.h"

#include <stdint.h>

struct coverage;

struct coverage *coverage_create(void);
void coverage_free(struct coverage *coverage);

/* Takes any valid case, in about a microsecond. */
void coverage_add(struct coverage *coverage, const struct conv_case *conv);

int64_t coverage_seen(const struct coverage *coverage);
int64_t coverage_total(const struct coverage *coverage);
