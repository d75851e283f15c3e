// The probes of calls, and the allocator's entry points.
#include "runtime/trace_state.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

enum { RECENT_TARGETS = 256 };

void heddle_trace_string(uint32_t site, const char *text, uint64_t most_bytes)
{
    if (!heddle_trace_awake || !text)
        return;
    size_t length = strnlen(text, most_bytes);
    heddle_trace_range(site, (uintptr_t)text, length + (length < most_bytes));
}

void heddle_trace_block(uint32_t site, void *block)
{
    if (heddle_trace_awake)
        heddle_trace_range(site, (uintptr_t)block, malloc_usable_size(block));
}

void heddle_trace_call(uint32_t site)
{
    if (heddle_trace_awake)
        heddle_trace_step(heddle_trace_key(0, site, 0))->count++;
}

static uint32_t target_number(const void *target)
{
    static uint32_t recent[RECENT_TARGETS];
    const TraceSettings *settings = &heddle_trace_settings;
    uint32_t *number = &recent[(uintptr_t)target / 16 % RECENT_TARGETS];
    if (!*number || settings->targets[*number - 1] != target)
        for (*number = settings->target_count; *number && settings->targets[*number - 1] != target;)
            --*number;
    return *number;
}

void heddle_trace_indirect_call(uint32_t site, const void *target)
{
    if (heddle_trace_awake)
        heddle_trace_step(heddle_trace_key(target_number(target), site, 0))->count++;
}

// Every new block is fresh, whoever asks for it: libstdc++ allocates the characters of a string out of sight of any
// probe. So these stand in front of the real allocator. They are weak, and give way to a program's own.

static void *created(void *block)
{
    if (heddle_trace_awake)
        heddle_trace_fresh((uintptr_t)block, malloc_usable_size(block));
    return block;
}

#define CALL_REAL(name, ...)                                                                                           \
    ({                                                                                                                 \
        static __typeof__(name) *real;                                                                                 \
        if (!real)                                                                                                     \
            real = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);                                                        \
        real(__VA_ARGS__);                                                                                             \
    })

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names for them are reserved.
__attribute__((weak)) void *malloc(size_t bytes)
{
    return created(CALL_REAL(malloc, bytes));
}

__attribute__((weak)) void *calloc(size_t count, size_t bytes)
{
    return created(CALL_REAL(calloc, count, bytes));
}

__attribute__((weak)) void *realloc(void *block, size_t bytes)
{
    return created(CALL_REAL(realloc, block, bytes));
}

__attribute__((weak)) void *memalign(size_t alignment, size_t bytes)
{
    return created(CALL_REAL(memalign, alignment, bytes));
}

__attribute__((weak)) void *aligned_alloc(size_t alignment, size_t bytes)
{
    return created(CALL_REAL(aligned_alloc, alignment, bytes));
}

__attribute__((weak)) int posix_memalign(void **block, size_t alignment, size_t bytes)
{
    int failure = CALL_REAL(posix_memalign, block, alignment, bytes);
    if (!failure)
        created(*block);
    return failure;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
