// Variables whose value in any iteration follows from that iteration's number.
#pragma once

#include "moves/region.h"

// Strings are interned.
typedef struct {
    const Decl *variable;
    const char *first;  // its value in the first iteration, as an operand
    const char *stride; // an operand; NULL for 1
    bool falls;
    bool fleeting; // `first` holds only until the loop starts
} Counter;

// Moves the header's init statement above SETUP, and the range of a range-for into a variable if it needs one.
void counter_hoist_init(Region *region);
// The loop's own counter; not for a range-for.
Counter *counter_of_header(Region *region);
// Another counter, which starts from the value that it has in SETUP.
Counter *counter_add(Region *region, const Decl *variable, const char *stride, bool falls);
Counter *counter_add_advance(Region *region, const Advance *advance);
// Its value in the first iteration, as an operand that stays valid.
const char *counter_first(Region *region, Counter *counter);
// Its value after `count` iterations; `count` is an operand.
char *counter_value(Region *region, Counter *counter, const char *count);
// Whether the value that the loop leaves in the variable may be read.
bool counter_read_later(const Site *site, const Decl *variable);
// Gives the variable the value that the original loop leaves in it, if that may be read.
void counter_finish(Region *region, Counter *counter);
// The declaration of a range-for's variable for iteration `index`.
char *counter_range_variable(const Region *region, const char *index);
// A condition for the loop making at least one iteration, valid from SETUP on.
char *counter_entered(const Region *region);
// Whether evaluating it reads memory or divides, which may fail where the original loop would not have got to it.
bool counter_header_may_fail(const LoopHeader *header);
// Likewise for an expression from the facts, which holds no macro.
bool counter_text_may_fail(const char *expression);
