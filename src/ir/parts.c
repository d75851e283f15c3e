#include "ir/parts.h"

#include "base/each.h"
#include "ir/numbers.h"
#include "ir/reckoning.h"

struct Parts {
    Walk *walk;
    GPtrArray *calls;
    LLVMValueRef function;
    guint parameters;
    GHashTable *reckonings; // Effect -> Reckoning
    GArray *seams;
};

Parts *parts_new(Walk *walk, const GPtrArray *calls)
{
    Parts *parts = g_new(Parts, 1);
    LLVMValueRef function = ((const Context *)calls->pdata[0])->cfg->function;
    *parts = (Parts){walk,
                     g_ptr_array_copy((GPtrArray *)calls, NULL, NULL),
                     function,
                     MIN(LLVMCountParams(function), RECKONING_MOST_PARAMETERS),
                     g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)reckoning_free),
                     g_array_new(FALSE, FALSE, sizeof(Seam))};
    return parts;
}

void parts_free(Parts *parts)
{
    g_ptr_array_unref(parts->calls);
    g_hash_table_unref(parts->reckonings);
    g_array_unref(parts->seams);
    g_free(parts);
}

const GArray *parts_seams(const Parts *parts)
{
    return parts->seams;
}

static guint64 bit(guint parameter)
{
    return (guint64)1 << parameter;
}

static LLVMValueRef argument(const Parts *parts, guint strand, guint parameter)
{
    return LLVMGetOperand(((const Context *)parts->calls->pdata[strand])->call, parameter);
}

static const Poly *number(const Parts *parts, guint strand, guint parameter)
{
    return number_of(parts->walk, (Site){parts->walk->root, argument(parts, strand, parameter)});
}

static bool is_pointer(const Parts *parts, guint parameter)
{
    return value_is_pointer(LLVMGetParam(parts->function, parameter));
}

static bool is_integer(const Parts *parts, guint parameter)
{
    return value_is_integer(LLVMGetParam(parts->function, parameter));
}

// Whether the two parameters can give a range in that way.
static bool is_range(const Parts *parts, Seam seam)
{
    bool alike =
        seam.counted ? is_integer(parts, seam.end) : is_pointer(parts, seam.begin) == is_pointer(parts, seam.end);
    return seam.begin != seam.end && alike &&
           number(parts, seam.before, seam.begin) != number(parts, seam.after, seam.begin);
}

static bool is_fixed(const Parts *parts, Seam seam)
{
    Algebra *algebra = parts->walk->algebra;
    const Poly *next = number(parts, seam.after, seam.begin), *end = number(parts, seam.before, seam.end);
    if (!seam.counted)
        return poly_is_constant(poly_subtract(algebra, next, end));
    const Poly *length = poly_subtract(algebra, next, number(parts, seam.before, seam.begin));
    gint64 scale = length && is_pointer(parts, seam.begin) ? poly_content(length) / MAX(poly_content(end), 1) : 1;
    return poly_is_constant(poly_add_scaled(algebra, length, -scale, end));
}

static bool passes_on(const Parts *parts, guint strand, guint parameter)
{
    return value_strip_copies(argument(parts, strand, parameter)) == LLVMGetParam(parts->function, parameter);
}

// The outer ends stay those of the caller's own range, which shows what the parameters mean.
static bool can_be_guarded(const Parts *parts, Seam seam)
{
    if (!passes_on(parts, seam.before, seam.begin) || passes_on(parts, seam.before, seam.end))
        return false;
    return seam.counted ? is_pointer(parts, seam.begin)
                        : seam.begin < seam.end && passes_on(parts, seam.after, seam.end);
}

// Every way in which `among` can cut a range between a strand and the next.
static GArray *possible_seams(const Parts *parts, guint strand, guint64 among)
{
    GArray *seams = g_array_new(FALSE, FALSE, sizeof(Seam));
    for (guint pair = 0; pair < parts->parameters * parts->parameters; pair++) {
        for (guint way = 0; way < 4; way++) {
            Seam seam = {strand + way % 2,         strand + 1 - way % 2, pair / parts->parameters,
                         pair % parts->parameters, parts->parameters,    way / 2};
            if (among & bit(seam.begin) && among & bit(seam.end) && is_range(parts, seam))
                g_array_append_val(seams, seam);
        }
    }
    return seams;
}

static void rest_on(Parts *parts, Seam seam)
{
    for (guint i = 0; i < parts->seams->len; i++) {
        Seam known = g_array_index(parts->seams, Seam, i);
        if (known.before == seam.before && known.after == seam.after && known.begin == seam.begin &&
            known.end == seam.end)
            return;
    }
    g_array_append_val(parts->seams, seam);
}

