#include "site/server.h"

#include "base/files.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "site/api.h"
#include "site/cluster.h"
#include "site/leases.h"
#include "site/queues.h"

#include <stdio.h>
#include <sys/resource.h>

#define TICK_SECONDS 0.1
#define TIDY_SECONDS 600.0
// After a failure, such as of a full disk.
#define RETRY_SECONDS 5.0
// Analyses take at most a tenth of the time, however much there is to analyse.
#define REST_FACTOR 9.0

enum { WAIT_MILLISECONDS = 50 };

// When each kind of chore is next due, on the clock of progress_now.
typedef struct {
    double leases, analysis, tidying;
} Agenda;

static void do_chores(Site *site, Cluster *cluster, Agenda *agenda)
{
    g_autoptr(GError) error = NULL;
    double begun = progress_now();
    if (begun >= agenda->leases) {
        bool ok = leases_expire(site, store_now(), &error) && (!cluster || cluster_tend(cluster, &error));
        agenda->leases = progress_now() + (ok ? TICK_SECONDS : RETRY_SECONDS);
    } else if (begun >= agenda->analysis) {
        bool ok = queue_analyse_next(site, store_now(), &error);
        agenda->analysis =
            progress_now() + MAX(ok ? TICK_SECONDS : RETRY_SECONDS, REST_FACTOR * (progress_now() - begun));
    }
    if (!error && begun >= agenda->tidying) {
        site_tidy(site, store_now(), &error);
        agenda->tidying = begun + TIDY_SECONDS;
    }
    if (error)
        progress_warn("%s", error->message);
}

// A connection can hold a file open too, and the usual soft limit is 1,024.
static void allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, 4UL * HTTP_CONNECTION_LIMIT));
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static bool serve(Site *site, HttpServer *http, const ServerSettings *settings, GError **error)
{
    g_autoptr(Cluster) cluster = settings->slurm ? cluster_new(site, settings->slurm, settings->scratch, error) : NULL;
    if ((settings->slurm && !cluster) || !leases_resume(site, store_now(), error))
        return false;
    puts(http_url(http));
    fflush(stdout);
    progress_step("serving the store in %s", store_home(site->store));
    for (Agenda agenda = {0}; !interrupt_requested();) {
        http_serve(http, WAIT_MILLISECONDS);
        do_chores(site, cluster, &agenda);
    }
    return true;
}

bool server_run(const ServerSettings *settings, GError **error)
{
    g_autoptr(Site) site = site_open(settings->home, error);
    g_autoptr(StoreLock) lock = site ? site_claim(site->store, "server", error) : NULL;
    if (!lock)
        return false;
    site->lease_seconds = settings->lease_seconds;
    allow_many_files();
    g_autofree char *uploads = g_build_filename(store_home(site->store), "uploads", NULL);
    files_remove(uploads);
    g_autoptr(RateLimit) rate = rate_limit_new(settings->rate);
    Api api = {site, rate};
    HttpSettings listener = {
        settings->listen, settings->certificate, settings->key, uploads, api_admit, api_answer, &api};
    g_autoptr(HttpServer) http = files_make_directory(uploads, error) ? http_listen(&listener, error) : NULL;
    return http && serve(site, http, settings, error);
}
