/* The backend interface. A descriptor takes a copy of each one that it is given. */
#include "mock.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KNOB_TYPES = 44, ARGUMENTS_MAX = 8 };
enum { FULL_PRECISION_MATH = 10 }; /* a note of cuDNN 9.29 */

#define PROFILE "{\"deviceName\": \"Mock GPU\"}"
#define NOTE(name) (1U << CUDNN_NUMERICAL_NOTE_##name)
#define KNOB(type) ((uint64_t)1 << (type))

/* A knob takes 1, 3 or 5. Knob 2 also offers 7, which is refused. */
static const struct engine {
    uint64_t knobs;
    unsigned notes;
    bool runtime, channels_last_only;
} engines[] = {
    [0] = {0},
    [1] = {.notes = NOTE(STRICT_NAN_PROP) | 1U << FULL_PRECISION_MATH},
    [2] = {.notes = NOTE(TENSOR_CORE), .knobs = KNOB(2)},
    [3] = {.notes = NOTE(TENSOR_CORE) | NOTE(DOWN_CONVERT_INPUTS)},
    [4] = {.notes = NOTE(FFT)},
    [5] = {.knobs = KNOB(2), .runtime = true, .channels_last_only = true},
    [6] = {.notes = NOTE(WINOGRAD) | NOTE(WINOGRAD_TILE_4x4) | NOTE(REDUCED_PRECISION_REDUCTION)},
    [7] = {.channels_last_only = true},
    [8] = {.knobs = KNOB(KNOB_TYPES) - 1},
    [9] = {.notes = NOTE(NONDETERMINISTIC), .knobs = KNOB(2) | KNOB(13)},
};

static const struct list {
    const char *name, *variable, *plans;
} lists[CUDNN_HEUR_MODES_COUNT] = {
    [CUDNN_HEUR_MODE_A] = {"A", "MOCK_A", "eng2_k2=1 eng2_k2=3 eng1"},
    [CUDNN_HEUR_MODE_B] = {"B", "MOCK_B", "eng2_k2=5 eng2_k2=1"},
    [CUDNN_HEUR_MODE_FALLBACK] = {"fallback", "MOCK_FALLBACK", "eng0 eng1"},
};

/* One struct for every type of descriptor, each of which uses a few of its members. */
struct descriptor {
    cudnnBackendDescriptorType_t type;
    bool finalized;
    struct mock_tensor tensor;
    struct mock_window window;
    struct mock_node node;
    cudnnBackendKnobType_t knob_type;
    int64_t knob_value;
    bool from_json, from_profile; /* of a plan */
    cudnnBackendHeurMode_t list;
    int64_t ids[ARGUMENTS_MAX];
    char *pointers[ARGUMENTS_MAX], *workspace;

    /* What each step from an operation to a plan hands to the next. */
    struct chain {
        struct mock_problem problem;
        int64_t engine;
        int64_t knobs[KNOB_TYPES]; /* 0: not set */
    } chain;
};

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                           cudnnBackendDescriptor_t *created)
{
    struct descriptor *descriptor = *created = calloc(1, sizeof *descriptor);
    descriptor->type = type;
    descriptor->node =
        (struct mock_node){.function = {.reduces = type == CUDNN_BACKEND_REDUCTION_DESCRIPTOR,
                                        .upper_clip = INFINITY,
                                        .elu_alpha = 1},
                           .alpha1 = 1,
                           .alpha2 = 1};
    descriptor->chain.problem.output =
        type == CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR           ? Y
        : type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR ? W
                                                                                 : X;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor)
{
    free(descriptor);
    return CUDNN_STATUS_SUCCESS;
}