// Whether seams account for every parameter that can move an address. Adds the pointers that are the two ends of one
// range to *ends.
static bool is_cut_after(Parts *parts, guint strand, guint64 used, guint64 *ends)
{
    guint64 open = 0, all = 0;
    for (guint p = 0; p < parts->parameters; p++) {
        bool same_array = is_pointer(parts, p) && number(parts, strand, p) == number(parts, strand + 1, p);
        open |= same_array ? 0 : used & bit(p);
        all |= is_pointer(parts, p) || is_integer(parts, p) ? bit(p) : 0;
    }
    bool moves = open != 0;
    g_autoptr(GArray) seams = possible_seams(parts, strand, all);
    for (guint i = 0; i < 2 * seams->len; i++) {
        Seam seam = g_array_index(seams, Seam, i % seams->len);
        guint64 pair = bit(seam.begin) | bit(seam.end);
        bool guarded = i >= seams->len;
        if (!(open & pair) || !(used & bit(seam.begin)) ||
            !(guarded ? (open & pair) == pair && can_be_guarded(parts, seam) : is_fixed(parts, seam)))
            continue;
        if (guarded)
            rest_on(parts, seam);
        open &= ~pair;
        *ends |= !seam.counted && is_pointer(parts, seam.begin) ? pair : 0;
    }
    return moves && !open;
}

static bool is_start(const Parts *parts, Anchor anchor)
{
    return (anchor.base && anchor.base->kind == BASE_OWNED) ||
           pointsto_is_object_start(parts->walk->program->pointsto, anchor.pointer);
}

// Equal indices from the two mean the same element, or else elements of different arrays.
static bool anchors_agree(const Parts *parts, Anchor a, Anchor b, guint64 ends)
{
    return a.pointer == b.pointer || (a.base && a.base == b.base) || (ends & a.parameter && ends & b.parameter) ||
           !pointsto_may_share_object(parts->walk->program->pointsto, a.pointer, b.pointer) ||
           (is_start(parts, a) && is_start(parts, b));
}

static bool divide_range(Parts *parts, const Reckoning *first, const Reckoning *second)
{
    if (first->from_data || second->from_data)
        return false;
    guint64 ends = 0;
    for (guint strand = 0; strand + 1 < parts->calls->len; strand++)
        if (!is_cut_after(parts, strand, first->parameters | second->parameters, &ends))
            return false;
    for (guint i = 0; i < first->anchors->len; i++)
        for (guint k = 0; k < second->anchors->len; k++)
            if (!anchors_agree(parts, g_array_index(first->anchors, Anchor, i),
                               g_array_index(second->anchors, Anchor, k), ends))
                return false;
    return true;
}

// The node whose links the strands pass as `parameter`, each another; NULL if they do not. Adds their loads to `links`.
static LLVMValueRef common_parent(const Parts *parts, guint parameter, GPtrArray *links)
{
    LLVMValueRef parent = NULL;
    g_autoptr(GHashTable) offsets = g_hash_table_new(NULL, NULL);
    for (guint strand = 0; strand < parts->calls->len; strand++) {
        LLVMValueRef link = LLVMIsALoadInst(argument(parts, strand, parameter));
        gint64 offset = 0;
        LLVMValueRef node =
            link ? value_strip_offsets(parts->walk->program->module, LLVMGetOperand(link, 0), &offset) : NULL;
        if (!node || (parent && node != parent) || !g_hash_table_add(offsets, GSIZE_TO_POINTER((gsize)offset)))
            return NULL;
        parent = node;
        g_ptr_array_add(links, link);
    }
    return parent;
}

static bool divide_tree(const Parts *parts, const Effect *first, const Effect *second)
{
    for (guint parameter = 0; parameter < parts->parameters; parameter++) {
        g_autoptr(GPtrArray) links = g_ptr_array_new();
        LLVMValueRef parent = is_pointer(parts, parameter) ? common_parent(parts, parameter, links) : NULL;
        guint below = 0, beside = 0;
        for (int i = 0; parent && i < 2; i++) {
            Touch touch = (i ? second : first)->touch;
            gint64 offset = 0;
            if (touch.site.context->parent)
                below += reckoning_descends(parts->walk, touch, parameter, links);
            else
                beside += value_strip_offsets(parts->walk->program->module, touch.pointer, &offset) == parent;
        }
        if (below && below + beside == 2 && pointsto_are_sole_owners(parts->walk->program->pointsto, links))
            return true;
    }
    return false;
}

// NULL if the effect is not below the strand's call.
static const Reckoning *reckoning_of(const Parts *parts, const Effect *effect)
{
    Context *top = effect->touch.site.context;
    while (top->parent && top->parent->parent)
        top = top->parent;
    if (!list_has(parts->calls, top))
        return NULL;
    if (!g_hash_table_contains(parts->reckonings, effect))
        g_hash_table_insert(parts->reckonings, (gpointer)effect, reckoning_new(parts->walk, effect->touch));
    return g_hash_table_lookup(parts->reckonings, effect);
}

bool parts_divide(Parts *parts, const Effect *first, const Effect *second)
{
    const Reckoning *a = reckoning_of(parts, first), *b = reckoning_of(parts, second);
    if ((!a && first->touch.site.context->parent) || (!b && second->touch.site.context->parent))
        return false;
    return (a && b && divide_range(parts, a, b)) || divide_tree(parts, first, second);
}
