#include "trial/race_check.h"

#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"
#include "model/loop_json.h"
#include "trial/record.h"

#include <string.h>

#define ARCHER HEDDLE_LLVM_PREFIX "/lib/libarcher.so"
#define SYMBOLIZER HEDDLE_LLVM_PREFIX "/bin/llvm-symbolizer"
// Starting the sanitizer and naming the places of a race take up to a second.
#define LEAST_SECONDS 2
// Fewer threads leave too few pairs of iterations on different ones, and more only cost time.
#define THREADS 3
// What libomp is asked to print for each thread of a team, with the thread's number.
#define TEAM_MARK "heddle-race-check-thread-"
#define WARNING "WARNING: ThreadSanitizer: "

void race_check_clear(RaceCheck *check)
{
    g_free(check->detail);
    *check = (RaceCheck){0};
}

static void give_up(RaceCheck *check, const char *what, const char *message)
{
    g_autoptr(GPtrArray) telling = strings_matches("(?im)^.*(error|fatal|cannot|undefined).*$", message);
    g_autofree char *line = telling->len ? g_strdup(telling->pdata[0]) : g_strndup(message, strcspn(message, "\n"));
    race_check_clear(check);
    check->outcome = RACE_CHECK_NOT_RUN;
    check->detail = g_strdup_printf("ThreadSanitizer could not check the patch: %s%s%s", what, *line ? ": " : "", line);
}

// "file:line:column" as the sanitizer prints it. The file is NULL outside the project.
static Location frame_location(const Project *project, const GMatchInfo *frame)
{
    g_autofree char *file = g_match_info_fetch_named(frame, "file");
    g_autofree char *line = g_match_info_fetch_named(frame, "line");
    g_autofree char *column = g_match_info_fetch_named(frame, "column");
    g_autofree char *path = g_canonicalize_filename(file, project_source_root(project));
    const char *relative = g_path_is_absolute(file) ? files_below(project_source_root(project), path) : NULL;
    return (Location){g_intern_string(relative), (unsigned)g_ascii_strtoull(line, NULL, 10),
                      (unsigned)g_ascii_strtoull(column, NULL, 10)};
}

// Returns the innermost place of the project in one stack. `region` (may be NULL) gets the line, in the body of the
// parallel region, that led there.
static Location read_stack(const Project *project, const char *stack, Location *region)
{
    g_autoptr(GRegex) format =
        g_regex_new("^frame\\|(?<line>\\d+)\\|(?<column>\\d+)\\|(?<file>[^|\\n]*)\\|(?<function>.*)$",
                    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) frame = NULL;
    Location access = {0};
    for (g_regex_match(format, stack, 0, &frame); g_match_info_matches(frame); g_match_info_next(frame, NULL)) {
        Location where = frame_location(project, frame);
        g_autofree char *function = g_match_info_fetch_named(frame, "function");
        if (where.file && !access.file)
            access = where;
        if (where.file && region && !region->file && strstr(function, "omp_outlined"))
            *region = where;
    }
    return access;
}

static char *place_text(Location where)
{
    return where.file ? g_strdup_printf("%s:%u", where.file, where.line) : g_strdup("code outside the project");
}

// A report gives the two accesses first, each as a paragraph.
static void read_race(const Project *project, const char *report, RaceCheck *check)
{
    g_auto(GStrv) paragraphs = g_strsplit(report, "\n\n", 3);
    check->outcome = RACE_CHECK_RACE;
    check->first = read_stack(project, paragraphs[0], &check->region);
    if (paragraphs[1])
        check->second = read_stack(project, paragraphs[1], &check->region);
    g_autofree char *first = place_text(check->first);
    g_autofree char *second = place_text(check->second);
    check->detail =
        g_strdup_printf("ThreadSanitizer found a data race between %s and %s of the patched source", first, second);
}

// One thread has freed what another still needs. Outside the threads, such a use is the original's own.
static bool is_freed_under_thread(const Project *project, const char *log)
{
    const char *report = strstr(log, WARNING "heap-use-after-free");
    g_auto(GStrv) paragraphs = g_strsplit(report ? report : "", "\n\n", 3);
    Location used = {0}, freed = {0};
    if (g_strv_length(paragraphs) < 2)
        return false;
    read_stack(project, paragraphs[0], &used);
    read_stack(project, paragraphs[1], &freed);
    return used.file && freed.file;
}

