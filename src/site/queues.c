#include "site/queues.h"

#include "adapt/adapt.h"
#include "adapt/life.h"
#include "base/each.h"
#include "site/programs.h"
#include "site/schedule.h"

#define RANKED_SQL                                                                                                     \
    "SELECT p.program, priority, " PROGRAM_USERS_SQL " AS users, "                                                     \
    "  EXISTS (SELECT 1 FROM site_leases l WHERE l.program = p.program) AS held, "

static void add_rank(json_t *row, double now, json_int_t most_users)
{
    Rank rank = schedule_rank(now - member_number(row, "since"), (int)member_integer(row, "priority"),
                              member_integer(row, "users"), most_users);
    json_object_update_new(row, json_pack("{sf sf sf sf sb}", "t", rank.t, "p", rank.p, "u", rank.u, "rank",
                                          schedule_score(rank), "held", (int)member_integer(row, "held")));
    json_object_del(row, "priority");
}

static int compare_ranks(gconstpointer a, gconstpointer b)
{
    double first = member_number(*(json_t *const *)a, "rank"), second = member_number(*(json_t *const *)b, "rank");
    return (first < second) - (first > second);
}

// Takes `unranked`, which may be NULL. Rows of equal rank keep their order.
static json_t *rank(Site *site, double now, json_t *unranked, GError **error)
{
    json_auto_t *rows = unranked;
    if (json_array_size(rows) == 0)
        return json_incref(rows);
    json_auto_t *most = sql_query(site->store, "SELECT max(" PROGRAM_USERS_SQL ") AS users FROM site_programs p",
                                  json_pack("[f]", now), error);
    if (!most)
        return NULL;
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    EACH_JSON (row, rows) {
        add_rank(row, now, member_integer(json_array_get(most, 0), "users"));
        g_ptr_array_add(order, row);
    }
    g_ptr_array_sort(order, compare_ranks);
    json_t *ranked = json_array();
    EACH (json_t, row, order)
        json_array_append(ranked, row);
    return ranked;
}

json_t *queue_analyses(Site *site, double now, GError **error)
{
    return rank(site, now,
                sql_query(site->store,
                          RANKED_SQL "analysed AS since FROM site_programs p "
                                     "WHERE runs >= ?2 AND (stale OR analysed <= ?1 - ?3) ORDER BY p.program",
                          json_pack("[fif]", now, LEAST_RUNS, SCHEDULE_STEP_SECONDS), error),
                error);
}

json_t *queue_compilations(Site *site, double now, const char *machine, GError **error)
{
    return rank(site, now,
                sql_query(site->store,
                          RANKED_SQL "compiled AS since, machine, queued, failures, not_before "
                                     "FROM site_jobs JOIN site_programs p USING (program) "
                                     "WHERE machine = coalesce(?2, machine) ORDER BY queued",
                          json_pack("[fs?]", now, machine), error),
                error);
}

// The compilations become those for `machines`; one that was queued before keeps its place and its failures.
static bool queue_for(Site *site, double now, const char *program, const GPtrArray *machines, GError **error)
{
    json_auto_t *list = json_array();
    EACH (const char, machine, machines)
        json_array_append_new(list, json_string(machine));
    return sql_run(site->store,
                   "DELETE FROM site_jobs WHERE program = ? AND machine NOT IN (SELECT value FROM json_each(?))",
                   json_pack("[sO]", program, list), error) &&
           sql_run(site->store, "INSERT OR IGNORE INTO site_jobs SELECT ?, value, ?, 0, 0 FROM json_each(?)",
                   json_pack("[sfO]", program, now, list), error);
}

// An analysis that fails has had its turn too, or it would keep all others from theirs.
static bool conclude(Site *site, double now, const char *program, const GPtrArray *machines, const json_t *events,
                     GError **error)
{
    return (!machines || queue_for(site, now, program, machines, error)) &&
           programs_note_change(site, now, program, events, error) &&
           sql_run(site->store, "UPDATE site_programs SET stale = 0, analysed = ? WHERE program = ?",
                   json_pack("[fs]", now, program), error);
}

// The versions whose state is not what it was, as events.
static json_t *changes_since(Site *site, const char *program, double time, GError **error)
{
    return sql_query(site->store,
                     "SELECT state AS kind, format('version %d is %s', number, state) || coalesce(': ' || note, '') "
                     "AS text FROM versions WHERE program = ? AND changed >= ? ORDER BY changed",
                     json_pack("[sf]", program, time), error);
}

// If this is cut short, the program is still stale, and is analysed again.
static bool analyse(Site *site, double now, const char *program, GError **error)
{
    double begun = store_now();
    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) machines = adapt_analyse(site->store, program, &failure);
    json_auto_t *events = machines
                              ? changes_since(site, program, begun, error)
                              : json_pack("[{ss ss+}]", "kind", "failed", "text", "cannot analyse: ", failure->message);
    return (events || !machines) && store_begin(site->store, error) &&
           store_end(site->store, conclude(site, now, program, machines, events, error), error);
}

bool queue_analyse_next(Site *site, double now, GError **error)
{
    json_auto_t *queue = queue_analyses(site, now, error);
    EACH_JSON (row, queue)
        if (!json_is_true(json_object_get(row, "held")))
            return analyse(site, now, member_text(row, "program"), error);
    return queue != NULL;
}

json_t *queues_list(const Call *call, GError **error)
{
    json_auto_t *analyses = queue_analyses(call->site, call->now, error);
    json_auto_t *compilations = analyses ? queue_compilations(call->site, call->now, NULL, error) : NULL;
    json_auto_t *answer = json_pack("{sO sO}", "analyses", analyses, "compilations", compilations);
    bool ok = answer && site_add_rows(call->site, answer, "leases",
                                      "SELECT program, machine, holder, begun, expires FROM site_leases ORDER BY begun",
                                      NULL, error);
    return ok ? json_incref(answer) : NULL;
}
