// An object's or an executable's name is a digest of all that went into it, and that is the cache.
// A variant compiles in a twin of the scratch copy, so that several can compile at once under the same file names.
#include "project/build.h"

#include <unistd.h>

#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"
#include "project/internal.h"

// One command. `argv` lacks the output.
typedef struct {
    GPtrArray *argv;
    char *directory;
    char *output;
    char *what;
    GError *failure;
} Step;

static void step_free(void *data)
{
    Step *step = data;
    g_ptr_array_unref(step->argv);
    g_free(step->directory);
    g_free(step->output);
    g_free(step->what);
    g_clear_error(&step->failure);
    g_free(step);
}

// Takes `argv` and `what`.
static Step *steps_add(GPtrArray *steps, GPtrArray *argv, const char *directory, const char *output, char *what)
{
    Step *step = g_new0(Step, 1);
    *step = (Step){.argv = argv, .directory = g_strdup(directory), .output = g_strdup(output), .what = what};
    g_ptr_array_add(steps, step);
    return step;
}

static const Step *steps_find(const GPtrArray *steps, const char *output)
{
    EACH (const Step, step, steps)
        if (g_str_equal(step->output, output))
            return step;
    return NULL;
}

// A step that fails gets its `failure`. False only if the steps could not be run.
static bool steps_run(Project *project, const GPtrArray *steps, GError **error)
{
    g_autofree Process *processes = g_new(Process, steps->len);
    EACH (Step, step, steps) {
        strings_add_all(step->argv, ARGV("-o", step->output));
        processes[step_index] = (Process){
            .argv = strings_vector(step->argv),
            .directory = step->directory,
            .environment = strings_vector(project->environment),
        };
    }
    Batch batch = {.processes = processes, .count = steps->len, .scratch = project->tree->scratch};
    g_autoptr(GPtrArray) results = executor_run(project->executor, &batch, error);
    if (!results)
        return false;
    EACH (Step, step, steps) {
        if (process_check(results->pdata[step_index], step->what, &step->failure))
            g_hash_table_add(project->products, g_strdup(step->output));
        else
            project_translate_error(project, &step->failure);
    }
    return true;
}

// Passes if `output` exists. Otherwise gives the failure of the step that should have made it.
static bool steps_made(const Project *project, const GPtrArray *steps, const char *output, GError **error)
{
    if (g_hash_table_contains(project->products, output))
        return true;
    g_propagate_error(error, g_error_copy(steps_find(steps, output)->failure));
    return false;
}

static bool is_due(const Project *project, const GPtrArray *steps, const char *output)
{
    return !g_hash_table_contains(project->products, output) && !steps_find(steps, output);
}

static char *product_path(const Project *project, const GPtrArray *ingredients, const char *extension)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    EACH (const char, word, ingredients)
        g_checksum_update(sum, (const guchar *)word, (gssize)strlen(word) + 1);
    return g_strdup_printf("%s/%.24s%s", project->tree->scratch, g_checksum_get_string(sum), extension);
}

void build_free(Build *build)
{
    g_free(build->executable);
    g_free(build);
}

static const Build *build_at(Project *project, const char *executable)
{
    Build *build = g_hash_table_lookup(project->builds, executable);
    if (!build) {
        build = g_new(Build, 1);
        build->executable = g_strdup(executable);
        g_hash_table_insert(project->builds, g_strdup(executable), build);
    }
    return build;
}

static bool uses_clang(const Variant *variant)
{
    return variant->clang || variant->driver;
}

static void add_compiler(GPtrArray *argv, const Variant *variant, const char *users, bool cxx)
{
    if (variant->driver) {
        g_ptr_array_add(argv, files_own_executable());
        strings_add_all(argv,
                        ARGV(cxx ? "c++" : "cc", cxx ? "--real=" HEDDLE_CLANGXX : "--real=" HEDDLE_CLANG, "--strict"));
    } else {
        strings_add(argv, !variant->clang ? users : cxx ? HEDDLE_CLANGXX : HEDDLE_CLANG);
    }
}

