#include "ir/statics.h"

#include "base/each.h"

#define GUARD_PREFIX "_ZGV"

typedef struct {
    LLVMValueRef variable;
    GPtrArray *blocks; // LLVMBasicBlockRef: from winning the guard to letting it go
} Initializer;

static void initializer_free(Initializer *initializer)
{
    g_ptr_array_unref(initializer->blocks);
    g_free(initializer);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Initializer, initializer_free)

static bool holds(const Initializer *initializer, LLVMValueRef value)
{
    return LLVMIsAInstruction(value) && list_has(initializer->blocks, LLVMGetInstructionParent(value));
}

static bool lets_guard_go(LLVMBasicBlockRef block, LLVMValueRef guard)
{
    EACH_INSTRUCTION (call, block)
        if ((ir_calls(call, "__cxa_guard_release") || ir_calls(call, "__cxa_guard_abort")) &&
            LLVMGetOperand(call, 0) == guard)
            return true;
    return false;
}

// The block that runs if the call returned true; NULL if the code has another form.
static LLVMBasicBlockRef winners_block(LLVMValueRef acquire)
{
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(acquire));
    LLVMValueRef test = LLVMIsABranchInst(branch) && LLVMIsConditional(branch) ? LLVMGetCondition(branch) : NULL;
    if (!LLVMIsAICmpInst(test) || LLVMGetOperand(test, 0) != acquire || !LLVMIsNull(LLVMGetOperand(test, 1)))
        return NULL;
    return LLVMGetSuccessor(branch, LLVMGetICmpPredicate(test) == LLVMIntEQ);
}

static bool is_temporary(LLVMValueRef value)
{
    return LLVMIsAAllocaInst(value) && !LLVMGetFirstUse(value_in_records(value));
}

static bool takes_values_from_outside(const Initializer *initializer)
{
    EACH (struct LLVMOpaqueBasicBlock, block, initializer->blocks) {
        EACH_INSTRUCTION (instruction, block) {
            for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
                LLVMValueRef operand = LLVMGetOperand(instruction, (unsigned)i);
                if ((LLVMIsAArgument(operand) || LLVMIsAInstruction(operand)) && !holds(initializer, operand) &&
                    !is_temporary(operand))
                    return true;
            }
        }
    }
    return false;
}

static Initializer *initializer_new(const IrModule *module, LLVMValueRef acquire)
{
    LLVMValueRef guard = LLVMGetOperand(acquire, 0);
    LLVMBasicBlockRef first = winners_block(acquire);
    if (!first || !g_str_has_prefix(ir_name(guard), GUARD_PREFIX))
        return NULL;
    g_autofree char *name = g_strconcat("_Z", ir_name(guard) + strlen(GUARD_PREFIX), NULL);
    Initializer *initializer = g_new(Initializer, 1);
    *initializer = (Initializer){.variable = LLVMGetNamedGlobal(module->llvm, name), .blocks = g_ptr_array_new()};
    g_ptr_array_add(initializer->blocks, first);
    EACH (struct LLVMOpaqueBasicBlock, block, initializer->blocks) {
        LLVMValueRef jump = LLVMGetBasicBlockTerminator(block);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(jump) && !lets_guard_go(block, guard); i++)
            list_add_once(initializer->blocks, LLVMGetSuccessor(jump, i));
    }
    return initializer;
}

static bool causes(const Initializer *initializer, const Effect *effect)
{
    for (Site site = effect->touch.site; site.context; site = site_caller(site))
        if (holds(initializer, site.value))
            return true;
    return false;
}

// Whether it only concerns the variable, the blocks that are allocated for it, or its destruction at exit.
static bool is_internal(const Walk *walk, const Initializer *initializer, const Effect *effect)
{
    if (effect->state)
        return ir_calls(effect->touch.site.value, "__cxa_atexit");
    g_autoptr(GPtrArray) objects = pointsto_objects(walk->program->pointsto, effect->touch.pointer);
    for (guint i = 0; objects && i < objects->len; i++)
        if (objects->pdata[i] != initializer->variable && !holds(initializer, objects->pdata[i]))
            return false;
    return objects != NULL;
}

static bool reads_what_changes(const Footprint *footprint, const Effect *read)
{
    EACH (Effect, other, footprint->effects)
        if (other->writes && !other->state && touch_may_overlap(footprint->walk, read->touch, other->touch))
            return true;
    return false;
}

static void drop_if_steady(Footprint *footprint, const Initializer *initializer)
{
    g_autoptr(GPtrArray) internal = g_ptr_array_new();
    EACH (Effect, effect, footprint->effects) {
        if (!causes(initializer, effect))
            continue;
        if (is_internal(footprint->walk, initializer, effect))
            g_ptr_array_add(internal, effect);
        else if (effect->writes || effect->state || reads_what_changes(footprint, effect))
            return;
    }
    EACH (Effect, effect, internal)
        g_ptr_array_remove(footprint->effects, effect);
}

// The calls of __cxa_guard_acquire.
static GPtrArray *guard_calls(const IrModule *module)
{
    GPtrArray *calls = g_ptr_array_new();
    LLVMValueRef acquire = LLVMGetNamedFunction(module->llvm, "__cxa_guard_acquire");
    for (LLVMUseRef use = acquire ? LLVMGetFirstUse(acquire) : NULL; use; use = LLVMGetNextUse(use))
        if (ir_callee(LLVMGetUser(use)) == acquire)
            g_ptr_array_add(calls, LLVMGetUser(use));
    return calls;
}

static const char *guard_name(LLVMValueRef acquire)
{
    return g_intern_string(ir_name(LLVMGetOperand(acquire, 0)));
}

GPtrArray *statics_find_steady(const IrModule *module)
{
    GPtrArray *guards = g_ptr_array_new();
    g_autoptr(GPtrArray) calls = guard_calls(module);
    EACH (Value, acquire, calls) {
        g_autoptr(Initializer) initializer = initializer_new(module, acquire);
        if (initializer && !takes_values_from_outside(initializer))
            g_ptr_array_add(guards, (gpointer)guard_name(acquire));
    }
    return guards;
}

void statics_drop_initializers(Footprint *footprint)
{
    const Program *program = footprint->walk->program;
    g_autoptr(GPtrArray) calls = guard_calls(program->module);
    EACH (Value, acquire, calls) {
        g_autoptr(Initializer) initializer =
            list_has(program->steady_statics, guard_name(acquire)) ? initializer_new(program->module, acquire) : NULL;
        if (initializer)
            drop_if_steady(footprint, initializer);
    }
}
