#include "project/places.h"

#include "base/each.h"
#include "base/files.h"
#include "base/strings.h"
#include "project/internal.h"

// A larger file is data, and is not searched for the names of others.
enum { LARGEST_SEARCHED = 256 << 10 };

#define PATH_TEXT "/[\\w.+\\x80-\\xff-][\\w./+\\x80-\\xff-]*"
#define ABSOLUTE_PATH "(?:(?<![\\w.)}/*<])|(?<=-[IL]))" PATH_TEXT
// In prose a directory's name means little. In a string, a flag or a setting it may be used.
#define USED_PATH "(?:[\"'=]\\s*|-[IL])\\K" PATH_TEXT

typedef struct {
    Project *project;
    Places *places;
} Finder;

static GHashTable *set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static bool is_copied(const Finder *finder, const char *path)
{
    g_autofree char *prefix = g_strdup(path);
    while (!g_hash_table_contains(finder->places->copied, prefix)) {
        char *slash = strrchr(prefix, '/');
        if (!slash)
            return false;
        *slash = '\0';
    }
    return true;
}

// Leaves out what is counted as copied, the directories around the project and around heddle's own scratch, which
// change all the time, and the kernel's files.
static void add_to(const Finder *finder, GHashTable *set, const char *name, const char *directory)
{
    const char *scratch = finder->project->tree->scratch;
    g_autofree char *path = g_canonicalize_filename(name, directory);
    bool around = files_below(path, finder->project->options->directory) || files_below(path, scratch);
    bool kernel = files_below("/proc", path) || files_below("/sys", path) || files_below("/dev", path);
    if (!around && !kernel && !files_below(scratch, path) && !is_copied(finder, path))
        g_hash_table_add(set, g_steal_pointer(&path));
}

static void add_name(const Finder *finder, const char *name, const char *directory)
{
    g_autofree char *path = g_canonicalize_filename(name, directory);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        add_to(finder, finder->places->in_place, path, NULL);
    else if (g_path_is_absolute(name))
        add_to(finder, finder->places->sought, path, NULL);
}

static void add_mentioned_files(const Finder *finder, const char *text)
{
    g_autoptr(GPtrArray) paths = strings_matches(ABSOLUTE_PATH, text);
    EACH (const char, path, paths)
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            add_name(finder, path, "/");
}

static WalkStep search_entry(const char *path, const struct stat *status, void *data)
{
    const Finder *finder = data;
    g_autofree char *text = NULL, *link = S_ISLNK(status->st_mode) ? g_file_read_link(path, NULL) : NULL;
    if (link && g_path_is_absolute(link))
        add_name(finder, link, "/");
    if (!S_ISREG(status->st_mode) || status->st_size > LARGEST_SEARCHED || g_str_has_suffix(path, "/heddle.ini") ||
        !g_file_get_contents(path, &text, NULL, NULL))
        return WALK_ON;
    add_mentioned_files(finder, text);
    g_autoptr(GPtrArray) used = strings_matches(USED_PATH, text);
    EACH (const char, name, used)
        add_name(finder, name, "/");
    return WALK_ON;
}

static void add_program(const Finder *finder, const char *name)
{
    g_autofree char *path = g_find_program_in_path(name);
    if (path)
        add_name(finder, path, NULL);
}

static void add_named_by(const Finder *finder, const char *value)
{
    const char *directory = finder->project->options->directory;
    g_autoptr(GPtrArray) words = strings_new();
    strings_split(words, value, "", NULL);
    strings_add(words, value);
    EACH (const char, word, words) {
        add_program(finder, word);
        add_name(finder, word, directory);
        g_auto(GStrv) parts = g_regex_split_simple(TREE_NAME_SEPARATORS "|[%*?].*", word, G_REGEX_RAW, 0);
        for (GStrv part = parts; *part; part++)
            add_name(finder, *part, directory);
    }
}

static void add_named_by_options(const Finder *finder)
{
    json_auto_t *given = options_to_json(finder->project->options);
    json_object_del(given, "out");
    json_object_del(given, "scratch");
    const char *name;
    json_t *values;
    json_object_foreach(given, name, values)
    {
        for (size_t i = 0; i < json_array_size(values); i++)
            add_named_by(finder, json_string_value(json_array_get(values, i)));
    }
}

