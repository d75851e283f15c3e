// Turns a copy of the unit into one iteration of the loop, and private twins of the functions that it may call.
#include "base/each.h"
#include "base/process.h"
#include "ir/debug.h"
#include "ir/distil.h"
#include "runtime/speculate.h"

#include <llvm-c/Comdat.h>
#include <llvm-c/DebugInfo.h>

// Two bits for each kind of memory; these are for what the program cannot reach.
enum { READS_HIDDEN_MEMORY = 1 << 2, UPDATES_HIDDEN_MEMORY = 3 << 2 };

// How arguments travel matters only between twins, so they may all do without.
#define PASSING_ATTRIBUTES ARGV("byval", "sret", "signext", "zeroext", "inreg")

static void set_memory(const Distiller *d, LLVMValueRef function, unsigned effects)
{
    unsigned kind = LLVMGetEnumAttributeKindForName("memory", strlen("memory"));
    LLVMAddAttributeAtIndex(function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                            LLVMCreateEnumAttribute(d->module->context, kind, effects));
    function_set_attribute(function, "nounwind", true);
}

static void set_text_attribute(const Distiller *d, LLVMValueRef function, const char *name, const char *value)
{
    LLVMAddAttributeAtIndex(
        function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
        LLVMCreateStringAttribute(d->module->context, name, (unsigned)strlen(name), value, (unsigned)strlen(value)));
}

// From the original's arguments, blocks and instructions to the copy's.
static GHashTable *match_values(LLVMValueRef original, LLVMValueRef copy)
{
    GHashTable *twins = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < LLVMCountParams(original); i++)
        g_hash_table_insert(twins, LLVMGetParam(original, i), LLVMGetParam(copy, i));
    LLVMBasicBlockRef twin_block = LLVMGetFirstBasicBlock(copy);
    EACH_BLOCK (block, original) {
        g_hash_table_insert(twins, block, twin_block);
        LLVMValueRef twin = LLVMGetFirstInstruction(twin_block);
        EACH_INSTRUCTION (instruction, block) {
            g_hash_table_insert(twins, instruction, twin);
            twin = LLVMGetNextInstruction(twin);
        }
        twin_block = LLVMGetNextBasicBlock(twin_block);
    }
    return twins;
}

static void empty_block(const Distiller *d, LLVMBasicBlockRef block)
{
    for (LLVMValueRef each = LLVMGetFirstInstruction(block), next = NULL; each; each = next) {
        next = LLVMGetNextInstruction(each);
        if (!LLVMIsALandingPadInst(each))
            distil_replace(each, NULL);
    }
    LLVMPositionBuilderAtEnd(d->builder, block);
    LLVMBuildUnreachable(d->builder);
}

static LLVMValueRef call_state(const Distiller *d, const char *prefix, guint word, LLVMTypeRef result,
                               LLVMValueRef value)
{
    g_autofree char *name = g_strdup_printf("%s%u", prefix, word);
    LLVMValueRef call = distil_call(d, result, name, VALUES(value)), function = ir_callee(call);
    set_memory(d, function, value ? UPDATES_HIDDEN_MEMORY : READS_HIDDEN_MEMORY);
    function_set_attribute(function, "willreturn", true);
    function_set_attribute(function, "noduplicate", true);
    return call;
}

// Back edges lead to a block that gives the state. Every other way out traps, the loop's own end included.
static void cut_edges(Distiller *d, const CfgLoop *loop, GHashTable *twins, LLVMBasicBlockRef next)
{
    LLVMBasicBlockRef header = g_hash_table_lookup(twins, loop->header->llvm);
    EACH (CfgBlock, block, loop->blocks) {
        LLVMValueRef original = LLVMGetBasicBlockTerminator(block->llvm), jump = g_hash_table_lookup(twins, original);
        for (unsigned i = 0; i < (LLVMIsAInvokeInst(jump) ? 1 : LLVMGetNumSuccessors(jump)); i++) {
            if (LLVMGetSuccessor(jump, i) == header) {
                LLVMSetSuccessor(jump, i, next);
            } else if (!cfg_loop_contains(loop, cfg_block(loop->cfg, LLVMGetSuccessor(original, i)))) {
                bool ends = cfg_exit_skips_body(loop, block) || list_has(loop->latches, block);
                LLVMSetSuccessor(jump, i, LLVMGetInsertBlock(distil_new_block(d, d->iterate)));
                LLVMSetCurrentDebugLocation2(d->builder, LLVMInstructionGetDebugLoc(jump));
                distil_trap(d, ends ? distil_half(d, SPEC_SITE_END) : distil_site(d, jump, "leaves the loop"));
                LLVMBuildUnreachable(d->builder);
            }
        }
    }
}

