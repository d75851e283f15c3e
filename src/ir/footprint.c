#include "ir/footprint.h"

#include "base/each.h"
#include "ir/conditions.h"
#include "ir/counters.h"
#include "ir/exits.h"
#include "ir/naming.h"
#include "ir/numbers.h"
#include "ir/places.h"
#include "ir/statics.h"

enum { MOST_ROUNDS = 10, MOST_INSTRUCTIONS = 400000 };

typedef struct {
    Footprint *footprint;
    Walk *walk;
    GArray *writes; // Touch
    guint64 instructions;
} Round;

// Manipulators such as std::setw are inline, and change the stream's object directly.
static const char *stream_of(const Base *base)
{
    static const char *const streams[][2] = {
        {"_ZSt4cout", "stdout"}, {"_ZSt4cerr", "stderr"}, {"_ZSt4clog", "stderr"}, {"_ZSt3cin", "stdin"}};
    for (gsize i = 0; LLVMIsAGlobalVariable(base->site.value) && i < G_N_ELEMENTS(streams); i++)
        if (g_str_equal(ir_name(base->site.value), streams[i][0]))
            return g_intern_static_string(streams[i][1]);
    return NULL;
}

static void add_effect(Round *round, Effect effect)
{
    if (effect.place.base && stream_of(effect.place.base))
        effect =
            (Effect){.touch.site = effect.touch.site, .state = stream_of(effect.place.base), .writes = effect.writes};
    const Base *base = effect.place.base;
    if (base && LLVMIsAGlobalValue(base->site.value) &&
        (!LLVMIsAGlobalVariable(base->site.value) || LLVMIsGlobalConstant(base->site.value)))
        return;
    g_ptr_array_add(round->footprint->effects, g_memdup2(&effect, sizeof effect));
    if (base && effect.writes)
        g_array_append_val(round->writes, effect.touch);
}

// `stored` says what a write leaves there, for local storage.
static void add_access(Round *round, Effect effect, const GArray *places, Stored stored)
{
    effect.partial |= places->len > 1;
    for (guint i = 0; i < places->len; i++) {
        effect.place = g_array_index(places, Place, i);
        if (base_is_fresh_block(effect.place.base))
            g_ptr_array_add(round->footprint->fresh, g_memdup2(&effect, sizeof effect));
        if (effect.place.base->kind != BASE_LOCAL)
            add_effect(round, effect);
        else if (effect.writes)
            places_store(round->walk, effect.place, stored);
    }
}

static void visit_access(Round *round, Site site, LLVMValueRef pointer, LLVMValueRef value, bool writes)
{
    guint64 size = LLVMStoreSizeOfType(round->walk->program->module->layout, LLVMTypeOf(value));
    Effect effect = {.touch = {site, pointer, size}, .size = (gint64)size, .writes = writes};
    add_access(round, effect, places_of(round->walk, (Site){site.context, pointer}),
               (Stored){.site = {site.context, value}, .size = effect.size});
}

static Site argument(Site call, int index)
{
    return site_operand(call, (unsigned)index);
}

static Stored left_by_library(const Round *round, Site call, const LibraryCall *library, int index, gint64 size)
{
    if (library->copies_to == index && library->copies_from != LIBRARY_NO_ARGUMENT) {
        bool exact = library_extent_bytes(library->arguments[index].extent, call.value) != 0;
        return (Stored){.site = argument(call, library->copies_from), .size = exact ? size : 0, .copy = true};
    }
    if (library->stores_into == index && library->stores != LIBRARY_NO_ARGUMENT)
        return (Stored){.site = argument(call, library->stores)};
    LLVMTypeRef byte = LLVMInt8TypeInContext(round->walk->program->module->context);
    return (Stored){.site = {round->walk->root, LLVMGetUndef(byte)}};
}

