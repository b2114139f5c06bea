#include "defect/catalogue_field.h"

#include "spec/space.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PLANS_FLAG "--plans"

enum { VALUE_COLUMN = 14 };

static const char *const field_names[ENTRY_FIELD_COUNT] = {
    "defect",       "title",   "when",         "engines",    "fails",  "basis",
    "intermittent", "reach",   "frameworks",   "witness",    "plan",   "example",
    "unsafe",       "unswept", "undocumented", "workaround", "source",
};
const struct vocabulary entry_field_vocabulary = {"field", field_names, ENTRY_FIELD_COUNT, NULL};

static const char *const answer_names[] = {"no", "yes"};
static const struct vocabulary answers = {"answer", answer_names, 2, NULL};

struct entry_field_traits entry_field_traits(enum entry_field field)
{
    static const struct entry_field_traits traits[ENTRY_FIELD_COUNT] = {
        [ENTRY_TITLE] = {.required = true, .free_text = true},
        [ENTRY_ENGINES] = {.required = true, .repeats = true},
        [ENTRY_FAILS] = {.required = true},
        [ENTRY_FRAMEWORKS] = {.repeats = true},
        [ENTRY_WITNESS] = {.required = true},
        [ENTRY_PLAN] = {.required = true},
        [ENTRY_EXAMPLE] = {.repeats = true},
        [ENTRY_UNSWEPT] = {.free_text = true},
        [ENTRY_UNDOCUMENTED] = {.free_text = true},
        [ENTRY_WORKAROUND] = {.free_text = true},
        [ENTRY_SOURCE] = {.free_text = true},
    };
    return traits[field];
}

/* Cuts the next word off `*rest`; it is empty at the end. */
static char *next_word(char **rest)
{
    char *word = *rest, *end = strchrnul(word, ' ');
    *rest = end + strspn(end, " ");
    *end = '\0';
    return word;
}

/* Cuts off a list such as `a,b` or `a, b`, for strtok_r with ", ". */
static char *next_list(char **rest)
{
    char *list = *rest, *end = strchrnul(list, ' ');
    while (*end && end[-1] == ',')
        end = strchrnul(end + strspn(end, " "), ' ');
    *rest = end + strspn(end, " ");
    *end = '\0';
    return list;
}

/* `\xNN` stands for a byte that a line cannot hold. */
static bool read_free_text(char **field, char *value)
{
    char *end = value;
    for (const char *at = value; *at;) {
        bool escaped = at[0] == '\\' && at[1] == 'x' && isxdigit((unsigned char)at[2]) &&
                       isxdigit((unsigned char)at[3]);
        long byte = escaped ? strtol((char[]){at[2], at[3], '\0'}, NULL, 16) : 0;
        *end++ = (char)(byte ? byte : *at);
        at += byte ? 4 : 1;
    }
    *end = '\0';
    *field = memory_copy_string(value);
    return true;
}

static bool read_name(struct defect *defect, const char *name, struct error *error)
{
    for (const char *at = name; *at; at++)
        if (!isascii(*at) || !(isalnum(*at) || strchr("._-", *at)))
            return error_set(error, ERROR_INPUT,
                             "'%s' is not a name such as odd-groups: use letters, digits and ._-",
                             excerpt_of(name).text);
    defect->name = memory_copy_string(name);
    return true;
}

/* Checks a plan or a family as a rule would. `key` is the rule's. */
static bool read_plan_name(const char *key, char *word, char name[PLAN_NAME_MAX],
                           struct error *error)
{
    for (char *at = word; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (!string_copy(name, PLAN_NAME_MAX, word) || strpbrk(word, ",;"))
        return error_set(error, ERROR_INPUT, "'%s' is not one %s", excerpt_of(word).text, key);
    if (strcmp(name, PLAN_COMPANY) == 0)
        return true;
    struct text words = {0};
    text_printf(&words, "%s=%s", key, name);
    struct rule rule;
    bool valid = rule_parse(words.data, &rule, error);
    rule_free(&rule);
    text_free(&words);
    return valid;
}

/* OP [GRAPH] FAMILY,... [RULE] */
static bool read_engines(struct defect *defect, char *rest, struct error *error)
{
    int op = 0;
    if (!vocabulary_parse(&op_vocabulary, next_word(&rest), &op, error))
        return false;
    char *families = next_list(&rest), *state = NULL;
    int graph = vocabulary_find(&graph_vocabulary, families);
    if (graph == GRAPH_FUSED && op != OP_FWD)
        return error_set(error, ERROR_INPUT, "only fwd has fused engines, not %s",
                         op_name((enum op)op));
    if (graph >= 0)
        families = next_list(&rest);
    char *family = strtok_r(families, ", ", &state);
    if (!family || strchr(family, '='))
        return error_set(error, ERROR_INPUT,
                         "name families after the op, as in `wgrad eng9,algo1`");
    for (; family; family = strtok_r(NULL, ", ", &state)) {
        struct site site = {.op = (enum op)op, .graph = (enum graph)MAX(graph, GRAPH_PLAIN)};
        if (!read_plan_name("family", family, site.family.name, error) ||
            !rule_parse(rest, &site.rule, error))
            return false;
        defect_insert_site(defect, site);
    }
    return true;
}

static bool read_statuses(struct defect *defect, char *value, struct error *error)
{
    char *state = NULL;
    for (char *word = strtok_r(value, ", ", &state); word; word = strtok_r(NULL, ", ", &state)) {
        int status = 0;
        if (!vocabulary_parse(&status_vocabulary, word, &status, error))
            return false;
        if (!status_failed((enum status)status))
            return error_set(error, ERROR_INPUT, "%s is not a failure", word);
        defect->statuses |= STATUS_BIT(status);
    }
    return defect->statuses || error_set(error, ERROR_INPUT, "name a status, such as wrong");
}

/* FRAMEWORK=USE... [RULE] */
static bool read_frameworks(struct defect *defect, char *rest, struct error *error)
{
    struct framework_reach reach = {0};
    for (bool first = true;; first = false) {
        char name[16];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(rest, "= "), rest);
        int framework = 0, use = 0;
        if (!first && vocabulary_find(&framework_vocabulary, name) < 0)
            break;
        const char *value = strchrnul(next_word(&rest), '=');
        if (!vocabulary_parse(&framework_vocabulary, name, &framework, error))
            return false;
        if (!*value)
            return error_set(error, ERROR_INPUT, "write %s=default or %s=autotune", name, name);
        if (!vocabulary_parse(&use_vocabulary, value + 1, &use, error))
            return false;
        reach.uses.by[framework] = (uint8_t)use;
    }
    if (!rule_parse(rest, &reach.rule, error))
        return false;
    ARRAY_PUSH(&defect->frameworks, reach);
    return true;
}

