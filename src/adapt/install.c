// The two ends of a program's life.
#include "adapt/adapt.h"

#include "adapt/route.h"
#include "adapt/session.h"
#include "adapt/snapshot.h"
#include "adapt/space.h"
#include "adapt/target.h"
#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/strings.h"
#include "moves/sequential.h"
#include "search/survey.h"
#include "store/objects.h"
#include "trial/certify.h"
#include "trial/trial.h"

#define MEBIBYTE (1 << 20)

// Linked as every version will be, with the project's own shared libraries inside it.
static const Build *build_original(Project *project, GError **error)
{
    g_autoptr(Reference) reference = reference_record(project, project_original(project), error);
    const Build *build = reference ? project_build(project, &(Variant){0}, error) : NULL;
    g_auto(Trial) trial = {0};
    if (!build || !target_check_libraries(build, ARGV(project_scratch(project)), error) ||
        (build != project_original(project) && !trial_check(reference, build, CHECK_THOROUGH, &trial, error)))
        return NULL;
    if (trial.outcome == TRIAL_PASSED)
        return build;
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "linked as one executable, the program differs: %s",
                trial.failure);
    return NULL;
}

static bool check_space(const Store *store, const StoredProgram *program, const StoredVersion *original, GError **error)
{
    // The original, a version that serves and one on trial.
    gint64 needed = object_size(store, program->snapshot) + 3 * object_size(store, original->artifact);
    if (needed <= space_for_objects(program))
        return true;
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                "its sources, inputs and versions need --space %.2f or more; or install it from a smaller directory",
                0.01 + (double)needed * (double)program->space / (double)MAX(1, space_for_objects(program)) / MEBIBYTE);
    return false;
}

static bool make_objects(Store *store, const Options *options, const char *prefix, StoredProgram *program,
                         StoredVersion *original, GError **error)
{
    g_autoptr(SequentialMoves) moves = session_moves(options, error);
    Options dated = *options;
    dated.date = (gint64)program->installed;
    g_autoptr(Project) project = moves ? project_open(&dated, error) : NULL;
    const Build *build = project && certify_check_options(project, error) ? build_original(project, error) : NULL;
    if (!build || !target_features_of(project, &original->features, error))
        return false;
    progress_status("storing the sources");
    return snapshot_take(store, project, prefix, program, error) &&
           (original->artifact = object_add(store, build->executable, NULL, error)) &&
           check_space(store, program, original, error);
}

// The launcher goes in before the commit, since it runs the original without any record.
static bool place(Store *store, const char *name, const char *prefix, bool managed, GError **error)
{
    Placement placement = {(char *)name, (char *)prefix, managed};
    g_autoptr(Life) life = life_open(store, name, LIFE_READ, error);
    return life && store_save(store, &placements_table, &placement, error) && launcher_place(life, prefix, error);
}

static bool publish(Store *store, const char *name, GError **error)
{
    g_autoptr(Life) life = life_open(store, name, LIFE_READ, error);
    return life && (!life->placement || route_publish(life, error));
}

// What the store has of a program, and must clear away once that is replaced or removed.
typedef struct {
    GPtrArray *objects;
    char *prefix;
} Remains;

static void remains_clear(Remains *remains)
{
    g_clear_pointer(&remains->objects, g_ptr_array_unref);
    g_free(remains->prefix);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Remains, remains_clear)

static Remains remains_of(const Life *life)
{
    Remains remains = {strings_new(), life && life->placement ? g_strdup(life->placement->prefix) : NULL};
    if (!life)
        return remains;
    strings_add(remains.objects, life->program->snapshot);
    EACH (const StoredVersion, version, life->versions)
        if (version->artifact)
            strings_add(remains.objects, version->artifact);
    return remains;
}

static bool release_all(Store *store, const GPtrArray *objects, GError **error)
{
    EACH (const char, object, objects)
        if (!object_release(store, object, error))
            return false;
    return true;
}

static bool replace_records(Store *store, const StoredProgram *program, const StoredVersion *original,
                            const char *prefix, GError **error)
{
    return store_remove_program(store, program->name, error) && store_save(store, &programs_table, program, error) &&
           store_save(store, &versions_table, original, error) &&
           (!prefix || place(store, program->name, prefix, false, error));
}

static bool install(Store *store, const Options *options, StoredProgram *program, StoredVersion *original,
                    Remains *remains, GError **error)
{
    g_autofree char *prefix = options->prefix ? files_real_path(options->prefix, options->directory) : NULL;
    if (prefix && !launcher_check(prefix, program->name, error))
        return false;
    bool done = make_objects(store, options, prefix, program, original, error) && store_begin(store, error) &&
                store_end(store, replace_records(store, program, original, prefix, error), error) &&
                publish(store, program->name, error);
    // What a failed install has stored goes too.
    strings_add_all(remains->objects, ARGV(program->snapshot, original->artifact));
    return done && (!remains->prefix || g_strcmp0(remains->prefix, prefix) == 0 ||
                    launcher_remove(store, remains->prefix, program->name, error));
}

bool adapt_install(Store *store, const Options *options, GError **error)
{
    g_autoptr(StoreLock) lock = store_lock(store, options->name, error);
    if (!lock)
        return false;
    g_autoptr(GPtrArray) programs = records_new(&programs_table), versions = records_new(&versions_table);
    StoredProgram *program = record_new(&programs_table);
    StoredVersion *original = record_new(&versions_table);
    g_ptr_array_add(programs, program);
    g_ptr_array_add(versions, original);
    *program = (StoredProgram){.name = g_strdup(options->name),
                               .edition = store_new_id(),
                               .installed = store_now(),
                               .options = options_to_json(options),
                               .replay = options->replay,
                               .share = options->share,
                               .space = (gint64)(options->space * MEBIBYTE)};
    *original = (StoredVersion){.program = g_strdup(options->name),
                                .state = VERSION_ORIGINAL,
                                .recipe = json_object(),
                                .gain = 1,
                                .created = program->installed,
                                .changed = program->installed};
    g_autoptr(Life) earlier = life_open(store, options->name, LIFE_READ, NULL);
    g_auto(Remains) remains = remains_of(earlier);
    bool done = install(store, options, program, original, &remains, error);
    return release_all(store, remains.objects, done ? error : NULL) && done;
}

bool adapt_place(Store *store, const char *name, const char *prefix, bool managed, GError **error)
{
    g_autoptr(Life) life = life_open(store, name, LIFE_CHANGE, error);
    g_autofree char *absolute = files_real_path(prefix, NULL);
    return life && launcher_check(absolute, name, error) && store_begin(store, error) &&
           store_end(store, place(store, name, absolute, managed, error), error) && publish(store, name, error);
}

bool adapt_uninstall(Store *store, const char *name, GError **error)
{
    g_autoptr(Life) life = life_open(store, name, LIFE_CHANGE, error);
    g_auto(Remains) remains = remains_of(life);
    if (!life || (remains.prefix && !launcher_remove(store, remains.prefix, name, error)))
        return false;
    route_remove(store, name);
    return store_remove_program(store, name, error) && release_all(store, remains.objects, error);
}
