#include "project/workload.h"

#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"
#include "project/internal.h"

struct Stage {
    Project *project;
    const Workload *workload;
};

static void workload_free(void *data)
{
    Workload *workload = data;
    g_free(workload->name);
    g_strfreev(workload->argv);
    g_free(workload->input);
    g_free(workload);
}

// An absolute path into the user's directory goes to the copy, where writing does no harm.
static void add_workload(const Project *project, GPtrArray *workloads, const char *name, const GPtrArray *words)
{
    const Options *options = project->options;
    GPtrArray *argv = strings_new();
    EACH (const char, word, words)
        g_ptr_array_add(argv,
                        word_index == 0 ? g_strdup(word) : tree_redirect(project->tree, word, options->directory));
    Workload *workload = g_new(Workload, 1);
    *workload = (Workload){
        .name = g_strdup(name),
        .argv = (GStrv)g_ptr_array_free(argv, FALSE),
        .input = options->input ? g_canonicalize_filename(options->input, options->directory) : NULL,
        .shell = project->runs->len > 0,
    };
    g_ptr_array_add(workloads, workload);
}

static bool add_arguments(const Project *project, GPtrArray *workloads, const char *arguments, GError **error)
{
    g_autofree char *program = files_relative(project->directory, project->places->pdata[0]);
    g_autoptr(GPtrArray) words = strings_new();
    g_ptr_array_add(words, g_build_filename(".", program, NULL));
    if (!strings_split(words, arguments, "--args", error))
        return false;
    // "< FILE" is how a user would give standard input to one workload.
    guint at = 0;
    g_autofree char *input = NULL;
    if (g_ptr_array_find_with_equal_func(words, "<", g_str_equal, &at) && at + 1 < words->len) {
        input = g_canonicalize_filename(words->pdata[at + 1], project->options->directory);
        g_ptr_array_remove_range(words, at, 2);
    }
    if (input && !g_file_test(input, G_FILE_TEST_IS_REGULAR)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "--args reads from a file, and there is none at %s",
                    input);
        return false;
    }
    add_workload(project, workloads, arguments, words);
    if (input) {
        Workload *workload = workloads->pdata[workloads->len - 1];
        g_free(workload->input);
        workload->input = g_steal_pointer(&input);
    }
    return true;
}

GPtrArray *workloads_new(const Project *project, GError **error)
{
    g_autoptr(GPtrArray) workloads = g_ptr_array_new_with_free_func(workload_free);
    EACH (const char, command, project->runs) {
        g_autoptr(GPtrArray) words = strings_new();
        strings_add_all(words, ARGV("/bin/sh", "-c", command));
        add_workload(project, workloads, command, words);
    }
    if (workloads->len > 0)
        return g_steal_pointer(&workloads);
    EACH (const char, arguments, project->options->args)
        if (!add_arguments(project, workloads, arguments, error))
            return NULL;
    return workloads->len > 0 || add_arguments(project, workloads, "", error) ? g_steal_pointer(&workloads) : NULL;
}

const GPtrArray *project_workloads(const Project *project)
{
    return project->workloads;
}

Stage *stage_new(Project *project, const Build *build, const Workload *workload, GError **error)
{
    g_assert(!project->staged);
    if (project->dirty && !tree_restore(project->tree, error))
        return NULL;
    project->dirty = true;
    // A copy, and not a link, so that a run cannot damage the build.
    EACH (const char, place, project->places)
        if (!files_copy(build->executable, place, error))
            return NULL;
    project->staged = true;
    Stage *stage = g_new(Stage, 1);
    *stage = (Stage){.project = project, .workload = workload};
    return stage;
}

void stage_free(Stage *stage)
{
    if (!stage)
        return;
    // If this fails, the next stage_new tries again and reports it.
    stage->project->dirty = !tree_restore(stage->project->tree, NULL);
    stage->project->staged = false;
    g_free(stage);
}

Process stage_process(const Stage *stage)
{
    return (Process){
        .argv = (const char *const *)stage->workload->argv,
        .directory = stage->project->directory,
        .input = stage->workload->input,
    };
}

GPtrArray *stage_written_files(const Stage *stage)
{
    const Project *project = stage->project;
    g_autoptr(GPtrArray) written = tree_written(project->tree);
    GPtrArray *names = strings_new();
    EACH (const char, path, written)
        if (!strings_contain(project->places, path))
            g_ptr_array_add(names, files_relative(project->directory, path));
    strings_sort(names);
    return names;
}
