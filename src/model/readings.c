#include "model/readings.h"

#include "base/each.h"
#include "base/error.h"
#include "model/loop_json.h"

#include <stdlib.h>

#define READINGS_FORMAT 1
// A steady value has at least this share of the count.
#define STEADY_SHARE 0.6

static const char *const kind_names[] = {"values", "blocks", "calls", "cycles", "allocations", "trips"};

const char *probe_kind_name(ProbeKind kind)
{
    return kind_names[g_bit_nth_lsf(kind, -1)];
}

ProbeKind probe_kind_parse(const char *name)
{
    for (guint i = 0; i < G_N_ELEMENTS(kind_names); i++)
        if (g_strcmp0(kind_names[i], name) == 0)
            return 1U << i;
    return 0;
}

json_t *probe_kinds_json(unsigned kinds)
{
    json_t *names = json_array();
    for (ProbeKind kind = 1; kind < PROBE_ALL; kind <<= 1)
        if (kinds & kind)
            json_array_append_new(names, json_string(probe_kind_name(kind)));
    return names;
}

Readings *readings_new(void)
{
    Readings *readings = g_new0(Readings, 1);
    readings->probes = g_ptr_array_new_with_free_func(g_free);
    return readings;
}

void readings_free(Readings *readings)
{
    if (!readings)
        return;
    g_ptr_array_unref(readings->probes);
    g_free(readings);
}

const Reading *readings_find(const Readings *readings, ProbeKind kind, Location where, const char *subject)
{
    EACH (const Reading, reading, readings->probes)
        if (reading->kind == kind && location_equal(reading->where, where) && g_str_equal(reading->subject, subject))
            return reading;
    return NULL;
}

// Counts stop at the largest that JSON holds.
static guint64 sum(guint64 a, guint64 b)
{
    return MIN(a + b, (guint64)G_MAXINT64);
}

static int commonest_first(const void *a, const void *b)
{
    const Bin *first = a, *second = b;
    return first->count != second->count ? (first->count < second->count ? 1 : -1)
                                         : g_strcmp0(first->value, second->value);
}

// The rarest value makes way, into the overflow bin.
static void add_bin(Reading *reading, Bin bin)
{
    Bin *place = reading->bins;
    while (place < reading->bins + READING_BINS - 1 && place->value && place->value != bin.value)
        place++;
    if (!place->value || place->value == bin.value) {
        *place = (Bin){bin.value, sum(place->count, bin.count), sum(place->runs, bin.runs)};
    } else {
        reading->overflow = sum(reading->overflow, MIN(place->count, bin.count));
        *place = bin.count > place->count ? bin : *place;
    }
    qsort(reading->bins, READING_BINS, sizeof(Bin), commonest_first);
}

static void add_reading(Readings *readings, const Reading *more)
{
    Reading *reading = (Reading *)readings_find(readings, more->kind, more->where, more->subject);
    if (!reading) {
        g_ptr_array_add(readings->probes, g_memdup2(more, sizeof *more));
        return;
    }
    reading->count = sum(reading->count, more->count);
    reading->runs = sum(reading->runs, more->runs);
    reading->total = sum(reading->total, more->total);
    reading->overflow = sum(reading->overflow, more->overflow);
    for (guint i = 0; i < READING_BINS && more->bins[i].value; i++)
        add_bin(reading, more->bins[i]);
}

void readings_merge(Readings *readings, const Readings *more)
{
    readings->runs = sum(readings->runs, more->runs);
    readings->kinds |= more->kinds;
    readings->seconds = MIN(readings->seconds + more->seconds, G_MAXDOUBLE);
    readings->cycles = sum(readings->cycles, more->cycles);
    EACH (const Reading, reading, more->probes)
        add_reading(readings, reading);
}

