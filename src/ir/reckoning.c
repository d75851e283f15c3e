#include "ir/reckoning.h"

#include "base/each.h"
#include "ir/debug.h"
#include "ir/library.h"
#include "ir/places.h"

enum { DEEPEST_COPY = 4 };

// A walk from a value back to all that it comes from.
typedef struct {
    Walk *walk;
    GArray *sources; // Source
    GHashTable *seen;
} Slice;

typedef struct {
    Site site;
    gintptr as_number; // a pointer that only goes into an offset
} Source;

static Slice slice_new(Walk *walk)
{
    return (Slice){walk, g_array_new(FALSE, FALSE, sizeof(Source)),
                   g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL)};
}

static void slice_clear(Slice *slice)
{
    g_array_unref(slice->sources);
    g_hash_table_unref(slice->seen);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Slice, slice_clear)

static void follow(Slice *slice, Site site, bool as_number)
{
    Source source = {site, as_number || value_is_integer(site.value)};
    if (g_hash_table_add(slice->seen, g_bytes_new(&source, sizeof source)))
        g_array_append_val(slice->sources, source);
}

static void follow_operands(Slice *slice, Source source, unsigned first)
{
    LLVMValueRef value = source.site.value;
    unsigned count = ir_is_call(value) ? LLVMGetNumArgOperands(value) : (unsigned)LLVMGetNumOperands(value);
    for (unsigned i = first; i < count; i++)
        follow(slice, site_operand(source.site, i), source.as_number);
}

static bool is_outermost(const Context *context)
{
    return !context->parent->parent;
}

// Stops short of the loop's own body. What a library passes to a callback lies within its first argument.
static bool follow_callers(Slice *slice, Source source)
{
    const GArray *callers = source.site.context->callers;
    for (guint i = is_outermost(source.site.context); i < callers->len; i++) {
        Site call = g_array_index(callers, Site, i);
        guint index = library_lookup_call(call.value) ? 0 : value_parameter_index(source.site.value);
        if (index >= LLVMGetNumArgOperands(call.value))
            return false;
        follow(slice, site_operand(call, index), source.as_number);
    }
    return true;
}

static bool follow_results(Slice *slice, Source source)
{
    const LibraryCall *library = library_lookup_call(source.site.value);
    if (library && (library->result == RESULT_ARGUMENT || library->result == RESULT_INSIDE)) {
        follow(slice, site_operand(source.site, (unsigned)library->result_argument), source.as_number);
        return true;
    }
    if (library && (library->meaning == MEANS_MIN || library->meaning == MEANS_MAX)) {
        follow_operands(slice, source, 0);
        return true;
    }
    if (library || !ir_callee(source.site.value) || LLVMIsDeclaration(ir_callee(source.site.value)))
        return library && library->result == RESULT_FRESH;
    EACH (Context, callee, walk_callees(slice->walk, source.site)) {
        EACH (CfgBlock, block, callee->cfg->blocks) {
            LLVMValueRef last = LLVMGetBasicBlockTerminator(block->llvm);
            if (LLVMIsAReturnInst(last))
                follow(slice, site_operand((Site){callee, last}, 0), source.as_number);
        }
    }
    return true;
}

// How far a counter goes depends on what it is compared with.
static void follow_bounds(Slice *slice, Site counter, int depth)
{
    EACH_USE (use, counter.value) {
        Site user = {counter.context, LLVMGetUser(use)};
        bool shifts = LLVMIsACastInst(user.value) || value_opcode(user.value) == LLVMAdd ||
                      value_opcode(user.value) == LLVMSub ||
                      (LLVMIsAGetElementPtrInst(user.value) && LLVMGetOperand(user.value, 0) == counter.value);
        if (LLVMIsAICmpInst(user.value))
            follow_operands(slice, (Source){user, true}, 0);
        else if (shifts && depth > 0)
            follow_bounds(slice, user, depth - 1);
    }
}

