#include "ir/strides.h"

#include "base/each.h"
#include "ir/types.h"
#include "ir/values.h"

typedef struct {
    const CfgLoop *loop;
    GHashTable *variables;
    LLVMBuilderRef builder;
} Recomputing;

static bool comes_before(const Cfg *cfg, LLVMValueRef first, LLVMValueRef second)
{
    const CfgBlock *above = cfg_block(cfg, LLVMGetInstructionParent(first)),
                   *below = cfg_block(cfg, LLVMGetInstructionParent(second));
    if (above != below)
        return above && below && cfg_dominates(above, below);
    while (first && first != second)
        first = LLVMGetNextInstruction(first);
    return first != NULL;
}

// Another variable of the same name may hide this one at the loop.
static bool has_namesake(GHashTable *variables, const Variable *variable)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, variables);
    for (void *other; g_hash_table_iter_next(&all, NULL, &other);)
        if (other != variable && ((const Variable *)other)->name == variable->name)
            return true;
    return false;
}

// Whether the variable is assigned only once, before this load.
static bool reads_final_value(const Recomputing *work, LLVMValueRef load)
{
    LLVMValueRef address = LLVMGetOperand(load, 0);
    const Variable *variable = g_hash_table_lookup(work->variables, address);
    if (!variable || !LLVMIsAAllocaInst(address) || LLVMGetVolatile(load) || has_namesake(work->variables, variable))
        return false;
    guint stores = 0;
    EACH_USE (use, address) {
        LLVMValueRef user = LLVMGetUser(use);
        bool assigns = LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != address;
        // A loop that was marked earlier puts the same value back.
        if (assigns && ir_calls(LLVMGetOperand(user, 0), "heddle.marker"))
            continue;
        if (assigns ? stores++ || !comes_before(work->loop->cfg, user, load)
                    : !LLVMIsALoadInst(user) && !ir_calls(user, "llvm.lifetime."))
            return false;
    }
    return true;
}

static bool can_recompute(const Recomputing *work, LLVMValueRef value)
{
    if (LLVMIsAConstantInt(value))
        return true;
    if (!LLVMIsAInstruction(value) || !value_is_integer(value))
        return false;
    switch (value_opcode(value)) {
    case LLVMLoad: return reads_final_value(work, value);
    case LLVMZExt:
    case LLVMSExt: return can_recompute(work, LLVMGetOperand(value, 0));
    case LLVMAdd:
    case LLVMSub:
    case LLVMMul: return can_recompute(work, LLVMGetOperand(value, 0)) && can_recompute(work, LLVMGetOperand(value, 1));
    default: return false;
    }
}

static LLVMValueRef recompute(const Recomputing *work, LLVMValueRef value)
{
    if (LLVMIsAConstantInt(value))
        return value;
    LLVMValueRef copy = LLVMInstructionClone(value);
    for (unsigned i = 0; !LLVMIsALoadInst(value) && i < (unsigned)LLVMGetNumOperands(value); i++)
        LLVMSetOperand(copy, i, recompute(work, LLVMGetOperand(value, i)));
    LLVMInsertIntoBuilder(work->builder, copy);
    return copy;
}

void strides_recompute(Program *program, const CfgLoop *loop, GHashTable *variables)
{
    Recomputing work = {loop, variables, LLVMCreateBuilderInContext(program->module->context)};
    EACH (CfgBlock, block, loop->blocks) {
        EACH_INSTRUCTION (user, block->llvm) {
            for (unsigned i = 0; value_opcode(user) == LLVMMul && i < 2; i++) {
                LLVMValueRef stride = LLVMGetOperand(user, i);
                if (!LLVMIsAInstruction(stride) || cfg_loop_defines(loop, stride) || !can_recompute(&work, stride))
                    continue;
                LLVMPositionBuilderBefore(work.builder, user);
                LLVMSetOperand(user, i, recompute(&work, stride));
            }
        }
    }
    LLVMDisposeBuilder(work.builder);
}