// A call on a container touches its elements too.
static void add_elements(Round *round, Effect effect, const GArray *places)
{
    for (guint i = 0; i < places->len; i++) {
        Place place = g_array_index(places, Place, i);
        guint64 within = 0;
        const Type *type = place.base->kind == BASE_LOCAL ? NULL : naming_type_at(place, 1, &within);
        if (!type_is_container(type) || within)
            continue;
        Touch header = {effect.touch.site, effect.touch.pointer, type->size};
        effect.place = places_elements(round->walk, effect.touch.site, place, type, header);
        effect.size = 1;
        add_effect(round, effect);
    }
}

static void visit_argument(Round *round, Site call, const LibraryCall *library, unsigned index)
{
    LibraryArgument use = library_argument(library, call.value, index);
    if (!use.access)
        return;
    Site pointer = argument(call, (int)index);
    Effect effect = {.touch = {call, pointer.value, pointsto_extent(use.extent, call.value)}};
    g_autoptr(GArray) places = places_of_argument(round->walk, call, index, use.extent, &effect.size);
    effect.partial = library->meaning != MEANS_COPY && library->meaning != MEANS_FILL;
    for (LibraryAccess kind = LIBRARY_READS; kind <= LIBRARY_WRITES; kind++) {
        if (!(use.access & kind))
            continue;
        effect.writes = kind == LIBRARY_WRITES;
        add_access(round, effect, places, left_by_library(round, call, library, (int)index, effect.size));
        if (use.extent.kind == EXTENT_OBJECT)
            add_elements(round, effect, places_of(round->walk, pointer));
    }
}

// The nodes of a local tree or list come to point at each other.
static void link_arguments(Round *round, Site call)
{
    unsigned count = LLVMGetNumArgOperands(call.value);
    for (unsigned to = 0; to < count; to++) {
        if (!value_is_pointer(LLVMGetOperand(call.value, to)))
            continue;
        const GArray *places = places_of(round->walk, argument(call, (int)to));
        for (guint i = 0; i < places->len; i++)
            for (int from = 0; g_array_index(places, Place, i).base->kind == BASE_LOCAL && from < (int)count; from++)
                places_store(round->walk, g_array_index(places, Place, i), (Stored){.site = argument(call, from)});
    }
}

// Freeing a block ends all of it. A container's own header speaks for its block.
static void visit_free(Round *round, Site call, const LibraryCall *library)
{
    Site pointer = argument(call, library->frees);
    const GArray *places = places_of(round->walk, pointer);
    for (guint i = 0; i < places->len; i++) {
        Place place = g_array_index(places, Place, i);
        if (place.base->kind == BASE_LOCAL || place.base->kind == BASE_OWNED)
            continue;
        const Poly *anywhere = number_unknown(round->walk, call, 0, SPAN_MOMENT);
        add_effect(round, (Effect){.touch = {call, pointer.value, 0},
                                   .place = {.base = place.base, .offset = anywhere},
                                   .size = 1,
                                   .writes = true,
                                   .partial = true});
    }
    const GArray *moved = library->allocates && value_is_pointer(call.value) ? places_of(round->walk, call) : NULL;
    if (moved && moved->len && g_array_index(moved, Place, 0).base->kind == BASE_LOCAL)
        places_store(round->walk, g_array_index(moved, Place, 0), (Stored){.site = pointer, .copy = true});
}

static bool is_local(Walk *walk, Site pointer)
{
    const GArray *places = value_is_pointer(pointer.value) ? places_of(walk, pointer) : NULL;
    for (guint i = 0; places && i < places->len; i++)
        if (g_array_index(places, Place, i).base->kind != BASE_LOCAL)
            return false;
    return places && places->len;
}

// A string stream that the iteration made for itself is no shared state. A FILE that it opened still is.
static void visit_state(Round *round, Site call, const LibraryCall *library)
{
    const char *state = library_state_name(library, call.value);
    int stream = library->state.stream;
    if (!state || (stream != LIBRARY_NO_ARGUMENT && g_str_has_prefix(ir_name(ir_callee(call.value)), "_Z") &&
                   is_local(round->walk, argument(call, stream))))
        return;
    bool writes = library->state.access & LIBRARY_WRITES;
    add_effect(round, (Effect){.touch.site = call, .state = state, .writes = writes});
}

