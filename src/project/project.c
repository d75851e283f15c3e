#include "project/internal.h"

#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/strings.h"

bool project_translate_error(const Project *project, GError **error)
{
    if (!error || !*error)
        return false;
    g_autofree char *scratch = g_regex_escape_string(project->tree->scratch, -1);
    g_autofree char *pattern = g_strconcat(scratch, "/(tree|twin[0-9]+)", NULL);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autofree char *message = (*error)->message;
    (*error)->message = g_regex_replace_literal(regex, message, -1, 0, "", 0, NULL);
    return false;
}

GPtrArray *project_list_dependencies(const Project *project, const GPtrArray *units, const char *flag, GError **error)
{
    g_autoptr(GPtrArray) commands = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autofree Process *processes = g_new(Process, units->len);
    EACH (const Unit, unit, units) {
        GPtrArray *argv = strings_new();
        g_ptr_array_add(commands, argv);
        strings_add(argv, unit->compiler);
        strings_extend(argv, unit->flags);
        strings_add_all(argv, ARGV(flag, "-MT", "unit", "-w", "-x", unit_language_name(unit), unit->spelling));
        processes[unit_index] = (Process){
            .argv = strings_vector(argv),
            .directory = unit->directory,
            .environment = strings_vector(project->environment),
        };
    }
    g_autoptr(GPtrArray) results = process_run_all(processes, units->len, error);
    if (!results)
        return NULL;
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    EACH (const ProcessResult, result, results) {
        g_autofree char *what = g_strconcat("compiling ", ((const Unit *)units->pdata[result_index])->spelling, NULL);
        if (!process_check(result, what, error)) {
            error_add_advice(error, "If it needs -I or -D flags, pass them with --cflags=\"-O2 ...\".");
            return NULL;
        }
        g_ptr_array_add(lists, compiler_parse_dependencies(result->out->str));
    }
    return g_steal_pointer(&lists);
}

// Names each unit, and the files that it reads, relative to the root. A link counts as the file that it points to.
static void name_files(Project *project)
{
    project->source_root = tree_path(project->tree, project->root);
    EACH (Unit, unit, project->units) {
        g_autofree char *spelled = unit->path;
        unit->path = files_real_path(spelled, NULL);
        const char *file = files_below(project->source_root, unit->path);
        unit->file = g_strdup(file ? file : unit->path);
        GPtrArray *names = strings_new();
        EACH (const char, path, project_unit_files(project, unit)) {
            g_autofree char *real = files_real_path(path, NULL);
            const char *name = files_below(project->source_root, real);
            if (name && !strings_contain(names, name))
                strings_add(names, name);
        }
        g_hash_table_insert(project->unit_files, unit, names);
    }
}

static bool copy_inputs(Project *project, GError **error)
{
    const Options *options = project->options;
    g_autofree char *input = options->input ? g_canonicalize_filename(options->input, options->directory) : NULL;
    if (input && !g_file_test(input, G_FILE_TEST_IS_REGULAR)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "--stdin needs a file, and there is none at %s", input);
        return false;
    }
    EACH (const char, text, project->runs->len > 0 ? project->runs : options->args)
        if (!tree_add_named(project->tree, options->directory, text, error))
            return false;
    return true;
}

static bool open_from_sources(Project *project, GError **error)
{
    if (!project_learn_sources(project, error) || !tree_save(project->tree, error))
        return false;
    name_files(project);
    double start = progress_now();
    project->original = project_build(project, &(Variant){0}, error);
    project->build_seconds = progress_now() - start;
    if (!project->original)
        error_add_advice(error, "heddle needs a program that builds. Name all of its source files, and give its flags "
                                "with --cflags and its libraries with --libs.");
    return project->original;
}

static bool open_from_build(Project *project, GError **error)
{
    if (!project_learn_build(project, error))
        return false;
    name_files(project);
    project->original = project_adopt(project, project->places->pdata[0], error);
    return project->original;
}

static bool uses_slurm(const Options *options)
{
    return g_str_equal(options->executor, "slurm");
}

