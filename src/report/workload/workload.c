#include "report/workload/workload.h"

#include "defect/defect.h"
#include "spec/epilogue.h"
#include "spec/framework.h"

#include <stdlib.h>
#include <string.h>

static size_t number_case(struct interner *keys, const struct conv_case *conv, bool *added)
{
    struct case_text text = case_format(conv);
    return interner_add(keys, text.text, strlen(text.text), added);
}

static size_t number_layer(struct workload *workload, struct conv_case conv)
{
    bool added;
    if (case_is_fused(&conv))
        conv.alpha = 1;
    conv = case_without_epilogue(&conv);
    conv.op = OP_FWD;
    conv.data = DATA_EXACT;
    size_t number = number_case(&workload->layer_keys, &conv, &added);
    if (added)
        ARRAY_PUSH(&workload->layers, (struct workload_layer){.conv = conv});
    return number;
}

static struct layer_op *find_op(struct workload_layer *layer, struct conv_case conv)
{
    conv.data = DATA_EXACT;
    size_t i = 0;
    while (i < layer->ops.count && !case_equal(&layer->ops.items[i].conv, &conv))
        i++;
    if (i == layer->ops.count)
        ARRAY_PUSH(&layer->ops, (struct layer_op){.conv = conv});
    return &layer->ops.items[i];
}

static struct network *find_network(struct workload *workload, const char *name)
{
    bool added;
    size_t number = interner_add(&workload->network_names, name, strlen(name), &added);
    if (added)
        ARRAY_PUSH(&workload->networks,
                   (struct network){.name = interner_key(&workload->network_names, number)});
    return &workload->networks.items[number];
}

void workload_add_layer(struct workload *workload, const char *network_name, const char *label,
                        const struct conv_case *conv)
{
    bool added;
    number_case(&workload->case_keys, conv, &added);
    if (added)
        ARRAY_PUSH(&workload->cases, *conv);
    size_t layer = number_layer(workload, *conv);
    struct network *network = find_network(workload, network_name);
    size_t place = interner_add(&network->layer_numbers, &layer, sizeof layer, &added);
    if (added)
        ARRAY_PUSH(&network->layers, (struct network_layer){.layer = layer});
    if (strcmp(label, network_name) == 0)
        return;
    workload->is_users = true;
    if (*label)
        interner_add(&network->layers.items[place].labels, label, strlen(label), NULL);
}

/* An autotuner that is on by default may or may not keep a plan whose outputs are wrong, but it is
 * sure to suffer from one that does harm by being tried. */
static enum layer_exposure exposure_of(const struct recorded_trial *trial)
{
    bool harms = STATUS_BIT(trial->status) & HARMFUL_TO_TRY;
    enum layer_exposure exposure = LAYER_NO_FRAMEWORK;
    for (enum framework framework = 0; framework < FRAMEWORK_COUNT; framework++) {
        enum framework_use use = trial->plan.uses.by[framework];
        if (use == USE_DEFAULT || (harms && framework_runs_by_default(framework, use)))
            return LAYER_BY_DEFAULT;
        if (use != USE_NONE)
            exposure = LAYER_AUTOTUNING;
    }
    return exposure;
}

/* What a record says of its case, over all its devices. */
struct case_findings {
    int64_t judged;
    bool refused, default_judged, default_left_out, asked_for_autotuned;
    unsigned gaps;
    enum layer_exposure worst;
    struct layer_time time;
};

static void note_trial(struct case_findings *found, const struct recorded_trial *trial)
{
    bool is_default = trial->plan.reach == REACH_DEFAULT;
    enum layer_exposure exposure = exposure_of(trial);
    found->judged += status_judged(trial->status);
    found->default_judged |= is_default && status_judged(trial->status);
    found->refused |= trial->status == STATUS_UNSUPPORTED;
    if (trial->status == STATUS_SKIPPED || trial->status == STATUS_OOM) {
        bool taken = is_default || exposure != LAYER_NO_FRAMEWORK;
        found->gaps |= 1U << (taken ? LAYER_SKIPPED : LAYER_OTHERS_SKIPPED);
        found->default_left_out |= is_default;
    }
    if (status_failed(trial->status))
        found->worst = MIN(found->worst, exposure);
    if (is_default && trial->status == STATUS_PASS && found->time.us == 0)
        found->time = (struct layer_time){trial->time_us, trial->spread_us};
}