static bool hides_effects(Walk *walk, Site call, const LibraryCall *library)
{
    bool calls_back = library->callback != LIBRARY_NO_ARGUMENT && !library->callback_deferred;
    return library->meaning == MEANS_THREAD_LOCAL || library->meaning == MEANS_VA_START ||
           library->meaning == MEANS_SETJMP || (calls_back && !pointsto_callbacks(walk->program->pointsto, call.value));
}

static void visit_library(Round *round, Site call, const LibraryCall *library)
{
    if (library->meaning == MEANS_MARKER || library->meaning == MEANS_ONCE)
        return;
    if (hides_effects(round->walk, call, library))
        g_array_append_val(round->footprint->unknown_calls, call);
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call.value); i++)
        visit_argument(round, call, library, i);
    if (library->links)
        link_arguments(round, call);
    if (library->frees != LIBRARY_NO_ARGUMENT)
        visit_free(round, call, library);
    visit_state(round, call, library);
    exits_note_call(round->footprint, call, library);
}

static bool is_harmless(LLVMValueRef function)
{
    const LibraryCall *library = library_lookup(function);
    return !LLVMIsDeclaration(function) || (library && (library_is_pure(library) || library->leaves == LEAVES_EXITING));
}

static void visit_context(Round *round, Context *context);

static void visit_call(Round *round, Site call)
{
    const LibraryCall *library = library_lookup_call(call.value);
    if (library) {
        visit_library(round, call, library);
    } else if (!ir_callee(call.value) || LLVMIsDeclaration(ir_callee(call.value))) {
        const GPtrArray *targets = pointsto_callees(round->walk->program->pointsto, call.value);
        bool known = targets && !ir_callee(call.value);
        for (guint i = 0; known && i < targets->len; i++)
            known = is_harmless(targets->pdata[i]);
        if (!known)
            g_array_append_val(round->footprint->unknown_calls, call);
    }
    const GPtrArray *callees = walk_callees(round->walk, call);
    EACH (Context, callee, callees)
        if (callee->parent == call.context && callee->call == call.value)
            visit_context(round, callee);
}

static void visit_instruction(Round *round, Site site)
{
    LLVMValueRef value = site.value;
    switch (LLVMGetInstructionOpcode(value)) {
    case LLVMLoad: visit_access(round, site, LLVMGetOperand(value, 0), value, false); break;
    case LLVMStore:
        if (site.context->parent || !counters_is_echo(round->walk->program, round->walk->copy, value))
            visit_access(round, site, LLVMGetOperand(value, 1), LLVMGetOperand(value, 0), true);
        break;
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg:
        visit_access(round, site, LLVMGetOperand(value, 0), LLVMGetOperand(value, 1), false);
        visit_access(round, site, LLVMGetOperand(value, 0), LLVMGetOperand(value, 1), true);
        break;
    case LLVMCall:
    case LLVMInvoke: visit_call(round, site); break;
    case LLVMCallBr:
    case LLVMVAArg: g_array_append_val(round->footprint->unknown_calls, site); break;
    default: break;
    }
}

static void visit_context(Round *round, Context *context)
{
    g_autoptr(GPtrArray) blocks = exits_body(round->footprint, context);
    EACH (CfgBlock, block, blocks) {
        EACH_INSTRUCTION (instruction, block->llvm) {
            if (++round->instructions > MOST_INSTRUCTIONS) {
                round->footprint->too_large = true;
                return;
            }
            visit_instruction(round, (Site){context, instruction});
        }
    }
}