static bool links_cxx(const Project *project)
{
    EACH (const Unit, unit, project->units)
        if (unit->language == LANGUAGE_CXX)
            return true;
    return compiler_is_for_cxx(project->link->compiler);
}

static void add_variant_flags(GPtrArray *argv, const GPtrArray *original, const Variant *variant)
{
    g_autoptr(GPtrArray) openmp = strings_new();
    flags_add_with(openmp, original, FLAG_OPENMP);
    if (openmp->len > 0 && variant->openmp != OPENMP_OFF && !uses_clang(variant))
        strings_extend(argv, openmp);
    else if (variant->openmp == OPENMP_ON || (openmp->len > 0 && variant->openmp == OPENMP_AS_ORIGINAL))
        strings_add(argv, "-fopenmp");
    strings_add_all(argv, variant->flags);
}

GPtrArray *build_compile_command(const Project *project, const Unit *unit, const Variant *variant)
{
    GPtrArray *argv = strings_new();
    add_compiler(argv, variant, unit->compiler, unit->language == LANGUAGE_CXX);
    if (uses_clang(variant)) {
        flags_add_for_clang(argv, unit);
        flags_add_with(argv, unit->flags, FLAG_SPEED);
    } else {
        flags_add_without(argv, unit->flags, FLAG_OPENMP);
        strings_add_all(argv, ARGV("-x", unit_language_name(unit)));
    }
    add_variant_flags(argv, unit->flags, variant);
    guint index;
    if (variant->auxiliary && g_ptr_array_find(project->units, unit, &index)) {
        strings_add(argv, "-dumpbase");
        g_ptr_array_add(argv, g_strdup_printf("%s/unit%u", variant->auxiliary, index));
    }
    strings_add_all(argv, ARGV("-c", unit->spelling));
    return argv;
}

GPtrArray *build_link_command(const Project *project, const Variant *variant, const char *const *inputs)
{
    GPtrArray *argv = strings_new();
    add_compiler(argv, variant, project->link->compiler, links_cxx(project));
    strings_add_all(argv, inputs);
    if (uses_clang(variant))
        flags_add_with(argv, project->link->flags, FLAG_LINKING);
    else
        flags_add_without(argv, project->link->flags, FLAG_OPENMP);
    add_variant_flags(argv, project->link->flags, variant);
    strings_add_all(argv, variant->libraries);
    return argv;
}

static GPtrArray *replaced_files(const Variant *variant)
{
    GPtrArray *names = strings_new();
    g_autofree const char **keys =
        variant->files ? (const char **)g_hash_table_get_keys_as_array(variant->files, NULL) : NULL;
    strings_add_all(names, keys);
    strings_sort(names);
    return names;
}

// A file that no unit read before is new, and any unit may now read it.
static bool may_read(const Project *project, const Unit *unit, const char *file)
{
    EACH (const Unit, reader, project->units)
        if (strings_contain(project_unit_files(project, reader), file))
            return strings_contain(project_unit_files(project, unit), file);
    return true;
}

static char *object_path(const Project *project, const Unit *unit, const Variant *variant, const GPtrArray *argv)
{
    g_autoptr(GPtrArray) ingredients = strings_new();
    strings_add(ingredients, unit->directory);
    strings_extend(ingredients, argv);
    g_autoptr(GPtrArray) files = replaced_files(variant);
    EACH (const char, file, files) {
        if (!may_read(project, unit, file))
            continue;
        strings_add(ingredients, file);
        g_ptr_array_add(ingredients,
                        g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, g_hash_table_lookup(variant->files, file)));
    }
    return product_path(project, ingredients, ".o");
}

static char *twin_path(const Project *project, guint twin)
{
    return g_strdup_printf("%s/twin%u", project->tree->scratch, twin);
}

