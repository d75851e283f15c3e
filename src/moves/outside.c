// A move that is another program. It reads one JSON request and writes one JSON answer; docs/sequential.md has both.
#include "moves/sequential_move.h"

#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/process.h"
#include "model/loop_json.h"
#include "model/overview.h"

#include <stdlib.h>
#include <unistd.h>

#define PROTOCOL_FORMAT 1
#define TIMEOUT_SECONDS 30
#define LONGEST_ANSWER (4 << 20)
#define MOST_PROPOSALS 16

typedef struct {
    SequentialMove move; // first
    char *path;
} OutsideMove;

// Takes `request`.
static json_t *ask(const char *path, json_t *request, GError **error)
{
    json_auto_t *owned = request;
    g_autofree char *input = NULL;
    int file = g_file_open_tmp("heddle-request-XXXXXX", &input, error);
    if (file < 0)
        return NULL;
    close(file);
    g_autofree char *text = json_dumps(owned, JSON_COMPACT);
    Process process = {.argv = ARGV(path), .input = input, .timeout = TIMEOUT_SECONDS, .output_limit = LONGEST_ANSWER};
    g_autoptr(ProcessResult) result =
        files_write(input, text, -1, error) ? process_run_checked(&process, path, error) : NULL;
    unlink(input);
    if (!result)
        return NULL;
    json_error_t fault;
    json_t *answer = json_loadb(result->out->str, result->out->len, 0, &fault);
    if (!answer)
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "%s did not answer in JSON: %s", path, fault.text);
    return answer;
}

static json_t *hot_loops(const MoveContext *context)
{
    json_t *loops = json_array();
    EACH (const Loop, loop, context->loops) {
        const Node *node = loop->share >= LOOP_HOT_SHARE ? sources_loop(context->sources, loop->where, NULL) : NULL;
        if (!node)
            continue;
        json_t *json = location_json(loop->where);
        json_object_update_new(json,
                               json_pack("{s:i, s:o, s:f, s:f, s:I, s:I, s:s}", "last_line",
                                         (int)source_location(node->file, node_statement_span(node).end).line,
                                         "function", text_json(loop->function), "share", loop->share, "seconds",
                                         loop->seconds, "invocations", (json_int_t)loop->invocations, "iterations",
                                         (json_int_t)loop->iterations, "pattern", pattern_name(loop->pattern)));
        json_array_append_new(loops, json);
    }
    return loops;
}

static json_t *proposal_request(const Situation *situation)
{
    const BuildFacts *build = situation->build;
    json_t *names = json_array();
    g_autoptr(GPtrArray) files = sources_all_files(situation->context->sources);
    EACH (const SourceFile, file, files)
        json_array_append_new(names, text_json(file->name));
    return json_pack("{s:i, s:s, s:o, s:o, s:{s:o, s:o, s:i}, s:o, s:o, s:o}", "format", PROTOCOL_FORMAT, "request",
                     "propose", "root", text_json(sources_root(situation->context->sources)), "files", names, "build",
                     "compiler", text_json(build->version), "flags", text_json(build->flags), "units",
                     (int)build->units, "loops", hot_loops(situation->context), "readings",
                     readings_to_json(situation->readings), "plan", plan_to_json(situation->plan));
}

// Makes one edit if the text that it expects is there. Otherwise returns what is wrong with it.
static char *apply_edit(Sources *sources, Edits *edits, json_t *json)
{
    const char *name, *old, *text;
    int line, column;
    if (json_unpack(json, "{s:s, s:i, s:i, s:s, s:s}", "file", &name, "line", &line, "column", &column, "old", &old,
                    "new", &text))
        return g_strdup("an edit needs \"file\", \"line\", \"column\", \"old\" and \"new\"");
    SourceFile *file = sources_file(sources, name);
    if (!file)
        return g_strdup_printf("%s is not a source file of the project", name);
    bool inside = line >= 1 && (guint)line <= file->lines->len && column >= 1 &&
                  (guint)column - 1 <= file->length - g_array_index(file->lines, guint, line - 1);
    guint offset = inside ? g_array_index(file->lines, guint, line - 1) + (guint)column - 1 : 0;
    if (!inside || !g_str_has_prefix(file->text + offset, old))
        return g_strdup_printf("the text that an edit replaces is not at %s:%d:%d", name, line, column);
    edits_replace(edits, file, (Span){offset, offset + (guint)strlen(old)}, text);
    return NULL;
}

static char *apply_edits(Sources *sources, Edits *edits, const json_t *list)
{
    char *fault = NULL;
    for (size_t i = 0; !fault && i < json_array_size(list); i++)
        fault = apply_edit(sources, edits, json_array_get(list, i));
    return fault;
}

