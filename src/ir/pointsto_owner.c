// Sole ownership. Cells hold different blocks if every pointer that is stored in them comes straight from an
// allocation, along a way on which it cannot be used twice.
#include "base/each.h"
#include "ir/pointsto_query.h"

typedef struct {
    GHashTable *spent;    // the values that a store or a wrapper's return has already claimed
    GHashTable *wrappers; // functions that return a fresh block
    GHashTable *keepers;  // parameters of functions that return either that parameter or a fresh block
    GHashTable *checked;  // writes
    LLVMValueRef kept;    // such a parameter, while its function's results are being claimed
} Claims;

static void push_successors(GPtrArray *stack, GHashTable *seen, LLVMBasicBlockRef block)
{
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
    for (unsigned i = 0; i < LLVMGetNumSuccessors(terminator); i++)
        if (g_hash_table_add(seen, LLVMGetSuccessor(terminator, i)))
            g_ptr_array_add(stack, LLVMGetSuccessor(terminator, i));
}

// Whether `user` can run twice while `definition` runs once.
static bool repeats_without(LLVMBasicBlockRef user, LLVMBasicBlockRef definition)
{
    if (user == definition)
        return false;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_hash_table_add(seen, definition);
    push_successors(stack, seen, user);
    while (stack->len && !g_hash_table_contains(seen, user))
        push_successors(stack, seen, g_ptr_array_steal_index(stack, stack->len - 1));
    return g_hash_table_contains(seen, user);
}

static bool claim(Claims *claims, LLVMValueRef value, LLVMBasicBlockRef user);

static bool claim_results(Claims *claims, LLVMValueRef function, LLVMValueRef kept)
{
    Claims inner = *claims;
    inner.kept = kept;
    EACH_BLOCK (block, function) {
        LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
        if (LLVMIsAReturnInst(last) && (!LLVMGetNumOperands(last) || !claim(&inner, LLVMGetOperand(last, 0), block)))
            return false;
    }
    return true;
}

// A recursive call is taken to be as good as the one that is being checked, by induction.
static bool returns_fresh(Claims *claims, LLVMValueRef function)
{
    const LibraryCall *entry = library_lookup(function);
    if (entry)
        return entry->result == RESULT_FRESH;
    if (!function || LLVMIsDeclaration(function))
        return false;
    return !g_hash_table_add(claims->wrappers, function) || claim_results(claims, function, NULL);
}

// Whether each time that `user` runs, `value` is null or a block that nothing else has claimed.
static bool claim(Claims *claims, LLVMValueRef value, LLVMBasicBlockRef user)
{
    if (value == claims->kept)
        return true;
    if (LLVMIsConstant(value))
        return LLVMIsNull(value) || LLVMIsUndef(value);
    if (!LLVMIsAInstruction(value) || !g_hash_table_add(claims->spent, value))
        return false;
    LLVMBasicBlockRef block = LLVMGetInstructionParent(value);
    if (repeats_without(user, block))
        return false;
    switch (LLVMGetInstructionOpcode(value)) {
    case LLVMCall:
    case LLVMInvoke: return returns_fresh(claims, ir_callee(value));
    case LLVMFreeze:
    case LLVMGetElementPtr: return claim(claims, LLVMGetOperand(value, 0), block);
    case LLVMSelect:
        return claim(claims, LLVMGetOperand(value, 1), block) && claim(claims, LLVMGetOperand(value, 2), block);
    case LLVMPHI:
        for (unsigned i = 0; i < LLVMCountIncoming(value); i++)
            if (!claim(claims, LLVMGetIncomingValue(value, i), LLVMGetIncomingBlock(value, i)))
                return false;
        return true;
    default: return false;
    }
}

static bool stores_pointer(const MemoryUse *write)
{
    if (write->stored)
        EACH (Target, target, write->stored->targets)
            if (target->object->kind != OBJECT_DISTANCE)
                return true;
    return false;
}

// In `node->left = insert(node->left, key)`, the parameter that gets what the cell held; otherwise NULL.
static LLVMValueRef parameter_put_back(LLVMValueRef store)
{
    LLVMValueRef call = LLVMGetOperand(store, 0), function = ir_callee(call);
    if (!function || LLVMIsDeclaration(function) || LLVMGetNextUse(LLVMGetFirstUse(call)))
        return NULL;
    for (unsigned i = 0; i < MIN(LLVMCountParams(function), LLVMGetNumArgOperands(call)); i++) {
        LLVMValueRef load = LLVMIsALoadInst(LLVMGetOperand(call, i));
        if (load && LLVMGetOperand(load, 0) == LLVMGetOperand(store, 1))
            return LLVMGetParam(function, i);
    }
    return NULL;
}

static bool keeps_ownership(Claims *claims, LLVMValueRef write)
{
    LLVMValueRef kept = LLVMIsAStoreInst(write) ? parameter_put_back(write) : NULL;
    if (kept)
        return !g_hash_table_add(claims->keepers, kept) || claim_results(claims, LLVMGetParamParent(kept), kept);
    if (LLVMIsAStoreInst(write))
        return claim(claims, LLVMGetOperand(write, 0), LLVMGetInstructionParent(write));
    const LibraryCall *entry = library_lookup_call(write);
    return entry && entry->allocates_into != LIBRARY_NO_ARGUMENT;
}

// Whether the object starts without pointers, and only the module's own instructions fill it.
static bool is_filled_in_sight(const Object *object)
{
    if (object->escaped || (object->kind != OBJECT_BLOCK && object->kind != OBJECT_VARIABLE))
        return false;
    return !LLVMIsAGlobalVariable(object->value) || LLVMIsNull(LLVMGetInitializer(object->value));
}

static bool claim_cells(PointsTo *pt, Claims *claims, TargetSet *cells)
{
    EACH (Target, target, cells->targets)
        if (!is_filled_in_sight(target->object))
            return false;
    const View *view = query_view(pt, cells, POINTER_BYTES);
    const GPtrArray *groups = query_writes(pt);
    EACH (UseGroup, group, groups) {
        if (!query_views_overlap(pt, view, group->view))
            continue;
        EACH (MemoryUse, write, group->uses)
            if (stores_pointer(write) && g_hash_table_add(claims->checked, write->instruction) &&
                !keeps_ownership(claims, write->instruction))
                return false;
    }
    return cells->id != 0;
}

bool pointsto_are_sole_owners(PointsTo *pt, const GPtrArray *loads)
{
    g_autoptr(GHashTable) spent = g_hash_table_new(NULL, NULL), wrappers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) keepers = g_hash_table_new(NULL, NULL), checked = g_hash_table_new(NULL, NULL);
    Claims claims = {spent, wrappers, keepers, checked, NULL};
    EACH (struct LLVMOpaqueValue, load, loads)
        if (!claim_cells(pt, &claims, query_set(pt, LLVMGetOperand(load, 0))))
            return false;
    return true;
}

bool pointsto_is_sole_owner(PointsTo *pt, LLVMValueRef load)
{
    if (!LLVMIsALoadInst(load) || LLVMGetTypeKind(LLVMTypeOf(load)) != LLVMPointerTypeKind)
        return false;
    TargetSet *cells = query_set(pt, LLVMGetOperand(load, 0));
    gpointer known;
    if (!g_hash_table_lookup_extended(pt->owners, cells, NULL, &known)) {
        g_autoptr(GPtrArray) loads = g_ptr_array_new();
        g_ptr_array_add(loads, load);
        known = GINT_TO_POINTER(pointsto_are_sole_owners(pt, loads));
        g_hash_table_insert(pt->owners, cells, known);
    }
    return known != NULL;
}
