#include "store/query_functions.h"

#include "search/coverage.h"
#include "spec/space.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Trials come case by case, so remembering one case spares nearly all the parsing. */
struct matcher {
    const struct rule *rule;
    bool reads_only_cases;
    struct case_text text;
    struct conv_case conv;
};

static const char *text_of(sqlite3_value *value)
{
    const unsigned char *text = sqlite3_value_text(value);
    return text ? (const char *)text : "";
}

static bool parse_or_fail(sqlite3_context *context, const char *text, struct conv_case *conv)
{
    struct error error;
    if (case_parse(text, conv, &error))
        return true;
    sqlite3_result_error(context, error.message, -1);
    return false;
}

/* Gives SQL whether the rule may match `subject` with the case whose text is `value`. */
static void answer(sqlite3_context *context, sqlite3_value *value, struct subject subject)
{
    struct matcher *matcher = sqlite3_user_data(context);
    const char *text = text_of(value);
    if (matcher->rule && rule_reads(matcher->rule, SUBJECT_CASE)) {
        if (!*text || strcmp(text, matcher->text.text) != 0) {
            if (!parse_or_fail(context, text, &matcher->conv))
                return;
            string_copy(matcher->text.text, sizeof matcher->text.text, text);
        }
        subject.conv = &matcher->conv;
    }
    sqlite3_result_int(context, !matcher->rule || rule_match(matcher->rule, &subject) != MATCH_NO);
}

static void case_may_match(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    answer(context, values[0], (struct subject){0});
}

static unsigned value_in(const struct vocabulary *vocabulary, sqlite3_value *value)
{
    int found = vocabulary_find(vocabulary, text_of(value));
    return (unsigned)MAX(found, 0);
}

static void trial_matches(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    struct plan plan = {.reach = value_in(&reach_vocabulary, values[2]),
                        .build = value_in(&build_vocabulary, values[3])};
    string_copy(plan.name, sizeof plan.name, text_of(values[1]));
    for (int framework = 0; framework < FRAMEWORK_COUNT; framework++)
        plan.uses.by[framework] = (uint8_t)value_in(&use_vocabulary, values[7 + framework]);
    enum status status = value_in(&status_vocabulary, values[4]);
    bool fenced =
        strncmp(text_of(values[7 + FRAMEWORK_COUNT]), DETAIL_FENCE, strlen(DETAIL_FENCE)) == 0;
    int device = sqlite3_value_int(values[5]);
    int cudnn_version = sqlite3_value_int(values[6]);
    answer(context, values[0],
           (struct subject){.plan = &plan,
                            .status = &status,
                            .fenced = &fenced,
                            .device = &device,
                            .cudnn_version = &cudnn_version});
}

static void rule_reads_only_cases(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    (void)values;
    const struct matcher *matcher = sqlite3_user_data(context);
    sqlite3_result_int(context, matcher->reads_only_cases);
}

static void triples_step(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    struct coverage **coverage =
        (struct coverage **)sqlite3_aggregate_context(context, sizeof *coverage);
    struct conv_case conv;
    if (!coverage || !parse_or_fail(context, text_of(values[0]), &conv))
        return;
    if (!*coverage)
        *coverage = coverage_create();
    coverage_add(*coverage, &conv);
}

/* Rounded down, so that 100 means every one. */
static void triples_percent(sqlite3_context *context)
{
    struct coverage **coverage = (struct coverage **)sqlite3_aggregate_context(context, 0);
    double percent = 0;
    if (coverage && *coverage) {
        percent =
            floor(1e4 * (double)coverage_seen(*coverage) / (double)coverage_total(*coverage)) / 100;
        coverage_free(*coverage);
    }
    sqlite3_result_double(context, percent);
}

void query_functions_register(struct store *store, const struct rule *rule)
{
    struct matcher *matcher = memory_allocate(1, sizeof *matcher);
    matcher->rule = rule;
    matcher->reads_only_cases =
        !rule || !(rule_reads(rule, SUBJECT_PLAN) || rule_reads(rule, SUBJECT_STATUS) ||
                   rule_reads(rule, SUBJECT_DEVICE) || rule_reads(rule, SUBJECT_CUDNN) ||
                   rule_reads(rule, SUBJECT_FENCED));
    sqlite3 *db = store->db;
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    /* SQLite frees the matcher together with case_may_match. */
    if (sqlite3_create_function_v2(db, "case_may_match", 1, flags, matcher, case_may_match, NULL,
                                   NULL, free) ||
        sqlite3_create_function(db, "trial_matches", 8 + FRAMEWORK_COUNT, flags, matcher,
                                trial_matches, NULL, NULL) ||
        sqlite3_create_function(db, "rule_reads_only_cases", 0, flags, matcher,
                                rule_reads_only_cases, NULL, NULL) ||
        sqlite3_create_function(db, "triples_percent", 1, flags, NULL, NULL, triples_step,
                                triples_percent))
        sql_fail(store);
}
