#include "report/bisect/bisection.h"

#include "base/terminal.h"
#include "spec/plan_name.h"
#include "triage/title.h"

#include <stdlib.h>
#include <string.h>

void bisection_record_engine(struct bisection *bisection, const struct site *site)
{
    for (size_t i = 0; i < bisection->defect.sites.count; i++) {
        const struct site *seen = &bisection->defect.sites.items[i];
        if (seen->op == site->op && seen->graph == site->graph &&
            strcmp(seen->family.name, site->family.name) == 0)
            return;
    }
    defect_insert_site(&bisection->recorded,
                       (struct site){site->op, site->graph, .family = site->family});
}

bool tagged_engines_hold(const tagged_engine_list *list, const struct observation *observation)
{
    struct errata_tag tag = errata_tag_of(&observation->conv);
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].tag.text, tag.text) == 0 &&
            observation_is_of_family(observation, list->items[i].family.name))
            return true;
    return false;
}

void bisection_note_engine(struct bisection *bisection, const struct observation *observation)
{
    const struct conv_case *conv = &observation->conv;
    if (case_graph(conv) == GRAPH_FUSED &&
        status_kind(bisection->original.trial.status) & STATUS_BIT(observation->trial.status) &&
        !tagged_engines_hold(&bisection->fused_engines, observation))
        ARRAY_PUSH(&bisection->fused_engines,
                   (struct tagged_engine){conv->op, errata_tag_of(conv),
                                          plan_family(observation->trial.plan.name)});
}

bool bisection_has_trigger(const struct bisection *bisection)
{
    const struct defect *defect = &bisection->defect;
    return defect->statuses && (defect->basis == BASIS_EXACT || defect->basis == BASIS_NECESSARY);
}

void bisection_append_title(const struct bisection *bisection, struct text *text)
{
    const struct observation *result = &bisection->result;
    if (status_failed(result->trial.status))
        title_append_for_class(&bisection->defect, result->trial.error_class, text);
    else
        text_printf(text, "refuses a case in %s under %s", op_name(result->conv.op),
                    result->trial.plan.name);
}

static void describe_reliability(const struct bisection *bisection, struct text *text)
{
    const struct trial *trial = &bisection->result.trial, *first = &bisection->original.trial;
    if (first->plan.reach != trial->plan.reach)
        text_printf(text, "\n- on the original case the plan is %s (%s)", first->plan.name,
                    reach_name(first->plan.reach));
    if (bisection->sometimes)
        text_printf(text,
                    "\n- it comes only sometimes: in %d of %d executions, and %d of %d on the "
                    "original case; each probe ran %d times",
                    trial->failures, trial->executions, first->failures, first->executions,
                    bisection->setting.executions);
    if (bisection->confirmation >= CONFIRMATION_ONE_GPU)
        text_append(text, trial->status == STATUS_HANG ? "\n- it hangs with nothing else running"
                                                       : "\n- it fails alone in a fresh process");
    if (bisection->confirmation == CONFIRMATION_COMPANY)
        text_append(text,
                    "\n- it passed alone in a fresh process, so it may need the work before it");
}

static void describe_kernels(const struct observation *failure, struct text *text)
{
    const struct kernel_set *kernels = &failure->trial.kernels;
    const char *heading = "\n- kernels, in the order launched:";
    for (int i = 0; i < kernels->count; i++) {
        const char *name = kernel_names_find(failure->kernel_names, kernels->ids[i]);
        if (!name)
            continue;
        text_printf(text, "%s\n  - `", heading);
        terminal_append_safe(text, name);
        text_append(text, "`");
        heading = "";
    }
}

void bisection_describe_failure(const struct bisection *bisection,
                                const struct observation *failure, struct text *text)
{
    const struct trial *trial = &failure->trial;
    text_printf(text, "op=%s under %s (%s): %s", op_name(failure->conv.op), trial->plan.name,
                reach_name(trial->plan.reach), status_name(trial->status));
    text_append(text, trial->detail[0] ? "\n- " : "");
    terminal_append_safe(text, trial->detail);
    text_append(text, trial->bad.count ? "\n- bad: " : "");
    observation_locate(failure, text);
    if (failure == &bisection->result)
        describe_reliability(bisection, text);
    describe_kernels(failure, text);
    text_append(text, "\n");
}

