// Who may do what. A token is 256 random bits, of which the site keeps only the SHA-256.
#pragma once

#include "site/site.h"

typedef enum {
    MAY_READ = 1 << 0,   // the dashboard, and all that it shows
    MAY_REPORT = 1 << 1, // register a machine, send feedback, and fetch executables
    MAY_BUILD = 1 << 2,  // take leases, fetch sources, and publish builds
    MAY_ADMINISTER = 1 << 3,
} Right;

// The token's "name", "role" and "rights". Refuses an unknown one with HTTP_UNAUTHORIZED.
json_t *tokens_identify(Site *site, const char *secret, GError **error);

Handler tokens_list, tokens_issue, tokens_revoke;