/* NAME [BUILD] [REACH] */
static bool read_plan(struct plan *plan, char *rest, struct error *error)
{
    *plan = (struct plan){.reach = REACH_EXPLICIT};
    if (!read_plan_name("plan", next_word(&rest), plan->name, error))
        return false;
    while (*rest) {
        const char *word = next_word(&rest);
        int build = vocabulary_find(&build_vocabulary, word), reach = 0;
        if (build >= 0)
            plan->build = (enum build)build;
        else if (vocabulary_parse(&reach_vocabulary, word, &reach, error))
            plan->reach = (enum reach)reach;
        else
            return false;
    }
    return true;
}

/* CASE [--plans PLAN] */
static bool read_example(struct defect *defect, char *value, struct error *error)
{
    struct example example = {0};
    char *flag = strstr(value, PLANS_FLAG);
    if (flag) {
        *flag = '\0';
        char *plan = flag + strlen(PLANS_FLAG);
        if (!read_plan_name("plan", plan + strspn(plan, " ="), example.plans, error))
            return false;
    }
    if (!case_parse(value, &example.conv, error))
        return false;
    ARRAY_PUSH(&defect->examples, example);
    return true;
}

static bool read_answer(bool *answer, const char *word, struct error *error)
{
    int value = 0;
    bool valid = vocabulary_parse(&answers, word, &value, error);
    *answer = value;
    return valid;
}

bool entry_field_read(struct defect *defect, enum entry_field field, char *value,
                      struct error *error)
{
    int number = 0;
    bool valid;
    switch (field) {
    case ENTRY_DEFECT:
        return read_name(defect, value, error);
    case ENTRY_TITLE:
        return read_free_text(&defect->title, value);
    case ENTRY_WHEN:
        return rule_parse(value, &defect->trigger, error);
    case ENTRY_ENGINES:
        return read_engines(defect, value, error);
    case ENTRY_FAILS:
        return read_statuses(defect, value, error);
    case ENTRY_BASIS:
        valid = vocabulary_parse(&basis_vocabulary, value, &number, error);
        defect->basis = (enum basis)number;
        return valid && (number != BASIS_RULE ||
                         error_set(error, ERROR_INPUT, "a plain rule stands on a line of its own"));
    case ENTRY_INTERMITTENT:
        return read_answer(&defect->intermittent, value, error);
    case ENTRY_REACH:
        valid = vocabulary_parse(&reach_vocabulary, value, &number, error);
        defect->reach = (enum reach)number;
        return valid;
    case ENTRY_FRAMEWORKS:
        return read_frameworks(defect, value, error);
    case ENTRY_WITNESS:
        return case_parse(value, &defect->witness, error);
    case ENTRY_PLAN:
        return read_plan(&defect->plan, value, error);
    case ENTRY_EXAMPLE:
        return read_example(defect, value, error);
    case ENTRY_UNSAFE:
        return read_answer(&defect->unsafe, value, error);
    case ENTRY_UNSWEPT:
        return read_free_text(&defect->unswept, value);
    case ENTRY_UNDOCUMENTED:
        return read_free_text(&defect->undocumented, value);
    case ENTRY_WORKAROUND:
        return read_free_text(&defect->workaround, value);
    default:
        return read_free_text(&defect->source, value);
    }
}

