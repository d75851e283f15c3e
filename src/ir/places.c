#include "ir/places.h"

#include "base/each.h"
#include "ir/induction.h"
#include "ir/merges.h"
#include "ir/naming.h"
#include "ir/numbers.h"

enum { MOST_PLACES = 12, DEEPEST_LOAD = 6, DEEPEST_COPY = 4 };
// Tells apart the unknown numbers of one site. Those of arguments follow.
enum { VARIANT_DRIFT, VARIANT_ELEMENT, VARIANT_ARGUMENT };

static GArray *no_places(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Place));
}

static Place start_of(Walk *walk, Base *base)
{
    return (Place){.base = base, .offset = poly_constant(walk->algebra, 0)};
}

static Place site_base(Walk *walk, Site site, Base model)
{
    model.site = site;
    return start_of(walk, walk_base(walk, (Key){.parts = {site.context, site.value}}, model));
}

static Place opaque(Walk *walk, Site site)
{
    return site_base(walk, site, (Base){.kind = BASE_OPAQUE, .span = SPAN_MOMENT});
}

static Place local(Walk *walk, Site site)
{
    return site_base(walk, site, (Base){.kind = BASE_LOCAL, .span = SPAN_MOMENT});
}

static Place drifted(Walk *walk, Site site, Place place)
{
    const Poly *drift = number_unknown(walk, site, VARIANT_DRIFT, SPAN_MOMENT);
    return (Place){.base = place.base, .offset = drift, .field = place.field};
}

static void add_place(GArray *places, Place place)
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

// A value that is kept for later no longer agrees with the counters that it was computed from.
static void add_kept(Walk *walk, GArray *places, Site site, const GArray *more, bool drifts)
{
    for (guint i = 0; i < more->len; i++) {
        Place place = g_array_index(more, Place, i);
        place.bounds = NULL;
        bool stale = walk_summary(walk, place.offset).span == SPAN_MOMENT;
        add_place(places, drifts || stale ? drifted(walk, site, place) : place);
    }
}

static Place moved(Walk *walk, Site site, Place place, const Poly *by)
{
    const Poly *offset = poly_add(walk->algebra, place.offset, by);
    if (!offset)
        return drifted(walk, site, place);
    place.offset = offset;
    return place;
}

static Place apply_step(Walk *walk, Site gep, Place place, GepStep step)
{
    Algebra *algebra = walk->algebra;
    if (!step.index) {
        place.field += step.offset;
        return moved(walk, gep, place, poly_constant(algebra, step.offset));
    }
    const Poly *index = number_of(walk, (Site){gep.context, step.index});
    if (step.stride == 1 && !step.bound && LLVMIsAConstant(step.index) && poly_is_constant(index))
        place.field += index->constant; // how base classes and folded constants reach members
    if (step.bound && !poly_is_constant(index)) {
        const Poly *room = poly_subtract(algebra, poly_constant(algebra, (gint64)step.bound - 1), index);
        place.bounds = walk_fact(walk, room, FACT_IN_ARRAY, walk_fact(walk, index, FACT_IN_ARRAY, place.bounds));
    }
    return moved(walk, gep, place, poly_scale(algebra, index, step.stride));
}

static void add_indexed(Walk *walk, GArray *places, Site gep)
{
    const GArray *starts = places_of(walk, (Site){gep.context, LLVMGetOperand(gep.value, 0)});
    g_autoptr(GArray) steps = value_gep_steps(walk->program->module, gep.value);
    for (guint i = 0; i < starts->len; i++) {
        Place place = g_array_index(starts, Place, i);
        for (guint k = 0; k < steps->len; k++)
            place = apply_step(walk, gep, place, g_array_index(steps, GepStep, k));
        add_place(places, place);
    }
}

static const Type *cell_type(const Cell *cell)
{
    return naming_type_in(cell->variable->type, cell->offset, cell->size, NULL);
}

static Place pointed_to_by(Walk *walk, Site site, BaseKind kind, const Cell *cell)
{
    const Type *pointer = cell ? cell_type(cell) : NULL;
    return site_base(walk, site,
                     (Base){.kind = kind,
                            .span = kind == BASE_CURSOR ? SPAN_ITERATION : SPAN_LOOP,
                            .cell = cell,
                            .type = pointer ? pointer->element : NULL});
}

static Place object(Walk *walk, LLVMValueRef address, const Variable *variable)
{
    Cell *cell = variable ? walk_allocate(walk, sizeof *cell) : NULL;
    if (cell)
        *cell = (Cell){.variable = variable, .is_address = true};
    return site_base(walk, (Site){walk->root, address},
                     (Base){.kind = BASE_OBJECT, .cell = cell, .type = variable ? variable->type : NULL});
}

