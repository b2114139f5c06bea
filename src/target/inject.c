#include "target/inject.h"

#include "base/clock.h"
#include "oracle/walk.h"
#include "spec/saturate.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SLOW_MICROSECONDS = 20 * 1000,
    EXTRA_WORKSPACE = 64 * 1024 * 1024,
    REWRITTEN_OUTPUTS = 1 << 16, /* how many of the first outputs lose precision */
    INJECTED_ERROR = 5000,
};

struct injector {
    struct target_lane inner;
    const struct injection_list *list;
    const struct environment *environment;
    const struct conv_case *conv;
    struct random random;
    bool odd; /* whether the last unstable execution was disturbed */
};

static bool applies(const struct injector *injector, const struct candidate *candidate,
                    enum injection_kind kind)
{
    const struct subject subject = {.conv = injector->conv,
                                    .plan = &candidate->plan,
                                    .device = &injector->environment->device,
                                    .cudnn_version = &injector->environment->cudnn_version};
    for (size_t i = 0; i < injector->list->injections.count; i++) {
        const struct injection *injection = &injector->list->injections.items[i];
        if (injection->kind == kind && rule_match(&injection->rule, &subject) == MATCH_YES)
            return true;
    }
    return false;
}

/* A stretch of the output, copied to the host to be changed. */
struct patch {
    const struct problem *problem;
    enum dtype dtype;
    int64_t offset, count;
    void *values;
};

static char *patch_address(const struct patch *patch)
{
    const struct problem *problem = patch->problem;
    return problem->buffers[problem->output].data + patch->offset * dtype_bytes(patch->dtype);
}

static struct patch patch_read(const struct injector *injector, const struct problem *problem,
                               int64_t offset, int64_t count)
{
    enum dtype dtype = problem_output_dtype(problem);
    size_t bytes = (size_t)(count * dtype_bytes(dtype));
    struct patch patch = {problem, dtype, offset, count, memory_allocate(1, bytes)};
    injector->inner.device->read(injector->inner.queue, patch.values, patch_address(&patch), bytes);
    return patch;
}

static void patch_write(const struct injector *injector, struct patch *patch)
{
    injector->inner.device->write(injector->inner.queue, patch_address(patch), patch->values,
                                  (size_t)(patch->count * dtype_bytes(patch->dtype)));
    free(patch->values);
}

static void patch_add(struct patch *patch, int64_t index, double amount)
{
    enum dtype dtype = patch->dtype;
    double value = number_read(dtype, patch->values, index);
    number_store(dtype, patch->values, index, number_encode(dtype, value + amount));
}

static bool patch_holds(const struct patch *patch, int64_t index)
{
    return buffer_holds(&patch->problem->buffers[patch->problem->output], patch->offset + index);
}

static double output_size(const struct problem *problem)
{
    double added = fabs(problem->beta) * problem->buffers[problem->addend].scale;
    return (3 * problem->typical + added) * problem->epilogue.outscale *
           activation_steepness(problem->epilogue.activation, problem->epilogue.slope);
}

/* As if the arithmetic had five bits fewer than the dtype, and clearly fewer than TF32, which a
 * plan for a wider type may use. */
static void add_noise(struct patch *patch)
{
    enum dtype dtype = patch->dtype;
    double share = fmax(ldexp(1, 5 - dtype_precision(dtype)), 0x1.8p-7);
    double size =
        patch->problem->epilogue.fused ? output_size(patch->problem) : 3 * patch->problem->typical;
    for (int64_t i = 0; i < patch->count; i++) {
        if (patch_holds(patch, i))
            size = fmax(size, fabs(number_read(dtype, patch->values, i)));
    }
    for (int64_t i = 0; i < patch->count; i++) {
        if (patch_holds(patch, i))
            patch_add(patch, i, (i % 2 ? -share : share) * size);
    }
}

/* For a narrow type, whose last bit is all the precision that it can lose. */
static void step_towards_zero(struct patch *patch)
{
    enum dtype dtype = patch->dtype;
    for (int64_t i = 0; i < patch->count; i++) {
        double value = number_read(dtype, patch->values, i);
        if (!patch_holds(patch, i) || value <= 0 || value == number_largest(dtype))
            continue;
        number_store(dtype, patch->values, i, number_load(dtype, patch->values, i) - 1);
    }
}

static void truncate_to_tf32(struct patch *patch)
{
    for (int64_t i = 0; i < patch->count; i++) {
        if (patch_holds(patch, i))
            ((uint32_t *)patch->values)[i] &= ~(uint32_t)0x1fff;
    }
}

/* Changes the smallest output as little as can be: the sign of a zero, or else its last bit.
 * Exact data allow only the first, so without a zero the result is `wrong`. */
