/* Stores made-up defects for a run and prints them, so that reports can be tested apart from
 * triage.
 *
 *   invent_defects DB RUN table|json|junit 'NAME|TITLE|TRIGGER|SCOPE|TRAITS'...
 *
 * A failure goes to the first defect whose TRIGGER and SCOPE, both rules, match it. TRAITS are
 * words: a novelty, a basis, `expected`, `intermittent`, `undocumented` and `unsafe`. */
#include "report/sweep/summary.h"
#include "store/defects.h"
#include "store/run.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct invention {
    run_defect_list defects;
    struct rule_list scopes; /* one for each defect */
};

static void read_traits(char *traits, struct run_defect *found)
{
    struct defect *defect = &found->defect;
    for (char *word; (word = strsep(&traits, " "));) {
        int value;
        if (vocabulary_parse(&novelty_vocabulary, word, &value, &(struct error){0}))
            found->novelty = (enum novelty)value;
        if (vocabulary_parse(&basis_vocabulary, word, &value, &(struct error){0}))
            defect->basis = (enum basis)value;
        defect->expected |= strcmp(word, "expected") == 0;
        defect->intermittent |= strcmp(word, "intermittent") == 0;
        defect->unsafe |= strcmp(word, "unsafe") == 0;
        if (strcmp(word, "undocumented") == 0)
            defect->undocumented = memory_copy_string("its tensors have gaps");
    }
    if (found->novelty != NOVELTY_NEW) {
        string_copy(found->known_since, sizeof found->known_since, "9.14");
        defect->workaround = memory_copy_string("pad the channels");
    }
}

static bool read_defect(char *fields, struct invention *invention, struct error *error)
{
    char *name = strsep(&fields, "|"), *title = strsep(&fields, "|");
    char *trigger = strsep(&fields, "|"), *scope = strsep(&fields, "|");
    if (!fields)
        return error_set(error, ERROR_INPUT, "%s: a defect has five fields", name);
    struct run_defect found = {
        .defect = {.name = memory_copy_string(name), .title = memory_copy_string(title)}};
    read_traits(fields, &found);
    bool read = rule_parse(trigger, &found.defect.trigger, error) &&
                rule_list_add(&invention->scopes, *scope ? scope : "n=1..", error);
    ARRAY_PUSH(&invention->defects, found);
    return read;
}

static void add_failure(struct run_defect *found, const struct walked_trial *trial)
{
    struct defect *defect = &found->defect;
    if (found->trials == 0 || case_compare_size(trial->conv, &defect->witness) < 0) {
        defect->witness = *trial->conv;
        defect->plan = trial->plan;
    }
    if (found->trials == 0 || trial->plan.reach < found->example_plan.reach) {
        found->example = *trial->conv;
        found->example_plan = trial->plan;
        found->example_device = trial->device;
        string_copy(found->detail, sizeof found->detail, trial->detail);
    }
    found->trials++;
    found->unexpected += !defect->expected;
    defect->statuses |= STATUS_BIT(trial->status);
    defect_add_site(defect, trial->conv, trial->plan.name);
}

static struct subject subject_of(const struct walked_trial *trial)
{
    return (struct subject){.conv = trial->conv,
                            .plan = &trial->plan,
                            .build = &trial->plan.build,
                            .status = &trial->status,
                            .device = &trial->device,
                            .cudnn_version = &trial->cudnn_version};
}

static struct trial_assignment assign(const struct walked_trial *trial, void *context)
{
    struct invention *invention = context;
    struct subject subject = subject_of(trial);
    for (size_t i = 0; i < invention->defects.count; i++) {
        struct run_defect *found = &invention->defects.items[i];
        if (rule_match(&found->defect.trigger, &subject) == MATCH_YES &&
            rule_match(&invention->scopes.rules.items[i], &subject) == MATCH_YES) {
            add_failure(found, trial);
            return (struct trial_assignment){true, found->id, .expected = found->defect.expected};
        }
    }
    return (struct trial_assignment){.change = true};
}

static struct trial_assignment count_pass(const struct walked_trial *trial, void *context)
{
    run_defect_list *defects = context;
    struct subject subject = subject_of(trial);
    for (size_t i = 0; i < defects->count && trial->status == STATUS_PASS; i++) {
        struct run_defect *found = &defects->items[i];
        found->passes += rule_match(&found->defect.trigger, &subject) == MATCH_YES &&
                         defect_has_site(&found->defect, &subject);
    }
    return (struct trial_assignment){0};
}

static enum summary_format format_named(const char *name)
{
    if (strcmp(name, "json") == 0)
        return SUMMARY_JSON;
    return strcmp(name, "junit") == 0 ? SUMMARY_JUNIT : SUMMARY_TABLE;
}

int main(int argc, char **argv)
{
    struct invention invention = {0};
    run_defect_list *defects = &invention.defects;
    struct error error;
    bool ok = argc >= 4 ||
              error_set(&error, ERROR_INPUT, "usage: invent_defects DB RUN FORMAT DEFECT...");
    for (int i = 4; ok && i < argc; i++)
        ok = read_defect(argv[i], &invention, &error);
    int64_t run;
    struct store *store = ok ? store_open(argv[1], STORE_UPDATE, &error) : NULL;
    ok = store && store_find_run(store, argv[2], &run, &error) &&
         store_hold_run(store, run, &error) && store_write_defects(store, run, defects, &error) &&
         store_walk_trials(store, run, true, assign, &invention, &error) &&
         store_walk_trials(store, run, false, count_pass, defects, &error) &&
         store_write_defects(store, run, defects, &error) &&
         summary_print_defects(store, run, format_named(argv[3]), stdout, &(bool){false}, &error);
    store_close(store);
    run_defect_list_free(defects);
    rule_list_free(&invention.scopes);
    if (!ok)
        fprintf(stderr, "invent_defects: %s\n", error.message);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
