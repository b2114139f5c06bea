#include "report/workload/network_time.h"

#include <math.h>

/* Returns whether the layer's every op counted. Of several forms of fwd, the first that was timed
 * stands for all. Spreads are added, and not their squares, since what disturbs one layer's time
 * disturbs the next too. */
static bool add_layer(struct network_time *time, const struct workload_layer *layer,
                      bool has_earlier)
{
    unsigned present = 0, counted = 0;
    for (size_t i = 0; i < layer->ops.count; i++) {
        const struct layer_op *op = &layer->ops.items[i];
        unsigned bit = 1U << op->conv.op;
        present |= op->present ? bit : 0;
        if (op->time.us == 0 || (has_earlier && op->earlier_time.us == 0) || counted & bit)
            continue;
        counted |= bit;
        time->us += op->time.us;
        time->earlier_us += op->earlier_time.us;
        time->noise_us += op->time.spread_us + op->earlier_time.spread_us;
    }
    return counted == present;
}

struct network_time network_time_of(const struct workload *workload, const struct network *network)
{
    const struct time_rules *rules = &workload->time_rules;
    struct network_time time = {0};
    if (workload->has_earlier && !rules->comparable)
        return (struct network_time){.untimed_layers = (int64_t)network->layers.count};
    for (size_t i = 0; i < network->layers.count; i++)
        time.untimed_layers += !add_layer(
            &time, &workload->layers.items[network->layers.items[i].layer], workload->has_earlier);
    if (time.earlier_us == 0)
        return time;
    time.noise_us += fmax(rules->drift * fmin(time.us, time.earlier_us), rules->floor_us);
    if (fabs(time.us - time.earlier_us) <= time.noise_us)
        time.change = TIME_NO_CHANGE;
    else
        time.change = time.us > time.earlier_us ? TIME_SLOWER : TIME_FASTER;
    return time;
}

const char *time_change_name(enum time_change change)
{
    static const char *const names[] = {"not_compared", "no_change", "slower", "faster"};
    return names[change];
}