const Bin *reading_steady_value(const Reading *reading)
{
    const Bin *bin = &reading->bins[0];
    bool steady =
        bin->value && 3 * bin->runs >= 2 * reading->runs && (double)bin->count >= STEADY_SHARE * (double)reading->count;
    return steady ? bin : NULL;
}

static bool read_number(const char *text, guint64 most, guint64 *number)
{
    return g_ascii_string_to_unsigned(text, 10, 0, most, number, NULL);
}

// The fields of a probe's line. A value and its count follow for each bin.
enum { FIELD_KIND, FIELD_FILE, FIELD_LINE, FIELD_COLUMN, FIELD_SUBJECT, FIELD_COUNT, FIELD_TOTAL, FIELD_BINS };

static bool ends_within_escape(const char *field)
{
    bool open = false;
    for (; *field; field++)
        open = !open && *field == '\\';
    return open;
}

static bool parse_probe(Readings *run, GStrv fields)
{
    guint count = g_strv_length(fields);
    guint64 line, column;
    Reading reading = {.kind = probe_kind_parse(fields[FIELD_KIND]), .runs = 1};
    if (!reading.kind || count < FIELD_BINS || (count - FIELD_BINS) % 2 ||
        !read_number(fields[FIELD_LINE], G_MAXINT, &line) || !read_number(fields[FIELD_COLUMN], G_MAXINT, &column) ||
        !read_number(fields[FIELD_COUNT], G_MAXINT64, &reading.count) ||
        !read_number(fields[FIELD_TOTAL], G_MAXINT64, &reading.total) || ends_within_escape(fields[FIELD_FILE]) ||
        ends_within_escape(fields[FIELD_SUBJECT]))
        return false;
    g_autofree char *file = g_strcompress(fields[FIELD_FILE]), *subject = g_strcompress(fields[FIELD_SUBJECT]);
    reading.where = (Location){*file ? g_intern_string(file) : NULL, (unsigned)line, (unsigned)column};
    reading.subject = g_intern_string(subject);
    guint64 binned = 0;
    for (guint i = FIELD_BINS; i < count; i += 2) {
        Bin bin = {.value = g_intern_string(fields[i])};
        if (!read_number(fields[i + 1], G_MAXINT64, &bin.count))
            return false;
        binned = sum(binned, bin.count);
        add_bin(&reading, bin);
    }
    if (reading.kind & (PROBE_VALUES | PROBE_ALLOCATIONS))
        reading.overflow = sum(reading.overflow, reading.count - MIN(binned, reading.count));
    reading.bins[0].runs = reading.bins[0].value != NULL;
    add_reading(run, &reading);
    return true;
}

// "run", the format, the kinds, nanoseconds and cycles. NULL for any other line.
static Readings *parse_run(GStrv fields)
{
    guint64 format, kinds, nanoseconds, cycles;
    if (g_strv_length(fields) != 5 || !g_str_equal(fields[0], "run") || !read_number(fields[1], G_MAXINT, &format) ||
        format != READINGS_FORMAT || !read_number(fields[2], PROBE_ALL, &kinds) ||
        !read_number(fields[3], G_MAXINT64, &nanoseconds) || !read_number(fields[4], G_MAXINT64, &cycles))
        return NULL;
    Readings *run = readings_new();
    *run = (Readings){1, (unsigned)kinds, (double)nanoseconds / 1e9, cycles, run->probes};
    return run;
}

Readings *readings_parse_record(const char *text)
{
    Readings *readings = readings_new();
    g_autoptr(Readings) run = NULL;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (GStrv line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, "\t", -1);
        if (run && parse_probe(run, fields))
            continue;
        if (run && g_str_equal(*line, "end"))
            readings_merge(readings, run);
        readings_free(run);
        run = parse_run(fields);
    }
    return readings;
}

