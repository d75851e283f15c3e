#include "executor/executor.h"

#include "base/cpus.h"
#include "base/each.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "executor/mailbox.h"
#include "executor/pool.h"

enum { MOST_LOSSES = 3 };

struct Executor {
    guint users;
    Machine machine;
    Pool *pool;       // NULL on this machine
    Worker *lead;     // the one that times runs
    guint allocation; // how many leads there have been
    guint losses;     // since the last batch that ended
    GError *failure;  // what made it give up
};

static Executor *cluster;

Executor *executor_local(void)
{
    Executor *executor = g_new(Executor, 1);
    *executor = (Executor){.users = 1, .machine = {cpus_model(), (unsigned)cpus_available()}};
    return executor;
}

Executor *executor_slurm(const SlurmSettings *settings, const char *shared, GError **error)
{
    if (cluster) {
        cluster->users++;
        return cluster;
    }
    Pool *pool = pool_new(settings, shared, error);
    if (!pool)
        return NULL;
    cluster = g_new(Executor, 1);
    *cluster = (Executor){.users = 1, .pool = pool};
    if (!executor_hold(cluster, error))
        executor_release(cluster);
    return cluster;
}

void executor_release(Executor *executor)
{
    if (!executor || --executor->users > 0)
        return;
    if (executor == cluster)
        cluster = NULL;
    g_clear_pointer(&executor->pool, pool_free);
    g_clear_error(&executor->failure);
    g_free(executor->machine.cpu);
    g_free(executor);
}

const Machine *executor_machine(const Executor *executor)
{
    return &executor->machine;
}

guint executor_allocation(const Executor *executor)
{
    return executor->allocation;
}

// Ends a call that has set `failure`. After Ctrl-C a command may still check its best plan, in a new job.
static bool give_up(Executor *executor, GError **error)
{
    pool_cancel(executor->pool);
    g_propagate_error(error, g_error_copy(executor->failure));
    if (g_error_matches(executor->failure, HEDDLE_ERROR, HEDDLE_ERROR_INTERRUPTED))
        g_clear_error(&executor->failure);
    return false;
}

static bool bear_loss(Executor *executor, const Worker *worker, bool can_retry, GError **error)
{
    if (can_retry && ++executor->losses < MOST_LOSSES) {
        progress_warn("Slurm job %s %s; its work starts again in another", worker->id, worker->fate);
        return true;
    }
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                "Slurm job %s %s%s. Check --time-limit, and run heddle again.", worker->id, worker->fate,
                can_retry ? ", the third that was lost in a row" : " in work that cannot start again");
    return false;
}

static bool are_alike(const Machine *a, const Machine *b)
{
    return g_strcmp0(a->cpu, b->cpu) == 0 && a->cpus == b->cpus;
}

// The lead first, then the other workers of its kind. Empty if the lead is gone.
static GPtrArray *usable_workers(const Executor *executor)
{
    g_autoptr(GPtrArray) ready = pool_ready(executor->pool);
    GPtrArray *usable = g_ptr_array_new();
    if (!g_ptr_array_remove(ready, executor->lead))
        return usable;
    g_ptr_array_add(usable, executor->lead);
    EACH (Worker, worker, ready)
        if (are_alike(&worker->machine, &executor->machine))
            g_ptr_array_add(usable, worker);
    return usable;
}

// Builds for one processor may not run on another, and a guarantee speaks of one machine.
static bool appoint_lead(Executor *executor, const GPtrArray *ready, GError **error)
{
    Worker *lead = ready->pdata[0];
    EACH (Worker, worker, ready)
        if (are_alike(&worker->machine, &executor->machine))
            lead = worker;
    if (!executor->machine.cpu)
        executor->machine = (Machine){g_strdup(lead->machine.cpu), lead->machine.cpus};
    if (!are_alike(&lead->machine, &executor->machine)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "the node %s (%u CPUs, %s) is unlike the one where the work began (%u CPUs, %s): choose one kind "
                    "with --constraint or --partition",
                    lead->node, lead->machine.cpus, lead->machine.cpu, executor->machine.cpus, executor->machine.cpu);
        return false;
    }
    executor->lead = lead;
    executor->allocation++;
    progress_step("running in Slurm job %s on %s", lead->id, lead->node);
    return true;
}