void outside_render(ProgramStep step, Rewrite *rewrite)
{
    json_auto_t *list = json_loads(step.edits, 0, NULL);
    g_autofree char *fault = apply_edits(rewrite->context->sources, rewrite->edits, list);
    if (fault)
        rewrite_fail(rewrite, "%s: %s", step.step.move, fault);
}

// Returns what is wrong with it, or NULL.
static char *add_proposal(const SequentialMove *move, const Situation *situation, GPtrArray *proposals, json_t *json)
{
    const char *summary;
    double gain;
    json_t *build = NULL, *list = NULL;
    ProgramStep step = {0};
    if (json_unpack(json, "{s:s, s:F, s?o, s?o}", "summary", &summary, "gain", &gain, "build", &build, "edits",
                    &list) ||
        gain < 0 || gain > 1 || (list && !json_is_array(list)))
        return g_strdup("a proposal needs a \"summary\" and a \"gain\" from 0 to 1, and its \"edits\" are a list");
    if (!settings_from_json(build, &step.settings))
        return g_strdup("the \"build\" of a proposal is malformed");
    if (!json_array_size(list) && settings_empty(step.settings))
        return g_strdup("a proposal changes nothing");
    g_autoptr(Edits) edits = edits_new();
    char *fault = apply_edits(situation->context->sources, edits, list);
    if (fault)
        return fault;
    g_autofree char *text = json_array_size(list) ? json_dumps(list, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    step.step = step_make(move->name, summary, NULL);
    step.edits = g_intern_string(text);
    // heddle cannot check what an outside move may have proven.
    g_array_append_val(proposals_add(proposals, move, gain, EVIDENCE_TESTED)->steps, step);
    return NULL;
}

static char *propose(const SequentialMove *move, const Situation *situation, GPtrArray *proposals)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *answer = ask(((const OutsideMove *)move)->path, proposal_request(situation), &error);
    if (!answer)
        return g_strdelimit(g_utf8_make_valid(error->message, -1), "\n", ' ');
    const json_t *list = json_object_get(answer, "proposals");
    if (!json_is_array(list) || json_array_size(list) > MOST_PROPOSALS)
        return g_strdup_printf("its answer needs a list of at most %d \"proposals\"", MOST_PROPOSALS);
    for (size_t i = 0; i < json_array_size(list); i++) {
        g_autofree char *fault = add_proposal(move, situation, proposals, json_array_get(list, i));
        if (fault) {
            g_ptr_array_set_size(proposals, 0);
            return g_strconcat("its answer is wrong: ", fault, NULL);
        }
    }
    const char *why = json_string_value(json_object_get(answer, "why"));
    return g_strdup(why ? why : "it proposes nothing");
}

static bool read_description(json_t *answer, SequentialMove *move)
{
    const char *name;
    int format;
    json_t *probes = NULL;
    if (json_unpack(answer, "{s:i, s:s, s?o, s?F, s?F}", "format", &format, "name", &name, "probes", &probes, "cost",
                    &move->need.cost, "hope", &move->need.hope) ||
        format != PROTOCOL_FORMAT || !g_regex_match_simple("^(?!(all|none)$)[a-z][a-z0-9-]{0,30}\\z", name, 0, 0) ||
        (probes && !json_is_array(probes)) || move->need.cost < 0 || move->need.hope < 0 || move->need.hope > 1)
        return false;
    move->name = g_intern_string(name);
    for (size_t i = 0; i < json_array_size(probes); i++) {
        ProbeKind kind = probe_kind_parse(json_string_value(json_array_get(probes, i)));
        if (!kind)
            return false;
        move->need.probes |= kind;
    }
    return true;
}

SequentialMove *outside_move_new(const char *path, GError **error)
{
    json_auto_t *answer = ask(path, json_pack("{s:i, s:s}", "format", PROTOCOL_FORMAT, "request", "describe"), error);
    SequentialMove move = {.need.hope = 0.05, .propose = propose};
    bool described = answer && read_description(answer, &move);
    if (answer && !described)
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "%s does not describe a move: it must give \"format\": %d and a \"name\" in lower case, and may "
                    "give known \"probes\", a \"cost\" and a \"hope\" from 0 to 1",
                    path, PROTOCOL_FORMAT);
    if (!described) {
        g_prefix_error(error, "--with: ");
        return NULL;
    }
    OutsideMove *outside = g_new(OutsideMove, 1);
    *outside = (OutsideMove){move, g_strdup(path)};
    return &outside->move;
}

void outside_move_free(SequentialMove *move)
{
    g_free(((OutsideMove *)move)->path);
    g_free(move);
}