/* It has no name, so a rule that picks plans by name does not select it. */
static struct plan any_autotuned_plan(void)
{
    struct plan plan = {.reach = REACH_HEURISTIC};
    memset(plan.uses.by, USE_AUTOTUNE, sizeof plan.uses.by);
    return plan;
}

static bool asks_for_autotuned(const struct recorded_job *job, const struct conv_case *conv)
{
    struct plan plan = any_autotuned_plan();
    return job->build == BUILD_PRECOMPILED &&
           (!job->plans ||
            rule_match(job->plans, &(struct subject){.conv = conv, .plan = &plan}) != MATCH_NO);
}

static struct case_findings survey_record(const struct case_record *record,
                                          const struct conv_case *conv)
{
    struct case_findings found = {.worst = LAYER_EXPOSURE_COUNT};
    for (size_t p = 0; p < record->part_count; p++) {
        const struct case_part *part = &record->parts[p];
        for (size_t i = 0; i < part->trial_count; i++)
            note_trial(&found, &part->trials[i]);
        for (size_t i = 0; i < part->job_count; i++)
            found.asked_for_autotuned |= asks_for_autotuned(&part->jobs[i], conv);
    }
    if (found.judged == 0 && found.refused && !found.gaps && !record->pending)
        found.gaps |= 1U << LAYER_REFUSED;
    else if (!found.default_judged && !found.default_left_out)
        found.gaps |= 1U << LAYER_DEFAULT_NOT_RUN;
    if (!found.asked_for_autotuned && record->part_count > 0)
        found.gaps |= 1U << LAYER_AUTOTUNED_NOT_RUN;
    return found;
}

bool layer_failure_is_of(const struct layer_failure *failure, const char *defect)
{
    return failure->defect && defect ? strcmp(failure->defect, defect) == 0
                                     : failure->defect == defect;
}

static void add_failure(struct workload_layer *layer, const struct conv_case *conv,
                        const struct recorded_trial *trial, const char *defect, bool is_new)
{
    enum layer_exposure exposure = exposure_of(trial);
    size_t i = 0;
    for (; i < layer->failures.count; i++) {
        const struct layer_failure *other = &layer->failures.items[i];
        if (case_operation(&other->conv) == case_operation(conv) && other->exposure == exposure &&
            layer_failure_is_of(other, defect))
            break;
    }
    if (i == layer->failures.count)
        ARRAY_PUSH(&layer->failures,
                   (struct layer_failure){.conv = *conv,
                                          .plan = trial->plan,
                                          .status = trial->status,
                                          .exposure = exposure,
                                          .defect = defect ? memory_copy_string(defect) : NULL});
    struct layer_failure *failure = &layer->failures.items[i];
    framework_uses_join(&failure->uses, &trial->plan.uses);
    failure->trials++;
    failure->is_new |= is_new;
}

/* Whether a run tried all the plans of that exposure, and none of them or of a worse one failed. */
static bool was_clean(const struct case_findings *found, enum layer_exposure exposure)
{
    unsigned harmless = exposure == LAYER_NO_FRAMEWORK ? 0 : 1U << LAYER_OTHERS_SKIPPED;
    return found->worst > exposure && !(found->gaps & ~harmless);
}

/* Of two kinds of data, the one that both runs timed counts, and only one. */
static void keep_time(struct layer_op *op, struct layer_time time, struct layer_time earlier)
{
    if ((time.us > 0) + (earlier.us > 0) > (op->time.us > 0) + (op->earlier_time.us > 0)) {
        op->time = time;
        op->earlier_time = earlier;
    }
}

