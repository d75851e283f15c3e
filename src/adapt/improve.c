// The search of an installed program: analyse, optimize, evaluate, a few steps at a time.
#include "adapt/adapt.h"

#include "adapt/proving.h"
#include "adapt/review.h"
#include "adapt/route.h"
#include "adapt/space.h"
#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "base/strings.h"
#include "model/loop_json.h"
#include "runtime/launcher.h"
#include "search/probing.h"
#include "store/objects.h"

#define NUMBER "%" G_GINT64_FORMAT

// A build on its way into the store.
typedef struct {
    const Build *build;
    VersionState state;
    json_t *recipe;
    const StoredVersion *parent;
    StoredVersion *version; // once it is in
    char *failure;          // or else why not
} Entry;

static void entry_clear(Entry *entry)
{
    json_decref(entry->recipe);
    g_free(entry->failure);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Entry, entry_clear)

static bool check_fitness(const Session *session, Entry *entry, GError **error)
{
    struct stat status = {0};
    stat(entry->build->executable, &status);
    bool fits = false;
    if (!space_make_room(session->life, status.st_size, session->track, &fits, error))
        return false;
    g_autoptr(GError) failure = NULL;
    const char *const *temporary = ARGV(project_scratch(session->survey->project), session->unpacked->tree->scratch);
    if (!fits || !target_check_libraries(entry->build, temporary, &failure))
        entry->failure = g_strdup(fits ? failure->message : "it does not fit in the space limit");
    return interrupt_check(error);
}

// The one way in for a version: it must fit, and pass the guarantee.
static bool admit(const Session *session, Entry *entry, GError **error)
{
    if (!check_fitness(session, entry, error))
        return false;
    if (entry->failure)
        return true;
    g_autoptr(Guarantee) guarantee = proving_certify(session, entry->build, recipe_has_races(entry->recipe), error);
    if (!guarantee)
        return false;
    if (!guarantee->accepted) {
        entry->failure = g_strdup(guarantee->failure);
        return true;
    }
    char *artifact = object_add(session->life->store, entry->build->executable, NULL, error);
    if (!artifact)
        return false;
    entry->version =
        life_add_version(session->life, session->track, entry->parent, entry->state, json_incref(entry->recipe));
    entry->version->artifact = artifact;
    entry->version->features = session->target.features;
    entry->version->guarantee = guarantee_json(guarantee);
    return true;
}

// The version that served before the search was opened must earn its guarantee again.
static bool renew_guarantee(const Session *session, GError **error)
{
    for (StoredVersion *serving; (serving = track_serving(session->life, session->track))->number != 0;) {
        const Build *build = session_adopt(session, serving, error);
        g_autoptr(Guarantee) guarantee =
            build ? proving_certify(session, build, recipe_has_races(serving->recipe), error) : NULL;
        if (!guarantee)
            return false;
        if (guarantee->accepted) {
            json_decref(serving->guarantee);
            serving->guarantee = guarantee_json(guarantee);
            life_tell(session->life, "guaranteed", serving, "version " NUMBER " has passed the guarantee again",
                      serving->number);
            break;
        }
        g_autofree char *note = g_strconcat("it failed the guarantee: ", guarantee->failure, NULL);
        life_take_back(session->life, serving, VERSION_WITHDRAWN, note);
    }
    return true;
}

// A probe that cannot be had is recorded too, so that no move waits for it.
static bool place_probe(const Session *session, GError **error)
{
    Life *life = session->life;
    progress_status("placing probes");
    g_autoptr(GError) failure = NULL;
    g_auto(Entry) entry = {.build = probing_build(session->survey, session_probes(session), &failure),
                           .state = VERSION_PROBE,
                           .recipe = json_pack("{so}", "probes", probe_kinds_json(session_probes(session))),
                           .parent = life_version(life, 0)};
    if (!interrupt_check(error) || (failure && !proving_check_disk(failure->message, error)) ||
        (entry.build && !admit(session, &entry, error)))
        return false;
    if (entry.version) {
        life_tell(life, "probe", entry.version, "version " NUMBER " gathers feedback in up to %d real runs",
                  entry.version->number, PROBE_TICKETS);
        return true;
    }
    StoredVersion *dropped =
        life_add_version(life, session->track, entry.parent, VERSION_DROPPED, json_incref(entry.recipe));
    const char *why = failure ? failure->message : entry.failure;
    dropped->note = g_strndup(why, strcspn(why, "\n"));
    life_tell(life, "dropped", dropped, "the program cannot be probed: %s", dropped->note);
    return true;
}

static StoredStep *begin_step(const Session *session, const StoredVersion *base, const GPtrArray *ranking)
{
    StoredStep *step = record_new(&steps_table);
    *step = (StoredStep){.id = store_new_id(),
                         .program = g_strdup(session->track->program),
                         .machine = g_strdup(session->track->machine),
                         .user = g_strdup(session->track->user),
                         .time = track_now(session->track),
                         .base = base->number,
                         .ranking = json_array()};
    EACH (const Bid, bid, ranking)
        json_array_append_new(step->ranking, bid_json(bid));
    g_ptr_array_add(session->life->steps, step);
    return step;
}

