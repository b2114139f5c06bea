#include "base/interrupt.h"
#include "base/terminal.h"
#include "cli/command.h"
#include "cli/gate_options.h"
#include "cli/shared_options.h"
#include "report/print/table.h"
#include "store/finding.h"
#include "store/query.h"
#include "store/run.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct option_spec query_options[] = {
    {"where", .type = OPTION_STRINGS, .value_name = "RULE",
     .help = "see only the trials that match, such as 'op=wgrad dtype=f16 n=8..'"},
    /* In the order of enum table_format. */
    {"format", .type = OPTION_CHOICE, .value_name = "table|csv|json", .fallback = "table",
     .help = "how to print the rows"},
    {"limit", .type = OPTION_INTEGER, .value_name = "N", .min = 1,
     .help = "print at most N rows; rankings otherwise print 20"},
    {0},
};

static const char *const argument_usage[] = {
    [QUERY_TAKES_RUN] = "[RUN]",
    [QUERY_TAKES_FINDING] = "ID",
    [QUERY_TAKES_DEFECT] = "ID",
    [QUERY_TAKES_CASES] = "CASE|DEFECT",
};

/* A command line made sense of. It owns what its request points to. */
struct question {
    bool is_named;
    bool names_defect; /* its argument is a defect's name or id */
    struct named_query named;
    struct text words; /* those after the name; or the SQL */
    struct rule where;
    struct space cases;
    struct query_request request;
};

static void list_queries(enum table_format format)
{
    static const char *const columns[] = {"query", "takes", "shows"};
    struct table *table =
        table_begin(stdout, format, terminal_width(stdout), columns, COUNT_OF(columns));
    struct named_query named;
    for (size_t i = 0; named_query_at(i, &named); i++) {
        table_add_text(table, named.name);
        table_add_text(table, argument_usage[named.argument]);
        table_add_text(table, named.summary);
    }
    table_end(table);
    if (format == TABLE_ALIGNED)
        puts("\nOr give SQL over the views:\n"
             "runs, devices, results, counts, defects, findings, kernels, defect_kernels,\n"
             "omissions, quarantines, labels.");
}

static void join(struct text *text, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        text_printf(text, "%s%s", i ? " " : "", words[i]);
}

/* A first word that could be a name must be one, unless it begins SQL that was not quoted. */
static bool read_name(const char *word, struct question *question, struct error *error)
{
    static const char name_letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-";
    if (!*word || word[strspn(word, name_letters)] || strcasecmp(word, "select") == 0)
        return true;
    struct named_query best = {0};
    struct nearest nearest = {.word = word};
    for (size_t i = 0; named_query_at(i, &question->named); i++) {
        question->is_named = strcasecmp(question->named.name, word) == 0;
        if (question->is_named)
            return true;
        nearest_offer(&nearest, question->named.name);
        if (nearest.best != best.name) {
            best = question->named;
            nearest.best = best.name;
        }
    }
    if (nearest_is_close(&nearest))
        return error_set(error, ERROR_INPUT, "'%s' is not a query; did you mean %s?",
                         excerpt_of(word).text, best.name);
    return error_set(error, ERROR_INPUT,
                     "'%s' is neither a query nor a SELECT; `convfuzz query` lists the queries",
                     excerpt_of(word).text);
}

static bool read_argument(struct question *question, size_t word_count, struct error *error)
{
    const char *words = text_string(&question->words);
    enum query_argument argument = question->named.argument;
    bool fits = word_count <= 1;
    if (argument == QUERY_TAKES_FINDING) {
        char *end;
        errno = 0;
        question->request.finding = strtoll(words + (*words == '#'), &end, 10);
        fits = question->request.finding > 0 && !*end && !errno;
    } else if (argument == QUERY_TAKES_DEFECT) {
        fits = question->names_defect = word_count == 1;
    } else if (argument == QUERY_TAKES_CASES && word_count == 1 && !strchr(words, '=')) {
        question->names_defect = true;
        question->request.sql = query_defect_history();
    } else if (argument == QUERY_TAKES_CASES) {
        fits = word_count > 0;
        question->request.cases = &question->cases;
        if (fits &&
            !(space_parse(words, &question->cases, error) && space_check(&question->cases, error)))
            return false;
    }
    return fits || error_set(error, ERROR_INPUT, "usage: convfuzz query %s %s [--where 'RULE']",
                             question->named.name, argument_usage[argument]);
}

static bool read_question(const struct arguments *arguments, struct question *question,
                          struct error *error)
{
    const char *const *words = arguments->words.items;
    if (!read_name(words[0], question, error) ||
        !gate_read_where(arguments, &question->where, error))
        return false;
    if (option_given(arguments, "where"))
        question->request.where = &question->where;
    size_t count = arguments->words.count - question->is_named;
    join(&question->words, words + question->is_named, count);
    question->request.sql =
        question->is_named ? question->named.sql : text_string(&question->words);
    question->request.limit = option_integer(arguments, "limit");
    return !question->is_named || read_argument(question, count, error);
}

