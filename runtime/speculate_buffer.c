// A chunk's private copies of memory. Reads are validated by value, byte for byte, so neighbours never conflict.
#include "speculate_chunk.h"

#include <string.h>

static Line *find_line(const Chunk *chunk, uintptr_t address)
{
    Line *line = chunk->buckets[line_bucket(address)];
    while (line && line->address != (address & -(uintptr_t)LINE_BYTES))
        line = line->next;
    return line;
}

// Leaves the line first in its bucket, where the fast paths look.
static inline Line *fetch_line(Chunk *chunk, uintptr_t address, size_t size)
{
    if (address % LINE_BYTES + size > LINE_BYTES)
        heddle_spec_trap(SPEC_SITE_FAULT);
    address &= -(uintptr_t)LINE_BYTES;
    Line **bucket = &chunk->buckets[line_bucket(address)], **link = bucket;
    while (*link && (*link)->address != address)
        link = &(*link)->next;
    Line *line = *link;
    if (line) {
        *link = line->next;
    } else {
        if (chunk->line_count == CHUNK_LINES)
            heddle_spec_trap(SPEC_SITE_FULL);
        line = &chunk->lines[chunk->line_count];
        memcpy(line->seen, (const void *)address, LINE_BYTES);
        // Memory may be changing, so it must be read only once, and before the line counts.
        atomic_signal_fence(memory_order_seq_cst);
        memcpy(line->data, line->seen, LINE_BYTES);
        line->address = address;
        line->known = line->read = line->written = 0;
        chunk->line_count++;
    }
    line->next = *bucket;
    return *bucket = line;
}

SPEC_SLOW void *heddle_spec_read_line(Chunk *chunk, const void *address, size_t size, uint32_t site)
{
    uintptr_t at = (uintptr_t)address;
    Line *line = fetch_line(chunk, at, size);
    uint64_t fresh = line_mask(at, size) & ~line->known;
    line->read |= fresh;
    line->known |= fresh;
    if (fresh)
        line->site = site;
    return line->data + at % LINE_BYTES;
}

SPEC_SLOW void *heddle_spec_write_line(Chunk *chunk, void *address, size_t size, uint32_t range)
{
    uintptr_t at = (uintptr_t)address;
    Line *line = fetch_line(chunk, at, size);
    line->written |= line_mask(at, size);
    line->known |= line->written;
    range_widen(&chunk->writes[range], at, at + size);
    return line->data + at % LINE_BYTES;
}

// How many of `size` bytes lie in the line of the first.
static size_t piece_size(const void *address, size_t size)
{
    size_t room = LINE_BYTES - (uintptr_t)address % LINE_BYTES;
    return size < room ? size : room;
}

static bool owns_all(const Chunk *chunk, const void *address, size_t size)
{
    if (!chunk_owns(chunk, address))
        return false;
    if (size > (size_t)(chunk->own.margin - (const char *)address))
        heddle_spec_trap(SPEC_SITE_FAULT);
    return true;
}

void heddle_spec_get(Chunk *chunk, void *to, const void *from, size_t size, uint32_t site)
{
    if (owns_all(chunk, from, size)) {
        memmove(to, from, size);
        return;
    }
    for (size_t done = 0, piece = 0; done < size; done += piece) {
        const char *at = (const char *)from + done;
        piece = piece_size(at, size - done);
        memcpy((char *)to + done, heddle_spec_read_line(chunk, at, piece, site), piece);
    }
}

void heddle_spec_put(Chunk *chunk, void *to, const void *from, size_t size, uint32_t range)
{
    if (owns_all(chunk, to, size)) {
        memmove(to, from, size);
        return;
    }
    for (size_t done = 0, piece = 0; done < size; done += piece) {
        char *at = (char *)to + done;
        piece = piece_size(at, size - done);
        memcpy(heddle_spec_write_line(chunk, at, piece, range), (const char *)from + done, piece);
    }
}

void heddle_spec_fill(Chunk *chunk, void *to, uint32_t byte, size_t size, uint32_t range)
{
    if (owns_all(chunk, to, size)) {
        memset(to, (int)byte, size);
        return;
    }
    for (size_t done = 0, piece = 0; done < size; done += piece) {
        char *at = (char *)to + done;
        piece = piece_size(at, size - done);
        memset(heddle_spec_write_line(chunk, at, piece, range), (int)byte, piece);
    }
}

size_t heddle_spec_string_size(Chunk *chunk, const char *string, uint32_t site)
{
    if (!string)
        return 0;
    if (chunk_owns(chunk, string))
        return strlen(string) + 1;
    for (const char *at = string;;) {
        size_t room = piece_size(at, LINE_BYTES);
        size_t length = strnlen(fetch_line(chunk, (uintptr_t)at, room)->data + LINE_BYTES - room, room);
        heddle_spec_read_line(chunk, at, length < room ? length + 1 : room, site);
        at += length;
        if (length < room)
            return (size_t)(at - string) + 1;
    }
}

static void require_apart(const Chunk *chunk, const char *address, size_t size, bool from_reads)
{
    if (chunk_owns(chunk, address))
        heddle_spec_trap(SPEC_SITE_OVERLAP);
    for (size_t done = 0, piece = 0; done < size; done += piece) {
        uintptr_t at = (uintptr_t)(address + done);
        piece = piece_size(address + done, size - done);
        const Line *line = find_line(chunk, at);
        if (line && (line_mask(at, piece) & (from_reads ? line->known : line->written)))
            heddle_spec_trap(SPEC_SITE_OVERLAP);
    }
}

