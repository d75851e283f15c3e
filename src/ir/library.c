#include "ir/library.h"

#include "ir/library_table.h"
#include "ir/module.h"

#include <string.h>

typedef struct {
    LibraryCall call;
    const LibraryRow *table;
} Record;

typedef struct {
    const char *pattern;
    const Record *record;
} Wildcard;

// Built once and kept. `by_name` also remembers what the wildcards gave, NULL included.
static GHashTable *by_name;
static GArray *wildcards;
G_LOCK_DEFINE_STATIC(by_name);

static void index_name(const char *name, const Record *record)
{
    if (strpbrk(name, "*?")) {
        Wildcard wildcard = {g_intern_string(name), record};
        g_array_append_val(wildcards, wildcard);
    } else if (!g_hash_table_contains(by_name, name)) {
        g_hash_table_insert(by_name, g_strdup(name), (gpointer)record);
    }
}

static void index_row(const LibraryRow *table, const LibraryRow *row)
{
    Record *record = g_new(Record, 1);
    *record = (Record){library_row_parse(row), table};
    g_auto(GStrv) names = g_strsplit(row->names, " ", -1);
    for (char **name = names; *name; name++) {
        if (**name)
            index_name(*name, record);
        for (const char *suffix = table == library_math_rows ? "fl" : ""; *suffix; suffix++) {
            g_autofree char *variant = g_strdup_printf("%s%c", *name, *suffix);
            index_name(variant, record);
        }
    }
}

static void index_tables(void)
{
    const LibraryRow *tables[] = {library_intrinsic_rows, library_math_rows,   library_c_rows,
                                  library_cxx_rows,       library_inline_rows, library_stream_rows};
    by_name = g_hash_table_new(g_str_hash, g_str_equal);
    wildcards = g_array_new(false, false, sizeof(Wildcard));
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const LibraryRow *row = tables[i]; row->names; row++)
            index_row(tables[i], row);
}

static const Record *match_wildcards(const char *name)
{
    for (guint i = 0; i < wildcards->len; i++) {
        const Wildcard *wildcard = &g_array_index(wildcards, Wildcard, i);
        if (g_pattern_match_simple(wildcard->pattern, name))
            return wildcard->record;
    }
    return NULL;
}

static const Record *find_record(const char *name)
{
    // glibc's headers redirect scanf and strtol to the versions of a language standard.
    if (g_str_has_prefix(name, "__isoc99_") || g_str_has_prefix(name, "__isoc23_"))
        name += strlen("__isoc99_");
    G_LOCK(by_name);
    if (!by_name)
        index_tables();
    gpointer record;
    if (!g_hash_table_lookup_extended(by_name, name, NULL, &record)) {
        record = (gpointer)match_wildcards(name);
        g_hash_table_insert(by_name, g_strdup(name), record);
    }
    G_UNLOCK(by_name);
    return record;
}

const LibraryCall *library_lookup_name(const char *name)
{
    const Record *record = find_record(name);
    return record ? &record->call : NULL;
}

static bool only_computes(LLVMValueRef function)
{
    LLVMAttributeRef memory = ir_function_attribute(function, "memory");
    LLVMTypeRef result = LLVMGetReturnType(LLVMGlobalGetValueType(function));
    return memory && LLVMGetEnumAttributeValue(memory) == 0 && LLVMGetTypeKind(result) != LLVMPointerTypeKind;
}

// A class that derives from a stream buffer refers to the type information of its base.
static bool has_own_stream_buffer(LLVMModuleRef module)
{
    return LLVMGetNamedGlobal(module, "_ZTISt15basic_streambufIcSt11char_traitsIcEE") ||
           LLVMGetNamedGlobal(module, "_ZTISt13basic_filebufIcSt11char_traitsIcEE") ||
           LLVMGetNamedGlobal(module, "_ZTINSt7__cxx1115basic_stringbufIcSt11char_traitsIcESaIcEEE");
}

const LibraryCall *library_lookup(LLVMValueRef function)
{
    if (!function || !LLVMIsAFunction(function))
        return NULL;
    bool has_body = !LLVMIsDeclaration(function);
    if (has_body && LLVMGetLinkage(function) != LLVMAvailableExternallyLinkage &&
        !g_str_has_prefix(ir_name(function), LIBRARY_TO_STRING))
        return NULL;
    const Record *record = find_record(ir_name(function));
    if (!record)
        return !has_body && only_computes(function) ? library_lookup_name("abs") : NULL;
    if (record->table == library_inline_rows && has_body)
        return NULL;
    if (record->table == library_stream_rows && has_own_stream_buffer(LLVMGetGlobalParent(function)))
        return NULL;
    return &record->call;
}

const LibraryCall *library_lookup_call(LLVMValueRef call)
{
    return ir_is_call(call) ? library_lookup(LLVMGetCalledValue(call)) : NULL;
}

// NULL if the call has no such argument, as can happen with an implicit declaration.
static LLVMValueRef argument_of(LLVMValueRef call, int index)
{
    return index >= 0 && (unsigned)index < LLVMGetNumArgOperands(call) ? LLVMGetOperand(call, (unsigned)index) : NULL;
}

