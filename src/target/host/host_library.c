/* Every plan visits each (position of y, tap) pair of the forward problem and scatters into
 * f64 sums in the workspace, whereas the reference gathers one output at a time. `direct`
 * multiplies as it goes; `gemm` first unfolds each window into a column. An engine does either,
 * by knob 0, and knob 1 says at which position it starts. */
#include "target/host/host.h"

#include "spec/plan_name.h"

#include <unistd.h>

enum { KNOB_UNFOLD, KNOB_START, START_MAX = 7 };
enum { COMPILATION_MICROSECONDS = 50 * 1000 };

struct host_planner {
    bool engines;
    const struct conv_case *conv;
    struct shape x, w, y, output;
    int64_t c, k; /* of one group */
    int64_t taps, positions;
};

/* One position of y in one group of one batch entry. */
struct host_window {
    int64_t x, w, y; /* offsets of the group's first channel; x's lacks the spatial part */
    int64_t corner[RANK_MAX];
};

struct host_buffers {
    enum dtype dtype;
    const void *x, *w, *y;
    double *sums;   /* at the offsets of the output */
    double *column; /* gemm's: a value for each channel and tap */
};

void *host_planner_open(bool engines)
{
    struct host_planner *planner = memory_allocate(1, sizeof *planner);
    planner->engines = engines;
    return planner;
}

