// What lies below a statement once its calls are followed: how much work, and which ways to end the program.
#pragma once

#include "moves/move.h"

// The definition of the function that `node` calls directly; NULL if it is no call or the project has none.
Node *calls_definition(const Site *site, const Node *node);
// `node` and the definition of every function that it may call. The array borrows the nodes.
GPtrArray *calls_reach(const Site *site, const Node *node);
// A guess at the work of running `node` once, in simple operations. Loops take their trip counts from the profile.
// `known` remembers the functions' costs between calls.
double calls_cost(const Site *site, const Node *node, GHashTable *known);
// A call of a library sort below `node`, or NULL.
const Node *calls_find_sort(const Site *site, const Node *node);
// Whether the statement always ends the program with exit().
bool calls_always_exit(const Site *site, const Node *statement);
// The statements below `node` that report an error and exit, running out of memory aside. The array borrows them.
GPtrArray *calls_error_paths(const Site *site, const Node *node);
