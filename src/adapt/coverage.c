#include "adapt/coverage.h"

#include "base/each.h"
#include "base/files.h"
#include "base/process.h"
#include "base/strings.h"
#include "discover/instrumented.h"
#include "search/training.h"

#define LLVM_TOOL(name) HEDDLE_LLVM_PREFIX "/bin/" name
// Braces, and calls that report an error or end the program.
#define HARMLESS_LINE                                                                                                  \
    "^(\\s|[{}]|else|(fprintf\\(stderr|perror|(std::)?cerr)\\b(\"(\\\\.|[^\"])*\"|[^;\"])*;|"                          \
    "(std::)?(exit|abort)\\(\\w*\\);|return (-?\\d+|EXIT_FAILURE);)*(//.*)?$"
#define INERT_LINE "^\\s*(#\\s*include.*|//.*)?\\s*$"

typedef enum { LINE_UNCOUNTED, LINE_MISSED, LINE_RAN } LineState;

typedef struct {
    const Survey *survey;
    const GPtrArray *edited; // EditedFile; empty for the original
    char *directory;
    GHashTable *files; // a project-relative name -> GByteArray of LineState, by line number
} Coverage;

static void coverage_clear(Coverage *coverage)
{
    g_free(coverage->directory);
    g_clear_pointer(&coverage->files, g_hash_table_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Coverage, coverage_clear)

static ProcessResult *export_counts(const Coverage *coverage, BuildSettings settings, GError **error)
{
    g_auto(GStrv) libraries = settings_words(settings.libraries);
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (const EditedFile, file, coverage->edited)
        g_hash_table_insert(files, (gpointer)file->name, file->after);
    Variant variant = {.files = files,
                       .clang = true,
                       .flags = ARGV("-fprofile-instr-generate", "-fcoverage-mapping"),
                       .libraries = (const char *const *)libraries};
    const Build *build = project_build(coverage->survey->project, &variant, error);
    g_autofree char *setting = g_strconcat("LLVM_PROFILE_FILE=", coverage->directory, "/%m.profraw", NULL);
    if (!build || !training_run(coverage->survey, build, setting, error))
        return NULL;
    static const char script[] =
        "\"$1\" merge -o merged ./*.profraw && \"$2\" export -format=lcov -instr-profile=merged \"$3\"";
    Process process = {.argv = ARGV("/bin/sh", "-c", script, "sh", LLVM_TOOL("llvm-profdata"), LLVM_TOOL("llvm-cov"),
                                    build->executable),
                       .directory = coverage->directory};
    return process_run_checked(&process, "llvm-cov", error);
}

// The build ran in a twin of the scratch copy, so only the ends of the paths agree.
static GByteArray *lines_of(const Coverage *coverage, const char *path)
{
    const Project *project = coverage->survey->project;
    g_autofree char *canonical = g_canonicalize_filename(path, "/");
    g_autofree char *root = g_build_filename(project_root(project), "/", NULL);
    const char *start = strstr(canonical, root);
    if (!start)
        return NULL;
    const char *name = g_intern_string(start + strlen(root));
    if (!g_hash_table_contains(coverage->files, name))
        g_hash_table_insert(coverage->files, (gpointer)name, g_byte_array_new());
    return g_hash_table_lookup(coverage->files, name);
}

static void read_counts(const Coverage *coverage, const char *lcov)
{
    g_auto(GStrv) records = g_strsplit(lcov, "\n", -1);
    GByteArray *lines = NULL;
    for (GStrv record = records; *record; record++) {
        if (g_str_has_prefix(*record, "SF:"))
            lines = lines_of(coverage, *record + strlen("SF:"));
        if (!lines || !g_str_has_prefix(*record, "DA:"))
            continue;
        char *count = NULL;
        guint64 line = g_ascii_strtoull(*record + strlen("DA:"), &count, 10);
        while (lines->len <= line)
            g_byte_array_append(lines, &(guint8){LINE_UNCOUNTED}, 1);
        LineState state = g_str_equal(count, ",0") ? LINE_MISSED : LINE_RAN;
        lines->data[line] = (guint8)MAX(lines->data[line], state);
    }
}

// Fills in a Coverage that has its `survey` and `edited`.
static bool count_lines(Coverage *coverage, BuildSettings settings, GError **error)
{
    coverage->files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_byte_array_unref);
    coverage->directory = instrumented_directory(coverage->survey->project, error);
    g_autoptr(ProcessResult) counts = coverage->directory ? export_counts(coverage, settings, error) : NULL;
    if (counts)
        read_counts(coverage, counts->out->str);
    return counts != NULL;
}

static LineState state_at(const Coverage *coverage, const char *name, guint64 line)
{
    const GByteArray *lines = g_hash_table_lookup(coverage->files, name);
    return lines && line < lines->len ? lines->data[line] : LINE_UNCOUNTED;
}

static GStrv text_of(const Coverage *coverage, const char *name)
{
    g_autofree char *path = g_build_filename(project_source_root(coverage->survey->project), name, NULL);
    g_autoptr(GBytes) original = files_read(path, NULL);
    GBytes *bytes = original;
    EACH (const EditedFile, file, coverage->edited)
        bytes = g_str_equal(file->name, name) ? file->after : bytes;
    g_autofree char *text = bytes ? g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : NULL;
    return g_strsplit(text ? text : "", "\n", -1);
}

