// mimalloc in place of the C library's allocator, for a program that allocates often.
#include "moves/sequential_move.h"

// What it saves on an allocation and its release. glibc keeps blocks up to SMALL_BYTES in a cache for each thread, and
// may ask the kernel for those above LARGE_BYTES each time.
#define SMALL_BYTES 1024
#define LARGE_BYTES (128 << 10)
#define SMALL_SECONDS 10e-9
#define MEDIUM_SECONDS 40e-9
#define LARGE_SECONDS 5e-6
#define LEAST_GAIN 0.01
#define MOST_GAIN 0.6

static double seconds_saved(const Reading *reading)
{
    double seconds = (double)reading->overflow * SMALL_SECONDS;
    for (const Bin *bin = reading->bins; bin < reading->bins + READING_BINS && bin->value; bin++) {
        double bytes = g_ascii_strtod(bin->value, NULL);
        seconds += (double)bin->count * (bytes <= SMALL_BYTES   ? SMALL_SECONDS
                                         : bytes <= LARGE_BYTES ? MEDIUM_SECONDS
                                                                : LARGE_SECONDS);
    }
    return seconds;
}

static char *propose(const SequentialMove *move, const Situation *situation, GPtrArray *proposals)
{
    if (situation_has_flag(situation, "-l ?(mi|je|tc|tbb|sn)malloc|-fsanitize="))
        return g_strdup("the build chooses an allocator already");
    if (situation_has_flag(situation, "-static(-pie)?( |$)"))
        return g_strdup("the program is linked statically");
    const Readings *readings = situation->readings;
    if (!(readings->kinds & PROBE_ALLOCATIONS) || readings->seconds <= 0)
        return g_strdup("no run has counted its allocations");
    const Reading *reading = readings_find(readings, PROBE_ALLOCATIONS, (Location){0}, "");
    double gain = reading ? seconds_saved(reading) / readings->seconds : 0;
    if (gain < LEAST_GAIN)
        return g_strdup_printf("the program allocates too seldom (%.0f times a second)",
                               situation_rate(situation, reading));
    // With -flto, or when only libraries allocate, the linker would think it unused.
    proposals_add_settings(proposals, move, MIN(gain, MOST_GAIN), EVIDENCE_PROVEN,
                           (BuildSettings){.libraries = "-Wl,--no-as-needed -lmimalloc"});
    return NULL;
}

const SequentialMove sequential_allocator = {"allocator", {PROBE_ALLOCATIONS, .cost = 0.05, .hope = 0.08}, propose};
