/* Probes of a fused case that has lost steps of its epilogue.
 *
 * cuDNN numbers its engines afresh for a bare convolution, and for some chains of steps. So these
 * probes run every plan, where the others keep to the bug's family. */
#include "workflow/bisect/bisect_state.h"

#include "spec/epilogue.h"

#include <stdlib.h>

static enum answer answer_of(const struct bisect_state *state, const struct trial *trial)
{
    enum status bug = state->bisection.original.trial.status;
    if (trial->status == STATUS_UNSUPPORTED || trial->status == STATUS_NOPLAN)
        return ANSWER_REFUSED;
    if (!status_judged(trial->status))
        return ANSWER_UNKNOWN;
    if (trial->status == STATUS_PASS)
        return ANSWER_PASSES;
    bool alike = status_kind(bug) & STATUS_BIT(trial->status) && bisect_has_class(state, trial);
    return alike ? ANSWER_FAILS : ANSWER_OTHER;
}

/* The answer of two sets of plans together. */
static enum answer join_answers(enum answer a, enum answer b)
{
    static const int weights[] = {[ANSWER_REFUSED] = 0,
                                  [ANSWER_PASSES] = 1,
                                  [ANSWER_OTHER] = 2,
                                  [ANSWER_UNKNOWN] = 3,
                                  [ANSWER_FAILS] = 4};
    return weights[a] >= weights[b] ? a : b;
}

/* Many plans may share a fault, and one job would provoke it in each. */
static bool is_too_dangerous(const struct bisect_state *state)
{
    return state->runner.hangs > 0 || (trial_crashed(&state->bisection.original.trial) &&
                                       state->options->run.pool.stop_on_hang);
}

enum answer bisect_probe_other_graph(struct bisect_state *state, const struct conv_case *conv,
                                     enum build build, struct observation *failure)
{
    const struct bisection *bisection = &state->bisection;
    if (is_too_dangerous(state) || bisect_obstacle(state))
        return ANSWER_UNKNOWN;
    struct job job = {
        .conv = *conv, .selection.build = build, .repeats = bisection->setting.executions};
    observation_list seen = {0};
    runner_run(&state->runner, &job, 1, bisection->original.device, RUNNER_RESULTS, &seen);
    if (seen.count > 0)
        qsort(seen.items, seen.count, sizeof *seen.items, observation_compare);
    enum answer answer = state->runner.stop == POOL_DONE ? ANSWER_REFUSED : ANSWER_UNKNOWN;
    for (size_t i = 0; i < seen.count; i++) {
        enum answer own = answer_of(state, &seen.items[i].trial);
        if (own == ANSWER_FAILS && answer != ANSWER_FAILS)
            *failure = seen.items[i];
        answer = join_answers(answer, own);
        state->crashes += trial_crashed(&seen.items[i].trial);
    }
    free(seen.items);
    return answer;
}

/* An 8-bit convolution keeps its output's type, which chooses the kernel. */
static struct lesser_graph omit_all(struct bisect_state *state, const struct conv_case *conv)
{
    struct lesser_graph bare = {KEY_COUNT, case_without_epilogue(conv), .answer = ANSWER_REFUSED};
    if (!dtype_is_wide_float(conv->dtype))
        bare.conv.outtype = conv->outtype;
    for (enum build build = 0; build < BUILD_COUNT && bare.answer != ANSWER_FAILS; build++)
        bare.answer = join_answers(
            bare.answer, bisect_probe_other_graph(state, &bare.conv, build, &bare.failure));
    return bare;
}

void bisect_omit_steps(struct bisect_state *state)
{
    static const enum key steps[] = {KEY_SCALE,      KEY_RESIDUAL, KEY_BIAS,
                                     KEY_ACTIVATION, KEY_OUTSCALE, KEY_AMAX};
    struct bisection *bisection = &state->bisection;
    const struct observation *result = &bisection->result;
    if (!case_is_fused(&result->conv) || answer_of(state, &result->trial) != ANSWER_FAILS)
        return;
    struct lesser_graph bare = omit_all(state, &result->conv);
    ARRAY_PUSH(&bisection->lesser_graphs, bare);
    for (size_t i = 0; i < COUNT_OF(steps) && bare.answer != ANSWER_FAILS; i++) {
        enum key key = steps[i];
        struct lesser_graph lesser = {.step = key, .conv = result->conv};
        if (key_is_default(&result->conv, key))
            continue;
        key_reset(&lesser.conv, key);
        case_reset_idle_keys(&lesser.conv);
        if (!case_is_fused(&lesser.conv))
            continue;
        lesser.answer = bisect_probe_other_graph(state, &lesser.conv, result->trial.plan.build,
                                                 &lesser.failure);
        ARRAY_PUSH(&bisection->lesser_graphs, lesser);
    }
}
