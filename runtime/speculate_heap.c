// Allocation in a chunk. Temporaries come from the chunk's own heap. Once a site's block has outlived a chunk, the
// site gets the program's heap, through the buffer like all shared memory.
#include "speculate_chunk.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

// A doomed write may damage these, so nothing read from one is trusted with an address.
typedef struct {
    uint32_t size, previous; // `previous` is the offset of the block before
    uint32_t site, live;
} Header;

static Header *header_at(Chunk *chunk, size_t offset)
{
    return (Header *)(chunk->own.heap + offset);
}

static void add_release(Chunk *chunk, Release release)
{
    chunk->releases[chunk->release_count++] = release;
}

static void require_release_room(const Chunk *chunk)
{
    if (chunk->release_count == CHUNK_BLOCKS)
        heddle_spec_trap(SPEC_SITE_FULL);
}

// The C++ library's operator new is malloc. One that the program supplies may be anything.
static bool is_malloc(const void *family)
{
    static _Thread_local const void *known;
    Dl_info found;
    if (family && family != known && dladdr(family, &found) && strstr(found.dli_fname, "c++.so"))
        known = family;
    return !family || family == known;
}

void *heddle_spec_allocate(Chunk *chunk, size_t size, const void *family, uint32_t site)
{
    if (size > HEAP_BYTES)
        heddle_spec_trap(SPEC_SITE_FULL);
    if (chunk->lasting[site]) {
        require_release_room(chunk);
        void *block = is_malloc(family) ? malloc(size) : NULL;
        if (!block)
            heddle_spec_trap(site);
        add_release(chunk, (Release){block, free, true});
        return block;
    }
    // A header that is not live always stands at the top, to name the last block.
    size_t top = chunk->heap_bytes, end = top + sizeof(Header) + ((size + sizeof(Header) - 1) & -sizeof(Header));
    if (end + sizeof(Header) > HEAP_BYTES)
        heddle_spec_trap(SPEC_SITE_FULL);
    Header *header = header_at(chunk, top);
    *header = (Header){(uint32_t)size, top ? header->previous : 0, site, true};
    *header_at(chunk, end) = (Header){.previous = (uint32_t)top};
    chunk->heap_bytes = end;
    chunk->live_blocks++;
    return header + 1;
}

void *heddle_spec_allocate_zeroed(Chunk *chunk, size_t count, size_t size, uint32_t site, uint32_t range)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes))
        heddle_spec_trap(site);
    void *block = heddle_spec_allocate(chunk, bytes, NULL, site);
    heddle_spec_fill(chunk, block, 0, bytes, range);
    return block;
}

static Header *own_header(Chunk *chunk, void *block)
{
    if ((uintptr_t)block - (uintptr_t)(chunk->own.heap + sizeof(Header)) >= chunk->heap_bytes ||
        !((Header *)block - 1)->live)
        heddle_spec_trap(SPEC_SITE_FAULT);
    return (Header *)block - 1;
}

// The block before the one at `offset`, which is not the first.
static size_t previous_block(Chunk *chunk, size_t offset)
{
    size_t previous = header_at(chunk, offset)->previous;
    if (previous >= offset)
        heddle_spec_trap(SPEC_SITE_FAULT);
    return previous;
}

void heddle_spec_free(Chunk *chunk, void *block, void (*release)(void *block))
{
    if (!block)
        return;
    if (!chunk_owns(chunk, block)) {
        require_release_room(chunk);
        add_release(chunk, (Release){block, release, false});
        return;
    }
    own_header(chunk, block)->live = false;
    chunk->live_blocks--;
    while (chunk->heap_bytes > 0 && !header_at(chunk, previous_block(chunk, chunk->heap_bytes))->live)
        chunk->heap_bytes = previous_block(chunk, chunk->heap_bytes);
}

void *heddle_spec_reallocate(Chunk *chunk, void *block, size_t size, uint32_t site, uint32_t range)
{
    // Only the allocator knows the size of a shared block, and it cannot be asked about a pointer that may be wild.
    if (size == 0 || (block && !chunk_owns(chunk, block)))
        heddle_spec_trap(site);
    size_t before = block ? own_header(chunk, block)->size : 0;
    void *moved = heddle_spec_allocate(chunk, size, NULL, site);
    if (block)
        heddle_spec_put(chunk, moved, block, before < size ? before : size, range);
    heddle_spec_free(chunk, block, free);
    return moved;
}

const void *heddle_spec_keep(Chunk *chunk, const void *from, size_t size, uint32_t site)
{
    if (!from)
        return NULL;
    if (size > KEPT_BYTES - chunk->kept_bytes)
        heddle_spec_trap(SPEC_SITE_FULL);
    char *copy = chunk->kept + chunk->kept_bytes;
    chunk->kept_bytes += size;
    heddle_spec_get(chunk, copy, from, size, site);
    return copy;
}

void heddle_heap_check(Chunk *chunk, size_t site_count)
{
    if (chunk->live_blocks == 0)
        return;
    uint32_t site = SPEC_SITE_FAULT;
    for (size_t offset = chunk->heap_bytes; offset > 0;) {
        offset = previous_block(chunk, offset);
        const Header *header = header_at(chunk, offset);
        if (header->live && header->site < site_count) {
            site = header->site;
            chunk->lasting[site] = true;
        }
    }
    heddle_spec_trap(site);
}

void heddle_heap_settle(Chunk *chunk, bool committed)
{
    for (size_t i = 0; i < chunk->release_count; i++)
        if (chunk->releases[i].on_rollback != committed)
            chunk->releases[i].release(chunk->releases[i].block);
    chunk->release_count = 0;
}
