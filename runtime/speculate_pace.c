// How long strips are, and when speculation does not pay.
#include "speculate_strip.h"

enum { FIRST_STRIP = 1024, LONGEST_STRIP = 1 << 20, TRIAL_CHUNKS = 32, MOST_FAILURES = 5 };

// A shorter chunk spends too much on its commit. A longer one loses too much in a rollback.
#define SHORTEST_CHUNK_NS 15000
#define LONGEST_CHUNK_NS 200000
// The original code is timed now and then, as the pace to beat.
#define SAMPLE_NS 50000
#define SPECULATION_PER_SAMPLE 400
#define TRIAL_NS 2000000
#define LEAST_PATIENCE_NS 20000000

static double sequential_ns(const SpecRecord *record)
{
    return record->sampled > 0 ? record->sampled_ns / record->sampled : 0;
}

uint64_t heddle_pace_wait(SpecRecord *record, uint64_t last)
{
    record->sequential += last;
    int64_t now = spec_now();
    if (last > 0) {
        record->sampled_ns += (double)(now - record->left_at);
        record->sampled += (double)last;
    }
    if (!heddle_spec_settings.strip && record->sampled_ns < SAMPLE_NS)
        return 2 * last + 1;
    if (now >= record->resume_at)
        return 0;
    // Iterations may grow dearer, so the wait only doubles.
    double rest = (double)(record->resume_at - now) / (sequential_ns(record) + 1);
    return rest < (double)(2 * last + TRIAL_CHUNKS) ? (uint64_t)rest + 1 : 2 * last + TRIAL_CHUNKS;
}

uint64_t heddle_pace_chunk_length(const SpecRecord *record, unsigned threads)
{
    uint64_t strip = heddle_spec_settings.strip ? heddle_spec_settings.strip
                     : record->strip            ? record->strip
                                                : FIRST_STRIP;
    uint64_t length = strip / ((uint64_t)threads * CHUNKS_A_THREAD);
    double each = record->iteration_ns > 0 ? record->iteration_ns : sequential_ns(record);
    if (!heddle_spec_settings.strip && (double)length * each > LONGEST_CHUNK_NS)
        length = (uint64_t)(LONGEST_CHUNK_NS / each);
    return length ? length : 1;
}

int64_t heddle_pace_patience(const SpecRecord *record)
{
    return LEAST_PATIENCE_NS + 8 * (record->longest_ns + (int64_t)sequential_ns(record));
}

static void adapt_strip(SpecRecord *record, const Chunk *chunk, unsigned threads, bool committed)
{
    uint64_t chunks = (uint64_t)threads * CHUNKS_A_THREAD, strip = chunk->length * chunks;
    bool full = !committed && chunk->site == SPEC_SITE_FULL;
    if (committed)
        strip = (record->strip && record->strip < 2 * strip ? record->strip : strip) * 17 / 16 + 1;
    else if (full || (double)chunk->length * record->iteration_ns > 2 * SHORTEST_CHUNK_NS)
        strip /= 2;
    record->strip = strip < chunks ? chunks : strip > LONGEST_STRIP ? LONGEST_STRIP : strip;
}

void heddle_pace_chunk(SpecRecord *record, const Chunk *chunk, unsigned threads, bool committed)
{
    record->trial.chunks++;
    if (committed) {
        double each = (double)chunk->nanoseconds / (double)chunk->length;
        record->iteration_ns = record->iteration_ns > 0 ? 0.75 * record->iteration_ns + 0.25 * each : each;
        record->longest_ns -= record->longest_ns / 64;
        if (chunk->nanoseconds > record->longest_ns)
            record->longest_ns = chunk->nanoseconds;
        record->trial.iterations += chunk->length;
    } else {
        record->trial.wasted += chunk->finished + (chunk->trapped && chunk->site != SPEC_SITE_END);
    }
    adapt_strip(record, chunk, threads, committed);
}

// Older samples count for less and less.
static void ask_for_sample(SpecRecord *record)
{
    double weight = record->sampled_ns > 0 ? SAMPLE_NS / (4 * record->sampled_ns) : 0;
    record->sampled *= weight;
    record->sampled_ns *= weight;
    record->unsampled_ns = 0;
}

bool heddle_pace_judge(SpecRecord *record, int64_t nanoseconds)
{
    Trial *trial = &record->trial;
    bool timed = !heddle_spec_settings.strip;
    trial->nanoseconds += nanoseconds;
    record->unsampled_ns += nanoseconds;
    if (heddle_spec_settings.seed || trial->chunks < TRIAL_CHUNKS || (timed && trial->nanoseconds < TRIAL_NS))
        return true;
    Trial done = *trial;
    *trial = (Trial){0};
    bool wasteful = 4 * done.wasted > 3 * done.iterations;
    if (!wasteful && (!timed || (double)done.nanoseconds < (double)done.iterations * sequential_ns(record))) {
        record->failures -= record->failures > 0;
        if (!timed || (double)record->unsampled_ns < SPECULATION_PER_SAMPLE * (SAMPLE_NS + sequential_ns(record)))
            return true;
        ask_for_sample(record);
        return false;
    }
    // One slow trial may only mean that the sample is out of date, so the first pause is short.
    record->failures += wasteful ? 2 : 1;
    record->failures = record->failures < MOST_FAILURES ? record->failures : MOST_FAILURES;
    record->resume_at = spec_now() + (done.nanoseconds << 2 * record->failures) / 16;
    record->back_offs++;
    record->careful = false; // the overlap may have been a passing one
    ask_for_sample(record);
    return false;
}
