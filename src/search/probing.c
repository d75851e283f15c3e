#include "search/probing.h"

#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"
#include "search/training.h"

// In the scratch directory, which every machine that builds can read.
static char *copy_resource(const Project *project, const char *name, GError **error)
{
    g_autofree char *from = files_resource(name, error);
    g_autofree char *to = g_build_filename(project_scratch(project), "probes", name, NULL);
    return from && files_copy(from, to, error) ? g_steal_pointer(&to) : NULL;
}

const Build *probing_build(const Survey *survey, unsigned kinds, GError **error)
{
    Project *project = survey->project;
    g_autofree char *header = copy_resource(project, "probes.h", error);
    g_autofree char *runtime = header ? copy_resource(project, "probes.o", error) : NULL;
    g_autofree char *counter = runtime ? copy_resource(project, "probes_allocations.o", error) : NULL;
    if (!counter)
        return NULL;
    g_autoptr(GPtrArray) edited = sequential_place_probes(&survey->moves, kinds);
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (const EditedFile, file, edited)
        g_hash_table_insert(files, (gpointer)file->name, file->after);
    Variant variant = {.files = files,
                       .flags = ARGV("-w", "-include", header),
                       .libraries = ARGV(runtime, kinds & PROBE_ALLOCATIONS ? counter : NULL)};
    return project_build(project, &variant, error);
}

Readings *probing_measure(const Survey *survey, unsigned kinds, GError **error)
{
    const Build *build = probing_build(survey, kinds, error);
    g_autofree char *path = g_build_filename(project_scratch(survey->project), "probes", "record", NULL);
    g_autofree char *setting = g_strconcat(PROBING_VARIABLE "=", path, NULL);
    g_autofree char *record = NULL;
    if (!build || !files_write(path, "", 0, error) || !training_run(survey, build, setting, error) ||
        !g_file_get_contents(path, &record, NULL, error))
        return NULL;
    return readings_parse_record(record);
}

BuildFacts probing_build_facts(const Survey *survey)
{
    const GPtrArray *units = project_units(survey->project);
    g_autofree char *version = project_compiler_version(survey->project);
    g_autoptr(GPtrArray) words = strings_new();
    strings_extend(words, ((const Unit *)units->pdata[0])->flags);
    EACH (const char, word, project_link_flags(survey->project))
        if (!g_str_has_prefix(word, "-O"))
            strings_add(words, word);
    g_autofree char *flags = g_strjoinv(" ", (GStrv)strings_vector(words));
    return (BuildFacts){strstr(version, "clang") != NULL, g_intern_string(version), g_intern_string(flags), units->len};
}
