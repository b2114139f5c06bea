#include "report/audit/audit.h"

#include "base/terminal.h"
#include "defect/catalogue.h"
#include "report/common/observation.h"
#include "spec/framework.h"

enum { LAYERS_SHOWN = 10 }; /* of one defect */

static void append_field(struct text *text, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    text_printf(text, "  %-11s ", name);
    terminal_append_safe(text, value);
    text_append(text, "\n");
}

static void append_layers(struct text *text, const struct audit_finding *finding)
{
    struct text line = {0};
    size_t shown = 0;
    for (int by_default = 1; by_default >= 0; by_default--) {
        for (size_t i = 0; i < finding->hits.count && shown < LAYERS_SHOWN; i++) {
            const struct audit_hit *hit = &finding->hits.items[i];
            if (likelihood_is_default(hit->exposure.likelihood) != by_default)
                continue;
            text_clear(&line);
            text_printf(&line, "%s%s", hit->label, *hit->label ? ": " : "");
            case_describe(&hit->exposure.conv, &line);
            text_append(&line, finding->by_default && !by_default ? " (not by default)" : "");
            append_field(text, shown++ ? "" : "layers", line.data);
        }
    }
    if (shown < finding->hits.count)
        text_printf(text, "  %-11s and %s more; --format json lists all\n", "",
                    label_count((int64_t)(finding->hits.count - shown)).text);
    text_free(&line);
}

static const char *framework_asked(const struct audit *audit)
{
    int framework = audit->options->framework;
    return framework == FRAMEWORK_ANY ? "a framework"
                                      : framework_traits((enum framework)framework)->title;
}

static void append_reach(struct text *text, const struct audit *audit,
                         const struct audit_finding *finding)
{
    struct framework_uses uses = {0};
    for (size_t i = 0; i < finding->hits.count; i++)
        framework_uses_join(&uses, &finding->hits.items[i].exposure.uses);
    struct text line = {0};
    if (!framework_uses_describe(&uses, &line))
        text_printf(&line, "only plans that %s is not known to use here", framework_asked(audit));
    append_field(text, "reaches", line.data);
    text_free(&line);
}

static void append_finding(struct text *text, const struct audit *audit,
                           const struct audit_finding *finding, bool color)
{
    const struct defect *defect = finding->defect;
    text_append(text, color ? "\033[1m" : "");
    terminal_append_safe(text, defect->name);
    text_append(text, defect->title ? ": " : "");
    terminal_append_safe(text, defect->title ? defect->title : "");
    text_append(text, color ? "\033[0m\n" : "\n");
    append_field(text, "when", defect->trigger.text);
    append_reach(text, audit, finding);

    struct text versions = {0}, line = {0};
    defects_append_versions(defect, 1, &versions);
    text_printf(&line, "%s%s", versions.length ? "cuDNN " : "the host target",
                text_string(&versions));
    if (!defect->builtin)
        text_printf(&line, ", in %s", audit->options->database);
    append_field(text, "seen on", line.data);
    append_layers(text, finding);
    append_field(text, "workaround", defect->workaround);
    append_field(text, "source", defect->source);
    text_clear(&line);
    audit_append_check(finding, &line);
    append_field(text, "to prove it", line.data);
    if (defect->unsafe)
        append_field(text, "caution", "that may fault or hang the GPU, so use one that is idle");
    text_append(text, "\n");
    text_free(&versions);
    text_free(&line);
}

static void append_result(struct text *text, const struct audit *audit)
{
    int64_t met = 0, others = 0;
    for (size_t i = 0; i < audit->defects->count; i++) {
        met += audit->findings[i].by_default;
        others += audit->findings[i].has_layers && !audit->findings[i].by_default;
    }
    const char *who = framework_asked(audit);
    struct label layers = label_count((int64_t)audit->layers);
    if (met)
        text_printf(text, "%s of %s layer%s %s in %s known defect%s",
                    label_count((int64_t)audit->layers_met).text, layers.text,
                    PLURAL(audit->layers), audit->layers_met == 1 ? "lies" : "lie",
                    label_count(met).text, PLURAL(met));
    else
        text_printf(text, "0 of %s layer%s %s in a known defect", layers.text,
                    PLURAL(audit->layers), audit->layers == 1 ? "lies" : "lie");
    text_printf(text, " that %s meets by default.%s\n", who,
                met ? " Not every such layer fails." : "");
    if (others)
        text_printf(text,
                    "Layers lie in %s %sdefect%s that %s is not known to meet by default%s.\n",
                    label_count(others).text, met ? "more " : "", PLURAL(others), who,
                    audit->options->all ? "" : "; see --all");
}

static void append_bare_layers(struct text *text, const struct audit *audit)
{
    if (audit->layers_bare == 0)
        return;
    text_printf(text,
                "%s layer%s given without an epilogue. XLA fuses a bias or ReLU that follows, "
                "and then uses other engines; a capture has the forms that it sends.\n",
                label_count((int64_t)audit->layers_bare).text,
                audit->layers_bare == 1 ? " is" : "s are");
    const char *separator = "If fused, some would lie in: ";
    for (size_t i = 0; i < audit->defects->count; i++) {
        if (!audit->findings[i].met_if_fused)
            continue;
        text_append(text, separator);
        terminal_append_safe(text, audit->findings[i].defect->name);
        separator = ", ";
    }
    text_append(text, *separator == ',' ? ".\n" : "");
}

static void append_version(struct text *text, int version)
{
    text_printf(text, "%d.%d", version / 10000, version / 100 % 100);
}

static void append_knowledge(struct text *text, const struct audit *audit)
{
    const defect_list *defects = audit->defects;
    size_t builtin = 0;
    while (builtin < defects->count && defects->items[builtin].builtin)
        builtin++;
    text_printf(text, "This knows of %zu defects, seen on the " CATALOGUE_GPUS " with cuDNN ",
                builtin);
    defects_append_versions(defects->items, builtin, text);
    if (audit->options->database) {
        text_printf(text, ", and of %zu more from ", defects->count - builtin);
        terminal_append_safe(text, audit->options->database);
    }
    text_append(text, ".\n");
    if (!audit_covers_version(audit)) {
        text_append(text, "It knows nothing of cuDNN ");
        append_version(text, audit->options->version);
        text_append(text, ", so it used what was seen on ");
        for (size_t i = 0; i < audit->version_count; i++) {
            text_append(text, i ? " and " : "");
            append_version(text, audit->versions[i]);
        }
        text_append(text, audit->version_count ? ".\n" : "any version.\n");
    }
    text_append(text, "There may be others. To test the layers on your GPU: convfuzz sweep ");
    terminal_append_safe(text, audit->options->inputs);
    text_append(text, "\n");
}

void audit_write_table(const struct audit *audit, FILE *stream)
{
    struct text text = {0};
    for (int by_default = 1; by_default >= 0; by_default--) {
        for (size_t i = 0; i < audit->defects->count; i++) {
            const struct audit_finding *finding = &audit->findings[i];
            if (finding->hits.count && finding->by_default == by_default)
                append_finding(&text, audit, finding, by_default && terminal_has_color(stream));
        }
    }
    append_result(&text, audit);
    append_bare_layers(&text, audit);
    append_knowledge(&text, audit);
    fputs(text.data, stream);
    text_free(&text);
}
