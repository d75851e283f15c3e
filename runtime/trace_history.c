// Histories, and the steps between them. trace_state.h explains both.
#include "runtime/trace_state.h"

#include <string.h>
#include <sys/mman.h>

enum {
    CREATOR = 1, // in place of a writer: no site is this low
    HISTORY_UNIT = 16,
    HISTORY_UNITS = 1 << (64 - KEY_HISTORY),
    HISTORY_BUCKETS = 1 << 17,
    FIRST_STEPS = 1 << 12,
};

// All reads of a cell by one site since the cell was written.
typedef struct {
    uint32_t site : 24;
    uint32_t same : 8; // it read in the current iteration of this many levels
    uint32_t earlier;  // a bit for each level where it read in an earlier iteration of the current invocation
} Reader;

// "Current" means at the time of the cell's last access. A history's number is its place in `histories`.
typedef struct {
    uint32_t chain;       // the next in its bucket; all that follows is the history's identity
    uint32_t writer;      // a site, CREATOR, or 0 if the last write lies outside every running loop
    uint16_t relation;    // of that write
    uint16_t context;     // the levels around that write that are still running
    uint32_t overwritten; // a bit for each of those where an earlier iteration wrote too
    uint32_t reader_count;
    Reader readers[]; // by site
} History;

// A fact that needs the exact time of the earlier access, and is not settled yet.
struct Check {
    Check *next;
    TraceFact *fact;
    uint32_t level;
    const Context *ended; // for FACT_LIVE_OUT_EARLY
};

// One access, as a step's key gives it.
typedef struct {
    const History *before;
    uint32_t site, relation;
    const Context *context;
} Access;

// Where the facts of an access go: into a new step's checks, or into the totals.
typedef struct {
    Step *step;
    bool harvest;
} Listener;

static char *histories;
static uint32_t histories_used = 2; // history 0 is the empty one
static uint32_t buckets[HISTORY_BUCKETS];
static size_t step_count;
static bool liveness_lost;

static History *history_at(uint32_t number)
{
    return (History *)(histories + (size_t)number * HISTORY_UNIT);
}

static uint32_t levels_below(uint32_t level)
{
    return (1U << level) - 1;
}

static uint32_t running_levels(uint32_t relation)
{
    return (relation + 1) / 2;
}