static void describe_proof(const struct bisection *bisection, struct text *text)
{
    const struct boundary *boundary = &bisection->boundary;
    if (boundary->proven)
        text_append(text, "That is proven: every smaller size was tried.\n");
    else if (!bisection->stopped)
        text_printf(text,
                    "That is only local: the next size down does not fail, nor do the %s smallest "
                    "or a sample of the rest. --for allows a longer scan.\n",
                    label_count(boundary->clear).text);
}

void bisection_describe_outcome(const struct bisection *bisection, struct text *text)
{
    const struct conv_case *from = &bisection->original.conv, *to = &bisection->result.conv;
    enum key key = bisection->goal == GOAL_BATCH ? KEY_N : KEY_IN;
    switch (bisection->goal) {
    case GOAL_SMALLEST:
        if (case_equal(from, to))
            text_append(text, "The case is unchanged.");
        else if (case_shape(from, TENSOR_X).elements == case_shape(to, TENSOR_X).elements)
            text_append(text, "Simplified, with as many input elements as before.");
        else
            text_printf(text, "Shrunk from %s input elements to %s.",
                        label_count(case_shape(from, TENSOR_X).elements).text,
                        label_count(case_shape(to, TENSOR_X).elements).text);
        text_append(text, bisection->stopped ? "\n" : " No single step down still fails.\n");
        break;
    case GOAL_BATCH:
    case GOAL_SPATIAL:
        text_printf(text, "With all else fixed, the smallest %s is %s=%s.\n",
                    bisection->stopped ? "seen to fail" : "that fails", key_name(key),
                    key_format(to, key).text);
        describe_proof(bisection, text);
        break;
    case GOAL_GROWTH:
        key = bisection->grown;
        text_printf(text, "It first fails at %s=%s, and the largest safe is %s=%s.\n",
                    key_name(key), key_format(to, key).text, key_name(key),
                    key_format(&bisection->boundary.safe, key).text);
        describe_proof(bisection, text);
        break;
    case GOAL_VERSION:
        text_append(text, text_string(&bisection->versions));
        return;
    }
    if (bisection->stopped)
        text_printf(text, "That is only the best so far: %s.\n", bisection->stopped);
    text_printf(text, "It took %zu probe%s and %s.\n", bisection->probes, PLURAL(bisection->probes),
                label_duration(bisection->seconds).text);
}

static void describe_trigger(const struct bisection *bisection, struct text *text)
{
    const struct defect *defect = &bisection->defect;
    const struct subject original = {.conv = &bisection->original.conv};
    if (bisection->no_trigger)
        text_printf(text, "- trigger: not learned, since %s\n", bisection->no_trigger);
    if (!bisection_has_trigger(bisection))
        return;
    if (defect->trigger.text)
        text_printf(text, "- trigger: `%s`; %s\n", defect->trigger.text,
                    defect->basis == BASIS_EXACT
                        ? "every case tried inside it fails, and none just outside"
                        : "the failure needs this, but not every case inside it need fail");
    else
        text_printf(text, "- trigger: %s\n",
                    defect->basis == BASIS_EXACT ? "none; every case that was tried fails"
                                                 : "no condition was found that the failure needs");
    if (rule_match(&defect->trigger, &original) == MATCH_NO)
        text_append(text, "- the original case lies outside the trigger, so it may have another "
                          "cause too\n");
}

static void describe_known(const struct defect *known, struct text *text)
{
    const char *const parts[][2] = {{"- known as `", known->name},
                                    {"`: ", known->title},
                                    {"\n- reported at ", known->source},
                                    {"\n- its known workaround: ", known->workaround}};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i][1]) {
            text_append(text, parts[i][0]);
            terminal_append_safe(text, parts[i][1]);
        }
    }
    text_append(text, "\n");
}

void bisection_describe_defect(const struct bisection *bisection, struct text *text)
{
    if (bisection_has_trigger(bisection)) {
        text_append(text, "It ");
        bisection_append_title(bisection, text);
        text_append(text, ".\n");
    }
    describe_trigger(bisection, text);
    text_append(text, "- seen in: ");
    defect_append_sites(&bisection->defect, text);
    text_append(text, !bisection_has_trigger(bisection) ? " (other engines were not looked into)\n"
                      : bisection->plans_limited        ? " (of those that --plans allows)\n"
                                                        : "\n");
    if (bisection->recorded.sites.count > 0) {
        text_append(text, "- also on record for this version, in: ");
        defect_append_sites(&bisection->recorded, text);
        text_append(text, "\n");
    }
    if (bisection->known.name)
        describe_known(&bisection->known, text);
}

