#include "worker/compile_queue.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

/* A saved plan is about 70 KB. */
enum { ANSWERS_KEPT = 256 };

enum compilation_state { COMPILATION_WAITING, COMPILATION_RUNNING, COMPILATION_DONE };

struct compilation {
    struct helper_request request;
    enum compilation_state state;
    struct helper_answer answer;
};

struct compile_queue {
    const struct message_setup *setup;
    const struct target *target;
    pthread_mutex_t lock;
    pthread_cond_t requested, answered;
    ARRAY(struct compilation *) compilations; /* oldest first */
    int unanswered;
    int threads;
};

struct compile_queue *compile_queue_open(const struct message_setup *setup,
                                         const struct target *target)
{
    struct compile_queue *queue = memory_allocate(1, sizeof *queue);
    *queue = (struct compile_queue){.setup = setup,
                                    .target = target,
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .requested = PTHREAD_COND_INITIALIZER,
                                    .answered = PTHREAD_COND_INITIALIZER};
    return queue;
}

/* Its position, or the count if there is none. */
static size_t find_oldest(const struct compile_queue *queue, enum compilation_state state)
{
    size_t at = 0;
    while (at < queue->compilations.count && queue->compilations.items[at]->state != state)
        at++;
    return at;
}

static void forget_oldest_answer(struct compile_queue *queue)
{
    size_t at = find_oldest(queue, COMPILATION_DONE);
    struct compilation **place = &queue->compilations.items[at];
    text_free(&(*place)->answer.saved);
    free(*place);
    memmove((void *)place, (void *)(place + 1), (--queue->compilations.count - at) * sizeof *place);
}

static void finish(struct compile_queue *queue, struct compilation *compilation,
                   const struct helper_answer *answer)
{
    /* Before it counts as an answer, since a slow one is the oldest and has yet to be read. */
    if (queue->compilations.count - (size_t)queue->unanswered >= ANSWERS_KEPT)
        forget_oldest_answer(queue);
    compilation->answer = *answer;
    compilation->state = COMPILATION_DONE;
    queue->unanswered--;
    pthread_cond_broadcast(&queue->answered);
}

static void *run_helper(void *argument)
{
    struct compile_queue *queue = argument;
    struct helper_handle helper = {.setup = queue->setup, .target = queue->target};
    pthread_mutex_lock(&queue->lock);
    for (;;) {
        size_t at = find_oldest(queue, COMPILATION_WAITING);
        if (at == queue->compilations.count) {
            pthread_cond_wait(&queue->requested, &queue->lock);
            continue;
        }
        struct compilation *compilation = queue->compilations.items[at];
        compilation->state = COMPILATION_RUNNING;
        pthread_mutex_unlock(&queue->lock);
        struct helper_answer answer = helper_handle_ask(&helper, &compilation->request);
        pthread_mutex_lock(&queue->lock);
        finish(queue, compilation, &answer);
    }
    return NULL;
}

static void add_thread(struct compile_queue *queue)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_helper, queue) == 0) {
        pthread_detach(thread);
        queue->threads++;
    }
}

static bool is_same_request(const struct helper_request *a, const struct helper_request *b)
{
    return strcmp(a->plan.name, b->plan.name) == 0 && a->plan.lists == b->plan.lists &&
           case_equal(&a->conv, &b->conv);
}

static const struct compilation *find_or_add(struct compile_queue *queue,
                                             const struct helper_request *request)
{
    for (size_t i = queue->compilations.count; i-- > 0;) {
        if (is_same_request(&queue->compilations.items[i]->request, request))
            return queue->compilations.items[i];
    }
    struct compilation *compilation = memory_allocate(1, sizeof *compilation);
    compilation->request = *request;
    ARRAY_PUSH(&queue->compilations, compilation);
    if (++queue->unanswered > queue->threads && queue->threads < queue->setup->helpers)
        add_thread(queue);
    if (queue->threads == 0)
        finish(queue, compilation,
               &(struct helper_answer){.result = HELPER_ABSENT,
                                       .outcome.detail = "no thread can be started"});
    pthread_cond_signal(&queue->requested);
    return compilation;
}

void compile_queue_add(struct compile_queue *queue, const struct helper_request *request)
{
    pthread_mutex_lock(&queue->lock);
    find_or_add(queue, request);
    pthread_mutex_unlock(&queue->lock);
}

bool compile_queue_await(struct compile_queue *queue, const struct helper_request *request,
                         struct helper_answer *answer)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec++;
    pthread_mutex_lock(&queue->lock);
    bool done = false;
    do {
        const struct compilation *compilation = find_or_add(queue, request);
        done = compilation->state == COMPILATION_DONE;
        if (done) {
            const struct text *saved = &compilation->answer.saved;
            *answer = compilation->answer;
            answer->saved = (struct text){0};
            text_append_bytes(&answer->saved, text_string(saved), saved->length);
        }
    } while (!done && pthread_cond_timedwait(&queue->answered, &queue->lock, &until) == 0);
    pthread_mutex_unlock(&queue->lock);
    return done;
}
