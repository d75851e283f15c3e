// How busy a machine is with everything but the job that its agent runs.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    double time;  // on the clock of progress_now
    double busy;  // CPU seconds of the whole machine
    double own;   // those of the job
    GPid session; // the job's; 0: none
} LoadReading;

// Reads the counters in `proc`, which is "/proc". A job is all the processes of one session, and those they reaped.
bool load_read(const char *proc, GPid session, LoadReading *reading, GError **error);

// How many CPUs other work kept busy, on average, between two readings of the same session.
double load_between(const LoadReading *earlier, const LoadReading *later);

// The processes (GPid) of a session.
GArray *load_session(const char *proc, GPid session);

// Follows the load from reading to reading. Set `proc` and `limit`; the rest starts as zero.
typedef struct {
    const char *proc;
    double limit; // CPUs that other work may keep busy on an idle machine
    LoadReading last;
    double idle_seconds; // without a break
    int busy_readings;   // in a row
} IdleWatch;

// Takes in a reading, which is later than the last.
void idle_note(IdleWatch *watch, const LoadReading *reading);
// load_read, then idle_note.
bool idle_update(IdleWatch *watch, GPid session, GError **error);
// Whether load has returned. One busy reading is not enough, since every machine has its moments.
bool idle_is_over(const IdleWatch *watch);
