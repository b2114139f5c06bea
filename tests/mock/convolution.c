/* Computes a convolution by scattering, where the references gather, and then does the damage
 * that MOCK_FAULT names. */
#include "mock.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

size_t mock_workspace_bytes(const char *plan)
{
    if (mock_fault("huge workspace", plan))
        return SIZE_MAX;
    return mock_fault("workspace", plan) ? 2000 : 100;
}

static int64_t element_bytes(const struct mock_tensor *tensor)
{
    return tensor->type == CUDNN_DATA_DOUBLE ? 8 : tensor->type == CUDNN_DATA_FLOAT ? 4 : 2;
}

static double get(const struct mock_tensor *tensor, int64_t at)
{
    const char *element = tensor->data + at * element_bytes(tensor);
    if (element_bytes(tensor) > 2)
        return element_bytes(tensor) == 8 ? *(const double *)element : *(const float *)element;
    int bits = *(const uint16_t *)element, width = tensor->type == CUDNN_DATA_HALF ? 10 : 7;
    int bias = (1 << (14 - width)) - 1, exponent = (bits & 0x7fff) >> width;
    int fraction = (bits & ((1 << width) - 1)) + (exponent ? 1 << width : 0);
    double value = exponent > 2 * bias ? NAN : ldexp(fraction, exponent + !exponent - bias - width);
    return bits & 0x8000 ? -value : value;
}

static void put(const struct mock_tensor *tensor, int64_t at, double value)
{
    char *element = tensor->data + at * element_bytes(tensor);
    int width = tensor->type == CUDNN_DATA_HALF ? 10 : 7, bias = (1 << (14 - width)) - 1;
    if (element_bytes(tensor) == 8) {
        *(double *)element = value;
    } else if (element_bytes(tensor) == 4) {
        *(float *)element = (float)value;
    } else if (isnan(value)) {
        *(uint16_t *)element = 0x7fff;
    } else {
        int exponent = (int)fmax(logb(value), 1 - bias);
        long bits =
            ((long)(exponent + bias - 1) << width) + lrint(ldexp(fabs(value), width - exponent));
        *(uint16_t *)element = (uint16_t)(bits | (value < 0 ? 0x8000 : 0));
    }
}

static int64_t elements(const struct mock_tensor *tensor, int from)
{
    int64_t count = 1;
    for (int d = from; d < tensor->dims; d++)
        count *= tensor->size[d];
    return count;
}

/* Splits a flat number into an index, and returns that element's offset. */
static int64_t locate(const struct mock_tensor *tensor, int64_t flat, int64_t *index)
{
    int64_t at = 0;
    for (int d = tensor->dims; d-- > 0; flat /= tensor->size[d]) {
        index[d] = flat % tensor->size[d];
        at += index[d] * tensor->stride[d];
    }
    return at;
}

/* Adds the products that one element of y takes part in. */
static void scatter(const struct mock_problem *problem, int64_t flat, double *sums)
{
    const struct mock_tensor *tensors = problem->tensors, *x = &tensors[X], *w = &tensors[W];
    const struct mock_window *window = &problem->window;
    int64_t yi[5] = {0}, wi[5] = {0}, at[3], taps = elements(w, 1);
    at[Y] = locate(&tensors[Y], flat, yi);
    int64_t group = yi[1] / (w->size[0] / (x->size[1] / w->size[1]));
    for (int64_t tap = 0; tap < taps; tap++) {
        at[W] = locate(w, yi[1] * taps + tap, wi);
        at[X] = yi[0] * x->stride[0] + (group * w->size[1] + wi[1]) * x->stride[1];
        bool inside = true;
        for (int d = 2; d < x->dims; d++) {
            int64_t shift = window->mode == CUDNN_CONVOLUTION ? w->size[d] - 1 - wi[d] : wi[d];
            int64_t i = yi[d] * window->stride[d - 2] - window->pad[d - 2] +
                        shift * window->dilation[d - 2];
            inside &= i >= 0 && i < x->size[d];
            at[X] += i * x->stride[d];
        }
        int a = (problem->output + 1) % 3, b = (problem->output + 2) % 3;
        if (inside)
            sums[at[problem->output]] += get(&tensors[a], at[a]) * get(&tensors[b], at[b]);
    }
}

static void damage(const struct mock_problem *problem, int64_t last)
{
    static __thread int executions;
    const struct mock_tensor *output = &problem->tensors[problem->output];
    const char *plan = problem->plan;
    if (mock_fault("wrong", plan))
        put(output, last, get(output, last) + 1);
    if (mock_fault("imprecise", plan))
        put(output, last, get(output, last) + 1e-3);
    if (mock_fault("unstable", plan) && ++executions == 3)
        put(output, last, get(output, last) + 1e-6);
    if (mock_fault("nan", plan))
        put(output, last, NAN);
    if (mock_fault("after", plan))
        output->data[(last + 1) * element_bytes(output)] ^= 1;
    if (mock_fault("before", plan))
        output->data[-1] ^= 1;
    if (mock_fault("gap", plan))
        put(output, output->stride[0] - 1, 0);
    if (mock_fault("input", plan))
        put(&problem->tensors[(problem->output + 1) % 3], 0, 7);
    if (mock_fault("past workspace", plan))
        problem->workspace[mock_workspace_bytes(plan)] = 0;
    if (mock_fault("illegal address", plan))
        mock_lose_context();
    if (mock_fault("hang", plan)) /* as if repro.c's time were up */
        raise(SIGALRM);
}

/* The real library would load a kernel now, which takes device memory. */
static bool lacks_memory(void)
{
    size_t available = 0, total;
    cudaMemGetInfo(&available, &total);
    return available < (size_t)8 << 20;
}

cudnnStatus_t mock_convolve(const struct mock_problem *problem)
{
    mock_launch("mock_helper", false);
    mock_launch(problem->plan, true);
    cudnnStatus_t status = mock_step("execute", problem->plan);
    if (status)
        return status;
    if (mock_fault("memory", problem->plan) && lacks_memory())
        return mock_refuse(CUDNN_STATUS_EXECUTION_FAILED, "a kernel did not load");
    const struct mock_tensor *output = &problem->tensors[problem->output];
    int64_t index[5], count = elements(output, 0), last = locate(output, count - 1, index);
    uintptr_t address = (uintptr_t)output->data;
    mock_trace("[align %d type %d compute %d flipped %d alpha %g beta %g]\n",
               (int)(address & -address), output->type, problem->window.compute,
               problem->window.mode == CUDNN_CONVOLUTION, problem->alpha, problem->beta);
    double *sums = calloc((size_t)last + 1, sizeof *sums);
    for (int64_t flat = 0; flat < elements(&problem->tensors[Y], 0); flat++)
        scatter(problem, flat, sums);
    count -= mock_fault("unwritten", problem->plan);
    for (int64_t flat = 0; flat < count; flat++) {
        int64_t at = locate(output, flat, index);
        put(output, at,
            problem->alpha * sums[at] + (problem->beta != 0 ? problem->beta * get(output, at) : 0));
    }
    free(sums);
    memset(problem->workspace, 0, mock_workspace_bytes(problem->plan));
    damage(problem, last);
    return CUDNN_STATUS_SUCCESS;
}
