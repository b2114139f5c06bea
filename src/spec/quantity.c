#include "spec/quantity.h"

#include "base/text.h"
#include "spec/vocabulary.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Amounts are long doubles, which hold every int64_t exactly. */
struct unit {
    const char *spellings; /* each with a space on either side */
    long double size;
};

static const struct unit time_units[] = {
    {" us ", 1e-6L},
    {" ms ", 1e-3L},
    {" s sec secs second seconds ", 1},
    {" m min mins minute minutes ", 60},
    {" h hr hrs hour hours ", 3600},
    {" d day days ", 86400},
    {NULL, 0},
};

static const struct unit byte_units[] = {
    {" b byte bytes ", 1},      {" k kb ki kib ", 0x1p10L}, {" m mb mi mib ", 0x1p20L},
    {" g gb gi gib ", 0x1p30L}, {" t tb ti tib ", 0x1p40L}, {NULL, 0},
};

static const struct unit count_units[] = {{" k ", 1e3L}, {" m ", 1e6L}, {" g ", 1e9L}, {NULL, 0}};

/* A comma or an underscore counts only between groups of three digits: `1,5` is not 15. */
static bool read_number(const char **cursor, long double *number)
{
    struct text plain = {0};
    const char *at = *cursor + strspn(*cursor, " \t");
    for (; *at && strchr(DIGITS ".,_eE+-", *at); at++) {
        bool is_separator = *at == ',' || *at == '_';
        if (!is_separator || !plain.length || strspn(at + 1, DIGITS) != 3)
            text_append_bytes(&plain, at, 1);
    }
    char *end;
    const char *digits = text_string(&plain);
    *number = strtold(digits, &end);
    bool ok = end != digits && !*end && *digits != '-';
    text_free(&plain);
    *cursor = at + strspn(at, " \t");
    return ok;
}

/* Reads a number and its unit, which may be left out if `bare_size` is not 0. */
static bool read_amount(const char **cursor, const struct unit *units, long double bare_size,
                        long double *amount)
{
    if (!read_number(cursor, amount))
        return false;
    char spelling[16] = " ";
    size_t length = 1;
    while (isalpha((unsigned char)**cursor) && length < sizeof spelling - 2)
        spelling[length++] = *(*cursor)++;
    spelling[length] = ' ';
    *cursor += strspn(*cursor, " \t");
    long double size = length == 1 ? bare_size : 0;
    for (const struct unit *unit = units; unit->spellings; unit++)
        if (strcasestr(unit->spellings, spelling))
            size = unit->size;
    *amount *= size;
    return size > 0;
}

bool quantity_parse_duration(const char *text, double *seconds, struct error *error)
{
    long double total = 0;
    const char *cursor = text;
    do {
        /* Only a number on its own may lack a unit, since `1h30` does not mean 30 seconds. */
        bool is_alone = cursor == text && !text[strspn(text, DIGITS ".eE+-")];
        long double amount;
        if (!read_amount(&cursor, time_units, is_alone, &amount))
            return error_set(error, ERROR_INPUT,
                             "'%s' is not a duration such as 200ms, 5s, 1.5m or 8h",
                             excerpt_of(text).text);
        total += amount;
    } while (*cursor);
    if (total > 10 * 365.25L * 86400)
        return error_set(error, ERROR_INPUT, "'%s' is past the limit of ten years",
                         excerpt_of(text).text);
    *seconds = (double)total;
    return true;
}

bool quantity_parse_bytes(const char *text, int64_t bare_unit, int64_t *bytes, struct error *error)
{
    const char *cursor = text;
    long double amount;
    if (!read_amount(&cursor, byte_units, (long double)bare_unit, &amount) || *cursor)
        return error_set(error, ERROR_INPUT, "'%s' is not a size such as 64K, 512MiB or 1.5G",
                         excerpt_of(text).text);
    if (amount > 0x1p60L)
        return error_set(error, ERROR_INPUT, "'%s' is past the limit of 2^60 bytes",
                         excerpt_of(text).text);
    *bytes = (int64_t)roundl(amount);
    return true;
}

bool quantity_parse_count(const char *text, int64_t min, int64_t max, int64_t *count,
                          struct error *error)
{
    const char *cursor = text;
    long double amount = 0;
    bool ok = read_amount(&cursor, count_units, 1, &amount) && !*cursor;
    long double whole = roundl(amount);
    if (!ok || !(fabsl(amount - whole) < 1e-9L) || whole < (long double)min ||
        whole > (long double)max)
        return error_set(error, ERROR_INPUT, "'%s' is not a whole number from %s to %s",
                         excerpt_of(text).text, label_count(min).text,
                         max == INT64_MAX ? "2^63 - 1" : label_count(max).text);
    *count = (int64_t)whole;
    return true;
}
