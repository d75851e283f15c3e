// Routes an iteration's memory through the runtime, wherever analysis cannot clear it, and contains doomed iterations.
#include "base/each.h"
#include "base/process.h"
#include "ir/distil.h"
#include "runtime/speculate.h"

// Larger frames go where the runtime can check their size.
enum { LARGEST_FRAME = 32 << 10, LARGEST_ACCESS = 64 };

typedef enum { READ_DIRECT, READ_WATCHED, READ_VALIDATED } ReadKind;

typedef struct {
    Distiller *d;
    bool bold;
    guint64 *rivals;
    GPtrArray *ranges;  // interned names of the watched ranges
    GHashTable *spots;  // a pointer, as it was before any change -> its Spot
    Cfg *cfg;           // of the function at hand
    LLVMValueRef chunk; // likewise
} Tracker;

// What the optimizer found out about the code as it was, and is no longer true.
#define OUTDATED_ATTRIBUTES                                                                                            \
    ARGV("memory", "willreturn", "speculatable", "nosync", "nofree", "nocapture", "readonly", "readnone", "writeonly", \
         "noalias", "dereferenceable", "dereferenceable_or_null", "writable", "dead_on_unwind", "allockind",           \
         "allocsize")

static ReadKind classify_read(const Tracker *tracker, const Spot *spot, bool plain, guint *range)
{
    Distiller *d = tracker->d;
    guint64 rivals = 0;
    EACH (const Spot, store, d->stores)
        rivals |= (guint64)spots_may_meet(spot, store) << store_index % SPEC_RANGES;
    if (!rivals) {
        d->cleared += tracker->bold && spot->kind != ROOT_OF_CONSTANT;
        return READ_DIRECT;
    }
    // A volatile read that came from the buffer could wait for ever.
    if (plain && (!tracker->bold || spot->kind == ROOT_OF_HEAP || distil_likely_written(d, spot))) {
        d->validated += tracker->bold;
        return READ_VALIDATED;
    }
    g_autofree char *name = g_strdup_printf("%s %" G_GINT64_FORMAT " %" G_GINT64_MODIFIER "x", spot->root,
                                            spot->fixed ? spot->offset : -1, rivals);
    if (!g_ptr_array_find(tracker->ranges, g_intern_string(name), range)) {
        *range = tracker->ranges->len;
        g_ptr_array_add(tracker->ranges, (gpointer)g_intern_string(name));
    }
    *range %= SPEC_RANGES;
    tracker->rivals[*range] |= rivals;
    d->watched += tracker->bold;
    return READ_WATCHED;
}

static bool is_lined_up(LLVMValueRef access, const Spot *spot)
{
    return spot->size > 0 && spot->size <= LARGEST_ACCESS && (spot->size & (spot->size - 1)) == 0 &&
           LLVMGetAlignment(access) >= spot->size;
}

static LLVMValueRef make_temporary(const Tracker *tracker, LLVMValueRef access, LLVMTypeRef type)
{
    const Distiller *d = tracker->d;
    LLVMValueRef temporary =
        LLVMBuildAlloca(distil_at_start(d, LLVMGetEntryBasicBlock(tracker->cfg->function)), type, "");
    LLVMSetAlignment(temporary, MAX(LLVMGetAlignment(temporary), LLVMGetAlignment(access)));
    distil_before(d, access);
    return temporary;
}

static void track_load(const Tracker *tracker, LLVMValueRef load, const Spot *spot)
{
    Distiller *d = tracker->d;
    guint range = 0;
    ReadKind kind = classify_read(tracker, spot, distil_is_plain(load), &range);
    if (kind == READ_WATCHED)
        distil_watch(d, tracker->cfg, load, tracker->chunk, range);
    if (kind != READ_VALIDATED)
        return;
    LLVMValueRef address = distil_address(load), size = distil_word(d, (guint64)spot->size);
    LLVMValueRef site = distil_site(d, load, "reads"), place = NULL;
    if (is_lined_up(load, spot)) {
        place = distil_call(d, d->pointer, "heddle_spec_read", VALUES(tracker->chunk, address, size, site));
    } else {
        place = make_temporary(tracker, load, LLVMTypeOf(load));
        distil_call(d, d->nothing, "heddle_spec_get", VALUES(tracker->chunk, place, address, size, site));
    }
    LLVMSetOperand(load, 0, place);
}

