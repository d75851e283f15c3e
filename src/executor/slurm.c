#include "executor/slurm.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/process.h"
#include "base/progress.h"
#include "base/strings.h"

enum { COMMAND_SECONDS = 120, CANCEL_POLLS = 8, FIRST_CANCEL_PAUSE = G_USEC_PER_SEC / 20 };
enum { FIELD_ARRAY, FIELD_INDEX, FIELD_STATE, FIELD_EXIT, FIELD_SHARED, FIELD_NODE, FIELD_REASON, FIELDS };

// These would hide our jobs from us, or make sbatch wait or send them to a cluster that squeue does not ask.
static bool misleads(const char *variable)
{
    return g_str_has_prefix(variable, "SQUEUE_") || g_str_has_prefix(variable, "SCANCEL_") ||
           g_strv_contains(ARGV("SBATCH_WAIT", "SBATCH_CLUSTERS"), variable);
}

static ProcessResult *run_command(const char *const *argv, GError **error)
{
    g_autoptr(GPtrArray) unset = strings_new();
    g_auto(GStrv) variables = g_listenv();
    for (GStrv variable = variables; *variable; variable++)
        if (misleads(*variable))
            strings_add(unset, *variable);
    Process process = {.argv = argv, .environment = strings_vector(unset), .timeout = COMMAND_SECONDS};
    return process_run_checked(&process, argv[0], error);
}

char *slurm_submit(const SlurmSettings *settings, const char *name, guint count, const char *const *command,
                   GError **error)
{
    g_autoptr(GPtrArray) argv = strings_new();
    // A job whose directory or output file is missing on its node fails before it can say so.
    strings_add_all(argv, ARGV("sbatch", "--parsable", "--exclusive", "--nodes=1", "--ntasks=1", "--no-requeue",
                               "--export=ALL", "--chdir=/", "--output=/dev/null"));
    g_ptr_array_add(argv, g_strdup_printf("--array=0-%u", count - 1));
    // --exclusive gives all of a node's CPUs, but not its memory.
    if (!g_getenv("SBATCH_MEM_PER_NODE") && !g_getenv("SBATCH_MEM_PER_CPU"))
        strings_add_option(argv, "--mem", "0");
    strings_add_option(argv, "--job-name", name);
    strings_add_option(argv, "--partition", settings->partition);
    strings_add_option(argv, "--account", settings->account);
    strings_add_option(argv, "--constraint", settings->constraint);
    strings_add_option(argv, "--time", settings->time_limit);
    strings_add_all(argv, command);
    g_autoptr(ProcessResult) result = run_command(strings_vector(argv), error);
    if (!result)
        return NULL;
    // The number may be followed by ";CLUSTER", and a site's wrapper may print lines of its own.
    g_autoptr(GPtrArray) numbers = strings_matches("(?m)^[0-9]+(?=;|$)", result->out->str);
    if (numbers->len > 0)
        return g_ptr_array_steal_index(numbers, numbers->len - 1);
    g_set_error_literal(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "sbatch printed no job number");
    return NULL;
}

static void task_free(void *data)
{
    SlurmTask *task = data;
    g_free(task->state);
    g_free(task->reason);
    g_free(task->node);
    g_free(task);
}

static TaskPhase phase_of(const char *state)
{
    if (g_strv_contains(ARGV("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY",
                             "PREEMPTED", "REVOKED", "SPECIAL_EXIT", "TIMEOUT"),
                        state))
        return TASK_ENDED;
    if (g_str_equal(state, "PENDING") || g_str_has_prefix(state, "REQUEUE") || g_str_equal(state, "RESV_DEL_HOLD"))
        return TASK_PENDING;
    return g_strv_contains(ARGV("COMPLETING", "STAGE_OUT"), state) ? TASK_ENDING : TASK_RUNNING;
}

static void add_task(GHashTable *tasks, const char *line)
{
    g_auto(GStrv) fields = g_strsplit(line, "|", FIELDS);
    if (g_strv_length(fields) < FIELDS)
        return;
    int wait_status = (int)g_ascii_strtoll(fields[FIELD_EXIT], NULL, 10);
    SlurmTask *task = g_new(SlurmTask, 1);
    *task = (SlurmTask){.phase = phase_of(fields[FIELD_STATE]),
                        .state = g_strdup(fields[FIELD_STATE]),
                        .reason = g_strdup(g_strstrip(fields[FIELD_REASON])),
                        .node = g_strdup(fields[FIELD_NODE]),
                        .status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : -1,
                        .shared = g_str_equal(fields[FIELD_SHARED], "YES")};
    g_hash_table_insert(tasks, g_strconcat(fields[FIELD_ARRAY], "_", fields[FIELD_INDEX], NULL), task);
}

// It asks by name because squeue fails on a number that it has forgotten, which would look like a silent controller.
GHashTable *slurm_query(const char *name, GError **error)
{
    g_autoptr(ProcessResult) result =
        run_command(ARGV("squeue", "--noheader", "--all", "--array", "--states=all", "--me", "--name", name, "--Format",
                         "ArrayJobID:|,ArrayTaskID:|,State:|,exit_code:|,OverSubscribe:|,NodeList:|,Reason:"),
                    error);
    if (!result)
        return NULL;
    GHashTable *tasks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, task_free);
    g_auto(GStrv) lines = g_strsplit(result->out->str, "\n", -1);
    for (GStrv line = lines; *line; line++)
        add_task(tasks, *line);
    return tasks;
}

bool slurm_is_stuck(const SlurmTask *task)
{
    return task->phase == TASK_PENDING &&
           (g_strv_contains(ARGV("PartitionTimeLimit", "PartitionConfig", "BadConstraints", "InvalidAccount",
                                 "InvalidQOS", "AccountNotAllowed", "QOSNotAllowed"),
                            task->reason) ||
            g_str_has_suffix(task->reason, "MaxWallDurationPerJobLimit"));
}

void slurm_cancel(const char *id)
{
    process_result_free(run_command(ARGV("scancel", "--quiet", id), NULL));
}

static gboolean is_active(G_GNUC_UNUSED void *id, void *task, G_GNUC_UNUSED void *data)
{
    return ((const SlurmTask *)task)->phase != TASK_ENDED;
}

static void await_end(const char *name)
{
    for (int poll = 0; poll < CANCEL_POLLS; poll++) {
        g_usleep((gulong)FIRST_CANCEL_PAUSE << poll);
        g_autoptr(GHashTable) tasks = slurm_query(name, NULL);
        if (!tasks || !g_hash_table_find(tasks, is_active, NULL))
            return;
    }
}

// By name, so that it also finds a job whose sbatch was interrupted before it printed the number.
void slurm_cancel_all(const char *name)
{
    bool interrupted = interrupt_requested();
    interrupt_clear();
    g_autoptr(ProcessResult) result = run_command(ARGV("scancel", "--quiet", "--me", "--name", name), NULL);
    if (result)
        await_end(name);
    else
        progress_warn("heddle's jobs may still be in Slurm's queue; remove them with: scancel --name %s", name);
    if (interrupted)
        raise(SIGINT);
}
