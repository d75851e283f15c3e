#include "speculate_strip.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

// Both libgomp and libomp have these.
void GOMP_parallel(void (*work)(void *data), void *data, unsigned threads, unsigned flags);
int omp_get_thread_num(void);

enum { STACK_MARGIN = 128 << 10, SIGNAL_CHECK_NS = 1000000, SPINS_BEFORE_YIELD = 256, EXACT_PATIENCE = 25 };

_Thread_local Chunk *heddle_spec_chunk;
static _Thread_local uintptr_t stack_limit;
static _Thread_local bool commits;
static Chunk *chunks[MOST_THREADS][CHUNKS_A_THREAD];

_Noreturn void heddle_spec_trap(uint32_t site)
{
    heddle_spec_chunk->site = site;
    siglongjmp(heddle_spec_chunk->escape, 1);
}

// False if `work` trapped or faulted.
static bool contain(Chunk *chunk, void (*work)(Chunk *chunk))
{
    if (sigsetjmp(chunk->escape, 0) != 0) {
        heddle_spec_chunk = NULL;
        // A signal handler starts with the default environment.
        fesetenv(&chunk->strip->environment);
        return false;
    }
    heddle_spec_chunk = chunk;
    atomic_signal_fence(memory_order_seq_cst);
    work(chunk);
    atomic_signal_fence(memory_order_seq_cst);
    heddle_spec_chunk = NULL;
    return true;
}

static void stop(Strip *strip, uint64_t wait)
{
    strip->wait = wait;
    strip->over = true;
}

static void check_signals(Strip *strip, int64_t now)
{
    if (now - strip->checked_at < SIGNAL_CHECK_NS)
        return;
    strip->checked_at = now;
    if (heddle_signals_waiting())
        stop(strip, 1);
}

SPEC_SLOW void heddle_spec_poll(void)
{
    const Chunk *chunk = heddle_spec_chunk;
    Strip *strip = chunk->strip;
    int64_t now = spec_now();
    if (commits)
        check_signals(strip, now);
    // An exact chunk too may be doomed: past a queued exit, or by a watched read of its own write.
    int64_t patience = strip->patience_ns * (chunk->exact ? EXACT_PATIENCE : 1);
    if (strip->over || now - chunk->began > patience || (!chunk->exact && strip->first_trap < chunk->index))
        heddle_spec_trap(SPEC_SITE_OVERRUN);
}

static const void *cell_address(const Strip *strip, uint64_t cell)
{
    return (const void *)strip->cells[2 * cell];
}

static void iterate(Chunk *chunk)
{
    const Strip *strip = chunk->strip;
    for (uint64_t i = 0; i < strip->cell_count && !chunk->exact; i++)
        heddle_buffer_expect(chunk, cell_address(strip, i), strip->cells[2 * i + 1],
                             chunk->start[strip->loop->state_words + i]);
    for (; chunk->finished < chunk->length; chunk->finished++)
        strip->version->iterate(strip->live, chunk->state);
    heddle_heap_check(chunk, strip->loop->site_count);
}

static void execute(Chunk *chunk)
{
    heddle_heap_settle(chunk, false);
    heddle_buffer_clear(chunk);
    memcpy(chunk->state, chunk->start, chunk->strip->loop->state_words * sizeof(uint64_t));
    chunk->finished = 0;
    chunk->stack_limit = stack_limit;
    chunk->began = spec_now();
    feclearexcept(FE_ALL_EXCEPT);
    errno = 0;
    chunk->trapped = !contain(chunk, iterate);
    chunk->error = errno;
    chunk->float_flags = fetestexcept(FE_ALL_EXCEPT);
    chunk->nanoseconds = spec_now() - chunk->began;
}

static void read_cells(const Strip *strip, uint64_t *state)
{
    for (uint64_t i = 0; i < strip->cell_count; i++) {
        uint64_t *value = &state[strip->loop->state_words + i];
        *value = 0;
        memcpy(value, cell_address(strip, i), strip->cells[2 * i + 1]);
    }
}

static void locate_cells(Chunk *chunk)
{
    Strip *strip = chunk->strip;
    strip->loop->locate(strip->live, strip->cells);
    strip->cell_count = strip->loop->cell_count;
    read_cells(strip, strip->predicted);
}

static void predict(Chunk *chunk)
{
    Strip *strip = chunk->strip;
    for (uint64_t i = 0; i < chunk->length; i++)
        strip->loop->predict(strip->live, strip->predicted);
}

