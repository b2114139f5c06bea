/* dump_reference host|CUDNN_FOLDER < CASES
 *
 * Writes, for each case, a line of JSON that describes each operand. Then come, as raw f64 values
 * with their gaps, the operands as the target filled them, its reference, and its amax. */
#include "../support/harness.h"
#include "worker/arena.h"
#include "worker/stage.h"

#include <inttypes.h>

static void print_shape(const struct shape *shape)
{
    printf("{\"span\": %" PRId64 ", \"dims\": [", shape->span);
    for (int d = 0; d < shape->dims; d++)
        printf("%s[%" PRId64 ", %" PRId64 "]", d ? ", " : "", shape->size[d], shape->stride[d]);
    printf("]}");
}

static void dump(const struct target_lane *target, enum dtype dtype, const void *data,
                 int64_t count)
{
    size_t bytes = (size_t)(count * dtype_bytes(dtype));
    void *copy = memory_allocate(1, bytes);
    target->device->read(target->queue, copy, data, bytes);
    for (int64_t i = 0; i < count; i++)
        fwrite(&(double){number_read(dtype, copy, i)}, sizeof(double), 1, stdout);
    free(copy);
}

int main(int count, char **words)
{
    static struct harness harness;
    harness_require(count == 2, "usage: dump_reference host|CUDNN_FOLDER < CASES");
    harness_open(&harness, words[1], 1);
    struct lane *lane = harness.lanes;
    for (char line[CASE_TEXT_MAX]; fgets(line, sizeof line, stdin);) {
        struct conv_case conv = harness_case(line);
        struct stage stage;
        struct outcome outcome;
        harness_require(stage_open(&stage, lane, &conv, 0, &outcome), outcome.detail);
        struct operand_list operands = case_operands(&conv);
        for (int role = 0; role < ROLE_COUNT; role++) {
            fputs(role ? ", " : "[", stdout);
            print_shape(&operands.by_role[role].shape);
        }
        puts("]");
        const struct problem *problem = &stage.problem;
        for (const struct buffer *buffer = problem->buffers; buffer < problem->buffers + ROLE_COUNT;
             buffer++)
            if (buffer->span)
                dump(&lane->target, buffer->dtype, buffer->data, buffer->span);
        dump(&lane->target, problem->reference_dtype, problem->reference,
             problem->buffers[problem->output].span);
        fwrite(&(double){magnitude_value(stage.reference.max_activated)}, sizeof(double), 1,
               stdout);
        arena_finish(lane);
        lane_leave(lane);
    }
    return 0;
}
