#include "project/workload.h"

#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"
#include "project/internal.h"

struct Stage {
    Project *project;
    const Build *build;
    const Workload *workload;
    guint copy;
    Tree tree; // the project's, with that copy as its mirror, which alone it owns
    char *directory;
    GPtrArray *argv, *places;
};

static void workload_free(void *data)
{
    Workload *workload = data;
    g_free(workload->name);
    g_strfreev(workload->argv);
    g_free(workload->input);
    g_free(workload);
}

static char *workload_name(const char *command, const char *input)
{
    char *name = g_strstrip(g_strconcat(command, input ? " < " : NULL, input, NULL));
    if (*name)
        return name;
    g_free(name);
    return g_strdup("(no arguments)");
}

// An absolute path into the user's directory goes to the copy, where writing does no harm. `input` may be NULL.
static void add_workload(const Project *project, GPtrArray *workloads, const char *command, const GPtrArray *words,
                         const char *input)
{
    const Options *options = project->options;
    GPtrArray *argv = strings_new();
    EACH (const char, word, words)
        g_ptr_array_add(argv,
                        word_index == 0 ? g_strdup(word) : tree_redirect(project->tree, word, options->directory));
    const char *shared_input = input ? NULL : options->input;
    Workload *workload = g_new(Workload, 1);
    *workload = (Workload){
        .name = workload_name(command, shared_input),
        .argv = (GStrv)g_ptr_array_free(argv, FALSE),
        .input =
            input || shared_input ? g_canonicalize_filename(input ? input : shared_input, options->directory) : NULL,
        .shell = project->runs->len > 0,
    };
    g_ptr_array_add(workloads, workload);
}

// The first of a shell's <, > and | that is not quoted, or NULL.
static const char *find_operator(const char *text)
{
    char quote = 0;
    for (; *text; text++) {
        if (*text == '\\' && quote != '\'' && text[1])
            text++;
        else if (quote)
            quote = (char)(*text == quote ? 0 : quote);
        else if (strchr("'\"", *text))
            quote = *text;
        else if (strchr("<>|", *text))
            return text;
    }
    return NULL;
}

// Adds the words of one --args to `words`, and the file of its "< FILE", if any, to `inputs`.
static bool split_arguments(const char *arguments, GPtrArray *words, GPtrArray *inputs, GError **error)
{
    const char *sign = find_operator(arguments);
    if (!sign)
        return strings_split(words, arguments, "--args", error);
    g_autofree char *before = g_strndup(arguments, (gsize)(sign - arguments));
    if (!strings_split(words, before, "--args", error) || !strings_split(inputs, sign + 1, "--args", error))
        return false;
    if (*sign != '<' || find_operator(sign + 1) || inputs->len == 0) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE,
                    "--args can redirect only the input, with < FILE, and heddle collects the output itself: %s\n"
                    "Quote the sign if it is part of an argument. For a pipeline, use --build and --run.",
                    arguments);
        return false;
    }
    while (inputs->len > 1)
        g_ptr_array_add(words, g_ptr_array_steal_index(inputs, 1));
    return true;
}

static bool add_arguments(const Project *project, GPtrArray *workloads, const char *arguments, GError **error)
{
    g_autofree char *program = files_relative(project->directory, project->places->pdata[0]);
    g_autoptr(GPtrArray) words = strings_new();
    g_autoptr(GPtrArray) inputs = strings_new();
    g_ptr_array_add(words, g_build_filename(".", program, NULL));
    if (!split_arguments(arguments, words, inputs, error))
        return false;
    g_autofree char *input =
        inputs->len ? g_canonicalize_filename(inputs->pdata[0], project->options->directory) : NULL;
    if (input && !g_file_test(input, G_FILE_TEST_IS_REGULAR)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "--args reads from a file, and there is none at %s",
                    input);
        return false;
    }
    add_workload(project, workloads, arguments, words, input);
    return true;
}

