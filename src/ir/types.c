#include "ir/types.h"

#include "ir/debug.h"
#include "ir/values.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

// DWARF's tags, and the operands of LLVM's debug nodes (DebugInfoMetadata.h).
enum {
    TAG_ARRAY = 0x01,
    TAG_CLASS = 0x02,
    TAG_ENUM = 0x04,
    TAG_MEMBER = 0x0d,
    TAG_POINTER = 0x0f,
    TAG_REFERENCE = 0x10,
    TAG_STRUCT = 0x13,
    TAG_TYPEDEF = 0x16,
    TAG_UNION = 0x17,
    TAG_INHERITANCE = 0x1c,
    TAG_BASE = 0x24,
    TAG_CONST = 0x26,
    TAG_VOLATILE = 0x35,
    TAG_RESTRICT = 0x37,
    TAG_RVALUE_REFERENCE = 0x42,
};
enum { SCOPE_PARENT = 1, SCOPE_NAME = 2, TYPE_BASE = 3, TYPE_ELEMENTS = 4, TYPE_PARAMETERS = 6, TYPE_IDENTIFIER = 7 };
enum { VARIABLE_NAME = 1, VARIABLE_TYPE = 3, PARAMETER_TYPE = 1, SUBPROGRAM_LOCALS = 7 };

struct Types {
    const IrModule *module;
    GHashTable *known; // a debug node or a global to its Type or Variable
    GPtrArray *types, *variables;
};

static void type_free(Type *type)
{
    if (type->members)
        g_array_unref(type->members);
    g_free(type);
}

Types *types_new(const IrModule *module)
{
    Types *types = g_new0(Types, 1);
    types->module = module;
    types->known = g_hash_table_new(NULL, NULL);
    types->types = g_ptr_array_new_with_free_func((GDestroyNotify)type_free);
    types->variables = g_ptr_array_new_with_free_func(g_free);
    return types;
}

void types_free(Types *types)
{
    g_hash_table_unref(types->known);
    g_ptr_array_unref(types->types);
    g_ptr_array_unref(types->variables);
    g_free(types);
}

static const char *interned(char *text)
{
    const char *result = g_intern_string(text);
    g_free(text);
    return result;
}

// The operands of a node, which may be NULL, as values.
static GPtrArray *operands_of(const Types *types, LLVMMetadataRef node)
{
    GPtrArray *operands = g_ptr_array_new();
    if (node) {
        LLVMValueRef value = LLVMMetadataAsValue(types->module->context, node);
        g_ptr_array_set_size(operands, (gint)LLVMGetMDNodeNumOperands(value));
        LLVMGetMDNodeOperands(value, (LLVMValueRef *)operands->pdata);
    }
    return operands;
}

static bool is_named_scope(LLVMMetadataRef scope)
{
    return scope && (LLVMGetMetadataKind(scope) == LLVMDINamespaceMetadataKind ||
                     LLVMGetMetadataKind(scope) == LLVMDICompositeTypeMetadataKind);
}

static const char *qualified(const Types *types, const char *name, LLVMMetadataRef scope)
{
    for (; name && is_named_scope(scope); scope = debug_operand(types->module, scope, SCOPE_PARENT)) {
        const char *outer = debug_string_operand(types->module, scope, SCOPE_NAME);
        if (outer && *outer && !g_str_equal(outer, "__cxx11"))
            name = interned(g_strconcat(outer, "::", name, NULL));
    }
    return name;
}

static const char *node_name(const Types *types, LLVMMetadataRef node)
{
    const char *name = debug_string_operand(types->module, node, SCOPE_NAME);
    return name && *name ? qualified(types, name, debug_operand(types->module, node, SCOPE_PARENT)) : NULL;
}

static Type *add_type(Types *types, LLVMMetadataRef node, TypeKind kind)
{
    Type *type = g_new0(Type, 1);
    type->kind = kind;
    g_ptr_array_add(types->types, type);
    if (node) {
        type->size = LLVMDITypeGetSizeInBits(node) / 8;
        type->name = node_name(types, node);
        g_hash_table_insert(types->known, node, type);
    }
    return type;
}

