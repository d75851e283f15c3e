// heddle apply: patches copies of the user's files, checks them against result.json, and only then writes.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/process.h"
#include "base/progress.h"
#include "base/strings.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/saved.h"
#include "cli/subset.h"

typedef struct {
    const char *name;   // relative to the root; this and the digests are borrowed from result.json
    const char *before; // SHA-256
    const char *after;
    char *path;
    GBytes *current;
    GBytes *wanted;
} Change;

static void change_free(void *data)
{
    Change *change = data;
    g_free(change->path);
    g_bytes_unref(change->current);
    g_bytes_unref(change->wanted);
    g_free(change);
}

static bool has_digest(GBytes *contents, const char *expected)
{
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, contents);
    return g_str_equal(digest, expected);
}

static void *damaged(GError **error)
{
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "result.json is damaged: run heddle tune again");
    return NULL;
}

static bool stays_inside(const char *name)
{
    g_autofree char *path = g_canonicalize_filename(name, "/root-of-project");
    return !g_path_is_absolute(name) && files_below("/root-of-project", path);
}

static GPtrArray *read_changes(const json_t *result, const char *root, bool reverse, GError **error)
{
    g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(change_free);
    const json_t *files = json_object_get(result, "files");
    if (!json_is_array(files))
        return damaged(error);
    for (size_t i = 0; i < json_array_size(files); i++) {
        Change *change = g_new0(Change, 1);
        g_ptr_array_add(changes, change);
        if (json_unpack(json_array_get(files, i), "{s:s, s:s, s:s}", "path", &change->name, "sha256",
                        reverse ? &change->after : &change->before, "patched_sha256",
                        reverse ? &change->before : &change->after) != 0 ||
            !stays_inside(change->name))
            return damaged(error);
        change->path = files_real_path(change->name, root); // so that a link stays a link
        change->current = files_read(change->path, error);
        if (!change->current)
            return NULL;
    }
    return g_steal_pointer(&changes);
}

static bool is_done(const GPtrArray *changes)
{
    EACH (const Change, change, changes)
        if (!has_digest(change->current, change->after))
            return false;
    return true;
}

static bool check_files(const GPtrArray *changes, bool reverse, GError **error)
{
    EACH (const Change, change, changes) {
        if (!has_digest(change->current, change->before)) {
            g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "%s has changed since %s, so no file was touched. %s",
                        change->name, reverse ? "the patch was applied" : "heddle tuned it",
                        reverse ? "Undo that change first, or try patch -R -p1." : "Run heddle tune again.");
            return false;
        }
        if (access(change->path, W_OK) != 0) {
            g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "%s is read-only, so no file was touched",
                        change->name);
            return false;
        }
    }
    return true;
}

static bool patch_copies(const GPtrArray *changes, const char *patch, bool reverse, const char *scratch, GError **error)
{
    EACH (const Change, change, changes) {
        g_autofree char *copy = g_build_filename(scratch, change->name, NULL);
        if (!files_write_bytes(copy, change->current, error))
            return false;
    }
    Process process = {
        .argv = ARGV("patch", "-p1", "--binary", "--force", "--fuzz=0", "-i", patch, reverse ? "-R" : "-N"),
        .directory = scratch,
    };
    g_autoptr(ProcessResult) result = process_run_checked(&process, "applying heddle.patch", error);
    if (!result)
        return false;
    EACH (Change, change, changes) {
        g_autofree char *copy = g_build_filename(scratch, change->name, NULL);
        change->wanted = files_read(copy, error);
        if (!change->wanted)
            return false;
        if (!has_digest(change->wanted, change->after)) {
            g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                        "heddle.patch is not the patch that was verified, so no file was touched. If you edited it, "
                        "apply it with patch -p1.");
            return false;
        }
    }
    return true;
}

static bool write_all_or_none(const GPtrArray *changes, GError **error)
{
    EACH (const Change, change, changes) {
        if (files_write_bytes(change->path, change->wanted, error))
            continue;
        for (guint i = 0; i < change_index; i++) {
            const Change *written = changes->pdata[i];
            files_write_bytes(written->path, written->current, NULL);
        }
        return false;
    }
    return true;
}