GPtrArray *workloads_new(const Project *project, GError **error)
{
    g_autoptr(GPtrArray) workloads = g_ptr_array_new_with_free_func(workload_free);
    EACH (const char, command, project->runs) {
        g_autoptr(GPtrArray) words = strings_new();
        strings_add_all(words, ARGV("/bin/sh", "-c", command));
        add_workload(project, workloads, command, words, NULL);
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

// `text` with each mention of the scratch copy turned into the stage's copy.
static char *relocate(const Stage *stage, const char *text)
{
    GString *moved = g_string_new(text);
    g_string_replace(moved, stage->project->tree->mirror, stage->tree.mirror, 0);
    return g_string_free(moved, FALSE);
}

static bool stage_set_up(const Stage *stage, bool restore, GError **error)
{
    if (restore && !tree_restore(&stage->tree, error))
        return false;
    // A copy, and not a link, so that a run cannot damage the build.
    EACH (const char, place, stage->places)
        if (!files_copy(stage->build->executable, place, error))
            return false;
    return true;
}

Stage *stage_new_in_copy(Project *project, guint copy, const Build *build, const Workload *workload, GError **error)
{
    g_assert(project->stages <= copy);
    project->stages++;
    g_autoptr(Stage) stage = g_new(Stage, 1);
    *stage = (Stage){project, build, workload, copy, *project->tree, NULL, strings_new(), strings_new()};
    stage->tree.mirror =
        copy ? g_strdup_printf("%s/copy%u", project->tree->scratch, copy) : g_strdup(stage->tree.mirror);
    stage->directory = relocate(stage, project->directory);
    for (GStrv word = workload->argv; *word; word++)
        g_ptr_array_add(stage->argv, relocate(stage, *word));
    EACH (const char, place, project->places)
        g_ptr_array_add(stage->places, relocate(stage, place));
    return stage_set_up(stage, copy > 0 || project->dirty, error) ? g_steal_pointer(&stage) : NULL;
}

Stage *stage_new(Project *project, const Build *build, const Workload *workload, GError **error)
{
    return stage_new_in_copy(project, 0, build, workload, error);
}

void stage_free(Stage *stage)
{
    if (!stage)
        return;
    // If this fails, the next stage_new tries again and reports it.
    if (stage->copy == 0)
        stage->project->dirty = !tree_restore(&stage->tree, NULL);
    stage->project->stages--;
    g_free(stage->tree.mirror);
    g_free(stage->directory);
    g_ptr_array_unref(stage->argv);
    g_ptr_array_unref(stage->places);
    g_free(stage);
}

Process stage_process(const Stage *stage)
{
    return (Process){
        .argv = strings_vector(stage->argv), .directory = stage->directory, .input = stage->workload->input};
}

static bool set_up_again(void *data, GError **error)
{
    const GPtrArray *stages = data;
    EACH (const Stage, stage, stages)
        if (!stage_set_up(stage, true, error))
            return false;
    return true;
}

GPtrArray *stages_run(const GPtrArray *stages, const Process *processes, GError **error)
{
    const Project *project = ((const Stage *)stages->pdata[0])->project;
    Batch batch = {.processes = processes,
                   .count = stages->len,
                   .scratch = project->tree->scratch,
                   .alone = true,
                   .reset = set_up_again,
                   .data = (void *)stages};
    return executor_run(project->executor, &batch, error);
}

ProcessResult *stage_run(Stage *stage, const Process *process, GError **error)
{
    g_autoptr(GPtrArray) stages = g_ptr_array_new();
    g_ptr_array_add(stages, stage);
    g_autoptr(GPtrArray) results = stages_run(stages, process, error);
    return results ? g_ptr_array_steal_index(results, 0) : NULL;
}

GPtrArray *stage_written_files(const Stage *stage)
{
    g_autoptr(GPtrArray) written = tree_written(&stage->tree);
    GPtrArray *names = strings_new();
    EACH (const char, path, written)
        if (!strings_contain(stage->places, path))
            g_ptr_array_add(names, files_relative(stage->directory, path));
    strings_sort(names);
    return names;
}