static LLVMValueRef variable_size(const Distiller *d, LLVMValueRef variable)
{
    return LLVMBuildMul(d->builder, LLVMBuildZExt(d->builder, LLVMGetOperand(variable, 0), d->word, ""),
                        distil_word(d, LLVMABISizeOfType(d->module->layout, LLVMGetAllocatedType(variable))), "");
}

// A variable of fixed size is in reach everywhere in its function. Others lie in the chunk's own storage.
static bool is_fixed_variable(const Spot *spot)
{
    return spot->kind == ROOT_OF_VARIABLE && LLVMIsAConstant(LLVMGetOperand(spot->base, 0)) &&
           LLVMGetInstructionParent(spot->base) == LLVMGetEntryBasicBlock(ir_function_of(spot->base));
}

static void confine(const Distiller *d, LLVMValueRef address, LLVMValueRef size, const Spot *spot)
{
    for (LLVMValueRef step = address; LLVMIsAGetElementPtrInst(step); step = LLVMGetOperand(step, 0))
        LLVMSetIsInBounds(step, false);
    distil_call(d, d->nothing, "heddle_spec_confine", VALUES(address, size, spot->base, variable_size(d, spot->base)));
}

static LLVMValueRef range_of(const Distiller *d, const Spot *spot)
{
    return distil_half(d, distil_store_range(d, spot));
}

static void track_store(const Tracker *tracker, LLVMValueRef store, const Spot *spot)
{
    const Distiller *d = tracker->d;
    LLVMValueRef address = distil_address(store), size = distil_word(d, (guint64)spot->size);
    if (is_fixed_variable(spot)) {
        confine(d, address, size, spot);
    } else if (is_lined_up(store, spot)) {
        LLVMSetOperand(
            store, 1,
            distil_call(d, d->pointer, "heddle_spec_write", VALUES(tracker->chunk, address, size, range_of(d, spot))));
    } else {
        LLVMValueRef temporary = make_temporary(tracker, store, LLVMTypeOf(LLVMGetOperand(store, 0)));
        LLVMSetOperand(store, 1, temporary);
        distil_before(d, LLVMGetNextInstruction(store));
        distil_call(d, d->nothing, "heddle_spec_put",
                    VALUES(tracker->chunk, address, temporary, size, range_of(d, spot)));
    }
}

static const Spot *operand_spot(const Tracker *tracker, LLVMValueRef instruction, unsigned operand)
{
    return g_hash_table_lookup(tracker->spots, LLVMGetOperandUse(instruction, operand));
}

// Bytes that a call may read in place of those at its operand. `size` is NULL for a string.
static LLVMValueRef readable(const Tracker *tracker, LLVMValueRef call, unsigned operand, LLVMValueRef size)
{
    Distiller *d = tracker->d;
    LLVMValueRef address = LLVMGetOperand(call, operand), chunk = tracker->chunk;
    guint range = 0;
    ReadKind kind = classify_read(tracker, operand_spot(tracker, call, operand), true, &range);
    if (kind == READ_WATCHED)
        distil_call(d, d->nothing, "heddle_spec_watch",
                    VALUES(chunk, address,
                           size ? size : distil_call(d, d->word, "heddle_spec_plain_size", VALUES(address)),
                           distil_half(d, range)));
    if (kind != READ_VALIDATED)
        return address;
    LLVMValueRef site = distil_site(d, call, "reads");
    if (!size)
        size = distil_call(d, d->word, "heddle_spec_string_size", VALUES(chunk, address, site));
    return distil_call(d, d->pointer, "heddle_spec_borrow", VALUES(chunk, address, size, site));
}

static LLVMValueRef build_mark(const Tracker *tracker)
{
    return distil_call(tracker->d, tracker->d->pointer, "heddle_spec_mark", VALUES(tracker->chunk));
}

static void build_pop(const Tracker *tracker, LLVMValueRef mark)
{
    distil_call(tracker->d, tracker->d->nothing, "heddle_spec_pop", VALUES(tracker->chunk, mark));
}

