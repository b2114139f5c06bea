/* Stands in for what has not landed yet; last in the archive. */
#include "cli/command.h"
#include "worker/worker.h"
__attribute__((weak)) const struct command sweep_command = {0};
__attribute__((weak)) const struct command list_command = {0};
__attribute__((weak)) const struct command import_command = {0};
__attribute__((weak)) const struct command capture_command = {0};
__attribute__((weak)) const struct command check_command = {0};
__attribute__((weak)) const struct command bisect_command = {0};
__attribute__((weak)) const struct command query_command = {0};
__attribute__((weak)) const struct command diff_command = {0};
__attribute__((weak)) const struct command report_command = {0};
__attribute__((weak)) const struct command merge_command = {0};
__attribute__((weak)) const struct command prune_command = {0};
__attribute__((weak)) const struct command doctor_command = {0};
__attribute__((weak)) int worker_main(void) { return 3; }
