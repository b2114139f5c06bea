#include "defect/defect.h"

#include <stdlib.h>
#include <string.h>

static const char *const basis_names[BASIS_COUNT] = {"exact", "necessary", "stored", "unreproduced",
                                                     "rule"};
const struct vocabulary basis_vocabulary = {"basis", basis_names, BASIS_COUNT, NULL};

const char *basis_name(enum basis basis)
{
    return basis_names[basis];
}

status_set status_kind(enum status status)
{
    const status_set values =
        STATUS_BIT(STATUS_UNWRITTEN) | STATUS_BIT(STATUS_NAN) | STATUS_BIT(STATUS_WRONG);
    return STATUS_BIT(status) & values ? values : STATUS_BIT(status);
}

enum status status_set_worst(status_set statuses)
{
    return (enum status)__builtin_ctz(statuses);
}

static char *copy_string(const char *string)
{
    return string ? memory_copy_string(string) : NULL;
}

static struct rule copy_rule(const struct rule *rule)
{
    struct rule copy = {0};
    if (rule->text)
        rule_parse(rule->text, &copy, &(struct error){0});
    return copy;
}

bool defect_trigger_is_known(const struct defect *defect)
{
    return defect_has_conditions(defect) ||
           (defect->basis != BASIS_STORED && defect->basis != BASIS_UNREPRODUCED);
}

bool defect_has_conditions(const struct defect *defect)
{
    return defect->trigger.text && strcmp(defect->trigger.text, RULE_FENCED) != 0;
}

bool defect_needs_fence(const struct defect *defect)
{
    return rule_match(&defect->trigger, &(struct subject){.fenced = &(bool){false}}) == MATCH_NO;
}

bool defect_crashes(const struct defect *defect)
{
    return defect->statuses & STATUS_BIT(STATUS_CRASH) || defect_needs_fence(defect);
}

struct defect defect_copy(const struct defect *defect)
{
    struct defect copy = *defect;
    copy.name = copy_string(defect->name);
    copy.title = copy_string(defect->title);
    copy.undocumented = copy_string(defect->undocumented);
    copy.workaround = copy_string(defect->workaround);
    copy.source = copy_string(defect->source);
    copy.unswept = copy_string(defect->unswept);
    memset(&copy.examples, 0, sizeof copy.examples);
    for (size_t i = 0; i < defect->examples.count; i++)
        ARRAY_PUSH(&copy.examples, defect->examples.items[i]);
    memset(&copy.frameworks, 0, sizeof copy.frameworks);
    for (size_t i = 0; i < defect->frameworks.count; i++) {
        const struct framework_reach *reach = &defect->frameworks.items[i];
        ARRAY_PUSH(&copy.frameworks,
                   (struct framework_reach){reach->uses, copy_rule(&reach->rule)});
    }
    copy.trigger = copy_rule(&defect->trigger);
    memset(&copy.sites, 0, sizeof copy.sites);
    for (size_t i = 0; i < defect->sites.count; i++) {
        struct site site = defect->sites.items[i];
        site.rule = copy_rule(&site.rule);
        ARRAY_PUSH(&copy.sites, site);
    }
    return copy;
}

void defect_free(struct defect *defect)
{
    free(defect->name);
    free(defect->title);
    free(defect->undocumented);
    free(defect->workaround);
    free(defect->source);
    free(defect->unswept);
    free(defect->examples.items);
    for (size_t i = 0; i < defect->frameworks.count; i++)
        rule_free(&defect->frameworks.items[i].rule);
    free(defect->frameworks.items);
    rule_free(&defect->trigger);
    for (size_t i = 0; i < defect->sites.count; i++)
        rule_free(&defect->sites.items[i].rule);
    free(defect->sites.items);
    *defect = (struct defect){0};
}

void defect_list_free(defect_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        defect_free(&list->items[i]);
    free(list->items);
    *list = (defect_list){0};
}

/* By op, then by family with numbers in numeric order. */
static int compare_sites(const struct site *a, const struct site *b)
{
    if (a->op != b->op)
        return (int)a->op - (int)b->op;
    if (a->graph != b->graph)
        return (int)a->graph - (int)b->graph;
    return strverscmp(a->family.name, b->family.name);
}

static struct site site_of(const struct conv_case *conv, const char *plan_name)
{
    return (struct site){conv->op, case_graph(conv), .family = plan_family(plan_name)};
}

static int compare_sites_and_rules(const struct site *a, const struct site *b)
{
    int order = compare_sites(a, b);
    return order ? order
                 : strcmp(a->rule.text ? a->rule.text : "", b->rule.text ? b->rule.text : "");
}

