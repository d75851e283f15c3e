// One installed program's records, in memory. Changes reach the store and the launcher together, in life_commit.
#pragma once

#include "adapt/estimator.h"
#include "model/plan.h"
#include "store/runs.h"

// A track's search begins after this many runs, and readings count from this many too.
#define LEAST_RUNS 3

typedef struct {
    Store *store;
    StoreLock *lock; // NULL if it is only read
    StoredProgram *program;
    Placement *placement;                 // NULL if it has no launcher here
    GPtrArray *versions, *tracks, *steps; // StoredVersion (the original first), Track, StoredStep
    Learner learner;
    json_t *events; // what has been done since it was opened

    GPtrArray *programs, *placements; // private: own the two above
    GHashTable *runs;                 // private: machine type -> its StoredRuns
    GHashTable *saved;                // private: record -> its JSON as the store has it
    GPtrArray *discarded;             // private: objects that a version has given up
} Life;

typedef enum { LIFE_READ, LIFE_CHANGE } LifeAccess;

// Fails, naming what is installed, if `name` is not.
Life *life_open(Store *store, const char *name, LifeAccess access, GError **error);
void life_free(Life *life);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Life, life_free)

// Saves what has changed in one transaction, makes the launcher follow, and removes the objects that were given up.
bool life_commit(Life *life, GError **error);

// Adds to `events`. `version` may be NULL.
void life_tell(Life *life, const char *kind, const StoredVersion *version, const char *format, ...) G_GNUC_PRINTF(4, 5);

// Reads the recent runs on a machine type, which the calls below need for its tracks.
bool life_read_runs(Life *life, const char *machine, GError **error);
// All of them (StoredRun), oldest first.
const GPtrArray *life_runs(const Life *life, const char *machine);

// NULL if there is none. `user` is "" for everyone.
Track *life_find_track(const Life *life, const char *machine, const char *user);
// The user's own track, or else everyone's, or else NULL.
Track *life_track_for(const Life *life, const char *machine, const char *user);
Track *life_add_track(Life *life, const char *machine, const char *user, const char *cause);
// Says what comes next. A settled track has nothing for the compiler until something happens.
void track_set_next(Track *track, bool settled, const char *format, ...) G_GNUC_PRINTF(3, 4);
// The time to give a step or a version of its search: now, but never before it was opened, which another machine's
// clock may have told.
double track_now(const Track *track);
// The runs that the track serves (StoredRun), and its steps since it was opened (StoredStep). Borrowed.
GPtrArray *track_runs(const Life *life, const Track *track);
GPtrArray *track_steps(const Life *life, const Track *track);
// Its newest version in that state, or NULL.
StoredVersion *track_version(const Life *life, const Track *track, VersionState state);
// The version that serves its runs, canary and probe aside. `track` may be NULL.
StoredVersion *track_serving(const Life *life, const Track *track);

// NULL if there is none.
StoredVersion *life_version(const Life *life, gint64 number);
// The nearest version that `version` descends from and that can still serve: at worst the original.
StoredVersion *life_ancestor(const Life *life, const StoredVersion *version);
// NULL for the original.
Track *life_track_of(const Life *life, const StoredVersion *version);
// The step that made it, or NULL.
StoredStep *life_step_of(const Life *life, const StoredVersion *version);

// Adds the next version, with no artifact yet. Takes `recipe`.
StoredVersion *life_add_version(Life *life, const Track *track, const StoredVersion *parent, VersionState state,
                                json_t *recipe);
// Changes a version's state. One that will never run again gives up its artifact, and its track has work again.
void life_set_state(Life *life, StoredVersion *version, VersionState state, const char *note);
// Makes a version its track's current one.
void life_promote(Life *life, StoredVersion *version, double gain, const char *note);
// Ends a version's service for good, with that of a canary made from it. Its ancestor takes over.
void life_take_back(Life *life, StoredVersion *version, VersionState state, const char *note);
void life_discard_artifact(Life *life, StoredVersion *version);

// Whether the version that a recipe makes leaves races on purpose.
bool recipe_has_races(const json_t *recipe);
// An empty plan if the recipe has none, and NULL if it is damaged.
Plan *version_plan(const StoredVersion *version, GError **error);