// A header that appeared beside a source file would hide the one that it includes now.
static void add_hiding_places(const Finder *finder, const Unit *unit)
{
    const char *own = tree_user_path(finder->project->tree, unit->path);
    g_autofree char *directory = own ? g_path_get_dirname(own) : NULL;
    if (!own || is_copied(finder, directory))
        return;
    EACH (const char, file, project_unit_files(finder->project, unit)) {
        g_autofree char *name = g_path_get_basename(file);
        add_to(finder, finder->places->in_place, name, directory);
    }
}

static bool add_headers(const Finder *finder, GError **error)
{
    const Project *project = finder->project;
    g_autoptr(GPtrArray) lists = project_list_dependencies(project, project->units, "-M", error);
    if (!lists)
        return false;
    EACH (const Unit, unit, project->units) {
        EACH (const char, spelling, (GPtrArray *)lists->pdata[unit_index])
            add_to(finder, finder->places->in_place, spelling, unit->directory);
        add_hiding_places(finder, unit);
    }
    return true;
}

// Adds the files that a command prints, whether or not it succeeds, and the directories that it lists one a line.
static bool add_printed(const Finder *finder, const char *const *argv, GError **error)
{
    const Project *project = finder->project;
    Process process = {
        .argv = argv, .directory = project->link->directory, .environment = strings_vector(project->environment)};
    g_autoptr(ProcessResult) result = process_run(&process, error);
    if (!result)
        return false;
    add_program(finder, argv[0]);
    add_mentioned_files(finder, result->out->str);
    add_mentioned_files(finder, result->err->str);
    g_autoptr(GPtrArray) directories = strings_matches("(?m)^ \\K/\\S+$", result->err->str);
    EACH (const char, directory, directories)
        add_to(finder, finder->places->searched, directory, NULL);
    return true;
}

// A driver's -v names the programs behind it, and where it looks for headers. A link without objects fails, but
// lists the libraries first.
static bool add_toolchain(const Finder *finder, GError **error)
{
    Project *project = finder->project;
    g_autoptr(GHashTable) asked = set_new();
    EACH (const Unit, unit, project->units) {
        const char *const *argv = ARGV(unit->compiler, "-v", "-E", "-x", unit_language_name(unit), "/dev/null");
        if (g_hash_table_add(asked, g_strjoinv(" ", (GStrv)argv)) && !add_printed(finder, argv, error))
            return false;
    }
    g_autofree char *output = g_build_filename(project->tree->scratch, "listed", NULL);
    g_autoptr(GPtrArray) link = strings_new();
    strings_add_all(link, ARGV(project->link->compiler, "-o", output, "-Wl,--trace", "-fopenmp"));
    strings_extend(link, project->link->flags);
    project->dirty = true; // the user's flags may ask the linker for a map
    return add_printed(finder, strings_vector(link), error) &&
           add_printed(finder, ARGV("ldd", project->original->executable), error);
}

static void add_tools(const Finder *finder)
{
    g_autofree char *executable = files_own_executable(), *resources = files_resource(".", NULL);
    add_name(finder, executable, NULL);
    if (resources)
        add_name(finder, resources, NULL);
    add_program(finder, HEDDLE_CLANG);
    g_auto(GStrv) directories = g_strsplit(g_getenv("PATH") ? g_getenv("PATH") : "", ":", -1);
    for (GStrv directory = directories; *directory; directory++)
        add_to(finder, finder->places->searched, *directory, NULL);
}

Places *places_find(Project *project, GError **error)
{
    g_autoptr(Places) places = g_memdup2(&(Places){set_new(), set_new(), set_new(), set_new()}, sizeof(Places));
    Finder finder = {project, places};
    strings_sort(project->tree->added); // a directory before what lies in it
    EACH (const char, path, project->tree->added)
        if (!is_copied(&finder, path))
            g_hash_table_add(places->copied, g_strdup(path));
    EACH (const char, path, project->tree->sought)
        add_to(&finder, places->sought, path, NULL);
    if (!add_headers(&finder, error) || !add_toolchain(&finder, error))
        return NULL;
    add_tools(&finder);
    add_named_by_options(&finder);
    files_walk(project->tree->saved, search_entry, &finder);
    return g_steal_pointer(&places);
}

void places_free(Places *places)
{
    g_hash_table_unref(places->copied);
    g_hash_table_unref(places->sought);
    g_hash_table_unref(places->in_place);
    g_hash_table_unref(places->searched);
    g_free(places);
}