static json_t *reading_to_json(const Reading *reading)
{
    json_t *bins = json_array();
    for (const Bin *bin = reading->bins; bin < reading->bins + READING_BINS && bin->value; bin++)
        json_array_append_new(bins, json_pack("{s:o, s:I, s:I}", "value", text_json(bin->value), "count",
                                              (json_int_t)bin->count, "runs", (json_int_t)bin->runs));
    return json_pack("{s:s, s:o, s:i, s:i, s:o, s:I, s:I, s:I, s:o, s:I}", "kind", probe_kind_name(reading->kind),
                     "file", text_json(reading->where.file ? reading->where.file : ""), "line",
                     (int)reading->where.line, "column", (int)reading->where.column, "subject",
                     text_json(reading->subject), "count", (json_int_t)reading->count, "runs",
                     (json_int_t)reading->runs, "total", (json_int_t)reading->total, "bins", bins, "overflow",
                     (json_int_t)reading->overflow);
}

json_t *readings_to_json(const Readings *readings)
{
    json_t *kinds = probe_kinds_json(readings->kinds), *probes = json_array();
    EACH (const Reading, reading, readings->probes)
        json_array_append_new(probes, reading_to_json(reading));
    return json_pack("{s:i, s:I, s:o, s:f, s:I, s:o}", "format", READINGS_FORMAT, "runs", (json_int_t)readings->runs,
                     "kinds", kinds, "seconds", readings->seconds, "cycles", (json_int_t)readings->cycles, "probes",
                     probes);
}

static bool add_from_json(Readings *readings, json_t *json)
{
    const char *kind, *file, *subject;
    int line, column;
    json_int_t count, runs, total, overflow;
    json_t *bins;
    if (json_unpack(json, "{s:s, s:s, s:i, s:i, s:s, s:I, s:I, s:I, s:o, s:I}", "kind", &kind, "file", &file, "line",
                    &line, "column", &column, "subject", &subject, "count", &count, "runs", &runs, "total", &total,
                    "bins", &bins, "overflow", &overflow) ||
        !probe_kind_parse(kind) || (line | column | count | runs | total | overflow) < 0)
        return false;
    Reading reading = {.kind = probe_kind_parse(kind),
                       .where = {*file ? g_intern_string(file) : NULL, (unsigned)line, (unsigned)column},
                       .subject = g_intern_string(subject),
                       .count = (guint64)count,
                       .runs = (guint64)runs,
                       .total = (guint64)total,
                       .overflow = (guint64)overflow};
    for (size_t i = 0; i < json_array_size(bins); i++) {
        const char *value;
        if (json_unpack(json_array_get(bins, i), "{s:s, s:I, s:I}", "value", &value, "count", &count, "runs", &runs) ||
            (count | runs) < 0)
            return false;
        add_bin(&reading, (Bin){g_intern_string(value), (guint64)count, (guint64)runs});
    }
    add_reading(readings, &reading);
    return true;
}

Readings *readings_from_json(const json_t *json, GError **error)
{
    g_autoptr(Readings) readings = readings_new();
    int format = 0;
    json_int_t runs = 0, cycles = 0;
    json_t *kinds = NULL, *probes = NULL;
    bool valid =
        json_unpack((json_t *)json, "{s:i, s:I, s:o, s:F, s:I, s:o}", "format", &format, "runs", &runs, "kinds", &kinds,
                    "seconds", &readings->seconds, "cycles", &cycles, "probes", &probes) == 0 &&
        format == READINGS_FORMAT && (runs | cycles) >= 0 && readings->seconds >= 0 && json_is_array(probes);
    readings->runs = (guint64)runs;
    readings->cycles = (guint64)cycles;
    for (size_t i = 0; i < json_array_size(kinds); i++)
        readings->kinds |= probe_kind_parse(json_string_value(json_array_get(kinds, i)));
    for (size_t i = 0; valid && i < json_array_size(probes); i++)
        valid = add_from_json(readings, json_array_get(probes, i));
    if (valid)
        return g_steal_pointer(&readings);
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "the probes' readings are damaged, or from a newer heddle");
    return NULL;
}
