#include "discover/fork_facts.h"

#include "base/each.h"
#include "discover/explain.h"
#include "discover/merge.h"

enum { MOST_REASONS = 6 };

ForkStudy *fork_study_new(GPtrArray *strands)
{
    ForkStudy *fork = g_new(ForkStudy, 1);
    *fork = (ForkStudy){g_ptr_array_ref(strands), ((const Node *)strands->pdata[0])->where, fork_extents(strands),
                        g_ptr_array_new_with_free_func((GDestroyNotify)strands_free)};
    return fork;
}

void fork_study_free(ForkStudy *fork)
{
    g_ptr_array_unref(fork->copies);
    g_array_unref(fork->extents);
    g_ptr_array_unref(fork->strands);
    g_free(fork);
}

void fork_study_analyse(ForkStudy *fork, Program *program)
{
    EACH (LoopCopy, copy, program->copies)
        if (location_equal(copy->where, fork->where))
            g_ptr_array_add(fork->copies, strands_new(program, copy, fork->extents));
}

// Where the counts of parameters differ, the compiler has split or added some, and their numbers mean nothing here.
static char *spell_argument(guint strand, guint parameter, guint parameters, void *data)
{
    const Node *call = node_recursion(((const ForkStudy *)data)->strands->pdata[strand]);
    guint hidden = call && node_enclosing(call, NODE_FUNCTION)->decl->scope == SCOPE_MEMBER;
    if (!call || call->children->len - 1 + hidden != parameters || parameter < hidden)
        return NULL;
    const Node *argument = node_child(call, 1 + parameter - hidden);
    g_autoptr(GPtrArray) nodes = node_descendants(argument);
    EACH (Node, node, nodes) // under an `if`, a read of memory may be valid only there
        if (node->kind == NODE_INDEX || node->kind == NODE_CALL || node_is(node, NODE_MEMBER, "->") ||
            node_is(node, NODE_UNARY, "*") || (node->in_macro && !node->has_value))
            return NULL;
    return node_is_pure(argument) ? node_operand_text(argument) : NULL;
}

static const Node *find_mention(const Node *strand, const char *name)
{
    g_autoptr(GPtrArray) nodes = node_descendants(strand);
    EACH (Node, node, nodes)
        if ((node->kind == NODE_NAME || node->kind == NODE_VARIABLE) && node->decl && node->decl->name == name)
            return node;
    return NULL;
}

static Access *access_at(const Loop *loop, const Node *node, bool writes)
{
    GArray *stack = g_array_new(FALSE, FALSE, sizeof(Frame));
    Frame frame = {node->where, loop->function};
    return access_new(writes, g_array_append_val(stack, frame));
}

// A variable that some strand assigns belongs to that one alone, unless all only add to it.
static void judge_variable(const ForkStudy *fork, Loop *loop, Storage *storage)
{
    bool is_total = true;
    g_autoptr(GPtrArray) mentions = g_ptr_array_new();
    EACH (Node, strand, fork->strands) {
        const Node *mention = find_mention(strand, storage->path->root);
        is_total &= !mention || strand_total(strand) == mention->decl;
        if (mention)
            g_ptr_array_add(mentions, (gpointer)mention);
    }
    storage->role = mentions->len < 2 ? ROLE_DISJOINT : is_total ? ROLE_REDUCTION : ROLE_CARRIED;
    storage->op = storage->role == ROLE_REDUCTION ? REDUCE_ADD : REDUCE_NONE;
    for (guint i = 1; storage->role == ROLE_CARRIED && i < mentions->len; i++) {
        Dependence dependence = {.kind = DEPENDENCE_FLOW,
                                 .storage = storage,
                                 .from = access_at(loop, mentions->pdata[i - 1], true),
                                 .to = access_at(loop, mentions->pdata[i], false)};
        loop_add_dependence(loop, g_memdup2(&dependence, sizeof dependence));
    }
}

static void judge_variables(const ForkStudy *fork, Loop *loop)
{
    EACH (Node, strand, fork->strands) {
        if (!strand_declares(strand) || loop_find_storage(loop, strand_declares(strand)->name))
            continue;
        Storage *storage = storage_new(path_new(ROOT_LOCAL, strand_declares(strand)->name));
        storage->role = ROLE_SCRATCH;
        storage->evidence = EVIDENCE_PROVEN;
        storage->ran = true;
        g_ptr_array_add(loop->storage, storage);
    }
    EACH (Storage, storage, loop->storage)
        if (storage->role == ROLE_SCRATCH)
            judge_variable(fork, loop, storage);
}

// Returns false if some copy is too large. A copy that needs a trace and has no whole one leaves the loop untraced.
static bool merge_copies(const ForkStudy *fork, const Trace *trace, Loop *loop)
{
    bool traced = trace != NULL;
    EACH (Strands, copy, fork->copies) {
        const LoopTrace *seen = trace ? trace_loop(trace, strands_copy(copy)->loop) : NULL;
        g_autoptr(Loop) facts = strands_conclude(copy, seen, spell_argument, (gpointer)fork);
        if (!facts->analysed)
            return false;
        judge_variables(fork, facts);
        merge_copy(loop, facts);
        traced &= !seen || seen->complete;
    }
    loop->traced &= traced;
    return fork->copies->len > 0;
}

