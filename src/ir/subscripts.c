#include "ir/subscripts.h"

#include "base/each.h"
#include "ir/numbers.h"

enum { MOST_DIMENSIONS = 6 };

// They overlap where -first.size < difference < second.size, and the difference moves in steps of its content.
static void set_equation(Meeting *meeting, Walk *walk)
{
    Algebra *algebra = walk->algebra;
    const Poly *difference = poly_subtract(algebra, meeting->first.offset, known_other(walk, meeting->second.offset));
    if (!difference)
        return;
    gint64 step = MAX(poly_content(difference), 1);
    gint64 least = -integer_floor(meeting->first.size - 1 + difference->constant, step);
    gint64 most = integer_floor(meeting->second.size - 1 - difference->constant, step);
    const Poly *steps = poly_divide_exactly(algebra, poly_without_constant(algebra, difference), step);
    meeting->never = difference->count ? least > most : least > 0 || most < 0;
    meeting->exact = least >= most || !difference->count;
    meeting->equation = difference->count ? poly_shift(algebra, steps, -least) : steps;
    if (!meeting->exact) {
        const Poly *slack = number_count(walk, (Site){walk->root, walk->copy->loop->cfg->function}, 0,
                                         poly_constant(algebra, most - least + 1));
        known_add(meeting->known, slack, NULL, false);
        meeting->equation = poly_subtract(algebra, meeting->equation, slack);
    }
}

Meeting *meeting_new(Walk *walk, Subscript first, Subscript second)
{
    Meeting *meeting = g_new(Meeting, 1);
    *meeting = (Meeting){.known = known_new(walk), .assumed = g_ptr_array_new(), .first = first, .second = second};
    set_equation(meeting, walk);
    if (!meeting->never) {
        known_add(meeting->known, first.offset, first.facts, false);
        known_add(meeting->known, second.offset, second.facts, true);
    }
    return meeting;
}

void meeting_free(Meeting *meeting)
{
    known_free(meeting->known);
    g_ptr_array_unref(meeting->assumed);
    g_free(meeting);
}

// The innermost stride is a factor of every outer one, so it stands in the most products.
static AtomId find_stride(const Walk *walk, const Poly *equation)
{
    AtomId best = 0;
    guint best_score = 0;
    EACH_ATOM (id, equation) {
        const Atom *atom = walk_find_atom(walk, id);
        guint score = 0;
        for (guint i = 0; atom->span == SPAN_LOOP && i < equation->count; i++) {
            const Term *term = &equation->terms[i];
            if (term->atoms[1] && term_mentions(term, id))
                score += walk_summary(walk, poly_term(walk->algebra, *term)).span == SPAN_LOOP ? 2 : 32;
        }
        score += score && !atom->counts;
        score = atom->steps ? MIN(score, 31) : score;
        if (score > best_score) {
            best = id;
            best_score = score;
        }
    }
    return best;
}

// equation = high * stride + low. If low lies strictly between -stride and stride, both parts must be zero.
typedef struct {
    const Poly *high, *low, *room[2];
} Split;

static Split split_at(Algebra *algebra, const Poly *equation, AtomId stride, int shift)
{
    const Poly *low, *high = poly_factor_of(algebra, equation, stride, &low);
    gint64 factor = integer_gcd(poly_content(high), high->constant);
    const Poly *width = poly_scale(algebra, poly_atom(algebra, stride), factor);
    low = poly_add_scaled(algebra, low, shift, width);
    width = poly_shift(algebra, width, -1);
    return (Split){poly_shift(algebra, poly_divide_exactly(algebra, high, factor), -shift),
                   low,
                   {poly_subtract(algebra, width, low), poly_add(algebra, width, low)}};
}

static bool is_hopeless(Known *known, const Poly *room)
{
    Algebra *algebra = known->walk->algebra;
    const Poly *least = known_lower(known, room, SPAN_LOOP, NULL, NULL);
    return !room || (least && known_implies(known, poly_shift(algebra, poly_scale(algebra, least, -1), -1)));
}

