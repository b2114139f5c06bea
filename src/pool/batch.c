/* pool_run_jobs: the source that is only a list of jobs. */
#include "pool/pool.h"

static bool keep_result(void *context, const struct job *job, const struct job_result *result,
                        struct error *error)
{
    (void)error;
    struct job_result *kept = (struct job_result *)context + job->tag;
    *kept = *result;
    kept->trials = (struct job_result){0}.trials;
    for (size_t i = 0; i < result->trials.count; i++)
        ARRAY_PUSH(&kept->trials, result->trials.items[i]);
    return true;
}

enum pool_outcome pool_run_jobs(struct pool *pool, const struct job *jobs, size_t count, int device,
                                struct job_result *results, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        struct job job = jobs[i];
        job.tag = (int64_t)i;
        results[i] = (struct job_result){.device = DEVICE_ANY};
        pool_submit(pool, &job, device);
    }
    struct pool_source source = {.context = results, .finished = keep_result};
    enum pool_outcome outcome = pool_run(pool, &source, 0, error);

    /* Jobs that were pinned to a device went with it. */
    for (size_t i = 0; i < count && outcome == POOL_DONE; i++)
        if (results[i].device == DEVICE_ANY) {
            if (pool_check_devices(pool, error))
                error_set(error, ERROR_INPUT, "device %d is not in use", device);
            return POOL_FAILED;
        }
    return outcome;
}