static const Type *read_type(Types *types, LLVMMetadataRef node);

static const Type *base_of(Types *types, LLVMMetadataRef node)
{
    return read_type(types, debug_operand(types->module, node, TYPE_BASE));
}

static const Type *read_array(Types *types, LLVMMetadataRef node)
{
    const Type *element = base_of(types, node);
    g_autoptr(GPtrArray) dimensions = operands_of(types, debug_operand(types->module, node, TYPE_ELEMENTS));
    for (guint i = dimensions->len; i-- > 0;) {
        g_autoptr(GPtrArray) range = operands_of(types, LLVMValueAsMetadata(dimensions->pdata[i]));
        LLVMValueRef count = range->pdata[0];
        Type *array = add_type(types, NULL, TYPE_ARRAY);
        array->element = element;
        array->count = count && LLVMIsAConstantInt(count) ? (guint64)MAX(LLVMConstIntGetSExtValue(count), 0) : 0;
        array->size = element ? array->count * element->size : 0;
        if (element && element->name && array->count) {
            int stem = (int)strcspn(element->name, "[");
            array->name = interned(g_strdup_printf("%.*s[%" G_GUINT64_FORMAT "]%s", stem, element->name, array->count,
                                                   element->name + stem));
        }
        element = array;
    }
    g_hash_table_insert(types->known, node, (void *)element);
    return element;
}

static const char *keeper_of(const Types *types, LLVMMetadataRef record, LLVMMetadataRef member)
{
    unsigned access = LLVMDITypeGetFlags(member) & LLVMDIFlagAccessibility;
    if (access == LLVMDIFlagPublic || (!access && LLVMGetDINodeTag(record) != TAG_CLASS))
        return NULL;
    const char *name = node_name(types, record);
    return name ? name : g_intern_static_string("");
}

// Whether an element of a record takes room in it: a base class, or a data member that is not static.
static bool is_part(LLVMMetadataRef element)
{
    return LLVMGetMetadataKind(element) == LLVMDIDerivedTypeMetadataKind &&
           (LLVMGetDINodeTag(element) == TAG_MEMBER || LLVMGetDINodeTag(element) == TAG_INHERITANCE) &&
           !(LLVMDITypeGetFlags(element) & LLVMDIFlagStaticMember);
}

// Base classes and anonymous structs lend their members.
static void read_members(Types *types, LLVMMetadataRef record, guint64 start, GArray *members)
{
    g_autoptr(GPtrArray) elements = operands_of(types, debug_operand(types->module, record, TYPE_ELEMENTS));
    for (guint i = 0; i < elements->len; i++) {
        LLVMMetadataRef node = LLVMValueAsMetadata(elements->pdata[i]);
        if (!is_part(node) || LLVMDITypeGetFlags(node) & LLVMDIFlagVirtual)
            continue;
        guint64 first = LLVMDITypeGetOffsetInBits(node), end = first + LLVMDITypeGetSizeInBits(node);
        const char *name = debug_string_operand(types->module, node, SCOPE_NAME);
        if (!name || !*name) {
            LLVMMetadataRef inner = debug_operand(types->module, node, TYPE_BASE);
            while (inner && LLVMGetDINodeTag(inner) == TAG_TYPEDEF)
                inner = debug_operand(types->module, inner, TYPE_BASE);
            if (inner && LLVMGetMetadataKind(inner) == LLVMDICompositeTypeMetadataKind)
                read_members(types, inner, start + first / 8, members);
            continue;
        }
        Member member = {.name = g_str_equal(name, "__this") ? g_intern_static_string("this") : name,
                         .offset = start + first / 8,
                         .size = (end + 7) / 8 - first / 8,
                         .type = base_of(types, node),
                         .keeper = keeper_of(types, record, node),
                         .bit_field = LLVMDITypeGetFlags(node) & LLVMDIFlagBitField};
        g_array_append_val(members, member);
    }
}

