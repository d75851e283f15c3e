#include "ir/chain.h"

#include "base/each.h"
#include "ir/conditions.h"
#include "ir/counters.h"
#include "ir/library.h"
#include "ir/numbers.h"
#include "ir/places.h"

typedef struct {
    Chain *chain;
    Walk *walk;
    Site start;
    GPtrArray *compares;
    GPtrArray *extremes; // the merges that take a new minimum or maximum
    bool has_tie_rule;
} Tracker;

// One `if (candidate > accumulator)`.
typedef struct {
    LLVMValueRef accumulator, candidate;
    CfgBlock *branch, *join;
    CfgBlock *sides[2]; // where false and true lead, if that is a block of their own
    GPtrArray *blocks;  // CfgBlock: those below the sides
    GPtrArray *taking;  // CfgBlock: the join's predecessors that bring the candidate
    int taken_when;     // the value of the comparison for which the candidate is taken; -1 until known
} Contest;

static void refuse(Tracker *tracker)
{
    tracker->chain->valid = false;
}

static void require_op(Tracker *tracker, ReduceOp op)
{
    if (op == REDUCE_NONE || (tracker->chain->op && tracker->chain->op != op))
        refuse(tracker);
    tracker->chain->op = op;
}

static bool is_width_change(LLVMValueRef value)
{
    LLVMOpcode opcode = value_opcode(value);
    return opcode == LLVMFreeze || opcode == LLVMSExt || opcode == LLVMZExt || opcode == LLVMTrunc ||
           opcode == LLVMFPExt || opcode == LLVMFPTrunc;
}

static bool stores_back(const Tracker *tracker, LLVMValueRef store)
{
    if (!LLVMIsAStoreInst(store) || !LLVMIsALoadInst(tracker->start.value))
        return false;
    Site from = {tracker->start.context, LLVMGetOperand(tracker->start.value, 0)};
    Site to = {from.context, LLVMGetOperand(store, 1)};
    if (LLVMTypeOf(LLVMGetOperand(store, 0)) != LLVMTypeOf(tracker->start.value))
        return false;
    if (value_strip_copies(from.value) == value_strip_copies(to.value))
        return true;
    const GArray *loaded = places_of(tracker->walk, from), *stored = places_of(tracker->walk, to);
    if (loaded->len != 1 || stored->len != 1)
        return false;
    Place a = g_array_index(loaded, Place, 0), b = g_array_index(stored, Place, 0);
    return a.base == b.base && a.offset == b.offset && !a.base->clobbered;
}

// A file-scope variable that is followed in a register still has its stores.
static bool is_echo(const Tracker *tracker, LLVMValueRef instruction)
{
    return LLVMIsAStoreInst(instruction) && !tracker->start.context->parent &&
           counters_is_echo(tracker->walk->program, tracker->walk->copy, instruction);
}

static bool follow_short_circuit(Tracker *tracker, LLVMValueRef test);

static void follow_use(Tracker *tracker, LLVMValueRef member, LLVMValueRef user)
{
    const CfgBlock *block = site_block((Site){tracker->start.context, user});
    if (!block || site_is_outside(tracker->walk, (Site){tracker->start.context, user}) || user == tracker->start.value)
        return;
    bool next_iteration =
        LLVMIsAPHINode(user) && !tracker->start.context->parent && block == tracker->walk->copy->loop->header;
    const LibraryCall *library = library_lookup_call(user);
    if (is_echo(tracker, user) || follow_short_circuit(tracker, user))
        return;
    if (LLVMIsACmpInst(user))
        list_add_once(tracker->compares, user);
    else if (stores_back(tracker, user) && LLVMGetOperand(user, 0) == member)
        list_add_once(tracker->chain->stores, user);
    else if ((LLVMIsAPHINode(user) && !next_iteration) ||
             (LLVMIsASelectInst(user) && LLVMGetOperand(user, 0) != member) || is_width_change(user) ||
             LLVMIsABinaryOperator(user) || (library && library_is_pure(library)))
        list_add_once(tracker->chain->members, user);
    else
        refuse(tracker);
}

