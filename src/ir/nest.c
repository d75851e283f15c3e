#include "ir/nest.h"

#include "base/each.h"
#include "ir/conditions.h"
#include "ir/debug.h"
#include "ir/encounter.h"
#include "ir/exits.h"
#include "ir/induction.h"
#include "ir/numbers.h"
#include "ir/places.h"
#include "ir/settle.h"

#include <llvm-c/DebugInfo.h>

// A steeper slant leaves tiles too little to do side by side.
enum { FURTHEST_LEFT = 4 };
enum { MOST_MEETINGS = 4000, CACHE_LINE = 64 };

typedef struct {
    const CfgLoop *loop;
    const CfgBlock *test;
    AtomId count;
    const Poly *column, *start, *end; // `end` is one past the last
    bool called;                      // it stands in a function that the outer loop calls
    bool falls;                       // its counter does
    bool mirrored;                    // it runs from right to left
} Inner;

// An access, with its place in the table.
typedef struct {
    Side side;
    bool writes;
    const Group *group;
    guint part;
    const Poly *column;
} Visit;

typedef struct {
    Walk *walk;
    GArray *inners; // Inner
    Nest *nest;
    Settlement *settlement;
    guint meetings;
} Table;

// Two visits that touch the same byte.
typedef struct {
    Encounter *encounter;
    const Poly *rows;  // from the first to the second
    const Poly *ahead; // columns by which the first lies to the right of the second
} Pair;

// Whether every iteration runs the loop, and it stands so many inlined calls below.
static bool stands_below(const Walk *walk, const CfgLoop *child, guint calls)
{
    const CfgLoop *loop = walk->copy->loop;
    EACH (CfgBlock, latch, loop->latches)
        if (!cfg_dominates(child->header, latch))
            return false;
    LLVMMetadataRef place = child->place;
    for (; place && calls > 0; calls--)
        place = LLVMDILocationGetInlinedAt(place);
    return !child->from_goto && place && loop->place &&
           LLVMDILocationGetInlinedAt(place) == LLVMDILocationGetInlinedAt(loop->place);
}

static LLVMValueRef without_extension(LLVMValueRef value)
{
    while (LLVMIsASExtInst(value) || LLVMIsAZExtInst(value) || LLVMIsAFreezeInst(value))
        value = LLVMGetOperand(value, 0);
    return value;
}

// `side` is the counter's operand in `compare`, which has the value `holds` while the loop goes on.
static bool read_counter(Walk *walk, Inner *inner, LLVMValueRef compare, unsigned side, bool holds)
{
    Site phi = {walk->root, without_extension(LLVMGetOperand(compare, side))};
    if (!LLVMIsAPHINode(phi.value) || site_block(phi) != inner->loop->header || value_width(phi.value) < 32)
        return false;
    const Poly *step = induction_step(walk, phi);
    if (!poly_is_constant(step) || ABS(step->constant) != 1)
        return false;
    bool greater, strict;
    bool inclusive = value_order(compare, &greater, &strict) && strict != holds;
    const Poly *bound = number_of(walk, (Site){walk->root, LLVMGetOperand(compare, 1 - side)});
    inner->falls = step->constant < 0;
    inner->count = number_iteration(walk, phi)->terms[0].atoms[0];
    inner->column = poly_scale(walk->algebra, number_of(walk, phi), step->constant);
    inner->start = poly_scale(walk->algebra, number_of(walk, (Site){walk->root, induction_start(phi)}), step->constant);
    inner->end = poly_shift(walk->algebra, poly_scale(walk->algebra, bound, step->constant), inclusive);
    return inner->column && inner->start && inner->end && walk_summary(walk, inner->end).span != SPAN_MOMENT;
}

// Inner, in order; with `called`, those one call away too.
static GArray *find_inners(Walk *walk, bool called)
{
    GArray *inners = g_array_new(FALSE, FALSE, sizeof(Inner));
    EACH (CfgLoop, child, walk->copy->loop->children) {
        Inner inner = {.loop = child, .called = called && stands_below(walk, child, 1)};
        inner.test = inner.called || stands_below(walk, child, 0) ? exits_find_test(child) : NULL;
        LLVMValueRef compare = NULL;
        bool holds;
        for (guint i = 0; inner.test && i < inner.test->successors->len; i++)
            if (cfg_loop_contains(child, inner.test->successors->pdata[i]))
                compare = conditions_of_edge(inner.test, inner.test->successors->pdata[i], &holds);
        if (compare && LLVMIsAICmpInst(compare) &&
            (read_counter(walk, &inner, compare, 0, holds) || read_counter(walk, &inner, compare, 1, holds)))
            g_array_append_val(inners, inner);
    }
    return inners;
}

