// What the values in and below one loop are, in terms of the iteration's number and of what was fixed before the
// loop. An integer is a polynomial over atoms. A pointer is one or more places, each a base and an offset. Calls that
// were not inlined are followed in contexts.
//
// Some answers rest on what the loop writes, which in turn rests on them. The walk therefore goes in rounds
// (ir/footprint.h), each using what the last one learnt, until nothing changes.
#pragma once

#include "ir/poly.h"
#include "ir/program.h"
#include "ir/types.h"
#include "ir/values.h"

typedef struct Walk Walk;
typedef struct Context Context;
typedef struct Base Base;

// How long a value stays the same.
typedef enum { SPAN_LOOP, SPAN_ITERATION, SPAN_MOMENT } Span;

typedef struct {
    Context *context;
    LLVMValueRef value;
} Site;

// The loop's own blocks, or one function as it is called from one place.
struct Context {
    Context *parent; // NULL for the loop
    LLVMValueRef call;
    Cfg *cfg;
    GArray *callers;                       // Site: (parent, call), then the calls that come back to it by recursion
    bool repeats;                          // it may run several times in one iteration
    GHashTable *callees;                   // a call to a GPtrArray of Context
    GHashTable *numbers, *places, *truths; // this round's answers
    GHashTable *cycles;                    // a pointer that depends on itself to what earlier rounds found
};

typedef enum {
    FACT_NATURAL,  // at least zero
    FACT_IN_ARRAY, // the same, because an index stays inside its array
    FACT_NONZERO,
} FactKind;

// A list of things that hold.
typedef struct Fact {
    const Poly *poly;
    FactKind kind;
    const struct Fact *next;
} Fact;

typedef struct {
    Base *base;
    const Poly *offset; // in bytes
    gint64 field;       // the offset with every index taken as zero, which tells the member
    const Fact *bounds; // indices stay inside their arrays
} Place;

typedef enum {
    BASE_LOCAL,  // created by the iteration for itself
    BASE_OBJECT, // a variable in memory
    BASE_ENTRY,  // where a pointer points as the loop starts
    BASE_CURSOR, // where a pointer that the loop moves irregularly points as an iteration starts
    BASE_LOADED, // where the pointer at `from` points
    BASE_OWNED,  // the elements of the container at `from`
    BASE_OPAQUE, // known only to points-to analysis
} BaseKind;

// An access as points-to analysis takes it.
typedef struct {
    Site site;
    LLVMValueRef pointer;
    guint64 bytes;
} Touch;

// What was put into local storage: the value at `site`, or with `copy` the bytes that it points to.
typedef struct {
    Site site;
    gint64 offset, size; // the least offset, and the size; that is 0 unless both are known exactly
    bool copy;
} Stored;

struct Base {
    BaseKind kind;
    Span span;
    Site site;             // the pointer itself
    const Cell *cell;      // OBJECT, ENTRY and CURSOR; NULL if it has no name
    Place from;            // LOADED and OWNED
    Touch source;          // LOADED and OWNED: the read of `from`
    const Type *container; // OWNED
    const Type *type;      // of what lies there
    bool clobbered;        // the loop may change the pointer at `from`
    GArray *stored;        // LOCAL: Stored
};

// Whether the iteration allocated it on the heap.
static inline bool base_is_fresh_block(const Base *base)
{
    return base->kind == BASE_LOCAL && ir_is_call(base->site.value);
}

typedef enum {
    ATOM_ITERATION, // the iteration's number, from 0
    ATOM_COUNT,     // an inner loop's, or a byte's within a long access
    ATOM_CURRENT,   // the loop's counter in this iteration; only for spelling
    ATOM_VALUE,     // the value at `site`
    ATOM_GROUP,     // stands for `left`, so that a stride such as n + 2 is one factor
    ATOM_QUOTIENT,  // of `left` and `right`
    ATOM_REMAINDER,
    ATOM_NATURAL, // `left`, or 0 if that is negative
    ATOM_SIZE,    // of the vector that owns `base`
    ATOM_ADDRESS, // of `base`
} AtomKind;

typedef struct {
    AtomId id;
    AtomKind kind;
    Span span;
    Site site;
    const Poly *left, *right;
    Base *base;
    guint depth;    // of the loop that changes it, through calls
    bool loaded;    // it comes from memory that differs between iterations
    bool irregular; // it is no polynomial, quotient, minimum or maximum of counters
    bool counts;    // a loop around this one changes it, so it is an index rather than a stride
    bool steps;     // a loop's counter advances by it, so it is a stride within a dimension
    const Fact *facts;
    unsigned unsigned_width; // QUOTIENT and REMAINDER: the bits of an unsigned division of data; else 0
} Atom;

// Marks the same atom in another iteration.
#define ATOM_OTHER (1U << 30)

struct Walk {
    Program *program;
    const LoopCopy *copy;
    Algebra *algebra;
    Context *root;
    AtomId iteration;
    GPtrArray *contexts, *atoms, *bases;
    GHashTable *shared;          // the keys of atoms, bases and facts
    GPtrArray *owned;            // freed with the walk
    GPtrArray *provisional;      // arrays of places that stood in for an answer in this round
    GArray *writes;              // Touch: to shared storage, as far as known
    GHashTable *answers;         // of earlier dependence tests, by their question's bytes
    LLVMValueRef ends_on_cursor; // the header's phi, if the loop ends when that pointer reaches a fixed value
    bool changed;                // another round is needed
};

Walk *walk_new(Program *program, const LoopCopy *copy);
void walk_free(Walk *walk);
// Forgets this round's answers.
void walk_next_round(Walk *walk);
// Zeroed memory that goes with the walk.
void *walk_allocate(Walk *walk, gsize bytes);

// The contexts (Context) of the functions with bodies that a call may run, or that a library call may call back.
const GPtrArray *walk_callees(Walk *walk, Site call);
CfgBlock *site_block(Site site);
Site site_operand(Site site, unsigned index);
// The call that leads to the site's context. For the loop's own, its context is NULL.
Site site_caller(Site site);
// The site itself if it lies in `context`, or else the call there that leads to it. Its context is NULL if none does.
Site site_in(Site site, const Context *context);
// Whether the value is computed before the loop.
bool site_is_outside(const Walk *walk, Site site);
// Whether it is a phi of the loop's own header.
bool site_is_own_phi(const Walk *walk, Site site);
// The span of a value of which only its position is known.
Span site_span(const Walk *walk, Site site);
guint site_depth(const Walk *walk, Site site);
// Frames from the loop's own function down to the instruction.
GArray *site_stack(const Walk *walk, Site site);

// What makes an atom or a base the same as another.
typedef struct {
    gintptr kind, variant;
    const void *parts[3];
} Key;

// Returns the atom with that key. If there is none it is made from `model`, and *fresh is set.
Atom *walk_atom(Walk *walk, Key key, Atom model, bool *fresh);
Base *walk_base(Walk *walk, Key key, Base model);
// Ignores ATOM_OTHER.
Atom *walk_find_atom(const Walk *walk, AtomId id);
// Equal lists are the same pointer. A NULL `poly` adds nothing.
const Fact *walk_fact(Walk *walk, const Poly *poly, FactKind kind, const Fact *next);

// Equal for touches that may overlap the same others.
char *touch_kind(const Walk *walk, Touch touch);
// By points-to sets and by type.
bool touch_may_overlap(const Walk *walk, Touch a, Touch b);

// What the atoms of a polynomial have in common: the shortest span, the greatest depth, and their flags.
Atom walk_summary(const Walk *walk, const Poly *poly);
