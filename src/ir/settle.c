#include "ir/settle.h"

#include "base/each.h"
#include "ir/places.h"

#include <string.h>

// A loop that must be shorter than this to be safe is not worth a guard.
enum { FEWEST_GUARDED_TRIPS = 16, MOST_GUARDS = 12 };

// The bytes from `begin` up to `end` of a base, over the whole loop or over one iteration.
typedef struct {
    Base *base;
    const Poly *begin, *end;
    const Poly *length; // as first found, without its constant
} Range;

typedef enum { RANGES_APART, RANGES_APART_OR_SAME, RANGE_DISTINCT } RangeTest;

typedef struct {
    RangeTest test;
    Range first, second;
} RangeGuard;

Settlement *settlement_new(const Footprint *footprint)
{
    Settlement *settlement = g_new(Settlement, 1);
    *settlement = (Settlement){.footprint = footprint,
                               .kind = HAZARD_OVERLAP,
                               .guards = g_ptr_array_new_with_free_func((GDestroyNotify)guard_free),
                               .needs = g_ptr_array_new(),
                               .ranges = g_array_new(FALSE, FALSE, sizeof(RangeGuard))};
    return settlement;
}

void settlement_free(Settlement *settlement)
{
    g_ptr_array_unref(settlement->guards);
    g_ptr_array_unref(settlement->needs);
    g_array_unref(settlement->ranges);
    g_free(settlement);
}

static void add_guard(GPtrArray *guards, Guard *guard)
{
    g_autofree char *text = guard_text(guard);
    EACH (Guard, known, guards) {
        g_autofree char *other = guard_text(known);
        if (g_str_equal(text, other)) {
            guard_free(guard);
            return;
        }
    }
    g_ptr_array_add(guards, guard);
}

// Takes `condition`.
static void add_condition(GPtrArray *guards, char *condition)
{
    add_guard(guards, guard_of_condition(condition));
}

static bool same_shape(const Walk *walk, const Poly *a, const Poly *b)
{
    return a == b || poly_is_constant(poly_subtract(walk->algebra, a, b));
}

static void add_need(Settlement *settlement, const Poly *need)
{
    EACH (const Poly, known, settlement->needs) {
        if (same_shape(settlement->footprint->walk, known, need)) {
            settlement->needs->pdata[known_index] = (void *)(need->constant < known->constant ? need : known);
            return;
        }
    }
    g_ptr_array_add(settlement->needs, (void *)need);
}

// Bounds were found by taking strides to be positive.
static bool add_signs(Settlement *settlement, Known *known)
{
    Speller speller = {.footprint = settlement->footprint};
    EACH (const Poly, sign, known->signs) {
        if (known_implies(known, sign))
            continue;
        if (!spell_possible(sign, &speller))
            return false;
        add_need(settlement, sign);
    }
    return true;
}

// Turns what subscripts_apart assumed into needs. What cannot be checked is left to the trace, unless data decides it.
static bool add_assumed(Settlement *settlement, Meeting *meeting)
{
    Known *known = meeting->known;
    Speller speller = {.footprint = settlement->footprint};
    EACH (const Poly, room, meeting->assumed) {
        const Poly *least = known_lower(known, room, SPAN_LOOP, spell_possible, &speller);
        if (!least && walk_summary(known->walk, room).irregular)
            return false;
        if (least && !poly_is_constant(least) && spell_possible(least, &speller) && add_signs(settlement, known))
            add_need(settlement, least);
        else
            settlement->rests_on_trace = true;
    }
    return true;
}

