// For --wrap=malloc: reports each of the program's own requests, and refuses them if NO_MEMORY is set.
#include <stdio.h>
#include <stdlib.h>

void *__real_malloc(size_t size);

void *__wrap_malloc(size_t size)
{
    fprintf(stderr, "allocating %zu bytes\n", size);
    return getenv("NO_MEMORY") ? NULL : __real_malloc(size);
}
