#include "report/workload/workload_words.h"

#include "base/terminal.h"
#include "report/common/observation.h"
#include "report/workload/network_time.h"
#include "spec/framework.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    NETWORKS_APART = 3, /* so few that each has a paragraph, whatever became of it */
    LAYERS_SHOWN = 5,
    NAMES_SHOWN = 3, /* in one line */
};

/* The layers that a paragraph is about, each once. */
struct layer_group {
    const struct workload *workload;
    ARRAY(const struct network_layer *) members;
    struct interner numbers;
};

static void group_add(struct layer_group *group, const struct network *network)
{
    for (size_t i = 0; i < network->layers.count; i++) {
        const struct network_layer *member = &network->layers.items[i];
        bool added;
        interner_add(&group->numbers, &member->layer, sizeof member->layer, &added);
        if (added)
            ARRAY_PUSH(&group->members, member);
    }
}

static void group_free(struct layer_group *group)
{
    free(group->members.items);
    interner_free(&group->numbers);
}

static const struct workload_layer *layer_at(const struct layer_group *group, size_t index)
{
    return &group->workload->layers.items[group->members.items[index]->layer];
}

/* Its first label, or else `form`, which is one of its cases, in words that `check` takes. */
static void append_name(const struct network_layer *member, struct conv_case form,
                        struct text *text)
{
    size_t labels = member->labels.entries.count;
    if (labels > 0) {
        text_append(text, interner_key(&member->labels, 0));
        if (labels > 1)
            text_printf(text, " (and %zu alike)", labels - 1);
        return;
    }
    struct text words = {0};
    case_describe(&form, &words);
    text_append(text, strchr(words.data, ' ') + 1); /* without the op */
    text_free(&words);
}

static struct text *add_line(struct workload_paragraph *paragraph, const char *tag)
{
    ARRAY_PUSH(&paragraph->lines, (struct workload_line){.tag = tag});
    return &paragraph->lines.items[paragraph->lines.count - 1].text;
}

/* A layer has a line for its worst failures. One that has no label is named by its case, and so has
 * a line for each epilogue and kind of data. */
static bool share_a_line(const struct network_layer *member, const struct layer_failure *a,
                         const struct layer_failure *b)
{
    struct conv_case form = a->conv;
    form.op = b->conv.op;
    return a->exposure == b->exposure &&
           (member->labels.entries.count > 0 || case_equal(&form, &b->conv));
}

static bool read_alike(const struct layer_failure *a, const struct layer_failure *b)
{
    return a->status == b->status && a->is_new == b->is_new &&
           strcmp(plan_family(a->plan.name).name, plan_family(b->plan.name).name) == 0 &&
           layer_failure_is_of(a, b->defect);
}

/* Appends "newly nan in fwd, dgrad eng9, defect odd-groups" for a failure and those of its line
 * that read alike, unless it is not the first of them. */
static void append_alike(const struct network_layer *member, const struct workload_layer *layer,
                         size_t index, struct text *text)
{
    const struct layer_failure *failure = &layer->failures.items[index];
    unsigned ops = 0;
    for (size_t i = 0; i < layer->failures.count; i++) {
        const struct layer_failure *other = &layer->failures.items[i];
        if (!share_a_line(member, other, failure) || !read_alike(other, failure))
            continue;
        if (i < index)
            return;
        ops |= 1U << case_operation(&other->conv);
    }
    text_printf(text, "%s%s%s in", text->length ? "; " : "", failure->is_new ? "newly " : "",
                status_name(failure->status));
    for (enum operation op = 0; op < OPERATION_COUNT; op++)
        if (ops >> op & 1)
            text_printf(text, " %s%s", operation_name(op), ops >> (op + 1) ? "," : "");
    text_printf(text, " %s", plan_family(failure->plan.name).name);
    if (failure->defect)
        text_printf(text, ", defect %s", failure->defect);
}

static bool begins_a_line(const struct network_layer *member, const struct workload_layer *layer,
                          size_t index)
{
    const struct layer_failure *failure = &layer->failures.items[index];
    for (size_t i = 0; i < index; i++)
        if (share_a_line(member, &layer->failures.items[i], failure))
            return false;
    return failure->exposure == layer_worst(layer);
}

