#include "ir/trace_access.h"

#include "base/each.h"
#include "ir/library.h"
#include "runtime/trace.h"

#include <string.h>

// The table's extents are upper bounds. That would not do here: a byte wrongly taken as written hides the dependence
// on its real writer. These lists say where the run can tell more.
static const char *const ends_at_zero[] = {
    "strnlen",         "strncmp", "strncasecmp",    "snprintf", "__snprintf_chk", "strftime", "vsnprintf",
    "__vsnprintf_chk", "fgets",   "fgets_unlocked", "getcwd",   "gethostname",    NULL};
static const char *const source_ends_at_zero[] = {"strncpy", "__strncpy_chk", NULL};
static const char *const returns_count[] = {"fread", "fread_unlocked", "__fread_chk", "read", "pread", "pread64", NULL};
static const char *const scans[] = {"scanf", "fscanf", "sscanf", NULL};

enum { STRING_LENGTH_OFFSET = 8 }; // in a std::string, after the pointer to its characters

typedef struct {
    const Instrumenter *in;
    LLVMValueRef call;
    const LibraryCall *entry;
    guint number;
} Call;

static LLVMValueRef site(const Instrumenter *in, guint number, TraceOperation operation)
{
    return instrument_u32(in, number * 4 + operation);
}

static LLVMValueRef as_size(const Instrumenter *in, LLVMValueRef value)
{
    return LLVMBuildIntCast2(in->builder, value, in->i64, true, "");
}

static LLVMValueRef size_of(const Instrumenter *in, LLVMTypeRef type)
{
    return instrument_u64(in, LLVMABISizeOfType(in->module->layout, type));
}

static void probe_value(const Instrumenter *in, guint number, TraceOperation operation, LLVMValueRef address,
                        LLVMValueRef value)
{
    if (LLVMGetPointerAddressSpace(LLVMTypeOf(address)))
        return;
    guint64 bytes = LLVMStoreSizeOfType(in->module->layout, LLVMTypeOf(value));
    if (bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8) {
        g_autofree char *name =
            g_strdup_printf("heddle_trace_%s%u", operation == TRACE_READ ? "read" : "write", (unsigned)bytes);
        PROBE(in, name, site(in, number, operation), address);
    } else {
        PROBE(in, "heddle_trace_range", site(in, number, operation), address, instrument_u64(in, bytes));
    }
}

// What scanf stores through one argument.
typedef struct {
    guint64 bytes;  // 0 for a string
    unsigned items; // the least result that shows it was stored
} Scanned;

static guint64 converted_bytes(char conversion, const char *width, const char *length)
{
    if (conversion == 'p' || *length == 'm')
        return 8;
    if (conversion == 's' || conversion == '[')
        return 0;
    if (conversion == 'c')
        return MAX(g_ascii_strtoull(width, NULL, 10), 1);
    if (*length == 'L' && strchr("aefg", g_ascii_tolower(conversion)))
        return 16;
    return *length == 'h' ? 3 - strlen(length) : *length ? 8 : 4;
}

// Without a conversion number `index` in the format, the first byte stands for the object.
static Scanned scanned_by(const char *format, unsigned index)
{
    unsigned seen = 0, items = 0;
    g_autoptr(GRegex) pattern =
        g_regex_new("%(\\*?)([0-9]*)(hh|h|ll|[lLjztm]|)(\\[\\^?.[^]]*]|.)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pattern, format, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        char conversion = parts[4][0];
        if (*parts[1] || conversion == '%')
            continue;
        items += conversion != 'n';
        if (seen++ == index)
            return (Scanned){converted_bytes(conversion, parts[2], parts[3]), items};
    }
    return (Scanned){1, index + 1};
}

static bool is_one_of(Call call, const char *const *names)
{
    const char *name = ir_name(ir_callee(call.call));
    return g_strv_contains(names, g_str_has_prefix(name, "__isoc") ? strrchr(name, '_') + 1 : name);
}

static LLVMValueRef argument(Call call, int index)
{
    return LLVMGetOperand(call.call, (unsigned)index);
}

static void probe_scanned(Call call, unsigned index)
{
    const Instrumenter *in = call.in;
    unsigned fixed = LLVMCountParamTypes(LLVMGetCalledFunctionType(call.call));
    const char *format = fixed && index >= fixed ? ir_constant_text(argument(call, (int)fixed - 1)) : NULL;
    Scanned scanned = scanned_by(format ? format : "", index - fixed);
    LLVMValueRef stored =
        LLVMBuildICmp(in->builder, LLVMIntSGE, as_size(in, call.call), instrument_u64(in, scanned.items), "");
    LLVMValueRef address =
        LLVMBuildSelect(in->builder, stored, argument(call, (int)index), LLVMConstNull(in->pointer), "");
    PROBE(in, scanned.bytes ? "heddle_trace_range" : "heddle_trace_string", site(in, call.number, TRACE_WRITE), address,
          instrument_u64(in, scanned.bytes ? scanned.bytes : G_MAXINT64));
}