// On a cluster each node usually has a /tmp of its own, and the home directory is shared.
char *project_scratch_parent(const Options *options)
{
    if (options->scratch)
        return g_canonicalize_filename(options->scratch, options->directory);
    return uses_slurm(options) ? g_build_filename(g_get_user_cache_dir(), "heddle", NULL) : g_strdup(g_get_tmp_dir());
}

Executor *project_open_executor(const Options *options, const char *shared, GError **error)
{
    SlurmSettings settings = {options->partition, options->account, options->constraint, options->time_limit,
                              (guint)options->jobs};
    return uses_slurm(options) ? executor_slurm(&settings, shared, error) : executor_local();
}

static bool fill_project(Project *project, GError **error)
{
    const Options *options = project->options;
    g_autofree char *out = g_canonicalize_filename(options->out, options->directory);
    g_autofree char *parent = project_scratch_parent(options);
    if (!(project->tree = tree_new(parent, options->directory, out, error)) ||
        !(project->executor = project_open_executor(options, parent, error)))
        return false;
    project->directory = tree_path(project->tree, options->directory);

    // __DATE__ and __TIME__ must be the same in every build, and a compiler that is killed must leave no file behind.
    g_autofree char *temporary = g_build_filename(project->tree->scratch, "temporary", NULL);
    g_ptr_array_add(project->environment, g_strconcat("TMPDIR=", temporary, NULL));
    if (!g_getenv("SOURCE_DATE_EPOCH"))
        g_ptr_array_add(project->environment,
                        g_strdup_printf("SOURCE_DATE_EPOCH=%" G_GINT64_FORMAT,
                                        options->date ? options->date : g_get_real_time() / G_USEC_PER_SEC));

    bool ok = files_make_directory(temporary, error) && files_make_directory(project->directory, error) &&
              copy_inputs(project, error) &&
              (project->build_command ? open_from_build(project, error) : open_from_sources(project, error)) &&
              (project->workloads = workloads_new(project, error));
    return ok || project_translate_error(project, error);
}

static Project *open_project(const Options *options, const char *build_command, const GPtrArray *runs, GError **error)
{
    if (!build_command && options->sources->len == 0) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE,
                    "no program was named: give its source files, or --build and --run, here or in heddle.ini");
        return NULL;
    }
    if (!g_utf8_validate(options->directory, -1, NULL)) {
        g_autofree char *shown = g_utf8_make_valid(options->directory, -1);
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "the path %s is not UTF-8, so result.json could not record it: rename the directory", shown);
        return NULL;
    }
    if (!g_file_test(options->directory, G_FILE_TEST_IS_DIR)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "the project's directory, %s, is gone",
                    options->directory);
        return NULL;
    }
    g_autoptr(Project) project = g_new0(Project, 1);
    project->options = options;
    project->build_command = build_command;
    project->runs = runs;
    project->environment = strings_new();
    project->units = g_ptr_array_new_with_free_func((GDestroyNotify)unit_free);
    project->unit_files = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    project->places = strings_new();
    project->builds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)build_free);
    project->products = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    project->twins = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    return fill_project(project, error) ? g_steal_pointer(&project) : NULL;
}

static bool is_optimized(const Project *project)
{
    EACH (const Unit, unit, project->units)
        EACH (const char, flag, unit->flags)
            if (g_str_has_prefix(flag, "-O") && !g_str_equal(flag, "-O0"))
                return true;
    return false;
}

Project *project_open(const Options *options, GError **error)
{
    Project *project = open_project(options, options->build, options->run, error);
    if (project && !is_optimized(project))
        progress_warn("the program is built without optimization; -O2 alone may make it several times faster");
    return project;
}

bool project_has_trace_size(const Options *options)
{
    return options->trace_build || options->trace_run->len > 0;
}

Project *project_open_for_tracing(const Options *options, GError **error)
{
    return open_project(options, options->trace_build ? options->trace_build : options->build,
                        options->trace_run->len > 0 ? options->trace_run : options->run, error);
}

void project_free(Project *project)
{
    if (!project)
        return;
    executor_release(project->executor);
    tree_free(project->tree);
    g_free(project->root);
    g_free(project->source_root);
    g_free(project->directory);
    g_ptr_array_unref(project->environment);
    g_ptr_array_unref(project->units);
    g_hash_table_unref(project->unit_files);
    invocation_free(project->link);
    g_ptr_array_unref(project->places);
    g_clear_pointer(&project->workloads, g_ptr_array_unref);
    g_hash_table_unref(project->builds);
    g_hash_table_unref(project->products);
    g_clear_pointer(&project->bitcode, g_ptr_array_unref);
    g_ptr_array_unref(project->twins);
    g_free(project);
}

