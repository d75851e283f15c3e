// The whole program, prepared for analysis: calls are inlined and local variables become SSA values, while each loop
// of interest keeps the names of the variables that it shares with the code around it.
#pragma once

#include "ir/cfg.h"
#include "ir/pointsto.h"

// From ir/types.h, whose names clash with those of source/syntax.h.
typedef struct Types Types;
typedef struct Variable Variable;

// A scalar part of a variable, or with `is_address` the variable's address.
typedef struct {
    const Variable *variable;
    guint64 offset, size;
    bool is_address;
    bool assigned; // the loop's own text stores to it
} Cell;

// One of the places where a source loop stands after inlining and template instantiation.
typedef struct {
    Location where;
    CfgLoop *loop;
    LLVMMetadataRef subprogram; // of the function that it is written in
    guint frames_above;         // inlined calls that lead to that function
    const Variable *element;    // the first variable that its body declares: a range-for's own
    GPtrArray *entries;         // freeze instructions, in order, that hold a cell's value as the loop starts
    GHashTable *cells;          // each of those, and each phi of the header that holds a cell, to its Cell
    GHashTable *in_memory;      // an alloca that stayed in memory to its Variable
    GPtrArray *restored;        // Cell: assigned in the loop, yet the same again at the end of each iteration
} LoopCopy;

typedef struct {
    IrModule *module;
    Types *types;
    PointsTo *pointsto;
    GPtrArray *copies;         // LoopCopy
    GPtrArray *steady_statics; // see statics_find_steady
    bool catches;              // the project's code has a handler for exceptions
    GHashTable *cfgs;          // private
    GPtrArray *cells;          // private
} Program;

// `module` is as clang emitted it, and is not changed. `loops` (Loop) are the loops of interest.
Program *program_new(const IrModule *module, const GPtrArray *loops, GError **error);
void program_free(Program *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Program, program_free)

Cfg *program_cfg(Program *program, LLVMValueRef function);