static struct host_window window_at(const struct host_planner *planner, int64_t n, int64_t group,
                                    int64_t position)
{
    const struct conv_case *conv = planner->conv;
    struct host_window window = {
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
static bool locate_tap(const struct host_planner *planner, const struct host_window *window,
                       int64_t tap, int64_t *x, int64_t *w)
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
static void multiply(const struct host_planner *planner, const struct host_buffers *buffers,
                     double *image, int64_t w, int64_t y)
{
    enum op op = planner->conv->op;
    for (int64_t k = 0; k < planner->k; k++, w += planner->w.stride[0], y += planner->y.stride[1]) {
        if (op == OP_FWD)
            buffers->sums[y] += *image * number_read(buffers->dtype, buffers->w, w);
        else if (op == OP_WGRAD)
            buffers->sums[w] += *image * number_read(buffers->dtype, buffers->y, y);
        else
            *image += number_read(buffers->dtype, buffers->w, w) *
                      number_read(buffers->dtype, buffers->y, y);
    }
}

enum { UNFOLD = 1, MULTIPLY = 2, FOLD = 4 };

static void visit_window(const struct host_planner *planner, const struct host_buffers *buffers,
                         const struct host_window *window, int steps)
{
    bool dgrad = planner->conv->op == OP_DGRAD;
    for (int64_t tap = 0, x, w; tap < planner->taps; tap++) {
        if (!locate_tap(planner, window, tap, &x, &w))
            continue;
        for (int64_t c = 0; c < planner->c; c++) {
            double alone = 0;
            double *image = buffers->column ? &buffers->column[tap * planner->c + c] : &alone;
            int64_t at = x + c * planner->x.stride[1];
            if (steps & UNFOLD)
                *image = dgrad ? 0 : number_read(buffers->dtype, buffers->x, at);
            if (steps & MULTIPLY)
                multiply(planner, buffers, image, w + c * planner->w.stride[1], window->y);
            if ((steps & FOLD) && dgrad)
                buffers->sums[at] += *image;
        }
    }
}

/* 0 unless the plan sets it. */
static int64_t knob_value(const struct plan *plan, int type)
{
    struct engine_choice choice;
    for (int i = 0; engine_name_parse(plan, &choice) && i < choice.knob_count; i++) {
        if (choice.knobs[i].type == type)
            return choice.knobs[i].value;
    }
    return 0;
}

static bool unfolds(const struct candidate *candidate)
{
    return strcmp(candidate->plan.name, "gemm") == 0 || knob_value(&candidate->plan, KNOB_UNFOLD);
}

static bool execute(void *self, const struct candidate *candidate, const struct problem *problem,
                    void *workspace, struct outcome *outcome)
{
    (void)outcome;
    const struct host_planner *planner = self;
    struct host_buffers buffers = {
        .dtype = problem_input_dtype(problem),
        .x = problem->buffers[TENSOR_X].data,
        .w = problem->buffers[TENSOR_W].data,
        .y = problem->buffers[TENSOR_Y].data,
        .sums = workspace,
        .column = unfolds(candidate) ? (double *)workspace + planner->output.span : NULL,
    };
    int64_t start = knob_value(&candidate->plan, KNOB_START);
    memset(buffers.sums, 0, (size_t)planner->output.span * sizeof(double));
    for (int64_t slice = 0; slice < planner->conv->n * planner->conv->groups; slice++) {
        for (int64_t position = 0; position < planner->positions; position++) {
            struct host_window window =
                window_at(planner, slice / planner->conv->groups, slice % planner->conv->groups,
                          (start + position) % planner->positions);
            if (buffers.column) {
                for (int step = UNFOLD; step <= FOLD; step *= 2)
                    visit_window(planner, &buffers, &window, step);
            } else {
                visit_window(planner, &buffers, &window, UNFOLD | MULTIPLY | FOLD);
            }
        }
    }
    host_store_output(planner->conv, problem, buffers.sums);
    return true;
}

static void open_case(void *self, const struct conv_case *conv)
{
    struct host_planner *planner = self;
    *planner = (struct host_planner){
        .engines = planner->engines,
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
    {.plan = {"direct", REACH_HEURISTIC}, .answers_always = true},
    {.plan = {"gemm", REACH_HEURISTIC}, .answers_always = true},
    {.plan = {"eng0", REACH_EXPLICIT}},
    {.plan = {"eng1", REACH_HEURISTIC, BUILD_RUNTIME}},
};

static int plan_count(const struct host_planner *planner)
{
    return planner->engines ? COUNT_OF(plans) : 2;
}

static bool list_ranked(void *self, enum heuristic_list which, struct candidate_list *list,
                        struct outcome *outcome)
{
    (void)outcome;
    for (int i = 0; i < plan_count(self); i++) {
        if (which != LIST_FALLBACK && plans[i].plan.reach != REACH_EXPLICIT)
            ARRAY_PUSH(&list->candidates, plans[i]);
    }
    return true;
}

static int list_all(void *self, struct candidate_list *list)
{
    for (int i = 0; i < plan_count(self); i++)
        ARRAY_PUSH(&list->candidates, plans[i]);
    return plan_count(self);
}

/* The plan with no knobs of that name's family, or NULL. */
static const struct plan *find_family(const struct host_planner *planner, const struct plan *plan)
{
    for (int i = 0; i < plan_count(planner); i++) {
        if (strcmp(plan_family(plan->name).name, plans[i].plan.name) == 0)
            return &plans[i].plan;
    }
    return NULL;
}

static bool list_knobs(void *self, const struct plan *family, struct knob_ranges *ranges)
{
    const struct plan *own = find_family(self, family);
    *ranges = (struct knob_ranges){2, {{KNOB_UNFOLD, 0, 1, 1}, {KNOB_START, 0, START_MAX, 1}}};
    return own && own->build == family->build && plan_kind_of(own->name) == PLAN_ENGINE;
}

/* As in cuDNN, some of the settings that are offered do not suit the case. */
static bool takes_knobs(const struct host_planner *planner, const struct plan *plan)
{
    struct engine_choice choice;
    if (!engine_name_parse(plan, &choice))
        return !strchr(plan->name, '_');
    const int64_t ends[] = {
        [KNOB_UNFOLD] = 2, [KNOB_START] = MIN(planner->positions, START_MAX + 1)};
    for (int i = 0; i < choice.knob_count; i++) {
        struct knob knob = choice.knobs[i];
        if ((size_t)knob.type >= COUNT_OF(ends) || knob.value < 0 || knob.value >= ends[knob.type])
            return false;
    }
    return true;
}

static bool resolve(void *self, struct candidate *candidate, struct outcome *outcome)
{
    const struct plan *family = find_family(self, &candidate->plan);
    candidate->plan.build = family ? family->build : BUILD_PRECOMPILED;
    *outcome = (struct outcome){.status = STATUS_UNSUPPORTED,
                                .reason = "the host target has no such plan for the case"};
    return family && takes_knobs(self, &candidate->plan);
}

/* It names what it was built for, so that a plan which reaches the wrong job does not load. */
bool host_plan_save(void *planner, const struct candidate *candidate, struct text *saved,
                    struct outcome *outcome)
{
    (void)outcome;
    struct conv_case conv = *((const struct host_planner *)planner)->conv;
    conv.data = DATA_EXACT;
    conv.dataseed = 0;
    text_printf(saved, "%s of %s", candidate->plan.name, case_format(&conv).text);
    return true;
}

static bool loads(void *planner, const struct candidate *candidate, struct outcome *outcome)
{
    struct text expected = {0};
    host_plan_save(planner, candidate, &expected, outcome);
    bool same = strcmp(text_string(&expected), text_string(candidate->saved)) == 0;
    text_free(&expected);
    if (!same)
        *outcome = (struct outcome){.status = STATUS_UNSUPPORTED, .reason = "it is another plan"};
    return same;
}

static bool build(void *self, struct candidate *candidate, struct outcome *outcome)
{
    const struct host_planner *planner = self;
    if (candidate->saved && !loads(self, candidate, outcome))
        return false;
    if (!candidate->saved && candidate->plan.build == BUILD_RUNTIME)
        usleep(COMPILATION_MICROSECONDS);
    int64_t column = unfolds(candidate) ? planner->c * planner->taps : 0;
    candidate->workspace_bytes = (planner->output.span + column) * (int64_t)sizeof(double);
    return true;
}

const struct library_table host_library = {
    .open_case = open_case,
    .close_case = close_case,
    .list_ranked = list_ranked,
    .list_all = list_all,
    .list_knobs = list_knobs,
    .resolve = resolve,
    .build = build,
    .execute = execute,
};
