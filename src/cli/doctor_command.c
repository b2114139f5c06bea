#include "cli/command.h"
#include "cli/shared_options.h"
#include "workflow/doctor.h"

static const struct option_spec doctor_specs[] = {
    {"fence", .help = "also prove the fence, with one real illegal memory access on a GPU"},
    {0},
};

static int run_doctor(const struct arguments *arguments, struct error *error)
{
    struct run_options options;
    int missed;
    if (!run_options_read(arguments, &options, error) || !doctor_run(&options, &missed, error))
        return (int)error->kind;
    return missed ? EXIT_FOUND : EXIT_CLEAN;
}

const struct command doctor_command = {
    .name = "doctor",
    .usage = "[OPTION]...",
    .summary = "show the environment, and prove that every check can fail",
    .description =
        "Shows the GPUs, driver and libraries that a sweep would use. Then it damages results on "
        "purpose, in each way that convfuzz should notice, and shows that each is caught. The hang "
        "is a sleeping host thread, so it is safe on a shared GPU. Exits with 1 if a check missed.",
    .example = "convfuzz doctor\nconvfuzz doctor --target host",
    .groups = {{NULL, doctor_specs}, DEVICE_GROUP},
    .run = run_doctor,
};
