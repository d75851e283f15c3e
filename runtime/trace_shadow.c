// The shadow of memory, and the probes of loads and stores. Memory is shadowed in small pages, made on first use.
// All cells of a page have one size: the whole page at first, then 8, 4, 2 or 1 bytes, as accesses demand.
#include "runtime/trace_state.h"

#include <string.h>

#define HOT static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(condition, 1)

enum {
    ADDRESS_BITS = 48,
    REGION_BITS = 30,
    PAGE_BITS = 9,
    PAGE_BYTES = 1 << PAGE_BITS,
    WORD_BITS = 3,
    NARROW = 16, // a layout: grain 0, and cells cut short
    LAYOUTS = 32,
};

// A page's grain is the logarithm of the bytes that each cell stands for. Its layout is its grain, or NARROW.
// A Page is the address of the cells plus their layout; 0 if it has none yet.
typedef uintptr_t Page;

static Page *regions[1 << (ADDRESS_BITS - REGION_BITS)];
static void *spare_cells[LAYOUTS]; // each linked through its first word
static uint32_t byte_pages;
uint64_t heddle_trace_shadowed;

HOT unsigned layout_of(Page page)
{
    return page % LAYOUTS;
}

HOT unsigned grain_of(unsigned layout)
{
    return layout % NARROW;
}

HOT size_t cell_size(unsigned layout)
{
    return layout == NARROW ? offsetof(Cell, written) : sizeof(Cell);
}

HOT char *cell_at(Page page, unsigned layout, uintptr_t address)
{
    return (char *)(page - layout) + (address % PAGE_BYTES >> grain_of(layout)) * cell_size(layout);
}

HOT Cell cell_load(const char *place, unsigned layout)
{
    const Cell *cell = (const Cell *)place;
    return layout == NARROW ? (Cell){cell->time, cell->history, cell->time, cell->time} : *cell;
}

HOT void cell_store(char *place, unsigned layout, Cell cell)
{
    if (layout == NARROW)
        memcpy(place, &cell, cell_size(NARROW));
    else
        *(Cell *)place = cell;
}

HOT Page **region_of(uintptr_t address)
{
    return &regions[(address >> REGION_BITS) % (sizeof regions / sizeof *regions)];
}

HOT size_t page_index(uintptr_t address)
{
    return address % (1U << REGION_BITS) >> PAGE_BITS;
}

HOT Page page_of(uintptr_t address)
{
    const Page *region = *region_of(address);
    return region ? region[page_index(address)] : 0;
}

static Page refine_page(uintptr_t address, unsigned grain)
{
    Page **region = region_of(address);
    if (!*region)
        *region = heddle_trace_map(sizeof(Page) << (REGION_BITS - PAGE_BITS));
    Page old = (*region)[page_index(address)];

    unsigned layout = !grain && ++byte_pages > heddle_trace_limits.exact_byte_pages ? NARROW : grain;
    void **cells = spare_cells[layout];
    if (cells)
        spare_cells[layout] = *cells;
    size_t bytes = (PAGE_BYTES >> grain) * cell_size(layout);
    Page page = (uintptr_t)(cells ? cells : heddle_trace_allocate(bytes)) + layout;
    if (old) {
        unsigned coarse = layout_of(old);
        for (unsigned offset = 0; offset < PAGE_BYTES; offset += 1U << grain)
            cell_store(cell_at(page, layout, offset), layout, cell_load(cell_at(old, coarse, offset), coarse));
        void **unused = (void **)(old - coarse);
        *unused = spare_cells[coarse];
        spare_cells[coarse] = unused;
    } else {
        heddle_trace_shadowed += PAGE_BYTES;
        if (cells)
            memset(cells, 0, bytes);
    }
    return (*region)[page_index(address)] = page;
}

// The page of [address, end), with cells that begin at both. Outside loops there is nothing to put in a new page, and
// the result is 0.
HOT Page page_for(uintptr_t address, uintptr_t end)
{
    Page page = page_of(address);
    unsigned grain = (unsigned)__builtin_ctzl(address | end | PAGE_BYTES);
    if (page ? grain_of(layout_of(page)) <= grain : !heddle_trace_now.context_key)
        return page;
    return refine_page(address, grain == PAGE_BITS || grain < WORD_BITS ? grain : WORD_BITS);
}

HOT uint32_t relation_to_now(uint32_t time)
{
    const Now *now = &heddle_trace_now;
    uint32_t relation = 2 * now->context->depth;
    while (time < now->bounds[relation])
        relation--;
    return relation;
}

HOT void cell_advance(char *place, unsigned layout, TraceOperation operation, uint32_t history)
{
    const Now *now = &heddle_trace_now;
    Cell *cell = (Cell *)place;
    if (layout != NARROW && operation == TRACE_WRITE)
        cell->written = now->clock;
    else if (layout != NARROW)
        cell->earlier = cell->time < now->iteration ? cell->time : cell->earlier;
    cell->time = now->clock;
    cell->history = history;
}

