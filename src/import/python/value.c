/* Values, names, and the budget that bounds them. */
#include "import/python/python.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A unit is about a byte of memory, or a few nanoseconds. */
enum { BUDGET = 24 * 1000 * 1000 };

void python_start(struct python *python, const struct tokens *tokens)
{
    *python = (struct python){
        .tokens = tokens->list.items,
        .end = tokens->list.count - 1,
        .budget = BUDGET,
        .default_type = {TYPING_DEFAULT, name_span("float32")},
        .default_device = DEVICE_CPU,
    };
    python->scope = value_new(python, KIND_SCOPE, (struct span){0});
    python->printed = value_new(python, KIND_DICTIONARY, (struct span){0});
}

void python_understand(struct python *python, struct span name)
{
    interner_add(&python->understood, &name.at, sizeof name.at, NULL);
}

bool python_understood(const struct python *python, struct span name)
{
    size_t number;
    return interner_find(&python->understood, &name.at, sizeof name.at, &number);
}

void python_free(struct python *python)
{
    for (size_t i = 0; i < python->allocations.count; i++)
        free(python->allocations.items[i]);
    free(python->allocations.items);
    free(python->overwrites.items);
    free(python->definitions.items);
    free(python->uses.items);
    interner_free(&python->understood);
}

void *python_allocate(struct python *python, size_t size)
{
    void *memory = memory_allocate(1, size + 1);
    ARRAY_PUSH(&python->allocations, memory);
    python->budget -= (int64_t)size + 32;
    return memory;
}

struct value *value_new(struct python *python, enum kind kind, struct span text)
{
    struct value *value = python_allocate(python, sizeof *value);
    value->kind = kind;
    value->text = text;
    return value;
}

struct value *value_integer(struct python *python, int64_t integer)
{
    struct value *value = value_new(python, KIND_INTEGER, (struct span){0});
    value->integer = integer;
    return value;
}

struct value *value_not_finite(struct python *python, struct span text)
{
    struct value *value = value_new(python, KIND_REAL, text);
    value->real = NAN; /* so that no size comes of it */
    return value;
}

struct value *value_tensor(struct python *python, const struct abstract_tensor *tensor)
{
    struct value *value = value_new(python, KIND_TENSOR, (struct span){0});
    value->tensor = python_allocate(python, sizeof *tensor);
    *value->tensor = *tensor;
    return value;
}

struct value *value_list(struct python *python, struct value *const items[], int count)
{
    struct value *list = value_new(python, KIND_LIST, (struct span){0});
    list->items = python_allocate(python, (size_t)count * sizeof *items);
    for (; list->count < count; list->count++)
        list->items[list->count] = items[list->count];
    return list;
}

struct value *value_from_numbers(struct python *python, const struct numbers *numbers,
                                 struct span culprit)
{
    struct value *unknown = value_new(python, KIND_UNKNOWN, culprit);
    struct value *items[DIMS_MAX];
    for (int i = 0; i < numbers->count; i++)
        items[i] =
            numbers->value[i] == UNKNOWN ? unknown : value_integer(python, numbers->value[i]);
    return numbers->count ? value_list(python, items, numbers->count) : unknown;
}

struct value *value_copy_deeply(struct python *python, struct value *value)
{
    if (value->kind == KIND_TENSOR)
        return value_tensor(python, value->tensor);
    if (value->busy || python->budget <= 0 || python->nesting > NESTING_MAX ||
        (value->kind != KIND_LIST && value->kind != KIND_DICTIONARY && value->kind != KIND_LAYER &&
         value->kind != KIND_INSTANCE))
        return value;
    struct value *copy = value_list(python, value->items, value->count);
    struct value **items = copy->items;
    *copy = *value;
    copy->items = items;
    copy->members = NULL;
    value->busy = value->used = true;
    python->nesting++;
    for (int i = 0; i < copy->count; i++)
        items[i] = value_copy_deeply(python, items[i]);
    for (const struct binding *member = value->members; member; member = member->next)
        member_set(python, copy, member->name, value_copy_deeply(python, member->value));
    python->nesting--;
    value->busy = false;
    return copy;
}