void defect_insert_site(struct defect *defect, struct site site)
{
    size_t place = 0, count = defect->sites.count;
    while (place < count && compare_sites_and_rules(&defect->sites.items[place], &site) < 0)
        place++;
    if (place < count && compare_sites_and_rules(&defect->sites.items[place], &site) == 0) {
        rule_free(&site.rule);
        return;
    }
    ARRAY_PUSH(&defect->sites, site);
    struct site *at = &defect->sites.items[place];
    memmove(at + 1, at, (count - place) * sizeof *at);
    *at = site;
}

void defect_add_site(struct defect *defect, const struct conv_case *conv, const char *plan_name)
{
    defect_insert_site(defect, site_of(conv, plan_name));
}

void defect_add_sites_of(struct defect *defect, const struct defect *other)
{
    for (size_t i = 0; i < other->sites.count; i++) {
        const struct site *site = &other->sites.items[i];
        defect_insert_site(defect, (struct site){site->op, site->graph, .family = site->family});
    }
}

unsigned defect_operations(const struct defect *defect)
{
    unsigned operations = 0;
    for (size_t i = 0; i < defect->sites.count; i++)
        operations |= 1U << site_operation(&defect->sites.items[i]);
    return operations;
}

bool defect_has_site(const struct defect *defect, const struct subject *trial)
{
    if (defect->basis == BASIS_RULE)
        return case_graph(trial->conv) == GRAPH_PLAIN || rule_names_graph(&defect->trigger);
    struct site own = site_of(trial->conv, trial->plan->name);
    for (size_t i = 0; i < defect->sites.count; i++) {
        const struct site *site = &defect->sites.items[i];
        if (site->op == own.op && site->graph == own.graph &&
            strcmp(site->family.name, own.family.name) == 0 &&
            rule_match(&site->rule, trial) == MATCH_YES)
            return true;
    }
    return false;
}

bool defect_explains(const struct defect *defect, const struct subject *trial)
{
    return (defect->statuses & status_kind(*trial->status)) && defect_has_site(defect, trial) &&
           rule_match(&defect->trigger, trial) == MATCH_YES;
}

const struct defect *defect_list_find(const defect_list *list, const struct subject *trial)
{
    const struct defect *found = NULL;
    for (size_t i = 0; i < list->count && !(found && found->expected); i++) {
        const struct defect *defect = &list->items[i];
        if ((!found || defect->expected) && defect_explains(defect, trial))
            found = defect;
    }
    return found;
}

void defect_append_sites(const struct defect *defect, struct text *text)
{
    const char *between_ops = "";
    for (enum operation operation = 0; operation < OPERATION_COUNT; operation++) {
        const struct site *last = NULL;
        for (size_t i = 0; i < defect->sites.count; i++) {
            const struct site *site = &defect->sites.items[i];
            if (site_operation(site) != operation || (last && compare_sites(last, site) == 0))
                continue;
            if (last)
                text_printf(text, ", %s", site->family.name);
            else
                text_printf(text, "%s%s %s", between_ops, operation_name(operation),
                            site->family.name);
            last = site;
            between_ops = "; ";
        }
    }
}

bool defect_lists_version(const struct defect *defect, int version)
{
    for (size_t i = 0; i < defect->sites.count; i++) {
        const struct rule *rule = &defect->sites.items[i].rule;
        if (rule_reads(rule, SUBJECT_CUDNN) &&
            rule_match(rule, &(struct subject){.cudnn_version = &version}) != MATCH_NO)
            return true;
    }
    return false;
}

void defects_append_versions(const struct defect *defects, size_t count, struct text *text)
{
    enum { FIRST = 90000, PAST_LAST = 110000, MAJOR = 10000, MINOR = 100 };
    const char *separator = "";
    for (int version = FIRST; version < PAST_LAST; version += MINOR) {
        size_t i = 0;
        while (i < count && !defect_lists_version(&defects[i], version))
            i++;
        if (i == count)
            continue;
        text_printf(text, "%s%d.%d", separator, version / MAJOR, version % MAJOR / MINOR);
        separator = ", ";
    }
}

void defect_append_swept_cases(const struct defect *defect, struct text *text)
{
    if (defect->unsafe || defect->unswept)
        return;
    text_printf(text, "%s\n", case_format(&defect->witness).text);
    for (size_t i = 0; i < defect->examples.count; i++)
        if (!*defect->examples.items[i].plans)
            text_printf(text, "%s\n", case_format(&defect->examples.items[i].conv).text);
}
