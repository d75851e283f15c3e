// Forks: heavy calls that follow each other, and so might run side by side. A fork is a GPtrArray of its strands
// (Node), which are either statements in a row with one such call each, or the calls in one statement.
#pragma once

#include "source/source.h"

enum {
    FORK_MOST_STRANDS = 16,
    FORK_MOST_DEPTH = 16, // levels of a recursion that are traced, and so may be tasks
};

typedef bool (*CallTest)(const Node *call, void *data);

// The forks in the definition `function`, each as long as it can be.
GPtrArray *forks_find(const Node *function, CallTest is_heavy, void *data);
// Where its strands stand (Extent).
GArray *fork_extents(const GPtrArray *fork);
// The fork with those Extents, or NULL.
GPtrArray *fork_at(Sources *sources, const GArray *extents);
// Its first statement. Like sources_loop, it returns NULL and sets `why` if the fork may not be edited.
Node *sources_fork(Sources *sources, const GArray *extents, char **why);
bool fork_is_one_statement(const GPtrArray *fork);
// Whether each strand calls the function that it stands in.
bool fork_is_recursive(const GPtrArray *fork);

// The first call below `node` of the function that it stands in, or NULL.
Node *node_recursion(const Node *node);
bool call_is_of(const Node *call, const Node *function);
// The variable that a strand declares, or NULL.
Decl *strand_declares(const Node *strand);
// The local variable that the strand adds its result to, if it has no other use for it; otherwise NULL.
Decl *strand_total(const Node *strand);
