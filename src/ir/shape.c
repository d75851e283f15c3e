// Tells a stencil from a plain map, and a pipeline from a loop that is ordered throughout.
#include "base/each.h"
#include "ir/conclusion.h"
#include "ir/library.h"

enum { MOST_READS = 24 };

// Costs, in instructions.
#define CALL_WEIGHT 20.0
#define TRIP_WEIGHT 16.0
#define LEAST_STAGE_WEIGHT 40.0

static bool follows_iteration(const Walk *walk, AtomId id)
{
    const Atom *atom = walk_find_atom(walk, id);
    for (int i = 0; i < 2; i++) {
        const Poly *operand = i ? atom->right : atom->left;
        if (operand)
            EACH_ATOM (inner, operand)
                if (follows_iteration(walk, inner))
                    return true;
    }
    return id == walk->iteration;
}

// Both ends of what the read covers move with the iteration, and no data chooses them.
static bool slides(Walk *walk, Effect *effect)
{
    if (effect->place.base->span != SPAN_LOOP || walk_summary(walk, effect->place.offset).loaded)
        return false;
    g_autoptr(Known) known = known_new(walk);
    known_add(known, effect->place.offset, effect_facts(walk, effect), false);
    const Poly *ends[] = {known_lower(known, effect->place.offset, SPAN_ITERATION, NULL, NULL),
                          known_upper(known, effect->place.offset, SPAN_ITERATION, NULL, NULL)};
    bool moves = false;
    EACH_ATOM (id, effect->place.offset)
        moves |= follows_iteration(walk, id);
    // A clamped index is bounded by the array's own ends, which stand still.
    for (int i = 0; i < 2 && poly_mentions(effect->place.offset, walk->iteration); i++)
        moves &= !ends[i] || walk_summary(walk, ends[i]).span != SPAN_LOOP;
    return moves;
}

// The bounds of a row, such as start[i] and start[i + 1], are no neighbours.
static bool bounds_a_loop(const Effect *effect)
{
    EACH_USE (use, effect->touch.site.value) {
        LLVMValueRef user = LLVMGetUser(use);
        const CfgBlock *block = site_block((Site){effect->touch.site.context, user});
        if (block && block->loop && block->loop->header == block && (LLVMIsAICmpInst(user) || LLVMIsAPHINode(user)))
            return true;
    }
    return false;
}

// The two keep their distance as the loop goes on, unlike a[i][j] and a[j][i].
static bool is_near(const Walk *walk, const Effect *a, const Effect *b)
{
    const Poly *rest, *first = poly_factor_of(walk->algebra, a->place.offset, walk->iteration, &rest);
    const Poly *second = poly_factor_of(walk->algebra, b->place.offset, walk->iteration, &rest);
    return first == second || !poly_mentions(a->place.offset, walk->iteration) ||
           !poly_mentions(b->place.offset, walk->iteration);
}

static bool shares_reads(Walk *walk, const Group *group)
{
    g_autoptr(GPtrArray) effects = group_distinct_effects(walk, group), reads = g_ptr_array_new();
    EACH (Effect, effect, effects)
        if (!effect->writes && !effect->state && reads->len < MOST_READS && !bounds_a_loop(effect) &&
            slides(walk, effect))
            g_ptr_array_add(reads, effect);
    EACH (Effect, a, reads) {
        EACH (Effect, b, reads) {
            bool one_cell =
                a->place.offset == b->place.offset && walk_summary(walk, a->place.offset).span != SPAN_MOMENT;
            if (b_index < a_index || one_cell || a->place.base != b->place.base)
                continue;
            g_autoptr(Meeting) meeting =
                meeting_new(walk, side_subscript(side_of(walk, a)), side_subscript(side_of(walk, b)));
            if (!subscripts_apart(meeting, walk->iteration, true) && is_near(walk, a, b))
                return true;
        }
    }
    return false;
}

bool shape_reads_neighbours(const Conclusion *conclusion)
{
    EACH (Group, group, conclusion->groups)
        if (shares_reads(conclusion->walk, group))
            return true;
    return false;
}

