#include "workflow/audit.h"

#include "report/common/facts.h"
#include "store/run.h"
#include "store/run_failures.h"

#include <stdio.h>
#include <string.h>

enum { COMBINATIONS_MAX = 2000000 };

/* A framework with no use for the stored failures may only have sent none of their cases, and a run
 * of format 1 has no uses at all. For such a framework the defect's reach decides. */
static struct framework_uses uses_of(const struct run_defect *found, enum target_kind target)
{
    enum reach reach = found->example_plan.reach;
    struct framework_uses uses = {0};
    if (reach <= REACH_HEURISTIC) {
        uses.by[FRAMEWORK_PYTORCH] = reach == REACH_DEFAULT ? USE_DEFAULT : USE_AUTOTUNE;
        uses.by[FRAMEWORK_XLA] = found->defect.statuses & HARMFUL_TO_TRY ? USE_AUTOTUNE : USE_NONE;
    }
    if (reach == REACH_DEFAULT && target == TARGET_HOST)
        memset(uses.by, USE_DEFAULT, sizeof uses.by);
    for (enum framework framework = 0; framework < FRAMEWORK_COUNT; framework++)
        if (found->evidence.uses.by[framework] != USE_NONE)
            uses.by[framework] = found->evidence.uses.by[framework];
    return uses;
}

static bool is_in_catalogue(const defect_list *defects, const struct run_defect *found, int version)
{
    for (size_t i = 0; found->novelty == NOVELTY_KNOWN && i < defects->count; i++) {
        const struct defect *entry = &defects->items[i];
        if (entry->builtin && strcmp(entry->name, found->defect.name) == 0)
            return defect_lists_version(entry, version);
    }
    return false;
}

/* The same defect as an earlier run had it, or else a new entry with no sites. */
static struct defect *find_or_add(defect_list *defects, const struct run_defect *found)
{
    const struct defect *own = &found->defect;
    for (size_t i = 0; own->trigger.text && i < defects->count; i++) {
        struct defect *other = &defects->items[i];
        if (!other->builtin && strcmp(other->name, own->name) == 0 && other->trigger.text &&
            strcmp(other->trigger.text, own->trigger.text) == 0)
            return other;
    }
    struct defect bare = *own;
    bare.sites.count = bare.frameworks.count = 0;
    if (bare.witness.rank == 0)
        bare.witness = found->example;
    struct defect added = defect_copy(&bare);
    ARRAY_PUSH(&added.frameworks, (struct framework_reach){0});
    ARRAY_PUSH(defects, added);
    return &defects->items[defects->count - 1];
}

static void add_stored(defect_list *defects, const struct run_defect *found,
                       const struct environment *environment)
{
    int version = environment->cudnn_version;
    if (is_in_catalogue(defects, found, version))
        return;
    struct defect *defect = find_or_add(defects, found);
    defect->unsafe |= found->defect.statuses & (STATUS_BIT(STATUS_HANG) | STATUS_BIT(STATUS_CRASH));
    struct framework_uses uses = uses_of(found, environment->target);
    framework_uses_join(&defect->frameworks.items[0].uses, &uses);
    char words[32] = "";
    if (version > 0)
        snprintf(words, sizeof words, "cudnn=%d.%d", version / 10000, version / 100 % 100);
    for (size_t i = 0; i < found->defect.sites.count; i++) {
        struct site site = found->defect.sites.items[i];
        rule_parse(words, &site.rule, &(struct error){0});
        defect_insert_site(defect, site);
    }
}

static bool add_run(defect_list *defects, struct store *store, int64_t id, struct error *error)
{
    struct run_failures failures;
    const run_defect_list *stored = &failures.defects;
    struct run run;
    bool ok = store_read_causes(store, id, &failures, error) &&
              (stored->count == 0 || store_read_run(store, id, &run, error));
    for (size_t i = 0; ok && i < stored->count; i++)
        add_stored(defects, &stored->items[i], run_environment(&run));
    if (ok && stored->count > 0)
        run_free(&run);
    run_failures_free(&failures);
    return ok;
}

bool audit_read_database(defect_list *defects, const char *path, struct error *error)
{
    struct store *store = store_open(path, STORE_READ, error);
    int64_t latest = 0;
    bool ok = store && store_find_run(store, NULL, &latest, error);
    for (int64_t id = 1; ok && id <= latest; id++)
        ok = add_run(defects, store, id, error);
    store_close(store);
    return ok;
}

static bool add_line(struct audit *audit, const struct tier *tier, size_t line,
                     int64_t *combinations_left, struct error *error)
{
    struct space space;
    tier_line(tier, line, &space);
    int64_t size = space_size(&space), before = audit->cases;
    bool fits = size <= *combinations_left;
    for (int64_t i = 0; fits && i < size; i++) {
        struct conv_case conv;
        if (!space_case_at(&space, i, &conv, NULL))
            continue;
        if (audit->cases == before)
            audit_begin_layer(audit, tier_label(tier, line));
        audit_add_case(audit, &conv);
    }
    space_free(&space);
    *combinations_left -= fits ? size : 0;
    return fits || error_set(error, ERROR_INPUT,
                             "more than %s combinations are given; narrow them with words",
                             label_count(COMBINATIONS_MAX).text);
}

bool audit_add_preset(struct audit *audit, const struct preset *preset, struct error *error)
{
    int64_t combinations_left = COMBINATIONS_MAX;
    for (size_t t = 0; t < preset->tiers.count; t++) {
        const struct tier *tier = &preset->tiers.items[t];
        if (tier->generator != GENERATOR_LINES || tier->fuse)
            return error_set(error, ERROR_INPUT,
                             "tier %s is generated, not a list of layers; give a model's file",
                             tier->name);
        for (size_t line = 0; line < tier->lines.count; line++)
            if (!add_line(audit, tier, line, &combinations_left, error))
                return false;
    }
    return true;
}
