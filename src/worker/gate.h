/* Who may use the device: any number of lanes together, or one alone.
 *
 * Lanes are served in the order in which they came, so neither kind starves the other;
 * pthread's read-write lock promises no such thing. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct gate {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t next_ticket, serving;
    int holders;
    bool alone; /* how the holders hold it */
};

void gate_init(struct gate *gate);
void gate_enter(struct gate *gate, bool alone);
void gate_leave(struct gate *gate);
