#include "import/collector.h"

#include "base/hash.h"
#include "base/text.h"
#include "spec/epilogue.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* These bound the memory, whatever the size of the input. */
enum { ITEMS_MAX = 50000, LABELS_MAX = 100000, NOTES_MAX = 256, REJECTIONS_MAX = 20 };

struct account {
    enum draft_evidence evidence;
    uint64_t geometry; /* equal for any two accounts of one layer, 1-D or as 2-D of height 1 */
    uint64_t graph;    /* equal for an operation graph and its executions */
    uint64_t notes[NOTES_MAX / 64]; /* a bit for each note that is about this item */
};

/* A note is only reported if an item that it is about is. */
struct note {
    bool dropped; /* else assumed */
};

/* A reason is given once for a text, where it first applies, and for every layer of a model. */
static void reject(struct collector *collector, int64_t line, const char *label, const char *reason)
{
    struct import_report *report = &collector->report;
    report->recognised = true;
    if (report->rejected.count >= REJECTIONS_MAX) {
        collector->rejections++;
        return;
    }
    for (size_t i = 0; line && i < report->rejected.count; i++)
        if (strcmp(strchr(report->rejected.items[i], ':') + 2, reason) == 0)
            return;
    struct text message = {0};
    if (line)
        text_printf(&message, "line %" PRId64 ": %s", line, reason);
    else
        text_printf(&message, "layer %s: %s", label, reason);
    ARRAY_PUSH(&report->rejected, message.data);
}

void collector_reject(struct collector *collector, int64_t line, const char *format, ...)
{
    struct text reason = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&reason, format, arguments);
    va_end(arguments);
    reject(collector, line, "", text_string(&reason));
    text_free(&reason);
}

void collector_drop(struct collector *collector, const char *phrase)
{
    struct import_report *report = &collector->report;
    for (size_t i = 0; i < report->dropped.count; i++)
        if (strcmp(report->dropped.items[i], phrase) == 0)
            return;
    ARRAY_PUSH(&report->dropped, memory_copy_string(phrase));
}

static void note(struct collector *collector, struct account *account, bool dropped,
                 const char *phrase, size_t length)
{
    size_t number;
    if (!interner_find(&collector->note_texts, phrase, length, &number)) {
        if (collector->notes.count == NOTES_MAX)
            return;
        number = interner_add(&collector->note_texts, phrase, length, NULL);
        ARRAY_PUSH(&collector->notes, (struct note){dropped});
    }
    account->notes[number / 64] |= (uint64_t)1 << number % 64;
}

static void note_lines(struct collector *collector, struct account *account, bool dropped,
                       const char *phrases)
{
    while (phrases && *phrases) {
        size_t length = strcspn(phrases, "\n");
        note(collector, account, dropped, phrases, length);
        phrases += length + (phrases[length] == '\n');
    }
}

static void note_all(struct collector *collector, struct account *account,
                     const struct draft *draft, const struct resolution *resolution,
                     const char *assumed)
{
    if (draft->evidence == EVIDENCE_SHAPES && draft->ops == OPS_ALL &&
        !case_is_forward_only(&resolution->conv))
        note_lines(collector, account, false, "op=fwd,dgrad,wgrad: the report names no pass");
    if (resolution->layout_assumed)
        note_lines(collector, account, false, "layout=nchw: the report gives no strides");
    note_lines(collector, account, true, resolution->lost.text);
    note_lines(collector, account, false, assumed);
}

/* An account that may lack steps yields to a whole one of the same layer. */
static enum draft_evidence evidence_of(const struct draft *draft)
{
    return draft->chain.cut_off ? MIN(draft->evidence, EVIDENCE_SHAPES) : draft->evidence;
}

static uint64_t hash_geometry(const struct conv_case *conv)
{
    int64_t values[4 + 6 * RANK_MAX] = {conv->n, conv->c, conv->k, conv->groups};
    size_t count = 4;
    for (int i = 0; i < conv->rank; i++) {
        if (conv->in[i] == 1 && conv->filter[i] == 1)
            continue;
        const int64_t dimension[] = {conv->in[i],        conv->filter[i], conv->pad_before[i],
                                     conv->pad_after[i], conv->stride[i], conv->dilation[i]};
        memcpy(values + count, dimension, sizeof dimension);
        count += COUNT_OF(dimension);
    }
    return hash_bytes(values, count * sizeof *values);
}

