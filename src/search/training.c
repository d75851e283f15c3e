#include "search/training.h"

#include "base/each.h"
#include "base/error.h"
#include "base/strings.h"
#include "discover/instrumented.h"
#include "project/commands.h"
#include "search/probing.h"

// An instrumented run may take this many times the original's time, and these seconds more.
#define SLOWDOWN 20
#define SPARE_SECONDS 5

ProcessResult *training_run_workload(const Survey *survey, const Build *build, guint index, const char *const *settings,
                                     double slowdown, GError **error)
{
    g_autoptr(Stage) stage = stage_new(survey->project, build, project_workloads(survey->project)->pdata[index], error);
    if (!stage)
        return NULL;
    g_autoptr(GPtrArray) environment = strings_new();
    strings_add_all(environment, reference_environment(survey->reference));
    strings_add_all(environment, settings);
    Process process = stage_process(stage);
    process.environment = strings_vector(environment);
    process.timeout = SPARE_SECONDS + slowdown * reference_seconds(survey->reference, index);
    return stage_run(stage, &process, error);
}

bool training_run(const Survey *survey, const Build *build, const char *setting, GError **error)
{
    EACH (const Workload, workload, project_workloads(survey->project)) {
        g_autoptr(ProcessResult) result =
            training_run_workload(survey, build, workload_index, ARGV("OMP_NUM_THREADS=1", setting), SLOWDOWN, error);
        if (!result)
            return false;
        if (result->end != PROCESS_EXITED) {
            g_autofree char *ending = process_describe_end(result);
            g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "the instrumented program %s on workload '%s'",
                        ending, workload->name);
            return false;
        }
    }
    return true;
}

// The two builds, and the command that comes between the runs and the second.
typedef struct {
    Variant first, second;
    GPtrArray *first_flags, *second_flags;
    char *merge; // NULL for gcc
} Recipe;

static void recipe_clear(Recipe *recipe)
{
    g_ptr_array_unref(recipe->first_flags);
    g_ptr_array_unref(recipe->second_flags);
    g_free(recipe->merge);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recipe, recipe_clear)

static Recipe recipe_make(const Survey *survey, const Variant *variant, const char *directory)
{
    Recipe recipe = {*variant, *variant, strings_new(), strings_new(), NULL};
    strings_add_all(recipe.first_flags, variant->flags);
    strings_add_all(recipe.second_flags, variant->flags);
    bool ours = variant->clang || variant->driver;
    if (ours || probing_build_facts(survey).clang) {
        // The profile's format goes with the compiler's version, so the compiler is asked for its own tool.
        const Unit *unit = project_units(survey->project)->pdata[0];
        g_autofree char *compiler = strings_quote(ours ? HEDDLE_CLANG : unit->compiler);
        g_autofree char *quoted = strings_quote(directory);
        recipe.merge = g_strdup_printf("\"$(%s -print-prog-name=llvm-profdata)\" merge -o %s/merged %s/*.profraw",
                                       compiler, quoted, quoted);
        g_ptr_array_add(recipe.first_flags, g_strconcat("-fprofile-generate=", directory, NULL));
        g_ptr_array_add(recipe.second_flags, g_strconcat("-fprofile-use=", directory, "/merged", NULL));
        strings_add(recipe.second_flags, "-w");
    } else {
        // Code that the workloads miss is still optimized for speed.
        strings_add(recipe.first_flags, "-fprofile-generate");
        strings_add_all(recipe.second_flags, ARGV("-fprofile-use", "-fprofile-partial-training", "-fprofile-correction",
                                                  "-Wno-missing-profile"));
        recipe.first.auxiliary = recipe.second.auxiliary = directory;
    }
    recipe.first.flags = strings_vector(recipe.first_flags);
    recipe.second.flags = strings_vector(recipe.second_flags);
    return recipe;
}

static bool merge_profiles(const Survey *survey, const char *command, GError **error)
{
    Process process = {.argv = ARGV("/bin/sh", "-c", command)};
    Batch batch = {.processes = &process, .count = 1, .scratch = project_scratch(survey->project)};
    g_autoptr(ProcessResult) result = executor_run_one(project_executor(survey->project), &batch, error);
    return result && process_check(result, "merging the profiles", error);
}

const Build *training_build(const Survey *survey, const Variant *variant, GError **error)
{
    g_autofree char *directory = instrumented_directory(survey->project, error);
    if (!directory)
        return NULL;
    g_auto(Recipe) recipe = recipe_make(survey, variant, directory);
    const Build *instrumented = project_build(survey->project, &recipe.first, error);
    if (!instrumented || !training_run(survey, instrumented, NULL, error) ||
        (recipe.merge && !merge_profiles(survey, recipe.merge, error)))
        return NULL;
    return project_build(survey->project, &recipe.second, error);
}

GPtrArray *training_commands(const Survey *survey, const Variant *variant, bool guided, const char *directory)
{
    if (!guided)
        return project_build_commands(survey->project, variant, directory);
    g_autofree char *profile = g_build_filename(directory, "profile", NULL);
    g_autofree char *quoted = strings_quote(profile);
    g_auto(Recipe) recipe = recipe_make(survey, variant, profile);
    GPtrArray *commands = strings_new();
    g_ptr_array_add(commands, g_strdup_printf("rm -rf %s && mkdir -p %s", quoted, quoted));
    g_ptr_array_extend_and_steal(commands, project_build_commands(survey->project, &recipe.first, directory));
    EACH (const Workload, workload, project_workloads(survey->project)) {
        g_autofree char *command = workload_command(survey->project, workload);
        g_ptr_array_add(commands, g_strdup_printf("OMP_NUM_THREADS=1 %s >/dev/null || true", command));
    }
    strings_add_all(commands, ARGV(recipe.merge));
    g_ptr_array_extend_and_steal(commands, project_build_commands(survey->project, &recipe.second, directory));
    return commands;
}
