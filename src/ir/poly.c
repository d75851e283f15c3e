#include "ir/poly.h"

#include <stdlib.h>
#include <string.h>

// Far enough from the ends of gint64 that sums and negations of a few values are safe.
#define LARGEST_FACTOR (G_GINT64_CONSTANT(1) << 56)

struct Algebra {
    GHashTable *polys;
};

// A sum under construction.
typedef struct {
    gint64 constant;
    guint count;
    bool failed;
    Term terms[2 * POLY_TERMS];
} Sum;

static gsize poly_bytes(guint64 count)
{
    return sizeof(Poly) + count * sizeof(Term);
}

static guint poly_hash(gconstpointer key)
{
    const Poly *poly = key;
    guint64 hash = (guint64)poly->constant;
    for (guint i = 0; i < poly->count; i++)
        hash = (hash * 31 + (guint64)poly->terms[i].factor) * 8191 + poly->terms[i].atoms[0];
    return (guint)(hash ^ hash >> 32);
}

static gboolean poly_equal(gconstpointer a, gconstpointer b)
{
    guint64 count = ((const Poly *)a)->count;
    return count == ((const Poly *)b)->count && memcmp(a, b, poly_bytes(count)) == 0;
}

Algebra *algebra_new(void)
{
    Algebra *algebra = g_new(Algebra, 1);
    algebra->polys = g_hash_table_new_full(poly_hash, poly_equal, g_free, NULL);
    return algebra;
}

void algebra_free(Algebra *algebra)
{
    g_hash_table_unref(algebra->polys);
    g_free(algebra);
}

static int compare_atoms_descending(const void *a, const void *b)
{
    AtomId x = *(const AtomId *)a, y = *(const AtomId *)b;
    return (x < y) - (x > y);
}

static int compare_terms(const void *a, const void *b)
{
    for (int i = 0; i < POLY_DEGREE; i++) {
        int order = compare_atoms_descending(&((const Term *)b)->atoms[i], &((const Term *)a)->atoms[i]);
        if (order)
            return order;
    }
    return 0;
}

static void accumulate(Sum *sum, gint64 *total, gint64 factor, gint64 scale)
{
    gint64 product;
    if (__builtin_mul_overflow(factor, scale, &product) || __builtin_add_overflow(*total, product, total) ||
        *total > LARGEST_FACTOR || *total < -LARGEST_FACTOR)
        sum->failed = true;
}

static void sum_add_term(Sum *sum, Term term, gint64 scale)
{
    if (term.atoms[1])
        qsort(term.atoms, POLY_DEGREE, sizeof(AtomId), compare_atoms_descending);
    if (!term.atoms[0]) {
        accumulate(sum, &sum->constant, term.factor, scale);
        return;
    }
    guint at = 0;
    while (at < sum->count && compare_terms(&sum->terms[at], &term))
        at++;
    if (at == G_N_ELEMENTS(sum->terms)) {
        sum->failed = true;
        return;
    }
    if (at == sum->count) {
        sum->terms[sum->count++] = term;
        sum->terms[at].factor = 0;
    }
    accumulate(sum, &sum->terms[at].factor, term.factor, scale);
}

// The constant counts as one more term.
static Term term_at(const Poly *poly, guint index)
{
    return index < poly->count ? poly->terms[index] : (Term){.factor = poly->constant};
}

static void sum_add(Sum *sum, const Poly *poly, gint64 scale)
{
    sum->failed |= !poly;
    for (guint i = 0; poly && i <= poly->count; i++)
        sum_add_term(sum, term_at(poly, i), scale);
}

static const Poly *sum_finish(Algebra *algebra, const Sum *sum)
{
    if (sum->failed)
        return NULL;
    g_autofree Poly *poly = g_malloc(poly_bytes(sum->count));
    *poly = (Poly){.constant = sum->constant};
    for (guint i = 0; i < sum->count; i++)
        if (sum->terms[i].factor)
            poly->terms[poly->count++] = sum->terms[i];
    if (poly->count > POLY_TERMS)
        return NULL;
    qsort(poly->terms, poly->count, sizeof(Term), compare_terms);
    const Poly *known = g_hash_table_lookup(algebra->polys, poly);
    if (known)
        return known;
    g_hash_table_add(algebra->polys, poly);
    return g_steal_pointer(&poly);
}

const Poly *poly_term(Algebra *algebra, Term term)
{
    Sum sum = {0};
    sum_add_term(&sum, term, 1);
    return sum_finish(algebra, &sum);
}

const Poly *poly_constant(Algebra *algebra, gint64 value)
{
    return poly_term(algebra, (Term){.factor = value});
}

const Poly *poly_atom(Algebra *algebra, AtomId atom)
{
    return poly_term(algebra, (Term){.factor = 1, .atoms = {atom}});
}

const Poly *poly_add_scaled(Algebra *algebra, const Poly *a, gint64 scale, const Poly *b)
{
    Sum sum = {0};
    sum_add(&sum, a, 1);
    sum_add(&sum, b, scale);
    return sum_finish(algebra, &sum);
}

