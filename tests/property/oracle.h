// Included ahead of the oracle's program. Each event is a line on standard output; oracle.py reads them.
#include <stdio.h>
#include <string.h>

// A statement's reads come before its write, whatever order the compiler evaluates them in.
static struct {
    int site;
    const char *address;
    size_t bytes;
} pending[8];
static int pending_count;
extern const char site_only_reads[];

static void *touch(int site, const void *address, size_t bytes)
{
    if (site_only_reads[site]) {
        printf("access %d %zu %zu 0\n", site, (size_t)address, bytes);
    } else {
        pending[pending_count].site = site;
        pending[pending_count].address = (const char *)address;
        pending[pending_count++].bytes = bytes;
    }
    return (void *)address;
}

static void commit(void)
{
    for (int i = 0; i < pending_count; i++) {
        unsigned value;
        memcpy(&value, pending[i].address, sizeof value);
        printf("access %d %zu %zu %u\n", pending[i].site, (size_t)pending[i].address, pending[i].bytes, value);
    }
    pending_count = 0;
}

#define AT(site, count, lvalue) (*(__typeof__(&(lvalue)))touch(site, &(lvalue), count * sizeof(lvalue)))
#define COMMIT commit()
#define APART(begin, end, other_begin, other_end, or_same) \
    ((size_t)(end) <= (size_t)(other_begin) || (size_t)(other_end) <= (size_t)(begin) || \
     ((or_same) && (size_t)(begin) == (size_t)(other_begin)))
#define KEY(guard, key, bytes) printf("key %d %lld %lld\n", guard, (long long)(key), (long long)(bytes))
