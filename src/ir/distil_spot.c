// Where accesses go. What is certain clears a read for good. The rest is a guess, which the runtime checks.
#include "base/each.h"
#include "ir/distil.h"
#include "ir/values.h"
#include "runtime/speculate.h"

enum { DEEPEST_ROOT = 4 };

typedef struct {
    const Distiller *d;
    GHashTable *seen;
    Spot spot;
    bool found, crossed;
    int depth;
} Search;

static Spot find_spot(const Distiller *d, LLVMValueRef address, int depth);

static const char *intern_take(char *text)
{
    g_autofree char *owned = text;
    return g_intern_string(owned);
}

static Spot unknown_spot(void)
{
    return (Spot){.kind = ROOT_OF_OTHER, .root = g_intern_static_string("?")};
}

static Spot loaded_root(const Distiller *d, LLVMValueRef load, int depth)
{
    if (depth == DEEPEST_ROOT)
        return unknown_spot();
    Spot cell = find_spot(d, LLVMGetOperand(load, 0), depth + 1);
    if (cell.root == unknown_spot().root)
        return unknown_spot();
    bool live = cell.fixed && cell.root == g_intern_static_string("live");
    return (Spot){.kind = live ? ROOT_OF_LIVE : ROOT_OF_OTHER,
                  .root = intern_take(cell.fixed ? g_strdup_printf("*(%s+%" G_GINT64_FORMAT ")", cell.root, cell.offset)
                                                 : g_strdup_printf("*(%s[])", cell.root))};
}

static Spot root_spot(const Distiller *d, LLVMValueRef root, int depth)
{
    if (LLVMIsAAllocaInst(root))
        return (Spot){.kind = ROOT_OF_VARIABLE, .root = g_intern_static_string("frame"), .base = root};
    if (LLVMIsAGlobalVariable(root))
        return (Spot){.kind = LLVMIsGlobalConstant(root) ? ROOT_OF_CONSTANT : ROOT_OF_GLOBAL,
                      .root = intern_take(g_strconcat("@", ir_name(root), NULL)),
                      .base = root};
    if (root == LLVMGetParam(d->iterate, 0))
        return (Spot){.kind = ROOT_OF_CONSTANT, .root = g_intern_static_string("live")};
    if (LLVMIsALoadInst(root))
        return loaded_root(d, root, depth);
    if (distil_state_word(root, DISTIL_IN) >= 0)
        return (Spot){.kind = ROOT_OF_OTHER, .root = g_intern_string(ir_name(ir_callee(root)))};
    if (LLVMIsACallInst(root) && distil_call_kind(root) == CALL_ALLOCATE)
        return (Spot){.kind = ROOT_OF_HEAP, .root = g_intern_static_string("heap")};
    return unknown_spot();
}

static void merge_root(Search *search, Spot root)
{
    Spot *spot = &search->spot;
    if (!search->found)
        *spot = root;
    else if (spot->root != root.root)
        *spot = unknown_spot();
    else if (spot->base != root.base)
        search->crossed = true;
    search->found = true;
}

static void search_roots(Search *search, LLVMValueRef pointer);

static void search_callers(Search *search, LLVMValueRef parameter)
{
    LLVMValueRef function = LLVMGetParamParent(parameter);
    unsigned index = value_parameter_index(parameter);
    search->crossed = true;
    EACH_USE (use, function) {
        if (ir_callee(LLVMGetUser(use)) == function)
            search_roots(search, LLVMGetOperand(LLVMGetUser(use), index));
        else
            merge_root(search, unknown_spot());
    }
}

static void search_roots(Search *search, LLVMValueRef pointer)
{
    while (value_opcode(pointer) == LLVMGetElementPtr || value_opcode(pointer) == LLVMFreeze)
        pointer = LLVMGetOperand(pointer, 0);
    if (!g_hash_table_add(search->seen, pointer) || LLVMIsUndef(pointer) || LLVMIsAConstantPointerNull(pointer))
        return;
    if (LLVMIsAPHINode(pointer) || LLVMIsASelectInst(pointer)) {
        for (int i = LLVMIsASelectInst(pointer) ? 1 : 0; i < LLVMGetNumOperands(pointer); i++)
            search_roots(search, LLVMGetOperand(pointer, (unsigned)i));
    } else if (LLVMIsAArgument(pointer) && LLVMGetLinkage(LLVMGetParamParent(pointer)) == LLVMInternalLinkage) {
        search_callers(search, pointer);
    } else {
        merge_root(search, root_spot(search->d, pointer, search->depth));
    }
}

static Spot find_spot(const Distiller *d, LLVMValueRef address, int depth)
{
    gint64 offset = 0;
    LLVMValueRef start = value_strip_offsets(d->module, address, &offset);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    Search search = {.d = d, .seen = seen, .spot = unknown_spot(), .depth = depth};
    search_roots(&search, start);
    Spot spot = search.spot;
    if (spot.kind == ROOT_OF_VARIABLE && search.crossed)
        spot = (Spot){.kind = ROOT_OF_FRAME, .root = spot.root};
    spot.fixed = g_hash_table_size(seen) == 1 && g_hash_table_contains(seen, start) && spot.root != unknown_spot().root;
    spot.offset = offset;
    return spot;
}

