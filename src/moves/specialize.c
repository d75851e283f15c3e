// Specialization: chooses the code to clone for values that hold across runs. clone.c writes the clones.
#include "moves/sequential_move.h"

#include "base/each.h"
#include "model/overview.h"
#include "moves/operands.h"

// Guesses at what a constant saves each time that it is used, and at what its check costs.
static const double role_seconds[OPERAND_ROLES] = {
    [OPERAND_DIVISOR] = 2e-9,  [OPERAND_BOUND] = 0.25e-9,  [OPERAND_FLAG] = 0.3e-9,
    [OPERAND_FACTOR] = 0.1e-9, [OPERAND_EXPONENT] = 12e-9, [OPERAND_CALLEE] = 1.2e-9};
#define CHECK_SECONDS 0.25e-9
// A compiler makes nothing of a bound or a factor above this, which is also more likely to be the size of the input.
#define LARGEST_SMALL 64
// As shares of the run time: what a clone must save, what each of its lines must, and what each value must.
#define LEAST_GAIN 0.01
#define LINE_GAIN 0.0001
#define VALUE_GAIN 0.002
#define MOST_GAIN 0.7

typedef struct {
    const Situation *situation;
    Effects *effects;
    GPtrArray *operands; // Operand: those of the function at hand
    GPtrArray *clones;   // Clone
    Evidence evidence;   // the weakest that a value may have
} Chooser;

typedef struct {
    GArray *steps; // ProgramStep
    double gain;
    Evidence evidence;
} Clone;

static void clone_free(Clone *clone)
{
    g_array_unref(clone->steps);
    g_free(clone);
}

static const Reading *reading_of(const Chooser *chooser, const Operand *operand)
{
    return readings_find(chooser->situation->readings, PROBE_VALUES, operand->stretch->where, operand->text);
}

// How often `node`, which lies in the operand's stretch, runs in a second: the probe counted the entries, and the
// profile knows the trips of the loops between.
static double rate_of(const Chooser *chooser, const Operand *operand, const Node *node)
{
    double rate = situation_rate(chooser->situation, reading_of(chooser, operand));
    for (; node != operand->stretch; node = node->parent) {
        const Node *outer = node->parent;
        if (node_is_loop(outer)) {
            const Loop *loop = loops_find(chooser->situation->context->loops, outer->where);
            rate *= loop ? MAX(loop_mean_trips(loop), 1) : 1;
        } else if (outer->kind == NODE_IF && node != node_child(outer, 0)) {
            rate /= 2;
        }
    }
    return rate;
}

// Whether a call in `file` can name the function, if need be after a declaration that clone.c adds.
static bool can_call(const Decl *callee, const SourceFile *file)
{
    if (!callee || !callee->node)
        return callee != NULL;
    EACH (const Node, node, callee->nodes)
        if (node->file == file || (node->file->header && !file->header))
            return true;
    return false;
}

static const char *steady_value(const Chooser *chooser, const Operand *operand)
{
    const Reading *reading = reading_of(chooser, operand);
    const Bin *bin = reading ? reading_steady_value(reading) : NULL;
    g_autofree char *constant = bin ? specialize_constant(operand->use, bin->value) : NULL;
    if (!constant)
        return NULL;
    if (operand->role == OPERAND_CALLEE)
        return can_call(operand_callee(chooser->effects, bin->value), operand->use->file) ? bin->value : NULL;
    double size = ABS(g_ascii_strtod(bin->value, NULL));
    // A product may differ from what pow gives in its last digit.
    if (operand->role == OPERAND_EXPONENT)
        return size >= 1 && size <= 2 && !chooser->situation->context->exact ? bin->value : NULL;
    bool useful =
        operand->role == OPERAND_FLAG || (operand->role == OPERAND_DIVISOR ? size > 0 : size <= LARGEST_SMALL);
    return useful ? bin->value : NULL;
}

static bool serves(const Operand *operand, const Node *stretch)
{
    return node_inside(stretch, operand->stretch) && node_inside(operand->use, stretch) &&
           node_enclosing(operand->use, NODE_LAMBDA) == node_enclosing(stretch, NODE_LAMBDA);
}

static void add_value(const Chooser *chooser, Clone *clone, const Node *stretch, const Operand *first)
{
    const char *value = steady_value(chooser, first);
    Evidence evidence = operand_evidence(chooser->effects, first->use, stretch);
    for (guint i = 0; i < clone->steps->len; i++)
        if (g_array_index(clone->steps, ProgramStep, i).step.subject == first->text)
            return;
    if (!value || evidence < chooser->evidence)
        return;
    double gain = -rate_of(chooser, first, stretch) * CHECK_SECONDS;
    EACH (const Operand, operand, chooser->operands)
        if (operand->text == first->text && serves(operand, stretch) && steady_value(chooser, operand) == value)
            gain += rate_of(chooser, operand, operand->effect) * role_seconds[operand->role];
    if (gain < VALUE_GAIN)
        return;
    const Reading *reading = reading_of(chooser, first);
    ProgramStep step = {.step = step_make("specialize", first->text, value), .where = stretch->where};
    g_array_append_val(clone->steps, step);
    clone->gain += gain * (double)reading->bins[0].count / (double)reading->count;
    clone->evidence = MIN(clone->evidence, evidence);
}