static ReduceOp op_of(LLVMValueRef value, unsigned accumulator)
{
    const LibraryCall *library = library_lookup_call(value);
    if (library && library->meaning == MEANS_MULTIPLY_ADD)
        return accumulator == 2 ? REDUCE_ADD : REDUCE_NONE;
    if (library)
        return library->meaning == MEANS_MIN ? REDUCE_MIN : library->meaning == MEANS_MAX ? REDUCE_MAX : REDUCE_NONE;
    switch (value_opcode(value)) {
    case LLVMAdd:
    case LLVMFAdd: return REDUCE_ADD;
    case LLVMSub:
    case LLVMFSub: return accumulator == 0 ? REDUCE_ADD : REDUCE_NONE;
    case LLVMMul:
    case LLVMFMul: return REDUCE_MULTIPLY;
    case LLVMAnd: return REDUCE_AND;
    case LLVMOr: return REDUCE_OR;
    case LLVMXor: return REDUCE_XOR;
    default: return REDUCE_NONE;
    }
}

// The one operand that is the accumulator, or -1.
static int accumulator_of(const Tracker *tracker, LLVMValueRef value)
{
    int found = -1;
    for (int i = 0; i < LLVMGetNumOperands(value); i++) {
        if (!list_has(tracker->chain->members, LLVMGetOperand(value, (unsigned)i)))
            continue;
        if (found >= 0)
            return -1;
        found = i;
    }
    return found;
}

static LLVMValueRef without_widths(LLVMValueRef value)
{
    while (is_width_change(value) && value_opcode(value) != LLVMTrunc)
        value = LLVMGetOperand(value, 0);
    return value;
}

static bool is_candidate(const Tracker *tracker, const Contest *contest, LLVMValueRef value)
{
    Context *context = tracker->start.context;
    // A narrow accumulator is widened for the comparison, and so is its candidate.
    if (value_opcode(value) == LLVMTrunc && LLVMTypeOf(without_widths(contest->candidate)) == LLVMTypeOf(value))
        value = LLVMGetOperand(value, 0);
    return number_of(tracker->walk, (Site){context, without_widths(value)}) ==
           number_of(tracker->walk, (Site){context, without_widths(contest->candidate)});
}

static LLVMValueRef at_own_width(LLVMValueRef member)
{
    while (is_width_change(member))
        member = LLVMGetOperand(member, 0);
    return member;
}

// A candidate that beats an older value of the accumulator need not beat the one that it replaces.
static bool was_compared(const Contest *contest, LLVMValueRef member)
{
    return at_own_width(member) == at_own_width(contest->accumulator);
}

// The same for an accumulator in memory: nothing may be stored there between its load and this store.
static bool replaces_compared(const Tracker *tracker, const Contest *contest, const CfgBlock *block)
{
    return was_compared(contest, tracker->start.value) && tracker->compares->len == 1 &&
           block->loop == site_block(tracker->start)->loop;
}

static bool set_taken_when(Contest *contest, int value)
{
    bool agrees = value >= 0 && (contest->taken_when < 0 || contest->taken_when == value);
    contest->taken_when = value;
    return agrees;
}

static int side_holding(const Contest *contest, const CfgBlock *block)
{
    for (int side = 0; side < 2; side++)
        if (block == contest->branch ? !contest->sides[side]
                                     : contest->sides[side] && cfg_dominates(contest->sides[side], block))
            return side;
    return -1;
}

// Both ways must come together again in one block.
static bool find_join(Contest *contest)
{
    EACH (CfgBlock, next, contest->branch->successors) {
        bool holds;
        conditions_of_edge(contest->branch, next, &holds);
        contest->sides[holds] = next->predecessors->len == 1 ? next : NULL;
    }
    g_ptr_array_add(contest->blocks, contest->branch);
    EACH (CfgBlock, block, contest->blocks) {
        EACH (CfgBlock, next, block->successors) {
            if (next != contest->branch && side_holding(contest, next) >= 0)
                list_add_once(contest->blocks, next);
            else if (contest->join && contest->join != next)
                return false;
            else
                contest->join = next;
        }
        if (!block->successors->len)
            return false;
    }
    g_ptr_array_remove_index(contest->blocks, 0);
    return contest->join != NULL;
}

