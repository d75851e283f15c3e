#include "adapt/life.h"

#include "adapt/route.h"
#include "adapt/step.h"
#include "base/each.h"
#include "base/error.h"
#include "base/strings.h"
#include "model/loop_json.h"
#include "store/objects.h"

// The records that can change, with their tables.
typedef struct {
    const Table *table;
    const GPtrArray *records;
} Shelf;

enum { SHELF_COUNT = 4 };

static Shelf shelf_at(const Life *life, int index)
{
    return (Shelf[SHELF_COUNT]){{&versions_table, life->versions},
                                {&tracks_table, life->tracks},
                                {&steps_table, life->steps},
                                {&lessons_table, life->learner.lessons}}[index];
}

static void mark_as_saved(Life *life)
{
    for (int i = 0; i < SHELF_COUNT; i++) {
        Shelf shelf = shelf_at(life, i);
        EACH (void, record, shelf.records) {
            json_auto_t *json = record_json(shelf.table, record);
            g_hash_table_insert(life->saved, record, json_deep_copy(json));
        }
    }
}

static bool fail_as_unknown(Store *store, const char *name, GError **error)
{
    g_autoptr(GPtrArray) programs = store_load(store, &programs_table, NULL, error);
    if (!programs)
        return false;
    g_autoptr(GPtrArray) names = strings_new();
    EACH (const StoredProgram, program, programs)
        strings_add(names, program->name);
    const char *nearest = strings_nearest(names, name);
    g_autofree char *hint =
        nearest ? g_strdup_printf("did you mean '%s'?", nearest) : g_strdup("heddle status lists what is");
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "'%s' is not installed in %s; %s", name, store_home(store),
                hint);
    return false;
}

static bool load(Life *life, const char *name, GError **error)
{
    Store *store = life->store;
    if (!(life->programs = store_load(store, &programs_table, name, error)) ||
        !(life->placements = store_load(store, &placements_table, name, error)) ||
        !(life->versions = store_load(store, &versions_table, name, error)) ||
        !(life->tracks = store_load(store, &tracks_table, name, error)) ||
        !(life->steps = store_load(store, &steps_table, name, error)) ||
        !(life->learner.lessons = store_load(store, &lessons_table, NULL, error)))
        return false;
    if (life->programs->len == 0)
        return fail_as_unknown(store, name, error);
    life->program = life->programs->pdata[0];
    life->placement = life->placements->len ? life->placements->pdata[0] : NULL;
    life->learner.program = life->program->name;
    const StoredVersion *original = life_version(life, 0);
    if (original && original->artifact)
        return true;
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "the store has lost the original of %s; install it again",
                name);
    return false;
}

Life *life_open(Store *store, const char *name, LifeAccess access, GError **error)
{
    g_autoptr(Life) life = g_new0(Life, 1);
    life->store = store;
    life->events = json_array();
    life->runs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    life->saved = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)json_decref);
    life->discarded = strings_new();
    if (!store_is_name(name)) {
        fail_as_unknown(store, name, error);
        return NULL;
    }
    if ((access == LIFE_CHANGE && !(life->lock = store_lock(store, name, error))) || !load(life, name, error))
        return NULL;
    mark_as_saved(life);
    return g_steal_pointer(&life);
}