void workload_add_results(struct workload *workload, const struct conv_case *conv,
                          const struct case_record *record, const struct case_record *earlier,
                          struct defect_namer namer)
{
    size_t number = number_layer(workload, *conv);
    struct workload_layer *layer = &workload->layers.items[number];
    struct case_findings now = survey_record(record, conv);
    struct case_findings before = survey_record(earlier ? earlier : &(struct case_record){0}, conv);

    struct layer_op *op = find_op(layer, *conv);
    op->gaps |= now.gaps;
    op->present = true;
    op->default_judged |= now.default_judged;
    op->precision_judged |= now.default_judged && conv->data == DATA_REAL;
    keep_time(op, now.time, before.time);
    layer->judged += now.judged;

    for (size_t p = 0; p < record->part_count; p++) {
        for (size_t i = 0; i < record->parts[p].trial_count; i++) {
            const struct recorded_trial *trial = &record->parts[p].trials[i];
            if (status_failed(trial->status))
                add_failure(layer, conv, trial, namer.name(namer.context, conv, trial),
                            was_clean(&before, exposure_of(trial)));
        }
    }
}

void workload_narrow(struct workload *workload, const struct rule_list *plans)
{
    struct plan plan = any_autotuned_plan();
    for (size_t i = 0; plans->rules.count > 0 && i < workload->cases.count; i++) {
        const struct conv_case *conv = &workload->cases.items[i];
        size_t layer = number_layer(workload, *conv);
        if (rule_list_match(plans, &(struct subject){.conv = conv, .plan = &plan}) == MATCH_NO)
            find_op(&workload->layers.items[layer], *conv)->gaps |= 1U << LAYER_AUTOTUNED_NOT_RUN;
    }
}

void workload_free(struct workload *workload)
{
    for (size_t n = 0; n < workload->networks.count; n++) {
        struct network *network = &workload->networks.items[n];
        for (size_t i = 0; i < network->layers.count; i++)
            interner_free(&network->layers.items[i].labels);
        free(network->layers.items);
        interner_free(&network->layer_numbers);
    }
    for (size_t l = 0; l < workload->layers.count; l++) {
        struct workload_layer *layer = &workload->layers.items[l];
        for (size_t i = 0; i < layer->failures.count; i++)
            free(layer->failures.items[i].defect);
        free(layer->failures.items);
        free(layer->ops.items);
    }
    free(workload->networks.items);
    free(workload->layers.items);
    free(workload->cases.items);
    interner_free(&workload->network_names);
    interner_free(&workload->layer_keys);
    interner_free(&workload->case_keys);
    *workload = (struct workload){0};
}

const struct layer_op *layer_find_gap(const struct workload_layer *layer, enum layer_gap gap)
{
    for (size_t i = 0; i < layer->ops.count; i++) {
        const struct layer_op *op = &layer->ops.items[i];
        /* A default plan that one kind of data lacks, the other may have had. */
        unsigned gaps = op->gaps & ~((unsigned)op->default_judged << LAYER_DEFAULT_NOT_RUN);
        gaps |= (unsigned)(op->default_judged && !op->precision_judged) << LAYER_PRECISION;
        if (gaps >> gap & 1)
            return op;
    }
    return NULL;
}

enum layer_exposure layer_worst(const struct workload_layer *layer)
{
    enum layer_exposure worst = LAYER_EXPOSURE_COUNT;
    for (size_t i = 0; i < layer->failures.count; i++)
        worst = MIN(worst, layer->failures.items[i].exposure);
    return worst;
}

const char *layer_exposure_name(enum layer_exposure exposure)
{
    static const char *const names[LAYER_EXPOSURE_COUNT] = {"default", "autotune", "no_framework"};
    return names[exposure];
}

const char *layer_gap_name(enum layer_gap gap)
{
    static const char *const names[LAYER_GAP_COUNT] = {
        [LAYER_REFUSED] = "refused",
        [LAYER_SKIPPED] = "skipped",
        [LAYER_DEFAULT_NOT_RUN] = "default_not_run",
        [LAYER_AUTOTUNED_NOT_RUN] = "autotuned_not_run",
        [LAYER_OTHERS_SKIPPED] = "others_skipped",
        [LAYER_PRECISION] = "precision",
    };
    return names[gap];
}