static bool take_from_store(Tracker *tracker, Contest *contest, CfgBlock *block, LLVMValueRef store)
{
    if (!is_candidate(tracker, contest, LLVMGetOperand(store, 0)) || !replaces_compared(tracker, contest, block))
        return false;
    list_add_once(tracker->chain->stores, store);
    EACH (CfgBlock, from, contest->join->predecessors)
        if (cfg_dominates(block, from))
            list_add_once(contest->taking, from);
    return set_taken_when(contest, side_holding(contest, block));
}

static bool take_from_phi(Tracker *tracker, Contest *contest, LLVMValueRef phi)
{
    EACH (CfgBlock, from, contest->join->predecessors) {
        LLVMValueRef value = value_incoming(phi, from->llvm);
        if (side_holding(contest, from) < 0 || was_compared(contest, value))
            continue;
        if (!is_candidate(tracker, contest, value) || !set_taken_when(contest, side_holding(contest, from)))
            return false;
        list_add_once(contest->taking, from);
        g_ptr_array_add(tracker->extremes, phi);
        g_ptr_array_add(tracker->extremes, from->llvm);
    }
    return true;
}

// Whether the block runs exactly when the candidate is taken.
static bool runs_when_taken(const Contest *contest, const CfgBlock *block)
{
    EACH (CfgBlock, from, contest->join->predecessors)
        if (cfg_dominates(block, from) != list_has(contest->taking, from))
            return false;
    return true;
}

static bool add_following_writes(Tracker *tracker, const Contest *contest)
{
    EACH (CfgBlock, block, contest->blocks) {
        EACH_INSTRUCTION (instruction, block->llvm) {
            const LibraryCall *library = library_lookup_call(instruction);
            bool writes = LLVMIsAStoreInst(instruction) || (library && library->meaning == MEANS_COPY);
            if (is_echo(tracker, instruction))
                continue;
            if (list_has(tracker->chain->members, instruction) && !is_width_change(instruction))
                return false;
            if (writes && !list_has(tracker->chain->stores, instruction)) {
                if (!runs_when_taken(contest, block))
                    return false;
                g_ptr_array_add(tracker->chain->followers, instruction);
            } else if (!writes && ir_is_call(instruction) &&
                       !(library && (library_is_pure(library) || library->meaning == MEANS_MARKER))) {
                return false;
            }
        }
    }
    return true;
}

static bool add_following_phi(Tracker *tracker, const Contest *contest, LLVMValueRef phi)
{
    LLVMValueRef kept = NULL;
    bool changes = false;
    for (int taking = 0; taking < 2; taking++) {
        EACH (CfgBlock, from, contest->join->predecessors) {
            LLVMValueRef value = value_incoming(phi, from->llvm);
            if (side_holding(contest, from) < 0 || list_has(contest->taking, from) != taking)
                continue;
            if (!taking && kept && kept != value)
                return false;
            kept = taking ? kept : value;
            changes |= value != kept;
        }
    }
    if (changes)
        g_ptr_array_add(tracker->chain->followers, phi);
    return true;
}

static bool has_effects(const GPtrArray *blocks)
{
    EACH (CfgBlock, block, blocks) {
        EACH_INSTRUCTION (instruction, block->llvm) {
            const LibraryCall *library = library_lookup_call(instruction);
            bool harmless = library && (library_is_pure(library) || library->meaning == MEANS_MARKER);
            if (LLVMIsAStoreInst(instruction) || (ir_is_call(instruction) && !harmless))
                return true;
        }
    }
    return false;
}

