/* Changes gathered into groups, by kind, reach, operation, family and status. Pure. */
#pragma once

#include "base/interner.h"
#include "report/compare/change.h"
#include "spec/operation.h"

/* A change, with what the diff knows of it. */
struct noted_change {
    const struct change *change;
    const struct conv_case *conv;
    int64_t serial; /* of its case: from 1, and never less than that of the change before */
    bool expected;
};

/* What the changes of a group have in common. */
struct diff_key {
    enum change_kind kind;
    bool expected;
    enum gap gap;

    /* These mean nothing in CHANGE_NOT_COMPARED, which is grouped by its note alone. */
    enum reach reach;
    enum op op;
    enum graph graph;
    enum status status;
    bool gapped;
    struct family family;
    struct family old_family; /* where passing plans of two families are compared; else empty */

    char note[192];
};

struct trial_measures {
    double error;
    int64_t workspace_bytes;
    double time_us;
};

/* Counts each case once, however many changes it has. */
struct diff_tally {
    int64_t cases;
    int64_t last_case; /* private */
};

void diff_tally_add(struct diff_tally *tally, int64_t serial);

struct diff_group {
    struct diff_key key;
    struct diff_tally tally;
    struct framework_uses uses; /* each framework's strongest use of its plans */

    struct conv_case example;                 /* the smallest case */
    struct recorded_trial trials[SIDE_COUNT]; /* its trials; a side without has an empty name */

    /* Where something grew, those of the case in which it grew most. Where the default plan
     * changed, the largest error and workspace, and the total time of the cases timed in both. */
    struct trial_measures measures[SIDE_COUNT];

    /* Of an intermittent failure: the trials that failed in that run alone, and in both. */
    int64_t failed_only_in[SIDE_COUNT];
    int64_t failed_in_both;
};

/* All zeros is empty. */
struct group_list {
    struct diff_group *items;
    size_t count, capacity;

    /* Intermittent failures are left to the caller, since their kind is known only at the end. */
    struct diff_tally kinds[CHANGE_KIND_COUNT];

    struct interner keys; /* private */
};

/* Returns the position of its group. */
size_t group_list_add(struct group_list *list, const struct noted_change *noted);

/* By kind, then unexpected first, worst reach first, most cases first. No change may follow. */
void group_list_sort(struct group_list *list);
void group_list_free(struct group_list *list);

/* The groups of one kind, which lie together once sorted. */
const struct diff_group *group_list_of_kind(const struct group_list *list, enum change_kind kind,
                                            size_t *count);

/* That of the kind, unless all its changes were expected. */
enum tone group_list_tone(const struct group_list *list, enum change_kind kind);
