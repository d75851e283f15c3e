#include "discover/instrumented.h"

#include "base/error.h"

#include <errno.h>

char *instrumented_directory(const Project *project, GError **error)
{
    g_autofree char *path = g_build_filename(project_scratch(project), "instrumented-XXXXXX", NULL);
    if (!g_mkdtemp(path)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot make a directory in %s: %s",
                    project_scratch(project), g_strerror(errno));
        return NULL;
    }
    return g_steal_pointer(&path);
}

ProcessResult *instrumented_run(Project *project, const Reference *reference, const Build *build, guint workload,
                                double timeout, GError **error)
{
    g_autoptr(Stage) stage = stage_new(project, build, project_workloads(project)->pdata[workload], error);
    if (!stage)
        return NULL;
    Process process = stage_process(stage);
    process.environment = reference_environment(reference);
    process.timeout = timeout;
    return stage_run(stage, &process, error);
}
