#include "site/worker.h"

#include "base/each.h"
#include "base/progress.h"

// A lease whose files are on their way.
typedef struct {
    Client *client;
    const json_t *lease;
} Shipment;

// Takes `body`, which may be NULL.
static bool tell_site(Client *client, const json_t *lease, const char *method, const char *rest, json_t *body,
                      GError **error)
{
    g_autofree char *route = client_path("leases", member_text(lease, "id") ? member_text(lease, "id") : "", rest);
    return client_send(client, method, route, body, error);
}

static bool fetch(const Store *store, const char *sha256, void *data, GError **error)
{
    const Shipment *shipment = data;
    return client_get_object(shipment->client, store, sha256, error) &&
           tell_site(shipment->client, shipment->lease, "PUT", "", NULL, error);
}

static void plan_contact(Worker *worker)
{
    double renewal = member_number(job_lease(worker->job), "seconds") / RENEWALS_PER_LEASE;
    worker->next_contact = progress_now() + MIN(renewal, worker->interval);
}

bool worker_take(Worker *worker, GError **error)
{
    g_assert(!worker->job);
    json_auto_t *body = json_pack("{ss}", "machine", worker->machine);
    json_auto_t *answer = client_call(worker->client, "POST", "/api/leases", body, error);
    const json_t *lease = json_object_get(answer, "lease");
    if (!json_is_object(lease))
        return answer != NULL;
    GError *failure = NULL;
    JobSettings settings = {.directory = worker->directory, .fetch = fetch, .data = &(Shipment){worker->client, lease}};
    if (!(worker->job = job_start(lease, &settings, &failure))) {
        tell_site(worker->client, lease, "POST", "/failure", job_failure(failure), NULL); // or else it expires
        g_propagate_error(error, failure);
        return false;
    }
    plan_contact(worker);
    progress_step("working on %s, as process %d", member_text(lease, "program"), job_session(worker->job));
    return true;
}

static void drop(Worker *worker)
{
    g_clear_pointer(&worker->job, job_free);
    g_clear_pointer(&worker->outcome, json_decref);
}

static bool deliver(const Worker *worker, GError **error)
{
    const json_t *lease = job_lease(worker->job);
    const char *reason = member_text(worker->outcome, "reason");
    g_autoptr(GPtrArray) objects = job_executables(worker->outcome, member_text(lease, "machine"));
    EACH (const char, object, objects)
        if (!tell_site(worker->client, lease, "PUT", "", NULL, error) ||
            !client_put_object(worker->client, job_store(worker->job), object, error))
            return false;
    if (!tell_site(worker->client, lease, "POST", reason ? "/failure" : "/result", json_incref(worker->outcome), error))
        return false;
    if (reason)
        progress_warn("the work on %s failed: %s", member_text(lease, "program"), reason);
    else
        progress_step("the work on %s is done", member_text(lease, "program"));
    return true;
}

// Whether the site has refused for good, as against being away, busy or out of order.
static bool is_final(const GError *error)
{
    return error->domain == SITE_ERROR && error->code < HTTP_INTERNAL_ERROR && error->code != HTTP_TOO_MANY_REQUESTS;
}

bool worker_tend(Worker *worker, GError **error)
{
    if (!worker->outcome && !job_is_running(worker->job)) {
        g_autoptr(GError) failure = NULL;
        json_t *result = job_result(worker->job, &failure);
        worker->outcome = result ? result : job_failure(failure);
    } else if (progress_now() < worker->next_contact) {
        return true;
    }
    const json_t *lease = job_lease(worker->job);
    plan_contact(worker);
    GError *failure = NULL;
    if (worker->outcome ? deliver(worker, &failure) : tell_site(worker->client, lease, "PUT", "", NULL, &failure)) {
        if (worker->outcome)
            drop(worker);
        return true;
    }
    if (is_final(failure)) {
        tell_site(worker->client, lease, "POST", "/failure", job_failure(failure), NULL); // if the lease still stands
        g_prefix_error(&failure, "dropping the work on %s: ", member_text(lease, "program"));
        drop(worker);
    }
    g_propagate_error(error, failure);
    return false;
}

void worker_give_up(Worker *worker, const char *why)
{
    if (!worker->job)
        return;
    json_auto_t *lease = json_deep_copy(job_lease(worker->job));
    drop(worker);
    progress_step("gave up the work on %s: %s", member_text(lease, "program"), why);
    tell_site(worker->client, lease, "DELETE", "", NULL, NULL); // or else it expires
}
