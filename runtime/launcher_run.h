// One run, as the files of the launcher share it.
#pragma once

#include "runtime/launcher.h"
#include "runtime/launcher_samples.h"
#include "runtime/machine.h"

#include <stdbool.h>
#include <sys/resource.h>

#define ROUTE_LINE_SIZE 1024

typedef struct {
    const LauncherSettings *settings;
    char **arguments;
    uint64_t random[3]; // the first two are the record's id
    char id[33], user[LAUNCHER_NAME_SIZE], machine[MACHINE_TYPE_SIZE];

    // From the route.
    char edition[LAUNCHER_NAME_SIZE];
    bool replay, sampled;
    long version;
    char folder[PATH_MAX];           // the version's
    char variables[ROUTE_LINE_SIZE]; // the rest of its line

    // From before the start.
    double started, load;
    uint64_t input, input_bytes;
    char directory[PATH_MAX], input_file[PATH_MAX]; // under --replay
    char files[PATH_MAX];                           // where probes write; empty if nowhere
    const Samples *samples;                         // NULL if it is not sampled

    // From the end.
    double seconds;
    int status; // as wait gives it
    bool crashed;
    struct rusage usage;
} Run;

// snprintf into PATH_MAX bytes. False if the path is too long.
bool path_print(char *path, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Picks the version. False if the store cannot be used.
bool route_choose(Run *run);
// Keeps later runs away from the version, until heddle has judged the crash.
void route_note_crash(const Run *run);

// Runs `executable` to its end, with the caller's signals passed on. False if it could not start. Closes every file of
// the launcher but the `kept` ones, which are in rising order, and leaves every signal blocked.
bool supervise(Run *run, const char *executable, char **environment, const int *kept, size_t kept_count);
// Ends the launcher as the program ended.
_Noreturn void supervise_end(const Run *run);

// Notes the time, the load and the input.
void record_begin(Run *run);
// Writes the record to the spool, if it can, and removes the probes' files.
void record_end(const Run *run);
