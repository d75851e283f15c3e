// Slurm's commands. It uses sbatch, squeue and scancel only, since a site need not keep accounts for sacct.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *partition, *account, *constraint, *time_limit; // as sbatch takes them; NULL for the site's default
    guint jobs;                                                // the most to have at once
} SlurmSettings;

typedef enum { TASK_PENDING, TASK_RUNNING, TASK_ENDING, TASK_ENDED } TaskPhase;

// One element of a job array.
typedef struct {
    TaskPhase phase;
    char *state, *reason, *node; // in Slurm's words
    int status;                  // the script's exit status, or -1 if a signal ended it
    bool shared;                 // other jobs may use its node
} SlurmTask;

// Submits `command`, a script and its arguments, as an array of `count` jobs with a whole node each. `name` is unique
// to this run of heddle. Returns the array's number; its elements are NUMBER_0, NUMBER_1 and so on.
char *slurm_submit(const SlurmSettings *settings, const char *name, guint count, const char *const *command,
                   GError **error);

// Maps each element called `name` to its SlurmTask. Slurm forgets one a few minutes after its end.
GHashTable *slurm_query(const char *name, GError **error);

// Whether a pending task asks for something that it can never get.
bool slurm_is_stuck(const SlurmTask *task);

// Cancels one element.
void slurm_cancel(const char *id);

// Cancels every job called `name`, even after Ctrl-C, and waits some seconds for them to go. Warns if it cannot.
void slurm_cancel_all(const char *name);
