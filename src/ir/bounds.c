#include "ir/bounds.h"

#include "base/each.h"
#include "ir/numbers.h"
#include "ir/solver.h"

enum { MOST_SPLITS = 2, MOST_BOUND_STEPS = 200 };

Known *known_new(Walk *walk)
{
    Known *known = g_new(Known, 1);
    *known = (Known){
        walk, g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new(), g_hash_table_new(NULL, NULL)};
    return known;
}

void known_free(Known *known)
{
    g_ptr_array_unref(known->system);
    g_ptr_array_unref(known->nonzero);
    g_ptr_array_unref(known->signs);
    g_ptr_array_unref(known->lengths);
    g_hash_table_unref(known->atoms);
    g_free(known);
}

static AtomId other_atom(AtomId id, void *walk)
{
    return walk_find_atom(walk, id)->span == SPAN_LOOP ? id : id | ATOM_OTHER;
}

const Poly *known_other(Walk *walk, const Poly *poly)
{
    return poly_rename(walk->algebra, poly, other_atom, walk);
}

static bool has_atom(const Known *known, AtomId id, bool other)
{
    return g_hash_table_contains(known->atoms, GUINT_TO_POINTER(other ? other_atom(id, known->walk) : id));
}

static void add_atoms(Known *known, const Poly *poly, bool other);

static void add_fact(Known *known, const Fact *fact, bool other)
{
    const Poly *poly = other ? known_other(known->walk, fact->poly) : fact->poly;
    GPtrArray *list = fact->kind == FACT_NONZERO ? known->nonzero : known->system;
    if (poly && !list_has(list, poly)) {
        g_ptr_array_add(list, (void *)poly);
        if (fact->kind == FACT_IN_ARRAY)
            g_ptr_array_add(known->lengths, (void *)poly);
        add_atoms(known, fact->poly, other);
    }
}

static void add_atoms(Known *known, const Poly *poly, bool other)
{
    EACH_ATOM (id, poly)
        if (g_hash_table_add(known->atoms, GUINT_TO_POINTER(other ? other_atom(id, known->walk) : id)))
            for (const Fact *fact = walk_find_atom(known->walk, id)->facts; fact; fact = fact->next)
                add_fact(known, fact, other);
}

// A fact about the counters of loops that have nothing to do with the subject would only slow the solver.
static bool bears_on(const Known *known, const Poly *poly, bool other)
{
    Span span = walk_summary(known->walk, poly).span;
    EACH_ATOM (id, poly)
        if (walk_find_atom(known->walk, id)->span == span && has_atom(known, id, other))
            return true;
    return span == SPAN_LOOP;
}

// A remainder has the sign of its dividend, which the conditions may now show.
static void add_signs_of_remainders(Known *known, bool other)
{
    Walk *walk = known->walk;
    EACH (Atom, atom, walk->atoms) {
        if (atom->kind != ATOM_REMAINDER || !has_atom(known, atom->id, other))
            continue;
        if (known_implies(known, other ? known_other(walk, atom->left) : atom->left))
            add_fact(known, walk_fact(walk, poly_atom(walk->algebra, atom->id), FACT_NATURAL, NULL), other);
    }
}

void known_add(Known *known, const Poly *subject, const Fact *facts, bool other)
{
    add_atoms(known, subject, other);
    add_atoms(known, poly_atom(known->walk->algebra, known->walk->iteration), other);
    for (guint size = 0; size != g_hash_table_size(known->atoms);) {
        size = g_hash_table_size(known->atoms);
        for (const Fact *fact = facts; fact; fact = fact->next)
            if (bears_on(known, fact->poly, other))
                add_fact(known, fact, other);
    }
    add_signs_of_remainders(known, other);
}

// Each value that is not zero is either above or below it.
static bool feasible_from(Known *known, GPtrArray *goals, guint next, guint splits)
{
    g_ptr_array_add(goals, NULL);
    bool feasible = solver_feasible(known->system, (const Poly *const *)goals->pdata);
    g_ptr_array_set_size(goals, (gint)goals->len - 1);
    while (next < known->nonzero->len && walk_summary(known->walk, known->nonzero->pdata[next]).loaded)
        next++;
    if (!feasible || next == known->nonzero->len || splits == MOST_SPLITS)
        return feasible;
    feasible = false;
    for (int sign = -1; !feasible && sign <= 1; sign += 2) {
        Algebra *algebra = known->walk->algebra;
        g_ptr_array_add(goals, (void *)poly_shift(algebra, poly_scale(algebra, known->nonzero->pdata[next], sign), -1));
        feasible = feasible_from(known, goals, next + 1, splits + 1);
        g_ptr_array_set_size(goals, (gint)goals->len - 1);
    }
    return feasible;
}

bool known_can_be_zero(Known *known, const GPtrArray *zeros)
{
    g_autoptr(GPtrArray) goals = g_ptr_array_new();
    EACH (const Poly, zero, zeros) {
        g_ptr_array_add(goals, (void *)zero);
        g_ptr_array_add(goals, (void *)poly_scale(known->walk->algebra, zero, -1));
    }
    return feasible_from(known, goals, 0, 0);
}

bool known_implies(Known *known, const Poly *poly)
{
    return solver_implies(known->walk->algebra, known->system, poly);
}

typedef struct {
    Known *known;
    Span span;
    BoundFilter prefer;
    void *data;
    int steps;
} Search;

