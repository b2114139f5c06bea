/* The examples of the guided search, which outlast a run. They belong to a library and a kind of
 * GPU, since kernels and engine indices do. */
#pragma once

#include "search/guide.h"
#include "spec/environment.h"
#include "store/store.h"

/* Adds to the guide those that earlier runs left. */
bool store_load_examples(struct store *store, const struct environment *environment,
                         struct guide *guide, struct error *error);

/* Commits those that have changed. */
bool store_save_examples(struct store *store, const struct environment *environment,
                         struct guide *guide, struct error *error);

/* For `merge`, in a transaction of `to`: adds those of kernels that it has none for. */
void store_copy_examples(struct store *from, struct store *to);
