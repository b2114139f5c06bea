/* cuDNN and the CUDA runtime on the CPU: the calls that convfuzz and repro.c make.
 *
 * Variables of the environment say how it behaves:
 *
 *   MOCK_FAULT     faults, separated by commas, each KIND[=NUMBER][@PLAN]. PLAN is a family (eng2,
 *                  algo1) or a list (A, B, fallback). A KIND is some damage of convolution.c or
 *                  epilogue.c, or a step (graph, list, engine, config, build, execute) that returns
 *                  NUMBER as its status. A step with no NUMBER kills the process. Mode B never
 *                  fails on a batch of 1. For helpers there are the steps profile, read profile,
 *                  helper build, worker build and load, and the kinds endless build, kill helper
 *                  and wrong if loaded
 *   MOCK_A, MOCK_B, MOCK_FALLBACK   the plans in each heuristic list, separated by spaces
 *   MOCK_TRACE     if set, the problem and the plan are printed as they are given */
#pragma once

#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <stdbool.h>
#include <stdint.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

enum { X, W, Y };
enum { NODES_MAX = 8 };

struct mock_tensor {
    cudnnDataType_t type;
    int dims;
    int64_t size[5], stride[5];
    int64_t id, alignment;
    bool is_virtual;
    char *data;
};

struct mock_window {
    cudnnDataType_t compute;
    cudnnConvolutionMode_t mode;
    int64_t pad[3], stride[3], dilation[3];
};

/* What a pointwise or reduction descriptor holds. */
struct mock_function {
    bool reduces;
    int mode, nan;
    cudnnDataType_t type;
    double upper_clip, slope, elu_alpha;
};

/* An operation after the convolution: y = function(alpha1 * x, alpha2 * b). */
struct mock_node {
    struct mock_function function;
    struct mock_tensor x, b, y;
    double alpha1, alpha2;
};

struct mock_problem {
    struct mock_tensor tensors[3];
    int output;
    struct mock_window window;
    double alpha, beta;
    struct mock_node nodes[NODES_MAX];
    int node_count;
    char *workspace;
    char plan[16]; /* its family */
};

/* Whether MOCK_FAULT has that kind, for that plan or for all. */
bool mock_fault(const char *kind, const char *plan);

/* What a step returns: success, unless MOCK_FAULT names it. */
cudnnStatus_t mock_step(const char *step, const char *plan);

/* Returns the status, and keeps the reason for cudnnGetLastErrorString. */
cudnnStatus_t mock_refuse(cudnnStatus_t status, const char *reason);

__attribute__((format(printf, 1, 2))) void mock_trace(const char *format, ...);

size_t mock_workspace_bytes(const char *plan);
cudnnStatus_t mock_convolve(const struct mock_problem *problem);

/* Tells the mock of CUPTI, once that has asked, of a kernel. MOCK_FAULT=profiler keeps it out. */
void mock_launch(const char *kernel, bool extended);
void mock_hear_launches(void (*listener)(const char *kernel, bool extended));

/* tensor.c. Offsets count elements. */

int64_t mock_element_bytes(cudnnDataType_t type);
double mock_get(const struct mock_tensor *tensor, int64_t at);
void mock_put(const struct mock_tensor *tensor, int64_t at, double value);
void mock_put_rounded(const struct mock_tensor *tensor, int64_t at, double value,
                      double (*round_by)(double));

/* The product of the sizes from that dimension on. */
int64_t mock_elements(const struct mock_tensor *tensor, int from);

/* Splits a flat number into an index, and returns that element's offset. */
int64_t mock_locate(const struct mock_tensor *tensor, int64_t flat, int64_t *index);
void mock_trace_tensor(const struct mock_tensor *tensor);

/* epilogue.c */

/* The tensor in which the last operation leaves its outputs. */
const struct mock_tensor *mock_result(const struct mock_problem *problem);
void mock_start_epilogue(const struct mock_problem *problem);

/* Takes one output of the convolution through the rest of the graph, and stores it. */
void mock_finish_output(const struct mock_problem *problem, const int64_t *index, double value);

/* One line that tells the whole graph, with a checksum of each input. */
void mock_trace_graph(const struct mock_problem *problem);

/* From now on the runtime reports an illegal address. */
void mock_lose_context(void);

/* Loses the context if the address is not mapped. */
void mock_read_byte(const void *address);

/* Whether it lies in a range that the driver has reserved, as a fenced buffer does. */
bool mock_has_mapped(const void *address);