const Poly *poly_add(Algebra *algebra, const Poly *a, const Poly *b)
{
    return poly_add_scaled(algebra, a, 1, b);
}

const Poly *poly_subtract(Algebra *algebra, const Poly *a, const Poly *b)
{
    return poly_add_scaled(algebra, a, -1, b);
}

const Poly *poly_shift(Algebra *algebra, const Poly *poly, gint64 by)
{
    return by ? poly_add(algebra, poly, poly_constant(algebra, by)) : poly;
}

const Poly *poly_scale(Algebra *algebra, const Poly *poly, gint64 by)
{
    Sum sum = {0};
    sum_add(&sum, poly, by);
    return sum_finish(algebra, &sum);
}

const Poly *poly_without_constant(Algebra *algebra, const Poly *poly)
{
    return poly ? poly_shift(algebra, poly, -poly->constant) : NULL;
}

static int term_degree(const Term *term)
{
    int degree = 0;
    while (degree < POLY_DEGREE && term->atoms[degree])
        degree++;
    return degree;
}

const Poly *poly_multiply(Algebra *algebra, const Poly *a, const Poly *b)
{
    if (!a || !b)
        return NULL;
    Sum sum = {0};
    for (guint i = 0; i <= a->count; i++) {
        for (guint j = 0; j <= b->count; j++) {
            Term product = term_at(a, i), other = term_at(b, j);
            int degree = term_degree(&product), more = term_degree(&other);
            if (degree + more > POLY_DEGREE)
                return NULL;
            for (int k = 0; k < more; k++)
                product.atoms[degree + k] = other.atoms[k];
            sum_add_term(&sum, product, other.factor);
        }
    }
    return sum_finish(algebra, &sum);
}

static bool term_divide(Term *term, const Term *divisor)
{
    Term quotient = {.factor = term->factor / divisor->factor};
    int kept = 0, matched = 0;
    for (int i = 0; i < term_degree(term); i++) {
        if (matched < POLY_DEGREE && term->atoms[i] == divisor->atoms[matched])
            matched++;
        else
            quotient.atoms[kept++] = term->atoms[i];
    }
    if (matched < term_degree(divisor) || term->factor % divisor->factor)
        return false;
    *term = quotient;
    return true;
}

const Poly *poly_divide(Algebra *algebra, const Poly *poly, Term divisor, const Poly **rest)
{
    *rest = NULL;
    if (!poly)
        return NULL;
    g_assert(divisor.factor > 0);
    Sum quotient = {0}, remainder = {0};
    for (guint i = 0; i < poly->count; i++) {
        Term term = poly->terms[i];
        bool divides = term_divide(&term, &divisor);
        sum_add_term(divides ? &quotient : &remainder, term, 1);
    }
    gint64 whole = divisor.atoms[0] ? 0 : integer_floor(poly->constant, divisor.factor);
    quotient.constant += whole;
    remainder.constant += poly->constant - whole * divisor.factor;
    *rest = sum_finish(algebra, &remainder);
    return sum_finish(algebra, &quotient);
}

const Poly *poly_divide_exactly(Algebra *algebra, const Poly *poly, gint64 divisor)
{
    const Poly *rest;
    const Poly *quotient = poly_divide(algebra, poly, (Term){.factor = ABS(divisor)}, &rest);
    return rest == poly_constant(algebra, 0) ? poly_scale(algebra, quotient, divisor < 0 ? -1 : 1) : NULL;
}

const Poly *poly_factor_of(Algebra *algebra, const Poly *poly, AtomId atom, const Poly **rest)
{
    return poly_divide(algebra, poly, (Term){.factor = 1, .atoms = {atom}}, rest);
}

const Poly *poly_rename(Algebra *algebra, const Poly *poly, AtomId (*rename)(AtomId atom, void *data), void *data)
{
    if (!poly)
        return NULL;
    Sum sum = {.constant = poly->constant};
    for (guint i = 0; i < poly->count; i++) {
        Term term = poly->terms[i];
        for (int k = 0; k < term_degree(&term); k++)
            term.atoms[k] = rename(term.atoms[k], data);
        sum_add_term(&sum, term, 1);
    }
    return sum_finish(algebra, &sum);
}

bool poly_is_constant(const Poly *poly)
{
    return poly && !poly->count;
}

bool term_mentions(const Term *term, AtomId atom)
{
    for (int i = 0; i < POLY_DEGREE; i++)
        if (term->atoms[i] == atom)
            return true;
    return false;
}

bool poly_mentions(const Poly *poly, AtomId atom)
{
    for (guint i = 0; i < poly->count; i++)
        if (term_mentions(&poly->terms[i], atom))
            return true;
    return false;
}

gint64 poly_content(const Poly *poly)
{
    gint64 content = 0;
    for (guint i = 0; i < poly->count; i++)
        content = integer_gcd(content, poly->terms[i].factor);
    return content;
}

gint64 integer_gcd(gint64 a, gint64 b)
{
    return b ? integer_gcd(b, a % b) : ABS(a);
}

gint64 integer_floor(gint64 value, gint64 divisor)
{
    return value / divisor - (value % divisor < 0);
}