static uint32_t lesser(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

// A blank history at the end of the store, for history_intern to keep or drop.
static History *history_draft(uint32_t readers)
{
    if (histories_used + (sizeof(History) + readers * sizeof(Reader)) / HISTORY_UNIT + 1 >= HISTORY_UNITS)
        heddle_trace_stop(TRACE_END_MEMORY);
    return memset(history_at(histories_used), 0, sizeof(History));
}

static uint32_t history_intern(History *draft)
{
    if (!draft->writer && !draft->reader_count)
        return 0;
    size_t bytes = sizeof(History) + draft->reader_count * sizeof(Reader);
    uint64_t hash = 0;
    for (size_t i = 1; i < bytes / sizeof(uint32_t); i++) {
        uint32_t word = 0;
        memcpy(&word, (char *)draft + i * sizeof word, sizeof word);
        hash = (hash ^ hash >> 29 ^ word) * 0x9e3779b97f4a7c15U;
    }
    uint32_t *bucket = &buckets[(hash >> 40) % HISTORY_BUCKETS];
    for (uint32_t number = *bucket; number; number = history_at(number)->chain)
        if (memcmp(&history_at(number)->writer, &draft->writer, bytes - sizeof draft->chain) == 0)
            return number;
    draft->chain = *bucket;
    *bucket = histories_used;
    histories_used += (uint32_t)(bytes + HISTORY_UNIT - 1) / HISTORY_UNIT;
    heddle_trace_charge((ptrdiff_t)bytes);
    return *bucket;
}

uint32_t heddle_trace_fresh_history(uint32_t depth)
{
    History *draft = history_draft(0);
    draft->writer = CREATOR;
    draft->relation = (uint16_t)(2 * depth);
    return history_intern(draft);
}

static Access access_of(uint64_t key)
{
    return (Access){
        .before = history_at((uint32_t)(key >> KEY_HISTORY)),
        .site = (uint32_t)(key >> KEY_SITE) & levels_below(KEY_HISTORY - KEY_SITE),
        .relation = (uint32_t)key & levels_below(KEY_CONTEXT),
        .context = heddle_trace_context((uint32_t)(key >> KEY_CONTEXT) % MOST_CONTEXTS),
    };
}

// The reader as seen from an access whose cell was last touched at `relation`.
static Reader reader_aged(Reader reader, uint32_t relation)
{
    uint32_t running = running_levels(relation);
    if (relation % 2 && reader.same >= running)
        reader.earlier |= 1U << (running - 1);
    reader.earlier &= levels_below(running);
    reader.same = lesser(reader.same, relation / 2) & 0xff;
    return reader;
}

// Once a site has read in an earlier iteration, whether it did in this one too can never matter. Forgetting that
// keeps the histories of much-read cells few.
static void add_reader(History *history, Reader reader)
{
    while (reader.same && reader.earlier >> (reader.same - 1) & 1)
        reader.same--;
    if (reader.same || reader.earlier)
        history->readers[history->reader_count++] = reader;
}

static const Context *context_at_depth(const Context *context, uint32_t depth)
{
    while (context->depth > depth)
        context = context->parent;
    return context;
}

static uint32_t write_relation(Access access)
{
    return lesser(access.before->relation, access.relation);
}

static uint32_t history_after_read(Access access)
{
    const History *before = access.before;
    History *after = history_draft(before->reader_count + 1);
    uint32_t written = write_relation(access);
    if (written) {
        after->writer = before->writer;
        after->relation = (uint16_t)written;
        after->overwritten = before->overwritten & levels_below(running_levels(written));
        if (before->writer != CREATOR)
            after->context = (uint16_t)context_at_depth(access.context, running_levels(written))->number;
    }
    Reader own = {access.site & 0xffffff, access.context->depth & 0xff, 0};
    uint32_t i = 0;
    for (; i < before->reader_count && before->readers[i].site < access.site; i++)
        add_reader(after, reader_aged(before->readers[i], access.relation));
    if (i < before->reader_count && before->readers[i].site == access.site)
        own.earlier = reader_aged(before->readers[i++], access.relation).earlier;
    add_reader(after, own);
    for (; i < before->reader_count; i++)
        add_reader(after, reader_aged(before->readers[i], access.relation));
    return history_intern(after);
}

static uint32_t history_after_write(Access access)
{
    if (!access.context->depth)
        return 0;
    History *after = history_draft(0);
    after->writer = access.site;
    after->relation = (uint16_t)(2 * access.context->depth);
    after->context = (uint16_t)access.context->number;
    if (access.before->writer != CREATOR) {
        uint32_t written = write_relation(access);
        after->overwritten = access.before->overwritten & levels_below(running_levels(written));
        after->overwritten |= written % 2 << written / 2;
    }
    return history_intern(after);
}

static void add_check(Step *step, TraceFact *fact, uint32_t level, const Context *ended)
{
    Check *check = heddle_trace_allocate(sizeof *check);
    *check = (Check){step->checks, fact, level, ended};
    step->checks = check;
}

static void tell(Listener listener, TraceFactKind kind, const Context *context, uint32_t level, uint32_t source,
                 uint32_t sink)
{
    bool has_distance = kind == FACT_FLOW || kind == FACT_ANTI || kind == FACT_OUTPUT;
    if (!listener.harvest && !has_distance)
        return;
    TraceFact *fact = heddle_trace_fact(kind, context->loops[level], source, sink);
    if (listener.harvest)
        fact->count += listener.step->count + (kind == FACT_RAN ? 0 : listener.step->extra);
    else if (fact->distance != 1)
        add_check(listener.step, fact, level, NULL);
}

// A read is the first access since some loops around the last write ended.
static void tell_liveness(Listener listener, Access access)
{
    const History *before = access.before;
    const Context *ended = heddle_trace_context(before->context);
    for (; ended->depth > running_levels(access.relation); ended = ended->parent) {
        uint32_t level = ended->depth - 1;
        tell(listener, FACT_LIVE_OUT, ended, level, 0, before->writer);
        if (!(before->overwritten >> level & 1))
            continue;
        if (before->relation == 2 * level + 1) {
            tell(listener, FACT_LIVE_OUT_EARLY, ended, level, 0, before->writer);
        } else if (!listener.harvest) {
            TraceFact *early = heddle_trace_fact(FACT_LIVE_OUT_EARLY, ended->loops[level], 0, before->writer);
            add_check(listener.step, early, level, ended);
        }
    }
}

static void tell_read(Listener listener, Access access)
{
    uint32_t written = write_relation(access), writer = access.before->writer;
    for (uint32_t level = written / 2; level < access.context->depth; level++) {
        tell(listener, FACT_EXPOSED, access.context, level, 0, access.site);
        if (written == 2 * level + 1 && writer != CREATOR)
            tell(listener, FACT_FLOW, access.context, level, writer, access.site);
        else
            tell(listener, FACT_INITIAL, access.context, level, 0, access.site);
    }
    if (!liveness_lost)
        tell_liveness(listener, access);
}

static void tell_write(Listener listener, Access access)
{
    const History *before = access.before;
    uint32_t written = before->writer == CREATOR ? 0 : write_relation(access);
    for (uint32_t level = 0; level < access.context->depth; level++) {
        if (written <= 2 * level)
            tell(listener, FACT_FIRST_WRITE, access.context, level, 0, access.site);
        else
            tell(listener, written == 2 * level + 1 ? FACT_OUTPUT : FACT_OVERWRITE, access.context, level,
                 before->writer, access.site);
    }
    for (uint32_t i = 0; i < before->reader_count; i++) {
        Reader reader = reader_aged(before->readers[i], access.relation);
        for (uint32_t level = 0; reader.earlier >> level; level++)
            if (reader.earlier >> level & 1)
                tell(listener, FACT_ANTI, access.context, level, reader.site, access.site);
    }
}

static void tell_all(Listener listener)
{
    uint64_t key = listener.step->key;
    Access access = access_of(key);
    TraceOperation operation = access.site % 4;
    for (uint32_t level = 0; level < access.context->depth; level++) {
        if (operation == TRACE_INDIRECT_CALL) // its key has the target in place of a history
            tell(listener, FACT_TARGET, access.context, level, (uint32_t)(key >> KEY_HISTORY), access.site);
        else if (!(access.context->repeats >> level & 1))
            tell(listener, FACT_RAN, access.context, level, 0, access.site);
    }
    if (operation == TRACE_READ)
        tell_read(listener, access);
    else if (operation == TRACE_WRITE)
        tell_write(listener, access);
}

static size_t step_capacity(void)
{
    return heddle_trace_now.step_mask / sizeof(Step) + 1;
}

static void resize_steps(size_t capacity)
{
    Now *now = &heddle_trace_now;
    Step *old = now->steps;
    size_t old_capacity = old ? step_capacity() : 0;
    heddle_trace_charge((ptrdiff_t)((capacity - old_capacity) * sizeof(Step)));
    now->steps = heddle_trace_map(capacity * sizeof(Step));
    now->step_mask = (capacity - 1) * sizeof(Step);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].key)
            *heddle_trace_probe_step(old[i].key) = old[i];
    if (old)
        munmap(old, old_capacity * sizeof(Step));
}