static bool find_range(Settlement *settlement, Side side, Span span, Range *range)
{
    Walk *walk = settlement->footprint->walk;
    Speller speller = {.footprint = settlement->footprint, .current = span == SPAN_ITERATION};
    g_autoptr(Known) known = known_new(walk);
    known_add(known, side.place.offset, side.facts, false);
    *range = (Range){
        side.place.base, known_lower(known, side.place.offset, span, spell_possible, &speller),
        poly_shift(walk->algebra, known_upper(known, side.place.offset, span, spell_possible, &speller), side.size),
        NULL};
    if (!range->begin || !range->end)
        return false;
    range->length = poly_without_constant(walk->algebra, poly_subtract(walk->algebra, range->end, range->begin));
    // Whole elements make a guard that reads well, and that the fields of a struct share.
    const Type *type = side.place.base->type;
    gint64 unit = !type ? 0
                        : (gint64)(side.place.base->kind == BASE_OBJECT && type->kind == TYPE_ARRAY && type->element
                                       ? type->element
                                       : type)
                              ->size;
    if (unit && !(poly_content(range->begin) % unit) && !(poly_content(range->end) % unit) &&
        (span == SPAN_LOOP || side.place.base->span != SPAN_LOOP)) {
        range->begin = poly_shift(walk->algebra, range->begin,
                                  integer_floor(range->begin->constant, unit) * unit - range->begin->constant);
        range->end = poly_shift(walk->algebra, range->end,
                                -integer_floor(-range->end->constant, unit) * unit - range->end->constant);
    }
    g_autofree char *begin = spell_address(&speller, range->base, range->begin);
    g_autofree char *end = spell_address(&speller, range->base, range->end);
    return begin && end && add_signs(settlement, known);
}

static bool can_widen(const Walk *walk, Range range, Range other)
{
    return range.base == other.base &&
           (!range.base || (same_shape(walk, range.begin, other.begin) && same_shape(walk, range.end, other.end)));
}

static bool has_product(const Poly *poly, const Term *term)
{
    for (guint i = 0; i < poly->count; i++)
        if (memcmp(poly->terms[i].atoms, term->atoms, sizeof term->atoms) == 0)
            return true;
    return false;
}

// Whether two bounds are some rows or planes apart. A bound for both of `n` and `m` would be `n + m`, which could
// reach into the next block.
static bool differ_by_strides(const Walk *walk, const Poly *a, const Poly *b)
{
    const Poly *gap = poly_subtract(walk->algebra, a, b);
    for (guint i = 0; gap && gap->count > 1 && i < gap->count; i++)
        if (!has_product(a, &gap->terms[i]) || !has_product(b, &gap->terms[i]))
            return false;
    return gap && walk_summary(walk, gap).span == SPAN_LOOP;
}

// The neighbours of a stencil share one range.
static bool can_join(const Walk *walk, Range range, Range other)
{
    return can_widen(walk, range, other) ||
           (range.base == other.base && range.length && range.length == other.length &&
            differ_by_strides(walk, range.begin, other.begin) && differ_by_strides(walk, range.end, other.end));
}

// Term by term, the lesser of two bounds, or with `sign` 1 the greater. Terms that differ need to be at least zero.
static const Poly *outer_bound(Settlement *settlement, const Poly *bound, const Poly *other, int sign)
{
    Algebra *algebra = settlement->footprint->walk->algebra;
    const Poly *gap = poly_subtract(algebra, other, bound);
    for (guint i = 0; i < gap->count; i++) {
        Term term = gap->terms[i];
        if (term.factor * sign > 0)
            bound = poly_add(algebra, bound, poly_term(algebra, term));
        term.factor = 1;
        add_need(settlement, poly_term(algebra, term));
    }
    return gap->constant * sign > 0 ? poly_shift(algebra, bound, gap->constant) : bound;
}

static void widen(Settlement *settlement, Range *range, Range other)
{
    if (range->base) {
        range->begin = outer_bound(settlement, range->begin, other.begin, -1);
        range->end = outer_bound(settlement, range->end, other.end, 1);
    }
}

static void add_ranges(Settlement *settlement, RangeGuard guard)
{
    const Walk *walk = settlement->footprint->walk;
    for (guint i = 0; i < settlement->ranges->len; i++) {
        RangeGuard *known = &g_array_index(settlement->ranges, RangeGuard, i);
        if (guard.test == RANGE_DISTINCT ? known->test == RANGE_DISTINCT && can_widen(walk, known->first, guard.first)
                                         : known->test != RANGE_DISTINCT && can_join(walk, known->first, guard.first) &&
                                               can_join(walk, known->second, guard.second)) {
            known->test = MIN(known->test, guard.test);
            widen(settlement, &known->first, guard.first);
            widen(settlement, &known->second, guard.second);
            return;
        }
    }
    g_array_append_val(settlement->ranges, guard);
}

