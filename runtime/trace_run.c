// One run under the tracer: its start, its limits of time and memory, its facts, and the record it leaves.
#include "runtime/sampler.h"
#include "runtime/trace_state.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CHUNK_BYTES = 4 << 20, FACT_BUCKETS = 1 << 15, MOST_FACTS = 1 << 24 };

// The timer looks at the clock often enough to see it pass this before it wraps.
#define LAST_TIME 0xf0000000U

TraceLimits heddle_trace_limits;
volatile bool heddle_trace_busy, heddle_trace_overdue;
volatile uint32_t heddle_trace_ticks;
bool heddle_trace_rested;
__thread bool heddle_trace_first_thread;

static pid_t process; // 0 before the start, and after the record is written
static char record_path[PATH_MAX];
static volatile TraceEnd end = TRACE_END_WHOLE;
static uint64_t bytes_charged;
static uint32_t *loop_ticks, loops_spent;

// Facts are numbered from 1, and chained in their buckets by number.
static TraceFact *facts;
static uint32_t *fact_chains, fact_buckets[FACT_BUCKETS], fact_count;

void *heddle_trace_map(size_t bytes)
{
    int saved_errno = errno;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        heddle_trace_stop(TRACE_END_MEMORY);
    errno = saved_errno;
    return memory;
}

void heddle_trace_charge(ptrdiff_t bytes)
{
    bytes_charged += (uint64_t)bytes;
    if (bytes_charged > heddle_trace_limits.bytes)
        heddle_trace_stop(TRACE_END_MEMORY);
}

void *heddle_trace_allocate(size_t bytes)
{
    static char *free_space;
    static size_t room;
    bytes = (bytes + 31) / 32 * 32;
    if (bytes > room) {
        bool large = free_space != NULL; // from the second chunk on, page faults cost more than huge pages waste
        free_space = heddle_trace_map(room = CHUNK_BYTES);
        int saved_errno = errno;
        if (large)
            madvise(free_space, CHUNK_BYTES, MADV_HUGEPAGE);
        errno = saved_errno;
    }
    heddle_trace_charge((ptrdiff_t)bytes);
    room -= bytes;
    free_space += bytes;
    return free_space - bytes;
}

TraceFact *heddle_trace_fact(TraceFactKind kind, uint32_t loop, uint32_t source, uint32_t sink)
{
    TraceFact wanted = {.kind = kind, .loop = loop, .source = source, .sink = sink};
    uint64_t hash = ((uint64_t)source << 36 ^ (uint64_t)loop << 24 ^ (uint64_t)sink << 4 ^ kind) * 0x9e3779b97f4a7c15U;
    uint32_t *bucket = &fact_buckets[(hash >> 48) % FACT_BUCKETS];
    for (uint32_t number = *bucket; number; number = fact_chains[number])
        if (memcmp(&facts[number], &wanted, offsetof(TraceFact, count)) == 0)
            return &facts[number];
    if (fact_count + 2 >= MOST_FACTS)
        heddle_trace_stop(TRACE_END_MEMORY);
    fact_chains[++fact_count] = *bucket;
    *bucket = fact_count;
    facts[fact_count] = wanted;
    return &facts[fact_count];
}

static int create_record(void)
{
    strncpy(record_path, heddle_trace_settings.record, sizeof record_path - 1);
    return mkstemp(record_path);
}

// A record that is not written to its end counts as a failure.
static void write_record(int file)
{
    facts[++fact_count] =
        (TraceFact){.kind = FACT_END, .sink = end, .count = bytes_charged, .distance = heddle_trace_shadowed};
    const char *bytes = (const char *)&facts[1];
    for (size_t left = fact_count * sizeof *facts; left;) {
        ssize_t written = write(file, bytes, left);
        if (written <= 0)
            break;
        bytes += written;
        left -= (size_t)written;
    }
    close(file);
}

__attribute__((destructor(101))) void heddle_trace_finish(void)
{
    if (!process)
        return;
    int saved_errno = errno;
    bool forked = process != getpid();
    process = 0;
    heddle_trace_harvest_steps();
    heddle_trace_harvest_loops();
    heddle_trace_awake = false;
    if (end == TRACE_END_WHOLE && heddle_trace_rested)
        end = heddle_trace_resting ? TRACE_END_RESTING : TRACE_END_THINNED;
    if (forked)
        end = TRACE_END_THREADS;
    write_record(forked ? create_record() : open(record_path, O_WRONLY));
    errno = saved_errno;
}

void heddle_trace_stop(TraceEnd why)
{
    end = why;
    heddle_trace_finish();
    _exit(0);
}

static bool is_spent(uint32_t loop)
{
    return heddle_trace_limits.loop_ticks && loop_ticks[loop] >= heddle_trace_limits.loop_ticks;
}

bool heddle_trace_admits(uint32_t loop)
{
    if (!process || heddle_trace_resting)
        return false;
    if (!heddle_trace_first_thread) {
        end = TRACE_END_THREADS;
        return false;
    }
    heddle_trace_overdue = false;
    return !is_spent(loop);
}

// The running loops pay for this tick.
static void tick(int signal)
{
    (void)signal;
    if (!process)
        return;
    const Context *context = heddle_trace_now.context;
    for (uint32_t level = 0; level < context->depth; level++)
        if (!(context->repeats >> level & 1) && ++loop_ticks[context->loops[level]] == heddle_trace_limits.loop_ticks)
            loops_spent++;
    if (loops_spent && end == TRACE_END_WHOLE)
        end = TRACE_END_SAMPLED;
    heddle_trace_overdue = context->depth && is_spent(context->loops[0]);
    heddle_trace_ticks++;
    if (heddle_trace_busy || !heddle_trace_first_thread)
        return;
    if (loops_spent == heddle_trace_settings.loop_count)
        heddle_trace_stop(TRACE_END_SAMPLED);
    if (heddle_trace_ticks >= heddle_trace_limits.ticks)
        heddle_trace_stop(TRACE_END_TIME);
    if (heddle_trace_now.clock >= LAST_TIME)
        heddle_trace_stop(TRACE_END_CLOCK);
}

// Without its limits or a place for its record, the program runs untraced.
__attribute__((constructor(101))) static void start(void)
{
    int saved_errno = errno;
    int file = open(heddle_trace_settings.limits, O_RDONLY);
    bool ready = read(file, &heddle_trace_limits, sizeof(TraceLimits)) == sizeof(TraceLimits);
    close(file);
    if (ready && close(create_record()) == 0) {
        facts = heddle_trace_map(MOST_FACTS * sizeof *facts);
        fact_chains = heddle_trace_map(MOST_FACTS * sizeof *fact_chains);
        loop_ticks = heddle_trace_map(heddle_trace_settings.loop_count * sizeof *loop_ticks);
        heddle_trace_start_steps();
        heddle_trace_start_loops();
        heddle_trace_start_rounds();
        heddle_trace_first_thread = true;
        process = getpid();
        heddle_sampler_start(CLOCK_THREAD_CPUTIME_ID, TRACE_TICK_NANOSECONDS, tick);
    }
    errno = saved_errno;
}
