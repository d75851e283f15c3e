#include "ir/forks.h"

#include "base/each.h"
#include "ir/cfg.h"
#include "ir/debug.h"
#include "ir/exits.h"
#include "ir/values.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

typedef struct {
    const IrModule *module;
    const GArray *strands;
    LLVMValueRef function;
    LLVMBuilderRef builder;
    GPtrArray *cuts; // the first instruction of each strand, then the first after them
} Cutting;

// The strand that the instruction belongs to. What lies between two goes with the second. It is -1 without a place or
// before the first, and the number of strands past the last.
static int strand_of(const Cutting *cutting, LLVMValueRef instruction)
{
    Location where = debug_location(cutting->module, instruction);
    return where.line ? extents_find(cutting->strands, where) : -1;
}

static LLVMValueRef find_start(const Cutting *cutting, const Cfg *cfg)
{
    EACH (CfgBlock, block, cfg->blocks)
        EACH_INSTRUCTION (instruction, block->llvm)
            if (strand_of(cutting, instruction) == 0 && !exits_is_unwind(block) && !LLVMIsAAllocaInst(instruction))
                return instruction;
    return NULL;
}

// Arithmetic may go with either side.
static bool is_beyond(const Cutting *cutting, LLVMValueRef instruction, int strand)
{
    bool computes = LLVMIsAPHINode(instruction) || LLVMIsABinaryOperator(instruction) || LLVMIsACastInst(instruction) ||
                    ir_calls(instruction, "llvm.fmuladd.");
    return !computes && debug_location(cutting->module, instruction).line && strand_of(cutting, instruction) != strand;
}

// The one instruction at which control leaves the strand that begins at `start`, exceptions aside; else NULL.
static LLVMValueRef find_end(const Cutting *cutting, const Cfg *cfg, LLVMValueRef start, int strand)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_add(pending, start);
    const CfgBlock *home = cfg_block(cfg, LLVMGetInstructionParent(start));
    LLVMValueRef end = NULL;
    EACH (Value, first, pending) {
        LLVMValueRef at = first;
        const CfgBlock *block = cfg_block(cfg, LLVMGetInstructionParent(first));
        while (at && !is_beyond(cutting, at, strand))
            at = LLVMGetNextInstruction(at);
        if (!cfg_dominates(home, block) || (at && end))
            return NULL;
        end = at ? at : end;
        EACH (CfgBlock, next, block->successors) {
            LLVMValueRef top = LLVMGetFirstInstruction(next->llvm);
            if (!at && !exits_is_unwind(next) && !list_has(pending, top))
                g_ptr_array_add(pending, top);
        }
    }
    return end;
}

// Whether every call in a strand's text lies between its cuts, as it does unless the compiler chose another order.
static bool cuts_hold_calls(const Cutting *cutting, const Cfg *cfg)
{
    g_autoptr(GHashTable) passed = g_hash_table_new(NULL, NULL);
    LLVMValueRef last = cutting->cuts->pdata[cutting->strands->len];
    for (LLVMValueRef at = last; at; at = LLVMGetNextInstruction(at))
        g_hash_table_add(passed, at);
    const CfgBlock *after = cfg_block(cfg, LLVMGetInstructionParent(last));
    EACH (CfgBlock, block, cfg->blocks) {
        EACH_INSTRUCTION (call, block->llvm) {
            bool late = g_hash_table_contains(passed, call) || (block != after && cfg_dominates(after, block));
            bool counts = ir_is_call(call) && !LLVMIsAIntrinsicInst(call) && !exits_is_unwind(block);
            if (late && counts && extents_contain(cutting->strands, debug_location(cutting->module, call)))
                return false;
        }
    }
    return true;
}