static void append_line(const struct network_layer *member, const struct workload_layer *layer,
                        const struct layer_failure *first, struct text *text)
{
    struct framework_uses uses = {0};
    struct text what = {0}, who = {0};
    bool first_choice = false;
    for (size_t i = 0; i < layer->failures.count; i++) {
        const struct layer_failure *failure = &layer->failures.items[i];
        if (!share_a_line(member, failure, first))
            continue;
        append_alike(member, layer, i, &what);
        framework_uses_join(&uses, &failure->uses);
        first_choice |= failure->plan.reach == REACH_DEFAULT;
    }
    append_name(member, first->conv, text);
    text_printf(text, ": %s", text_string(&what));
    if (framework_uses_describe(&uses, &who) || first_choice)
        text_printf(text, " (%s)", who.length ? who.data : "the library's first choice");
    text_free(&what);
    text_free(&who);
}

/* Returns how many layers have their worst failure there. */
static size_t list_failing(struct workload_paragraph *paragraph, const struct layer_group *group,
                           enum layer_exposure exposure, size_t shown)
{
    static const char *const tags[LAYER_EXPOSURE_COUNT] = {"by default", "autotuning",
                                                           "no framework"};
    const char *tag = tags[exposure];
    size_t count = 0;
    for (size_t i = 0; i < group->members.count; i++) {
        const struct network_layer *member = group->members.items[i];
        const struct workload_layer *layer = layer_at(group, i);
        if (layer_worst(layer) != exposure || count++ >= shown)
            continue;
        for (size_t f = 0; f < layer->failures.count; f++) {
            if (!begins_a_line(member, layer, f))
                continue;
            append_line(member, layer, &layer->failures.items[f], add_line(paragraph, tag));
            tag = "";
        }
    }
    if (count > shown)
        text_printf(add_line(paragraph, ""), "and %zu more, which --format json lists",
                    count - shown);
    return count;
}

static void list_gaps(struct workload_paragraph *paragraph, const struct layer_group *group)
{
    static const char *const phrases[LAYER_GAP_COUNT] = {
        [LAYER_REFUSED] = "refused by every plan",
        [LAYER_SKIPPED] = "a plan that a framework takes was skipped or out of memory",
        [LAYER_DEFAULT_NOT_RUN] = "the default plan was not run",
        [LAYER_AUTOTUNED_NOT_RUN] = "the plans that autotuning tries were not all run",
        [LAYER_OTHERS_SKIPPED] = "a plan that no framework takes was skipped or out of memory",
        [LAYER_PRECISION] = "precision was not compared, which takes data=real",
    };
    const char *tag = "not checked";
    for (enum layer_gap gap = 0; gap < LAYER_GAP_COUNT; gap++) {
        struct text names = {0};
        size_t count = 0;
        for (size_t i = 0; i < group->members.count; i++) {
            const struct layer_op *op = layer_find_gap(layer_at(group, i), gap);
            if (!op || ++count > NAMES_SHOWN)
                continue;
            text_append(&names, count == 1 ? ": " : "; ");
            append_name(group->members.items[i], op->conv, &names);
        }
        if (count > 0) {
            bool named = count <= NAMES_SHOWN && count < group->members.count;
            text_printf(add_line(paragraph, tag), "%s (%s layer%s%s)", phrases[gap],
                        label_count((int64_t)count).text, PLURAL(count), named ? names.data : "");
            paragraph->partial |= gap < LAYER_OTHERS_SKIPPED;
            tag = "";
        }
        text_free(&names);
    }
}

static void state_verdict(struct workload_paragraph *paragraph, const struct layer_group *group,
                          const size_t failing[LAYER_EXPOSURE_COUNT])
{
    static const char *const phrases[LAYER_EXPOSURE_COUNT] = {
        "under a plan that a framework takes by default", "only under autotuning",
        "only in plans that no framework takes"};
    struct text *text = &paragraph->verdict;
    size_t total = group->members.count;
    struct label layers = label_count((int64_t)total);
    int64_t judged = 0;
    for (size_t i = 0; i < total; i++)
        judged += layer_at(group, i)->judged;
    for (enum layer_exposure exposure = 0; exposure < LAYER_EXPOSURE_COUNT; exposure++) {
        struct label count = label_count((int64_t)failing[exposure]);
        if (failing[exposure] > 0 && text->length > 0) {
            text_printf(text, ", and %s %s", count.text, phrases[exposure]);
        } else if (failing[exposure] > 0) {
            text_printf(text, "%s of %s layer%s fail%s %s", count.text, layers.text, PLURAL(total),
                        failing[exposure] == 1 ? "s" : "", phrases[exposure]);
            paragraph->worst = exposure;
        }
    }
    if (judged == 0)
        text_printf(text, "nothing was judged of %s layer%s", layers.text, PLURAL(total));
    else if (text->length == 0)
        text_printf(text, "no failure in %s trial%s of the %s layer%s tried%s",
                    label_count(judged).text, PLURAL(judged), layers.text, PLURAL(total),
                    paragraph->partial ? ", but not all was checked" : "");
}

