// The fast paths of distilled code. They are built as bitcode, and inlined.
#include "speculate_chunk.h"

#pragma clang diagnostic ignored "-Wmissing-prototypes" // only generated code calls these

#define RARELY(condition) __builtin_expect(!!(condition), 0)

enum { CALLS_BETWEEN_POLLS = 512 };

Chunk *heddle_spec_self(void)
{
    return heddle_spec_chunk;
}

// At the start of each function, which contains doomed recursion.
void heddle_spec_enter(Chunk *chunk)
{
    if (RARELY((uintptr_t)__builtin_frame_address(0) < chunk->stack_limit))
        heddle_spec_trap(SPEC_SITE_FULL);
    if (RARELY(--chunk->fuel < 0)) {
        chunk->fuel = CALLS_BETWEEN_POLLS;
        heddle_spec_poll();
    }
}

// At the head of each inner loop. `fuel` is a variable of its function.
void heddle_spec_turn(uint16_t *fuel)
{
    if (RARELY(--*fuel == 0))
        heddle_spec_poll();
}

// An address that is not aligned matches no line, and so takes the slow path.
static inline bool line_holds(const Line *line, uintptr_t address, size_t size)
{
    return line && line->address == (address & ~(LINE_BYTES - size));
}

// `size` is a power of two, at most a line.
void *heddle_spec_read(Chunk *chunk, void *address, size_t size, uint32_t site)
{
    if (chunk_owns(chunk, address))
        return address;
    uintptr_t at = (uintptr_t)address;
    Line *line = chunk->buckets[line_bucket(at)];
    if (RARELY(!line_holds(line, at, size) || (line_mask(at, size) & ~line->known)))
        return heddle_spec_read_line(chunk, address, size, site);
    return line->data + at % LINE_BYTES;
}

void *heddle_spec_write(Chunk *chunk, void *address, size_t size, uint32_t range)
{
    if (chunk_owns(chunk, address))
        return address;
    uintptr_t at = (uintptr_t)address;
    Line *line = chunk->buckets[line_bucket(at)];
    if (RARELY(!line_holds(line, at, size) || (line_mask(at, size) & ~line->written)))
        return heddle_spec_write_line(chunk, address, size, range);
    return line->data + at % LINE_BYTES;
}

// Notes a read that goes straight to memory.
void heddle_spec_watch(Chunk *chunk, const void *address, size_t size, uint32_t range)
{
    uintptr_t at = (uintptr_t)address;
    Range *reads = &chunk->reads[range];
    if (RARELY(at < reads->begin || at + size > reads->end) && !chunk_owns(chunk, address))
        range_widen(reads, at, at + size);
}

// With its terminating zero, straight from memory.
size_t heddle_spec_plain_size(const char *string)
{
    return string ? __builtin_strlen(string) + 1 : 0;
}

// An errand will change this C++ stream, so replayed code must keep away from it.
void heddle_spec_reserve(Chunk *chunk, const void *stream, size_t size)
{
    range_widen(&chunk->streams, (uintptr_t)stream, (uintptr_t)stream + size);
}

// Keeps a doomed write inside the variable that it is meant for.
void heddle_spec_confine(const void *address, size_t size, const void *variable, size_t variable_size)
{
    if (RARELY(size > variable_size || (uintptr_t)address - (uintptr_t)variable > variable_size - size))
        heddle_spec_trap(SPEC_SITE_FAULT);
}

void *heddle_spec_mark(Chunk *chunk)
{
    return chunk->own.frames + chunk->frame_bytes;
}

void heddle_spec_pop(Chunk *chunk, const char *mark)
{
    chunk->frame_bytes = (size_t)(mark - chunk->own.frames);
}

// Room for a variable whose address travels, aligned like a line.
void *heddle_spec_push(Chunk *chunk, size_t size)
{
    if (RARELY(size > FRAME_BYTES - chunk->frame_bytes))
        heddle_spec_trap(SPEC_SITE_FULL);
    void *variable = heddle_spec_mark(chunk);
    chunk->frame_bytes += (size + LINE_BYTES - 1) & -(size_t)LINE_BYTES;
    return variable;
}

// Bytes that a library function may use in place: these very ones if they are the chunk's own, or else a pushed copy.
void *heddle_spec_borrow(Chunk *chunk, void *address, size_t size, uint32_t site)
{
    if (!address || (chunk_owns(chunk, address) && size < HEAP_BYTES && chunk_owns(chunk, (char *)address + size)))
        return address;
    void *copy = heddle_spec_push(chunk, size);
    heddle_spec_get(chunk, copy, address, size, site);
    return copy;
}

// Writes what heddle_spec_borrow gave.
void heddle_spec_return(Chunk *chunk, void *address, const void *borrowed, size_t size, uint32_t range)
{
    if (borrowed != address)
        heddle_spec_put(chunk, address, borrowed, size, range);
}

// From a pointer into what was borrowed, to the same place in the original.
const char *heddle_spec_rebase(const char *pointer, const char *borrowed, const char *address)
{
    return pointer ? address + (pointer - borrowed) : NULL;
}

void heddle_spec_counter(uint32_t number, void *address, size_t size, uint32_t range)
{
    Counter *counter = &heddle_spec_chunk->counters[number];
    *counter = (Counter){address, size, range, counter->sum};
}

void heddle_spec_count(uint32_t number, uint64_t term)
{
    heddle_spec_chunk->counters[number].sum += term;
}

// Room for `words` at the end of the queue.
uint64_t *heddle_spec_enqueue(Chunk *chunk, size_t words)
{
    if (RARELY(chunk->queued + words > QUEUE_WORDS))
        heddle_spec_trap(SPEC_SITE_FULL);
    chunk->queued += words;
    return chunk->queue + chunk->queued - words;
}

// Room for the arguments of a call that cannot be undone, and so waits for the commit.
uint64_t *heddle_spec_errand(Chunk *chunk, void (*run)(const uint64_t *arguments), size_t words)
{
    if (RARELY(chunk->errand_words + words + 2 > QUEUE_WORDS))
        heddle_spec_trap(SPEC_SITE_FULL);
    uint64_t *errand = chunk->errands + chunk->errand_words;
    chunk->errand_words += words + 2;
    errand[0] = (uintptr_t)run;
    errand[1] = words;
    return errand + 2;
}

void heddle_spec_check(uint32_t holds, uint32_t site)
{
    if (RARELY(!holds))
        heddle_spec_trap(site);
}
