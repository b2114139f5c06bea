/* Writes two invented runs, "old" and "new", for tests and benchmarks that need more trials or more
 * findings than a sweep of the host target can give in their time.
 *
 *     invent_upgrade DATABASE CASES PLANS FAILURES
 *
 * Each run has CASES cases of PLANS engines. About FAILURES trials in a thousand fail, in any way,
 * and half of the failures of "new" are not those of "old". It chooses its cases in another order,
 * as a merged run would. Prints the number of trials that fail in each. */

#include "base/hash.h"
#include "store/recorder.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct invention {
    int64_t cases, plans, failures;
    bool is_new;
};

static struct conv_case invent_case(int64_t index)
{
    struct random random = {.seed = (uint64_t)index};
    struct conv_case conv = case_default((enum op)(index % OP_COUNT),
                                         (enum dtype)random_below(&random, WIDE_FLOAT_COUNT),
                                         1 + (int)random_below(&random, RANK_MAX));
    conv.n = 1 + random_below(&random, 300);
    conv.groups = 1 + random_below(&random, 4);
    conv.c = conv.groups * (1 + random_below(&random, 64));
    conv.k = conv.groups * (1 + random_below(&random, 64));
    for (int i = 0; i < conv.rank; i++) {
        conv.in[i] = 8 + random_below(&random, 64);
        conv.filter[i] = 1 + random_below(&random, 7);
        conv.stride[i] = 1 + random_below(&random, 3);
    }
    conv.data = DATA_REAL;
    conv.dataseed = index; /* so that no two are the same */
    return conv;
}

static struct trial invent_trial(const struct invention *invention, int64_t index, int64_t engine)
{
    struct plan plan = {.reach = (enum reach)MIN((engine + 2) / 3, REACH_EXPLICIT)};
    snprintf(plan.name, sizeof plan.name, "eng%" PRId64, engine);
    uint64_t seed = hash_pair((uint64_t)index, (uint64_t)engine);
    struct random random = {.seed = seed + (invention->is_new && seed % 2)};
    struct trial trial = trial_make(&plan, STATUS_PASS);
    trial.compared = true;
    trial.error_bound = 1e-3;
    trial.max_rel_err = 1e-4 * (1 + random_fraction(&random));
    trial.workspace_bytes = (int64_t)(seed % (1 << 26));
    if (random_below(&random, 1000) < invention->failures) {
        trial.status =
            (enum status)(STATUS_HANG + random_below(&random, STATUS_NOPLAN - STATUS_HANG));
        trial.max_rel_err = 1;
        /* The longest that a detail can be once it is escaped. */
        for (size_t i = 0; i + 1 < sizeof trial.detail && invention->failures > 100; i++)
            trial.detail[i] = '"';
    }
    return trial;
}

static bool record_cases(struct recorder *recorder, const struct invention *invention, int device,
                         struct error *error)
{
    enum { STRIDE = 1000003 }; /* a prime, so that stepping by it visits every case */
    struct job_result result = {0};
    int64_t failed = 0;
    bool recorded = true;
    for (int64_t i = 0; recorded && i < invention->cases; i++) {
        int64_t index = invention->is_new ? i * STRIDE % invention->cases : i;
        struct chosen_job chosen = {.job.conv = invent_case(index), .pin = PIN_NONE};
        result.trials.count = 0;
        for (int64_t engine = 0; engine < invention->plans; engine++) {
            ARRAY_PUSH(&result.trials, invent_trial(invention, index, engine));
            failed += status_failed(result.trials.items[engine].status);
        }
        recorded = recorder_finish(recorder, &chosen, device, &result, NULL, NULL, error);
    }
    printf("%" PRId64 "\n", failed);
    free(result.trials.items);
    return recorded;
}

static bool record_run(struct store *store, const struct invention *invention, struct error *error)
{
    struct run_setup setup = {.kind = "sweep", .name = invention->is_new ? "new" : "old"};
    struct environment environment = {.gpu = "invented", .cudnn_version = 90100};
    environment.cudnn_version += 100 * invention->is_new;
    string_copy(environment.cudnn, sizeof environment.cudnn, invention->is_new ? "9.2.0" : "9.1.0");
    struct recorder *recorder = recorder_begin(store, &setup, error);
    if (!recorder)
        return false;
    int device;
    bool recorded = recorder_add_device(recorder, &environment, &device, error) &&
                    record_cases(recorder, invention, device, error);
    return recorder_end(recorder, RUN_DONE, error) && recorded;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: invent_upgrade DATABASE CASES PLANS FAILURES\n", stderr);
        return 2;
    }
    struct error error;
    struct invention old = {strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10),
                            strtol(argv[4], NULL, 10), false};
    struct invention new = old;
    new.is_new = true;
    struct store *store = store_open(argv[1], STORE_CREATE, &error);
    bool recorded = store && record_run(store, &old, &error) && record_run(store, &new, &error);
    store_close(store);
    if (!recorded)
        fprintf(stderr, "invent_upgrade: %s\n", error.message);
    return !recorded;
}
