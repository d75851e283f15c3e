// No walk here recurses: generated code can have a hundred thousand blocks in a row.
#include "ir/cfg.h"

#include "base/each.h"
#include "ir/debug.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

static void block_free(gpointer data)
{
    CfgBlock *block = data;
    g_ptr_array_unref(block->successors);
    g_ptr_array_unref(block->predecessors);
    g_free(block);
}

static void natural_loop_free(gpointer data)
{
    CfgLoop *loop = data;
    g_ptr_array_unref(loop->blocks);
    g_ptr_array_unref(loop->latches);
    g_ptr_array_unref(loop->children);
    g_free(loop);
}

static CfgBlock *add_block(Cfg *cfg, LLVMBasicBlockRef llvm)
{
    CfgBlock *block = g_new0(CfgBlock, 1);
    block->llvm = llvm;
    block->successors = g_ptr_array_new();
    block->predecessors = g_ptr_array_new();
    g_hash_table_insert(cfg->by_llvm, llvm, block);
    return block;
}

static void reverse(GPtrArray *array)
{
    for (guint i = 0; i < array->len / 2; i++) {
        gpointer other = array->pdata[array->len - 1 - i];
        array->pdata[array->len - 1 - i] = array->pdata[i];
        array->pdata[i] = other;
    }
}

// Successors are visited last first, so that the order follows the source where it can.
static void order_blocks(Cfg *cfg)
{
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    g_ptr_array_add(path, add_block(cfg, LLVMGetEntryBasicBlock(cfg->function)));
    while (path->len) {
        CfgBlock *block = path->pdata[path->len - 1];
        LLVMValueRef end = LLVMGetBasicBlockTerminator(block->llvm);
        unsigned count = LLVMGetNumSuccessors(end);
        if (block->index == count) { // until the walk ends, `index` counts the successors seen
            g_ptr_array_add(cfg->blocks, g_ptr_array_steal_index(path, path->len - 1));
            continue;
        }
        LLVMBasicBlockRef next = LLVMGetSuccessor(end, count - ++block->index);
        if (!cfg_block(cfg, next))
            g_ptr_array_add(path, add_block(cfg, next));
    }
    reverse(cfg->blocks);
    EACH (CfgBlock, block, cfg->blocks)
        block->index = block_index;
}

static void link_blocks(Cfg *cfg)
{
    EACH (CfgBlock, block, cfg->blocks) {
        LLVMValueRef end = LLVMGetBasicBlockTerminator(block->llvm);
        for (unsigned i = 0, count = LLVMGetNumSuccessors(end); i < count; i++) {
            CfgBlock *next = cfg_block(cfg, LLVMGetSuccessor(end, i));
            GPtrArray *into = next->predecessors;
            if (into->len && into->pdata[into->len - 1] == block)
                continue;
            g_ptr_array_add(into, block);
            g_ptr_array_add(block->successors, next);
        }
    }
}

static CfgBlock *common_dominator(CfgBlock *a, CfgBlock *b)
{
    while (a != b) {
        if (a->index > b->index)
            a = a->dominator;
        else
            b = b->dominator;
    }
    return a;
}

// Taking the latest predecessor first keeps this linear for a handler that a long chain of calls unwinds to.
static CfgBlock *dominator_so_far(const CfgBlock *block)
{
    CfgBlock *found = NULL;
    for (guint i = block->predecessors->len; i-- > 0;) {
        CfgBlock *from = block->predecessors->pdata[i];
        if (from->dominator || from->index == 0)
            found = found ? common_dominator(found, from) : from;
    }
    return found;
}

// The iterative method of Cooper, Harvey and Kennedy.
static void find_dominators(Cfg *cfg)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (guint i = 1; i < cfg->blocks->len; i++) {
            CfgBlock *block = cfg->blocks->pdata[i];
            CfgBlock *found = dominator_so_far(block);
            changed |= found != block->dominator;
            block->dominator = found;
        }
    }
}

