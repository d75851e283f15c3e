#include "ir/inlining.h"

#include "ir/debug.h"
#include "ir/library.h"
#include "ir/values.h"

#include <llvm-c/Comdat.h>
#include <string.h>

// In instructions, after inlining.
enum {
    LARGEST_PROJECT_CALLEE = 2400,
    LIBRARY_SHARE = 6, // a library's function may be this many times smaller
    LARGEST_SOLE_CALLEE = 20000,
    LARGEST_PROGRAM = 150000,
    LARGEST_ACCESSOR = 12,
};

typedef struct {
    guint64 size;
    bool active, recursive, inlined;
} Measure;

typedef struct {
    const IrModule *module;
    guint64 limit;
    GHashTable *measures; // a function to its Measure
} Sizing;

static bool in_project(const IrModule *module, LLVMValueRef function)
{
    return location_in_project(debug_function(module, function).where);
}

static guint64 own_size(LLVMValueRef function)
{
    guint64 size = 0;
    EACH_BLOCK (block, function)
        EACH_INSTRUCTION (instruction, block)
            size += !ir_calls(instruction, "llvm.dbg.");
    return size;
}

static const Measure *measure(Sizing *sizing, LLVMValueRef function)
{
    Measure *own = g_hash_table_lookup(sizing->measures, function);
    if (own) {
        // Keeping one function of each cycle is enough to end it.
        own->recursive |= own->active;
        return own;
    }
    own = g_new0(Measure, 1);
    g_hash_table_insert(sizing->measures, function, own);
    *own = (Measure){.size = own_size(function), .active = true};
    EACH_BLOCK (block, function) {
        EACH_INSTRUCTION (instruction, block) {
            LLVMValueRef callee = ir_callee(instruction);
            const Measure *inner = callee && !LLVMIsDeclaration(callee) ? measure(sizing, callee) : NULL;
            own->size += inner && inner->inlined ? inner->size : 0;
        }
    }
    LLVMUseRef use = LLVMGetFirstUse(function);
    guint64 limit = use && !LLVMGetNextUse(use)            ? MIN(LARGEST_SOLE_CALLEE, 8 * sizing->limit)
                    : in_project(sizing->module, function) ? sizing->limit
                                                           : sizing->limit / LIBRARY_SHARE;
    own->active = false;
    own->inlined = use && !library_lookup(function) && !own->recursive && own->size <= limit;
    return own;
}

// Marks what to inline under `limit`, and returns how large the program will be.
static guint64 choose(IrModule *module, guint64 limit)
{
    g_autoptr(GHashTable) measures = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Sizing sizing = {module, limit, measures};
    guint64 total = 0;
    EACH_FUNCTION (function, module) {
        if (LLVMIsDeclaration(function))
            continue;
        const Measure *own = measure(&sizing, function);
        function_set_attribute(function, "optnone", false);
        function_set_attribute(function, "noinline", false);
        function_set_attribute(function, "alwaysinline", own->inlined);
        total += own->inlined ? 0 : own->size;
    }
    return total;
}

// libstdc++ shows bodies that it also ships. The table describes those better, but for a string's accessors.
static bool is_better_as_a_call(LLVMValueRef function)
{
    const char *name = ir_name(function);
    bool accessor =
        strstr(name, "12basic_string") && LLVMCountBasicBlocks(function) == 1 && own_size(function) <= LARGEST_ACCESSOR;
    return LLVMGetLinkage(function) == LLVMAvailableExternallyLinkage && library_lookup(function) && !accessor;
}

// With main in view, nothing else is called from outside.
static void internalize(IrModule *module)
{
    LLVMValueRef main = LLVMGetNamedFunction(module->llvm, "main");
    EACH_FUNCTION (function, module) {
        if (!main || function == main || LLVMIsDeclaration(function) || is_better_as_a_call(function))
            continue;
        LLVMSetComdat(function, NULL);
        LLVMSetLinkage(function, LLVMInternalLinkage);
    }
}

static void shield_project(IrModule *module)
{
    EACH_FUNCTION (function, module) {
        if (LLVMIsDeclaration(function) || !in_project(module, function))
            continue;
        function_set_attribute(function, "alwaysinline", false);
        function_set_attribute(function, "noinline", true);
        function_set_attribute(function, "optnone", true);
    }
}

// SROA ignores lifetimes, and would hand a variable that is declared without a value that of the iteration before.
static void forget_old_values(IrModule *module)
{
    LLVMValueRef start = LLVMGetNamedFunction(module->llvm, "llvm.lifetime.start.p0");
    if (!start)
        return;
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(module->context);
    EACH_USE (use, start) {
        LLVMValueRef call = LLVMGetUser(use), variable = LLVMIsAAllocaInst(LLVMGetOperand(call, 1));
        LLVMTypeRef type = variable ? LLVMGetAllocatedType(variable) : NULL;
        if (!type)
            continue;
        LLVMPositionBuilderBefore(builder, LLVMGetNextInstruction(call));
        // A store of a whole struct would leave the addresses of its members behind.
        if (LLVMGetTypeKind(type) == LLVMStructTypeKind || LLVMGetTypeKind(type) == LLVMArrayTypeKind)
            LLVMBuildMemSet(builder, variable, LLVMGetUndef(LLVMInt8TypeInContext(module->context)),
                            LLVMGetOperand(call, 0), 1);
        else
            LLVMBuildStore(builder, LLVMGetUndef(type), variable);
    }
    LLVMDisposeBuilder(builder);
}

// For a variable that stayed in memory, such a store would count as a write.
static void drop_undefined_stores(IrModule *module)
{
    EACH_FUNCTION (function, module) {
        EACH_BLOCK (block, function) {
            for (LLVMValueRef at = LLVMGetFirstInstruction(block), next; at; at = next) {
                next = LLVMGetNextInstruction(at);
                if ((LLVMIsAStoreInst(at) && LLVMIsUndef(LLVMGetOperand(at, 0))) ||
                    (LLVMIsAMemSetInst(at) && LLVMIsUndef(LLVMGetOperand(at, 1))))
                    LLVMInstructionEraseFromParent(at);
            }
        }
    }
}

bool inlining_flatten(IrModule *module, GError **error)
{
    // The inliner does not see through aliases, which clang makes for constructors.
    for (LLVMValueRef alias = LLVMGetFirstGlobalAlias(module->llvm); alias; alias = LLVMGetNextGlobalAlias(alias))
        LLVMReplaceAllUsesWith(alias, LLVMAliasGetAliasee(alias));
    forget_old_values(module);
    if (!ir_module_run_passes(module, "function(sroa,lower-expect)", error))
        return false;
    // In the library, branches become selects: std::max then yields a value rather than one of two addresses.
    shield_project(module);
    if (!ir_module_run_passes(module, "function(early-cse,simplifycfg)", error))
        return false;
    internalize(module);
    if (!ir_module_run_passes(module, "elim-avail-extern,globaldce", error))
        return false;
    for (guint64 limit = LARGEST_PROJECT_CALLEE; choose(module, limit) > LARGEST_PROGRAM && limit > 100;)
        limit /= 2;
    if (!ir_module_run_passes(module, "always-inline,globaldce", error))
        return false;
    forget_old_values(module); // the callees' temporaries have lifetimes now
    // Jump threading removes the paths that only seem to exist: through scope cleanups and returned flags.
    // The scalarizer parts the floats that the calling convention packs in pairs.
    if (!ir_module_run_passes(module, "function(sroa,early-cse,jump-threading,sroa,scalarizer,early-cse,dce)", error))
        return false;
    drop_undefined_stores(module);
    return true;
}
