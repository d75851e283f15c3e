#include "site/programs.h"

#include "adapt/space.h"
#include "base/error.h"
#include "site/schedule.h"
#include "site/tokens.h"
#include "store/objects.h"

#define SUMMARY_SQL                                                                                                    \
    "SELECT name, edition, installed, priority, space, runs, " PROGRAM_USERS_SQL " AS users, "                         \
    "  (SELECT count(*) FROM versions v WHERE v.program = name) AS versions, "                                         \
    "  (SELECT coalesce(max(gain), 1.0) FROM versions v WHERE v.program = name AND state = 'current') AS gain "        \
    "FROM site_programs p JOIN programs ON name = program "

enum { MOST_EVENTS = 100 };

static json_t *summary(const Call *call, GError **error)
{
    return site_row(call->site, SUMMARY_SQL "WHERE name = ?2", json_pack("[fs]", call->now, call->name), error,
                    HTTP_NOT_FOUND, "no program called %s is registered", call->name);
}

json_t *programs_list(const Call *call, GError **error)
{
    json_auto_t *answer = json_object();
    if (!site_add_rows(call->site, answer, "programs", SUMMARY_SQL "ORDER BY name", json_pack("[f]", call->now), error))
        return NULL;
    EACH_JSON (program, json_object_get(answer, "programs"))
        if (!site_add_rows(call->site, program, "gains",
                           "SELECT time, machine, version, gain FROM site_gains WHERE program = ? ORDER BY rowid",
                           json_pack("[s]", member_text(program, "name")), error))
            return NULL;
    return json_incref(answer);
}

static json_t *load_json(Site *site, const Table *table, const char *program, GError **error)
{
    g_autoptr(GPtrArray) records = store_load(site->store, table, program, error);
    return records_json(table, records);
}

json_t *programs_show(const Call *call, GError **error)
{
    json_auto_t *program = summary(call, error);
    json_auto_t *runs = program ? store_count_runs(call->site->store, call->name, error) : NULL;
    json_auto_t *versions = runs ? load_json(call->site, &versions_table, call->name, error) : NULL;
    json_auto_t *tracks = versions ? load_json(call->site, &tracks_table, call->name, error) : NULL;
    if (!tracks)
        return NULL;
    EACH_JSON (version, versions) {
        g_autofree char *number = g_strdup_printf("%" JSON_INTEGER_FORMAT, member_integer(version, "number"));
        json_object_set_new(version, "runs", json_integer(member_integer(runs, number)));
    }
    return json_pack("{sO sO sO}", "program", program, "versions", versions, "tracks", tracks);
}

json_t *programs_lessons(const Call *call, GError **error)
{
    return json_pack("{so}", "lessons", load_json(call->site, &lessons_table, NULL, error));
}

json_t *programs_versions(const Call *call, GError **error)
{
    json_auto_t *answer =
        site_row(call->site, "SELECT revision FROM site_programs WHERE program = ?", json_pack("[s]", call->name),
                 error, HTTP_NOT_FOUND, "no program called %s is registered", call->name);
    json_auto_t *document = answer ? store_export(call->site->store, call->name, EXPORT_VERSIONS, error) : NULL;
    // `heddle status` finds the version that serves through its track.
    json_t *tracks = document ? load_json(call->site, &tracks_table, call->name, error) : NULL;
    bool ok =
        json_object_set_new(document, "tracks", tracks) == 0 && json_object_set(answer, "document", document) == 0;
    return ok ? json_incref(answer) : NULL;
}

static bool check_file_name(const char *name, GError **error)
{
    return store_is_hex(name, SHA256_DIGITS) ||
           exchange_refuse(error, HTTP_BAD_REQUEST, "a file's name is its SHA-256, in lower case");
}

static bool check_file(Site *site, const char *sha256, GError **error)
{
    return check_file_name(sha256, error) &&
           (object_size(site->store, sha256) >= 0 ||
            exchange_refuse(error, HTTP_BAD_REQUEST, "the file %s has not been uploaded", sha256));
}

bool programs_check_files(Site *site, const json_t *versions, GError **error)
{
    EACH_JSON (version, versions)
        if (member_text(version, "artifact") && !check_file(site, member_text(version, "artifact"), error))
            return false;
    return true;
}

// What the store calls bad usage is, here, a bad request.
static bool blame_request(GError **error)
{
    if (error && g_error_matches(*error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE))
        **error = (GError){SITE_ERROR, HTTP_BAD_REQUEST, (*error)->message};
    return false;
}

