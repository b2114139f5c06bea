#include "report/common/defect_words.h"

#include "spec/framework.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ENGINES_NAMED = 3 };

const char *reach_audience(enum reach reach)
{
    static const char *const audiences[REACH_COUNT] = {
        [REACH_DEFAULT] = "programs that take the default plan",
        [REACH_HEURISTIC] = "autotuners, by the heuristic list",
        [REACH_FALLBACK] = "programs that use the fallback list",
        [REACH_EXPLICIT] = "only programs that name the plan",
    };
    return audiences[reach];
}

static double share_of(const struct run_defect *found, const struct run *run)
{
    /* A stored pass does not say whether it was fenced. */
    if (run->passes_lost || defect_needs_fence(&found->defect) ||
        !defect_trigger_is_known(&found->defect) || found->defect.basis == BASIS_RULE)
        return NAN;
    return (double)found->trials / (double)(found->trials + found->passes);
}

/* Never rounded to "all" or to "none" unless that is so. */
static void append_share(const struct run_defect *found, double share, struct text *text)
{
    int64_t failed = found->trials, tried = failed + found->passes;
    if (isnan(share) || tried == 1) {
        text_printf(text, "%s trial%s fail%s", label_count(failed).text, PLURAL(failed),
                    failed == 1 ? "s" : "");
    } else if (failed == tried) {
        text_printf(text, "all %s trials fail", label_count(tried).text);
    } else {
        double percent = 100 * share;
        text_printf(text, "%s of %s trials fail%s (%s%.0f%%)", label_count(failed).text,
                    label_count(tried).text, failed == 1 ? "s" : "", percent < 1 ? "<" : "",
                    fmin(fmax(percent, 1), 99));
    }
}

static void append_standing(const struct run_defect *found, struct text *text)
{
    if (found->defect.basis == BASIS_RULE && found->unexpected == 0) {
        text_append(text, "expected");
        return;
    }
    text_append(text, found->novelty == NOVELTY_WIDER ? "wider than known"
                                                      : novelty_name(found->novelty));
    if (found->novelty == NOVELTY_KNOWN && *found->known_since)
        text_printf(text, " since %s", found->known_since);
    if (found->unexpected == 0)
        text_append(text, ", expected");
    else if (found->unexpected < found->trials)
        text_printf(text, ", %s not expected", label_count(found->unexpected).text);
}

static void add_note(struct defect_words *words, const char *tag, const char *detail)
{
    struct defect_note note = {0};
    text_append(&note.tag, tag);
    text_append(&note.detail, detail);
    ARRAY_PUSH(&words->notes, note);
}

static void add_notes(const struct run_defect *found, struct defect_words *words)
{
    const struct defect *defect = &found->defect;
    bool names_device = rule_reads(&defect->trigger, SUBJECT_DEVICE);
    if (found->evidence.on_one_device || names_device) {
        struct text tag = {0};
        text_printf(&tag, "only on device %d",
                    found->evidence.on_one_device ? found->evidence.only_device
                                                  : found->example_device);
        add_note(words, tag.data, "suspect its hardware");
        text_free(&tag);
    }
    if (found->novelty == NOVELTY_WIDER)
        add_note(words, "wider than known",
                 "some failures lie outside its known trigger, or are of another kind");
    if (defect->intermittent)
        add_note(words, "intermittent", "the same case fails in only some executions");
    if (defect->basis == BASIS_STORED)
        add_note(words, "not rerun", "all that is said of it comes from the stored trials");
    if (defect->basis == BASIS_UNREPRODUCED)
        add_note(words, "did not reproduce",
                 found->evidence.confirmed ? "it failed alone once, but passed when it was probed"
                                           : "it failed only in company, and passed alone");
    else if (!defect_shows_alone(found))
        add_note(words, "no culprit", "it failed only in company");
    if (defect->undocumented)
        add_note(words, "outside what cuDNN documents", defect->undocumented);
}

struct defect_words defect_words_of(const struct run_defect *found, const struct run *run)
{
    const struct defect *defect = &found->defect;
    bool has_witness = defect->witness.rank > 0;
    struct defect_words words = {
        .name = defect->name,
        .title = defect->title ? defect->title : "",
        .smallest = has_witness ? &defect->witness : &found->example,
        .plan = has_witness ? &defect->plan : &found->example_plan,
    };
    if (defect_trigger_is_known(defect)) {
        run_defect_append_rule(found, &words.rule_text);
        words.rule = text_string(&words.rule_text);
    }
    words.when = !words.rule ? "not known" : *words.rule ? words.rule : "any case";
    words.share_failing = share_of(found, run);
    append_share(found, words.share_failing, &words.share);
    defect_append_sites(defect, &words.engines);
    if (defect->sites.count > ENGINES_NAMED)
        text_printf(&words.extent, "%zu engines", defect->sites.count);
    else
        text_append(&words.extent, text_string(&words.engines));
    append_standing(found, &words.standing);
    if (!framework_uses_describe(&found->evidence.uses, &words.reaches))
        text_append(&words.reaches, reach_audience(found->example_plan.reach));
    add_notes(found, &words);
    return words;
}

void defect_words_free(struct defect_words *words)
{
    struct text *texts[] = {&words->rule_text, &words->share,    &words->engines,
                            &words->extent,    &words->standing, &words->reaches};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        text_free(texts[i]);
    for (size_t i = 0; i < words->notes.count; i++) {
        text_free(&words->notes.items[i].tag);
        text_free(&words->notes.items[i].detail);
    }
    free(words->notes.items);
}

bool defect_may_run_again(const struct run_defect *found)
{
    return !found->defect.unsafe && !(found->defect.statuses & STATUS_BIT(STATUS_HANG));
}

bool defect_shows_alone(const struct run_defect *found)
{
    return found->defect.basis != BASIS_UNREPRODUCED &&
           strcmp(found->example_plan.name, PLAN_COMPANY) != 0;
}

bool defect_is_news(const struct run_defect *found)
{
    return found->unexpected > 0 && found->novelty != NOVELTY_KNOWN;
}

void defect_words_count(const run_defect_list *defects, struct text *text)
{
    enum { EXPECTED = NOVELTY_COUNT };
    static const char *const names[] = {"new", "wider than known", "known", "expected"};
    size_t counts[COUNT_OF(names)] = {0};
    for (size_t i = 0; i < defects->count; i++)
        counts[defects->items[i].unexpected ? (int)defects->items[i].novelty : EXPECTED]++;
    text_printf(text, "%zu defect%s", defects->count, PLURAL(defects->count));
    const char *separator = ": ";
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (counts[i] == 0)
            continue;
        text_printf(text, "%s%zu %s", separator, counts[i], names[i]);
        separator = ", ";
    }
}
