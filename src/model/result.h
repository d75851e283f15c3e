// Everything that `tune` found out. result.json, the terminal summary and report.html are three views of it.
#pragma once

#include "model/breakdown.h"
#include "model/guarantee.h"
#include "model/verdict.h"

// What became of a candidate. From FATE_UNBUILT on, it is unfit whatever its speed.
typedef enum {
    FATE_UNTIMED,    // right as far as it was checked
    FATE_DELIVERED,  //
    FATE_SUPERSEDED, // the best for a while
    FATE_NO_GAIN,    // not measurably faster than its rival
    FATE_SLOWER,     //
    FATE_UNBUILT,    // could not be written or compiled
    FATE_WRONG,      // gave other results, crashed or hung
    FATE_RACE,       // ThreadSanitizer found a race
    FATE_REJECTED,   // by the statistical test
} Fate;

// A plan that the search tried.
typedef struct {
    guint number; // in the order of trying; 0 is the original
    Plan *plan;
    bool races; // it leaves races on purpose
    Fate fate;
    char *failure;  // one line, if it is unfit
    char *advice;   // after a narrow miss, the option that would admit it
    guint rival;    // the number of the candidate that it was last timed against
    Speedup timing; // over that rival; no rounds if it was never timed
} Candidate;

// Takes `plan`.
Candidate *candidate_new(guint number, Plan *plan);
void candidate_free(Candidate *candidate);
bool candidate_is_fit(const Candidate *candidate);
// Marks it unfit. `advice` may be NULL.
void candidate_fail(Candidate *candidate, Fate fate, const char *failure, const char *advice);
// Why it won or lost, in one line.
char *candidate_story(const Candidate *candidate);

// What became of one sequential move.
typedef struct {
    const char *move; // interned
    bool kept;
    char *detail;              // what it did, or why it was not kept
    double estimate, measured; // its speedup over the plan before it; 0 if there is none
    Evidence evidence;
    unsigned probes; // ProbeKind: the feedback that it needs
    double cost;     // of that feedback, as a fraction of a run
} MoveVerdict;

typedef struct {
    const char *path; // interned; relative to the root
    char *sha256, *patched_sha256;
} ResultFile;

typedef struct {
    // From the search.
    GPtrArray *verdicts;     // Verdict, hottest first
    GPtrArray *candidates;   // Candidate, by number
    const Candidate *winner; // the original if nothing changed
    Speedup speedup;         // of the winner over the original, from runs that did not choose it
    Guarantee *guarantee;    // NULL if nothing changed, or if Ctrl-C came first
    json_t *race_check;      // "outcome" and "detail"; NULL if nothing changed
    GPtrArray *sequential;   // MoveVerdict, in the order of trying
    // The factors of `speedup`; 0 if they were not measured. The first compares builds with the same settings.
    double parallel_gain, sequential_gain;
    bool forced, interrupted;

    // About the run.
    char *root;
    json_t *options;
    const char *method; // of the guarantee; interned
    unsigned threads;
    char *timed_workload; // what the speedup was measured on
    json_t *reference;    // the workloads, with what was left out of the comparison
    GPtrArray *notes;     // char *: the same for people
    GArray *breakdown;    // BreakdownRow; NULL if not measured
    double seconds, budget;

    // What is delivered.
    GBytes *patch;
    GPtrArray *files;          // ResultFile
    char *build_advice;        // NULL if the build needs no change
    GPtrArray *build_commands; // char *: they build the program from the patched source; none unless it has settings
} Result;

// A result in which nothing has changed.
Result *result_new(void);
void result_free(Result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Result, result_free)

bool result_changed(const Result *result);
void result_add_file(Result *result, const char *path, GBytes *before, GBytes *after);
// The last measured row of the breakdown, or -1.
int result_measured_row(const Result *result);
json_t *result_json(const Result *result);
