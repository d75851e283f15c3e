// Queue conversion of the distilled loop. Each run of ordered instructions becomes an event: the iteration queues its
// number and the operands that it knows, and `replay` does the instructions at the commit.
#include "base/each.h"
#include "ir/distil.h"

typedef struct {
    Distiller *d;
    GHashTable *ordered;
    GHashTable *slots;           // an ordered value -> the variable that holds it in `replay`
    LLVMValueRef cursor, choice; // the place in the queue, and the switch on an event's number
    LLVMValueRef chunk;
    LLVMBasicBlockRef next; // takes the next event
    guint events;
    // Of the event being written:
    GPtrArray *operands;
    guint words;
    LLVMValueRef record;
} Queue;

static LLVMValueRef slot_of(const Queue *queue, LLVMValueRef value)
{
    return g_hash_table_lookup(queue->slots, value);
}

// The value as `replay` sees it.
static LLVMValueRef fetch(Queue *queue, LLVMValueRef value)
{
    const Distiller *d = queue->d;
    if (g_hash_table_contains(queue->ordered, value))
        return LLVMBuildLoad2(d->builder, LLVMTypeOf(value), slot_of(queue, value), "");
    if (!LLVMIsAInstruction(value) && !LLVMIsAArgument(value))
        return value;
    g_ptr_array_add(queue->operands, value);
    queue->words += distil_words(d, value);
    return distil_load(d, LLVMTypeOf(value), queue->record, queue->words - distil_words(d, value));
}

// The iteration keeps two phis of its own: the edge taken, and the value if it knows that.
static LLVMValueRef replay_phi(Queue *queue, LLVMValueRef phi)
{
    const Distiller *d = queue->d;
    LLVMBasicBlockRef here = LLVMGetInsertBlock(d->builder);
    LLVMValueRef edge = LLVMBuildPhi(distil_before(d, phi), d->half, ""),
                 known = LLVMBuildPhi(d->builder, LLVMTypeOf(phi), "");
    bool any_known = false;
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        LLVMBasicBlockRef from = LLVMGetIncomingBlock(phi, i);
        LLVMValueRef value = LLVMGetIncomingValue(phi, i);
        bool waits = g_hash_table_contains(queue->ordered, value);
        unsigned first = 0;
        while (LLVMGetIncomingBlock(phi, first) != from)
            first++;
        LLVMAddIncoming(edge, &(LLVMValueRef){distil_half(d, first)}, &from, 1);
        LLVMAddIncoming(known, &(LLVMValueRef){waits ? LLVMConstNull(LLVMTypeOf(phi)) : value}, &from, 1);
        any_known |= !waits;
    }
    LLVMPositionBuilderAtEnd(d->builder, here);
    LLVMValueRef taken = fetch(queue, edge), result = fetch(queue, any_known ? known : LLVMConstNull(LLVMTypeOf(phi)));
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++)
        if (g_hash_table_contains(queue->ordered, LLVMGetIncomingValue(phi, i)))
            result = LLVMBuildSelect(d->builder, LLVMBuildICmp(d->builder, LLVMIntEQ, taken, distil_half(d, i), ""),
                                     fetch(queue, LLVMGetIncomingValue(phi, i)), result, "");
    return result;
}

static LLVMValueRef copy_instruction(Queue *queue, LLVMValueRef instruction)
{
    LLVMValueRef copy = LLVMInstructionClone(instruction);
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(copy); i++)
        LLVMSetOperand(copy, i, fetch(queue, LLVMGetOperand(copy, i)));
    // Scopes of `restrict` mean nothing once iterations are strung together.
    static const char *const scopes[] = {"alias.scope", "noalias"};
    for (size_t i = 0; i < G_N_ELEMENTS(scopes); i++)
        LLVMSetMetadata(
            copy, LLVMGetMDKindIDInContext(queue->d->module->context, scopes[i], (unsigned)strlen(scopes[i])), NULL);
    return copy;
}