// The block of the loop's own function that holds the effect, or the call that leads to it.
static const CfgBlock *block_of(const Walk *walk, const Effect *effect)
{
    return site_block(site_in(effect->touch.site, walk->root));
}

static bool in_body(const Inner *inner, const CfgBlock *block)
{
    return cfg_loop_contains(inner->loop, block) && !cfg_dominates(block, inner->test);
}

static Visit visit_of(const Table *table, Effect *effect)
{
    const CfgBlock *block = block_of(table->walk, effect);
    Visit visit = {side_of(table->walk, effect), effect->writes, effect->group, 0,
                   g_array_index(table->inners, Inner, 0).start};
    for (guint i = 0; i < table->inners->len; i++) {
        const Inner *inner = &g_array_index(table->inners, Inner, i);
        if (cfg_dominates(inner->loop->header, block)) {
            visit.part = in_body(inner, block) ? 2 * i + 1 : 2 * i + 2;
            visit.column = in_body(inner, block) ? inner->column : inner->end;
        }
    }
    return visit;
}

// Storage whose address follows neither the row nor the column cannot be kept in order by tiles. A move has to give
// each thread a copy of it.
static bool moves_over_table(const Table *table, const Group *group)
{
    EACH (Effect, effect, group->effects)
        for (Place place = effect->place; place.base; place = place.base->from)
            for (guint i = 0; i < table->inners->len; i++)
                if (poly_mentions(place.offset, g_array_index(table->inners, Inner, i).count))
                    return true;
    return group_moves(table->walk, group);
}

static bool guard_apart(Table *table, Side a, Side b)
{
    const Base *first = a.place.base, *second = b.place.base;
    if (encounter_by_headers(table->walk, a, b) && guard_apart(table, side_header(a), side_header(b)))
        return true;
    return first != second && first->span == SPAN_LOOP && second->span == SPAN_LOOP &&
           settlement_keep_apart(table->settlement, a, b);
}

// Whether they can meet in one row, or in different ones, while `claim` is at least zero. It may be NULL.
static bool can_meet(const Pair *pair, bool same_row, const Poly *claim, bool assume)
{
    Algebra *algebra = pair->encounter->meeting->known->walk->algebra;
    g_autoptr(GPtrArray) zeros = g_ptr_array_copy(pair->encounter->zeros, NULL, NULL), naturals = g_ptr_array_new();
    if (same_row)
        g_ptr_array_add(zeros, (void *)pair->rows);
    else
        g_ptr_array_add(naturals, (void *)poly_shift(algebra, pair->rows, -1));
    if (claim)
        g_ptr_array_add(naturals, (void *)claim);
    return !subscripts_apart_where(pair->encounter->meeting, zeros, naturals, assume);
}

// Raises *left until no dependence points further to the left than that.
static bool bound_left(Table *table, const Pair *pair, bool same_row, bool assume, guint8 *left)
{
    Algebra *algebra = table->walk->algebra;
    const Poly *unit = same_row ? poly_constant(algebra, 1) : pair->rows;
    for (int columns = *left; columns <= FURTHEST_LEFT; columns++) {
        const Poly *further = poly_shift(algebra, poly_add_scaled(algebra, pair->ahead, -columns, unit), -1);
        if (further && !can_meet(pair, same_row, further, assume)) {
            *left = (guint8)columns;
            return settlement_assume(table->settlement, pair->encounter->meeting);
        }
    }
    return false;
}

// Whether the second never lies to the right of the first.
static bool stays_in_column(Table *table, const Pair *pair, bool same_row)
{
    Algebra *algebra = table->walk->algebra;
    const Poly *behind = poly_shift(algebra, poly_scale(algebra, pair->ahead, -1), -1);
    return (!can_meet(pair, same_row, behind, false) || !can_meet(pair, same_row, behind, true)) &&
           settlement_assume(table->settlement, pair->encounter->meeting);
}