static struct workload_paragraph paragraph_of(const struct layer_group *group, size_t shown)
{
    struct workload_paragraph paragraph = {.worst = LAYER_EXPOSURE_COUNT};
    size_t failing[LAYER_EXPOSURE_COUNT];
    for (enum layer_exposure exposure = 0; exposure < LAYER_EXPOSURE_COUNT; exposure++)
        failing[exposure] = list_failing(&paragraph, group, exposure, shown);
    list_gaps(&paragraph, group);
    state_verdict(&paragraph, group, failing);
    return paragraph;
}

static enum layer_exposure network_worst(const struct workload *workload,
                                         const struct network *network)
{
    enum layer_exposure worst = LAYER_EXPOSURE_COUNT;
    for (size_t i = 0; i < network->layers.count; i++)
        worst = MIN(worst, layer_worst(&workload->layers.items[network->layers.items[i].layer]));
    return worst;
}

workload_paragraph_list workload_paragraphs_of(const struct workload *workload, size_t layers_shown)
{
    workload_paragraph_list paragraphs = {0};
    struct layer_group rest = {.workload = workload};
    size_t count = workload->networks.count;
    for (enum layer_exposure worst = 0; worst <= LAYER_EXPOSURE_COUNT; worst++) {
        for (size_t i = 0; i < count; i++) {
            const struct network *network = &workload->networks.items[i];
            if (network_worst(workload, network) != worst)
                continue;
            if (count > NETWORKS_APART && worst >= LAYER_NO_FRAMEWORK) {
                group_add(&rest, network);
                continue;
            }
            struct layer_group group = {.workload = workload};
            group_add(&group, network);
            struct workload_paragraph paragraph = paragraph_of(&group, layers_shown);
            text_append(&paragraph.subject, network->name);
            ARRAY_PUSH(&paragraphs, paragraph);
            group_free(&group);
        }
    }
    if (paragraphs.count < count) {
        struct workload_paragraph paragraph = paragraph_of(&rest, layers_shown);
        text_printf(&paragraph.subject, "%zu %snetwork%s", count - paragraphs.count,
                    paragraphs.count ? "other " : "", PLURAL(count - paragraphs.count));
        ARRAY_PUSH(&paragraphs, paragraph);
    }
    group_free(&rest);
    return paragraphs;
}

void workload_paragraph_free(struct workload_paragraph *paragraph)
{
    for (size_t i = 0; i < paragraph->lines.count; i++)
        text_free(&paragraph->lines.items[i].text);
    free(paragraph->lines.items);
    text_free(&paragraph->subject);
    text_free(&paragraph->verdict);
}

void workload_paragraphs_free(workload_paragraph_list *paragraphs)
{
    for (size_t i = 0; i < paragraphs->count; i++)
        workload_paragraph_free(&paragraphs->items[i]);
    free(paragraphs->items);
}

/* Appends "12.1 ms -> 13.6 ms, slower by 12% (noise 0.7 ms)". */
static void append_time(const struct network *network, struct network_time time, struct text *text)
{
    text_printf(text, "%s -> %s, ", label_duration(time.earlier_us / 1e6).text,
                label_duration(time.us / 1e6).text);
    if (time.change == TIME_NO_CHANGE)
        text_append(text, "no change");
    else if (time.us >= 2 * time.earlier_us)
        text_printf(text, "slower, %.1f times as long", time.us / time.earlier_us);
    else
        text_printf(text, "%s by %.0f%%", time_change_name(time.change),
                    100 * fabs(time.us / time.earlier_us - 1));
    text_printf(text, " (noise %s)", label_duration(time.noise_us / 1e6).text);
    if (time.untimed_layers > 0)
        text_printf(text, "; %s of %s layer%s not timed in both runs",
                    label_count(time.untimed_layers).text,
                    label_count((int64_t)network->layers.count).text,
                    PLURAL(network->layers.count));
}

