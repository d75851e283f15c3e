// Opens a project from --build: follows the program's link back through objects and libraries to its units.
#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/strings.h"
#include "project/program.h"

enum { DEEPEST_INCLUDE = 2 };

// The records that ended before `link`, which are those that it can have used.
typedef struct {
    Project *project;
    const GPtrArray *records;
    guint count;
    const Invocation *link;
} History;

// An object, and the command that made it.
typedef struct {
    const Record *record;
    const SourceArgument *source;
} Origin;

static char *object_path(Origin origin)
{
    const Invocation *invocation = origin.record->invocation;
    if (invocation->output)
        return g_strdup(invocation->output);
    g_autofree char *name = g_path_get_basename(origin.source->spelling);
    const char *dot = strrchr(name, '.');
    return g_strdup_printf("%s/%.*s.o", invocation->directory, (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
}

static bool holds_object(const char *container, const char *object)
{
    g_autoptr(GBytes) outer = files_read(container, NULL);
    g_autoptr(GBytes) inner = files_read(object, NULL);
    return outer && inner && g_bytes_get_size(outer) > 0 && g_bytes_get_size(inner) > 0 &&
           memmem(g_bytes_get_data(outer, NULL), g_bytes_get_size(outer), g_bytes_get_data(inner, NULL),
                  g_bytes_get_size(inner));
}

static bool has_unit(const Project *project, Origin origin)
{
    g_autofree char *path = g_canonicalize_filename(origin.source->spelling, origin.record->invocation->directory);
    EACH (const Unit, unit, project->units)
        if (g_str_equal(unit->path, path))
            return true;
    return false;
}

// Finds the compile that made the object `name`. That is the file `container` itself, or a member of that archive.
// The latest with the same path is best, then one with the same name and contents, then any with the same name.
static Origin find_origin(const History *history, const char *container, const char *name)
{
    Origin best = {0};
    int best_rank = 0;
    for (guint i = 0; i < history->count; i++) {
        const Record *record = history->records->pdata[i];
        if (!record->invocation->compiles_only)
            continue;
        EACH (const SourceArgument, source, record->invocation->sources) {
            Origin origin = {record, source};
            g_autofree char *path = object_path(origin);
            if (!g_str_equal(strrchr(path, '/') + 1, name))
                continue;
            const char *copy = record->product ? record->product : path;
            int rank = g_str_equal(path, container)            ? 4
                       : holds_object(container, copy)         ? 3 - has_unit(history->project, origin)
                       : g_file_test(copy, G_FILE_TEST_EXISTS) ? 0
                                                               : 1;
            if (rank > 0 && rank >= best_rank) {
                best = origin;
                best_rank = rank;
            }
        }
    }
    return best;
}

// A source that the build generated and then deleted cannot be compiled again, so its object is used as it is.
static bool add_unit(Project *project, const Invocation *invocation, const SourceArgument *source)
{
    Unit *unit = unit_new(invocation, source);
    if (!g_file_test(unit->path, G_FILE_TEST_EXISTS) || !g_file_test(unit->directory, G_FILE_TEST_IS_DIR)) {
        unit_free(unit);
        return false;
    }
    g_ptr_array_add(project->units, unit);
    return true;
}

static Origin origin_of_input(const History *history, const char *word)
{
    g_autofree char *path = g_canonicalize_filename(word, history->link->directory);
    return word[0] == '-' ? (Origin){0} : find_origin(history, path, strrchr(path, '/') + 1);
}

// Links again, for the linker to list the files and the archives' members that it takes.
static ProcessResult *trace_link(const History *history, GError **error)
{
    const Invocation *link = history->link;
    g_autofree char *output = g_build_filename(history->project->tree->scratch, "traced", NULL);
    g_autoptr(GPtrArray) argv = strings_new();
    strings_add_all(argv, ARGV(link->compiler, "-o", output, "-Wl,--trace,--trace"));
    EACH (const SourceArgument, source, link->sources)
        strings_add(argv, source->spelling);
    EACH (const char, word, link->flags) {
        Origin origin = origin_of_input(history, word);
        strings_add(argv, origin.record && origin.record->product ? origin.record->product : word);
    }
    Process process = {
        .argv = strings_vector(argv),
        .directory = link->directory,
        .environment = strings_vector(history->project->environment),
    };
    ProcessResult *result = process_run_checked(&process, "linking the program again", error);
    if (!result)
        error_add_advice(error, "The build command must not delete its libraries or objects.");
    return result;
}

// Takes out of `flags` the input files and -l flags that stand for the library at `path`.
static void drop_library(GPtrArray *flags, const char *directory, const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    for (guint i = 0; i < flags->len;) {
        const char *word = flags->pdata[i];
        g_autofree char *file = files_real_path(word, directory);
        g_autofree char *stem = g_str_equal(word, "-l") ? g_strconcat("lib", flags->pdata[i + 1], ".", NULL) : NULL;
        if (g_str_equal(file, path) || (stem && g_str_has_prefix(name, stem)))
            g_ptr_array_remove_range(flags, i, flag_length(word));
        else
            i += flag_length(word);
    }
}

static bool takes_whole_archives(const GPtrArray *flags)
{
    EACH (const char, flag, flags)
        if (strstr(flag, "--whole-archive"))
            return true;
    return false;
}

// The archive stays on the link line, after the units, for any member that is not one.
static void add_member(const History *history, const char *archive, const char *member, GPtrArray *flags)
{
    Origin origin = find_origin(history, archive, member);
    if (origin.record && add_unit(history->project, origin.record->invocation, origin.source) &&
        takes_whole_archives(flags))
        drop_library(flags, history->link->directory, archive);
}

static GPtrArray *follow_link(Project *project, const GPtrArray *records, const Record *link, GPtrArray *followed,
                              GError **error);

static char *absolute_path(const char *flag G_GNUC_UNUSED, const char *path, const void *directory)
{
    return g_canonicalize_filename(path, directory);
}

// The units of the project's own shared library become part of the executable, so that one file holds every change.
static bool add_shared_library(const History *history, const char *path, GPtrArray *flags, GPtrArray *followed,
                               GError **error)
{
    for (guint i = history->count; i-- > 0;) {
        const Record *record = history->records->pdata[i];
        if (!strings_contain(record->invocation->flags, "-shared") || g_strcmp0(record->invocation->output, path) != 0)
            continue;
        drop_library(flags, history->link->directory, path);
        if (g_ptr_array_find(followed, record, NULL))
            return true;
        g_autoptr(GPtrArray) own = follow_link(history->project, history->records, record, followed, error);
        if (!own)
            return false;
        flags_map_paths(own, absolute_path, record->invocation->directory);
        for (guint at = 0; at < own->len; at += flag_length(own->pdata[at])) {
            const char *word = own->pdata[at];
            if (word[0] != '-' || g_strv_contains(ARGV("-l", "-L", "-pthread", "-fopenmp"), word))
                strings_add_all(flags, ARGV(word, flag_length(word) == 2 ? own->pdata[at + 1] : NULL));
        }
        return true;
    }
    return true;
}

static bool follow_libraries(const History *history, GPtrArray *flags, GPtrArray *followed, GError **error)
{
    g_autoptr(ProcessResult) trace = trace_link(history, error);
    if (!trace)
        return false;
    // GNU ld prints (archive)member, and gold and lld print archive(member).
    g_autoptr(GRegex) pattern =
        g_regex_new("^(?|\\((.+)\\)([^()\\n]+)|(.+)\\(([^()\\n]+)\\)|(.+))$", G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pattern, trace->out->str, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *file = g_match_info_fetch(match, 1);
        g_autofree char *member = g_match_info_fetch(match, 2);
        g_autofree char *path = files_real_path(file, history->link->directory);
        if (!tree_user_path(history->project->tree, path))
            continue;
        if (member && *member)
            add_member(history, path, member, flags);
        else if (!add_shared_library(history, path, flags, followed, error))
            return false;
    }
    return true;
}

// Adds the units that went into `link`. Returns its flags without their objects.
static GPtrArray *follow_link(Project *project, const GPtrArray *records, const Record *link, GPtrArray *followed,
                              GError **error)
{
    History history = {.project = project, .records = records, .link = link->invocation};
    g_ptr_array_find((GPtrArray *)records, link, &history.count);
    g_ptr_array_add(followed, (void *)link);
    EACH (const SourceArgument, source, link->invocation->sources)
        add_unit(project, link->invocation, source);

    g_autoptr(GPtrArray) flags = strings_new();
    bool has_libraries = false;
    EACH (const char, word, link->invocation->flags) {
        Origin origin = origin_of_input(&history, word);
        if (origin.record && add_unit(project, origin.record->invocation, origin.source))
            continue;
        strings_add(flags, origin.record && origin.record->product ? origin.record->product : word);
        has_libraries |= g_regex_match_simple("^-L$|\\.a$|\\.so\\b", word, G_REGEX_RAW, 0);
    }
    return !has_libraries || follow_libraries(&history, flags, followed, error) ? g_steal_pointer(&flags) : NULL;
}

static bool learn_link(Project *project, const GPtrArray *records, const Record *link, GError **error)
{
    g_autoptr(GPtrArray) followed = g_ptr_array_new();
    g_autoptr(GPtrArray) flags = follow_link(project, records, link, followed, error);
    if (!flags)
        return false;
    if (project->units->len == 0) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "'%s' linked the program, but compiled no C or C++ file for it. Make it start afresh, as in "
                    "\"make clean all\".",
                    project->build_command);
        return false;
    }
    g_ptr_array_insert(flags, 0, g_strdup(link->invocation->compiler));
    project->link = invocation_parse(link->invocation->directory, flags);
    return true;
}

