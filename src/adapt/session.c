#include "adapt/session.h"

#include "adapt/replay.h"
#include "adapt/review.h"
#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "discover/profile.h"
#include "project/workload.h"
#include "search/adviser.h"
#include "search/probing.h"
#include "search/tuning.h"
#include "store/objects.h"

// A replay that takes less than this share of the real run's time has not done its work: it may have read a pipe.
#define LEAST_FAITHFUL 0.25
// Less time than this is mostly that of starting.
#define STARTING_SECONDS 0.02

static void close_survey(Session *session)
{
    g_clear_pointer(&session->survey, survey_free);
    g_clear_pointer(&session->options, options_free);
}

static bool is_at_home(const Session *session)
{
    return g_str_equal(session->target.type, session->track->machine);
}

static bool open_survey(Session *session, const json_t *saved, const Options *overrides, GError **error)
{
    gint64 date = (gint64)session->life->program->installed;
    if (!(session->options = unpacked_options(session->unpacked, saved, overrides, error)))
        return false;
    session->options->date = date;
    if (!(session->survey = survey_open(session->options, error)))
        return false;
    Project *project = session->survey->project;
    return certify_check_options(project, error) && target_find(project, &session->target, error) &&
           (!is_at_home(session) ||
            (session->survey->reference = reference_record(project, project_original(project), error)));
}

static void add_faithful_samples(Session *session, const GArray *replays)
{
    const Reference *reference = session->survey->reference;
    json_auto_t *described = reference_json(reference);
    for (guint i = 0; i < replays->len; i++) {
        const Replay *replay = &g_array_index(replays, Replay, i);
        guint workload = reference_count(reference) - replays->len + i;
        const json_t *record = json_array_get(json_object_get(described, "workloads"), workload);
        double seconds = reference_seconds(reference, workload) * project_threads(session->survey->project);
        if (json_integer_value(json_object_get(record, "exit_status")) == 0 &&
            seconds >= LEAST_FAITHFUL * (replay->cpu_seconds - STARTING_SECONDS))
            g_array_append_val(session->samples, ((Sample){(int)workload, replay->runs}));
    }
}

// Only Ctrl-C is a failure: without replays, real runs can still decide.
static bool open_with_replays(Session *session, const Options *overrides, GError **error)
{
    const StoredProgram *program = session->life->program;
    g_autoptr(GPtrArray) use = review_use(session->life, session->track, store_now());
    g_autoptr(GArray) replays = replay_prepare(session->unpacked, use);
    json_auto_t *saved =
        replay_options(session->unpacked, replays, json_string_value(json_object_get(program->layout, "program")));
    g_autoptr(GError) failure = NULL;
    if (replays->len && open_survey(session, saved, overrides, &failure) && is_at_home(session))
        add_faithful_samples(session, replays);
    if (failure)
        close_survey(session);
    session->replaying = session->samples->len > 0;
    if (!session->replaying && (!session->survey || is_at_home(session)))
        life_tell(session->life, "unreplayed", NULL, "no recent run can be replayed, so real runs will decide%s%.*s",
                  failure ? ": " : "", failure ? (int)strcspn(failure->message, "\n") : 0,
                  failure ? failure->message : "");
    return interrupt_check(error);
}

static SequentialMoves *forced_moves_and(const char *others, const Options *options, GError **error)
{
    g_autoptr(GString) list = g_string_new(others);
    EACH (const char, text, options->force)
        if (adviser_is_forced(text))
            g_string_append_printf(list, ",%s", text);
    return sequential_moves_new(list->str, options->directory, error);
}

SequentialMoves *session_moves(const Options *options, GError **error)
{
    return forced_moves_and(options->with ? options->with : "all", options, error);
}

