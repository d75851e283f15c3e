#include "site/dashboard.h"

#include "report/html.h"
#include "site/chart.h"
#include "site/machines.h"
#include "site/programs.h"
#include "site/queues.h"

#define AWAY_SECONDS 600.0

enum { MOST_ROWS = 200, MOST_EVENTS = 20 };

static const char style[] =
    "body { overflow-wrap: break-word; } h1 { margin: 0; }\n"
    ".table { overflow-x: auto; } .number { text-align: right; font-variant-numeric: tabular-nums; }\n"
    "td:not(:last-child) { white-space: nowrap; } .number + .text { padding-left: 1rem; }\n"
    ".charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(24rem, 100%), 1fr)); gap: 1rem; }\n"
    "figure { margin: 0; padding: .75rem; background: var(--card); border: 1px solid var(--line); border-radius: 10px; "
    "}\n"
    "figcaption { font-weight: 600; } figure ul { margin: 0; padding: 0; list-style: none; font-size: .85rem; }\n"
    "svg { width: 100%; } svg text { fill: var(--soft); font-size: 11px; } svg line { stroke: var(--line); }\n"
    "svg path { fill: none; stroke: currentColor; stroke-width: 2; } svg circle { fill: currentColor; }\n"
    ".line0 { color: var(--accent); } .line1 { color: var(--good); } .line2 { color: var(--bad); }\n"
    ".line3 { color: var(--soft); }\n";

// The kinds from CELL_COUNT on are numbers, and stand to the right.
typedef enum { CELL_TEXT, CELL_AGO, CELL_COUNT, CELL_RANK, CELL_GAIN, CELL_BYTES, CELL_HOURS } CellKind;

typedef struct {
    const char *title, *key;
    CellKind kind;
} Field;

static char *span_text(double seconds)
{
    if (seconds < 120)
        return g_strdup_printf("%.0f s", MAX(0, seconds));
    if (seconds < 2 * 3600)
        return g_strdup_printf("%.0f min", seconds / 60);
    return seconds < 2 * DAY_SECONDS ? g_strdup_printf("%.0f h", seconds / 3600)
                                     : g_strdup_printf("%.0f days", seconds / DAY_SECONDS);
}

static char *cell_text(const Field *field, const json_t *row, double now)
{
    double number = member_number(row, field->key);
    g_autofree char *span = span_text(now - number);
    switch (field->kind) {
    case CELL_TEXT: return g_strdup(member_text(row, field->key));
    case CELL_AGO: return g_strconcat(span, " ago", NULL);
    case CELL_COUNT: return g_strdup_printf("%.0f", number);
    case CELL_RANK: return g_strdup_printf("%.1f", number);
    case CELL_GAIN: return g_strdup_printf("%.2f×", number);
    case CELL_BYTES: return g_format_size_full((guint64)number, G_FORMAT_SIZE_IEC_UNITS);
    case CELL_HOURS: return g_strdup_printf("%.1f h", number / 3600);
    }
    g_assert_not_reached();
}

static const char *class_of(const Field *field)
{
    return field->kind >= CELL_COUNT ? "number" : "text";
}

// Shows the member `key` of the facts. `fields` ends with one that has no title.
static void add_table(GString *page, const json_t *facts, const char *key, const Field *fields, const char *if_empty)
{
    const json_t *rows = json_object_get(facts, key);
    if (json_array_size(rows) == 0) {
        g_string_append_printf(page, "<p class=\"soft\">%s</p>\n", if_empty);
        return;
    }
    g_string_append_printf(page, "<div class=\"table\"><table id=\"%s\">\n<tr>", key);
    for (const Field *field = fields; field->title; field++)
        html_put(page, "<th class=\"%s\">%s</th>", class_of(field), field->title);
    for (size_t i = 0; i < MIN(json_array_size(rows), MOST_ROWS); i++) {
        g_string_append(page, "</tr>\n<tr>");
        for (const Field *field = fields; field->title; field++) {
            g_autofree char *text = cell_text(field, json_array_get(rows, i), member_number(facts, "now"));
            html_put(page, "<td class=\"%s\">%s</td>", class_of(field), text);
        }
    }
    g_string_append(page, "</tr>\n</table></div>\n");
    if (json_array_size(rows) > MOST_ROWS)
        g_string_append_printf(page, "<p class=\"soft\">The API lists all %zu.</p>\n", json_array_size(rows));
}

static void add_programs(GString *page, const json_t *facts)
{
    static const Field fields[] = {{"Program", "name", CELL_TEXT},
                                   {"Best gain", "gain", CELL_GAIN},
                                   {"Versions", "versions", CELL_COUNT},
                                   {"Runs", "runs", CELL_COUNT},
                                   {"Users this month", "users", CELL_COUNT},
                                   {"Priority", "priority", CELL_COUNT},
                                   {"Space limit", "space", CELL_BYTES},
                                   {0}};
    g_string_append(page, "<h2>Programs</h2>\n");
    add_table(page, facts, "programs", fields, "None yet. <code>heddle site register NAME</code> adds one.");
    g_autoptr(GString) charts = g_string_new(NULL);
    EACH_JSON (program, json_object_get(facts, "programs"))
        if (program_index < MOST_ROWS)
            chart_add(charts, member_text(program, "name"), json_object_get(program, "gains"),
                      member_number(facts, "now"));
    if (charts->len)
        g_string_append_printf(page, "<h2>Gains over time</h2>\n<div class=\"charts\">\n%s</div>\n", charts->str);
}

