// What probes read in runs of a program: value bins, block and call counts, cycles in regions, and allocations.
// Readings name places in the original source, so those of any runs of one program can be merged.
#pragma once

#include "model/location.h"

#include <jansson.h>

// Bits, so that several make a request.
typedef enum {
    PROBE_VALUES = 1 << 0,
    PROBE_BLOCKS = 1 << 1,
    PROBE_CALLS = 1 << 2,
    PROBE_CYCLES = 1 << 3,
    PROBE_ALLOCATIONS = 1 << 4,
    PROBE_TRIPS = 1 << 5, // two probes at a loop's place, with the subjects below
    PROBE_ALL = (1 << 6) - 1,
} ProbeKind;

#define TRIPS_ENTRIES "entries"
#define TRIPS_ITERATIONS "iterations"

#define READING_BINS 8

typedef struct {
    const char *value; // interned: a number, or a function's name
    guint64 count;
    guint64 runs; // in which it was the commonest
} Bin;

// One probe.
typedef struct {
    ProbeKind kind;
    Location where;         // of the loop, block, function or expression; no file for allocations
    const char *subject;    // interned: the expression whose values are binned, the function's name, or ""
    guint64 count;          // times that it was passed
    guint64 runs;           // that passed it
    guint64 total;          // PROBE_CYCLES: cycles inside the region. PROBE_ALLOCATIONS: bytes.
    Bin bins[READING_BINS]; // commonest first, unused ones zero. Allocations: sizes, rounded up to a power of two.
    guint64 overflow;       // values that found no bin
} Reading;

typedef struct {
    guint64 runs;
    unsigned kinds;    // ProbeKind: what some of those runs looked for
    double seconds;    // CPU time of all those runs, probes included
    guint64 cycles;    // their length, on the clock of PROBE_CYCLES
    GPtrArray *probes; // Reading
} Readings;

// "values", "blocks", "calls", "cycles", "allocations" or "trips". The way back gives 0 for any other name.
const char *probe_kind_name(ProbeKind kind);
ProbeKind probe_kind_parse(const char *name);
// An array of their names.
json_t *probe_kinds_json(unsigned kinds);

// Of no runs.
Readings *readings_new(void);
void readings_free(Readings *readings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Readings, readings_free)

void readings_merge(Readings *readings, const Readings *more);
// NULL if no run passed that probe.
const Reading *readings_find(const Readings *readings, ProbeKind kind, Location where, const char *subject);
// The bin of a value that holds across runs: it leads in two thirds of them, and has most of the count. Or NULL.
const Bin *reading_steady_value(const Reading *reading);

// Reads what runs of a probed program appended to the file that $HEDDLE_READINGS named. A record that was cut short
// or is damaged is left out, so the result may be of no runs.
Readings *readings_parse_record(const char *text);

json_t *readings_to_json(const Readings *readings);
// Checks `json`, which may come from anywhere.
Readings *readings_from_json(const json_t *json, GError **error);
