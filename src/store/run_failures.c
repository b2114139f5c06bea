#include "store/run_failures.h"

#include "store/defects.h"
#include "store/findings_cache.h"

#include <stdlib.h>

static void add_finding(struct defect_evidence *evidence, const struct finding *finding)
{
    evidence->fenced = finding_needs_fence(finding) && (evidence->fenced || !evidence->findings);
    evidence->findings++;
    if (finding_needs_company(finding) && !evidence->company_finding)
        evidence->company_finding = finding->id;
    if (finding->confirmation < CONFIRMATION_ONE_GPU)
        return;
    evidence->on_one_device =
        finding->confirmation == CONFIRMATION_ONE_GPU &&
        (!evidence->confirmed ||
         (evidence->on_one_device && evidence->only_device == finding->only_device));
    evidence->only_device = finding->only_device;
    evidence->confirmed = true;
}

static struct defect_evidence read_evidence(struct store *store, int64_t defect)
{
    struct defect_evidence evidence = {0};
    sqlite3_stmt *row =
        sql_query(store,
                  "SELECT DISTINCT finding, ifnull(pytorch, 'none'), ifnull(xla, 'none'),"
                  " ifnull(ort, 'none') FROM _assigned_trials WHERE defect = ? ORDER BY 1",
                  SQL_INT(defect));
    for (struct finding finding = {0}; sql_row(store, row);) {
        struct framework_uses uses = sql_uses(store, row, 1);
        framework_uses_join(&evidence.uses, &uses);
        int64_t id = sqlite3_column_int64(row, 0);
        if (id != finding.id && store_read_finding(store, id, &finding, &(struct error){0}))
            add_finding(&evidence, &finding);
    }
    return evidence;
}

static void keep_defects_with_trials(struct store *store, struct run_failures *failures)
{
    run_defect_list *defects = &failures->defects;
    size_t kept = 0;
    for (size_t i = 0; i < defects->count; i++) {
        struct run_defect *defect = &defects->items[i];
        if (defect->trials > 0) {
            defect->evidence = read_evidence(store, defect->id);
            defects->items[kept++] = *defect;
        } else if (defect_crashes(&defect->defect)) {
            ARRAY_PUSH(&failures->stray_crashes, *defect);
        } else {
            defect_free(&defect->defect);
        }
    }
    defects->count = kept;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    const int64_t differences[] = {(a->unexpected == 0) - (b->unexpected == 0),
                                   (int)a->reach - (int)b->reach, b->trials - a->trials,
                                   a->id - b->id};
    for (size_t i = 0; i < COUNT_OF(differences); i++)
        if (differences[i] != 0)
            return differences[i] < 0 ? -1 : 1;
    return 0;
}

static void find_unexplained(struct store *store, struct run_failures *failures)
{
    finding_list *unexplained = &failures->unexplained;
    for (size_t i = 0; i < failures->findings.count; i++) {
        struct finding finding = failures->findings.items[i];
        if (failures->defects.count > 0)
            findings_cache_recount(store, &finding, true);
        if (finding.trials > 0)
            ARRAY_PUSH(unexplained, finding);
    }
    if (unexplained->count > 0)
        qsort(unexplained->items, unexplained->count, sizeof(struct finding), compare_findings);
}

bool store_read_causes(struct store *store, int64_t run, struct run_failures *failures,
                       struct error *error)
{
    *failures = (struct run_failures){0};
    if (!store_read_defects(store, run, &failures->defects, error) ||
        !store_read_findings(store, run, &failures->findings, error))
        return false;
    keep_defects_with_trials(store, failures);
    return sql_check(store, error);
}

bool store_read_failures(struct store *store, int64_t run, struct run_failures *failures,
                         struct error *error)
{
    if (!store_read_causes(store, run, failures, error))
        return false;
    find_unexplained(store, failures);
    return sql_check(store, error);
}

void run_failures_free(struct run_failures *failures)
{
    run_defect_list_free(&failures->defects);
    run_defect_list_free(&failures->stray_crashes);
    free(failures->findings.items);
    free(failures->unexplained.items);
    *failures = (struct run_failures){0};
}

bool run_failures_any_unexpected(const struct run_failures *failures)
{
    return failures->findings.count > 0 && failures->findings.items[0].unexpected > 0;
}