static bool find_split(Meeting *meeting, const Poly *equation, AtomId stride, bool assume, Split *split)
{
    static const int shifts[] = {0, 1, -1};
    Known *known = meeting->known;
    for (int hoping = 0; hoping <= assume; hoping++) {
        for (gsize i = 0; i < G_N_ELEMENTS(shifts); i++) {
            *split = split_at(known->walk->algebra, equation, stride, shifts[i]);
            if (!hoping && known_implies(known, split->room[0]) && known_implies(known, split->room[1]))
                return true;
            if (!hoping || is_hopeless(known, split->room[0]) || is_hopeless(known, split->room[1]))
                continue;
            for (int side = 0; side < 2; side++)
                if (!known_implies(known, split->room[side]))
                    g_ptr_array_add(meeting->assumed, (void *)split->room[side]);
            return true;
        }
    }
    return false;
}

// The length of the array, if the fact and the next keep an index inside it; the index is then the fact's. Else 0.
static gint64 length_at(Algebra *algebra, const Fact *fact)
{
    if (!fact->next || fact->kind != FACT_IN_ARRAY || fact->next->kind != FACT_IN_ARRAY)
        return 0;
    const Poly *last = poly_add(algebra, fact->poly, fact->next->poly);
    return poly_is_constant(last) ? last->constant + 1 : 0;
}

// A counter that stands in two dimensions has a factor that neither divides another's nor is divided by it.
static bool couples_dimensions(Subscript subscript)
{
    for (const Fact *fact = subscript.facts; fact; fact = fact->next)
        if (fact->kind == FACT_IN_ARRAY && fact->poly->count > 1)
            return true;
    const Poly *offset = subscript.offset;
    for (guint i = 0; i < offset->count; i++)
        for (guint k = 0; k < i; k++)
            if (offset->terms[i].factor % offset->terms[k].factor && offset->terms[k].factor % offset->terms[i].factor)
                return true;
    return false;
}

// Takes the last dimension off `*equation`, if both accesses index an array of one length there. Returns the
// difference of those indices, or NULL.
static const Poly *peel_dimension(const Meeting *meeting, const Poly **equation)
{
    Walk *walk = meeting->known->walk;
    for (const Fact *a = meeting->first.facts; a; a = a->next) {
        gint64 length = length_at(walk->algebra, a);
        for (const Fact *b = meeting->second.facts; length > 1 && b; b = b->next) {
            if (length_at(walk->algebra, b) != length)
                continue;
            const Poly *low = poly_subtract(walk->algebra, a->poly, known_other(walk, b->poly));
            const Poly *rest = poly_subtract(walk->algebra, *equation, low);
            const Poly *high = rest && low->count ? poly_divide_exactly(walk->algebra, rest, length) : NULL;
            if (high) {
                *equation = high;
                return low;
            }
        }
    }
    return NULL;
}

// Rounding alone tells the dimensions of `a[i][j]` apart, but not once `j` counts from `i`.
static bool can_meet_by_dimension(Meeting *meeting, const GPtrArray *equations)
{
    if (!couples_dimensions(meeting->first) && !couples_dimensions(meeting->second))
        return true;
    g_autoptr(GPtrArray) parts = g_ptr_array_copy((GPtrArray *)equations, NULL, NULL);
    const Poly *rest = meeting->equation;
    for (const Poly *low; parts->len < MOST_DIMENSIONS && (low = peel_dimension(meeting, &rest));)
        g_ptr_array_add(parts, (void *)low);
    g_ptr_array_add(parts, (void *)rest);
    return rest == meeting->equation || known_can_be_zero(meeting->known, parts);
}

