// Which paths a speculating loop treats as cold, as the clauses of `#pragma heddle parallel` say, and how the counts of
// real runs revise that. docs/speculation.md gives both formats.
#pragma once

#include "model/plan.h"

// Names the file to which a speculating program appends its counts as it exits.
#define DISTILLATION_LOG "HEDDLE_COUNTS"
#define DISTILLATION_MOVE "speculate"

// Sites (char *), sorted.
typedef struct {
    GPtrArray *cold; // code here traps
    GPtrArray *hot;  // code here does not, though it looks cold
} Distillation;

// `clauses` is such as "cold(+4:9, report+2:5) hot(+7:9)"; NULL stands for none. Returns NULL if it is malformed.
Distillation *distillation_parse(const char *clauses);
void distillation_free(Distillation *distillation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Distillation, distillation_free)
// The way back; empty if there are no sites.
char *distillation_text(const Distillation *distillation);

// A place, named so that edits elsewhere leave its name alone: by its distance from the line of the function that it
// lies in, or if `function` is NULL, from that of the loop.
char *distillation_site(const char *function, unsigned base_line, Location where);

// Makes hot each cold site that trapped often in `log`, in the loop of that file which is marked after `ordinal`
// others. A negative ordinal stands for any. Damaged lines are ignored. Returns whether anything changed.
bool distillation_learn(Distillation *distillation, const char *log, const char *file, int ordinal);

bool plan_speculates(const Plan *plan);
// The plan distilled again from `log`, which may join the counts of many runs. NULL if traps were rare.
Plan *distillation_revise(const Plan *plan, const char *log);
