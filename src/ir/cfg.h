// The control-flow graph of one function, with dominators and natural loops. It holds only the blocks that can be
// reached from the entry, and describes the function as it was when the graph was made.
#pragma once

#include "ir/module.h"
#include "model/location.h"

typedef struct Cfg Cfg;
typedef struct CfgBlock CfgBlock;
typedef struct CfgLoop CfgLoop;

struct CfgBlock {
    LLVMBasicBlockRef llvm;
    guint index;             // in reverse post-order
    GPtrArray *successors;   // CfgBlock, each once; unwind edges count
    GPtrArray *predecessors; // CfgBlock, each once
    CfgBlock *dominator;     // the immediate one; NULL for the entry
    CfgLoop *loop;           // the innermost one around it, or NULL
    guint first, last;       // private: its subtree's numbers in a walk of the dominator tree
};

// All back edges to one header make one loop.
struct CfgLoop {
    Cfg *cfg;
    CfgBlock *header;
    GPtrArray *blocks;     // CfgBlock in reverse post-order, header first, those of inner loops included
    GPtrArray *latches;    // CfgBlock: the sources of its back edges
    CfgBlock *test;        // ends the condition of a `for` or `while` that is tested before the body; or NULL
    CfgLoop *parent;       // or NULL
    GPtrArray *children;   // CfgLoop, by their headers' order
    guint depth;           // 1 for an outermost loop
    Location where;        // where the statement starts; for a loop made of goto, its label; unknown without debug info
    bool from_goto;        // no loop statement stands behind it
    LLVMMetadataRef place; // `where` as a debug location, for debug_place_stack; may be NULL
};

struct Cfg {
    LLVMValueRef function;
    GPtrArray *blocks;   // CfgBlock in reverse post-order, entry first
    GPtrArray *loops;    // CfgLoop, all of them, by their headers' order: outer before inner
    bool irreducible;    // some cycle has two entries, and so is no loop of its own
    GHashTable *by_llvm; // private
};

// `function` must have a body.
Cfg *cfg_new(const IrModule *module, LLVMValueRef function);
void cfg_free(Cfg *cfg);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cfg, cfg_free)

// NULL for a block that cannot be reached, or belongs to another function.
CfgBlock *cfg_block(const Cfg *cfg, LLVMBasicBlockRef block);
// Constant time. A block dominates itself.
bool cfg_dominates(const CfgBlock *above, const CfgBlock *below);
// Inner loops' blocks count. `block` may be NULL.
bool cfg_loop_contains(const CfgLoop *loop, const CfgBlock *block);
// Whether `value` is an instruction in one of the loop's blocks.
bool cfg_loop_defines(const CfgLoop *loop, LLVMValueRef value);
// Whether leaving the loop from `block` means that the last visit of the header only tested the condition.
bool cfg_exit_skips_body(const CfgLoop *loop, const CfgBlock *block);