static bool measure(Table *table, const Pair *pair, guint first, guint second, bool same_row)
{
    Nest *nest = table->nest;
    if (!can_meet(pair, same_row, NULL, false))
        return true;
    nest->meet[first][second] = true;
    // One loop keeps the order of its own iterations in any tiling, if it runs the same way as the tiles.
    if (same_row && first == second && first % 2 && g_array_index(table->inners, Inner, first / 2).mirrored)
        return stays_in_column(table, pair, true);
    guint8 unused = 0, *left = !same_row ? &nest->slope[first][second] : &nest->lag[first][second];
    if (same_row && first == second)
        left = &unused;
    else if (!bound_left(table, pair, same_row, false, left) && !bound_left(table, pair, same_row, true, left))
        return false;
    bool matters = nest->upright || (same_row && first != second && !nest->crosses[first][second]);
    bool stays = matters && *left == 0 && stays_in_column(table, pair, same_row);
    nest->upright &= stays;
    nest->crosses[first][second] |= same_row && !stays;
    return true;
}

// Enters the dependences from `a` to a later `b` into the tables.
static bool order_pair(Table *table, const Visit *a, const Visit *b)
{
    Walk *walk = table->walk;
    Algebra *algebra = walk->algebra;
    if (++table->meetings > MOST_MEETINGS || !conflict_bases_align(walk, a->side, b->side))
        return false;
    g_autoptr(Encounter) encounter = encounter_new(walk, a->side, b->side);
    Meeting *meeting = encounter->meeting;
    const Poly *row = poly_atom(algebra, walk->iteration);
    Pair pair = {encounter, poly_subtract(algebra, known_other(walk, row), row),
                 poly_subtract(algebra, a->column, known_other(walk, b->column))};
    if (meeting->never) {
        table->meetings--;
        return true;
    }
    known_add(meeting->known, a->column, a->side.facts, false);
    known_add(meeting->known, b->column, b->side.facts, true);
    return pair.ahead && measure(table, &pair, a->part, b->part, false) &&
           (a->part > b->part || measure(table, &pair, a->part, b->part, true));
}

static bool order_visits(Table *table, const GArray *visits)
{
    for (guint i = 0; i < visits->len; i++) {
        const Visit *write = &g_array_index(visits, Visit, i);
        bool ordered = write->writes && nest_orders(table->nest, write->group->name->path);
        for (guint k = 0; write->writes && k < visits->len; k++) {
            const Visit *other = &g_array_index(visits, Visit, k);
            if ((other->writes && k < i) || (other->group == write->group && !ordered) ||
                encounter_ruled_out(table->walk, write->side, other->side) ||
                guard_apart(table, write->side, other->side))
                continue;
            if (!order_pair(table, write, other) || (k != i && !order_pair(table, other, write)))
                return false;
        }
    }
    return true;
}

static void note_between(Table *table, Effect *effect)
{
    if (effect->writes || effect->state || places_clobbered(table->walk, effect->touch, NULL)) {
        g_autoptr(GArray) stack = site_stack(table->walk, effect->touch.site);
        g_array_append_val(table->nest->between, g_array_index(stack, Frame, 0).where);
    }
}

// Visit
static GArray *list_visits(Table *table, const GPtrArray *groups)
{
    GArray *visits = g_array_new(FALSE, FALSE, sizeof(Visit));
    EACH (Group, group, groups) {
        if (group->written && moves_over_table(table, group))
            g_ptr_array_add(table->nest->ordered, path_copy(group->name->path));
        EACH (Effect, effect, group->effects)
            if (visit_of(table, effect).part % 2 == 0)
                note_between(table, effect);
        g_autoptr(GPtrArray) effects = group_distinct_effects(table->walk, group);
        EACH (Effect, effect, effects) {
            Visit visit = visit_of(table, effect);
            if (!effect->state)
                g_array_append_val(visits, visit);
        }
    }
    return visits;
}

static const char *spell_column(const Footprint *footprint, const Poly *column)
{
    g_autofree char *text = spell_poly(&(Speller){.footprint = footprint, .current = true}, column);
    return g_intern_string(text);
}

static bool list_loops(const Footprint *footprint, const GArray *inners, GArray *loops)
{
    for (guint i = 0; i < inners->len; i++) {
        const Inner *inner = &g_array_index(inners, Inner, i);
        NestLoop loop = {.where = inner->loop->where, .negated = inner->falls != inner->mirrored};
        if (inner->called) {
            loop.call =
                debug_place_location(footprint->walk->program->module, LLVMDILocationGetInlinedAt(inner->loop->place));
            loop.start = spell_column(footprint, inner->start);
            loop.end = spell_column(footprint, inner->end);
            if (!loop.call.file || !loop.start || !loop.end)
                return false;
        }
        g_array_append_val(loops, loop);
    }
    return true;
}

