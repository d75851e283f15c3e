// Plans that are given and not searched for: by --force, or by an earlier tuning.
#pragma once

#include "search/search.h"
#include "search/survey.h"

// A Force for each --force that names a loop.
GArray *forcing_parse(const Options *options, GError **error);
// A ForcedLoop for each loop that `forces` name.
GArray *forcing_plan(const Survey *survey, const GArray *forces, GError **error);
// A ForcedLoop for each loop of `plan`. Its steps must still be on offer, since the evidence comes from the offer.
GArray *forcing_repeat(const Survey *survey, const Plan *plan, GError **error);
