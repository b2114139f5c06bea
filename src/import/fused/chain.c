#include "import/fused/chain.h"

#include "spec/epilogue.h"
#include "spec/operand.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct chain_step step_start(enum chain_step_kind kind, const char *name)
{
    struct chain_step step = {.kind = kind,
                              .operand_type = DTYPE_COUNT,
                              .input_type = DTYPE_COUNT,
                              .input_factor = 1,
                              .operand_factor = 1};
    string_copy(step.name, sizeof step.name, name);
    return step;
}

struct chain_step step_activate(struct span name, double slope)
{
    struct chain_step step = step_start(CHAIN_ACTIVATE, "");
    span_copy(name, step.name, sizeof step.name);
    char plain[STEP_NAME_MAX];
    if (span_length(name) > 1 && isupper((unsigned char)name.at[1]))
        span_take(&name, "k");
    span_copy(span_before(name, "_FWD"), plain, sizeof plain);
    int found = strcmp(plain, "LeakyRelu") == 0 ? ACTIVATION_LEAKY
                                                : vocabulary_find(&activation_vocabulary, plain);
    if (found < 0)
        step.kind = CHAIN_OTHER;
    else
        step.activation = found == ACTIVATION_LEAKY && slope == 0 ? ACTIVATION_RELU : found;
    step.slope = slope;
    return step;
}

void chain_append(struct chain *chain, struct chain_step step)
{
    if (step.kind == CHAIN_ACTIVATE && step.activation == ACTIVATION_NONE)
        return;
    if (chain->count < CHAIN_STEPS_MAX)
        chain->steps[chain->count++] = step;
    else
        chain->steps[CHAIN_STEPS_MAX - 1] = step_start(CHAIN_OTHER, "tail of a long graph");
}

void chain_add(struct chain *chain, enum step_operand operand, double operand_factor)
{
    struct chain_step step = step_start(CHAIN_ADD, "addition");
    step.operand = operand;
    step.operand_factor = operand_factor;
    chain_append(chain, step);
}

void chain_lose(struct chain *chain, const char *name)
{
    chain_append(chain, step_start(CHAIN_OTHER, name));
}

void lost_add(struct lost *lost, const char *format, ...)
{
    char phrase[160];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase, sizeof phrase, format, arguments);
    va_end(arguments);
    size_t used = strlen(lost->text);
    if (!strstr(lost->text, phrase) && used + strlen(phrase) + 2 <= sizeof lost->text)
        snprintf(lost->text + used, sizeof lost->text - used, "%s\n", phrase);
}

/* The places of a case's one chain, in order. */
enum place { AT_SUMS, AT_SCALE, AT_Z, AT_BIAS, AT_ACTIVATION, AT_AMAX, AT_OUTSCALE };

struct folder {
    struct conv_case *conv;
    struct lost *lost;
    enum place reached;
};

static bool take_place(struct folder *folder, enum place place)
{
    bool is_free = folder->reached < place;
    if (is_free)
        folder->reached = place;
    return is_free;
}

/* A case derives the types of these operands from its own. */
static void check_operand_type(const struct folder *folder, const struct chain_step *step, int role)
{
    struct conv_case types = case_default(OP_FWD, folder->conv->dtype, 1);
    types.outtype = folder->conv->outtype;
    struct operand operand = case_operands(&types).by_role[role];
    if (step->operand_type != DTYPE_COUNT && step->operand_type != operand.dtype)
        lost_add(folder->lost, "the type %s of the fused %s: it is %s instead",
                 dtype_name(step->operand_type), operand.name, dtype_name(operand.dtype));
}

static bool fold_multiply(struct folder *folder, struct chain_step *step, bool last)
{
    bool scalar = step->operand == OPERAND_SCALAR;
    if (scalar && (last || folder->reached > AT_BIAS) && take_place(folder, AT_OUTSCALE)) {
        folder->conv->outscale = 1;
        check_operand_type(folder, step, ROLE_OUTSCALE);
        return true;
    }
    if (folder->reached == AT_SCALE)
        *step = step_start(CHAIN_OTHER, "second scale before the activation");
    if (!(scalar || step->operand == OPERAND_CHANNELS) || !take_place(folder, AT_SCALE))
        return false;
    folder->conv->scale = scalar ? SCALE_SCALAR : SCALE_CHANNEL;
    check_operand_type(folder, step, ROLE_SCALE);
    return true;
}