static LLVMValueRef replay_access(Queue *queue, LLVMValueRef access)
{
    const Distiller *d = queue->d;
    Spot spot = distil_spot(d, access, distil_address(access));
    LLVMValueRef copy = copy_instruction(queue, access), size = distil_word(d, (guint64)spot.size);
    if (LLVMIsALoadInst(access))
        distil_call(d, d->nothing, "heddle_spec_ordered_read", VALUES(queue->chunk, distil_address(copy), size));
    else
        distil_call(d, d->nothing, "heddle_spec_ordered_write",
                    VALUES(queue->chunk, distil_address(copy), size, distil_half(d, distil_store_range(d, &spot))));
    LLVMInsertIntoBuilder(d->builder, copy);
    return copy;
}

// A descriptor needs no check.
static void require_file(Queue *queue, LLVMValueRef call)
{
    Distiller *d = queue->d;
    LibraryState state = library_lookup_call(call)->state;
    LLVMValueRef site = distil_site(d, call, "prints to a stream that is no plain file, or that throws");
    LLVMValueRef stream = state.name ? NULL : LLVMGetOperand(call, (unsigned)state.stream);
    if (!stream)
        distil_call(d, d->nothing, "heddle_spec_require_standard",
                    VALUES(distil_half(d, g_str_equal(state.name, "stderr")), site));
    else if (value_is_pointer(stream))
        distil_call(d, d->nothing, distil_cxx_stream(call) ? "heddle_spec_require_ostream" : "heddle_spec_require_file",
                    VALUES(fetch(queue, stream), site));
}

// Output cannot be undone, so the replay only notes it as an errand: a small function, and its arguments.
static void replay_output(Queue *queue, LLVMValueRef call)
{
    const Distiller *d = queue->d;
    require_file(queue, call);
    LLVMValueRef stream = distil_cxx_stream(call);
    if (stream) {
        Spot spot = distil_spot(d, call, stream);
        distil_call(d, d->nothing, "heddle_spec_ordered_claim",
                    VALUES(queue->chunk, stream, distil_word(d, distil_size(d, LLVMGlobalGetValueType(stream))),
                           distil_half(d, distil_store_range(d, &spot))));
    }
    LLVMBasicBlockRef here = LLVMGetInsertBlock(d->builder);
    LLVMValueRef errand = distil_function(d, "heddle.errand", 1), copy = LLVMInstructionClone(call);
    LLVMSetLinkage(errand, LLVMInternalLinkage);
    guint words = 0;
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        LLVMValueRef argument = LLVMGetOperand(call, i);
        if (LLVMIsAConstant(argument))
            continue;
        LLVMSetOperand(copy, i, distil_load(d, LLVMTypeOf(argument), LLVMGetParam(errand, 0), words));
        words += distil_words(d, argument);
    }
    LLVMInsertIntoBuilder(d->builder, copy);
    LLVMBuildRetVoid(d->builder);
    LLVMPositionBuilderAtEnd(d->builder, here);
    LLVMValueRef room =
        distil_call(d, d->pointer, "heddle_spec_errand", VALUES(queue->chunk, errand, distil_word(d, words)));
    for (unsigned i = 0, word = 0; i < LLVMGetNumArgOperands(call); i++) {
        LLVMValueRef argument = LLVMGetOperand(call, i);
        if (LLVMIsAConstant(argument))
            continue;
        distil_store(d, fetch(queue, argument), room, word);
        word += distil_words(d, argument);
    }
}

static void replay_check(Queue *queue, LLVMValueRef branch)
{
    const Distiller *d = queue->d;
    bool goes_on = !distil_block_trap(LLVMGetSuccessor(branch, 0));
    LLVMValueRef condition = fetch(queue, LLVMGetCondition(branch));
    LLVMValueRef holds = goes_on ? condition : LLVMBuildNot(d->builder, condition, "");
    distil_call(
        d, d->nothing, "heddle_spec_check",
        VALUES(LLVMBuildZExt(d->builder, holds, d->half, ""), distil_block_trap(LLVMGetSuccessor(branch, goes_on))));
    LLVMSetCondition(branch, LLVMConstInt(LLVMTypeOf(condition), goes_on, false));
}

