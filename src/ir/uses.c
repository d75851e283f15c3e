// What a move needs to know before it gives threads their own copies of some storage.
#include "base/each.h"
#include "ir/conclusion.h"
#include "ir/library.h"
#include "ir/spelling.h"

enum { MOST_FOLLOWED = 60 };

typedef struct {
    const Walk *walk;
    const Group *group;
    Touch touch;
    const LoopTrace *witness; // if set, code that refills the storage is spared, once this has seen it run
    GHashTable *refilling;    // a CfgLoop to whether it may write what `touch` does
    GHashTable *found;        // collects readers instead of stopping at the first; may be NULL
    bool any;
} Readers;

// A function's only use may also be its entry in a table, through which any code can call it.
static bool has_no_other_caller(const Context *context)
{
    for (; context->parent; context = context->parent) {
        LLVMUseRef use = LLVMGetFirstUse(context->cfg->function);
        if (!use || LLVMGetNextUse(use) || LLVMGetUser(use) != context->call)
            return false;
    }
    return true;
}

// Whether the instruction runs only as a part of the loop.
static bool is_own(const Walk *walk, LLVMValueRef instruction)
{
    LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
    EACH (Context, context, walk->contexts) {
        if (context->cfg->function != function)
            continue;
        if (context->parent ? has_no_other_caller(context) : cfg_loop_defines(walk->copy->loop, instruction))
            return true;
    }
    return false;
}

static bool is_in_loop(LLVMValueRef instruction, void *loop)
{
    return cfg_loop_defines(loop, instruction);
}

static bool refills(const Readers *readers, LLVMValueRef reader)
{
    const Walk *walk = readers->walk;
    LLVMBasicBlockRef llvm = LLVMGetInstructionParent(reader);
    const CfgBlock *block = cfg_block(program_cfg(walk->program, LLVMGetBasicBlockParent(llvm)), llvm);
    CfgLoop *outermost = NULL;
    for (CfgLoop *loop = block ? block->loop : NULL; loop; loop = loop->parent)
        if (loop->cfg != walk->root->cfg || !cfg_loop_contains(loop, walk->copy->loop->header))
            outermost = loop;
    void *writes = NULL;
    if (outermost && !g_hash_table_lookup_extended(readers->refilling, outermost, NULL, &writes)) {
        writes = GINT_TO_POINTER(pointsto_may_be_written(walk->program->pointsto, readers->touch.pointer,
                                                         readers->touch.bytes, is_in_loop, outermost));
        g_hash_table_insert(readers->refilling, outermost, writes);
    }
    if (writes)
        return true;
    EACH (Effect, effect, readers->group->effects)
        if (effect->touch.site.value == reader)
            return true;
    return false;
}

// The trace speaks only for code that ran, and for a function only if each call of it did.
static bool was_tried(const Readers *readers, LLVMValueRef reader)
{
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    g_ptr_array_add(functions, ir_function_of(reader));
    EACH (Value, function, functions) {
        EACH_USE (use, function) {
            LLVMValueRef call = LLVMGetUser(use);
            if (ir_callee(call) != function || is_own(readers->walk, call))
                continue;
            if (!trace_reached(readers->witness, call))
                return false;
            list_add_once(functions, ir_function_of(call));
        }
    }
    return trace_reached(readers->witness, reader);
}

static bool reads_later(LLVMValueRef reader, void *data)
{
    Readers *readers = data;
    if (is_own(readers->walk, reader) || (readers->witness && refills(readers, reader) && was_tried(readers, reader)))
        return false;
    readers->any = true;
    if (readers->found)
        g_hash_table_add(readers->found, reader);
    return !readers->found;
}

typedef bool (*Query)(PointsTo *pt, LLVMValueRef pointer, guint64 bytes, PointsToFilter counts, void *data);

static bool any_access(Readers *readers, Query query, PointsToFilter filter)
{
    PointsTo *pointsto = readers->walk->program->pointsto;
    g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
    EACH (Effect, effect, readers->group->effects) {
        g_autoptr(GHashTable) refilling = readers->refilling = g_hash_table_new(NULL, NULL);
        readers->touch = effect->touch;
        if (effect->writes &&
            g_hash_table_add(asked, GUINT_TO_POINTER((guint64)pointsto_class(pointsto, effect->touch.pointer) * 64 +
                                                     effect->touch.bytes % 64)) &&
            query(pointsto, effect->touch.pointer, effect->touch.bytes, filter, readers))
            return true;
    }
    return false;
}

void uses_add_outsiders(const Walk *walk, const Group *group, GHashTable *found)
{
    Readers readers = {.walk = walk, .group = group, .found = found};
    any_access(&readers, pointsto_may_be_read, reads_later);
    // A write in between means that a later read does not see what the loop left.
    if (readers.any)
        any_access(&readers, pointsto_may_be_written, reads_later);
}

// Whether the loaded value may become an address, a size, or the bound of a loop.
static bool steers(LLVMValueRef reader, void *data G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    g_ptr_array_add(values, reader);
    EACH (Value, value, values) {
        EACH_USE (use, value) {
            LLVMValueRef user = LLVMGetUser(use);
            const LibraryCall *library = library_lookup_call(user);
            bool integer = !value_is_float(value);
            if (integer && (LLVMIsAGetElementPtrInst(user) || LLVMIsAICmpInst(user) || LLVMIsAAllocaInst(user) ||
                            LLVMIsAIntToPtrInst(user) || (ir_is_call(user) && (!library || !library->state.output))))
                return true;
            bool passes_on =
                LLVMIsABinaryOperator(user) || LLVMIsACastInst(user) || LLVMIsAPHINode(user) || LLVMIsAFreezeInst(user);
            if (passes_on && values->len < MOST_FOLLOWED)
                list_add_once(values, user);
        }
    }
    return false;
}