const Options *project_options(const Project *project)
{
    return project->options;
}

Executor *project_executor(const Project *project)
{
    return project->executor;
}

unsigned project_threads(const Project *project)
{
    const Options *options = project->options;
    bool as_many_as_a_node = uses_slurm(options) && !options_given(options, "threads");
    return as_many_as_a_node ? executor_machine(project->executor)->cpus : (unsigned)options->threads;
}

const char *project_root(const Project *project)
{
    return project->root;
}

const char *project_source_root(const Project *project)
{
    return project->source_root;
}

const char *project_scratch(const Project *project)
{
    return project->tree->scratch;
}

const GPtrArray *project_units(const Project *project)
{
    return project->units;
}

const GPtrArray *project_unit_files(const Project *project, const Unit *unit)
{
    return g_hash_table_lookup(project->unit_files, unit);
}

bool project_can_edit(const Project *project, const char *file)
{
    g_autofree char *path = g_canonicalize_filename(file, project->root);
    g_autofree char *copy = g_strconcat(project->tree->saved, path, NULL);
    struct stat users, ours;
    return files_below(project->root, path) && stat(path, &users) == 0 && lstat(copy, &ours) == 0 &&
           files_look_alike(&users, &ours);
}

// A file for -include that is not there is found on the include path.
static char *absolute_if_present(const char *flag G_GNUC_UNUSED, const char *path, const void *directory)
{
    g_autofree char *absolute = g_canonicalize_filename(path, directory);
    return g_strdup(g_file_test(absolute, G_FILE_TEST_EXISTS) ? absolute : path);
}

static bool has_openmp(const Unit *unit)
{
    g_autoptr(GPtrArray) found = strings_new();
    flags_add_with(found, unit->flags, FLAG_OPENMP);
    return found->len > 0;
}

GStrv project_parse_arguments(const Unit *unit)
{
    GPtrArray *arguments = strings_new();
    flags_add_for_clang(arguments, unit);
    if (has_openmp(unit))
        strings_add(arguments, "-fopenmp");
    flags_map_paths(arguments, absolute_if_present, unit->directory);
    // -O2 defines the same macros as for the bitcode.
    strings_add_all(arguments, ARGV("-O2", "-resource-dir", HEDDLE_CLANG_RESOURCES));
    return (GStrv)g_ptr_array_free(arguments, FALSE);
}

static guint count_openmp_units(const Project *project)
{
    guint count = 0;
    EACH (const Unit, unit, project->units)
        count += has_openmp(unit);
    return count;
}

bool project_uses_openmp(const Project *project)
{
    return count_openmp_units(project) > 0;
}

const GPtrArray *project_link_flags(const Project *project)
{
    return project->link->flags;
}

char *project_build_advice(const Project *project)
{
    if (count_openmp_units(project) == project->units->len)
        return NULL;
    if (!project->build_command)
        return g_strdup("Add -fopenmp when you compile and link.");
    bool cxx = compiler_is_for_cxx(project->link->compiler);
    g_autofree char *cache = g_build_filename(project->link->directory, "CMakeFiles", NULL);
    if (!g_file_test(cache, G_FILE_TEST_IS_DIR))
        return g_strdup("Add -fopenmp to your build's compiler flags and linker flags.");
    return g_strdup_printf("Add find_package(OpenMP REQUIRED) and link_libraries(OpenMP::OpenMP_%s) to CMakeLists.txt, "
                           "before the targets.",
                           cxx ? "CXX" : "C");
}

char *project_compiler_version(const Project *project)
{
    const char *compiler = ((const Unit *)project->units->pdata[0])->compiler;
    g_autoptr(ProcessResult) result = process_run(&(Process){.argv = ARGV(compiler, "--version")}, NULL);
    const char *text = result && process_succeeded(result) ? result->out->str : compiler;
    return g_utf8_make_valid(text, (gssize)strcspn(text, "\n"));
}
