/* Chooses the values of a fused, 8-bit or converted case. Private to this folder.
 *
 * Beyond what data.h asks, results must fall where errors show: mostly above zero for a ReLU, on
 * the slope of a sigmoid, and across the range of an 8-bit type, with a few at its clamp. */
#pragma once

#include "oracle/problem.h"

/* Completes a problem whose reduction has been measured. Returns as problem_make does. */
const char *data_epilogue_choose(struct problem *problem, const struct conv_case *conv);