static void describe_lesser_graph(const struct bisection *bisection,
                                  const struct lesser_graph *lesser, struct text *text)
{
    const struct trial *trial = &lesser->failure.trial;
    const char *build =
        bisection->result.trial.plan.build == BUILD_RUNTIME ? "runtime-compiled " : "precompiled ";
    if (lesser->step == KEY_COUNT) {
        build = "";
        text_append(text, "- the bare convolution ");
    } else {
        text_printf(text, "- without `%s=%s` it ", key_name(lesser->step),
                    key_format(&bisection->result.conv, lesser->step).text);
    }
    if (lesser->answer == ANSWER_FAILS)
        text_printf(text, "fails too: `%s` under %s (%s), on `%s`\n", status_name(trial->status),
                    trial->plan.name, reach_name(trial->plan.reach),
                    case_format(&lesser->failure.conv).text);
    else if (lesser->answer == ANSWER_PASSES)
        text_printf(text, "passes under every %splan\n", build);
    else if (lesser->answer == ANSWER_OTHER)
        text_append(text, "fails only in other ways\n");
    else
        text_printf(text, "has no %splan\n", build);
}

/* A graph that has no plan under --plans may have others. */
static bool was_judged(const struct bisection *bisection, const struct lesser_graph *lesser)
{
    return lesser->answer != ANSWER_UNKNOWN &&
           !(lesser->answer == ANSWER_REFUSED && bisection->plans_limited);
}

bool bisection_has_lesser_graphs(const struct bisection *bisection)
{
    for (size_t i = 0; i < bisection->lesser_graphs.count; i++)
        if (was_judged(bisection, &bisection->lesser_graphs.items[i]))
            return true;
    return false;
}

void bisection_describe_lesser_graphs(const struct bisection *bisection, struct text *text)
{
    text_printf(text, "With less of the epilogue, where the engines may be others%s:\n",
                bisection->plans_limited ? " (only those that --plans allows ran)" : "");
    for (size_t i = 0; i < bisection->lesser_graphs.count; i++)
        if (was_judged(bisection, &bisection->lesser_graphs.items[i]))
            describe_lesser_graph(bisection, &bisection->lesser_graphs.items[i], text);
}

void bisection_describe_workarounds(const struct bisection *bisection, struct text *text)
{
    if (bisection->workarounds.count > 0)
        text_append(text, "Workarounds, each seen to pass in place of the original case:\n");
    for (size_t i = 0; i < bisection->workarounds.count; i++) {
        text_printf(text, "- %s: ", bisection->workarounds.items[i].advice);
        case_describe_change(&bisection->original.conv, &bisection->workarounds.items[i].conv,
                             text);
        text_append(text, "\n");
    }
}

void bisection_describe(const struct bisection *bisection, struct text *text)
{
    bisection_describe_failure(bisection, &bisection->result, text);
    text_append(text, "\n");
    bisection_describe_outcome(bisection, text);
    if (bisection_has_trigger(bisection) || bisection->no_trigger || bisection->known.name) {
        text_append(text, "\n");
        bisection_describe_defect(bisection, text);
    }
    if (bisection_has_lesser_graphs(bisection)) {
        text_append(text, "\n");
        bisection_describe_lesser_graphs(bisection, text);
    }
    text_append(text, bisection->workarounds.count > 0 ? "\n" : "");
    bisection_describe_workarounds(bisection, text);
    if (bisection->advice_stopped)
        text_printf(text, "\nNot every engine and workaround was tried: %s.\n",
                    bisection->advice_stopped);
    size_t others = bisection->others.entries.count;
    for (size_t i = 0; i < others; i++)
        text_printf(text, "%s%s%s", i ? ", " : "\nOther failures, stored but not followed: ",
                    interner_key(&bisection->others, i), i + 1 < others ? "" : ".\n");
}

void bisection_free(struct bisection *bisection)
{
    text_free(&bisection->versions);
    free(bisection->lesser_graphs.items);
    free(bisection->fused_engines.items);
    defect_free(&bisection->defect);
    defect_free(&bisection->recorded);
    defect_free(&bisection->known);
    interner_free(&bisection->files);
    interner_free(&bisection->others);
}
