/* Triage of a run with many engines, plain and fused, beside a catalogue. The probes are answered
 * by a model of the library, with causes that --inject cannot plant. */
#include "unit.h"

#include "defect/catalogue.h"
#include "spec/epilogue.h"
#include "spec/space.h"
#include "triage/tally.h"
#include "triage/vacuous.h"

#include <stdlib.h>
#include <string.h>

enum { CASES = 600, CAUSES_MAX = 4 };

static const struct model_engine {
    enum operation operation;
    struct plan plan;
} engines[] = {
    {OPERATION_FWD, {.name = "eng0"}},
    {OPERATION_FWD, {.name = "eng28"}},
    {OPERATION_FWD, {"eng71", .reach = REACH_FALLBACK, .build = BUILD_RUNTIME}},
    {OPERATION_FUSED, {.name = "eng26"}},
    {OPERATION_FUSED, {"eng29", .reach = REACH_EXPLICIT}},
    {OPERATION_FUSED, {"eng4", .reach = REACH_FALLBACK, .build = BUILD_RUNTIME}},
};

static const char catalogue[] = "defect: any-error\ntitle: t\nengines: wgrad eng69\nfails: error\n"
                                "witness: op=wgrad c=1 k=32 in=2 filter=7 pad=3 stride=2\n"
                                "plan: eng69 runtime\n"
                                "defect: padding\ntitle: t\nwhen: filter=5x5 pad.any=6..\n"
                                "engines: dgrad eng7\nfails: wrong\nplan: eng7\n"
                                "witness: op=dgrad c=1 k=1 in=5x26 filter=5x5 pad=0x7\n"
                                "defect: channels-first\ntitle: t\nwhen: layout=nchw\n"
                                "engines: fwd eng72\nfails: nan,wrong\nplan: eng72 runtime\n"
                                "witness: op=fwd c=4 k=1 in=2 filter=2\n"
                                "defect: alpha\ntitle: t\nwhen: alpha=..0.9999999,1.0000001..\n"
                                "engines: dgrad eng78\nfails: wrong\nplan: eng78 runtime\n"
                                "witness: op=dgrad c=8 k=8 in=1 filter=1 layout=nhwc alpha=0.5\n";

struct model_cause {
    const char *rule;
    enum status status;
    bool in_sums;      /* it does not show where every sum is 0 */
    const char *lucky; /* a rule for cases that pass all the same; or NULL */
};

struct model_run {
    struct model_cause causes[CAUSES_MAX]; /* the first that applies names a trial */
    int probes;                            /* after which the time is up; 0 for no limit */
    bool channels_first;                   /* the sweep has no other layout */

    struct rule rules[CAUSES_MAX], lucky[CAUSES_MAX];
    ARRAY(struct triage_trial) trials;
};

static enum status status_of(const struct model_run *run, const struct conv_case *conv,
                             const struct plan *plan)
{
    const struct subject subject = {.conv = conv, .plan = plan};
    for (size_t i = 0; i < CAUSES_MAX && run->causes[i].rule; i++)
        if (rule_match(&run->rules[i], &subject) == MATCH_YES &&
            (!run->causes[i].in_sums || case_has_products(conv)) &&
            (!run->causes[i].lucky || rule_match(&run->lucky[i], &subject) != MATCH_YES))
            return run->causes[i].status;
    return STATUS_PASS;
}

/* Of ten cases, six are fused and one is 8-bit. */
static struct conv_case draw_case(struct random *random, int number)
{
    struct conv_case conv = case_default(OP_FWD, DTYPE_F32, 1);
    conv.n = 1 + random_below(random, 4);
    conv.c = 1 + random_below(random, 24);
    conv.k = 1 + random_below(random, 40);
    conv.filter[0] = 1 + random_below(random, 3);
    conv.in[0] = 3 + random_below(random, 8);
    conv.stride[0] = 1 + random_below(random, 4);
    conv.pad_before[0] = conv.pad_after[0] = random_below(random, 9);
    conv.layout = conv.wlayout = conv.ylayout = (enum layout)random_below(random, LAYOUT_COUNT);
    conv.alpha = number % 10 == 7 ? 0.5 : 1;
    conv.bias = number % 10 < 6;
    if (conv.bias)
        conv.activation = (enum activation)random_below(random, ACTIVATION_LEAKY);
    if (number % 10 == 9) {
        case_set_dtype(&conv, DTYPE_I8);
        conv.outtype = number % 20 == 9 ? DTYPE_I32 : DTYPE_I8;
    }
    assert_true(case_validate(&conv, NULL));
    return conv;
}

