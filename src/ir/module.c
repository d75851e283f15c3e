#include "ir/module.h"

#include "base/error.h"
#include "base/files.h"

#include <llvm-c/BitWriter.h>
#include <llvm-c/Error.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Linker.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

// Counted with GRcBox, since a clone lives in its original's context.
struct IrContext {
    LLVMContextRef llvm;
    GString *errors; // what LLVM reported since the last link began
};

// Without a handler LLVM prints an error and exits.
static void collect_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *data)
{
    IrContext *context = data;
    if (LLVMGetDiagInfoSeverity(diagnostic) != LLVMDSError)
        return;
    char *text = LLVMGetDiagInfoDescription(diagnostic);
    g_string_append_printf(context->errors, "%s%s", context->errors->len ? "; " : "", text);
    LLVMDisposeMessage(text);
}

static IrContext *context_new(void)
{
    IrContext *context = g_rc_box_new0(IrContext);
    context->llvm = LLVMContextCreate();
    context->errors = g_string_new(NULL);
    LLVMContextSetDiagnosticHandler(context->llvm, collect_diagnostic, context);
    return context;
}

static void context_clear(gpointer data)
{
    IrContext *context = data;
    LLVMContextDispose(context->llvm);
    g_string_free(context->errors, TRUE);
}

// Takes one reference to `context`.
static IrModule *module_new(IrContext *context, const char *root)
{
    IrModule *module = g_new0(IrModule, 1);
    module->shared = context;
    module->context = context->llvm;
    module->root = g_strdup(root);
    module->files = g_hash_table_new(NULL, NULL);
    return module;
}

static void module_adopt(IrModule *module, LLVMModuleRef llvm)
{
    LLVMSetIsNewDbgInfoFormat(llvm, false);
    module->llvm = llvm;
    module->layout = LLVMGetModuleDataLayout(llvm);
}

static LLVMModuleRef parse_file(LLVMContextRef context, const char *path, GError **error)
{
    LLVMMemoryBufferRef buffer = NULL;
    LLVMModuleRef parsed = NULL;
    char *message = NULL;
    if (LLVMCreateMemoryBufferWithContentsOfFile(path, &buffer, &message) ||
        LLVMParseIRInContext(context, buffer, &parsed, &message)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot read LLVM IR from %s: %s", path, message);
        LLVMDisposeMessage(message);
        return NULL;
    }
    return parsed;
}

IrModule *ir_module_load(const GPtrArray *paths, const char *root, GError **error)
{
    g_assert(paths->len > 0);
    g_autofree char *canonical = g_canonicalize_filename(root, NULL);
    g_autoptr(IrModule) module = module_new(context_new(), canonical);
    LLVMModuleRef first = parse_file(module->context, paths->pdata[0], error);
    if (!first)
        return NULL;
    module_adopt(module, first);
    for (guint i = 1; i < paths->len; i++)
        if (!ir_module_link(module, paths->pdata[i], error))
            return NULL;
    return g_steal_pointer(&module);
}

bool ir_module_link(IrModule *module, const char *path, GError **error)
{
    LLVMModuleRef other = parse_file(module->context, path, error);
    if (!other)
        return false;
    LLVMSetIsNewDbgInfoFormat(other, false);
    g_string_truncate(module->shared->errors, 0);
    if (LLVMLinkModules2(module->llvm, other)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot link the IR of %s: %s", path,
                    module->shared->errors->str);
        return false;
    }
    module_adopt(module, module->llvm);
    return true;
}

IrModule *ir_module_clone(const IrModule *module)
{
    IrModule *clone = module_new(g_rc_box_acquire(module->shared), module->root);
    module_adopt(clone, LLVMCloneModule(module->llvm));
    return clone;
}

void ir_module_free(IrModule *module)
{
    if (!module)
        return;
    if (module->llvm)
        LLVMDisposeModule(module->llvm);
    g_rc_box_release_full(module->shared, context_clear);
    g_hash_table_unref(module->files);
    g_free(module->root);
    g_free(module);
}

