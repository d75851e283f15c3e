#include "site/schedule.h"

Rank schedule_rank(double seconds_waited, int priority, gint64 users, gint64 most_users)
{
    double share = most_users > 0 ? (double)users / (double)most_users : 0;
    return (Rank){.t = MAX(0, seconds_waited) / SCHEDULE_STEP_SECONDS,
                  .p = priority,
                  .u = (double)PRIORITY_LOWEST + share * (PRIORITY_HIGHEST - PRIORITY_LOWEST)};
}

double schedule_score(Rank rank)
{
    return rank.t + rank.p + rank.u;
}
