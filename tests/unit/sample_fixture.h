// A program from Inputs/, opened as a project, for the tests of the profiler and the tracer. A comment "// @name"
// gives its line a name.
#pragma once

#include "base/each.h"
#include "base/files.h"
#include "ir/debug.h"
#include "project/workload.h"
#include "trial/reference.h"

#include <string.h>

typedef struct {
    char *directory;
    GStrv lines;
    Options *options;
    Project *project;
    Reference *reference;
    IrModule *module;
} Sample;

static inline void sample_free(Sample *sample)
{
    ir_module_free(sample->module);
    reference_free(sample->reference);
    project_free(sample->project);
    options_free(sample->options);
    files_remove(sample->directory);
    g_free(sample->directory);
    g_strfreev(sample->lines);
    g_free(sample);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sample, sample_free)

// `workloads` are the arguments of each run, or NULL.
static inline Sample *sample_new(const char *name, const char *const *workloads)
{
    Sample *sample = g_new0(Sample, 1);
    g_autoptr(GError) error = NULL;
    g_autofree char *tests = g_path_get_dirname(__FILE__);
    g_autofree char *source = g_build_filename(tests, "Inputs", name, NULL);
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(source, &text, NULL, NULL));
    sample->lines = g_strsplit(text, "\n", -1);
    sample->directory = g_dir_make_tmp("heddle tést-XXXXXX", NULL);
    g_autofree char *copy = g_build_filename(sample->directory, name, NULL);
    g_assert_true(files_write(copy, text, -1, NULL));

    sample->options = options_new();
    g_free(sample->options->directory);
    sample->options->directory = g_strdup(sample->directory);
    g_assert_true(options_set(sample->options, "source", name, NULL));
    g_assert_true(options_set(sample->options, "cflags", "-O1", NULL));
    for (; workloads && *workloads; workloads++)
        g_assert_true(options_set(sample->options, "args", *workloads, NULL));
    sample->project = project_open(sample->options, &error);
    g_assert_no_error(error);
    sample->reference = reference_record(sample->project, project_original(sample->project), &error);
    g_assert_no_error(error);
    const GPtrArray *bitcode = project_bitcode(sample->project, &error);
    g_assert_no_error(error);
    sample->module = ir_module_load(bitcode, project_source_root(sample->project), &error);
    g_assert_no_error(error);
    return sample;
}

// The interned name of the line; "?" if it has none.
static inline const char *sample_name_at(const Sample *sample, Location where)
{
    const char *mark = location_in_project(where) && where.line ? strstr(sample->lines[where.line - 1], "// @") : NULL;
    if (!mark)
        return "?";
    mark += strlen("// @");
    g_autofree char *name = g_strndup(mark, strcspn(mark, " :"));
    return g_intern_string(name);
}
