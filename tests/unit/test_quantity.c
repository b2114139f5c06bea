#include "unit.h"

#include "base/memory.h"
#include "spec/quantity.h"

#include <math.h>

/* A value of -1 stands for a refusal. */
struct example {
    const char *text;
    double value;
};

static void assert_example(const struct example *example, bool ok, double value)
{
    if (fabs((ok ? value : -1) - example->value) > 1e-12)
        fail_msg("'%s' gave %g", example->text, ok ? value : -1);
}

TEST(durations)
{
    static const struct example examples[] = {
        {"8h", 28800},   {"1.5m", 90},       {"200ms", 0.2},     {"50us", 50e-6}, {"90", 90},
        {"1h30m", 5400}, {"2 Days", 172800}, {"1h 30min", 5400}, {"0", 0},        {"", -1},
        {"h", -1},       {"-5s", -1},        {"1h30", -1},       {"5 x", -1},     {"1,5h", -1},
        {"nan", -1},     {"inf", -1},        {"1e9999s", -1},    {"4000d", -1},
    };
    for (const struct example *e = examples; e < examples + COUNT_OF(examples); e++) {
        double seconds = 0;
        bool ok = quantity_parse_duration(e->text, &seconds, &(struct error){0});
        assert_example(e, ok, seconds);
    }
}

TEST(sizes)
{
    static const struct example examples[] = {
        {"4", 0x1p22},         {"512B", 512},     {"64k", 65536},   {"1.5 GiB", 0x1.8p30},
        {"22GB", 22 * 0x1p30}, {"1T", 0x1p40},    {"0x10", -1},     {"-1", -1},
        {"1G1", -1},           {"99999999T", -1}, {"1 parsec", -1},
    };
    for (const struct example *e = examples; e < examples + COUNT_OF(examples); e++) {
        int64_t bytes = 0;
        bool ok = quantity_parse_bytes(e->text, 1 << 20, &bytes, &(struct error){0});
        assert_example(e, ok, (double)bytes);
    }
}

TEST(counts)
{
    static const struct example examples[] = {
        {"3000", 3000},
        {"3,000", 3000},
        {"1_000_000", 1e6},
        {"1.1k", 1100},
        {"2M", 2e6},
        {"1e6", 1e6},
        {"010", 10},
        {"0", -1},
        {"1.5", -1},
        {"1,5", -1},
        {"1,0000", -1},
        {"1e9999", -1},
        {"9223372036854775808", -1},
        {"ten", -1},
    };
    int64_t count = 0;
    for (const struct example *e = examples; e < examples + COUNT_OF(examples); e++) {
        bool ok = quantity_parse_count(e->text, 1, INT64_MAX, &count, &(struct error){0});
        assert_example(e, ok, (double)count);
    }
    assert_true(
        quantity_parse_count("9223372036854775807", 0, INT64_MAX, &count, &(struct error){0}));
    assert_int_equal(count, INT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations),
        cmocka_unit_test(sizes),
        cmocka_unit_test(counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
