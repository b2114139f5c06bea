/* The SQL functions that schema/where.sql and schema/queries/ call. No view needs them. */
#pragma once

#include "spec/rule.h"
#include "store/sql.h"

/* `rule` may be NULL, which matches everything. It must outlive the store's statements. */
void query_functions_register(struct store *store, const struct rule *rule);
