// What speculation can do with a call.
#include "base/process.h"
#include "ir/distil.h"

static bool is_named(LLVMValueRef function, const char *const *names)
{
    return g_strv_contains(names, ir_name(function));
}

static bool has_pointer_argument(LLVMValueRef call)
{
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(call, i));
        if (LLVMGetTypeKind(LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type) ==
            LLVMPointerTypeKind)
            return true;
    }
    return false;
}

LibraryArgument distil_argument(LLVMValueRef call, unsigned index)
{
    LLVMValueRef pointer = LLVMGetOperand(call, index);
    if (!value_is_pointer(pointer) || LLVMIsNull(pointer))
        return (LibraryArgument){.access = LIBRARY_UNTOUCHED};
    return library_argument(library_lookup_call(call), call, index);
}

LLVMValueRef distil_extent(const Distiller *d, LLVMValueRef call, LibraryExtent extent)
{
    if (extent.kind == EXTENT_FIXED)
        return distil_word(d, extent.bytes);
    LLVMValueRef size = LLVMBuildZExt(d->builder, LLVMGetOperand(call, (unsigned)extent.count), d->word, "");
    if (extent.kind == EXTENT_PRODUCT)
        size = LLVMBuildMul(d->builder, size,
                            LLVMBuildZExt(d->builder, LLVMGetOperand(call, (unsigned)extent.factor), d->word, ""), "");
    // strnlen and its kin take SIZE_MAX for no limit, and the end of such a range would wrap round.
    LLVMValueRef most = distil_word(d, G_GUINT64_CONSTANT(1) << 62);
    return LLVMBuildSelect(d->builder, LLVMBuildICmp(d->builder, LLVMIntULT, size, most, ""), size, most, "");
}

// Each pointer that the format converts must be a whole string, and errno must play no part.
static bool has_plain_format(LLVMValueRef call, const LibraryCall *entry)
{
    if (entry->format == LIBRARY_NO_ARGUMENT)
        return !LLVMIsFunctionVarArg(LLVMGetCalledFunctionType(call));
    const char *format = ir_constant_text(LLVMGetOperand(call, (unsigned)entry->format));
    if (!format)
        return false;
    return g_regex_match_simple("^(?:[^%]|%%|%[-+ #0-9*']*(?:s|(?:\\.[0-9*]*)?[hlLqjzt]*[diouxXeEfFgGaAc]))*+$", format,
                                G_REGEX_RAW, 0);
}

static bool has_known_extents(LLVMValueRef call, const LibraryCall *entry, LibraryAccess allowed)
{
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        LibraryArgument argument = distil_argument(call, i);
        LibraryExtentKind kind = argument.extent.kind;
        bool known = kind == EXTENT_FIXED || kind == EXTENT_ARGUMENT || kind == EXTENT_PRODUCT ||
                     (kind == EXTENT_STRING && argument.access == LIBRARY_READS);
        if (ir_byval_type(call, i) || (argument.access && (!known || (argument.access & ~allowed))))
            return false;
    }
    return has_plain_format(call, entry);
}

LLVMValueRef distil_cxx_stream(LLVMValueRef call)
{
    LLVMValueRef stream = ir_calls(call, "_Z") ? LLVMIsAGlobalVariable(LLVMGetOperand(call, 0)) : NULL;
    return stream && is_named(stream, ARGV("_ZSt4cout", "_ZSt4cerr", "_ZSt4clog")) ? stream : NULL;
}

// A manipulator of the program's own may touch anything.
static bool calls_back(LLVMValueRef call, const LibraryCall *entry)
{
    if (entry->callback == LIBRARY_NO_ARGUMENT)
        return false;
    LLVMValueRef function = LLVMIsAFunction(LLVMGetOperand(call, (unsigned)entry->callback));
    return !function || !g_str_has_prefix(ir_name(function), "_ZSt");
}

static bool can_wait(LLVMValueRef call, const LibraryCall *entry)
{
    return !LLVMGetFirstUse(call) && !calls_back(call, entry) && !is_named(ir_callee(call), ARGV("perror", "warn")) &&
           (!ir_calls(call, "_Z") || distil_cxx_stream(call)) && has_known_extents(call, entry, LIBRARY_READS);
}

static bool only_touches_bytes(LLVMValueRef call, const LibraryCall *entry)
{
    bool stores =
        entry->stores != LIBRARY_NO_ARGUMENT && !LLVMIsNull(LLVMGetOperand(call, (unsigned)entry->stores_into));
    bool result = entry->result == RESULT_PLAIN || entry->result == RESULT_ARGUMENT || entry->result == RESULT_INSIDE;
    bool is_plain_cxx = !ir_calls(call, "_Z") || ir_calls(call, "_ZSt11_Hash_bytes") ||
                        ir_calls(call, "_ZNKSt8__detail20_Prime_rehash_policy");
    return result && !stores && !library_is_pure(entry) && !entry->state.access && !entry->may_throw &&
           !entry->allocates && entry->frees == LIBRARY_NO_ARGUMENT && entry->callback == LIBRARY_NO_ARGUMENT &&
           !entry->retains && is_plain_cxx && !ir_calls(call, "__cxa") && !ir_calls(call, "llvm.") &&
           (entry->meaning == MEANS_NOTHING || entry->meaning == MEANS_COPY || entry->meaning == MEANS_FILL) &&
           has_known_extents(call, entry, LIBRARY_UPDATES);
}

