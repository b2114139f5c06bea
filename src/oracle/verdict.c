#include "oracle/verdict.h"

#include "base/text.h"

#include <inttypes.h>

static const char *region_name(const struct conv_case *conv, int region)
{
    return region == REGION_WORKSPACE ? "the workspace" : case_operands(conv).by_role[region].name;
}

static void start_clause(struct text *detail)
{
    if (detail->length)
        text_append(detail, "; ");
}

static void describe_damage(const struct checked_execution *checked, struct text *detail)
{
    static const char *const places[ZONE_COUNT] = {
        [ZONE_BEFORE] = "before the start of",
        [ZONE_INSIDE] = "of the input",
        [ZONE_GAP] = "in the gaps of",
        [ZONE_AFTER] = "past the end of",
    };
    for (int region = 0; region < REGION_COUNT; region++) {
        for (int zone = 0; zone < ZONE_COUNT; zone++) {
            const struct damage *damage = &checked->tally->damage[region][zone];
            if (!damage->bytes)
                continue;
            start_clause(detail);
            text_printf(detail, "changed %s byte%s %s %s", label_count((int64_t)damage->bytes).text,
                        damage->bytes == 1 ? "" : "s", places[zone],
                        region_name(checked->conv, region));
            if (zone == ZONE_BEFORE || zone == ZONE_AFTER)
                text_printf(detail, ", up to %s out",
                            label_bytes((int64_t)damage->interval.high + 1).text);
            else
                text_printf(detail, ", from byte %" PRId64 " to %" PRIu64,
                            interval_low(&damage->interval), damage->interval.high);
        }
    }
}

static void describe_worst(const struct checked_execution *checked, struct text *detail)
{
    const struct problem *problem = checked->problem;
    const struct buffer *output = &problem->buffers[problem->output];
    int64_t offset = tally_worst_offset(checked->tally);
    text_printf(detail, "; worst %s[", region_name(checked->conv, (int)problem->output));
    for (int d = 0; d < checked->conv->rank + 2; d++)
        text_printf(detail, "%s%" PRId64, d ? "," : "", buffer_index(output, offset, d));
    bool narrow = !dtype_is_wide_float(output->dtype);
    int digits = narrow ? 10 : 2 + dtype_precision(output->dtype) * 3 / 10;
    double expected =
        narrow ? number_round(output->dtype, checked->worst_expected) : checked->worst_expected;
    double actual = number_decode(output->dtype, tally_worst_bits(checked->tally));
    text_printf(detail, "] is %.*g, expected %.*g", digits, isnan(actual) ? NAN : actual, digits,
                expected);
    if (narrow && expected != checked->worst_expected)
        text_printf(detail, " from %.7g", checked->worst_expected);
}

static void describe_outputs(const struct checked_execution *checked, struct text *detail)
{
    const struct sums *sums = &checked->tally->sums;
    const uint64_t counts[] = {sums->unwritten, sums->nonfinite, sums->mismatched};
    const char *const words[] = {"unwritten", "not finite",
                                 checked->bound.tolerance > 0 ? "beyond the bound" : "wrong"};
    start_clause(detail);
    const char *separator = "";
    for (int i = 0; i < 3; i++) {
        if (counts[i]) {
            text_printf(detail, "%s%s %s", separator, label_count((int64_t)counts[i]).text,
                        words[i]);
            separator = ", ";
        }
    }
    text_printf(detail, " of %s outputs", label_count(checked->problem->output_count).text);
    describe_worst(checked, detail);
}

bool verdict_is_overrun(const struct tally *tally)
{
    for (int region = 0; region < REGION_COUNT; region++) {
        for (int zone = 0; zone < ZONE_COUNT; zone++) {
            if (tally->damage[region][zone].bytes)
                return true;
        }
    }
    return false;
}

static enum status status_of_error(double error, const struct bound *bound)
{
    /* Written so that a reference that is not a number fails too. */
    if (!(error <= bound->rounding))
        return STATUS_WRONG;
    if (error > bound->allowed)
        return STATUS_IMPRECISE;
    return error > bound->tolerance ? STATUS_SKIPPED : STATUS_PASS;
}

