// The real lab: candidates are rendered by the moves, built by the project, and judged against the reference.
#pragma once

#include "search/journal.h"
#include "search/lab.h"
#include "search/survey.h"

typedef struct Workshop Workshop;

// Borrows `survey`, which has its reference and its loops.
Workshop *workshop_new(Survey *survey);
void workshop_free(Workshop *workshop);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workshop, workshop_free)

// From now on, screenings and timings come from `journal` where it has them, and go into it. Borrows it.
void workshop_use_journal(Workshop *workshop, Journal *journal);

Lab *workshop_lab(Workshop *workshop);
// For the original, or a candidate that was built.
const Build *workshop_build(const Workshop *workshop, const Candidate *candidate);
// The EditedFiles of such a candidate.
const GPtrArray *workshop_files(const Workshop *workshop, const Candidate *candidate);
// Shell commands (char *) that build it from the patched source, with their own files below `directory`. None if it
// needs no more than the user's own build and OpenMP.
GPtrArray *workshop_commands(const Workshop *workshop, const Candidate *candidate, const char *directory);
