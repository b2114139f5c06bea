/* Where a device's time goes, from looks at its workers' boards. Pure.
 *
 * The time since the last look is divided among the lanes that are on the device. The windows of
 * a living worker may be half written, so names are only as good as a sample needs. */
#pragma once

#include "base/interner.h"
#include "pool/pending_job.h"
#include "protocol/board.h"

struct time_table {
    struct interner names;
    ARRAY(double) seconds; /* by the number of the name */
};

/* All zeros is empty. Each table divides the same time in another way. */
struct time_profile {
    double seconds;
    struct time_table company, steps, families, cases;
};

void time_profile_sample(struct time_profile *profile, const struct board *board,
                         const pending_list *jobs, double elapsed);

/* Appends the largest entries of each table, a line each. */
void time_profile_format(const struct time_profile *profile, struct text *text);

/* Leaves it empty and usable. */
void time_profile_free(struct time_profile *profile);
