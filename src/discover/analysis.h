// What proof says of a program's hot loops, and so what is left for a trace to decide.
#pragma once

#include "ir/study.h"

// One copy of a loop on its way through.
typedef struct {
    Study *study;
    Loop *proof;            // what proof alone says
    const LoopTrace *trace; // NULL if it was not traced, or never ran
    bool needs_trace;
} Copy;

// The copies of some loops in one build of the program.
typedef struct {
    Program *program;
    GPtrArray *copies;
    Trace *trace;
} Analysis;

// The loops (Loop, borrowed) that are worth analysing; with `all`, every one.
GPtrArray *analysis_choose(const GPtrArray *loops, bool all);
// `module` is as clang emitted it, and is not changed. Ctrl-C stops it between loops.
Analysis *analysis_new(const IrModule *module, const GPtrArray *loops, GError **error);
void analysis_free(Analysis *analysis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Analysis, analysis_free)

// Adds the loops (CfgLoop) to trace and the instructions to watch: what proof left open, or with `all` everything.
void analysis_plan_trace(const Analysis *analysis, bool all, GPtrArray *loops, GHashTable *watched);