void life_free(Life *life)
{
    if (!life)
        return;
    GPtrArray *arrays[] = {life->programs, life->placements,      life->versions, life->tracks,
                           life->steps,    life->learner.lessons, life->discarded};
    for (gsize i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_clear_pointer(&arrays[i], g_ptr_array_unref);
    g_hash_table_unref(life->runs);
    g_hash_table_unref(life->saved);
    json_decref(life->events);
    store_unlock(life->lock);
    g_free(life);
}

static bool save_changes(Life *life, GError **error)
{
    for (int i = 0; i < SHELF_COUNT; i++) {
        Shelf shelf = shelf_at(life, i);
        EACH (const void, record, shelf.records) {
            json_auto_t *json = record_json(shelf.table, record);
            if (!json_equal(json, g_hash_table_lookup(life->saved, record)) &&
                !store_save(life->store, shelf.table, record, error))
                return false;
        }
    }
    return true;
}

bool life_commit(Life *life, GError **error)
{
    g_assert(life->lock);
    // Cut short between these, the launcher keeps to the old route, whose files are still there, until the next commit.
    if (!store_begin(life->store, error) || !store_end(life->store, save_changes(life, error), error))
        return false;
    mark_as_saved(life);
    if (life->placement && !route_publish(life, error))
        return false;
    // An enclosing transaction may yet be undone, so objects_collect takes the files later.
    if (store_in_transaction(life->store))
        g_ptr_array_set_size(life->discarded, 0);
    EACH (const char, object, life->discarded)
        if (!object_release(life->store, object, error))
            return false;
    g_ptr_array_set_size(life->discarded, 0);
    return true;
}

void life_tell(Life *life, const char *kind, const StoredVersion *version, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(life->events,
                          json_pack("{ss so so}", "kind", kind, "version",
                                    version ? json_integer(version->number) : json_null(), "text", text_json(text)));
}

bool life_read_runs(Life *life, const char *machine, GError **error)
{
    GPtrArray *runs = store_recent_runs(life->store, life->program->name, machine, error);
    if (runs)
        g_hash_table_insert(life->runs, g_strdup(machine), runs);
    return runs != NULL;
}

const GPtrArray *life_runs(const Life *life, const char *machine)
{
    const GPtrArray *runs = g_hash_table_lookup(life->runs, machine);
    g_assert(runs);
    return runs;
}

Track *life_find_track(const Life *life, const char *machine, const char *user)
{
    EACH (Track, track, life->tracks)
        if (g_strcmp0(track->machine, machine) == 0 && g_str_equal(track->user, user))
            return track;
    return NULL;
}

Track *life_track_for(const Life *life, const char *machine, const char *user)
{
    Track *own = life_find_track(life, machine, user);
    return own ? own : life_find_track(life, machine, "");
}

Track *life_add_track(Life *life, const char *machine, const char *user, const char *cause)
{
    Track *track = record_new(&tracks_table);
    *track = (Track){.program = g_strdup(life->program->name),
                     .machine = g_strdup(machine),
                     .user = g_strdup(user),
                     .opened = life->program->installed,
                     .cause = g_strdup(cause)};
    g_ptr_array_add(life->tracks, track);
    return track;
}

void track_set_next(Track *track, bool settled, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_free(track->next);
    track->next = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    track->settled = settled;
}

double track_now(const Track *track)
{
    double now = store_now();
    return MAX(now, track->opened);
}

GPtrArray *track_runs(const Life *life, const Track *track)
{
    GPtrArray *runs = g_ptr_array_new();
    EACH (StoredRun, run, life_runs(life, track->machine))
        if (life_track_for(life, run->machine, run->user) == track)
            g_ptr_array_add(runs, run);
    return runs;
}

GPtrArray *track_steps(const Life *life, const Track *track)
{
    GPtrArray *steps = g_ptr_array_new();
    EACH (StoredStep, step, life->steps)
        if (step->time >= track->opened && life_find_track(life, step->machine, step->user) == track)
            g_ptr_array_add(steps, step);
    return steps;
}

Track *life_track_of(const Life *life, const StoredVersion *version)
{
    return life_find_track(life, version->machine, version->user ? version->user : "");
}

StoredVersion *track_version(const Life *life, const Track *track, VersionState state)
{
    StoredVersion *newest = NULL;
    EACH (StoredVersion, version, life->versions)
        if (version->state == state && life_track_of(life, version) == track)
            newest = version;
    return newest;
}

StoredVersion *track_serving(const Life *life, const Track *track)
{
    if (!track)
        return life_version(life, 0);
    StoredVersion *current = track_version(life, track, VERSION_CURRENT);
    if (current)
        return current;
    // A canary keeps its rival, even when everyone else moves on.
    const StoredVersion *canary = track_version(life, track, VERSION_CANARY);
    if (canary)
        return life_ancestor(life, canary);
    return track_serving(life, *track->user ? life_find_track(life, track->machine, "") : NULL);
}

StoredVersion *life_version(const Life *life, gint64 number)
{
    EACH (StoredVersion, version, life->versions)
        if (version->number == number)
            return version;
    return NULL;
}

StoredVersion *life_ancestor(const Life *life, const StoredVersion *version)
{
    StoredVersion *parent = version->parent < version->number ? life_version(life, version->parent) : NULL;
    if (!parent)
        return life_version(life, 0);
    return parent->artifact ? parent : life_ancestor(life, parent);
}

StoredStep *life_step_of(const Life *life, const StoredVersion *version)
{
    EACH (StoredStep, step, life->steps)
        if (step->version == version->number && version->number != 0)
            return step;
    return NULL;
}

StoredVersion *life_add_version(Life *life, const Track *track, const StoredVersion *parent, VersionState state,
                                json_t *recipe)
{
    const StoredVersion *last = life->versions->pdata[life->versions->len - 1];
    StoredVersion *version = record_new(&versions_table);
    *version = (StoredVersion){.program = g_strdup(life->program->name),
                               .number = last->number + 1,
                               .parent = parent->number,
                               .machine = g_strdup(track->machine),
                               .user = *track->user ? g_strdup(track->user) : NULL,
                               .state = state,
                               .recipe = recipe,
                               .created = track_now(track),
                               .changed = store_now()};
    g_ptr_array_add(life->versions, version);
    return version;
}

void life_discard_artifact(Life *life, StoredVersion *version)
{
    if (version->artifact)
        g_ptr_array_add(life->discarded, g_steal_pointer(&version->artifact));
}

void life_set_state(Life *life, StoredVersion *version, VersionState state, const char *note)
{
    g_assert(version->number != 0);
    version->state = state;
    version->changed = store_now();
    g_free(version->note);
    version->note = g_strdup(note);
    if (state > VERSION_SUPERSEDED)
        life_discard_artifact(life, version);
    Track *track = life_track_of(life, version);
    if (track)
        track_set_next(track, false, "the next heddle improve takes a step");
}

void life_promote(Life *life, StoredVersion *version, double gain, const char *note)
{
    StoredVersion *current = track_version(life, life_track_of(life, version), VERSION_CURRENT);
    if (current)
        life_set_state(life, current, VERSION_SUPERSEDED, NULL);
    version->gain = life_ancestor(life, version)->gain * gain;
    life_set_state(life, version, VERSION_CURRENT, note);
    life_tell(life, "promoted", version, "version %" G_GINT64_FORMAT " now serves: %s", version->number, note);
}

void life_take_back(Life *life, StoredVersion *version, VersionState state, const char *note)
{
    EACH (StoredVersion, other, life->versions) {
        StoredStep *step = other->state == VERSION_CANARY ? life_step_of(life, other) : NULL;
        if (step && other->parent == version->number) {
            life_set_state(life, other, VERSION_DROPPED, "the version that it was made from was taken back");
            step_conclude(step, STEP_UNDECIDED, 0, other->note, &life->learner);
        }
    }
    StoredVersion *ancestor = life_ancestor(life, version);
    if (version->state == VERSION_CURRENT && life_track_of(life, ancestor) == life_track_of(life, version))
        life_set_state(life, ancestor, VERSION_CURRENT, NULL);
    life_set_state(life, version, state, note);
    StoredStep *step = life_step_of(life, version);
    if (step) {
        step_conclude(step, STEP_FAILED, 0, note, &life->learner);
        step_forbid(step);
    }
    life_tell(life, version_state_name(state), version, "version %" G_GINT64_FORMAT " is %s: %s", version->number,
              version_state_name(state), note);
}

bool recipe_has_races(const json_t *recipe)
{
    return json_is_true(json_object_get(recipe, "races"));
}

Plan *version_plan(const StoredVersion *version, GError **error)
{
    const json_t *plan = json_object_get(version->recipe, "plan");
    return plan ? plan_from_json(plan, error) : plan_new();
}