// Whether a constant format has a %n, which stores through its argument.
static bool counts_characters(LLVMValueRef format)
{
    LLVMValueRef text = format && LLVMIsAGlobalVariable(format) ? LLVMGetInitializer(format) : NULL;
    if (!text || !LLVMIsAConstantDataArray(text) || !LLVMIsConstantString(text))
        return false;
    size_t length;
    const char *characters = LLVMGetAsString(text, &length);
    g_autofree char *copy = g_strndup(characters, length);
    for (const char *at = copy; (at = strchr(at, '%')); at += *at != '\0') {
        at += 1 + strspn(at + 1, "0123456789$#+-.*' hljzt");
        if (*at == 'n')
            return true;
    }
    return false;
}

LibraryArgument library_argument(const LibraryCall *entry, LLVMValueRef call, unsigned index)
{
    LLVMValueRef value = argument_of(call, (int)index);
    if (!value || LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMPointerTypeKind || LLVMIsAConstantPointerNull(value))
        return (LibraryArgument){0};
    if (ir_parameter_attribute(call, index, "byval"))
        return (LibraryArgument){.access = LIBRARY_READS};

    LibraryArgument argument = index < LIBRARY_MAX_ARGUMENTS ? entry->arguments[index] : entry->rest;
    if (!argument.access && ir_parameter_attribute(call, index, "sret"))
        return (LibraryArgument){.access = LIBRARY_WRITES};
    if ((int)index > entry->format && counts_characters(argument_of(call, entry->format)))
        return (LibraryArgument){.access = LIBRARY_UPDATES};
    // A reference tells the size of its object, but a stream's leaves out the virtual base.
    LLVMAttributeRef size = ir_parameter_attribute(call, index, "dereferenceable");
    if (size && argument.extent.kind == EXTENT_OBJECT && !argument.extent.bytes && argument.access == LIBRARY_READS)
        argument.extent.bytes = (unsigned)LLVMGetEnumAttributeValue(size);
    return argument;
}

static guint64 constant_argument(LLVMValueRef call, int index)
{
    LLVMValueRef value = argument_of(call, index);
    long long number = value && LLVMIsAConstantInt(value) ? LLVMConstIntGetSExtValue(value) : 0;
    return number > 0 ? (guint64)number : 0;
}

guint64 library_extent_bytes(LibraryExtent extent, LLVMValueRef call)
{
    guint64 product;
    switch (extent.kind) {
    case EXTENT_FIXED: return extent.bytes;
    case EXTENT_ARGUMENT: return constant_argument(call, extent.count);
    case EXTENT_PRODUCT:
        if (!g_uint64_checked_mul(&product, constant_argument(call, extent.count),
                                  constant_argument(call, extent.factor)))
            return 0;
        return product;
    default: return 0;
    }
}

// One step towards the variable that a stream comes from: `cout << a << b` hands the stream on, and a conversion to
// its base class adds an offset. NULL if there is no such step.
static LLVMValueRef stream_source(LLVMValueRef stream)
{
    const LibraryCall *entry = library_lookup_call(stream);
    if (entry)
        return entry->result == RESULT_ARGUMENT ? argument_of(stream, entry->result_argument) : NULL;
    bool derived = LLVMIsALoadInst(stream) || LLVMIsAGetElementPtrInst(stream) || LLVMIsAFreezeInst(stream);
    return derived ? LLVMGetOperand(stream, 0) : NULL;
}

static const char *stream_name(LLVMValueRef stream)
{
    static const struct {
        const char *symbol, *name;
    } standard[] = {{"stdin", "stdin"},      {"stdout", "stdout"},    {"stderr", "stderr"},   {"_ZSt3cin", "stdin"},
                    {"_ZSt4cout", "stdout"}, {"_ZSt4cerr", "stderr"}, {"_ZSt4clog", "stderr"}};
    enum { STANDARD_DESCRIPTORS = 3, LONGEST_CHAIN = 256 };

    if (stream && LLVMIsAConstantInt(stream) && LLVMConstIntGetZExtValue(stream) < STANDARD_DESCRIPTORS)
        return standard[LLVMConstIntGetZExtValue(stream)].name;
    for (int steps = 0; stream && !LLVMIsAGlobalVariable(stream) && steps < LONGEST_CHAIN; steps++)
        stream = stream_source(stream);
    for (size_t i = 0; stream && LLVMIsAGlobalVariable(stream) && i < G_N_ELEMENTS(standard); i++)
        if (LLVMIsDeclaration(stream) && g_str_equal(ir_name(stream), standard[i].symbol))
            return standard[i].name;
    return "a file";
}

const char *library_state_name(const LibraryCall *entry, LLVMValueRef call)
{
    if (!entry->state.access || entry->state.name)
        return entry->state.name;
    return g_intern_string(stream_name(argument_of(call, entry->state.stream)));
}

bool library_is_pure(const LibraryCall *entry)
{
    for (int i = 0; i < LIBRARY_MAX_ARGUMENTS; i++)
        if (entry->arguments[i].access)
            return false;
    bool synchronizes = entry->meaning == MEANS_ONCE || entry->meaning == MEANS_CATCH;
    return !entry->state.access && entry->leaves == LEAVES_RETURNING && !entry->may_throw && !entry->allocates &&
           entry->frees == LIBRARY_NO_ARGUMENT && entry->callback == LIBRARY_NO_ARGUMENT && !synchronizes;
}
