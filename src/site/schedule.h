// The order of the site's two queues. A job's rank is t + p + u, and the highest goes first:
//   t  the time that its program has waited for that queue, in steps of eight hours;
//   p  the program's priority, from 1 to 10;
//   u  the program's users in the last month, scaled across all programs to run from 1 to 10.
// Nothing starves: p + u differ by 18 at most, so after six days a job outranks all that have just had their turn.
#pragma once

#include <glib.h>

#define SCHEDULE_STEP_SECONDS (8 * 3600.0)

enum { PRIORITY_LOWEST = 1, PRIORITY_NORMAL = 5, PRIORITY_HIGHEST = 10 };

typedef struct {
    double t, p, u;
} Rank;

// `users` is this program's count, and `most_users` the largest of any program.
Rank schedule_rank(double seconds_waited, int priority, gint64 users, gint64 most_users);

double schedule_score(Rank rank);
