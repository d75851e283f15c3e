// Visible ways for another input to break a loop, and the run-time checks that close them.
#pragma once

#include "model/storage.h"

typedef enum {
    GUARD_CONDITION, // `condition` is true
    GUARD_APART,     // the ranges `first` and `second` do not overlap
    GUARD_DISTINCT,  // `key` differs between any two iterations
} GuardKind;

// Pointer expressions: the first element, and one past the last.
typedef struct {
    char *begin, *end;
} GuardRange;

// Every text is an expression in the loop's language, free of side effects, and valid provided that the loop makes at
// least one iteration. In `key` and `key_bytes` the loop's counter means its value in each iteration; elsewhere it
// means its start value. A guard may rest on the loop's other guards.
typedef struct {
    GuardKind kind;
    char *condition;
    GuardRange first, second;
    bool or_same;    // GUARD_APART: ranges that begin at the same address will do too
    char *key;       // an integer, or a pointer if `key_bytes` is set
    char *key_bytes; // how many bytes from each pointer must be apart; none if it is not positive
} Guard;

typedef enum {
    HAZARD_UNTRIED, // code that never ran would write shared state or print
    HAZARD_EXIT,    // code that never ran would throw or jump out
    HAZARD_INDEX,   // an address depends on data
    HAZARD_OVERLAP, // two ranges could overlap
    HAZARD_CALL,    // a call's effects are unknown
    HAZARD_PACKED,  // neighbouring elements share a word
} HazardKind;

// A hazard is closed by its guard, or by a move that keeps both of its accesses in their original order.
typedef struct {
    HazardKind kind;
    Storage *storage; // borrowed from the loop; NULL for exits and unknown calls
    Access *first;
    Access *second; // may be NULL
    char *message;
    char *advice; // the extra input or the edit that would settle it
    Guard *guard; // NULL while the hazard is open
} Hazard;

#define ADVICE_UNTRIED "add a workload that runs this code"

Guard *guard_new(GuardKind kind);
// Takes `condition`.
Guard *guard_of_condition(char *condition);
Guard *guard_copy(const Guard *guard);
void guard_free(Guard *guard);
// One line for people; equal guards have equal texts.
char *guard_text(const Guard *guard);
Hazard *hazard_copy(const Hazard *hazard, Storage *storage);
void hazard_free(Hazard *hazard);
const char *hazard_kind_name(HazardKind kind);