// A dominator comes before all that it dominates, so two sweeps number the tree.
static void number_dominator_tree(Cfg *cfg)
{
    g_autofree guint *below = g_new0(guint, cfg->blocks->len);
    for (guint i = cfg->blocks->len; i-- > 1;) {
        CfgBlock *block = cfg->blocks->pdata[i];
        below[block->dominator->index] += below[i] + 1;
    }
    for (guint i = 1; i < cfg->blocks->len; i++) {
        CfgBlock *block = cfg->blocks->pdata[i];
        block->first = block->last = block->dominator->last + 1;
        block->dominator->last += below[i] + 1;
    }
}

static CfgLoop *outermost(CfgLoop *loop)
{
    while (loop->parent)
        loop = loop->parent;
    return loop;
}

// Walks back from the latches. Inner loops are known already, and are stepped over whole.
static void claim_blocks(CfgLoop *loop)
{
    loop->header->loop = loop;
    g_autoptr(GPtrArray) pending = g_ptr_array_copy(loop->latches, NULL, NULL);
    while (pending->len) {
        CfgBlock *block = g_ptr_array_steal_index(pending, pending->len - 1);
        if (block->loop) {
            CfgLoop *inner = outermost(block->loop);
            if (inner == loop)
                continue;
            inner->parent = loop;
            block = inner->header;
        } else {
            block->loop = loop;
        }
        g_ptr_array_extend(pending, block->predecessors, NULL, NULL);
    }
}

static void find_loop_at(Cfg *cfg, CfgBlock *header)
{
    g_autoptr(GPtrArray) latches = g_ptr_array_new();
    EACH (CfgBlock, from, header->predecessors) {
        if (cfg_dominates(header, from))
            g_ptr_array_add(latches, from);
        else if (from->index >= header->index)
            cfg->irreducible = true;
    }
    if (!latches->len)
        return;
    CfgLoop *loop = g_new0(CfgLoop, 1);
    loop->cfg = cfg;
    loop->header = header;
    loop->latches = g_steal_pointer(&latches);
    loop->blocks = g_ptr_array_new();
    loop->children = g_ptr_array_new();
    claim_blocks(loop);
    g_ptr_array_add(cfg->loops, loop);
}

static void find_loops(Cfg *cfg)
{
    for (guint i = cfg->blocks->len; i-- > 0;)
        find_loop_at(cfg, cfg->blocks->pdata[i]);
    reverse(cfg->loops);
    EACH (CfgLoop, loop, cfg->loops) {
        loop->depth = loop->parent ? loop->parent->depth + 1 : 1;
        if (loop->parent)
            g_ptr_array_add(loop->parent->children, loop);
    }
    EACH (CfgBlock, block, cfg->blocks)
        for (CfgLoop *loop = block->loop; loop; loop = loop->parent)
            g_ptr_array_add(loop->blocks, block);
}

// The start of the loop statement that this back edge belongs to, or NULL.
static LLVMMetadataRef statement_place(const IrModule *module, const CfgLoop *loop, const CfgBlock *latch)
{
    if (latch->loop != loop && list_has(latch->successors, latch->loop->header))
        return NULL; // the branch also closes an inner loop, and its metadata is that loop's
    unsigned kind = LLVMGetMDKindIDInContext(module->context, "llvm.loop", strlen("llvm.loop"));
    LLVMValueRef node = LLVMGetMetadata(LLVMGetBasicBlockTerminator(latch->llvm), kind);
    LLVMMetadataRef place = node ? debug_operand(module, LLVMValueAsMetadata(node), 1) : NULL;
    return place && LLVMGetMetadataKind(place) == LLVMDILocationMetadataKind ? place : NULL;
}