static void set_operation(struct mock_problem *problem, cudnnBackendAttributeName_t name,
                          cudnnBackendAttributeType_t type, const void *values)
{
#define OP(suffix) CUDNN_ATTR_OPERATION_CONVOLUTION_##suffix
    static const cudnnBackendAttributeName_t names[3][6] = {
        [X] = {OP(BWD_DATA_DX), OP(BWD_DATA_W), OP(BWD_DATA_DY), OP(BWD_DATA_CONV_DESC),
               OP(BWD_DATA_ALPHA), OP(BWD_DATA_BETA)},
        [W] = {OP(BWD_FILTER_X), OP(BWD_FILTER_DW), OP(BWD_FILTER_DY), OP(BWD_FILTER_CONV_DESC),
               OP(BWD_FILTER_ALPHA), OP(BWD_FILTER_BETA)},
        [Y] = {OP(FORWARD_X), OP(FORWARD_W), OP(FORWARD_Y), OP(FORWARD_CONV_DESC),
               OP(FORWARD_ALPHA), OP(FORWARD_BETA)},
    };
    for (int i = 0; i < 6; i++) {
        if (name != names[problem->output][i])
            continue;
        if (i < 3)
            problem->tensors[i] = (*(struct descriptor *const *)values)->tensor;
        else if (i == 3)
            problem->window = (*(struct descriptor *const *)values)->window;
        else
            *(i == 4 ? &problem->alpha : &problem->beta) =
                type == CUDNN_TYPE_DOUBLE ? *(const double *)values : *(const float *)values;
    }
}

static void set_node(struct mock_node *node, cudnnBackendAttributeName_t name,
                     cudnnBackendAttributeType_t type, const void *values)
{
    const struct {
        cudnnBackendAttributeName_t name;
        double *place;
    } reals[] = {
        {CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, &node->function.upper_clip},
        {CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE, &node->function.slope},
        {CUDNN_ATTR_POINTWISE_ELU_ALPHA, &node->function.elu_alpha},
        {CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, &node->alpha1},
        {CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, &node->alpha2},
    };
    for (int i = 0; i < LENGTH(reals); i++)
        if (reals[i].name == name)
            *reals[i].place =
                type == CUDNN_TYPE_DOUBLE ? *(const double *)values : *(const float *)values;
    if (type != CUDNN_TYPE_BACKEND_DESCRIPTOR)
        return;
    const struct descriptor *child = *(struct descriptor *const *)values;
    if (name == CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR ||
        name == CUDNN_ATTR_OPERATION_REDUCTION_DESC)
        node->function = child->node.function;
    if (name == CUDNN_ATTR_OPERATION_POINTWISE_XDESC ||
        name == CUDNN_ATTR_OPERATION_REDUCTION_XDESC)
        node->x = child->tensor;
    if (name == CUDNN_ATTR_OPERATION_POINTWISE_BDESC)
        node->b = child->tensor;
    if (name == CUDNN_ATTR_OPERATION_POINTWISE_YDESC ||
        name == CUDNN_ATTR_OPERATION_REDUCTION_YDESC)
        node->y = child->tensor;
}

static void trace_list(const char *name, const int64_t *values, int64_t count)
{
    mock_trace("[%s", name);
    for (int64_t i = 0; i < count; i++)
        mock_trace(" %lld", (long long)values[i]);
    mock_trace("]\n");
}

