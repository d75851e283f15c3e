// Counts calls of the allocator, those of libraries and of `new` too, and passes them on to whichever one the program
// links. The definitions are weak, so a program that has its own keeps it.
#include "probes_allocations.h"

#include <dlfcn.h>
#include <stdlib.h>

static void count(size_t bytes)
{
    int size_class = bytes > 1 ? 64 - __builtin_clzll(bytes - 1) : 0;
    if (size_class < HEDDLE_SIZE_CLASSES) {
        heddle_allocations.counts[size_class]++;
        heddle_allocations.bytes += bytes;
    }
}

__attribute__((weak)) void *malloc(size_t size)
{
    static void *(*next)(size_t);
    if (!next)
        next = (void *(*)(size_t))dlsym(RTLD_NEXT, "malloc");
    count(size);
    return next(size);
}

__attribute__((weak)) void *calloc(size_t nmemb, size_t size)
{
    static void *(*next)(size_t, size_t);
    if (!next)
        next = (void *(*)(size_t, size_t))dlsym(RTLD_NEXT, "calloc");
    count(nmemb * size);
    return next(nmemb, size);
}

__attribute__((weak)) void *realloc(void *ptr, size_t size)
{
    static void *(*next)(void *, size_t);
    if (!next)
        next = (void *(*)(void *, size_t))dlsym(RTLD_NEXT, "realloc");
    count(size);
    return next(ptr, size);
}
