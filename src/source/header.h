// What a loop's header says about its iterations.
#pragma once

#include "source/source.h"

typedef enum {
    HEADER_INTEGER,
    HEADER_POINTER,
    HEADER_ITERATOR, // random access
    HEADER_RANGE,    // a range-for over an array or a random-access container
} HeaderKind;

// A variable that moves by a fixed amount once in every iteration.
typedef struct {
    Decl *variable;
    Node *update; // the `i++`, `p += stride` or `i = i - 2`
    Node *amount; // NULL for 1
    bool subtracts;
} Advance;

typedef struct {
    HeaderKind kind;
    Node *loop, *body;
    Node *range; // HEADER_RANGE, for which nothing below is set

    Advance counter;        // its update is in the step, the condition (`i-- > 0`), or ends a while loop's body
    Node *start;            // NULL if the header does not set the counter
    Node *bound;            // NULL for `while (n--)`, where it is 0. Unless the header is simple, its init may set it.
    const char *comparison; // "<", "<=", ">", ">=" or "!=", with the counter on the left; interned
    Node *tested;           // the counter's side of the condition, which may hold a cast or an offset: `i + 4`
    bool downward;
    bool declares;         // the header declares the counter
    bool steps_in_test;    // `i-- > 0`
    bool canonical;        // gcc and clang take it after `#pragma omp for` as it stands
    GPtrArray *other_init; // Node: the other expressions and NODE_VARIABLEs of the init statement
    GArray *others;        // Advance: the other parts of the step
} LoopHeader;

// NULL if the text does not fix the number of iterations at the start; `why` is then a phrase for the user.
LoopHeader *header_analyse(Node *loop, char **why);
void header_free(LoopHeader *header);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LoopHeader, header_free)

// From the loop's keyword to its closing parenthesis.
Span header_span(const Node *loop);
// Recognizes `v++`, `--v`, `v += n`, `v = v - n` and the like.
bool advance_parse(const Node *expression, Advance *advance);
// An expression for the number of iterations, valid if there is at least one. `start` is the text of the counter's
// first value; NULL takes it from the header.
char *header_trips(const LoopHeader *header, const char *start);
// An expression that is true if there is at least one iteration. `start` is as above.
char *header_entered(const LoopHeader *header, const char *start);
// Whether a canonical `for` can run the same counter, once the init statement is out of the way.
bool header_keeps_counter(const LoopHeader *header);
// Whether the header is canonical, or becomes so once it is respelled and loses its `others`.
bool header_is_simple(const LoopHeader *header);
// The counter's first value, as an operand of its own type; its name if the header does not set it.
char *header_start(const LoopHeader *header);
// How far the counter moves towards the bound in each iteration, as an operand; NULL for 1.
char *header_stride(const LoopHeader *header);
// How far the counter moves between two values, which are operands.
char *header_distance(const LoopHeader *header, const char *from, const char *to);
// Whether the loop's body changes `variable` by one Advance, once in every iteration.
bool advance_find(const Node *loop, const Decl *variable, Advance *advance);
// Whether adding n to a value of this type equals n increments.
bool type_jumps(const Type *type);