static bool find_subject(struct store *store, struct question *question, struct error *error)
{
    const char *word = text_string(&question->words);
    if (question->request.finding)
        return store_read_finding(store, question->request.finding, &(struct finding){0}, error);
    if (!question->names_defect)
        return true;
    question->request.defect = query_find_defect(store, word);
    return question->request.defect ||
           error_set(error, ERROR_INPUT,
                     "%s has no defect '%s'; `convfuzz query defects` lists them",
                     store_path(store), excerpt_of(word).text);
}

/* Opens the database, and checks that it has what the question names. */
static struct store *open_subject(const char *path, struct question *question, struct error *error)
{
    if (question->is_named && question->named.argument == QUERY_TAKES_RUN &&
        question->words.length) {
        struct run run;
        struct store *store = store_open_run(question->words.data, path, &run, error);
        if (store) {
            question->request.run = run.id;
            run_free(&run);
        } else if (space_looks_like_words(question->words.data)) {
            error_prefix(error, "a rule goes after --where, in quotes; ");
        }
        return store;
    }
    struct store *store = store_open(path, STORE_READ, error);
    if (store && !find_subject(store, question, error)) {
        store_close(store);
        return NULL;
    }
    return store;
}

static void add_cell(struct table *table, struct query_cell cell, bool in_bytes)
{
    if (cell.type == QUERY_NULL)
        table_add_null(table);
    else if (cell.type == QUERY_TEXT)
        table_add_text(table, cell.text);
    else if (cell.type == QUERY_REAL)
        table_add_real(table, cell.real);
    else if (in_bytes)
        table_add_labelled(table, cell.integer, label_bytes(cell.integer).text);
    else
        table_add_integer(table, cell.integer);
}

static struct table *begin_table(const struct query *query, enum table_format format)
{
    size_t count = query_column_count(query);
    const char **columns = (const char **)memory_allocate(count, sizeof *columns);
    for (size_t i = 0; i < count; i++)
        columns[i] = query_column_name(query, i);
    struct table *table = table_begin(stdout, format, terminal_width(stdout), columns, count);
    free((void *)columns);
    return table;
}

static bool print_answer(struct store *store, const struct question *question,
                         enum table_format format, struct error *error)
{
    struct query *query = query_begin(store, &question->request, error);
    if (!query)
        return false;
    if (query_filters_pruned_run(query))
        terminal_note("of a pruned run, --where sees only the trials that were kept");
    struct table *table = begin_table(query, format);
    if (question->request.finding ||
        (question->is_named && question->named.argument == QUERY_TAKES_DEFECT))
        table_use_blocks(table);
    while (!ferror(stdout) && query_next(query)) {
        for (size_t i = 0; i < query_column_count(query); i++)
            add_cell(table, query_cell(query, i),
                     question->is_named && strstr(query_column_name(query, i), "_bytes"));
    }
    table_end(table);
    fflush(stdout);
    return query_end(query, error);
}

static int run_query(const struct arguments *arguments, struct error *error)
{
    enum table_format format = (enum table_format)option_integer(arguments, "format");
    if (arguments->words.count == 0) {
        list_queries(format);
        return EXIT_CLEAN;
    }
    /* So that `| head` ends with the database closed, and no side files are left. */
    interrupt_catch();
    struct question question = {0};
    struct store *store = read_question(arguments, &question, error)
                              ? open_subject(option_string(arguments, "db"), &question, error)
                              : NULL;
    bool answered = store && print_answer(store, &question, format, error);
    store_close(store);
    text_free(&question.words);
    rule_free(&question.where);
    space_free(&question.cases);
    return answered ? EXIT_CLEAN : (int)error->kind;
}

const struct command query_command = {
    .name = "query",
    .usage = "[NAME [ARGUMENT] | SQL] [OPTION]...",
    .summary = "ask the database a named question, or your own SQL",
    .description =
        "With no argument, lists the named queries. Most take a RUN (a name, an id or FILE:NAME), "
        "and cover every run without one.\n\n"
        "SQL is one statement over the views, and can only read. It works while a sweep writes.",
    .example = "convfuzz query defects\n"
               "convfuzz query failures --where 'op=wgrad dtype=f16' --format csv\n"
               "convfuzz query 'SELECT family, sum(trials) FROM counts WHERE failed GROUP BY 1'",
    .max_words = WORDS_ANY,
    .groups = {{NULL, query_options}, DATABASE_GROUP},
    .run = run_query,
};
