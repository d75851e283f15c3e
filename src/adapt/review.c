#include "adapt/review.h"

#include "adapt/route.h"
#include "adapt/step.h"
#include "base/each.h"
#include "base/strings.h"
#include "model/distillation.h"
#include "moves/moves.h"

#include <math.h>

// A canary must be this much faster. One that is not is dropped once it cannot be hiding the second gain.
#define LEAST_GAIN 1.02
#define HIDDEN_GAIN 1.05
// A launcher writes its record within this time of marking a crash, if it can at all.
#define RECORD_DELAY_SECONDS 60

enum {
    MOST_CANARY_RUNS = 40, // after which a gain that has not shown is too small to matter
    MOST_PROBE_WAIT = 200, // runs of the track, after which a probe's tickets are taken to be lost
    LEAST_WINDOW = 5,      // runs on each side of a test for drift
    MOST_WINDOW = 10,
    MOST_USER_TRACKS = 16, // on one machine type
};

static GPtrArray *runs_since(const GPtrArray *runs, double time)
{
    GPtrArray *some = g_ptr_array_new();
    EACH (StoredRun, run, runs)
        if (run->started >= time)
            g_ptr_array_add(some, run);
    return some;
}

static bool descends_from(const Life *life, const StoredVersion *version, gint64 number)
{
    const StoredVersion *parent = version->parent < version->number ? life_version(life, version->parent) : NULL;
    return parent && (parent->number == number || descends_from(life, parent, number));
}

// A crash is the program's own if an older version crashed on the same input. Where none has had that input, it is
// enough that the older ones die of that signal about as often.
static bool is_programs_own(const Life *life, const StoredVersion *version, const StoredRun *crash,
                            const GPtrArray *runs)
{
    double count[2] = {0}, crashes[2] = {0};
    bool survived = false;
    EACH (const StoredRun, run, runs) {
        bool older = descends_from(life, version, run->version), same_input = g_str_equal(run->input, crash->input);
        if (older && same_input && run->crashed)
            return true;
        survived |= older && same_input && run->exited;
        if (older || run->version == version->number) {
            count[older]++;
            crashes[older] += run->crashed && run->status == crash->status;
        }
    }
    return !survived && crashes[true] >= 2 && 2 * crashes[true] / count[true] >= crashes[false] / count[false];
}

static void judge_crashes(Life *life, StoredVersion *version, const GPtrArray *runs)
{
    bool excused = false;
    EACH (const StoredRun, run, runs) {
        if (run->version != version->number || !run->crashed)
            continue;
        if (!is_programs_own(life, version, run, runs)) {
            g_autofree char *note =
                g_strdup_printf("it crashed (%s) where the version before it did not", g_strsignal(run->status));
            life_take_back(life, version, VERSION_WITHDRAWN, note);
            return;
        }
        excused |= run->started + run->seconds >= version->changed;
    }
    double suspended = route_suspended(life, version);
    if (excused) {
        version->changed = store_now();
        life_tell(life, "excused", version, "version %" G_GINT64_FORMAT " crashed, but so does the version before it",
                  version->number);
    } else if (suspended > version->changed && suspended < store_now() - RECORD_DELAY_SECONDS) {
        life_take_back(life, version, VERSION_WITHDRAWN, "it crashed in a run that left no feedback");
    }
}

RealGain review_canary(const Life *life, const Track *track, const StoredVersion *canary)
{
    g_autoptr(GPtrArray) runs = track_runs(life, track);
    return usage_compare(runs, life_ancestor(life, canary)->number, canary->number, canary->created);
}

static void judge_canary(Life *life, const Track *track, StoredVersion *canary, const GPtrArray *runs)
{
    RealGain real = review_canary(life, track, canary);
    g_autoptr(GPtrArray) own = usage_of_version(runs, canary->number);
    bool enough = real.gain > 0 && MIN(real.runs[0], real.runs[1]) >= LEAST_RUNS;
    bool faster = enough && real.low > 1 && real.gain >= LEAST_GAIN;
    bool hopeless = enough && real.gain < LEAST_GAIN && real.high < HIDDEN_GAIN;
    if (!faster && !hopeless && own->len < MOST_CANARY_RUNS)
        return;
    g_autofree char *note =
        enough ? g_strdup_printf("%.2f times as fast as version %" G_GINT64_FORMAT " (%.2f to %.2f) in %u real runs",
                                 real.gain, life_ancestor(life, canary)->number, real.low, real.high,
                                 real.runs[0] + real.runs[1])
               : g_strdup("its runs could not be compared with any others");
    StoredStep *step = life_step_of(life, canary);
    if (step)
        step_conclude(step, faster ? STEP_KEPT : STEP_DISAPPOINTED, enough ? real.gain : 0, note, &life->learner);
    if (faster) {
        life_promote(life, canary, real.gain, note);
        return;
    }
    canary->gain = life_ancestor(life, canary)->gain * real.gain;
    life_set_state(life, canary, VERSION_DROPPED, note);
    life_tell(life, "dropped", canary, "version %" G_GINT64_FORMAT " is dropped: %s", canary->number, note);
}