// Gives the chunk the next iterations, and the state that they are expected to start from.
static bool claim(Strip *strip, Chunk *chunk)
{
    if (atomic_flag_test_and_set(&strip->claiming))
        return false;
    chunk->strip = strip;
    chunk->lasting = strip->loop->record->lasting;
    chunk->index = strip->claimed++;
    chunk->length = strip->chunk_length;
    chunk->exact = chunk->index == 0;
    chunk->taken = true;
    if (chunk->index == 0 && strip->loop->cell_count > 0 && !contain(chunk, locate_cells))
        strip->cell_count = 0;
    memcpy(chunk->start, strip->predicted, (strip->loop->state_words + strip->cell_count) * sizeof(uint64_t));
    // A prediction that faults is merely wrong.
    contain(chunk, predict);
    atomic_flag_clear(&strip->claiming);
    return true;
}

static Chunk *free_chunk(int thread)
{
    for (Chunk **chunk = chunks[thread]; chunk < chunks[thread] + CHUNKS_A_THREAD; chunk++) {
        if (!*chunk) {
            void *memory =
                mmap(NULL, sizeof(Chunk), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
            if (memory == MAP_FAILED)
                return NULL;
            madvise(memory, sizeof(Chunk), MADV_NOHUGEPAGE);
            *chunk = memory;
        }
        if (!(*chunk)->taken)
            return *chunk;
    }
    return NULL;
}

static bool run_next(Strip *strip, int thread)
{
    Chunk *chunk = strip->first_trap == UINT64_MAX ? free_chunk(thread) : NULL;
    if (!chunk || !claim(strip, chunk))
        return false;
    execute(chunk);
    if (chunk->trapped)
        for (uint64_t first = strip->first_trap; chunk->index < first;)
            atomic_compare_exchange_weak(&strip->first_trap, &first, chunk->index);
    strip->finished[chunk->index % RING] = chunk;
    return true;
}

static void check_start(Chunk *chunk)
{
    Strip *strip = chunk->strip;
    const SpecLoop *loop = strip->loop;
    read_cells(strip, strip->state);
    for (uint64_t i = 0; i < loop->state_words + strip->cell_count; i++)
        if ((i >= loop->state_words || loop->kinds[i] == SPEC_WORD_PREDICTED) && chunk->start[i] != strip->state[i])
            heddle_spec_trap(SPEC_SITE_STATE);
}

static bool is_rollback_forced(void)
{
    uint64_t *seed = &heddle_spec_settings.seed;
    if (!*seed)
        return false;
    *seed = (*seed * 6364136223846793005U + 1442695040888963407U) | 1;
    return *seed >> 62 == 0;
}

static void check_reads(Chunk *chunk)
{
    const Line *stale = heddle_buffer_stale(chunk);
    if (stale)
        heddle_spec_trap(stale->site);
    if (!chunk->exact && ((chunk->trapped && chunk->site == SPEC_SITE_OVERRUN) || is_rollback_forced()))
        heddle_spec_trap(SPEC_SITE_OVERRUN);
}

// No watched read may lie among the writes of this chunk, or of any before it.
static void check_ranges(const Chunk *chunk)
{
    Strip *strip = chunk->strip;
    uint64_t written = 0;
    for (int i = 0; i < SPEC_RANGES; i++) {
        if (chunk->writes[i].end)
            range_widen(&strip->writes[i], chunk->writes[i].begin, chunk->writes[i].end);
        written |= (uint64_t)(strip->writes[i].end != 0) << i;
    }
    for (int i = 0; i < SPEC_RANGES; i++) {
        const Range *reads = &chunk->reads[i];
        for (uint64_t rivals = reads->end ? strip->version->rivals[i] & written : 0; rivals; rivals &= rivals - 1) {
            const Range *writes = &strip->writes[__builtin_ctzll(rivals)];
            if (reads->begin < writes->end && writes->begin < reads->end) {
                strip->loop->record->careful = true;
                heddle_spec_trap(SPEC_SITE_OVERLAP);
            }
        }
    }
}

// All of a commit that can still fail.
static void prepare(Chunk *chunk)
{
    const Strip *strip = chunk->strip;
    check_ranges(chunk);
    for (uint64_t i = 0; i < strip->loop->state_words; i++)
        if (strip->loop->kinds[i] == SPEC_WORD_ORDERED)
            chunk->state[i] = strip->state[i];
    if (strip->version->replay)
        strip->version->replay(chunk->state, chunk->queue, chunk->queue + chunk->queued);
    heddle_buffer_add_sums(chunk);
    check_ranges(chunk);
    heddle_buffer_probe(chunk);
}

static void run_errands(const Chunk *chunk)
{
    for (const uint64_t *errand = chunk->errands; errand < chunk->errands + chunk->errand_words;
         errand += 2 + errand[1])
        ((void (*)(const uint64_t *))errand[0])(errand + 2);
}

static bool publish(Strip *strip, Chunk *chunk)
{
    feclearexcept(FE_ALL_EXCEPT);
    errno = chunk->error;
    if (!contain(chunk, prepare)) {
        heddle_buffer_undo(chunk);
        return false;
    }
    heddle_buffer_commit(chunk);
    memcpy(strip->state, chunk->state, strip->loop->state_words * sizeof(uint64_t));
    run_errands(chunk);
    strip->error = errno ? errno : strip->error;
    strip->float_flags |= chunk->float_flags | fetestexcept(FE_ALL_EXCEPT);
    heddle_heap_settle(chunk, true);
    return true;
}

static void note_conflict(const Strip *strip, const Chunk *chunk)
{
    strip->loop->record->counts[chunk->site].conflicts++;
    heddle_pace_chunk(strip->loop->record, chunk, strip->threads, false);
}

// The chunk is the oldest, so memory and the strip's state are those from which it should have started.
static void commit(Strip *strip, Chunk *chunk)
{
    SpecRecord *record = strip->loop->record;
    if (!chunk->exact && !contain(chunk, check_start)) {
        note_conflict(strip, chunk);
        stop(strip, 0);
        return;
    }
    if (!contain(chunk, check_reads)) {
        note_conflict(strip, chunk);
        uint64_t index = chunk->index;
        atomic_compare_exchange_strong(&strip->first_trap, &index, UINT64_MAX);
        chunk->exact = true;
        execute(chunk);
        if (strip->over)
            return;
    }
    bool committed = !chunk->trapped && publish(strip, chunk);
    heddle_pace_chunk(record, chunk, strip->threads, committed);
    if (!committed) {
        record->counts[chunk->site].traps++;
        record->careful |= chunk->site == SPEC_SITE_OVERRUN;
        stop(strip, chunk->finished < chunk->length ? chunk->finished + 1 : chunk->length);
        return;
    }
    record->parallel += chunk->length;
    strip->finished[chunk->index % RING] = NULL;
    strip->committed++;
    chunk->taken = false;
}

static void set_pace(Strip *strip)
{
    strip->chunk_length = heddle_pace_chunk_length(strip->loop->record, strip->threads);
    strip->patience_ns = heddle_pace_patience(strip->loop->record);
}

static bool judge(Strip *strip)
{
    int64_t before = strip->judged_at;
    strip->judged_at = spec_now();
    return heddle_pace_judge(strip->loop->record, strip->judged_at - before);
}

static bool commit_next(Strip *strip)
{
    Chunk *chunk = strip->finished[strip->committed % RING];
    if (chunk) {
        commit(strip, chunk);
        set_pace(strip);
        if (!strip->over && !judge(strip))
            stop(strip, 0);
    }
    if (!strip->over)
        check_signals(strip, spec_now());
    return chunk || strip->over;
}

static void find_stack_limit(void)
{
    pthread_attr_t attributes;
    void *base = NULL;
    size_t size = 0;
    stack_limit = UINTPTR_MAX;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    pthread_attr_getstack(&attributes, &base, &size);
    pthread_attr_destroy(&attributes);
    stack_limit = (uintptr_t)base + STACK_MARGIN;
}

static void work(void *data)
{
    Strip *strip = data;
    int thread = omp_get_thread_num();
    commits = thread == 0;
    if (!stack_limit)
        find_stack_limit();
    if (!commits)
        heddle_signals_join();
    fesetenv(&strip->environment);
    for (unsigned idle = 0; !strip->over;) {
        if ((commits && commit_next(strip)) || run_next(strip, thread))
            idle = 0;
        else if (++idle > SPINS_BEFORE_YIELD)
            sched_yield();
    }
}

static void discard_chunks(Strip *strip)
{
    for (unsigned thread = 0; thread < strip->threads; thread++)
        for (int i = 0; i < CHUNKS_A_THREAD; i++) {
            Chunk *chunk = chunks[thread][i];
            if (!chunk || !chunk->taken)
                continue;
            heddle_heap_settle(chunk, false);
            strip->finished[chunk->index % RING] = NULL;
            chunk->taken = false;
        }
}

uint64_t heddle_strip_run(const SpecLoop *loop, const void *live, uint64_t *state, unsigned threads)
{
    static Strip strip;
    int error = errno;
    if (!free_chunk(0)) {
        errno = error;
        return UINT64_MAX;
    }
    memset(&strip, 0, offsetof(Strip, finished));
    strip.loop = loop;
    strip.version = loop->record->careful ? &loop->careful : &loop->bold;
    strip.live = live;
    strip.threads = threads;
    strip.error = error;
    strip.first_trap = UINT64_MAX;
    strip.checked_at = strip.judged_at = spec_now();
    memcpy(strip.state, state, loop->state_words * sizeof(uint64_t));
    memcpy(strip.predicted, state, loop->state_words * sizeof(uint64_t));
    set_pace(&strip);
    fegetenv(&strip.environment);

    GOMP_parallel(work, &strip, threads, 0);
    discard_chunks(&strip);
    judge(&strip);
    memcpy(state, strip.state, loop->state_words * sizeof(uint64_t));
    fesetenv(&strip.environment);
    feraiseexcept(strip.float_flags);
    errno = strip.error;
    return strip.wait;
}
