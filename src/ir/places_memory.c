#include "ir/places_memory.h"

#include "ir/naming.h"
#include "ir/numbers.h"

enum { DEEPEST_LOAD = 6, DEEPEST_COPY = 4 };

GArray *places_none(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Place));
}

Place places_start(Walk *walk, Base *base)
{
    return (Place){.base = base, .offset = poly_constant(walk->algebra, 0)};
}

Place places_based_at(Walk *walk, Site site, Base model)
{
    model.site = site;
    return places_start(walk, walk_base(walk, (Key){.parts = {site.context, site.value}}, model));
}

Place places_opaque(Walk *walk, Site site)
{
    return places_based_at(walk, site, (Base){.kind = BASE_OPAQUE, .span = SPAN_MOMENT});
}

Place places_drifted(Walk *walk, Site site, Place place)
{
    const Poly *drift = number_unknown(walk, site, VARIANT_DRIFT, SPAN_MOMENT);
    return (Place){.base = place.base, .offset = drift, .field = place.field};
}

void places_add(GArray *places, Place place)
{
    for (guint i = 0; i < places->len; i++) {
        Place *known = &g_array_index(places, Place, i);
        if (known->base == place.base && known->offset == place.offset) {
            known->bounds = known->bounds == place.bounds ? place.bounds : NULL;
            return;
        }
    }
    g_array_append_val(places, place);
}

void places_add_kept(Walk *walk, GArray *places, Site site, const GArray *more, bool drifts)
{
    for (guint i = 0; i < more->len; i++) {
        Place place = g_array_index(more, Place, i);
        place.bounds = NULL;
        bool stale = walk_summary(walk, place.offset).span == SPAN_MOMENT;
        places_add(places, drifts || stale ? places_drifted(walk, site, place) : place);
    }
}

Place places_moved(Walk *walk, Site site, Place place, const Poly *by)
{
    const Poly *offset = poly_add(walk->algebra, place.offset, by);
    if (!offset)
        return places_drifted(walk, site, place);
    place.offset = offset;
    return place;
}

Touch places_read_by(const Walk *walk, Site load)
{
    return (Touch){load, LLVMGetOperand(load.value, 0),
                   LLVMStoreSizeOfType(walk->program->module->layout, LLVMTypeOf(load.value))};
}

bool places_clobbered(Walk *walk, Touch read, GArray *writers)
{
    bool clobbered = false;
    for (guint i = 0; i < walk->writes->len && (writers || !clobbered); i++) {
        Touch write = g_array_index(walk->writes, Touch, i);
        if (!touch_may_overlap(walk, read, write))
            continue;
        clobbered = true;
        if (writers)
            g_array_append_val(writers, write.site);
    }
    return clobbered;
}

static Span span_of(const Walk *walk, Place place)
{
    return MAX(place.base->span, walk_summary(walk, place.offset).span);
}

static Base *owned_by(Walk *walk, Site site, Place header, const Type *container, Touch source)
{
    Base model = {.kind = BASE_OWNED,
                  .span = span_of(walk, header),
                  .site = site,
                  .from = header,
                  .source = source,
                  .container = container,
                  .type = container->element};
    return walk_base(walk, (Key){.parts = {header.base, header.offset}}, model);
}

Place places_elements(Walk *walk, Site site, Place header, const Type *container, Touch source)
{
    return (Place){.base = owned_by(walk, site, header, container, source),
                   .offset = number_unknown(walk, site, VARIANT_ELEMENT, SPAN_MOMENT)};
}

Place places_container_pointer(Walk *walk, Site load, Place place, const Type *container, guint64 within, Touch source)
{
    Place header = places_moved(walk, load, place, poly_constant(walk->algebra, -(gint64)within));
    header.field -= (gint64)within;
    Place elements = places_elements(walk, load, header, container, source);
    if (container->kind == TYPE_NODES || container->kind == TYPE_BITS)
        return elements;
    // Wherever the block moves, its first pointer is its start.
    if (within == 0 || container->kind == TYPE_OWNER)
        return places_start(walk, elements.base);
    if (within != sizeof(void *) || !container->element || places_clobbered(walk, source, NULL))
        return elements;
    Atom model = {.kind = ATOM_SIZE, .span = elements.base->span, .base = elements.base, .site = load};
    model.loaded = model.irregular = model.span != SPAN_LOOP;
    Atom *size = walk_atom(walk, (Key){ATOM_SIZE, 0, {elements.base}}, model, NULL);
    size->facts = walk_fact(walk, poly_atom(walk->algebra, size->id), FACT_NATURAL, NULL);
    elements.offset = poly_scale(walk->algebra, poly_atom(walk->algebra, size->id), (gint64)container->element->size);
    return elements;
}

static int load_depth(const Base *base)
{
    return base->from.base ? 1 + load_depth(base->from.base) : 0;
}

bool places_hold_only_links(const Base *base)
{
    return base->kind == BASE_OWNED && base->container->only_links;
}

// `source` is the read of shared memory: the load itself, or the copy that brought the pointer into local storage.
static Place shared_pointer(Walk *walk, Site load, Place place, Touch source)
{
    if (places_hold_only_links(place.base))
        return places_drifted(walk, load, place);
    if (load_depth(place.base) >= DEEPEST_LOAD || place.base->kind == BASE_OPAQUE)
        return places_opaque(walk, load);
    guint64 within = 0;
    const Type *type = naming_type_at(place, sizeof(void *), &within);
    if (type_is_container(type))
        return places_container_pointer(walk, load, place, type, within, source);
    Base model = {.kind = BASE_LOADED, .site = load, .from = place, .source = source, .span = span_of(walk, place)};
    model.type = type && (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE) ? type->element : NULL;
    model.clobbered = places_clobbered(walk, source, NULL);
    if (model.clobbered)
        model.span = MAX(model.span, source.site.value == load.value ? site_span(walk, load) : SPAN_MOMENT);
    return places_start(walk, walk_base(walk, (Key){.parts = {place.base, place.offset}}, model));
}