HOT Step *step_from(Cell before, uint32_t site)
{
    Step *step = heddle_trace_step(heddle_trace_key(before.history, site, relation_to_now(before.time)));
    if (step->checks)
        heddle_trace_check(step, before);
    return step;
}

// Neighbours with the same past take one step together. Returns the first cell that has another.
HOT char *advance_alike(char *place, const char *end, unsigned layout, TraceOperation operation, uint32_t history)
{
    size_t size = cell_size(layout);
    Cell before = cell_load(place, layout);
    cell_advance(place, layout, operation, history);
    Cell after = cell_load(place, layout);
    for (place += size; place < end && memcmp(place, &before, size) == 0; place += size)
        cell_store(place, layout, after);
    return place;
}

// All the cells make one access.
HOT void touch_cells(uint32_t site, char *place, const char *end, unsigned layout, bool *counted)
{
    while (place < end) {
        Step *step = step_from(cell_load(place, layout), site);
        if (*counted)
            step->extra += step->extra != UINT32_MAX;
        else
            step->count++;
        *counted = true;
        place = advance_alike(place, end, layout, site % 4, step->next);
    }
}

// A walk over the cells of a range of memory, a page at a time.
typedef struct {
    uintptr_t address, end;
    char *first, *last; // in this page
    unsigned layout;
} Walk;

HOT Walk walk_over(uintptr_t address, uint64_t bytes)
{
    bool is_memory = heddle_trace_awake && address && !((address | bytes) >> ADDRESS_BITS);
    return (Walk){.address = address, .end = is_memory ? address + bytes : address};
}

HOT uintptr_t end_in_page(uintptr_t address, uintptr_t end)
{
    uintptr_t next_page = (address | (PAGE_BYTES - 1)) + 1;
    return end < next_page ? end : next_page;
}

HOT bool walk_on(Walk *walk)
{
    while (walk->address < walk->end) {
        uintptr_t start = walk->address, stop = walk->address = end_in_page(start, walk->end);
        Page page = page_for(start, stop);
        if (page) {
            walk->layout = layout_of(page);
            walk->first = cell_at(page, walk->layout, start);
            walk->last = cell_at(page, walk->layout, stop - 1);
            return true;
        }
    }
    return false;
}

__attribute__((noinline)) void heddle_trace_range(uint32_t site, uintptr_t address, uint64_t bytes)
{
    bool counted = false;
    for (Walk walk = walk_over(address, bytes); walk_on(&walk);) {
        if (walk.layout == NARROW) // two calls, so that each is compiled for one size of cell
            touch_cells(site, walk.first, walk.last + 1, NARROW, &counted);
        else
            touch_cells(site, walk.first, walk.last + 1, WORD_BITS, &counted);
    }
}

void heddle_trace_fresh(uintptr_t address, uint64_t bytes)
{
    const Now *now = &heddle_trace_now;
    for (Walk walk = walk_over(address, bytes); walk_on(&walk);) {
        Cell fresh = {now->clock, now->context->fresh_history, now->clock, now->clock};
        for (char *place = walk.first; place <= walk.last; place += cell_size(walk.layout))
            cell_store(place, walk.layout, fresh);
    }
}

HOT Guess *guess_for(uint32_t site, uint32_t history)
{
    return &heddle_trace_now.guesses[(site * 73 + history) % GUESSES];
}

HOT uint32_t relation_of(const Step *step)
{
    return step->key % (1U << KEY_CONTEXT);
}

HOT bool has_relation(uint32_t time, size_t relation)
{
    const uint32_t *bounds = &heddle_trace_now.bounds[relation];
    return LIKELY(time >= bounds[0]) && LIKELY(time < bounds[1]);
}

HOT void guess_again(Guess *guess, Step *step)
{
    uint64_t key = step->key - relation_of(step);
    *guess = (Guess){key, step, step->next, relation_of(step), guess->key == key ? guess->step : step};
}

HOT void take_step(Step *step, uint32_t next, char *place, unsigned layout, unsigned count, TraceOperation operation)
{
    step->count++;
    for (unsigned i = 0; i < count; i++)
        cell_advance(place + i * cell_size(layout), layout, operation, next);
}

// An access to `count` cells with the same past.
HOT void touch_alike(uint32_t site, char *place, unsigned layout, unsigned count)
{
    Cell before = cell_load(place, layout);
    Step *step = step_from(before, site);
    if (!step->checks)
        guess_again(guess_for(site, before.history), step);
    take_step(step, step->next, place, layout, count, site % 4);
}

__attribute__((noinline)) static void touch_anew(uint32_t site, char *place, unsigned layout, unsigned count)
{
    if (layout == NARROW)
        touch_alike(site, place, NARROW, count);
    else
        touch_alike(site, place, WORD_BITS, count);
}