static char *describe_bids(const GPtrArray *bids)
{
    g_autoptr(GPtrArray) texts = strings_new();
    EACH (const Bid, bid, bids)
        strings_add(texts, bid->text);
    return g_strjoinv("; ", (char **)strings_vector(texts));
}

// Trials decide if they ran the real inputs, or if the user forced the step. Otherwise real runs will.
static void launch(const Session *session, StoredStep *step, StoredVersion *version, const GPtrArray *kept)
{
    Life *life = session->life;
    g_autofree char *text = describe_bids(kept);
    bool forced = kept->len == 1 && ((const Bid *)kept->pdata[0])->forced && step->measured > 0;
    step->version = version->number;
    life_tell(life, "made", version, "version " NUMBER " has passed the guarantee: %s", version->number, text);
    if (!session->replaying && !forced) {
        life_tell(life, "canary", version, "version " NUMBER " serves %g%% of real runs, until their timings decide",
                  version->number, 100 * life->program->share);
        return;
    }
    g_autofree char *note =
        g_strdup_printf("%s%.2f times as fast as version " NUMBER " in %s", forced ? "forced; " : "", step->measured,
                        step->base, session->replaying ? "replayed runs" : "trials");
    step_conclude(step, STEP_KEPT, 0, note, &life->learner);
    life_promote(life, version, step->measured, note);
}

static bool make_version(const Proving *proving, StoredStep *step, const GPtrArray *kept, GError **error)
{
    const Session *session = proving->bidding->session;
    const Candidate *candidate = proving_confirm(proving, kept, error);
    if (!candidate)
        return false;
    g_auto(Entry) entry = {.build = workshop_build(session->workshop, candidate),
                           .state = VERSION_CANARY,
                           .recipe = json_pack("{so so sb}", "plan", plan_to_json(candidate->plan), "moves",
                                               bidding_describe(candidate->plan), "races", candidate->races),
                           .parent = proving->bidding->base,
                           .failure = g_strdup(candidate->failure)};
    if (candidate_is_fit(candidate) && !admit(session, &entry, error))
        return false;
    if (entry.version)
        launch(session, step, entry.version, kept);
    else
        step_conclude(step, STEP_FAILED, 0, entry.failure, &session->life->learner);
    return true;
}

static bool take_step(const Bidding *bidding, const GPtrArray *ranking, const GPtrArray *chosen, GError **error)
{
    Life *life = bidding->session->life;
    g_autofree char *text = describe_bids(chosen);
    progress_step("trying %s", text);
    StoredStep *step = begin_step(bidding->session, bidding->base, ranking);
    Proving proving = proving_make(bidding);
    g_autoptr(GPtrArray) kept = step_take(step, chosen, &life->learner, &proving.trials, error);
    if (!kept || (kept->len && !make_version(&proving, step, kept, error)))
        return false;
    if (step->version == 0)
        life_tell(life, "backtracked", NULL, "going back from %s: %s", text, step->note);
    return true;
}

// A canary whose verdict is slow in coming gains little. It makes way for a move whose feedback has since arrived,
// and its own moves are on offer again.
static bool displace_canary(const Session *session, StoredVersion *canary, const Bid *best)
{
    Life *life = session->life;
    StoredStep *step = life_step_of(life, canary);
    const StoredVersion *probe = review_probe(life, session->track);
    if (!step || !best->probes || !probe || probe->changed < canary->created)
        return false;
    RealGain real = review_canary(life, session->track, canary);
    if (best->estimate.gain <= (real.gain > 0 ? real.gain : step->measured > 0 ? step->measured : step->estimate))
        return false;
    life_set_state(life, canary, VERSION_DROPPED, "it made way for a more promising step");
    step_conclude(step, STEP_UNDECIDED, 0, canary->note, &life->learner);
    life_tell(life, "dropped", canary, "version " NUMBER " is dropped: %s", canary->number, canary->note);
    return true;
}

static const Bid *find_waiting(const GPtrArray *ranking)
{
    EACH (const Bid, bid, ranking)
        if (bid->waiting)
            return bid;
    return NULL;
}

static void rest(const Session *session)
{
    const StoredVersion *canary = track_version(session->life, session->track, VERSION_CANARY);
    const StoredVersion *probe = track_version(session->life, session->track, VERSION_PROBE);
    if (canary)
        track_set_next(session->track, true, "real runs decide between version " NUMBER " and version " NUMBER "%s",
                       canary->number, canary->parent, probe ? ", and probes gather feedback" : "");
    else if (probe)
        track_set_next(session->track, true, "version " NUMBER " gathers feedback from real runs", probe->number);
    else
        track_set_next(session->track, true, "nothing, until its use or its machine changes");
}

