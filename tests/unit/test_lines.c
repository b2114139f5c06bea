#include "unit.h"

#include "base/text.h"
#include "spec/lines.h"

#include <string.h>

/* A literal, NULs and all. */
#define BYTES(literal) literal, sizeof(literal) - 1

static bool collect(const char *line, size_t number, void *text, struct error *error)
{
    (void)error;
    text_printf(text, "%zu[%s]", number, line);
    return true;
}

/* `expected` is the numbered lines, followed by the message if there is one. */
static void assert_reads(const char *bytes, size_t length, const char *expected)
{
    struct text lines = {0};
    struct error error;
    if (!lines_read_bytes("f", bytes, length, collect, &lines, &error))
        text_append(&lines, error.message);
    assert_string_equal(text_string(&lines), expected);
    text_free(&lines);
}

TEST(line_ends_marks_and_comments_make_no_difference)
{
    const char *expected = "1[n=1]4[c=2 k=3]";
    assert_reads(BYTES("n=1\n\n# note\nc=2 k=3\n"), expected);
    assert_reads(BYTES("\xef\xbb\xbfn=1\r\n \r\n# caf\xe9\r\n\tc=2\tk=3 # note"), expected);
    assert_reads(BYTES("n=1\r\r#\rc=2\u00a0k=3\r"), expected);
    assert_reads(BYTES("\x1b[01;31m\x1b[Kn\x1b[m=1\n\n\x1b[32m# note\x1b[0m\nc=2 k=3"), expected);
    assert_reads(BYTES(""), "");
}

TEST(utf16_is_read_in_either_order_with_or_without_its_mark)
{
    assert_reads(BYTES("\xff\xfen\0=\0"
                       "1\0\r\0\n\0k\0\xd7\0"),
                 "1[n=1]2[kx]");
    assert_reads(BYTES("\xfe\xff\0n\0\n\0k"), "1[n]2[k]");
    assert_reads(BYTES("n\0\n\0k\0"), "1[n]2[k]");
    assert_reads(BYTES("\0n\0\n\0k"), "1[n]2[k]");
    assert_reads(BYTES("n\0\n\0k"), "1[n]f:2: the file starts as UTF-16, but this is not");
}

TEST(a_character_may_straddle_two_reads)
{
    struct text file = {0};
    text_append_bytes(&file, BYTES("#\0"));
    for (int i = 0; i < 5000; i++)
        text_append_bytes(&file, BYTES("\x3d\xd8\x00\xde")); /* a surrogate pair */
    text_append_bytes(&file, BYTES("\n\0n\0"));
    assert_reads(file.data, file.length, "2[n]");
    text_free(&file);
}

TEST(what_is_not_a_file_of_lines_is_refused)
{
    assert_reads(BYTES("n=1\nSQLite\0"), "1[n=1]f:2: this is not a text file: it has a NUL byte");
    static char endless[LINE_BYTES_MAX + 1];
    memset(endless, 'n', sizeof endless);
    assert_reads(endless, sizeof endless, "f:1: the line is past the limit of 64.0 KiB");
    endless[0] = '#';
    assert_reads(endless, sizeof endless, "");

    struct error error;
    assert_false(lines_read_file(".", collect, NULL, &error));
    assert_string_equal(error.message, "cannot read .: Is a directory");
    assert_false(lines_read_file("no such file", collect, NULL, &error));
    assert_int_equal(error.kind, ERROR_INPUT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(line_ends_marks_and_comments_make_no_difference),
        cmocka_unit_test(utf16_is_read_in_either_order_with_or_without_its_mark),
        cmocka_unit_test(a_character_may_straddle_two_reads),
        cmocka_unit_test(what_is_not_a_file_of_lines_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