static void carry_state(const Distiller *d, const Interface *interface, GHashTable *twins, LLVMBasicBlockRef next)
{
    g_autoptr(GPtrArray) outgoing = g_ptr_array_new();
    LLVMPositionBuilderAtEnd(d->builder, next);
    EACH (Value, phi, interface->state) {
        LLVMValueRef twin = g_hash_table_lookup(twins, phi), merged = LLVMBuildPhi(d->builder, LLVMTypeOf(phi), "");
        for (unsigned i = 0; i < LLVMCountIncoming(phi); i++)
            if (cfg_loop_contains(interface->loop, cfg_block(interface->loop->cfg, LLVMGetIncomingBlock(phi, i))))
                LLVMAddIncoming(merged, &(LLVMValueRef){LLVMGetIncomingValue(twin, i)},
                                &(LLVMBasicBlockRef){LLVMGetIncomingBlock(twin, i)}, 1);
        g_ptr_array_add(outgoing, merged);
    }
    guint word = 0;
    EACH (Value, phi, interface->state) {
        LLVMPositionBuilderAtEnd(d->builder, next);
        call_state(d, DISTIL_OUT, word, d->nothing, outgoing->pdata[phi_index]);
        LLVMPositionBuilderAtEnd(d->builder, LLVMGetEntryBasicBlock(d->iterate));
        distil_replace(g_hash_table_lookup(twins, phi), call_state(d, DISTIL_IN, word, LLVMTypeOf(phi), NULL));
        word += distil_words(d, phi);
    }
    g_byte_array_set_size(d->kinds, word);
    LLVMPositionBuilderAtEnd(d->builder, next);
    LLVMBuildRetVoid(d->builder);
}

static void take_live_values(const Distiller *d, const Interface *interface, GHashTable *twins)
{
    LLVMPositionBuilderAtEnd(d->builder, LLVMGetEntryBasicBlock(d->iterate));
    EACH (Value, variable, interface->privates) {
        LLVMInstructionRemoveFromParent(g_hash_table_lookup(twins, variable));
        LLVMInsertIntoBuilder(d->builder, g_hash_table_lookup(twins, variable));
    }
    unsigned invariant = LLVMGetMDKindIDInContext(d->module->context, "invariant.load", strlen("invariant.load"));
    guint word = 0;
    EACH (Value, value, interface->live) {
        LLVMValueRef load = distil_load(d, LLVMTypeOf(value), LLVMGetParam(d->iterate, 0), word);
        LLVMSetMetadata(load, invariant,
                        LLVMMetadataAsValue(d->module->context, LLVMMDNodeInContext2(d->module->context, NULL, 0)));
        LLVMReplaceAllUsesWith(g_hash_table_lookup(twins, value), load);
        word += distil_words(d, value);
    }
}

