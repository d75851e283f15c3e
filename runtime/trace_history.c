// Histories, and the steps between them. trace_state.h explains both.
#include "runtime/trace_state.h"

#include <string.h>

enum {
    CREATOR = 1, // in place of a writer: no site is this low
    MOST_ENTRIES = 1 << (64 - KEY_HISTORY),
    FIRST_BUCKETS = 1 << 7,
    FIRST_STEPS = 1 << 7,
    MOST_STEPS = 1 << 26,
    MOST_CHECKS = 1 << 26,
};

// All reads of a cell by one site since the cell was written. Readers form lists, highest site first, whose tails are
// shared: a cell's latest readers tend to be near the head, and an access rebuilds no more than it changes.
typedef struct {
    uint64_t site : 22;
    uint64_t same : 6;    // it read in the current iteration of this many levels
    uint64_t steady : 12; // at this relation or above, nothing ages from here to the list's end
    uint64_t rest : 24;   // the next reader, or 0
    uint32_t earlier;     // a bit for each level where it read in an earlier iteration of the current invocation
} Reader;

// "Current" means at the time of the cell's last access.
typedef struct {
    uint64_t writer : 22;  // a site, CREATOR, or 0 if the last write lies outside every running loop
    uint64_t relation : 6; // of that write
    uint64_t context : 12; // the levels around that write that are still running
    uint64_t readers : 24; // the first, or 0
    uint32_t overwritten;  // a bit for each of those levels where an earlier iteration wrote too
} History;

// Both are interned, and known by their place in `entries`. Entry 0 is the empty history and the end of a list.
typedef union {
    Reader reader;
    History history;
    struct {
        uint64_t low;
        uint32_t high;
        uint32_t chain; // the next in its bucket
    };
} Entry;

// A fact that needs the exact time of the earlier access, and is not settled yet.
typedef struct {
    TraceFact *fact;
    uint32_t next; // checks are numbered from 1
    uint16_t level;
    uint16_t ended; // for FACT_LIVE_OUT_EARLY, a context
} Check;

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

static Entry *entries;
static uint32_t entry_count, *buckets, bucket_count;
static Check *checks;
static uint32_t step_count, check_count, spare_checks; // the last is a list
static bool liveness_lost;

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

