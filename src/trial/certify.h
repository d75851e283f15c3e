// Earning the guarantee: fresh runs of a finished plan, fed to the acceptance test.
#pragma once

#include "model/guarantee.h"
#include "trial/reference.h"

typedef struct {
    bool has_races;  // the plan is `statistical`: it must complete the test, and may miss as often as the test allows
    bool complete;   // complete the test whatever the deadline, as `verify` does
    unsigned plan;   // 1 for the first plan put to the test, 2 for the next after it failed, and so on
    gint64 deadline; // progress_now in microseconds; a test that need not be completed stops there, after five runs
} CertifyRequest;

// Checks the project's --guarantee, --goal, --confidence and --epsilon, as a usage error. Call it before any work.
bool certify_check_options(const Project *project, GError **error);

// Runs `build` at the project's thread count, cycling through the workloads, with the test that the options name.
// A crash, hang or flood rejects at once, and so does any wrong result from a plan without races. Deliver the plan
// unless `rejected` is set. NULL only on Ctrl-C or a fault of the environment.
Guarantee *certify_run(const Reference *reference, const Build *build, const CertifyRequest *request, GError **error);
