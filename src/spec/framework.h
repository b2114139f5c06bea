/* The frameworks that call cuDNN: which cases each sends, and how it chooses among plans. Pure. */
#pragma once

#include "base/text.h"
#include "spec/case.h"
#include "spec/plan.h"

/* How a program takes plans from the library's heuristic lists. */
struct chooser {
    enum heuristic_list lists[LIST_COUNT]; /* in the order in which it tries them */
    int list_count;
    bool drops_down_convert;  /* it leaves out plans noted DOWN_CONVERT_INPUTS */
    bool fallback_if_no_plan; /* it reads LIST_FALLBACK only if no plan of the others builds */
    int autotuned;            /* its autotuner runs this many, the default included; 1 for none */
    bool survives_errors;     /* after any error from its default, it goes on to the next plan */
};

/* The frameworks' choosers, and then one more that defines REACH_DEFAULT. */
enum { CHOOSER_COUNT = FRAMEWORK_COUNT + 1 };

struct framework_traits {
    const char *title; /* "ONNX Runtime" */
    struct chooser chooser;
    bool autotunes_by_default;
    bool reads_errata; /* the file that CUDNN_ERRATA_JSON_FILE names */
};

const struct framework_traits *framework_traits(enum framework framework);

/* NULL if the framework hands cuDNN the case as it stands. Otherwise what it does instead, to
 * follow its title: "pads the input itself". XLA rearranges a layer to suit the GPU, so give a
 * `compute_capability`, such as 90, to ask about this very case, and 0 to ask whether the layer
 * gets to cuDNN in any arrangement. */
const char *framework_obstacle(enum framework framework, const struct conv_case *conv,
                               int compute_capability);

static inline bool framework_sends(enum framework framework, const struct conv_case *conv,
                                   int compute_capability)
{
    return !framework_obstacle(framework, conv, compute_capability);
}

/* Whether it computes the layer another way if cuDNN has no plan for it: ONNX Runtime without the
 * epilogue, and recent XLA in bf16 rather than fp8. */
bool framework_falls_back(enum framework framework, const struct conv_case *conv);

/* Whether a program that changes no setting of the framework runs a plan of that use. */
bool framework_runs_by_default(enum framework framework, enum framework_use use);

/* Appends, for example, "PyTorch and XLA by default; ONNX Runtime when autotuning". Returns false,
 * and appends nothing, if no framework has a use for the plan. */
bool framework_uses_describe(const struct framework_uses *uses, struct text *text);
