/* Writes a made-up sweep through the real recorder, for the store's tests and its benchmark.
 *
 *   fill_store DB [KEY=VALUE]...
 *
 * Case i and its trials depend on i alone, so shards and resumed runs can be compared with a
 * whole one. The mix is modelled on a GPU sweep: 35 plans a case of which a fifth refuse, jobs
 * that finish out of order, a second job for runtime-compiled plans, and random measurements. */
#include "base/hash.h"
#include "store/recorder.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PLANS = 35, LEGACY_PLANS = 12, ENGINES = 81, IN_FLIGHT = 64 };

static const char *const defaults[] = {
    "cases=100",    "name=",     "shard=0",         "shards=0",
    "key=made-up",  "host=node", "cudnn=9.19.0",    "driver=580",
    "devices=2",    "keep=all",  "fail_one_in=200", "resume=0", /* the id of a run to go on with */
    "stop_after=0", /* end as interrupted after choosing this many cases */
    "hold=0",       /* before ending, print a line and wait for standard input to close */
    NULL,
};

struct filler {
    const char *const *words;
    struct recorder *recorder;
    int devices[16];
    int device_count;
    int64_t fail_one_in;
    struct job_result result;
    touch_list touched;
    struct error error;
};

static const char *find_value(const char *const *words, const char *key)
{
    for (size_t length = strlen(key); *words; words++) {
        if (strncmp(*words, key, length) == 0 && (*words)[length] == '=')
            return *words + length + 1;
    }
    return NULL;
}

static const char *text(const struct filler *filler, const char *key)
{
    const char *value = find_value(filler->words, key);
    return value ? value : find_value(defaults, key);
}

static int64_t number(const struct filler *filler, const char *key)
{
    return strtoll(text(filler, key), NULL, 10);
}

static struct chosen_job make_job(int64_t index, enum build build)
{
    struct random random = {.seed = hash_pair(1, (uint64_t)index)};
    struct conv_case conv = case_default((enum op)(index % OP_COUNT),
                                         (enum dtype)random_below(&random, WIDE_FLOAT_COUNT),
                                         1 + (int)random_below(&random, RANK_MAX));
    conv.n = 1 + index % 256; /* with the next two, this makes every case distinct */
    conv.c = 1 + index / 256 % 256;
    conv.k = 1 + index / 65536;
    for (int i = 0; i < conv.rank; i++) {
        conv.in[i] = 16 + random_below(&random, 200);
        conv.filter[i] = 1 + random_below(&random, 5);
        conv.pad_before[i] = conv.pad_after[i] = random_below(&random, 3);
        conv.stride[i] = 1 + random_below(&random, 3);
    }
    conv.layout = conv.wlayout = conv.ylayout = (enum layout)random_below(&random, LAYOUT_COUNT);
    conv.align = 16 << random_below(&random, 5);
    conv.xgap[0] = random_below(&random, 8) ? 0 : 8;
    conv.data = (enum data)random_below(&random, DATA_COUNT);
    return (struct chosen_job){{conv, .selection.build = build}, PIN_NONE, "random"};
}

static void measure(struct trial *trial, const struct conv_case *conv, struct random *random)
{
    trial->compared = true;
    trial->workspace_bytes = random_below(random, 3) ? random_below(random, 1 << 28) : 0;
    if (conv->data == DATA_REAL) {
        trial->error_bound = 1e-3 * (1 + random_fraction(random));
        trial->max_rel_err = trial->error_bound * random_fraction(random);
        trial->max_abs_err = trial->max_rel_err * 40;
    }
    if (trial->plan.reach == REACH_DEFAULT) {
        trial->time_us = 5 + 1000 * random_fraction(random);
        trial->spread_us = trial->time_us / 50;
    }
}

static struct trial make_trial(const struct filler *filler, const struct job *job, int position,
                               struct random *random)
{
    struct plan plan = {.reach = REACH_EXPLICIT, .build = job->selection.build};
    if (position < LEGACY_PLANS) {
        snprintf(plan.name, sizeof plan.name, "algo%d%s", position / 2,
                 position % 2 ? "_tensor" : "");
    } else {
        plan.reach = (enum reach)MIN((position - LEGACY_PLANS + 3) / 4, REACH_EXPLICIT);
        snprintf(plan.name, sizeof plan.name, "eng%d_k2=%d", position,
                 (int)random_below(random, 40));
        /* A real run has about as many kinds of engine and of use as these make. */
        plan.notes = (uint32_t)position % 16;
        for (int framework = 0; framework < FRAMEWORK_COUNT && plan.reach != REACH_EXPLICIT;
             framework++)
            plan.uses.by[framework] = (uint8_t)random_below(
                random, plan.reach == REACH_DEFAULT ? USE_COUNT : USE_DEFAULT);
    }
    struct trial trial = trial_make(&plan, STATUS_PASS);
    if (position < LEGACY_PLANS && random_below(random, 5) < 3) {
        trial.status = STATUS_UNSUPPORTED;
        trial.error_code = 3000;
        snprintf(trial.detail, DETAIL_MAX, "CUDNN_STATUS_NOT_SUPPORTED: n is %" PRId64,
                 job->conv.n);
    } else if (random_below(random, 500) == 0) {
        trial.status = random_below(random, 2) ? STATUS_SKIPPED : STATUS_OOM;
        string_copy(trial.detail, DETAIL_MAX, "left out for a made-up reason");
    } else {
        measure(&trial, &job->conv, random);
    }
    if (trial.compared && filler->fail_one_in && random_below(random, filler->fail_one_in) == 0) {
        trial.status = random_below(random, 2) ? STATUS_WRONG : STATUS_OVERRUN;
        trial.max_abs_err = trial.max_rel_err = 1 + random_fraction(random);
        snprintf(trial.detail, DETAIL_MAX,
                 "%d of 1,000,000 outputs are wrong; the first, at n=0 c=3 h=7 w=1, is 17 and "
                 "should be 12",
                 (int)random_below(random, 100000));
    }
    return trial;
}