/* Takes the factors that it can out of `step`. */
static bool fold_add(struct folder *folder, struct chain_step *step)
{
    struct conv_case *conv = folder->conv;
    bool first = folder->reached < AT_Z;
    if (step->operand == OPERAND_CHANNELS && take_place(folder, AT_BIAS)) {
        conv->bias = 1;
        check_operand_type(folder, step, ROLE_BIAS);
    } else if (step->operand >= OPERAND_TENSOR && conv->residual == RESIDUAL_NONE &&
               folder->reached <= AT_BIAS) {
        if (!take_place(folder, AT_Z))
            lost_add(folder->lost, "the order of the fused additions: z comes before the bias");
        conv->residual = step->operand == OPERAND_OUTPUT ? RESIDUAL_INPLACE : RESIDUAL_SEPARATE;
        conv->zscale = step->operand_factor;
        step->operand_factor = 1;
        check_operand_type(folder, step, ROLE_Z);
    } else {
        return false;
    }
    if (first) {
        conv->alpha *= step->input_factor;
        step->input_factor = 1;
    }
    return true;
}

static bool fold_step(struct folder *folder, struct chain_step *step, bool last)
{
    switch (step->kind) {
    case CHAIN_MULTIPLY:
        return fold_multiply(folder, step, last);
    case CHAIN_ADD:
        return fold_add(folder, step);
    case CHAIN_ACTIVATE:
        if (!take_place(folder, AT_ACTIVATION))
            return false;
        folder->conv->activation = step->activation;
        folder->conv->slope = step->slope;
        return true;
    case CHAIN_AMAX:
        if (!take_place(folder, AT_AMAX))
            return false;
        folder->conv->amax = 1;
        return true;
    default:
        return false;
    }
}

/* The sums of integers are i32 whatever comes after them. */
static void fold_midtype(const struct chain *chain, struct conv_case *conv, struct lost *lost)
{
    bool found = false;
    for (int i = 0; i < chain->count; i++) {
        enum dtype type = chain->steps[i].input_type;
        if (type == DTYPE_COUNT || (type == DTYPE_I32 && conv->compute == DTYPE_I32))
            continue;
        if (!found && dtype_is_wide_float(type))
            conv->midtype = type;
        else if (type != conv->midtype)
            lost_add(lost, "the type %s of a result within the graph: all have one midtype",
                     dtype_name(type));
        found |= dtype_is_wide_float(type);
    }
}

/* Whether no later step, listed or not, changes or reads its result. */
static bool is_last(const struct chain *chain, int index)
{
    bool last = !chain->cut_off;
    for (int i = index + 1; i < chain->count; i++)
        last &= chain->steps[i].kind == CHAIN_OTHER;
    return last;
}

void chain_fold(const struct chain *chain, struct conv_case *conv, struct lost *lost)
{
    struct folder folder = {.conv = conv, .lost = lost};
    for (int i = 0; i < chain->count; i++) {
        struct chain_step step = chain->steps[i];
        if (conv->op != OP_FWD)
            lost_add(lost, "the fused %s: only fwd has an epilogue", step.name);
        else if (!fold_step(&folder, &step, is_last(chain, i)))
            lost_add(lost, "the fused %s, which %s", step.name,
                     step.kind == CHAIN_OTHER ? "no case has"
                                              : "no case has at that place or of that shape");
        else if (step.input_factor != 1 || step.operand_factor != 1)
            lost_add(lost, "the factors of the fused %s", step.name);
    }
    if (chain->cut_off)
        lost_add(lost, "any fused operations where the text is cut off or abridged");
    if (case_is_fused(conv)) {
        fold_midtype(chain, conv, lost);
        if (conv->beta != 0)
            lost_add(lost, "the beta of a fused convolution");
        conv->beta = 0;
    }
    case_reset_idle_keys(conv);
}
