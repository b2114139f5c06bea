/* Prints a reproducer for a failure that is made up, so that tests can have one of any plan.
 *
 *   write_repro repro.c|repro.py|errata.json|report.md CASE PLAN STATUS ERROR_BOUND [FREE_MIB]
 *
 * An `excessive` trial is held to 100 us and 1,000 bytes of workspace. The plan is PyTorch's
 * default unless WRITE_REPRO_AUTOTUNED is set. */
#include "report/bisect/blocking.h"
#include "spec/space.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    struct bisection bisection = {
        .command = "write_repro",
        .setting =
            {{.gpu = "a mock", .cudnn = "9.19.1", .cudnn_version = 91901}, 1, 0, 100, 1000, false},
    };
    struct observation *failure = &bisection.result;
    struct error error = {.message = "too few arguments"};
    int status = 0;
    if (argc < 6 || !case_parse(argv[2], &failure->conv, &error) ||
        !vocabulary_parse(&status_vocabulary, argv[4], &status, &error)) {
        fprintf(stderr, "write_repro: %s\n", error.message);
        return 2;
    }
    string_copy(failure->trial.plan.name, PLAN_NAME_MAX, argv[3]);
    if (!getenv("WRITE_REPRO_AUTOTUNED"))
        failure->trial.plan.uses.by[FRAMEWORK_PYTORCH] = USE_DEFAULT;
    failure->trial.status = (enum status)status;
    failure->trial.error_bound = failure->trial.allowed_error = strtod(argv[5], NULL);
    failure->trial.compared = failure->trial.error_bound >= 0;
    bisection.setting.free_mib = argc > 6 ? strtoll(argv[6], NULL, 10) : 0;
    bisection.original = *failure;
    bisection.defect = (struct defect){.statuses = STATUS_BIT(status), .basis = BASIS_STORED};
    defect_add_site(&bisection.defect, &failure->conv, argv[3]);
    bisection_note_engine(&bisection, failure);

    struct text text = {0};
    if (strcmp(argv[1], "repro.c") == 0)
        repro_write_c(failure, &bisection.setting, &text);
    else if (strcmp(argv[1], "repro.py") == 0)
        repro_write_python(failure, &bisection.setting, &text);
    else if (strcmp(argv[1], "errata.json") == 0)
        blocking_write_errata(&bisection, &text);
    else
        bisection_write_report(&bisection, &text);
    fputs(text_string(&text), stdout);
    text_free(&text);
    bisection_free(&bisection);
    return 0;
}