static bool is_carried(const Conclusion *conclusion, const Group *group)
{
    const Storage *storage = g_hash_table_lookup(conclusion->storage, group);
    return storage && storage->role == ROLE_CARRIED;
}

// Adds what the values lead to, or come from, within one iteration.
static void close_over(const CfgLoop *loop, GHashTable *values, bool forwards)
{
    g_autoptr(GPtrArray) todo = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, values);
    for (void *value; g_hash_table_iter_next(&iterator, &value, NULL);)
        g_ptr_array_add(todo, value);
    EACH (Value, value, todo) {
        LLVMUseRef use = LLVMGetFirstUse(value);
        for (unsigned i = 0; forwards ? use != NULL : i < (unsigned)LLVMGetNumOperands(value); i++) {
            LLVMValueRef next = forwards ? LLVMGetUser(use) : LLVMGetOperand(value, i);
            use = forwards ? LLVMGetNextUse(use) : NULL;
            bool crosses = LLVMIsAPHINode(next) && LLVMGetInstructionParent(next) == loop->header->llvm;
            if (!crosses && cfg_loop_defines(loop, next) && g_hash_table_add(values, next))
                g_ptr_array_add(todo, next);
        }
    }
}

// The instructions of the loop's own function that lie on a cycle through the group.
static void add_cycle(const Conclusion *conclusion, const Group *group, GHashTable *cycles)
{
    const CfgLoop *loop = conclusion->walk->copy->loop;
    g_autoptr(GHashTable) after = g_hash_table_new(NULL, NULL), before = g_hash_table_new(NULL, NULL);
    if (group->phi) {
        g_hash_table_add(after, group->phi);
        EACH (CfgBlock, latch, loop->latches)
            if (cfg_loop_defines(loop, value_incoming(group->phi, latch->llvm)))
                g_hash_table_add(before, value_incoming(group->phi, latch->llvm));
    }
    EACH (Effect, effect, group->effects) {
        LLVMValueRef instruction = site_in(effect->touch.site, conclusion->walk->root).value;
        g_hash_table_add(effect->writes ? before : after, instruction);
        g_hash_table_add(cycles, instruction);
    }
    close_over(loop, after, true);
    close_over(loop, before, false);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, after);
    for (void *value; g_hash_table_iter_next(&iterator, &value, NULL);)
        if (g_hash_table_contains(before, value))
            g_hash_table_add(cycles, value);
}

// An inner loop with any part on a cycle stays in order as a whole. Costs are rough: a trip count is a guess.
bool shape_has_parallel_stage(const Conclusion *conclusion)
{
    const CfgLoop *loop = conclusion->walk->copy->loop;
    g_autoptr(GHashTable) cycles = g_hash_table_new(NULL, NULL), ordered = g_hash_table_new(NULL, NULL);
    EACH (Group, group, conclusion->groups)
        if (is_carried(conclusion, group))
            add_cycle(conclusion, group, cycles);
    double weights[2] = {0};
    for (int counting = 0; counting < 2; counting++) {
        EACH (CfgBlock, block, loop->blocks) {
            CfgLoop *part = block->loop;
            double trips = part == loop ? 1 : TRIP_WEIGHT;
            for (; part != loop && part->parent != loop; part = part->parent)
                trips *= TRIP_WEIGHT;
            EACH_INSTRUCTION (instruction, block->llvm) {
                const LibraryCall *library = library_lookup_call(instruction);
                bool on_cycle = g_hash_table_contains(cycles, instruction);
                if (on_cycle && part != loop)
                    g_hash_table_add(ordered, part);
                double cost = !ir_is_call(instruction) ? 1
                              : !library               ? CALL_WEIGHT * TRIP_WEIGHT
                              : library->meaning       ? 0
                                                       : CALL_WEIGHT;
                if (counting && (!conclusion->trace || trace_ran_block(conclusion->trace, block->llvm)))
                    weights[on_cycle || g_hash_table_contains(ordered, part)] += trips * cost;
            }
        }
    }
    return weights[0] >= LEAST_STAGE_WEIGHT && weights[0] > 2 * weights[1];
}