static bool may_clone(const MoveContext *context, const Node *stretch)
{
    g_autoptr(GPtrArray) nodes = node_descendants(stretch);
    EACH (const Node, node, nodes)
        if ((node == stretch || node_is_loop(node)) && context->keeps && context->keeps(context->owner, node->where))
            return false;
    return operand_stretch_is_free(context->sources, stretch);
}

// Clones do not nest: this takes `node` itself or the best of what lies in it. Returns the worth of what it took.
static double choose(Chooser *chooser, const Node *node)
{
    guint before = chooser->clones->len;
    double inner = 0;
    EACH (const Node, child, node->children)
        inner += choose(chooser, child);
    bool own_statement = false;
    EACH (const Operand, operand, chooser->operands)
        own_statement |= operand->stretch == node;
    if (!node_is_loop(node) && !own_statement)
        return inner;
    Clone *clone = g_new(Clone, 1);
    *clone = (Clone){g_array_new(false, false, sizeof(ProgramStep)), 0, EVIDENCE_GUARDED};
    EACH (const Operand, operand, chooser->operands)
        if (serves(operand, node))
            add_value(chooser, clone, node, operand);
    double worth = clone->gain - LINE_GAIN * (source_location(node->file, node->span.end).line - node->where.line);
    if (clone->gain < LEAST_GAIN || worth <= inner || !may_clone(chooser->situation->context, node)) {
        clone_free(clone);
        return inner;
    }
    g_ptr_array_set_size(chooser->clones, (gint)before);
    g_ptr_array_add(chooser->clones, clone);
    return worth;
}

static int compare_gains(gconstpointer a, gconstpointer b)
{
    double first = (*(Clone *const *)a)->gain, second = (*(Clone *const *)b)->gain;
    return (first < second) - (first > second);
}

static GPtrArray *choose_clones(const Situation *situation, Effects *effects, Evidence evidence)
{
    Chooser chooser = {situation, effects, NULL, g_ptr_array_new_with_free_func((GDestroyNotify)clone_free), evidence};
    g_autoptr(GPtrArray) functions = operands_hot_functions(situation->context);
    EACH (const Node, function, functions) {
        g_autoptr(GPtrArray) operands = operands_find(situation->context, effects, function);
        chooser.operands = operands;
        choose(&chooser, node_last(function));
    }
    g_ptr_array_sort(chooser.clones, compare_gains);
    return chooser.clones;
}

static const Proposal *add_proposal(const SequentialMove *move, GPtrArray *proposals, const GPtrArray *clones,
                                    guint count)
{
    Proposal *proposal = proposals_add(proposals, move, 0, EVIDENCE_GUARDED);
    double sum = 0;
    for (guint i = 0; i < count; i++) {
        const Clone *clone = clones->pdata[i];
        g_array_append_vals(proposal->steps, clone->steps->data, clone->steps->len);
        sum += clone->gain;
        proposal->evidence = MIN(proposal->evidence, clone->evidence);
    }
    // The guesses overlap, so they add up to less than their sum.
    proposal->gain = MOST_GAIN * sum / (MOST_GAIN + sum);
    return proposal;
}

static char *propose(const SequentialMove *move, const Situation *situation, GPtrArray *proposals)
{
    if (!(situation->readings->kinds & PROBE_VALUES))
        return g_strdup("no run has binned its values");
    g_autoptr(Effects) effects = effects_new(situation->context->sources);
    g_autoptr(GPtrArray) clones = choose_clones(situation, effects, EVIDENCE_TESTED);
    if (!clones->len)
        return g_strdup("no bound, divisor, flag or function pointer of the hot code keeps one value that would help");
    Evidence evidence = add_proposal(move, proposals, clones, clones->len)->evidence;
    g_autoptr(GPtrArray) guarded =
        evidence < EVIDENCE_GUARDED ? choose_clones(situation, effects, EVIDENCE_GUARDED) : NULL;
    if (guarded && guarded->len)
        add_proposal(move, proposals, guarded, guarded->len);
    if (clones->len > 1)
        add_proposal(move, proposals, clones, 1);
    return NULL;
}

const SequentialMove sequential_specialize = {"specialize", {PROBE_VALUES, .cost = 0.05, .hope = 0.15}, propose};