// Writes are only ever added, so the rounds end.
static void keep_writes(Walk *walk, const GArray *writes, GHashTable *known)
{
    for (guint i = 0; i < writes->len; i++) {
        Touch touch = g_array_index(writes, Touch, i);
        char *key = g_strdup_printf("%p %p", (void *)touch.site.value, (void *)touch.pointer);
        if (g_hash_table_add(known, key)) {
            g_array_append_val(walk->writes, touch);
            walk->changed = true;
        }
    }
}

static bool uses_errno(LLVMValueRef pointer)
{
    const LibraryCall *library = library_lookup_call(pointer);
    return library && library->meaning == MEANS_ERRNO;
}

// errno belongs to each thread, so a program that clears it before the loop and tests it afterwards would miss what
// other threads set. Returns that test.
static LLVMValueRef find_errno_test(const CfgLoop *loop)
{
    bool cleared = false;
    EACH (CfgBlock, block, loop->cfg->blocks) {
        bool before = cfg_dominates(block, loop->header) && block != loop->header;
        if (!before && (!cfg_dominates(loop->header, block) || cfg_loop_contains(loop, block)))
            continue;
        EACH_INSTRUCTION (access, block->llvm) {
            if (LLVMIsAStoreInst(access) && uses_errno(LLVMGetOperand(access, 1)))
                cleared = before;
            else if (LLVMIsALoadInst(access) && uses_errno(LLVMGetOperand(access, 0)) && cleared && !before)
                return access;
            else if (LLVMIsALoadInst(access) && uses_errno(LLVMGetOperand(access, 0)))
                cleared = false;
        }
    }
    return NULL;
}

Footprint *footprint_new(Program *program, const LoopCopy *copy)
{
    Footprint *footprint = g_new0(Footprint, 1);
    *footprint = (Footprint){.walk = walk_new(program, copy),
                             .effects = g_ptr_array_new_with_free_func(g_free),
                             .fresh = g_ptr_array_new_with_free_func(g_free),
                             .exits = g_array_new(FALSE, FALSE, sizeof(Exit)),
                             .unknown_calls = g_array_new(FALSE, FALSE, sizeof(Site))};
    footprint->test = exits_find_test(copy->loop);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int rounds = 0; !footprint->too_large && (!rounds || footprint->walk->changed); rounds++) {
        walk_next_round(footprint->walk);
        g_ptr_array_set_size(footprint->effects, 0);
        g_ptr_array_set_size(footprint->fresh, 0);
        g_array_set_size(footprint->exits, 0);
        g_array_set_size(footprint->unknown_calls, 0);
        g_autoptr(GArray) writes = g_array_new(FALSE, FALSE, sizeof(Touch));
        Round round = {.footprint = footprint, .walk = footprint->walk, .writes = writes};
        visit_context(&round, footprint->walk->root);
        keep_writes(footprint->walk, writes, known);
        footprint->too_large |= rounds == MOST_ROUNDS;
    }
    statics_drop_initializers(footprint);
    footprint->errno_test = find_errno_test(copy->loop);
    footprint->counter = footprint->test ? conditions_counter(footprint->walk, footprint->test) : NULL;
    footprint->walk->ends_on_cursor = footprint->test ? conditions_cursor(footprint->walk, footprint->test) : NULL;
    footprint->uneven = !footprint->too_large && conditions_uneven(footprint->walk);
    return footprint;
}

void footprint_free(Footprint *footprint)
{
    g_ptr_array_unref(footprint->effects);
    g_ptr_array_unref(footprint->fresh);
    g_array_unref(footprint->exits);
    g_array_unref(footprint->unknown_calls);
    walk_free(footprint->walk);
    g_free(footprint);
}

const Fact *effect_facts(Walk *walk, Effect *effect)
{
    if (!effect->has_facts) {
        effect->has_facts = true;
        effect->facts = conditions_at(walk, effect->touch.site.context, site_block(effect->touch.site));
        for (Place place = effect->place; place.base; place = place.base->from)
            for (const Fact *bound = place.bounds; bound; bound = bound->next)
                effect->facts = walk_fact(walk, bound->poly, bound->kind, effect->facts);
    }
    return effect->facts;
}