static const char *why_not_compared(const struct workload *workload)
{
    if (!workload->time_rules.comparable)
        return "one run is of format 1, whose times include launches";
    for (size_t l = 0; l < workload->layers.count; l++)
        for (size_t i = 0; i < workload->layers.items[l].ops.count; i++)
            if (workload->layers.items[l].ops.items[i].earlier_time.us > 0)
                return "no layer was timed in both runs";
    return "no layer was timed in both runs; give the first sweep --timed";
}

struct workload_paragraph workload_times_of(const struct workload *workload)
{
    struct workload_paragraph paragraph = {.worst = LAYER_EXPOSURE_COUNT};
    struct text names = {0};
    size_t untimed = 0;
    text_append(&paragraph.subject, "Time of each network's layers under their default plans");
    for (size_t i = 0; i < workload->networks.count; i++) {
        const struct network *network = &workload->networks.items[i];
        struct network_time time = network_time_of(workload, network);
        if (time.change != TIME_NOT_COMPARED)
            append_time(network, time, add_line(&paragraph, network->name));
        else if (++untimed <= NAMES_SHOWN)
            text_printf(&names, "%s%s", untimed > 1 ? ", " : "", network->name);
    }
    if (untimed > NAMES_SHOWN)
        text_printf(&names, " and %zu more", untimed - NAMES_SHOWN);
    if (untimed > 0)
        text_printf(add_line(&paragraph, "not compared"), "%s: %s", text_string(&names),
                    why_not_compared(workload));
    text_free(&names);
    return paragraph;
}

static const struct layer_failure *find_defect(const struct workload_layer *layer,
                                               const char *defect)
{
    for (size_t i = 0; i < layer->failures.count; i++)
        if (layer_failure_is_of(&layer->failures.items[i], defect))
            return &layer->failures.items[i];
    return NULL;
}

void workload_describe_defect(const struct workload *workload, const char *defect,
                              struct text *text)
{
    if (workload->networks.count == 0)
        return;
    size_t count = 0;
    text_append(text, workload->is_users ? "your workload: " : "models: ");
    for (size_t n = 0; n < workload->networks.count; n++) {
        const struct network *network = &workload->networks.items[n];
        for (size_t i = 0; i < network->layers.count; i++) {
            const struct network_layer *member = &network->layers.items[i];
            const struct layer_failure *failure =
                find_defect(&workload->layers.items[member->layer], defect);
            if (!failure || ++count > NAMES_SHOWN)
                continue;
            text_append(text, count > 1 ? "; " : "");
            if (workload->networks.count > 1)
                text_printf(text, "%s ", network->name);
            append_name(member, failure->conv, text);
        }
    }
    if (count == 0)
        text_append(text, "no layer");
    else if (count > NAMES_SHOWN)
        text_printf(text, "; and %zu more", count - NAMES_SHOWN);
}

static void append_row(struct text *text, const char *tag, int width, const struct text *words)
{
    struct text row = {0};
    text_printf(&row, "  %-*s %s", width, tag, text_string(words));
    terminal_append_safe(text, row.data);
    text_append(text, "\n");
    text_free(&row);
}

static void append_times(const struct workload *workload, struct text *text)
{
    struct workload_paragraph times = workload_times_of(workload);
    int width = 0;
    for (size_t i = 0; i < times.lines.count; i++)
        width = MAX(width, (int)strlen(times.lines.items[i].tag) + 1);
    text_printf(text, "%s:\n", times.subject.data);
    for (size_t i = 0; i < times.lines.count; i++)
        append_row(text, times.lines.items[i].tag, width, &times.lines.items[i].text);
    workload_paragraph_free(&times);
}

void workload_append_table(const struct workload *workload, bool all, struct text *text)
{
    if (workload->networks.count == 0)
        return;
    workload_paragraph_list paragraphs =
        workload_paragraphs_of(workload, all ? SIZE_MAX : LAYERS_SHOWN);
    for (size_t p = 0; p < paragraphs.count; p++) {
        const struct workload_paragraph *paragraph = &paragraphs.items[p];
        terminal_append_safe(text, paragraph->subject.data);
        text_printf(text, "%s: %s.\n", workload->has_earlier ? ", in NEW" : "",
                    paragraph->verdict.data);
        for (size_t i = 0; i < paragraph->lines.count; i++)
            append_row(text, paragraph->lines.items[i].tag, 14, &paragraph->lines.items[i].text);
    }
    workload_paragraphs_free(&paragraphs);
    if (workload->has_earlier)
        append_times(workload, text);
    text_append(text, "\n");
}
