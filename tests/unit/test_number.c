#include "unit.h"

#include "oracle/number.h"

static const enum dtype halves[] = {DTYPE_F16, DTYPE_BF16};

TEST(known_patterns_have_their_values)
{
    assert_true(number_decode(DTYPE_F16, 0x3c00) == 1);
    assert_true(number_decode(DTYPE_F16, 0xc100) == -2.5);
    assert_true(number_decode(DTYPE_F16, 0x0001) == 0x1p-24);
    assert_true(number_largest(DTYPE_F16) == 65504);
    assert_true(number_decode(DTYPE_BF16, 0x3f80) == 1);
    assert_true(number_decode(DTYPE_BF16, 0x0001) == 0x1p-133);
    assert_true(number_largest(DTYPE_BF16) == 0x1.fep127);
    assert_int_equal(number_encode(DTYPE_F32, -2), 0xc0000000);
    assert_int_equal(number_encode(DTYPE_F64, 1), 0x3ff0000000000000);
}

TEST(every_half_pattern_survives_a_round_trip)
{
    for (int i = 0; i < 2; i++) {
        for (uint64_t bits = 0; bits <= 0xffff; bits++) {
            double value = number_decode(halves[i], bits);
            uint64_t again = number_encode(halves[i], value);
            if ((bits & 0x7fff) > number_infinity(halves[i]))
                assert_true(isnan(value) && isnan(number_decode(halves[i], again)));
            else
                assert_int_equal(again, bits);
        }
    }
}

TEST(halves_round_to_nearest_and_ties_to_even)
{
    for (int i = 0; i < 2; i++) {
        enum dtype dtype = halves[i];
        for (uint64_t bits = 0; bits + 1 < number_infinity(dtype); bits++) {
            double tie = (number_decode(dtype, bits) + number_decode(dtype, bits + 1)) / 2;
            assert_int_equal(number_encode(dtype, tie), bits + bits % 2);
            assert_int_equal(number_encode(dtype, -tie), 0x8000 | (bits + bits % 2));
            assert_int_equal(number_encode(dtype, nextafter(tie, 0)), bits);
            assert_int_equal(number_encode(dtype, nextafter(tie, INFINITY)), bits + 1);
        }
    }
}

TEST(halves_overflow_to_infinity)
{
    assert_int_equal(number_encode(DTYPE_F16, 65519.9), 0x7bff);
    assert_int_equal(number_encode(DTYPE_F16, 65520), 0x7c00);
    assert_int_equal(number_encode(DTYPE_F16, -1e300), 0xfc00);
    assert_int_equal(number_encode(DTYPE_BF16, 0x1.ffp127), 0x7f80);
}

/* Random bits, and then random doubles within a little more than the type's range. */
TEST(the_codec_agrees_with_the_hardware_for_every_row)
{
    for (enum dtype dtype = 0; dtype_is_wide_float(dtype); dtype++) {
        struct number_format format = number_format_of(dtype);
        struct random random = {.seed = 1};
        for (uint64_t i = 0; i < 100000; i++) {
            uint64_t bits = hash_mix(i) >> (64 - 8 * format.bytes);
            double value = number_decode(dtype, bits), decoded = codec_decode(format, bits);
            assert_true(isnan(value) ? isnan(decoded) : value == decoded);
            assert_int_equal(number_is_finite(dtype, bits), isfinite(value) != 0);
            assert_true(isnan(value) || codec_encode(format, value) == bits);

            int range = format.max_exponent + format.precision;
            int exponent = (int)random_below(&random, 2 * range) - range;
            value = ldexp((double)(int64_t)hash_mix(~i), exponent - 63);
            assert_int_equal(codec_encode(format, value), number_encode(dtype, value));
        }
    }
}

