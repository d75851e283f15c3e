#include "adapt/usage.h"

#include "base/each.h"
#include "base/process.h"

#include <math.h>

// Equal runs differ by this much at least, however alike a few of them happen to be.
#define LEAST_NOISE 0.02
// Two kinds of use differ when their similarity, from 0 to 1, is below this.
#define DIFFERENT 0.3
// A side keeps to a few inputs when two of its runs have the same one this often.
#define HABITUAL 0.25

// A machine is busier when its load average is this much higher.
#define BUSIER 0.5

enum { ENOUGH_LATER = 5, CODE_GRAIN = 256, LEAST_SAMPLE_PAIRS = 200, LEAST_INPUT_PAIRS = 6 };

// Of the logarithms of run times, for each version.
typedef struct {
    double count[2], sum[2], squares[2];
} Stratum;

static GHashTable *counters_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

// Takes `key`.
static void *counter_at(GHashTable *table, char *key, size_t size)
{
    void *counter = g_hash_table_lookup(table, key);
    if (counter)
        g_free(key);
    else
        g_hash_table_insert(table, key, counter = g_malloc0(size));
    return counter;
}

static void stratum_add(Stratum *stratum, int side, double seconds)
{
    stratum->count[side]++;
    stratum->sum[side] += log(seconds);
    stratum->squares[side] += pow(log(seconds), 2);
}

static bool stratum_has_both(const Stratum *stratum)
{
    return stratum->count[0] > 0 && stratum->count[1] > 0;
}

// Student's t at 97.5%, to within 4% from two degrees of freedom on.
static double t_quantile(double freedom)
{
    return 1.96 + 2.4 / freedom + 4 / (freedom * freedom);
}

// One kind of strata: their weighted mean difference, with a variance that they share.
typedef struct {
    double difference, variance, freedom;
} Contrast;

static Contrast contrast_of(GHashTable *strata, RealGain *gain)
{
    double weights = 0, difference = 0, squares = 0, freedom = -1;
    g_autoptr(GList) all = g_hash_table_get_values(strata);
    for (const GList *item = all; item; item = item->next) {
        const Stratum *stratum = item->data;
        if (!stratum_has_both(stratum))
            continue;
        const double *count = stratum->count, *sum = stratum->sum;
        double weight = count[0] * count[1] / (count[0] + count[1]);
        weights += weight;
        difference += weight * (sum[0] / count[0] - sum[1] / count[1]);
        squares += stratum->squares[0] + stratum->squares[1] - pow(sum[0] + sum[1], 2) / (count[0] + count[1]);
        freedom += count[0] + count[1] - 1;
        gain->runs[0] += (guint)count[0];
        gain->runs[1] += (guint)count[1];
    }
    if (freedom < 2)
        return (Contrast){0, INFINITY, 0};
    double noise = fmax((squares - difference * difference / weights) / freedom, LEAST_NOISE * LEAST_NOISE);
    return (Contrast){difference / weights, noise / weights, freedom};
}

static int side_of(const StoredRun *run, gint64 first, gint64 second)
{
    return !run->exited ? -1 : run->version == first ? 0 : run->version == second ? 1 : -1;
}

// A run that ended otherwise has done other work.
static char *input_key(const StoredRun *run)
{
    return g_strdup_printf("%s %d", run->input, run->status);
}

static double load_of(const StoredRun *run)
{
    return json_number_value(json_object_get(run->record, "load"));
}

// Chance did not choose the version of the runs before `since`, so they could flatter the second. They count only
// until the first has enough later ones, and only if the machine was no busier.
static GPtrArray *fair_runs(const GPtrArray *runs, gint64 first, double since)
{
    double load = 0;
    guint later = 0, later_of_first = 0;
    EACH (const StoredRun, run, runs) {
        if (run->started >= since) {
            load += load_of(run);
            later++;
            later_of_first += run->version == first && run->exited;
        }
    }
    GPtrArray *fair = g_ptr_array_new();
    EACH (StoredRun, run, runs)
        if (run->started >= since || (later_of_first < ENOUGH_LATER && load_of(run) <= load / MAX(later, 1) + BUSIER))
            g_ptr_array_add(fair, run);
    return fair;
}

RealGain usage_compare(const GPtrArray *all, gint64 first, gint64 second, double since)
{
    g_autoptr(GPtrArray) runs = fair_runs(all, first, since);
    g_autoptr(GHashTable) inputs = counters_new(), sizes = counters_new();
    EACH (const StoredRun, run, runs)
        if (side_of(run, first, second) >= 0)
            stratum_add(counter_at(inputs, input_key(run), sizeof(Stratum)), side_of(run, first, second), run->seconds);
    EACH (const StoredRun, run, runs) {
        g_autofree char *input = input_key(run);
        int side = side_of(run, first, second);
        if (side < 0 || run->started < since || stratum_has_both(g_hash_table_lookup(inputs, input)))
            continue;
        char *size = g_strdup_printf("%d %d", ilogb(run->input_bytes + 1), run->status);
        stratum_add(counter_at(sizes, size, sizeof(Stratum)), side, run->seconds);
    }
    RealGain gain = {0};
    Contrast paired = contrast_of(inputs, &gain), unpaired = contrast_of(sizes, &gain);
    double precision = 1 / paired.variance + 1 / unpaired.variance;
    if (precision == 0)
        return gain;
    double difference = (paired.difference / paired.variance + unpaired.difference / unpaired.variance) / precision;
    double margin = t_quantile((paired.variance < unpaired.variance ? paired : unpaired).freedom) / sqrt(precision);
    gain.gain = exp(difference);
    gain.low = exp(difference - margin);
    gain.high = exp(difference + margin);
    return gain;
}