static bool await_lead(Executor *executor, GError **error)
{
    Pool *pool = executor->pool;
    if (!pool_watch(pool, error) || !pool_grow(pool, 1, error))
        return false;
    for (gint64 start = g_get_monotonic_time(); pool_watch(pool, error); mailbox_pause(start)) {
        g_autoptr(GPtrArray) ready = pool_ready(pool);
        if (ready->len > 0) {
            progress_stop_clock((double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC);
            return list_has(ready, executor->lead) || appoint_lead(executor, ready, error);
        }
        const Worker *lost = pool_last_lost(pool);
        if (lost && (!bear_loss(executor, lost, true, error) || !pool_grow(pool, 1, error)))
            return false;
        progress_status("waiting for a node from Slurm (%s)", pool_wait_reason(pool));
    }
    return false;
}

bool executor_hold(Executor *executor, GError **error)
{
    return !executor->pool || (!executor->failure && await_lead(executor, &executor->failure)) ||
           give_up(executor, error);
}

guint executor_width(Executor *executor, guint wanted)
{
    // A failure stays for the next batch to report.
    if (!executor->pool || executor->failure || !pool_watch(executor->pool, &executor->failure) ||
        !pool_grow(executor->pool, wanted, &executor->failure))
        return 1;
    g_autoptr(GPtrArray) usable = usable_workers(executor);
    return CLAMP(usable->len, 1, wanted);
}

// Sets `*lost` if the worker goes without a reply. Only a reply counts as a result, whatever Slurm says of the job.
static bool await_reply(Executor *executor, const Worker *worker, GPtrArray *results, const Worker **lost,
                        GError **error)
{
    for (gint64 start = g_get_monotonic_time(); !mailbox_has(worker->mailbox, MAIL_REPLY, worker->requests);
         mailbox_pause(start)) {
        if (worker->fate) {
            *lost = worker;
            return true;
        }
        if (!pool_watch(executor->pool, error))
            return false;
    }
    if (mailbox_take_reply(worker->mailbox, worker->requests, results, error))
        return true;
    g_prefix_error(error, "on the node %s: ", worker->node);
    error_add_advice(error, "The nodes need your compiler, " HEDDLE_CLANG ", and any input outside the project.");
    return false;
}

// Gives each usable worker a share of the processes that have no result yet, and waits for all of them, so that
// nothing still runs when a loss is mended.
static bool run_wave(Executor *executor, const Batch *batch, GPtrArray *results, const Worker **lost, GError **error)
{
    if (!await_lead(executor, error))
        return false;
    g_autoptr(GPtrArray) usable = usable_workers(executor);
    size_t next = results->len, left = batch->count - next;
    size_t share = batch->alone ? 1 : MAX(executor->machine.cpus, (left + usable->len - 1) / usable->len);
    guint busy = 0;
    for (; busy < usable->len && next < batch->count; busy++, next += share) {
        Worker *worker = usable->pdata[busy];
        GVariant *request = mail_request(batch->scratch, batch->processes + next, MIN(share, batch->count - next));
        if (!mailbox_post(worker->mailbox, MAIL_REQUEST, ++worker->requests, request, error))
            return false;
    }
    for (guint i = 0; i < busy; i++)
        if (!await_reply(executor, usable->pdata[i], results, lost, error))
            return false;
    mailbox_refresh(batch->scratch, batch->processes, batch->count);
    return true;
}

static GPtrArray *run_on_nodes(Executor *executor, const Batch *batch, GError **error)
{
    guint cpus = executor->machine.cpus;
    if (!batch->alone && !pool_grow(executor->pool, (guint)(batch->count + cpus - 1) / cpus, error))
        return NULL;
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func((GDestroyNotify)process_result_free);
    while (results->len < batch->count) {
        const Worker *lost = NULL;
        if (!run_wave(executor, batch, results, &lost, error))
            return NULL;
        if (!lost)
            continue;
        g_ptr_array_set_size(results, 0);
        if (!bear_loss(executor, lost, !batch->once, error) || (batch->reset && !batch->reset(batch->data, error)))
            return NULL;
    }
    executor->losses = 0;
    return g_steal_pointer(&results);
}

GPtrArray *executor_run(Executor *executor, const Batch *batch, GError **error)
{
    if (!executor->pool) {
        g_assert(!batch->alone || batch->count == 1);
        return process_run_all(batch->processes, batch->count, error);
    }
    GPtrArray *results = executor->failure ? NULL : run_on_nodes(executor, batch, &executor->failure);
    if (!results)
        give_up(executor, error);
    return results;
}

ProcessResult *executor_run_one(Executor *executor, const Batch *batch, GError **error)
{
    g_assert(batch->count == 1);
    g_autoptr(GPtrArray) results = executor_run(executor, batch, error);
    return results ? g_ptr_array_steal_index(results, 0) : NULL;
}
