// The state that the parts of study_conclude share.
#pragma once

#include "ir/groups.h"
#include "ir/study.h"

typedef struct {
    const Footprint *footprint;
    Walk *walk;
    const GPtrArray *groups;
    Detector detector;
    const LoopTrace *trace; // NULL for proof alone
    Loop *loop;
    GHashTable *storage;  // a Group to its Storage
    GHashTable *rests_on; // a Hazard to the GArray of never-run writes (Site) that its guard overlooks
    bool reduces;         // a reduction is really carried from one iteration to another
} Conclusion;

// In conclusion.c.
Access *conclusion_access(const Conclusion *conclusion, Site site, bool writes);
Access *effect_access(const Conclusion *conclusion, const Effect *effect);
bool effect_ran(const Conclusion *conclusion, const Effect *effect);
Storage *conclusion_storage(Conclusion *conclusion, const Group *group);
// Takes `first`, `second`, `message` and `advice`; `second` may be NULL.
Hazard *conclusion_hazard(Conclusion *conclusion, HazardKind kind, Storage *storage, Access *first, Access *second,
                          char *message, char *advice);
// Closes the hazard by these Guards. It stands in the loop once for each.
void conclusion_guard(Conclusion *conclusion, Hazard *hazard, const GPtrArray *guards);
// Closes the hazard, if that can be done, by conditions that keep control off an edge (see untried_conditions).
bool conclusion_guard_untried(Conclusion *conclusion, Hazard *hazard, Context *context, CfgBlock *from, CfgBlock *to);
// For an effect that never ran: its hazard, and the guard that keeps it out of reach. `other` may be NULL.
Hazard *conclusion_untried(Conclusion *conclusion, Storage *storage, const Effect *effect, const Effect *other);
bool conclusion_guard_effect(Conclusion *conclusion, Hazard *hazard, const Effect *effect);
// Opens again the hazards whose guards rest on storage that has an open hazard of its own.
void conclusion_check_guards(Conclusion *conclusion);
// Takes `from` and `to`.
void conclusion_dependence(Conclusion *conclusion, Dependence dependence);

// In study.c.
void study_add_callees(const Conclusion *conclusion);
// In registers.c: the role of a variable in a register.
void registers_conclude(Conclusion *conclusion, const Group *group);
// In memory.c: the roles of all other written groups, and their hazards.
void memory_conclude(Conclusion *conclusion);
// In handover.c: the blocks that iterations allocate, and hand to later ones.
void handover_conclude(Conclusion *conclusion);
// In pairs.c. Returns whether a guard has to check integer keys.
bool pairs_settle(Conclusion *conclusion, Storage *storage, const Group *group, const Group *rival);
// In scratch.c.
void scratch_check(Conclusion *conclusion, const Group *group, Storage *storage);
// In uses.c: how the rest of the program uses a group.
void uses_describe(Conclusion *conclusion, const Group *group, Storage *storage);
// Adds the instructions outside the loop that may read the group, and if there are any, those that may write it.
void uses_add_outsiders(const Walk *walk, const Group *group, GHashTable *found);
// In shape.c.
bool shape_reads_neighbours(const Conclusion *conclusion);
bool shape_has_parallel_stage(const Conclusion *conclusion);
