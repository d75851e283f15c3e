#include "site/rate.h"

struct RateLimit {
    double per_second;
    GHashTable *buckets; // caller -> Bucket
};

typedef struct {
    double left;
    double filled_at;
} Bucket;

RateLimit *rate_limit_new(double per_second)
{
    RateLimit *limit = g_new(RateLimit, 1);
    *limit = (RateLimit){per_second, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return limit;
}

void rate_limit_free(RateLimit *limit)
{
    if (!limit)
        return;
    g_hash_table_unref(limit->buckets);
    g_free(limit);
}

bool rate_limit_admits(RateLimit *limit, const char *caller, double now)
{
    double capacity = MAX(1, limit->per_second * RATE_BURST_SECONDS);
    Bucket *bucket = g_hash_table_lookup(limit->buckets, caller);
    if (!bucket) {
        bucket = g_new(Bucket, 1);
        *bucket = (Bucket){capacity, now};
        g_hash_table_insert(limit->buckets, g_strdup(caller), bucket);
    }
    *bucket = (Bucket){MIN(capacity, bucket->left + (now - bucket->filled_at) * limit->per_second), now};
    if (bucket->left < 1)
        return false;
    bucket->left--;
    return true;
}
