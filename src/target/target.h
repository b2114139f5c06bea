/* The seam between the trial procedure and what it runs on.
 *
 * A target is a device and a convolution library, each behind a small table. A lane opens
 * both for itself and calls them from its own thread only. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "oracle/bound.h"
#include "oracle/scan.h"
#include "protocol/message.h"
#include "spec/engine_name.h"
#include "spec/environment.h"
#include "spec/framework.h"
#include "spec/trial.h"

/* Tallies that can be outstanding between two waits. */
enum { TALLY_SLOTS = 64 };

/* The unmapped addresses on each side of fenced memory. A multiple of any device's page. */
#define FENCE_BYTES ((size_t)64 << 20)

/* A library's answer. STATUS_PASS, which is 0, means that the call succeeded; otherwise the
 * status is `unsupported`, `oom` or `error`, and the rest is as in a trial. */
struct outcome {
    enum status status;
    int code;
    bool names_memory; /* an `error` that the library puts down to a lack of device memory */
    char error_class[ERROR_CLASS_MAX];
    char detail[DETAIL_MAX];
    char reason[REASON_MAX];
};

/* An ordered queue of work on the device. The device's failures surface in `wait`. */
struct device_table {
    /* Aligned to 256 bytes. NULL when memory is short. */
    void *(*allocate)(void *queue, int64_t bytes);
    void (*release)(void *queue, void *memory);
    int64_t (*free_bytes)(void *queue);

    /* Memory that begins and ends at unmapped addresses; `bytes` is rounded up to whole pages.
     * With NULL the outcome is `oom`, or `skipped` if the device cannot do it. */
    void *(*map_fenced)(void *queue, int64_t *bytes, struct outcome *outcome);
    void (*unmap_fenced)(void *queue, void *memory, int64_t bytes);

    /* Reads one byte as a kernel would, and so faults if it is not mapped. */
    void (*enqueue_touch)(void *queue, const void *address);

    /* Both happen after everything that is enqueued, and before they return. */
    void (*read)(void *queue, void *host, const void *device, size_t bytes);
    void (*write)(void *queue, void *device, const void *host, size_t bytes);

    /* Each adds to the tally in `slot`. */
    void (*enqueue_scan)(void *queue, const struct problem *problem, const struct scan *scan,
                         int slot);
    void (*enqueue_reference)(void *queue, const struct problem *problem, int slot);

    /* What is enqueued between these two runs back to back, however slowly the host launches it.
     * The second waits for it, and returns the seconds that the device spent on it. */
    void (*start_timer)(void *queue);
    double (*stop_timer)(void *queue);

    /* Waits for the queue, then hands over and empties the first `count` tallies.
     * False means that the device's context is lost. */
    bool (*wait)(void *queue, struct tally *tallies, int count, struct message_fault *fault);
};

/* A plan on its way to being executed. The library owns `state` until close_case. */
struct candidate {
    struct plan plan;
    struct numerics numerics;
    bool answers_always; /* its refusal is worth a row, unlike an engine's that does not apply */
    bool one_build;   /* `resolve` may refuse it on learning that `plan.build` is not its build */
    bool from_helper; /* the worker's: it was loaded, not built */
    int64_t workspace_bytes;
    const struct text *saved; /* if set, `build` loads this, from a compiler's `save`, instead */
    void *state;
    int64_t places[CHOOSER_COUNT]; /* the worker's: its place in each order, from 1; 0 for none */
};

struct candidate_list {
    ARRAY(struct candidate) candidates;
};

/* Plans for one case at a time. A call that returns false has filled the outcome. */
struct library_table {
    /* The case must stay valid until close_case. */
    void (*open_case)(void *planner, const struct conv_case *conv);
    void (*close_case)(void *planner);

    /* Appends the plans of one of its heuristic lists, best first; they need no `resolve`. */
    bool (*list_ranked)(void *planner, enum heuristic_list which, struct candidate_list *list,
                        struct outcome *outcome);

    /* Appends every family by name alone, and returns how many of them are engines. */
    int (*list_all)(void *planner, struct candidate_list *list);

    /* The knobs of a family. False if it has none, does not apply, or is of another build. */
    bool (*list_knobs)(void *planner, const struct plan *family, struct knob_ranges *ranges);

    /* Looks a plan up by its name and fills in the rest, without compiling anything. */
    bool (*resolve)(void *planner, struct candidate *candidate, struct outcome *outcome);

    /* Makes it executable, and sets its workspace size. */
    bool (*build)(void *planner, struct candidate *candidate, struct outcome *outcome);

    /* Enqueues it on the lane's queue. */
    bool (*execute)(void *planner, const struct candidate *candidate, const struct problem *problem,
                    void *workspace, struct outcome *outcome);
};

struct target_lane {
    const struct device_table *device;
    void *queue;
    const struct library_table *library;
    void *planner;
};

/* Hears the name of a kernel that is about to be launched. */
struct kernel_listener {
    void *context;
    void (*launched)(void *context, const char *name);
};

/* A target and its lanes last as long as the process: a worker is ended, not torn down. */
struct target {
    struct environment environment;
    struct text profile; /* the device, for target_open_compiler; empty if the library cannot say */
    void *state;

    /* Call it from the thread that will use the lane. */
    bool (*open_lane)(struct target *target, struct target_lane *lane, struct error *error);

    /* Fails once the library has told any lane that its installation is broken. NULL for a
     * target that cannot be. */
    bool (*check_installation)(const struct target *target, struct error *error);

    /* The calling thread is about to execute that plan. The listener hears of the thread's kernels
     * until the next call, which has none. NULL where kernels are not recorded. */
    void (*trace)(const struct kernel_listener *listener, const struct conv_case *conv,
                  const struct plan *plan);
};

/* Loads what the setup names, and fills in the environment. */
bool target_open(struct target *target, const struct message_setup *setup, struct error *error);

/* The library without the device: it builds plans for another process to execute. */
struct target_compiler {
    const struct library_table *library;
    void *planner;
    int cudnn_version;

    /* Appends a built plan. */
    bool (*save)(void *planner, const struct candidate *candidate, struct text *saved,
                 struct outcome *outcome);
};

/* `profile` is that of a target which was opened with the same setup. */
bool target_open_compiler(struct target_compiler *compiler, const struct message_setup *setup,
                          const char *profile, struct error *error);
