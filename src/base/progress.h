// Tells the user, on standard error, what heddle is doing. Silent until progress_enable, so tests print nothing.
#pragma once

#include <glib.h>

void progress_enable(void);

// Seconds on a monotonic clock.
double progress_now(void);

// Leaves the last `seconds` out of that clock, and so out of every budget. For time spent in a cluster's queue.
void progress_stop_clock(double seconds);

// Status lines show the time left until `deadline`, on the clock of progress_now. 0: no deadline.
void progress_set_deadline(double deadline);

// A line that stays: a new stage, or a finding.
void progress_step(const char *format, ...) G_GNUC_PRINTF(1, 2);

// A passing line. A terminal shows only the latest; a log gets one every few seconds.
void progress_status(const char *format, ...) G_GNUC_PRINTF(1, 2);

// A line that stays, marked as a warning.
void progress_warn(const char *format, ...) G_GNUC_PRINTF(1, 2);

// Erases the status line. Call it before printing anything else.
void progress_clear(void);