// Gives a twin the variant's files, after taking out those of the variant before.
static bool prepare_twin(Project *project, guint twin, const Variant *variant, GError **error)
{
    g_autofree char *top = twin_path(project, twin);
    while (project->twins->len <= twin)
        g_ptr_array_add(project->twins, strings_new());
    GPtrArray *written = project->twins->pdata[twin];
    EACH (const char, path, written)
        unlink(path);
    g_ptr_array_set_size(written, 0);
    if (!tree_make_twin(project->tree, top, error))
        return false;
    g_autoptr(GPtrArray) files = replaced_files(variant);
    EACH (const char, file, files) {
        char *path = g_build_filename(top, project->root, file, NULL);
        g_ptr_array_add(written, path);
        unlink(path);
        if (!files_write_bytes(path, g_hash_table_lookup(variant->files, file), error))
            return false;
    }
    return true;
}

static void move_to_twin(const Project *project, guint twin, Step *step)
{
    g_autofree char *top = twin_path(project, twin);
    const char *mirror = project->tree->mirror;
    for (guint i = 1; i <= step->argv->len; i++) {
        char **word = i < step->argv->len ? (char **)&step->argv->pdata[i] : &step->directory;
        g_autofree char *before = *word;
        *word = files_below(mirror, before) ? g_strconcat(top, before + strlen(mirror), NULL) : g_strdup(before);
    }
    // __FILE__ and the debug information still name the scratch copy.
    g_ptr_array_add(step->argv, g_strdup_printf("-ffile-prefix-map=%s=%s", top, mirror));
}

// Adds the compiles that the variant still needs. Returns the paths of all its objects.
static GPtrArray *plan_compiles(Project *project, const Variant *variant, guint twin, GPtrArray *steps, GError **error)
{
    bool edited = variant->files && g_hash_table_size(variant->files) > 0;
    guint steps_before = steps->len;
    g_autoptr(GPtrArray) objects = strings_new();
    EACH (const Unit, unit, project->units) {
        g_autoptr(GPtrArray) argv = build_compile_command(project, unit, variant);
        char *object = object_path(project, unit, variant, argv);
        g_ptr_array_add(objects, object);
        if (!is_due(project, steps, object))
            continue;
        Step *step = steps_add(steps, g_steal_pointer(&argv), unit->directory, object,
                               g_strconcat("compiling ", unit->file, NULL));
        if (edited)
            move_to_twin(project, twin, step);
    }
    bool needs_twin = edited && steps->len > steps_before;
    return !needs_twin || prepare_twin(project, twin, variant, error) ? g_steal_pointer(&objects) : NULL;
}

// Adds the link if it is still needed. Returns the executable's path.
static char *plan_link(const Project *project, GPtrArray *argv, GPtrArray *steps)
{
    char *executable = product_path(project, argv, "");
    if (is_due(project, steps, executable))
        steps_add(steps, g_ptr_array_ref(argv), project->link->directory, executable, g_strdup("linking"));
    return executable;
}

static bool build_all(Project *project, const Variant *variants, guint count, GPtrArray *builds, GError **failures,
                      GError **error)
{
    g_autoptr(GPtrArray) compiles = g_ptr_array_new_with_free_func(step_free);
    g_autoptr(GPtrArray) object_lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < count; i++) {
        GPtrArray *objects = plan_compiles(project, &variants[i], i, compiles, error);
        if (!objects)
            return false;
        g_ptr_array_add(object_lists, objects);
    }
    if (!steps_run(project, compiles, error))
        return false;

    g_autoptr(GPtrArray) links = g_ptr_array_new_with_free_func(step_free);
    g_autoptr(GPtrArray) executables = strings_new();
    EACH (const GPtrArray, objects, object_lists) {
        bool compiled = true;
        EACH (const char, object, objects)
            compiled = compiled && steps_made(project, compiles, object, &failures[objects_index]);
        g_autoptr(GPtrArray) argv = build_link_command(project, &variants[objects_index], strings_vector(objects));
        g_ptr_array_add(executables, compiled ? plan_link(project, argv, links) : NULL);
    }
    if (!steps_run(project, links, error))
        return false;
    for (guint i = 0; i < count; i++) {
        const char *executable = executables->pdata[i];
        bool made = executable && steps_made(project, links, executable, &failures[i]);
        g_ptr_array_add(builds, made ? (void *)build_at(project, executable) : NULL);
    }
    return true;
}