// Does the next thing. `steps` is how many more may be taken. Afterwards the track is settled unless there is more.
static bool advance(Session *session, int *steps, GError **error)
{
    Life *life = session->life;
    Track *track = session->track;
    g_autoptr(Bidding) bidding = bidding_new(session, track_serving(life, track), error);
    if (!bidding || !interrupt_check(error))
        return false;
    g_autoptr(GPtrArray) history = track_steps(life, track);
    g_autoptr(GPtrArray) ranking = ranking_make(bidding->bids, &life->learner, history, bidding->base->number);
    g_autoptr(GPtrArray) chosen = ranking_choose(ranking, &life->learner, STEP_WIDTH);
    StoredVersion *canary = track_version(life, track, VERSION_CANARY);
    const Bid *waiting = find_waiting(ranking);
    if (waiting && !review_probe(life, track))
        return place_probe(session, error);
    if (chosen->len == 0 || (waiting && g_str_equal(session->options->policy, "wait")) ||
        (canary && !displace_canary(session, canary, chosen->pdata[0]))) {
        rest(session);
        return true;
    }
    if (canary)
        return true;
    if ((*steps)-- > 0)
        return take_step(bidding, ranking, chosen, error);
    track_set_next(track, false, "the next heddle improve tries %s", ((const Bid *)chosen->pdata[0])->text);
    return true;
}

static bool search_track(Session *session, GError **error)
{
    Life *life = session->life;
    Track *track = session->track;
    if (track->searched < track->opened) {
        if (!renew_guarantee(session, error))
            return false;
        track->searched = track_now(track);
    }
    g_autoptr(GPtrArray) earlier = track_steps(life, track);
    step_count_disturbed(earlier, true);
    if (!life_commit(life, error) || !session_study(session, error))
        return false;
    for (int steps = session->options->steps; steps >= 0 && !track->settled;)
        if (!advance(session, &steps, error) || !life_commit(life, error))
            return false;
    g_autoptr(GPtrArray) steps = track_steps(life, track);
    if (track->settled && step_count_disturbed(steps, false) && !track_version(life, track, VERSION_CANARY) &&
        !track_version(life, track, VERSION_PROBE))
        track_set_next(track, false, "the next heddle improve tries again what a busy machine may have hidden");
    return life_commit(life, error);
}

static bool analyse(Life *life, GError **error)
{
    return review_life(life, error) && space_make_room(life, 0, NULL, NULL, error) && life_commit(life, error) &&
           objects_collect(life->store, error);
}

GPtrArray *adapt_analyse(Store *store, const char *name, GError **error)
{
    g_autoptr(Life) life = life_open(store, name, LIFE_CHANGE, error);
    if (!life || !analyse(life, error))
        return NULL;
    GPtrArray *machines = strings_new();
    EACH (const Track, track, life->tracks)
        if (review_has_work(life, track) && !strings_contain(machines, track->machine))
            strings_add(machines, track->machine);
    return machines;
}

static bool check_unmanaged(const Life *life, GError **error)
{
    if (!life->placement || !life->placement->managed)
        return true;
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "%s belongs to a site, which decides on its versions",
                life->program->name);
    return false;
}

// With Slurm, the type of the nodes is known only once a session has one.
static bool search_tracks(Life *life, const Options *overrides, GError **error)
{
    g_autoptr(Options) options = options_from_json(life->program->options, overrides, error);
    if (!options)
        return false;
    const char *machine = g_str_equal(options->executor, "local") ? adapt_machine() : NULL;
    EACH (Track, track, life->tracks) {
        if (!review_has_work(life, track))
            continue;
        bool here = !machine || g_str_equal(machine, track->machine);
        g_autoptr(Session) session = here ? session_open(life, track, overrides, error) : NULL;
        if (here && !session)
            return false;
        machine = session ? g_intern_string(session->target.type) : machine;
        if (!g_str_equal(machine, track->machine))
            life_tell(life, "elsewhere", NULL, "there is work for machines of type %s: run heddle improve on one",
                      track->machine);
        else if (!search_track(session, error))
            return false;
    }
    return true;
}

static json_t *report(const Life *life, GError **error)
{
    json_auto_t *status = adapt_status(life->store, life->program->name, error);
    if (status)
        json_object_set(status, "events", life->events);
    return json_incref(status);
}

json_t *adapt_improve(Store *store, const char *name, const Options *options, GError **error)
{
    g_autoptr(Life) life = life_open(store, name, LIFE_CHANGE, error);
    bool done = life && check_unmanaged(life, error) && analyse(life, error) && search_tracks(life, options, error);
    return done ? report(life, error) : NULL;
}

json_t *adapt_rollback(Store *store, const char *name, GError **error)
{
    g_autoptr(Life) life = life_open(store, name, LIFE_CHANGE, error);
    if (!life || !check_unmanaged(life, error))
        return NULL;
    char user[LAUNCHER_NAME_SIZE];
    launcher_user(user);
    Track *track = life_track_for(life, adapt_machine(), user);
    StoredVersion *serving = track_serving(life, track);
    StoredVersion *taken = serving->number != 0 ? serving : track ? track_version(life, track, VERSION_CANARY) : NULL;
    if (!taken) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "%s runs as it was installed; there is nothing to roll back", name);
        return NULL;
    }
    life_take_back(life, taken, VERSION_ROLLED_BACK, "the user asked for it");
    return life_commit(life, error) ? report(life, error) : NULL;
}
