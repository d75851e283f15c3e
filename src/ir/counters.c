#include "ir/counters.h"

#include "base/each.h"
#include "ir/library.h"
#include "ir/types.h"
#include "ir/values.h"

static bool is_plain_access(LLVMValueRef user, LLVMValueRef global)
{
    LLVMValueRef value = LLVMIsAStoreInst(user) ? LLVMGetOperand(user, 0) : LLVMIsALoadInst(user);
    return value && value != global && !LLVMGetVolatile(user) && LLVMTypeOf(value) == LLVMGlobalGetValueType(global);
}

// Returns false for a call whose target is not plain to see.
static bool add_callees(GPtrArray *functions, LLVMBasicBlockRef block)
{
    EACH_INSTRUCTION (instruction, block) {
        const LibraryCall *library = library_lookup_call(instruction);
        LLVMValueRef callee = ir_callee(instruction);
        if (!ir_is_call(instruction) || (library && library->callback == LIBRARY_NO_ARGUMENT))
            continue;
        if (!callee || LLVMIsDeclaration(callee))
            return false;
        list_add_once(functions, callee);
    }
    return true;
}

static GPtrArray *find_callees(const CfgLoop *loop)
{
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    EACH (CfgBlock, block, loop->blocks)
        if (!add_callees(functions, block->llvm))
            return NULL;
    EACH (Value, function, functions)
        EACH_BLOCK (block, function)
            if (!add_callees(functions, block))
                return NULL;
    return g_steal_pointer(&functions);
}

static bool is_counter(const CfgLoop *loop, LLVMValueRef global, GPtrArray *callees)
{
    bool read = false;
    EACH_USE (use, global) {
        LLVMValueRef user = LLVMGetUser(use);
        if (!is_plain_access(user, global) ||
            list_has(callees, LLVMGetBasicBlockParent(LLVMGetInstructionParent(user))))
            return false;
        read |= LLVMIsALoadInst(user) && cfg_loop_defines(loop, user);
    }
    return read && !LLVMIsThreadLocal(global);
}

static LLVMValueRef localize(const Program *program, const CfgLoop *loop, const CfgBlock *preheader,
                             LLVMValueRef global)
{
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(program->module->context);
    LLVMTypeRef type = LLVMGlobalGetValueType(global);
    LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(loop->cfg->function)));
    LLVMValueRef local = LLVMBuildAlloca(builder, type, "");
    EACH (CfgBlock, block, loop->blocks) {
        EACH_INSTRUCTION (instruction, block->llvm) {
            if (LLVMIsALoadInst(instruction) && LLVMGetOperand(instruction, 0) == global) {
                LLVMSetOperand(instruction, 0, local);
            } else if (LLVMIsAStoreInst(instruction) && LLVMGetOperand(instruction, 1) == global) {
                LLVMPositionBuilderBefore(builder, instruction);
                LLVMBuildStore(builder, LLVMGetOperand(instruction, 0), local);
            }
        }
    }
    LLVMPositionBuilderBefore(builder, LLVMGetBasicBlockTerminator(preheader->llvm));
    LLVMBuildStore(builder, LLVMBuildLoad2(builder, type, global, ""), local);
    LLVMDisposeBuilder(builder);
    return local;
}

void counters_localize(Program *program, const CfgLoop *loop, const CfgBlock *preheader, GHashTable *variables)
{
    g_autoptr(GPtrArray) globals = g_ptr_array_new();
    EACH (CfgBlock, block, loop->blocks) {
        EACH_INSTRUCTION (store, block->llvm) {
            LLVMValueRef global = LLVMIsAStoreInst(store) ? LLVMIsAGlobalVariable(LLVMGetOperand(store, 1)) : NULL;
            if (global && (value_is_integer(LLVMGetOperand(store, 0)) || value_is_pointer(LLVMGetOperand(store, 0))))
                list_add_once(globals, global);
        }
    }
    g_autoptr(GPtrArray) callees = globals->len ? find_callees(loop) : NULL;
    EACH (Value, global, globals) {
        const Variable *variable = types_global(program->types, global);
        if (callees && variable->kind == ROOT_GLOBAL && variable->type && variable->type->kind != TYPE_RECORD &&
            is_counter(loop, global, callees))
            g_hash_table_insert(variables, localize(program, loop, preheader, global), (void *)variable);
    }
}

bool counters_is_echo(Program *program, const LoopCopy *copy, LLVMValueRef store)
{
    LLVMValueRef global = LLVMIsAGlobalVariable(LLVMGetOperand(store, 1));
    const Variable *variable = global ? types_global(program->types, global) : NULL;
    GHashTableIter cells;
    g_hash_table_iter_init(&cells, copy->cells);
    for (void *value, *cell; variable && g_hash_table_iter_next(&cells, &value, &cell);)
        if (LLVMIsAPHINode(value) && ((const Cell *)cell)->variable == variable)
            return true;
    return false;
}