// Each iteration has a range of its own, as a row of a sparse matrix does.
static bool guard_own_ranges(Settlement *settlement, Side a, Side b)
{
    Range first, second;
    if (!find_range(settlement, a, SPAN_ITERATION, &first) || !find_range(settlement, b, SPAN_ITERATION, &second) ||
        !can_widen(settlement->footprint->walk, first, second))
        return false;
    widen(settlement, &first, second);
    add_ranges(settlement, (RangeGuard){.test = RANGE_DISTINCT, .first = first});
    return true;
}

// One value decides which elements an iteration touches, as in a[index[i]].
static bool guard_key(Settlement *settlement, Meeting *meeting)
{
    Walk *walk = settlement->footprint->walk;
    Speller speller = {.footprint = settlement->footprint, .current = true};
    EACH_ATOM (id, meeting->first.offset) {
        const Atom *atom = walk_find_atom(walk, id);
        if (atom->span != SPAN_ITERATION || id == walk->iteration || !subscripts_apart(meeting, id, true))
            continue;
        g_autofree char *key = spell_poly(&speller, poly_atom(walk->algebra, id));
        if (!key || !add_assumed(settlement, meeting))
            continue;
        Guard *guard = guard_new(GUARD_DISTINCT);
        guard->key = g_steal_pointer(&key);
        add_guard(settlement->guards, guard);
        settlement->by_index = true;
        return true;
    }
    return false;
}

static void add_alternative(Settlement *settlement, Known *known, GString *text, const Poly *poly, const char *relation)
{
    Algebra *algebra = known->walk->algebra;
    Speller speller = {.footprint = settlement->footprint};
    g_autofree char *spelled = spell_relation(&speller, poly, relation);
    // Some iterations must be left to run in parallel.
    g_ptr_array_add(known->system,
                    (void *)poly_shift(algebra, poly_atom(algebra, known->walk->iteration), -FEWEST_GUARDED_TRIPS));
    if (spelled && !known_implies(known, poly_shift(algebra, poly_scale(algebra, poly, -1), -1)))
        g_string_append_printf(text, "%s%s", text->len ? " || " : "", spelled);
    g_ptr_array_set_size(known->system, (gint)known->system->len - 1);
}

// Either one access stays wholly to one side of the other, or a lag between them is zero.
static bool guard_distance(Settlement *settlement, Meeting *meeting)
{
    Known *known = meeting->known;
    Algebra *algebra = known->walk->algebra;
    Speller speller = {.footprint = settlement->footprint};
    g_autoptr(GString) text = g_string_new(NULL);
    const Poly *lag = poly_subtract(algebra, meeting->first.offset, meeting->second.offset);
    if (lag && lag->count && walk_summary(known->walk, lag).span == SPAN_LOOP && subscripts_apart_if(meeting, lag))
        add_alternative(settlement, known, text, lag, "==");
    for (int sign = -1; sign <= 1; sign += 2) {
        const Poly *gap =
            known_lower(known, poly_scale(algebra, meeting->equation, sign), SPAN_LOOP, spell_possible, &speller);
        add_alternative(settlement, known, text, poly_shift(algebra, gap, -1), ">=");
    }
    if (!text->len || !add_signs(settlement, known))
        return false;
    add_condition(settlement->guards, g_string_free(g_steal_pointer(&text), FALSE));
    return true;
}

static bool is_linear(const Walk *walk, const Poly *poly)
{
    for (guint i = 0; i < poly->count; i++) {
        int varying = 0;
        for (int k = 0; k < POLY_DEGREE && poly->terms[i].atoms[k]; k++) {
            const Atom *atom = walk_find_atom(walk, poly->terms[i].atoms[k]);
            varying += atom->span == SPAN_LOOP ? 0 : atom->kind <= ATOM_COUNT ? 1 : 2;
        }
        if (varying > 1)
            return false;
    }
    return true;
}

