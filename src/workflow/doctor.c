#include "workflow/doctor.h"

#include "base/terminal.h"
#include "spec/epilogue.h"
#include "spec/space.h"

#include <stdio.h>
#include <stdlib.h>

#define SMALL "op=fwd dtype=f32 n=2 c=8 k=8 in=12x12 filter=3 pad=1"
#define MILLION "op=fwd dtype=f16 n=1 c=1 k=16 in=250x250 filter=1"

/* In forms that XLA sends. */
#define LAYER "op=fwd n=2 c=32 k=32 in=12x12 filter=3 pad=1 layout=nhwc"
#define FUSED LAYER " dtype=f16 residual=separate bias=1 activation=relu"
#define INT8 LAYER " dtype=i8 alpha=0.5 residual=separate bias=1"
#define FP8 LAYER " dtype=e4m3 scale=scalar outscale=1 amax=1"

enum { MAX_WORKSPACE = 32 << 20, MAX_TIME_US = 10 * 1000, TIMEOUT_SECONDS = 1 };

/* Limits and the fence hold for a whole pool, and a busy machine could trip a limit by itself, so
 * the proofs that need one get a pool of their own. */
enum limit { LIMIT_NONE, LIMIT_FENCE, LIMIT_SIZE_AND_TIME, LIMIT_DEADLINE, LIMIT_COUNT };

static const struct proof {
    const char *what;
    const char *conv;
    const char *injection; /* NULL: none, and every device runs it */
    enum status expected;
    enum limit limit;
} proofs[] = {
    {"an untouched forward pass", SMALL, NULL, STATUS_PASS, LIMIT_NONE},
    {"an untouched data gradient",
     "op=dgrad dtype=bf16 n=2 c=8 k=16 in=9x9 filter=3 stride=2 data=real", NULL, STATUS_PASS,
     LIMIT_NONE},
    {"an untouched filter gradient", "op=wgrad dtype=f64 n=3 c=4 k=4 in=5x6x7 filter=2", NULL,
     STATUS_PASS, LIMIT_NONE},
    {"an untouched fused pass", FUSED, NULL, STATUS_PASS, LIMIT_NONE},
    {"an untouched int8 pass", INT8, NULL, STATUS_PASS, LIMIT_NONE},
    {"an untouched fp8 pass", FP8, NULL, STATUS_PASS, LIMIT_NONE},
    {"one wrong element in a million", MILLION, "wrong", STATUS_WRONG, LIMIT_NONE},
    {"one wrong element in real data", SMALL " data=real", "wrong", STATUS_WRONG, LIMIT_NONE},
    {"one NaN", SMALL, "nan", STATUS_NAN, LIMIT_NONE},
    {"one element not written", SMALL, "unwritten", STATUS_UNWRITTEN, LIMIT_NONE},
    {"one stray byte", SMALL, "overrun", STATUS_OVERRUN, LIMIT_NONE},
    {"lost precision", SMALL " data=real", "imprecise", STATUS_IMPRECISE, LIMIT_NONE},
    {"one bit that changes between runs", SMALL " data=real", "unstable", STATUS_UNSTABLE,
     LIMIT_NONE},
    {"one wrong element after a ReLU", FUSED, "wrong", STATUS_WRONG, LIMIT_NONE},
    {"one int8 element not written", INT8, "unwritten", STATUS_UNWRITTEN, LIMIT_NONE},
    {"ties rounded the wrong way", INT8, "tie", STATUS_WRONG, LIMIT_NONE},
    {"wrong saturation", INT8 " data=real", "clamp", STATUS_WRONG, LIMIT_NONE},
    {"a wrong amax", FP8, "amax", STATUS_WRONG, LIMIT_NONE},
    {"a library error", SMALL, "error", STATUS_ERROR, LIMIT_NONE},
    {"every plan refusing", SMALL, "unsupported", STATUS_NOPLAN, LIMIT_NONE},
    {"a crash", SMALL, "crash", STATUS_CRASH, LIMIT_NONE},
    {"an untouched pass at the fence", SMALL, NULL, STATUS_PASS, LIMIT_FENCE},
    {"one stray read, at the fence", SMALL, "overread", STATUS_OVERRUN, LIMIT_FENCE},
    {"a huge workspace", SMALL, "workspace", STATUS_EXCESSIVE, LIMIT_SIZE_AND_TIME},
    {"a slow plan", SMALL, "slow", STATUS_EXCESSIVE, LIMIT_SIZE_AND_TIME},
    {"a hang (of a host thread)", SMALL, "hang", STATUS_HANG, LIMIT_DEADLINE},
};

static void print_fact(const char *name, const char *value)
{
    struct text safe = {0};
    terminal_append_safe(&safe, value[0] ? value : "not found");
    printf("  %-10s%s\n", name, text_string(&safe));
    text_free(&safe);
}

static void print_environment(const struct pool *pool)
{
    const struct environment *last = NULL;
    puts("Environment");
    print_fact("convfuzz", CONVFUZZ_VERSION);
    for (size_t i = 0; i < pool_device_count(pool); i++) {
        const struct pool_device *device = pool_device(pool, i);
        const struct environment *environment = &device->environment;
        if (!device->started)
            continue;
        last = environment;
        printf("  device %-3d%s", device->device, environment->gpu);
        if (environment->target == TARGET_HOST)
            puts(": the CPU stands in, so nothing here is about cuDNN");
        else
            printf(", sm_%d, %s of %s free%s, %s\n", environment->compute_capability,
                   label_bytes(environment->free_bytes).text,
                   label_bytes(environment->total_bytes).text,
                   environment->shared ? ", in use by others" : "", environment->uuid);
    }
    if (last && last->target == TARGET_CUDNN) {
        print_fact("driver", last->driver);
        print_fact("CUDA", last->cuda);
        print_fact("cuDNN", last->cudnn);
        print_fact("from", last->library_path);
        print_fact("cuBLASLt", last->cublaslt);
        print_fact("NVRTC", last->nvrtc);
        print_fact("CUPTI", last->untraced[0] ? last->untraced : "records kernels");
        if (last->tf32_override[0])
            print_fact("TF32", "NVIDIA_TF32_OVERRIDE is set");
    }
    puts("\nChecks, each on the default plan");
}

