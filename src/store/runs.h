// Feedback. The launcher leaves each run's record in the spool, as one whole file spool/ID.json, and never opens the
// database. A record is an object with:
//
//   format 1; id (32 hexadecimal digits, random); program; edition; version (its number); started (seconds since 1970);
//   seconds; cpu_seconds; end ("exit", "signal" or "crash"); status; user; machine (its type); host; load;
//   input (16 hexadecimal digits, equal for equal inputs); input_bytes
//
// and where there are any: samples ([[address, count]...]); files ({name: base64}), which probes wrote; and under
// --replay, replay ({directory, stdin, arguments}, each text in base64).
#pragma once

#include "store/store.h"

#include <jansson.h>

#define RUN_FORMAT 1
// No record is larger than this, in bytes.
#define RUN_MOST_BYTES ((size_t)4 << 20)

// Its texts belong to `record`.
typedef struct {
    json_t *record;
    const char *id, *program, *edition, *user, *machine, *input;
    gint64 version;
    double started, seconds, input_bytes;
    bool exited, crashed;
    int status;
} StoredRun;

// A member of a record that is in base64, as a string. NULL if `value` is no string.
char *run_decode(const json_t *value);

// NULL if `record` is not valid.
StoredRun *run_new(const json_t *record);
void run_free(StoredRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoredRun, run_free)

// The text of a file that a probe left, or NULL.
char *run_file(const StoredRun *run, const char *name);

typedef enum {
    RUN_ADDED,
    RUN_KNOWN,   // it was added before
    RUN_FOREIGN, // of a program or an edition that the store does not have
    RUN_INVALID,
    RUN_FAILED, // the store did; the only one that sets the error
} RunIntake;

// Adds a record from anywhere, at most once, in O(log n). For speed, add many in one transaction.
RunIntake store_add_run(Store *store, const json_t *record, GError **error);

// The latest StoredRuns, a thousand or 16 MiB at most, and a few older crashes that arrived late; oldest first.
// `machine` is a type, or NULL for all.
GPtrArray *store_recent_runs(Store *store, const char *program, const char *machine, GError **error);
// The machine types (char *) that have runs of the program, the most recently used first.
GPtrArray *store_run_machines(Store *store, const char *program, GError **error);
// How many runs were ever added: an object from each version's number, as text, to its count.
json_t *store_count_runs(Store *store, const char *program, GError **error);

// Forgets the oldest runs until the rest take about `bytes`. They stay counted, and a record that is no newer than they
// were is from then on RUN_KNOWN.
bool store_trim_runs(Store *store, const char *program, gint64 bytes, GError **error);

// The paths of the records in the spool, `most` at most.
GPtrArray *spool_list(const Store *store, guint most);
// Reads the record at one of those paths, which is NULL if the file is damaged. False if it cannot be read just now.
bool spool_read(const char *path, json_t **record);
// Whether a record, which may be NULL, is of a program that a site manages, going by `placements` (Placement).
bool spool_is_managed(const json_t *record, const GPtrArray *placements);
// Moves the spool into the database, but for the records of managed programs, and clears away what killed launchers
// left there. Safe beside launchers and other drains.
bool spool_drain(Store *store, GError **error);
