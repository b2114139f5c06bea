#include "report/common/kernel_words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct identifier {
    const char *start;
    size_t length;
};

/* Takes a length and that many characters, as in "6Kernel". */
static bool take_identifier(const char **cursor, struct identifier *identifier)
{
    if (!isdigit((unsigned char)**cursor))
        return false;
    char *start;
    size_t length = strtoul(*cursor, &start, 10);
    if (length == 0 || strnlen(start, length) < length)
        return false;
    *identifier = (struct identifier){start, length};
    *cursor = start + length;
    return true;
}

void kernel_append_short_name(const char *name, struct text *text)
{
    struct identifier own = {name, strlen(name)};
    if (strncmp(name, "_Z", 2) == 0) {
        bool nested = name[2] == 'N';
        const char *cursor = name + 2 + nested;
        while (take_identifier(&cursor, &own) && nested)
            continue;
        /* CUTLASS calls them all Kernel, and the first template argument tells which. */
        if (strncmp(own.start, "KernelI", own.length + 1) == 0 && *cursor++ == 'I')
            take_identifier(&cursor, &own);
    }
    text_append_bytes(text, own.start, own.length);
}

void kernel_describe_defect(const struct run_kernels *kernels, int64_t defect, struct text *text)
{
    size_t count;
    const struct defect_kernel *first = run_kernels_of_defect(kernels, defect, &count);
    if (first)
        kernel_append_short_name(first->name, text);
    if (count > 1)
        text_printf(text, " and %s more", label_count((int64_t)count - 1).text);
}