static enum status status_of_output(const struct checked_execution *checked)
{
    const struct sums *sums = &checked->tally->sums;
    if (verdict_is_overrun(checked->tally))
        return STATUS_OVERRUN;
    /* One wrong integer in 256 equals its poison by chance. */
    bool by_chance = dtype_is_integer(problem_output_dtype(checked->problem)) &&
                     16 * sums->unwritten < sums->mismatched;
    if (sums->unwritten && !by_chance)
        return STATUS_UNWRITTEN;
    if (sums->nonfinite)
        return checked->bound.may_overflow ? STATUS_SKIPPED : STATUS_NAN;
    return status_of_error(magnitude_value(sums->max_error), &checked->bound);
}

static const char *class_of_output(const struct checked_execution *checked, enum status status)
{
    const struct sums *sums = &checked->tally->sums;
    uint64_t bad = tally_bad_outputs(checked->tally);
    if (status == STATUS_OVERRUN || !status_failed(status) || sums->ties + sums->clamps < bad)
        return "";
    return sums->clamps ? CLASS_CLAMP : CLASS_TIE;
}

/* For a trial whose output is right. */
static void judge_amax(const struct checked_execution *checked, struct trial *trial,
                       struct text *detail)
{
    const struct buffer *buffer = &checked->problem->buffers[ROLE_AMAX];
    double actual = number_decode(buffer->dtype, checked->tally->amax);
    double error = fabs(actual - checked->bound.amax) * checked->problem->epilogue.outscale;
    trial->status = checked->tally->amax == buffer_initial(buffer, buffer->dtype, 0)
                        ? STATUS_UNWRITTEN
                    : isfinite(actual) ? status_of_error(error, &checked->bound)
                                       : STATUS_NAN;
    if (!status_failed(trial->status))
        return;
    string_copy(trial->error_class, sizeof trial->error_class, CLASS_AMAX);
    text_printf(detail, "amax is %.9g, expected %.9g%s", isnan(actual) ? NAN : actual,
                checked->bound.amax,
                trial->status == STATUS_UNWRITTEN ? "; it holds what it held before" : "");
}

void verdict_judge(const struct checked_execution *checked, struct trial *trial)
{
    const struct tally *tally = checked->tally;
    trial->status = status_of_output(checked);
    string_copy(trial->error_class, sizeof trial->error_class,
                class_of_output(checked, trial->status));
    trial->compared = true;
    trial->max_abs_err = magnitude_value(tally->sums.max_error);
    trial->max_rel_err = trial->max_abs_err / checked->bound.scale;
    trial->error_bound = checked->bound.tolerance / checked->bound.scale;
    trial->bad = (struct bad_box){0};

    struct text detail = {0};
    describe_damage(checked, &detail);
    if (trial->status == STATUS_PASS && checked->problem->buffers[ROLE_AMAX].span)
        judge_amax(checked, trial, &detail);
    if (trial->status == STATUS_SKIPPED)
        text_append(&detail, "far off, but this plan may round that much");
    if (status_failed(trial->status) && tally_bad_outputs(tally)) {
        describe_outputs(checked, &detail);
        trial->bad.count = (int64_t)tally_bad_outputs(tally);
        for (int d = 0; d < DIMS_MAX; d++) {
            trial->bad.low[d] = interval_low(&tally->bad[d]);
            trial->bad.high[d] = (int64_t)tally->bad[d].high;
        }
    }
    string_copy(trial->detail, sizeof trial->detail, text_string(&detail));
    text_free(&detail);
}

enum algorithm verdict_recognise(const struct problem *problem, enum dtype compute,
                                 const struct sums *reference, const struct numerics *declared,
                                 const struct tally *tally)
{
    if (!tally->sums.fractional)
        return ALGORITHM_DIRECT;
    struct numerics numerics = *declared;
    for (int algorithm = ALGORITHM_FFT; algorithm <= ALGORITHM_WINOGRAD; algorithm++) {
        numerics.algorithm = (enum algorithm)algorithm;
        struct bound bound = bound_make(problem, compute, reference, &numerics);
        if (magnitude_value(tally->sums.max_error) <= bound.tolerance)
            return numerics.algorithm;
    }
    return ALGORITHM_DIRECT;
}
