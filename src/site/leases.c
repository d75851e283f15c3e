#include "site/leases.h"

#include "site/programs.h"
#include "site/queues.h"
#include "site/schedule.h"
#include "store/records.h"
#include "store/runs.h"

enum { FIRST_DELAY_SECONDS = 60, RUNS_BYTES = SITE_ANSWER_LIMIT / 4 };

static bool tell(Site *site, double now, const json_t *lease, const char *kind, const char *what, GError **error)
{
    g_autofree char *text = g_strdup_printf("the compilation for %s on %s %s", member_text(lease, "machine"),
                                            member_text(lease, "holder"), what);
    return site_tell(site, now, member_text(lease, "program"), kind, text, error);
}

// The first failure costs no delay, the second a minute, and from there it doubles, up to one step of the schedule.
static bool count_failure(Site *site, double now, const json_t *lease, const char *what, GError **error)
{
    return sql_run(site->store,
                   "UPDATE site_jobs SET failures = failures + 1, "
                   "  not_before = ? + min(? * ((1 << min(failures, 16)) / 2), ?) WHERE program = ? AND machine = ?",
                   json_pack("[fifss]", now, FIRST_DELAY_SECONDS, SCHEDULE_STEP_SECONDS, member_text(lease, "program"),
                             member_text(lease, "machine")),
                   error) &&
           tell(site, now, lease, "failed", what, error);
}

// Takes `deleted`, the rows of leases, which may be NULL.
static bool count_as_lost(Site *site, double now, json_t *deleted, GError **error)
{
    json_auto_t *leases = deleted;
    EACH_JSON (lease, leases)
        if (!count_failure(site, now, lease, "was lost", error))
            return false;
    return leases != NULL;
}

bool leases_expire(Site *site, double now, GError **error)
{
    return store_begin(site->store, error) &&
           store_end(site->store,
                     count_as_lost(site, now,
                                   sql_query(site->store, "DELETE FROM site_leases WHERE expires < ? RETURNING *",
                                             json_pack("[f]", now), error),
                                   error),
                     error);
}

bool leases_resume(Site *site, double now, GError **error)
{
    return sql_run(site->store, "DELETE FROM site_leases WHERE token = ''", NULL, error) &&
           sql_run(site->store, "UPDATE site_leases SET expires = ?", json_pack("[f]", now + site->lease_seconds),
                   error);
}

// The program's history, with the latest runs of that one machine type, and the lessons of all programs.
static json_t *document_for(Site *site, const char *program, const char *machine, GError **error)
{
    json_auto_t *document = store_export(site->store, program, EXPORT_HISTORY, error);
    g_autoptr(GPtrArray) runs = document ? store_recent_runs(site->store, program, machine, error) : NULL;
    if (!runs)
        return NULL;
    json_t *records = json_array();
    json_object_set_new(document, "runs", records);
    size_t bytes = 0;
    for (guint i = runs->len; i-- > 0 && bytes < RUNS_BYTES;) {
        const StoredRun *run = runs->pdata[i];
        bytes += json_dumpb(run->record, NULL, 0, JSON_COMPACT);
        json_array_append(records, run->record);
    }
    return json_incref(document);
}

static json_t *grant(const Call *call, const json_t *job, const char *holder, GError **error)
{
    Site *site = call->site;
    const char *program = member_text(job, "program"), *machine = member_text(job, "machine");
    g_autofree char *id = store_new_id();
    json_auto_t *lease = site_row(
        site, "INSERT INTO site_leases VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id, program, machine, holder",
        json_pack("[sssssff]", id, program, machine, holder, call->token, call->now, call->now + site->lease_seconds),
        error, HTTP_INTERNAL_ERROR, "cannot make a lease");
    // The turn counts from here, whatever becomes of it; so work that never ends cannot starve the rest.
    bool ok = lease &&
              sql_run(site->store, "UPDATE site_programs SET compiled = ? WHERE program = ?",
                      json_pack("[fs]", call->now, program), error) &&
              sql_run(site->store, "UPDATE site_jobs SET queued = ? WHERE program = ? AND machine = ?",
                      json_pack("[fss]", call->now, program, machine), error) &&
              json_object_set_new(lease, "document", document_for(site, program, machine, error)) == 0 &&
              tell(site, call->now, lease, "leased", "begins", error);
    json_object_set_new(lease, "seconds", json_real(site->lease_seconds));
    return ok ? json_pack("{sO}", "lease", lease) : NULL;
}

// Where Slurm serves a machine type, agents get only what has failed there.
static json_t *grant_first(const Call *call, const char *machine, const char *holder, GError **error)
{
    bool second_choice = *call->token && g_strcmp0(machine, call->site->slurm_machine) == 0;
    json_auto_t *queue = queue_compilations(call->site, call->now, machine, error);
    EACH_JSON (job, queue)
        if (!json_is_true(json_object_get(job, "held")) && member_number(job, "not_before") <= call->now &&
            (!second_choice || member_integer(job, "failures") > 0))
            return grant(call, job, holder, error);
    return queue ? json_pack("{sn}", "lease") : NULL;
}