StoredVersion *review_probe(const Life *life, const Track *track)
{
    EACH (StoredVersion, version, life->versions)
        if (json_object_get(version->recipe, "probes") && version->created >= track->opened &&
            life_track_of(life, version) == track)
            return version;
    return NULL;
}

Readings *review_readings(const Life *life, const Track *track)
{
    const StoredVersion *probe = review_probe(life, track);
    g_autoptr(GPtrArray) runs = track_runs(life, track);
    Readings *readings = readings_new();
    EACH (const StoredRun, run, runs) {
        g_autofree char *text = probe && run->version == probe->number ? run_file(run, FEEDBACK_READINGS) : NULL;
        g_autoptr(Readings) more = text ? readings_parse_record(text) : NULL;
        if (more)
            readings_merge(readings, more);
    }
    return readings;
}

static void judge_probe(Life *life, const Track *track, StoredVersion *probe, const GPtrArray *runs)
{
    g_autoptr(Readings) readings = review_readings(life, track);
    g_autoptr(GPtrArray) own = usage_of_version(runs, probe->number), later = runs_since(runs, probe->created);
    if (readings->runs < LEAST_RUNS && own->len < PROBE_TICKETS && later->len < MOST_PROBE_WAIT)
        return;
    g_autofree char *note = g_strdup_printf("its probes read %" G_GUINT64_FORMAT " runs", readings->runs);
    life_set_state(life, probe, VERSION_RETIRED, note);
    life_tell(life, "retired", probe, "version %" G_GINT64_FORMAT " has done its work: %s", probe->number, note);
}

// Compares the first of `runs` with the last.
static bool samples_have_changed(const GPtrArray *runs)
{
    guint window = MIN(runs->len / 2, MOST_WINDOW);
    g_autoptr(GPtrArray) first = g_ptr_array_new(), last = g_ptr_array_new();
    for (guint i = 0; i < window; i++) {
        g_ptr_array_add(first, runs->pdata[i]);
        g_ptr_array_add(last, runs->pdata[runs->len - 1 - i]);
    }
    return window >= LEAST_WINDOW && usage_samples_differ(first, last);
}

static void reopen(Life *life, Track *track, const char *cause)
{
    StoredVersion *probe = track_version(life, track, VERSION_PROBE);
    if (probe)
        life_set_state(life, probe, VERSION_RETIRED, cause);
    // The last search may have been timed by a clock that is ahead of this one.
    track->opened = fmax(store_now(), nextafter(track->searched, INFINITY));
    g_free(track->cause);
    track->cause = g_strdup(cause);
    track_set_next(track, false, "the next heddle improve repeats the guarantee, and searches again");
    life_tell(life, "reopened", NULL, "the search begins again: %s", cause);
}

GPtrArray *review_use(const Life *life, const Track *track, double time)
{
    g_autoptr(GPtrArray) runs = track_runs(life, track);
    GPtrArray *use = g_ptr_array_new();
    guint earlier = 0;
    for (guint i = runs->len; i-- > 0 && use->len < MOST_WINDOW && earlier < LEAST_WINDOW;) {
        StoredRun *run = runs->pdata[i];
        if (run->started >= time)
            continue;
        earlier += run->started < track->opened;
        g_ptr_array_insert(use, 0, run);
    }
    return use;
}

// The runs that the search rests on: those that its probe read, or else those from before it began.
static GPtrArray *basis_of(const Life *life, const Track *track, const GPtrArray *runs)
{
    const StoredVersion *probe = review_probe(life, track);
    if (probe)
        return usage_of_version(runs, probe->state == VERSION_PROBE ? -1 : probe->number);
    return review_use(life, track, track->searched);
}

static bool inputs_have_changed(const GPtrArray *basis, const GPtrArray *runs)
{
    if (basis->len == 0)
        return false;
    g_autoptr(GPtrArray) later = runs_since(runs, ((const StoredRun *)basis->pdata[basis->len - 1])->started);
    if (later->len <= LEAST_WINDOW)
        return false;
    g_ptr_array_remove_range(later, 0, later->len - LEAST_WINDOW);
    return usage_inputs_differ(basis, later);
}

static void notice_drift(Life *life, Track *track, const GPtrArray *runs)
{
    if (track->searched < track->opened)
        return; // nothing rests on the old use yet
    g_autoptr(GPtrArray) since = runs_since(runs, track->opened), basis = basis_of(life, track, runs);
    g_autoptr(GPtrArray) served = usage_of_version(since, track_serving(life, track)->number);
    if (inputs_have_changed(basis, runs))
        reopen(life, track, "the program is now given other inputs");
    else if (samples_have_changed(served))
        reopen(life, track, "the program now spends its time in other code");
}

const char *review_plan_key(const char *move, const Plan *plan)
{
    g_autofree char *text = plan_key(plan), *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    g_autofree char *key = g_strdup_printf("%s:%.12s", move, digest);
    return g_intern_string(key);
}