static bool is_live_out(const Conclusion *conclusion, const Group *group, const Storage *storage)
{
    EACH (Effect, effect, group->effects) {
        // A copy both reads and writes, and what it leaves is about its destination.
        const TraceAccess *access =
            conclusion->trace && effect->writes ? trace_access(conclusion->trace, effect->touch.site.value) : NULL;
        if (access && access->live_out)
            return true;
    }
    // Another input may skip or shorten a later refill, so the last values are kept wherever one copy does that.
    bool spare = conclusion->trace && conclusion->trace->complete && !group->op && !group->leader &&
                 (storage->in_callee || !storage->always_written);
    return any_access(&(Readers){.walk = conclusion->walk, .group = group, .witness = spare ? conclusion->trace : NULL},
                      pointsto_may_be_read, reads_later);
}

// The number of steps if none is indexed.
static guint first_indexed_step(const Path *path)
{
    guint step = 0;
    while (step < path->steps->len && !path_step(path, step)->indexed)
        step++;
    return step;
}

// One more than the largest first index, if that has the same form for every access and none is negative.
static char *find_extent(const Conclusion *conclusion, const Group *group)
{
    Walk *walk = conclusion->walk;
    Speller speller = {.footprint = conclusion->footprint};
    const Path *path = group->name->path;
    guint step = first_indexed_step(path);
    const Poly *largest = NULL;
    if (step == path->steps->len)
        return NULL;
    // The other members of the same elements count too.
    g_autoptr(Path) array = path_copy(path);
    g_array_set_size(array->steps, step + 1);
    g_autoptr(GPtrArray) effects = g_ptr_array_new();
    EACH (Group, other, conclusion->groups)
        if (path_starts_with(other->name->path, array))
            g_ptr_array_extend_and_steal(effects, group_distinct_effects(walk, other));
    for (guint i = 0; i < effects->len; i++) {
        Effect *effect = effects->pdata[i];
        g_autoptr(Name) name = naming_place(walk, effect->place, (guint64)effect->size, false);
        const Poly *index = name->indices->pdata[step];
        if (!index || name->rest != poly_constant(walk->algebra, 0) || !name->type ||
            (guint64)effect->size > name->type->size)
            return NULL;
        g_autoptr(Known) known = known_new(walk);
        known_add(known, index, effect_facts(walk, effect), false);
        const Poly *most = known_upper(known, index, SPAN_LOOP, spell_possible, &speller);
        const Poly *least = known_lower(known, index, SPAN_LOOP, NULL, NULL);
        if (!most || !least || !known_implies(known, least))
            return NULL;
        if (largest && !poly_is_constant(poly_subtract(walk->algebra, most, largest)))
            return NULL;
        largest = !largest || most->constant > largest->constant ? most : largest;
    }
    return spell_poly(&speller, poly_shift(walk->algebra, largest, 1));
}

// The variable that a global or an alloca is, if it is one.
static const Variable *variable_of(Program *program, LLVMValueRef object)
{
    if (!LLVMIsAAllocaInst(object))
        return LLVMIsAGlobalVariable(object) ? types_global(program->types, object) : NULL;
    EACH_BLOCK (block, LLVMGetBasicBlockParent(LLVMGetInstructionParent(object))) {
        EACH_INSTRUCTION (instruction, block) {
            LLVMValueRef address;
            const Variable *variable = types_declared(program->types, instruction, &address);
            if (variable && address == object)
                return variable;
        }
    }
    return NULL;
}

static void find_arrays(const Walk *walk, const Group *group, GPtrArray *arrays)
{
    const Base *base = ((const Effect *)group->effects->pdata[0])->place.base;
    const Path *path = group->name->path;
    guint step = first_indexed_step(path);
    if (step == path->steps->len || path_step(path, step)->kind != PATH_POINTER || base->span != SPAN_LOOP ||
        !pointsto_is_object_start(walk->program->pointsto, base->site.value))
        return;
    while (++step < path->steps->len)
        if (path_step(path, step)->kind != PATH_FIELD && path_step(path, step)->kind != PATH_ARRAY)
            return;
    g_autoptr(GPtrArray) objects = pointsto_objects(walk->program->pointsto, base->site.value);
    for (guint i = 0; objects && i < objects->len; i++) {
        const Variable *variable = variable_of(walk->program, objects->pdata[i]);
        if (!variable || !variable->type || variable->type->kind != TYPE_ARRAY) {
            g_ptr_array_set_size(arrays, 0);
            return;
        }
        Path *array = path_new(variable->kind, variable->name);
        array->declared = variable->declared;
        g_ptr_array_add(arrays, array);
    }
}

void uses_describe(Conclusion *conclusion, const Group *group, Storage *storage)
{
    storage->in_callee = storage_named_in_callee(storage);
    storage->live_out = is_live_out(conclusion, group, storage);
    storage->extent = find_extent(conclusion, group);
    find_arrays(conclusion->walk, group, storage->arrays);
    if (storage->role == ROLE_REDUCTION)
        storage->steers =
            storage->value == VALUE_POINTER ||
            any_access(&(Readers){.walk = conclusion->walk, .group = group}, pointsto_may_be_read, steers);
}
