// What heddle concluded about one loop: whether it runs in parallel and how, or why not.
#pragma once

#include "model/loop.h"
#include "model/plan.h"

typedef enum {
    OUTCOME_PARALLEL, // it is in the plan; for a scan, a move is on offer
    OUTCOME_INSIDE,   // it runs inside a parallel loop
    OUTCOME_AROUND,   // it could run in parallel, but loops inside it do instead
    OUTCOME_REFUSED,  // no move applies; the loop's reasons say why
    OUTCOME_FAILED,   // its candidates did not build, gave other results or raced
    OUTCOME_NO_GAIN,  // its candidates were right, and no faster
    OUTCOME_SMALL,    // too little work to pay for threads
    OUTCOME_UNTRIED,  // the search ended first
    OUTCOME_SKIPPED,  // --skip or --only left it out
    OUTCOME_OPENMP,   // it has OpenMP of the user's own
} Outcome;

typedef struct {
    const Loop *loop;   // borrowed
    unsigned last_line; // of the loop's statement; 0 if unknown
    Outcome outcome;
    const Reason *reason; // borrowed: the loop's chief one; may be NULL
    Evidence evidence;    // of `plan`; none without one
    LoopPlan *plan;       // NULL unless parallel
    GPtrArray *phrases;   // char *: the plan's steps in words
    char *detail;         // what was seen, for a loop that failed or gained nothing; may be NULL
    char *advice;         // after a narrow miss, the option that would admit the loop; may be NULL
    const char *shape;    // the move that promised most for it; interned, NULL if none fits
    bool unsound;         // it failed by a race or a broken build, not by a result that differs
} Verdict;

Verdict *verdict_new(const Loop *loop, Outcome outcome);
void verdict_free(Verdict *verdict);
const char *outcome_name(Outcome outcome);

// The Loops that are parallel among `verdicts` (Verdict). The array borrows them.
GPtrArray *verdicts_parallel_loops(const GPtrArray *verdicts);
// The "loops" member of a result: each loop's facts, with its verdict.
json_t *verdicts_json(const GPtrArray *verdicts, unsigned threads);