// From one history a site mostly takes the step it took last, or the one before when an inner loop starts over.
// Checking those guesses costs less than finding the relation.
HOT void touch_as_before(uint32_t site, char *place, unsigned layout, unsigned count, TraceOperation operation)
{
    const Cell *cell = (const Cell *)place;
    Guess *guess = guess_for(site, cell->history);
    bool known = guess->key == heddle_trace_key(cell->history, site, 0);
    if (LIKELY(known) && has_relation(cell->time, guess->relation))
        take_step(guess->step, guess->next, place, layout, count, operation);
    else if (known && has_relation(cell->time, relation_of(guess->other)))
        take_step(guess->other, guess->other->next, place, layout, count, operation);
    else
        touch_anew(site, place, layout, count);
}

HOT bool are_alike(const char *place, unsigned count)
{
    return memcmp(place, place + sizeof(Cell), (count - 1) * sizeof(Cell)) == 0;
}

// Next to an exact fit, the likeliest cases are a byte in narrow cells, and a value in cells of half its size.
HOT void touch(uint32_t site, uintptr_t address, unsigned grain, TraceOperation operation)
{
    if (!heddle_trace_awake)
        return;
    Page page = page_of(address);
    bool aligned = address % (1U << grain) == 0;
    if (LIKELY(aligned && layout_of(page) == grain && (grain || page)))
        touch_as_before(site, cell_at(page, grain, address), grain, 1, operation);
    else if (!grain && layout_of(page) == NARROW)
        touch_as_before(site, cell_at(page, NARROW, address), NARROW, 1, operation);
    else if (aligned && page && layout_of(page) + 1 == grain && are_alike(cell_at(page, grain - 1, address), 2))
        touch_as_before(site, cell_at(page, grain - 1, address), grain - 1, 2, operation);
    else if (page || !aligned || heddle_trace_now.context_key)
        heddle_trace_range(site, address, 1U << grain);
}

#define DEFINE_PROBES(bytes, grain)                                                                                    \
    void heddle_trace_read##bytes(uint32_t site, uintptr_t address)                                                    \
    {                                                                                                                  \
        touch(site, address, grain, TRACE_READ);                                                                       \
    }                                                                                                                  \
    void heddle_trace_write##bytes(uint32_t site, uintptr_t address)                                                   \
    {                                                                                                                  \
        touch(site, address, grain, TRACE_WRITE);                                                                      \
    }

DEFINE_PROBES(1, 0)
DEFINE_PROBES(2, 1)
DEFINE_PROBES(4, 2)
DEFINE_PROBES(8, 3)

// Each cell is read once, by an access of its own.
HOT void read_cells(uint32_t site, char *place, const char *end, unsigned layout)
{
    while (place < end) {
        Step *step = step_from(cell_load(place, layout), site);
        char *next = advance_alike(place, end, layout, TRACE_READ, step->next);
        step->count += (size_t)(next - place) / cell_size(layout);
        place = next;
    }
}

__attribute__((noinline)) static void read_one(uint32_t site, uintptr_t address, uint32_t bytes)
{
    static void (*const probes[])(uint32_t, uintptr_t) = {heddle_trace_read1, heddle_trace_read2, heddle_trace_read4,
                                                          heddle_trace_read8};
    probes[__builtin_ctz(bytes)](site, address);
}

// After two reads of a cell by one site at one time, more of them leave it as it is.
static void read_again(uint32_t site, uintptr_t address, uint32_t bytes, uint64_t count)
{
    read_one(site, address, bytes);
    Page page = page_of(address);
    if (count > 2 && page && 1U << grain_of(layout_of(page)) == bytes && address % bytes == 0) {
        read_one(site, address, bytes);
        step_from(cell_load(cell_at(page, layout_of(page), address), layout_of(page)), site)->count += count - 2;
        return;
    }
    while (--count)
        read_one(site, address, bytes);
}

void heddle_trace_reads(uint32_t site, uintptr_t address, uint32_t bytes, uint32_t stride, uint64_t count)
{
    if (!heddle_trace_awake)
        return;
    if (!stride) {
        read_again(site, address, bytes, count);
        return;
    }
    for (uintptr_t end = address + count * bytes; address < end;) {
        Page page = page_of(address);
        unsigned layout = layout_of(page);
        if (!page || 1U << grain_of(layout) != bytes || address & (bytes - 1)) {
            read_one(site, address, bytes);
            address += bytes;
            continue;
        }
        uintptr_t stop = end_in_page(address, end);
        char *place = cell_at(page, layout, address), *last = cell_at(page, layout, stop - 1);
        if (layout == NARROW)
            read_cells(site, place, last + 1, NARROW);
        else
            read_cells(site, place, last + 1, WORD_BITS);
        address = stop;
    }
}
