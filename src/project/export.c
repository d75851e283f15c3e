#include "project/export.h"

#include "base/each.h"
#include "base/files.h"
#include "base/strings.h"
#include "project/internal.h"

#include <gio/gio.h>

typedef struct {
    Tree from, to;
    const GPtrArray *left_out;
    GError **error;
} Export;

static bool export_link(const Export *export, const char *path, const char *copy)
{
    g_autofree char *target = g_file_read_link(path, export->error);
    g_autoptr(GFile) link = g_file_new_for_path(copy);
    return target && g_file_make_symbolic_link(link, target, NULL, export->error);
}

// What the user's tree lacks, the build made. What it has in another state, the build changed.
static WalkStep export_entry(const char *path, const struct stat *status, void *data)
{
    const Export *export = data;
    const char *user_path = tree_user_path(&export->from, path);
    struct stat users;
    if (stat(user_path, &users) != 0 || strings_contain(export->left_out, user_path))
        return WALK_SKIP;
    g_autofree char *copy = tree_path(&export->to, user_path);
    bool ok = true;
    if (S_ISDIR(status->st_mode))
        ok = files_make_directory(copy, export->error);
    else if (S_ISLNK(status->st_mode))
        ok = export_link(export, path, copy);
    else if (S_ISREG(users.st_mode))
        ok = files_copy(user_path, copy, export->error);
    return ok ? WALK_ON : WALK_STOP;
}

// A project uses these where they are. Those that are named by relative paths would not be found from the mirror.
static bool export_tools(const Options *options, Tree *tree, GError **error)
{
    const char *const texts[] = {options->cc,    options->cflags,      options->libs,
                                 options->check, options->trace_build, options->with};
    g_autoptr(GPtrArray) words = strings_new();
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        strings_split(words, texts[i] ? texts[i] : "", "", NULL);
    EACH (const char, command, options->trace_run)
        strings_split(words, command, "", NULL);
    strings_extend(words, options->sources);
    EACH (const char, word, words) {
        g_auto(GStrv) parts = g_regex_split_simple("^-[A-Za-z]|[=,<]", word, G_REGEX_RAW, 0);
        for (GStrv part = parts; *part; part++) {
            g_autofree char *path = g_canonicalize_filename(*part, options->directory);
            if (g_file_test(path, G_FILE_TEST_EXISTS))
                tree_add_guess(tree, options->directory, *part);
        }
    }
    g_autofree char *input = options->input ? g_canonicalize_filename(options->input, options->directory) : NULL;
    return !input || tree_add(tree, input, error);
}

bool project_export(const Project *project, const char *mirror, const GPtrArray *left_out, GError **error)
{
    Export export = {
        .from = {.mirror = project->tree->saved}, .to = *project->tree, .left_out = left_out, .error = error};
    export.to.mirror = (char *)mirror;
    return files_make_directory(mirror, error) && files_walk(project->tree->saved, export_entry, &export) &&
           export_tools(project->options, &export.to, error);
}

typedef struct {
    Tree tree;
    const char *directory, *root;
} Relocation;

static char *move_file(const Relocation *to, const char *path)
{
    g_autofree char *copy = tree_path(&to->tree, path);
    return g_path_is_absolute(path) && g_file_test(copy, G_FILE_TEST_EXISTS) ? g_steal_pointer(&copy) : g_strdup(path);
}

static char *move_command(const Relocation *to, const char *command)
{
    return tree_redirect(&to->tree, command, to->directory);
}

static char *move_headers(const char *flag, const char *path, const void *data)
{
    const Relocation *to = data;
    g_autofree char *canonical = g_canonicalize_filename(path, to->directory);
    bool in_place = !flag || g_strv_contains(ARGV("-L", "-isystem", "-idirafter"), flag);
    return !in_place && files_below(to->root, canonical) ? move_file(to, path) : g_strdup(path);
}

static char *move_flags(const Relocation *to, const char *flags)
{
    g_autoptr(GPtrArray) words = strings_new();
    strings_add(words, "cc");
    strings_split(words, flags, "", NULL);
    if (!strchr(flags, '/'))
        return g_strdup(flags);
    g_autoptr(Invocation) command = invocation_parse(to->directory, words);
    flags_map_paths(command->flags, move_headers, to);
    GString *text = g_string_new(NULL);
    EACH (const char, word, command->flags) {
        g_autofree char *quoted = g_shell_quote(word);
        g_string_append_printf(text, " %s", quoted);
    }
    return g_string_free(text, FALSE);
}

json_t *project_relocate(const json_t *saved, const char *root, const char *mirror)
{
    static const struct {
        const char *option;
        char *(*move)(const Relocation *to, const char *value);
    } rules[] = {{"source", move_file},   {"stdin", move_file},         {"cflags", move_flags},
                 {"args", move_command},  {"run", move_command},        {"trace-run", move_command},
                 {"build", move_command}, {"trace-build", move_command}};
    json_t *moved = json_deep_copy(saved);
    Relocation to = {{.mirror = (char *)mirror}, json_string_value(json_object_get(saved, "directory")), root};
    if (!to.directory)
        return moved;
    for (gsize i = 0; i < G_N_ELEMENTS(rules); i++) {
        json_t *values = json_object_get(moved, rules[i].option);
        for (size_t k = 0; json_is_string(json_array_get(values, k)); k++) {
            g_autofree char *value = rules[i].move(&to, json_string_value(json_array_get(values, k)));
            json_array_set_new(values, k, json_string(value));
        }
    }
    g_autofree char *directory = tree_path(&to.tree, to.directory);
    json_object_set_new(moved, "directory", json_string(directory));
    return moved;
}

char *project_program_path(const Project *project)
{
    g_autofree char *path = files_relative(project->directory, project->places->pdata[0]);
    return g_build_filename(".", path, NULL);
}
