/* Every sample report, under every kind of damage, and cut off at every place. */
#include "unit.h"

#include "base/text.h"
#include "import/import.h"
#include "spec/space.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct sample {
    char name[64];
    struct text text;
    struct text cases; /* one a line */
};

static struct text read_file(const char *name)
{
    char path[128], bytes[4096];
    snprintf(path, sizeof path, "tests/reports/%s", name);
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    struct text text = {0};
    for (size_t length = sizeof bytes; length == sizeof bytes;)
        text_append_bytes(&text, bytes, length = fread(bytes, 1, sizeof bytes, file));
    fclose(file);
    return text;
}

static void for_each_sample(void (*check)(const struct sample *sample))
{
    struct text table = read_file("expected.tsv");
    char *rest = table.data;
    for (char *name; (name = strsep(&rest, "\t")) && rest;) {
        struct sample sample = {.text = read_file(name)};
        string_copy(sample.name, sizeof sample.name, name);
        struct space space;
        struct error error;
        if (space_parse(strsep(&rest, "\n"), &space, &error)) { /* else it is "refused" */
            struct conv_case conv;
            for (int64_t i = 0; i < space_size(&space) && space_case_at(&space, i, &conv, NULL);
                 i++)
                text_printf(&sample.cases, "%s\n", case_format(&conv).text);
            space_free(&space);
        }
        check(&sample);
        text_free(&sample.text);
        text_free(&sample.cases);
    }
    text_free(&table);
}

static struct import_report import(const char *bytes, size_t length, size_t piece)
{
    struct importer *importer = importer_create();
    for (size_t done = 0; done < length; done += piece)
        importer_feed(importer, bytes + done, MIN(piece, length - done));
    struct import_report report;
    struct error error;
    bool found = importer_finish(importer, &report, &error);
    assert_int_equal(found, report.items.count > 0);
    if (!found)
        assert_non_null(strstr(error.message, "capture"));
    return report;
}

static void expect_cases(const struct sample *sample, const struct text *text, size_t piece,
                         const char *damage)
{
    struct import_report report = import(text->data, text->length, piece);
    struct text cases = {0};
    for (size_t i = 0; i < report.items.count; i++)
        text_printf(&cases, "%s\n", report.items.items[i].words);
    if (strcmp(text_string(&cases), text_string(&sample->cases)) != 0)
        fail_msg("%s with '%s' gave:\n%s%s", sample->name, damage, text_string(&cases),
                 report.rejected.count ? report.rejected.items[0] : "");
    text_free(&cases);
    import_report_free(&report);
}

static struct text replace(const char *text, const char *old, const char *new)
{
    struct text result = {0};
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old))
        text_printf(&result, "%.*s%s", (int)(found - text), text, new);
    text_append(&result, text);
    return result;
}

static void check_prefixes(const struct sample *sample)
{
    static const char *const prefixes[] = {"",
                                           "> ",
                                           "> > ",
                                           ">",
                                           "# ",
                                           "#",
                                           "> # ",
                                           "    ",
                                           "\t",
                                           "[rank0]: ",
                                           "[default3]:",
                                           "[1,0]<stderr>:",
                                           "12: ",
                                           "(Trainer pid=4242, ip=10.0.0.7) ",
                                           "trainer-1  | ",
                                           "E       ",
                                           "2025-03-01T12:00:00.1234567Z ",
                                           "2025-03-01 12:00:00,123 - train - ERROR - ",
                                           "[2025-03-01 12:00:00,123][INFO] ",
                                           "E0301 12:00:00.000000 77 main.cc:12] ",
                                           "2025-03-01 12:00:00.123456: W xla/picker.cc:850] ",
                                           "Mar  1 12:00:00 gpu7 python[91]: ",
                                           "2025-03-01T12:00:00.1+01:00 stderr F ",
                                           "ERROR:root:",
                                           "\x1b[31m",
                                           "&gt; ",
                                           "+ ",
                                           "job 17 on gpu7 says ~ "};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        struct text after_break = {0}, damaged = {0};
        text_printf(&after_break, "\n%s", prefixes[i]);
        struct text lines = replace(sample->text.data, "\n", after_break.data);
        text_printf(&damaged, "%s%s", prefixes[i], lines.data);
        expect_cases(sample, &damaged, 4096, prefixes[i]);
        text_free(&after_break);
        text_free(&lines);
        text_free(&damaged);
    }
}

TEST(a_prefix_on_each_line_changes_nothing)
{
    for_each_sample(check_prefixes);
}

