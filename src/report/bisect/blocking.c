#include "report/bisect/blocking.h"

#include "report/print/json.h"
#include "spec/framework.h"
#include "spec/plan_name.h"

#include <stdlib.h>
#include <string.h>

static bool is_fused_engine(const struct site *site)
{
    return site->graph == GRAPH_FUSED && plan_kind_of(site->family.name) == PLAN_ENGINE;
}

static bool is_plain_engine(const struct site *site)
{
    return site->graph == GRAPH_PLAIN && plan_kind_of(site->family.name) == PLAN_ENGINE;
}

static bool is_legacy(const struct site *site)
{
    return plan_kind_of(site->family.name) == PLAN_LEGACY;
}

/* The sites, seen or on record, that are `wanted`. Release with defect_free. */
static struct defect select_sites(const struct bisection *bisection,
                                  bool (*wanted)(const struct site *site))
{
    const struct defect *const lists[] = {&bisection->defect, &bisection->recorded};
    struct defect selected = {0};
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (size_t i = 0; i < lists[list]->sites.count; i++) {
            const struct site *site = &lists[list]->sites.items[i];
            if (wanted(site))
                defect_insert_site(&selected,
                                   (struct site){site->op, site->graph, .family = site->family});
        }
    }
    return selected;
}

/* An index means something only within its graph, so a fused engine is blocked only in the chains
 * in which it was seen to fail. Those come first. The caller frees the items. */
static tagged_engine_list list_blocked(const struct bisection *bisection)
{
    tagged_engine_list blocked = {0};
    struct defect fused = select_sites(bisection, is_fused_engine);
    for (size_t i = 0; i < bisection->fused_engines.count; i++) {
        const struct tagged_engine *engine = &bisection->fused_engines.items[i];
        for (size_t j = 0; j < fused.sites.count; j++)
            if (strcmp(fused.sites.items[j].family.name, engine->family.name) == 0)
                ARRAY_PUSH(&blocked, *engine);
    }
    struct defect plain = select_sites(bisection, is_plain_engine);
    for (size_t i = 0; i < plain.sites.count; i++) {
        const struct site *site = &plain.sites.items[i];
        struct conv_case bare = case_default(site->op, DTYPE_F32, 1);
        ARRAY_PUSH(&blocked, (struct tagged_engine){site->op, errata_tag_of(&bare), site->family});
    }
    defect_free(&fused);
    defect_free(&plain);
    return blocked;
}

bool blocking_covers_op(const struct bisection *bisection, enum op op)
{
    tagged_engine_list blocked = list_blocked(bisection);
    bool found = false;
    for (size_t i = 0; i < blocked.count; i++)
        found |= blocked.items[i].op == op;
    free(blocked.items);
    return found;
}

bool blocking_covers(const struct bisection *bisection, const struct observation *observation)
{
    tagged_engine_list blocked = list_blocked(bisection);
    bool found = tagged_engines_hold(&blocked, observation);
    free(blocked.items);
    return found;
}

bool blocking_is_possible(const struct bisection *bisection)
{
    bool possible = false;
    for (enum op op = 0; op < OP_COUNT; op++)
        possible |= blocking_covers_op(bisection, op);
    return possible;
}

void blocking_write_errata(const struct bisection *bisection, struct text *text)
{
    const struct observation *result = &bisection->result;
    int minor_release = bisection->setting.environment.cudnn_version / 100 * 100;
    tagged_engine_list blocked = list_blocked(bisection);
    json_t *rules = json_array();
    for (size_t i = 0; i < blocked.count; i++) {
        const struct tagged_engine *engine = &blocked.items[i];
        json_t *id = json_sprintf("convfuzz_%s_%s_%s", engine->tag.text, engine->family.name,
                                  status_name(result->trial.status));
        json_t *rule = json_pack(
            "{s:o, s:s, s:I, s:i, s:i}", "rule_id", id, "operation", engine->tag.text, "engine",
            (json_int_t)plan_parse(engine->family.name).index, "cudnn_version_start", minor_release,
            "cudnn_version_end", minor_release + 100);
        bool followed = strcmp(engine->tag.text, errata_tag_of(&result->conv).text) == 0 &&
                        observation_is_of_family(result, engine->family.name);
        json_array_insert_new(rules, followed ? 0 : json_array_size(rules), rule);
    }
    json_t *document = json_pack("{s:i, s:o}", "version", 1, "rules", rules);
    char *dumped = json_dumps(document, JSON_INDENT(2));
    text_printf(text, "%s\n", dumped);
    free(dumped);
    json_decref(document);
    free(blocked.items);
}

