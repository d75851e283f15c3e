// The shadow of memory, and the probes of loads and stores. Memory is shadowed in small pages, made on first use.
// All cells of a page have one size: the whole page at first, then 8, 4, 2 or 1 bytes, as accesses demand.
#include "runtime/trace_state.h"

#include <string.h>

#define HOT static inline __attribute__((always_inline))

enum {
    ADDRESS_BITS = 48,
    REGION_BITS = 30,
    PAGE_BITS = 9,
    PAGE_BYTES = 1 << PAGE_BITS,
    WORD_BITS = 3,
    NARROW_CELL = offsetof(Cell, written),
};

// The address of its cells, plus the logarithm of the bytes that each stands for. 0 if it has none yet.
typedef uintptr_t Page;

static Page *regions[1 << (ADDRESS_BITS - REGION_BITS)];
static void *spare_cells[PAGE_BITS + 1]; // by grain, each linked through its first word

HOT unsigned page_grain(Page page)
{
    return page & 15;
}

HOT size_t cell_size(unsigned grain)
{
    return grain ? sizeof(Cell) : NARROW_CELL;
}

HOT char *cell_at(Page page, unsigned grain, uintptr_t address)
{
    return (char *)(page - grain) + (address % PAGE_BYTES >> grain) * cell_size(grain);
}

HOT Cell cell_load(const char *place, unsigned grain)
{
    const Cell *cell = (const Cell *)place;
    return grain ? *cell : (Cell){cell->time, cell->history, cell->time, cell->time};
}