static WalkStep append_log(const char *path, const struct stat *status, void *log)
{
    (void)status;
    g_autofree char *text = NULL;
    if (g_file_get_contents(path, &text, NULL, NULL))
        g_string_append(log, text);
    return WALK_ON;
}

// The sanitizer logs to files in `logs`, since the workload may redirect standard error.
static Execution *run_sanitized(const Reference *reference, Job job, const char *logs, GError **error)
{
    g_autofree char *settings = g_strdup_printf(
        "log_path=\"%s/log\" external_symbolizer_path=\"" SYMBOLIZER "\" stack_trace_format=\"frame|%%l|%%c|%%s|%%f\" "
        "halt_on_error=1 ignore_noninstrumented_modules=1 report_thread_leaks=0 report_signal_unsafe=0 "
        "detect_deadlocks=0 allocator_may_return_null=1 atexit_sleep_ms=0",
        logs);
    g_auto(GStrv) environment = g_strdupv((GStrv)reference_environment(reference));
    environment = g_environ_setenv(environment, "TSAN_OPTIONS", settings, TRUE);
    environment = g_environ_setenv(environment, "OMP_TOOL_LIBRARIES", ARCHER, TRUE);
    environment = g_environ_setenv(environment, "OMP_WAIT_POLICY", "passive", TRUE);
    environment = g_environ_setenv(environment, "OMP_DISPLAY_AFFINITY", "true", TRUE);
    environment = g_environ_setenv(environment, "OMP_AFFINITY_FORMAT", TEAM_MARK "%n", TRUE);
    // The symbolizer would otherwise ask servers for debug information.
    environment = g_environ_setenv(environment, "DEBUGINFOD_URLS", "", TRUE);
    job.environment = (const char *const *)environment;
    return files_make_directory(logs, error) ? execute(reference->project, &job, error) : NULL;
}

static bool ran_in_parallel(const Execution *run)
{
    static const char second_thread[] = TEAM_MARK "1";
    EACH (const Stream, stream, run->output->streams) {
        size_t size;
        const void *data = g_bytes_get_data(stream->bytes, &size);
        if (size > 0 && memmem(data, size, second_thread, strlen(second_thread)))
            return true;
    }
    return false;
}

// Returns whether a larger workload might show more: this one stayed below the loops' thresholds.
static bool judge(const Project *project, const Record *record, const Execution *run, const char *log, RaceCheck *check)
{
    race_check_clear(check);
    const char *race = strstr(log, is_freed_under_thread(project, log) ? WARNING : WARNING "data race");
    bool finished = run->end == PROCESS_EXITED && run->output->status == record->run->output->status;
    g_autofree char *name = record_name(record);
    if (race) {
        read_race(project, race, check);
    } else if (!finished && run->end != PROCESS_TIMED_OUT) {
        g_autofree char *what = g_strconcat("under it the program ", run->ending, NULL);
        const char *warning = strstr(log, "ThreadSanitizer");
        give_up(check, what, warning ? warning : log);
    } else if (!ran_in_parallel(run)) {
        give_up(check, finished ? "no workload was seen to start threads" : "time ran out before any threads started",
                "");
        return finished;
    } else if (finished) {
        check->detail = g_strdup_printf("ThreadSanitizer found no race on %s with %d threads", name, THREADS);
    } else {
        check->detail = g_strdup_printf("ThreadSanitizer found no race in the first %.1f s of %s, a partial run",
                                        run->seconds, name);
    }
    return false;
}

static gboolean write_static_schedule(const GMatchInfo *match, GString *text, G_GNUC_UNUSED gpointer data)
{
    g_autofree char *head = g_match_info_fetch(match, 1), *next = g_match_info_fetch(match, 2);
    g_string_append_printf(text, "%sstatic%s", head, *next == ')' ? ", 1)" : next);
    return FALSE;
}

