// The probes that are inlined. In a loop that is not traced and writes nothing that is watched, the order of reads
// shows nothing. So each load there gathers its addresses for as long as they keep to a stride, and reports them at
// once.
#include "runtime/trace_state.h"

#define PROBE __attribute__((always_inline))

PROBE void heddle_trace_start_gathering(Gathered *reads)
{
    *reads = (Gathered){0};
}

PROBE void heddle_trace_flush(Gathered *reads, uint32_t site, uint32_t bytes, uint32_t stride)
{
    if (reads->count)
        heddle_trace_reads(site, reads->next - reads->count * stride, bytes, stride, reads->count);
    reads->count = 0;
}

PROBE void heddle_trace_gather(Gathered *reads, uint32_t site, uint32_t bytes, uint32_t stride, const void *address)
{
    if (__builtin_expect((uintptr_t)address != reads->next, 0))
        heddle_trace_flush(reads, site, bytes, stride);
    reads->next = (uintptr_t)address + stride;
    reads->count++;
}
