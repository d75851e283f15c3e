#include "adapt/replay.h"

#include "base/each.h"
#include "base/files.h"
#include "base/process.h"
#include "base/strings.h"

// The guarantee repeats a run dozens of times.
#define LONGEST_SECONDS 120

enum { MOST_REPLAYS = 3 };

typedef struct {
    const StoredRun *run; // the latest
    Replay replay;
} Habit;

// One run's files on their way into the snapshot.
typedef struct {
    Tree tree;         // mirrors the user's files in a folder of this run's own
    const char *start; // the run's directory
    const char *home;  // the workloads' directory in the snapshot
} Copying;

static bool is_device(const char *path)
{
    return (files_below("/dev", path) && !files_below("/dev/shm", path)) || files_below("/proc", path) ||
           files_below("/sys", path);
}

// Such as /data/a,/data/b or out=/data/c. Only the program knows how to take such a word apart.
static bool hides_a_file(const char *word)
{
    g_auto(GStrv) parts = g_regex_split_simple(TREE_NAME_SEPARATORS, word, G_REGEX_RAW, 0);
    for (GStrv part = parts; *part; part++) {
        g_autofree char *path = g_path_is_absolute(*part) ? g_canonicalize_filename(*part, NULL) : NULL;
        if (path && !is_device(path) && g_file_test(path, G_FILE_TEST_EXISTS))
            return true;
    }
    return false;
}

// A word without a slash may be a file's name only by chance, so it is best left as it is. It can be, unless the
// snapshot has another file by that name.
static bool place_under_own_name(const Copying *copying, const char *word, const char *copy)
{
    g_autofree char *place = g_build_filename(copying->home, word, NULL);
    if (strchr(word, '/') || !g_file_test(copy, G_FILE_TEST_IS_REGULAR))
        return false;
    if (!g_file_test(place, G_FILE_TEST_EXISTS))
        return files_copy(copy, place, NULL);
    g_autofree char *ours = files_sha256(copy, NULL), *theirs = files_sha256(place, NULL);
    return ours && g_strcmp0(ours, theirs) == 0;
}

// What stands for `word` in the replay; NULL if it names something that cannot be copied.
static char *copy_named(Copying *copying, const char *word)
{
    g_autofree char *path = g_canonicalize_filename(word, copying->start), *parent = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path), *copy = tree_path(&copying->tree, path);
    bool exists = *word && g_file_test(path, G_FILE_TEST_EXISTS);
    if (!exists && hides_a_file(word))
        return NULL;
    if (is_device(path) || (!exists && !(strchr(word, '/') && g_file_test(parent, G_FILE_TEST_IS_DIR))))
        return g_strdup(word);
    tree_add_guess(&copying->tree, parent, name);
    if (exists && !g_file_test(copy, G_FILE_TEST_EXISTS))
        return NULL;
    return place_under_own_name(copying, word, copy) ? g_strdup(word) : files_relative(copying->home, copy);
}

// Such as data.txt, --mesh=data.txt or -o/tmp/out.
static bool add_word(Copying *copying, GString *text, const char *word)
{
    g_autofree char *whole = g_canonicalize_filename(word, copying->start);
    const char *equals = strchr(word, '=');
    size_t lead = g_file_test(whole, G_FILE_TEST_EXISTS)        ? 0
                  : equals                                      ? (size_t)(equals + 1 - word)
                  : word[0] == '-' && word[1] && word[2] == '/' ? 2
                                                                : 0;
    g_autofree char *rest = copy_named(copying, word + lead);
    if (!rest)
        return false;
    g_autofree char *joined = g_strdup_printf("%.*s%s", (int)lead, word, rest), *quoted = g_shell_quote(joined);
    bool plain = g_regex_match_simple("^[\\w./=+,:@-]+\\z", joined, G_REGEX_RAW, 0);
    g_string_append_printf(text, "%s%s", text->len ? " " : "", plain ? joined : quoted);
    return true;
}

