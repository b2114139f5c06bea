/* Computes a convolution by scattering, where the references gather, and then does the damage
 * that MOCK_FAULT names. */
#include "mock.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

size_t mock_workspace_bytes(const char *plan)
{
    if (mock_fault("huge workspace", plan))
        return SIZE_MAX;
    return mock_fault("workspace", plan) ? 2000 : 100;
}

/* Adds the products that one element of y takes part in. */
static void scatter(const struct mock_problem *problem, int64_t flat, double *sums)
{
    const struct mock_tensor *tensors = problem->tensors, *x = &tensors[X], *w = &tensors[W];
    const struct mock_window *window = &problem->window;
    int64_t yi[5] = {0}, wi[5] = {0}, at[3], taps = mock_elements(w, 1);
    at[Y] = mock_locate(&tensors[Y], flat, yi);
    int64_t group = yi[1] / (w->size[0] / (x->size[1] / w->size[1]));
    for (int64_t tap = 0; tap < taps; tap++) {
        at[W] = mock_locate(w, yi[1] * taps + tap, wi);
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
            sums[at[problem->output]] +=
                mock_get(&tensors[a], at[a]) * mock_get(&tensors[b], at[b]);
    }
}

/* Reads the nearest bytes that no placement at the tensor's alignment can keep clear of a fence. */
static void read_outside(const struct mock_tensor *tensor, const char *past, const char *before,
                         const char *plan)
{
    int64_t index[5], last = mock_locate(tensor, mock_elements(tensor, 0) - 1, index);
    int64_t align = (int64_t)((uintptr_t)tensor->data & -(uintptr_t)tensor->data);
    if (mock_fault(past, plan))
        mock_read_byte(tensor->data + (last + 1) * mock_element_bytes(tensor->type) + 2 * align -
                       1);
    if (mock_fault(before, plan))
        mock_read_byte(tensor->data - align - 1);
}

static void read_astray(const struct mock_problem *problem)
{
    const char *plan = problem->plan;
    read_outside(&problem->tensors[X], "read past x", "read before x", plan);
    read_outside(&problem->tensors[W], "read past w", "read before w", plan);
    read_outside(mock_result(problem), "read past output", "read before output", plan);
    for (int i = 0; i < problem->node_count; i++) {
        if (problem->nodes[i].b.data)
            read_outside(&problem->nodes[i].b, "read past operand", "read before operand", plan);
    }
    if (mock_fault("read past workspace", plan))
        mock_read_byte(problem->workspace + mock_workspace_bytes(plan) + 255);
    if (mock_fault("read before workspace", plan))
        mock_read_byte(problem->workspace - 1);
}

static void damage_epilogue(const struct mock_problem *problem)
{
    for (int i = 0; i < problem->node_count; i++) {
        const struct mock_node *node = &problem->nodes[i];
        if (node->function.reduces && mock_fault("amax", problem->plan))
            mock_put(&node->y, 0, mock_get(&node->y, 0) * 1.0625);
        if (node->b.data && mock_fault("past operand", problem->plan))
            node->b.data[-1] ^= 1;
    }
}

static void damage(const struct mock_problem *problem)
{
    static __thread int executions;
    const struct mock_tensor *output = mock_result(problem);
    int64_t index[5], last = mock_locate(output, mock_elements(output, 0) - 1, index);
    const char *plan = problem->plan;
    if (mock_fault("wrong", plan))
        mock_put(output, last, mock_get(output, last) + 1);
    if (mock_fault("wrong if fenced", plan) && mock_has_mapped(output->data))
        mock_put(output, last, mock_get(output, last) + 1);
    while (mock_fault("endless if fenced", plan) && mock_has_mapped(output->data))
        pause();
    if (mock_fault("bit", plan))
        output->data[(last + 1) * mock_element_bytes(output->type) - 1] ^= 0x20;
    if (mock_fault("imprecise", plan))
        mock_put(output, last, mock_get(output, last) + 1e-3);
    if (mock_fault("unstable", plan) && ++executions == 3)
        mock_put(output, last, mock_get(output, last) + 1e-6);
    if (mock_fault("nan", plan))
        mock_put(output, last, NAN);
    if (mock_fault("after", plan))
        output->data[(last + 1) * mock_element_bytes(output->type)] ^= 1;
    if (mock_fault("before", plan))
        output->data[-1] ^= 1;
    if (mock_fault("gap", plan))
        mock_put(output, output->stride[0] - 1, 0);
    if (mock_fault("input", plan))
        mock_put(&problem->tensors[(problem->output + 1) % 3], 0, 7);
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
    if (mock_fault("large stack", problem->plan))
        return mock_refuse(CUDNN_STATUS_EXECUTION_FAILED, "err 2 != CUDA_SUCCESS :: a launch");
    const struct mock_tensor *output = &problem->tensors[problem->output];
    int64_t index[5], count = mock_elements(output, 0),
                      last = mock_locate(output, count - 1, index);
    uintptr_t address = (uintptr_t)mock_result(problem)->data;
    if (getenv("MOCK_TRACE"))
        mock_trace_graph(problem);
    mock_trace("[align %d type %d compute %d flipped %d alpha %g beta %g]\n",
               (int)(address & -address), output->type, problem->window.compute,
               problem->window.mode == CUDNN_CONVOLUTION, problem->alpha, problem->beta);
    double *sums = calloc((size_t)last + 1, sizeof *sums);
    for (int64_t flat = 0; flat < mock_elements(&problem->tensors[Y], 0); flat++)
        scatter(problem, flat, sums);
    count -= mock_fault("unwritten", problem->plan);
    mock_start_epilogue(problem);
    for (int64_t flat = 0; flat < count; flat++) {
        int64_t at = mock_locate(output, flat, index);
        double old = problem->beta != 0 ? problem->beta * mock_get(output, at) : 0;
        mock_finish_output(problem, index, problem->alpha * sums[at] + old);
    }
    free(sums);
    memset(problem->workspace, 0, mock_workspace_bytes(problem->plan));
    damage_epilogue(problem);
    damage(problem);
    read_astray(problem);
    return CUDNN_STATUS_SUCCESS;
}