bool programs_import(Site *site, const char *name, const json_t *document, GError **error)
{
    if (!store_import(site->store, name, document, error))
        return blame_request(error);
    json_auto_t *sound =
        site_row(site,
                 "SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM versions v WHERE program = ?1 AND CASE number "
                 "WHEN 0 THEN machine IS NOT NULL OR state <> 'original' ELSE NOT EXISTS (SELECT 1 FROM tracks t "
                 "WHERE t.program = ?1 AND t.machine = v.machine AND t.user = coalesce(v.user, '')) END)",
                 json_pack("[s]", name), error, HTTP_BAD_REQUEST, "every version but the original needs its track");
    return sound != NULL;
}

bool programs_note_change(Site *site, double now, const char *name, const json_t *events, GError **error)
{
    for (size_t i = 0; i < MIN(json_array_size(events), MOST_EVENTS); i++) {
        const json_t *event = json_array_get(events, i);
        const char *kind = member_text(event, "kind"), *text = member_text(event, "text");
        if (kind && text && !site_tell(site, now, name, kind, text, error))
            return false;
    }
    return sql_run(site->store,
                   "INSERT INTO site_gains SELECT ?1, t.machine, ?2, coalesce(number, 0), coalesce(v.gain, 1.0) "
                   "FROM tracks t LEFT JOIN versions v "
                   "  ON v.program = ?1 AND v.machine = t.machine AND v.user IS NULL AND state = 'current' "
                   "WHERE t.program = ?1 AND t.user = '' AND coalesce(number, 0) IS NOT (SELECT version "
                   "  FROM site_gains g WHERE g.program = ?1 AND g.machine = t.machine ORDER BY rowid DESC LIMIT 1)",
                   json_pack("[sf]", name, now), error);
}

static bool check_program(const Call *call, const json_t *program, GError **error)
{
    const json_t *versions = json_object_get(call->body, "versions"), *original = json_array_get(versions, 0);
    if (!program || member_integer(original, "number") != 0 || !member_text(original, "artifact"))
        return exchange_refuse(error, HTTP_BAD_REQUEST, "the body must hold a program, and first of all its version 0");
    if (json_array_size(json_object_get(call->body, "runs")))
        return exchange_refuse(error, HTTP_BAD_REQUEST, "runs go to /api/feedback");
    return check_file(call->site, member_text(program, "snapshot"), error) &&
           programs_check_files(call->site, versions, error);
}

// A new edition keeps the priority and the space limit of the one that it replaces.
static bool add_edition(const Call *call, const json_t *earlier, GError **error)
{
    Site *site = call->site;
    json_int_t priority = earlier ? member_integer(earlier, "priority") : PRIORITY_NORMAL;
    return programs_import(site, call->name, call->body, error) &&
           sql_run(site->store, "UPDATE programs SET space = coalesce(?, space) WHERE name = ?",
                   json_pack("[O?s]", json_object_get(earlier, "space"), call->name), error) &&
           sql_run(site->store, "INSERT INTO site_programs VALUES (?1, ?2, lower(hex(randomblob(8))), 0, 1, ?3, ?3)",
                   json_pack("[sIf]", call->name, priority, call->now), error) &&
           site_tell(site, call->now, call->name, "registered", earlier ? "a new edition is registered" : "registered",
                     error) &&
           programs_note_change(site, call->now, call->name, NULL, error);
}

json_t *programs_register(const Call *call, GError **error)
{
    const json_t *program = json_array_get(json_object_get(call->body, "programs"), 0);
    if (!check_program(call, program, error))
        return NULL;
    json_auto_t *known =
        sql_query(call->site->store, SUMMARY_SQL "WHERE name = ?2", json_pack("[fs]", call->now, call->name), error);
    const json_t *earlier = json_array_get(known, 0);
    // The site has since made versions of its own, which the sender's must not overwrite.
    bool again = earlier && g_strcmp0(member_text(earlier, "edition"), member_text(program, "edition")) == 0;
    json_t *now = known && (again || add_edition(call, earlier, error)) ? summary(call, error) : NULL;
    return json_pack("{so sb}", "program", now, "new", !again);
}

