#include "pool/supervisor.h"

#include "pool/scene.h"

#include <stdio.h>
#include <string.h>

static const char *const fault_nouns[] = {
    [FAULT_CRASH] = "crash",
    [FAULT_HANG] = "hang",
    [FAULT_GARBLED] = "corruption",
    [FAULT_KILLED] = "kill",
};

/* The name under which the part of a job that never ran is stored. */
static const char *remainder_name(const struct ticket *ticket)
{
    return ticket->job.plan[0] ? ticket->job.plan : PLAN_HEURISTICS;
}

void inquiry_report_unfinished(struct pool *pool, struct station *station, struct ticket *ticket)
{
    if (!ticket->complete)
        ticket_add_marker(ticket, remainder_name(ticket),
                          "the rest of the case was not run after a fault");
    pool_report(pool, station, ticket);
}

/* Ends the suspects' detention. Those that finished alone have their true results. */
static void release_suspects(struct pool *pool, struct station *station)
{
    while (station->suspects.count > 0) {
        struct ticket *ticket = station->suspects.items[--station->suspects.count];
        if (ticket->complete)
            pool_report(pool, station, ticket);
        else
            dispatch_requeue(pool, station, ticket);
    }
}

static void add_failure(struct ticket *ticket, const struct trial *trial)
{
    ARRAY_PUSH(&ticket->result.trials, *trial);
    ticket->convicted = true;
}

static struct trial trial_of_fault(const struct plan *plan, const struct fault *fault)
{
    struct trial trial = trial_make(plan, fault->kind == FAULT_HANG ? STATUS_HANG : STATUS_CRASH);
    trial.executions = trial.failures = 1;
    return trial;
}

static void convict(struct pool *pool, struct station *station, struct ticket *ticket,
                    const struct fault *fault, const struct suspect *suspect)
{
    struct trial trial = trial_of_fault(&suspect->plan, fault);
    string_copy(trial.error_class, sizeof trial.error_class, fault->error_class);
    snprintf(trial.detail, sizeof trial.detail, "%s%.*s",
             suspect->phase == PHASE_BUILD ? "while planning: " : "", DETAIL_MAX - 32,
             fault->detail);
    if (fault->kind == FAULT_KILLED) {
        trial = trial_make(&suspect->plan, STATUS_OOM);
        string_copy(trial.detail, sizeof trial.detail, "the system killed the worker");
    }
    pool_note(pool, "device %d: %s in %s, alone: %s", station->public.device,
              status_name(trial.status), trial.plan.name, case_format(&ticket->job.conv).text);

    /* A plan that faults although it was to be left out would do so for ever. */
    bool again = ticket_has_settled(ticket, trial.plan.name);
    if (!again)
        add_failure(ticket, &trial);
    size_t rules = quarantine_count(&pool->quarantine);
    if (pool->options.quarantine)
        quarantine_convict(&pool->quarantine, &ticket->job.conv, &trial,
                           pool->stations.count > 1 ? station->public.device : -1);
    if (quarantine_count(&pool->quarantine) > rules)
        ticket->quarantine_caused = quarantine_count(&pool->quarantine);
    if (again || pool->hung || strcmp(ticket->job.plan, trial.plan.name) == 0)
        inquiry_report_unfinished(pool, station, ticket);
    else
        dispatch_requeue(pool, station, ticket);
}

/* Our own kernels or bookkeeping failed on this job, or else the device is failing. */
static void excuse_job(struct pool *pool, struct station *station, struct ticket *ticket,
                       const struct fault *fault)
{
    pool_note(pool, "device %d: a %s outside any plan, so this case is skipped: %s",
              station->public.device, fault_nouns[fault->kind],
              case_format(&ticket->job.conv).text);
    ticket_add_marker(ticket, remainder_name(ticket), "the worker was lost outside any plan");
    pool_report(pool, station, ticket);
}

/* What is left of a scene from the line at that position on. */
static const char *scene_line(const struct text *scene, size_t position)
{
    const char *line = text_string(scene);
    while (position-- > 0)
        line = strchr(line, '\n') + 1;
    return line;
}

static void note_company(const struct pool *pool, const struct station *station)
{
    for (size_t i = 0; i < station->blame.fault.suspect_count; i++) {
        const char *line = scene_line(&station->public.company, i);
        pool_note(pool, "  %.*s", (int)strcspn(line, "\n"), line);
    }
}

/* A detail has no room for the whole company, nor always for the accused's whole window. */
static void describe_accused(const struct station *station, const struct suspect *suspect,
                             bool tried, char detail[DETAIL_MAX])
{
    const struct fault *fault = &station->blame.fault;
    size_t position = 0;
    while (fault->suspects[position].job_id != suspect->job_id)
        position++;
    const char *line = scene_line(&station->public.company, position);
    struct text text = {0};
    text_printf(&text, "%.120s; %s; the likeliest of %zu in flight was %.*s", fault->detail,
                tried ? "nothing does it alone" : "not tried alone", fault->suspect_count,
                (int)strcspn(line, "\n"), line);
    if (!string_copy(detail, DETAIL_MAX, text.data))
        memcpy(detail + DETAIL_MAX - sizeof "...", "...", sizeof "...");
    text_free(&text);
}

