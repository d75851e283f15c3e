// A small syntax tree of the user's files, free of libclang. Implicit conversions are left out, parentheses are kept,
// and overloaded operators look like built-in ones. Everything here belongs to the `Sources` that parsed it, and all
// strings are interned.
#pragma once

#include "model/storage.h"

typedef struct SourceFile SourceFile;
typedef struct Node Node;

// Byte offsets in a file; `end` is one past the last.
typedef struct {
    guint begin, end;
} Span;

typedef enum {
    TYPE_OTHER,
    TYPE_VOID,
    TYPE_INTEGER, // bool, characters and enums too
    TYPE_FLOAT,
    TYPE_POINTER,
    TYPE_ARRAY,
    TYPE_RECORD,
    TYPE_FUNCTION,
    TYPE_DEPENDENT, // on a template's parameter
} TypeKind;

// A reference is described as what it refers to, with `reference` set.
typedef struct Type Type;
struct Type {
    TypeKind kind;
    const char *spelling;  // as the source has it, without a top-level const or `&`
    const char *canonical; // likewise, with typedefs resolved
    const Type *element;   // of a pointer or an array
    gint64 size;           // in bytes; -1 if it is not a constant
    gint64 count;          // of an array; -1 if it is not a constant
    bool reference, constant, is_volatile, is_unsigned, is_bool, is_enum;
    bool plain;        // may be copied as bytes
    bool copyable;     // plain, or a class with a usable copy constructor as far as can be seen
    bool fixed_member; // it holds a constant or a reference, and so cannot be assigned
};

typedef enum { DECL_VARIABLE, DECL_PARAMETER, DECL_FIELD, DECL_FUNCTION, DECL_CONSTANT, DECL_OTHER } DeclKind;
typedef enum {
    SCOPE_LOCAL,  // automatic storage
    SCOPE_STATIC, // a function's static variable
    SCOPE_GLOBAL, // file or namespace scope, and static members
    SCOPE_MEMBER, // fields and non-static methods
} DeclScope;

// One for each entity, however often it is declared and in however many units, so pointers may be compared.
typedef struct {
    DeclKind kind;
    DeclScope scope;
    const char *name;
    const char *owner; // the type of the class that it is a member of, or NULL
    const Type *type;  // for a function, its result
    Location where;    // of its name
    Node *node;        // its definition, else its first declaration; NULL outside the project
    GPtrArray *nodes;  // Node: all its declarations in the units parsed so far
    bool internal;     // not visible to other units
    bool defined;      // `node` is its definition
    bool per_thread, is_virtual, const_method, variadic, hidden, bit_field;
} Decl;

// Children are in source order. A part that is absent is a NODE_EMPTY, so positions are fixed.
typedef enum {
    NODE_OTHER,
    NODE_EMPTY,
    NODE_FILE,
    NODE_NAMESPACE,
    NODE_RECORD,      // members
    NODE_FUNCTION,    // `decl`; parameters (NODE_VARIABLE), member initializers, then the body if it has one
    NODE_VARIABLE,    // `decl`: a variable, parameter or field; array bounds, then the initializer if `initialized`
    NODE_DECLARATION, // a statement; NODE_VARIABLEs
    NODE_BLOCK,
    NODE_IF,        // condition, then, else
    NODE_FOR,       // init, condition, step, body
    NODE_RANGE_FOR, // variable, range, body
    NODE_WHILE,     // condition, body
    NODE_DO,        // body, condition
    NODE_SWITCH,    // condition, body
    NODE_CASE,      // `default` too; the statement is last
    NODE_LABEL,     // `name`; statement
    NODE_GOTO,      // `name`
    NODE_BREAK,
    NODE_CONTINUE,
    NODE_RETURN, // value, if any
    NODE_TRY,
    NODE_NAME,        // `name`, `decl` (NULL if it depends on a template)
    NODE_MEMBER,      // `name`, `decl`, `op` "." or "->"; object, an `implicit` NODE_THIS for a bare member
    NODE_THIS,        //
    NODE_INDEX,       // base, index
    NODE_CALL,        // `name`, `decl` (NULL if indirect); callee (NODE_MEMBER for a method), arguments
    NODE_CONSTRUCT,   // arguments
    NODE_UNARY,       // `op`, `postfix`; operand
    NODE_BINARY,      // `op`, the comma too; left, right
    NODE_ASSIGN,      // `op` "=", "+=", ...; target, value
    NODE_CONDITIONAL, // condition, then, else
    NODE_CAST,        // operand
    NODE_PAREN,       // inner
    NODE_LITERAL,
    NODE_SIZEOF,
    NODE_LIST,   // a braced initializer
    NODE_LAMBDA, // captures, parameters, body
    NODE_NEW,
    NODE_DELETE,
    NODE_THROW,
} NodeKind;

