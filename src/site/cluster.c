#include "site/cluster.h"

#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/strings.h"
#include "executor/executor.h"
#include "site/api.h"
#include "site/job.h"
#include "site/leases.h"
#include "store/objects.h"

#include <stdio.h>

#define PROBE_AGAIN_SECONDS 600.0

struct Cluster {
    Site *site;
    char *directory;
    GPtrArray *wrapper;
    guint most_jobs;
    char *machine;     // the nodes' type, once it is known
    Background *probe; // asks for it
    double next_probe, next_renewal;
    GPtrArray *jobs;
};

Cluster *cluster_new(Site *site, const SlurmSettings *settings, const char *scratch, GError **error)
{
    // The same for each start of this site, so that what a killed server left is cleared away.
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, store_home(site->store), -1);
    g_autofree char *directory = g_strdup_printf("%s/site-%s-%.8s", scratch, g_get_host_name(), digest);
    files_remove(directory);
    if (!files_make_directory(directory, error))
        return NULL;
    Cluster *cluster = g_new(Cluster, 1);
    *cluster = (Cluster){.site = site,
                         .directory = files_real_path(directory, NULL),
                         .wrapper = strings_new(),
                         .most_jobs = settings->jobs,
                         .jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_free)};
    strings_add_all(cluster->wrapper, ARGV("site", "on-node"));
    strings_add_option(cluster->wrapper, "--partition", settings->partition);
    strings_add_option(cluster->wrapper, "--account", settings->account);
    strings_add_option(cluster->wrapper, "--constraint", settings->constraint);
    strings_add_option(cluster->wrapper, "--time-limit", settings->time_limit);
    strings_add(cluster->wrapper, "--");
    return cluster;
}

void cluster_free(Cluster *cluster)
{
    if (!cluster)
        return;
    g_ptr_array_unref(cluster->jobs);
    background_free(cluster->probe);
    files_remove(cluster->directory);
    cluster->site->slurm_machine = NULL;
    g_ptr_array_unref(cluster->wrapper);
    g_free(cluster->directory);
    g_free(cluster->machine);
    g_free(cluster);
}

static bool start_probe(Cluster *cluster, GError **error)
{
    g_autoptr(GPtrArray) argv = strings_new();
    g_ptr_array_add(argv, files_own_executable());
    strings_extend(argv, cluster->wrapper);
    strings_add_all(argv, ARGV("site", "type"));
    cluster->next_probe = progress_now() + PROBE_AGAIN_SECONDS;
    return (cluster->probe = background_start(strings_vector(argv), NULL, cluster->directory, error)) != NULL;
}

static bool learn_machine(Cluster *cluster, GError **error)
{
    if (!cluster->probe)
        return progress_now() < cluster->next_probe || start_probe(cluster, error);
    if (background_is_running(cluster->probe))
        return true;
    g_autoptr(Background) probe = g_steal_pointer(&cluster->probe);
    g_autofree char *type = background_output(probe, error);
    if (!type || !exchange_check_name(g_strstrip(type), "a node's type", error)) {
        g_prefix_error(error, "agents get all work, since a first job on Slurm failed: ");
        return false;
    }
    progress_step("Slurm takes the compilations for %s", type);
    cluster->site->slurm_machine = cluster->machine = g_steal_pointer(&type);
    return true;
}

// Takes `body`, which may be NULL.
static bool call_as_holder(Cluster *cluster, Handler *handler, const json_t *lease, json_t *body, GError **error)
{
    json_auto_t *taken = body;
    Call call = {
        .site = cluster->site, .now = store_now(), .token = "", .name = member_text(lease, "id"), .body = taken};
    json_auto_t *answer = api_transact(handler, &call, error);
    return answer != NULL;
}

static void report_failure(Cluster *cluster, const json_t *lease, const GError *failure)
{
    call_as_holder(cluster, leases_fail, lease, job_failure(failure), NULL); // or else it expires
}

static bool copy_object(const Store *to, const char *sha256, void *from, GError **error)
{
    g_autofree char *path = object_path(from, sha256), *added = object_add(to, path, sha256, error);
    return added != NULL;
}

static bool deliver(Cluster *cluster, Job *job, GError **error)
{
    json_auto_t *result = job_result(job, error);
    g_autoptr(GPtrArray) objects = job_executables(result, cluster->machine);
    EACH (const char, object, objects)
        if (!copy_object(cluster->site->store, object, (void *)job_store(job), error))
            return false;
    return result && call_as_holder(cluster, leases_complete, job_lease(job), json_incref(result), error);
}

// Returns whether the job goes on.
static bool tend_job(Cluster *cluster, Job *job, bool renew)
{
    if (job_is_running(job))
        return !renew || call_as_holder(cluster, leases_renew, job_lease(job), NULL, NULL);
    g_autoptr(GError) failure = NULL;
    if (!deliver(cluster, job, &failure))
        report_failure(cluster, job_lease(job), failure);
    return false;
}

static bool start_job(Cluster *cluster, GError **error)
{
    json_auto_t *answer =
        api_transact(leases_take_for_slurm, &(Call){.site = cluster->site, .now = store_now(), .token = ""}, error);
    const json_t *lease = json_object_get(answer, "lease");
    if (!json_is_object(lease))
        return answer != NULL;
    g_autoptr(GError) failure = NULL;
    JobSettings settings = {cluster->directory, strings_vector(cluster->wrapper), copy_object, cluster->site->store};
    Job *job = job_start(lease, &settings, &failure);
    if (job)
        g_ptr_array_add(cluster->jobs, job);
    else
        report_failure(cluster, lease, failure);
    return true;
}

bool cluster_tend(Cluster *cluster, GError **error)
{
    if (!cluster->machine)
        return learn_machine(cluster, error);
    bool renew = progress_now() >= cluster->next_renewal;
    if (renew)
        cluster->next_renewal = progress_now() + cluster->site->lease_seconds / RENEWALS_PER_LEASE;
    for (guint i = cluster->jobs->len; i-- > 0;)
        if (!tend_job(cluster, cluster->jobs->pdata[i], renew))
            g_ptr_array_remove_index(cluster->jobs, i);
    return cluster->jobs->len >= cluster->most_jobs || start_job(cluster, error);
}

// If the allocation is lost, the command starts again in another. `improve` goes on from what its store holds.
bool cluster_run_on_node(const SlurmSettings *settings, const char *const *arguments, GError **error)
{
    g_autofree char *directory = g_get_current_dir(), *home = store_default_home();
    g_autofree char *variable = g_strconcat("HEDDLE_HOME=", home, NULL);
    g_autoptr(GPtrArray) argv = strings_new();
    g_ptr_array_add(argv, files_own_executable());
    strings_add_all(argv, arguments);
    Executor *executor = executor_slurm(settings, directory, error);
    if (!executor)
        return false;
    Process process = {.argv = strings_vector(argv), .directory = directory, .environment = ARGV(variable)};
    g_autoptr(ProcessResult) result = executor_run_one(
        executor, &(Batch){.processes = &process, .count = 1, .scratch = directory, .alone = true}, error);
    executor_release(executor);
    if (!result || !process_check(result, "the work on the node", error))
        return false;
    fputs(result->out->str, stdout);
    return true;
}
