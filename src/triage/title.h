/* Puts a learned defect into words. Pure. */
#pragma once

#include "defect/defect.h"

/* One sentence: "gives wrong values in wgrad when the padding is asymmetric". */
void title_append(const struct defect *defect, struct text *text);

/* The same, for a defect whose failures all have that error class. */
void title_append_for_class(const struct defect *defect, const char *error_class,
                            struct text *text);

/* Such as "overrun-groups-3fa2". It rests on the trigger alone where that is enough, so that
 * another run, or another version's engines, give the same. `by_engine` tells apart two defects
 * that would otherwise share it. */
void title_append_name(const struct defect *defect, bool by_engine, struct text *text);
