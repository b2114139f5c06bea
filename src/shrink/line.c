#include "shrink/line.h"

size_t line_find_failure(struct prober *prober, struct line line, const int64_t *positions,
                         size_t count, size_t width)
{
    struct probe probes[PROBE_BATCH_MAX];
    for (size_t done = 0; done < count; done += PROBE_BATCH_MAX) {
        size_t taken = MIN(count - done, PROBE_BATCH_MAX);
        for (size_t i = 0; i < taken; i++)
            probes[i].conv = line.at(line.context, positions[done + i]);
        size_t found = prober_find_failure(prober, probes, taken, width);
        if (found < taken)
            return done + found;
    }
    return count;
}

int64_t line_bisect(struct prober *prober, struct line line, int64_t lowest, int64_t failing,
                    int64_t stride)
{
    int64_t open = (failing - lowest) / stride; /* how many just under `failing` are in doubt */
    while (open > 0 && !prober->stopped) {
        int64_t positions[PROBE_BATCH_MAX];
        int64_t count = MIN(open, (int64_t)prober->width);
        int64_t clear = failing - (open + 1) * stride;
        for (int64_t i = 0; i < count; i++)
            positions[i] = clear + (open + 1) * (i + 1) / (count + 1) * stride;
        size_t found = line_find_failure(prober, line, positions, (size_t)count, prober->width);
        if (found < (size_t)count)
            failing = positions[found];
        if (found > 0)
            clear = positions[found - 1];
        open = (failing - clear) / stride - 1;
    }
    return failing;
}