static void outline_iteration(Distiller *d, const Interface *interface, const char *name)
{
    const CfgLoop *loop = interface->loop;
    LLVMValueRef source = LLVMGetNamedFunction(d->module->llvm, ir_name(loop->cfg->function));
    g_autoptr(GHashTable) twins = match_values(loop->cfg->function, source);
    g_autoptr(GHashTable) inside = g_hash_table_new(NULL, NULL);
    EACH (CfgBlock, block, loop->blocks)
        g_hash_table_add(inside, g_hash_table_lookup(twins, block->llvm));
    d->iterate = source;
    d->iterate = distil_function(d, name, 2);
    d->subprogram = LLVMGetSubprogram(source);
    LLVMSetSubprogram(d->iterate, d->subprogram);
    if (LLVMHasPersonalityFn(source))
        LLVMSetPersonalityFn(d->iterate, LLVMGetPersonalityFn(source));
    g_autoptr(GPtrArray) outside = g_ptr_array_new();
    for (LLVMBasicBlockRef block = NULL; (block = LLVMGetFirstBasicBlock(source));) {
        LLVMRemoveBasicBlockFromParent(block);
        LLVMAppendExistingBasicBlock(d->iterate, block);
        if (!g_hash_table_contains(inside, block))
            g_ptr_array_add(outside, block);
    }
    LLVMSetLinkage(source, LLVMExternalLinkage);
    LLVMSetComdat(source, NULL);
    LLVMGlobalClearMetadata(source);

    LLVMBasicBlockRef next = LLVMGetInsertBlock(distil_new_block(d, d->iterate));
    take_live_values(d, interface, twins);
    cut_edges(d, loop, twins, next);
    LLVMSetCurrentDebugLocation2(d->builder, NULL);
    carry_state(d, interface, twins, next);
    LLVMPositionBuilderAtEnd(d->builder, LLVMGetEntryBasicBlock(d->iterate));
    LLVMBuildBr(d->builder, g_hash_table_lookup(twins, loop->header->llvm));
    EACH (struct LLVMOpaqueBasicBlock, block, outside)
        empty_block(d, block);
}

static bool may_be_replaced(LLVMValueRef global)
{
    return LLVMGetLinkage(global) == LLVMWeakAnyLinkage || LLVMGetLinkage(global) == LLVMLinkOnceAnyLinkage;
}

// Every use of `value` but a call comes to mean the original's. Returns that declaration.
static LLVMValueRef declare_original(const Distiller *d, LLVMValueRef value, LLVMValueRef callee)
{
    g_autofree char *name = g_strdup(ir_name(value)), *renamed = g_strconcat(name, ".twin", NULL);
    LLVMSetValueName2(value, renamed, strlen(renamed));
    LLVMTypeRef type = LLVMGlobalGetValueType(value);
    LLVMValueRef original = LLVMGetTypeKind(type) == LLVMFunctionTypeKind ? LLVMAddFunction(d->module->llvm, name, type)
                                                                          : LLVMAddGlobal(d->module->llvm, type, name);
    if (LLVMIsThreadLocal(value))
        LLVMSetThreadLocal(original, true);
    g_autoptr(GPtrArray) users = distil_users(value);
    g_autoptr(GPtrArray) calls = g_ptr_array_new();
    EACH (Value, user, users)
        if (callee && LLVMIsACallInst(user) && LLVMGetCalledValue(user) == value &&
            LLVMGetCalledFunctionType(user) == LLVMGlobalGetValueType(callee))
            g_ptr_array_add(calls, user);
    LLVMReplaceAllUsesWith(value, original);
    EACH (Value, call, calls)
        LLVMSetOperand(call, (unsigned)LLVMGetNumOperands(call) - 1, callee);
    LLVMSetLinkage(value, LLVMInternalLinkage);
    return original;
}

static void declare_variables(const Distiller *d)
{
    for (LLVMValueRef global = LLVMGetFirstGlobal(d->module->llvm), next = NULL; global; global = next) {
        next = LLVMGetNextGlobal(global);
        if (LLVMGetLinkage(global) == LLVMAppendingLinkage) {
            LLVMDeleteGlobal(global);
        } else if (!LLVMIsDeclaration(global)) {
            bool known = LLVMIsGlobalConstant(global) && !may_be_replaced(global);
            if (!known)
                LLVMSetInitializer(global, NULL);
            LLVMSetLinkage(global, known ? LLVMAvailableExternallyLinkage : LLVMExternalLinkage);
            LLVMSetComdat(global, NULL);
        }
    }
    LLVMSetModuleInlineAsm2(d->module->llvm, "", 0);
}