// On a busy machine one thread can take every chunk of a dynamic schedule, and then races with none. Dealing the same
// chunks in turn is one of the ways in which that schedule may run.
static GHashTable *with_chunks_dealt_in_turn(GHashTable *files)
{
    g_autoptr(GRegex) schedule =
        g_regex_new("(\\bomp\\b(?:\\\\\\r?\\n|.)*?\\bschedule\\((?:monotonic *: *)?)(?:dynamic|guided|runtime)([,)])",
                    G_REGEX_RAW, 0, NULL);
    GHashTable *dealt = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_bytes_unref);
    GHashTableIter each;
    gpointer name, bytes;
    for (g_hash_table_iter_init(&each, files); g_hash_table_iter_next(&each, &name, &bytes);) {
        gsize size;
        const char *before = g_bytes_get_data(bytes, &size);
        char *after = g_regex_replace_eval(schedule, before, (gssize)size, 0, 0, write_static_schedule, NULL, NULL);
        g_hash_table_insert(dealt, name, after ? g_bytes_new_take(after, strlen(after)) : g_bytes_ref(bytes));
    }
    return dealt;
}

static const Build *build_sanitized(Project *project, const Variant *candidate, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (candidate->flags)
        g_strv_builder_addv(builder, (const char **)candidate->flags);
    g_strv_builder_add_many(builder, "-fsanitize=thread", "-gline-tables-only", NULL);
    g_auto(GStrv) flags = g_strv_builder_end(builder);
    g_autoptr(GHashTable) files = candidate->files ? with_chunks_dealt_in_turn(candidate->files) : NULL;
    Variant variant = *candidate;
    variant.files = files;
    variant.openmp = OPENMP_ON;
    variant.clang = true;
    variant.flags = (const char *const *)flags;
    return project_build(project, &variant, error);
}

static int quickest_first(gconstpointer a, gconstpointer b)
{
    double first = (*(Record *const *)a)->seconds, second = (*(Record *const *)b)->seconds;
    return (first > second) - (first < second);
}

static bool build_and_run(const Reference *reference, const Variant *candidate, double seconds, RaceCheck *check,
                          GError **error)
{
    const Build *build = build_sanitized(reference->project, candidate, error);
    if (!build)
        return false;
    g_autofree char *logs = g_build_filename(project_scratch(reference->project), "races", NULL);
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    g_ptr_array_extend(records, reference->records, NULL, NULL);
    g_ptr_array_sort(records, quickest_first);
    EACH (const Record, record, records) {
        Job job = record_job(reference, record, build);
        job.threads = THREADS;
        job.timeout = MAX(seconds, LEAST_SECONDS);
        files_remove(logs);
        g_autoptr(Execution) run = run_sanitized(reference, job, logs, error);
        if (!run)
            return false;
        g_autoptr(GString) log = g_string_new(NULL);
        files_walk(logs, append_log, log);
        if (!judge(reference->project, record, run, log->str, check))
            break;
        seconds -= run->seconds;
    }
    return true;
}

bool race_check_run(const Reference *reference, const Variant *candidate, double seconds, RaceCheck *check,
                    GError **error)
{
    race_check_clear(check);
    g_autoptr(GError) failure = NULL;
    if (!g_file_test(ARCHER, G_FILE_TEST_EXISTS)) {
        give_up(check, "install libomp, for " ARCHER, "");
    } else if (!build_and_run(reference, candidate, seconds, check, &failure)) {
        if (g_error_matches(failure, HEDDLE_ERROR, HEDDLE_ERROR_INTERRUPTED)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        give_up(check, "the program does not build or start with it", failure->message);
    }
    return true;
}

json_t *race_check_json(const RaceCheck *check)
{
    static const char *const outcomes[] = {"clean", "race", "not run", "not needed"};
    json_t *json = json_pack("{ss so}", "outcome", outcomes[check->outcome], "detail", text_json(check->detail));
    if (check->outcome == RACE_CHECK_RACE)
        json_object_set_new(json, "accesses",
                            json_pack("[oo]", location_json(check->first), location_json(check->second)));
    return json;
}
