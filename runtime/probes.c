// Keeps what the probes read, and appends it as one record when the program exits. src/model/readings.c parses it.
#include "probes.h"

#include "probes_allocations.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { BINS = 8, MOST_NAMES = 1024, RECORD_BYTES = 4 << 20 };

typedef struct {
    struct heddle_probe bins[BINS];
    uint64_t overflow;
    uint64_t cycles, entered;
    int depth;
} Detail;

typedef struct {
    char *text;
    size_t length; // RECORD_BYTES or more once it is full
} Record;

struct heddle_probe heddle_probes[HEDDLE_MOST_PROBES];
HeddleAllocations heddle_allocations;

static Detail details[HEDDLE_MOST_PROBES];
static struct {
    const char *name;
    int64_t address;
} names[MOST_NAMES];
static int name_count;
static const char *path;
static pid_t owner;
static uint64_t start;

// The rarest bin gives way to a value that has come as often in a row, so a steady value that comes late is kept.
static void bin(Detail *detail, struct heddle_probe streak)
{
    struct heddle_probe *rarest = detail->bins;
    for (struct heddle_probe *place = detail->bins; place < detail->bins + BINS; place++) {
        if (place->value == streak.value) {
            place->count += streak.count;
            return;
        }
        rarest = place->count < rarest->count ? place : rarest;
    }
    detail->overflow += rarest->count <= streak.count ? rarest->count : streak.count;
    if (rarest->count <= streak.count)
        *rarest = streak;
}

void heddle_probe_change(int probe, int64_t value)
{
    bin(&details[probe], heddle_probes[probe]);
    heddle_probes[probe] = (struct heddle_probe){1, value};
}

void heddle_probe_name(const char *name, int64_t address)
{
    if (name_count < MOST_NAMES) {
        names[name_count].name = name;
        names[name_count++].address = address;
    }
}

int heddle_probe_enter(int probe)
{
    heddle_probes[probe].count++;
    if (details[probe].depth++ == 0)
        details[probe].entered = __builtin_readcyclecounter();
    return probe;
}

void heddle_probe_leave(const int *probe)
{
    Detail *detail = &details[*probe];
    uint64_t entered = detail->entered;
    if (--detail->depth == 0)
        detail->cycles += __builtin_readcyclecounter() - entered;
}

__attribute__((format(printf, 2, 3))) static void put(Record *record, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (record->length < RECORD_BYTES)
        record->length +=
            (size_t)vsnprintf(record->text + record->length, RECORD_BYTES - record->length, format, arguments);
    va_end(arguments);
}

static void put_function(Record *record, struct heddle_probe found)
{
    for (int i = 0; i < name_count; i++) {
        if (names[i].address == found.value) {
            put(record, "\t%s\t%" PRIu64, names[i].name, found.count);
            return;
        }
    }
}

static void put_probe(Record *record, int probe, uint64_t now)
{
    const char *label = heddle_probe_labels[probe];
    Detail *detail = &details[probe];
    uint64_t count = heddle_probes[probe].count;
    if (*label == 'v' || *label == 'f') {
        bin(detail, heddle_probes[probe]);
        count = detail->overflow;
        for (int i = 0; i < BINS; i++)
            count += detail->bins[i].count;
    }
    if (!count)
        return;
    put(record, "%s\t%" PRIu64 "\t%" PRIu64, label + 1, count,
        detail->cycles + (detail->depth > 0 ? now - detail->entered : 0));
    for (const struct heddle_probe *found = detail->bins; found < detail->bins + BINS; found++) {
        if (found->count && *label == 'f')
            put_function(record, *found);
        else if (found->count)
            put(record, "\t%" PRId64 "\t%" PRIu64, found->value, found->count);
    }
    put(record, "\n");
}

static void put_allocations(Record *record)
{
    uint64_t count = 0;
    for (int i = 0; i < HEDDLE_SIZE_CLASSES; i++)
        count += heddle_allocations.counts[i];
    if (!count)
        return;
    put(record, "allocations\t\t0\t0\t\t%" PRIu64 "\t%" PRIu64, count, heddle_allocations.bytes & INT64_MAX);
    for (int i = 0; i < HEDDLE_SIZE_CLASSES; i++)
        if (heddle_allocations.counts[i])
            put(record, "\t%" PRIu64 "\t%" PRIu64, UINT64_C(1) << i, heddle_allocations.counts[i]);
    put(record, "\n");
}

static void put_run(Record *record)
{
    uint64_t now = __builtin_readcyclecounter();
    struct timespec used = {0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    put(record, "\nrun\t1\t%u\t%lld\t%" PRIu64 "\n", heddle_probe_kinds, used.tv_sec * 1000000000LL + used.tv_nsec,
        now - start);
    for (int probe = 0; heddle_probe_labels[probe]; probe++)
        put_probe(record, probe, now);
    put_allocations(record);
    put(record, "end\n");
}

__attribute__((constructor(101))) static void begin(void)
{
    path = getenv("HEDDLE_READINGS");
    owner = getpid();
    start = __builtin_readcyclecounter();
}

// One write, so that the records of processes that end together do not mix.
__attribute__((destructor(101))) static void finish(void)
{
    if (!path || getpid() != owner)
        return;
    int saved = errno;
    Record record = {mmap(NULL, RECORD_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0};
    int file = record.text == MAP_FAILED ? -1 : open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (file >= 0) {
        put_run(&record);
        if (record.length < RECORD_BYTES)
            (void)!write(file, record.text, record.length);
        close(file);
    }
    errno = saved;
}
