/* The real library compiles a plan as a helper does, and loads it as a worker does. Its argument
 * is the library built from driver.c. */
#include "../unit/unit.h"

#include "spec/space.h"
#include "target/cudnn/cudnn_target.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static struct target_compiler helper, worker;

static struct candidate first_runtime_plan(const struct target_compiler *compiler)
{
    struct candidate_list list = {0};
    struct candidate found = {0};
    struct outcome outcome;
    compiler->library->list_all(compiler->planner, &list);
    for (size_t i = 0; i < list.candidates.count && !found.state; i++) {
        struct candidate *candidate = &list.candidates.items[i];
        if (compiler->library->resolve(compiler->planner, candidate, &outcome) &&
            candidate->plan.build == BUILD_RUNTIME)
            found = *candidate;
    }
    free(list.candidates.items);
    return found;
}

TEST(a_saved_plan_holds_its_kernel_and_loads_in_another_planner)
{
    struct conv_case conv;
    struct error error;
    struct outcome outcome;
    struct text saved = {0};
    assert_true(case_parse("op=fwd dtype=f16 c=64 k=64 in=9x9 filter=3 pad=0:1 layout=nhwc", &conv,
                           &error));
    helper.library->open_case(helper.planner, &conv);
    struct candidate built = first_runtime_plan(&helper);
    if (!built.state)
        skip(); /* this cuDNN has no NVRTC to go with it */
    assert_true(helper.library->build(helper.planner, &built, &outcome));
    assert_true(helper.save(helper.planner, &built, &saved, &outcome));
    helper.library->close_case(helper.planner);
    assert_non_null(strstr(text_string(&saved), "\"cubin\""));

    worker.library->open_case(worker.planner, &conv);
    struct candidate loaded = {.plan = built.plan, .saved = &saved, .workspace_bytes = -1};
    assert_true(worker.library->build(worker.planner, &loaded, &outcome));
    assert_int_equal(loaded.workspace_bytes, built.workspace_bytes);
    saved.length /= 2;
    saved.data[saved.length] = '\0';
    assert_false(worker.library->build(worker.planner, &loaded, &outcome));
    worker.library->close_case(worker.planner);
    text_free(&saved);
}

int main(int count, char **words)
{
    enum { SKIPPED = 77 };
    char profile[4096] = "";
    FILE *file = fopen("tests/data/h100-profile.json", "r");
    bool has_profile = file && fread(profile, 1, sizeof profile - 1, file) > 0;
    if (file)
        fclose(file);
    if (!has_profile || count < 2 || !dlopen(words[1], RTLD_NOW))
        return 1;
    const char *folder = count > 2 ? words[2] : "";
    struct error error;
    if (!cudnn_compiler_open(&helper, folder, profile, &error) ||
        !cudnn_compiler_open(&worker, folder, profile, &error)) {
        printf("skipped: %s\n", error.message);
        return SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_saved_plan_holds_its_kernel_and_loads_in_another_planner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
