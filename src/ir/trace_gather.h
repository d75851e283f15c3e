// Probes for the reads of an inner loop that report a whole run of addresses at once. See runtime/trace_gather.c.
#pragma once

#include "ir/instrument.h"

// The loads of `loop` (LLVMValueRef) that are worth gathering. `loop` is not traced, and its function has no probes
// yet.
GPtrArray *trace_gather_choose(const IrModule *module, const CfgLoop *loop, GHashTable *watched);

typedef struct TraceGather TraceGather;

// Adds the probe of one such load, which the runtime will know by `number`. Free the result with g_free.
TraceGather *trace_gather_new(const Instrumenter *in, const CfgLoop *loop, LLVMValueRef load, guint number);
// These add, at the builder's place, the probes for each way into the loop and each way out.
void trace_gather_start(const Instrumenter *in, const TraceGather *gather);
void trace_gather_flush(const Instrumenter *in, const TraceGather *gather);
