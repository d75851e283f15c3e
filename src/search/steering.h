// The loops that the user names with --skip, --only and --assume.
#pragma once

#include "search/survey.h"

// A Location with column 0 for each FILE:LINE in `texts`, a list option that has been checked for form.
GArray *steering_places(const GPtrArray *texts);

// Whether --skip names the loop at `where`, or --only is given and does not. Loops in and around it are not affected.
bool steering_excludes(const Options *options, Location where);

// Whether these options or --force name any place, and whether they name this one. `options` is an Options.
bool steering_names_any(const Options *options);
bool steering_names(Location where, const void *options);

// Fails if one of these options names no loop of the survey, since a slip of one line would otherwise pass unseen.
bool steering_check(const Survey *survey, GError **error);

// A usage error if the loop at `where`, which --force names, is excluded.
bool steering_check_forced(const Options *options, Location where, GError **error);