// Streams and counters change after the replay, so it would see them out of order.
static void require_unreserved(const Chunk *chunk, const void *address, size_t size)
{
    if ((uintptr_t)address < chunk->streams.end && (uintptr_t)address + size > chunk->streams.begin)
        heddle_spec_trap(SPEC_SITE_OVERLAP);
    for (const Counter *counter = chunk->counters; counter < chunk->counters + SPEC_COUNTERS && counter->size;
         counter++)
        if ((uintptr_t)address < (uintptr_t)counter->address + counter->size &&
            (uintptr_t)address + size > (uintptr_t)counter->address)
            heddle_spec_trap(SPEC_SITE_OVERLAP);
}

void heddle_spec_ordered_read(Chunk *chunk, const void *address, size_t size)
{
    require_unreserved(chunk, address, size);
    require_apart(chunk, address, size, false);
}

void heddle_spec_ordered_claim(Chunk *chunk, const void *address, size_t size, uint32_t range)
{
    require_apart(chunk, address, size, true);
    range_widen(&chunk->writes[range], (uintptr_t)address, (uintptr_t)address + size);
}

static void probe_byte(void *address)
{
    volatile char *byte = address;
    *byte = *byte;
}

void heddle_spec_ordered_write(Chunk *chunk, void *address, size_t size, uint32_t range)
{
    require_unreserved(chunk, address, size);
    heddle_spec_ordered_claim(chunk, address, size, range);
    // Undoing must not fault.
    probe_byte(address);
    probe_byte((char *)address + size - 1);
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        if (chunk->undo_count == QUEUE_WORDS)
            heddle_spec_trap(SPEC_SITE_FULL);
        Undo *undo = &chunk->undo[chunk->undo_count++];
        undo->address = (char *)address + done;
        undo->size = size - done < sizeof(uint64_t) ? size - done : sizeof(uint64_t);
        memcpy(&undo->before, undo->address, undo->size);
    }
}

void heddle_buffer_add_sums(Chunk *chunk)
{
    Counter counters[SPEC_COUNTERS];
    memcpy(counters, chunk->counters, sizeof counters);
    for (int i = SPEC_COUNTERS; i-- > 0;) {
        const Counter *counter = &counters[i];
        if (!counter->size)
            continue;
        chunk->counters[i].size = 0;
        heddle_spec_ordered_write(chunk, counter->address, counter->size, counter->range);
        uint64_t value = 0; // little-endian
        memcpy(&value, counter->address, counter->size);
        value += counter->sum;
        memcpy(counter->address, &value, counter->size);
    }
}

void heddle_buffer_undo(Chunk *chunk)
{
    while (chunk->undo_count > 0) {
        const Undo *undo = &chunk->undo[--chunk->undo_count];
        memcpy(undo->address, &undo->before, undo->size);
    }
}

void heddle_buffer_expect(Chunk *chunk, const void *address, size_t size, uint64_t value)
{
    char *data = heddle_spec_read_line(chunk, address, size, SPEC_SITE_STATE);
    memcpy(data, &value, size);
    memcpy(data + offsetof(Line, seen), &value, size);
}

// Takes the lowest run of set bits out of `mask`.
static size_t take_run(uint64_t *mask, size_t *first)
{
    *first = (size_t)__builtin_ctzll(*mask);
    uint64_t rest = *mask & (*mask + ((uint64_t)1 << *first));
    size_t length = LINE_BYTES - (size_t)__builtin_clzll(*mask ^ rest) - *first;
    *mask = rest;
    return length;
}

const Line *heddle_buffer_stale(const Chunk *chunk)
{
    for (const Line *line = chunk->lines; line < chunk->lines + chunk->line_count; line++)
        for (uint64_t mask = line->read; mask;) {
            size_t first = 0, length = take_run(&mask, &first);
            if (memcmp(line->seen + first, (const char *)line->address + first, length) != 0)
                return line;
        }
    return NULL;
}

void heddle_buffer_probe(const Chunk *chunk)
{
    for (const Line *line = chunk->lines; line < chunk->lines + chunk->line_count; line++)
        if (line->written)
            probe_byte((char *)line->address + __builtin_ctzll(line->written));
}

void heddle_buffer_commit(const Chunk *chunk)
{
    for (const Line *line = chunk->lines; line < chunk->lines + chunk->line_count; line++)
        for (uint64_t mask = line->written; mask;) {
            size_t first = 0, length = take_run(&mask, &first);
            memcpy((char *)line->address + first, line->data + first, length);
        }
}

void heddle_buffer_clear(Chunk *chunk)
{
    for (size_t i = 0; i < chunk->line_count; i++)
        chunk->buckets[line_bucket(chunk->lines[i].address)] = NULL;
    memset(chunk->reads, 0, sizeof chunk->reads);
    memset(chunk->writes, 0, sizeof chunk->writes);
    chunk->line_count = chunk->queued = chunk->errand_words = chunk->undo_count = chunk->kept_bytes = 0;
    memset(chunk->counters, 0, sizeof chunk->counters);
    chunk->streams = (Range){0};
    chunk->frame_bytes = chunk->heap_bytes = chunk->live_blocks = 0;
}
