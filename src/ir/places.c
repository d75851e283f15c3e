#include "ir/places.h"

#include "base/each.h"
#include "ir/induction.h"
#include "ir/merges.h"
#include "ir/naming.h"
#include "ir/numbers.h"
#include "ir/places_memory.h"

enum { MOST_PLACES = 12 };

static Place local(Walk *walk, Site site)
{
    return places_based_at(walk, site, (Base){.kind = BASE_LOCAL, .span = SPAN_MOMENT});
}

static Place apply_step(Walk *walk, Site gep, Place place, GepStep step)
{
    Algebra *algebra = walk->algebra;
    if (!step.index) {
        place.field += step.offset;
        return places_moved(walk, gep, place, poly_constant(algebra, step.offset));
    }
    const Poly *index = number_of(walk, (Site){gep.context, step.index});
    if (step.stride == 1 && !step.bound && LLVMIsAConstant(step.index) && poly_is_constant(index))
        place.field += index->constant; // how base classes and folded constants reach members
    if (step.bound && !poly_is_constant(index)) {
        const Poly *room = poly_subtract(algebra, poly_constant(algebra, (gint64)step.bound - 1), index);
        place.bounds = walk_fact(walk, room, FACT_IN_ARRAY, walk_fact(walk, index, FACT_IN_ARRAY, place.bounds));
    }
    return places_moved(walk, gep, place, poly_scale(algebra, index, step.stride));
}

static void add_indexed(Walk *walk, GArray *places, Site gep)
{
    const GArray *starts = places_of(walk, (Site){gep.context, LLVMGetOperand(gep.value, 0)});
    g_autoptr(GArray) steps = value_gep_steps(walk->program->module, gep.value);
    for (guint i = 0; i < starts->len; i++) {
        Place place = g_array_index(starts, Place, i);
        for (guint k = 0; k < steps->len; k++)
            place = apply_step(walk, gep, place, g_array_index(steps, GepStep, k));
        places_add(places, place);
    }
}

static const Type *cell_type(const Cell *cell)
{
    return naming_type_in(cell->variable->type, cell->offset, cell->size, NULL);
}

static Place pointed_to_by(Walk *walk, Site site, BaseKind kind, const Cell *cell)
{
    const Type *pointer = cell ? cell_type(cell) : NULL;
    return places_based_at(walk, site,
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
    return places_based_at(walk, (Site){walk->root, address},
                           (Base){.kind = BASE_OBJECT, .cell = cell, .type = variable ? variable->type : NULL});
}

// A temporary has no lifetime of its own, and inlining gives it that of its whole function.
static bool is_temporary_in_loop(const Walk *walk, LLVMValueRef alloca)
{
    EACH_USE (use, value_in_records(alloca))
        if (ir_calls(LLVMGetUser(use), "llvm.dbg.declare") && !cfg_loop_defines(walk->copy->loop, LLVMGetUser(use)))
            return false;
    return true;
}

// Variables from outside have markers. Any other alloca is the body's own, unless it was in use before the loop.
static bool is_iterations_own(const Walk *walk, LLVMValueRef alloca)
{
    const CfgLoop *loop = walk->copy->loop;
    bool used_before = false, begun_before = false;
    EACH_USE (use, alloca) {
        const CfgBlock *block = site_block((Site){walk->root, LLVMGetUser(use)});
        bool begins = ir_calls(LLVMGetUser(use), "llvm.lifetime.start");
        if (begins && cfg_loop_contains(loop, block))
            return true;
        *(begins ? &begun_before : &used_before) |=
            block && block != loop->header && cfg_dominates(block, loop->header);
    }
    return !used_before && (!begun_before || is_temporary_in_loop(walk, alloca));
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
        *place = places_moved(walk, call, *place, poly_scale(algebra, count, *size));
    }
    return places;
}

static void add_merged(Walk *walk, GArray *places, Site site, Merge merge)
{
    for (guint i = 0; i < merge.origins->len; i++) {
        const GArray *more = places_of(walk, g_array_index(merge.origins, Site, i));
        if (merge.kept)
            places_add_kept(walk, places, site, more, merge.drifts);
        for (guint k = 0; !merge.kept && k < more->len; k++)
            places_add(places, g_array_index(more, Place, k));
    }
    g_array_unref(merge.origins);
}