static void track_copy(const Tracker *tracker, LLVMValueRef call, bool fills)
{
    const Distiller *d = tracker->d;
    const Spot *spot = operand_spot(tracker, call, 0);
    LLVMValueRef to = LLVMGetOperand(call, 0), size = LLVMBuildZExt(d->builder, LLVMGetOperand(call, 2), d->word, "");
    LLVMValueRef mark = build_mark(tracker), from = fills ? LLVMGetOperand(call, 1) : readable(tracker, call, 1, size);
    bool borrows = from != LLVMGetOperand(call, 1), in_place = is_fixed_variable(spot);
    if (in_place) {
        confine(d, to, size, spot);
        LLVMSetOperand(call, 1, from);
    } else {
        distil_call(d, d->nothing, fills ? "heddle_spec_fill" : "heddle_spec_put",
                    VALUES(tracker->chunk, to, fills ? LLVMBuildZExt(d->builder, from, d->half, "") : from, size,
                           range_of(d, spot)));
    }
    distil_before(d, LLVMGetNextInstruction(call));
    if (borrows)
        build_pop(tracker, mark);
    if (!in_place)
        distil_replace(call, NULL);
}

// The library works on copies, which are then written back.
static void track_bytes(const Tracker *tracker, LLVMValueRef call)
{
    Distiller *d = tracker->d;
    const LibraryCall *entry = library_lookup_call(call);
    LLVMValueRef mark = build_mark(tracker), after = LLVMGetNextInstruction(call);
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        LibraryArgument argument = distil_argument(call, i);
        if (!argument.access)
            continue;
        distil_before(d, call);
        LLVMValueRef address = LLVMGetOperand(call, i);
        LLVMValueRef size = argument.extent.kind == EXTENT_STRING ? NULL : distil_extent(d, call, argument.extent);
        bool writes = argument.access & LIBRARY_WRITES;
        // A fortified function would abort past its limit, which is always its fourth argument.
        if (writes && g_str_has_suffix(ir_name(ir_callee(call)), "_chk"))
            distil_call(d, d->nothing, "heddle_spec_confine", VALUES(address, size, address, LLVMGetOperand(call, 3)));
        LLVMValueRef place = writes ? distil_call(d, d->pointer, "heddle_spec_borrow",
                                                  VALUES(tracker->chunk, address, size, distil_site(d, call, "reads")))
                                    : readable(tracker, call, i, size);
        distil_before(d, after);
        if (writes)
            distil_call(d, d->nothing, "heddle_spec_return",
                        VALUES(tracker->chunk, address, place, size, range_of(d, operand_spot(tracker, call, i))));
        LLVMSetOperand(call, i, place);
        if (entry->result == RESULT_PLAIN || entry->result_argument != (int)i || !value_is_pointer(call))
            continue;
        LLVMValueRef result = distil_call(d, d->pointer, "heddle_spec_rebase", VALUES(call, place, address));
        LLVMReplaceAllUsesWith(call, result);
        LLVMSetOperand(result, 0, call);
    }
    distil_before(d, after);
    build_pop(tracker, mark);
}

static void track_allocation(const Tracker *tracker, LLVMValueRef call)
{
    Distiller *d = tracker->d;
    LLVMValueRef site = distil_site(d, call, "allocates"), first = LLVMGetOperand(call, 0), block = NULL;
    if (LLVMGetNumArgOperands(call) == 1) {
        LLVMValueRef family = ir_calls(call, "malloc") ? LLVMConstNull(d->pointer) : ir_callee(call);
        block = distil_call(d, d->pointer, "heddle_spec_allocate", VALUES(tracker->chunk, first, family, site));
    } else {
        Spot spot = distil_spot(d, call, call);
        block = distil_call(d, d->pointer,
                            ir_calls(call, "calloc") ? "heddle_spec_allocate_zeroed" : "heddle_spec_reallocate",
                            VALUES(tracker->chunk, first, LLVMGetOperand(call, 1), site, range_of(d, &spot)));
    }
    distil_replace(call, block);
}

static void track_free(const Tracker *tracker, LLVMValueRef call)
{
    const Distiller *d = tracker->d;
    const char *name = ir_calls(call, "_Zdl") ? "_ZdlPv" : ir_calls(call, "_Zda") ? "_ZdaPv" : "free";
    LLVMValueRef release = LLVMGetNamedFunction(d->module->llvm, name);
    if (!release)
        release =
            LLVMAddFunction(d->module->llvm, name, LLVMFunctionType(d->nothing, (LLVMTypeRef *)&d->pointer, 1, false));
    distil_call(d, d->nothing, "heddle_spec_free", VALUES(tracker->chunk, LLVMGetOperand(call, 0), release));
    distil_replace(call, NULL);
}

