#include "unit.h"

#include "worker/gate.h"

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
    gate_enter(visitor->gate, visitor->alone);
    visitor->place = ++*visitor->entries;
    gate_leave(visitor->gate);
    return NULL;
}

static uint64_t tickets(struct gate *gate)
{
    pthread_mutex_lock(&gate->lock);
    uint64_t count = gate->next_ticket;
    pthread_mutex_unlock(&gate->lock);
    return count;
}

/* Returns once the visitor has entered or is waiting to. */
static void arrive(struct visitor *visitor)
{
    uint64_t before = tickets(visitor->gate);
    pthread_create(&visitor->thread, NULL, visit, visitor);
    while (tickets(visitor->gate) == before)
        usleep(200);
}

TEST(lanes_share_the_device)
{
    struct gate gate;
    atomic_int entries = 0;
    struct visitor other = {.gate = &gate, .entries = &entries};
    gate_init(&gate);
    gate_enter(&gate, false);
    arrive(&other);
    pthread_join(other.thread, NULL);
    assert_int_equal(entries, 1);
}

TEST(a_lane_alone_has_no_company_and_nobody_jumps_the_queue)
{
    for (int held_alone = 0; held_alone < 2; held_alone++) {
        struct gate gate;
        atomic_int entries = 0;
        struct visitor visitors[6];
        gate_init(&gate);
        gate_enter(&gate, held_alone);
        for (int i = 0; i < 6; i++) {
            visitors[i] =
                (struct visitor){.gate = &gate, .alone = i % 2 == held_alone, .entries = &entries};
            arrive(&visitors[i]);
        }
        usleep(5000);
        int early = entries;
        gate_leave(&gate);
        for (int i = 0; i < 6; i++)
            pthread_join(visitors[i].thread, NULL);
        assert_int_equal(early, 0);
        for (int i = 0; i < 6; i++)
            assert_int_equal(visitors[i].place, i + 1);
    }
}

int main(void)
{
    alarm(120); /* a broken gate deadlocks */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lanes_share_the_device),
        cmocka_unit_test(a_lane_alone_has_no_company_and_nobody_jumps_the_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