/* Stores a fault that no plan was shown to cause, on the job of the likeliest. */
static void record_company(struct pool *pool, struct station *station,
                           const struct suspect *suspect)
{
    const struct fault *fault = &station->blame.fault;
    struct ticket *accused = ticket_list_find(&station->suspects, suspect->job_id);
    bool tried = accused->complete;
    bool named = !tried && suspect->plan_known && !ticket_has_settled(accused, suspect->plan.name);
    struct plan nobody = {PLAN_COMPANY, REACH_EXPLICIT, accused->job.selection.build};
    struct trial trial = trial_of_fault(named ? &suspect->plan : &nobody, fault);
    string_copy(trial.error_class, sizeof trial.error_class, CLASS_COMPANY);
    trial.executions += tried;
    describe_accused(station, suspect, tried, trial.detail);
    pool_note(pool, "device %d: the %s is stored as unconfirmed; in flight, likeliest first:",
              station->public.device, fault_nouns[fault->kind]);
    note_company(pool, station);
    add_failure(accused, &trial);

    if (tried) {
        for (size_t i = 0; i < station->suspects.count; i++)
            ticket_add_marker(station->suspects.items[i], PLAN_COMPANY,
                              "in flight at a fault that nothing causes alone");
        const char *rule = pool->options.quarantine
                               ? quarantine_suspect(&pool->quarantine, &accused->job.conv)
                               : NULL;
        if (rule)
            pool_note(pool, "faults keep coming in company, so these cases now run alone: %s",
                      rule);
        return;
    }
    if (pool->options.quarantine) {
        quarantine_add(&pool->quarantine, case_format(&accused->job.conv).text, true);
        accused->quarantine_caused = quarantine_count(&pool->quarantine);
    }
    inquiry_report_unfinished(pool, station, ticket_list_remove(&station->suspects, accused));
}

/* Acts on a ruling that ends an inquiry without a culprit. */
static void close_unsolved(struct pool *pool, struct station *station, const struct ruling *ruling)
{
    if (ruling->kind == RULING_COMPANY)
        record_company(pool, station, &ruling->suspect);
    else
        pool_note(pool, "device %d: the %s was not reproduced, and nothing is blamed for it",
                  station->public.device, fault_nouns[station->blame.fault.kind]);
    release_suspects(pool, station);
    pool_publish_quarantine(pool);
}

void inquiry_give_up(struct pool *pool, struct station *station)
{
    if (!station->blame.open)
        return;
    struct agent *agent = &station->agents[ROLE_REGULAR];
    if (agent->tickets.count > 0) {
        agent_abandon(agent);
        ticket_list_put_first(&station->suspects, ticket_list_take_first(&agent->tickets));
    }
    struct ruling ruling = blame_give_up(&station->blame);
    close_unsolved(pool, station, &ruling);
}

void inquiry_hear_survivor(struct pool *pool, struct station *station, struct ticket *ticket)
{
    ticket->complete = true;
    ARRAY_PUSH(&station->suspects, ticket);
    bool quarantined = false;
    for (size_t i = 0; i < station->suspects.count; i++)
        quarantined |= station->suspects.items[i]->quarantine_seen < pool->quarantine_posted;
    struct ruling ruling = blame_survived(&station->blame, quarantined);
    if (ruling.kind != RULING_INQUIRE)
        close_unsolved(pool, station, &ruling);
}

/* Says how isolated the worker's only job was, and makes it the suspect if the board does not. */
static void note_isolation(struct agent *agent)
{
    struct fault *fault = &agent->fault;
    if (agent->posted != 1)
        return;
    const struct ticket *ticket = agent->tickets.items[0];
    if (agent->alone)
        fault->isolation = ISOLATION_FRESH;
    else if (ticket->job.alone || ticket->job.timed)
        fault->isolation = agent->jobs_done == 0 ? ISOLATION_FRESH : ISOLATION_ALONE;
    if (fault->suspect_count > 0)
        return;
    bool loading = false;
    for (int i = 0; i < LANES_MAX; i++)
        loading |= agent->process.board->lanes[i].phase == PHASE_LOAD;
    fault->suspects[fault->suspect_count++] =
        (struct suspect){.job_id = ticket->id, .phase = loading ? PHASE_LOAD : PHASE_IDLE};
}

static void strike(struct pool *pool, struct station *station, const struct fault *fault)
{
    struct error error;
    error_set(&error, ERROR_UNABLE, "a worker was lost outside any plan: %s", fault->detail);
    station_strike(pool, station, &error);
}

