/* Lines are grouped by the keys to which they give a single value, and by those values. A case is
 * tested only against the groups whose values are its own. */
#include "search/label_index.h"

#include "base/hash.h"
#include "base/interner.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(KEY_COUNT <= 64, "a set of keys is the bits of a uint64_t");

struct line_of_tier {
    const struct tier *tier;
    size_t line;
};

typedef ARRAY(struct line_of_tier) line_group;

struct label_index {
    ARRAY(uint64_t) key_sets;   /* the distinct sets of keys that lines fix */
    struct interner group_keys; /* a hash of such a set and its values */
    ARRAY(line_group) groups;   /* by key */
};

static void add_line(struct label_index *index, const struct tier *tier, size_t line)
{
    struct space space;
    tier_line(tier, line, &space);
    uint64_t keys = 0, hash = 0;
    for (enum key key = 0; key < KEY_COUNT; key++) {
        int64_t value;
        if (space_fixes(&space, key, &value)) {
            keys |= 1ULL << key;
            hash = hash_pair(hash, (uint64_t)value);
        }
    }
    space_free(&space);

    size_t set = 0;
    while (set < index->key_sets.count && index->key_sets.items[set] != keys)
        set++;
    if (set == index->key_sets.count)
        ARRAY_PUSH(&index->key_sets, keys);
    hash = hash_pair(hash, keys);
    bool added;
    size_t group = interner_add(&index->group_keys, &hash, sizeof hash, &added);
    if (added)
        ARRAY_PUSH(&index->groups, (line_group){0});
    ARRAY_PUSH(&index->groups.items[group], (struct line_of_tier){tier, line});
}

struct label_index *label_index_create(const struct preset *preset)
{
    struct label_index *index = memory_allocate(1, sizeof *index);
    for (size_t t = 0; t < preset->tiers.count; t++) {
        const struct tier *tier = &preset->tiers.items[t];
        if (tier->fuse) /* its cases have drawn graphs, and so are not its lines' layers */
            continue;
        for (size_t line = 0; line < tier->lines.count; line++)
            if (tier->network || *tier_label(tier, line))
                add_line(index, tier, line);
    }
    return index;
}

void label_index_free(struct label_index *index)
{
    if (!index)
        return;
    for (size_t i = 0; i < index->groups.count; i++)
        free(index->groups.items[i].items);
    free(index->groups.items);
    free(index->key_sets.items);
    interner_free(&index->group_keys);
    free(index);
}

static void add_holding_lines(const line_group *group, const struct conv_case *conv,
                              line_group *found)
{
    for (size_t i = 0; i < group->count; i++) {
        struct space space;
        tier_line(group->items[i].tier, group->items[i].line, &space);
        if (space_has(&space, conv))
            ARRAY_PUSH(found, group->items[i]);
        space_free(&space);
    }
}

static int compare_places(const void *first, const void *second)
{
    const struct line_of_tier *a = first, *b = second;
    if (a->tier != b->tier)
        return a->tier < b->tier ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

static void visit_line(const struct line_of_tier *line, label_visitor visit, void *visitor_context)
{
    const char *comment = tier_label(line->tier, line->line), *network = line->tier->network;
    if (!*comment && network && *network)
        visit(network, "", visitor_context);
    for (size_t length; *(comment += strspn(comment, "; ")); comment += length) {
        const char *end = strstr(comment, LABEL_SEPARATOR);
        length = end ? (size_t)(end - comment) : strlen(comment);
        struct text label = {0};
        text_append_bytes(&label, comment, length);
        visit(!network ? "" : *network ? network : label.data, label.data, visitor_context);
        text_free(&label);
    }
}

static void find_lines(const struct label_index *index, const struct conv_case *conv,
                       line_group *found)
{
    for (size_t set = 0; set < index->key_sets.count; set++) {
        uint64_t keys = index->key_sets.items[set], hash = 0;
        for (enum key key = 0; key < KEY_COUNT; key++)
            if (keys >> key & 1)
                hash = hash_pair(hash, (uint64_t)key_get(conv, key, 0));
        hash = hash_pair(hash, keys);
        size_t group;
        if (interner_find(&index->group_keys, &hash, sizeof hash, &group))
            add_holding_lines(&index->groups.items[group], conv, found);
    }
}

static void find_labels(void *context, const struct conv_case *conv, label_visitor visit,
                        void *visitor_context)
{
    line_group found = {0};
    find_lines(context, conv, &found);
    if (found.count == 0 && conv->data == DATA_REAL) { /* as a `real` tier makes of an exact case */
        struct conv_case exact = *conv;
        exact.data = DATA_EXACT;
        find_lines(context, &exact, &found);
    }
    if (found.count > 1)
        qsort(found.items, found.count, sizeof *found.items, compare_places);
    for (size_t i = 0; i < found.count; i++)
        visit_line(&found.items[i], visit, visitor_context);
    free(found.items);
}

struct label_source label_index_source(struct label_index *index)
{
    return (struct label_source){find_labels, index};
}
