// Decides whether inequalities can hold together over the integers, by Fourier-Motzkin elimination with rounding.
// Each product of atoms counts as a variable of its own. It errs only by saying that they can.
#pragma once

#include "ir/poly.h"

// Whether every Poly of `system` and of the NULL-terminated `goals` can be at least zero at once. Only the part of
// the system that is linked to a goal through shared variables is looked at.
bool solver_feasible(const GPtrArray *system, const Poly *const *goals);
// Whether the system implies that `poly` is at least zero.
bool solver_implies(Algebra *algebra, const GPtrArray *system, const Poly *poly);
