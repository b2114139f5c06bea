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

/* Its first label, or else its case without the op. */
static void append_name(const struct workload *workload, const struct network_layer *member,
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
    case_describe(&workload->layers.items[member->layer].conv, &words);
    text_append(text, strchr(words.data, ' ') + 1);
    text_free(&words);
}

static struct text *add_line(struct workload_paragraph *paragraph, const char *tag)
{
    ARRAY_PUSH(&paragraph->lines, (struct workload_line){.tag = tag});
    return &paragraph->lines.items[paragraph->lines.count - 1].text;
}

static bool read_alike(const struct layer_failure *a, const struct layer_failure *b)
{
    return a->exposure == b->exposure && a->status == b->status && a->is_new == b->is_new &&
           strcmp(plan_family(a->plan.name).name, plan_family(b->plan.name).name) == 0 &&
           layer_failure_is_of(a, b->defect);
}

/* Appends "newly nan in fwd, dgrad eng9, defect odd-groups" for a failure and those that read
 * alike, unless it is not the first of them. */
static void append_alike(const struct workload_layer *layer, size_t index, struct text *text)
{
    const struct layer_failure *failure = &layer->failures.items[index];
    unsigned ops = 0;
    for (size_t i = 0; i < layer->failures.count; i++) {
        if (!read_alike(&layer->failures.items[i], failure))
            continue;
        if (i < index)
            return;
        ops |= 1U << case_operation(&layer->failures.items[i].conv);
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

static void append_failures(const struct workload_layer *layer, enum layer_exposure exposure,
                            struct text *text)
{
    struct framework_uses uses = {0};
    struct text what = {0}, who = {0};
    bool first_choice = false;
    for (size_t i = 0; i < layer->failures.count; i++) {
        const struct layer_failure *failure = &layer->failures.items[i];
        if (failure->exposure != exposure)
            continue;
        append_alike(layer, i, &what);
        framework_uses_join(&uses, &failure->uses);
        first_choice |= failure->plan.reach == REACH_DEFAULT;
    }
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
    size_t count = 0;
    for (size_t i = 0; i < group->members.count; i++) {
        if (layer_worst(layer_at(group, i)) != exposure || count++ >= shown)
            continue;
        struct text *line = add_line(paragraph, count == 1 ? tags[exposure] : "");
        append_name(group->workload, group->members.items[i], line);
        append_failures(layer_at(group, i), exposure, line);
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
            if (!layer_has_gap(layer_at(group, i), gap) || ++count > NAMES_SHOWN)
                continue;
            text_append(&names, count == 1 ? ": " : "; ");
            append_name(group->workload, group->members.items[i], &names);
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

void workload_paragraphs_free(workload_paragraph_list *paragraphs)
{
    for (size_t p = 0; p < paragraphs->count; p++) {
        struct workload_paragraph *paragraph = &paragraphs->items[p];
        for (size_t i = 0; i < paragraph->lines.count; i++)
            text_free(&paragraph->lines.items[i].text);
        free(paragraph->lines.items);
        text_free(&paragraph->subject);
        text_free(&paragraph->verdict);
    }
    free(paragraphs->items);
}

void workload_describe_time(const struct workload *workload, const struct network *network,
                            struct text *text)
{
    struct network_time time = network_time_of(workload, network);
    if (!workload->time_rules.comparable) {
        text_append(text, "not compared: one run is of format 1, whose times include launches");
        return;
    }
    if (time.change == TIME_NOT_COMPARED) {
        text_append(text, "not compared: no layer was timed in both runs; give the first sweep "
                          "--timed");
        return;
    }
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

static bool layer_has_defect(const struct workload_layer *layer, const char *defect)
{
    for (size_t i = 0; i < layer->failures.count; i++)
        if (layer_failure_is_of(&layer->failures.items[i], defect))
            return true;
    return false;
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
            if (!layer_has_defect(&workload->layers.items[member->layer], defect) ||
                ++count > NAMES_SHOWN)
                continue;
            text_append(text, count > 1 ? "; " : "");
            if (workload->networks.count > 1)
                text_printf(text, "%s ", network->name);
            append_name(workload, member, text);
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
    int width = 0;
    for (size_t i = 0; i < workload->networks.count; i++)
        width = MAX(width, (int)strlen(workload->networks.items[i].name) + 1);
    text_append(text, "Time of each network's layers under their default plans:\n");
    for (size_t i = 0; i < workload->networks.count; i++) {
        struct text time = {0};
        workload_describe_time(workload, &workload->networks.items[i], &time);
        append_row(text, workload->networks.items[i].name, width, &time);
        text_free(&time);
    }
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