static void sweep(struct model_run *run)
{
    struct random random = {0};
    for (int i = 0; i < CASES; i++) {
        struct conv_case conv = draw_case(&random, i);
        if (run->channels_first)
            conv.layout = conv.wlayout = conv.ylayout = LAYOUT_NCHW;
        for (size_t e = 0; e < COUNT_OF(engines); e++)
            if (engines[e].operation == case_operation(&conv))
                ARRAY_PUSH(&run->trials, (struct triage_trial){
                                             conv, engines[e].plan,
                                             .status = status_of(run, &conv, &engines[e].plan)});
    }
}

static bool is_selected(const struct job *job, const struct model_engine *engine)
{
    const char *name = *job->plan ? job->plan : strchr(job->selection.rule, '=');
    return engine->operation == case_operation(&job->conv) &&
           engine->plan.build == job->selection.build &&
           (!name || strcmp(name + (*name == '='), engine->plan.name) == 0);
}

static void answer(const struct model_run *run, struct triage *triage, const struct job *job)
{
    struct job_result result = {0};
    for (size_t e = 0; e < COUNT_OF(engines); e++) {
        if (!is_selected(job, &engines[e]))
            continue;
        struct trial trial =
            trial_make(&engines[e].plan, status_of(run, &job->conv, &engines[e].plan));
        trial.executions = MAX(job->repeats, 1);
        trial.failures = trial.status == STATUS_PASS ? 0 : trial.executions;
        ARRAY_PUSH(&result.trials, trial);
    }
    triage_finish(triage, job->tag, &result);
    free(result.trials.items);
}

static void probe(const struct model_run *run, struct triage *triage)
{
    int left = run->probes > 0 ? run->probes : INT32_MAX;
    do {
        for (size_t i = 0; i < run->trials.count; i++) {
            triage_add_case(triage, &run->trials.items[i].conv);
            triage_add_trial(triage, &run->trials.items[i], false);
        }
        struct job job;
        for (; left > 0 && (triage_next(triage, 0, BUILD_PRECOMPILED, &job, &(bool){false}) ||
                            triage_next(triage, 0, BUILD_RUNTIME, &job, &(bool){false}));
             left--)
            answer(run, triage, &job);
    } while (left > 0 && triage_take_wish(triage) != WISH_NOTHING);
    triage_conclude(triage);
}

/* What `triage -o` would write, a line an entry, and whether --expect would excuse every failure.
 */
static struct text describe(const struct model_run *run, const struct triage *triage)
{
    struct defect_tally tally = tally_begin(triage);
    bool all_expected = true;
    for (size_t i = 0; i < run->trials.count; i++) {
        bool expected = run->trials.items[i].status == STATUS_PASS;
        if (!expected)
            tally_add_failure(&tally, &run->trials.items[i], "", "", &expected);
        all_expected &= expected;
    }
    struct text text = {0};
    defect_list entries = tally_export(&tally, 0);
    for (size_t i = 0; i < entries.count; i++) {
        const struct defect *entry = &entries.items[i];
        bool is_named = entry->expected || strstr(entry->name, "-wider-");
        text_printf(&text, "%s in ",
                    is_named              ? entry->name
                    : entry->trigger.text ? entry->trigger.text
                                          : "anything");
        defect_append_sites(entry, &text);
        text_append(&text, "\n");
    }
    text_append(&text, all_expected ? "excused" : tally.unexplained ? "unfinished" : "unexpected");
    defect_list_free(&entries);
    tally_free(&tally);
    return text;
}

static void assert_finds(struct model_run run, const char *expected)
{
    struct error error;
    defect_list known = {0};
    if (!catalogue_add_text(&known, "catalogue", catalogue, true, &error))
        fail_msg("%s", error.message);
    for (size_t i = 0; i < CAUSES_MAX && run.causes[i].rule; i++) {
        assert_true(rule_parse(run.causes[i].rule, &run.rules[i], &error));
        assert_true(
            rule_parse(run.causes[i].lucky ? run.causes[i].lucky : "", &run.lucky[i], &error));
    }
    sweep(&run);
    struct triage *triage = triage_create(&(struct triage_setup){&known, 4e4, .probing = true});
    probe(&run, triage);
    struct text found = describe(&run, triage);
    assert_string_equal(found.data, expected);

    text_free(&found);
    triage_free(triage);
    defect_list_free(&known);
    free(run.trials.items);
    for (size_t i = 0; i < CAUSES_MAX; i++)
        rule_free(&run.rules[i]), rule_free(&run.lucky[i]);
}

static const struct model_cause integer_sums = {"stride=2.. outtype=i32 eng0,eng28",
                                                .status = STATUS_WRONG, .in_sums = true};

static bool some_tap_meets_input(const struct conv_case *conv)
{
    for (int64_t out = 0; out < case_output_size(conv, 0); out++) {
        for (int64_t tap = 0; tap < conv->filter[0]; tap++) {
            int64_t at = out * conv->stride[0] + tap * conv->dilation[0] - conv->pad_before[0];
            if (at >= 0 && at < conv->in[0])
                return true;
        }
    }
    return false;
}

