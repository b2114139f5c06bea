/* The small parts of the report that make text safe, and that write commands. */

#include "unit.h"

#include "report/common/commands.h"
#include "report/common/kernel_words.h"
#include "report/print/markup.h"

#include <string.h>

TEST(markup_comes_only_from_the_format)
{
    struct text text = {0};
    markup_printf(&text, "<b title=\"%s\">%s</b> %d %zu %.0f%% %.2g", "\"'", "<&>%s\xef\xbf\xbf",
                  -1, (size_t)2, 33.4, 0.00123);
    assert_string_equal(text.data,
                        "<b title=\"&quot;&#39;\">&lt;&amp;&gt;%s&#xfffd;</b> -1 2 33% 0.0012");
    text_clear(&text);
    markup_printf(&text, "%s", "\x1b[2J\xff");
    assert_string_equal(text.data, "\\x1b[2J\\xff");
    text_free(&text);
}

TEST(a_long_string_is_cut_between_characters)
{
    struct text string = {0}, text = {0};
    text_append(&string, "x");
    while (string.length < 2 * (size_t)MARKUP_STRING_MAX)
        text_append(&string, "é");
    markup_printf(&text, "%s", string.data);
    assert_string_equal(text.data + MARKUP_STRING_MAX - 1, "é&#x2026;");
    text_free(&string);
    text_free(&text);
}

TEST(a_command_carries_what_shaped_the_trials_and_nothing_else)
{
    char command[] = "convfuzz sweep 'a --inject b' --name 'it'\\''s' --inject 'nan n=2' --db x"
                     " --stop-on-hang --max-workspace=1G --inject $(id) --plans eng3";
    struct run_device device = {.environment.library_path = "/opt/my cudnn"};
    struct run run = {.command = command, .devices = {&device, 1, 1}};
    struct text text = {0};
    commands_append_run_options(&text, &run);
    assert_string_equal(text.data, " --cudnn '/opt/my cudnn' --inject 'nan n=2' --stop-on-hang"
                                   " --max-workspace 1G --inject '$(id)'");
    text_free(&text);
}

TEST(a_mangled_kernel_is_shown_by_its_own_name)
{
    static const char *const names[][2] = {
        {"_Z23implicit_convolve_sgemmI6__halfS0_Li128EEviii", "implicit_convolve_sgemm"},
        {"_ZN5cudnn3cnn17wgrad_alg1_engineIffEEviii", "wgrad_alg1_engine"},
        {"_ZN17cutlass__5x_cudnn6KernelI13cutlass_fpropEEvNT_6ParamsE", "cutlass_fprop"},
        {"_Z4scal5Shape", "scal"},
        {"_Z1KI3fooEvv", "K"},
        {"sm90_xmma_fprop_g8", "sm90_xmma_fprop_g8"},
        {"_Z99cut_short", "_Z99cut_short"},
        {"_Z", "_Z"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct text text = {0};
        kernel_append_short_name(names[i][0], &text);
        assert_string_equal(text.data, names[i][1]);
        text_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(markup_comes_only_from_the_format),
        cmocka_unit_test(a_long_string_is_cut_between_characters),
        cmocka_unit_test(a_mangled_kernel_is_shown_by_its_own_name),
        cmocka_unit_test(a_command_carries_what_shaped_the_trials_and_nothing_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
