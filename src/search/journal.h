// What earlier runs of `tune` learnt about this very project, kept in --out: the last whole answer, and each screening
// and timing as it was made. Nothing is recalled unless the project's fingerprint and the options still match.
// The last checks of a plan are never recalled, so a journal can misguide a search but cannot vouch for a program.
// A journal only saves time: a damaged one counts as empty, and failing to write it is no error.
#pragma once

#include "model/result.h"
#include "project/project.h"
#include "trial/contest.h"

typedef struct Journal Journal;

// Reads what is still valid in the directory `out`, and says what is not. Borrows `options`.
// NULL where nothing can be reused. The other functions take that for a journal that holds and keeps nothing.
Journal *journal_open(const char *out, const Options *options);
void journal_free(Journal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Journal, journal_free)

// The summary of the results in `out`, if they answer this very question and are untouched. Otherwise NULL.
const char *journal_answer(const Journal *journal);
// Notes that `files` (names in `out`, ending in NULL) now hold a complete answer.
void journal_keep_answer(Journal *journal, const char *const *files, const char *summary);

// Call it once the project is open, before anything is kept.
void journal_begin(Journal *journal, Project *project);

// Tells the journal which source (EditedFile) a candidate was built from. Its records are filed under that and its
// plan.
void journal_identify(Journal *journal, const Candidate *candidate, const GPtrArray *files);
// From here on nothing is recalled or kept about this candidate.
void journal_exempt(Journal *journal, const Candidate *candidate);

// Whether the candidate was screened before. If it failed then, it is marked so now.
bool journal_recall_screening(Journal *journal, Candidate *candidate);
void journal_keep_screening(Journal *journal, const Candidate *candidate);

// The Entrants of an earlier contest among the same `candidates`, or NULL. Each is recalled only once in a run, so that
// a second timing is a second measurement.
GPtrArray *journal_recall_contest(Journal *journal, const GPtrArray *candidates, const ContestRules *rules);
void journal_keep_contest(Journal *journal, const GPtrArray *candidates, const ContestRules *rules,
                          const GPtrArray *entrants);