static bool settle_offsets(Settlement *settlement, Side a, Side b)
{
    Walk *walk = settlement->footprint->walk;
    g_autoptr(Meeting) meeting = meeting_new(walk, side_subscript(a), side_subscript(b));
    bool irregular = walk_summary(walk, a.place.offset).irregular || walk_summary(walk, b.place.offset).irregular;
    if (irregular)
        settlement->kind = HAZARD_INDEX;
    if (!meeting->equation)
        return false;
    if (subscripts_apart(meeting, walk->iteration, true) && add_assumed(settlement, meeting))
        return true;
    if (!irregular && is_linear(walk, meeting->equation))
        return guard_distance(settlement, meeting);
    if (guard_key(settlement, meeting) || (a.place.base == b.place.base && guard_own_ranges(settlement, a, b)))
        return true;
    // Packed triangles and the like: the same polynomial of the counters for both.
    settlement->rests_on_trace = true;
    return !irregular && a.place.offset == b.place.offset && walk_summary(walk, a.place.offset).span == SPAN_MOMENT;
}

// Two whole objects are the same one, or do not overlap.
static bool guard_identity(Settlement *settlement, Side a, Side b)
{
    Walk *walk = settlement->footprint->walk;
    const Type *type = a.place.base->type;
    bool records = type && type->kind == TYPE_RECORD && b.place.base->type && b.place.base->type->name == type->name;
    for (int i = 0; records && i < 2; i++) {
        Side side = i ? a : b;
        records = poly_is_constant(side.place.offset) && side.place.offset->constant >= 0 &&
                  side.place.offset->constant < (gint64)type->size;
    }
    Speller speller = {.footprint = settlement->footprint};
    g_autofree char *first = spell_address(&speller, a.place.base, poly_constant(walk->algebra, 0));
    g_autofree char *second = spell_address(&speller, b.place.base, poly_constant(walk->algebra, 0));
    if (!first || !second || (!records && !conflict_bases_align(walk, a, b)))
        return false;
    const char *cast =
        type && b.place.base->type && type->name && type->name == b.place.base->type->name ? "" : "(const void *)";
    bool ordered = g_strcmp0(first, second) < 0;
    add_condition(settlement->guards,
                  g_strdup_printf("%s%s != %s%s", cast, ordered ? first : second, cast, ordered ? second : first));
    return true;
}

// An index that is read from a table of the input can point anywhere.
static bool is_gather(Walk *walk, Side side)
{
    EACH_ATOM (id, side.place.offset) {
        const Atom *atom = walk_find_atom(walk, id);
        if (atom->loaded && atom->site.value && LLVMIsALoadInst(atom->site.value) &&
            !places_clobbered(walk, places_read_by(walk, atom->site), NULL))
            return true;
    }
    return false;
}

static bool settle_fixed_bases(Settlement *settlement, Side a, Side b)
{
    Walk *walk = settlement->footprint->walk;
    if (guard_identity(settlement, a, b))
        return true;
    Range first, second;
    bool has_first = find_range(settlement, a, SPAN_LOOP, &first),
         has_second = find_range(settlement, b, SPAN_LOOP, &second);
    if (has_first && has_second) {
        g_autoptr(Meeting) meeting = meeting_new(walk, side_subscript(a), side_subscript(b));
        bool in_place = subscripts_apart(meeting, walk->iteration, false);
        add_ranges(settlement, (RangeGuard){in_place ? RANGES_APART_OR_SAME : RANGES_APART, first, second});
        return true;
    }
    // Two members of one struct may be parts of one block, which no caller chooses. One whose indices are data is
    // taken to span as much as the write beside it.
    const Base *holder = a.place.base->from.base, *other = b.place.base->from.base;
    if (!holder || !other || is_gather(walk, b) ||
        (holder != other && (holder->kind != BASE_OBJECT || other->kind != BASE_OBJECT)))
        return false;
    Speller speller = {.footprint = settlement->footprint};
    second = (Range){b.place.base, first.begin, first.end, first.length};
    g_autofree char *start = has_first ? spell_address(&speller, second.base, second.end) : NULL;
    if (start)
        add_ranges(settlement, (RangeGuard){RANGES_APART, first, second});
    settlement->rests_on_trace = true;
    return start != NULL;
}

static bool settle(Settlement *settlement, Side a, Side b);

