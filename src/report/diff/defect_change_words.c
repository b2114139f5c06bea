#include "report/diff/defect_change_words.h"

#include "report/common/commands.h"
#include "report/common/facts.h"
#include "spec/framework.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { ENGINES_NAMED = 3 };

static const struct fate_traits fates[FATE_COUNT] = {
    [FATE_NEW] = {"new", "New", "new", TONE_REGRESSION},
    [FATE_WIDER] = {"wider", "Wider", "wider", TONE_REGRESSION},
    [FATE_NOT_COMPARED] = {"not_compared", "Not compared", "not compared", TONE_UNKNOWN},
    [FATE_FIXED] = {"fixed", "Fixed", "fixed", TONE_IMPROVEMENT},
    [FATE_NARROWER] = {"narrower", "Narrower", "narrower", TONE_IMPROVEMENT},
    [FATE_UNCHANGED] = {"unchanged", "Unchanged", "unchanged", TONE_NEUTRAL},
};

static const struct {
    const char *name, *label;
    const char *which; /* follows the count of cases */
} effects[EFFECT_COUNT] = {
    [EFFECT_GAINED] = {"gained", "new in", ""},
    [EFFECT_WRONG_VALUES] = {"wrong_values", "worse in", " that now also have wrong values"},
    [EFFECT_WORSE_REACH] = {"worse_reach", "worse in", " that more programs now meet"},
    [EFFECT_MORE_OFTEN] = {"more_often", "worse in", ", at a higher rate"},
    [EFFECT_NOT_RUN_IN_OLD] = {"not_run_in_old", "unknown", " where OLD did not look"},
    [EFFECT_LOST] = {"lost", "fixed in", ""},
    [EFFECT_KEPT] = {"kept", "still in", ""},
    [EFFECT_NOT_RUN_IN_NEW] = {"not_run_in_new", "unknown", " where NEW did not look"},
    [EFFECT_OTHER_CAUSE] = {"other_cause", "unknown", " where the other run has another failure"},
};

const struct fate_traits *fate_traits(enum fate fate)
{
    return &fates[fate];
}

enum tone fate_tone(const struct diff *diff, enum fate fate)
{
    size_t count;
    const struct defect_change *first = defect_changes_with_fate(&diff->defects, fate, &count);
    bool excused = fates[fate].tone == TONE_REGRESSION && first && !first->regression;
    return excused ? TONE_NEUTRAL : fates[fate].tone;
}

const char *effect_name(enum effect effect)
{
    return effects[effect].name;
}

void defect_changes_count(const struct diff *diff, struct text *text)
{
    const char *separator = "";
    for (enum fate fate = 0; fate < FATE_COUNT; fate++) {
        size_t count;
        if (!defect_changes_with_fate(&diff->defects, fate, &count))
            continue;
        text_printf(text, "%s%zu %s", separator, count, fates[fate].words);
        separator = ", ";
    }
}

void failure_sample_describe_reach(const struct failure_sample *sample, struct text *text)
{
    if (!framework_uses_describe(&sample->uses, text))
        text_append(text, reach_audience(sample->reach));
}

void diff_append_triage_command(const struct diff *diff, enum side side, struct text *text)
{
    text_append(text, "convfuzz triage ");
    text_append_shell_word(text, diff->runs[side]->name);
    commands_append_database(text, diff->databases[side]);
}

/* Valid until the next line is added. */
static struct text *add_line(struct defect_change_words *words, const char *label)
{
    ARRAY_PUSH(&words->lines, (struct labelled_line){.label = label});
    return &words->lines.items[words->lines.count - 1].text;
}

static void add_trigger(const struct diff *diff, const struct defect_change *change,
                        struct defect_change_words *words)
{
    text_append(add_line(words, "when"), words->defect.when);
    if (!change->causes[SIDE_OLD] || !change->causes[SIDE_NEW])
        return;
    struct defect_words old =
        defect_words_of(&change->causes[SIDE_OLD]->found, diff->runs[SIDE_OLD]);
    if (strcmp(old.name, words->defect.name) != 0)
        text_printf(add_line(words, "was"), "%s, as %s", old.when, old.name);
    else if (strcmp(old.when, words->defect.when) != 0)
        text_append(add_line(words, "was"), old.when);
    defect_words_free(&old);
}

