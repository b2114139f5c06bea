#include "defect/exposure.h"

#include "spec/framework.h"

/* XLA chooses layouts by the GPU. This is that of the GPUs on which the defects were seen. */
enum { COMPUTE_CAPABILITY = 90 };

struct layer layer_of(const struct conv_case *conv, int only)
{
    struct layer layer = {.given = *conv, .forms = {*conv, *conv}};
    struct conv_case *own = &layer.forms[0], *other = &layer.forms[1];
    own->data = other->data = DATA_REAL;
    other->layout = other->wlayout = other->ylayout =
        conv->layout == LAYOUT_NCHW ? LAYOUT_NHWC : LAYOUT_NCHW;
    for (enum framework framework = 0; framework < FRAMEWORK_COUNT; framework++) {
        if ((only != FRAMEWORK_ANY && only != (int)framework) ||
            !framework_sends(framework, own, 0))
            layer.form_sent[framework] = -1;
        else
            layer.form_sent[framework] = !framework_sends(framework, own, COMPUTE_CAPABILITY) &&
                                         framework_sends(framework, other, COMPUTE_CAPABILITY);
    }
    return layer;
}

/* A defect whose trigger could not be learned is known to hold its witness, and nothing more. */
static bool in_trigger(const struct defect *defect, const struct subject *subject)
{
    if (defect_trigger_is_known(defect))
        return rule_match(&defect->trigger, subject) != MATCH_NO;
    struct conv_case witness = defect->witness;
    witness.data = subject->conv->data;
    witness.dataseed = subject->conv->dataseed;
    return witness.rank > 0 && case_equal(&witness, subject->conv);
}

static bool case_lies_in(const struct defect *defect, const struct conv_case *conv,
                         const int *version)
{
    const struct subject subject = {.conv = conv, .cudnn_version = version};
    if (!in_trigger(defect, &subject))
        return false;
    for (size_t i = 0; i < defect->sites.count; i++) {
        const struct site *site = &defect->sites.items[i];
        if (site->op == conv->op && site->graph == case_graph(conv) &&
            rule_match(&site->rule, &subject) != MATCH_NO)
            return true;
    }
    return false;
}

/* A layer's own numbers are of neither kind. A trigger's `data` only says which kind shows the
 * defect, as small integers show an error that the bound on real data allows. */
static bool lies_in(const struct defect *defect, const struct conv_case *conv, const int *version)
{
    struct conv_case exact = *conv;
    exact.data = DATA_EXACT;
    return case_lies_in(defect, conv, version) || case_lies_in(defect, &exact, version);
}

static enum framework_use use_by(const struct defect *defect, enum framework framework,
                                 const struct conv_case *conv, const int *version)
{
    const struct subject subject = {.conv = conv, .cudnn_version = version};
    uint8_t use = USE_NONE;
    for (size_t i = 0; i < defect->frameworks.count; i++) {
        const struct framework_reach *reach = &defect->frameworks.items[i];
        if (reach->uses.by[framework] > use && rule_match(&reach->rule, &subject) != MATCH_NO)
            use = reach->uses.by[framework];
    }
    return (enum framework_use)use;
}

static enum likelihood likelihood_of(enum framework framework, enum framework_use use)
{
    if (use == USE_DEFAULT)
        return LIKELIHOOD_DEFAULT_PLAN;
    return framework_runs_by_default(framework, use) ? LIKELIHOOD_DEFAULT_AUTOTUNE
                                                     : LIKELIHOOD_OPTIONAL_AUTOTUNE;
}

struct exposure defect_exposure(const struct defect *defect, const struct layer *layer,
                                const int *version)
{
    bool inside = lies_in(defect, &layer->forms[0], version);
    struct exposure exposure = {.likelihood = inside ? LIKELIHOOD_OTHER_PLANS : LIKELIHOOD_OUTSIDE};
    int shown = 0;
    for (enum framework framework = 0; framework < FRAMEWORK_COUNT; framework++) {
        int form = layer->form_sent[framework];
        if (form < 0 || (form == 0 && !inside))
            continue;
        const struct conv_case *sent = &layer->forms[form];
        enum framework_use use = use_by(defect, framework, sent, version);
        if (use == USE_NONE || (form > 0 && !lies_in(defect, sent, version)))
            continue;
        exposure.uses.by[framework] = (uint8_t)use;
        if (likelihood_of(framework, use) > exposure.likelihood) {
            exposure.likelihood = likelihood_of(framework, use);
            shown = form;
        }
    }
    if (exposure.likelihood != LIKELIHOOD_OUTSIDE) {
        exposure.conv = layer->forms[shown];
        exposure.conv.data = layer->given.data;
        if (!case_lies_in(defect, &exposure.conv, version))
            exposure.conv.data = layer->given.data == DATA_REAL ? DATA_EXACT : DATA_REAL;
        if (!case_validate(&exposure.conv, &(struct error){0})) /* a factor needs real data */
            exposure.conv.data = DATA_REAL;
    }
    return exposure;
}
