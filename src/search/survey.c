#include "search/survey.h"

#include "base/each.h"
#include "base/error.h"
#include "discover/caches.h"
#include "discover/forks.h"
#include "model/overview.h"
#include "search/steering.h"
#include "source/openmp.h"

static Sources *open_sources(const Project *project)
{
    Sources *sources = sources_new(project_source_root(project));
    EACH (const Unit, unit, project_units(project)) {
        g_auto(GStrv) arguments = project_parse_arguments(unit);
        sources_add_unit(sources, unit->path, unit->directory, (const char *const *)arguments);
    }
    return sources;
}

static bool keeps(const void *project, Location where)
{
    g_autoptr(GArray) skipped = steering_places(project_options(project)->skip);
    for (guint i = 0; i < skipped->len; i++)
        if (moves_place_matches(g_array_index(skipped, Location, i), where))
            return true;
    return !project_can_edit(project, where.file);
}

Survey *survey_open(const Options *options, GError **error)
{
    g_autofree char *path = options->counts ? g_canonicalize_filename(options->counts, options->directory) : NULL;
    g_autofree char *counts = NULL;
    Project *project = !path || g_file_get_contents(path, &counts, NULL, error) ? project_open(options, error) : NULL;
    if (!project)
        return NULL;
    Survey *survey = g_new0(Survey, 1);
    survey->project = project;
    survey->counts = g_string_new(counts);
    survey->counted = g_ptr_array_new();
    survey->moves = (MoveContext){
        .sources = open_sources(project),
        .assumed = steering_places(options->assume),
        .skipped = steering_places(options->skip),
        .threads = project_threads(survey->project),
        .exact = options->tolerance == 0 && options->abs_tolerance == 0 && options->distortion <= 0,
        .allow_races = options->allow_races,
        .reproducible = options->reproducible,
        .runtime_schedule = options->runtime_schedule,
        .keeps = keeps,
        .owner = project,
    };
    evidence_parse(options->evidence, &survey->moves.evidence);
    return survey;
}

void survey_free(Survey *survey)
{
    if (!survey)
        return;
    g_clear_pointer(&survey->moves.loops, g_ptr_array_unref);
    g_string_free(survey->counts, TRUE);
    g_ptr_array_unref(survey->counted);
    g_array_unref(survey->moves.assumed);
    g_array_unref(survey->moves.skipped);
    sources_free(survey->moves.sources);
    g_clear_pointer(&survey->reference, reference_free);
    project_free(survey->project);
    g_free(survey);
}

bool survey_discover(Survey *survey, const DiscoverRequest *request, GError **error)
{
    survey->moves.loops = discover_loops(survey->project, survey->reference, request, error);
    if (!survey->moves.loops)
        return false;
    EACH (Loop, loop, survey->moves.loops)
        caches_recognize(survey->moves.sources, loop);
    const Options *options = project_options(survey->project);
    ForkRequest forks = {.project = survey->project,
                         .reference = survey->reference,
                         .sources = survey->moves.sources,
                         .is_named = steering_names_any(options) ? steering_names : NULL,
                         .data = options,
                         .only_named = options->force->len || options->only->len,
                         .all = options->all,
                         .seconds = request->seconds};
    return (request->static_only || discover_forks(&forks, survey->moves.loops, error)) &&
           steering_check(survey, error);
}

Loop *survey_find_loop(const Survey *survey, Location typed, const char *option, GError **error)
{
    Loop *nearest = NULL;
    int distance = G_MAXINT;
    EACH (Loop, loop, survey->moves.loops) {
        int lines = ABS((int)loop->where.line - (int)typed.line);
        bool in_file = moves_place_matches((Location){typed.file, loop->where.line, 0}, loop->where);
        if (in_file && (lines < distance || (lines == distance && loop->where.column < nearest->where.column))) {
            nearest = loop;
            distance = lines;
        }
    }
    if (distance == 0)
        return nearest;
    g_autofree char *hint = nearest ? g_strdup_printf("the nearest is on line %u", nearest->where.line)
                                    : g_strdup("`heddle scan --all` lists the loops");
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "%s: no loop that the workloads run starts at %s:%u; %s",
                option, typed.file, typed.line, hint);
    return NULL;
}

static GPtrArray *refuse(Loop *loop, const char *message, const char *advice)
{
    Reason *reason = reason_new(loop->where, NULL, "%s", message);
    reason->advice = g_strdup(advice);
    loop_add_reason(loop, reason);
    return g_ptr_array_new();
}

GPtrArray *survey_offer(const Survey *survey, Loop *loop)
{
    if (!loop->analysed || steering_excludes(project_options(survey->project), loop->where))
        return g_ptr_array_new();
    g_autoptr(GPtrArray) offers = moves_offer(&survey->moves, loop);
    if (offers->len && !project_can_edit(survey->project, loop->where.file))
        return refuse(loop, "the build generates this file, so a patch to it would not last",
                      "move the loop into a source file of your own");
    bool offered = offers->len > 0;
    for (guint i = offers->len; i-- > 0;)
        if (loop_inside(loop, loop) && !offer_may_recur(offers->pdata[i]))
            g_ptr_array_remove_index(offers, i);
    if (offered && !offers->len)
        return refuse(loop, "the loop runs inside itself through recursion, and parallel loops are never nested",
                      "give the outermost level of the recursion a loop of its own");
    return g_steal_pointer(&offers);
}

// The file of a loop that was not analysed is not worth parsing for this.
static unsigned last_line_of(const Survey *survey, const Loop *loop)
{
    if (loop->calls && loop->calls->len)
        return g_array_index(loop->calls, Extent, loop->calls->len - 1).end.line;
    g_autofree char *why = NULL;
    const Node *statement = loop->analysed ? sources_loop(survey->moves.sources, loop->where, &why) : NULL;
    return statement ? source_location(statement->file, statement->span.end - 1).line : 0;
}

void survey_explain(const Survey *survey, Verdict *verdict)
{
    Loop *loop = loops_find(survey->moves.loops, verdict->loop->where);
    loop_spell_reasons(loop, sources_spell, survey->moves.sources);
    // Discovery gives its reasons before the moves do, and they go deeper.
    verdict->reason = loop->reasons->len ? loop->reasons->pdata[0] : NULL;
    loop_sort_reasons(loop);
    verdict->last_line = last_line_of(survey, loop);
    if (!verdict->plan && verdict->outcome != OUTCOME_INSIDE &&
        steering_excludes(project_options(survey->project), loop->where))
        verdict->outcome = OUTCOME_SKIPPED;
    bool may_have_own = !verdict->plan && verdict->outcome != OUTCOME_INSIDE && project_uses_openmp(survey->project);
    const Node *node = may_have_own ? sources_node(survey->moves.sources, loop->where) : NULL;
    if (node && openmp_governs(node))
        verdict->outcome = OUTCOME_OPENMP;
    for (guint i = 0; verdict->plan && i < verdict->plan->steps->len; i++)
        g_ptr_array_add(verdict->phrases, moves_describe(loop_plan_step(verdict->plan, i)));
}
