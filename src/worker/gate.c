#include "worker/gate.h"

void gate_init(struct gate *gate)
{
    *gate = (struct gate){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
}

/* For a gate with no holder. Those that it lets in count as holders before they wake. */
static void pass_on(struct gate *gate, bool was_alone)
{
    bool round_is_over = gate->served == gate->round_end;
    if (was_alone && round_is_over && gate->waiting_to_share > 0) {
        gate->holders = gate->early_holders = gate->waiting_to_share;
        gate->waiting_to_share = 0;
        gate->openings++;
    } else if (gate->served < gate->tickets) {
        gate->round_end = round_is_over ? gate->tickets : gate->round_end;
        gate->served++;
        gate->holders = 1;
    }
    pthread_cond_broadcast(&gate->changed);
}

static enum turn enter_alone(struct gate *gate)
{
    uint64_t ticket = gate->tickets++;
    if (gate->holders == 0)
        pass_on(gate, false);
    while (gate->served <= ticket)
        pthread_cond_wait(&gate->changed, &gate->lock);
    return TURN_ALONE;
}

static enum turn enter_shared(struct gate *gate)
{
    if (gate->holders == 0 || gate->early_holders > 0) {
        bool early = gate->served == gate->tickets;
        gate->holders++;
        gate->early_holders += early;
        return early ? TURN_EARLY : TURN_LATE;
    }
    gate->waiting_to_share++;
    for (uint64_t openings = gate->openings; gate->openings == openings;)
        pthread_cond_wait(&gate->changed, &gate->lock);
    return TURN_EARLY;
}

enum turn gate_enter(struct gate *gate, bool alone)
{
    pthread_mutex_lock(&gate->lock);
    enum turn turn = alone ? enter_alone(gate) : enter_shared(gate);
    pthread_mutex_unlock(&gate->lock);
    return turn;
}

void gate_leave(struct gate *gate, enum turn turn)
{
    pthread_mutex_lock(&gate->lock);
    gate->early_holders -= turn == TURN_EARLY;
    if (--gate->holders == 0)
        pass_on(gate, turn == TURN_ALONE);
    pthread_mutex_unlock(&gate->lock);
}
