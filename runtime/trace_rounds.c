// Leaving out rounds of a repeater: a loop, such as one over time steps, that runs traced loops again and again. The
// program rests for whole rounds, in a twin of its code without probes. So every invocation that is traced is traced
// whole, and memory's past is that of a run with fewer rounds.
#include "runtime/trace_state.h"

enum { LEAST_ROUNDS = 4 }; // at the start of an invocation, that are never left out

typedef struct {
    uint64_t round;
    uint64_t next;  // the next round to trace; 0 until it begins to leave some out
    uint32_t start; // in ticks
} Repeater;

__thread bool heddle_trace_resting;

static Repeater *repeaters, *sleeper; // the second is the one that began the rest
static uint64_t *sightings;           // for each loop, the round in which it last ran while the program rested
static bool was_awake;

void heddle_trace_start_rounds(void)
{
    repeaters = heddle_trace_map((heddle_trace_settings.repeater_count + 1) * sizeof *repeaters);
    sightings = heddle_trace_map(heddle_trace_settings.loop_count * sizeof *sightings);
}

static void wake(void)
{
    heddle_trace_resting = false;
    heddle_trace_awake = was_awake;
}

static bool has_lasted(const Repeater *repeater, uint32_t ticks)
{
    return ticks && repeater->round >= LEAST_ROUNDS && heddle_trace_ticks - repeater->start >= ticks;
}

// Whether the repeater is to be thinned from now on. One that is traced itself has longer, since its own trace is lost.
static bool is_too_long(const Repeater *repeater, uint32_t depth)
{
    if (!heddle_trace_now.context->depth)
        return has_lasted(repeater, heddle_trace_limits.repeater_ticks);
    return has_lasted(repeater, heddle_trace_limits.traced_repeater_ticks) && heddle_trace_abandon(depth);
}

bool heddle_trace_begin_rounds(uint32_t number)
{
    if (heddle_trace_first_thread && !heddle_trace_resting)
        repeaters[number] = (Repeater){.start = heddle_trace_ticks};
    return heddle_trace_resting;
}

bool heddle_trace_round(uint32_t number, uint32_t depth)
{
    if (!heddle_trace_first_thread || (heddle_trace_resting && sleeper != &repeaters[number]))
        return heddle_trace_resting;
    Repeater *repeater = &repeaters[number];
    uint64_t round = ++repeater->round;
    if (heddle_trace_resting) {
        if (round >= repeater->next)
            wake();
    } else if (repeater->next ? !heddle_trace_now.context->depth : is_too_long(repeater, depth)) {
        if (round > repeater->next)
            repeater->next = 2 * round + round % 3; // even and odd rounds often differ
        sleeper = repeater;
        was_awake = heddle_trace_awake;
        heddle_trace_awake = false;
        heddle_trace_resting = heddle_trace_rested = true;
    }
    return heddle_trace_resting;
}

bool heddle_trace_end_rounds(uint32_t number)
{
    if (heddle_trace_resting && sleeper == &repeaters[number])
        wake();
    return heddle_trace_resting;
}

// A loop that no traced round has reached probably runs every so many rounds. Its next turn is traced.
void heddle_trace_pass(uint32_t loop)
{
    if (!heddle_trace_resting || heddle_trace_entered[loop])
        return;
    uint64_t round = sleeper->round, last = sightings[loop];
    sightings[loop] = round;
    if (last && last < round && 2 * round - last < sleeper->next)
        sleeper->next = 2 * round - last;
}
