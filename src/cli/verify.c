// heddle verify: repeats the statistical test on the two executables that `tune` left, here and now. The user's tree
// only supplies the workloads' files, so it makes no difference whether the patch has been applied.
#include "cli/commands.h"

#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/process.h"
#include "base/progress.h"
#include "cli/print.h"
#include "cli/rebuild.h"
#include "cli/saved.h"
#include "model/loop_json.h"
#include "report/summary.h"
#include "trial/certify.h"

#include <stdio.h>
#include <stdlib.h>

static const Build *adopt(Project *project, const char *out, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(out, name, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return project_adopt(project, path, error);
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "%s is missing: run heddle tune again", path);
    return NULL;
}

// The test speaks for the tuned program, and so for neither version of a file that has been edited since.
static void note_edited_files(const json_t *result, const Project *project, GPtrArray *changes)
{
    const json_t *files = json_object_get(result, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *name, *before, *after;
        if (json_unpack(json_array_get(files, i), "{ss ss ss}", "path", &name, "sha256", &before, "patched_sha256",
                        &after) != 0)
            continue;
        g_autofree char *path = g_build_filename(project_root(project), name, NULL);
        g_autofree char *digest = files_sha256(path, NULL);
        if (g_strcmp0(digest, before) != 0 && g_strcmp0(digest, after) != 0)
            g_ptr_array_add(
                changes,
                g_strdup_printf("%s: edited; the test is of the program as it was tuned, unless you give --rebuild",
                                name));
    }
}

static void print_text(const Guarantee *guarantee, const GPtrArray *changes)
{
    g_autofree char *text = report_guarantee(guarantee);
    fputs(text, stdout);
    puts(changes->len ? "Changed since tuning:" : "The environment has not changed since tuning.");
    EACH (const char, change, changes)
        printf("  %s\n", change);
}

static void report(const Reference *reference, const Guarantee *guarantee, const GPtrArray *changes, const char *out,
                   bool as_json)
{
    json_auto_t *json = json_pack("{si so so so}", "format", RESULT_FORMAT, "guarantee", guarantee_json(guarantee),
                                  "changed", texts_json(changes), "reference", reference_json(reference));
    g_autofree char *path = g_build_filename(out, "verify.json", NULL);
    g_autofree char *text = json_dumps(json, RESULT_JSON_FLAGS);
    if (!files_write(path, text, -1, NULL))
        progress_warn("cannot write %s", path);
    progress_clear();
    if (as_json)
        cli_print_json(json);
    else
        print_text(guarantee, changes);
}

static bool check_nothing_to_build(const Options *options, GError **error)
{
    for (const char *const *name = ARGV("source", "build", "cc", "cflags", "libs"); *name; name++) {
        if (options_stated(options, *name)) {
            g_set_error(
                error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE,
                "verify takes sources and builds only with --rebuild; the results of tune are chosen with --out");
            return false;
        }
    }
    return true;
}

int cli_verify(const Options *options, GError **error)
{
    if (options->rebuild)
        return rebuild_verify(options, error) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (!check_nothing_to_build(options, error))
        return EXIT_FAILURE;
    g_autofree char *named = g_canonicalize_filename(options->out, options->directory), *out = saved_in_effect(named);
    json_auto_t *result = saved_load(out, error);
    g_autoptr(Options) reopened = result ? saved_options(result, out, options, error) : NULL;
    g_autoptr(Project) project = reopened ? project_open(reopened, error) : NULL;
    if (!project || !certify_check_options(project, error))
        return EXIT_FAILURE;
    const Build *original = adopt(project, out, "original", error);
    const Build *program = original ? adopt(project, out, "program", error) : NULL;
    g_autoptr(Reference) reference = program ? reference_record(project, original, error) : NULL;
    if (!reference)
        return EXIT_FAILURE;

    CertifyRequest request = {
        .has_races = json_is_true(json_object_get(result, "has_races")), .complete = true, .plan = 1};
    g_autoptr(Guarantee) guarantee = certify_run(reference, program, &request, error);
    if (!guarantee)
        return EXIT_FAILURE;
    const json_t *earlier = json_object_get(json_object_get(result, "guarantee"), "environment");
    g_autoptr(GPtrArray) changes = environment_changes(earlier, &guarantee->environment);
    note_edited_files(result, project, changes);
    report(reference, guarantee, changes, out, options->json);
    return guarantee->accepted ? EXIT_SUCCESS : EXIT_FAILURE;
}