// Variables from outside have markers. Any other alloca is the body's own, unless it was in use before the loop.
static bool is_iterations_own(const Walk *walk, LLVMValueRef alloca)
{
    const CfgLoop *loop = walk->copy->loop;
    bool used_before = false;
    EACH_USE (use, alloca) {
        const CfgBlock *block = site_block((Site){walk->root, LLVMGetUser(use)});
        if (cfg_loop_contains(loop, block) && ir_calls(LLVMGetUser(use), "llvm.lifetime.start"))
            return true;
        used_before |= block && block != loop->header && cfg_dominates(block, loop->header);
    }
    return !used_before;
}

static Place outside(Walk *walk, Site site)
{
    const Cell *cell = g_hash_table_lookup(walk->copy->cells, site.value);
    const Variable *variable = g_hash_table_lookup(walk->copy->in_memory, site.value);
    if (cell && cell->is_address)
        return object(walk, site.value, cell->variable);
    if (LLVMIsAGlobalVariable(site.value))
        return object(walk, site.value, types_global(walk->program->types, site.value));
    if (LLVMIsAAllocaInst(site.value) && !variable && is_iterations_own(walk, site.value))
        return local(walk, site);
    if (variable || LLVMIsAAllocaInst(site.value))
        return object(walk, site.value, variable);
    return pointed_to_by(walk, site, BASE_ENTRY, cell);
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

// One of a container's own pointers, which lies `within` bytes into it.
static Place container_pointer(Walk *walk, Site load, Place place, const Type *container, guint64 within, Touch source)
{
    Place header = moved(walk, load, place, poly_constant(walk->algebra, -(gint64)within));
    header.field -= (gint64)within;
    Place elements = places_elements(walk, load, header, container, source);
    if (container->kind == TYPE_NODES || container->kind == TYPE_BITS)
        return elements;
    // Wherever the block moves, its first pointer is its start.
    if (within == 0 || container->kind == TYPE_OWNER)
        return start_of(walk, elements.base);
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

static bool holds_only_links(const Base *base)
{
    return base->kind == BASE_OWNED && base->container->only_links;
}

// `source` is the read of shared memory: the load itself, or the copy that brought the pointer into local storage.
static Place shared_pointer(Walk *walk, Site load, Place place, Touch source)
{
    if (holds_only_links(place.base))
        return drifted(walk, load, place);
    if (load_depth(place.base) >= DEEPEST_LOAD || place.base->kind == BASE_OPAQUE)
        return opaque(walk, load);
    guint64 within = 0;
    const Type *type = naming_type_at(place, sizeof(void *), &within);
    if (type_is_container(type))
        return container_pointer(walk, load, place, type, within, source);
    Base model = {.kind = BASE_LOADED, .site = load, .from = place, .source = source, .span = span_of(walk, place)};
    model.type = type && (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE) ? type->element : NULL;
    model.clobbered = places_clobbered(walk, source, NULL);
    if (model.clobbered)
        model.span = MAX(model.span, source.site.value == load.value ? site_span(walk, load) : SPAN_MOMENT);
    return start_of(walk, walk_base(walk, (Key){.parts = {place.base, place.offset}}, model));
}

static bool may_cover(Stored stored, Place place, gint64 size)
{
    return !stored.size || !poly_is_constant(place.offset) ||
           (stored.offset < place.offset->constant + size && place.offset->constant < stored.offset + stored.size);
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

static void add_loaded(Walk *walk, GArray *places, Site load, Place place, Touch source, int depth)
{
    if (place.base->kind != BASE_LOCAL) {
        add_place(places, shared_pointer(walk, load, place, source));
        return;
    }
    for (guint i = 0; i < place.base->stored->len; i++) {
        Stored stored = g_array_index(place.base->stored, Stored, i);
        bool exact = stored.size && poly_is_constant(place.offset);
        if (!may_cover(stored, place, sizeof(void *)))
            continue;
        if (!value_is_pointer(stored.site.value)) {
            if (may_disguise_pointer(walk, stored, exact))
                add_place(places, opaque(walk, load));
            continue;
        }
        g_autoptr(GArray) values = no_places();
        add_kept(walk, values, load, places_of(walk, stored.site), !stored.size);
        for (guint k = 0; k < values->len; k++) {
            Place value = g_array_index(values, Place, k);
            gint64 within = exact ? place.offset->constant - stored.offset : place.field;
            value.field += stored.copy ? within : 0;
            if (!stored.copy)
                add_place(places, value);
            else if (depth == DEEPEST_COPY)
                add_place(places, opaque(walk, load));
            else if (value.base != place.base)
                add_loaded(walk, places, load, moved(walk, load, value, poly_constant(walk->algebra, within)),
                           (Touch){stored.site, stored.site.value, (guint64)stored.size}, depth + 1);
            else if (poly_is_constant(place.offset)) // a load from anywhere in it sees all that such a copy can bring
                add_loaded(walk, places, load, drifted(walk, load, place), source, depth);
        }
    }
}

void places_store(Walk *walk, Place place, Stored stored)
{
    stored.offset = poly_is_constant(place.offset) ? place.offset->constant : 0;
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

static const Poly *length_of(Walk *walk, Site call, LibraryExtent extent)
{
    if (extent.kind != EXTENT_ARGUMENT && extent.kind != EXTENT_PRODUCT)
        return extent.bytes ? poly_constant(walk->algebra, extent.bytes) : NULL;
    const Poly *count = number_of(walk, (Site){call.context, LLVMGetOperand(call.value, (unsigned)extent.count)});
    if (extent.kind == EXTENT_ARGUMENT)
        return count;
    return number_product(walk, count,
                          number_of(walk, (Site){call.context, LLVMGetOperand(call.value, (unsigned)extent.factor)}));
}

GArray *places_of_argument(Walk *walk, Site call, unsigned index, LibraryExtent extent, gint64 *size)
{
    Algebra *algebra = walk->algebra;
    GArray *places = g_array_copy((GArray *)places_of(walk, (Site){call.context, LLVMGetOperand(call.value, index)}));
    const Poly *length = length_of(walk, call, extent);
    if (poly_is_constant(length)) {
        *size = MAX(length->constant, 1);
        return places;
    }
    // A long access is a short one at each of many offsets.
    *size = length ? integer_gcd(poly_content(length), length->constant) : 1;
    for (guint i = 0; i < places->len; i++) {
        Place *place = &g_array_index(places, Place, i);
        gint64 room = length ? 0 : (gint64)naming_room_at(*place, extent.kind == EXTENT_OBJECT);
        const Poly *limit = length ? poly_divide_exactly(algebra, length, *size)
                            : room ? poly_constant(algebra, room)
                                   : NULL;
        const Poly *count = limit ? number_count(walk, call, VARIANT_ARGUMENT + (int)index, limit)
                                  : number_unknown(walk, call, VARIANT_ARGUMENT + (int)index, SPAN_MOMENT);
        *place = moved(walk, call, *place, poly_scale(algebra, count, *size));
    }
    return places;
}

static void add_merged(Walk *walk, GArray *places, Site site, Merge merge)
{
    for (guint i = 0; i < merge.origins->len; i++) {
        const GArray *more = places_of(walk, g_array_index(merge.origins, Site, i));
        if (merge.kept)
            add_kept(walk, places, site, more, merge.drifts);
        for (guint k = 0; !merge.kept && k < more->len; k++)
            add_place(places, g_array_index(more, Place, k));
    }
    g_array_unref(merge.origins);
}

static void add_induction(Walk *walk, GArray *places, Site phi, const Poly *step)
{
    const GArray *starts = places_of(walk, (Site){phi.context, induction_start(phi)});
    const Poly *advance = number_product(walk, step, number_iteration(walk, phi));
    for (guint i = 0; i < starts->len; i++) {
        Place place = moved(walk, phi, g_array_index(starts, Place, i), advance);
        place.bounds = NULL; // an empty range may start past its array's end
        add_place(places, place);
    }
}

// What a library passes to a callback lies within what the call touches.
static void add_callback_argument(Walk *walk, GArray *places, Site parameter)
{
    Site call = g_array_index(parameter.context->callers, Site, 0);
    const LibraryCall *library = library_lookup_call(call.value);
    for (unsigned i = 0; library && i < LLVMGetNumArgOperands(call.value); i++) {
        LibraryArgument argument = library_argument(library, call.value, i);
        gint64 size;
        g_autoptr(GArray) touched = argument.access ? places_of_argument(walk, call, i, argument.extent, &size) : NULL;
        for (guint k = 0; touched && k < touched->len; k++)
            add_place(places, g_array_index(touched, Place, k));
    }
    if (!library || parameter.context->callers->len > 1)
        add_place(places, opaque(walk, parameter));
}

static void add_library_result(Walk *walk, GArray *places, Site call, const LibraryCall *library)
{
    if (library->result == RESULT_FRESH || library->meaning == MEANS_ERRNO) {
        add_place(places, local(walk, call));
        return;
    }
    if (library->result != RESULT_INSIDE && library->result != RESULT_OWNED) {
        add_place(places, opaque(walk, call));
        return;
    }
    const GArray *objects =
        places_of(walk, (Site){call.context, LLVMGetOperand(call.value, (unsigned)library->result_argument)});
    for (guint i = 0; i < objects->len; i++) {
        Place place = g_array_index(objects, Place, i);
        guint64 within = 0;
        Touch whole = {call, LLVMGetOperand(call.value, (unsigned)library->result_argument), 0};
        const Type *type = library->result == RESULT_OWNED ? naming_type_at(place, 1, &within) : NULL;
        if (type_is_container(type))
            add_place(places, drifted(walk, call, container_pointer(walk, call, place, type, within, whole)));
        else if (library->stores_into == library->result_argument && place.base->kind == BASE_LOCAL)
            add_loaded(walk, places, call, place, whole, 0); // strtok_r returns what it keeps there
        else if (library->result == RESULT_INSIDE || place.base->kind == BASE_LOCAL || holds_only_links(place.base))
            add_place(places, drifted(walk, call, place));
        else
            add_place(places, opaque(walk, call));
    }
}

static void compute(Walk *walk, GArray *places, Site site)
{
    LLVMValueRef value = site.value;
    const Poly *step;
    Merge merge;
    if (LLVMIsAConstantPointerNull(value) || LLVMIsUndef(value))
        return;
    if (value_opcode(value) == LLVMGetElementPtr) {
        add_indexed(walk, places, site);
    } else if (site_is_outside(walk, site)) {
        add_place(places, outside(walk, site));
    } else if (LLVMIsAAllocaInst(value)) {
        add_place(places, local(walk, site));
    } else if (LLVMIsALoadInst(value)) {
        const GArray *cells = places_of(walk, (Site){site.context, LLVMGetOperand(value, 0)});
        for (guint i = 0; i < cells->len; i++)
            add_loaded(walk, places, site, g_array_index(cells, Place, i), places_read_by(walk, site), 0);
    } else if ((step = induction_step(walk, site))) {
        add_induction(walk, places, site, step);
    } else if (site_is_own_phi(walk, site)) {
        add_place(places, pointed_to_by(walk, site, BASE_CURSOR, g_hash_table_lookup(walk->copy->cells, value)));
    } else if (merge_find(walk, site, &merge)) {
        add_merged(walk, places, site, merge);
    } else if (LLVMIsAArgument(value)) {
        add_callback_argument(walk, places, site);
    } else if (library_lookup_call(value)) {
        add_library_result(walk, places, site, library_lookup_call(value));
    } else {
        add_place(places, opaque(walk, site));
    }
}

// While a pointer is being worked out, it stands for what earlier rounds found: anywhere in the same local storage,
// or anywhere at all. Those are kept as bases.
static void note_cycle(Walk *walk, Site site, GPtrArray *bases, const GArray *places)
{
    for (guint i = 0; i < places->len; i++) {
        Base *base = g_array_index(places, Place, i).base;
        if (base->kind != BASE_LOCAL &&
            !(base->kind == BASE_OWNED && base->span != SPAN_MOMENT && holds_only_links(base)))
            base = opaque(walk, site).base;
        if (!list_has(bases, base)) {
            g_ptr_array_add(bases, base);
            walk->changed = true;
        }
    }
}

static GArray *from_earlier_rounds(Walk *walk, Site site)
{
    GPtrArray *bases = g_hash_table_lookup(site.context->cycles, site.value);
    if (!bases)
        g_hash_table_insert(site.context->cycles, site.value, bases = g_ptr_array_new());
    GArray *places = no_places();
    EACH (Base, base, bases)
        add_place(places, drifted(walk, site, start_of(walk, base)));
    return places;
}

// Many places are better told as few: each local base once, and the rest by points-to analysis.
static GArray *summarized(Walk *walk, Site site, GArray *places)
{
    GArray *fewer = no_places();
    for (guint i = 0; i < places->len; i++) {
        Base *base = g_array_index(places, Place, i).base;
        add_place(fewer, base->kind == BASE_LOCAL ? drifted(walk, site, start_of(walk, base)) : opaque(walk, site));
    }
    g_array_unref(places);
    return fewer;
}

const GArray *places_of(Walk *walk, Site site)
{
    if (LLVMIsAConstant(site.value))
        site.context = walk->root;
    GArray *places;
    if (g_hash_table_lookup_extended(site.context->places, site.value, NULL, (void **)&places)) {
        if (!places)
            g_ptr_array_add(walk->provisional, places = from_earlier_rounds(walk, site));
        return places;
    }
    g_hash_table_insert(site.context->places, site.value, NULL);
    places = no_places();
    compute(walk, places, site);
    if (places->len > MOST_PLACES)
        places = summarized(walk, site, places);
    GPtrArray *bases = g_hash_table_lookup(site.context->cycles, site.value);
    if (bases)
        note_cycle(walk, site, bases, places);
    g_hash_table_steal(site.context->places, site.value);
    g_hash_table_insert(site.context->places, site.value, places);
    return places;
}