HOT void cell_store(char *place, unsigned grain, Cell cell)
{
    memcpy(place, &cell, cell_size(grain));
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

    void **cells = spare_cells[grain];
    if (cells)
        spare_cells[grain] = *cells;
    size_t bytes = (PAGE_BYTES >> grain) * cell_size(grain);
    Page page = (uintptr_t)(cells ? cells : heddle_trace_allocate(bytes)) + grain;
    if (old) {
        unsigned old_grain = page_grain(old);
        for (unsigned offset = 0; offset < PAGE_BYTES; offset += 1U << grain)
            cell_store(cell_at(page, grain, offset), grain, cell_load(cell_at(old, old_grain, offset), old_grain));
        void **unused = (void **)(old - old_grain);
        *unused = spare_cells[old_grain];
        spare_cells[old_grain] = unused;
    } else if (cells) {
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
    if (page ? page_grain(page) <= grain : !heddle_trace_now.context_key)
        return page;
    return refine_page(address, grain == PAGE_BITS || grain < WORD_BITS ? grain : WORD_BITS);
}

HOT uint32_t relation_to_now(uint32_t time)
{
    typedef uint32_t Bounds __attribute__((ext_vector_type(NEAR_BOUNDS)));
    typedef bool Flags __attribute__((ext_vector_type(NEAR_BOUNDS)));
    const Now *now = &heddle_trace_now;
    for (uint32_t passed = 0;; passed += NEAR_BOUNDS) {
        Flags flags = __builtin_convertvector(*(const Bounds *)&now->bounds[passed] > time, Flags);
        uint8_t ahead = 0;
        memcpy(&ahead, &flags, 1);
        if (__builtin_expect(ahead != 0, 1))
            return passed + (uint32_t)__builtin_ctz(ahead) + (time >= now->iteration);
    }
}

HOT void cell_advance(char *place, unsigned grain, TraceOperation operation, const Step *step)
{
    const Now *now = &heddle_trace_now;
    Cell *cell = (Cell *)place;
    if (grain && operation == TRACE_WRITE)
        cell->written = now->clock;
    else if (grain)
        cell->earlier = cell->time < now->iteration ? cell->time : cell->earlier;
    cell->time = now->clock;
    cell->history = step->next;
}

// Neighbours with the same past take one step together.
HOT void touch_cells(uint32_t site, char *place, const char *end, unsigned grain, bool *counted)
{
    size_t size = cell_size(grain);
    while (place < end) {
        Cell before = cell_load(place, grain);
        Step *step = heddle_trace_step(heddle_trace_key(before.history, site, relation_to_now(before.time)));
        if (*counted)
            step->extra += step->extra != UINT32_MAX;
        else
            step->count++;
        *counted = true;
        if (step->checks)
            heddle_trace_check(step, before);
        do {
            cell_advance(place, grain, site % 4, step);
            place += size;
        } while (place < end && memcmp(place, &before, size) == 0);
    }
}

HOT uintptr_t end_in_page(uintptr_t address, uintptr_t end)
{
    uintptr_t next_page = (address | (PAGE_BYTES - 1)) + 1;
    return end < next_page ? end : next_page;
}

HOT bool is_memory(uintptr_t address, uint64_t bytes)
{
    return heddle_trace_awake && address && !((address | bytes) >> ADDRESS_BITS);
}

__attribute__((noinline)) void heddle_trace_range(uint32_t site, uintptr_t address, uint64_t bytes)
{
    if (!is_memory(address, bytes))
        return;
    bool counted = false;
    for (uintptr_t end = address + bytes, stop; address < end; address = stop) {
        stop = end_in_page(address, end);
        Page page = page_for(address, stop);
        if (!page)
            continue;
        unsigned grain = page_grain(page);
        char *place = cell_at(page, grain, address);
        if (grain)
            touch_cells(site, place, place + ((stop - address) >> grain) * sizeof(Cell), WORD_BITS, &counted);
        else
            touch_cells(site, place, place + (stop - address) * NARROW_CELL, 0, &counted);
    }
}

void heddle_trace_fresh(uintptr_t address, uint64_t bytes)
{
    if (!is_memory(address, bytes))
        return;
    const Now *now = &heddle_trace_now;
    Cell fresh = {now->clock, now->context->fresh_history, now->clock, now->clock};
    for (uintptr_t end = address + bytes, stop; address < end; address = stop) {
        stop = end_in_page(address, end);
        Page page = page_for(address, stop);
        if (!page)
            continue;
        unsigned grain = page_grain(page);
        char *place = cell_at(page, grain, address);
        for (size_t i = 0; i < (stop - address) >> grain; i++) {
            if (grain)
                cell_store(place + i * sizeof(Cell), grain, fresh);
            else
                cell_store(place + i * NARROW_CELL, 0, fresh);
        }
    }
}

// The usual case: `count` cells with the same past, and a step that is known and has nothing to check.
HOT bool touch_quickly(uint32_t site, char *place, unsigned grain, unsigned count, TraceOperation operation)
{
    size_t size = cell_size(grain);
    if (count > 1 && memcmp(place, place + size, (count - 1) * size) != 0)
        return false;
    const Cell *cell = (const Cell *)place;
    uint64_t key = heddle_trace_key(cell->history, site, relation_to_now(cell->time));
    Step *step = heddle_trace_probe_step(key);
    if (__builtin_expect(step->key != key || step->checks, 0))
        return false;
    step->count++;
    for (unsigned i = 0; i < count; i++)
        cell_advance(place + i * size, grain, operation, step);
    return true;
}

HOT void touch(uint32_t site, uintptr_t address, unsigned grain, TraceOperation operation)
{
    if (!heddle_trace_awake)
        return;
    Page page = page_of(address);
    if (__builtin_expect(address % (1U << grain) == 0, 1)) {
        if (__builtin_expect(page && page_grain(page) == grain, 1)) {
            if (touch_quickly(site, cell_at(page, grain, address), grain, 1, operation))
                return;
        } else if (page && page_grain(page) + 1 == grain) {
            if (touch_quickly(site, cell_at(page, grain - 1, address), grain - 1, 2, operation))
                return;
        } else if (!page && !heddle_trace_now.context_key) {
            return;
        }
    }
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