static Nest *study_table(const Footprint *footprint, const GPtrArray *groups, GArray *inners)
{
    g_autoptr(Nest) nest = nest_new();
    if (!inners->len || inners->len > NEST_MOST_LOOPS || !list_loops(footprint, inners, nest->loops))
        return NULL;
    g_autoptr(Settlement) settlement = settlement_new(footprint);
    Table table = {footprint->walk, inners, nest, settlement, 0};
    g_autoptr(GArray) visits = list_visits(&table, groups);
    if (!order_visits(&table, visits))
        return NULL;
    g_ptr_array_extend_and_steal(nest->guards, settlement_guards(settlement));
    return settlement->open || settlement->rests_on_trace ? NULL : g_steal_pointer(&nest);
}

// A flat loop beside nests may set their boundary, and then counts along another dimension.
static Nest *study_deep(const Footprint *footprint, const GPtrArray *groups, GArray *inners)
{
    guint count = inners->len;
    for (guint i = count; i-- > 0;)
        if (!g_array_index(inners, Inner, i).loop->children->len)
            g_array_remove_index(inners, i);
    return inners->len < count ? study_table(footprint, groups, inners) : NULL;
}

static void mirror(Algebra *algebra, Inner *inner)
{
    const Poly *start = inner->start;
    inner->column = poly_scale(algebra, inner->column, -1);
    inner->start = poly_shift(algebra, poly_scale(algebra, inner->end, -1), 1);
    inner->end = poly_shift(algebra, poly_scale(algebra, start, -1), 1);
    inner->mirrored = true;
}

// With the called loops, whose columns all follow a falling counter or all a rising one.
static Nest *study_calls(const Footprint *footprint, const GPtrArray *groups, bool falling)
{
    g_autoptr(GArray) inners = find_inners(footprint->walk, true);
    bool calls = false, leads = false;
    for (guint i = 0; i < inners->len; i++) {
        Inner *inner = &g_array_index(inners, Inner, i);
        calls |= inner->called;
        leads |= inner->falls == falling;
        if (inner->called && inner->falls != falling)
            mirror(footprint->walk->algebra, inner);
    }
    return calls && leads ? study_table(footprint, groups, inners) : NULL;
}

Nest *nest_study(const Footprint *footprint, const GPtrArray *groups)
{
    if (footprint->too_large || !footprint->counter || footprint->unknown_calls->len ||
        footprint->walk->root->cfg->irreducible)
        return NULL;
    g_autoptr(GArray) own = find_inners(footprint->walk, false);
    Nest *nest = study_table(footprint, groups, own);
    nest = nest ? nest : study_deep(footprint, groups, own);
    nest = nest ? nest : study_calls(footprint, groups, true);
    return nest ? nest : study_calls(footprint, groups, false);
}

// Whether one step of the atom takes the access to another cache line.
static bool jumps_with(const Walk *walk, const Effect *effect, AtomId atom)
{
    for (Place place = effect->place.base->from; place.base; place = place.base->from)
        if (poly_mentions(place.offset, atom))
            return true;
    const Poly *rest, *stride = poly_factor_of(walk->algebra, effect->place.offset, atom, &rest);
    return !poly_is_constant(stride) || ABS(stride->constant) >= CACHE_LINE;
}

static int count_jumping(const Walk *walk, const GPtrArray *groups, const Inner *inner, AtomId atom)
{
    int count = 0;
    EACH (Group, group, groups) {
        bool jumps = false;
        EACH (Effect, effect, group->effects)
            jumps =
                jumps || (!effect->state && in_body(inner, block_of(walk, effect)) && jumps_with(walk, effect, atom));
        count += jumps;
    }
    return count;
}

void nest_find_crosswise(const Footprint *footprint, const GPtrArray *groups, GArray *crosswise)
{
    Walk *walk = footprint->walk;
    g_autoptr(GArray) inners = footprint->too_large ? NULL : find_inners(walk, false);
    for (guint i = 0; inners && i < inners->len; i++) {
        const Inner *inner = &g_array_index(inners, Inner, i);
        if (!inner->loop->children->len &&
            count_jumping(walk, groups, inner, inner->count) > count_jumping(walk, groups, inner, walk->iteration))
            g_array_append_val(crosswise, inner->loop->where);
    }
}