static void disturb(struct patch *patch)
{
    enum dtype dtype = patch->dtype;
    int64_t smallest = 0;
    for (int64_t i = 1; i < patch->count; i++) {
        if (patch_holds(patch, i) && fabs(number_read(dtype, patch->values, i)) <
                                         fabs(number_read(dtype, patch->values, smallest)))
            smallest = i;
    }
    uint64_t bits = number_load(dtype, patch->values, smallest);
    bits ^= number_decode(dtype, bits) == 0 ? number_sign_bit(dtype) : 1;
    number_store(dtype, patch->values, smallest, bits);
}

static void rewrite(const struct injector *injector, const struct problem *problem,
                    void (*change)(struct patch *patch))
{
    int64_t count = MIN(problem->buffers[problem->output].span, REWRITTEN_OUTPUTS);
    struct patch patch = patch_read(injector, problem, 0, count);
    change(&patch);
    patch_write(injector, &patch);
}

static void damage_precision(struct injector *injector, const struct candidate *candidate,
                             const struct problem *problem)
{
    /* Small integers survive a loss of precision, so only real data show one. */
    bool real = problem->data == DATA_REAL;
    if (real && applies(injector, candidate, INJECT_IMPRECISE))
        rewrite(injector, problem,
                dtype_is_wide_float(problem_output_dtype(problem)) ? add_noise : step_towards_zero);
    if (real && problem_input_dtype(problem) == DTYPE_F32 &&
        problem_output_dtype(problem) == DTYPE_F32 && applies(injector, candidate, INJECT_COARSE))
        rewrite(injector, problem, truncate_to_tf32);
    if (applies(injector, candidate, INJECT_UNSTABLE)) {
        injector->odd = !injector->odd;
        if (injector->odd)
            rewrite(injector, problem, disturb);
    }
}

/* Only the reference says which outputs were ties, and which saturated. */
static void damage_conversion(const struct injector *injector, const struct candidate *candidate,
                              const struct problem *problem)
{
    enum dtype dtype = problem_output_dtype(problem);
    bool ties = applies(injector, candidate, INJECT_TIE);
    bool clamps = applies(injector, candidate, INJECT_CLAMP);
    if (dtype_is_wide_float(dtype) || !(ties || clamps))
        return;
    int64_t count = MIN(problem->buffers[problem->output].span, REWRITTEN_OUTPUTS);
    size_t bytes = (size_t)(count * dtype_bytes(problem->reference_dtype));
    void *references = memory_allocate(1, bytes);
    injector->inner.device->read(injector->inner.queue, references, problem->reference, bytes);
    struct patch patch = patch_read(injector, problem, 0, count);
    for (int64_t i = 0; i < count; i++) {
        if (!patch_holds(&patch, i))
            continue;
        double reference = number_read(problem->reference_dtype, references, i);
        double value = number_round(dtype, reference);
        bool saturated = fabs(reference) > number_largest(dtype);
        double other = saturated ? -value : 2 * reference - value;
        if (saturated ? clamps : ties && number_round(dtype, other) == other)
            number_store(dtype, patch.values, i, number_encode(dtype, other));
    }
    patch_write(injector, &patch);
    free(references);
}

static void damage_amax(const struct injector *injector, const struct candidate *candidate,
                        const struct problem *problem)
{
    const struct buffer *amax = &problem->buffers[ROLE_AMAX];
    if (!amax->span || !applies(injector, candidate, INJECT_AMAX))
        return;
    size_t bytes = (size_t)dtype_bytes(amax->dtype);
    void *value = memory_allocate(1, bytes);
    injector->inner.device->read(injector->inner.queue, value, amax->data, bytes);
    number_store(amax->dtype, value, 0,
                 number_encode(amax->dtype, number_read(amax->dtype, value, 0) / 2));
    injector->inner.device->write(injector->inner.queue, amax->data, value, bytes);
    free(value);
}

static void damage_element(struct injector *injector, const struct candidate *candidate,
                           const struct problem *problem, int64_t victim)
{
    const struct buffer *output = &problem->buffers[problem->output];
    bool nan = applies(injector, candidate, INJECT_NAN), has_nan = !dtype_is_integer(output->dtype);
    if (applies(injector, candidate, INJECT_WRONG) || (nan && !has_nan) ||
        (applies(injector, candidate, INJECT_FLAKY) && random_below(&injector->random, 4) == 0)) {
        struct patch patch = patch_read(injector, problem, victim, 1);
        /* Towards zero and beyond, and no further than the dtype goes. */
        double error = MIN(2 * output_size(problem) + 1, number_largest(patch.dtype));
        patch_add(&patch, 0, number_read(patch.dtype, patch.values, 0) > 0 ? -error : error);
        patch_write(injector, &patch);
    }
    if (nan && has_nan) {
        struct patch patch = patch_read(injector, problem, victim, 1);
        patch_add(&patch, 0, NAN);
        patch_write(injector, &patch);
    }

    if (applies(injector, candidate, INJECT_OVERRUN)) {
        struct patch patch = patch_read(injector, problem, output->span, 1);
        *(unsigned char *)patch.values ^= 0xff;
        patch_write(injector, &patch);
    }
}

