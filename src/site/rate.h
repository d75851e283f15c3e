// Limits how often each caller may ask: a bucket of requests that refills at a steady rate.
#pragma once

#include <glib.h>
#include <stdbool.h>

// A full bucket holds this many seconds' worth.
#define RATE_BURST_SECONDS 4.0

typedef struct RateLimit RateLimit;

RateLimit *rate_limit_new(double per_second);
void rate_limit_free(RateLimit *limit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RateLimit, rate_limit_free)

// Takes one request from the bucket of `caller`, if it has one. `now` is in seconds.
bool rate_limit_admits(RateLimit *limit, const char *caller, double now);