// Atoms are bounded from the innermost outwards.
static guint64 rank_of(const Walk *walk, AtomId id)
{
    const Atom *atom = walk_find_atom(walk, id);
    return (guint64)atom->span << 60 | (guint64)atom->depth << 40 | (guint64)atom->id << 1 | (id != atom->id);
}

static AtomId highest_atom(const Walk *walk, const Poly *poly)
{
    AtomId highest = 0;
    EACH_ATOM (id, poly)
        if (!highest || rank_of(walk, id) > rank_of(walk, highest))
            highest = id;
    return highest;
}

// 1 or -1 if every factor has that sign; else 0.
static int sign_of(const Poly *poly)
{
    bool positive = poly->constant > 0, negative = poly->constant < 0;
    for (guint i = 0; i < poly->count; i++) {
        positive |= poly->terms[i].factor > 0;
        negative |= poly->terms[i].factor < 0;
    }
    return positive - negative;
}

// Replaces `atom` in `poly` by the bound that `fact` gives it, if that raises the polynomial.
static const Poly *substitute(Known *known, const Poly *poly, AtomId atom, const Poly *fact, const Poly **factor)
{
    Algebra *algebra = known->walk->algebra;
    const Poly *limit, *rest;
    const Poly *own = poly_factor_of(algebra, fact, atom, &limit);
    if (!own || own->count + (own->constant != 0) != 1 || poly_mentions(own, atom))
        return NULL;
    Term term = poly_multiply(algebra, own, poly_atom(algebra, atom))->terms[0];
    gint64 scale = term.factor;
    term.factor = 1;
    *factor = poly_divide(algebra, poly, term, &rest);
    if (!*factor || poly_mentions(rest, atom) || sign_of(*factor) != (scale < 0 ? 1 : -1))
        return NULL;
    const Poly *share = poly_divide_exactly(algebra, *factor, -scale);
    if (share)
        return poly_add(algebra, rest, poly_multiply(algebra, share, limit));
    if (scale > 0 || walk_summary(known->walk, limit).span != SPAN_LOOP)
        return NULL;
    return poly_add(
        algebra, rest,
        poly_multiply(algebra, *factor, number_quotient(known->walk, limit, poly_constant(algebra, -scale))));
}

static const Poly *search_upper(Search *search, const Poly *poly);

// A quotient grows with its dividend.
static const Poly *raise_quotient(Search *search, const Poly *poly, AtomId id)
{
    Walk *walk = search->known->walk;
    const Atom *atom = walk_find_atom(walk, id);
    const Poly *rest, *factor = poly_factor_of(walk->algebra, poly, id, &rest);
    if (atom->kind != ATOM_QUOTIENT || walk_summary(walk, atom->right).span != SPAN_LOOP || sign_of(factor) != 1)
        return NULL;
    const Poly *dividend = search_upper(search, id == atom->id ? atom->left : known_other(walk, atom->left));
    const Poly *quotient = dividend ? number_quotient(walk, dividend, atom->right) : NULL;
    return search_upper(search, poly_add(walk->algebra, rest, poly_multiply(walk->algebra, factor, quotient)));
}

// Which of several bounds is likely the tightest: a loop's test before an array's length, and a remainder's divisor
// before its dividend.
static bool is_second_best(const Known *known, const Poly *fact, AtomId atom)
{
    const Walk *walk = known->walk;
    if (walk_find_atom(walk, atom)->kind != ATOM_REMAINDER)
        return list_has(known->lengths, fact);
    EACH_ATOM (other, fact)
        if (other != atom && walk_find_atom(walk, other)->span != SPAN_LOOP)
            return true;
    return false;
}

static const Poly *search_upper(Search *search, const Poly *poly)
{
    Known *known = search->known;
    if (!poly || search->steps++ > MOST_BOUND_STEPS)
        return NULL;
    AtomId atom = highest_atom(known->walk, poly);
    if (!atom || walk_find_atom(known->walk, atom)->span <= search->span)
        return !search->prefer || search->prefer(poly, search->data) ? poly : NULL;
    const Poly *bound = raise_quotient(search, poly, atom);
    for (int second = 0; !bound && second < 2; second++) {
        EACH (const Poly, fact, known->system) {
            const Poly *factor = NULL;
            if (highest_atom(known->walk, fact) != atom || is_second_best(known, fact, atom) != second ||
                !(bound = search_upper(search, substitute(known, poly, atom, fact, &factor))))
                continue;
            if (factor->count && walk_summary(known->walk, factor).span == SPAN_LOOP)
                g_ptr_array_add(known->signs, (void *)poly_scale(known->walk->algebra, factor, sign_of(factor)));
            break;
        }
    }
    return bound;
}

const Poly *known_upper(Known *known, const Poly *poly, Span span, BoundFilter prefer, void *data)
{
    const Poly *bound = prefer ? search_upper(&(Search){known, span, prefer, data, 0}, poly) : NULL;
    return bound ? bound : search_upper(&(Search){known, span, NULL, NULL, 0}, poly);
}

const Poly *known_lower(Known *known, const Poly *poly, Span span, BoundFilter prefer, void *data)
{
    Algebra *algebra = known->walk->algebra;
    return poly_scale(algebra, known_upper(known, poly_scale(algebra, poly, -1), span, prefer, data), -1);
}
