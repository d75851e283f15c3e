// `heddle site serve`: one thread that answers requests, and between them analyses, ends leases and tends Slurm.
#pragma once

#include "executor/slurm.h"

typedef struct {
    const char *home;
    const char *listen, *certificate, *key; // as in site/http.h
    double rate;                            // requests a second for each token
    double lease_seconds;
    const SlurmSettings *slurm; // NULL: agents get all compilations
    const char *scratch;        // with `slurm`: a directory that its nodes see
} ServerSettings;

// Prints the site's URL, and serves until it is interrupted.
bool server_run(const ServerSettings *settings, GError **error);