json_t *leases_take(const Call *call, GError **error)
{
    const char *name = NULL;
    if (!exchange_unpack(call->body, error, "{ss}", "machine", &name))
        return NULL;
    Site *site = call->site;
    json_auto_t *machine = site_row(site, "SELECT type FROM site_machines WHERE name = ? AND token = ? AND works",
                                    json_pack("[ss]", name, call->token), error, HTTP_FORBIDDEN,
                                    "this token has registered no such machine that offers to work");
    // An agent does one job at a time, so one that asks again has lost what it had.
    bool ok = machine &&
              count_as_lost(site, call->now,
                            sql_query(site->store, "DELETE FROM site_leases WHERE holder = ? AND token = ? RETURNING *",
                                      json_pack("[ss]", name, call->token), error),
                            error);
    return ok ? grant_first(call, member_text(machine, "type"), name, error) : NULL;
}

json_t *leases_take_for_slurm(const Call *call, GError **error)
{
    return grant_first(call, call->site->slurm_machine, "Slurm", error);
}

json_t *leases_renew(const Call *call, GError **error)
{
    return site_row(
        call->site,
        "UPDATE site_leases SET expires = min(?1 + ?2, begun + ?3) "
        "WHERE id = ?4 AND token = ?5 AND expires >= ?1 RETURNING expires - ?1 AS seconds",
        json_pack("[fffss]", call->now, call->site->lease_seconds, LONGEST_LEASE_SECONDS, call->name, call->token),
        error, HTTP_CONFLICT, "the lease has ended");
}

static json_t *end(const Call *call, GError **error)
{
    return site_row(call->site, "DELETE FROM site_leases WHERE id = ? AND token = ? AND expires >= ? RETURNING *",
                    json_pack("[ssf]", call->name, call->token, call->now), error, HTTP_CONFLICT,
                    "the lease has ended");
}

json_t *leases_give_up(const Call *call, GError **error)
{
    json_auto_t *lease = end(call, error);
    return lease && tell(call->site, call->now, lease, "yielded", "gave way", error) ? json_object() : NULL;
}

json_t *leases_fail(const Call *call, GError **error)
{
    const char *reason = NULL;
    json_auto_t *lease = exchange_unpack(call->body, error, "{ss}", "reason", &reason) ? end(call, error) : NULL;
    g_autofree char *what = g_strconcat("failed: ", reason, NULL);
    return lease && count_failure(call->site, call->now, lease, what, error) ? json_object() : NULL;
}

// A worker adds versions for its own machine type. Of the others it may change the state, or drop the executable for
// lack of space, but it cannot swap an executable or touch the original.
static bool check_version(const json_t *lease, const json_t *version, const json_t *known, GError **error)
{
    json_int_t number = member_integer(version, "number");
    const char *machine = member_text(version, "machine"), *artifact = member_text(version, "artifact");
    const json_t *before = NULL;
    EACH_JSON (other, known)
        before = member_integer(other, "number") == number ? other : before;
    bool allowed = g_strcmp0(machine, member_text(before ? before : lease, "machine")) == 0 &&
                   (!before || !artifact || g_strcmp0(artifact, member_text(before, "artifact")) == 0);
    if (number == 0 || number > G_MAXINT32 || !allowed)
        return exchange_refuse(error, HTTP_FORBIDDEN, "this lease does not cover version %" JSON_INTEGER_FORMAT,
                               number);
    return true;
}

// The site's own record of the program, with the worker's changes to all else.
static json_t *changes_of(const Call *call, const json_t *lease, GError **error)
{
    const char *program = member_text(lease, "program");
    json_t *versions = NULL, *tracks = NULL, *steps = NULL, *lessons = NULL;
    if (!exchange_unpack(call->body, error, "{so so so so}", "versions", &versions, "tracks", &tracks, "steps", &steps,
                         "lessons", &lessons))
        return NULL;
    json_auto_t *document = store_export(call->site->store, program, EXPORT_VERSIONS, error);
    if (!document || !programs_check_files(call->site, versions, error))
        return NULL;
    EACH_JSON (version, versions)
        if (!check_version(lease, version, json_object_get(document, "versions"), error))
            return NULL;
    EACH_JSON (lesson, lessons)
        if (g_strcmp0(member_text(lesson, "program"), program) != 0)
            return exchange_refuse(error, HTTP_FORBIDDEN, "this lease covers only lessons from %s", program);
    json_object_update_new(document, json_pack("{sO sO sO sO}", "versions", versions, "tracks", tracks, "steps", steps,
                                               "lessons", lessons));
    return json_incref(document);
}

static bool take_changes(const Call *call, const json_t *lease, const json_t *changes, GError **error)
{
    Site *site = call->site;
    const char *program = member_text(lease, "program");
    return programs_import(site, program, changes, error) &&
           programs_note_change(site, call->now, program, json_object_get(call->body, "events"), error) &&
           sql_run(site->store, "DELETE FROM site_jobs WHERE program = ? AND machine = ?",
                   json_pack("[ss]", program, member_text(lease, "machine")), error) &&
           sql_run(site->store, "UPDATE site_programs SET stale = 1 WHERE program = ?", json_pack("[s]", program),
                   error) &&
           tell(site, call->now, lease, "done", "is done", error);
}

json_t *leases_complete(const Call *call, GError **error)
{
    json_auto_t *lease = end(call, error), *changes = lease ? changes_of(call, lease, error) : NULL;
    if (!changes)
        return NULL;
    // The next analysis would queue the very same work at once.
    bool vain = json_array_size(json_object_get(changes, "versions")) +
                    json_array_size(json_object_get(changes, "tracks")) +
                    json_array_size(json_object_get(changes, "steps")) ==
                0;
    bool ok = vain ? count_failure(call->site, call->now, lease, "changed nothing", error)
                   : take_changes(call, lease, changes, error);
    return ok ? json_object() : NULL;
}
