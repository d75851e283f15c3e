// What a move implements, and what moves share. To add one, write a file that defines a Move and list it in table.c.
#pragma once

#include "moves/moves.h"
#include "source/header.h"

typedef struct Region Region;
typedef struct Rewrite Rewrite;

// A loop, as facts and as syntax.
typedef struct {
    const MoveContext *context;
    Loop *loop;
    SourceFile *file;
    Node *statement, *body; // for a fork, both are its first statement
    LoopHeader *header;     // NULL if the loop is not counted
    char *uncounted;        // why not
    bool assumed;           // the user vouched for it
    bool staged;            // its statements are written anew, stage by stage, without what was put around them
} Site;

typedef struct Move {
    const char *name;
    MoveKind kind;
    const char *summary; // for moves_describe; ${subject} and ${argument} are filled in
    // Optional, in place of `summary`.
    char *(*describe)(Step step);

    // MOVE_SHAPE. Appends Offers; where the loop is of its kind and yet it cannot, adds a reason to the loop.
    void (*offer)(const Site *site, GPtrArray *offers);
    // MOVE_SHAPE. Writes the loop into the rewrite.
    void (*render)(const Site *site, const LoopPlan *plan, Rewrite *rewrite);
    bool takes_calls;          // MOVE_SHAPE: it is also asked about forks, and may run inside itself
    bool shares_thread_locals; // MOVE_SHAPE: its threads see the first one's thread-local variables

    // MOVE_STORAGE and MOVE_TUNE. Adds its alternatives, if any, with choice_add. `storage` is NULL for tuning.
    // Tuning that a shape proposes and reads by itself has neither function.
    void (*propose)(const Site *site, const Storage *storage, Choice *choice);
    void (*emit)(Region *region, const Storage *storage, const char *argument);
    // Optional: whether --force may give an argument that was not proposed.
    bool (*accepts)(const char *argument);
    // MOVE_TUNE, optional: the only shapes that --force may add it to, ended by NULL.
    const char *const *shapes;

    bool last_resort;       // its offer may well come to nothing, so the reasons against other shapes are kept
    BuildSettings settings; // what any loop with this move asks of the build
} Move;

// The table, ended by NULL.
const Move *const *moves_all(void);
const Move *move_find(const char *name);

// NULL if the loop may not be edited; `why` is then a phrase for the user.
Site *site_new(const MoveContext *context, Loop *loop, char **why);
void site_free(Site *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Site, site_free)
// The variable, or member of `this`, at the root of the storage's path, if the loop's text names it; else NULL.
Decl *site_root(const Site *site, const Storage *storage);
// The expressions in the loop's body that spell the root and the first `steps` steps of the storage's path, with any
// indices. The array borrows them.
GPtrArray *site_mentions(const Site *site, const Storage *storage, guint steps);
// Whether a data-sharing clause on the root reaches every access: it is a variable that the loop's text names, the
// storage lies inside it, and no callee or alias gets there another way.
bool site_clause_reaches(const Site *site, const Storage *storage);
// The loop's own counter, or one that its header advances.
bool site_header_advances(const Site *site, const Storage *storage);
// Whether the loop may write what its header's start reads, so that the start can be evaluated only before it.
bool site_start_may_change(const Site *site);
// Whether the loop may stand twice in the patch: it holds no label and no static variable.
bool site_may_repeat(const Site *site);
// Whether it has a counter of its own and a fixed number of iterations, and no way out but the end.
bool site_runs_through(const Site *site);
// Whether --skip names the loop at `where`, which a move on this one must then leave as it is.
bool site_skips(const Site *site, Location where);
// Whether `where` lies in that part of the file.
bool moves_place_within(Location where, const SourceFile *file, Span span);
// Means over the profile.
double site_trips(const Site *site);
double site_iteration_seconds(const Site *site);
// The share of run time saved if `fraction` of the loop runs on all threads, with `forks` regions each time it runs.
double site_gain(const Site *site, double fraction, double forks);
// Likewise for all of it, on threads that run already. They wait as long as `waiting` regions take to start.
double site_gain_in_team(const Site *site, double waiting);
// Adds a reason at the loop. `variable` and `advice` may be NULL.
void site_refuse(const Site *site, const char *variable, const char *advice, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

Choice *choice_new(MoveKind kind, const char *subject);
void choice_free(Choice *choice);
// Keeps the alternatives ordered by cost; equal ones stay in the order of their adding.
void choice_add(Choice *choice, Alternative alternative);
// For a move that changes only the speed; a NULL `move` stands for leaving it out.
void choice_add_tuning(Choice *choice, const char *move, const char *argument, double cost);

Offer *offer_new(const Site *site, const char *shape, const char *argument);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Offer, offer_free)
// Asks every storage move about `storage`, drops what the settings forbid, and adds the choice. Storage that needs
// nothing adds none. Returns false, adding no reason, if it needs an answer and has none.
bool offer_answer(Offer *offer, const Site *site, const Storage *storage);
// The same with only those answers that hold in any order of the iterations, and fit the `parallel` directive itself.
// Returns false for storage that needs none, too.
bool offer_answer_in_any_order(Offer *offer, const Site *site, const Storage *storage);
// Adds the choice of the tuning move of that name, if it has one to make.
void offer_tune(Offer *offer, const Site *site, const char *move);
