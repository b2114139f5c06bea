/* The small tables that jobs and trials refer to, decoded and held in memory. */
#pragma once

#include "spec/rule.h"
#include "store/sql.h"

struct stored_outcome {
    enum status status;
    enum reach reach;
    enum build build;
    struct framework_uses uses;
    uint8_t lists;
    char *reason;
};

struct stored_selection {
    enum build build;
    struct rule plans;
    int knobs;
    uint64_t near; /* as in struct recorded_job */
    bool fenced;
};

/* Each by id. */
struct decoded_rows {
    ARRAY(struct plan) plans;
    ARRAY(struct stored_outcome) outcomes;
    ARRAY(struct stored_selection) selections;
};

/* A failure sticks to the store. */
struct decoded_rows decoded_rows_read(struct store *store);
void decoded_rows_free(struct decoded_rows *rows);