// NULL if the run cannot be repeated.
static char *prepare(const Unpacked *unpacked, const StoredRun *run)
{
    const json_t *record = json_object_get(run->record, "replay"), *arguments = json_object_get(record, "arguments");
    g_autofree char *start = run_decode(json_object_get(record, "directory"));
    g_autofree char *input = run_decode(json_object_get(record, "stdin"));
    const char *home = json_string_value(json_object_get(unpacked->options, "directory"));
    if (!start || !home || !g_path_is_absolute(start))
        return NULL;
    g_autofree char *mirror = g_strdup_printf("%s/.replay/%.8s", home, run->id);
    Copying copying = {*unpacked->tree, start, home};
    copying.tree.mirror = mirror;
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(arguments); i++) {
        g_autofree char *word = run_decode(json_array_get(arguments, i));
        if (!word || !add_word(&copying, text, word))
            return NULL;
    }
    bool has_input = input && *input;
    if (has_input || json_object_get(unpacked->options, "stdin")) {
        g_autofree char *empty = g_build_filename(unpacked->tree->scratch, "empty", NULL);
        g_string_append(text, " <");
        if (!(has_input ? g_file_test(input, G_FILE_TEST_IS_REGULAR) : files_write(empty, "", 0, NULL)) ||
            !add_word(&copying, text, has_input ? input : empty))
            return NULL;
    }
    return g_utf8_validate(text->str, -1, NULL) ? g_strdup(text->str) : NULL;
}

static void count_run(GArray *habits, const StoredRun *run)
{
    guint i = 0;
    while (i < habits->len && !g_str_equal(g_array_index(habits, Habit, i).run->input, run->input))
        i++;
    g_array_set_size(habits, MAX(habits->len, i + 1));
    Habit *habit = &g_array_index(habits, Habit, i);
    Replay *replay = &habit->replay;
    double cpu_seconds = json_number_value(json_object_get(run->record, "cpu_seconds"));
    habit->run = run;
    replay->runs++;
    replay->seconds += run->seconds;
    if (run->version == 0 && (replay->cpu_seconds == 0 || cpu_seconds < replay->cpu_seconds))
        replay->cpu_seconds = cpu_seconds;
}

static int compare_habits(gconstpointer a, gconstpointer b)
{
    double first = ((const Habit *)a)->replay.seconds, second = ((const Habit *)b)->replay.seconds;
    return (first < second) - (first > second);
}

static void replay_clear(void *replay)
{
    g_free(((Replay *)replay)->arguments);
}

GArray *replay_prepare(const Unpacked *unpacked, const GPtrArray *runs)
{
    g_autoptr(GArray) habits = g_array_new(FALSE, TRUE, sizeof(Habit));
    EACH (const StoredRun, run, runs)
        if (run->exited && run->status == 0 && run->seconds <= LONGEST_SECONDS)
            count_run(habits, run);
    g_array_sort(habits, compare_habits);
    GArray *replays = g_array_new(FALSE, FALSE, sizeof(Replay));
    g_array_set_clear_func(replays, replay_clear);
    for (guint i = 0; i < habits->len && replays->len < MOST_REPLAYS; i++) {
        Habit habit = g_array_index(habits, Habit, i);
        if ((habit.replay.arguments = prepare(unpacked, habit.run)))
            g_array_append_val(replays, habit.replay);
    }
    return replays;
}

json_t *replay_options(const Unpacked *unpacked, const GArray *replays, const char *program)
{
    json_t *options = json_deep_copy(unpacked->options);
    json_t *runs = json_object_get(options, "run");
    if (!runs && !json_object_get(options, "args"))
        json_object_set_new(options, "args", json_pack("[s]", ""));
    g_autofree char *quoted = g_shell_quote(program ? program : "");
    for (guint i = 0; i < replays->len; i++) {
        const char *arguments = g_array_index(replays, Replay, i).arguments;
        g_autofree char *command = g_strjoin(" ", quoted, arguments, NULL);
        json_array_append_new(runs ? runs : json_object_get(options, "args"), json_string(runs ? command : arguments));
    }
    return options;
}