// `all = all && test` and `any = any || test`: once the accumulator has one truth value, it keeps it.
static bool follow_short_circuit(Tracker *tracker, LLVMValueRef test)
{
    bool is_truth = LLVMIsAICmpInst(test)
                        ? LLVMGetICmpPredicate(test) == LLVMIntNE && LLVMIsNull(LLVMGetOperand(test, 1))
                        : LLVMIsATruncInst(test) && value_width(test) == 1;
    LLVMUseRef use = is_truth ? LLVMGetFirstUse(test) : NULL;
    if (!use || LLVMGetNextUse(use) || !LLVMIsABranchInst(LLVMGetUser(use)))
        return false;
    g_autoptr(GPtrArray) blocks = g_ptr_array_new();
    Contest contest = {.branch = site_block((Site){tracker->start.context, LLVMGetUser(use)}), .blocks = blocks};
    if (!contest.branch || contest.branch->successors->len != 2 || !find_join(&contest) ||
        !contest.sides[0] == !contest.sides[1] || has_effects(blocks))
        return false;
    bool kept = contest.sides[0] != NULL;
    LLVMValueRef phi = LLVMGetFirstInstruction(contest.join->llvm);
    LLVMValueRef constant = LLVMConstInt(LLVMInt32TypeInContext(tracker->walk->program->module->context), kept, false);
    if (!LLVMIsAPHINode(phi) || LLVMIsAPHINode(LLVMGetNextInstruction(phi)) ||
        value_incoming(phi, contest.branch->llvm) != LLVMConstInt(LLVMTypeOf(test), kept, false) ||
        (tracker->chain->constant && tracker->chain->constant != constant))
        return false;
    EACH (CfgBlock, from, contest.join->predecessors) {
        if (side_holding(&contest, from) < 0)
            return false;
        g_ptr_array_add(tracker->extremes, phi);
        g_ptr_array_add(tracker->extremes, from->llvm);
    }
    require_op(tracker, REDUCE_SET);
    tracker->chain->constant = constant;
    list_add_once(tracker->chain->members, phi);
    return true;
}

static bool judge_branch(Tracker *tracker, Contest *contest)
{
    if (contest->branch->successors->len != 2 || !find_join(contest))
        return false;
    EACH (CfgBlock, block, contest->blocks)
        EACH_INSTRUCTION (instruction, block->llvm)
            if (stores_back(tracker, instruction) && !take_from_store(tracker, contest, block, instruction))
                return false;
    LLVMValueRef first = LLVMGetFirstInstruction(contest->join->llvm);
    for (LLVMValueRef phi = first; LLVMIsAPHINode(phi); phi = LLVMGetNextInstruction(phi))
        if (list_has(tracker->chain->members, phi) && !take_from_phi(tracker, contest, phi))
            return false;
    for (LLVMValueRef phi = first; LLVMIsAPHINode(phi); phi = LLVMGetNextInstruction(phi))
        if (!list_has(tracker->chain->members, phi) && !add_following_phi(tracker, contest, phi))
            return false;
    return add_following_writes(tracker, contest);
}

static bool judge_select(Tracker *tracker, Contest *contest, LLVMValueRef select)
{
    if (!list_has(tracker->chain->members, select)) {
        g_ptr_array_add(tracker->chain->followers, select);
        return true;
    }
    bool when = list_has(tracker->chain->members, LLVMGetOperand(select, 2));
    g_ptr_array_add(tracker->extremes, select);
    g_ptr_array_add(tracker->extremes, select);
    return was_compared(contest, LLVMGetOperand(select, when ? 2 : 1)) &&
           is_candidate(tracker, contest, LLVMGetOperand(select, when ? 1 : 2)) && set_taken_when(contest, when);
}

