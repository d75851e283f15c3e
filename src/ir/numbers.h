// Values as polynomials. Arithmetic is taken not to wrap around, but for the large unsigned products of hashes.
#pragma once

#include "ir/symbolic.h"

// Never NULL. A pointer gives its address; a value that is no integer gives one atom.
const Poly *number_of(Walk *walk, Site site);
// An atom for a value of which nothing is known. `variant` tells apart several for one site.
const Poly *number_unknown(Walk *walk, Site site, int variant, Span span);
// An atom that runs from 0 up to `limit` - 1; without end if `limit` is NULL.
const Poly *number_count(Walk *walk, Site site, int variant, const Poly *limit);
// Keeps a stride that is a sum as one factor.
const Poly *number_product(Walk *walk, const Poly *a, const Poly *b);
// Rounds towards zero; NULL for a divisor that is a constant below 1.
const Poly *number_quotient(Walk *walk, const Poly *left, const Poly *right);
// The number, or 0 if it is negative.
const Poly *number_natural(Walk *walk, const Poly *number);
// The integer type of the variable or element that the polynomial is; NULL if it is anything else.
const Type *number_declared_type(Walk *walk, const Poly *poly);

// The number of the current iteration of the loop whose header holds `phi`.
const Poly *number_iteration(Walk *walk, Site phi);

// A select, or a phi that joins the two sides of a branch.
typedef struct {
    LLVMValueRef condition, if_true, if_false;
} Choice;

bool number_choice(const Cfg *cfg, LLVMValueRef value, Choice *choice);
