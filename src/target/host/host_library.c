/* Both plans visit every (position of y, tap) pair of the forward problem and scatter into
 * f64 sums in the workspace, whereas the reference gathers one output at a time. `direct`
 * multiplies as it goes; `gemm` first unfolds each window into a column. */
#include "target/host/host.h"

#include "base/text.h"

struct host_planner {
    const struct conv_case *conv;
    struct shape x, w, y, output;
    int64_t c, k; /* of one group */
    int64_t taps, positions;
};

/* One position of y in one group of one batch entry. */
struct window {
    int64_t x, w, y; /* offsets of the group's first channel; x's lacks the spatial part */
    int64_t corner[RANK_MAX];
};

struct operands {
    enum dtype dtype;
    const void *x, *w, *y;
    double *sums;   /* at the offsets of the output */
    double *column; /* gemm's: a value for each channel and tap */
};

void *host_planner_open(void)
{
    return memory_allocate(1, sizeof(struct host_planner));
}

static struct window window_at(const struct host_planner *planner, int64_t n, int64_t group,
                               int64_t position)
{
    const struct conv_case *conv = planner->conv;
    struct window window = {
        .x = n * planner->x.stride[0] + group * planner->c * planner->x.stride[1],
        .w = group * planner->k * planner->w.stride[0],
        .y = n * planner->y.stride[0] + group * planner->k * planner->y.stride[1],
    };
    for (int d = 0; d < conv->rank; d++) {
        int64_t index = position % planner->y.size[2 + d];
        position /= planner->y.size[2 + d];
        window.y += index * planner->y.stride[2 + d];
        window.corner[d] = index * conv->stride[d] - conv->pad_before[d];
    }
    return window;
}

/* Finds a tap of the window in x and in w. False if it falls on padding. */
static bool locate_tap(const struct host_planner *planner, const struct window *window, int64_t tap,
                       int64_t *x, int64_t *w)
{
    const struct conv_case *conv = planner->conv;
    *x = window->x;
    *w = window->w;
    for (int d = 0; d < conv->rank; d++) {
        int64_t index = tap % conv->filter[d];
        tap /= conv->filter[d];
        int64_t shift = conv->mode == MODE_CONV ? conv->filter[d] - 1 - index : index;
        int64_t at = window->corner[d] + shift * conv->dilation[d];
        if (at < 0 || at >= conv->in[d])
            return false;
        *x += at * planner->x.stride[2 + d];
        *w += index * planner->w.stride[2 + d];
    }
    return true;
}

/* Multiplies one value of x, or its gradient, with the filters of all output channels. */
static void multiply(const struct host_planner *planner, const struct operands *operands,
                     double *image, int64_t w, int64_t y)
{
    enum op op = planner->conv->op;
    for (int64_t k = 0; k < planner->k; k++, w += planner->w.stride[0], y += planner->y.stride[1]) {
        if (op == OP_FWD)
            operands->sums[y] += *image * number_read(operands->dtype, operands->w, w);
        else if (op == OP_WGRAD)
            operands->sums[w] += *image * number_read(operands->dtype, operands->y, y);
        else
            *image += number_read(operands->dtype, operands->w, w) *
                      number_read(operands->dtype, operands->y, y);
    }
}

enum stage { UNFOLD = 1, MULTIPLY = 2, FOLD = 4 };

static void visit_window(const struct host_planner *planner, const struct operands *operands,
                         const struct window *window, int stages)
{
    bool dgrad = planner->conv->op == OP_DGRAD;
    for (int64_t tap = 0, x, w; tap < planner->taps; tap++) {
        if (!locate_tap(planner, window, tap, &x, &w))
            continue;
        for (int64_t c = 0; c < planner->c; c++) {
            double alone = 0;
            double *image = operands->column ? &operands->column[tap * planner->c + c] : &alone;
            int64_t at = x + c * planner->x.stride[1];
            if (stages & UNFOLD)
                *image = dgrad ? 0 : number_read(operands->dtype, operands->x, at);
            if (stages & MULTIPLY)
                multiply(planner, operands, image, w + c * planner->w.stride[1], window->y);
            if ((stages & FOLD) && dgrad)
                operands->sums[at] += *image;
        }
    }
}

