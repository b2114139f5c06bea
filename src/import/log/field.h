/* The fields of a record of cuDNN's log, `name:type=T;val=V;` once it is squeezed. */
#pragma once

#include "import/draft.h"

/* What follows `name`, `suffix` and a colon, where the name is not the end of a longer one. */
struct span log_after_name(struct span span, const char *name, const char *suffix);

/* The value of a field, if its closing semicolon shows that it is whole. */
struct span log_field(struct span section, const char *name);

/* The fields under `nameDesc:`. */
struct span log_descriptor(struct span body, const char *name);

/* These leave alone what is not there. */
void log_read_numbers(struct span section, const char *name, struct numbers *numbers);
bool log_read_integer(struct span section, const char *name, int64_t *integer);
void log_read_real(struct span section, const char *name, double *real);
void log_read_type(struct span section, const char *name, char type[TYPE_NAME_MAX]);
void log_read_tensor(struct span section, struct draft_tensor *tensor);

/* The pointer that a field starts with, or 0. */
uint64_t log_address(struct span field_start);
