/* Programs that show one failure without convfuzz. */
#pragma once

#include "report/common/observation.h"

/* What it took to see a failure. */
struct repro_setting {
    struct environment environment;
    int executions;
    int64_t free_mib;      /* 0: no limit */
    double max_time_us;    /* 0: no limit */
    int64_t max_workspace; /* -1: no limit */
    bool fenced;           /* a plan that passed was also executed at the fence */
};

/* Plain C that pins the plan. A plan that cuDNN does not have, such as the host target's, becomes
 * cuDNN's first choice. */
void repro_write_c(const struct observation *failure, const struct repro_setting *setting,
                   struct text *text);

/* NULL if PyTorch sends the case and can be made to run the plan; otherwise why not, in words that
 * follow "PyTorch". */
const char *repro_python_obstacle(const struct observation *failure);
void repro_write_python(const struct observation *failure, const struct repro_setting *setting,
                        struct text *text);
