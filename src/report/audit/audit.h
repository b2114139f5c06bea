/* An audit: which layers of a model lie in which defects. Pure. */
#pragma once

#include "defect/exposure.h"

#include <stdio.h>

struct audit_options {
    int version;          /* of cuDNN, such as 91900; 0 for any */
    int framework;        /* an enum framework, or FRAMEWORK_ANY */
    bool all;             /* also list the layers in which no framework meets a defect by default */
    const char *database; /* from which the defects that are not built in came; or NULL */
    const char *inputs;   /* the files and words, quoted for a shell */
};

/* One layer in one defect. A layer is a line of the input, and may stand for many cases. */
struct audit_hit {
    size_t layer;             /* its number, from 1 */
    const char *label;        /* "" if it has none */
    struct exposure exposure; /* of its likeliest case, with the strongest uses of any */
};

struct audit_finding {
    const struct defect *defect;
    ARRAY(struct audit_hit) hits; /* those that are to be listed */
    bool by_default;              /* a framework meets it by default in some layer */
    bool has_layers;              /* some layer lies in it, listed or not */
    bool met_if_fused;            /* XLA would meet it by default in a bare layer that it fused */
};

struct audit {
    const struct audit_options *options;
    const defect_list *defects;
    struct audit_finding *findings; /* one for each defect */

    /* The versions whose defects count: the one asked for, or the nearest on either side of it if
     * no defect lists it. None for any. */
    int versions[2];
    size_t version_count;

    size_t layers;
    size_t layers_met;  /* by default, in any defect */
    size_t layers_bare; /* given with no epilogue, though XLA would fuse one */
    int64_t cases;

    /* Private. */
    const char *label;
    size_t last_layer_met, last_layer_bare;
};

/* The options, the defects and the labels must outlive the audit. */
struct audit audit_begin(const defect_list *defects, const struct audit_options *options);
void audit_begin_layer(struct audit *audit, const char *label);
void audit_add_case(struct audit *audit, const struct conv_case *conv);
void audit_free(struct audit *audit);

/* Whether the version that was asked for, if any, is one on which defects have been seen. */
bool audit_covers_version(const struct audit *audit);

/* Appends the `check` command for the case that is likeliest to show the defect. */
void audit_append_check(const struct audit_finding *finding, struct text *text);

void audit_write_table(const struct audit *audit, FILE *stream);
void audit_write_json(const struct audit *audit, FILE *stream);
