#include "report/common/commands.h"

#include "report/common/facts.h"
#include "report/common/observation.h"

#include <string.h>

/* The options without which a failure may not come back, or a shared GPU may come to harm. */
static const struct carried {
    const char *name;
    bool has_value;
} carried[] = {
    {"--inject", true},        {"--free-mem", true}, {"--max-time", true},
    {"--max-workspace", true}, {"--timeout", true},  {"--stop-on-hang", false},
    {"--run-hazards", false},  {"--fence", false},
};

/* Takes `--name` or `--name=value`. */
static const struct carried *find_carried(const char *word)
{
    size_t length = strcspn(word, "=");
    for (size_t i = 0; i < COUNT_OF(carried); i++)
        if (length == strlen(carried[i].name) && strncmp(word, carried[i].name, length) == 0)
            return &carried[i];
    return NULL;
}

/* Reads one word as text_append_shell_word wrote it. Returns where the next begins. */
static const char *read_shell_word(const char *at, struct text *word)
{
    bool quoted = false;
    text_clear(word);
    for (; *at && (quoted || *at != ' '); at++) {
        if (*at == '\'') {
            quoted = !quoted;
            continue;
        }
        if (*at == '\\' && !quoted && at[1])
            at++;
        text_append_bytes(word, at, 1);
    }
    return *at ? at + 1 : at;
}

static void append_carried(struct text *text, const char *command)
{
    struct text word = {0};
    while (*command) {
        command = read_shell_word(command, &word);
        const struct carried *option = find_carried(text_string(&word));
        if (!option)
            continue;
        text_printf(text, " %s%s", option->name, option->has_value ? " " : "");
        const char *equals = strchr(text_string(&word), '=');
        if (equals) {
            text_append_shell_word(text, equals + 1);
        } else if (option->has_value) {
            command = read_shell_word(command, &word);
            text_append_shell_word(text, text_string(&word));
        }
    }
    text_free(&word);
}

void commands_append_options(struct text *text, enum target_kind target, const char *cudnn,
                             const char *command_line)
{
    if (target != TARGET_CUDNN) {
        text_printf(text, " --target %s", target_name(target));
    } else if (cudnn && *cudnn) {
        text_append(text, " --cudnn ");
        text_append_shell_word(text, cudnn);
    }
    append_carried(text, command_line);
}

void commands_append_run_options(struct text *text, const struct run *run)
{
    const struct environment *environment = run_environment(run);
    commands_append_options(text, environment->target, environment->library_path, run->command);
}

void commands_append_check(struct text *text, const struct run *run, const struct conv_case *conv)
{
    text_printf(text, "convfuzz check %s", case_format(conv).text);
    commands_append_run_options(text, run);
}

void commands_append_bisect(struct text *text, const struct run *run, const struct conv_case *conv,
                            const struct plan *plan, enum status status)
{
    if (strcmp(plan->name, PLAN_COMPANY) == 0) {
        commands_append_check(text, run, conv);
        return;
    }
    text_printf(text, "convfuzz bisect %s", case_format(conv).text);
    if (!plan_is_heuristics(plan)) {
        /* A refusal is one plan's own: others of its family may still take the case. */
        struct text rule = {0};
        if (status == STATUS_UNSUPPORTED)
            text_printf(&rule, "plan=%s", plan->name);
        else
            text_printf(&rule, "family=%s", plan_family(plan->name).name);
        text_append(text, " --plans ");
        text_append_shell_word(text, text_string(&rule));
        text_free(&rule);
    }
    text_printf(text, " --status %s", status_name(status));
    commands_append_run_options(text, run);
}

void commands_append_check_of_plan(struct text *text, const struct conv_case *conv,
                                   const struct plan *plan)
{
    text_append(text, "convfuzz check ");
    case_describe(conv, text);
    if (!plan_is_heuristics(plan) && strcmp(plan->name, PLAN_COMPANY) != 0)
        text_printf(text, " --plans plan=%s", plan->name);
}

void commands_append_fence(struct text *text, bool needed)
{
    if (needed && !strstr(text_string(text), " --fence"))
        text_append(text, " --fence");
}

void commands_append_database(struct text *text, const char *database)
{
    if (strcmp(database, STORE_DEFAULT_PATH) == 0)
        return;
    text_append(text, " --db ");
    text_append_shell_word(text, database);
}
