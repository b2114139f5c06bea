/* Lists of tiers' names with commas between, as --tiers and --without take them. Pure. */
#pragma once

#include "base/error.h"
#include "search/preset.h"

#include <stdbool.h>

bool tier_list_has(const struct tier *tier, const char *list);

/* Fails if a name is not that of one of the preset's tiers. `list` may be NULL. */
bool tier_list_check(const struct preset *preset, const char *list, struct error *error);
