/* The tensors of repro.c. They hold the very data of the trial, since the program has a copy of the
 * oracle's functions for them, and the oracle's choices as a table. */
#include "report/bisect/repro_values.h"

#include "base/embedded.h"
#include "oracle/problem.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static const struct {
    const char *name;
    char id; /* as target/cudnn/graph.c has it */
} roles[ROLE_COUNT] = {
    [TENSOR_X] = {"X", 'x'},
    [TENSOR_W] = {"W", 'w'},
    [TENSOR_Y] = {"Y", 'y'},
    [ROLE_SCALE] = {"SCALE", 's'},
    [ROLE_Z] = {"Z", 'z'},
    [ROLE_BIAS] = {"BIAS", 'b'},
    [ROLE_OUTSCALE] = {"OUTSCALE", 'o'},
    [ROLE_AMAX] = {"AMAX", 'm'},
};

const char *repro_operand_name(int role)
{
    return roles[role].name;
}

static void append_constant(struct text *text, const char *prefix, const char *name)
{
    text_append(text, prefix);
    for (; *name; name++)
        text_printf(text, "%c", toupper((unsigned char)*name));
}

/* One of the oracle's headers, from after its #include lines. */
static void set_source(struct template_values *values, const char *name, const char *path)
{
    const char *source = embedded_find(path);
    for (const char *include; (include = strstr(source, "\n#include "));)
        source = strchr(include + 1, '\n');
    template_set(values, name, "%s", source + strspn(source, "\n"));
}

static void set_formats(struct template_values *values, const struct operand_list *operands)
{
    bool used[DTYPE_COUNT] = {0};
    for (int role = 0; role < ROLE_COUNT; role++)
        used[operands->by_role[role].dtype] |= operands->by_role[role].shape.span > 0;
    const char *separator = "";
    for (enum dtype dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        struct number_format format = number_format_of(dtype);
        if (!used[dtype])
            continue;
        template_set(values, "dtypes", "%s", *separator ? ", " : "");
        append_constant(template_value(values, "dtypes"), "DTYPE_", dtype_name(dtype));
        template_set(values, "formats", "%s    {%d, %d, %d, %d, %d, %d}, /* %s */", separator,
                     format.bytes, format.precision, format.max_exponent, format.integer,
                     format.no_infinity, format.saturates, dtype_name(dtype));
        separator = "\n";
    }
}

static void append_tensor(const struct operand *operand, int role, int64_t align, struct text *text)
{
    const struct shape *shape = &operand->shape;
    text_printf(text, "%s    {.name = \"%s\", .id = '%c', .type = %s, .alignment = %" PRId64 ",\n",
                text->length ? "\n" : "", operand->name, roles[role].id,
                dtype_traits(operand->dtype)->cudnn_name, operand_align(align, operand->dtype));
    text_append(text, "     .size = {");
    repro_append_list(text, shape->size, shape->dims, DIMS_MAX, 1);
    text_append(text, "}, .stride = {");
    repro_append_list(text, shape->stride, shape->dims, DIMS_MAX, 1);
    text_append(text, "}},");
}

static void append_buffer(const struct buffer *buffer, struct text *text)
{
    text_append(text, text->length ? "\n" : "");
    append_constant(text, "    {.dtype = DTYPE_", dtype_name(buffer->dtype));
    text_printf(text,
                ", .span = %" PRId64 ", .gapped = %d, .fill = %d, .scale = %a, .lean = %d,\n"
                "     .thin = %" PRIu32 "U, .seed = %#" PRIx64 "U, .axis_count = %d",
                buffer->span, buffer->gapped, buffer->fill, buffer->scale, buffer->lean,
                buffer->thin, buffer->seed, buffer->axis_count);
    for (int i = 0; i < buffer->axis_count; i++) {
        const struct buffer_axis *axis = &buffer->axes[i];
        const int64_t fields[] = {axis->size,      axis->stride,     axis->dimension,
                                  axis->term_step, axis->first_live, axis->last_live};
        text_append(text, i ? ", {" : ",\n     .axes = {{");
        repro_append_list(text, fields, COUNT_OF(fields), COUNT_OF(fields), 0);
        text_append(text, i + 1 < buffer->axis_count ? "}" : "}}");
    }
    text_append(text, "},");
}

static void set_activations(struct template_values *values, enum activation activation)
{
    const char *const *names = activation_vocabulary.names;
    for (int i = 0; i < ACTIVATION_COUNT; i++)
        append_constant(template_value(values, "activations"),
                        i ? ",\n    ACTIVATION_" : "    ACTIVATION_", names[i]);
    append_constant(template_value(values, "activation_name"), "ACTIVATION_", names[activation]);
}

void repro_set_operands(struct template_values *values, const struct observation *failure)
{
    struct conv_case wide = repro_widen(&failure->conv);
    struct operand_list operands = case_operands(&wide);
    struct problem problem;
    template_flag(values, "no_data",
                  problem_make(&problem, &failure->conv, failure->trial.data_attempt) != NULL);
    for (int role = 0; role < ROLE_COUNT; role++) {
        if (!problem.buffers[role].span)
            continue;
        template_set(values, "operands", "%s, ", roles[role].name);
        append_tensor(&operands.by_role[role], role, wide.align, template_value(values, "tensors"));
        append_buffer(&problem.buffers[role], template_value(values, "buffers"));
    }
    template_set(values, "output", "%s", roles[problem.output].name);
    template_set(values, "addend", "%s", roles[problem.addend].name);
    enum dtype output = problem_output_dtype(&problem);
    template_flag(values, dtype_is_wide_float(output) ? "wide" : "narrow", true);
    template_flag(values, "integer", dtype_is_integer(output));
    set_formats(values, &operands);
    set_activations(values, wide.activation);
    set_source(values, "codec.h", "src/oracle/codec.h");
    set_source(values, "buffer.h", "src/oracle/buffer.h");
    set_source(values, "activation.h", "src/oracle/activation.h");
}