static TypeKind library_kind(const char *name)
{
    static const struct {
        const char *prefix;
        TypeKind kind;
    } table[] = {
        {"std::vector<bool,", TYPE_BITS},   {"std::vector<", TYPE_VECTOR},
        {"std::basic_string<", TYPE_OWNER}, {"std::valarray<", TYPE_OWNER},
        {"std::unique_ptr<", TYPE_OWNER},   {"std::map<", TYPE_NODES},
        {"std::multimap<", TYPE_NODES},     {"std::set<", TYPE_NODES},
        {"std::multiset<", TYPE_NODES},     {"std::unordered_", TYPE_NODES},
        {"std::list<", TYPE_NODES},         {"std::forward_list<", TYPE_NODES},
        {"std::deque<", TYPE_NODES},        {"std::array<", TYPE_ARRAY},
        {"std::complex<", TYPE_OTHER},      {"__gnu_cxx::__normal_iterator<", TYPE_POINTER},
    };
    for (gsize i = 0; name && i < G_N_ELEMENTS(table); i++)
        if (g_str_has_prefix(name, table[i].prefix))
            return table[i].kind;
    return TYPE_RECORD;
}

static LLVMMetadataRef template_argument(const Types *types, LLVMMetadataRef record, unsigned index)
{
    LLVMMetadataRef parameters = debug_operand(types->module, record, TYPE_PARAMETERS);
    return debug_operand(types->module, debug_operand(types->module, parameters, index), PARAMETER_TYPE);
}

static bool is_self_contained(const Types *types, LLVMMetadataRef node, GHashTable *seen);

static bool is_self_contained_record(const Types *types, LLVMMetadataRef record, GHashTable *seen)
{
    const char *name = node_name(types, record);
    TypeKind kind = library_kind(name);
    if (kind == TYPE_BITS || (kind == TYPE_OWNER && !g_str_has_prefix(name, "std::unique_ptr<")))
        return true;
    if (kind == TYPE_VECTOR || kind == TYPE_NODES) {
        bool maps = g_strstr_len(name, (gssize)strcspn(name, "<"), "map");
        return is_self_contained(types, template_argument(types, record, 0), seen) &&
               (!maps || is_self_contained(types, template_argument(types, record, 1), seen));
    }
    g_autoptr(GPtrArray) elements = operands_of(types, debug_operand(types->module, record, TYPE_ELEMENTS));
    for (guint i = 0; i < elements->len; i++) {
        LLVMMetadataRef node = LLVMValueAsMetadata(elements->pdata[i]);
        if (is_part(node) && !is_self_contained(types, debug_operand(types->module, node, TYPE_BASE), seen))
            return false;
    }
    return !(LLVMDITypeGetFlags(record) & LLVMDIFlagFwdDecl);
}

// Whether the only pointers in a value of that type are those of containers to their own blocks.
static bool is_self_contained(const Types *types, LLVMMetadataRef node, GHashTable *seen)
{
    if (!node || !g_hash_table_add(seen, node))
        return node != NULL;
    switch (LLVMGetDINodeTag(node)) {
    case TAG_BASE:
    case TAG_ENUM: return true;
    case TAG_CONST:
    case TAG_VOLATILE:
    case TAG_TYPEDEF:
    case TAG_ARRAY: return is_self_contained(types, debug_operand(types->module, node, TYPE_BASE), seen);
    case TAG_CLASS:
    case TAG_STRUCT:
    case TAG_UNION: return is_self_contained_record(types, node, seen);
    default: return false;
    }
}

static const Type *read_record(Types *types, LLVMMetadataRef node)
{
    Type *type = add_type(types, node, library_kind(node_name(types, node)));
    if (type->name && !debug_operand(types->module, node, TYPE_IDENTIFIER) && LLVMGetDINodeTag(node) == TAG_STRUCT)
        type->name = interned(g_strconcat("struct ", type->name, NULL));
    if (type->kind == TYPE_RECORD) {
        type->members = g_array_new(FALSE, FALSE, sizeof(Member));
        read_members(types, node, 0, type->members);
        return type;
    }
    if (type->kind == TYPE_NODES) {
        g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
        type->only_links = is_self_contained(types, node, seen);
    } else if (type->kind != TYPE_BITS) {
        type->element = read_type(types, template_argument(types, node, 0));
    }
    type->iterator = type->kind == TYPE_POINTER;
    bool open_array = type->kind == TYPE_OWNER && type->element && type->element->kind == TYPE_ARRAY;
    if (type->element && (type->iterator || open_array))
        type->element = type->element->element;
    if (type->kind == TYPE_ARRAY && type->element && type->element->size)
        type->count = type->size / type->element->size;
    return type;
}