/* A proof's number is its case's dataseed, which is how its injection finds it. */
static bool open_context(struct run_context *run_context, struct run_options options,
                         enum limit limit, struct error *error)
{
    char rules[COUNT_OF(proofs)][64];
    const char *injections[COUNT_OF(proofs)];
    options.injections = (struct word_list){injections, 0};
    for (size_t i = 0; i < COUNT_OF(proofs); i++) {
        if (!proofs[i].injection)
            continue;
        snprintf(rules[i], sizeof rules[i], "%s dataseed=%zu", proofs[i].injection, i);
        injections[options.injections.count++] = rules[i];
    }
    options.pool.quarantine = false;
    options.pool.stop_on_hang = true;
    options.pool.fenced = limit == LIMIT_FENCE;
    options.pool.lanes[BUILD_PRECOMPILED] = options.pool.lanes[BUILD_RUNTIME] = 1;
    options.pool.max_workspace = limit == LIMIT_SIZE_AND_TIME ? MAX_WORKSPACE : -1;
    options.pool.max_time_us = limit == LIMIT_SIZE_AND_TIME ? MAX_TIME_US : 0;
    options.pool.timeout = limit == LIMIT_DEADLINE ? TIMEOUT_SECONDS : 0;
    return run_context_open(run_context, &options, error);
}

/* `trial` is NULL if there was none. Returns whether the check missed. */
static bool print_proof(const struct proof *proof, const struct conv_case *conv,
                        const struct trial *trial, int device)
{
    /* Not every GPU and cuDNN has a plan for a fused or 8-bit case. */
    if (trial && !status_judged(trial->status) && case_is_forward_only(conv)) {
        printf("  %-7s%-36s%s\n", "-", proof->what,
               trial->detail[0] ? trial->detail : trial->reason);
        return false;
    }
    bool held = trial && trial->status == proof->expected;
    printf("  %-7s%-36s%s", held ? "ok" : "MISSED", proof->what,
           trial ? status_name(trial->status) : "nothing ran");
    if (!held)
        printf(" on device %d, not %s. %s", device, status_name(proof->expected),
               trial ? trial->detail : "");
    putchar('\n');
    return !held;
}

static bool prove(struct pool *pool, size_t number, int device, int *missed, struct error *error)
{
    /* On a GPU only a sample executes twice, unless the job asks. */
    struct job job = {.selection.rule = "reach=default", .repeats = 2};
    if (!case_parse(proofs[number].conv, &job.conv, error))
        return false;
    job.conv.dataseed = (int64_t)number;
    struct trial trial = {0};
    bool found = false, judged = false;
    /* The default plan may be of either build. */
    for (enum build build = 0; build < BUILD_COUNT && !judged; build++) {
        struct job_result result;
        job.selection.build = build;
        enum pool_outcome outcome = pool_run_jobs(pool, &job, 1, device, &result, error);
        bool finished = outcome == POOL_DONE || outcome == POOL_HUNG;
        for (size_t i = 0; finished && i < result.trials.count && !judged; i++) {
            trial = result.trials.items[i];
            found = true;
            judged = status_judged(trial.status);
        }
        free(result.trials.items);
        if (!finished)
            return false;
    }
    *missed += print_proof(&proofs[number], &job.conv, found ? &trial : NULL, device);
    fflush(stdout);
    return true;
}

static bool prove_all(struct pool *pool, enum limit limit, int *missed, struct error *error)
{
    for (size_t number = 0; number < COUNT_OF(proofs); number++) {
        for (size_t i = 0; proofs[number].limit == limit && i < pool_device_count(pool); i++) {
            const struct pool_device *device = pool_device(pool, i);
            if (!device->started)
                continue;
            if (!prove(pool, number, device->device, missed, error))
                return false;
            if (proofs[number].injection)
                break;
        }
    }
    return true;
}

/* Its faults are on purpose. */
static void ignore_note(void *context, const char *line)
{
    (void)context, (void)line;
}

bool doctor_run(const struct run_options *options, int *missed, struct error *error)
{
    struct run_options quiet = *options;
    quiet.pool.note = ignore_note;
    *missed = 0;
    for (int limit = 0; limit < LIMIT_COUNT; limit++) {
        /* Every other fault is a host thread's, but this one is the GPU's own. */
        if (limit == LIMIT_FENCE && options->pool.target != TARGET_HOST && !options->pool.fenced) {
            printf("  %-7s%-36s%s\n", "-", "one stray read, at the fence",
                   "needs --fence, since it faults the GPU");
            continue;
        }
        struct run_context run_context;
        struct error closing;
        bool done = open_context(&run_context, quiet, (enum limit)limit, error);
        if (done && limit == LIMIT_NONE)
            print_environment(run_context.pool);
        done = done && prove_all(run_context.pool, (enum limit)limit, missed, error);
        if (!run_context_close(&run_context, RUN_DONE, done ? error : &closing) || !done)
            return false;
    }
    if (*missed)
        printf("\n%d of the checks missed, so results from this machine cannot be trusted.\n",
               *missed);
    else
        puts("\nEvery check can fail, and none fails without cause.");
    return true;
}
