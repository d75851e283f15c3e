// A chunk is a run of iterations on one thread, with all that it read and wrote. Nothing of it reaches the program's
// memory before it commits. Its arrays are reserved, not filled, so it costs the pages that it touches.
#pragma once

#include "speculate.h"

#include <setjmp.h>
#include <stdatomic.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

enum {
    LINE_BYTES = 64,
    CHUNK_BUCKETS = 1 << 12,
    CHUNK_LINES = 1 << 16,
    QUEUE_WORDS = 1 << 18,
    CHUNK_BLOCKS = 1 << 14,
    KEPT_BYTES = 1 << 20,
    FRAME_BYTES = 1 << 23,
    HEAP_BYTES = 1 << 25,
};

// A private copy of one line of memory. Masks have a bit for each byte.
typedef struct Line Line;
struct Line {
    _Alignas(LINE_BYTES) char data[LINE_BYTES];
    char seen[LINE_BYTES]; // what memory held
    uintptr_t address;
    uint64_t known;   // read or written
    uint64_t read;    // read before being written
    uint64_t written; //
    Line *next;       // in its bucket
    uint32_t site;    // of the last new read
};

// Empty if `end` is 0.
typedef struct {
    uintptr_t begin, end;
} Range;

typedef struct {
    void *address;
    uint64_t size, before;
} Undo;

// A block of the program's heap that is freed at commit, or if `on_rollback` when the chunk is discarded.
typedef struct {
    void *block;
    void (*release)(void *block);
    bool on_rollback;
} Release;

// An integer that iterations only add to. Unused if `size` is 0.
typedef struct {
    void *address;
    size_t size;
    uint32_t range;
    uint64_t sum;
} Counter;

typedef struct Strip Strip;

typedef struct {
    Strip *strip;
    uint64_t index, length; // its place among the chunks, and its number of iterations
    uint64_t finished;      // iterations that ran to their end
    bool exact;             // all earlier chunks had committed when it began
    bool trapped;
    uint32_t site; // of the trap
    int error, float_flags;
    int64_t began, nanoseconds;
    int64_t fuel;          // calls until the next poll
    uintptr_t stack_limit; // the lowest frame allowed
    sigjmp_buf escape;
    uint64_t start[SPEC_STATE_WORDS + SPEC_CELLS], state[SPEC_STATE_WORDS + SPEC_CELLS];
    _Alignas(LINE_BYTES) atomic_bool taken;

    _Alignas(LINE_BYTES) size_t line_count;
    size_t queued, errand_words, undo_count, release_count, kept_bytes;
    size_t frame_bytes, heap_bytes, live_blocks;
    atomic_bool *lasting; // for each site: its blocks outlive chunks, so they come from the program's heap
    Range reads[SPEC_RANGES], writes[SPEC_RANGES], streams;
    Counter counters[SPEC_COUNTERS];
    Line *buckets[CHUNK_BUCKETS];
    Line lines[CHUNK_LINES];
    uint64_t queue[QUEUE_WORDS], errands[QUEUE_WORDS];
    Undo undo[QUEUE_WORDS];
    Release releases[CHUNK_BLOCKS];
    char kept[KEPT_BYTES];
    // Storage that iterations make for themselves, and use in place. A doomed one can do no harm in here.
    struct {
        _Alignas(LINE_BYTES) char frames[FRAME_BYTES];
        char heap[HEAP_BYTES];
        char margin[LINE_BYTES];
    } own;
} Chunk;

// The chunk that this thread is running or validating; NULL whenever a fault would be the program's own.
extern _Thread_local Chunk *heddle_spec_chunk;

static inline bool chunk_owns(const Chunk *chunk, const void *address)
{
    return (uintptr_t)address - (uintptr_t)&chunk->own < FRAME_BYTES + HEAP_BYTES;
}

