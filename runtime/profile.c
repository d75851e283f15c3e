// The profiler's probes, and the sampler that reads what they leave. A loop that may call other loops, or be left by
// a jump, keeps a frame on a stack. Any other only writes its number into `leaf`.
//
// The program passes each probe the depth that the stack should have, so a frame that an exception or longjmp left
// behind cannot put later ones out of step. Threads can spoil the counts, but never make a probe fault.
#include "runtime/profile.h"
#include "runtime/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#define PROBE __attribute__((always_inline))

enum {
    FRAMES = 1 << 20,     // deeper recursion wraps around
    SAMPLED_FRAMES = 128, // a sample looks at this many from each end of the stack
};

typedef struct {
    uint32_t site;
    uint32_t row; // where its row of the nesting table starts
    uint64_t trips;
} Activation;

// Defined by the instrumented program.
extern const ProfileSettings heddle_profile_settings;
extern const ProfileSite heddle_profile_sites[];
extern ProfileCounts heddle_profile_record[];

static volatile Activation stack[FRAMES];
static volatile uint32_t top, leaf;

uint32_t heddle_profile_depth(void);
void heddle_profile_nest(uint64_t column);
void heddle_profile_mark(uint32_t site);
void heddle_profile_count(uint32_t site, uint64_t trips);
void heddle_profile_count_tiny(uint32_t site, uint64_t trips, uint64_t runs);
void heddle_profile_push(uint32_t depth, uint32_t site, uint32_t row);
void heddle_profile_save(uint32_t depth, uint64_t trips);
void heddle_profile_pop(uint32_t depth, uint32_t site, uint64_t trips);
void heddle_profile_unwind(uint32_t depth);

PROBE uint32_t heddle_profile_depth(void)
{
    return top;
}

// `column` is the site's byte in the first row, from the start of the record.
PROBE void heddle_profile_nest(uint64_t column)
{
    ((uint8_t *)heddle_profile_record)[column + stack[top % FRAMES].row] = 1;
}

PROBE void heddle_profile_mark(uint32_t site)
{
    leaf = site;
}

PROBE void heddle_profile_count(uint32_t site, uint64_t trips)
{
    ProfileCounts *counts = &heddle_profile_record[site];
    if (trips < PROFILE_SHORT_TRIPS) {
        counts->short_runs[trips]++;
        return;
    }
    if (!counts->long_runs++ || trips < counts->long_fewest)
        counts->long_fewest = trips;
    if (trips > counts->long_most)
        counts->long_most = trips;
    counts->long_trips += trips;
}

PROBE void heddle_profile_count_tiny(uint32_t site, uint64_t trips, uint64_t runs)
{
    heddle_profile_record[site].short_runs[trips] += runs;
}

PROBE void heddle_profile_push(uint32_t depth, uint32_t site, uint32_t row)
{
    volatile Activation *frame = &stack[depth % FRAMES];
    frame->site = site;
    frame->row = row;
    frame->trips = 0;
    top = depth;
}

// Trips are counted in a register. The frame needs them only if a call never comes back.
PROBE void heddle_profile_save(uint32_t depth, uint64_t trips)
{
    ((Activation *)stack)[depth % FRAMES].trips = trips;
}

PROBE void heddle_profile_pop(uint32_t depth, uint32_t site, uint64_t trips)
{
    heddle_profile_count(site, trips);
    top = depth - 1;
}

// Control has arrived at `depth` by a jump.
__attribute__((noinline)) void heddle_profile_unwind(uint32_t depth)
{
    for (uint32_t level = top; level > depth; level--)
        heddle_profile_count(stack[level % FRAMES].site, stack[level % FRAMES].trips);
    top = depth;
    leaf = 0;
}

// Once for a source loop, however often recursion has it on the stack.
static void credit(uint32_t site, uint64_t sample)
{
    ProfileCounts *counts = &heddle_profile_record[heddle_profile_sites[site].first];
    if (site && counts->last_sample != sample) {
        counts->last_sample = sample;
        counts->samples++;
    }
}

static void take_sample(int signal)
{
    (void)signal;
    uint64_t sample = ++heddle_profile_record[0].samples;
    for (uint32_t site = leaf; site; site = heddle_profile_sites[site].parent)
        credit(site, sample);
    uint32_t depth = top;
    for (uint32_t i = 0; i < depth && i < SAMPLED_FRAMES; i++) {
        credit(stack[i + 1].site, sample);
        credit(stack[(depth - i) % FRAMES].site, sample);
    }
}

// The file is mapped over the program's own array, so probes work before this runs and nothing is lost on _exit.
// The clock is the wall's because CPU clocks fire only on the scheduler's tick; ticks missed while the process is
// not running merge into one.
__attribute__((constructor(101))) static void start(void)
{
    int saved_errno = errno;
    int file = open(heddle_profile_settings.path, O_RDWR | O_CLOEXEC);
    if (file >= 0) {
        if (mmap(heddle_profile_record, heddle_profile_settings.bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                 file, 0) != MAP_FAILED)
            heddle_sampler_start(CLOCK_MONOTONIC, PROFILE_SAMPLE_NANOSECONDS, take_sample);
        close(file);
    }
    errno = saved_errno;
}

// exit() may be called inside loops.
__attribute__((destructor(101))) static void finish(void)
{
    heddle_profile_unwind(0);
}
