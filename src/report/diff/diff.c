#include "report/diff/diff.h"

#include "report/common/facts.h"
#include "report/compare/finding_traits.h"
#include "report/diff/diff_verdict.h"
#include "report/diff/rate.h"

#include <stdlib.h>
#include <string.h>

static struct subject subject_of(const struct diff *diff, enum side side,
                                 const struct change *change, const struct recorded_trial *trial)
{
    return (struct subject){
        .conv = diff->conv,
        .plan = &trial->plan,
        .status = change->status ? change->status : &trial->status,
        .device = &trial->device,
        .cudnn_version = &diff->comparer.runs[side].cudnn_version,
    };
}

/* Work that was left out might have had any status, and a whole job any plan, so such gaps
 * stay in view unless the rule excludes them for certain. */
static bool in_scope(const struct diff *diff, const struct change *change)
{
    const struct rule *where = &diff->options->where;
    struct subject gap = {.conv = diff->conv, .build = change->build, .device = change->device};
    if (!change_trial(change))
        return rule_match(where, &gap) != MATCH_NO;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (!change->trials[side])
            continue;
        struct subject subject = subject_of(diff, side, change, change->trials[side]);
        gap.plan = subject.plan;
        if (rule_match(where, change->kind == CHANGE_NOT_COMPARED ? &gap : &subject) != MATCH_NO)
            return true;
    }
    return false;
}

static bool is_expected(const struct diff *diff, const struct change *change,
                        const struct cause *const causes[SIDE_COUNT])
{
    const struct change_traits *traits = change_traits(change->kind);
    if (traits->tone != TONE_REGRESSION && change->kind != CHANGE_FAILING_NOT_COMPARED &&
        change->kind != CHANGE_STILL_FAILING && change->kind != CHANGE_INTERMITTENT)
        return false;
    const struct recorded_trial *trial = change_trial(change);
    struct subject subject = subject_of(diff, SIDE_NEW, change, trial);
    return cause_is_expected(&diff->expectations, causes[SIDE_NEW], trial, &subject);
}

static void find_causes(struct diff *diff, const struct change *change,
                        const struct cause *causes[SIDE_COUNT])
{
    for (enum side side = 0; side < SIDE_COUNT && change_is_of_failure(change); side++) {
        const struct recorded_trial *trial = change->trials[side];
        if (!trial || !status_failed(trial->status))
            continue;
        struct subject subject = subject_of(diff, side, change, trial);
        subject.status = &trial->status;
        causes[side] = cause_list_find(&diff->causes, side, trial, &subject);
        diff->lacks_defects[side] |= !causes[side];
    }
}

/* Puts the change in its group, and with its defect or else among the rest. Returns whether it is
 * expected. */
static bool sort_change(struct diff *diff, const struct change *change)
{
    const struct cause *causes[SIDE_COUNT] = {0};
    find_causes(diff, change, causes);
    const struct noted_change noted = {change, diff->conv, diff->serial,
                                       is_expected(diff, change, causes)};
    size_t group = group_list_add(&diff->groups, &noted);
    size_t in_rest = cause_links_add(&diff->links, &noted, causes, group)
                         ? SIZE_MAX
                         : group_list_add(&diff->rest, &noted);
    if (change->kind == CHANGE_INTERMITTENT)
        ARRAY_PUSH(&diff->intermittent,
                   (struct intermittent_case){diff->serial, group, in_rest,
                                              .only_in_new = !change->trials[SIDE_OLD]});
    return noted.expected;
}

static void add_change(const struct change *change, void *context)
{
    struct diff *diff = context;
    if (!in_scope(diff, change))
        return;
    bool expected = sort_change(diff, change);
    bool worse = change_traits(change->kind)->tone == TONE_REGRESSION;
    if (worse)
        diff_tally_add(expected ? &diff->expected : &diff->regressed, diff->serial);
    if (change->kind == CHANGE_FAILING_NOT_COMPARED && !expected)
        diff_tally_add(change->gap == GAP_MODE_B ? &diff->in_mode_b : &diff->unexplained,
                       diff->serial);
    diff->marks.changed = true;
    diff->marks.worse |= worse;
    diff->marks.support_lost |= change->kind == CHANGE_SUPPORT_LOST;
    diff->marks.gaps[change->gap] = true;
}

void diff_begin(struct diff *diff, const struct run runs[SIDE_COUNT],
                struct diff_source sources[SIDE_COUNT], const struct diff_options *options)
{
    *diff = (struct diff){
        .runs = {&runs[SIDE_OLD], &runs[SIDE_NEW]},
        .options = options,
        .comparer = {.thresholds = options->thresholds,
                     .where = &options->where,
                     .on_change = add_change,
                     .context = diff},
    };
    diff->expectations = expectation_tally_begin(&options->expect);
    diff->causes = cause_list_of(&sources[SIDE_OLD].failures.defects,
                                 &sources[SIDE_NEW].failures.defects, &options->expect);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        diff->databases[side] = sources[side].database;
        findings_sort_by_id(&sources[side].failures.findings);
        diff->comparer.runs[side] = (struct run_traits){
            .run = &runs[side],
            .findings = &sources[side].failures.findings,
            .cudnn_version = run_environment(&runs[side])->cudnn_version,
        };
    }
}