static bool learn_files(Project *project, GError **error)
{
    g_autoptr(GPtrArray) dependencies = project_list_dependencies(project, project->units, "-M", error);
    if (!dependencies)
        return false;
    project->root = g_strdup(project->options->directory);
    EACH (Unit, unit, project->units) {
        GPtrArray *files = strings_new();
        g_hash_table_insert(project->unit_files, unit, files);
        EACH (const char, spelling, (GPtrArray *)dependencies->pdata[unit_index])
            g_ptr_array_add(files, files_real_path(spelling, unit->directory));
        const char *user_path = tree_user_path(project->tree, unit->path);
        if (user_path)
            files_widen(&project->root, user_path);
        else
            progress_warn("%s is outside the copy of the project, so its loops stay as they are", unit->path);
    }
    return true;
}

// A Makefile in one part of a project often reaches into its neighbours, itself or through what it includes.
static void copy_neighbours(Project *project, const char *makefile, int depth)
{
    g_autofree char *path = g_canonicalize_filename(makefile, project->options->directory);
    g_autofree char *text = NULL;
    if (depth > DEEPEST_INCLUDE || !g_file_get_contents(path, &text, NULL, NULL))
        return;
    g_autoptr(GPtrArray) neighbours = strings_matches("(?<![./])(\\.\\./)+\\w[\\w.+-]*", text);
    EACH (const char, neighbour, neighbours)
        tree_add_guess(project->tree, project->options->directory, neighbour);
    g_autoptr(GPtrArray) included = strings_matches("(?m)^-?include\\s+\\K\\S+", text);
    EACH (const char, name, included)
        copy_neighbours(project, name, depth + 1);
}

static bool copy_project(Project *project, GError **error)
{
    const char *directory = project->options->directory;
    if (!tree_add(project->tree, directory, error) ||
        !tree_add_named(project->tree, directory, project->build_command, error))
        return false;
    for (const char *const *name = ARGV("Makefile", "makefile", "GNUmakefile", "CMakeLists.txt"); *name; name++)
        copy_neighbours(project, *name, 0);
    return true;
}

bool project_learn_build(Project *project, GError **error)
{
    if (!copy_project(project, error))
        return false;
    double start = progress_now();
    g_autoptr(GPtrArray) records = recorder_run_build(project, error);
    if (records && records->len == 0) { // the build may look only at whether its products exist
        g_ptr_array_unref(records);
        tree_remove_compiled(project->tree);
        records = recorder_run_build(project, error);
    }
    project->build_seconds = progress_now() - start;
    if (!records || !tree_save(project->tree, error))
        return false;
    const Record *link = program_choose(project, records, error);
    return link && learn_link(project, records, link, error) && learn_files(project, error);
}
