// Types, from libclang's.
#include "source/parse.h"

#define DEEPEST_MEMBER 8

static TypeKind kind_of(CXType canonical)
{
    switch (canonical.kind) {
    case CXType_Void: return TYPE_VOID;
    case CXType_Enum: return TYPE_INTEGER;
    case CXType_Float:
    case CXType_Double:
    case CXType_LongDouble:
    case CXType_Float128: return TYPE_FLOAT;
    case CXType_Pointer: return TYPE_POINTER;
    case CXType_ConstantArray:
    case CXType_IncompleteArray:
    case CXType_VariableArray:
    case CXType_DependentSizedArray: return TYPE_ARRAY;
    case CXType_Record: return TYPE_RECORD;
    case CXType_FunctionProto:
    case CXType_FunctionNoProto: return TYPE_FUNCTION;
    case CXType_Dependent:
    case CXType_Unexposed:
    case CXType_Auto: return TYPE_DEPENDENT;
    default: return canonical.kind >= CXType_Bool && canonical.kind <= CXType_Int128 ? TYPE_INTEGER : TYPE_OTHER;
    }
}

typedef struct {
    unsigned depth;
    bool copy_constructor, destructor, forbidden;
} Copying;

static bool is_copyable(CXType type, unsigned depth);

static enum CXChildVisitResult note_member(CXCursor member, CXCursor parent G_GNUC_UNUSED, CXClientData data)
{
    Copying *copying = data;
    if (member.kind == CXCursor_Destructor) {
        copying->destructor = !clang_CXXMethod_isDefaulted(member);
    } else if (member.kind == CXCursor_CXXBaseSpecifier) {
        copying->forbidden |= !is_copyable(clang_getCursorType(member), copying->depth + 1);
    } else if (clang_CXXConstructor_isCopyConstructor(member)) {
        copying->copy_constructor = !clang_CXXMethod_isDefaulted(member);
        copying->forbidden |= clang_CXXMethod_isDeleted(member) || clang_getCXXAccessSpecifier(member) != CX_CXXPublic;
    }
    return CXChildVisit_Continue;
}

static enum CXVisitorResult note_field(CXCursor field, CXClientData data)
{
    Copying *copying = data;
    copying->forbidden |= !is_copyable(clang_getCursorType(field), copying->depth + 1);
    return CXVisit_Continue;
}

// A class with a destructor and the default copy constructor would release its resources twice.
static bool is_copyable(CXType type, unsigned depth)
{
    CXType canonical = clang_getCanonicalType(type);
    if (kind_of(canonical) == TYPE_ARRAY)
        return is_copyable(clang_getArrayElementType(canonical), depth);
    if (canonical.kind != CXType_Record)
        return true;
    const char *name = parse_string(clang_getTypeSpelling(clang_getUnqualifiedType(canonical)));
    if (g_str_has_prefix(name, "std::"))
        return !g_regex_match_simple("std::\\w*(_ptr|stream|mutex|atomic|thread|future|random_device)", name, 0, 0);
    CXCursor declaration = clang_getTypeDeclaration(canonical);
    CXCursor pattern = clang_getSpecializedCursorTemplate(declaration);
    Copying copying = {.depth = depth, .forbidden = depth > DEEPEST_MEMBER};
    if (!copying.forbidden)
        clang_visitChildren(clang_Cursor_isNull(pattern) ? declaration : pattern, note_member, &copying);
    if (!copying.forbidden && !copying.copy_constructor)
        clang_Type_visitFields(canonical, note_field, &copying);
    return !copying.forbidden && (copying.copy_constructor || !copying.destructor);
}

static bool has_fixed_member(CXType canonical);

static enum CXVisitorResult note_fixed_field(CXCursor field, CXClientData found)
{
    CXType type = clang_getCanonicalType(clang_getCursorType(field));
    *(bool *)found |= clang_isConstQualifiedType(type) || type.kind == CXType_LValueReference || has_fixed_member(type);
    return CXVisit_Continue;
}

// The standard library's classes define their own assignment.
static bool has_fixed_member(CXType canonical)
{
    if (kind_of(canonical) == TYPE_ARRAY)
        return has_fixed_member(clang_getCanonicalType(clang_getArrayElementType(canonical)));
    bool found = false;
    if (canonical.kind == CXType_Record &&
        !clang_Location_isInSystemHeader(clang_getCursorLocation(clang_getTypeDeclaration(canonical))))
        clang_Type_visitFields(canonical, note_fixed_field, &found);
    return found;
}

static const Type *element_of(Sources *sources, CXType written, TypeKind kind)
{
    CXType (*step)(CXType) = kind == TYPE_POINTER ? clang_getPointeeType : clang_getArrayElementType;
    CXType element = step(written);
    return parse_type(sources, element.kind == CXType_Invalid ? step(clang_getCanonicalType(written)) : element);
}

static void describe(Sources *sources, Type *type, CXType value)
{
    CXType canonical = clang_getCanonicalType(value);
    type->kind = kind_of(canonical);
    type->constant = clang_isConstQualifiedType(canonical);
    type->is_volatile = clang_isVolatileQualifiedType(canonical);
    type->spelling = parse_string(clang_getTypeSpelling(type->constant ? clang_getUnqualifiedType(value) : value));
    type->canonical = parse_string(clang_getTypeSpelling(clang_getUnqualifiedType(canonical)));
    type->is_unsigned = canonical.kind >= CXType_Bool && canonical.kind <= CXType_UInt128;
    type->is_bool = canonical.kind == CXType_Bool;
    type->is_enum = canonical.kind == CXType_Enum;
    if (type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY)
        type->element = element_of(sources, value, type->kind);
    if (canonical.kind == CXType_ConstantArray)
        type->count = clang_getArraySize(canonical);
    bool sized = type->kind != TYPE_VOID && type->kind != TYPE_FUNCTION && type->kind != TYPE_DEPENDENT &&
                 (type->kind != TYPE_OTHER || canonical.kind == CXType_Complex);
    if (sized)
        type->size = MAX(clang_Type_getSizeOf(canonical), -1);
    type->plain = type->kind == TYPE_ARRAY ? type->element->plain : sized && clang_isPODType(canonical);
    type->copyable = type->plain || is_copyable(canonical, 0);
    type->fixed_member = has_fixed_member(canonical);
}

const Type *parse_type(Sources *sources, CXType written)
{
    CXType canonical = clang_getCanonicalType(written);
    // Two files may each have their own `struct node`.
    CXFile home = NULL;
    clang_getExpansionLocation(clang_getCursorLocation(clang_getTypeDeclaration(canonical)), &home, NULL, NULL, NULL);
    char *key = g_strjoin("\n", parse_string(clang_getTypeSpelling(written)),
                          parse_string(clang_getTypeSpelling(canonical)), parse_string(clang_getFileName(home)), NULL);
    Type *type = g_hash_table_lookup(sources->types, key);
    if (type) {
        g_free(key);
        return type;
    }
    type = g_new(Type, 1);
    *type = (Type){.spelling = g_intern_string(""), .canonical = g_intern_string(""), .size = -1, .count = -1};
    g_hash_table_insert(sources->types, key, type);
    type->reference = canonical.kind == CXType_LValueReference || canonical.kind == CXType_RValueReference;
    if (written.kind != CXType_Invalid)
        describe(sources, type, clang_getNonReferenceType(written));
    return type;
}