static void check_replacements(const struct sample *sample)
{
    static const char *const replacements[][2] = {
        {"\n", "\r\n"},         {"\n", "\r"},          {"\n", "\r\r\n"},
        {"\n", "\n\n"},         {"\n", " "},           {"\n", "\\n"},
        {"\n", "  \n"},         {"\n", "<br>\n"},      {"    ", ""},
        {"    ", "\t"},         {" ", "\xc2\xa0"},     {" ", "\xa0"},
        {" ", "&nbsp;"},        {" ", "  "},           {", ", ","},
        {", ", ",\n"},          {"\"", "&quot;"},      {"\"", "\\\""},
        {"\"", "\xe2\x80\x9d"}, {"'", "\xe2\x80\x99"}, {">", "&gt;"},
        {"_", "\\_"},           {"=", "\xe2\x80\x8b="}};
    for (size_t i = 0; i < COUNT_OF(replacements); i++) {
        struct text damaged = replace(sample->text.data, replacements[i][0], replacements[i][1]);
        expect_cases(sample, &damaged, 7, replacements[i][1]);
        text_free(&damaged);
    }
}

TEST(other_spaces_line_ends_and_escapes_change_nothing)
{
    for_each_sample(check_replacements);
}

static void check_surroundings(const struct sample *sample)
{
    static const char *const surroundings[][3] = {
        {"\xef\xbb\xbf", "", ""},
        {"```\n", "\n```\n", ""},
        {"Hi! It's failing (since 2.4, n = 3 or so) [any GPU]: ```", "```I'd be glad of help :)",
         ""},
        {"First:\n", "\nAnd with {\"debug\": true} it's the same:\n", "twice"},
    };
    for (size_t i = 0; i < COUNT_OF(surroundings); i++) {
        struct text damaged = {0};
        text_printf(&damaged, "%s%s%s%s", surroundings[i][0], sample->text.data, surroundings[i][1],
                    *surroundings[i][2] ? sample->text.data : "");
        expect_cases(sample, &damaged, 4096, surroundings[i][0]);
        text_free(&damaged);
    }
}

TEST(prose_fences_and_a_second_copy_change_nothing)
{
    for_each_sample(check_surroundings);
}

static void check_utf16(const struct sample *sample)
{
    for (int kind = 0; kind < 4; kind++) {
        int big = kind % 2;
        struct text wide = {0};
        text_append(&wide, kind < 2 ? "" : big ? "\xfe\xff" : "\xff\xfe");
        for (size_t i = 0; i < sample->text.length; i++) {
            char unit[2] = {0};
            unit[big] = sample->text.data[i];
            text_append_bytes(&wide, unit, 2);
        }
        expect_cases(sample, &wide, 33, "UTF-16");
        text_free(&wide);
    }
}

TEST(utf16_reads_the_same)
{
    for_each_sample(check_utf16);
}

/* The importer reads a megabyte at a time. */
static void check_window_edge(const struct sample *sample)
{
    struct text padded = {0};
    while (padded.length < 1024 * 1024 - sample->text.length / 2 - 64)
        text_append(&padded, "                                                               \n");
    text_append(&padded, sample->text.data);
    text_printf(&padded, "\n%*s\n", 200 * 1024, "");
    expect_cases(sample, &padded, 100000, "a window's edge");
    text_free(&padded);
}

TEST(a_report_may_straddle_two_windows)
{
    for_each_sample(check_window_edge);
}

/* What is lost with the end may be assumed aloud, but no size may be other than the true one. */
static void expect_true_sizes(const struct sample *sample, const struct import_report *report,
                              size_t cut)
{
    for (size_t i = 0; i < report->items.count; i++) {
        char *words = memory_copy_string(report->items.items[i].words), *rest = words;
        for (char *word; (word = strsep(&rest, " "));) {
            const char *found = strstr(text_string(&sample->cases), word);
            while (found && !strchr(" \n", found[strlen(word)]))
                found = strstr(found + 1, word);
            bool assumable =
                strstr(word, "op=") || strstr(word, "dtype=") || strstr(word, "layout=");
            if (!found && !(assumable && report->assumed.count))
                fail_msg("%s cut at %zu gave %s", sample->name, cut, report->items.items[i].words);
        }
        free(words);
    }
}

static void check_cuts(const struct sample *sample)
{
    size_t step = getenv("CONVFUZZ_EVERY_CUT") ? 1 : sample->text.length / 1000 * 4 + 1;
    for (size_t cut = 0; cut < sample->text.length; cut += step) {
        struct text text = {0};
        text_printf(&text, "%.*s%s", (int)cut, sample->text.data,
                    cut % 2 ? "" : "\n```\nAny idea?");
        struct import_report report = import(text.data, text.length, 4096);
        expect_true_sizes(sample, &report, cut);
        import_report_free(&report);

        /* A whole copy makes up for it. */
        if (cut % 8 == 0) {
            text_clear(&text);
            text_printf(&text, "%s\n%.*s", sample->text.data, (int)cut, sample->text.data);
            expect_cases(sample, &text, 4096, text.data + text.length - MIN(cut, 40));
        }
        text_free(&text);
    }
}