static void track_instruction(const Tracker *tracker, LLVMValueRef instruction)
{
    distil_before(tracker->d, instruction);
    CallKind kind = distil_call_kind(instruction);
    if (LLVMIsALoadInst(instruction) && operand_spot(tracker, instruction, 0)) {
        track_load(tracker, instruction, operand_spot(tracker, instruction, 0));
    } else if (LLVMIsAStoreInst(instruction) && operand_spot(tracker, instruction, 1)) {
        track_store(tracker, instruction, operand_spot(tracker, instruction, 1));
    } else if (kind == CALL_COPY || kind == CALL_FILL) {
        track_copy(tracker, instruction, kind == CALL_FILL);
    } else if (kind == CALL_BYTES) {
        track_bytes(tracker, instruction);
    } else if (kind == CALL_FREE) {
        track_free(tracker, instruction);
    } else if (kind == CALL_STACK && value_is_pointer(instruction)) {
        distil_replace(instruction, build_mark(tracker));
    } else if (kind == CALL_STACK) {
        build_pop(tracker, LLVMGetOperand(instruction, 0));
        distil_replace(instruction, NULL);
    } else if (kind == CALL_TWIN) {
        distil_drop_attributes(instruction, OUTDATED_ATTRIBUTES);
    }
}

// Whether every access through `pointer` is known to go to the variable, and so needs nothing from the runtime.
static bool stays_in_sight(const Distiller *d, LLVMValueRef pointer, LLVMValueRef variable, GHashTable *seen)
{
    if (!g_hash_table_add(seen, pointer))
        return true;
    Spot spot = distil_spot(d, variable, pointer);
    if (spot.base != variable || !is_fixed_variable(&spot))
        return false;
    EACH_USE (use, pointer) {
        LLVMValueRef user = LLVMGetUser(use);
        CallKind kind = distil_call_kind(user);
        bool derives = LLVMIsAGetElementPtrInst(user) || LLVMIsAPHINode(user) || LLVMIsASelectInst(user);
        bool accesses = LLVMIsALoadInst(user) || (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != pointer) ||
                        LLVMIsAICmpInst(user) || kind == CALL_COPY || kind == CALL_FILL || kind == CALL_MARKER;
        if (derives ? !stays_in_sight(d, user, variable, seen) : !accesses)
            return false;
    }
    return true;
}

// The variables that must move to the chunk's own storage, which the runtime knows by its addresses.
static GPtrArray *travelling_variables(const Distiller *d, const GPtrArray *instructions)
{
    GPtrArray *variables = g_ptr_array_new();
    guint64 frame = 0;
    EACH (Value, variable, instructions) {
        g_autoptr(GHashTable) seen = LLVMIsAAllocaInst(variable) ? g_hash_table_new(NULL, NULL) : NULL;
        if (!seen)
            continue;
        guint64 size = stays_in_sight(d, variable, variable, seen)
                           ? LLVMConstIntGetZExtValue(variable_size(d, variable))
                           : LARGEST_FRAME + 1;
        if (frame + size > LARGEST_FRAME)
            g_ptr_array_add(variables, variable);
        else
            frame += size;
    }
    return variables;
}

static void move_variables(const Tracker *tracker, const GPtrArray *variables)
{
    const Distiller *d = tracker->d;
    if (variables->len == 0)
        return;
    distil_before(d, LLVMGetNextInstruction(tracker->chunk));
    LLVMValueRef mark = build_mark(tracker);
    EACH (Value, variable, variables) {
        distil_before(d, variable);
        distil_replace(variable, distil_call(d, d->pointer, "heddle_spec_push",
                                             VALUES(tracker->chunk, variable_size(d, variable))));
    }
    g_autoptr(GPtrArray) instructions = distil_instructions(d, tracker->cfg->function);
    EACH (Value, instruction, instructions) {
        if (ir_calls(instruction, "llvm.lifetime.") && !LLVMIsAAllocaInst(LLVMGetOperand(instruction, 1))) {
            distil_replace(instruction, NULL);
        } else if (LLVMIsAReturnInst(instruction)) {
            distil_before(d, instruction);
            build_pop(tracker, mark);
        }
    }
}