static bool follow_memory(Slice *slice, Reckoning *reckoning, Source load, Site address, int depth)
{
    Walk *walk = slice->walk;
    const GArray *places = places_of(walk, address);
    for (guint i = 0; i < places->len; i++) {
        Place place = g_array_index(places, Place, i);
        for (guint k = 0; place.base->kind == BASE_LOCAL && k < place.base->stored->len; k++) {
            Stored stored = g_array_index(place.base->stored, Stored, k);
            gint64 at = place.offset->constant;
            if (!depth && stored.size && poly_is_constant(place.offset) &&
                (at < stored.offset || at >= stored.offset + stored.size))
                continue;
            if (!stored.copy && !LLVMIsUndef(stored.site.value))
                follow(slice, stored.site, load.as_number);
            else if (!stored.copy || depth == DEEPEST_COPY ||
                     !follow_memory(slice, reckoning, load, stored.site, depth + 1))
                return false;
        }
        if (place.base->kind == BASE_LOCAL)
            continue;
        if (!value_is_pointer(load.site.value) || depth || place.base->span != SPAN_LOOP ||
            !poly_is_constant(place.offset) || places_clobbered(walk, places_read_by(walk, load.site), NULL))
            return false;
        const GArray *targets = places_of(walk, load.site);
        Anchor anchor = {load.site.value, 0, targets->len == 1 ? g_array_index(targets, Place, 0).base : NULL};
        if (!load.as_number)
            g_array_append_val(reckoning->anchors, anchor);
    }
    return true;
}

// Whether it keeps the order of its operand, and so takes ranges to ranges. A library's code is trusted to.
static bool follow_arithmetic(Slice *slice, Source source)
{
    LLVMValueRef value = source.site.value;
    bool by_constant = LLVMGetNumOperands(value) == 2 && LLVMIsAConstant(LLVMGetOperand(value, 1));
    bool orderly = false;
    switch (value_opcode(value)) {
    case LLVMAdd:
    case LLVMSub:
    case LLVMSExt:
    case LLVMZExt:
    case LLVMPtrToInt: orderly = true; break;
    case LLVMTrunc: orderly = value_width(value) >= 32; break;
    case LLVMMul: orderly = by_constant || LLVMIsAConstant(LLVMGetOperand(value, 0)); break;
    case LLVMShl:
    case LLVMAShr:
    case LLVMLShr:
    case LLVMSDiv:
    case LLVMUDiv: orderly = by_constant; break;
    case LLVMSRem:
    case LLVMURem: // any number, brought into the range: a pivot
        follow_operands(slice, source, 1);
        return !by_constant;
    default: break;
    }
    follow_operands(slice, source, 0);
    Location where = debug_location(slice->walk->program->module, value);
    return orderly || (where.file && !location_in_project(where));
}

static bool reckon(Slice *slice, Reckoning *reckoning, Source source)
{
    LLVMValueRef value = source.site.value;
    Anchor anchor = {.pointer = value};
    if (LLVMIsAArgument(value) && is_outermost(source.site.context)) {
        if (value_parameter_index(value) >= RECKONING_MOST_PARAMETERS)
            return false;
        reckoning->parameters |= anchor.parameter = (guint64)1 << value_parameter_index(value);
    }
    if ((anchor.parameter || LLVMIsAGlobalVariable(value)) && !source.as_number)
        g_array_append_val(reckoning->anchors, anchor);
    if (LLVMIsAArgument(value))
        return follow_callers(slice, source);
    switch (value_opcode(value)) {
    case LLVMAlloca: return true;
    case LLVMLoad: return follow_memory(slice, reckoning, source, site_operand(source.site, 0), 0);
    case LLVMCall:
    case LLVMInvoke: return follow_results(slice, source);
    case LLVMPHI:
        if (site_block(source.site) && site_block(source.site)->loop)
            follow_bounds(slice, source.site, 2);
        G_GNUC_FALLTHROUGH;
    case LLVMGetElementPtr:
    case LLVMFreeze:
    case LLVMExtractValue:
    case LLVMInsertValue: follow_operands(slice, source, 0); return true;
    case LLVMSelect: follow_operands(slice, source, 1); return true;
    default: return LLVMIsAInstruction(value) ? follow_arithmetic(slice, source) : !LLVMIsAConstantExpr(value);
    }
}

