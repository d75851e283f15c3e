// The statistical guarantee of a tuned program, and the environment in which it holds.
#pragma once

#include "model/timing.h"

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *cpu;
    unsigned cpus; // available to the process
    unsigned threads;
    char *compiler;
    char **workloads; // NULL-terminated, as the user typed them
} Environment;

typedef struct {
    unsigned workload; // index into the environment's workloads
    bool passed;
    double seconds, distortion;
} GuaranteeRun;

typedef struct {
    const char *method; // static: "exact", "hoeffding" or "wald"
    double goal, confidence, epsilon;
    unsigned plans_tested;
    unsigned runs, passed;
    unsigned runs_needed; // to complete the test, if all pass
    bool accepted;        // the test was completed, and passed
    bool rejected;        // the plan must not be used; neither flag is set when the test was cut short
    double bound;         // the pass rate that the runs support
    char *failure;        // what went wrong in the last failed run, or NULL
    GArray *samples;      // GuaranteeRun, in order
    Environment environment;
} Guarantee;

Guarantee *guarantee_new(void);
void guarantee_free(Guarantee *guarantee);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Guarantee, guarantee_free)

Spread guarantee_seconds(const Guarantee *guarantee);
Spread guarantee_distortion(const Guarantee *guarantee);
// The guarantee in one plain sentence, with its limit.
char *guarantee_sentence(const Guarantee *guarantee);
// The "guarantee" member of a result.
json_t *guarantee_json(const Guarantee *guarantee);

// What differs between the "environment" member of an earlier guarantee's JSON and `now`: one phrase (char *) each.
GPtrArray *environment_changes(const json_t *earlier, const Environment *now);
