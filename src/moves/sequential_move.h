// What a sequential move implements. To add one, write a file that defines a SequentialMove and list it in
// sequential.c.
#pragma once

#include "moves/region.h"
#include "moves/sequential.h"

typedef struct SequentialMove SequentialMove;
struct SequentialMove {
    const char *name;
    Need need;
    // Appends Proposals. If it has none, it returns the reason as a phrase for the user; otherwise anything.
    char *(*propose)(const SequentialMove *move, const Situation *situation, GPtrArray *proposals);
};

extern const SequentialMove sequential_specialize, sequential_allocator, sequential_polyhedral, sequential_flags,
    sequential_pgo;

// Adds a proposal without steps to the list, which owns it.
Proposal *proposals_add(GPtrArray *proposals, const SequentialMove *move, double gain, Evidence evidence);
// Adds one whose only step changes the build.
void proposals_add_settings(GPtrArray *proposals, const SequentialMove *move, double gain, Evidence evidence,
                            BuildSettings settings);
// Whether one of the user's own flags matches the regular expression from its start.
bool situation_has_flag(const Situation *situation, const char *pattern);
// How often a probe was passed in a second of the runs.
double situation_rate(const Situation *situation, const Reading *reading);

// Renders the plan's `specialize` steps along with its loops, which `render_loops` writes into a rewrite.
void specialize_render(const Plan *plan, Rewrite *rewrite, void (*render_loops)(const Plan *plan, Rewrite *rewrite));
// The constant that may stand for `use` when it has that value: `200u`, `(mode_t)2`. NULL if it cannot be spelled.
char *specialize_constant(const Node *use, const char *value);

// Runs the program at `path`, which is absolute, to learn its name and needs.
SequentialMove *outside_move_new(const char *path, GError **error);
void outside_move_free(SequentialMove *move);
// Makes the edits that a step of an outside move carries.
void outside_render(ProgramStep step, Rewrite *rewrite);
