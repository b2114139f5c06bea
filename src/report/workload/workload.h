/* A workload: the networks among a run's cases, and what became of each of their layers. Pure.
 *
 * A layer is a convolution: the cases that differ only in their op and their kind of data. Several
 * networks may share one. A workload describes one run, and in a diff also knows the run before. */
#pragma once

#include "base/interner.h"
#include "base/text.h"
#include "spec/operation.h"
#include "store/case_record.h"

/* Who meets a failure, worst first. */
enum layer_exposure {
    LAYER_BY_DEFAULT,   /* a framework, with none of its settings changed */
    LAYER_AUTOTUNING,   /* a framework whose autotuner finds that plan the fastest */
    LAYER_NO_FRAMEWORK, /* only a program that chooses its plans by itself */
    LAYER_EXPOSURE_COUNT,
};

/* What a run did not check of a layer. */
enum layer_gap {
    LAYER_REFUSED,         /* by every plan */
    LAYER_SKIPPED,         /* a plan that a framework takes was skipped or out of memory */
    LAYER_DEFAULT_NOT_RUN, /* as when the run was cut short, or --plans left it out */
    LAYER_AUTOTUNED_NOT_RUN,
    LAYER_OTHERS_SKIPPED,
    LAYER_PRECISION, /* its default plan was judged on exact data alone */
    LAYER_GAP_COUNT,
};

/* The failures of a layer that have one operation, exposure and defect. */
struct layer_failure {
    struct conv_case conv; /* these three are of the first */
    struct plan plan;
    enum status status;
    enum layer_exposure exposure;
    struct framework_uses uses; /* of them all */
    char *defect;               /* NULL if it has none */
    int64_t trials;
    bool is_new; /* the earlier run judged that case, and had no failure so exposed */
};

struct layer_time {
    double us; /* 0: not timed */
    double spread_us;
};

/* One op of a layer. Each fused form of it is another. */
struct layer_op {
    struct conv_case conv; /* with data=exact */
    bool present;
    unsigned gaps;                        /* a bit for each layer_gap */
    bool default_judged;                  /* on any data */
    bool precision_judged;                /* the default plan, on real data */
    struct layer_time time, earlier_time; /* of the default plan */
};

struct workload_layer {
    struct conv_case conv; /* the bare convolution, with op=fwd and data=exact */
    ARRAY(struct layer_op) ops;
    ARRAY(struct layer_failure) failures;
    int64_t judged; /* trials */
};

struct network_layer {
    size_t layer;           /* its index in the workload */
    struct interner labels; /* its names in this network; may be empty */
};

struct network {
    const char *name;
    ARRAY(struct network_layer) layers;
    struct interner layer_numbers; /* private */
};

/* How a network's two times compare. */
struct time_rules {
    bool comparable; /* both runs were timed by one method */
    double drift;    /* the share by which a total may move from one run to the next */
    double floor_us; /* and the amount */
};

/* All zeros is a run without networks. Release with workload_free. */
struct workload {
    ARRAY(struct network) networks;
    ARRAY(struct workload_layer) layers;
    ARRAY(struct conv_case) cases; /* of all the layers */
    bool is_users;                 /* some network is a file, and not one of a list like `models` */
    bool has_earlier;
    struct time_rules time_rules; /* with `has_earlier` */

    struct interner network_names, layer_keys, case_keys; /* private */
};

/* `label` may be empty. */
void workload_add_layer(struct workload *workload, const char *network, const char *label,
                        const struct conv_case *conv);

/* Names the defect of a failing trial, or returns NULL. The name need last only until the next
 * call.
 */
struct defect_namer {
    const char *(*name)(void *context, const struct conv_case *conv,
                        const struct recorded_trial *trial);
    void *context;
};

/* Once for each of `cases`. `earlier` is NULL unless the workload `has_earlier`. */
void workload_add_results(struct workload *workload, const struct conv_case *conv,
                          const struct case_record *record, const struct case_record *earlier,
                          struct defect_namer namer);

/* Takes account of a --plans that the stored jobs do not show. */
void workload_narrow(struct workload *workload, const struct rule_list *plans);
void workload_free(struct workload *workload);

/* A `defect` of NULL asks whether it has none. */
bool layer_failure_is_of(const struct layer_failure *failure, const char *defect);

/* The first of its ops that has the gap, or NULL. */
const struct layer_op *layer_find_gap(const struct workload_layer *layer, enum layer_gap gap);

/* That of its worst failure; LAYER_EXPOSURE_COUNT if it has none. */
enum layer_exposure layer_worst(const struct workload_layer *layer);

/* In JSON. */
const char *layer_exposure_name(enum layer_exposure exposure);
const char *layer_gap_name(enum layer_gap gap);
