// The two queues, in the order of site/schedule.h. An analysis is quick and needs no compiler, so the server does it
// itself. It queues a compilation for each machine type that has something to do, and site/leases.h hands those out.
#pragma once

#include "site/site.h"

// Rows with "program", "t", "p", "u" and "rank", highest first. A program waits here once it has had three runs, if
// something has happened to it or eight hours have passed. "held" says that it must wait for a lease to end.
json_t *queue_analyses(Site *site, double now, GError **error);
// The same, with "machine", "queued", "failures" and "not_before", for one machine type or (NULL) for all.
json_t *queue_compilations(Site *site, double now, const char *machine, GError **error);

// Does the first analysis that is not held, if there is one.
bool queue_analyse_next(Site *site, double now, GError **error);

Handler queues_list;