static void add_induction(Walk *walk, GArray *places, Site phi, const Poly *step)
{
    const GArray *starts = places_of(walk, (Site){phi.context, induction_start(phi)});
    const Poly *advance = number_product(walk, step, number_iteration(walk, phi));
    for (guint i = 0; i < starts->len; i++) {
        Place place = places_moved(walk, phi, g_array_index(starts, Place, i), advance);
        place.bounds = NULL; // an empty range may start past its array's end
        places_add(places, place);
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
            places_add(places, g_array_index(touched, Place, k));
    }
    if (!library || parameter.context->callers->len > 1)
        places_add(places, places_opaque(walk, parameter));
}

static void add_library_result(Walk *walk, GArray *places, Site call, const LibraryCall *library)
{
    if (library->result == RESULT_FRESH || library->meaning == MEANS_ERRNO) {
        places_add(places, local(walk, call));
        return;
    }
    if (library->result != RESULT_INSIDE && library->result != RESULT_OWNED) {
        places_add(places, places_opaque(walk, call));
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
            places_add(places,
                       places_drifted(walk, call, places_container_pointer(walk, call, place, type, within, whole)));
        else if (library->stores_into == library->result_argument && place.base->kind == BASE_LOCAL)
            places_add_loaded(walk, places, call, place, whole); // strtok_r returns what it keeps there
        else if (library->result == RESULT_INSIDE || place.base->kind == BASE_LOCAL ||
                 places_hold_only_links(place.base))
            places_add(places, places_drifted(walk, call, place));
        else
            places_add(places, places_opaque(walk, call));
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
        places_add(places, outside(walk, site));
    } else if (LLVMIsAAllocaInst(value)) {
        places_add(places, local(walk, site));
    } else if (LLVMIsALoadInst(value)) {
        const GArray *cells = places_of(walk, (Site){site.context, LLVMGetOperand(value, 0)});
        for (guint i = 0; i < cells->len; i++)
            places_add_loaded(walk, places, site, g_array_index(cells, Place, i), places_read_by(walk, site));
    } else if ((step = induction_step(walk, site))) {
        add_induction(walk, places, site, step);
    } else if (site_is_own_phi(walk, site)) {
        places_add(places, pointed_to_by(walk, site, BASE_CURSOR, g_hash_table_lookup(walk->copy->cells, value)));
    } else if (merge_find(walk, site, &merge)) {
        add_merged(walk, places, site, merge);
    } else if (LLVMIsAArgument(value)) {
        add_callback_argument(walk, places, site);
    } else if (library_lookup_call(value)) {
        add_library_result(walk, places, site, library_lookup_call(value));
    } else {
        places_add(places, places_opaque(walk, site));
    }
}

// While a pointer is being worked out, it stands for what earlier rounds found: anywhere in the same local storage or
// container, or anywhere at all. Those are kept as bases.
static void note_cycle(Walk *walk, Site site, GPtrArray *bases, const GArray *places)
{
    for (guint i = 0; i < places->len; i++) {
        Base *base = g_array_index(places, Place, i).base;
        if (base->kind != BASE_LOCAL && !(base->kind == BASE_OWNED && base->span != SPAN_MOMENT))
            base = places_opaque(walk, site).base;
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
    GArray *places = places_none();
    EACH (Base, base, bases)
        places_add(places, places_drifted(walk, site, places_start(walk, base)));
    return places;
}

// Many places are better told as few: each local base once, and the rest by points-to analysis.
static GArray *summarized(Walk *walk, Site site, GArray *places)
{
    GArray *fewer = places_none();
    for (guint i = 0; i < places->len; i++) {
        Base *base = g_array_index(places, Place, i).base;
        places_add(fewer, base->kind == BASE_LOCAL ? places_drifted(walk, site, places_start(walk, base))
                                                   : places_opaque(walk, site));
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
    places = places_none();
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