struct value *value_blame(struct python *python, struct value *a, struct value *b, struct span text)
{
    if (a && a->kind == KIND_UNKNOWN)
        return a;
    return b && b->kind == KIND_UNKNOWN ? b : value_new(python, KIND_UNKNOWN, text);
}

int value_truth(const struct value *value)
{
    if (value->kind == KIND_NONE)
        return 0;
    if (value->kind == KIND_INTEGER || value->kind == KIND_LIST)
        return value->integer || value->count;
    return value->kind == KIND_STRING ? span_length(value->text) > 0 : -1;
}

static int scalars_equal(const struct value *a, const struct value *b)
{
    if (a->kind == KIND_UNKNOWN || b->kind == KIND_UNKNOWN)
        return -1;
    if (a->kind == KIND_NONE || b->kind == KIND_NONE)
        return a->kind == b->kind;
    if (a->kind == KIND_INTEGER && b->kind == KIND_INTEGER)
        return a->integer == b->integer;
    if (a->kind == KIND_STRING && b->kind == KIND_STRING)
        return span_same(a->text, b->text);
    /* Two names may be aliases, as `half` and `float16` are. */
    return a->kind == KIND_TORCH && b->kind == KIND_TORCH && span_same(a->text, b->text) ? 1 : -1;
}

int value_equal(const struct value *a, const struct value *b)
{
    if (a->kind != KIND_LIST || b->kind != KIND_LIST)
        return scalars_equal(a, b);
    int equal = a->count == b->count;
    for (int i = 0; i < a->count && equal == 1; i++)
        equal = scalars_equal(a->items[i], b->items[i]);
    return equal;
}

/* What is still known of something that is one of the two. */
struct value *value_merge(struct python *python, struct value *a, struct value *b)
{
    static const char culprit[] = "a value that depends on a condition";
    if (a == b || value_equal(a, b) == 1)
        return b;
    if (a->kind != KIND_TENSOR || b->kind != KIND_TENSOR)
        return value_blame(python, a, b, name_span(culprit));
    struct abstract_tensor merged = *b->tensor;
    const struct abstract_tensor *other = a->tensor;
    if (other->size.count != merged.size.count)
        merged.size.count = 0;
    for (int i = 0; i < merged.size.count; i++) {
        merged.place_unknown |= other->place_unknown || other->place[i] != merged.place[i];
        if (other->size.value[i] != merged.size.value[i])
            merged.size.value[i] = UNKNOWN;
    }
    if (!merged.culprit.at)
        merged.culprit = name_span(culprit);
    if (!span_same(other->type.name, merged.type.name))
        merged.type = (struct element_type){TYPING_UNKNOWN, name_span(culprit)};
    if (other->device != merged.device)
        merged.device = DEVICE_UNKNOWN;
    return value_tensor(python, &merged);
}

static struct binding *binding_find(struct python *python, const struct value *holder,
                                    struct span name)
{
    struct binding *binding = holder->members;
    for (; binding && !span_same(binding->name, name); binding = binding->next)
        python->budget--;
    return binding;
}

struct value *member_find(struct python *python, const struct value *holder, struct span name)
{
    const struct binding *binding = binding_find(python, holder, name);
    return binding ? binding->value : NULL;
}

void member_set(struct python *python, struct value *holder, struct span name, struct value *value)
{
    struct binding *binding = binding_find(python, holder, name);
    if (!binding) {
        struct binding **last = &holder->members; /* a Sequential's order matters */
        while (*last)
            last = &(*last)->next;
        binding = *last = python_allocate(python, sizeof *binding);
        binding->name = name;
    } else if (binding->written < python->doubtful_since) {
        ARRAY_PUSH(&python->overwrites, (struct overwrite){binding, binding->value});
    }
    binding->value = value;
    binding->written = ++python->clock;
}

void members_copy(struct python *python, struct value *to, const struct value *from)
{
    for (const struct binding *member = from->members; member && to != from; member = member->next)
        member_set(python, to, member->name, member->value);
}

struct value *call_argument(struct python *python, const struct call *call, const char *signature,
                            const char *name)
{
    struct span rest = name_span(signature);
    for (int i = 0; i < call->count && span_length(rest); i++)
        if (span_equals(span_take_word(&rest, ""), name))
            return call->positional[i];
    struct value *named = member_find(python, call->keywords, name_span(name));
    return named ? named : call->doubt;
}