static bool apply_changes(const GPtrArray *changes, const char *out, bool reverse, GError **error)
{
    g_autofree char *patch = g_build_filename(out, "heddle.patch", NULL);
    g_autofree char *scratch = check_files(changes, reverse, error) ? g_dir_make_tmp("heddle-XXXXXX", error) : NULL;
    if (!scratch)
        return false;
    bool patched = patch_copies(changes, patch, reverse, scratch, error);
    files_remove(scratch);
    return patched && write_all_or_none(changes, error);
}

static void print_json(const GPtrArray *changes, const char *root, bool reverse, bool changed)
{
    json_t *names = json_array();
    EACH (const Change, change, changes)
        json_array_append_new(names, json_string(change->name));
    json_auto_t *json = json_pack("{s:i, s:s, s:o, s:b, s:b}", "format", 1, "root", root, "files", names, "reverse",
                                  reverse, "changed", changed);
    cli_print_json(json);
}

static void print_text(const GPtrArray *changes, bool reverse, bool changed)
{
    if (changes->len == 0)
        puts("The patch is empty: there is nothing to change.");
    else if (!changed)
        puts(reverse ? "The patch is not applied: there is nothing to take back." : "The patch is already applied.");
    else
        EACH (const Change, change, changes)
            printf("%s %s\n", reverse ? "Restored" : "Patched", change->path);
}

static void point_to_earlier_patch(const Options *options)
{
    for (unsigned number = 1;; number++) {
        g_autofree char *name = saved_applied_name(number), *typed = g_build_filename(options->out, name, NULL);
        g_autofree char *folder = g_canonicalize_filename(typed, options->directory), *word = strings_quote(typed);
        json_auto_t *earlier = saved_load(folder, NULL);
        if (!earlier)
            return;
        if (saved_is_applied(earlier, folder))
            progress_warn("an earlier patch is still in your files; `heddle apply --reverse --out %s` takes it back",
                          word);
    }
}

// The change to the file that a FILE:LINE names, or NULL.
static const Change *change_at(const GPtrArray *changes, const char *place)
{
    EACH (const Change, change, changes) {
        g_autofree char *name = g_path_get_basename(change->name), *start = g_strconcat(name, ":", NULL);
        if (place && strstr(place, start))
            return change;
    }
    return NULL;
}

// A line that now starts another loop would be skipped, forced or vouched for in its place.
static void warn_of_moved_lines(const json_t *result, const GPtrArray *changes)
{
    for (const char *const *option = ARGV("assume", "force", "skip", "only"); *option; option++) {
        const json_t *places = json_object_get(json_object_get(result, "options"), *option);
        for (size_t i = 0; i < json_array_size(places); i++) {
            const char *place = json_string_value(json_array_get(places, i));
            const Change *change = change_at(changes, place);
            if (!change)
                continue;
            progress_warn("the patch moved the lines of %s; check `%s %s` and the like before you use them again",
                          change->name, *option, place);
            return;
        }
    }
}

// The directory of the whole result, or of a subset.
static char *choose_results(const Options *options, GError **error)
{
    g_autofree char *out = g_canonicalize_filename(options->out, options->directory), *in_effect = saved_in_effect(out);
    if (options->reverse && (options_stated(options, "only") || options_stated(options, "skip"))) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE,
                    "--reverse takes back all that was applied; then apply again with --only or --skip");
        return NULL;
    }
    g_autofree char *chosen = options->reverse ? g_strdup(in_effect) : subset_prepare(options, out, error);
    if (g_strcmp0(chosen, out) == 0 && !g_str_equal(in_effect, out)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "a part of the patch is applied: take it back first, with heddle apply --reverse");
        return NULL;
    }
    return g_steal_pointer(&chosen);
}

int cli_apply(const Options *options, GError **error)
{
    g_autofree char *out = choose_results(options, error);
    json_auto_t *result = out ? saved_load(out, error) : NULL;
    if (!result)
        return EXIT_FAILURE;
    g_autofree char *root = saved_root(result, out);
    g_autoptr(GPtrArray) changes = read_changes(result, root, options->reverse, error);
    if (!changes)
        return EXIT_FAILURE;
    bool needed = !is_done(changes);
    if (needed && !apply_changes(changes, out, options->reverse, error))
        return EXIT_FAILURE;
    if (options->json)
        print_json(changes, root, options->reverse, needed);
    else
        print_text(changes, options->reverse, needed);
    if (options->reverse)
        point_to_earlier_patch(options);
    else if (needed)
        warn_of_moved_lines(result, changes);
    return EXIT_SUCCESS;
}
