#include "executor/pool.h"

#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "executor/mailbox.h"

// Each question costs a busy controller time, so they grow rarer for as long as nothing happens.
#define SHORTEST_QUERY_GAP (G_USEC_PER_SEC / 4)
#define LONGEST_QUERY_GAP ((gint64)30 * G_USEC_PER_SEC)
#define QUERY_GAP_GROWTH 1.3
#define LONGEST_SILENCE ((gint64)300 * G_USEC_PER_SEC)

#define JOB_SCRIPT                                                                                                     \
    "#!/bin/sh\n"                                                                                                      \
    "[ -w \"$1\" ] || exit %d\n"                                                                                       \
    "[ -x \"$2\" ] || exit %d\n"                                                                                       \
    "mailbox=$1/${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID\n"                                                          \
    "exec \"$2\" \"$mailbox\" 2>\"$mailbox.log\"\n"

enum { SHELL_CANNOT_RUN = 126, SHELL_NOT_FOUND = 127 };

struct Pool {
    SlurmSettings settings; // its strings are interned
    char *name;             // of every job
    char *directory;        // holds the script and the mailboxes
    char *program;
    GPtrArray *workers;
    const Worker *last_lost;
    char *wait_reason;
    bool has_jobs; // perhaps
    gint64 next_query, query_gap;
    gint64 silent_since; // when squeue began to fail, or 0
};

static void worker_free(void *data)
{
    Worker *worker = data;
    g_free(worker->id);
    g_free(worker->mailbox);
    g_free(worker->node);
    g_free(worker->machine.cpu);
    g_free(worker->fate);
    g_free(worker);
}

Pool *pool_new(const SlurmSettings *settings, const char *shared, GError **error)
{
    g_autofree char *program = files_resource("worker", error);
    char *directory = program ? files_make_temporary(shared, error) : NULL;
    if (!directory)
        return NULL;
    g_autofree char *unique = g_uuid_string_random();
    Pool *pool = g_new(Pool, 1);
    *pool = (Pool){.settings = {g_intern_string(settings->partition), g_intern_string(settings->account),
                                g_intern_string(settings->constraint), g_intern_string(settings->time_limit),
                                settings->jobs},
                   .name = g_strdup_printf("heddle-%.13s", unique),
                   .directory = directory,
                   .program = g_steal_pointer(&program),
                   .workers = g_ptr_array_new_with_free_func(worker_free)};
    return pool;
}

void pool_cancel(Pool *pool)
{
    if (pool->has_jobs)
        slurm_cancel_all(pool->name);
    pool->has_jobs = false;
    EACH (Worker, worker, pool->workers)
        if (!worker->fate)
            worker->fate = g_strdup("was cancelled");
}

void pool_free(Pool *pool)
{
    pool_cancel(pool);
    files_remove(pool->directory);
    g_free(pool->name);
    g_free(pool->directory);
    g_free(pool->program);
    g_free(pool->wait_reason);
    g_ptr_array_unref(pool->workers);
    g_free(pool);
}

static void query_soon(Pool *pool)
{
    pool->query_gap = SHORTEST_QUERY_GAP;
    pool->next_query = 0;
}

static bool submit(Pool *pool, guint count, GError **error)
{
    g_autofree char *script = g_build_filename(pool->directory, "job", NULL);
    g_autofree char *text = g_strdup_printf(JOB_SCRIPT, WORKER_NO_SCRATCH, WORKER_NO_HEDDLE);
    if (!files_write(script, text, -1, error))
        return false;
    g_autofree char *array =
        slurm_submit(&pool->settings, pool->name, count, ARGV(script, pool->directory, pool->program), error);
    pool->has_jobs |= array || interrupt_requested();
    if (!array)
        return false;
    for (guint i = 0; i < count; i++) {
        Worker *worker = g_new0(Worker, 1);
        worker->id = g_strdup_printf("%s_%u", array, i);
        worker->mailbox = g_build_filename(pool->directory, worker->id, NULL);
        g_ptr_array_add(pool->workers, worker);
    }
    query_soon(pool);
    return true;
}

bool pool_grow(Pool *pool, guint wanted, GError **error)
{
    guint live = 0;
    EACH (const Worker, worker, pool->workers)
        live += !worker->fate && !worker->leaving;
    wanted = MIN(wanted, pool->settings.jobs);
    if (live >= wanted)
        return true;
    if (live == 0)
        return submit(pool, wanted, error);
    // A site may limit the jobs of one user, and those that we have are enough.
    g_autoptr(GError) refusal = NULL;
    if (!submit(pool, wanted - live, &refusal) && !interrupt_requested()) {
        progress_warn("going on with %u Slurm job%s, since %s", live, live == 1 ? "" : "s", refusal->message);
        pool->settings.jobs = live;
    }
    return interrupt_check(error);
}

static bool read_mailbox(Pool *pool, Worker *worker, GError **error)
{
    if (!worker->leaving && mailbox_has(worker->mailbox, MAIL_LEAVING, 0)) {
        worker->leaving = true;
        query_soon(pool);
    }
    if (worker->machine.cpu || !mailbox_has(worker->mailbox, MAIL_MACHINE, 0))
        return true;
    query_soon(pool);
    return mailbox_read_machine(worker->mailbox, &worker->machine, error);
}

