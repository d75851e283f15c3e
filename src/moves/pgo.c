// Profile-guided optimization. The compiler takes its own profile when the plan is built; the probes only tell how much
// there is to gain from laying out branches and inlining calls.
#include "moves/sequential_move.h"

#include "base/each.h"

#define LEAST_GAIN 0.02
#define MOST_GAIN 0.2
#define BLOCK_SECONDS 0.1e-9
#define CALL_SECONDS 0.4e-9

static char *propose(const SequentialMove *move, const Situation *situation, GPtrArray *proposals)
{
    if (situation_has_flag(situation, "-fprofile-|-fauto-profile|--coverage"))
        return g_strdup("the build has profile options of its own");
    double gain = LEAST_GAIN;
    EACH (const Reading, reading, situation->readings->probes)
        if (reading->kind & (PROBE_BLOCKS | PROBE_CALLS))
            gain += situation_rate(situation, reading) * (reading->kind == PROBE_CALLS ? CALL_SECONDS : BLOCK_SECONDS);
    proposals_add_settings(proposals, move, MIN(gain, MOST_GAIN), EVIDENCE_PROVEN,
                           (BuildSettings){.profile_guided = true});
    return NULL;
}

const SequentialMove sequential_pgo = {"pgo", {PROBE_BLOCKS | PROBE_CALLS, .cost = 0.2, .hope = 0.06}, propose};