static uint64_t hash_graph(struct conv_case conv)
{
    static const enum key of_execution[] = {KEY_ALIGN, KEY_ALPHA,   KEY_BETA,
                                            KEY_DATA,  KEY_COMPUTE, KEY_WLAYOUT};
    for (size_t i = 0; i < COUNT_OF(of_execution); i++)
        key_reset(&conv, of_execution[i]);
    if (conv.residual == RESIDUAL_INPLACE) /* only an execution has addresses */
        conv.residual = RESIDUAL_SEPARATE;
    return case_hash(&conv);
}

static void format_keys(const struct resolution *resolution, struct text *words,
                        struct text *missing)
{
    const struct conv_case *conv = &resolution->conv;
    for (enum key key = 0; key < KEY_COUNT; key++) {
        if (resolution->missing[key])
            text_printf(missing, "%s%s", missing->length ? " " : "", key_name(key));
        else if (key_is_printed(conv, key))
            text_printf(words, "%s%s=%s", words->length ? " " : "", key_name(key),
                        key_format(conv, key).text);
    }
}

static size_t find_or_add(struct collector *collector, const struct draft *draft,
                          const struct resolution *resolution)
{
    struct text words = {0};
    struct text missing = {0};
    format_keys(resolution, &words, &missing);
    size_t number = ITEM_NONE;
    bool known = interner_find(&collector->words, words.data, words.length, &number);
    if (!known && collector->accounts.count == ITEMS_MAX) {
        struct error limit;
        error_set(&limit, ERROR_INPUT, "every new convolution after the first %s",
                  label_count(ITEMS_MAX).text);
        reject(collector, draft->line, draft->label, limit.message);
    } else if (!known) {
        number = interner_add(&collector->words, words.data, words.length, NULL);
        struct import_item item = {
            .words = memory_copy_string(words.data), .format = draft->format, .line = draft->line};
        struct account account = {.evidence = evidence_of(draft)};
        if (resolution->complete) {
            account.geometry = hash_geometry(&resolution->conv);
            account.graph = hash_graph(resolution->conv);
        } else {
            item.missing = memory_copy_string(missing.data);
            item.why = memory_copy_string(draft->why);
        }
        ARRAY_PUSH(&collector->report.items, item);
        ARRAY_PUSH(&collector->accounts, account);
    }
    text_free(&words);
    text_free(&missing);
    return number;
}

static void add_label(struct collector *collector, size_t number, const char *label)
{
    uint64_t key = hash_pair(hash_bytes(label, strlen(label)), number);
    bool added = false;
    if (*label && collector->labelled.entries.count < LABELS_MAX)
        interner_add(&collector->labelled, &key, sizeof key, &added);
    if (added)
        ARRAY_PUSH(&collector->report.items.items[number].labels, memory_copy_string(label));
}

size_t collector_add(struct collector *collector, const struct draft *draft, const char *assumed)
{
    struct resolution resolution;
    struct error error;
    collector->report.recognised = true;
    if (!draft_resolve(draft, &resolution, &error)) {
        reject(collector, draft->line, draft->label, error.message);
        return ITEM_NONE;
    }
    size_t number = ITEM_NONE;
    enum draft_evidence evidence = evidence_of(draft);
    unsigned ops = case_is_forward_only(&resolution.conv) ? 1U << OP_FWD : draft->ops;
    for (enum op op = 0; op < OP_COUNT; op++) {
        if (!(ops & 1U << op))
            continue;
        resolution.conv.op = op;
        number = find_or_add(collector, draft, &resolution);
        if (number == ITEM_NONE)
            break;
        struct import_item *item = &collector->report.items.items[number];
        struct account *account = &collector->accounts.items[number];
        add_label(collector, number, draft->label);
        if (evidence < account->evidence)
            continue;
        if (evidence > account->evidence) {
            account->evidence = evidence;
            item->format = draft->format;
            memset(account->notes, 0, sizeof account->notes);
        }
        note_all(collector, account, draft, &resolution, assumed);
        if (*draft->plan)
            string_copy(item->plan, sizeof item->plan, draft->plan);
        if (draft->evidence == EVIDENCE_EXECUTED) {
            item->executions++;
            item->last_execution = ++collector->executions;
        }
    }
    return number;
}

/* Whether each of the words of `part`, but for what may have been assumed, is among those of
 * `whole`. */
static bool words_within(const char *part, const char *whole)
{
    for (const char *word = strchr(part, ' '); word; word = strchr(word + 1, ' ')) {
        size_t length = 1 + strcspn(word + 1, " ");
        const char *found = memmem(whole, strlen(whole), word, length);
        struct span key = span_before((struct span){word + 1, word + length}, "=");
        bool assumable = span_equals(key, "dtype") || span_equals(key, "layout");
        if (!assumable && (!found || (found[length] != ' ' && found[length] != '\0')))
            return false;
    }
    return true;
}