Session *session_open(Life *life, Track *track, const Options *overrides, GError **error)
{
    g_autoptr(Session) session = g_new(Session, 1);
    *session = (Session){.life = life,
                         .track = track,
                         .samples = g_array_new(FALSE, FALSE, sizeof(Sample)),
                         .trial_profiles = g_array_new(FALSE, FALSE, sizeof(LoopProfile)),
                         .gaps = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                         .known = g_hash_table_new(NULL, NULL),
                         .gaps_told = g_hash_table_new(NULL, NULL),
                         .candidates = g_ptr_array_new_with_free_func((GDestroyNotify)candidate_free)};
    if (!(session->unpacked = snapshot_unpack(life->store, life->program, overrides, error)) ||
        (life->program->replay && !open_with_replays(session, overrides, error)) ||
        (!session->survey && !open_survey(session, session->unpacked->options, overrides, error)))
        return NULL;
    if (!(session->moves = session_moves(session->options, error)) ||
        !(session->forced = forced_moves_and("none", session->options, error)))
        return NULL;
    if (!session->replaying && is_at_home(session))
        g_array_append_val(session->samples, ((Sample){session_budget(session).workload, 1}));
    return g_steal_pointer(&session);
}

void session_free(Session *session)
{
    g_clear_pointer(&session->workshop, workshop_free);
    g_clear_pointer(&session->readings, readings_free);
    g_clear_pointer(&session->moves, sequential_moves_free);
    g_clear_pointer(&session->forced, sequential_moves_free);
    close_survey(session);
    g_clear_pointer(&session->unpacked, unpacked_free);
    g_ptr_array_unref(session->candidates);
    g_array_unref(session->samples);
    g_array_unref(session->trial_profiles);
    g_hash_table_unref(session->gaps);
    g_hash_table_unref(session->gaps_told);
    g_hash_table_unref(session->known);
    g_free(session);
}

Budget session_budget(const Session *session)
{
    Budget budget = tuning_budget(session->survey, progress_now());
    if (session->replaying) {
        budget.workload = g_array_index(session->samples, Sample, 0).workload;
        budget.run_seconds = reference_seconds(session->survey->reference, (guint)budget.workload);
    }
    return budget;
}

const Build *session_adopt(const Session *session, const StoredVersion *version, GError **error)
{
    g_autofree char *path = object_path(session->life->store, version->artifact);
    return project_adopt(session->survey->project, path, error);
}

unsigned session_probes(const Session *session)
{
    unsigned kinds = 0;
    EACH (const char, name, sequential_names(session->moves))
        kinds |= sequential_need(session->moves, name).probes;
    // The moves weigh their readings by the trips of loops, and those of the trials may be far from the real ones.
    return kinds && !session->replaying ? kinds | PROBE_TRIPS : kinds;
}

// Real use may spend its time in loops that no trial runs.
static bool add_unexecuted_loops(Session *session, GError **error)
{
    Project *project = session->survey->project;
    GPtrArray *loops = session->survey->moves.loops;
    const GPtrArray *bitcode = project_bitcode(project, error);
    g_autoptr(IrModule) module = bitcode ? ir_module_load(bitcode, project_source_root(project), error) : NULL;
    if (!module)
        return false;
    g_autoptr(GPtrArray) all = profile_list_loops(module);
    g_autoptr(GHashTable) known = g_hash_table_new(location_hash, location_key_equal);
    EACH (Loop, loop, loops)
        g_hash_table_insert(known, &loop->where, loop);
    EACH (const Loop, listed, all) {
        if (g_hash_table_contains(known, &listed->where))
            continue;
        Loop *loop = loop_new(listed->where, listed->function);
        EACH (const Loop, parent, listed->parents)
            if (g_hash_table_contains(known, &parent->where))
                g_ptr_array_add(loop->parents, g_hash_table_lookup(known, &parent->where));
        g_hash_table_insert(known, &loop->where, loop);
        g_ptr_array_add(loops, loop);
    }
    return true;
}

// Samples name functions, not loops. A function without a symbol was inlined, perhaps into the hottest.
static void heat_loops(Session *session)
{
    const StoredVersion *serving = track_serving(session->life, session->track);
    g_autoptr(GPtrArray) use = review_use(session->life, session->track, store_now());
    g_autoptr(GPtrArray) runs = usage_of_version(use, serving->number);
    g_autofree char *executable = object_path(session->life->store, serving->artifact);
    json_auto_t *functions = usage_functions(runs, executable);
    json_object_del(functions, USAGE_LIBRARIES);
    double hottest = json_number_value(json_object_iter_value(json_object_iter(functions)));
    EACH (Loop, loop, session->survey->moves.loops) {
        const json_t *share = loop->function ? json_object_get(functions, loop->function) : NULL;
        loop->share = MAX(loop->share, share ? json_number_value(share) : hottest);
    }
}

