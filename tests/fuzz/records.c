// What installed programs report, which a site takes from other machines; and heddle.ini.
#include "base/files.h"
#include "fuzz.h"
#include "model/distillation.h"
#include "model/readings.h"
#include "project/ini.h"
#include "store/runs.h"

// What was read once must survive being stored.
static void store_and_read(const Readings *readings)
{
    json_auto_t *json = readings_to_json(readings);
    g_assert(json);
    g_autoptr(Readings) again = readings_from_json(json, NULL);
    g_assert(again && again->runs == readings->runs);
    for (guint i = 0; i < again->probes->len; i++)
        reading_steady_value(again->probes->pdata[i]);
}

// The text that probes write, its stored form, or the counts of a speculating loop.
void fuzz_readings(const GString *input)
{
    g_autoptr(Readings) parsed = readings_parse_record(input->str);
    store_and_read(parsed);
    json_auto_t *json = json_loadb(input->str, input->len, 0, NULL);
    g_autoptr(Readings) loaded = json ? readings_from_json(json, NULL) : NULL;
    if (loaded) {
        readings_merge(parsed, loaded);
        readings_merge(parsed, loaded);
        store_and_read(parsed);
    }

    g_autoptr(Distillation) distillation = distillation_parse("cold(+4:9)");
    distillation_learn(distillation, input->str, "main.c", -1);
    g_autofree char *clauses = distillation_text(distillation);
    g_autoptr(Distillation) revised = distillation_parse(clauses);
    g_assert(revised);
    g_autoptr(Distillation) typed = distillation_parse(input->str);
    if (typed)
        g_free(distillation_text(typed));
}

// The record of one run.
void fuzz_feedback(const GString *input)
{
    json_auto_t *record = json_loadb(input->str, input->len, 0, NULL);
    g_autoptr(StoredRun) run = record ? run_new(record) : NULL;
    if (!run)
        return;
    g_assert(strlen(run->id) == 32 && run->seconds >= 0 && !(run->exited && run->crashed));
    g_autofree char *text = run_file(run, "readings");
    if (text)
        readings_free(readings_parse_record(text));
}

void fuzz_settings(const GString *input)
{
    g_autofree char *path = g_build_filename(fuzz_scratch(), "heddle.ini", NULL);
    g_assert(g_file_set_contents_full(path, input->str, (gssize)input->len, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_autoptr(GError) error = NULL;
    json_auto_t *settings = ini_read(path, &error);
    g_assert(!settings != !error);
}
