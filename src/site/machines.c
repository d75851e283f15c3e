#include "site/machines.h"

#define IDLE_MEAN_DAYS 7.0

// A name stays with the token that first used it, for as long as that is valid.
static json_t *claim(const Call *call, GError **error)
{
    json_auto_t *known = sql_query(call->site->store,
                                   "SELECT token, seen FROM site_machines m JOIN site_tokens t ON t.name = m.token "
                                   "WHERE m.name = ?",
                                   json_pack("[s]", call->name), error);
    json_t *machine = json_array_get(known, 0);
    if (machine && !g_str_equal(member_text(machine, "token"), call->token))
        return exchange_refuse(error, HTTP_FORBIDDEN,
                               "the name %s belongs to a machine with another token; give --name", call->name);
    if (machine || !known)
        return json_incref(machine);
    return site_row(call->site, "SELECT ? AS seen WHERE (SELECT count(*) FROM site_machines WHERE token = ?) < ?",
                    json_pack("[fsi]", call->now, call->token, MACHINES_PER_TOKEN), error, HTTP_FORBIDDEN,
                    "a token serves at most %d machines", MACHINES_PER_TOKEN);
}

json_t *machines_report(const Call *call, GError **error)
{
    const char *type = NULL;
    json_int_t free_bytes = 0, spooled = 0;
    int works = 0;
    double idle_for = 0;
    if (!exchange_unpack(call->body, error, "{ss sI sb sF sI}", "type", &type, "free_bytes", &free_bytes, "works",
                         &works, "idle_for", &idle_for, "spooled", &spooled) ||
        !exchange_check_name(type, "a machine's type", error))
        return NULL;
    if (free_bytes < 0 || idle_for < 0 || spooled < 0)
        return exchange_refuse(error, HTTP_BAD_REQUEST, "a machine's figures cannot be negative");
    json_auto_t *before = claim(call, error), *answer = json_object();
    // Only time since the last report counts, so one that is sent twice adds nothing.
    double idle = CLAMP(call->now - member_number(before, "seen"), 0, MIN(idle_for, DAY_SECONDS));
    Store *store = call->site->store;
    bool ok =
        before &&
        sql_run(store,
                "INSERT INTO site_machines VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE SET "
                "(token, type, free_bytes, works, idle_for, spooled, seen) = (?2, ?3, ?4, ?5, ?6, ?7, ?8)",
                json_pack("[sssIbfIf]", call->name, call->token, type, free_bytes, works, idle_for, spooled, call->now),
                error) &&
        sql_run(store, "INSERT INTO site_idle VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET seconds = seconds + ?3",
                json_pack("[sIf]", call->name, (json_int_t)(call->now / DAY_SECONDS), idle), error) &&
        site_add_rows(call->site, answer, "programs",
                      "SELECT program AS name, revision FROM site_programs ORDER BY program", NULL, error);
    return ok ? json_incref(answer) : NULL;
}

json_t *machines_list(const Call *call, GError **error)
{
    json_auto_t *answer = json_object();
    if (!site_add_rows(call->site, answer, "machines",
                       "SELECT name, type, seen, works, idle_for, spooled, free_bytes, "
                       "  (SELECT coalesce(avg(seconds), 0.0) FROM site_idle WHERE machine = name AND day > ?) "
                       "    AS idle_per_day, "
                       "  (SELECT program FROM site_leases l WHERE holder = name AND l.token = m.token) AS working_on "
                       "FROM site_machines m ORDER BY name",
                       json_pack("[f]", call->now / DAY_SECONDS - IDLE_MEAN_DAYS), error))
        return NULL;
    EACH_JSON (machine, json_object_get(answer, "machines"))
        json_object_set_new(machine, "works", json_boolean(member_integer(machine, "works")));
    return json_incref(answer);
}