// Whether the equations can hold while `order`, if any, is at least zero.
static bool can_meet(Meeting *meeting, GPtrArray *equations, const Poly *order, bool assume)
{
    GPtrArray *system = meeting->known->system;
    g_ptr_array_add(system, (void *)order);
    bool feasible = known_can_be_zero(meeting->known, equations) && can_meet_by_dimension(meeting, equations);
    for (guint i = 0; feasible && i < equations->len && equations->len < MOST_DIMENSIONS; i++) {
        AtomId stride = find_stride(meeting->known->walk, equations->pdata[i]);
        Split split;
        if (!stride || !find_split(meeting, equations->pdata[i], stride, assume, &split))
            continue;
        equations->pdata[i--] = (void *)split.high;
        g_ptr_array_add(equations, (void *)split.low);
        feasible = known_can_be_zero(meeting->known, equations);
    }
    g_ptr_array_set_size(system, (gint)system->len - 1);
    return feasible;
}

static bool apart_by(Meeting *meeting, AtomId key, const Poly *zero, bool assume)
{
    Algebra *algebra = meeting->known->walk->algebra;
    const Poly *gap = poly_subtract(algebra, poly_atom(algebra, key), poly_atom(algebra, key | ATOM_OTHER));
    for (int sign = -1; sign <= 1; sign += 2) {
        g_autoptr(GPtrArray) equations = g_ptr_array_new();
        g_ptr_array_add(equations, (void *)meeting->equation);
        if (zero)
            g_ptr_array_add(equations, (void *)zero);
        if (can_meet(meeting, equations, poly_shift(algebra, poly_scale(algebra, gap, sign), -1), assume))
            return false;
    }
    return true;
}

// A counter that is taken apart, as in i / n and i % n, differs in its quotient or in its remainder.
static bool apart_by_digits(Meeting *meeting, bool assume)
{
    Walk *walk = meeting->known->walk;
    EACH_ATOM (id, meeting->first.offset) {
        const Atom *atom = walk_find_atom(walk, id);
        const Poly *rest, *step = atom->kind == ATOM_QUOTIENT
                                      ? poly_factor_of(walk->algebra, atom->left, walk->iteration, &rest)
                                      : NULL;
        if (!poly_is_constant(step) || !step->constant || walk_summary(walk, rest).span != SPAN_LOOP ||
            walk_summary(walk, atom->right).span != SPAN_LOOP)
            continue;
        // A remainder is made right after its quotient.
        if (apart_by(meeting, id, NULL, assume) && apart_by(meeting, id + 1, NULL, assume))
            return true;
        g_ptr_array_set_size(meeting->assumed, 0);
    }
    return false;
}

bool subscripts_apart(Meeting *meeting, AtomId key, bool assume)
{
    g_ptr_array_set_size(meeting->assumed, 0);
    if (meeting->never || !meeting->equation)
        return meeting->never;
    if (apart_by(meeting, key, NULL, assume))
        return true;
    g_ptr_array_set_size(meeting->assumed, 0);
    return key == meeting->known->walk->iteration && apart_by_digits(meeting, assume);
}

bool subscripts_apart_if(Meeting *meeting, const Poly *zero)
{
    return meeting->equation && zero && apart_by(meeting, meeting->known->walk->iteration, zero, false);
}

bool subscripts_apart_where(Meeting *meeting, const GPtrArray *zeros, const GPtrArray *naturals, bool assume)
{
    g_ptr_array_set_size(meeting->assumed, 0);
    if (meeting->never || !meeting->equation)
        return meeting->never;
    g_autoptr(GPtrArray) equations = g_ptr_array_copy((GPtrArray *)zeros, NULL, NULL);
    g_ptr_array_add(equations, (void *)meeting->equation);
    GPtrArray *system = meeting->known->system;
    guint before = system->len;
    g_ptr_array_extend(system, (GPtrArray *)naturals, NULL, NULL);
    bool apart = !can_meet(meeting, equations, poly_constant(meeting->known->walk->algebra, 0), assume);
    g_ptr_array_set_size(system, (gint)before);
    return apart;
}