// Returns its value, if it has one that is used.
static LLVMValueRef replay_instruction(Queue *queue, LLVMValueRef instruction)
{
    const Distiller *d = queue->d;
    LLVMValueRef state = LLVMGetParam(d->replay, 0);
    int in = distil_state_word(instruction, DISTIL_IN), out = distil_state_word(instruction, DISTIL_OUT);
    if (in >= 0)
        return distil_load(d, LLVMTypeOf(instruction), state, (guint)in);
    if (distil_address(instruction))
        return replay_access(queue, instruction);
    if (out >= 0) {
        distil_store(d, fetch(queue, LLVMGetOperand(instruction, 0)), state, (guint)out);
    } else if (LLVMIsABranchInst(instruction)) {
        replay_check(queue, instruction);
    } else if (distil_call_kind(instruction) == CALL_OUTPUT) {
        replay_output(queue, instruction);
    } else {
        LLVMValueRef copy = copy_instruction(queue, instruction);
        LLVMInsertIntoBuilder(d->builder, copy);
        return copy;
    }
    return NULL;
}

static LLVMValueRef build_self(const Distiller *d)
{
    return distil_call(d, d->pointer, "heddle_spec_self", VALUES(NULL));
}

// `members` are the ordered instructions of one block up to `end`, with no call of a twin among them.
static void write_event(Queue *queue, const GPtrArray *members, LLVMValueRef end)
{
    const Distiller *d = queue->d;
    LLVMValueRef number = distil_word(d, queue->events++);
    LLVMAddCase(queue->choice, number, LLVMGetInsertBlock(distil_new_block(d, d->replay)));
    g_ptr_array_set_size(queue->operands, 0);
    queue->words = 1;
    // Phis take their values all at once.
    g_autoptr(GPtrArray) merged = g_ptr_array_new();
    EACH (Value, member, members)
        if (LLVMIsAPHINode(member))
            g_ptr_array_add(merged, replay_phi(queue, member));
    EACH (Value, member, members) {
        LLVMValueRef value = LLVMIsAPHINode(member) ? merged->pdata[member_index] : replay_instruction(queue, member);
        if (slot_of(queue, member))
            LLVMBuildStore(d->builder, value, slot_of(queue, member));
    }
    LLVMBuildStore(d->builder, distil_word_address(d, queue->record, queue->words), queue->cursor);
    LLVMBuildBr(d->builder, queue->next);

    distil_before(d, end);
    LLVMValueRef room =
        distil_call(d, d->pointer, "heddle_spec_enqueue", VALUES(build_self(d), distil_word(d, queue->words)));
    distil_store(d, number, room, 0);
    guint word = 1;
    EACH (Value, operand, queue->operands) {
        distil_store(d, operand, room, word);
        word += distil_words(d, operand);
    }
}

// Text may change or vanish before the commit, so the call gets copies.
static void keep_printed_bytes(Distiller *d, LLVMValueRef call)
{
    distil_before(d, call);
    LLVMValueRef stream = distil_cxx_stream(call);
    if (stream)
        distil_call(d, d->nothing, "heddle_spec_reserve",
                    VALUES(build_self(d), stream, distil_word(d, distil_size(d, LLVMGlobalGetValueType(stream)))));
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        LibraryArgument argument = distil_argument(call, i);
        LLVMValueRef bytes = LLVMGetOperand(call, i);
        if (!argument.access || distil_spot(d, call, bytes).kind == ROOT_OF_CONSTANT)
            continue;
        LLVMValueRef chunk = build_self(d), site = distil_site(d, call, "reads");
        LLVMValueRef size = argument.extent.kind == EXTENT_STRING
                                ? distil_call(d, d->word, "heddle_spec_string_size", VALUES(chunk, bytes, site))
                                : distil_extent(d, call, argument.extent);
        LLVMSetOperand(call, i, distil_call(d, d->pointer, "heddle_spec_keep", VALUES(chunk, bytes, size, site)));
    }
}