// Moves what precedes `first` in its block into a new one, which takes over the ways in.
static LLVMBasicBlockRef split_before(const Cutting *cutting, LLVMValueRef first)
{
    LLVMBasicBlockRef tail = LLVMGetInstructionParent(first);
    LLVMBasicBlockRef head = LLVMInsertBasicBlockInContext(cutting->module->context, tail, "");
    for (LLVMUseRef use; (use = LLVMGetFirstUse(LLVMBasicBlockAsValue(tail)));) {
        LLVMValueRef jump = LLVMGetUser(use);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(jump); i++)
            if (LLVMGetSuccessor(jump, i) == tail)
                LLVMSetSuccessor(jump, i, head);
    }
    LLVMPositionBuilderAtEnd(cutting->builder, head);
    for (LLVMValueRef moved; (moved = LLVMGetFirstInstruction(tail)) != first;) {
        LLVMInstructionRemoveFromParent(moved);
        LLVMInsertIntoBuilder(cutting->builder, moved);
    }
    LLVMBuildBr(cutting->builder, tail);
    return head;
}

static LLVMValueRef add_slot(const Cutting *cutting, LLVMTypeRef type)
{
    LLVMPositionBuilderBefore(cutting->builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(cutting->function)));
    return LLVMBuildAlloca(cutting->builder, type, "");
}

static void keep_in_memory(const Cutting *cutting, LLVMValueRef value, const GPtrArray *users)
{
    LLVMValueRef slot = add_slot(cutting, LLVMTypeOf(value));
    LLVMValueRef next =
        LLVMIsAInvokeInst(value) ? LLVMGetFirstInstruction(LLVMGetNormalDest(value)) : LLVMGetNextInstruction(value);
    while (LLVMIsAPHINode(next))
        next = LLVMGetNextInstruction(next);
    LLVMPositionBuilderBefore(cutting->builder, next);
    LLVMBuildStore(cutting->builder, value, slot);
    EACH (Value, user, users) {
        for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(user); i++) {
            if (LLVMGetOperand(user, i) != value)
                continue;
            LLVMPositionBuilderBefore(cutting->builder, LLVMIsAPHINode(user)
                                                            ? LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(user, i))
                                                            : user);
            LLVMSetOperand(user, i, LLVMBuildLoad2(cutting->builder, LLVMTypeOf(value), slot, ""));
        }
    }
}

// A strand no longer dominates what follows it, so its results pass through memory.
static void mend_uses(const Cutting *cutting)
{
    g_autoptr(Cfg) cfg = cfg_new(cutting->module, cutting->function);
    EACH (CfgBlock, block, cfg->blocks) {
        EACH_INSTRUCTION (value, block->llvm) {
            g_autoptr(GPtrArray) users = g_ptr_array_new();
            EACH_USE (use, value) {
                LLVMValueRef user = LLVMGetUser(use);
                const CfgBlock *at = cfg_block(cfg, LLVMGetInstructionParent(user));
                for (unsigned i = 0; LLVMIsAPHINode(user) && i < LLVMCountIncoming(user); i++)
                    if (LLVMGetOperandUse(user, i) == use)
                        at = cfg_block(cfg, LLVMGetIncomingBlock(user, i));
                if (at && !cfg_dominates(block, at))
                    g_ptr_array_add(users, user);
            }
            if (users->len)
                keep_in_memory(cutting, value, users);
        }
    }
}

static void name_loop(const Cutting *cutting, LLVMValueRef back_edge, LLVMMetadataRef place)
{
    LLVMContextRef context = cutting->module->context;
    LLVMMetadataRef self = LLVMTemporaryMDNode(context, NULL, 0);
    LLVMValueRef node =
        LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, (LLVMMetadataRef[]){self, place}, 2));
    LLVMSetMetadata(back_edge, LLVMGetMDKindIDInContext(context, "llvm.loop", strlen("llvm.loop")), node);
    LLVMMetadataReplaceAllUsesWith(self, LLVMValueAsMetadata(node));
}

