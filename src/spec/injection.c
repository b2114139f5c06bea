#include "spec/injection.h"

#include "base/text.h"

#include <string.h>
#include <strings.h>

static const char *const names[INJECT_COUNT] = {
    [INJECT_WRONG] = "wrong",
    [INJECT_FLAKY] = "flaky",
    [INJECT_NAN] = "nan",
    [INJECT_UNWRITTEN] = "unwritten",
    [INJECT_OVERRUN] = "overrun",
    [INJECT_OVERREAD] = "overread",
    [INJECT_IMPRECISE] = "imprecise",
    [INJECT_COARSE] = "coarse",
    [INJECT_TIE] = "tie",
    [INJECT_CLAMP] = "clamp",
    [INJECT_AMAX] = "amax",
    [INJECT_UNSTABLE] = "unstable",
    [INJECT_ERROR] = "error",
    [INJECT_UNSUPPORTED] = "unsupported",
    [INJECT_SLOW] = "slow",
    [INJECT_WORKSPACE] = "workspace",
    [INJECT_CRASH] = "crash",
    [INJECT_HANG] = "hang",
};

static bool refuse_kind(const char *word, size_t length, struct error *error)
{
    struct text known = {0};
    for (int kind = 0; kind < INJECT_COUNT; kind++)
        text_printf(&known, "%s%s", kind ? ", " : "", names[kind]);
    error_set(error, ERROR_INPUT, "'%.*s' is not a kind of damage; start with one of %s",
              (int)MIN(length, 40), word, text_string(&known));
    text_free(&known);
    return false;
}

bool injection_parse(const char *text, struct injection *injection, struct error *error)
{
    *injection = (struct injection){0};
    text += strspn(text, " \t");
    size_t length = strcspn(text, " \t");
    int kind = 0;
    while (kind < INJECT_COUNT &&
           (strlen(names[kind]) != length || strncasecmp(names[kind], text, length) != 0))
        kind++;
    if (kind == INJECT_COUNT)
        return refuse_kind(text, length, error);
    injection->kind = (enum injection_kind)kind;
    if (!rule_parse(text + length, &injection->rule, error))
        return false;
    if (rule_reads(&injection->rule, SUBJECT_STATUS)) {
        rule_free(&injection->rule);
        return error_set(error, ERROR_INPUT, "status= is not known until after the damage is done");
    }
    return true;
}