static bool may_cover(Stored stored, Place place, gint64 size)
{
    return !poly_is_constant(place.offset) || (stored.offset < place.offset->constant + size &&
                                               (!stored.size || place.offset->constant < stored.offset + stored.size));
}

// For a store of no pointer: an integer in a union, or one byte of a copy. `exact` if it is known to hit the load.
static bool may_disguise_pointer(const Walk *walk, Stored stored, bool exact)
{
    LLVMValueRef value = stored.site.value;
    if (exact && !LLVMIsAConstant(value) && !value_is_float(value) && stored.size >= (gint64)sizeof(void *))
        return true;
    g_autoptr(GPtrArray) objects = pointsto_objects(walk->program->pointsto, value);
    return objects && objects->len;
}

// One load's way back through the copies that filled local storage.
typedef struct {
    Walk *walk;
    Site load;
    GArray *places;
    GArray *visited; // Place
} Trail;

// Copies may go round in circles. All unknown offsets see the same stores.
static bool is_first_visit(const Trail *trail, Place place)
{
    const Poly *offset = poly_is_constant(place.offset) ? place.offset : NULL;
    for (guint i = 0; i < trail->visited->len; i++) {
        Place known = g_array_index(trail->visited, Place, i);
        if (known.base == place.base && known.offset == offset && known.field == place.field)
            return false;
    }
    place.offset = offset;
    g_array_append_val(trail->visited, place);
    return true;
}

static void follow_local(const Trail *trail, Place place, int depth);

// `from` is where the copy `stored` began to read. Deep down, only the bases are followed.
static void follow_copy(const Trail *trail, Place place, Stored stored, Place from, int depth)
{
    Walk *walk = trail->walk;
    gint64 within =
        stored.size && poly_is_constant(place.offset) ? place.offset->constant - stored.offset : place.field;
    from.field += within;
    from = places_moved(walk, trail->load, from, poly_constant(walk->algebra, within));
    Touch source = {stored.site, stored.site.value, (guint64)stored.size};
    if (from.base->kind != BASE_LOCAL)
        places_add(trail->places, depth <= DEEPEST_COPY ? shared_pointer(walk, trail->load, from, source)
                                                        : places_opaque(walk, trail->load));
    else if (depth < DEEPEST_COPY)
        follow_local(trail, from, depth + 1);
    else
        follow_local(trail, places_drifted(walk, trail->load, places_start(walk, from.base)), depth + 1);
}

static void follow_local(const Trail *trail, Place place, int depth)
{
    Walk *walk = trail->walk;
    if (!is_first_visit(trail, place))
        return;
    for (guint i = 0; i < place.base->stored->len; i++) {
        Stored stored = g_array_index(place.base->stored, Stored, i);
        if (!may_cover(stored, place, sizeof(void *)))
            continue;
        if (!value_is_pointer(stored.site.value)) {
            if (may_disguise_pointer(walk, stored, stored.size && poly_is_constant(place.offset)))
                places_add(trail->places, places_opaque(walk, trail->load));
            continue;
        }
        g_autoptr(GArray) sources = places_none();
        places_add_kept(walk, stored.copy ? sources : trail->places, trail->load, places_of(walk, stored.site),
                        !stored.size);
        for (guint k = 0; k < sources->len; k++)
            follow_copy(trail, place, stored, g_array_index(sources, Place, k), depth);
    }
}

void places_add_loaded(Walk *walk, GArray *places, Site load, Place place, Touch source)
{
    if (place.base->kind != BASE_LOCAL) {
        places_add(places, shared_pointer(walk, load, place, source));
        return;
    }
    g_autoptr(GArray) visited = places_none();
    follow_local(&(Trail){walk, load, places, visited}, place, 0);
}

static bool only_counts_up(const Walk *walk, const Poly *offset)
{
    for (guint i = 0; offset && i < offset->count; i++) {
        const Term *term = &offset->terms[i];
        if (term->factor < 0 || term->atoms[1] || walk_find_atom(walk, term->atoms[0])->kind != ATOM_COUNT)
            return false;
    }
    return offset != NULL;
}

// A copy into a short string's own buffer has no known length, but it spares the pointer in front of it.
void places_store(Walk *walk, Place place, Stored stored)
{
    bool has_start = stored.copy ? only_counts_up(walk, place.offset) : stored.size && poly_is_constant(place.offset);
    stored.offset = has_start ? place.offset->constant : G_MININT64;
    stored.size = poly_is_constant(place.offset) ? stored.size : 0;
    for (guint i = 0; i < place.base->stored->len; i++) {
        Stored known = g_array_index(place.base->stored, Stored, i);
        if (known.site.value == stored.site.value && known.site.context == stored.site.context &&
            known.offset == stored.offset && known.size == stored.size && known.copy == stored.copy)
            return;
    }
    g_array_append_val(place.base->stored, stored);
    walk->changed = true;
}

Site places_sole_stored(Place place, gint64 size)
{
    Site sole = {0};
    for (guint i = 0; i < place.base->stored->len; i++) {
        Stored stored = g_array_index(place.base->stored, Stored, i);
        if (!may_cover(stored, place, size))
            continue;
        if (sole.value || stored.copy || stored.size != size || !poly_is_constant(place.offset) ||
            stored.offset != place.offset->constant)
            return (Site){0};
        sole = stored.site;
    }
    return sole;
}
