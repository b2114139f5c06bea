#include "worker/filter.h"

#include "base/embedded.h"
#include "base/text.h"
#include "spec/operand.h"

void filter_init(struct filter *filter)
{
    *filter = (struct filter){.lock = PTHREAD_MUTEX_INITIALIZER};
}

bool filter_add(struct filter *filter, enum rule_role role, const char *text, struct error *error)
{
    if (role == RULE_PLANS || role == RULE_SKIP)
        return rule_list_add(role == RULE_PLANS ? &filter->plans : &filter->skip, text, error);
    struct rule_list *list = role == RULE_QUARANTINE ? &filter->hung : &filter->crashed;
    pthread_mutex_lock(&filter->lock);
    rule_list_free(list);
    bool added = rule_list_add_text(list, "quarantine", text, error);
    pthread_mutex_unlock(&filter->lock);
    return added;
}

bool filter_add_hazards(struct filter *filter, struct error *error)
{
    static const char path[] = "corpus/hazards";
    return rule_list_add_text(&filter->hazards, path, embedded_find(path), error);
}

bool filter_selects(const struct filter *filter, const struct subject *subject)
{
    return filter->plans.rules.count == 0 || rule_list_match(&filter->plans, subject) != MATCH_NO;
}

/* A family's number means another engine in another graph. */
static const struct rule *find_covering(const struct rule_list *quarantine,
                                        const struct subject *subject)
{
    bool plain = case_graph(subject->conv) == GRAPH_PLAIN;
    for (size_t i = 0; i < quarantine->rules.count; i++) {
        const struct rule *rule = &quarantine->rules.items[i];
        if ((plain || rule_names_graph(rule)) && rule_match(rule, subject) == MATCH_YES)
            return rule;
    }
    return NULL;
}

/* Returns whether there is a rule. */
static bool skip_by(const struct rule *rule, const char *detail, struct outcome *outcome)
{
    if (!rule)
        return false;
    *outcome = (struct outcome){.status = STATUS_SKIPPED};
    string_copy(outcome->detail, sizeof outcome->detail, detail);
    string_copy(outcome->reason, sizeof outcome->reason, rule->text ? rule->text : "");
    return true;
}

bool filter_singles_out(const struct filter *filter, const struct subject *subject,
                        const struct subject *other, struct outcome *outcome)
{
    for (size_t i = 0; i < filter->skip.rules.count; i++) {
        const struct rule *rule = &filter->skip.rules.items[i];
        if (rule_match(rule, subject) == MATCH_YES && rule_match(rule, other) == MATCH_NO)
            return skip_by(rule, REASON_SKIP, outcome);
    }
    return false;
}

bool filter_quarantines(struct filter *filter, const struct job *job, const struct subject *subject,
                        struct outcome *outcome)
{
    pthread_mutex_lock(&filter->lock);
    const struct rule *rule = find_covering(&filter->hung, subject);
    if (!rule && !(job && job_escapes_crash_quarantine(job)))
        rule = find_covering(&filter->crashed, subject);
    bool skipped = skip_by(rule, REASON_QUARANTINE, outcome);
    pthread_mutex_unlock(&filter->lock);
    return skipped;
}

/* When in doubt, a hazard is not run. */
static const struct rule *find_hazard(const struct rule_list *hazards,
                                      const struct subject *subject)
{
    for (size_t i = 0; i < hazards->rules.count; i++) {
        if (rule_match(&hazards->rules.items[i], subject) != MATCH_NO)
            return &hazards->rules.items[i];
    }
    return NULL;
}

bool filter_skips(struct filter *filter, const struct job *job, const struct subject *subject,
                  struct outcome *outcome)
{
    return skip_by(find_hazard(&filter->hazards, subject), REASON_HAZARD, outcome) ||
           skip_by(rule_list_find(&filter->skip, subject), REASON_SKIP, outcome) ||
           filter_quarantines(filter, job, subject, outcome);
}
