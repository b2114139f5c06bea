/* Plans of the backend interface: engines with their knobs. */
#pragma once

#include "spec/engine_name.h"
#include "target/cudnn/graph.h"

struct backend {
    /* One of these two says which device plans are for. Only a handle can execute them. */
    cudnnHandle_t handle;
    descriptor profile;

    /* Room to read a config's knobs into; cuDNN will not say beforehand how many there are. */
    struct scope lasting;
    descriptor knob_choices[KNOBS_MAX];

    struct scope scope; /* everything of the current case */
    descriptor graph;
    descriptor mode_b_graph;      /* the same, declaring no more alignment than a framework does */
    struct outcome graph_outcome; /* why there is no graph, if there is none */
    int engine_count;
};

/* As in struct library_table. */
void backend_open_case(struct backend *backend, const struct description *description);
void backend_close_case(struct backend *backend);
bool backend_list_ranked(struct backend *backend, enum heuristic_list which,
                         struct candidate_list *list, struct outcome *outcome);
int backend_list(const struct backend *backend, struct candidate_list *list);
bool backend_list_knobs(struct backend *backend, const struct plan *family,
                        struct knob_ranges *ranges);
bool backend_resolve(struct backend *backend, struct candidate *candidate, struct outcome *outcome);
bool backend_build(struct backend *backend, struct candidate *candidate, struct outcome *outcome);
bool backend_save(struct backend *backend, const struct candidate *candidate, struct text *saved,
                  struct outcome *outcome);
bool backend_execute(struct backend *backend, const struct candidate *candidate,
                     const struct problem *problem, void *workspace, struct outcome *outcome);