static void store_output(const struct host_planner *planner, const double *sums, void *output)
{
    const struct conv_case *conv = planner->conv;
    for (int64_t element = 0; element < planner->output.elements; element++) {
        int64_t offset = 0, rest = element;
        for (int d = planner->output.dims - 1; d >= 0; d--) {
            offset += rest % planner->output.size[d] * planner->output.stride[d];
            rest /= planner->output.size[d];
        }
        double value = conv->alpha * sums[offset];
        if (conv->beta != 0)
            value += conv->beta * number_read(conv->dtype, output, offset);
        number_store(conv->dtype, output, offset, number_encode(conv->dtype, value));
    }
}

static bool is_gemm(const struct candidate *candidate)
{
    return strcmp(candidate->plan.name, "gemm") == 0;
}

static bool execute(void *self, const struct candidate *candidate, const struct problem *problem,
                    void *workspace, struct outcome *outcome)
{
    (void)outcome;
    const struct host_planner *planner = self;
    struct operands operands = {
        .dtype = problem->dtype,
        .x = problem->buffers[TENSOR_X].data,
        .w = problem->buffers[TENSOR_W].data,
        .y = problem->buffers[TENSOR_Y].data,
        .sums = workspace,
        .column = is_gemm(candidate) ? (double *)workspace + planner->output.span : NULL,
    };
    memset(operands.sums, 0, (size_t)planner->output.span * sizeof(double));
    for (int64_t slice = 0; slice < planner->conv->n * planner->conv->groups; slice++) {
        for (int64_t position = 0; position < planner->positions; position++) {
            struct window window = window_at(planner, slice / planner->conv->groups,
                                             slice % planner->conv->groups, position);
            if (operands.column) {
                for (int stage = UNFOLD; stage <= FOLD; stage *= 2)
                    visit_window(planner, &operands, &window, stage);
            } else {
                visit_window(planner, &operands, &window, UNFOLD | MULTIPLY | FOLD);
            }
        }
    }
    store_output(planner, operands.sums, problem->buffers[problem->output].data);
    return true;
}

static void open_case(void *self, const struct conv_case *conv)
{
    struct host_planner *planner = self;
    *planner = (struct host_planner){
        .conv = conv,
        .x = case_shape(conv, TENSOR_X),
        .w = case_shape(conv, TENSOR_W),
        .y = case_shape(conv, TENSOR_Y),
        .output = case_shape(conv, case_output(conv)),
        .c = conv->c / conv->groups,
        .k = conv->k / conv->groups,
    };
    planner->taps = planner->w.elements / conv->k / planner->c;
    planner->positions = planner->y.elements / conv->n / conv->k;
}

static void close_case(void *self)
{
    ((struct host_planner *)self)->conv = NULL;
}

static const struct candidate plans[] = {
    {.plan = {"direct", REACH_HEURISTIC}, .may_be_default = true, .answers_always = true},
    {.plan = {"gemm", REACH_HEURISTIC}, .may_be_default = true, .answers_always = true},
};

static bool list_ranked(void *self, struct candidate_list *list, struct outcome *outcome)
{
    (void)self, (void)outcome;
    for (size_t i = 0; i < COUNT_OF(plans); i++)
        ARRAY_PUSH(&list->candidates, plans[i]);
    return true;
}

static int list_all(void *self, struct candidate_list *list)
{
    list_ranked(self, list, NULL);
    return COUNT_OF(plans);
}

static bool vary(void *self, struct plan *plan, struct random *random)
{
    (void)self, (void)plan, (void)random;
    return false;
}

static bool resolve(void *self, struct candidate *candidate, struct outcome *outcome)
{
    (void)self;
    candidate->plan.build = BUILD_PRECOMPILED;
    for (size_t i = 0; i < COUNT_OF(plans); i++) {
        if (strcmp(candidate->plan.name, plans[i].plan.name) == 0)
            return true;
    }
    *outcome = (struct outcome){.status = STATUS_UNSUPPORTED};
    return false;
}

static bool build(void *self, struct candidate *candidate, struct outcome *outcome)
{
    (void)outcome;
    const struct host_planner *planner = self;
    int64_t column = is_gemm(candidate) ? planner->c * planner->taps : 0;
    candidate->workspace_bytes = (planner->output.span + column) * (int64_t)sizeof(double);
    return true;
}

const struct library_table host_library = {
    .open_case = open_case,
    .close_case = close_case,
    .list_ranked = list_ranked,
    .list_all = list_all,
    .vary = vary,
    .resolve = resolve,
    .build = build,
    .execute = execute,
};
