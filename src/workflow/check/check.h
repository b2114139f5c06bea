/* `check`: runs a few cases under every plan, and says what the results mean. */
#pragma once

#include "workflow/inputs.h"
#include "workflow/run_context.h"

enum memory_test {
    MEMORY_TEST_AUTO, /* when a reported error does not reproduce */
    MEMORY_TEST_ALWAYS,
    MEMORY_TEST_NEVER,
};

struct check_options {
    struct run_options run;
    bool all;      /* list the plans that pass */
    bool time_all; /* also time runtime-compiled plans and large cases */
    bool json;
    enum memory_test memory_test;
    struct label_source labels;
    phrase_list untested; /* what was reported, and is in no case */
};

/* Prints to standard output, and returns the exit status. */
int check_run(const struct check_options *options, const struct input_cases *cases,
              struct error *error);