/* The job of runtime-compiled plans finds one for every eighth case. */
static bool finish(struct filler *filler, int64_t index, enum build build)
{
    struct chosen_job chosen = make_job(index, build);
    struct random random = {.seed = hash_pair(2 + build, (uint64_t)index)};
    int first = build == BUILD_RUNTIME ? 70 : 0;
    int count = build == BUILD_RUNTIME ? index % 8 == 0 : PLANS;
    filler->result.engines_listed = ENGINES;
    filler->result.trials.count = 0;
    for (int position = first; position < first + count; position++)
        ARRAY_PUSH(&filler->result.trials, make_trial(filler, &chosen.job, position, &random));
    return recorder_finish(filler->recorder, &chosen, filler->devices[index % filler->device_count],
                           &filler->result, NULL, &filler->touched, &filler->error);
}

struct flight {
    int64_t index;
    enum build build;
    bool busy;
};

/* Chooses the job, which takes a random place among those in flight and lands the one there. */
static bool launch(struct filler *filler, struct flight *flights, int64_t index, enum build build)
{
    struct chosen_job chosen = make_job(index, build);
    enum job_state state;
    if (!recorder_choose(filler->recorder, &chosen, &state, &filler->error))
        return false;
    if (state == JOB_DONE)
        return true;
    struct flight *place = &flights[hash_pair(build, (uint64_t)index) % IN_FLIGHT];
    struct flight landing = *place;
    *place = (struct flight){index, build, true};
    return !landing.busy || finish(filler, landing.index, landing.build);
}

static enum run_state run_cases(struct filler *filler)
{
    struct flight flights[IN_FLIGHT] = {{0}};
    int64_t cases = number(filler, "cases");
    int64_t step = MAX(number(filler, "shards"), 1);
    int64_t left = number(filler, "stop_after");
    for (int64_t index = number(filler, "shard"); index < cases; index += step) {
        if (!launch(filler, flights, index, BUILD_PRECOMPILED) ||
            !launch(filler, flights, index, BUILD_RUNTIME))
            return RUN_FAILED;
        if (--left == 0)
            return RUN_INTERRUPTED;
    }
    for (const struct flight *flight = flights; flight < flights + IN_FLIGHT; flight++) {
        if (flight->busy && !finish(filler, flight->index, flight->build))
            return RUN_FAILED;
    }
    return RUN_DONE;
}

static bool add_devices(struct filler *filler)
{
    struct environment environment = {.target = TARGET_HOST, .gpu = "made-up"};
    string_copy(environment.host, sizeof environment.host, text(filler, "host"));
    string_copy(environment.cudnn, sizeof environment.cudnn, text(filler, "cudnn"));
    string_copy(environment.driver, sizeof environment.driver, text(filler, "driver"));
    filler->device_count = (int)MIN(number(filler, "devices"), (int64_t)COUNT_OF(filler->devices));
    for (; environment.device < filler->device_count; environment.device++) {
        if (!recorder_add_device(filler->recorder, &environment,
                                 &filler->devices[environment.device], &filler->error))
            return false;
    }
    return true;
}

static bool fill(struct filler *filler, struct store *store)
{
    struct run_setup setup = {
        .kind = "sweep",
        .name = text(filler, "name"),
        .keep = (enum keep)vocabulary_find(&keep_vocabulary, text(filler, "keep")),
        .shard_index = (int)number(filler, "shard"),
        .shard_count = (int)number(filler, "shards"),
        .sweep_key = text(filler, "key"),
    };
    filler->fail_one_in = number(filler, "fail_one_in");
    filler->recorder = number(filler, "resume")
                           ? recorder_resume(store, number(filler, "resume"), &filler->error)
                           : recorder_begin(store, &setup, &filler->error);
    if (!filler->recorder)
        return false;
    enum run_state state = add_devices(filler) ? run_cases(filler) : RUN_FAILED;
    if (number(filler, "hold") && recorder_flush(filler->recorder, &filler->error)) {
        puts("holding");
        fflush(stdout);
        getchar();
    }
    return recorder_end(filler->recorder, state, &filler->error) && state != RUN_FAILED;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return ERROR_INPUT;
    struct filler filler = {.words = (const char *const *)argv + 2};
    struct store *store = store_open(argv[1], STORE_CREATE, &filler.error);
    bool filled = store && fill(&filler, store);
    store_close(store);
    free(filler.result.trials.items);
    free(filler.touched.items);
    if (!filled)
        fprintf(stderr, "%s\n", filler.error.message);
    return filled ? 0 : (int)filler.error.kind;
}