/* A fragment adds nothing to a whole convolution that it could be part of. Nor does a script's
 * unfinished layer, such as a traceback shows, once a library has printed what failed. */
static bool fragment_is_redundant(const struct collector *collector, size_t number)
{
    const struct import_item *items = collector->report.items.items;
    const struct account *accounts = collector->accounts.items;
    size_t nearby = 1000; /* keeps the work linear */
    size_t end = MIN(collector->accounts.count, number + nearby);
    for (size_t i = number - MIN(number, nearby); i < end; i++) {
        if (items[i].missing)
            continue;
        if (accounts[number].evidence == EVIDENCE_SCRIPT && accounts[i].evidence > EVIDENCE_SCRIPT)
            return true;
        if (words_within(items[number].words, items[i].words))
            return true;
    }
    return false;
}

static void remember(struct interner *seen, uint64_t hash, enum draft_evidence evidence)
{
    uint64_t key = hash_pair(hash, evidence);
    interner_add(seen, &key, sizeof key, NULL);
}

static bool remembers(const struct interner *seen, uint64_t hash, enum draft_evidence evidence)
{
    uint64_t key = hash_pair(hash, evidence);
    size_t number;
    return interner_find(seen, &key, sizeof key, &number);
}

static bool is_redundant(const struct collector *collector, const struct interner *seen,
                         size_t number)
{
    const struct account *account = &collector->accounts.items[number];
    if (collector->report.items.items[number].missing)
        return fragment_is_redundant(collector, number);
    if (account->evidence == EVIDENCE_PLANNED)
        return remembers(seen, account->graph, EVIDENCE_EXECUTED);
    if (account->evidence >= EVIDENCE_REPORTED)
        return false;
    return remembers(seen, account->geometry, EVIDENCE_REPORTED) ||
           (account->evidence == EVIDENCE_SCRIPT &&
            remembers(seen, account->geometry, EVIDENCE_SHAPES));
}

static bool *find_redundant(const struct collector *collector)
{
    struct interner seen = {0};
    for (size_t i = 0; i < collector->accounts.count; i++) {
        const struct account *account = &collector->accounts.items[i];
        remember(&seen, account->geometry, MIN(account->evidence, EVIDENCE_REPORTED));
        remember(&seen, account->graph, account->evidence);
    }
    bool *redundant = memory_allocate(collector->accounts.count + 1, sizeof *redundant);
    for (size_t i = 0; i < collector->accounts.count; i++)
        redundant[i] = is_redundant(collector, &seen, i);
    interner_free(&seen);
    return redundant;
}

static void report_notes(struct collector *collector, const bool *redundant)
{
    struct import_report *report = &collector->report;
    for (size_t n = 0; n < collector->notes.count; n++) {
        bool applies = false;
        for (size_t i = 0; i < collector->accounts.count && !applies; i++)
            applies = !redundant[i] && (collector->accounts.items[i].notes[n / 64] >> n % 64 & 1);
        if (!applies)
            continue;
        char *phrase = memory_copy_string(interner_key(&collector->note_texts, n));
        if (collector->notes.items[n].dropped)
            ARRAY_PUSH(&report->dropped, phrase);
        else
            ARRAY_PUSH(&report->assumed, phrase);
    }
    if (collector->rejections) {
        struct text rest = {0};
        text_printf(&rest, "%s more", label_count(collector->rejections).text);
        ARRAY_PUSH(&report->rejected, rest.data);
    }
}

void collector_finish(struct collector *collector, struct import_report *report)
{
    bool *redundant = find_redundant(collector);
    report_notes(collector, redundant);
    *report = collector->report;
    report->items.count = 0;
    for (size_t i = 0; i < collector->accounts.count; i++) {
        struct import_item item = report->items.items[i];
        item.never_ran = collector->accounts.items[i].evidence == EVIDENCE_PLANNED;
        if (redundant[i])
            import_item_free(&item);
        else
            report->items.items[report->items.count++] = item;
    }
    free(redundant);
    free(collector->accounts.items);
    free(collector->notes.items);
    interner_free(&collector->words);
    interner_free(&collector->labelled);
    interner_free(&collector->note_texts);
}

void import_item_free(struct import_item *item)
{
    for (size_t i = 0; i < item->labels.count; i++)
        free(item->labels.items[i]);
    free(item->labels.items);
    free(item->words);
    free(item->missing);
    free(item->why);
}
