// The file has a JSON object on each line: the heading, then records as they are made. A torn last line is ignored.
#include "search/journal.h"

#include <math.h>
#include <stdio.h>

#include "base/cpus.h"
#include "base/each.h"
#include "base/files.h"
#include "base/process.h"
#include "base/progress.h"
#include "model/loop_json.h"
#include "project/fingerprint.h"
#include "source/edits.h"

enum { JOURNAL_FORMAT = 1 };

// These steer the search. They do not change what a given source does or how fast it is.
#define STEERING_OPTIONS                                                                                               \
    ARGV("skip", "only", "force", "assume", "evidence", "budget", "guarantee", "goal", "confidence", "epsilon",        \
         "trace-all", "out")

struct Journal {
    const Options *options;
    char *out, *path;
    gint64 start;
    json_t *heading;   // NULL until it is known
    bool on_disk;      // the file has that heading
    json_t *records;   // key -> the earlier runs' values, oldest first
    GHashTable *names; // Candidate -> the digest that its records are filed under
};

static json_t *options_for(const Options *options, bool with_steering)
{
    json_t *json = options_to_json(options);
    for (const char *const *name = STEERING_OPTIONS; !with_steering && *name; name++)
        json_object_del(json, *name);
    return json;
}

static char *find_objection(const json_t *heading, const Options *options)
{
    if (json_integer_value(json_object_get(heading, "format")) != JOURNAL_FORMAT)
        return g_strdup("its record is damaged, or from another release");
    json_auto_t *now = options_for(options, false);
    if (!json_equal(now, json_object_get(heading, "options")))
        return g_strdup("the options have changed");
    return fingerprint_difference(json_object_get(heading, "fingerprint"), options);
}

static void read_record(Journal *journal, const char *line)
{
    json_auto_t *record = json_loads(line, 0, NULL);
    const char *key;
    json_t *value;
    if (json_unpack(record, "{s:s, s:o}", "key", &key, "value", &value) != 0)
        return;
    if (!json_object_get(journal->records, key))
        json_object_set_new(journal->records, key, json_array());
    json_array_append(json_object_get(journal->records, key), value);
}

static void read_file(Journal *journal)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(journal->path, &text, NULL, NULL) || !*text)
        return;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    json_auto_t *heading = json_loads(lines[0], 0, NULL);
    g_autofree char *objection = find_objection(heading, journal->options);
    if (objection) {
        progress_step("nothing of the last run is reused: %s", objection);
        return;
    }
    journal->heading = json_incref(heading);
    journal->on_disk = true;
    for (GStrv line = lines + 1; *line; line++)
        read_record(journal, *line);
}

Journal *journal_open(const char *out, const Options *options)
{
    // Which node Slurm will lend is not known yet.
    if (!g_str_equal(options->executor, "local"))
        return NULL;
    Journal *journal = g_new0(Journal, 1);
    journal->options = options;
    journal->out = g_strdup(out);
    journal->path = g_build_filename(out, ".journal", NULL);
    journal->start = g_get_real_time();
    journal->records = json_object();
    journal->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (!options->fresh && !options->counts)
        read_file(journal);
    return journal;
}

void journal_free(Journal *journal)
{
    g_free(journal->out);
    g_free(journal->path);
    json_decref(journal->heading);
    json_decref(journal->records);
    g_hash_table_unref(journal->names);
    g_free(journal);
}

void journal_begin(Journal *journal, Project *project)
{
    if (!journal)
        return;
    if (journal->heading) {
        progress_step("the project is unchanged, so the last run's trials and timings are reused");
        return;
    }
    json_t *fingerprint = fingerprint_take(project, journal->start, NULL);
    if (fingerprint)
        journal->heading = json_pack("{s:i, s:o, s:o}", "format", JOURNAL_FORMAT, "options",
                                     options_for(journal->options, false), "fingerprint", fingerprint);
}

// Takes `value`.
static void keep(Journal *journal, const char *key, json_t *value)
{
    json_auto_t *record = json_pack("{s:s, s:o}", "key", key, "value", value);
    if (!journal->on_disk && journal->heading) {
        g_autofree char *heading = json_dumps(journal->heading, JSON_COMPACT);
        journal->on_disk = heading && files_write(journal->path, heading, -1, NULL);
    }
    FILE *file = journal->on_disk ? fopen(journal->path, "ae") : NULL;
    if (!file)
        return;
    fputc('\n', file);
    json_dumpf(record, file, JSON_COMPACT);
    fclose(file);
}

static json_t *digest_json(const Journal *journal, const char *name)
{
    g_autofree char *path = g_build_filename(journal->out, name, NULL), *digest = files_sha256(path, NULL);
    return text_json(digest);
}

const char *journal_answer(const Journal *journal)
{
    if (!journal)
        return NULL;
    const json_t *answers = json_object_get(journal->records, "answer");
    json_t *options, *files, *digest;
    const char *summary, *name;
    json_auto_t *asked = options_for(journal->options, true);
    if (json_unpack(json_array_get(answers, json_array_size(answers) - 1), "{s:o, s:o, s:s}", "options", &options,
                    "files", &files, "summary", &summary) != 0 ||
        !json_equal(options, asked))
        return NULL;
    json_object_foreach(files, name, digest)
    {
        json_auto_t *now = digest_json(journal, name);
        if (!json_equal(now, digest))
            return NULL;
    }
    return summary;
}

