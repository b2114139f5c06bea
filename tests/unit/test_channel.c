#include "base/memory.h"
#include "protocol/channel.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static void connect_pair(struct channel *a, struct channel *b)
{
    int fds[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
    *a = (struct channel){.fd = fds[0]};
    *b = (struct channel){.fd = fds[1]};
}

TEST(the_blocking_calls_keep_messages_apart)
{
    struct channel a, b;
    struct message message;
    connect_pair(&a, &b);
    assert_true(channel_send(a.fd, MESSAGE_RULE, "odd", 3));
    assert_true(channel_send(a.fd, MESSAGE_DONE, NULL, 0));
    channel_close(&a);

    assert_true(channel_receive(b.fd, &message));
    assert_int_equal(message.size, 3);
    assert_memory_equal(message.payload, "odd", 3);
    free(message.payload);
    assert_true(channel_receive(b.fd, &message));
    assert_int_equal(message.type, MESSAGE_DONE);
    free(message.payload);
    assert_false(channel_receive(b.fd, &message));
    assert_false(channel_send(b.fd, MESSAGE_RULE, "x", 1)); /* and no SIGPIPE */
    channel_close(&b);
}

TEST(a_message_larger_than_the_socket_crosses_without_blocking)
{
    enum { SIZE = 3000001 };
    char *payload = memory_allocate(SIZE, 1);
    for (size_t i = 0; i < SIZE; i++)
        payload[i] = (char)(i % 113);
    struct channel a, b;
    struct message message;
    connect_pair(&a, &b);
    channel_post(&a, MESSAGE_JOB, payload, SIZE);
    channel_post(&a, MESSAGE_RULE, "next", 5);
    channel_flush(&a);
    assert_false(channel_is_flushed(&a));

    while (channel_take(&b, &message) == CHANNEL_EMPTY)
        channel_flush(&a);
    assert_int_equal(message.size, SIZE);
    assert_true(memcmp(message.payload, payload, SIZE) == 0);
    channel_flush(&a);
    assert_int_equal(channel_take(&b, &message), CHANNEL_MESSAGE);
    assert_string_equal(message.payload, "next");
    assert_int_equal((uintptr_t)message.payload % _Alignof(max_align_t), 0);
    channel_close(&a);
    channel_close(&b);
    free(payload);
}

TEST(a_message_cut_short_is_the_end_and_nonsense_is_garbled)
{
    struct channel a, b;
    struct message message;
    connect_pair(&a, &b);
    channel_post(&a, MESSAGE_TRIALS, "cut short by a crash", 20);
    a.outgoing.end -= 20;
    channel_flush(&a);
    assert_int_equal(channel_take(&b, &message), CHANNEL_EMPTY);
    channel_close(&a);
    assert_int_equal(channel_take(&b, &message), CHANNEL_CLOSED);
    channel_close(&b);

    connect_pair(&a, &b);
    assert_int_equal(write(a.fd, "a library's own output", 22), 22);
    assert_int_equal(channel_take(&b, &message), CHANNEL_GARBLED);
    channel_close(&a);
    channel_close(&b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_blocking_calls_keep_messages_apart),
        cmocka_unit_test(a_message_larger_than_the_socket_crosses_without_blocking),
        cmocka_unit_test(a_message_cut_short_is_the_end_and_nonsense_is_garbled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