// -1 if that is not known.
static int strand_of(const ForkStudy *fork, const Access *access)
{
    int strand = access->stack->len ? extents_find(fork->extents, g_array_index(access->stack, Frame, 0).where) : -1;
    return strand < (int)fork->strands->len ? strand : -1;
}

// `second` may be NULL.
static bool lie_within(const ForkStudy *fork, const Access *first, const Access *second, guint begin, guint end)
{
    int a = strand_of(fork, first), b = second ? strand_of(fork, second) : a;
    return a < 0 || b < 0 || (MIN(a, b) >= (int)begin && MAX(a, b) < (int)end);
}

static bool may_be_independent(const ForkStudy *fork, const Loop *loop, guint begin, guint end)
{
    EACH (Dependence, dependence, loop->dependences)
        if (lie_within(fork, dependence->from, dependence->to, begin, end))
            return false;
    EACH (Hazard, hazard, loop->hazards)
        if (!hazard->guard && lie_within(fork, hazard->first, hazard->second, begin, end))
            return false;
    return true;
}

GPtrArray *fork_study_independent_runs(const ForkStudy *fork)
{
    GPtrArray *runs = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(Loop) loop = loop_new(fork->where, NULL);
    guint count = merge_copies(fork, NULL, loop) ? fork->strands->len : 0;
    for (guint begin = 0, end = 1; begin < count; begin = end++) {
        while (end < count && may_be_independent(fork, loop, begin, end + 1))
            end++;
        if (end - begin < (fork_is_one_statement(fork->strands) ? count : 2))
            continue;
        GPtrArray *run = g_ptr_array_new();
        for (guint i = begin; i < end; i++)
            g_ptr_array_add(run, fork->strands->pdata[i]);
        g_ptr_array_add(runs, run);
    }
    return runs;
}

static Reason *explain_dependence(const Dependence *dependence)
{
    static const char *const sinks[] = {"reads", "overwrites", "overwrites"};
    static const char *const sources[] = {"wrote", "read", "wrote"};
    const char *name = dependence->storage->name;
    unsigned line = dependence->from->where.line;
    Reason *reason = NULL;
    if (dependence->storage->path->kind == ROOT_LIBRARY) {
        reason =
            reason_new(dependence->from->where, name, "more than one of the calls uses %s, which keeps order", name);
        reason->advice =
            g_strdup(strstr(name, "rand")
                         ? "give each call a generator of its own, or draw no number: take the middle as a pivot"
                         : "read before the calls, or collect the results and write them afterwards");
        return reason;
    }
    if (dependence->count)
        reason = reason_new(dependence->to->where, name,
                            "this %s `{0}`, and line %u %s `{1}` in an earlier one of the calls",
                            sinks[dependence->kind], line, sources[dependence->kind]);
    else
        reason = reason_new(dependence->to->where, name, "this uses `%s`, as line %u does, and one of them changes it",
                            name, line);
    reason->other = dependence->from->where;
    reason->advice = g_strdup_printf("give each call its own `%s`, or its own part of it", name);
    return reason;
}

static void explain(Loop *loop)
{
    EACH (Storage, storage, loop->storage) {
        const Dependence *clearest = NULL;
        EACH (Dependence, dependence, loop->dependences)
            if (dependence->storage == storage && (!clearest || dependence->kind < clearest->kind))
                clearest = dependence;
        if (clearest && loop->reasons->len < MOST_REASONS)
            loop_add_reason(loop, explain_dependence(clearest));
    }
    EACH (Hazard, hazard, loop->hazards)
        if (!hazard->guard && !loop->dependences->len && loop->reasons->len < MOST_REASONS)
            loop_add_reason(loop, explain_hazard(hazard));
    if (loop->evidence != EVIDENCE_NONE || loop->reasons->len)
        return;
    Reason *reason =
        reason_new(loop->where, NULL, "nothing proves the calls independent, and no trace of them was complete");
    reason->advice = g_strdup("add a small workload that reaches them");
    loop_add_reason(loop, reason);
}

void fork_study_conclude(const ForkStudy *fork, const Trace *trace, Loop *loop)
{
    if (!merge_copies(fork, trace, loop)) {
        loop->analysed = false;
        loop_add_reason(loop, reason_new(loop->where, NULL, "the calls are too large to analyse"));
        return;
    }
    Evidence evidence = EVIDENCE_PROVEN;
    loop->pattern = PATTERN_MAP;
    EACH (Storage, storage, loop->storage) {
        evidence = MIN(evidence, storage->evidence);
        Pattern own = storage->role == ROLE_CARRIED     ? PATTERN_ORDERED
                      : storage->role == ROLE_REDUCTION ? PATTERN_REDUCE
                                                        : PATTERN_MAP;
        loop->pattern = merge_patterns(loop->pattern, own);
    }
    bool open = loop_has_open_hazard(loop), proven = evidence == EVIDENCE_PROVEN && !open;
    loop->static_pattern = proven && !loop->traced ? loop->pattern : PATTERN_UNKNOWN;
    loop->dynamic_pattern = loop->traced ? loop->pattern : PATTERN_UNKNOWN;
    loop->evidence = loop->pattern == PATTERN_ORDERED || open || (!proven && !loop->traced) ? EVIDENCE_NONE : evidence;
    explain(loop);
}
