/* A candidate's `state` is its engine config once resolved, and its execution plan once built. */
#include "target/cudnn/backend.h"

#include <stdio.h>
#include <stdlib.h>

enum { NOTES_MAX = 32 };

/* Mode B fits split-K settings to the GPU by capturing an execution on made-up pointers, which in
 * 9.19 are aligned to 128 bytes. If the graph declares more, it silently gives the least settings.
 * No framework declares more than this. */
enum { MODE_B_ALIGN_MAX = 32 };

static descriptor build_graph_for_mode_b(struct backend *backend, struct conv_case conv)
{
    if (conv.align <= MODE_B_ALIGN_MAX)
        return backend->graph;
    conv.align = MODE_B_ALIGN_MAX;
    const struct description description = description_make(&conv);
    return graph_build(&backend->scope, &description, backend->handle);
}

void backend_open_case(struct backend *backend, const struct description *description)
{
    for (int i = 0; i < KNOBS_MAX; i++) {
        if (!backend->knob_choices[i])
            backend->knob_choices[i] =
                descriptor_create(&backend->lasting, CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR);
    }
    struct scope *scope = &backend->scope;
    backend->graph = graph_build(scope, description, backend->handle);
    backend->mode_b_graph = build_graph_for_mode_b(backend, *description->conv);
    backend->engine_count = (int)descriptor_get_integer(
        scope, backend->graph, CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT);
    if (!scope_check(scope, &backend->graph_outcome))
        backend->graph = NULL;
}

void backend_close_case(struct backend *backend)
{
    scope_clear(&backend->scope);
}

static enum build read_build(struct scope *scope, descriptor engine)
{
    cudnnBackendBehaviorNote_t notes[NOTES_MAX];
    int64_t count = descriptor_get(scope, engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE,
                                   CUDNN_TYPE_BEHAVIOR_NOTE, NOTES_MAX, notes);
    for (int64_t i = 0; i < count; i++) {
        if (notes[i] == CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION)
            return BUILD_RUNTIME;
    }
    return BUILD_PRECOMPILED;
}

static uint32_t read_notes(struct scope *scope, descriptor engine)
{
    cudnnBackendNumericalNote_t notes[NOTES_MAX];
    int64_t count = descriptor_get(scope, engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                   CUDNN_TYPE_NUMERICAL_NOTE, NOTES_MAX, notes);
    uint32_t bits = 0;
    for (int64_t i = 0; i < count; i++)
        bits |= (unsigned)notes[i] < NOTES_MAX ? 1U << notes[i] : 0;
    return bits;
}

#define NOTE(name) (1U << CUDNN_NUMERICAL_NOTE_##name)

static struct numerics numerics_of(uint32_t notes)
{
    bool winograd = notes & (NOTE(WINOGRAD) | NOTE(WINOGRAD_TILE_4x4) | NOTE(WINOGRAD_TILE_6x6) |
                             NOTE(WINOGRAD_TILE_13x13));
    bool fft = notes & NOTE(FFT);
    return (struct numerics){
        .algorithm = winograd ? ALGORITHM_WINOGRAD
                     : fft    ? ALGORITHM_FFT
                              : ALGORITHM_DIRECT,
        .algorithm_known = winograd || fft,
        .tensor_core = notes & NOTE(TENSOR_CORE),
        .down_convert = notes & NOTE(DOWN_CONVERT_INPUTS),
        .reduced_reduction = notes & NOTE(REDUCED_PRECISION_REDUCTION),
        .nondeterministic = notes & NOTE(NONDETERMINISTIC),
    };
}

