#include "worker/gate.h"

void gate_init(struct gate *gate)
{
    *gate = (struct gate){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
}

void gate_enter(struct gate *gate, bool alone)
{
    pthread_mutex_lock(&gate->lock);
    uint64_t ticket = gate->next_ticket++;
    while (gate->serving != ticket || (gate->holders > 0 && (alone || gate->alone)))
        pthread_cond_wait(&gate->changed, &gate->lock);
    gate->serving++;
    gate->holders++;
    gate->alone = alone;
    pthread_cond_broadcast(&gate->changed);
    pthread_mutex_unlock(&gate->lock);
}

void gate_leave(struct gate *gate)
{
    pthread_mutex_lock(&gate->lock);
    gate->holders--;
    pthread_cond_broadcast(&gate->changed);
    pthread_mutex_unlock(&gate->lock);
}