static void add_machines(GString *page, const json_t *facts)
{
    static const Field fields[] = {{"Machine", "name", CELL_TEXT},
                                   {"Type", "type", CELL_TEXT},
                                   {"Seen", "seen", CELL_AGO},
                                   {"Idle a day", "idle_per_day", CELL_HOURS},
                                   {"Free disk", "free_bytes", CELL_BYTES},
                                   {"Runs to upload", "spooled", CELL_COUNT},
                                   {"State", "state", CELL_TEXT},
                                   {0}};
    g_string_append(page, "<h2>Machines</h2>\n");
    add_table(page, facts, "machines", fields, "None yet. <code>heddle site agent</code> adds one.");
}

// clang-format off
#define RANK_FIELDS {"t", "t", CELL_RANK}, {"p", "p", CELL_RANK}, {"u", "u", CELL_RANK}, {"Rank", "rank", CELL_RANK}
// clang-format on

static void add_queues(GString *page, const json_t *facts)
{
    static const Field analyses[] = {
        {"Program", "program", CELL_TEXT}, RANK_FIELDS, {"State", "state", CELL_TEXT}, {0}};
    static const Field compilations[] = {
        {"Program", "program", CELL_TEXT},    {"Machine type", "machine", CELL_TEXT}, RANK_FIELDS,
        {"Failures", "failures", CELL_COUNT}, {"State", "state", CELL_TEXT},          {0}};
    g_string_append(page, "<h2>Queues</h2>\n<p class=\"soft\">The highest rank goes first: time waited (t), plus "
                          "priority (p), plus use (u).</p>\n<h3>Analyses</h3>\n");
    add_table(page, facts, "analyses", analyses, "Nothing waits.");
    g_string_append(page, "<h3>Compilations</h3>\n");
    add_table(page, facts, "compilations", compilations, "Nothing waits.");
}

static void add_events(GString *page, const json_t *facts)
{
    static const Field fields[] = {
        {"When", "time", CELL_AGO}, {"Program", "program", CELL_TEXT}, {"What", "text", CELL_TEXT}, {0}};
    g_string_append(page, "<h2>Lately</h2>\n");
    add_table(page, facts, "events", fields, "Nothing has happened yet.");
}

char *dashboard_page(const json_t *facts)
{
    GString *page = html_begin("heddle site");
    g_autoptr(GDateTime) now = g_date_time_new_from_unix_local((gint64)member_number(facts, "now"));
    g_autofree char *time = g_date_time_format(now, "%F %R %Z");
    g_string_append_printf(page, "<style>\n%s</style>\n", style);
    html_put(page,
             "<meta http-equiv=\"refresh\" content=\"60\">\n<header><h1>heddle site</h1><p>As of %s</p></header>\n",
             time);
    add_programs(page, facts);
    add_machines(page, facts);
    add_queues(page, facts);
    add_events(page, facts);
    return html_end(page);
}

static json_t *machine_state(const json_t *machine, double now)
{
    if (member_text(machine, "working_on"))
        return json_sprintf("working on %s", member_text(machine, "working_on"));
    if (member_number(machine, "seen") < now - AWAY_SECONDS)
        return json_string("away");
    return json_sprintf("%s%s", member_number(machine, "idle_for") > 0 ? "idle" : "in use",
                        json_is_true(json_object_get(machine, "works")) ? "" : ", takes no work");
}

static json_t *queued_state(const json_t *row, const json_t *leases, double now)
{
    EACH_JSON (lease, leases)
        if (g_str_equal(member_text(lease, "program"), member_text(row, "program")))
            return json_sprintf(g_strcmp0(member_text(lease, "machine"), member_text(row, "machine")) == 0
                                    ? "running on %s"
                                    : "waits for %s",
                                member_text(lease, "holder"));
    g_autofree char *delay = span_text(member_number(row, "not_before") - now);
    return member_number(row, "not_before") > now ? json_sprintf("tried again in %s", delay) : json_string("waiting");
}

json_t *dashboard_facts(const Call *call, GError **error)
{
    static Handler *const lists[] = {programs_list, machines_list, queues_list, site_events};
    json_auto_t *facts = json_pack("{sf}", "now", call->now);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        if (json_object_update_new(facts, lists[i](call, error)) != 0)
            return NULL;
    EACH_JSON (machine, json_object_get(facts, "machines"))
        json_object_set_new(machine, "state", machine_state(machine, call->now));
    for (int queue = 0; queue < 2; queue++)
        EACH_JSON (row, json_object_get(facts, queue ? "compilations" : "analyses"))
            json_object_set_new(row, "state", queued_state(row, json_object_get(facts, "leases"), call->now));
    json_t *events = json_object_get(facts, "events");
    while (json_array_size(events) > MOST_EVENTS)
        json_array_remove(events, json_array_size(events) - 1);
    return json_incref(facts);
}
