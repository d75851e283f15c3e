// The source's types and variables, read from debug information, so that an address can be told as a path.
#pragma once

#include "ir/module.h"
#include "model/path.h"

typedef enum {
    TYPE_OTHER, // unions, complex numbers, functions: never looked into
    TYPE_INTEGER,
    TYPE_ENUM,
    TYPE_FLOAT,
    TYPE_POINTER, // iterators of std::vector and std::string too
    TYPE_REFERENCE,
    TYPE_ARRAY, // std::array too
    TYPE_RECORD,
    TYPE_VECTOR, // std::vector: three pointers into one block that it owns
    TYPE_BITS,   // std::vector<bool>
    TYPE_OWNER,  // std::string, std::valarray and std::unique_ptr: one pointer to a block that it owns
    TYPE_NODES,  // maps, sets, lists and deques: many blocks, linked
} TypeKind;

typedef struct Type Type;

typedef struct {
    const char *name;
    guint64 offset, size; // in bytes; a bit-field has those of the bytes that it lies in
    const Type *type;
    const char *keeper; // the class whose members alone may name it; NULL if it is public
    bool bit_field;
} Member;

// Strings are interned. Wherever a type is expected, NULL stands for void or unknown.
struct Type {
    TypeKind kind;
    const char *name;
    guint64 size;        // 0 if not a constant
    const Type *element; // what it points to, or holds
    guint64 count;       // TYPE_ARRAY; 0 if not a constant
    bool iterator;       // TYPE_POINTER
    bool only_links;     // TYPE_NODES: every pointer in its blocks leads to a block that it owns
    GArray *members;     // TYPE_RECORD: Member, those of base classes included
};

typedef struct Variable {
    RootKind kind;
    const char *name; // qualified by its namespaces and classes
    const Type *type;
    Location declared;
} Variable;

// Owns every Type and Variable that it returns.
typedef struct Types Types;

Types *types_new(const IrModule *module);
void types_free(Types *types);

// For a DILocalVariable.
const Variable *types_local(Types *types, LLVMMetadataRef node);
// Never NULL: without debug information, the symbol stands in.
const Variable *types_global(Types *types, LLVMValueRef global);
// The variable that a call of llvm.dbg.declare describes, and its address; NULL for any other instruction.
const Variable *types_declared(Types *types, LLVMValueRef instruction, LLVMValueRef *address);

// Whether code in `subprogram` may name the member.
bool types_member_visible(const Types *types, const Member *member, LLVMMetadataRef subprogram);
// Whether `subprogram` has a local variable of that name.
bool types_has_local(const Types *types, LLVMMetadataRef subprogram, const char *name);

bool type_is_container(const Type *type);
// The member of a record that holds the byte at `offset`, or NULL.
const Member *type_member_at(const Type *record, guint64 offset);
