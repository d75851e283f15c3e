// Polly's tiling and interchange, for nests of `for` loops over arrays.
#include "moves/sequential_move.h"

#include "base/each.h"
#include "model/overview.h"

// A nest that runs fewer iterations than this at a time has its data in the cache anyway.
#define LEAST_ITERATIONS 20000
#define LEAST_SHARE 0.1
// Guesses at the part of a nest's time that is saved. Three loops deep, data is usually used again.
#define FLAT_GAIN 0.1
#define DEEP_GAIN 0.4

// How many `for` loops deep it is, or 0 if it holds what Polly cannot model: other loops, jumps, and calls that stay.
static guint nest_depth(const Node *loop, const Node **deepest)
{
    g_autoptr(GPtrArray) nodes = node_descendants(loop);
    guint depth = 0;
    bool indexes = false;
    EACH (const Node, node, nodes) {
        if (node->kind == NODE_WHILE || node->kind == NODE_DO || node->kind == NODE_GOTO || node->kind == NODE_BREAK ||
            node->kind == NODE_RETURN || (node->kind == NODE_CALL && !node_is_pure(node) && !node->file->cxx))
            return 0;
        indexes |= node->kind == NODE_INDEX || node->overloaded;
        guint level = 0;
        for (const Node *outer = node; node->kind == NODE_FOR && outer != loop->parent; outer = outer->parent)
            level += outer->kind == NODE_FOR;
        if (level > depth) {
            depth = level;
            *deepest = node;
        }
    }
    return indexes ? depth : 0;
}

// From the cycles counted in it, if runs have counted any.
static double share_of(const Situation *situation, const Loop *loop)
{
    const Reading *reading = readings_find(situation->readings, PROBE_CYCLES, loop->where, "");
    return reading && situation->readings->cycles ? (double)reading->total / (double)situation->readings->cycles
                                                  : loop->share;
}

static char *propose(const SequentialMove *move, const Situation *situation, GPtrArray *proposals)
{
    const MoveContext *context = situation->context;
    g_autoptr(GPtrArray) nests = g_ptr_array_new();
    double share = 0, gain = 0;
    EACH (const Loop, loop, context->loops) {
        const Node *statement =
            loop->share >= LOOP_HOT_SHARE ? sources_loop(context->sources, loop->where, NULL) : NULL;
        const Node *deepest = NULL;
        guint depth = node_is(statement, NODE_FOR, NULL) ? nest_depth(statement, &deepest) : 0;
        const Loop *inner = depth >= 2 ? loops_find(context->loops, deepest->where) : NULL;
        bool fresh = inner && inner->iterations >= LEAST_ITERATIONS * loop->invocations;
        EACH (const Node, nest, nests)
            fresh = fresh && !node_inside(statement, nest) && !node_inside(nest, statement);
        if (fresh) {
            g_ptr_array_add(nests, (gpointer)statement);
            share += share_of(situation, loop);
            gain += share_of(situation, loop) * (depth > 2 ? DEEP_GAIN : FLAT_GAIN);
        }
    }
    if (share < LEAST_SHARE)
        return g_strdup("no large nest of `for` loops over arrays is hot");
    // It changes the compiler, and gcc and clang differ where C leaves a choice, so only trials speak for it.
    const char *level = situation_has_flag(situation, "-Ofast") ? "" : "-O3 ";
    g_autofree char *tiled = g_strconcat(level, "-mllvm -polly", NULL);
    g_autofree char *mined = g_strconcat(tiled, " -mllvm -polly-vectorizer=stripmine", NULL);
    gain = MIN(gain, DEEP_GAIN);
    proposals_add_settings(proposals, move, gain, EVIDENCE_TESTED,
                           (BuildSettings){.toolchain = TOOLCHAIN_CLANG, .flags = tiled});
    proposals_add_settings(proposals, move, gain * 0.9, EVIDENCE_TESTED,
                           (BuildSettings){.toolchain = TOOLCHAIN_CLANG, .flags = mined});
    return NULL;
}

const SequentialMove sequential_polyhedral = {"polyhedral", {PROBE_CYCLES, .cost = 0.01, .hope = 0.05}, propose};