Plan *review_traps(const Life *life, const Track *track)
{
    const StoredVersion *serving = track_serving(life, track);
    g_autoptr(Plan) plan = version_plan(serving, NULL);
    if (!plan || moves_settings(plan).toolchain != TOOLCHAIN_HEDDLE)
        return NULL;
    g_autoptr(GPtrArray) all = track_runs(life, track), runs = usage_of_version(all, serving->number);
    g_autoptr(GString) log = g_string_new(NULL);
    EACH (const StoredRun, run, runs) {
        g_autofree char *text = run_file(run, FEEDBACK_TRAPS);
        g_string_append(log, text ? text : "");
    }
    return distillation_revise(plan, log->str);
}

static void notice_traps(Life *life, Track *track)
{
    g_autoptr(Plan) revised =
        track->settled && !track_version(life, track, VERSION_CANARY) ? review_traps(life, track) : NULL;
    g_autoptr(GPtrArray) steps = track_steps(life, track);
    const StoredVersion *serving = track_serving(life, track);
    if (!revised || ranking_tried(steps, serving->number, review_plan_key("distil", revised)) == TRIED_OUT)
        return;
    track_set_next(track, false, "the next heddle improve distils the speculative loops again");
    life_tell(life, "traps", serving, "speculation in version %" G_GINT64_FORMAT " often traps in real use",
              serving->number);
}

static void review_track(Life *life, Track *track)
{
    g_autoptr(GPtrArray) runs = track_runs(life, track);
    StoredVersion *canary = track_version(life, track, VERSION_CANARY);
    if (canary)
        judge_canary(life, track, canary, runs);
    notice_drift(life, track, runs);
    StoredVersion *probe = track_version(life, track, VERSION_PROBE);
    if (probe)
        judge_probe(life, track, probe, runs);
    notice_traps(life, track);
}

static bool use_differs(const Life *life, const Track *track, const GPtrArray *first, const GPtrArray *second)
{
    gint64 serving = track_serving(life, track)->number;
    g_autoptr(GPtrArray) first_served = usage_of_version(first, serving);
    g_autoptr(GPtrArray) second_served = usage_of_version(second, serving);
    return usage_inputs_differ(first, second) || usage_samples_differ(first_served, second_served);
}

// The user with the most runs stays on everyone's track. Each whose use differs from that one's gets a track.
static void notice_users(Life *life, const Track *shared)
{
    g_autoptr(GPtrArray) runs = track_runs(life, shared), users = g_ptr_array_new();
    g_autoptr(GHashTable) by_user =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    const GPtrArray *most = NULL;
    EACH (StoredRun, run, runs) {
        GPtrArray *own = g_hash_table_lookup(by_user, run->user);
        if (!own) {
            g_hash_table_insert(by_user, (void *)run->user, own = g_ptr_array_new());
            g_ptr_array_add(users, own);
        }
        g_ptr_array_add(own, run);
        most = !most || own->len > most->len ? own : most;
    }
    guint tracks = 0;
    EACH (const Track, track, life->tracks)
        tracks += g_str_equal(track->machine, shared->machine);
    EACH (const GPtrArray, own, users) {
        if (own == most || own->len < LEAST_RUNS || tracks > MOST_USER_TRACKS || !use_differs(life, shared, own, most))
            continue;
        const char *user = ((const StoredRun *)own->pdata[0])->user;
        life_add_track(life, shared->machine, user, "this user's use differs")->opened = store_now();
        life_tell(life, "split", NULL, "%s uses the program differently, and gets versions of their own", user);
        tracks++;
    }
}

static void review_machine(Life *life, const char *machine)
{
    Track *shared = life_find_track(life, machine, "");
    if (!shared && life->tracks->len)
        life_tell(life, "reopened", NULL, "%s is a new machine type, and gets a search of its own", machine);
    if (!shared)
        shared = life_add_track(life, machine, "", life->tracks->len ? "a new machine type" : "installed");
    EACH (StoredVersion, version, life->versions)
        if (version->artifact && g_strcmp0(version->machine, machine) == 0)
            judge_crashes(life, version, life_runs(life, machine));
    notice_users(life, shared);
    EACH (Track, track, life->tracks)
        if (g_str_equal(track->machine, machine))
            review_track(life, track);
}

bool review_life(Life *life, GError **error)
{
    g_autoptr(GPtrArray) machines = store_run_machines(life->store, life->program->name, error);
    if (!machines)
        return false;
    EACH (const Track, track, life->tracks)
        if (!strings_contain(machines, track->machine))
            strings_add(machines, track->machine);
    EACH (const char, machine, machines) {
        if (!life_read_runs(life, machine, error))
            return false;
        review_machine(life, machine);
    }
    return true;
}

bool review_has_work(const Life *life, const Track *track)
{
    g_autoptr(GPtrArray) runs = track_runs(life, track);
    return !track->settled && runs->len >= LEAST_RUNS;
}
