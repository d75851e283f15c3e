// What the original program does on each workload: the standard that every candidate is held to.
#pragma once

#include "project/build.h"

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

typedef struct Reference Reference;

// Runs `original` about three times on each of the project's workloads, and finds what varies by itself. Fails, with
// the cause and what to do, if a workload crashes, times out, leaves nothing to compare, or gives results that differ
// from run to run. `project` and `original` must outlive the reference.
Reference *reference_record(Project *project, const Build *original, GError **error);
// Runs each workload once, only for its time: enough for discovery, but not to judge a candidate. Fails only if a
// workload crashes or times out.
Reference *reference_survey(Project *project, const Build *original, GError **error);
void reference_free(Reference *reference);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reference, reference_free)

// Workloads are numbered from 0 in the project's order.
guint reference_count(const Reference *reference);
// The quickest and the slowest workload.
guint reference_smallest(const Reference *reference);
guint reference_largest(const Reference *reference);
// The original's best time on one workload, and on all of them together.
double reference_seconds(const Reference *reference, guint workload);
double reference_total_seconds(const Reference *reference);

// "NAME=VALUE" settings, NULL-terminated, that every run of the program needs, instrumented ones included. They pin
// the date for a program that seeds from it; otherwise there are none.
const char *const *reference_environment(const Reference *reference);

// One line (char *) for each thing the user should know: what is left out of comparisons, a pinned clock, a workload
// too short to time. reference_record has shown them as progress already.
const GPtrArray *reference_notes(const Reference *reference);
// The "reference" member of a result: each workload with its time, its outputs and what was left out.
json_t *reference_json(const Reference *reference);
