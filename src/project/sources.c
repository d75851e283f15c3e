// Opens a project from SOURCE...: finds the headers, and copies them with what the workloads may read.
#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"
#include "project/internal.h"

// A working directory up to this size is copied whole, because any of its files may be an input.
static const TreeLimit small_directory = {.files = 1000, .bytes = (guint64)32 << 20};

static bool check_source(const Options *options, const char *name, GError **error)
{
    g_autofree char *path = g_canonicalize_filename(name, options->directory);
    Language language;
    const char *problem = NULL;
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        problem = "does not exist. Check its name; the program's own arguments go in --args=\"...\"";
    else if (g_file_test(path, G_FILE_TEST_IS_DIR))
        problem = "is a directory. Name the source files in it, or use --build and --run there";
    else if (!compiler_language_of(name, &language) && !g_regex_match_simple("\\.(h|hh|hpp|hxx|o|a|so)$", name, 0, 0))
        problem = "is not a C or C++ source file. The program's own arguments go in --args=\"...\"";
    if (problem)
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "%s %s.", name, problem);
    return !problem;
}

// The command that the user would type to build the program.
static Invocation *parse_user_command(const Options *options, GError **error)
{
    g_autoptr(GPtrArray) words = compiler_words(options->cc ? options->cc : "cc", options->directory);
    if (!strings_split(words, options->cflags, "--cflags", error))
        return NULL;
    EACH (const char, name, options->sources) {
        if (!check_source(options, name, error))
            return NULL;
        g_autofree char *word = g_strconcat(name[0] == '-' ? "./" : "", name, NULL);
        if (!g_regex_match_simple("\\.h(h|pp|xx)?$", name, 0, 0) && !strings_contain(words, word))
            strings_add(words, word);
    }
    if (!strings_split(words, options->libs, "--libs", error))
        return NULL;
    g_autoptr(Invocation) command = invocation_parse(options->directory, words);
    if (command->sources->len > 0)
        return g_steal_pointer(&command);
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "no C or C++ source file was named, only headers or objects");
    return NULL;
}

// `gcc prog.cpp` would not link, and the user who says --cc gcc means g++.
static void use_cxx_driver(char **compiler)
{
    g_autofree char *named = *compiler;
    *compiler = compiler_for_cxx(named);
}

static void add_units(Project *project)
{
    EACH (const SourceArgument, source, project->link->sources)
        g_ptr_array_add(project->units, unit_new(project->link, source));
    EACH (Unit, unit, project->units) {
        if (unit->language == LANGUAGE_CXX) {
            use_cxx_driver(&unit->compiler);
            use_cxx_driver(&project->link->compiler);
        }
    }
}

// The working directory if it holds the sources. Otherwise the nearest one that holds them and their own headers.
static char *choose_root(const Project *project, const GPtrArray *dependencies)
{
    const char *directory = project->options->directory;
    char *root = g_path_get_dirname(((const Unit *)project->units->pdata[0])->path);
    EACH (const Unit, unit, project->units)
        files_widen(&root, unit->path);
    if (files_below(directory, root)) {
        g_free(root);
        return g_strdup(directory);
    }
    g_autofree char *parent = g_path_get_dirname(root);
    EACH (const GPtrArray, spellings, dependencies) {
        EACH (const char, spelling, spellings) {
            g_autofree char *path = g_canonicalize_filename(spelling, directory);
            if (!g_path_is_absolute(spelling) || (files_below(parent, path) && !g_str_equal(parent, "/")))
                files_widen(&root, path);
        }
    }
    return root;
}

// Headers are read from the copy. Libraries and system headers are read where they are.
static char *path_for_copy(const char *flag, const char *path, const void *data)
{
    const Project *project = data;
    g_autofree char *absolute = g_canonicalize_filename(path, project->options->directory);
    if (!flag || g_strv_contains(ARGV("-L", "-isystem", "-idirafter"), flag))
        return g_steal_pointer(&absolute);
    return g_path_is_absolute(path) && files_below(project->root, absolute) ? tree_path(project->tree, absolute)
                                                                            : g_strdup(path);
}

static void move_into_copy(const Project *project, char **path)
{
    g_autofree char *user_path = *path;
    *path = g_path_is_absolute(user_path) ? tree_path(project->tree, user_path) : g_steal_pointer(&user_path);
}

static bool copy_unit(Project *project, Unit *unit, const GPtrArray *spellings, GError **error)
{
    GPtrArray *files = strings_new();
    g_hash_table_insert(project->unit_files, unit, files);
    EACH (const char, spelling, spellings) {
        g_autofree char *path = g_canonicalize_filename(spelling, unit->directory);
        // The directories on the way must exist too, for a spelling such as "lib/../config.h".
        g_autofree char *way = g_path_get_dirname(spelling);
        g_autofree char *copied_way =
            g_build_filename(g_path_is_absolute(way) ? project->tree->mirror : project->directory, way, NULL);
        g_autofree char *end = g_canonicalize_filename(copied_way, NULL);
        if (!tree_add(project->tree, path, error) ||
            (tree_user_path(project->tree, end) && !files_make_directory(copied_way, error)))
            return false;
        g_ptr_array_add(files, tree_path(project->tree, path));
    }
    flags_map_paths(unit->flags, path_for_copy, project);
    move_into_copy(project, &unit->path);
    move_into_copy(project, &unit->directory);
    move_into_copy(project, &unit->spelling);
    return true;
}

// A program may open a file whose name is written in its source.
static void copy_files_named_in(Project *project, const char *source)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(source, &text, NULL, NULL))
        return;
    g_autoptr(GPtrArray) names = strings_matches("\"\\K[^\"\\\\\\n]{2,200}(?=\")", text);
    EACH (const char, name, names)
        tree_add_guess(project->tree, project->options->directory, name);
}

// Named after the first source, unless an input has that name.
static char *choose_place(const Project *project)
{
    g_autofree char *name = g_path_get_basename(((const Unit *)project->units->pdata[0])->path);
    char *extension = strrchr(name, '.');
    if (extension)
        *extension = '\0';
    g_autofree char *place = g_build_filename(project->directory, name, NULL);
    bool taken = g_file_test(place, G_FILE_TEST_IS_DIR) ||
                 (g_file_test(place, G_FILE_TEST_EXISTS) && !g_file_test(place, G_FILE_TEST_IS_EXECUTABLE));
    return g_strconcat(place, taken ? ".exe" : "", NULL);
}

bool project_learn_sources(Project *project, GError **error)
{
    const char *directory = project->options->directory;
    project->link = parse_user_command(project->options, error);
    if (!project->link)
        return false;
    add_units(project);
    g_autoptr(GPtrArray) dependencies = project_list_dependencies(project, project->units, "-MM", error);
    if (!dependencies)
        return false;
    project->root = choose_root(project, dependencies);
    if (tree_fits(project->tree, directory, small_directory) && !tree_add(project->tree, directory, error))
        return false;
    EACH (Unit, unit, project->units)
        if (!copy_unit(project, unit, dependencies->pdata[unit_index], error))
            return false;
    EACH (const Unit, unit, project->units)
        EACH (const char, file, (GPtrArray *)g_hash_table_lookup(project->unit_files, unit))
            if (files_below(project->root, tree_user_path(project->tree, file)))
                copy_files_named_in(project, file);
    flags_map_paths(project->link->flags, path_for_copy, project);
    move_into_copy(project, &project->link->directory);
    g_ptr_array_add(project->places, choose_place(project));
    return true;
}
