// What the store holds about programs, as plain structs that own their members. No record holds a path in the store or
// a row number, so all but a Placement mean the same in any store. A gain is a ratio of times: above 1 is faster.
#pragma once

#include "store/store.h"

#include <jansson.h>

typedef struct {
    char *name;
    char *edition; // random, and new with each install; feedback from another edition is ignored
    double installed;
    char *snapshot;  // the object that holds its sources, inputs and IR
    json_t *layout;  // where things lie in the snapshot
    json_t *options; // as options_to_json gives them
    bool replay;     // real runs may be repeated, and so their arguments are kept
    double share;    // of real runs, for a version on trial
    gint64 space;    // the limit, in bytes, on its objects and feedback
} StoredProgram;

// A program's launcher on this machine.
typedef struct {
    char *program;
    char *prefix;
    bool managed; // by a site: its agent uploads the feedback, and this store makes no versions
} Placement;

// Stored by name.
typedef enum {
    VERSION_ORIGINAL,    // number 0; serves wherever no other does
    VERSION_CURRENT,     // serves its track
    VERSION_CANARY,      // serves a share of its track's runs, until their timings decide
    VERSION_PROBE,       // gathers costly feedback in a share of its track's runs
    VERSION_SUPERSEDED,  // was current; `rollback` can return to it
    VERSION_DROPPED,     // was no faster
    VERSION_WITHDRAWN,   // crashed, or lost its guarantee
    VERSION_ROLLED_BACK, // by the user
    VERSION_RETIRED,     // a probe that has done its work
} VersionState;

typedef struct {
    char *program;
    gint64 number;
    gint64 parent; // the version that it was made from
    char *machine; // the one machine type that it runs on; NULL for the original
    char *user;    // NULL: everyone
    VersionState state;
    char *artifact;    // the object that is its executable; NULL once that was removed to save space
    gint64 features;   // the instruction sets that it needs, as in runtime/machine.h
    json_t *recipe;    // "plan", which makes it from the original; "moves", the same in words; "probes"
    json_t *guarantee; // may be NULL
    double gain;       // over the original; 0 until it is measured
    char *note;        // why it is in this state; may be NULL
    double created, changed;
} StoredVersion;

// One line of search: a program on one machine type, for everyone or for one user.
typedef struct {
    char *program, *machine;
    char *user;      // "" for everyone
    double opened;   // when the search last began; steps and feedback from before are history
    char *cause;     // why it did
    double searched; // when the compiler first worked on it after that; less than `opened` until then
    bool settled;    // no step is possible until something changes
    char *next;      // what comes next, for people; may be NULL
} Track;

// Stored by name.
typedef enum { STEP_PENDING, STEP_KEPT, STEP_DISAPPOINTED, STEP_FAILED, STEP_UNDECIDED } StepOutcome;

// One step of a track's search.
typedef struct {
    char *id, *program, *machine, *user;
    double time;
    gint64 base;     // the version that it started from
    gint64 version;  // the one that it made; 0 if none
    json_t *ranking; // an array: every move on offer, best first, with its estimates
    json_t *taken;   // an array: those that it made
    double estimate;
    double measured; // 0 until it is known
    StepOutcome outcome;
    char *note; // may be NULL
} StoredStep;

// One measurement of a move, beside what each of the three estimators had said.
typedef struct {
    char *id, *program;
    double time;
    char *move;
    char *partner; // if set, `measured` is instead the factor by which this pair beat the product of its two gains
    double own, local, global;
    double measured;
} Lesson;

// One for each of the structs above.
typedef struct Table Table;
extern const Table programs_table, placements_table, versions_table, tracks_table, steps_table, lessons_table;

// A record that is all zero, and an array that frees such records.
void *record_new(const Table *table);
GPtrArray *records_new(const Table *table);
// An object with a member for each field.
json_t *record_json(const Table *table, const void *record);
// An array of those. NULL if `records` is.
json_t *records_json(const Table *table, const GPtrArray *records);

// The records of `program`, or of all programs if that is NULL, oldest first. Of steps and lessons, only the latest
// few thousand.
GPtrArray *store_load(Store *store, const Table *table, const char *program, GError **error);
// Adds the record, or replaces the one with its key.
bool store_save(Store *store, const Table *table, const void *record, GError **error);

// Removes a program with its placement, versions, tracks, steps and runs. Its lessons stay.
bool store_remove_program(Store *store, const char *program, GError **error);

typedef enum {
    EXPORT_VERSIONS, // the program and its versions: enough to serve it
    EXPORT_HISTORY,  // its tracks and steps too, and the lessons of all programs
} ExportDepth;

// A program as JSON, for another store: "format", and an array of records for each of "programs", "versions" and so
// on. Its objects and its runs travel apart.
json_t *store_export(Store *store, const char *program, ExportDepth depth, GError **error);
// Merges such a document, and its "runs" if it has been given any, all or nothing. Another edition of the program is
// replaced, but keeps its placement. The document may come from anywhere: a malformed one, or one about another
// program, is a HEDDLE_ERROR_USAGE.
bool store_import(Store *store, const char *program, const json_t *document, GError **error);

const char *version_state_name(VersionState state);
