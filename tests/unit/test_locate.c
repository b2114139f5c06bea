#include "base/memory.h"
#include "pool/locate.h"
#include "unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WHEELS "env [1]/lib/python3.12/site-packages/nvidia"

static void make_file(const char *path)
{
    char folder[256];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fclose(file);
}

static int enter_folder(void **state)
{
    char name[] = "/tmp/convfuzz-locate-XXXXXX";
    if (!mkdtemp(name) || chdir(name) != 0)
        return 1;
    *state = realpath(name, NULL);
    make_file(WHEELS "/cudnn/lib/libcudnn.so.9");
    make_file(WHEELS "/cublas/lib/libcublasLt.so.12");
    make_file(WHEELS "/cuda_nvrtc/lib/libnvrtc.so.12");
    make_file(WHEELS "/cuda_cupti/lib/libcupti.so.12");
    make_file("archive/lib/libcudnn.so.9");
    make_file("old/lib64/libcudnn.so.8");
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int remove_folder(void **state)
{
    int failed = nftw(*state, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return failed;
}

static void assert_finds(const char *root, const char *requested, const char *expected)
{
    struct cudnn_folder folder;
    struct error error;
    assert_true(cudnn_locate(requested, &folder, &error));
    assert_memory_equal(folder.path, root, strlen(root));
    assert_string_equal(folder.path + strlen(root) + 1, expected);
}

static void any_level_of_an_installation_may_be_named(void **state)
{
    const char *const levels[] = {"env [1]", WHEELS "/..", WHEELS, WHEELS "/cudnn",
                                  WHEELS "/cudnn/lib/"};
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        assert_finds(*state, levels[i], WHEELS "/cudnn/lib");
    assert_finds(*state, "archive", "archive/lib");
}

TEST(a_wrong_folder_is_never_replaced_by_another)
{
    struct cudnn_folder folder;
    struct error error;
    setenv("VIRTUAL_ENV", "env [1]", 1);
    assert_false(cudnn_locate("missing", &folder, &error));
    assert_int_equal(error.kind, ERROR_INPUT);
    assert_false(cudnn_locate("old", &folder, &error));
    assert_int_equal(error.kind, ERROR_UNABLE);
    assert_non_null(strstr(error.message, "not version 9"));
}

static void the_active_environment_comes_before_the_loader_path(void **state)
{
    unsetenv("CONDA_PREFIX");
    setenv("VIRTUAL_ENV", "env [1]", 1);
    setenv("LD_LIBRARY_PATH", "old/lib64::archive/lib", 1);
    assert_finds(*state, NULL, WHEELS "/cudnn/lib");
    unsetenv("VIRTUAL_ENV");
    assert_finds(*state, NULL, "archive/lib");
}

static void a_wheel_brings_its_siblings(void **state)
{
    const char *root = *state;
    struct text expected = {0};
    struct text path = {0};
    setenv("LD_LIBRARY_PATH", "/inherited", 1);
    text_printf(&expected, "%s/" WHEELS "/cudnn/lib", root);
    cudnn_append_loader_path(text_string(&expected), &path);
    text_printf(&expected, ":%s/" WHEELS "/cublas/lib:%s/" WHEELS "/cuda_nvrtc/lib", root, root);
    text_printf(&expected, ":%s/" WHEELS "/cuda_cupti/lib:/inherited", root);
    assert_string_equal(text_string(&path), text_string(&expected));
    text_free(&expected);
    text_free(&path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_level_of_an_installation_may_be_named),
        cmocka_unit_test(a_wrong_folder_is_never_replaced_by_another),
        cmocka_unit_test(the_active_environment_comes_before_the_loader_path),
        cmocka_unit_test(a_wheel_brings_its_siblings),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
