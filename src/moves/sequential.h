// What `tune --with` and `improve` see of the sequential moves: what each wants to know, and what it then proposes.
#pragma once

#include "model/readings.h"
#include "moves/moves.h"

// What the moves know of the user's build. The strings are interned.
typedef struct {
    bool clang;          // the user's compiler is a clang
    const char *version; // its first line for --version
    const char *flags;   // the user's, for the first unit and for linking, with spaces between
    guint units;
} BuildFacts;

// Everything is borrowed.
typedef struct {
    const MoveContext *context;
    const BuildFacts *build;
    const Readings *readings; // may be of no runs
    const Plan *plan;         // what the proposals would be added to
} Situation;

typedef struct {
    unsigned probes; // ProbeKind: without these readings it proposes nothing, or only guesses; 0 if it needs none
    double cost;     // a guess at the time that they add to a run, as a fraction of it
    double hope;     // the share of run time that it might save, as far as can be told without them
} Need;

// Proposals of one move are alternatives to each other. Those of different moves can be tried together.
typedef struct {
    const char *move;  // interned
    GArray *steps;     // ProgramStep
    double gain;       // estimated share of the run time that it saves
    Evidence evidence; // proven, guarded, or tested if only trials speak for it
} Proposal;

void proposal_free(Proposal *proposal);
// A copy of `plan` with the proposal's steps in place of all those of its move.
Plan *proposal_apply(const Proposal *proposal, const Plan *plan);

// The moves that --with names.
typedef struct SequentialMoves SequentialMoves;

// `list` is the option's value: names, "all", and paths of outside moves from `directory`, with commas between.
// NULL and "none" name no move. Asks each outside move to describe itself. An unknown name is a usage error.
SequentialMoves *sequential_moves_new(const char *list, const char *directory, GError **error);
void sequential_moves_free(SequentialMoves *moves);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SequentialMoves, sequential_moves_free)

// Their names (interned), in the order in which they are best tried.
const GPtrArray *sequential_names(const SequentialMoves *moves);
// Needs no program, so it is quick.
Need sequential_need(const SequentialMoves *moves, const char *name);
// The move's Proposals, the highest gain first. None if it does not apply; `why`, which may be NULL, is then set to a
// phrase for the user. An outside move that fails proposes nothing.
GPtrArray *sequential_propose(const SequentialMoves *moves, const char *name, const Situation *situation, char **why);
// The plan's steps of that move in a few words, such as "fir.c:72 for `f->width` = 8".
char *sequential_describe(const Plan *plan, const char *name);

// The EditedFiles of the original program with probes of these kinds (ProbeKind) on its hot code. They need
// runtime/probes.h to be included first.
GPtrArray *sequential_place_probes(const MoveContext *context, unsigned kinds);