LLVMValueRef distil_address(LLVMValueRef access)
{
    return LLVMIsALoadInst(access)    ? LLVMGetOperand(access, 0)
           : LLVMIsAStoreInst(access) ? LLVMGetOperand(access, 1)
                                      : NULL;
}

Spot distil_spot(const Distiller *d, LLVMValueRef access, LLVMValueRef address)
{
    Spot spot = find_spot(d, address, 0);
    if (distil_address(access) == address) {
        spot.size = (gint64)distil_size(d, LLVMTypeOf(LLVMIsALoadInst(access) ? access : LLVMGetOperand(access, 0)));
        spot.tag = LLVMGetMetadata(access, LLVMGetMDKindIDInContext(d->module->context, "tbaa", strlen("tbaa")));
    } else {
        spot.fixed &= (ir_calls(access, "llvm.mem") && value_constant(LLVMGetOperand(access, 2), &spot.size));
    }
    return spot;
}

// A scalar type's node is its name and then its parent.
static bool is_kind_of(LLVMValueRef type, LLVMValueRef ancestor)
{
    while (type != ancestor && LLVMGetMDNodeNumOperands(type) > 1)
        type = LLVMGetOperand(type, 1);
    return type == ancestor;
}

// A tag is a whole type, a scalar type and an offset. Of what it allows, this uses the two plainest rules: scalars of
// different types are apart, and so are different members of one struct.
static bool types_are_apart(LLVMValueRef a, LLVMValueRef b)
{
    if (!a || !b)
        return false;
    LLVMValueRef first = LLVMGetOperand(a, 1), second = LLVMGetOperand(b, 1);
    if (first == second && LLVMGetMDNodeNumOperands(LLVMGetOperand(first, 1)) > 1)
        return LLVMGetOperand(a, 0) == LLVMGetOperand(b, 0) && LLVMGetOperand(a, 2) != LLVMGetOperand(b, 2);
    return !is_kind_of(first, second) && !is_kind_of(second, first);
}

static bool offsets_are_apart(const Spot *a, const Spot *b)
{
    return a->fixed && b->fixed && (a->offset + a->size <= b->offset || b->offset + b->size <= a->offset);
}

static bool is_own_variable(const Spot *spot)
{
    return spot->kind == ROOT_OF_VARIABLE || spot->kind == ROOT_OF_FRAME;
}

bool spots_may_meet(const Spot *a, const Spot *b)
{
    if (is_own_variable(a) || is_own_variable(b) || a->kind == ROOT_OF_CONSTANT || types_are_apart(a->tag, b->tag))
        return false;
    if (a->root == b->root)
        return !((a->kind == ROOT_OF_GLOBAL || a->kind == ROOT_OF_LIVE) && offsets_are_apart(a, b));
    // Two globals are different objects, and a new block is none that was there before.
    bool fresh = a->kind == ROOT_OF_HEAP || b->kind == ROOT_OF_HEAP;
    return a->kind == ROOT_OF_OTHER || b->kind == ROOT_OF_OTHER ||
           (!fresh && (a->kind == ROOT_OF_LIVE || b->kind == ROOT_OF_LIVE));
}

bool spots_likely_meet(const Spot *a, const Spot *b)
{
    return a->root == b->root && spots_may_meet(a, b) && !offsets_are_apart(a, b);
}

static bool spots_equal(const Spot *a, const Spot *b)
{
    return a->root == b->root && a->tag == b->tag && a->fixed == b->fixed &&
           (!a->fixed || (a->offset == b->offset && a->size == b->size));
}

static void list_store(Distiller *d, LLVMValueRef access, LLVMValueRef address)
{
    Spot spot = distil_spot(d, access, address);
    if (is_own_variable(&spot))
        return;
    EACH (const Spot, store, d->stores)
        if (spots_equal(store, &spot))
            return;
    g_ptr_array_add(d->stores, g_memdup2(&spot, sizeof spot));
}

void distil_list_stores(Distiller *d)
{
    g_autoptr(GPtrArray) instructions = distil_instructions(d, NULL);
    EACH (Value, instruction, instructions) {
        CallKind kind = distil_call_kind(instruction);
        if (LLVMIsAStoreInst(instruction))
            list_store(d, instruction, distil_address(instruction));
        else if (kind == CALL_COPY || kind == CALL_FILL || (kind == CALL_OUTPUT && distil_cxx_stream(instruction)))
            list_store(d, instruction, LLVMGetOperand(instruction, 0));
        else if (kind == CALL_ALLOCATE && LLVMGetNumArgOperands(instruction) == 2)
            list_store(d, instruction, instruction);
        for (unsigned i = 0; kind == CALL_BYTES && i < LLVMGetNumArgOperands(instruction); i++)
            if (distil_argument(instruction, i).access & LIBRARY_WRITES)
                list_store(d, instruction, LLVMGetOperand(instruction, i));
    }
}

bool distil_likely_written(const Distiller *d, const Spot *spot)
{
    EACH (const Spot, store, d->stores)
        if (spots_likely_meet(spot, store))
            return true;
    return false;
}

guint distil_store_range(const Distiller *d, const Spot *spot)
{
    EACH (const Spot, store, d->stores)
        if (spots_equal(store, spot))
            return store_index % SPEC_RANGES;
    g_assert(is_own_variable(spot));
    return 0;
}
