#include "cli/saved.h"

#include "base/error.h"
#include "base/files.h"
#include "model/loop_json.h"

#include <string.h>

static bool is_absolute(const json_t *path)
{
    return json_is_string(path) && g_path_is_absolute(json_string_value(path));
}

json_t *saved_load(const char *out, GError **error)
{
    g_autofree char *path = g_build_filename(out, "result.json", NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "there is no result in %s: run heddle tune first, or name its directory with --out", out);
        return NULL;
    }
    json_auto_t *result = json_load_file(path, 0, NULL);
    if (!is_absolute(json_object_get(result, "root"))) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "result.json is damaged: run heddle tune again");
        return NULL;
    }
    return json_incref(result);
}

bool saved_write(const json_t *result, const char *out, GError **error)
{
    g_autofree char *path = g_build_filename(out, "result.json", NULL);
    g_autofree char *text = json_dumps(result, RESULT_JSON_FLAGS), *line = g_strconcat(text, "\n", NULL);
    return files_write(path, line, -1, error);
}

static bool holds_changed_files(const char *root, const json_t *result)
{
    const json_t *entries = json_object_get(result, "files");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const char *name = json_string_value(json_object_get(json_array_get(entries, i), "path"));
        g_autofree char *path = name ? g_build_filename(root, name, NULL) : NULL;
        if (path && !g_file_test(path, G_FILE_TEST_EXISTS))
            return false;
    }
    return true;
}

// Where `path`, an absolute one from `result`, is now.
static char *relocate(const json_t *result, const char *out, const char *path)
{
    const char *root = json_string_value(json_object_get(result, "root"));
    const json_t *options = json_object_get(result, "options"), *directory = json_object_get(options, "directory");
    const char *name = json_string_value(json_array_get(json_object_get(options, "out"), 0));
    if (!is_absolute(directory))
        return g_strdup(path);
    g_autofree char *old_out = g_canonicalize_filename(name ? name : "heddle-out", json_string_value(directory));
    const char *out_inside = files_below(root, old_out), *path_inside = files_below(root, path);
    if (!out_inside || !path_inside)
        return g_strdup(path);
    g_autofree char *suffix = g_strconcat(*out_inside ? "/" : "", out_inside, NULL);
    if (!g_str_has_suffix(out, suffix))
        return g_strdup(path);
    g_autofree char *new_root = g_strndup(out, strlen(out) - strlen(suffix));
    return holds_changed_files(new_root, result) ? g_build_filename(new_root, path_inside, NULL) : g_strdup(path);
}

char *saved_root(const json_t *result, const char *out)
{
    return relocate(result, out, json_string_value(json_object_get(result, "root")));
}

Options *saved_options(const json_t *result, const char *out, const Options *overrides, GError **error)
{
    json_auto_t *saved = json_deep_copy(json_object_get(result, "options"));
    const char *directory = json_string_value(json_object_get(saved, "directory"));
    if (directory) {
        g_autofree char *moved = relocate(result, out, directory);
        json_object_set_new(saved, "directory", text_json(moved));
    }
    return options_from_json(saved, overrides, error);
}

bool saved_copy(const char *from, const char *to, GError **error)
{
    json_auto_t *result = saved_load(from, error);
    if (!result)
        return false;
    // Results find their project by their own place in it.
    json_t *options = json_object_get(result, "options"), *directory = json_object_get(options, "directory");
    if (is_absolute(directory)) {
        g_autofree char *moved = relocate(result, from, json_string_value(directory));
        g_autofree char *root = saved_root(result, from), *name = files_relative(moved, to);
        json_object_set_new(result, "root", text_json(root));
        json_object_set_new(options, "directory", text_json(moved));
        json_object_set_new(options, "out", json_pack("[o]", text_json(name)));
    }
    g_autofree char *patch = g_build_filename(from, "heddle.patch", NULL);
    g_autofree char *copy = g_build_filename(to, "heddle.patch", NULL);
    return files_copy(patch, copy, error) && saved_write(result, to, error);
}

const char *saved_file_unlike(const json_t *result, const char *out, SavedVersion version)
{
    g_autofree char *root = saved_root(result, out);
    const json_t *files = json_object_get(result, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *name = "", *wanted = "";
        json_unpack(json_array_get(files, i), "{s:s, s:s}", "path", &name,
                    version == SAVED_PATCHED ? "patched_sha256" : "sha256", &wanted);
        g_autofree char *path = g_build_filename(root, name, NULL), *digest = files_sha256(path, NULL);
        if (g_strcmp0(digest, wanted) != 0)
            return name;
    }
    return NULL;
}

bool saved_is_applied(const json_t *result, const char *out)
{
    return json_array_size(json_object_get(result, "files")) > 0 && !saved_file_unlike(result, out, SAVED_PATCHED);
}

char *saved_in_effect(const char *out)
{
    g_autofree char *subset = g_build_filename(out, SAVED_SUBSET, NULL);
    json_auto_t *whole = saved_load(out, NULL), *part = saved_load(subset, NULL);
    bool partial = whole && part && saved_is_applied(part, subset) && !saved_is_applied(whole, out);
    return g_strdup(partial ? subset : out);
}

char *saved_applied_name(unsigned number)
{
    return number == 1 ? g_strdup("heddle-applied") : g_strdup_printf("heddle-applied-%u", number);
}