static char *read_log(const Worker *worker)
{
    g_autofree char *path = g_strconcat(worker->mailbox, ".log", NULL);
    g_autofree char *log = NULL;
    return g_file_get_contents(path, &log, NULL, NULL) ? g_utf8_make_valid(g_strchomp(log), -1) : g_strdup("");
}

// What is wrong with the settings or the cluster, if the task shows that something is.
static char *lasting_fault(const Pool *pool, const Worker *worker, const SlurmTask *task)
{
    if (slurm_is_stuck(task))
        return g_strdup_printf("Slurm will never start job %s (%s): check --time-limit, --partition, --account and "
                               "--constraint",
                               worker->id, task->reason);
    if (task->shared)
        return g_strdup("this partition lets other jobs share a node (OverSubscribe=FORCE), which would spoil the "
                        "timings: choose another with --partition");
    g_autofree char *shared = g_path_get_dirname(pool->directory);
    g_autofree char *log = read_log(worker);
    switch (task->phase == TASK_ENDED ? task->status : WORKER_IDLE) {
    case WORKER_NO_SCRATCH:
        return g_strdup_printf("the node %s cannot see or write the scratch directory %s: give --scratch a directory "
                               "that all nodes share",
                               task->node, shared);
    case WORKER_NO_HEDDLE:
        return g_strdup_printf("the node %s cannot see %s: install heddle in a directory that all nodes share",
                               task->node, pool->program);
    case WORKER_BROKEN:
    case SHELL_CANNOT_RUN:
    case SHELL_NOT_FOUND: return g_strdup_printf("heddle's worker failed on the node %s: %s", task->node, log);
    default: return NULL;
    }
}

// NULL while the worker may still be running, or may yet start.
static char *fate_of(const Worker *worker, const SlurmTask *task)
{
    if (!task)
        return g_strdup("vanished from the queue");
    if (task->phase == TASK_PENDING)
        return worker->machine.cpu ? g_strdup("was requeued") : NULL;
    if (task->phase != TASK_ENDED)
        return NULL;
    if (g_str_equal(task->state, "TIMEOUT"))
        return g_strdup("reached its time limit");
    if (g_str_equal(task->state, "CANCELLED"))
        return g_strdup("was cancelled");
    if (task->status == WORKER_REQUEUED)
        return g_strdup("was requeued");
    if (task->status == WORKER_DISTURBED && g_str_equal(task->state, "FAILED"))
        return g_strdup("was suspended or signalled");
    return g_strdup_printf("ended as %s on %s", task->state, task->node);
}

static bool update_worker(Pool *pool, Worker *worker, const SlurmTask *task, GError **error)
{
    g_autofree char *fault = task ? lasting_fault(pool, worker, task) : NULL;
    if (fault) {
        g_set_error_literal(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, fault);
        return false;
    }
    worker->fate = fate_of(worker, task);
    if (worker->fate) {
        pool->last_lost = worker;
        if (task && task->phase == TASK_PENDING)
            slurm_cancel(worker->id);
    } else if (task->phase == TASK_PENDING) {
        g_free(pool->wait_reason);
        pool->wait_reason = g_strdup(task->reason);
    } else if (task->phase == TASK_ENDING) {
        worker->leaving = true;
    } else if (worker->machine.cpu && !worker->node) {
        worker->node = g_strdup(task->node);
    }
    return true;
}

// A controller that does not answer has lost nothing, and jobs run on without it.
static bool bear_silence(Pool *pool, const GError *failure, GError **error)
{
    if (!interrupt_check(error))
        return false;
    if (!pool->silent_since)
        pool->silent_since = g_get_monotonic_time();
    if (g_get_monotonic_time() - pool->silent_since < LONGEST_SILENCE)
        return true;
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "Slurm has not answered for five minutes: %s",
                failure->message);
    return false;
}

static bool query(Pool *pool, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GHashTable) tasks = slurm_query(pool->name, &failure);
    pool->next_query = g_get_monotonic_time() + pool->query_gap;
    pool->query_gap = MIN((gint64)(QUERY_GAP_GROWTH * (double)pool->query_gap), LONGEST_QUERY_GAP);
    if (!tasks)
        return bear_silence(pool, failure, error);
    pool->silent_since = 0;
    EACH (Worker, worker, pool->workers)
        if (!worker->fate && !update_worker(pool, worker, g_hash_table_lookup(tasks, worker->id), error))
            return false;
    return true;
}

// The mailboxes come first: a job that has spoken and is then found pending must have been requeued.
bool pool_watch(Pool *pool, GError **error)
{
    bool any = false;
    EACH (Worker, worker, pool->workers) {
        any |= !worker->fate;
        if (!worker->fate && !read_mailbox(pool, worker, error))
            return false;
    }
    return interrupt_check(error) && (!any || g_get_monotonic_time() < pool->next_query || query(pool, error));
}

GPtrArray *pool_ready(const Pool *pool)
{
    GPtrArray *ready = g_ptr_array_new();
    EACH (Worker, worker, pool->workers)
        if (worker->node && !worker->leaving && !worker->fate)
            g_ptr_array_add(ready, worker);
    return ready;
}

const Worker *pool_last_lost(const Pool *pool)
{
    EACH (const Worker, worker, pool->workers)
        if (!worker->fate)
            return NULL;
    return pool->last_lost;
}

const char *pool_wait_reason(const Pool *pool)
{
    return pool->wait_reason && !g_str_equal(pool->wait_reason, "None") ? pool->wait_reason : "not yet scheduled";
}
