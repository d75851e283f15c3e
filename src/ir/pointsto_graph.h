// The solver behind points-to analysis. A node is a growing set of targets. A rule hangs on a node and is applied to
// each of its targets once. Memory is a list of cells in each object; a load listens to the cells that it overlaps.
#pragma once

#include "ir/pointsto_place.h"

#include <llvm-c/Core.h>

typedef struct Graph Graph;

typedef enum {
    OBJECT_VARIABLE, // a global or an alloca
    OBJECT_BLOCK,    // made by a call
    OBJECT_COPY,     // a byval parameter, or the bytes that a memcpy has in flight
    OBJECT_FUNCTION,
    OBJECT_LIBRARY,  // argv, variadic arguments, and what the library keeps for itself
    OBJECT_UNKNOWN,  // stands for all storage outside the module, and for every object that has escaped
    OBJECT_DISTANCE, // no storage: marks an integer that is the difference of two pointers
} ObjectKind;

typedef struct {
    guint id;
    ObjectKind kind;
    LLVMValueRef value; // what makes it; may be NULL
    const char *label;  // in place of `value`
    gint64 size;        // 0 if unknown
    bool heap;          // from malloc or new
    bool flat;          // an array of plain numbers, whose rows are not told apart
    bool constant;
    bool escaped;
    guint places;         // private
    GPtrArray *cells;     // Cell: those that hold something
    GPtrArray *listeners; // private
} Object;

// Interned: equal targets are the same pointer.
typedef struct {
    Object *object;
    Place place;
    guint id;
    bool sentinel; // the header of a std::map or std::list, which poses as a node
    GSList *cells; // private
} Target;

typedef struct {
    GPtrArray *targets; // Target, in order of arrival
    GHashTable *members;
    GArray *rules;
    guint targets_done, rules_done;
    bool queued, has_unknown;
} Node;

typedef struct {
    Object *object;
    Area area;
    Node *held;   // all that is stored in exactly this area
    Node *loaded; // all that a load of this area can see
    bool listed;
} Cell;

typedef struct {
    guint64 steps;
    guint places;  // told apart in one object; any further pointer into it may point anywhere in it
    guint targets; // kept in one set; any further target escapes, and the unknown object stands in for it
} Effort;

typedef struct Rule Rule;
struct Rule {
    void (*apply)(Graph *graph, const Rule *rule, Target *target);
    Node *node;
    gint64 number;
    void *data;
};

Graph *graph_new(Effort effort);
void graph_free(Graph *graph);
// The set that holds only the unknown object, and the set of all that has escaped.
Node *graph_unknown(const Graph *graph);
Node *graph_escaped(const Graph *graph);
// Zeroed memory that lives as long as the graph.
void *graph_allocate(Graph *graph, size_t size);
Object *graph_object(Graph *graph, ObjectKind kind, LLVMValueRef value);
Target *graph_target(Graph *graph, Object *object, Place place);
Node *graph_node(Graph *graph);
Node *graph_node_of(Graph *graph, Target *target);

// From here on a NULL node is an empty set, and `bytes` is 0 for an unknown length.
void graph_add(Graph *graph, Node *node, Target *target);
void graph_rule(Graph *graph, Node *node, Rule rule);
void graph_flow(Graph *graph, Node *from, Node *to);
void graph_load(Graph *graph, Node *address, gint64 bytes, Node *to);
void graph_store(Graph *graph, Node *address, gint64 bytes, Node *from);
// Returns the set of all that is copied.
Node *graph_copy(Graph *graph, Node *source, Node *destination, gint64 bytes);
// The targets of `from`, moved by unknown multiples of `step`.
Node *graph_slide(Graph *graph, Node *from, gint64 step);

// Applies rules until none is left to apply, or the budget is spent. Returns whether there was anything to do.
bool graph_solve(Graph *graph);
void graph_spend(Graph *graph, guint64 steps);
bool graph_exhausted(const Graph *graph);