static void start_line(enum entry_field field, struct text *text)
{
    const char *name = field_names[field];
    text_printf(text, "%s:%*s", name, VALUE_COLUMN - 1 - (int)strlen(name), "");
}

static void write_line(enum entry_field field, const char *value, struct text *text)
{
    if (!value || !*value)
        return;
    start_line(field, text);
    for (const char *at = value; *at; at++) {
        bool outer_space = *at == ' ' && (at == value || !at[1]);
        if (outer_space || *at == '\\' || (isascii(*at) && iscntrl(*at)))
            text_printf(text, "\\x%02x", *at);
        else
            text_append_bytes(text, at, 1);
    }
    text_append(text, "\n");
}

static bool share_a_line(const struct site *a, const struct site *b)
{
    const char *left = a->rule.text, *right = b->rule.text;
    return a->op == b->op && a->graph == b->graph &&
           (left && right ? strcmp(left, right) == 0 : left == right);
}

static void write_engines(const struct defect *defect, struct text *text)
{
    const struct site *sites = defect->sites.items;
    for (size_t i = 0; i < defect->sites.count; i++) {
        size_t first = 0;
        while (!share_a_line(&sites[first], &sites[i]))
            first++;
        if (first < i)
            continue;
        start_line(ENTRY_ENGINES, text);
        text_append(text, op_name(sites[i].op));
        if (sites[i].graph != GRAPH_PLAIN)
            text_printf(text, " %s", graph_name(sites[i].graph));
        for (size_t j = i; j < defect->sites.count; j++)
            if (share_a_line(&sites[i], &sites[j]))
                text_printf(text, "%s%s", j == i ? " " : ",", sites[j].family.name);
        if (sites[i].rule.text)
            text_printf(text, " %s", sites[i].rule.text);
        text_append(text, "\n");
    }
}

static void write_statuses(status_set statuses, struct text *text)
{
    start_line(ENTRY_FAILS, text);
    const char *separator = "";
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        if (statuses & STATUS_BIT(status)) {
            text_printf(text, "%s%s", separator, status_name(status));
            separator = ",";
        }
    }
    text_append(text, "\n");
}

static void write_frameworks(const struct defect *defect, struct text *text)
{
    struct text line = {0};
    for (size_t i = 0; i < defect->frameworks.count; i++) {
        const struct framework_reach *reach = &defect->frameworks.items[i];
        text_clear(&line);
        for (enum framework framework = 0; framework < FRAMEWORK_COUNT; framework++)
            if (reach->uses.by[framework] != USE_NONE)
                text_printf(&line, "%s%s=%s", line.length ? " " : "", framework_name(framework),
                            use_name(reach->uses.by[framework]));
        if (line.length && reach->rule.text)
            text_printf(&line, " %s", reach->rule.text);
        write_line(ENTRY_FRAMEWORKS, text_string(&line), text);
    }
    text_free(&line);
}

static void write_plan(const struct plan *plan, struct text *text)
{
    start_line(ENTRY_PLAN, text);
    text_append(text, plan->name);
    if (plan->build != BUILD_PRECOMPILED)
        text_printf(text, " %s", build_name(plan->build));
    if (plan->reach != REACH_EXPLICIT)
        text_printf(text, " %s", reach_name(plan->reach));
    text_append(text, "\n");
}

static void write_examples(const struct defect *defect, struct text *text)
{
    for (size_t i = 0; i < defect->examples.count; i++) {
        const struct example *example = &defect->examples.items[i];
        start_line(ENTRY_EXAMPLE, text);
        text_printf(text, "%s%s%s\n", case_format(&example->conv).text,
                    *example->plans ? " " PLANS_FLAG " " : "", example->plans);
    }
}

void entry_field_write(const struct defect *defect, enum entry_field field, struct text *text)
{
    struct case_text witness = case_format(&defect->witness);
    const char *const values[ENTRY_FIELD_COUNT] = {
        [ENTRY_DEFECT] = defect->name,
        [ENTRY_TITLE] = defect->title,
        [ENTRY_WHEN] = defect->trigger.text,
        [ENTRY_BASIS] = basis_name(defect->basis),
        [ENTRY_INTERMITTENT] = defect->intermittent ? answer_names[true] : NULL,
        [ENTRY_REACH] = reach_name(defect->reach),
        [ENTRY_WITNESS] = witness.text,
        [ENTRY_UNSAFE] = defect->unsafe ? answer_names[true] : NULL,
        [ENTRY_UNSWEPT] = defect->unswept,
        [ENTRY_UNDOCUMENTED] = defect->undocumented,
        [ENTRY_WORKAROUND] = defect->workaround,
        [ENTRY_SOURCE] = defect->source,
    };
    if (field == ENTRY_ENGINES)
        write_engines(defect, text);
    else if (field == ENTRY_FAILS)
        write_statuses(defect->statuses, text);
    else if (field == ENTRY_FRAMEWORKS)
        write_frameworks(defect, text);
    else if (field == ENTRY_PLAN)
        write_plan(&defect->plan, text);
    else if (field == ENTRY_EXAMPLE)
        write_examples(defect, text);
    else
        write_line(field, values[field], text);
}
