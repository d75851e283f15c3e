#include "site/feedback.h"

#include "store/runs.h"

static const char *const intakes[] = {
    [RUN_ADDED] = "added", [RUN_KNOWN] = "known", [RUN_FOREIGN] = "foreign", [RUN_INVALID] = "invalid"};

static bool count(Site *site, const json_t *record, GError **error)
{
    const char *program = member_text(record, "program");
    return sql_run(site->store, "UPDATE site_programs SET runs = runs + 1, stale = 1 WHERE program = ?",
                   json_pack("[s]", program), error) &&
           sql_run(site->store,
                   "INSERT INTO site_users VALUES (?1, ?2, 1, ?3) "
                   "ON CONFLICT DO UPDATE SET runs = runs + 1, last = max(last, ?3)",
                   json_pack("[ssf]", program, member_text(record, "user"), member_number(record, "started")), error);
}

static bool take(const Call *call, const json_t *record, json_t *counts, GError **error)
{
    if (member_integer(record, "format") > RUN_FORMAT)
        return exchange_refuse(error, HTTP_BAD_REQUEST, "this feedback comes from a newer heddle; upgrade the site");
    // Records from a clock that is far ahead would pass for the latest ones for ever.
    RunIntake intake = member_number(record, "started") > call->now + DAY_SECONDS
                           ? RUN_INVALID
                           : store_add_run(call->site->store, record, error);
    if (intake == RUN_FAILED || (intake == RUN_ADDED && !count(call->site, record, error)))
        return false;
    json_object_set_new(counts, intakes[intake], json_integer(member_integer(counts, intakes[intake]) + 1));
    return true;
}

json_t *feedback_take(const Call *call, GError **error)
{
    const json_t *records = json_object_get(call->body, "records");
    if (!json_is_array(records))
        return exchange_refuse(error, HTTP_BAD_REQUEST, "\"records\" must be an array");
    if (json_array_size(records) > SITE_BATCH_LIMIT)
        return exchange_refuse(error, HTTP_TOO_LARGE, "a batch holds at most %d records", SITE_BATCH_LIMIT);
    json_auto_t *counts = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(intakes); i++)
        json_object_set_new(counts, intakes[i], json_integer(0));
    EACH_JSON (record, records)
        if (!take(call, record, counts, error))
            return NULL;
    return json_incref(counts);
}

json_t *feedback_users(const Call *call, GError **error)
{
    const char *sql = "SELECT user, program, runs, last FROM site_users ORDER BY user, program";
    return json_pack("{so}", "users", sql_query(call->site->store, sql, NULL, error));
}