static void open_inquiry(struct pool *pool, struct station *station, struct agent *agent)
{
    const struct fault *fault = &station->blame.fault;
    text_clear(&station->public.company);
    scene_append(&station->public.company, fault, agent->process.board, &agent->tickets);
    for (size_t i = 0; i < fault->suspect_count; i++) {
        struct ticket *ticket = ticket_list_find(&agent->tickets, fault->suspects[i].job_id);
        ARRAY_PUSH(&station->suspects, ticket_list_remove(&agent->tickets, ticket));
    }
    while (agent->tickets.count > 0)
        dispatch_requeue(pool, station, agent->tickets.items[--agent->tickets.count]);
    pool_note(pool, "device %d: a %s with %zu case%s in flight: %s", station->public.device,
              fault_nouns[fault->kind], fault->suspect_count, PLURAL(fault->suspect_count),
              fault->detail);
    if (pool->hung)
        inquiry_give_up(pool, station);
}

void inquiry_hear_fault(struct pool *pool, struct station *station, enum role role)
{
    struct agent *agent = &station->agents[role];
    const struct fault *fault = &agent->fault;
    station->public.faults++;
    if (pool->hung) /* on another device, a moment ago */
        return;
    pool->hung |= fault->kind == FAULT_HANG && pool->options.stop_on_hang;
    note_isolation(agent);

    struct ruling ruling = blame_fault(&station->blame, fault);
    if (ruling.kind == RULING_DEVICE) {
        strike(pool, station, fault);
    } else if (ruling.kind == RULING_INQUIRE) {
        open_inquiry(pool, station, agent);
    } else {
        struct ticket *ticket = ticket_list_take_first(&agent->tickets);
        bool starved = dispatch_free_mib(pool, ticket) > 0;
        release_suspects(pool, station);
        if (ruling.kind == RULING_GUILTY)
            convict(pool, station, ticket, fault, &ruling.suspect);
        else
            excuse_job(pool, station, ticket, fault);
        if (ruling.kind == RULING_OURS && !starved)
            strike(pool, station, fault);
        pool_publish_quarantine(pool);
    }
}

/* An interrupted run is resumed, and then meets its crashes again with the rest of their cases.
 * It will not meet what has been quarantined. */
static void report_convicted(struct pool *pool, struct station *station, ticket_list *tickets,
                             bool resumable)
{
    for (size_t i = tickets->count; i-- > 0;) {
        struct ticket *ticket = tickets->items[i];
        if (ticket->convicted && (!resumable || ticket->quarantine_caused > 0))
            inquiry_report_unfinished(pool, station, ticket_list_remove(tickets, ticket));
    }
}

bool inquiry_wants_overtime(const struct station *station, double overtime)
{
    const double suspicious_seconds = 2;
    const double inquiry_seconds = 10;
    for (int role = 0; role < ROLE_COUNT; role++) {
        const struct agent *agent = &station->agents[role];
        if (agent->state == AGENT_ENDING && agent->end == END_FAULT)
            return true;
        bool retrying = role == ROLE_REGULAR && station->blame.open;
        if (agent->state == AGENT_READY && !retrying &&
            watch_longest_execution(&agent->watch) > overtime + suspicious_seconds)
            return true;
    }
    return station->blame.open && station->blame.fault.kind != FAULT_HANG &&
           overtime < inquiry_seconds;
}

/* The end of a run may come before a deadline, and would then hide a hang. */
static void note_stall(const struct pool *pool, struct station *station, const struct agent *agent)
{
    if (watch_longest_execution(&agent->watch) < STALL_SECONDS)
        return;
    struct fault fault = {.kind = FAULT_HANG};
    struct text *stall = &station->public.stall;
    watch_read_suspects(&agent->watch, agent->process.board, &agent->tickets, &fault);
    blame_rank(&fault);
    scene_append(stall, &fault, agent->process.board, &agent->tickets);
    if (stall->length > 0)
        pool_note(pool, "device %d may have hung: at the end it had been %.*s",
                  station->public.device, (int)strcspn(stall->data, "\n"), stall->data);
}

void inquiry_wind_up(struct pool *pool, struct station *station, enum pool_outcome outcome)
{
    bool resumable = outcome == POOL_INTERRUPTED || outcome == POOL_FAILED;
    text_clear(&station->public.stall);
    if (outcome == POOL_TIME_UP)
        inquiry_give_up(pool, station);
    for (int role = 0; role < ROLE_COUNT; role++) {
        struct agent *agent = &station->agents[role];
        if (agent->tickets.count > 0) {
            note_stall(pool, station, agent);
            agent_abandon(agent);
        }
        report_convicted(pool, station, &agent->tickets, resumable);
    }
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        report_convicted(pool, station, &station->queues[queue], resumable);
    report_convicted(pool, station, &station->suspects, resumable);
}
