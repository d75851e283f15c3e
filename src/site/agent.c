#include "site/agent.h"

#include "adapt/adapt.h"
#include "base/error.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "site/courier.h"
#include "site/load.h"
#include "site/site.h"
#include "site/worker.h"
#include "store/runs.h"

#include <sys/statvfs.h>

#define READING_SECONDS 2.0
#define NAPS_PER_READING 4.0

typedef struct {
    const AgentSettings *settings;
    Client *client;
    Store *store;
    Worker worker;
    IdleWatch watch;
    GHashTable *revisions;  // program -> the one that this machine serves
    GHashTable *complaints; // matter -> what was last said of it
    bool failed;
} Agent;

// Warns of `error`, unless that is no news. NULL says that the matter is in order.
static void note(Agent *agent, const char *matter, const GError *error)
{
    if (!error) {
        g_hash_table_remove(agent->complaints, matter);
        return;
    }
    agent->failed = true;
    // Numbers in a message, such as how long a connection was tried, differ each time.
    char *gist = g_strcanon(g_strdup(error->message), G_CSET_a_2_z, ' ');
    if (g_strcmp0(g_hash_table_lookup(agent->complaints, matter), gist) != 0 && !interrupt_requested())
        progress_warn("%s: %s", matter, error->message);
    g_hash_table_insert(agent->complaints, g_strdup(matter), gist);
}

static void upload(Agent *agent)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    if (!hours_include(agent->settings->upload_hours, now))
        return;
    g_autoptr(GError) error = NULL;
    guint sent = 0;
    courier_upload(agent->client, agent->store, &sent, &error);
    if (sent)
        progress_step("uploaded the feedback of %u run%s", sent, sent == 1 ? "" : "s");
    note(agent, "feedback is kept for later", error);
}

static json_t *report(Agent *agent)
{
    struct statvfs disk = {0};
    statvfs(store_home(agent->store), &disk);
    g_autoptr(GPtrArray) spooled = spool_list(agent->store, G_MAXUINT);
    json_auto_t *body = json_pack("{ss sI sb sf sI}", "type", adapt_machine(), "free_bytes",
                                  (json_int_t)disk.f_bavail * (json_int_t)disk.f_frsize, "works", agent->settings->work,
                                  "idle_for", agent->watch.idle_seconds, "spooled", (json_int_t)spooled->len);
    g_autofree char *route = client_path("machines", agent->settings->name, "");
    g_autoptr(GError) error = NULL;
    json_t *answer = client_call(agent->client, "PUT", route, body, &error);
    note(agent, "cannot report", error);
    return answer;
}

static void follow(Agent *agent, const char *name, const char *revision)
{
    const AgentSettings *settings = agent->settings;
    if (!store_is_name(name) || (settings->programs && !g_strv_contains(settings->programs, name)) ||
        g_strcmp0(g_hash_table_lookup(agent->revisions, name), revision) == 0)
        return;
    g_autoptr(GError) error = NULL;
    char *fetched = courier_fetch(agent->client, agent->store, name, settings->prefix, &error);
    if (fetched) {
        g_hash_table_insert(agent->revisions, g_strdup(name), fetched);
        progress_step("%s is up to date", name);
    }
    note(agent, name, error);
}

static void ask_for_work(Agent *agent)
{
    const IdleWatch *watch = &agent->watch;
    if (agent->worker.job || watch->busy_readings || watch->idle_seconds <= agent->settings->idle_seconds)
        return;
    g_autoptr(GError) error = NULL;
    worker_take(&agent->worker, &error);
    note(agent, "cannot take work", error);
}

static void do_round(Agent *agent, bool may_work)
{
    upload(agent);
    json_auto_t *answer = report(agent);
    EACH_JSON (program, json_object_get(answer, "programs"))
        follow(agent, member_text(program, "name"), member_text(program, "revision"));
    if (answer && may_work)
        ask_for_work(agent);
}

// Waits a moment, reads the load when that is due, and looks after the job.
static void pass_time(Agent *agent)
{
    client_hang_up(agent->client);
    double period = MIN(agent->settings->interval, READING_SECONDS);
    g_usleep((gulong)(period * G_USEC_PER_SEC / NAPS_PER_READING));
    Worker *worker = &agent->worker;
    if (progress_now() >= agent->watch.last.time + period) {
        g_autoptr(GError) error = NULL;
        // A load that cannot be read is not known to be low.
        if (!idle_update(&agent->watch, worker->job ? job_session(worker->job) : 0, &error))
            agent->watch.idle_seconds = 0;
        note(agent, "cannot read the load", error);
    }
    if (worker->job && job_is_running(worker->job) && agent->watch.idle_seconds == 0)
        worker_give_up(worker, "the machine is in use");
    g_autoptr(GError) error = NULL;
    if (worker->job && !worker_tend(worker, &error))
        note(agent, "the job", error);
}

static void run_for_ever(Agent *agent)
{
    while (!interrupt_requested()) {
        do_round(agent, agent->settings->work);
        // Machines that start together must not go on calling together.
        double next = progress_now() + agent->settings->interval * g_random_double_range(0.8, 1.2);
        do
            pass_time(agent);
        while (progress_now() < next && !interrupt_requested());
    }
}

static void run_once(Agent *agent)
{
    const AgentSettings *settings = agent->settings;
    const IdleWatch *watch = &agent->watch;
    while (settings->work && watch->idle_seconds <= settings->idle_seconds && !idle_is_over(watch) &&
           !interrupt_requested())
        pass_time(agent);
    do_round(agent, settings->work);
    if (!agent->worker.job)
        return;
    while (agent->worker.job && !agent->failed && !interrupt_requested())
        pass_time(agent);
    do_round(agent, false);
}

bool agent_run(Client *client, const AgentSettings *settings, GError **error)
{
    g_autoptr(Store) store = store_open(settings->home, error);
    g_autoptr(StoreLock) lock = store ? site_claim(store, "agent", error) : NULL;
    if (!lock)
        return false;
    if (site_owns(store)) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                    "%s is a site's store; set HEDDLE_HOME to another directory for the agent", store_home(store));
        return false;
    }
    g_autofree char *jobs = g_build_filename(store_home(store), "jobs", NULL);
    files_remove(jobs);
    g_autoptr(GHashTable) revisions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) complaints = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Agent agent = {
        .settings = settings,
        .client = client,
        .store = store,
        .worker = {.client = client, .machine = settings->name, .directory = jobs, .interval = settings->interval},
        .watch = {.proc = settings->proc, .limit = settings->idle_load},
        .revisions = revisions,
        .complaints = complaints};
    if (!idle_update(&agent.watch, 0, error))
        return false;
    (settings->once ? run_once : run_for_ever)(&agent);
    interrupt_clear();
    worker_give_up(&agent.worker, "the agent is stopping");
    if (settings->once && agent.failed)
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "the round did not go through; nothing is lost");
    return !settings->once || !agent.failed;
}