/* From the definition of the two formats, with no use of the codec's arithmetic. */
static double fp8_value(enum dtype dtype, int bits)
{
    int width = dtype == DTYPE_E4M3 ? 3 : 2, bias = dtype == DTYPE_E4M3 ? 7 : 15;
    int fraction = bits % (1 << width), exponent = (bits & 0x7f) >> width;
    double value =
        ldexp(fraction + (exponent ? 1 << width : 0), (exponent ? exponent : 1) - bias - width);
    if (dtype == DTYPE_E4M3 ? (bits & 0x7f) == 0x7f : exponent == 31)
        value = fraction ? NAN : INFINITY;
    return bits & 0x80 ? -value : value;
}

TEST(every_fp8_pattern_has_its_value_and_survives_a_round_trip)
{
    for (enum dtype dtype = DTYPE_E4M3; dtype <= DTYPE_E5M2; dtype++) {
        for (int bits = 0; bits < 256; bits++) {
            double value = fp8_value(dtype, bits), decoded = number_decode(dtype, (uint64_t)bits);
            assert_true(isnan(value) ? isnan(decoded) : value == decoded);
            assert_int_equal(number_is_finite(dtype, (uint64_t)bits), isfinite(value) != 0);
            struct number_format unsaturated = number_format_of(dtype);
            unsaturated.saturates = false;
            uint64_t again =
                isinf(value) ? codec_encode(unsaturated, value) : number_encode(dtype, value);
            assert_true(isnan(value) ? isnan(number_decode(dtype, again))
                                     : again == (uint64_t)bits);
            double next = fp8_value(dtype, bits + 1);
            if (isfinite(value) && isfinite(next))
                assert_int_equal(number_encode(dtype, (value + next) / 2), bits + bits % 2);
        }
    }
}

TEST(narrow_types_round_ties_to_even_and_saturate)
{
    static const struct {
        enum dtype dtype;
        double value, stored;
    } rows[] = {
        {DTYPE_E4M3, 465, 448},  {DTYPE_E4M3, -INFINITY, -448}, {DTYPE_E5M2, 61440, 57344},
        {DTYPE_I8, 2.5, 2},      {DTYPE_I8, -3.5, -4},          {DTYPE_I8, 127.5, 127},
        {DTYPE_I8, -1000, -128}, {DTYPE_I32, -0x1p40, -0x1p31}, {DTYPE_I32, 0x1p31 - 1, 0x1p31 - 1},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        assert_true(number_round(rows[i].dtype, rows[i].value) == rows[i].stored);
}

TEST(poison_is_a_signalling_nan_in_every_type)
{
    for (enum dtype dtype = 0; dtype_is_wide_float(dtype); dtype++) {
        uint64_t quiet = (uint64_t)1 << (dtype_precision(dtype) - 2);
        for (uint64_t i = 0; i < 4096; i++) {
            uint64_t bits = number_poison(dtype, hash_mix(i));
            assert_true(isnan(number_decode(dtype, bits)));
            assert_false(bits & quiet);
        }
        assert_int_not_equal(number_poison(dtype, 0), number_poison(dtype, 2));
    }
}

TEST(untyped_poison_is_a_nan_to_every_type)
{
    for (uint64_t i = 0; i < 4096; i++) {
        uint64_t word = number_poison_untyped(hash_mix(i));
        for (enum dtype dtype = 0; dtype_is_wide_float(dtype); dtype++) {
            int width = 8 * dtype_bytes(dtype);
            for (int shift = 0; shift < 64; shift += width)
                assert_true(isnan(number_decode(dtype, word << shift >> (64 - width))));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_patterns_have_their_values),
        cmocka_unit_test(every_half_pattern_survives_a_round_trip),
        cmocka_unit_test(halves_round_to_nearest_and_ties_to_even),
        cmocka_unit_test(halves_overflow_to_infinity),
        cmocka_unit_test(the_codec_agrees_with_the_hardware_for_every_row),
        cmocka_unit_test(every_fp8_pattern_has_its_value_and_survives_a_round_trip),
        cmocka_unit_test(narrow_types_round_ties_to_even_and_saturate),
        cmocka_unit_test(poison_is_a_signalling_nan_in_every_type),
        cmocka_unit_test(untyped_poison_is_a_nan_to_every_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
