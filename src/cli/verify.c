// heddle verify: repeats the statistical test on the two executables that `tune` left, here and now. The user's tree
// only supplies the workloads' files, so it makes no difference whether the patch has been applied.
#include "cli/commands.h"

#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/progress.h"
#include "cli/saved.h"
#include "model/loop_json.h"
#include "trial/certify.h"

#include <stdio.h>
#include <stdlib.h>

static Options *reopen_options(const json_t *result, const char *out, const Options *overrides, GError **error)
{
    json_auto_t *saved = json_deep_copy(json_object_get(result, "options"));
    const char *directory = json_string_value(json_object_get(saved, "directory"));
    if (directory) {
        g_autofree char *moved = saved_relocate(result, out, directory);
        json_object_set_new(saved, "directory", text_json(moved));
    }
    return options_from_json(saved, overrides, error);
}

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
            g_ptr_array_add(changes, g_strdup_printf("%s: edited; the test is of the program as it was tuned", name));
    }
}

static void print_text(const Guarantee *guarantee, const GPtrArray *changes)
{
    g_autofree char *sentence = guarantee_sentence(guarantee);
    printf("%s%s\n", guarantee->accepted ? "Accepted: " : "", sentence);
    if (guarantee->accepted) {
        Spread seconds = guarantee_seconds(guarantee), distortion = guarantee_distortion(guarantee);
        printf("Time: mean %.3g s, variance %.2g, from %.3g to %.3g s.\n", seconds.mean, seconds.variance,
               seconds.least, seconds.most);
        printf("Distortion: mean %.2g, variance %.2g, from %.2g to %.2g.\n", distortion.mean, distortion.variance,
               distortion.least, distortion.most);
    }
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
    if (json_dump_file(json, path, RESULT_JSON_FLAGS) != 0)
        progress_warn("cannot write %s", path);
    progress_clear();
    if (as_json) {
        json_dumpf(json, stdout, RESULT_JSON_FLAGS);
        putchar('\n');
    } else {
        print_text(guarantee, changes);
    }
}

int cli_verify(const Options *options, GError **error)
{
    g_autofree char *out = g_canonicalize_filename(options->out, options->directory);
    json_auto_t *result = saved_load(out, error);
    g_autoptr(Options) reopened = result ? reopen_options(result, out, options, error) : NULL;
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