static uint32_t greater(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

static uint32_t *bucket_of(Entry entry)
{
    uint64_t hash = ((entry.low ^ entry.low >> 31) * 0x9e3779b97f4a7c15U ^ entry.high) * 0x9e3779b97f4a7c15U;
    return &buckets[hash >> 40 & (bucket_count - 1)];
}

static void grow_buckets(uint32_t count)
{
    heddle_trace_charge((ptrdiff_t)((count - bucket_count) * sizeof *buckets));
    memset(buckets, 0, bucket_count * sizeof *buckets);
    bucket_count = count;
    for (uint32_t number = 1; number <= entry_count; number++) {
        uint32_t *bucket = bucket_of(entries[number]);
        entries[number].chain = *bucket;
        *bucket = number;
    }
}

static uint32_t intern(Entry entry)
{
    if (!entry.low && !entry.high)
        return 0;
    if (entry_count > 2 * bucket_count)
        grow_buckets(2 * bucket_count);
    uint32_t *bucket = bucket_of(entry);
    for (uint32_t number = *bucket; number; number = entries[number].chain)
        if (entries[number].low == entry.low && entries[number].high == entry.high)
            return number;
    if (entry_count + 1 == MOST_ENTRIES)
        heddle_trace_stop(TRACE_END_MEMORY);
    heddle_trace_charge(sizeof entry);
    entry.chain = *bucket;
    entries[++entry_count] = entry;
    return *bucket = entry_count;
}

uint32_t heddle_trace_fresh_history(uint32_t depth)
{
    return intern((Entry){.history = {.writer = CREATOR, .relation = 2 * (uint64_t)depth}});
}

static Access access_of(uint64_t key)
{
    return (Access){
        .before = &entries[key >> KEY_HISTORY].history,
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
    reader.same = lesser(reader.same, relation / 2);
    return reader;
}

// Once a site has read in an earlier iteration, whether it did in this one too can never matter. Forgetting that
// keeps the histories of much-read cells few.
static uint32_t prepend_reader(Reader reader, uint32_t rest)
{
    while (reader.same && reader.earlier >> (reader.same - 1) & 1)
        reader.same--;
    if (!reader.same && !reader.earlier)
        return rest;
    uint32_t carried = reader.earlier ? 2 * (31 - (uint32_t)__builtin_clz(reader.earlier)) + 1 : 0;
    reader.steady = greater(entries[rest].reader.steady, greater(2 * (uint32_t)reader.same, carried));
    reader.rest = rest;
    return intern((Entry){.reader = reader});
}

// The list as the access leaves it. `joining` is its own site, or 0 once that has found its place.
static uint32_t readers_after(uint32_t list, const Access *access, uint32_t joining)
{
    Reader first = entries[list].reader;
    if (joining && first.site <= joining) {
        bool again = first.site == joining;
        Reader own = {.site = joining, .same = access->context->depth};
        own.earlier = again ? reader_aged(first, access->relation).earlier : 0;
        return prepend_reader(own, readers_after(again ? first.rest : list, access, 0));
    }
    if (!joining && first.steady <= access->relation)
        return list;
    return prepend_reader(reader_aged(first, access->relation), readers_after(first.rest, access, joining));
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
    History after = {.readers = readers_after(before->readers, &access, access.site)};
    uint32_t written = write_relation(access);
    if (written) {
        after.writer = before->writer;
        after.relation = written;
        after.overwritten = before->overwritten & levels_below(running_levels(written));
        if (before->writer != CREATOR)
            after.context = context_at_depth(access.context, running_levels(written))->number;
    }
    return intern((Entry){.history = after});
}

static uint32_t history_after_write(Access access)
{
    const Context *context = access.context;
    if (!context->depth)
        return 0;
    History after = {.writer = access.site, .relation = 2 * (uint64_t)context->depth, .context = context->number};
    if (access.before->writer != CREATOR) {
        uint32_t written = write_relation(access);
        after.overwritten = access.before->overwritten & levels_below(running_levels(written));
        after.overwritten |= written % 2 << written / 2;
    }
    return intern((Entry){.history = after});
}

static void add_check(Step *step, TraceFact *fact, uint32_t level, uint32_t ended)
{
    uint32_t number = spare_checks;
    if (number) {
        spare_checks = checks[number].next;
    } else {
        if ((number = ++check_count) == MOST_CHECKS)
            heddle_trace_stop(TRACE_END_MEMORY);
        heddle_trace_charge(sizeof(Check));
    }
    checks[number] = (Check){fact, step->checks, (uint16_t)level, (uint16_t)ended};
    step->checks = number;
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
        add_check(listener.step, fact, level, 0);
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
            add_check(listener.step, early, level, ended->number);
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
    for (uint32_t list = before->readers; list; list = entries[list].reader.rest) {
        Reader reader = reader_aged(entries[list].reader, access.relation);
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

static void link_step(uint32_t number)
{
    Step *step = &heddle_trace_now.steps[number];
    uint32_t *bucket = heddle_trace_step_bucket(step->key);
    step->chain = *bucket;
    *bucket = number;
}

static void grow_step_buckets(uint32_t count)
{
    Now *now = &heddle_trace_now;
    heddle_trace_charge((ptrdiff_t)((count - 1 - now->step_mask) * sizeof *now->step_buckets));
    memset(now->step_buckets, 0, count * sizeof *now->step_buckets);
    now->step_mask = count - 1;
    for (uint32_t number = 1; number <= step_count; number++)
        link_step(number);
}

void heddle_trace_start_steps(void)
{
    entries = heddle_trace_map(MOST_ENTRIES * sizeof *entries);
    buckets = heddle_trace_map(MOST_ENTRIES * sizeof *buckets);
    checks = heddle_trace_map(MOST_CHECKS * sizeof *checks);
    heddle_trace_now.steps = heddle_trace_map(MOST_STEPS * sizeof(Step));
    heddle_trace_now.step_buckets = heddle_trace_map(MOST_STEPS * sizeof(uint32_t));
    grow_buckets(FIRST_BUCKETS);
    grow_step_buckets(FIRST_STEPS);
}

Step *heddle_trace_add_step(uint64_t key)
{
    Now *now = &heddle_trace_now;
    heddle_trace_busy = true;
    if (step_count + 1 == MOST_STEPS)
        heddle_trace_stop(TRACE_END_MEMORY);
    if (step_count / 2 > now->step_mask)
        grow_step_buckets(2 * (now->step_mask + 1));
    heddle_trace_charge(sizeof(Step));
    Step *step = &now->steps[++step_count];
    step->key = key;
    Access access = access_of(key);
    if (access.site % 4 == TRACE_READ)
        step->next = history_after_read(access);
    else if (access.site % 4 == TRACE_WRITE)
        step->next = history_after_write(access);
    tell_all((Listener){step, false});
    link_step(step_count);
    heddle_trace_busy = false;
    return step;
}

// Whether it has nothing more to learn. For an anti-dependence the cell knows only when its latest readers came.
static bool run_check(const Check *check, Cell cell)
{
    TraceFact *fact = check->fact;
    if (fact->kind == FACT_LIVE_OUT_EARLY) {
        if (!liveness_lost && !heddle_trace_in_last_iteration(heddle_trace_context(check->ended), cell.time))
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
    for (uint32_t *link = &step->checks, number; (number = *link);) {
        if (run_check(&checks[number], cell)) {
            *link = checks[number].next;
            checks[number].next = spare_checks;
            spare_checks = number;
        } else {
            link = &checks[number].next;
        }
    }
}

void heddle_trace_harvest_steps(void)
{
    for (Step *step = heddle_trace_now.steps + 1, *end = step + step_count; step < end; step++) {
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
