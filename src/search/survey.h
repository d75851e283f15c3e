// What `scan` and `tune` both start from: the built program, its loops, and what the moves need to judge them.
#pragma once

#include "discover/discover.h"
#include "model/verdict.h"
#include "moves/moves.h"
#include "project/build.h"
#include "trial/reference.h"

typedef struct {
    Project *project;
    Reference *reference; // set by the caller before survey_discover, unless nothing is to run
    MoveContext moves;    // holds the sources and, after survey_discover, the loops
    GString *counts;      // of speculation: those of --counts, and of runs made here
    GPtrArray *counted;   // Loop: those that such runs have counted
} Survey;

// Copies and builds the program. Borrows `options`.
Survey *survey_open(const Options *options, GError **error);
void survey_free(Survey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Survey, survey_free)

// Finds the loops. Fails if an --assume, --skip or --only names none of them.
bool survey_discover(Survey *survey, const DiscoverRequest *request, GError **error);

// Fails, naming `option` and the nearest loop, if no loop is at the place that the user typed.
Loop *survey_find_loop(const Survey *survey, Location typed, const char *option, GError **error);

// The loop's Offers, the highest gain first. If there are none, and the loop was analysed and not left out by the
// user, its reasons say why.
GPtrArray *survey_offer(const Survey *survey, Loop *loop);

// Readies a verdict for people: spells and sorts its loop's reasons, and puts its plan into words.
void survey_explain(const Survey *survey, Verdict *verdict);