static void add_loop(const Cutting *cutting)
{
    LLVMContextRef context = cutting->module->context;
    LLVMBuilderRef builder = cutting->builder;
    LLVMTypeRef number = LLVMInt32TypeInContext(context);
    guint count = cutting->strands->len;
    g_autoptr(GPtrArray) ends = g_ptr_array_new(); // the jumps that lead to the cuts
    EACH (Value, cut, cutting->cuts)
        g_ptr_array_add(ends, LLVMGetBasicBlockTerminator(split_before(cutting, cut)));
    LLVMBasicBlockRef first = LLVMGetSuccessor(ends->pdata[0], 0);
    LLVMBasicBlockRef header = LLVMInsertBasicBlockInContext(context, first, "");
    LLVMBasicBlockRef dispatch = LLVMInsertBasicBlockInContext(context, first, "");
    LLVMBasicBlockRef latch = LLVMInsertBasicBlockInContext(context, first, "");
    Location where = g_array_index(cutting->strands, Extent, 0).begin;
    LLVMMetadataRef scope = LLVMDILocationGetScope(LLVMInstructionGetDebugLoc(cutting->cuts->pdata[0]));
    LLVMMetadataRef place = LLVMDIBuilderCreateDebugLocation(context, where.line, where.column, scope, NULL);

    LLVMPositionBuilderAtEnd(builder, header);
    LLVMSetCurrentDebugLocation2(builder, place);
    LLVMValueRef turn = LLVMBuildPhi(builder, number, "");
    LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntSLT, turn, LLVMConstInt(number, count, false), ""), dispatch,
                    LLVMGetSuccessor(ends->pdata[count], 0));
    for (guint i = 0; i + 1 < count; i++) {
        LLVMPositionBuilderAtEnd(builder, dispatch);
        dispatch =
            i + 2 < count ? LLVMInsertBasicBlockInContext(context, first, "") : LLVMGetSuccessor(ends->pdata[i + 1], 0);
        LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntSLE, turn, LLVMConstInt(number, i, false), ""),
                        LLVMGetSuccessor(ends->pdata[i], 0), dispatch);
    }
    LLVMPositionBuilderAtEnd(builder, latch);
    LLVMValueRef values[] = {LLVMConstNull(number), LLVMBuildNSWAdd(builder, turn, LLVMConstInt(number, 1, false), "")};
    name_loop(cutting, LLVMBuildBr(builder, header), place);
    LLVMAddIncoming(turn, values, (LLVMBasicBlockRef[]){LLVMGetInstructionParent(ends->pdata[0]), latch}, 2);
    EACH (Value, jump, ends)
        LLVMSetSuccessor(jump, 0, jump_index ? latch : header);
    mend_uses(cutting);
}

static bool find_cuts(const Cutting *cutting, const Cfg *cfg, LLVMValueRef start)
{
    EACH (CfgBlock, block, cfg->blocks)
        if (LLVMIsAIndirectBrInst(LLVMGetBasicBlockTerminator(block->llvm)))
            return false;
    g_ptr_array_add(cutting->cuts, start);
    for (int strand = 0; strand < (int)cutting->strands->len; strand++) {
        bool begins = strand_of(cutting, start) == strand && !LLVMIsAPHINode(start);
        if (!begins || !(start = find_end(cutting, cfg, start, strand)))
            return false;
        g_ptr_array_add(cutting->cuts, start);
    }
    return cuts_hold_calls(cutting, cfg);
}

static bool make_loop_in(IrModule *module, LLVMValueRef function, const GArray *strands)
{
    g_autoptr(GPtrArray) cuts = g_ptr_array_new();
    g_autoptr(Cfg) cfg = cfg_new(module, function);
    Cutting cutting = {module, strands, function, NULL, cuts};
    LLVMValueRef start = find_start(&cutting, cfg);
    if (!start || !find_cuts(&cutting, cfg, start))
        return !start;
    cutting.builder = LLVMCreateBuilderInContext(module->context);
    add_loop(&cutting);
    LLVMDisposeBuilder(cutting.builder);
    return true;
}

bool fork_make_loop(IrModule *module, const GArray *strands)
{
    Location first = g_array_index(strands, Extent, 0).begin;
    bool made = true;
    EACH_FUNCTION (function, module) {
        Location where = debug_function(module, function).where;
        if (!LLVMIsDeclaration(function) && where.file == first.file && where.line <= first.line)
            made &= make_loop_in(module, function, strands);
    }
    return made;
}
