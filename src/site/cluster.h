// The server's own worker, which sends compilations to Slurm. Each runs whole on one exclusive node, under a lease like
// an agent's, so the server need not be a machine of the nodes' type.
#pragma once

#include "executor/slurm.h"
#include "site/site.h"

typedef struct Cluster Cluster;

// `scratch` is a directory that the nodes see. The first job asks a node for its machine type, which becomes the
// site's `slurm_machine`.
Cluster *cluster_new(Site *site, const SlurmSettings *settings, const char *scratch, GError **error);
// Cancels the jobs.
void cluster_free(Cluster *cluster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cluster, cluster_free)

// Renews leases, takes in results and starts jobs, without waiting for Slurm.
bool cluster_tend(Cluster *cluster, GError **error);

// What a job's process does: runs heddle with `arguments` on a node, and passes on its output.
bool cluster_run_on_node(const SlurmSettings *settings, const char *const *arguments, GError **error);