static inline size_t line_bucket(uintptr_t address)
{
    return ((address >> 6) ^ (address >> 18)) % CHUNK_BUCKETS;
}

// For 1 to LINE_BYTES bytes.
static inline uint64_t line_mask(uintptr_t address, size_t size)
{
    return UINT64_MAX >> (LINE_BYTES - size) << (address % LINE_BYTES);
}

static inline void range_widen(Range *range, uintptr_t begin, uintptr_t end)
{
    if (begin < range->begin || !range->end)
        range->begin = begin;
    if (end > range->end)
        range->end = end;
}

// Slow paths keep the registers of the hot code around them.
#define SPEC_SLOW __attribute__((preserve_most))

// speculate_strip.c
_Noreturn void heddle_spec_trap(uint32_t site);
SPEC_SLOW void heddle_spec_poll(void);

// speculate_buffer.c. Reads and writes return the place to use in place of `address`.
SPEC_SLOW void *heddle_spec_read_line(Chunk *chunk, const void *address, size_t size, uint32_t site);
SPEC_SLOW void *heddle_spec_write_line(Chunk *chunk, void *address, size_t size, uint32_t range);
// These two copy to and from storage that is the chunk's alone.
void heddle_spec_get(Chunk *chunk, void *to, const void *from, size_t size, uint32_t site);
void heddle_spec_put(Chunk *chunk, void *to, const void *from, size_t size, uint32_t range);
void heddle_spec_fill(Chunk *chunk, void *to, uint32_t byte, size_t size, uint32_t range);
// With its terminating zero.
size_t heddle_spec_string_size(Chunk *chunk, const char *string, uint32_t site);
// Replayed code works on memory itself, once these have seen that the chunk's own accesses lie elsewhere.
void heddle_spec_ordered_read(Chunk *chunk, const void *address, size_t size);
void heddle_spec_ordered_claim(Chunk *chunk, const void *address, size_t size, uint32_t range);
void heddle_spec_ordered_write(Chunk *chunk, void *address, size_t size, uint32_t range);
// Adds the chunk's sums to their counters, as the last ordered writes.
void heddle_buffer_add_sums(Chunk *chunk);
// Makes the chunk read `value` at an address, as if memory held it.
void heddle_buffer_expect(Chunk *chunk, const void *address, size_t size, uint64_t value);
// The first line of which memory no longer holds what was read, or NULL.
const Line *heddle_buffer_stale(const Chunk *chunk);
// Faults if heddle_buffer_commit would.
void heddle_buffer_probe(const Chunk *chunk);
void heddle_buffer_commit(const Chunk *chunk);
void heddle_buffer_undo(Chunk *chunk);
void heddle_buffer_clear(Chunk *chunk);

// speculate_streams.c. These trap unless output to the stream can wait: a FILE, stdout or stderr, a std::ostream.
void heddle_spec_require_file(void *stream, uint32_t site);
void heddle_spec_require_standard(uint32_t errors, uint32_t site);
void heddle_spec_require_ostream(const void *stream, uint32_t site);

// speculate_heap.c. `family` is the program's operator new, or NULL for malloc.
void *heddle_spec_allocate(Chunk *chunk, size_t size, const void *family, uint32_t site);
void *heddle_spec_allocate_zeroed(Chunk *chunk, size_t count, size_t size, uint32_t site, uint32_t range);
void *heddle_spec_reallocate(Chunk *chunk, void *block, size_t size, uint32_t site, uint32_t range);
void heddle_spec_free(Chunk *chunk, void *block, void (*release)(void *block));
// A copy that lasts until the commit.
const void *heddle_spec_keep(Chunk *chunk, const void *from, size_t size, uint32_t site);
// Traps if a block of the chunk's own is still in use, and takes its site's blocks to be lasting from then on.
void heddle_heap_check(Chunk *chunk, size_t site_count);
void heddle_heap_settle(Chunk *chunk, bool committed);

#pragma GCC visibility pop
