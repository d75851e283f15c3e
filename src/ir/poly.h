// Polynomials with integer factors over numbered atoms. They are immutable and shared, so equal ones are the same
// pointer. NULL means "not representable" (too many terms, too high a degree, or overflow), and every operation
// passes it on.
#pragma once

#include <glib.h>
#include <stdbool.h>

enum { POLY_DEGREE = 4, POLY_TERMS = 24 };

typedef guint32 AtomId; // never 0

typedef struct {
    gint64 factor;
    AtomId atoms[POLY_DEGREE]; // descending, then zeros
} Term;

typedef struct {
    gint64 constant;
    guint64 count;
    Term terms[]; // ordered by their atoms
} Poly;

// Owns every polynomial made with it.
typedef struct Algebra Algebra;

Algebra *algebra_new(void);
void algebra_free(Algebra *algebra);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Algebra, algebra_free)

const Poly *poly_constant(Algebra *algebra, gint64 value);
const Poly *poly_atom(Algebra *algebra, AtomId atom);
const Poly *poly_term(Algebra *algebra, Term term);
// a + scale * b
const Poly *poly_add_scaled(Algebra *algebra, const Poly *a, gint64 scale, const Poly *b);
const Poly *poly_add(Algebra *algebra, const Poly *a, const Poly *b);
const Poly *poly_subtract(Algebra *algebra, const Poly *a, const Poly *b);
const Poly *poly_shift(Algebra *algebra, const Poly *poly, gint64 by);
const Poly *poly_scale(Algebra *algebra, const Poly *poly, gint64 by);
const Poly *poly_multiply(Algebra *algebra, const Poly *a, const Poly *b);
const Poly *poly_without_constant(Algebra *algebra, const Poly *poly);

// poly = quotient * divisor + *rest, where the quotient takes the terms that `divisor` divides. The constant goes to
// the rest, unless the divisor has no atoms: then it is divided too, rounding down.
const Poly *poly_divide(Algebra *algebra, const Poly *poly, Term divisor, const Poly **rest);
// NULL unless `divisor` divides every factor and the constant.
const Poly *poly_divide_exactly(Algebra *algebra, const Poly *poly, gint64 divisor);
// What multiplies `atom`; *rest gets the terms without it.
const Poly *poly_factor_of(Algebra *algebra, const Poly *poly, AtomId atom, const Poly **rest);
// Replaces each atom by what `rename` returns for it.
const Poly *poly_rename(Algebra *algebra, const Poly *poly, AtomId (*rename)(AtomId atom, void *data), void *data);

bool poly_is_constant(const Poly *poly);
bool poly_mentions(const Poly *poly, AtomId atom);
// The greatest common divisor of the terms' factors; 0 for a constant.
gint64 poly_content(const Poly *poly);
bool term_mentions(const Term *term, AtomId atom);

gint64 integer_gcd(gint64 a, gint64 b);
// Rounds down; `divisor` is positive.
gint64 integer_floor(gint64 value, gint64 divisor);

// Declares `atom` for each occurrence of an atom. Leave it with `return`, not `break`.
// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name being declared.
#define EACH_ATOM(atom, poly)                                                                                          \
    for (AtomId atom##_at = 0, atom; atom##_at < (poly)->count * POLY_DEGREE; atom##_at++)                             \
        for (atom = (poly)->terms[atom##_at / POLY_DEGREE].atoms[atom##_at % POLY_DEGREE]; atom; atom = 0)
// NOLINTEND(bugprone-macro-parentheses)