GPtrArray *project_build_all(Project *project, const Variant *variants, guint count, GError **failures, GError **error)
{
    g_autoptr(GPtrArray) builds = g_ptr_array_new();
    if (build_all(project, variants, count, builds, failures, error))
        return g_steal_pointer(&builds);
    for (guint i = 0; i < count; i++)
        g_clear_error(&failures[i]);
    return NULL;
}

const Build *project_build(Project *project, const Variant *variant, GError **error)
{
    GError *failure = NULL;
    g_autoptr(GPtrArray) builds = project_build_all(project, variant, 1, &failure, error);
    if (failure)
        g_propagate_error(error, failure);
    return builds ? builds->pdata[0] : NULL;
}

const Build *project_original(const Project *project)
{
    return project->original;
}

double project_build_seconds(const Project *project)
{
    return project->build_seconds;
}

const Build *project_link(Project *project, const char *const *inputs, GError **error)
{
    g_autoptr(GPtrArray) argv = build_link_command(project, &(Variant){.clang = true}, inputs);
    g_ptr_array_insert(argv, 1, g_strdup("-O2"));
    g_ptr_array_insert(argv, 1, g_strdup("-w"));
    // The caller may have written other contents under the same names, so the result is never reused.
    g_autofree char *executable =
        g_strdup_printf("%s/linked%u", project->tree->scratch, g_hash_table_size(project->builds));
    g_autoptr(GPtrArray) steps = g_ptr_array_new_with_free_func(step_free);
    steps_add(steps, g_steal_pointer(&argv), project->link->directory, executable,
              g_strdup("linking with " HEDDLE_CLANG));
    bool made = steps_run(project, steps, error) && steps_made(project, steps, executable, error);
    return made ? build_at(project, executable) : NULL;
}

const Build *project_adopt(Project *project, const char *executable, GError **error)
{
    g_autofree char *digest = files_sha256(executable, error);
    if (!digest)
        return NULL;
    g_autofree char *copy = g_strdup_printf("%s/%.24s", project->tree->scratch, digest);
    return files_copy(executable, copy, error) ? build_at(project, copy) : NULL;
}

static GPtrArray *bitcode_command(const Unit *unit)
{
    GPtrArray *argv = strings_new();
    // The user's spelling keeps __FILE__ the same, but a link is named by its target.
    g_autofree char *spelled = g_canonicalize_filename(unit->spelling, unit->directory);
    const char *file = g_str_equal(spelled, unit->path) ? unit->spelling : unit->path;
    strings_add(argv, HEDDLE_CLANG);
    flags_add_for_clang(argv, unit);
    strings_add_all(argv, ARGV("-O2", "-g", "-Xclang", "-disable-llvm-passes", "-fstandalone-debug",
                               "-ffp-contract=off", "-U_FORTIFY_SOURCE", "-emit-llvm", "-c", file));
    return argv;
}

const GPtrArray *project_bitcode(Project *project, GError **error)
{
    if (project->bitcode)
        return project->bitcode;
    g_autoptr(GPtrArray) steps = g_ptr_array_new_with_free_func(step_free);
    g_autoptr(GPtrArray) paths = strings_new();
    EACH (const Unit, unit, project->units) {
        char *path = g_strdup_printf("%s/unit%u.bc", project->tree->scratch, unit_index);
        g_ptr_array_add(paths, path);
        steps_add(steps, bitcode_command(unit), unit->directory, path,
                  g_strdup_printf("reading %s with " HEDDLE_CLANG, unit->file));
    }
    if (!steps_run(project, steps, error))
        return NULL;
    EACH (const char, path, paths) {
        if (!steps_made(project, steps, path, error)) {
            error_add_advice(error, "heddle analyses the program with clang, so the source must also compile with it.");
            return NULL;
        }
    }
    project->bitcode = g_steal_pointer(&paths);
    return project->bitcode;
}
