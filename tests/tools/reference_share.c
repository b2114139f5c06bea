/* reference_share host|CUDNN_FOLDER RULE < CASES
 *
 * Checks the precompiled plans that match RULE, on one lane. Prints: trials, seconds in all,
 * and the seconds of those that went on inputs and the reference. */
#include "../support/harness.h"

int main(int count, char **words)
{
    static struct harness harness;
    harness_require(count == 3, "usage: reference_share host|CUDNN_FOLDER RULE < CASES");
    harness_open(&harness, words[1], 1);
    struct job job = {.repeats = 1};
    string_copy(job.selection.rule, sizeof job.selection.rule, words[2]);
    size_t trials = 0;
    double seconds = 0, reference_seconds = 0;
    for (char line[CASE_TEXT_MAX]; fgets(line, sizeof line, stdin);) {
        job.conv = harness_case(line);
        struct message_done done = harness_run(&harness, &job);
        for (size_t i = 0; i < harness.trials.count; i++)
            trials += status_judged(harness.trials.items[i].status);
        seconds += done.device_seconds;
        reference_seconds += done.reference_seconds;
    }
    printf("%zu %.3f %.3f\n", trials, seconds, reference_seconds);
    return 0;
}
