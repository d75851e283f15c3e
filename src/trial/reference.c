#include "trial/record.h"

#include "base/each.h"
#include "base/error.h"
#include "base/progress.h"
#include "model/loop_json.h"
#include "trial/variation.h"

#include <string.h>

// A candidate may take this long, and print this much, before it counts as hung or flooding.
#define TIME_FACTOR 10
#define TIME_MARGIN_SECONDS 3
#define OUTPUT_FACTOR 4
#define OUTPUT_MARGIN_BYTES ((size_t)1 << 20)
// Starting a process and its threads blurs anything shorter.
#define SHORTEST_TIMED_SECONDS 0.02
#define MOST_LINES_NOTED 8
#define MOST_LINES_LISTED 1000

static void record_free(gpointer data)
{
    Record *record = data;
    execution_free(record->run);
    g_hash_table_unref(record->mask);
    g_free(record);
}

void reference_free(Reference *reference)
{
    if (!reference)
        return;
    accuracy_free(reference->accuracy);
    g_ptr_array_unref(reference->records);
    g_strfreev(reference->environment);
    g_ptr_array_unref(reference->notes);
    g_free(reference);
}

char *record_name(const Record *record)
{
    const char *name = record->workload->name;
    bool bare = !record->workload->shell && !record->workload->argv[1] && !record->workload->input;
    return bare ? g_strdup("the run without arguments") : g_strdup_printf("the workload \"%s\"", name);
}

unsigned reference_threads(const Reference *reference)
{
    return project_threads(reference->project);
}

Job record_job(const Reference *reference, const Record *record, const Build *build)
{
    return (Job){
        .build = build,
        .workload = record->workload,
        .threads = reference_threads(reference),
        .environment = reference_environment(reference),
        .timeout = TIME_FACTOR * record->seconds + TIME_MARGIN_SECONDS,
        .output_limit = OUTPUT_FACTOR * output_size(record->run->output) + OUTPUT_MARGIN_BYTES,
    };
}

// The last line on standard error, as a sentence to append to a message.
static char *last_words(const Execution *run)
{
    size_t size;
    const char *said = g_bytes_get_data(output_find(run->output, STREAM_ERR)->bytes, &size);
    while (size > 0 && g_ascii_isspace(said[size - 1]))
        size--;
    if (size == 0)
        return g_strdup("");
    const char *newline = memrchr(said, '\n', size), *start = newline ? newline + 1 : said;
    g_autofree char *quoted = line_quote((Line){start, (size_t)(said + size - start), 0}, NULL);
    return g_strdup_printf(" Its last message was %s.", quoted);
}

static bool check_ending(const Record *record, double timeout, GError **error)
{
    const Execution *run = record->run;
    int status = run->output->status;
    g_autofree char *problem = NULL;
    const char *remedy;
    if (run->end == PROCESS_SIGNALLED) {
        problem = g_strconcat("crashed: it ", run->ending, NULL);
        remedy = "heddle needs a program that runs correctly as it is. Check its arguments and input files, or look "
                 "for the fault with -fsanitize=address.";
    } else if (run->end == PROCESS_TIMED_OUT) {
        problem = g_strdup_printf("timed out after %g s", timeout);
        remedy = "Choose a smaller workload, ideally of about a second, or raise --timeout.";
    } else if (run->end == PROCESS_FLOODED) {
        problem = g_strdup_printf("wrote more than the %zu MiB that heddle compares", PROCESS_OUTPUT_LIMIT >> 20);
        remedy = "Choose a smaller workload.";
    } else if (record->workload->shell && (status == SHELL_CANNOT_RUN || status == SHELL_NOT_FOUND)) {
        problem = g_strdup("names a command that the shell cannot run");
        remedy = "Check --run; a program in the project's own directory needs ./ before its name.";
    } else {
        return true;
    }
    g_autofree char *name = record_name(record);
    g_autofree char *said = last_words(run);
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "%s %s.%s\n%s", name, problem, said, remedy);
    return false;
}

Reference *reference_survey(Project *project, const Build *original, GError **error)
{
    const Options *options = project_options(project);
    g_autoptr(Reference) reference = g_new(Reference, 1);
    *reference = (Reference){.project = project,
                             .original = original,
                             .accuracy = accuracy_new(options),
                             .records = g_ptr_array_new_with_free_func(record_free),
                             .environment = g_new0(char *, 1),
                             .notes = g_ptr_array_new_with_free_func(g_free)};
    EACH (const Workload, workload, project_workloads(project)) {
        progress_status("running the original: %s", workload->name);
        Job job = {original, workload, reference_threads(reference), NULL, options->timeout, 0};
        Execution *run = execute(project, &job, error);
        if (!run)
            return NULL;
        Record *record = g_new(Record, 1);
        *record = (Record){workload, run, run->seconds, mask_new()};
        g_ptr_array_add(reference->records, record);
        if (!check_ending(record, options->timeout, error))
            return NULL;
    }
    return g_steal_pointer(&reference);
}

