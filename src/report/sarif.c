#include "report/sarif.h"

#include "base/each.h"
#include "model/loop_json.h"
#include "report/story.h"
#include "report/words.h"

#define SCHEMA "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
#define ROOT_ID "SRCROOT"

typedef enum { RULE_PARALLEL, RULE_SEQUENTIAL } Rule;

static const struct {
    const char *id, *description;
} rules[] = {
    [RULE_PARALLEL] = {"parallel-loop", "This loop can run in parallel."},
    [RULE_SEQUENTIAL] = {"sequential-loop", "Something keeps this loop from running in parallel."},
};

// SARIF reads single braces as placeholders.
static json_t *message_json(const char *text)
{
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "{", "{{", 0);
    g_string_replace(escaped, "}", "}}", 0);
    return json_pack("{s:o}", "text", text_json(escaped->str));
}

// SARIF counts characters where a Location counts bytes.
static int character_column(Listing *listing, Location where)
{
    g_autofree char *lead = listing_lead(listing, where);
    return lead ? (int)g_utf8_strlen(lead, -1) + 1 : 1;
}

static json_t *place_json(Listing *listing, Location where)
{
    bool outside = g_path_is_absolute(where.file);
    g_autofree char *uri =
        outside ? g_filename_to_uri(where.file, NULL, NULL) : g_uri_escape_string(where.file, "/", FALSE);
    return json_pack("{s:{s:{s:s, s:s*}, s:{s:i, s:i}}}", "physicalLocation", "artifactLocation", "uri", uri,
                     "uriBaseId", outside ? NULL : ROOT_ID, "region", "startLine", (int)MAX(where.line, 1),
                     "startColumn", character_column(listing, where));
}

static void add_related(json_t *related, Listing *listing, Location where, const char *message)
{
    if (!where.file)
        return;
    json_t *place = place_json(listing, where);
    json_object_set_new(place, "id", json_integer((json_int_t)json_array_size(related)));
    json_object_set_new(place, "message", message_json(message));
    json_array_append_new(related, place);
}

static json_t *related_json(const Loop *loop, Listing *listing)
{
    json_t *related = json_array();
    EACH (const Reason, reason, loop->reasons) {
        add_related(related, listing, reason->where, reason->message);
        if (!location_equal(reason->other, reason->where))
            add_related(related, listing, reason->other, "the other access is here");
    }
    return related;
}

static char *describe(const Verdict *verdict, const Listing *listing, bool profiled)
{
    g_autofree char *share = words_share(verdict->loop->share), *story = story_loop(verdict);
    g_autoptr(GPtrArray) ways = story_unlocking(verdict, listing);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "The %s in %s", verdict->loop->calls ? "group of calls" : "loop", verdict->loop->function);
    if (profiled)
        g_string_append_printf(text, " (%s of the run time)", share);
    g_string_append_printf(text, " %s %s.", verdict->plan ? "can be parallel:" : "stays", story);
    EACH (const char, way, ways)
        g_string_append_printf(text, " Help: %s.", way);
    return g_string_free(text, FALSE);
}

static json_t *result_of(const Verdict *verdict, Listing *listing, bool profiled)
{
    const Loop *loop = verdict->loop;
    Rule rule = verdict->plan ? RULE_PARALLEL : RULE_SEQUENTIAL;
    g_autofree char *text = describe(verdict, listing, profiled);
    json_t *properties = json_pack("{s:s, s:s, s:o*}", "pattern", pattern_name(loop->pattern), "evidence",
                                   evidence_name(verdict->evidence), "share", profiled ? json_real(loop->share) : NULL);
    return json_pack("{s:s, s:i, s:s, s:o, s:[o], s:o, s:o}", "ruleId", rules[rule].id, "ruleIndex", (int)rule, "level",
                     "note", "message", message_json(text), "locations", place_json(listing, loop->where),
                     "relatedLocations", related_json(loop, listing), "properties", properties);
}

json_t *report_sarif(const Result *scan, Listing *listing, bool profiled)
{
    json_t *described = json_array(), *results = json_array();
    for (gsize i = 0; i < G_N_ELEMENTS(rules); i++)
        json_array_append_new(described, json_pack("{s:s, s:o}", "id", rules[i].id, "shortDescription",
                                                   message_json(rules[i].description)));
    EACH (const Verdict, verdict, scan->verdicts)
        if (verdict->outcome != OUTCOME_SKIPPED && verdict->outcome != OUTCOME_OPENMP)
            json_array_append_new(results, result_of(verdict, listing, profiled));

    g_autofree char *directory = g_build_filename(scan->root, "/", NULL),
                    *root = g_filename_to_uri(directory, NULL, NULL);
    json_t *run = json_pack("{s:{s:{s:s, s:s, s:o}}, s:{s:{s:s}}, s:s, s:o}", "tool", "driver", "name", "heddle",
                            "version", HEDDLE_VERSION, "rules", described, "originalUriBaseIds", ROOT_ID, "uri", root,
                            "columnKind", "unicodeCodePoints", "results", results);
    return json_pack("{s:s, s:s, s:[o]}", "$schema", SCHEMA, "version", "2.1.0", "runs", run);
}
