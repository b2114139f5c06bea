#include "import/log/field.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct span log_after_name(struct span span, const char *name, const char *suffix)
{
    char key[48];
    size_t length = (size_t)snprintf(key, sizeof key, "%s%s:", name, suffix);
    const char *start = span.at;
    while ((span = span_after(span, key)).at)
        if (span.at - length == start || !strchr("dD", *(span.at - length - 1)))
            break;
    return span;
}

struct span log_field(struct span section, const char *name)
{
    struct span rest = span_after(span_limit(log_after_name(section, name, ""), 200), "val=");
    return span_has(rest, ";") ? span_before(rest, ";") : (struct span){0};
}

void log_read_numbers(struct span section, const char *name, struct numbers *numbers)
{
    struct span value = log_field(section, name);
    span_take_numbers(&value, "[", ",", "]", numbers);
}

bool log_read_integer(struct span section, const char *name, int64_t *integer)
{
    struct span value = log_field(section, name);
    return span_take_integer(&value, integer);
}

void log_read_real(struct span section, const char *name, double *real)
{
    struct span value = log_field(section, name);
    char *end;
    double read = value.at ? strtod(value.at, &end) : 0;
    if (value.at && end == value.end)
        *real = read;
}

void log_read_type(struct span section, const char *name, char type[TYPE_NAME_MAX])
{
    struct span value = log_field(section, name);
    draft_set_type(type, span_take_word(&value, ""));
}

struct span log_descriptor(struct span body, const char *name)
{
    return span_before(log_after_name(body, name, "Desc"), "Desc:");
}

void log_read_tensor(struct span section, struct draft_tensor *tensor)
{
    log_read_type(section, "type", tensor->type);
    log_read_type(section, "dataType", tensor->type);
    log_read_numbers(section, "dimA", &tensor->size);
    log_read_numbers(section, "strideA", &tensor->stride);
}

uint64_t log_address(struct span field_start)
{
    struct span rest = span_after(span_limit(field_start, 80), "addr=");
    uint64_t address;
    int digits;
    return span_take_hexadecimal(&rest, &address, &digits) && span_take(&rest, ";") ? address : 0;
}