// A copy that the back end makes would read memory behind the runtime's back.
static void copy_value_parameters(const Distiller *d, LLVMValueRef function)
{
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        LLVMTypeRef type = ir_byval_type(function, i);
        if (!type)
            continue;
        LLVMValueRef copy = LLVMBuildAlloca(distil_at_start(d, LLVMGetEntryBasicBlock(function)), type, "");
        LLVMSetAlignment(copy, 64);
        LLVMReplaceAllUsesWith(LLVMGetParam(function, i), copy);
        LLVMBuildMemCpy(d->builder, copy, 1, LLVMGetParam(function, i), 1,
                        distil_word(d, LLVMABISizeOfType(d->module->layout, type)));
    }
}

static void prepare_twin(const Distiller *d, LLVMValueRef function)
{
    copy_value_parameters(d, function);
    distil_drop_attributes(function, PASSING_ATTRIBUTES);
    distil_drop_attributes(function, ARGV("optnone", "noinline", "memory", "willreturn"));
    LLVMSetComdat(function, NULL);
    // What is inlined can be analysed together with its caller.
    set_text_attribute(d, function, "function-inline-threshold", "2000");
    // A doomed switch must not jump through a table.
    set_text_attribute(d, function, "no-jump-tables", "true");
}

// Returns the original's functions whose addresses are taken, each followed by what to call in its place.
static GPtrArray *make_twins(const Distiller *d, LLVMModuleRef unit)
{
    GPtrArray *targets = g_ptr_array_new();
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    EACH_FUNCTION (function, d->module)
        g_ptr_array_add(functions, function);
    for (LLVMValueRef alias = LLVMGetFirstGlobalAlias(d->module->llvm); alias; alias = LLVMGetNextGlobalAlias(alias))
        declare_original(d, alias, may_be_replaced(alias) ? NULL : LLVMIsAFunction(LLVMAliasGetAliasee(alias)));
    for (LLVMValueRef picked = NULL; (picked = LLVMGetFirstGlobalIFunc(d->module->llvm));) {
        declare_original(d, picked, NULL);
        LLVMEraseGlobalIFunc(picked);
    }
    EACH (Value, function, functions) {
        const LibraryCall *entry = library_lookup(function);
        if (function == d->iterate) {
            prepare_twin(d, function);
        } else if (!LLVMIsDeclaration(function)) {
            bool opaque = distil_is_opaque(function) || may_be_replaced(function);
            LLVMValueRef original = declare_original(d, function, opaque ? NULL : function);
            prepare_twin(d, function);
            LLVMValueRef in_unit = LLVMGetNamedFunction(unit, ir_name(original));
            if (!opaque && in_unit && ir_address_is_taken(in_unit)) {
                g_ptr_array_add(targets, original);
                g_ptr_array_add(targets, function);
            }
        } else if (entry && library_is_pure(entry) && !LLVMGetIntrinsicID(function) && entry->result == RESULT_PLAIN &&
                   entry != library_lookup_name("abs")) {
            // All that libm writes is errno, which the runtime carries over by itself.
            set_memory(d, function, UPDATES_HIDDEN_MEMORY);
            g_ptr_array_add(targets, function);
            g_ptr_array_add(targets, function);
        }
    }
    return targets;
}

// Takes a pointer to a function and then its arguments. A target that the unit does not define traps.
static LLVMValueRef make_dispatcher(Distiller *d, LLVMValueRef call, const GPtrArray *targets)
{
    LLVMTypeRef type = LLVMGetCalledFunctionType(call), result = LLVMGetReturnType(type);
    unsigned count = LLVMCountParamTypes(type);
    g_autofree LLVMTypeRef *types = g_new(LLVMTypeRef, count + 1);
    types[0] = d->pointer;
    LLVMGetParamTypes(type, types + 1);
    LLVMValueRef dispatcher =
        LLVMAddFunction(d->module->llvm, "dispatch", LLVMFunctionType(result, types, count + 1, false));
    LLVMSetLinkage(dispatcher, LLVMInternalLinkage);
    function_set_attribute(dispatcher, "alwaysinline", true);
    g_autofree LLVMValueRef *parameters = g_new(LLVMValueRef, count + 1);
    LLVMGetParams(dispatcher, parameters);
    LLVMBasicBlockRef test = LLVMGetInsertBlock(distil_new_block(d, dispatcher));
    for (guint i = 0; i < targets->len; i += 2) {
        if (LLVMGlobalGetValueType(targets->pdata[i]) != type)
            continue;
        LLVMBasicBlockRef match = LLVMGetInsertBlock(distil_new_block(d, dispatcher));
        LLVMValueRef value = LLVMBuildCall2(d->builder, type, targets->pdata[i + 1], parameters + 1, count, "");
        LLVMBuildRet(d->builder, result == d->nothing ? NULL : value);
        LLVMBasicBlockRef rest = LLVMGetInsertBlock(distil_new_block(d, dispatcher));
        LLVMPositionBuilderAtEnd(d->builder, test);
        LLVMBuildCondBr(d->builder, LLVMBuildICmp(d->builder, LLVMIntEQ, parameters[0], targets->pdata[i], ""), match,
                        rest);
        test = rest;
    }
    LLVMPositionBuilderAtEnd(d->builder, test);
    distil_trap(d, distil_site(d, call, "calls through a pointer to a function that is not defined in this file"));
    LLVMBuildUnreachable(d->builder);
    return dispatcher;
}

