#include "unit.h"

#include "base/hash.h"
#include "base/memory.h"
#include "worker/gate.h"

#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

struct visitor {
    struct gate *gate;
    atomic_int *entries;
    pthread_t thread;
    int place; /* among those who entered, from 1 */
    bool alone;
};

static void *visit(void *argument)
{
    struct visitor *visitor = argument;
    enum turn turn = gate_enter(visitor->gate, visitor->alone);
    visitor->place = ++*visitor->entries;
    gate_leave(visitor->gate, turn);
    return NULL;
}

static uint64_t arrivals(struct gate *gate)
{
    pthread_mutex_lock(&gate->lock);
    uint64_t count = gate->tickets + (uint64_t)gate->waiting_to_share;
    pthread_mutex_unlock(&gate->lock);
    return count;
}

/* For a visitor that must wait; returns once it does. */
static void arrive(struct visitor *visitor)
{
    uint64_t before = arrivals(visitor->gate);
    pthread_create(&visitor->thread, NULL, visit, visitor);
    while (arrivals(visitor->gate) == before)
        usleep(200);
}

TEST(lanes_join_a_long_job_but_not_those_that_joined_it)
{
    struct gate gate;
    atomic_int entries = 0;
    gate_init(&gate);
    struct visitor first = {&gate, &entries, .alone = true}, second = first;
    struct visitor sharing = {&gate, &entries, .alone = false};
    assert_int_equal(gate_enter(&gate, false), TURN_EARLY);
    arrive(&first);
    assert_int_equal(gate_enter(&gate, false), TURN_LATE);
    gate_leave(&gate, TURN_EARLY);
    arrive(&sharing);
    arrive(&second);
    assert_int_equal(entries, 0);
    gate_leave(&gate, TURN_LATE);
    pthread_join(first.thread, NULL);
    pthread_join(second.thread, NULL);
    pthread_join(sharing.thread, NULL);
    assert_true(first.place == 1 && second.place == 2 && sharing.place == 3);
}

TEST(those_that_wait_to_share_go_before_the_next_round_of_lanes_alone)
{
    struct gate gate;
    atomic_int entries = 0;
    gate_init(&gate);
    struct visitor alone = {&gate, &entries, .alone = true};
    struct visitor sharing = {&gate, &entries, .alone = false};
    assert_int_equal(gate_enter(&gate, true), TURN_ALONE);
    arrive(&alone);
    arrive(&sharing);
    assert_int_equal(entries, 0);
    gate_leave(&gate, TURN_ALONE);
    pthread_join(alone.thread, NULL);
    pthread_join(sharing.thread, NULL);
    assert_true(sharing.place == 1 && alone.place == 2);
}

struct crowd {
    struct gate gate;
    atomic_int seeds, inside, inside_alone, intrusions;
};

static void *come_and_go(void *argument)
{
    struct crowd *crowd = argument;
    struct random random = {.seed = (uint64_t)++crowd->seeds};
    for (int i = 0; i < 200; i++) {
        bool alone = random_below(&random, 4) == 0;
        enum turn turn = gate_enter(&crowd->gate, alone);
        crowd->inside++;
        crowd->inside_alone += alone;
        sched_yield();
        crowd->intrusions += alone ? crowd->inside > 1 : crowd->inside_alone > 0;
        crowd->inside_alone -= alone;
        crowd->inside--;
        gate_leave(&crowd->gate, turn);
    }
    return NULL;
}

TEST(in_a_crowd_all_get_through_and_none_beside_a_lane_that_is_alone)
{
    struct crowd crowd = {0};
    pthread_t threads[8];
    gate_init(&crowd.gate);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, come_and_go, &crowd);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(crowd.intrusions, 0);
    assert_int_equal(crowd.gate.holders, 0);
}

int main(void)
{
    alarm(120); /* a broken gate deadlocks */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lanes_join_a_long_job_but_not_those_that_joined_it),
        cmocka_unit_test(those_that_wait_to_share_go_before_the_next_round_of_lanes_alone),
        cmocka_unit_test(in_a_crowd_all_get_through_and_none_beside_a_lane_that_is_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
