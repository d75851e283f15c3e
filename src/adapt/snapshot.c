#include "adapt/snapshot.h"

#include "adapt/route.h"
#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"
#include "model/loop_json.h"
#include "project/export.h"
#include "project/tree.h"
#include "store/objects.h"

#define SNAPSHOT_FORMAT 1

static bool copy_ir(Project *project, const char *staging, GError **error)
{
    const GPtrArray *bitcode = project_bitcode(project, error);
    if (!bitcode)
        return false;
    EACH (const char, path, bitcode) {
        g_autofree char *copy = g_strdup_printf("%s/ir/%u.bc", staging, path_index);
        if (!files_copy(path, copy, error))
            return false;
    }
    return true;
}

// The store and the prefix may lie in the project's directory.
static GPtrArray *list_own_files(const Store *store, const char *prefix, const char *name)
{
    GPtrArray *paths = strings_new();
    g_ptr_array_add(paths, files_real_path(store_home(store), NULL));
    if (prefix) {
        g_ptr_array_add(paths, launcher_path(prefix, name));
        g_ptr_array_add(paths, g_build_filename(prefix, "libexec", "heddle", NULL));
    }
    return paths;
}

static bool run_tar(const char *mode, const char *archive, const char *directory, const char *last, GError **error)
{
    Process tar = {.argv = ARGV("tar", mode, "--gzip", "--force-local", "--file", archive, last),
                   .directory = directory,
                   .environment = ARGV("TAR_OPTIONS")};
    g_autoptr(ProcessResult) result = process_run_checked(&tar, "tar, on the stored sources,", error);
    return result != NULL;
}

bool snapshot_take(Store *store, Project *project, const char *prefix, StoredProgram *program, GError **error)
{
    g_autofree char *staging = g_build_filename(project_scratch(project), "snapshot", NULL);
    g_autofree char *files = g_build_filename(staging, "files", NULL), *archive = g_strconcat(staging, ".tar.gz", NULL);
    g_autofree char *path = project_program_path(project);
    g_autoptr(GPtrArray) left_out = list_own_files(store, prefix, program->name);
    program->layout = json_pack("{si so so}", "format", SNAPSHOT_FORMAT, "root", text_json(project_root(project)),
                                "program", text_json(path));
    return project_export(project, files, left_out, error) && copy_ir(project, staging, error) &&
           run_tar("--create", archive, staging, ".", error) &&
           (program->snapshot = object_add(store, archive, NULL, error));
}

// A relative --scratch means a place in the user's tree, and not one in the snapshot.
static char *find_scratch(const StoredProgram *program, const Options *overrides, GError **error)
{
    g_autoptr(Options) options = options_from_json(program->options, overrides, error);
    if (!options)
        return NULL;
    return project_scratch_parent(overrides && overrides->scratch ? overrides : options);
}

Unpacked *snapshot_unpack(const Store *store, const StoredProgram *program, const Options *overrides, GError **error)
{
    const char *root = json_string_value(json_object_get(program->layout, "root"));
    if (json_integer_value(json_object_get(program->layout, "format")) != SNAPSHOT_FORMAT || !root ||
        object_size(store, program->snapshot) < 0) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "the store has no sources of %s that this heddle can read; install it again", program->name);
        return NULL;
    }
    g_autofree char *parent = find_scratch(program, overrides, error);
    Tree *tree = parent ? tree_new(parent, root, "", error) : NULL;
    if (!tree)
        return NULL;
    g_autoptr(Unpacked) unpacked = g_new0(Unpacked, 1);
    unpacked->tree = tree;
    g_autofree char *archive = object_path(store, program->snapshot);
    g_autofree char *files = g_build_filename(tree->scratch, "files", NULL);
    if (!run_tar("--extract", archive, tree->scratch, "--no-same-owner", error))
        return NULL;
    unpacked->options = project_relocate(program->options, root, files);
    unpacked->scratch = g_steal_pointer(&parent);
    return g_steal_pointer(&unpacked);
}

Options *unpacked_options(const Unpacked *unpacked, const json_t *saved, const Options *overrides, GError **error)
{
    g_autoptr(Options) options = options_from_json(saved, overrides, error);
    return options && options_set(options, "scratch", unpacked->scratch, error) ? g_steal_pointer(&options) : NULL;
}

void unpacked_free(Unpacked *unpacked)
{
    tree_free(unpacked->tree);
    json_decref(unpacked->options);
    g_free(unpacked->scratch);
    g_free(unpacked);
}