static bool line_matches(const char *pattern, GStrv text, guint count, guint64 line)
{
    return line >= 1 && line <= count && g_regex_match_simple(pattern, text[line - 1], G_REGEX_RAW, 0);
}

static char *find_gap_anywhere(const Coverage *coverage)
{
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(coverage->files), (GCompareFunc)strcmp);
    for (const GList *item = names; item; item = item->next) {
        const char *name = item->data;
        g_auto(GStrv) text = text_of(coverage, name);
        for (guint line = 1, count = g_strv_length(text); line <= count; line++)
            if (state_at(coverage, name, line) == LINE_MISSED && !line_matches(HARMLESS_LINE, text, count, line))
                return g_strdup_printf("it changes the whole program, and no trial executes %s:%u", name, line);
    }
    return names ? NULL : g_strdup("no line of the program could be counted");
}

// The first and last line of each change: those that it brings into an edited program, or takes out of the original.
// In the first, a deletion counts as the line that follows it.
static GPtrArray *list_changes(const Coverage *coverage, const EditedFile *file, GError **error)
{
    static const char *const brought[] = {"--old-group-format=%dM %dM\n", "--new-group-format=%dF %dL\n",
                                          "--changed-group-format=%dF %dL\n"};
    static const char *const taken[] = {"--old-group-format=%df %dl\n",
                                        "--new-group-format=", "--changed-group-format=%df %dl\n"};
    const char *const *formats = coverage->edited->len ? brought : taken;
    g_autofree char *before = g_build_filename(coverage->directory, "before", NULL);
    g_autofree char *after = g_build_filename(coverage->directory, "after", NULL);
    if (!files_write_bytes(before, file->before, error) || !files_write_bytes(after, file->after, error))
        return NULL;
    Process diff = {
        .argv = ARGV("diff", "--text", "--unchanged-group-format=", formats[0], formats[1], formats[2], before, after)};
    g_autoptr(ProcessResult) result = process_run(&diff, error);
    bool differ = result && result->end == PROCESS_EXITED && result->status == 1;
    return differ || (result && process_check(result, "diff", error))
               ? strings_matches("[0-9]+ [0-9]+", result->out->str)
               : NULL;
}

// An edit outside every function, such as to a macro or a type, may change any line.
static char *find_gap_in_file(const Coverage *coverage, const EditedFile *file, bool *global, GError **error)
{
    g_autoptr(GPtrArray) changes = list_changes(coverage, file, error);
    if (!changes)
        return NULL;
    g_auto(GStrv) text = text_of(coverage, file->name);
    guint count = g_strv_length(text);
    EACH (const char, change, changes) {
        char *rest = NULL;
        guint64 first = g_ascii_strtoull(change, &rest, 10), last = g_ascii_strtoull(rest, NULL, 10);
        for (guint64 line = first; line <= last; line++) {
            LineState state = state_at(coverage, file->name, line);
            if (state == LINE_MISSED && !line_matches(HARMLESS_LINE, text, count, line))
                return g_strdup_printf("no trial executes its code near %s:%" G_GUINT64_FORMAT, file->name, line);
            *global |= state == LINE_UNCOUNTED && !line_matches(INERT_LINE, text, count, line);
        }
    }
    return NULL;
}

static char *find_gap_in_edits(Coverage *coverage, BuildSettings settings, const GPtrArray *edited, bool *global,
                               GError **error)
{
    if (!count_lines(coverage, settings, error))
        return NULL;
    EACH (const EditedFile, file, edited) {
        char *gap = find_gap_in_file(coverage, file, global, error);
        if (gap || *error)
            return gap;
    }
    return NULL;
}

static char *find_gap(const Survey *survey, const GPtrArray *edited, BuildSettings settings, GError **error)
{
    g_autoptr(GPtrArray) unedited = g_ptr_array_new();
    g_auto(Coverage) after = {.survey = survey, .edited = edited};
    g_auto(Coverage) before = {.survey = survey, .edited = unedited};
    bool global = !settings_empty(settings);
    char *gap = find_gap_in_edits(&after, settings, edited, &global, error);
    // The edited program has no count for a line that is gone.
    if (!gap && !*error && edited->len)
        gap = find_gap_in_edits(&before, (BuildSettings){0}, edited, &global, error);
    return !gap && !*error && global ? find_gap_anywhere(&after) : gap;
}

char *coverage_find_gap(const Survey *survey, const Proposal *proposal)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Plan) empty = plan_new(), plan = proposal_apply(proposal, empty);
    g_autoptr(GPtrArray) edited = moves_render(&survey->moves, plan, &error);
    char *gap = edited ? find_gap(survey, edited, plan_settings(&(Plan){.program = proposal->steps}), &error) : NULL;
    return error ? g_strdup_printf("its lines could not be counted: %.*s", (int)strcspn(error->message, "\n"),
                                   error->message)
                 : gap;
}