static void add_effect(const struct affected_cases *affected, enum effect effect,
                       struct defect_change_words *words)
{
    const struct defect *engines = &affected->sample.engines;
    struct text *line = add_line(words, effects[effect].label);
    text_printf(line, "%s%s (", label_cases(affected->cases).text, effects[effect].which);
    if (engines->sites.count > ENGINES_NAMED)
        text_printf(line, "%zu engines", engines->sites.count);
    else
        defect_append_sites(engines, line);
    text_append(line, affected->sample.side == SIDE_OLD ? "); reached " : "); reaches ");
    failure_sample_describe_reach(&affected->sample, line);
}

static void add_notes(const struct defect_change *change, struct defect_change_words *words)
{
    struct text *names = change->others.count > 0 ? add_line(words, "also") : NULL;
    for (size_t i = 0; i < change->others.count; i++)
        text_printf(names, "%s%s", i ? ", " : "", change->others.items[i]->found.defect.name);
    for (size_t i = 0; i < words->defect.notes.count; i++) {
        const struct defect_note *note = &words->defect.notes.items[i];
        text_printf(add_line(words, "note"), "%s: %s", text_string(&note->tag),
                    text_string(&note->detail));
    }
}

static void describe_standing(const struct defect_change *change, struct text *text)
{
    const struct cause *cause = defect_change_cause(change);
    const char *since = cause->found.known_since;
    if (cause->catalogued)
        text_printf(text, "known%s%s", *since ? " since " : "", since);
    bool excused = fates[change->fate].tone == TONE_REGRESSION && !change->regression;
    if (change->expected || excused)
        text_printf(text, "%sexpected", text->length ? ", " : "");
}

/* An entry of the catalogue is in no database, so its command runs the failure again. */
static void describe_command(const struct diff *diff, const struct defect_change *change,
                             struct text *text)
{
    const struct cause *cause = defect_change_cause(change);
    const struct failure_sample *sample = &defect_change_first_effect(change)->sample;
    if (cause->found.id != 0) {
        text_printf(text, "convfuzz query defect %" PRId64, cause->found.id);
        commands_append_database(text, diff->databases[cause->side]);
    } else if (defect_may_run_again(&cause->found)) {
        commands_append_check_of_plan(text, &sample->example, &sample->plan);
        commands_append_run_options(text, diff->runs[sample->side]);
        commands_append_fence(text, defect_needs_fence(&cause->found.defect));
    } else {
        diff_append_triage_command(diff, sample->side, text);
    }
}

struct defect_change_words defect_change_words_of(const struct diff *diff,
                                                  const struct defect_change *change)
{
    const struct cause *cause = defect_change_cause(change);
    const struct affected_cases *first = defect_change_first_effect(change);
    struct defect_change_words words = {
        .defect = defect_words_of(&cause->found, diff->runs[cause->side])};
    describe_standing(change, &words.standing);
    text_printf(&words.brief, "%s%s; reaches ", label_cases(first->cases).text,
                effects[first - change->effects].which);
    failure_sample_describe_reach(&first->sample, &words.brief);
    describe_command(diff, change, &words.command);
    add_trigger(diff, change, &words);
    for (enum effect effect = 0; effect < EFFECT_COUNT; effect++)
        if (change->effects[effect].cases > 0)
            add_effect(&change->effects[effect], effect, &words);
    add_notes(change, &words);
    return words;
}

void defect_change_words_free(struct defect_change_words *words)
{
    defect_words_free(&words->defect);
    text_free(&words->standing);
    text_free(&words->brief);
    text_free(&words->command);
    for (size_t i = 0; i < words->lines.count; i++)
        text_free(&words->lines.items[i].text);
    free(words->lines.items);
}