void heddle_trace_start_steps(void)
{
    histories = heddle_trace_map((size_t)HISTORY_UNITS * HISTORY_UNIT);
    resize_steps(FIRST_STEPS);
}

Step *heddle_trace_add_step(uint64_t key)
{
    heddle_trace_busy = true;
    if (++step_count > step_capacity() / 3)
        resize_steps(2 * step_capacity());
    Step step = {.key = key};
    Access access = access_of(key);
    if (access.site % 4 == TRACE_READ)
        step.next = history_after_read(access);
    else if (access.site % 4 == TRACE_WRITE)
        step.next = history_after_write(access);
    tell_all((Listener){&step, false});
    Step *place = heddle_trace_probe_step(key);
    *place = step;
    heddle_trace_busy = false;
    return place;
}

// Whether it has nothing more to learn. For an anti-dependence the cell knows only when its latest readers came.
static bool run_check(const Check *check, Cell cell)
{
    TraceFact *fact = check->fact;
    if (fact->kind == FACT_LIVE_OUT_EARLY) {
        if (!liveness_lost && !heddle_trace_in_last_iteration(check->ended, cell.time))
            fact->count++;
        return fact->count || liveness_lost;
    }
    uint32_t time = cell.written;
    if (fact->kind == FACT_ANTI)
        time = cell.time < heddle_trace_now.iteration ? cell.time : cell.earlier;
    fact->distance = heddle_trace_distance(check->level, time, fact->distance ? fact->distance : TRACE_MOST_DISTANCE);
    return fact->distance == 1;
}

void heddle_trace_check(Step *step, Cell cell)
{
    for (Check **link = &step->checks; *link;) {
        if (run_check(*link, cell))
            *link = (*link)->next;
        else
            link = &(*link)->next;
    }
}

void heddle_trace_harvest_steps(void)
{
    for (Step *step = heddle_trace_now.steps, *end = step + step_capacity(); step < end; step++) {
        if (step->count || step->extra)
            tell_all((Listener){step, true});
        step->count = step->extra = 0;
    }
}

void heddle_trace_give_up_liveness(void)
{
    if (liveness_lost)
        return;
    heddle_trace_busy = true;
    heddle_trace_harvest_steps();
    liveness_lost = true;
    heddle_trace_busy = false;
}