static void take_real_trips(Session *session)
{
    EACH (Loop, loop, session->survey->moves.loops) {
        const Reading *entries = readings_find(session->readings, PROBE_TRIPS, loop->where, TRIPS_ENTRIES);
        const Reading *iterations = readings_find(session->readings, PROBE_TRIPS, loop->where, TRIPS_ITERATIONS);
        if (entries && iterations) {
            loop->invocations = entries->count;
            loop->iterations = iterations->count;
        }
    }
}

static LoopProfile profile_of(const Loop *loop)
{
    return (LoopProfile){loop->share, loop->invocations, loop->iterations};
}

void session_swap_profiles(Session *session)
{
    EACH (Loop, loop, session->survey->moves.loops) {
        LoopProfile *other = &g_array_index(session->trial_profiles, LoopProfile, loop_index), own = profile_of(loop);
        loop->share = other->share;
        loop->invocations = other->invocations;
        loop->iterations = other->iterations;
        *other = own;
    }
}

static Readings *read_workload(const Session *session, const Build *build, int workload, GError **error)
{
    Project *project = session->survey->project;
    g_autofree char *path = g_strdup_printf("%s/replay%d.readings", project_scratch(project), workload), *text = NULL;
    g_auto(GStrv) environment = g_environ_setenv(g_strdupv((GStrv)reference_environment(session->survey->reference)),
                                                 PROBING_VARIABLE, path, TRUE);
    g_autoptr(Stage) stage = stage_new(project, build, project_workloads(project)->pdata[workload], error);
    if (!stage)
        return NULL;
    Process process = stage_process(stage);
    process.environment = (const char *const *)environment;
    process.timeout = session->options->timeout;
    g_autoptr(ProcessResult) result = stage_run(stage, &process, error);
    return result ? readings_parse_record(g_file_get_contents(path, &text, NULL, NULL) ? text : "") : NULL;
}

// Each replay counts as often as its input was used.
static bool read_replays(Session *session, GError **error)
{
    const Build *build = probing_build(session->survey, session_probes(session), error);
    for (guint i = 0; build && i < session->samples->len; i++) {
        Sample sample = g_array_index(session->samples, Sample, i);
        g_autoptr(Readings) readings = read_workload(session, build, sample.workload, error);
        if (!readings)
            return false;
        for (guint k = 0; k < sample.runs; k++)
            readings_merge(session->readings, readings);
    }
    return build != NULL;
}

static bool gather_readings(Session *session, GError **error)
{
    if (!session->replaying || !session_probes(session)) {
        session->readings = review_readings(session->life, session->track);
        take_real_trips(session);
        return true;
    }
    session->readings = readings_new();
    g_autoptr(GError) failure = NULL;
    if (!read_replays(session, &failure) && !interrupt_requested())
        progress_warn("the replays could not be probed: %s", failure->message);
    return interrupt_check(error);
}

bool session_study(Session *session, GError **error)
{
    g_autoptr(Plan) plan = version_plan(track_serving(session->life, session->track), error);
    if (!plan)
        return false;
    Budget budget = session_budget(session);
    DiscoverRequest request = {.all = plan->loops->len > 0 || session->options->force->len > 0,
                               .trace_all = session->options->trace_all,
                               .seconds = budget_for_discovery(&budget)};
    if (!survey_discover(session->survey, &request, error))
        return false;
    session->executed = session->survey->moves.loops->len;
    if (!add_unexecuted_loops(session, error))
        return false;
    EACH (const Loop, loop, session->survey->moves.loops)
        g_array_append_vals(session->trial_profiles, (LoopProfile[]){profile_of(loop)}, 1);
    if (!session->replaying)
        heat_loops(session);
    session->workshop = workshop_new(session->survey);
    g_ptr_array_add(session->candidates, candidate_new(0, plan_new()));
    return gather_readings(session, error);
}