static void set_numbers(struct descriptor *descriptor, cudnnBackendAttributeName_t name,
                        cudnnBackendAttributeType_t type, int64_t count, const void *values)
{
    const struct {
        cudnnBackendAttributeName_t name;
        void *place;
        const char *label;
    } places[] = {
        {CUDNN_ATTR_TENSOR_DIMENSIONS, descriptor->tensor.size, "size"},
        {CUDNN_ATTR_TENSOR_STRIDES, descriptor->tensor.stride, "strides"},
        {CUDNN_ATTR_TENSOR_DATA_TYPE, &descriptor->tensor.type, NULL},
        {CUDNN_ATTR_TENSOR_UNIQUE_ID, &descriptor->tensor.id, NULL},
        {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, &descriptor->tensor.alignment, NULL},
        {CUDNN_ATTR_TENSOR_IS_VIRTUAL, &descriptor->tensor.is_virtual, NULL},
        {CUDNN_ATTR_POINTWISE_MODE, &descriptor->node.function.mode, NULL},
        {CUDNN_ATTR_POINTWISE_MATH_PREC, &descriptor->node.function.type, NULL},
        {CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, &descriptor->node.function.nan, NULL},
        {CUDNN_ATTR_REDUCTION_OPERATOR, &descriptor->node.function.mode, NULL},
        {CUDNN_ATTR_REDUCTION_COMP_TYPE, &descriptor->node.function.type, NULL},
        {CUDNN_ATTR_CONVOLUTION_COMP_TYPE, &descriptor->window.compute, NULL},
        {CUDNN_ATTR_CONVOLUTION_CONV_MODE, &descriptor->window.mode, NULL},
        {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, descriptor->window.pad, "pad"},
        {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, NULL, "pad after"},
        {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, descriptor->window.stride, "stride"},
        {CUDNN_ATTR_CONVOLUTION_DILATIONS, descriptor->window.dilation, "dilation"},
        {CUDNN_ATTR_ENGINEHEUR_MODE, &descriptor->list, NULL},
        {CUDNN_ATTR_ENGINE_GLOBAL_INDEX, &descriptor->chain.engine, "engine"},
        {CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, &descriptor->knob_type, NULL},
        {CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, &descriptor->knob_value, "knob value"},
        {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, descriptor->ids, NULL},
        {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, (void *)descriptor->pointers, NULL},
        {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, (void *)&descriptor->workspace, NULL},
    };
    size_t each = type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_VOID_PTR ? 8
                  : type == CUDNN_TYPE_BOOLEAN                            ? 1
                                                                          : 4;
    for (int i = 0; i < LENGTH(places); i++) {
        if (places[i].name == name && places[i].place)
            memcpy(places[i].place, values, (size_t)count * each);
        if (places[i].name == name && places[i].label)
            trace_list(places[i].label, values, count);
    }
    if (name == CUDNN_ATTR_TENSOR_DIMENSIONS)
        descriptor->tensor.dims = (int)count;
    if (name == CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE)
        mock_trace("[knob %d]\n", descriptor->knob_type);
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t target,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count,
                                       const void *values)
{
    struct descriptor *descriptor = target, *const *children = values;
    for (int64_t i = 0; type == CUDNN_TYPE_BACKEND_DESCRIPTOR && i < count; i++) {
        if (!children[i] || !children[i]->finalized)
            return mock_refuse(CUDNN_STATUS_BAD_PARAM, "a descriptor is not finalized");
    }
    switch (name) {
    case CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION:
        return strcmp(values, PROFILE) == 0 ? mock_step("read profile", "")
                                            : mock_refuse(CUDNN_STATUS_BAD_PARAM, "no profile");
    case CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP:
        descriptor->from_profile = true;
        break;
    case CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION:
        if (count != (int64_t)sizeof descriptor->chain)
            return mock_refuse(CUDNN_STATUS_BAD_PARAM, "no plan");
        memcpy(&descriptor->chain, values, sizeof descriptor->chain);
        descriptor->from_json = true;
        break;
    case CUDNN_ATTR_OPERATIONGRAPH_OPS: /* the convolution must come first */
        descriptor->chain = children[0]->chain;
        descriptor->chain.problem.node_count = (int)count - 1;
        for (int64_t i = 1; i < count; i++)
            descriptor->chain.problem.nodes[i - 1] = children[i]->node;
        break;
    case CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH:
    case CUDNN_ATTR_ENGINE_OPERATION_GRAPH:
    case CUDNN_ATTR_ENGINECFG_ENGINE:
    case CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG:
        descriptor->chain = children[0]->chain;
        break;
    case CUDNN_ATTR_ENGINECFG_KNOB_CHOICES:
        trace_list("knobs", &count, 1);
        for (int64_t i = 0; i < count; i++) {
            if ((unsigned)children[i]->knob_type >= KNOB_TYPES || children[i]->knob_value == 0)
                return mock_refuse(CUDNN_STATUS_BAD_PARAM, "no such knob");
            descriptor->chain.knobs[children[i]->knob_type] = children[i]->knob_value;
        }
        break;
    default:
        set_numbers(descriptor, name, type, count, values);
        set_operation(&descriptor->chain.problem, name, type, values);
        set_node(&descriptor->node, name, type, values);
    }
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t check_config(struct chain *chain)
{
    if (chain->engine < 0 || chain->engine >= LENGTH(engines))
        return mock_refuse(CUDNN_STATUS_BAD_PARAM, "no such engine");
    const struct engine *engine = &engines[chain->engine];
    snprintf(chain->problem.plan, sizeof chain->problem.plan, "eng%d", (int)chain->engine);
    if (engine->channels_last_only && chain->problem.tensors[X].stride[1] != 1)
        return mock_refuse(CUDNN_STATUS_NOT_SUPPORTED_LAYOUT, "x is not channels-last");
    for (int type = 0; type < KNOB_TYPES; type++) {
        int64_t value = chain->knobs[type];
        if (value && (!(engine->knobs & KNOB(type)) || value % 2 != 1 || value >= 7))
            return mock_refuse(CUDNN_STATUS_NOT_SUPPORTED, "a knob does not apply");
    }
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t finalize_plan(const struct descriptor *plan)
{
    const char *family = plan->chain.problem.plan;
    if (plan->from_json)
        return mock_step("load", family);
    while (mock_fault("endless build", family))
        pause();
    if (plan->from_profile && mock_fault("kill helper", family))
        raise(SIGKILL);
    cudnnStatus_t status = mock_step(plan->from_profile ? "helper build" : "worker build", family);
    return status ? status : mock_step("build", family);
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t target)
{
    struct descriptor *descriptor = target;
    cudnnBackendDescriptorType_t type = descriptor->type;
    bool is_engine = type == CUDNN_BACKEND_ENGINE_DESCRIPTOR,
         is_plan = type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR;
    cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
    if (type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
        status = mock_step("graph", "");
    bool spared =
        descriptor->list == CUDNN_HEUR_MODE_B && descriptor->chain.problem.tensors[X].size[0] == 1;
    if (type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR && !spared)
        status = mock_step("list", lists[descriptor->list].name);
    if (is_engine || is_plan)
        status = check_config(&descriptor->chain);
    if ((is_engine || is_plan) && !status)
        status = is_plan ? finalize_plan(descriptor)
                         : mock_step("engine", descriptor->chain.problem.plan);
    if (type == CUDNN_BACKEND_ENGINECFG_DESCRIPTOR)
        status = mock_step("config", descriptor->chain.problem.plan);
    if (type == CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR)
        status = mock_step("profile", "");
    descriptor->finalized = !status;
    return status;
}

/* Fills in configs from the names in a list, and returns how many it has. As in cuDNN, mode B gives
 * the least settings for a graph that declares more alignment than its own pointers have. */
static int64_t get_list(const struct descriptor *heuristic, int64_t room,
                        struct descriptor **configs)
{
    const struct list *list = &lists[heuristic->list];
    bool least =
        heuristic->list == CUDNN_HEUR_MODE_B && heuristic->chain.problem.tensors[X].alignment > 128;
    char *at = getenv(list->variable);
    int64_t count = 0;
    for (at = at ? at : (char *)list->plans; (at = strstr(at, "eng")); count++) {
        struct chain chain = heuristic->chain;
        chain.engine = strtol(at + 3, &at, 10);
        while (*at == '_') {
            long type = strtol(at + 2, &at, 10);
            long value = strtol(at + 1, &at, 10);
            chain.knobs[type] = least ? 1 : value;
        }
        if (count < room) {
            configs[count]->chain = chain;
            configs[count]->finalized = true;
        }
    }
    return count;
}

/* Lists the knobs that are set, or with `possible` all that the engine has, last first. */
static int64_t get_knobs(const struct chain *chain, bool possible, int64_t room,
                         struct descriptor **knobs)
{
    int64_t count = 0;
    for (int type = KNOB_TYPES; type-- > 0;) {
        if (possible ? !(engines[chain->engine].knobs & KNOB(type)) : !chain->knobs[type])
            continue;
        if (count < room) {
            knobs[count]->knob_type = (cudnnBackendKnobType_t)type;
            knobs[count]->knob_value = chain->knobs[type];
        }
        count++;
    }
    return count;
}

static int64_t get_bits(unsigned bits, int64_t room, int *values)
{
    int64_t count = 0;
    for (int bit = 0; bits >> bit; bit++) {
        if (bits >> bit & 1 && count++ < room)
            values[count - 1] = bit;
    }
    return count;
}

/* A plan's is its chain, byte for byte. */
static int64_t get_json(const struct descriptor *descriptor, int64_t room, void *json)
{
    bool is_plan = descriptor->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR;
    size_t size = is_plan ? sizeof descriptor->chain : strlen(PROFILE);
    if (room >= (int64_t)size)
        memcpy(json, is_plan ? (const void *)&descriptor->chain : PROFILE, size);
    return (int64_t)size;
}

static int64_t get_integer(const struct descriptor *descriptor, cudnnBackendAttributeName_t name)
{
    switch (name) {
    case CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT:
        return LENGTH(engines);
    case CUDNN_ATTR_ENGINE_GLOBAL_INDEX:
        return descriptor->chain.engine;
    case CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE:
        return descriptor->knob_value;
    case CUDNN_ATTR_KNOB_INFO_MINIMUM_VALUE:
        return 1;
    case CUDNN_ATTR_KNOB_INFO_MAXIMUM_VALUE:
        return descriptor->knob_type == 2 ? 7 : 5;
    case CUDNN_ATTR_KNOB_INFO_STRIDE:
        return 2;
    case CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE:
        return (int64_t)mock_workspace_bytes(descriptor->chain.problem.plan);
    default:
        abort();
    }
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t const source,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t room,
                                       int64_t *count, void *values)
{
    const struct descriptor *descriptor = source;
    const struct engine *engine = &engines[descriptor->chain.engine];
    struct descriptor **children = values;
    *count = 1;
    if (type == CUDNN_TYPE_INT64)
        *(int64_t *)values = get_integer(descriptor, name);
    else if (type == CUDNN_TYPE_CHAR)
        *count = get_json(descriptor, room, values);
    else if (type == CUDNN_TYPE_KNOB_TYPE)
        *(cudnnBackendKnobType_t *)values = descriptor->knob_type;
    else if (type == CUDNN_TYPE_NUMERICAL_NOTE)
        *count = get_bits(engine->notes, room, values);
    else if (type == CUDNN_TYPE_BEHAVIOR_NOTE)
        *count = get_bits(engine->runtime << CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION, room, values);
    else if (name == CUDNN_ATTR_ENGINEHEUR_RESULTS)
        *count = get_list(descriptor, room, children);
    else if (name == CUDNN_ATTR_ENGINECFG_ENGINE)
        children[0]->chain = descriptor->chain;
    else
        *count = get_knobs(&descriptor->chain, name == CUDNN_ATTR_ENGINE_KNOB_INFO, room, children);
    return CUDNN_STATUS_SUCCESS;
}

/* False if the tensor needs memory, and the arguments give it none that will do. */
static bool bind(struct mock_tensor *tensor, const struct descriptor *pack)
{
    if (tensor->is_virtual || tensor->dims == 0)
        return true;
    for (int i = 0; i < ARGUMENTS_MAX; i++)
        tensor->data = pack->ids[i] == tensor->id ? pack->pointers[i] : tensor->data;
    return tensor->data && (uintptr_t)tensor->data % (uintptr_t)tensor->alignment == 0;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t arguments)
{
    const struct descriptor *pack = arguments;
    struct mock_problem problem = ((struct descriptor *)plan)->chain.problem;
    problem.workspace = pack->workspace;
    if (((struct descriptor *)plan)->from_json && mock_fault("wrong if loaded", problem.plan))
        problem.alpha *= 3;
    bool bound = true;
    for (int t = 0; t < 3; t++)
        bound &= bind(&problem.tensors[t], pack);
    for (struct mock_node *node = problem.nodes; node < problem.nodes + problem.node_count; node++)
        bound &= bind(&node->x, pack) && bind(&node->b, pack) && bind(&node->y, pack);
    if (!bound)
        return mock_refuse(CUDNN_STATUS_BAD_PARAM, "a pointer is missing or misaligned");
    return mock_convolve(&problem);
}