/* Reads the nearest byte past the image that is sure to be beyond a fence. Without one it lies in
 * the guard. */
static void read_past_image(const struct injector *injector, const struct problem *problem)
{
    const struct buffer *image = &problem->buffers[op_image_operand(problem->geometry.op)];
    int64_t past = 2 * operand_align(injector->conv->align, image->dtype) - 1;
    signal(SIGSEGV, SIG_DFL); /* as for a crash */
    injector->inner.device->enqueue_touch(
        injector->inner.queue, image->data + image->span * dtype_bytes(image->dtype) + past);
}

static bool execute(void *self, const struct candidate *candidate, const struct problem *problem,
                    void *workspace, struct outcome *outcome)
{
    struct injector *injector = self;
    if (applies(injector, candidate, INJECT_CRASH)) {
        signal(SIGSEGV, SIG_DFL); /* a sanitizer would turn the signal into an exit status */
        raise(SIGSEGV);
    }
    while (applies(injector, candidate, INJECT_HANG))
        sleep(60);
    if (applies(injector, candidate, INJECT_ERROR)) {
        *outcome = (struct outcome){.status = STATUS_ERROR,
                                    .code = INJECTED_ERROR,
                                    .error_class = "CUDNN_STATUS_EXECUTION_FAILED",
                                    .detail = "CUDNN_STATUS_EXECUTION_FAILED: injected"};
        return false;
    }
    if (applies(injector, candidate, INJECT_SLOW))
        clock_simulate_work(SLOW_MICROSECONDS);
    int64_t number =
        (int64_t)(hash_mix((uint64_t)problem->output_count) % (uint64_t)problem->output_count);
    int64_t victim = walk_of(&problem->geometry, number).output;
    struct patch before = {0};
    if (applies(injector, candidate, INJECT_UNWRITTEN))
        before = patch_read(injector, problem, victim, 1);
    bool executed = injector->inner.library->execute(injector->inner.planner, candidate, problem,
                                                     workspace, outcome);
    if (executed) {
        damage_precision(injector, candidate, problem);
        damage_conversion(injector, candidate, problem);
        damage_amax(injector, candidate, problem);
        damage_element(injector, candidate, problem, victim);
    }
    if (executed && applies(injector, candidate, INJECT_OVERREAD))
        read_past_image(injector, problem);
    if (before.values)
        patch_write(injector, &before);
    return executed;
}

static bool build(void *self, struct candidate *candidate, struct outcome *outcome)
{
    const struct injector *injector = self;
    if (applies(injector, candidate, INJECT_UNSUPPORTED)) {
        *outcome = (struct outcome){.status = STATUS_UNSUPPORTED, .reason = "injected"};
        return false;
    }
    if (!injector->inner.library->build(injector->inner.planner, candidate, outcome))
        return false;
    if (applies(injector, candidate, INJECT_WORKSPACE))
        candidate->workspace_bytes = saturate_add(candidate->workspace_bytes, EXTRA_WORKSPACE);
    if (applies(injector, candidate, INJECT_COARSE))
        candidate->numerics.down_convert = true;
    return true;
}

/* The rest of the table passes through. */

static void open_case(void *self, const struct conv_case *conv)
{
    struct injector *injector = self;
    injector->conv = conv;
    injector->inner.library->open_case(injector->inner.planner, conv);
}

static void close_case(void *self)
{
    const struct target_lane *inner = &((struct injector *)self)->inner;
    inner->library->close_case(inner->planner);
}

static bool list_ranked(void *self, enum heuristic_list which, struct candidate_list *list,
                        struct outcome *outcome)
{
    const struct target_lane *inner = &((struct injector *)self)->inner;
    return inner->library->list_ranked(inner->planner, which, list, outcome);
}

static int list_all(void *self, struct candidate_list *list)
{
    const struct target_lane *inner = &((struct injector *)self)->inner;
    return inner->library->list_all(inner->planner, list);
}

static bool list_knobs(void *self, const struct plan *family, struct knob_ranges *ranges)
{
    const struct target_lane *inner = &((struct injector *)self)->inner;
    return inner->library->list_knobs(inner->planner, family, ranges);
}

static bool resolve(void *self, struct candidate *candidate, struct outcome *outcome)
{
    const struct target_lane *inner = &((struct injector *)self)->inner;
    return inner->library->resolve(inner->planner, candidate, outcome);
}

static const struct library_table injecting_library = {
    .open_case = open_case,
    .close_case = close_case,
    .list_ranked = list_ranked,
    .list_all = list_all,
    .list_knobs = list_knobs,
    .resolve = resolve,
    .build = build,
    .execute = execute,
};

void inject_wrap(struct target_lane *lane, const struct injection_list *list,
                 const struct environment *environment)
{
    struct injector *injector = memory_allocate(1, sizeof *injector);
    *injector = (struct injector){.inner = *lane, .list = list, .environment = environment};
    lane->library = &injecting_library;
    lane->planner = injector;
}
