#include "cli/delivery.h"

#include "base/error.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/strings.h"
#include "cli/saved.h"
#include "model/loop_json.h"
#include "report/page.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

#define BUILD_SCRIPT "heddle-build.sh"
#define SCRIPT_START "#!/bin/sh\n# Builds the tuned program from the patched source. Run it where heddle ran.\nset -e\n"

// result.json vouches for the others, so it comes last.
const char *const delivery_files[] = {"program", "original", "heddle.patch", "report.html", "result.json", NULL};

static bool fail_to_write(const char *path, int number, GError **error)
{
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot write the results to %s: %s; choose another --out",
                path, g_strerror(number));
    return false;
}

// Where heddle has delivered nothing yet, files of these names are the user's own.
static bool check_unclaimed(const char *out, GError **error)
{
    json_auto_t *earlier = saved_load(out, NULL);
    g_autofree char *patch = g_build_filename(out, "heddle.patch", NULL);
    if (earlier || g_file_test(patch, G_FILE_TEST_EXISTS))
        return true;
    for (const char *const *name = ARGV("program", "original", "result.json", "verify.json"); *name; name++) {
        g_autofree char *path = g_build_filename(out, *name, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return fail_to_write(path, EEXIST, error);
    }
    return true;
}

bool delivery_check(const char *out, GError **error)
{
    g_autofree char *existing = g_strdup(out);
    while (!g_file_test(existing, G_FILE_TEST_EXISTS)) {
        g_autofree char *child = existing;
        existing = g_path_get_dirname(child);
    }
    if (!g_file_test(existing, G_FILE_TEST_IS_DIR))
        return fail_to_write(out, ENOTDIR, error);
    for (gsize i = 0; delivery_files[i]; i++) {
        g_autofree char *path = g_build_filename(out, delivery_files[i], NULL);
        if (g_file_test(path, G_FILE_TEST_IS_DIR))
            return fail_to_write(path, EISDIR, error);
    }
    return g_access(existing, W_OK | X_OK) == 0 ? check_unclaimed(out, error) : fail_to_write(out, errno, error);
}

static bool stage_results(const char *staging, const Tuning *tuning, const char *name, GError **error)
{
    g_autoptr(Listing) listing = listing_new(tuning->result->root, project_options(tuning->survey->project)->directory);
    json_auto_t *json = result_json(tuning->result);
    g_autofree char *program = g_build_filename(staging, "program", NULL);
    g_autofree char *original = g_build_filename(staging, "original", NULL);
    g_autofree char *patch = g_build_filename(staging, "heddle.patch", NULL);
    g_autofree char *report = g_build_filename(staging, "report.html", NULL);
    g_autofree char *page = report_page(tuning->result, listing, name);
    return files_copy(tuning_program(tuning), program, error) && files_copy(tuning_original(tuning), original, error) &&
           files_write_bytes(patch, tuning->result->patch, error) && files_write(report, page, -1, error) &&
           saved_write(json, staging, error);
}

// Moves those of `names` that `from` has. If one fails, the others are moved back.
static bool move_all(const char *const *names, const char *from, const char *to, GError **error)
{
    if (!*names)
        return true;
    g_autofree char *source = g_build_filename(from, *names, NULL), *target = g_build_filename(to, *names, NULL);
    bool moved = g_rename(source, target) == 0;
    if (!moved && errno != ENOENT)
        return fail_to_write(target, errno, error);
    if (move_all(names + 1, from, to, error))
        return true;
    if (moved)
        g_rename(target, source);
    return false;
}

static bool move_results(const char *staging, const char *out, GError **error)
{
    // A verification or a subset of the earlier result says nothing about this one.
    g_autoptr(GPtrArray) names = strings_new();
    strings_add_all(names, ARGV("verify.json", SAVED_SUBSET, BUILD_SCRIPT));
    strings_add_all(names, delivery_files);
    g_autofree char *earlier = g_build_filename(staging, "earlier", NULL);
    if (!files_make_directory(earlier, error) || !move_all(strings_vector(names), out, earlier, error))
        return false;
    if (move_all(strings_vector(names), staging, out, error))
        return true;
    move_all(strings_vector(names), earlier, out, NULL);
    return false;
}

// Only a plan with build settings has one.
static bool write_build_script(const char *staging, const Result *result, GError **error)
{
    g_autofree char *path = g_build_filename(staging, BUILD_SCRIPT, NULL);
    if (!result->build_commands->len)
        return true;
    g_autofree char *commands = g_strjoinv("\n", (GStrv)strings_vector(result->build_commands));
    g_autofree char *text = g_strconcat(SCRIPT_START, commands, "\n", NULL);
    return files_write_script(path, text, error);
}

// Whether the patch that is kept in `folder` may lie under that of `result`, and so be needed once that is taken back.
static bool is_still_needed(const char *folder, const json_t *result)
{
    json_auto_t *kept = saved_load(folder, NULL);
    return kept && !json_equal(json_object_get(kept, "files"), json_object_get(result, "files")) &&
           saved_file_unlike(kept, folder, SAVED_UNPATCHED);
}

// The first of heddle-applied, heddle-applied-2 and so on that can take `result`.
static char *choose_applied_folder(const char *out, const json_t *result)
{
    for (unsigned number = 1;; number++) {
        g_autofree char *name = saved_applied_name(number);
        g_autofree char *folder = g_build_filename(out, name, NULL);
        if (!is_still_needed(folder, result))
            return g_steal_pointer(&name);
    }
}

// New results must not take away the only way back from a patch that is in the user's files.
static bool keep_applied(const char *out, const char *name, GError **error)
{
    g_autofree char *in_effect = saved_in_effect(out);
    json_auto_t *earlier = saved_load(in_effect, NULL);
    if (!earlier || !saved_is_applied(earlier, in_effect))
        return true;
    g_autofree char *folder = choose_applied_folder(out, earlier), *kept = g_build_filename(out, folder, NULL);
    if (!saved_copy(in_effect, kept, error))
        return false;
    g_autofree char *typed = g_build_filename(name, folder, NULL), *word = strings_quote(typed);
    progress_warn("an earlier patch is in your files; `heddle apply --reverse --out %s` takes it back", word);
    return true;
}

bool delivery_write(const char *out, const char *name, const Tuning *tuning, GError **error)
{
    g_autofree char *staging = g_build_filename(out, ".staging-XXXXXX", NULL);
    if (!files_make_directory(out, error))
        return false;
    if (!g_mkdtemp(staging))
        return fail_to_write(out, errno, error);
    bool done = stage_results(staging, tuning, name, error) && write_build_script(staging, tuning->result, error) &&
                keep_applied(out, name, error) && move_results(staging, out, error);
    files_remove(staging);
    return done;
}