// What a record's mask leaves of its output.
typedef struct {
    Mask *mask;
    size_t numbers, whole_lines, binary_streams; // that are compared
    GPtrArray *left_out;                         // each line with a mask, its masked tokens as "*"
} Coverage;

static void coverage_clear(Coverage *coverage)
{
    g_ptr_array_unref(coverage->left_out);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Coverage, coverage_clear)

static void cover_line(TokenPlace place, Line line, const GArray *tokens, void *data)
{
    Coverage *coverage = data;
    g_autoptr(GString) shown = g_string_new(NULL);
    const char *first_masked = NULL;
    size_t focus = 0;
    for (; place.token < tokens->len; place.token++) {
        Token token = g_array_index(tokens, Token, place.token);
        bool masked = mask_has(coverage->mask, place);
        coverage->numbers += !masked && token.kind != TOKEN_WORD;
        if (place.token > 0 && g_ascii_isspace(token.text[-1]))
            g_string_append_c(shown, ' ');
        if (masked && !first_masked) {
            first_masked = token.text;
            focus = shown->len;
        }
        g_string_append_len(shown, masked ? "*" : token.text, masked ? 1 : (gssize)token.length);
    }
    coverage->whole_lines += tokens->len > 0 && !first_masked;
    if (first_masked && coverage->left_out->len < MOST_LINES_LISTED) {
        g_autofree char *quoted = line_quote((Line){shown->str, shown->len, 0}, shown->str + focus);
        g_autofree char *stream = g_utf8_make_valid(place.stream, -1);
        g_ptr_array_add(coverage->left_out, g_strdup_printf("%s (%s, line %u)", quoted, stream, line.number));
    }
}

static Coverage cover(const Reference *reference, const Record *record)
{
    Coverage coverage = {.mask = record->mask, .left_out = g_ptr_array_new_with_free_func(g_free)};
    const Filter *filter = &reference->accuracy->filter;
    difference_each_line(record->run->output, filter, cover_line, &coverage);
    EACH (const Stream, stream, record->run->output->streams)
        coverage.binary_streams += filter_keeps(filter, stream) && stream_is_binary(stream);
    return coverage;
}

// Takes `text`. The same note is not made twice.
static void add_note(Reference *reference, bool warning, char *text)
{
    if (g_ptr_array_find_with_equal_func(reference->notes, text, g_str_equal, NULL)) {
        g_free(text);
        return;
    }
    g_ptr_array_add(reference->notes, text);
    (warning ? progress_warn : progress_step)("%s", text);
}

static bool fail_as_empty(const Reference *reference, const Record *record, const Coverage *coverage, GError **error)
{
    const Filter *filter = &reference->accuracy->filter;
    bool filtered = filter->select->len + filter->ignore->len > 0 && output_size(record->run->output) > 0;
    const char *cause = coverage->left_out->len ? "all it prints varies by itself, as timings do"
                        : filtered              ? "--select and --ignore leave none of it"
                                                : "it prints nothing, and writes no file below its directory";
    g_autofree char *name = record_name(record);
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                "%s has no output to compare: %s.\nWithout it a wrong answer would go unseen. %s", name, cause,
                filtered ? "Check the expressions." : "Make the program print its results, or a checksum of them.");
    return false;
}

// Tells the user what will and will not be compared. Fails if that is nothing.
static bool review(Reference *reference, const Record *record, GError **error)
{
    g_auto(Coverage) coverage = cover(reference, record);
    bool has_results = coverage.numbers + coverage.binary_streams > 0;
    if (!has_results && coverage.whole_lines == 0)
        return fail_as_empty(reference, record, &coverage, error);
    g_autofree char *name = record_name(record);
    if (!has_results && coverage.whole_lines <= 2)
        add_note(reference, true,
                 g_strdup_printf("%s prints no number to compare, so a wrong answer may go unseen", name));
    if (record->run->output->status != 0) {
        g_autofree char *said = last_words(record->run);
        add_note(reference, true,
                 g_strdup_printf("%s %s, and every candidate must too.%s", name, record->run->ending, said));
    }
    for (guint i = 0; i < MIN(coverage.left_out->len, MOST_LINES_NOTED); i++)
        add_note(reference, false,
                 g_strconcat("varies by itself, so * is not compared: ", coverage.left_out->pdata[i], NULL));
    if (coverage.left_out->len > MOST_LINES_NOTED)
        add_note(reference, false, g_strdup("more lines vary by themselves; result.json lists them"));
    return true;
}

