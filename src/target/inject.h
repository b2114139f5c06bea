/* Does the damage that `--inject` asks for, from inside the library table.
 *
 * It sits below the checks, so that catching it proves them. */
#pragma once

#include "spec/injection.h"
#include "target/target.h"

struct injection_list {
    ARRAY(struct injection) injections;
};

/* Replaces the lane's library with a wrapper. The other arguments must outlive the lane. */
void inject_wrap(struct target_lane *lane, const struct injection_list *list,
                 const struct environment *environment);
