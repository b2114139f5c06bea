/* Numbers as options take them. All are decimal, none is negative, and letter case and a
 * space before the unit do not matter. A message quotes the text, so that the caller need
 * only put the option's name before it. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

/* `8h`, `1.5m`, `200ms`, `50us`, `2d`, `1h30m`, `10min`; a bare number is seconds. Zero is
 * allowed, and the limit is ten years. */
bool quantity_parse_duration(const char *text, double *seconds, struct error *error);

/* `512`, `64K`, `1.5GiB`, `22GB`. K, M, G and T, with or without B or iB, are powers of 1024.
 * A bare number counts units of `bare_unit` bytes. */
bool quantity_parse_bytes(const char *text, int64_t bare_unit, int64_t *bytes, struct error *error);

/* `3000`, `3,000`, `3_000`, `3k`, `1.5M`, `1e6`: a whole number from `min` to `max`. */
bool quantity_parse_count(const char *text, int64_t min, int64_t max, int64_t *count,
                          struct error *error);
