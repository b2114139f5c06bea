#include "workflow/sweep/saved_expectations.h"

#include "base/interrupt.h"
#include "base/terminal.h"
#include "defect/catalogue.h"
#include "defect/expectation.h"
#include "store/defects.h"

#include <string.h>

void saved_expectations_write(struct saved_options *saved, const defect_list *expected)
{
    struct text entry = {0};
    for (size_t i = 0; i < expected->count; i++) {
        text_clear(&entry);
        if (!expected->items[i].builtin) {
            catalogue_format(&expected->items[i], &entry);
            saved_options_add(saved, SAVED_EXPECTED, entry.data);
        } else if (!saved_options_value(saved, SAVED_KNOWN)) {
            saved_options_add(saved, SAVED_KNOWN, "");
        }
    }
    text_free(&entry);
}

bool saved_expectations_read(const struct run *run, defect_list *expected, struct error *error)
{
    struct saved_options saved = {0};
    bool ok = saved_options_read(&saved, run, error);
    if (ok && saved_options_value(&saved, SAVED_KNOWN))
        catalogue_add_builtin(expected, true);
    for (size_t i = 0; ok && i < saved.values[SAVED_EXPECTED].count; i++)
        ok = catalogue_add_text(expected, "the run's saved --expect",
                                saved.values[SAVED_EXPECTED].items[i], true, error);
    saved_options_free(&saved);
    return ok;
}

static struct trial_assignment tally_failure(const struct walked_trial *trial, void *tally)
{
    bool fenced = strcmp(trial->error_class, CLASS_FENCE) == 0;
    expectation_tally_add(tally, &(struct subject){.conv = trial->conv,
                                                   .plan = &trial->plan,
                                                   .status = &trial->status,
                                                   .fenced = &fenced,
                                                   .device = &trial->device,
                                                   .cudnn_version = &trial->cudnn_version});
    return (struct trial_assignment){0};
}

/* Format 1 saved `--expect known` as plain rules, which cannot be told from the user's own. */
static bool has_catalogue_as_rules(const struct run *run)
{
    struct saved_options saved = {0};
    bool has = run->times_launches && saved_options_read(&saved, run, &(struct error){0}) &&
               saved_options_has(&saved, SAVED_OPTION, "--expect=known");
    saved_options_free(&saved);
    return has;
}

bool saved_expectations_note_unmatched(struct store *store, const struct run *run,
                                       struct error *error)
{
    if (has_catalogue_as_rules(run))
        return true;
    defect_list expected = {0};
    bool ok = saved_expectations_read(run, &expected, error);
    struct expectation_tally tally = expectation_tally_begin(&expected);
    struct text note = {0};
    /* The failures are read only if the run has expectations that the note could name. */
    if (ok && expectation_tally_describe(&tally, &note)) {
        ok = store_walk_trials(store, run->id, true, tally_failure, &tally, error);
        text_clear(&note);
        if (ok && !interrupt_signal() && expectation_tally_describe(&tally, &note))
            terminal_note("%s", note.data);
    }
    text_free(&note);
    expectation_tally_free(&tally);
    defect_list_free(&expected);
    return ok;
}