static void probe_characters(Call call, TraceOperation operation, LLVMValueRef string)
{
    const Instrumenter *in = call.in;
    LLVMValueRef offset = instrument_u64(in, STRING_LENGTH_OFFSET);
    LLVMValueRef length =
        LLVMBuildLoad2(in->builder, in->i64, LLVMBuildGEP2(in->builder, in->i8, string, &offset, 1, ""), "");
    PROBE(in, "heddle_trace_range", site(in, call.number, operation),
          LLVMBuildLoad2(in->builder, in->pointer, string, ""), length);
}

// Where nothing is known, the first byte stands for the object.
static LLVMValueRef extent_bytes(Call call, LibraryExtent extent, bool returned)
{
    const Instrumenter *in = call.in;
    LLVMValueRef result = returned && is_one_of(call, returns_count) ? as_size(in, call.call) : NULL;
    switch (extent.kind) {
    case EXTENT_ARGUMENT: return result ? result : as_size(in, argument(call, extent.count));
    case EXTENT_PRODUCT:
        return LLVMBuildMul(in->builder, as_size(in, argument(call, extent.count)),
                            result ? result : as_size(in, argument(call, extent.factor)), "");
    case EXTENT_STRING: return instrument_u64(in, G_MAXINT64);
    default: return instrument_u64(in, MAX(extent.bytes, 1));
    }
}

static void probe_argument(Call call, unsigned index, TraceOperation operation)
{
    const Instrumenter *in = call.in;
    LibraryArgument effect = library_argument(call.entry, call.call, index);
    bool writes = operation == TRACE_WRITE;
    if (!(effect.access & (writes ? LIBRARY_WRITES : LIBRARY_READS)) || (int)index == call.entry->frees)
        return;
    if (writes && is_one_of(call, scans)) {
        probe_scanned(call, index);
        return;
    }
    LLVMValueRef address = argument(call, (int)index);
    // A null result, as from fgets at the end of a file, means that nothing was written.
    if (writes && call.entry->result == RESULT_ARGUMENT && call.entry->result_argument == (int)index &&
        LLVMTypeOf(call.call) == in->pointer)
        address = call.call;
    bool string = effect.extent.kind == EXTENT_STRING ||
                  (effect.extent.kind == EXTENT_ARGUMENT &&
                   (is_one_of(call, ends_at_zero) || (!writes && is_one_of(call, source_ends_at_zero))));
    PROBE(in, string ? "heddle_trace_string" : "heddle_trace_range", site(in, call.number, operation), address,
          extent_bytes(call, effect.extent, writes));
    // While a string is being constructed, its fields mean nothing yet.
    if (effect.extent.kind == EXTENT_OBJECT && effect.extent.shape == SHAPE_STRING &&
        (writes || !strstr(ir_name(ir_callee(call.call)), "_M_construct")))
        probe_characters(call, operation, address);
}

static bool has_own_allocator(const IrModule *module)
{
    for (const char *const *name = (const char *const[]){"malloc", "_Znwm", "_Znam", NULL}; *name; name++) {
        LLVMValueRef function = LLVMGetNamedFunction(module->llvm, *name);
        if (function && !LLVMIsDeclaration(function))
            return true;
    }
    return false;
}

// Freeing a block destroys its contents, as a write would. realloc reads them first.
static void probe_release(Call call)
{
    const Instrumenter *in = call.in;
    if (call.entry->frees == LIBRARY_NO_ARGUMENT || ir_calls(call.call, "__cxa_") || has_own_allocator(in->module))
        return;
    LLVMValueRef block = argument(call, call.entry->frees);
    if (call.entry->allocates)
        PROBE(in, "heddle_trace_block", site(in, call.number, TRACE_READ), block);
    PROBE(in, "heddle_trace_block", site(in, call.number, TRACE_WRITE), block);
}

// Reads come before the call, and writes after it.
static void probe_call(Call call)
{
    const Instrumenter *in = call.in;
    unsigned count = LLVMGetNumArgOperands(call.call);
    PROBE(in, "heddle_trace_call", site(in, call.number, TRACE_CALL));
    for (unsigned i = 0; i < count; i++) {
        LLVMTypeRef copied = ir_byval_type(call.call, i);
        if (copied)
            PROBE(in, "heddle_trace_range", site(in, call.number, TRACE_READ), argument(call, (int)i),
                  size_of(in, copied));
        else if (call.entry)
            probe_argument(call, i, TRACE_READ);
    }
    if (!call.entry)
        return;
    probe_release(call);
    instrument_after(in, call.call);
    for (unsigned i = 0; i < count; i++)
        probe_argument(call, i, TRACE_WRITE);
}