/* Fills in a candidate from its config, and returns the config's engine. */
static descriptor read_config(struct scope *scope, descriptor config, struct candidate *candidate)
{
    descriptor engine = descriptor_create(scope, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    descriptor_get(scope, config, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                   &engine);
    candidate->plan.build = read_build(scope, engine);
    candidate->plan.notes = read_notes(scope, engine);
    candidate->numerics = numerics_of(candidate->plan.notes);
    candidate->state = config;
    return engine;
}

/* Where the knobs do not all fit, the last ones give way to a hash of them all, as in
 * eng9_k2=5_x0badcafe. Such a plan can be found again only in the list that it came from. */
static void name_choice(struct engine_choice choice, struct plan *plan)
{
    if (engine_name_format(&choice, plan))
        return;
    uint64_t hash = 0;
    for (int i = 0; i < choice.knob_count; i++)
        hash = hash_pair(hash_pair(hash, (uint64_t)choice.knobs[i].type),
                         (uint64_t)choice.knobs[i].value);
    char suffix[sizeof "_x0badcafe"];
    snprintf(suffix, sizeof suffix, "_x%08x", (unsigned)hash);
    while (!engine_name_format(&choice, plan) || strlen(plan->name) + sizeof suffix > PLAN_NAME_MAX)
        choice.knob_count--;
    memcpy(plan->name + strlen(plan->name), suffix, sizeof suffix);
}

static void name_config(struct backend *backend, descriptor config, descriptor engine,
                        struct plan *plan)
{
    struct scope *scope = &backend->scope;
    struct engine_choice choice = {
        .index = descriptor_get_integer(scope, engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX)};
    descriptor *knobs = backend->knob_choices;
    int64_t count = descriptor_get(scope, config, CUDNN_ATTR_ENGINECFG_KNOB_CHOICES,
                                   CUDNN_TYPE_BACKEND_DESCRIPTOR, KNOBS_MAX, knobs);
    for (int64_t i = 0; i < count; i++) {
        cudnnBackendKnobType_t type = 0;
        descriptor_get(scope, knobs[i], CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE, 1,
                       &type);
        engine_choice_set(
            &choice, (int)type,
            descriptor_get_integer(scope, knobs[i], CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE));
    }
    name_choice(choice, plan);
}

bool backend_list_ranked(struct backend *backend, enum heuristic_list which,
                         struct candidate_list *list, struct outcome *outcome)
{
    static const cudnnBackendHeurMode_t modes[LIST_COUNT] = {
        [LIST_A] = CUDNN_HEUR_MODE_A,
        [LIST_FALLBACK] = CUDNN_HEUR_MODE_FALLBACK,
        [LIST_B] = CUDNN_HEUR_MODE_B,
    };
    if (!backend->graph) {
        /* That is no fault of mode B's own, and the other lists report it. */
        *outcome = backend->graph_outcome;
        return which == LIST_B;
    }
    struct scope *scope = &backend->scope;
    descriptor heuristic = descriptor_create(scope, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    descriptor_set_child(scope, heuristic, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH,
                         which == LIST_B ? backend->mode_b_graph : backend->graph);
    descriptor_set(scope, heuristic, CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1,
                   &modes[which]);
    if (backend->profile)
        descriptor_set_child(scope, heuristic, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, backend->profile);
    descriptor_finalize(scope, heuristic);

    int64_t count;
    descriptor *configs = descriptor_get_children(scope, heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                                  CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, &count);
    for (int64_t i = 0; i < count; i++) {
        struct candidate candidate = {0};
        descriptor engine = read_config(scope, configs[i], &candidate);
        name_config(backend, configs[i], engine, &candidate.plan);
        if (!scope->status)
            ARRAY_PUSH(&list->candidates, candidate);
    }
    free(configs);
    return scope_check(scope, outcome);
}

int backend_list(const struct backend *backend, struct candidate_list *list)
{
    for (int index = 0; index < backend->engine_count; index++) {
        struct candidate candidate = {0};
        engine_name_format(&(struct engine_choice){.index = index}, &candidate.plan);
        ARRAY_PUSH(&list->candidates, candidate);
    }
    return backend->engine_count;
}

static descriptor open_engine(struct backend *backend, const struct plan *plan,
                              struct engine_choice *choice)
{
    struct scope *scope = &backend->scope;
    if (!engine_name_parse(plan, choice) || choice->index >= backend->engine_count) {
        *choice = (struct engine_choice){0};
        scope->status = CUDNN_STATUS_NOT_SUPPORTED;
    }
    descriptor engine = descriptor_create(scope, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    /* A plan that only mode B lists is to be the same by name as it is from the list. */
    descriptor_set_child(scope, engine, CUDNN_ATTR_ENGINE_OPERATION_GRAPH,
                         plan->lists == 1U << LIST_B ? backend->mode_b_graph : backend->graph);
    descriptor_set_integer(scope, engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, choice->index);
    if (backend->profile)
        descriptor_set_child(scope, engine, CUDNN_ATTR_ENGINE_DEVICEPROP, backend->profile);
    descriptor_finalize(scope, engine);
    return engine;
}

bool backend_list_knobs(struct backend *backend, const struct plan *family,
                        struct knob_ranges *ranges)
{
    struct scope *scope = &backend->scope;
    struct engine_choice choice;
    descriptor engine = open_engine(backend, family, &choice);
    bool same_build = read_build(scope, engine) == family->build;
    int64_t count;
    descriptor *knobs = descriptor_get_children(scope, engine, CUDNN_ATTR_ENGINE_KNOB_INFO,
                                                CUDNN_BACKEND_KNOB_INFO_DESCRIPTOR, &count);
    ranges->count = (int)MIN(count, KNOBS_MAX);
    for (int i = 0; i < ranges->count; i++) {
        cudnnBackendKnobType_t type = 0;
        descriptor_get(scope, knobs[i], CUDNN_ATTR_KNOB_INFO_TYPE, CUDNN_TYPE_KNOB_TYPE, 1, &type);
        int64_t least = descriptor_get_integer(scope, knobs[i], CUDNN_ATTR_KNOB_INFO_MINIMUM_VALUE);
        int64_t most = descriptor_get_integer(scope, knobs[i], CUDNN_ATTR_KNOB_INFO_MAXIMUM_VALUE);
        int64_t step = descriptor_get_integer(scope, knobs[i], CUDNN_ATTR_KNOB_INFO_STRIDE);
        ranges->items[i] = (struct knob_range){(int)type, least, MAX(most, least), MAX(step, 1)};
    }
    free(knobs);
    struct outcome ignored;
    return scope_check(scope, &ignored) && same_build && count > 0;
}

bool backend_resolve(struct backend *backend, struct candidate *candidate, struct outcome *outcome)
{
    struct scope *scope = &backend->scope;
    struct engine_choice choice;
    descriptor engine = open_engine(backend, &candidate->plan, &choice), knobs[KNOBS_MAX];
    enum build wanted = candidate->plan.build;
    candidate->plan.build = read_build(scope, engine);
    if (!scope->status && candidate->one_build && candidate->plan.build != wanted)
        return api_refuse("the engine is of the other build", outcome);
    for (int i = 0; i < choice.knob_count; i++) {
        knobs[i] = descriptor_create(scope, CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR);
        descriptor_set(scope, knobs[i], CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE, 1,
                       &choice.knobs[i].type);
        descriptor_set_integer(scope, knobs[i], CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE,
                               choice.knobs[i].value);
        descriptor_finalize(scope, knobs[i]);
    }
    descriptor config = descriptor_create(scope, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    descriptor_set_child(scope, config, CUDNN_ATTR_ENGINECFG_ENGINE, engine);
    if (choice.knob_count)
        descriptor_set(scope, config, CUDNN_ATTR_ENGINECFG_KNOB_CHOICES,
                       CUDNN_TYPE_BACKEND_DESCRIPTOR, choice.knob_count, knobs);
    descriptor_finalize(scope, config);
    if (!scope->status)
        read_config(scope, config, candidate);
    return scope_check(scope, outcome);
}

bool backend_build(struct backend *backend, struct candidate *candidate, struct outcome *outcome)
{
    struct scope *scope = &backend->scope;
    descriptor plan = descriptor_create(scope, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    if (backend->profile)
        descriptor_set_child(scope, plan, CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, backend->profile);
    else
        descriptor_set(scope, plan, CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, 1,
                       &backend->handle);
    if (candidate->saved)
        descriptor_set(scope, plan, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                       (int64_t)candidate->saved->length, candidate->saved->data);
    else
        descriptor_set_child(scope, plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG,
                             candidate->state);
    descriptor_finalize(scope, plan);
    int64_t bytes = descriptor_get_integer(scope, plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE);
    candidate->workspace_bytes =
        bytes < 0 ? INT64_MAX : bytes; /* a size_t, as a caller would pass it on */
    candidate->state = plan;
    return scope_check(scope, outcome);
}

bool backend_save(struct backend *backend, const struct candidate *candidate, struct text *saved,
                  struct outcome *outcome)
{
    descriptor_get_text(&backend->scope, candidate->state,
                        CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, saved);
    return scope_check(&backend->scope, outcome);
}

bool backend_execute(struct backend *backend, const struct candidate *candidate,
                     const struct problem *problem, void *workspace, struct outcome *outcome)
{
    struct scope scope = {.api = backend->scope.api};
    descriptor pack = graph_bind(&scope, problem, workspace);
    if (!scope.status)
        scope.status = scope.api->BackendExecute(backend->handle, candidate->state, pack);
    bool executed = scope_check(&scope, outcome);
    scope_clear(&scope);
    free(scope.owned.items);
    return executed;
}