struct Node {
    NodeKind kind;
    SourceFile *file;
    Span span;      // widened to whole macro uses; an expression used as a statement excludes its `;`
    Location where; // of span.begin
    guint anchor;   // the offset that debug information gives: the operator, the member's name, or span.begin
    Node *parent;
    GPtrArray *children; // Node
    const char *op, *name;
    const Type *type; // never NULL
    Decl *decl;       // what it declares or names; for an overloaded operator, the function
    gint64 value;     // if `has_value`: an integer constant expression
    bool has_value, postfix, implicit, initialized, overloaded;
    bool converted;   // an implicit conversion takes its value, or makes it const
    bool hides_call;  // a constructor or a conversion function converts it
    bool effect_free; // a call that analysis has shown to write nothing
    bool attributed;  // a variable with an attribute, such as `cleanup`
    bool in_macro;    // comes from a macro's definition or arguments: `span` is the whole use, not its own text
};

static inline Node *node_child(const Node *node, guint index)
{
    return index < node->children->len ? g_ptr_array_index(node->children, index) : NULL;
}

static inline bool span_contains(Span outer, Span inner)
{
    return outer.begin <= inner.begin && inner.end <= outer.end;
}

// The last child: a loop's body (not for NODE_DO), a function's body, a variable's initializer. NULL if none.
Node *node_last(const Node *node);
Node *node_loop_body(const Node *loop);
bool node_is_loop(const Node *node);
bool node_is_expression(const Node *node);
bool node_is(const Node *node, NodeKind kind, const char *op);
// Without the parentheses around it; `node_bare` also drops casts.
Node *node_unwrap(const Node *node);
Node *node_bare(const Node *node);
// What takes the expression's value: its parent, past any parentheses.
Node *node_user(const Node *expression);
// The nearest ancestor of that kind, or NULL.
Node *node_enclosing(const Node *node, NodeKind kind);
bool node_inside(const Node *node, const Node *ancestor);
// `node` and all below it, parents first. The array borrows the nodes.
GPtrArray *node_descendants(const Node *node);
char *node_text(const Node *node);
// The text, in parentheses unless it binds as tightly as a name.
char *node_operand_text(const Node *node);
// A statement's whole extent, its closing `;` included.
Span node_statement_span(const Node *statement);
// The statement that `node` is part of: the nearest node, itself included, that stands where a statement does.
Node *node_statement(const Node *node);
// Whether two expressions are the same but for parentheses and layout.
bool node_equal(const Node *a, const Node *b);

// The variable, or the member of `this`, that the expression is; otherwise NULL.
Decl *node_variable(const Node *expression);
// The variable or member of `this` that an lvalue starts from: `grid` in `grid->cells[i].mass`. May be NULL.
Decl *node_root(const Node *lvalue);
// The widest lvalue that `node` is the start of: from `grid`, all of `grid->cells[i].mass`.
Node *node_widen(const Node *node);
// The NODE_NAMEs and NODE_MEMBERs below `node` that name `decl`. The array borrows them.
GPtrArray *node_uses(const Node *node, const Decl *decl);
bool node_mentions(const Node *node, const Decl *decl);
// Whether this very expression is assigned, incremented or decremented.
bool node_is_written(const Node *expression);
// Whether this very lvalue is handed on so that other code could write it: by address, or to a reference that is not
// const.
bool node_lends(const Node *lvalue);
// Whether the text below `node` assigns to `decl` itself, or takes its address.
bool node_changes(const Node *node, const Decl *decl);
// No assignment, increment, allocation, or call other than to well-known pure functions such as size() or sqrt().
bool node_is_pure(const Node *expression);
// Whether `node` is evaluated exactly once each time `ancestor` is, jumps aside.
bool node_unconditional(const Node *node, const Node *ancestor);
// Whether `expression` is pure, and the text below `scope` changes none of its variables.
bool node_invariant(const Node *expression, const Node *scope);
bool node_covers(const Node *node, Location where);
// Whether the access with that stack (Frame) is made by the node's text, or by something that it calls.
bool node_leads_to(const Node *node, const GArray *stack);
bool decl_inside(const Decl *decl, const Node *node);
// The variable or member of `this` that the text below `node` calls `name` and that is declared outside it, or NULL.
Decl *node_find_outer(const Node *node, const char *name);
// The `break`, `continue`, `return` and `goto` statements that leave the loop's body. The array borrows them.
GPtrArray *node_loop_jumps(const Node *loop);
// A declaration of `name`, such as "double (*name)[3]". NULL if the type cannot be spelled.
char *type_declare(const Type *type, const char *name);
// An indented outline, for tests.
char *node_dump(const Node *node);
