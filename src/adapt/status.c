// What `heddle status` knows. docs/installed.md lists the members.
#include "adapt/adapt.h"

#include "adapt/review.h"
#include "adapt/route.h"
#include "adapt/space.h"
#include "base/each.h"
#include "model/loop_json.h"
#include "runtime/launcher.h"
#include "store/objects.h"

enum { SHOWN_FUNCTIONS = 5 };

static json_t *gain_json(double gain)
{
    return gain > 0 ? json_real(gain) : json_null();
}

static json_t *member_or(const json_t *object, const char *name, json_t *fallback)
{
    json_t *member = json_object_get(object, name);
    if (!member)
        return fallback;
    json_decref(fallback);
    return json_incref(member);
}

static json_t *version_json(const Life *life, const StoredVersion *version, const json_t *counts)
{
    const StoredStep *step = life_step_of(life, version);
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, version->number);
    json_t *json = record_json(&versions_table, version);
    for (const char *const *name = (const char *const[]){"program", "recipe", "features", NULL}; *name; name++)
        json_object_del(json, *name);
    json_object_update_new(json,
                           json_pack("{so so so so so so sb}", "runs", member_or(counts, number, json_integer(0)),
                                     "gain", gain_json(version->gain), "estimate", gain_json(step ? step->estimate : 0),
                                     "measured", gain_json(step ? step->measured : 0), "moves",
                                     member_or(version->recipe, "moves", json_array()), "probes",
                                     member_or(version->recipe, "probes", json_array()), "suspended",
                                     version->artifact && route_suspended(life, version) > 0));
    return json;
}

static json_t *next_json(const Life *life, const Track *track, guint runs)
{
    if (runs < LEAST_RUNS)
        return json_sprintf("%u more real run%s, and then heddle improve", LEAST_RUNS - runs,
                            runs + 1 == LEAST_RUNS ? "" : "s");
    if (life->placement && life->placement->managed)
        return json_string("the site decides");
    return text_json(track && track->next ? track->next : "the next heddle improve begins the search");
}

// What real runs have said of the canary so far.
static json_t *trial_json(const Life *life, const Track *track)
{
    const StoredVersion *canary = track ? track_version(life, track, VERSION_CANARY) : NULL;
    if (!canary)
        return json_null();
    RealGain real = review_canary(life, track, canary);
    return json_pack("{sI so so so si}", "version", (json_int_t)canary->number, "gain", gain_json(real.gain), "low",
                     gain_json(real.low), "high", gain_json(real.high), "runs", real.runs[0] + real.runs[1]);
}

static json_t *hot_json(const Life *life, const GPtrArray *runs, const StoredVersion *version)
{
    g_autoptr(GPtrArray) own = usage_of_version(runs, version->number);
    g_autofree char *executable = object_path(life->store, version->artifact);
    json_auto_t *functions = usage_functions(own, executable);
    json_t *hot = json_array(), *share = NULL;
    const char *name = NULL;
    json_object_foreach(functions, name, share)
    {
        if (json_array_size(hot) < SHOWN_FUNCTIONS && json_number_value(share) > 0)
            json_array_append_new(hot, json_pack("{ss sO}", "function", name, "share", share));
    }
    return hot;
}

json_t *adapt_status(Store *store, const char *name, GError **error)
{
    g_autoptr(Life) life = life_open(store, name, LIFE_READ, error);
    json_auto_t *counts = life ? store_count_runs(store, name, error) : NULL;
    if (!counts || !life_read_runs(life, adapt_machine(), error))
        return NULL;
    char user[LAUNCHER_NAME_SIZE];
    launcher_user(user);
    const Track *track = life_track_for(life, adapt_machine(), user);
    g_autoptr(GPtrArray) runs =
        track ? track_runs(life, track) : g_ptr_array_ref((GPtrArray *)life_runs(life, adapt_machine()));
    const StoredVersion *current = track_serving(life, track);
    while (current->number != 0 && (!current->artifact || route_suspended(life, current) > current->changed))
        current = life_ancestor(life, current);

    json_t *versions = json_array();
    json_int_t total = 0;
    EACH (const StoredVersion, version, life->versions) {
        json_array_append_new(versions, version_json(life, version, counts));
        total += json_integer_value(json_object_get(json_array_get(versions, version_index), "runs"));
    }
    g_autofree char *launcher = life->placement ? launcher_path(life->placement->prefix, name) : NULL;
    return json_pack("{si ss so ss ss sb s{sI sI} sI sI so so so so so so}", "format", RESULT_FORMAT, "name", name,
                     "launcher", text_json(launcher), "machine", adapt_machine(), "user", user, "replay",
                     life->program->replay, "space", "used", (json_int_t)space_of_objects(life), "limit",
                     (json_int_t)life->program->space, "runs", total, "current", (json_int_t)current->number, "trial",
                     trial_json(life, track), "next", next_json(life, track, runs->len), "hot",
                     hot_json(life, runs, current), "versions", versions, "tracks",
                     records_json(&tracks_table, life->tracks), "steps", records_json(&steps_table, life->steps));
}
