/* Who may use the device: any number of lanes together, or one alone.
 *
 * The two kinds take turns, so neither starves the other, which pthread's read-write lock does not
 * promise. A lane that is to be alone must wait for the longest job on the device, and one slow
 * plan may leave most of a GPU unused. So others still come and go until the lanes that it found
 * there have left. Then all who wait to be alone go in order, and then all who wait to share. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum turn {
    TURN_ALONE,
    TURN_EARLY, /* shared, and others may join it */
    TURN_LATE,  /* shared, though a lane was already waiting to be alone */
};

struct gate {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int holders, early_holders;

    /* Of those that are to be alone: how many have asked, how many have been let in, and how many
     * will have been before the gate is shared again. */
    uint64_t tickets, served, round_end;

    int waiting_to_share;
    uint64_t openings; /* how often those were let in */
};

void gate_init(struct gate *gate);
enum turn gate_enter(struct gate *gate, bool alone);
void gate_leave(struct gate *gate, enum turn turn);
