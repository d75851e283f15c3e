// Turns the functions that a run can reach into the solver's rules. pointsto_build.c does instructions and constants,
// pointsto_call.c does calls, and pointsto_library.c does calls that the library table describes.
#pragma once

#include "ir/library.h"
#include "ir/module.h"
#include "ir/pointsto_graph.h"

enum { POINTER_BYTES = 8 };
// With POINTSTO_OWNED: the object owns only the same number of bytes wherever its links lead.
#define POINTSTO_LINKED (G_GUINT64_CONSTANT(1) << 62)

// One analysed copy of a function. A wrapper of malloc gets one for each call, and any other function a single one.
typedef struct Instance Instance;
struct Instance {
    LLVMValueRef function;
    LLVMValueRef outermost_call; // for a wrapper's copy: the call that led to it from a shared instance
    GHashTable *nodes;           // by value
    Node *result;
    Node *variadic; // points to the variadic arguments
};

// An instruction that reads or writes memory by itself.
typedef struct {
    LLVMValueRef instruction;
    Node *address;
    guint64 bytes; // as for pointsto_may_overlap
    Node *stored;  // what a write may put there
} MemoryUse;

typedef struct {
    GPtrArray *functions;
    bool unknown;
} Callees;

typedef struct {
    Graph *graph;
    LLVMModuleRef module;
    LLVMTargetDataRef layout;
    GHashTable *constants;           // Node by value
    GHashTable *instances;           // by function, a GPtrArray of all its instances
    GHashTable *shared;              // by function, the instance that is no wrapper's copy
    GHashTable *wrappers;            // by function, its size with the wrappers that it calls; 0 if it is none
    GHashTable *library;             // by name, the Node that points to that storage
    GHashTable *callees, *callbacks; // Callees by call
    GArray *pending;                 // values whose nodes still lack their rules
    GArray *reads, *writes;          // MemoryUse
    guint copied_instructions;
    Node *unknown;  // points to the unknown object
    Node *escaped;  // all that code outside the module can reach
    Node *distance; // holds the mark of a difference of pointers
    Node *measured; // anywhere in the objects between which a difference was taken
} Builder;

// Builds and solves.
Builder *builder_new(LLVMModuleRef module, Effort effort);
void builder_free(Builder *builder);
// Catches up after builder_node was asked for a new value.
void builder_solve(Builder *builder);

// NULL if the value can never hold any part of a pointer. `instance` may be NULL for a constant.
Node *builder_node(Builder *builder, Instance *instance, LLVMValueRef value);
// A new copy if `outermost_call` is given, and otherwise the shared one.
Instance *builder_instance(Builder *builder, LLVMValueRef function, LLVMValueRef outermost_call);
// Points to the start of a new object.
Node *builder_object(Builder *builder, ObjectKind kind, LLVMValueRef value, Object **object);
// Points to storage of the library's that holds pointers to itself. Equal labels give the same; NULL gives a new one.
Node *builder_library_storage(Builder *builder, const char *label, LLVMValueRef value);
// Integer arithmetic: `to` may point anywhere in the objects of `from`.
void builder_compute(Builder *builder, Node *from, Node *to);
void builder_note(GArray *uses, LLVMValueRef instruction, Node *address, guint64 bytes, Node *stored);
gint64 builder_size(const Builder *builder, LLVMTypeRef type);

void builder_call(Builder *builder, Instance *instance, LLVMValueRef call);
// The entry for `call` in `callees` or `callbacks`, made if need be.
Callees *builder_callees(GHashTable *table, LLVMValueRef call);
// Code outside the module may call `function`.
void builder_expose(Builder *builder, LLVMValueRef function);
// `call` runs what `function` points to, with `arguments` for every parameter.
void builder_callback(Builder *builder, LLVMValueRef call, Node *function, Node *arguments);
void builder_library_call(Builder *builder, Instance *instance, LLVMValueRef instruction, const LibraryCall *entry);
// NULL if the call has no such argument, or it holds no pointer.
Node *builder_argument(Builder *builder, Instance *instance, LLVMValueRef call, int index);
