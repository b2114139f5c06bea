/* Finds FFT and Winograd engines that do not admit to it.
 *
 * cuDNN's notes can be missing, and indices move between versions. So a family whose
 * errors are small enough for a transform is tried on a few benign cases, once a worker. */
#pragma once

#include "worker/stage.h"

/* Applies what is already known about the candidate's family. */
void recognise_recall(struct lane *lane, const struct conv_case *conv, struct candidate *candidate);

/* Call it when a result missed its bound. True if the candidate turns out to be a
 * transform: its numerics have changed, and it must be checked again. */
bool recognise_excuse(struct stage *stage, struct candidate *candidate, const struct tally *tally);
