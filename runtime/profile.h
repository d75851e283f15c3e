// What the profiler's runtime shares with heddle. A site is one copy of a loop in the instrumented program. Sites
// are numbered from 1; 0 stands for none.
#pragma once

#include <stdint.h>

enum { PROFILE_SHORT_TRIPS = 64, PROFILE_SAMPLE_NANOSECONDS = 1000000 };

typedef struct {
    uint32_t first;  // the first copy of the same source loop, which takes the samples of all
    uint32_t parent; // the site around it in its function
} ProfileSite;

typedef struct {
    uint64_t short_runs[PROFILE_SHORT_TRIPS]; // invocations by their trips, so that a short one costs one increment
    uint64_t long_runs, long_trips, long_fewest, long_most;
    uint64_t samples;     // for site 0, all that were taken
    uint64_t last_sample; // the number of the last one counted here
} ProfileCounts;

// The record is a file that every run maps and adds to: a ProfileCounts for each site, then the nesting table. That
// has a row for "outside any loop" and for each site that calls, and in it a byte for each site entered from there.

typedef struct {
    const char *path;
    uint64_t bytes; // whole pages
} ProfileSettings;
