#include "adapt/space.h"

#include "adapt/step.h"
#include "base/each.h"
#include "store/objects.h"

enum { FEEDBACK_PART = 8 };

// Without the versions in `left_out`, which may be NULL.
static gint64 size_without(const Life *life, const GPtrArray *left_out)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    gint64 bytes = MAX(0, object_size(life->store, life->program->snapshot));
    EACH (StoredVersion, version, life->versions)
        if (version->artifact && !(left_out && list_has(left_out, version)) &&
            g_hash_table_add(seen, version->artifact))
            bytes += MAX(0, object_size(life->store, version->artifact));
    return bytes;
}

gint64 space_of_objects(const Life *life)
{
    return size_without(life, NULL);
}

gint64 space_for_objects(const StoredProgram *program)
{
    return program->space - program->space / FEEDBACK_PART;
}

// Lower is given up sooner. A superseded version is last wanted at its number, which is less than any time.
static double last_wanted(const Life *life, const StoredVersion *version)
{
    const Track *track = life_track_of(life, version);
    if (version->state == VERSION_SUPERSEDED || !track)
        return (double)version->number;
    g_autoptr(GPtrArray) runs = track_runs(life, track);
    return runs->len ? ((const StoredRun *)runs->pdata[runs->len - 1])->started : track->opened;
}

static int compare_wanted(gconstpointer a, gconstpointer b, void *life)
{
    double first = last_wanted(life, *(StoredVersion *const *)a),
           second = last_wanted(life, *(StoredVersion *const *)b);
    return (first > second) - (first < second);
}

static GPtrArray *list_dispensable(Life *life, const Track *busy)
{
    GPtrArray *versions = g_ptr_array_new();
    EACH (StoredVersion, version, life->versions) {
        bool in_use = busy && (version == track_serving(life, busy) ||
                               (life_track_of(life, version) == busy && version->state != VERSION_SUPERSEDED));
        if (version->number != 0 && version->artifact && !in_use)
            g_ptr_array_add(versions, version);
    }
    g_ptr_array_sort_with_data(versions, compare_wanted, life);
    return versions;
}

static void give_up(Life *life, StoredVersion *version)
{
    static const char note[] = "removed to keep to the space limit";
    life_tell(life, "removed", version, "version %" G_GINT64_FORMAT " is %s", version->number, note);
    if (version->state == VERSION_SUPERSEDED) {
        life_discard_artifact(life, version);
        return;
    }
    StoredStep *step = life_step_of(life, version);
    if (step && step->outcome == STEP_PENDING)
        step_conclude(step, STEP_UNDECIDED, 0, note, &life->learner);
    life_set_state(life, version, VERSION_DROPPED, note);
    // Two tracks must not take turns at pushing each other out.
    track_set_next(life_track_of(life, version), true,
                   "nothing, for lack of space; install again with a larger --space");
}

bool space_make_room(Life *life, gint64 more, const Track *busy, bool *fits, GError **error)
{
    gint64 room = space_for_objects(life->program) - more;
    if (!store_trim_runs(life->store, life->program->name, life->program->space / FEEDBACK_PART, error))
        return false;
    g_autoptr(GPtrArray) dispensable = list_dispensable(life, busy);
    bool possible = size_without(life, dispensable) <= room;
    EACH (StoredVersion, version, dispensable)
        if ((possible || more == 0) && space_of_objects(life) > room)
            give_up(life, version);
    if (fits)
        *fits = possible;
    return true;
}