// A library call reaches as far as the counts that it is given.
static void follow_extents(Slice *slice, Site call)
{
    const LibraryCall *library = library_lookup_call(call.value);
    for (unsigned i = 0; library && i < LLVMGetNumArgOperands(call.value); i++) {
        LibraryExtent extent = library_argument(library, call.value, i).extent;
        if (extent.kind == EXTENT_ARGUMENT || extent.kind == EXTENT_PRODUCT)
            follow(slice, site_operand(call, (unsigned)extent.count), true);
        if (extent.kind == EXTENT_PRODUCT)
            follow(slice, site_operand(call, (unsigned)extent.factor), true);
    }
}

// One that goes on to a terminating zero, or through what an object owns, goes by data.
static bool has_open_extent(Touch touch)
{
    const LibraryCall *library = library_lookup_call(touch.site.value);
    for (unsigned i = 0; library && i < LLVMGetNumArgOperands(touch.site.value); i++) {
        LibraryArgument argument = library_argument(library, touch.site.value, i);
        bool owns = argument.extent.kind == EXTENT_OBJECT && argument.extent.shape != SHAPE_STRING;
        if (LLVMGetOperand(touch.site.value, i) == touch.pointer &&
            ((int)i == library->frees || owns ||
             (argument.access && (argument.extent.kind == EXTENT_STRING || argument.extent.kind == EXTENT_UNKNOWN))))
            return true;
    }
    return false;
}

Reckoning *reckoning_new(Walk *walk, Touch touch)
{
    Reckoning *reckoning = g_new(Reckoning, 1);
    *reckoning = (Reckoning){0, g_array_new(FALSE, FALSE, sizeof(Anchor)), has_open_extent(touch)};
    g_auto(Slice) slice = slice_new(walk);
    follow(&slice, (Site){touch.site.context, touch.pointer}, false);
    follow_extents(&slice, touch.site);
    for (guint i = 0; i < slice.sources->len && !reckoning->from_data; i++)
        reckoning->from_data = !reckon(&slice, reckoning, g_array_index(slice.sources, Source, i));
    return reckoning;
}

void reckoning_free(Reckoning *reckoning)
{
    g_array_unref(reckoning->anchors);
    g_free(reckoning);
}

static bool descend(Slice *slice, Source source, guint parameter, GPtrArray *links)
{
    LLVMValueRef value = source.site.value;
    if (LLVMIsAArgument(value))
        return (!is_outermost(source.site.context) || value_parameter_index(value) == parameter) &&
               follow_callers(slice, source);
    switch (value_opcode(value)) {
    case LLVMLoad: g_ptr_array_add(links, value); G_GNUC_FALLTHROUGH;
    case LLVMGetElementPtr:
    case LLVMFreeze: follow(slice, site_operand(source.site, 0), false); return true;
    case LLVMPHI: follow_operands(slice, source, 0); return true;
    case LLVMSelect: follow_operands(slice, source, 1); return true;
    case LLVMCall:
    case LLVMInvoke: return follow_results(slice, source);
    default: return LLVMIsAConstantPointerNull(value) || LLVMIsUndef(value);
    }
}

bool reckoning_descends(Walk *walk, Touch touch, guint parameter, GPtrArray *links)
{
    g_auto(Slice) slice = slice_new(walk);
    follow(&slice, (Site){touch.site.context, touch.pointer}, false);
    for (guint i = 0; i < slice.sources->len; i++)
        if (!descend(&slice, g_array_index(slice.sources, Source, i), parameter, links))
            return false;
    return true;
}