static void dispatch(Distiller *d, LLVMValueRef call, const GPtrArray *targets, GHashTable *dispatchers)
{
    LLVMTypeRef type = LLVMGetCalledFunctionType(call);
    if (!g_hash_table_contains(dispatchers, type))
        g_hash_table_insert(dispatchers, type, make_dispatcher(d, call, targets));
    LLVMValueRef dispatcher = g_hash_table_lookup(dispatchers, type);
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    g_ptr_array_add(arguments, LLVMGetCalledValue(call));
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
        g_ptr_array_add(arguments, LLVMGetOperand(call, i));
    distil_replace(call, LLVMBuildCall2(distil_before(d, call), LLVMGlobalGetValueType(dispatcher), dispatcher,
                                        (LLVMValueRef *)arguments->pdata, arguments->len, ""));
}

static void redirect_calls(Distiller *d, const GPtrArray *targets)
{
    g_autoptr(GHashTable) dispatchers = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) instructions = distil_instructions(d, NULL);
    EACH (Value, call, instructions) {
        if (!LLVMIsACallInst(call))
            continue;
        LLVMValueRef callee = ir_callee(call);
        const LibraryCall *entry = library_lookup(callee);
        if (ir_calls(call, "llvm.dbg.") || ir_calls(call, "llvm.assume") || ir_calls(call, "llvm.instrprof."))
            distil_replace(call, NULL);
        else if (ir_calls(call, DISTIL_RUN))
            distil_replace(call, distil_word(d, G_MAXUINT64));
        else if (!callee && !LLVMIsAInlineAsm(LLVMGetCalledValue(call)) &&
                 !LLVMIsFunctionVarArg(LLVMGetCalledFunctionType(call)))
            dispatch(d, call, targets, dispatchers);
        else if (callee && !LLVMIsDeclaration(callee))
            distil_drop_attributes(call, PASSING_ATTRIBUTES);
        else if (entry && entry->state.output && entry->result == RESULT_ARGUMENT)
            LLVMReplaceAllUsesWith(call, LLVMGetOperand(call, (unsigned)entry->result_argument));
    }
}

bool distil_outline(Distiller *d, const Interface *interface, const char *name, GError **error)
{
    distil_add_fixed_sites(d);
    LLVMValueRef trap = LLVMAddFunction(d->module->llvm, DISTIL_TRAP, LLVMFunctionType(d->nothing, &d->half, 1, false));
    function_set_attribute(trap, "noreturn", true);
    function_set_attribute(trap, "cold", true);
    function_set_attribute(trap, "nomerge", true);
    set_memory(d, trap, UPDATES_HIDDEN_MEMORY);
    outline_iteration(d, interface, name);
    // Throwing traps, so nothing is ever caught.
    if (!ir_module_run_passes(d->module, "function(lower-invoke,lower-expect," DISTIL_TIDY ")", error) ||
        !distil_supply_library(d, error))
        return false;
    declare_variables(d);
    g_autoptr(GPtrArray) targets = make_twins(d, LLVMGetGlobalParent(interface->loop->cfg->function));
    redirect_calls(d, targets);
    return ir_module_run_passes(d->module, "globaldce", error);
}