// Whether the run only complained, as a program does that lacks an argument or an input.
static bool only_complains(const Reference *reference, const Record *record)
{
    const Output *output = record->run->output;
    if (output->status == 0 || output_size(output) > g_bytes_get_size(output_find(output, STREAM_ERR)->bytes))
        return false;
    g_auto(Coverage) coverage = cover(reference, record);
    return coverage.numbers == 0;
}

// One workload among others may be meant to take an error path.
static bool require_some_work(const Reference *reference, GError **error)
{
    EACH (const Record, record, reference->records)
        if (!only_complains(reference, record))
            return true;
    const Record *first = reference_get(reference, 0);
    g_autofree char *name = record_name(first);
    g_autofree char *said = last_words(first->run);
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                "%s %s and left no output to compare.%s\nGive the program what it needs: arguments with "
                "--args=\"...\", or standard input with --stdin FILE.",
                name, first->run->ending, said);
    return false;
}

Reference *reference_record(Project *project, const Build *original, GError **error)
{
    g_autoptr(Reference) reference = reference_survey(project, original, error);
    g_autofree char *pinned_because = NULL;
    if (!reference || !require_some_work(reference, error) || !variation_find(reference, &pinned_because, error))
        return NULL;
    if (pinned_because)
        add_note(reference, false,
                 g_strdup_printf("the clock is pinned for every trial, since the output depends on it (%s)",
                                 pinned_because));
    EACH (const Record, record, reference->records)
        if (!review(reference, record, error))
            return NULL;
    const Record *largest = reference_get(reference, reference_largest(reference));
    if (largest->seconds < SHORTEST_TIMED_SECONDS) {
        g_autofree char *name = record_name(largest);
        add_note(reference, true,
                 g_strdup_printf("%s takes %.1f ms, too short to time; add one that runs for half a second or so", name,
                                 1000 * largest->seconds));
    }
    return g_steal_pointer(&reference);
}

const Record *reference_get(const Reference *reference, guint workload)
{
    g_assert(workload < reference->records->len);
    return reference->records->pdata[workload];
}

guint reference_count(const Reference *reference)
{
    return reference->records->len;
}

double reference_seconds(const Reference *reference, guint workload)
{
    return reference_get(reference, workload)->seconds;
}

static guint extreme_workload(const Reference *reference, double sign)
{
    guint found = 0;
    for (guint i = 1; i < reference_count(reference); i++)
        if (sign * reference_seconds(reference, i) > sign * reference_seconds(reference, found))
            found = i;
    return found;
}

guint reference_smallest(const Reference *reference)
{
    return extreme_workload(reference, -1);
}

guint reference_largest(const Reference *reference)
{
    return extreme_workload(reference, 1);
}

double reference_total_seconds(const Reference *reference)
{
    double total = 0;
    EACH (const Record, record, reference->records)
        total += record->seconds;
    return total;
}

const char *const *reference_environment(const Reference *reference)
{
    return (const char *const *)reference->environment;
}

const GPtrArray *reference_notes(const Reference *reference)
{
    return reference->notes;
}

static json_t *record_json(const Reference *reference, const Record *record)
{
    json_t *outputs = json_array();
    EACH (const Stream, stream, record->run->output->streams)
        json_array_append_new(outputs, json_pack("{so sI sb}", "name", text_json(stream->name), "bytes",
                                                 (json_int_t)g_bytes_get_size(stream->bytes), "compared",
                                                 filter_keeps(&reference->accuracy->filter, stream)));
    g_auto(Coverage) coverage = cover(reference, record);
    return json_pack("{so sf si so so}", "name", text_json(record->workload->name), "seconds", record->seconds,
                     "exit_status", record->run->output->status, "outputs", outputs, "left_out",
                     texts_json(coverage.left_out));
}

json_t *reference_json(const Reference *reference)
{
    json_t *workloads = json_array();
    EACH (const Record, record, reference->records)
        json_array_append_new(workloads, record_json(reference, record));
    return json_pack("{so sb so}", "workloads", workloads, "clock_pinned", reference->environment[0] != NULL, "notes",
                     texts_json(reference->notes));
}