static void start_replay(Queue *queue, const GPtrArray *instructions, const char *name)
{
    Distiller *d = queue->d;
    g_autofree char *full = g_strconcat(name, ".replay", NULL);
    d->replay = distil_function(d, full, 3);
    EACH (Value, instruction, instructions)
        if (g_hash_table_contains(queue->ordered, instruction) && LLVMGetFirstUse(instruction))
            g_hash_table_insert(queue->slots, instruction, LLVMBuildAlloca(d->builder, LLVMTypeOf(instruction), ""));
    queue->cursor = LLVMBuildAlloca(d->builder, d->pointer, "");
    LLVMBuildStore(d->builder, LLVMGetParam(d->replay, 1), queue->cursor);
    queue->chunk = build_self(d);
    queue->next = LLVMAppendBasicBlockInContext(d->module->context, d->replay, "");
    LLVMBuildBr(d->builder, queue->next);

    LLVMBasicBlockRef done = LLVMGetInsertBlock(distil_new_block(d, d->replay));
    LLVMBuildRetVoid(d->builder);
    LLVMBasicBlockRef choose = LLVMGetInsertBlock(distil_new_block(d, d->replay));
    LLVMPositionBuilderAtEnd(d->builder, queue->next);
    queue->record = LLVMBuildLoad2(d->builder, d->pointer, queue->cursor, "");
    LLVMBuildCondBr(d->builder, LLVMBuildICmp(d->builder, LLVMIntEQ, queue->record, LLVMGetParam(d->replay, 2), ""),
                    done, choose);
    LLVMPositionBuilderAtEnd(d->builder, choose);
    queue->choice = LLVMBuildSwitch(d->builder, distil_load(d, d->word, queue->record, 0), done, 0);
}

void distil_queue(Distiller *d, GHashTable *ordered, const char *name)
{
    if (g_hash_table_size(ordered) == 0)
        return;
    g_autoptr(GHashTable) slots = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) operands = g_ptr_array_new(), members = g_ptr_array_new(), moved = g_ptr_array_new();
    g_autoptr(GPtrArray) instructions = distil_instructions(d, NULL);
    Queue queue = {.d = d, .ordered = ordered, .slots = slots, .operands = operands};
    start_replay(&queue, instructions, name);
    EACH (Value, instruction, instructions) {
        CallKind kind = distil_call_kind(instruction);
        if (g_hash_table_contains(ordered, instruction)) {
            g_ptr_array_add(members, instruction);
            if (kind == CALL_OUTPUT)
                keep_printed_bytes(d, instruction);
            if (!LLVMIsABranchInst(instruction))
                g_ptr_array_add(moved, instruction);
        }
        if (members->len > 0 && (kind == CALL_TWIN || LLVMIsATerminatorInst(instruction))) {
            write_event(&queue, members, instruction);
            g_ptr_array_set_size(members, 0);
        }
    }
    d->ordered = moved->len;
    EACH (Value, instruction, moved)
        distil_replace(instruction, NULL);
}

void distil_lower_state(const Distiller *d)
{
    g_autoptr(GPtrArray) instructions = distil_instructions(d, d->iterate);
    LLVMValueRef state = LLVMGetParam(d->iterate, 1);
    EACH (Value, call, instructions) {
        int in = distil_state_word(call, DISTIL_IN), out = distil_state_word(call, DISTIL_OUT);
        if (in >= 0) {
            distil_at_start(d, LLVMGetEntryBasicBlock(d->iterate));
            distil_replace(call, distil_load(d, LLVMTypeOf(call), state, (guint)in));
        } else if (out >= 0) {
            distil_before(d, call);
            distil_store(d, LLVMGetOperand(call, 0), state, (guint)out);
            distil_replace(call, NULL);
        }
    }
}