// Over two histograms: how many ordered pairs of items fall into the same bin, within each side and between the sides.
// Counting pairs keeps a thin sample of a flat profile from looking unlike another of the same.
typedef struct {
    double within[2], between;
} Pairs;

static Pairs count_pairs(GHashTable *bins)
{
    Pairs pairs = {0};
    g_autoptr(GList) all = g_hash_table_get_values(bins);
    for (const GList *item = all; item; item = item->next) {
        const double *count = item->data;
        pairs.within[0] += count[0] * (count[0] - 1);
        pairs.within[1] += count[1] * (count[1] - 1);
        pairs.between += count[0] * count[1];
    }
    return pairs;
}

static bool pairs_differ(Pairs pairs, double least)
{
    return fmin(pairs.within[0], pairs.within[1]) >= least &&
           pairs.between < DIFFERENT * sqrt(pairs.within[0] * pairs.within[1]);
}

static double *bin_at(GHashTable *bins, char *key)
{
    return counter_at(bins, key, 2 * sizeof(double));
}

bool usage_inputs_differ(const GPtrArray *first, const GPtrArray *second)
{
    g_autoptr(GHashTable) bins = counters_new();
    const GPtrArray *sides[] = {first, second};
    for (int side = 0; side < 2; side++)
        EACH (const StoredRun, run, sides[side])
            bin_at(bins, g_strdup(run->input))[side]++;
    Pairs pairs = count_pairs(bins);
    for (int side = 0; side < 2; side++)
        if (pairs.within[side] < HABITUAL * sides[side]->len * (sides[side]->len - 1.0))
            return false;
    return pairs_differ(pairs, LEAST_INPUT_PAIRS);
}

static bool sample_at(const StoredRun *run, size_t index, guint64 *address, double *count)
{
    const json_t *sample = json_array_get(json_object_get(run->record, "samples"), index);
    *address = (guint64)json_integer_value(json_array_get(sample, 0));
    *count = fmax(0, (double)json_integer_value(json_array_get(sample, 1)));
    return sample != NULL;
}

bool usage_samples_differ(const GPtrArray *first, const GPtrArray *second)
{
    g_autoptr(GHashTable) bins = counters_new();
    const GPtrArray *sides[] = {first, second};
    guint64 address = 0;
    double count = 0;
    for (int side = 0; side < 2; side++)
        EACH (const StoredRun, run, sides[side])
            for (size_t i = 0; sample_at(run, i, &address, &count); i++)
                bin_at(bins, g_strdup_printf("%" G_GUINT64_FORMAT, address / CODE_GRAIN))[side] += count;
    return pairs_differ(count_pairs(bins), LEAST_SAMPLE_PAIRS);
}

GPtrArray *usage_of_version(const GPtrArray *runs, gint64 version)
{
    GPtrArray *some = g_ptr_array_new();
    EACH (StoredRun, run, runs)
        if (run->version == version)
            g_ptr_array_add(some, run);
    return some;
}

typedef struct {
    guint64 address;
    const char *name;
    double samples;
} Symbol;

// By address, after one for the libraries. `lines` are those of nm, which it cuts to the names that loops know.
static GArray *parse_symbols(GStrv lines)
{
    GArray *symbols = g_array_new(FALSE, FALSE, sizeof(Symbol));
    g_array_append_val(symbols, ((Symbol){.name = USAGE_LIBRARIES}));
    for (; *lines; lines++) {
        char *rest = NULL;
        guint64 address = g_ascii_strtoull(*lines, &rest, 16);
        if (strlen(rest) < 4 || !strchr("TtWw", rest[1]) || !g_utf8_validate(rest, -1, NULL))
            continue;
        char *name = rest + 3;
        if (g_str_has_prefix(name, "(anonymous namespace)::"))
            name += strlen("(anonymous namespace)::");
        name[strcspn(name, "(.")] = '\0';
        // The stubs that lead to libraries follow _init, and have no symbols.
        g_array_append_val(symbols, ((Symbol){address, g_str_equal(name, "_init") ? USAGE_LIBRARIES : name, 0}));
    }
    return symbols;
}

static Symbol *symbol_at(const GArray *symbols, guint64 address)
{
    guint low = 0, high = symbols->len;
    while (high - low > 1) {
        guint middle = (low + high) / 2;
        *(g_array_index(symbols, Symbol, middle).address <= address ? &low : &high) = middle;
    }
    return &g_array_index(symbols, Symbol, low);
}

static int compare_symbols(gconstpointer a, gconstpointer b)
{
    const Symbol *first = a, *second = b;
    return (first->samples < second->samples) - (first->samples > second->samples);
}

json_t *usage_functions(const GPtrArray *runs, const char *executable)
{
    json_t *shares = json_object();
    g_autoptr(ProcessResult) nm =
        process_run(&(Process){.argv = ARGV("nm", "--numeric-sort", "--defined-only", "--demangle", executable)}, NULL);
    if (!nm || nm->out->len == 0)
        return shares;
    g_auto(GStrv) lines = g_strsplit(nm->out->str, "\n", -1);
    g_autoptr(GArray) symbols = parse_symbols(lines);
    guint64 address = 0;
    double count = 0, total = 0;
    EACH (const StoredRun, run, runs) {
        for (size_t i = 0; sample_at(run, i, &address, &count); i++) {
            symbol_at(symbols, address)->samples += count;
            total += count;
        }
    }
    g_array_sort(symbols, compare_symbols);
    for (guint i = 0; total > 0 && i < symbols->len; i++) {
        const Symbol *symbol = &g_array_index(symbols, Symbol, i);
        double share = json_number_value(json_object_get(shares, symbol->name)) + symbol->samples / total;
        json_object_set_new(shares, symbol->name, json_real(share));
    }
    return shares;
}