static bool check_space(const Call *call, json_int_t space, GError **error)
{
    g_autoptr(Life) life = life_open(call->site->store, call->name, LIFE_READ, error);
    if (!life)
        return false;
    gint64 least =
        object_size(life->store, life->program->snapshot) + object_size(life->store, life_version(life, 0)->artifact);
    life->program->space = space;
    return space_for_objects(life->program) >= least ||
           exchange_refuse(
               error, HTTP_BAD_REQUEST,
               "that leaves no room for feedback: the sources and the original take %" G_GINT64_FORMAT " bytes", least);
}

json_t *programs_set(const Call *call, GError **error)
{
    json_auto_t *before = summary(call, error);
    json_int_t priority = member_integer(before, "priority"), space = member_integer(before, "space");
    if (!before || !exchange_unpack(call->body, error, "{s?I s?I!}", "priority", &priority, "space", &space))
        return NULL;
    if (priority < PRIORITY_LOWEST || priority > PRIORITY_HIGHEST)
        return exchange_refuse(error, HTTP_BAD_REQUEST, "a priority is from %d to %d", PRIORITY_LOWEST,
                               PRIORITY_HIGHEST);
    Store *store = call->site->store;
    bool resized = space != member_integer(before, "space"), grown = space > member_integer(before, "space");
    bool ok =
        (!resized || check_space(call, space, error)) &&
        sql_run(store, "UPDATE programs SET space = ? WHERE name = ?", json_pack("[Is]", space, call->name), error) &&
        // A search that stopped for lack of space can go on.
        (!grown ||
         sql_run(store, "UPDATE tracks SET settled = 0 WHERE program = ?", json_pack("[s]", call->name), error)) &&
        sql_run(store, "UPDATE site_programs SET priority = ?, stale = stale OR ? WHERE program = ?",
                json_pack("[Ibs]", priority, resized, call->name), error);
    return ok ? json_pack("{so}", "program", summary(call, error)) : NULL;
}

json_t *programs_remove(const Call *call, GError **error)
{
    json_auto_t *program = summary(call, error);
    bool ok = program && store_remove_program(call->site->store, call->name, error) &&
              site_tell(call->site, call->now, call->name, "removed", "removed from the site", error);
    return ok ? json_object() : NULL;
}

json_t *programs_withdraw(const Call *call, GError **error)
{
    json_int_t number = 0;
    json_auto_t *program =
        exchange_unpack(call->body, error, "{sI!}", "version", &number) ? summary(call, error) : NULL;
    g_autoptr(Life) life = program ? life_open(call->site->store, call->name, LIFE_CHANGE, error) : NULL;
    if (!life)
        return NULL;
    StoredVersion *version = life_version(life, number);
    if (!version || number == 0 || !version->artifact)
        return exchange_refuse(error, HTTP_CONFLICT, "%s has no version %" JSON_INTEGER_FORMAT " that can be withdrawn",
                               call->name, number);
    g_autofree char *note = g_strdup_printf("%s took it back", call->token);
    life_take_back(life, version, VERSION_ROLLED_BACK, note);
    // A compilation that is under way may build on it.
    bool ok = life_commit(life, error) &&
              sql_run(life->store, "DELETE FROM site_leases WHERE program = ?", json_pack("[s]", call->name), error) &&
              sql_run(life->store, "UPDATE site_programs SET stale = 1 WHERE program = ?", json_pack("[s]", call->name),
                      error) &&
              programs_note_change(call->site, call->now, call->name, life->events, error);
    return ok ? json_pack("{sO}", "events", life->events) : NULL;
}

json_t *programs_put_file(const Call *call, GError **error)
{
    if (!check_file_name(call->name, error))
        return NULL;
    g_autofree char *added = object_add(call->site->store, call->file, call->name, error);
    return added || blame_request(error) ? json_object() : NULL;
}

json_t *programs_allow_file(const Call *call, GError **error)
{
    json_auto_t *found = site_row(call->site,
                                  "SELECT 1 FROM versions WHERE artifact = ?1 UNION ALL "
                                  "SELECT 1 FROM programs WHERE snapshot = ?1 AND ?2",
                                  json_pack("[sb]", call->name, call->rights & MAY_BUILD), error, HTTP_NOT_FOUND,
                                  "there is no such file for this token");
    if (!found)
        return NULL;
    if (object_size(call->site->store, call->name) < 0)
        return exchange_refuse(error, HTTP_NOT_FOUND, "the site has lost the file %s", call->name);
    return json_object();
}