TEST(a_cut_off_report_is_never_misread)
{
    for_each_sample(check_cuts);
}

static void check_wrapping(const struct sample *sample)
{
    for (size_t width = 70; width <= 130; width += sample->text.length > 2000 ? 10 : 1) {
        struct text wrapped = {0};
        for (size_t i = 0, column = 0; i < sample->text.length; i++) {
            column = sample->text.data[i] == '\n' ? 0 : column + 1;
            text_append(&wrapped, column > 1 && column % width == 1 ? "\n" : "");
            text_append_bytes(&wrapped, &sample->text.data[i], 1);
        }
        /* Where spaces part the words, a break within one cannot be told from one between two.
         * Nor can the end of MLIR's `i64:`, or a number in XLA's serialized graph, be told from a
         * launcher's prefix. */
        struct import_report report = import(wrapped.data, wrapped.length, 4096);
        if (strstr(sample->name, "script") || strstr(sample->name, "one-line") ||
            strstr(sample->name, "generic") || strstr(sample->name, "inductor") ||
            strstr(sample->name, "executor") || strstr(sample->name, "xla-graph"))
            expect_true_sizes(sample, &report, width);
        else
            expect_cases(sample, &wrapped, 4096, "wrapping");
        import_report_free(&report);
        text_free(&wrapped);
    }
}

TEST(lines_that_a_terminal_wrapped_are_never_misread)
{
    for_each_sample(check_wrapping);
}

static struct import_report import_sample(const char *name)
{
    struct text text = read_file(name);
    struct import_report report = import(text.data, text.length, 4096);
    text_free(&text);
    return report;
}

TEST(the_reported_plans_are_kept)
{
    static const char *const plans[][2] = {
        {"pytorch-algorithm.txt", "algo5"},
        {"cudnn-legacy.log", "algo1_tensor"},
        {"cudnn-graph.log", "eng45_k2=5_k5=3_k14=6"},
        {"xla-module.txt", "eng22_k2=2_k13=0_k14=3_k18=0_k23=2"},
    };
    for (size_t i = 0; i < COUNT_OF(plans); i++) {
        struct import_report report = import_sample(plans[i][0]);
        assert_string_equal(report.items.items[0].plan, plans[i][1]);
        import_report_free(&report);
    }
}

TEST(a_logs_warnings_are_not_its_status)
{
    struct import_report report = import_sample("cudnn-legacy.log");
    assert_string_equal(report.status, "");
    assert_string_equal(report.gpu, "NVIDIA H200");
    assert_string_equal(report.cudnn, "9.19.0");
    assert_int_equal(report.items.items[2].last_execution, 3);
    assert_int_equal(report.items.items[1].line, 146);
    import_report_free(&report);
}

TEST(the_environment_is_read_from_prose)
{
    static const char text[] = "UserWarning: Plan failed: CUDNN_STATUS_NOT_SUPPORTED\n"
                               "RuntimeError: cuDNN error: CUDNN_STATUS_INTERNAL_ERROR\n"
                               "PyTorch version: 2.4.0+cu124\n"
                               "CUDA used to build PyTorch: 12.4\n"
                               "GPU 0: NVIDIA A100-SXM4-80GB\n"
                               "Nvidia driver version: 550.54.15\n"
                               "cuDNN version: Could not collect\n"
                               "[pip3] nvidia-cudnn-cu12==9.1.0.70\n";
    struct import_report report = import(text, strlen(text), 4096);
    assert_string_equal(report.status, "CUDNN_STATUS_INTERNAL_ERROR");
    assert_string_equal(report.framework, "PyTorch 2.4.0");
    assert_string_equal(report.cuda, "12.4");
    assert_string_equal(report.gpu, "NVIDIA A100-SXM4-80GB");
    assert_string_equal(report.driver, "550.54.15");
    assert_string_equal(report.cudnn, "9.1.0");
    import_report_free(&report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prefix_on_each_line_changes_nothing),
        cmocka_unit_test(other_spaces_line_ends_and_escapes_change_nothing),
        cmocka_unit_test(prose_fences_and_a_second_copy_change_nothing),
        cmocka_unit_test(utf16_reads_the_same),
        cmocka_unit_test(a_report_may_straddle_two_windows),
        cmocka_unit_test(a_cut_off_report_is_never_misread),
        cmocka_unit_test(lines_that_a_terminal_wrapped_are_never_misread),
        cmocka_unit_test(the_reported_plans_are_kept),
        cmocka_unit_test(a_logs_warnings_are_not_its_status),
        cmocka_unit_test(the_environment_is_read_from_prose),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