// Every Spot is worked out first, since the changes hide where pointers come from.
static void note_spots(const Tracker *tracker, const GPtrArray *instructions)
{
    EACH (Value, instruction, instructions) {
        CallKind kind = distil_call_kind(instruction);
        LLVMValueRef address = distil_address(instruction);
        gint64 offset = 0;
        if (address ? ir_calls(value_strip_offsets(tracker->d->module, address, &offset), "heddle_spec_enqueue")
                    : kind != CALL_COPY && kind != CALL_FILL && kind != CALL_BYTES)
            continue;
        for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(instruction); i++) {
            LLVMValueRef operand = LLVMGetOperand(instruction, i);
            if (!value_is_pointer(operand) || (address && operand != address))
                continue;
            Spot spot = distil_spot(tracker->d, instruction, operand);
            g_hash_table_insert(tracker->spots, LLVMGetOperandUse(instruction, i), g_memdup2(&spot, sizeof spot));
        }
    }
}

static void track_function(Tracker *tracker, const GPtrArray *instructions, const GPtrArray *variables)
{
    const Distiller *d = tracker->d;
    LLVMValueRef function = ir_function_of(instructions->pdata[0]);
    g_autoptr(Cfg) cfg = cfg_new(d->module, function);
    tracker->cfg = cfg;
    distil_at_start(d, LLVMGetEntryBasicBlock(function));
    tracker->chunk = distil_call(d, d->pointer, "heddle_spec_self", VALUES(NULL));
    if (function != d->iterate)
        distil_call(d, d->nothing, "heddle_spec_enter", VALUES(tracker->chunk));
    g_autoptr(GPtrArray) allocations = g_ptr_array_new();
    EACH (Value, instruction, instructions) {
        if (distil_call_kind(instruction) == CALL_ALLOCATE)
            g_ptr_array_add(allocations, instruction);
        else
            track_instruction(tracker, instruction);
    }
    EACH (Value, call, allocations) {
        distil_before(d, call);
        track_allocation(tracker, call);
    }
    move_variables(tracker, variables);
    distil_drop_attributes(function, OUTDATED_ATTRIBUTES);
}

static bool is_speculative(const Distiller *d, LLVMValueRef function)
{
    return function == d->iterate || (!LLVMIsDeclaration(function) && !g_str_has_prefix(ir_name(function), "heddle"));
}

void distil_track(Distiller *d, bool bold, guint64 *rivals)
{
    g_autoptr(GPtrArray) ranges = g_ptr_array_new();
    g_autoptr(GHashTable) spots = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    Tracker tracker = {.d = d, .bold = bold, .rivals = rivals, .ranges = ranges, .spots = spots};
    EACH_FUNCTION (function, d->module) {
        if (!is_speculative(d, function))
            continue;
        GPtrArray *instructions = distil_instructions(d, function);
        note_spots(&tracker, instructions);
        g_ptr_array_add(lists, instructions);
        g_ptr_array_add(lists, travelling_variables(d, instructions));
    }
    for (guint i = 0; i < lists->len; i += 2)
        track_function(&tracker, lists->pdata[i], lists->pdata[i + 1]);
}

void distil_add_polls(const Distiller *d)
{
    EACH_FUNCTION (function, d->module) {
        if (!is_speculative(d, function))
            continue;
        g_autoptr(Cfg) cfg = cfg_new(d->module, function);
        LLVMTypeRef type = LLVMInt16TypeInContext(d->module->context);
        LLVMValueRef fuel = LLVMBuildAlloca(distil_at_start(d, LLVMGetEntryBasicBlock(function)), type, "");
        LLVMBuildStore(d->builder, LLVMConstInt(type, 1 << 14, false), fuel);
        // Every cycle has an edge that goes back in this order.
        EACH (const CfgBlock, block, cfg->blocks) {
            bool turns = false;
            EACH (const CfgBlock, from, block->predecessors)
                turns |= from->index >= block->index;
            distil_at_start(d, block->llvm);
            if (turns)
                distil_call(d, d->nothing, "heddle_spec_turn", VALUES(fuel));
        }
    }
}