TEST(a_case_has_products_if_some_tap_meets_the_input)
{
    struct random random = {0};
    int without = 0;
    for (int i = 0; i < 4000; i++) {
        struct conv_case conv = case_default(OP_FWD, DTYPE_F32, 1);
        int64_t *const sizes[] = {conv.in, conv.filter, conv.stride, conv.dilation};
        for (size_t s = 0; s < COUNT_OF(sizes); s++)
            *sizes[s] = 1 + random_below(&random, 5);
        conv.pad_before[0] = random_below(&random, 9);
        conv.pad_after[0] = random_below(&random, 9);
        if (!case_validate(&conv, NULL))
            continue;
        assert_int_equal(case_has_products(&conv), some_tap_meets_input(&conv));
        without += !case_has_products(&conv);
    }
    assert_true(without > 100);
}

TEST(a_pass_with_every_tap_in_the_padding_teaches_nothing)
{
    assert_finds((struct model_run){.causes = {integer_sums}, .probes = 400},
                 "stride=2.. outtype=i32 in fwd eng0, eng28\nunexpected");
}

TEST(pieces_that_lucky_passes_parted_are_one_defect)
{
    const char *const lucky[] = {"c=2 k=1 n=1 dataseed=0", "n=2 c=1 k=1"};
    for (size_t i = 0; i < COUNT_OF(lucky); i++) {
        const struct model_cause cause = {"outtype=i32 eng0", STATUS_WRONG, .lucky = lucky[i]};
        assert_finds((struct model_run){.causes = {cause}}, "outtype=i32 in fwd eng0\nunexpected");
    }
}

TEST(two_causes_that_share_a_rare_condition_stay_apart)
{
    assert_finds(
        (struct model_run){.causes = {{"outtype=i32 c=16.. eng0", .status = STATUS_WRONG},
                                      {"outtype=i32 k=30.. eng0", .status = STATUS_WRONG}}},
        "c=16.. outtype=i32 in fwd eng0\nk=30.. outtype=i32 in fwd eng0\nunexpected");
}

TEST(an_entry_without_a_trigger_takes_in_no_other_engine)
{
    assert_finds((struct model_run){.causes = {{"activation=relu6 eng4", .status = STATUS_ERROR}}},
                 "activation=relu6 in fwd fused eng4\nunexpected");
    assert_finds((struct model_run){.causes = {{"eng4", .status = STATUS_ERROR}}},
                 "anything in fwd fused eng4\nunexpected");
}

TEST(one_shared_condition_does_not_make_an_entry_wider)
{
    const struct model_cause cause = {"outtype=i32 pad.any=6.. eng0", .status = STATUS_WRONG};
    assert_finds((struct model_run){.causes = {cause}},
                 "pad.any=6.. outtype=i32 in fwd eng0\nunexpected");
}

TEST(an_entry_takes_in_an_engine_in_which_its_trigger_matters)
{
    assert_finds(
        (struct model_run){.causes = {{"layout=nchw eng4", .status = STATUS_UNWRITTEN},
                                      {"alpha=0.5 eng71", .status = STATUS_WRONG}}},
        "channels-first in fwd eng72; fwd fused eng4\nalpha in fwd eng71; dgrad eng78\nexcused");
}

TEST(it_does_so_though_another_cause_fails_outside_the_trigger)
{
    assert_finds((struct model_run){.causes = {{"layout=nchw eng4", .status = STATUS_UNWRITTEN},
                                               {"layout=nhwc eng4", .status = STATUS_WRONG}},
                                    .channels_first = true},
                 "channels-first in fwd eng72; fwd fused eng4\nexcused");
}

TEST(the_cause_with_most_failures_is_learned_first_though_it_is_fused)
{
    const struct model_cause leftover = {"k=1../4,2../4,3../4 eng26,eng29", .status = STATUS_WRONG};
    assert_finds((struct model_run){.causes = {integer_sums, leftover}, .probes = 350},
                 "k=1../4,2../4,3../4 in fwd fused eng26, eng29\nunfinished");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_case_has_products_if_some_tap_meets_the_input),
        cmocka_unit_test(a_pass_with_every_tap_in_the_padding_teaches_nothing),
        cmocka_unit_test(pieces_that_lucky_passes_parted_are_one_defect),
        cmocka_unit_test(two_causes_that_share_a_rare_condition_stay_apart),
        cmocka_unit_test(an_entry_without_a_trigger_takes_in_no_other_engine),
        cmocka_unit_test(one_shared_condition_does_not_make_an_entry_wider),
        cmocka_unit_test(an_entry_takes_in_an_engine_in_which_its_trigger_matters),
        cmocka_unit_test(it_does_so_though_another_cause_fails_outside_the_trigger),
        cmocka_unit_test(the_cause_with_most_failures_is_learned_first_though_it_is_fused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