static const Type *read_typedef(Types *types, LLVMMetadataRef node)
{
    Type *type = (Type *)base_of(types, node);
    const char *name = node_name(types, node);
    if (type && !type->name && name && !strstr(name, "::_"))
        type->name = name;
    return type;
}

static const Type *read_type(Types *types, LLVMMetadataRef node)
{
    const Type *known = node ? g_hash_table_lookup(types->known, node) : NULL;
    if (!node || known)
        return known;
    switch (LLVMGetDINodeTag(node)) {
    case TAG_CONST:
    case TAG_VOLATILE:
    case TAG_RESTRICT: return base_of(types, node);
    case TAG_TYPEDEF: return read_typedef(types, node);
    case TAG_ARRAY: return read_array(types, node);
    case TAG_CLASS:
    case TAG_STRUCT: return read_record(types, node);
    case TAG_ENUM: return add_type(types, node, TYPE_ENUM);
    case TAG_BASE: {
        Type *type = add_type(types, node, TYPE_INTEGER);
        if (type->name && strstr(type->name, "complex"))
            type->kind = TYPE_OTHER;
        else if (type->name && (strstr(type->name, "float") || strstr(type->name, "double")))
            type->kind = TYPE_FLOAT;
        return type;
    }
    case TAG_POINTER:
    case TAG_REFERENCE:
    case TAG_RVALUE_REFERENCE: {
        Type *type = add_type(types, node, LLVMGetDINodeTag(node) == TAG_POINTER ? TYPE_POINTER : TYPE_REFERENCE);
        type->size = LLVMPointerSize(types->module->layout);
        type->element = base_of(types, node);
        if (type->element && type->element->name && !strchr(type->element->name, '['))
            type->name = interned(g_strconcat(type->element->name, type->kind == TYPE_POINTER ? " *" : " &", NULL));
        return type;
    }
    default: return add_type(types, node, TYPE_OTHER);
    }
}

static Variable *add_variable(Types *types, void *key, LLVMMetadataRef node)
{
    Variable *variable = g_new0(Variable, 1);
    g_ptr_array_add(types->variables, variable);
    g_hash_table_insert(types->known, key, variable);
    if (node) {
        variable->name = debug_string_operand(types->module, node, VARIABLE_NAME);
        variable->type = read_type(types, debug_operand(types->module, node, VARIABLE_TYPE));
        variable->declared.file = debug_file(types->module, LLVMDIVariableGetFile(node));
        variable->declared.line = LLVMDIVariableGetLine(node);
    }
    return variable;
}

const Variable *types_local(Types *types, LLVMMetadataRef node)
{
    Variable *variable = g_hash_table_lookup(types->known, node);
    if (!variable) {
        variable = add_variable(types, node, node);
        if (!variable->name)
            variable->name = g_intern_static_string("__unnamed");
        variable->kind = g_str_equal(variable->name, "this")      ? ROOT_THIS
                         : g_str_has_prefix(variable->name, "__") ? ROOT_UNKNOWN
                                                                  : ROOT_LOCAL;
    }
    return variable;
}

static LLVMMetadataRef global_node(LLVMValueRef global)
{
    size_t count = 0;
    LLVMMetadataRef node = NULL;
    LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(global, &count);
    for (unsigned i = 0; i < count; i++) {
        LLVMMetadataRef entry = LLVMValueMetadataEntriesGetMetadata(entries, i);
        if (LLVMGetMetadataKind(entry) == LLVMDIGlobalVariableExpressionMetadataKind)
            node = LLVMDIGlobalVariableExpressionGetVariable(entry);
    }
    LLVMDisposeValueMetadataEntries(entries);
    return node;
}

