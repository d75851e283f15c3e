// Where a marked loop enters the runtime.
#include "speculate_strip.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

int omp_get_max_threads(void);
int omp_in_parallel(void);

SpecSettings heddle_spec_settings;
static atomic_flag busy; // one strip at a time, since signal handlers belong to the whole process
static bool forked;

// A child has none of OpenMP's threads, and its parent reports the counts.
static void note_fork(void)
{
    forked = true;
    heddle_records_forget();
}

// From the start, since a library may use OpenMP and the program fork before any marked loop runs.
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

static uint64_t setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : 0;
}

static void start(void)
{
    heddle_spec_settings = (SpecSettings){setting("HEDDLE_STRIP"), setting("HEDDLE_ROLLBACKS")};
}

// The threads that the loop may use.
static unsigned admit(SpecLoop *loop)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int error = errno;
    pthread_once(&once, start);
    int threads = forked || omp_in_parallel() ? 1 : omp_get_max_threads();
    if (threads > 1 && !loop->record)
        loop->record = heddle_record_new(loop);
    errno = error;
    return !loop->record ? 1 : threads > MOST_THREADS ? MOST_THREADS : (unsigned)threads;
}

uint64_t heddle_spec_run(SpecLoop *loop, const void *live, uint64_t *state, uint64_t last)
{
    if (atomic_flag_test_and_set(&busy))
        return UINT64_MAX;
    unsigned threads = admit(loop);
    uint64_t wait = threads < 2 ? UINT64_MAX : heddle_pace_wait(loop->record, last);
    bool speculates = wait == 0;
    if (speculates)
        heddle_signals_hold();
    while (wait == 0) {
        wait = heddle_strip_run(loop, live, state, threads);
        if (wait == 0)
            wait = heddle_signals_waiting() ? 1 : heddle_pace_wait(loop->record, 0);
    }
    if (threads > 1)
        loop->record->left_at = spec_now();
    // This clears `busy` before any handler runs, since one may jump out of the loop.
    if (speculates)
        heddle_signals_release(&busy);
    else
        atomic_flag_clear(&busy);
    return wait;
}
