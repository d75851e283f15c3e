// Keeps each loop's record, and at exit appends its counts to the file that $HEDDLE_COUNTS names, as a line of JSON.
#include "speculate_strip.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static SpecRecord *records;

SpecRecord *heddle_record_new(const SpecLoop *loop)
{
    size_t size = sizeof(SpecRecord) + loop->site_count * (sizeof(SiteCount) + sizeof(atomic_bool));
    SpecRecord *record = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (record == MAP_FAILED)
        return NULL;
    record->loop = loop;
    record->counts = (SiteCount *)(record + 1);
    record->lasting = (atomic_bool *)(record->counts + loop->site_count);
    record->next = records;
    return records = record;
}

void heddle_records_forget(void)
{
    records = NULL;
}

static void print_record(FILE *stream, const SpecRecord *record)
{
    fprintf(stream,
            "{\"format\":1,%s,\"parallel\":%" PRIu64 ",\"sequential\":%" PRIu64 ",\"back_offs\":%" PRIu64
            ",\"sites\":[",
            record->loop->identity, record->parallel, record->sequential, record->back_offs);
    const char *comma = "";
    for (uint64_t i = SPEC_SITE_END + 1; i < record->loop->site_count; i++) {
        SiteCount count = record->counts[i];
        if (count.traps == 0 && count.conflicts == 0)
            continue;
        fprintf(stream, "%s{%s,\"traps\":%" PRIu64 ",\"conflicts\":%" PRIu64 "}", comma, record->loop->sites[i],
                count.traps, count.conflicts);
        comma = ",";
    }
    fputs("]}\n", stream);
}

// One write, so that runs at the same time do not mix their lines.
__attribute__((destructor)) static void write_counts(void)
{
    const char *path = secure_getenv("HEDDLE_COUNTS");
    char *text = NULL;
    size_t size = 0;
    FILE *stream = records && path ? open_memstream(&text, &size) : NULL;
    if (!stream)
        return;
    for (const SpecRecord *record = records; record; record = record->next)
        print_record(stream, record);
    int file = fclose(stream) == 0 ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : -1;
    if (file >= 0) {
        (void)!write(file, text, size);
        close(file);
    }
    free(text);
}