void journal_keep_answer(Journal *journal, const char *const *files, const char *summary)
{
    if (!journal)
        return;
    json_t *digests = json_object();
    for (const char *const *name = files; *name; name++)
        json_object_set_new(digests, *name, digest_json(journal, *name));
    keep(journal, "answer",
         json_pack("{s:o, s:o, s:o}", "options", options_for(journal->options, true), "files", digests, "summary",
                   text_json(summary)));
}

void journal_identify(Journal *journal, const Candidate *candidate, const GPtrArray *files)
{
    if (!journal)
        return;
    g_autofree char *plan = plan_key(candidate->plan);
    g_autoptr(GString) text = g_string_new(plan);
    EACH (const EditedFile, file, files) {
        g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, file->after);
        g_string_append_printf(text, "%s %s\n", digest, file->name);
    }
    g_hash_table_insert(journal->names, (gpointer)candidate,
                        g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1));
}

void journal_exempt(Journal *journal, const Candidate *candidate)
{
    if (journal)
        g_hash_table_remove(journal->names, candidate);
}

// NULL for a candidate that has no records.
static const char *name_of(const Journal *journal, const Candidate *candidate)
{
    return !journal ? NULL : candidate->number ? g_hash_table_lookup(journal->names, candidate) : "original";
}

bool journal_recall_screening(Journal *journal, Candidate *candidate)
{
    const char *name = name_of(journal, candidate);
    const json_t *record = name ? json_array_get(json_object_get(journal->records, name), 0) : NULL;
    const char *failure = json_string_value(json_object_get(record, "failure"));
    if (failure)
        candidate_fail(candidate, FATE_WRONG, failure, json_string_value(json_object_get(record, "advice")));
    return record != NULL;
}

void journal_keep_screening(Journal *journal, const Candidate *candidate)
{
    const char *name = name_of(journal, candidate);
    // A busy machine can make a right candidate run out of time.
    if (name && (candidate_is_fit(candidate) || cpus_overload() == 0))
        keep(journal, name,
             json_pack("{s:o, s:o}", "failure", text_json(candidate->failure), "advice", text_json(candidate->advice)));
}

static char *contest_key(const Journal *journal, const GPtrArray *candidates, const ContestRules *rules)
{
    g_autoptr(GString) key = g_string_new(NULL);
    g_string_printf(key, "workload %d:", rules->workload);
    EACH (const Candidate, candidate, candidates) {
        const char *name = name_of(journal, candidate);
        if (!name)
            return NULL;
        g_string_append_printf(key, " %s", name);
    }
    return g_strdup(key->str);
}

static double number_or(const json_t *json, const char *key, double otherwise)
{
    const json_t *value = json_object_get(json, key);
    return json_is_number(value) ? json_number_value(value) : otherwise;
}

// It has no build, and no times of single rounds.
static Entrant *entrant_from_json(json_t *json)
{
    int dropped, faster, slower;
    json_t *timing;
    if (json_unpack(json, "{s:b, s:b, s:b, s:o}", "dropped", &dropped, "faster", &faster, "slower", &slower, "timing",
                    &timing) != 0)
        return NULL;
    Speedup speedup = {.ratio = number_or(timing, "ratio", 0),
                       .low = number_or(timing, "low", 0),
                       .high = number_or(timing, "high", INFINITY),
                       .baseline_seconds = number_or(timing, "baseline_seconds", 0),
                       .seconds = number_or(timing, "seconds", 0),
                       .rounds = (unsigned)json_integer_value(json_object_get(timing, "rounds"))};
    SpeedVerdict verdict = faster ? SPEED_FASTER : slower ? SPEED_SLOWER : SPEED_UNKNOWN;
    return g_memdup2(&(Entrant){.dropped = dropped, .verdict = verdict, .speedup = speedup}, sizeof(Entrant));
}

GPtrArray *journal_recall_contest(Journal *journal, const GPtrArray *candidates, const ContestRules *rules)
{
    g_autofree char *key = contest_key(journal, candidates, rules);
    json_t *earlier = key ? json_object_get(journal->records, key) : NULL;
    json_auto_t *record = json_incref(json_array_get(earlier, 0));
    json_array_remove(earlier, 0);
    g_autoptr(GPtrArray) entrants = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < candidates->len; i++) {
        Entrant *entrant = entrant_from_json(json_array_get(record, i));
        if (!entrant)
            return NULL;
        g_ptr_array_add(entrants, entrant);
    }
    return g_steal_pointer(&entrants);
}

// A run that failed is worth seeing again. So is a loss on a busy machine, where threads had no free cores.
static bool is_worth_keeping(const GPtrArray *entrants)
{
    bool gained = false;
    EACH (const Entrant, entrant, entrants) {
        if (entrant->failed.outcome != TRIAL_PASSED)
            return false;
        gained |= entrant->verdict == SPEED_FASTER;
    }
    return gained || cpus_overload() == 0;
}

void journal_keep_contest(Journal *journal, const GPtrArray *candidates, const ContestRules *rules,
                          const GPtrArray *entrants)
{
    g_autofree char *key = contest_key(journal, candidates, rules);
    if (!key || !is_worth_keeping(entrants))
        return;
    json_t *record = json_array();
    EACH (const Entrant, entrant, entrants)
        json_array_append_new(record,
                              json_pack("{s:b, s:b, s:b, s:o}", "dropped", entrant->dropped, "faster",
                                        entrant->verdict == SPEED_FASTER, "slower", entrant->verdict == SPEED_SLOWER,
                                        "timing", speedup_json(entrant->speedup)));
    keep(journal, key, record);
}
