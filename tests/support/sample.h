/* Small seeded cases that vary every key. */
#pragma once

#include "base/hash.h"
#include "base/memory.h"
#include "spec/case.h"

static inline struct conv_case sample_draw(struct random *random)
{
    static const double scales[] = {1, 1, 0, -1, 0.25, 4};
    enum op op = (enum op)random_below(random, OP_COUNT);
    enum dtype dtype = (enum dtype)random_below(random, WIDE_FLOAT_COUNT);
    struct conv_case conv = case_default(op, dtype, 1 + (int)random_below(random, RANK_MAX));
    conv.n = 1 + random_below(random, 3);
    conv.groups = 1 + random_below(random, 3);
    conv.c = conv.groups * (1 + random_below(random, 3));
    conv.k = conv.groups * (1 + random_below(random, 3));
    for (int d = 0; d < conv.rank; d++) {
        conv.in[d] = 1 + random_below(random, 12 / conv.rank);
        conv.filter[d] = 1 + random_below(random, 6 - conv.rank);
        conv.pad_before[d] = random_below(random, 6 - conv.rank);
        conv.pad_after[d] = random_below(random, 6 - conv.rank);
        conv.stride[d] = 1 + random_below(random, 4);
        conv.dilation[d] = 1 + random_below(random, 4);
    }
    for (int d = 0; d < conv.rank + 2; d++) {
        conv.xgap[d] = MAX(random_below(random, 16) - 13, 0);
        conv.ygap[d] = MAX(random_below(random, 16) - 13, 0);
    }
    conv.layout = (enum layout)random_below(random, LAYOUT_COUNT);
    conv.wlayout = (enum layout)random_below(random, LAYOUT_COUNT);
    conv.ylayout = (enum layout)random_below(random, LAYOUT_COUNT);
    conv.align = (int64_t)2 << random_below(random, 12);
    conv.mode = (enum mode)random_below(random, MODE_COUNT);
    conv.alpha = scales[random_below(random, COUNT_OF(scales))];
    conv.beta = random_below(random, 2) ? scales[random_below(random, COUNT_OF(scales))] : 0;
    conv.dataseed = random_below(random, 1000);
    return conv;
}

/* A valid case with exact data. */
static inline struct conv_case sample_case(int number)
{
    struct random random = {.seed = hash_pair(1, (uint64_t)number)};
    for (;;) {
        struct conv_case conv = sample_draw(&random);
        if (case_validate(&conv, NULL))
            return conv;
    }
}