// Rows that hang from different cells of one table, or of two tables that trade places.
static bool settle_rows(Settlement *settlement, Side a, Side b)
{
    Walk *walk = settlement->footprint->walk;
    Side first = side_header(a), second = side_header(b);
    settlement->kind = HAZARD_INDEX;
    if (a.place.base == b.place.base)
        return guard_own_ranges(settlement, a, b);
    if (!pointsto_may_overlap(walk->program->pointsto, first.touch.pointer, first.touch.bytes, second.touch.pointer,
                              second.touch.bytes) ||
        first.place.field != second.place.field)
        return false;
    settlement->rests_on_trace = true;
    return settle(settlement, first, second) && (a.place.base->span == SPAN_LOOP || guard_own_ranges(settlement, a, a));
}

static bool settle(Settlement *settlement, Side a, Side b)
{
    Walk *walk = settlement->footprint->walk;
    const Base *first = a.place.base, *second = b.place.base;
    if (conflict_between(walk, a, b) == CONFLICT_NONE)
        return true;
    bool fixed = first->span == SPAN_LOOP && second->span == SPAN_LOOP;
    if (fixed && first == second)
        return settle_offsets(settlement, a, b);
    if (conflict_headers_own(walk, a, b) && settle(settlement, side_header(a), side_header(b)))
        return true;
    if (fixed)
        return settle_fixed_bases(settlement, a, b);
    if (first->kind == BASE_LOADED && second->kind == BASE_LOADED && !first->clobbered && !second->clobbered)
        return settle_rows(settlement, a, b);
    settlement->kind = HAZARD_INDEX;
    return false;
}

void settlement_add(Settlement *settlement, Side a, Side b)
{
    settlement->open = settlement->open || !settle(settlement, a, b);
}

bool settlement_keep_apart(Settlement *settlement, Side a, Side b)
{
    if (guard_identity(settlement, a, b))
        return true;
    Range first, second;
    if (!find_range(settlement, a, SPAN_LOOP, &first) || !find_range(settlement, b, SPAN_LOOP, &second))
        return false;
    add_ranges(settlement, (RangeGuard){RANGES_APART, first, second});
    return true;
}

bool settlement_assume(Settlement *settlement, Meeting *meeting)
{
    return add_assumed(settlement, meeting) && !settlement->rests_on_trace;
}

static GuardRange spell_range(const Speller *speller, Range range)
{
    return (GuardRange){spell_address(speller, range.base, range.begin), spell_address(speller, range.base, range.end)};
}

static Guard *range_guard(const Footprint *footprint, RangeGuard ranges)
{
    Algebra *algebra = footprint->walk->algebra;
    Speller speller = {.footprint = footprint, .current = ranges.test == RANGE_DISTINCT};
    Guard *guard = guard_new(ranges.test == RANGE_DISTINCT ? GUARD_DISTINCT : GUARD_APART);
    if (ranges.test == RANGE_DISTINCT) {
        guard->key = spell_address(&speller, ranges.first.base, ranges.first.begin);
        guard->key_bytes = spell_poly(&speller, poly_subtract(algebra, ranges.first.end, ranges.first.begin));
        return guard;
    }
    guard->first = spell_range(&speller, ranges.first);
    guard->second = spell_range(&speller, ranges.second);
    guard->or_same = ranges.test == RANGES_APART_OR_SAME && ranges.first.begin == ranges.second.begin;
    return guard;
}

GPtrArray *settlement_guards(Settlement *settlement)
{
    GPtrArray *guards = g_ptr_array_new_with_free_func((GDestroyNotify)guard_free);
    Speller speller = {.footprint = settlement->footprint};
    EACH (const Poly, need, settlement->needs)
        add_condition(guards, spell_relation(&speller, need, ">="));
    EACH (Guard, guard, settlement->guards)
        add_guard(guards, guard_copy(guard));
    for (guint i = 0; i < settlement->ranges->len; i++)
        add_guard(guards, range_guard(settlement->footprint, g_array_index(settlement->ranges, RangeGuard, i)));
    settlement->open |= guards->len > MOST_GUARDS;
    return guards;
}
