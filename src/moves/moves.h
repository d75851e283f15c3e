// What the search sees of the moves: offers for a loop, and the files that a plan gives. It needs no move's name.
#pragma once

#include "model/loop.h"
#include "model/plan.h"
#include "source/edits.h"

// Filled in by the caller, which owns what it points to.
typedef struct {
    Sources *sources;
    GPtrArray *loops;  // Loop: all that were discovered
    GArray *assumed;   // Location, with column 0: --assume; may be NULL
    GArray *skipped;   // likewise --skip, for the moves that also change the loops inside their own
    Evidence evidence; // the weakest accepted
    unsigned threads;
    bool exact; // --tolerance 0: no floating-point sum or product may be reordered
    bool allow_races, reproducible, runtime_schedule;
    // Optional: whether the code at that place must stay as it is, whatever a sequential move could gain.
    bool (*keeps)(const void *owner, Location where);
    const void *owner;
    const char *demanded; // a shape that --force names, which is then offered whatever it would gain; or NULL
} MoveContext;

typedef enum {
    MOVE_SHAPE,   // how the loop runs
    MOVE_STORAGE, // answers one piece of storage
    MOVE_TUNE,    // changes only the speed
} MoveKind;

typedef struct {
    Step step;         // its move is NULL for "do nothing"
    Evidence evidence; // the plan's evidence is no stronger than this
    double cost;       // a guess at the time it adds, as a fraction of the loop's; orders the alternatives
    bool reorders;     // floating-point results may change in their last digits
    bool races;        // leaves races, so the statistical test must be completed
} Alternative;

// One decision. Any alternative may be combined with any of the other choices'.
typedef struct {
    MoveKind kind;
    const char *subject;  // the storage's name, or the tuning move's; interned
    GArray *alternatives; // Alternative, best guess first; never empty
} Choice;

typedef struct {
    const Loop *loop;
    Step shape;
    double gain;        // estimated share of the whole run time that it saves; may be 0 or less
    Evidence evidence;  // before the alternatives' own
    bool last_resort;   // as its move is
    GPtrArray *choices; // Choice: storage first, then tuning, the most promising first
} Offer;

static inline Alternative *choice_alternative(const Choice *choice, guint index)
{
    return &g_array_index(choice->alternatives, Alternative, index);
}

// The Offers for an analysed loop, the highest gain first. If there are none, the loop's reasons say why.
GPtrArray *moves_offer(const MoveContext *context, Loop *loop);
// Whether its loop may run inside itself.
bool offer_may_recur(const Offer *offer);
void offer_free(Offer *offer);
// `picks` has an alternative's index for each choice; NULL takes the first of each.
LoopPlan *offer_plan(const Offer *offer, const guint *picks);
// The weakest evidence of the offer and the picked alternatives.
Evidence offer_evidence(const Offer *offer, const guint *picks);

// The EditedFiles for a plan made of offers; none for an empty plan. Fails if two steps need the same text, which
// rules out that plan only. No loop of the plan may lie in the text of another.
GPtrArray *moves_render(const MoveContext *context, const Plan *plan, GError **error);
// What a plan asks of the build: its program steps, and the moves of its loops.
BuildSettings moves_settings(const Plan *plan);
// A few words for the summary, such as "sum of `total`".
char *moves_describe(Step step);

// One --force FILE:LINE=MOVE[(STORAGE)][:ARGUMENT].
typedef struct {
    Location where; // column 0; the file as typed
    Step step;
} Force;

// A usage error lists the moves.
bool force_parse(const char *text, Force *force, GError **error);
// Whether `typed`, from --force or --assume, means the loop at `where`: the same line, and the same end of the path.
bool moves_place_matches(Location typed, Location where);
// The plan for a loop that follows those of `forces` (Force) that mean it, and takes the best guess for the rest.
// Fails if the loop has no such offer. `evidence` may be NULL.
LoopPlan *moves_force(const MoveContext *context, Loop *loop, const GArray *forces, Evidence *evidence, GError **error);