// The header's label, or else the first code in the loop that has a line.
static LLVMMetadataRef label_place(const CfgLoop *loop)
{
    EACH (CfgBlock, block, loop->blocks) {
        EACH_INSTRUCTION (instruction, block->llvm) {
            LLVMMetadataRef place = LLVMInstructionGetDebugLoc(instruction);
            bool elsewhere = LLVMIsAPHINode(instruction) || LLVMIsADbgVariableIntrinsic(instruction);
            if (place && LLVMDILocationGetLine(place) && !elsewhere)
                return place;
        }
    }
    return NULL;
}

// Where nested statements share a header, the loop is the outer one, which starts first.
static void locate_loop(const IrModule *module, CfgLoop *loop)
{
    EACH (CfgBlock, latch, loop->latches) {
        LLVMMetadataRef place = statement_place(module, loop, latch);
        if (place && (!loop->place || location_compare(debug_place_location(module, place),
                                                       debug_place_location(module, loop->place)) < 0))
            loop->place = place;
    }
    loop->from_goto = !loop->place;
    if (loop->from_goto)
        loop->place = label_place(loop);
    loop->where = debug_place_location(module, loop->place);
}

static bool leaves_loop(const CfgLoop *loop, const CfgBlock *block)
{
    EACH (CfgBlock, next, block->successors)
        if (!cfg_loop_contains(loop, next))
            return true;
    return false;
}

// clang places the branch on a condition at the statement's keyword, and for a range-for at its colon.
static CfgBlock *find_test(const IrModule *module, const CfgLoop *loop)
{
    CfgBlock *found = NULL;
    EACH (CfgBlock, block, loop->blocks) {
        LLVMValueRef end = LLVMGetBasicBlockTerminator(block->llvm);
        if (block->loop != loop || !LLVMIsABranchInst(end) || !leaves_loop(loop, block) ||
            list_has(loop->latches, block))
            continue;
        Location where = debug_location(module, end);
        if (location_equal(where, loop->where))
            return block;
        if (!found && where.file == loop->where.file && where.line == loop->where.line)
            found = block;
    }
    return found;
}

Cfg *cfg_new(const IrModule *module, LLVMValueRef function)
{
    g_assert(LLVMGetFirstBasicBlock(function));
    Cfg *cfg = g_new0(Cfg, 1);
    cfg->function = function;
    cfg->blocks = g_ptr_array_new_with_free_func(block_free);
    cfg->loops = g_ptr_array_new_with_free_func(natural_loop_free);
    cfg->by_llvm = g_hash_table_new(NULL, NULL);
    order_blocks(cfg);
    link_blocks(cfg);
    find_dominators(cfg);
    number_dominator_tree(cfg);
    find_loops(cfg);
    EACH (CfgLoop, loop, cfg->loops) {
        locate_loop(module, loop);
        loop->test = loop->from_goto ? NULL : find_test(module, loop);
    }
    return cfg;
}

void cfg_free(Cfg *cfg)
{
    if (!cfg)
        return;
    g_ptr_array_unref(cfg->loops);
    g_ptr_array_unref(cfg->blocks);
    g_hash_table_unref(cfg->by_llvm);
    g_free(cfg);
}

CfgBlock *cfg_block(const Cfg *cfg, LLVMBasicBlockRef block)
{
    return g_hash_table_lookup(cfg->by_llvm, block);
}

bool cfg_dominates(const CfgBlock *above, const CfgBlock *below)
{
    return above->first <= below->first && below->first <= above->last;
}

bool cfg_loop_contains(const CfgLoop *loop, const CfgBlock *block)
{
    const CfgLoop *around = block ? block->loop : NULL;
    while (around && around->depth > loop->depth)
        around = around->parent;
    return around == loop;
}

bool cfg_loop_defines(const CfgLoop *loop, LLVMValueRef value)
{
    return LLVMIsAInstruction(value) && cfg_loop_contains(loop, cfg_block(loop->cfg, LLVMGetInstructionParent(value)));
}

bool cfg_exit_skips_body(const CfgLoop *loop, const CfgBlock *block)
{
    return loop->test && cfg_dominates(block, loop->test);
}
