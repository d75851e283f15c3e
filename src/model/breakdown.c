#include "model/breakdown.h"

// A loss below this share of the threads' time is not worth naming.
#define NEGLIGIBLE 0.05

const char *breakdown_limit(const GArray *breakdown, guint index)
{
    BreakdownRow alone = g_array_index(breakdown, BreakdownRow, 0), row = g_array_index(breakdown, BreakdownRow, index);
    if (row.threads == 1)
        return "nothing";
    double extra_work = row.sequential_work + row.parallel_work - alone.sequential_work - alone.parallel_work;
    double worst = MAX(MAX(row.sequential_idle, row.parallel_idle), extra_work);
    if (worst < NEGLIGIBLE * row.threads * row.seconds)
        return "nothing";
    if (worst == row.sequential_idle)
        return "sequential work";
    return worst == row.parallel_idle ? "load imbalance and waiting"
                                      : "slower parallel work (memory bandwidth or contention)";
}

// Amdahl's law, with each thread waiting inside regions for as long as it did when measured.
void breakdown_predict(GArray *breakdown, unsigned threads)
{
    guint last = breakdown->len - 1;
    while (g_array_index(breakdown, BreakdownRow, last).predicted)
        last--;
    BreakdownRow row = g_array_index(breakdown, BreakdownRow, last);
    row.parallel_idle *= (double)threads / row.threads;
    row.sequential_idle = row.sequential_work * (threads - 1);
    row.seconds = row.sequential_work + (row.parallel_work + row.parallel_idle) / threads;
    row.threads = threads;
    row.predicted = true;
    g_array_append_val(breakdown, row);
}

json_t *breakdown_json(const GArray *breakdown)
{
    json_t *json = json_array();
    for (guint i = 0; i < breakdown->len; i++) {
        BreakdownRow row = g_array_index(breakdown, BreakdownRow, i);
        json_array_append_new(json,
                              json_pack("{si sb sf sf sf sf sf ss}", "threads", (int)row.threads, "predicted",
                                        row.predicted, "seconds", row.seconds, "sequential_work", row.sequential_work,
                                        "sequential_idle", row.sequential_idle, "parallel_work", row.parallel_work,
                                        "parallel_idle", row.parallel_idle, "limit", breakdown_limit(breakdown, i)));
    }
    return json;
}