static bool judge_compare(Tracker *tracker, LLVMValueRef compare)
{
    int accumulator = accumulator_of(tracker, compare);
    bool greater, strict;
    if (accumulator < 0 || !value_order(compare, &greater, &strict))
        return false;
    g_autoptr(GPtrArray) blocks = g_ptr_array_new(), taking = g_ptr_array_new();
    Contest contest = {.accumulator = LLVMGetOperand(compare, (unsigned)accumulator),
                       .candidate = LLVMGetOperand(compare, !accumulator),
                       .blocks = blocks,
                       .taking = taking,
                       .taken_when = -1};
    EACH_USE (use, compare) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsABranchInst(user) && !contest.branch) {
            contest.branch = site_block((Site){tracker->start.context, user});
            if (!contest.branch || !judge_branch(tracker, &contest))
                return false;
        } else if (!LLVMIsASelectInst(user) || LLVMGetOperand(user, 0) != compare ||
                   !judge_select(tracker, &contest, user)) {
            return false;
        }
    }
    if (contest.taken_when < 0)
        return false;
    require_op(tracker, (greater == accumulator) == contest.taken_when ? REDUCE_MAX : REDUCE_MIN);
    tracker->chain->compares_unsigned |= LLVMIsAICmpInst(compare) && LLVMGetICmpPredicate(compare) < LLVMIntSGT;
    bool last_wins = strict != contest.taken_when;
    bool agrees = !tracker->has_tie_rule || tracker->chain->last_tie_wins == last_wins;
    tracker->has_tie_rule = true;
    tracker->chain->last_tie_wins = last_wins;
    return agrees || !tracker->chain->followers->len;
}

// `extremes` holds pairs: a merge, and the block that the new extreme comes from, or for a select itself again.
static bool brings_extreme(const Tracker *tracker, LLVMValueRef merge, const void *from)
{
    for (guint i = 0; i < tracker->extremes->len; i += 2)
        if (tracker->extremes->pdata[i] == merge && tracker->extremes->pdata[i + 1] == from)
            return true;
    return false;
}

static void judge_member(Tracker *tracker, LLVMValueRef member)
{
    if (is_width_change(member))
        return;
    if (!LLVMIsAPHINode(member) && !LLVMIsASelectInst(member)) {
        int accumulator = accumulator_of(tracker, member);
        require_op(tracker, accumulator < 0 ? REDUCE_NONE : op_of(member, (unsigned)accumulator));
        return;
    }
    bool is_phi = LLVMIsAPHINode(member);
    for (unsigned i = !is_phi; i < (unsigned)LLVMGetNumOperands(member); i++)
        if (!list_has(tracker->chain->members, LLVMGetOperand(member, i)) &&
            !brings_extreme(tracker, member, is_phi ? (void *)LLVMGetIncomingBlock(member, i) : member))
            list_add_once(tracker->chain->assignments, member);
}

// A narrower step in between would make the result depend on the order.
static bool narrows(const Tracker *tracker, LLVMValueRef member)
{
    LLVMTargetDataRef layout = tracker->walk->program->module->layout;
    return LLVMSizeOfTypeInBits(layout, LLVMTypeOf(member)) <
           LLVMSizeOfTypeInBits(layout, LLVMTypeOf(tracker->start.value));
}

Chain *chain_follow(Walk *walk, Site start)
{
    Chain *chain = g_new(Chain, 1);
    *chain = (Chain){.valid = true,
                     .members = g_ptr_array_new(),
                     .stores = g_ptr_array_new(),
                     .assignments = g_ptr_array_new(),
                     .followers = g_ptr_array_new()};
    g_autoptr(GPtrArray) compares = g_ptr_array_new(), extremes = g_ptr_array_new();
    Tracker tracker = {.chain = chain, .walk = walk, .start = start, .compares = compares, .extremes = extremes};
    g_ptr_array_add(chain->members, start.value);
    for (guint i = 0; chain->valid && i < chain->members->len; i++)
        EACH_USE (use, chain->members->pdata[i])
            follow_use(&tracker, chain->members->pdata[i], LLVMGetUser(use));
    EACH (Value, compare, compares)
        if (chain->valid && !judge_compare(&tracker, compare))
            refuse(&tracker);
    for (guint i = 1; chain->valid && i < chain->members->len; i++) {
        judge_member(&tracker, chain->members->pdata[i]);
        if (narrows(&tracker, chain->members->pdata[i]) && chain->op && chain->op != REDUCE_SET)
            refuse(&tracker);
    }
    if (chain->op && chain->assignments->len)
        refuse(&tracker);
    return chain;
}

void chain_free(Chain *chain)
{
    g_ptr_array_unref(chain->members);
    g_ptr_array_unref(chain->stores);
    g_ptr_array_unref(chain->assignments);
    g_ptr_array_unref(chain->followers);
    g_free(chain);
}