static bool run_passes(IrModule *module, const char *pipeline, LLVMTargetMachineRef machine, GError **error)
{
    // Passes are written for debug records, and some would count intrinsics as code.
    LLVMSetIsNewDbgInfoFormat(module->llvm, true);
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMPassBuilderOptionsSetSLPVectorization(options, machine != NULL);
    LLVMErrorRef failure = LLVMRunPasses(module->llvm, pipeline, machine, options);
    LLVMDisposePassBuilderOptions(options);
    module_adopt(module, module->llvm);
    if (!failure)
        return true;
    char *message = LLVMGetErrorMessage(failure);
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot run the LLVM passes '%s': %s", pipeline, message);
    LLVMDisposeErrorMessage(message);
    return false;
}

bool ir_module_run_passes(IrModule *module, const char *pipeline, GError **error)
{
    return run_passes(module, pipeline, NULL, error);
}

bool ir_module_optimize(IrModule *module, const char *pipeline, GError **error)
{
    LLVMInitializeNativeTarget();
    const char *triple = LLVMGetTarget(module->llvm);
    LLVMTargetRef target = NULL;
    char *message = NULL;
    if (LLVMGetTargetFromTriple(triple, &target, &message)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot compile for %s: %s", triple, message);
        LLVMDisposeMessage(message);
        return false;
    }
    // Each function names its own CPU and features.
    LLVMTargetMachineRef machine =
        LLVMCreateTargetMachine(target, triple, "", "", LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelDefault);
    bool done = run_passes(module, pipeline, machine, error);
    LLVMDisposeTargetMachine(machine);
    return done;
}

bool ir_module_write(const IrModule *module, const char *path, GError **error)
{
    // Through memory, because LLVM's own file streams abort when a write fails.
    LLVMMemoryBufferRef buffer = LLVMWriteBitcodeToMemoryBuffer(module->llvm);
    bool written = files_write(path, LLVMGetBufferStart(buffer), (gssize)LLVMGetBufferSize(buffer), error);
    LLVMDisposeMemoryBuffer(buffer);
    return written;
}

bool ir_is_call(LLVMValueRef value)
{
    return LLVMIsACallInst(value) || LLVMIsAInvokeInst(value);
}

LLVMValueRef ir_callee(LLVMValueRef call)
{
    if (!ir_is_call(call))
        return NULL;
    LLVMValueRef target = LLVMGetCalledValue(call);
    while (LLVMIsAGlobalAlias(target))
        target = LLVMAliasGetAliasee(target);
    return LLVMIsAFunction(target);
}

const char *ir_name(LLVMValueRef value)
{
    size_t length = 0;
    const char *name = LLVMGetValueName2(value, &length);
    return length ? name : "";
}

bool ir_calls(LLVMValueRef value, const char *prefix)
{
    LLVMValueRef callee = ir_callee(value);
    return callee && g_str_has_prefix(ir_name(callee), prefix);
}

LLVMValueRef ir_function_of(LLVMValueRef instruction)
{
    return LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
}

bool ir_address_is_taken(LLVMValueRef function)
{
    EACH_USE (use, function) {
        LLVMValueRef user = LLVMGetUser(use);
        if (!ir_is_call(user) || use != LLVMGetOperandUse(user, (unsigned)LLVMGetNumOperands(user) - 1))
            return true;
    }
    return false;
}

const char *ir_constant_text(LLVMValueRef value)
{
    LLVMValueRef text = LLVMIsAGlobalVariable(value) && LLVMIsGlobalConstant(value) ? LLVMGetInitializer(value) : NULL;
    if (!text || !LLVMIsAConstantDataArray(text) || !LLVMIsConstantString(text))
        return NULL;
    size_t length = 0;
    const char *characters = LLVMGetAsString(text, &length);
    return length && !characters[length - 1] ? characters : NULL;
}

LLVMAttributeRef ir_function_attribute(LLVMValueRef function, const char *name)
{
    return LLVMGetEnumAttributeAtIndex(function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                                       LLVMGetEnumAttributeKindForName(name, strlen(name)));
}

LLVMAttributeRef ir_parameter_attribute(LLVMValueRef holder, unsigned index, const char *name)
{
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    return LLVMIsAFunction(holder) ? LLVMGetEnumAttributeAtIndex(holder, index + 1, kind)
                                   : LLVMGetCallSiteEnumAttribute(holder, index + 1, kind);
}

LLVMTypeRef ir_byval_type(LLVMValueRef holder, unsigned index)
{
    LLVMAttributeRef attribute = ir_parameter_attribute(holder, index, "byval");
    return attribute ? LLVMGetTypeAttributeValue(attribute) : NULL;
}
