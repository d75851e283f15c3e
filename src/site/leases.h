// Hands compilations to workers. A lease is the sole right to change one program, and ends if it is not renewed. Its
// result is taken in the transaction that ends it, so a result counts once, and a late one never.
#pragma once

#include "site/site.h"

// However often it is renewed.
#define LONGEST_LEASE_SECONDS (8 * 3600.0)

// For an agent. The answer's "lease" is null, or has "id", "program", "machine", "seconds" and the "document" to
// improve.
Handler leases_take;
// The same for the server itself, which sends the work to Slurm. Its token is "".
Handler leases_take_for_slurm;

// These refuse with HTTP_CONFLICT once the lease has ended.
Handler leases_renew, leases_give_up, leases_fail, leases_complete;

// Puts back in the queue what silent workers held.
bool leases_expire(Site *site, double now, GError **error);
// For a server that starts: nobody could renew while it was away, and its own work has ended with it.
bool leases_resume(Site *site, double now, GError **error);
