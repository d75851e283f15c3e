// An OpenMP tool (OMPT) that measures how long parallel regions last and how long threads work inside them.
// At exit it appends both, in nanoseconds, to the file that HEDDLE_BREAKDOWN names.
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <inttypes.h>
#include <omp-tools.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define CACHE_LINE 64
#define SLOTS 1024

// A thread works while it is in a region and either does not wait, or runs a task while it waits.
typedef struct {
    _Alignas(CACHE_LINE) int regions;
    int waits, tasks, forks;
    int64_t work_since, fork_since;
    _Atomic int64_t worked, forked;
} ThreadTime;

static ThreadTime threads[SLOTS];
static atomic_uint thread_count;
static _Thread_local ThreadTime *own;
static int (*real_clock)(clockid_t, struct timespec *);

static int64_t now(void)
{
    struct timespec time;
    real_clock(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static ThreadTime *self(void)
{
    if (!own)
        own = &threads[thread_count++ % SLOTS];
    return own;
}

static bool working(const ThreadTime *thread)
{
    return thread->regions > 0 && thread->waits <= thread->tasks;
}

static void change(int *counter, int by)
{
    ThreadTime *thread = self();
    bool was_working = working(thread);
    *counter += by;
    if (working(thread) && !was_working)
        thread->work_since = now();
    else if (was_working && !working(thread))
        thread->worked += now() - thread->work_since;
}

static int direction(ompt_scope_endpoint_t endpoint)
{
    return endpoint == ompt_scope_begin ? 1 : -1;
}

// NOLINTBEGIN(misc-unused-parameters): OMPT fixes these signatures.
#pragma GCC diagnostic ignored "-Wunused-parameter"

static void on_fork(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *region, unsigned size, int flags,
                    const void *code)
{
    if (self()->forks++ == 0 && own->regions == 0)
        own->fork_since = now();
}

static void on_join(ompt_data_t *region, ompt_data_t *task, int flags, const void *code)
{
    if (--self()->forks == 0 && own->regions == 0)
        own->forked += now() - own->fork_since;
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *region, ompt_data_t *task, unsigned size,
                             unsigned index, int flags)
{
    if (!(flags & ompt_task_initial))
        change(&self()->regions, direction(endpoint));
}

static void on_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *region, ompt_data_t *task,
                    const void *code)
{
    change(&self()->waits, direction(endpoint));
}

static void on_task_switch(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next)
{
    if (status == ompt_task_switch || status == ompt_task_yield)
        change(&self()->tasks, 1);
    else if (status == ompt_task_complete)
        change(&self()->tasks, -1);
}

// Timing every lock and atomic would cost more than they do; their contention shows as slower work.
static bool is_long_wait(ompt_mutex_t kind)
{
    return kind == ompt_mutex_ordered || kind == ompt_mutex_critical;
}

static void on_acquire(ompt_mutex_t kind, unsigned hint, unsigned implementation, ompt_wait_id_t id, const void *code)
{
    if (is_long_wait(kind))
        change(&self()->waits, 1);
}

static void on_acquired(ompt_mutex_t kind, ompt_wait_id_t id, const void *code)
{
    if (is_long_wait(kind))
        change(&self()->waits, -1);
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *tool)
{
    // Straight from libc, past the pinned clock that may be preloaded too.
    real_clock = dlsym(dlopen(LIBC_SO, RTLD_LAZY), "clock_gettime");
    ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
    set(ompt_callback_parallel_begin, (ompt_callback_t)on_fork);
    set(ompt_callback_parallel_end, (ompt_callback_t)on_join);
    set(ompt_callback_implicit_task, (ompt_callback_t)on_implicit_task);
    set(ompt_callback_sync_region_wait, (ompt_callback_t)on_wait);
    set(ompt_callback_task_schedule, (ompt_callback_t)on_task_switch);
    set(ompt_callback_mutex_acquire, (ompt_callback_t)on_acquire);
    set(ompt_callback_mutex_acquired, (ompt_callback_t)on_acquired);
    return 1;
}

static void finalize(ompt_data_t *tool)
{
    int64_t forked = 0, worked = 0;
    for (size_t i = 0; i < SLOTS; i++) {
        forked += threads[i].forked;
        worked += threads[i].worked;
    }
    FILE *file = fopen(getenv("HEDDLE_BREAKDOWN"), "a");
    if (file) {
        fprintf(file, "%" PRId64 " %" PRId64 "\n", forked, worked);
        fclose(file);
    }
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime);

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
    static ompt_start_tool_result_t tool = {.initialize = initialize, .finalize = finalize};
    return getenv("HEDDLE_BREAKDOWN") ? &tool : NULL;
}
// NOLINTEND(misc-unused-parameters)