bool trace_can_watch(LLVMValueRef instruction)
{
    if (!ir_is_call(instruction))
        return LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction) || LLVMIsAAtomicRMWInst(instruction) ||
               LLVMIsAAtomicCmpXchgInst(instruction);
    for (unsigned i = 0, count = LLVMGetNumArgOperands(instruction); i < count; i++)
        if (ir_byval_type(instruction, i))
            return true;
    const LibraryCall *entry = library_lookup_call(instruction);
    if (entry)
        return entry->meaning != MEANS_MARKER && !library_is_pure(entry);
    LLVMValueRef callee = ir_callee(instruction);
    return callee && LLVMIsDeclaration(callee);
}

void trace_probe_access(const Instrumenter *in, LLVMValueRef instruction, guint number)
{
    LLVMPositionBuilderBefore(in->builder, instruction);
    if (ir_is_call(instruction)) {
        probe_call((Call){in, instruction, library_lookup_call(instruction), number});
    } else if (LLVMIsALoadInst(instruction)) {
        probe_value(in, number, TRACE_READ, LLVMGetOperand(instruction, 0), instruction);
    } else if (LLVMIsAStoreInst(instruction)) {
        probe_value(in, number, TRACE_WRITE, LLVMGetOperand(instruction, 1), LLVMGetOperand(instruction, 0));
    } else {
        probe_value(in, number, TRACE_READ, LLVMGetOperand(instruction, 0), LLVMGetOperand(instruction, 1));
        probe_value(in, number, TRACE_WRITE, LLVMGetOperand(instruction, 0), LLVMGetOperand(instruction, 1));
    }
}

// False only if every use is in plain sight, and none is watched.
static bool may_be_watched(LLVMValueRef pointer, GHashTable *watched)
{
    EACH_USE (use, pointer) {
        LLVMValueRef user = LLVMGetUser(use);
        bool plain = LLVMIsALoadInst(user) || LLVMIsAMemIntrinsic(user) || ir_calls(user, "llvm.lifetime.") ||
                     (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != pointer);
        if (LLVMIsAGetElementPtrInst(user) ? may_be_watched(user, watched)
                                           : !plain || g_hash_table_contains(watched, user))
            return true;
    }
    return false;
}

// Storage begins at each of its lifetime.start calls, or if it has none, where it is allocated.
static void probe_alloca(const Instrumenter *in, LLVMValueRef alloca)
{
    g_autoptr(GPtrArray) starts = g_ptr_array_new();
    EACH_USE (use, alloca)
        if (ir_calls(LLVMGetUser(use), "llvm.lifetime.start"))
            g_ptr_array_add(starts, LLVMGetUser(use));
    if (!starts->len)
        g_ptr_array_add(starts, alloca);
    EACH (struct LLVMOpaqueValue, start, starts) {
        instrument_after(in, start);
        LLVMValueRef count = as_size(in, LLVMGetOperand(alloca, 0));
        PROBE(in, "heddle_trace_fresh", alloca,
              LLVMBuildMul(in->builder, count, size_of(in, LLVMGetAllocatedType(alloca)), ""));
    }
}

// A variadic function's prologue spills its arguments into its frame, unseen.
static void probe_frame(const Instrumenter *in)
{
    LLVMValueRef low = instrument_call(in, in->pointer, "llvm.stacksave.p0", (LLVMValueRef[]){NULL});
    LLVMValueRef high =
        instrument_call(in, in->pointer, "llvm.frameaddress.p0", (LLVMValueRef[]){instrument_u32(in, 0), NULL});
    PROBE(in, "heddle_trace_fresh", low, LLVMBuildPtrDiff2(in->builder, in->i8, high, low, ""));
}

void trace_probe_storage(const Instrumenter *in, LLVMValueRef function, GHashTable *watched)
{
    EACH_BLOCK (block, function)
        EACH_INSTRUCTION (instruction, block)
            if (LLVMIsAAllocaInst(instruction) && may_be_watched(instruction, watched))
                probe_alloca(in, instruction);

    instrument_at_start(in, LLVMGetEntryBasicBlock(function));
    for (unsigned i = 0, count = LLVMCountParams(function); i < count; i++) {
        LLVMTypeRef copied = ir_byval_type(function, i);
        if (copied)
            PROBE(in, "heddle_trace_fresh", LLVMGetParam(function, i), size_of(in, copied));
    }
    if (LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function)))
        probe_frame(in);
}