bool diff_wants_case(const struct diff *diff, const struct conv_case *conv)
{
    return rule_match(&diff->options->where, &(struct subject){.conv = conv}) != MATCH_NO;
}

/* Puts the current case in one of the counts. One that every plan refused, or that lacks the plan
 * which `where` names, proves nothing and goes in none. */
static void count_coverage(struct diff *diff, bool in_old, bool old_judged)
{
    const bool *gaps = diff->marks.gaps;
    bool compared = old_judged || diff->marks.worse;
    if (!in_old) {
        diff->only_new += diff->marks.changed;
    } else if (gaps[GAP_COUNTED] || (gaps[GAP_OLD_QUARANTINED] && !compared)) {
        diff->old_cases++;
    } else if (!compared) {
        diff->skipped += gaps[GAP_OLD_SKIPPED];
    } else if (gaps[GAP_NO_DEFAULT]) {
        diff->without_default++;
    } else {
        diff->old_cases++;
        diff->compared++;
        diff->partly_quarantined += gaps[GAP_OLD_QUARANTINED];
        diff->partly_skipped += gaps[GAP_OLD_SKIPPED] && !gaps[GAP_OLD_QUARANTINED];
        diff->on_real_data += diff->conv->data == DATA_REAL;
    }
}

void diff_add_case(struct diff *diff, const struct conv_case *conv,
                   const struct case_record records[SIDE_COUNT])
{
    diff->conv = conv;
    diff->serial++;
    diff->marks = (struct case_marks){0};
    size_t first_intermittent = diff->intermittent.count;
    struct case_overlap overlap = compare_case(&diff->comparer, conv, records);
    if (overlap.new_judged_nothing && !diff->marks.support_lost && !diff->marks.gaps[GAP_COUNTED])
        add_change(&(struct change){.kind = CHANGE_NOT_COMPARED,
                                    .note = "NEW judged none of the plans selected",
                                    .gap = GAP_COUNTED},
                   diff);
    count_coverage(diff, records[SIDE_OLD].part_count > 0 || records[SIDE_OLD].pending,
                   overlap.old_judged);
    for (size_t i = first_intermittent; i < diff->intermittent.count; i++) {
        diff->intermittent.items[i].regressed = diff->regressed.last_case == diff->serial;
        diff->intermittent.items[i].expected = diff->expected.last_case == diff->serial;
    }
    cause_links_end_case(&diff->links);
    diff->conv = NULL;
}

/* A rate is that of the whole group, though defects may account for some of its failures. */
static void share_rates_with_rest(struct diff *diff)
{
    const struct intermittent_case *seen = diff->intermittent.items;
    for (size_t i = 0; i < diff->intermittent.count; i++) {
        if (seen[i].group_in_rest == SIZE_MAX)
            continue;
        const struct diff_group *whole = &diff->groups.items[seen[i].group];
        struct diff_group *part = &diff->rest.items[seen[i].group_in_rest];
        memcpy(part->failed_only_in, whole->failed_only_in, sizeof part->failed_only_in);
        part->failed_in_both = whole->failed_in_both;
        if (seen[i].only_in_new)
            part->key.kind = whole->key.kind;
    }
    for (size_t i = 0; i < diff->intermittent.count; i++)
        if (seen[i].group_in_rest != SIZE_MAX)
            diff_tally_add(&diff->rest.kinds[diff->rest.items[seen[i].group_in_rest].key.kind],
                           seen[i].serial);
}

/* Makes a regression of each intermittent failure whose rate rose, and tallies their cases. */
static void compare_rates(struct diff *diff)
{
    for (size_t i = 0; i < diff->groups.count; i++) {
        struct diff_group *group = &diff->groups.items[i];
        if (rate_rose(group->failed_only_in[SIDE_OLD], group->failed_only_in[SIDE_NEW]))
            group->key.kind = CHANGE_MORE_OFTEN;
    }
    diff->regressed.last_case = diff->expected.last_case = 0;
    for (size_t i = 0; i < diff->intermittent.count; i++) {
        const struct intermittent_case *seen = &diff->intermittent.items[i];
        const struct diff_key *key = &diff->groups.items[seen->group].key;
        diff_tally_add(&diff->groups.kinds[key->kind], seen->serial);
        bool counted = key->expected ? seen->expected : seen->regressed;
        if (key->kind == CHANGE_MORE_OFTEN && seen->only_in_new && !counted)
            diff_tally_add(key->expected ? &diff->expected : &diff->regressed, seen->serial);
    }
}

void diff_finish(struct diff *diff)
{
    compare_rates(diff);
    share_rates_with_rest(diff);
    diff->defects = defect_changes_of(&diff->causes, &diff->links, &diff->groups);
    group_list_sort(&diff->groups);
    group_list_sort(&diff->rest);
    diff_decide(diff);
}

void diff_free(struct diff *diff)
{
    expectation_tally_free(&diff->expectations);
    group_list_free(&diff->groups);
    group_list_free(&diff->rest);
    defect_change_list_free(&diff->defects);
    cause_links_free(&diff->links);
    cause_list_free(&diff->causes);
    free(diff->intermittent.items);
    text_free(&diff->summary);
    kernel_change_free(&diff->kernels);
    workload_free(&diff->workload);
}
