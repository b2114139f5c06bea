#include "report/audit/audit.h"

#include "report/common/commands.h"
#include "report/common/observation.h"

#include <stdlib.h>

enum { MINOR_VERSION = 100, VERSIONS_AROUND = 30000 };

static bool is_listed(const defect_list *defects, int version)
{
    for (size_t i = 0; i < defects->count; i++)
        if (defect_lists_version(&defects->items[i], version))
            return true;
    return false;
}

/* That no defect lists a version means that it was not tried, and not that it has none. */
static void choose_versions(struct audit *audit)
{
    int asked = audit->options->version;
    if (asked && is_listed(audit->defects, asked))
        audit->versions[audit->version_count++] = asked;
    if (!asked || audit->version_count)
        return;
    for (int step = -MINOR_VERSION; step <= MINOR_VERSION; step += 2 * MINOR_VERSION) {
        int version = asked - asked % MINOR_VERSION;
        while (abs(version - asked) < VERSIONS_AROUND && !is_listed(audit->defects, version))
            version += step;
        if (is_listed(audit->defects, version))
            audit->versions[audit->version_count++] = version;
    }
}

struct audit audit_begin(const defect_list *defects, const struct audit_options *options)
{
    struct audit audit = {options, defects,
                          .findings = memory_allocate(defects->count + 1, sizeof *audit.findings)};
    for (size_t i = 0; i < defects->count; i++)
        audit.findings[i].defect = &defects->items[i];
    choose_versions(&audit);
    return audit;
}

void audit_begin_layer(struct audit *audit, const char *label)
{
    audit->layers++;
    audit->label = label;
}

/* Positive if `a` is the likelier to show the defect. Most is known of the op of its witness. */
static int compare_exposures(const struct defect *defect, const struct exposure *a,
                             const struct exposure *b)
{
    if (a->likelihood != b->likelihood)
        return (int)a->likelihood - (int)b->likelihood;
    enum operation known = case_operation(&defect->witness);
    int order = (case_operation(&a->conv) == known) - (case_operation(&b->conv) == known);
    return order ? order : case_compare_size(&b->conv, &a->conv);
}

static void add_exposure(struct audit *audit, struct audit_finding *finding,
                         struct exposure exposure)
{
    bool by_default = likelihood_is_default(exposure.likelihood);
    finding->by_default |= by_default;
    finding->has_layers = true;
    if (by_default && audit->last_layer_met != audit->layers) {
        audit->last_layer_met = audit->layers;
        audit->layers_met++;
    }
    if (!by_default && !audit->options->all)
        return;
    size_t count = finding->hits.count;
    if (count == 0 || finding->hits.items[count - 1].layer != audit->layers) {
        ARRAY_PUSH(&finding->hits, (struct audit_hit){audit->layers, audit->label, exposure});
        return;
    }
    struct exposure *kept = &finding->hits.items[count - 1].exposure;
    framework_uses_join(&exposure.uses, &kept->uses);
    if (compare_exposures(finding->defect, &exposure, kept) > 0)
        *kept = exposure;
    kept->uses = exposure.uses;
}

static bool is_met_by_default(const struct audit *audit, const struct defect *defect,
                              const struct layer *layer)
{
    bool met = false;
    for (size_t v = 0; v < MAX(audit->version_count, 1); v++)
        met |= likelihood_is_default(
            defect_exposure(defect, layer, audit->version_count ? &audit->versions[v] : NULL)
                .likelihood);
    return met;
}

/* XLA fuses a bias, a residual or a ReLU that follows a layer. A bare case does not say whether one
 * does, so what its fused forms would meet is noted, and is no verdict. */
static void add_fused_forms(struct audit *audit, const struct conv_case *bare)
{
    static const struct {
        enum residual residual;
        enum activation activation;
    } forms[] = {{RESIDUAL_NONE, ACTIVATION_NONE},
                 {RESIDUAL_INPLACE, ACTIVATION_RELU},
                 {RESIDUAL_SEPARATE, ACTIVATION_NONE},
                 {RESIDUAL_SEPARATE, ACTIVATION_RELU}};
    for (size_t f = 0; f < COUNT_OF(forms); f++) {
        struct conv_case fused = *bare;
        fused.bias = 1;
        fused.residual = forms[f].residual;
        fused.zscale = fused.residual == RESIDUAL_INPLACE ? 0 : 1;
        fused.activation = forms[f].activation;
        fused.midtype = fused.dtype == DTYPE_F64 ? DTYPE_F64 : DTYPE_F32;
        const struct layer layer = layer_of(&fused, FRAMEWORK_XLA);
        if (layer.form_sent[FRAMEWORK_XLA] < 0)
            continue;
        audit->layers_bare += audit->last_layer_bare != audit->layers;
        audit->last_layer_bare = audit->layers;
        for (size_t i = 0; i < audit->defects->count; i++) {
            const struct defect *defect = &audit->defects->items[i];
            if (defect_operations(defect) >> OPERATION_FUSED & 1)
                audit->findings[i].met_if_fused |= is_met_by_default(audit, defect, &layer);
        }
    }
}

void audit_add_case(struct audit *audit, const struct conv_case *conv)
{
    const struct layer layer = layer_of(conv, audit->options->framework);
    audit->cases++;
    if (case_operation(conv) == OPERATION_FWD && layer.form_sent[FRAMEWORK_XLA] >= 0)
        add_fused_forms(audit, conv);
    for (size_t i = 0; i < audit->defects->count; i++) {
        for (size_t v = 0; v < MAX(audit->version_count, 1); v++) {
            struct exposure exposure =
                defect_exposure(&audit->defects->items[i], &layer,
                                audit->version_count ? &audit->versions[v] : NULL);
            if (exposure.likelihood != LIKELIHOOD_OUTSIDE)
                add_exposure(audit, &audit->findings[i], exposure);
        }
    }
}

void audit_free(struct audit *audit)
{
    for (size_t i = 0; i < audit->defects->count; i++)
        free(audit->findings[i].hits.items);
    free(audit->findings);
    *audit = (struct audit){0};
}

bool audit_covers_version(const struct audit *audit)
{
    return !audit->options->version || is_listed(audit->defects, audit->options->version);
}

void audit_append_check(const struct audit_finding *finding, struct text *text)
{
    const struct defect *defect = finding->defect;
    const struct exposure *best = &finding->hits.items[0].exposure;
    for (size_t i = 1; i < finding->hits.count; i++)
        if (compare_exposures(defect, &finding->hits.items[i].exposure, best) > 0)
            best = &finding->hits.items[i].exposure;
    text_append(text, "convfuzz check ");
    case_describe(&best->conv, text);
    /* A check tries no knob setting of its own accord. */
    if (rule_reads(&defect->trigger, SUBJECT_PLAN) &&
        case_operation(&best->conv) == case_operation(&defect->witness)) {
        text_append(text, " --plans ");
        text_append_shell_word(text, defect->plan.name);
    }
    commands_append_fence(text, defect_needs_fence(defect));
}
