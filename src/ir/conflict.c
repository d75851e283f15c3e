#include "ir/conflict.h"

#include "base/each.h"
#include "ir/places.h"

Side side_of(Walk *walk, Effect *effect)
{
    return (Side){effect->place, effect->size, effect_facts(walk, effect), effect->touch};
}

Side side_header(Side side)
{
    const Base *base = side.place.base;
    gint64 size = base->container ? (gint64)base->container->size : (gint64)sizeof(void *);
    return (Side){base->from, size, side.facts, base->source};
}

Subscript side_subscript(Side side)
{
    return (Subscript){side.place.offset, side.size, side.facts};
}

static bool is_start(Walk *walk, const Base *base)
{
    if (base->kind == BASE_OWNED)
        return base->container->kind == TYPE_VECTOR || base->container->kind == TYPE_OWNER;
    return pointsto_is_object_start(walk->program->pointsto, base->site.value);
}

bool conflict_bases_align(Walk *walk, Side a, Side b)
{
    const Base *base = a.place.base;
    if (base == b.place.base && base->span == SPAN_LOOP && !base->clobbered)
        return true;
    return is_start(walk, base) && is_start(walk, b.place.base);
}

static bool is_sole_owner(Walk *walk, const Base *base)
{
    return base->kind == BASE_LOADED && base->source.site.value == base->site.value &&
           pointsto_is_sole_owner(walk->program->pointsto, base->site.value);
}

bool conflict_headers_own(Walk *walk, Side a, Side b)
{
    const Base *first = a.place.base, *second = b.place.base;
    if (first->kind == BASE_OWNED && second->kind == BASE_OWNED)
        return true;
    // Sole ownership is among the cells that one load may read.
    return is_sole_owner(walk, first) && is_sole_owner(walk, second) &&
           pointsto_class(walk->program->pointsto, first->source.pointer) ==
               pointsto_class(walk->program->pointsto, second->source.pointer);
}

// A list that is walked by its links visits no node twice, or the walk would never end.
static bool walks_a_list(Walk *walk, const Base *base)
{
    const CfgLoop *loop = walk->copy->loop;
    if (base->kind != BASE_CURSOR || walk->ends_on_cursor != base->site.value)
        return false;
    EACH (CfgBlock, latch, loop->latches) {
        const GArray *next = places_of(walk, (Site){walk->root, value_incoming(base->site.value, latch->llvm)});
        const Base *link = next->len == 1 ? g_array_index(next, Place, 0).base : NULL;
        if (!link || link->kind != BASE_LOADED || link->clobbered || link->from.base != base ||
            !poly_is_constant(link->from.offset))
            return false;
    }
    return true;
}

// `p[k].value` has the same field as `p->value`, but lies in another node.
static bool stays_in_node(Place place)
{
    gint64 size = place.base->type ? (gint64)place.base->type->size : 0;
    for (guint i = 0; i < place.offset->count; i++)
        if (ABS(place.offset->terms[i].factor) >= size)
            return false;
    return place.field >= 0 && MAX(place.field, place.offset->constant) < size &&
           place.field - place.offset->constant < size;
}

// Many accesses differ only by a constant, so the answer for each difference is kept.
static Conflict compare_offsets(Walk *walk, Side a, Side b)
{
    Algebra *algebra = walk->algebra;
    struct {
        const void *parts[4];
        gint64 difference, sizes[2];
    } question = {{poly_without_constant(algebra, a.place.offset), poly_without_constant(algebra, b.place.offset),
                   a.facts, b.facts},
                  a.place.offset->constant - b.place.offset->constant,
                  {a.size, b.size}};
    g_autoptr(GBytes) key = g_bytes_new(&question, sizeof question);
    void *answer;
    if (g_hash_table_lookup_extended(walk->answers, key, NULL, &answer))
        return (Conflict)GPOINTER_TO_INT(answer);
    g_autoptr(Meeting) meeting = meeting_new(walk, side_subscript(a), side_subscript(b));
    Conflict conflict = CONFLICT_POSSIBLE;
    Atom summary = walk_summary(walk, a.place.offset);
    if (subscripts_apart(meeting, walk->iteration, false))
        conflict = CONFLICT_NONE;
    else if (question.parts[0] == question.parts[1] && !summary.irregular &&
             (question.difference || !poly_mentions(a.place.offset, walk->iteration)) &&
             !subscripts_apart(meeting, walk->iteration, true))
        conflict = CONFLICT_CERTAIN;
    g_hash_table_insert(walk->answers, g_steal_pointer(&key), GINT_TO_POINTER(conflict));
    return conflict;
}

// A vector's block holds no variable, and nothing that leads to that vector.
static bool lies_outside(const Base *base, const Base *elements)
{
    if (elements->kind != BASE_OWNED || elements->container->kind != TYPE_VECTOR)
        return false;
    for (const Base *holder = elements->from.base; holder;
         holder = holder->kind == BASE_OWNED ? holder->from.base : NULL)
        if (holder == base && base->span == SPAN_LOOP)
            return true;
    return base->kind == BASE_OBJECT;
}

bool conflict_ruled_out(Walk *walk, Side a, Side b)
{
    const Base *first = a.place.base, *second = b.place.base;
    if (!touch_may_overlap(walk, a.touch, b.touch) || lies_outside(first, second) || lies_outside(second, first))
        return true;
    // In a function that was not inlined, the base is known more exactly than the pointer.
    return first != second && first->kind != BASE_OWNED && second->kind != BASE_OWNED &&
           !pointsto_may_share_object(walk->program->pointsto, first->site.value, second->site.value);
}

Conflict conflict_between(Walk *walk, Side a, Side b)
{
    const Base *first = a.place.base, *second = b.place.base;
    if (conflict_ruled_out(walk, a, b))
        return CONFLICT_NONE;
    if (first == second && walks_a_list(walk, first) && stays_in_node(a.place) && stays_in_node(b.place))
        return CONFLICT_NONE;
    if (conflict_headers_own(walk, a, b) && conflict_between(walk, side_header(a), side_header(b)) == CONFLICT_NONE)
        return CONFLICT_NONE;
    if (!conflict_bases_align(walk, a, b))
        return CONFLICT_POSSIBLE;
    Conflict conflict = compare_offsets(walk, a, b);
    return conflict == CONFLICT_CERTAIN && (first != second || first->span != SPAN_LOOP) ? CONFLICT_POSSIBLE : conflict;
}