// That a function of another file is `const` says nothing of threads, or of doomed arguments.
static bool is_known(LLVMValueRef callee)
{
    return LLVMGetIntrinsicID(callee) || library_lookup_name(ir_name(callee));
}

static CallKind library_kind(LLVMValueRef call, LLVMValueRef callee)
{
    if (ir_calls(call, "llvm.stacksave") || ir_calls(call, "llvm.stackrestore"))
        return CALL_STACK;
    if (ir_calls(call, "llvm.memcpy.") || ir_calls(call, "llvm.memmove."))
        return CALL_COPY;
    if (ir_calls(call, "llvm.memset."))
        return CALL_FILL;
    if (is_named(callee, ARGV("malloc", "calloc", "realloc", "_Znwm", "_Znam")))
        return CALL_ALLOCATE;
    if (is_named(callee, ARGV("free", "_ZdlPv", "_ZdlPvm", "_ZdaPv", "_ZdaPvm")))
        return CALL_FREE;
    if (ir_calls(call, "__ctype_") || ir_calls(call, "llvm.objectsize.") || ir_calls(call, "llvm.is.constant.") ||
        ir_calls(call, "llvm.load.relative."))
        return CALL_PURE;
    const LibraryCall *entry = library_lookup(callee);
    if (!entry || entry->leaves != LEAVES_RETURNING || !is_known(callee))
        return CALL_IMPOSSIBLE;
    if (entry->meaning == MEANS_MARKER)
        return CALL_MARKER;
    if (library_is_pure(entry) && !has_pointer_argument(call) && !value_is_pointer(call))
        return CALL_PURE;
    if (entry->state.output)
        return can_wait(call, entry) ? CALL_OUTPUT : CALL_IMPOSSIBLE;
    return only_touches_bytes(call, entry) ? CALL_BYTES : CALL_IMPOSSIBLE;
}

static bool is_local(LLVMValueRef address)
{
    while (LLVMIsAGetElementPtrInst(address))
        address = LLVMGetOperand(address, 0);
    return LLVMIsAAllocaInst(address) != NULL;
}

static bool is_possible(LLVMValueRef instruction)
{
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMStore: return is_local(LLVMGetOperand(instruction, 1)) || distil_is_plain(instruction);
    case LLVMAlloca: return LLVMGetAlignment(instruction) <= 64;
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg:
    case LLVMFence:
    case LLVMVAArg:
    case LLVMIndirectBr:
    case LLVMCallBr:
    case LLVMResume:
    case LLVMAddrSpaceCast:
    case LLVMUnreachable: return false;
    default: return true;
    }
}

CallKind distil_call_kind(LLVMValueRef instruction)
{
    if (!ir_is_call(instruction))
        return is_possible(instruction) ? CALL_NONE : CALL_IMPOSSIBLE;
    LLVMValueRef callee = ir_callee(instruction);
    if (!callee || LLVMGetCalledFunctionType(instruction) != LLVMGlobalGetValueType(callee) ||
        LLVMGetTailCallKind(instruction) == LLVMTailCallKindMustTail)
        return CALL_IMPOSSIBLE;
    if (ir_calls(instruction, "heddle.") || ir_calls(instruction, "heddle_spec_"))
        return CALL_HEDDLE;
    return LLVMIsDeclaration(callee) ? library_kind(instruction, callee) : CALL_TWIN;
}

char *distil_impossible_text(LLVMValueRef instruction)
{
    LLVMValueRef callee = ir_callee(instruction);
    const LibraryCall *entry = library_lookup(callee);
    if (LLVMIsAUnreachableInst(instruction))
        return g_strdup("reaches a point that has no way on");
    if (LLVMIsAAllocaInst(instruction))
        return g_strdup("has a variable that is aligned to more than 64 bytes");
    if (!callee)
        return g_strdup("uses assembly, an atomic or volatile write, a computed jump or variadic arguments");
    if (entry && (entry->meaning == MEANS_THREAD_LOCAL || entry->meaning == MEANS_ERRNO))
        return g_strdup("uses errno or a thread-local variable");
    if (ir_calls(instruction, "__cxa_allocate_exception") || (entry && entry->leaves == LEAVES_THROWING))
        return g_strdup("throws");
    return g_strdup_printf(is_known(callee) ? "calls `%s`, which cannot be undone"
                                            : "calls `%s`, which is not defined in this file",
                           ir_name(callee));
}

bool distil_is_opaque(LLVMValueRef function)
{
    const LibraryCall *entry = library_lookup(function);
    // Printing a std::string comes down to printing its characters.
    return entry && entry->state.access && !(entry->state.output && entry->arguments[1].extent.kind == EXTENT_OBJECT);
}