static void append_frameworks(bool reads_errata, struct text *text)
{
    const char *separator = "";
    for (enum framework framework = 0; framework < FRAMEWORK_COUNT; framework++) {
        if (framework_traits(framework)->reads_errata == reads_errata) {
            text_printf(text, "%s%s", separator, framework_traits(framework)->title);
            separator = " and ";
        }
    }
}

static void describe_race(const struct bisection *bisection, const struct plan_race *race,
                          struct text *text)
{
    struct conv_case original = bisection->original.conv;
    original.op = race->conv.op;
    text_printf(text, "- %s ", op_name(race->conv.op));
    text_append(text, case_equal(&original, &race->conv) ? "on the original case" : "with ");
    case_describe_change(&original, &race->conv, text);
    if (race->others == 0)
        text_append(text, ": no other precompiled plan that a framework would try passes");
    else
        text_printf(text, ": %d other plan%s pass%s, and the fastest, %s, takes %s", race->others,
                    PLURAL(race->others), race->others == 1 ? "es" : "", race->fastest.plan.name,
                    label_duration(race->fastest.time_us / 1e6).text);
    if (race->blocked_us > 0)
        text_printf(text, "; the fastest that is blocked takes %s",
                    label_duration(race->blocked_us / 1e6).text);
    if (race->failing.plan.name[0])
        text_printf(text, "; %s is not blocked, and gives `%s`", race->failing.plan.name,
                    status_name(race->failing.status));
    text_append(text, ".\n");
}

/* The engines of each of the first few chains. Reorders the array. */
static void append_chains(struct tagged_engine *engines, size_t count, struct text *text)
{
    enum { CHAINS_NAMED = 4 };
    int chains = 0;
    for (size_t first = 0, end = 0; first < count; first = end, chains++) {
        for (size_t i = first; i < count; i++) {
            struct tagged_engine engine = engines[i];
            if (strcmp(engine.tag.text, engines[first].tag.text) != 0)
                continue;
            engines[i] = engines[end];
            engines[end++] = engine;
        }
        if (chains >= CHAINS_NAMED)
            continue;
        text_append(text, chains ? "; " : "");
        for (size_t i = first; i < end; i++)
            text_printf(text, "%s%s", i > first ? ", " : "", engines[i].family.name);
        text_printf(text, " of `%s`", engines[first].tag.text);
    }
    int more = chains - CHAINS_NAMED;
    if (more > 0)
        text_printf(text, "; and engines of %d more chain%s", more, PLURAL(more));
}

/* Returns how many of them are fused. */
static size_t append_blocked(const struct bisection *bisection, struct text *text)
{
    tagged_engine_list blocked = list_blocked(bisection);
    struct defect plain = select_sites(bisection, is_plain_engine);
    size_t fused = blocked.count - plain.sites.count;
    defect_append_sites(&plain, text);
    text_append(text, fused && plain.sites.count ? "; " : "");
    append_chains(blocked.items, fused, text);
    defect_free(&plain);
    free(blocked.items);
    return fused;
}

void blocking_describe(const struct bisection *bisection, struct text *text)
{
    bool possible = blocking_is_possible(bisection);
    struct defect legacy = select_sites(bisection, is_legacy);
    if (possible) {
        text_append(text, "CUDNN_ERRATA_JSON_FILE=errata.json blocks ");
        size_t fused = append_blocked(bisection, text);
        text_append(text, ": for every shape, dtype and GPU, and only in a program that was "
                          "compiled against this minor version of cuDNN. ");
        append_frameworks(true, text);
        text_append(text, " read the file, through cudnn-frontend; ");
        append_frameworks(false, text);
        text_append(text, " and cuDNN itself do not.\n");
        if (fused > 0)
            text_append(text, "A rule for a fused graph holds only where a program sends exactly "
                              "those operations, in that order.\n");
        text_append(text, bisection->race_count > 0
                              ? "With all of them blocked:\n"
                              : "What that costs was not measured: it needs a bisection that runs "
                                "to its end, without --plans, --grow, --across or a hang.\n");
    }
    for (size_t i = 0; i < bisection->race_count; i++)
        describe_race(bisection, &bisection->races[i], text);
    if (legacy.sites.count > 0) {
        text_append(text, possible ? "\n" : "");
        text_append(text, "Legacy algorithms cannot be blocked, so a program must itself avoid ");
        defect_append_sites(&legacy, text);
        text_append(text, ".\n");
    }
    defect_free(&legacy);
}
