#include "trial/execute.h"

#include "base/each.h"
#include "base/files.h"

#include <signal.h>
#include <string.h>

// Room for a temporary file, which the reference does not show since it is gone when the run ends.
#define SCRATCH_FILE_BYTES ((size_t)2 << 30)

void execution_free(Execution *execution)
{
    if (!execution)
        return;
    g_free(execution->ending);
    output_free(execution->output);
    g_free(execution);
}

// Only a program that has OpenMP of its own may keep its stack size: a patch must work without one.
static bool skews_trials(const Project *project, const char *name)
{
    if (project_uses_openmp(project) && g_str_has_suffix(name, "_STACKSIZE"))
        return false;
    return g_str_has_prefix(name, "OMP_") || g_str_has_prefix(name, "GOMP_") || g_str_has_prefix(name, "KMP_");
}

static GStrv job_environment(const Project *project, const Job *job)
{
    g_autoptr(GStrvBuilder) changes = g_strv_builder_new();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (skews_trials(project, *name))
            g_strv_builder_add(changes, *name);
    g_autofree char *threads = g_strdup_printf("OMP_NUM_THREADS=%u", job->threads);
    g_strv_builder_add(changes, threads);
    if (job->environment)
        g_strv_builder_addv(changes, (const char **)job->environment);
    return g_strv_builder_end(changes);
}

static bool is_crash_signal(int number)
{
    return number == SIGSEGV || number == SIGABRT || number == SIGFPE || number == SIGBUS || number == SIGILL ||
           number == SIGKILL || number == SIGTRAP || number == SIGXFSZ;
}

// Notes a flood in `result` instead of reading more than `room` bytes.
static bool add_files(const Stage *stage, size_t room, ProcessResult *result, Output *output, GError **error)
{
    g_autoptr(GPtrArray) files = stage_written_files(stage);
    EACH (const char, name, files) {
        g_autofree char *path = g_build_filename(stage_process(stage).directory, name, NULL);
        struct stat status;
        if (stat(path, &status) == 0 && (size_t)status.st_size > room) {
            result->end = PROCESS_FLOODED;
            return true;
        }
        GBytes *bytes = files_read(path, error);
        if (!bytes)
            return false;
        room -= MIN(room, g_bytes_get_size(bytes));
        output_add(output, name, bytes);
    }
    return true;
}

static size_t output_limit(const Job *job)
{
    return job->output_limit ? job->output_limit : PROCESS_OUTPUT_LIMIT;
}

// A flood may have gone into files, of which the process's result knows nothing.
static char *describe_end(const Job *job, const ProcessResult *result)
{
    return result->end == PROCESS_FLOODED ? g_strdup_printf("wrote more than %zu bytes", output_limit(job))
                                          : process_describe_end(result);
}

static Execution *collect(const Job *job, const Stage *stage, ProcessResult *result, GError **error)
{
    if (job->workload->shell && result->end == PROCESS_EXITED && is_crash_signal(result->status - SHELL_SIGNAL_BASE)) {
        result->end = PROCESS_SIGNALLED;
        result->status -= SHELL_SIGNAL_BASE;
    }
    if (result->end == PROCESS_SIGNALLED && result->status == SIGXFSZ)
        result->end = PROCESS_FLOODED;

    g_autoptr(Output) output = output_new(result->status);
    output_add(output, STREAM_OUT, g_bytes_new(result->out->str, result->out->len));
    output_add(output, STREAM_ERR, g_bytes_new(result->err->str, result->err->len));
    if (result->end == PROCESS_EXITED && !add_files(stage, output_limit(job), result, output, error))
        return NULL;
    Execution *execution = g_new(Execution, 1);
    *execution = (Execution){result->end, describe_end(job, result), result->wall_seconds, result->cpu_seconds,
                             g_steal_pointer(&output)};
    return execution;
}

GPtrArray *execute_all(Project *project, const Job *jobs, guint count, guint first_copy, GError **error)
{
    g_autoptr(GPtrArray) stages = g_ptr_array_new_with_free_func((GDestroyNotify)stage_free);
    g_autoptr(GPtrArray) environments = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autofree Process *processes = g_new(Process, count);
    for (guint i = 0; i < count; i++) {
        const Job *job = &jobs[i];
        Stage *stage = stage_new_in_copy(project, first_copy + i, job->build, job->workload, error);
        if (!stage)
            return NULL;
        g_ptr_array_add(stages, stage);
        g_ptr_array_add(environments, job_environment(project, job));
        processes[i] = stage_process(stage);
        processes[i].environment = environments->pdata[i];
        processes[i].timeout = job->timeout;
        processes[i].output_limit = output_limit(job);
        processes[i].file_limit = job->output_limit ? job->output_limit + SCRATCH_FILE_BYTES : 0;
    }
    g_autoptr(GPtrArray) results = stages_run(stages, processes, error);
    if (!results)
        return NULL;
    g_autoptr(GPtrArray) executions = g_ptr_array_new_with_free_func((GDestroyNotify)execution_free);
    EACH (ProcessResult, result, results) {
        Execution *execution = collect(&jobs[result_index], stages->pdata[result_index], result, error);
        if (!execution)
            return NULL;
        g_ptr_array_add(executions, execution);
    }
    return g_steal_pointer(&executions);
}

Execution *execute(Project *project, const Job *job, GError **error)
{
    g_autoptr(GPtrArray) executions = execute_all(project, job, 1, 0, error);
    return executions ? g_ptr_array_steal_index(executions, 0) : NULL;
}

static GStrv append_to_list(GStrv environment, const char *name, const char *item)
{
    const char *list = g_environ_getenv(environment, name);
    if (!list)
        list = g_getenv(name);
    g_autofree char *value = list && *list ? g_strconcat(list, ":", item, NULL) : g_strdup(item);
    return g_environ_setenv(environment, name, value, TRUE);
}

GStrv execute_preload(const char *const *environment, const char *library)
{
    GStrv result = g_strdupv((GStrv)environment);
    if (!strchr(library, ' '))
        return append_to_list(result, "LD_PRELOAD", library);
    // LD_PRELOAD splits at spaces, and the search path does not.
    g_autofree char *directory = g_path_get_dirname(library);
    g_autofree char *name = g_path_get_basename(library);
    return append_to_list(append_to_list(result, "LD_LIBRARY_PATH", directory), "LD_PRELOAD", name);
}