const Variable *types_global(Types *types, LLVMValueRef global)
{
    Variable *variable = g_hash_table_lookup(types->known, global);
    if (variable)
        return variable;
    LLVMMetadataRef node = global_node(global);
    variable = add_variable(types, global, node);
    if (!variable->name) {
        variable->kind = ROOT_UNKNOWN;
        variable->name = g_intern_string(ir_name(global));
        return variable;
    }
    LLVMMetadataRef scope = LLVMDIVariableGetScope(node);
    bool local = scope && (LLVMGetMetadataKind(scope) == LLVMDISubprogramMetadataKind ||
                           LLVMGetMetadataKind(scope) == LLVMDILexicalBlockMetadataKind);
    variable->kind = local ? ROOT_STATIC : ROOT_GLOBAL;
    variable->name = qualified(types, variable->name, scope);
    return variable;
}

// An object that is returned or passed in the caller's memory is described by a slot that only holds its address.
static LLVMValueRef object_behind(LLVMValueRef slot)
{
    LLVMUseRef use = LLVMIsAAllocaInst(slot) ? LLVMGetFirstUse(slot) : NULL;
    LLVMValueRef store = use && !LLVMGetNextUse(use) ? LLVMIsAStoreInst(LLVMGetUser(use)) : NULL;
    LLVMValueRef address = store ? LLVMIsAArgument(LLVMGetOperand(store, 0)) : NULL;
    return address && LLVMTypeOf(address) == LLVMGetAllocatedType(slot) && value_is_pointer(address) ? address : slot;
}

const Variable *types_declared(Types *types, LLVMValueRef instruction, LLVMValueRef *address)
{
    if (!ir_calls(instruction, "llvm.dbg.declare") || LLVMGetMDNodeNumOperands(LLVMGetOperand(instruction, 0)) != 1)
        return NULL;
    LLVMGetMDNodeOperands(LLVMGetOperand(instruction, 0), address);
    const Variable *variable = types_local(types, LLVMValueAsMetadata(LLVMGetOperand(instruction, 1)));
    if (variable && variable->type && variable->type->kind != TYPE_POINTER)
        *address = object_behind(*address);
    return variable;
}

bool types_member_visible(const Types *types, const Member *member, LLVMMetadataRef subprogram)
{
    if (!member->keeper)
        return true;
    // Out through lambdas and nested classes.
    for (LLVMMetadataRef scope = subprogram; scope; scope = debug_operand(types->module, scope, SCOPE_PARENT)) {
        LLVMMetadataKind kind = LLVMGetMetadataKind(scope);
        if (kind == LLVMDIFileMetadataKind || kind == LLVMDICompileUnitMetadataKind)
            break;
        if (kind != LLVMDICompositeTypeMetadataKind)
            continue;
        const char *name = node_name(types, scope);
        if (g_str_equal(name ? name : "", member->keeper))
            return true;
    }
    return false;
}

bool types_has_local(const Types *types, LLVMMetadataRef subprogram, const char *name)
{
    g_autoptr(GPtrArray) locals = operands_of(types, debug_operand(types->module, subprogram, SUBPROGRAM_LOCALS));
    for (guint i = 0; i < locals->len; i++) {
        LLVMMetadataRef node = LLVMValueAsMetadata(locals->pdata[i]);
        if (LLVMGetMetadataKind(node) == LLVMDILocalVariableMetadataKind &&
            debug_string_operand(types->module, node, VARIABLE_NAME) == name)
            return true;
    }
    return false;
}

bool type_is_container(const Type *type)
{
    return type && type->kind >= TYPE_VECTOR;
}

const Member *type_member_at(const Type *record, guint64 offset)
{
    for (guint i = 0; i < record->members->len; i++) {
        const Member *member = &g_array_index(record->members, Member, i);
        bool flexible = !member->size && member->type && member->type->kind == TYPE_ARRAY;
        if (member->offset <= offset && (offset < member->offset + member->size || flexible))
            return member;
    }
    return NULL;
}
