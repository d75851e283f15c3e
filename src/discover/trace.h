// Runs a project's workloads under the memory tracer.
#pragma once

#include "ir/trace.h"

typedef struct Project Project;
typedef struct Reference Reference;

typedef struct {
    const IrModule *module; // the whole program; it is not changed
    const GPtrArray *loops; // CfgLoop of that module: any number, nested or not
    GHashTable *watched;    // set of the loads, stores and calls (LLVMValueRef) to look at; NULL for all
    double seconds;         // time to aim for. The smallest workload is traced in full; the others share what is left.
    guint recursion;        // levels of a loop inside itself to tell apart; 0 for the default
} TraceRequest;

// A workload that fails under the tracer is no error: what it showed counts, and its loops are not complete.
Trace *trace_loops(Project *project, const Reference *reference, const TraceRequest *request, GError **error);
