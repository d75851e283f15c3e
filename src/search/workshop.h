// The real lab: candidates are rendered by the moves, built by the project, and judged against the reference.
#pragma once

#include "search/lab.h"
#include "search/survey.h"

typedef struct Workshop Workshop;

// Borrows `survey`, which has its reference and its loops.
Workshop *workshop_new(Survey *survey);
void workshop_free(Workshop *workshop);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workshop, workshop_free)

Lab *workshop_lab(Workshop *workshop);
// For the original, or a candidate that was built.
const Build *workshop_build(const Workshop *workshop, const Candidate *candidate);
// The EditedFiles of such a candidate.
const GPtrArray *workshop_files(const Workshop *workshop, const Candidate *candidate);
