#include "workflow/triage/stored_triage.h"

#include "base/interrupt.h"
#include "store/defects.h"
#include "triage/tally.h"

#include <string.h>

static struct triage_trial trial_of(const struct walked_trial *trial)
{
    return (struct triage_trial){*trial->conv,
                                 trial->plan,
                                 trial->status,
                                 trial->device,
                                 trial->cudnn_version,
                                 strcmp(trial->error_class, CLASS_COMPANY) == 0,
                                 strcmp(trial->error_class, CLASS_FENCE) == 0,
                                 detail_needs_fence(trial->detail)};
}

/* Only an entry's excuse is triage's to withdraw. That of a plain rule stands, and so does one from
 * a file that this process was not given. */
static bool is_excused(const struct stored_triage *stored, const struct triage_trial *failure,
                       bool was_expected)
{
    const struct subject subject = triage_subject(failure);
    for (size_t i = 0; i < stored->expected->count; i++) {
        const struct defect *defect = &stored->expected->items[i];
        if (!defect_explains(defect, &subject))
            continue;
        if (defect->basis == BASIS_RULE)
            return true;
        was_expected = false;
    }
    return was_expected;
}

void stored_triage_add(const struct stored_triage *stored, const struct triage_trial *trial,
                       bool was_expected)
{
    triage_add_trial(stored->triage, trial,
                     trial->status != STATUS_PASS && is_excused(stored, trial, was_expected));
}

static struct trial_assignment offer_trial(const struct walked_trial *walked, void *stored)
{
    struct triage_trial trial = trial_of(walked);
    stored_triage_add(stored, &trial, walked->expected);
    return (struct trial_assignment){0};
}

static struct trial_assignment offer_trial_and_case(const struct walked_trial *walked,
                                                    void *context)
{
    const struct stored_triage *stored = context;
    if (walked->new_case)
        triage_add_case(stored->triage, walked->conv);
    return offer_trial(walked, context);
}

bool stored_triage_offer(const struct stored_triage *stored, bool failures_only,
                         struct error *error)
{
    struct stored_triage context = *stored;
    return failures_only
               ? store_walk_trials(stored->store, stored->run, true, offer_trial, &context, error)
               : store_walk_sample(stored->store, stored->run, offer_trial_and_case, &context,
                                   error);
}

static struct run_defect *find_row(const run_defect_list *rows, const char *name)
{
    for (size_t i = 0; i < rows->count; i++)
        if (strcmp(rows->items[i].defect.name, name) == 0)
            return &rows->items[i];
    return NULL;
}

/* An entry's further engines take a few probes to find again. A failure that could not be probed
 * before may be now. */
bool stored_triage_restore(const struct stored_triage *stored, const defect_list *known,
                           struct error *error)
{
    run_defect_list rows = {0};
    if (!store_read_defects(stored->store, stored->run, &rows, error))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const struct run_defect *row = &rows.items[i];
        bool is_entry = false;
        for (size_t k = 0; k < known->count; k++)
            is_entry |= known->items[k].name && strcmp(known->items[k].name, row->defect.name) == 0;
        if (row->defect.basis <= BASIS_NECESSARY && case_validate(&row->defect.witness, NULL) &&
            (row->novelty == NOVELTY_WIDER || !is_entry))
            triage_restore(stored->triage, &row->defect, is_entry ? row->defect.name : NULL);
    }
    run_defect_list_free(&rows);
    return true;
}

bool stored_triage_save(const struct stored_triage *stored, struct error *error)
{
    run_defect_list rows = {0};
    if (!store_read_defects(stored->store, stored->run, &rows, error))
        return false;
    for (size_t i = rows.count; i-- > 0;) {
        if (rows.items[i].trials == 0) {
            defect_free(&rows.items[i].defect);
            rows.items[i] = rows.items[--rows.count];
        }
    }
    struct defect_tally tally = tally_begin(stored->triage);
    for (size_t i = 0; i < tally.rows.count; i++) {
        struct run_defect row = tally.rows.items[i];
        if (row.novelty == NOVELTY_NEW && !find_row(&rows, row.defect.name)) {
            row.defect = defect_copy(&row.defect);
            row.example = row.defect.witness;
            row.example_plan = row.defect.plan;
            ARRAY_PUSH(&rows, row);
        }
    }
    bool ok = store_write_defects(stored->store, stored->run, &rows, error);
    tally_free(&tally);
    run_defect_list_free(&rows);
    return ok;
}

struct counting {
    const struct stored_triage *stored;
    struct defect_tally tally;
    bool new_case; /* since the last pass */
    bool assigns;
};

/* Says which entry, if any, the failure resembles and yet is not covered by. */
static void note_outside(const struct triage *triage, const struct triage_trial *failure,
                         struct trial_assignment *assignment)
{
    const struct tracked_defect *matched = defect_set_find(triage_defects(triage), failure);
    const struct tracked_defect *cause = triage_explain(triage, failure);
    if (matched && matched->is_entry && cause != matched) {
        assignment->outside_entry = matched->defect.name;
        assignment->refuted_trigger = matched->defect.trigger.text;
    } else if (cause && cause->widens) {
        assignment->outside_entry = cause->widens->defect.name;
    }
}

static struct trial_assignment count_trial(const struct walked_trial *walked, void *context)
{
    struct counting *counting = context;
    struct triage_trial trial = trial_of(walked);
    counting->new_case |= walked->new_case;
    if (trial.status == STATUS_PASS) {
        tally_add_pass(&counting->tally, &trial, counting->new_case);
        counting->new_case = false;
        return (struct trial_assignment){0};
    }
    bool expected = is_excused(counting->stored, &trial, walked->expected);
    const struct run_defect *row =
        tally_add_failure(&counting->tally, &trial, walked->error_class, walked->detail, &expected);
    struct trial_assignment assignment = {counting->assigns, row ? row->id : 0,
                                          .expected = expected};
    if (counting->assigns)
        note_outside(counting->stored->triage, &trial, &assignment);
    return assignment;
}

/* Which defects the run has is known only once its failures are counted, and a failure can be given
 * only a defect that is stored. So the failures are walked twice. */
bool stored_triage_assign(const struct stored_triage *stored, int cudnn_version,
                          defect_list *entries, struct error *error)
{
    struct counting all = {stored, .tally = tally_begin(stored->triage)};
    struct counting failures = {stored, tally_begin(stored->triage), .assigns = true};
    bool ok = store_walk_trials(stored->store, stored->run, false, count_trial, &all, error);
    if (ok && !interrupt_signal()) {
        if (entries)
            *entries = tally_export(&all.tally, cudnn_version);
        tally_finish(&all.tally);
        ok = store_write_defects(stored->store, stored->run, &all.tally.rows, error);
        for (size_t i = 0; i < failures.tally.rows.count; i++) {
            struct run_defect *row = &failures.tally.rows.items[i];
            const struct run_defect *written = find_row(&all.tally.rows, row->defect.name);
            row->id = written ? written->id : 0;
        }
        ok = ok &&
             store_walk_trials(stored->store, stored->run, true, count_trial, &failures, error);
    }
    tally_free(&all.tally);
    tally_free(&failures.tally);
    return ok;
}
