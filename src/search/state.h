// What the phases of the search share: the best plan so far, and the steps from versions to a timed candidate.
// Once `error` is set every step does nothing and reports no success, so the phases need only stop their loops.
#pragma once

#include "search/prospect.h"
#include "search/search.h"

// As fractions of the best plan's time: a gain too large to give up on after one contest, one that a contest can show
// by itself, and the least that is worth a contest at all.
#define GAIN_LARGE 0.15
#define GAIN_CLEAR 0.08
#define GAIN_FAINT 0.015
// Candidates that are compiled and timed together.
#define SEARCH_BATCH 2

typedef struct {
    Lab *lab;
    Budget budget;
    Result *result;
    GPtrArray *prospects;          // Prospect, hottest first
    GHashTable *known;             // plan_key -> Candidate
    GHashTable *screened;          // set of Candidate
    Candidate *best;               // the versions of the chosen prospects; the original if there are none
    GArray *program;               // ProgramStep: the sequential moves of `best`
    double time;                   // of `best`, the original taking 1
    const Candidate *race_checked; // the one that the result's race check is about
    guint contests;
    guint plans_tested; // by the statistical test
    GError *error;
} Search;

// The phases.
// Adds loops to the best plan until none is left that could make a measurable difference.
void search_grow(Search *search);
// Tries the loops inside a disappointing one in its place, and gives large gains that were not seen a second timing.
void search_reconsider(Search *search);
// Tries other shapes and choices for the loops of the best plan.
void search_refine(Search *search);
// Tries each sequential move on top of the best plan. It does so once in a search.
void search_sequence(Search *search);
// Puts the best plan through the last checks. If it passes, it becomes the result's winner and the call returns true.
// Otherwise the loop to blame is taken out.
bool search_confirm(Search *search);
// After Ctrl-C: makes the best plan the winner, with those of the last checks that take only moments.
bool search_salvage(Search *search);
// The same as search_confirm for a forced plan, whose speed is measured and not judged.
bool search_confirm_forced(Search *search, Candidate *candidate);

// Adds the best proposal of each sequential move to a forced plan. Fails if one has none.
bool search_force_sequence(Search *search, Plan *plan);
// Takes that sequential move, or for NULL all, out of `program`, as `lost` failed.
void search_undo_moves(Search *search, const char *move, const Candidate *lost);
// Sets the result's parallel and sequential gain.
void search_split_gain(Search *search);
// The seconds that the parallel phases must leave for the sequential moves.
double search_reserve(const Search *search);

Candidate *search_original(const Search *search);
double search_now(const Search *search);
// Whether there is time for one more contest.
bool search_has_time(const Search *search);
// How many more contests there is time for.
double search_contests_left(const Search *search);

// The candidate for `plan`, which it takes. A plan that was seen before gives the same candidate, fate included.
Candidate *search_candidate(Search *search, Plan *plan);
// The best plan with `versions` (Version) in place of any of its loops that are the same, or nest with them.
Candidate *search_propose(Search *search, const GPtrArray *versions);
Candidate *search_propose_one(Search *search, const Version *version);
// Builds and screens those of `candidates` (Candidate) that are new.
void search_screen(Search *search, const GPtrArray *candidates);
// The same for one, and whether it is fit.
bool search_screen_one(Search *search, Candidate *candidate);

typedef enum {
    PROOF_SIGNIFICANT, // the significance test says faster
    PROOF_MEASURED,    // enough for a gain that is expected and too small to be significant: it measures faster
} Proof;

// Times the fit ones of `candidates` against `rival`, and returns the quickest if it wins; otherwise NULL.
Candidate *search_time(Search *search, Candidate *rival, const GPtrArray *candidates, ContestRules rules, Proof proof);
// The same against the best plan, with the usual rules.
Candidate *search_contest(Search *search, const GPtrArray *candidates, Proof proof);
bool search_contest_one(Search *search, Candidate *candidate, Proof proof);
// Makes `winner`, which came from `versions` and has just won a contest, the best plan.
void search_adopt(Search *search, Candidate *winner, const GPtrArray *versions);
// Screens a candidate for each of `versions` (Version), which it puts in the empty `candidates`. Returns the first that
// is fit, or NULL.
Candidate *search_screen_each(Search *search, const GPtrArray *versions, GPtrArray *candidates);
// The same, then times them, and adopts one that is significantly faster.
bool search_try_each(Search *search, const GPtrArray *versions, GPtrArray *candidates);
bool search_try(Search *search, const Version *version);
// Takes a loop out of the best plan.
void search_drop(Search *search, Prospect *prospect);
