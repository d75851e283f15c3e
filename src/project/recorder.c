#include "project/recorder.h"

#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"

// The wrapper, after the lines that set its three variables. It is a script because heddle's own executable takes
// longer to load LLVM than a small file takes to compile. Builds delete and overwrite their files, so it keeps copies.
static const char wrapper_body[] = "PATH=${PATH#\"${0%/*}:\"}\n"
                                   "[ -n \"$HEDDLE_RECORDING\" ] && exec \"$compiler\" \"$@\"\n"
                                   "HEDDLE_RECORDING=1 \"$compiler\" \"$@\" || exit\n"
                                   "PATH=$tools\n"
                                   "record=$(mktemp -d \"$records/XXXXXXXX\") || exit\n"
                                   "printf '%s\\0' \"$(pwd -P)\" \"$compiler\" \"$@\" >\"$record/command\"\n"
                                   "output=a.out previous= position=0\n"
                                   "for word; do\n"
                                   "    position=$((position + 1))\n"
                                   "    case $previous,$word in\n"
                                   "    -o,*) output=$word ;;\n"
                                   "    *,-o?*) output=${word#-o} ;;\n"
                                   "    *,@?*) cp -- \"${word#@}\" \"$record/response$position\" 2>/dev/null ;;\n"
                                   "    esac\n"
                                   "    previous=${word%%,*}\n"
                                   "done\n"
                                   "[ -f \"$output\" ] && cp -- \"$output\" \"$record/product\"\n"
                                   "echo \"${record##*/}\" >>\"$records/order\"\n";

typedef struct {
    const Project *project;
    char *wrappers; // the directory that goes first on PATH
    char *records;
    const char *search_path;
} Recorder;

static void recorder_clear(Recorder *recorder)
{
    g_free(recorder->wrappers);
    g_free(recorder->records);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recorder, recorder_clear)

static bool write_wrapper(const Recorder *recorder, const char *path, const char *compiler, GError **error)
{
    g_autofree char *quoted_compiler = g_shell_quote(compiler);
    g_autofree char *quoted_records = g_shell_quote(recorder->records);
    g_autofree char *quoted_path = g_shell_quote(recorder->search_path);
    g_autofree char *script = g_strdup_printf("#!/bin/sh\ncompiler=%s\nrecords=%s\ntools=%s\n%s", quoted_compiler,
                                              quoted_records, quoted_path, wrapper_body);
    return files_write_script(path, script, error);
}

static bool wrap_compilers_on_path(const Recorder *recorder, GError **error)
{
    g_auto(GStrv) directories = g_strsplit(recorder->search_path, ":", -1);
    for (GStrv directory = directories; *directory; directory++) {
        g_autoptr(GDir) entries = g_path_is_absolute(*directory) ? g_dir_open(*directory, 0, NULL) : NULL;
        for (const char *name; entries && (name = g_dir_read_name(entries));) {
            g_autofree char *compiler = g_build_filename(*directory, name, NULL);
            g_autofree char *wrapper = g_build_filename(recorder->wrappers, name, NULL);
            if (compiler_is_known(name) && g_file_test(compiler, G_FILE_TEST_IS_EXECUTABLE) &&
                !g_file_test(wrapper, G_FILE_TEST_EXISTS) && !write_wrapper(recorder, wrapper, compiler, error))
                return false;
        }
    }
    return true;
}

// Sets CC or CXX to `command`, with a wrapper in place of its compiler, which may lie off PATH.
static bool wrap_variable(const Recorder *recorder, const char *variable, const char *command, GPtrArray *environment,
                          GError **error)
{
    if (!command || !*command)
        return true;
    g_auto(GStrv) parts = g_strsplit(command, " ", 2);
    g_autofree char *named = g_str_equal(variable, "CXX") ? compiler_for_cxx(parts[0]) : g_strdup(parts[0]);
    g_autofree char *compiler = g_find_program_in_path(named);
    if (!compiler || g_str_has_suffix(named, "ccache")) {
        g_ptr_array_add(environment, g_strconcat(variable, "=", command, NULL));
        return true;
    }
    g_autofree char *name = g_path_get_basename(compiler);
    g_autofree char *wrapper = g_build_filename(recorder->wrappers, variable, name, NULL);
    g_ptr_array_add(environment, g_strconcat(variable, "=", wrapper, parts[1] ? " " : NULL, parts[1], NULL));
    return write_wrapper(recorder, wrapper, compiler, error);
}

static GPtrArray *install_wrappers(const Recorder *recorder, GError **error)
{
    const char *chosen = recorder->project->options->cc;
    const char *for_c = chosen && !compiler_is_for_cxx(chosen) ? chosen : g_getenv("CC");
    g_autoptr(GPtrArray) environment = strings_new();
    strings_extend(environment, recorder->project->environment);
    g_ptr_array_add(environment, g_strconcat("PATH=", recorder->wrappers, ":", recorder->search_path, NULL));
    strings_add_all(environment, ARGV("CCACHE_DISABLE=1", "HEDDLE_RECORDING"));
    bool ok = files_make_directory(recorder->records, error) && wrap_compilers_on_path(recorder, error) &&
              wrap_variable(recorder, "CC", for_c, environment, error) &&
              wrap_variable(recorder, "CXX", chosen ? chosen : g_getenv("CXX"), environment, error);
    return ok ? g_steal_pointer(&environment) : NULL;
}

static void record_free(void *data)
{
    Record *record = data;
    invocation_free(record->invocation);
    g_free(record->product);
    g_free(record);
}

// NULL if the command made no code.
static Record *read_record(const char *directory)
{
    g_autofree char *path = g_build_filename(directory, "command", NULL);
    g_autofree char *text = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &text, &size, NULL))
        return NULL;
    g_autoptr(GPtrArray) words = strings_new();
    guint position = 0;
    for (const char *word = text + strlen(text) + 1; word < text + size; word += strlen(word) + 1, position++) {
        g_autofree char *response_path = g_strdup_printf("%s/response%u", directory, position);
        g_autofree char *response = NULL;
        if (word[0] != '@' || !g_file_get_contents(response_path, &response, NULL, NULL) ||
            !strings_split(words, response, word, NULL))
            strings_add(words, word);
    }
    g_autoptr(Invocation) invocation = words->len > 1 ? invocation_parse(text, words) : NULL;
    if (!invocation || invocation->makes_no_code)
        return NULL;
    g_autofree char *product = g_build_filename(directory, "product", NULL);
    Record *record = g_new0(Record, 1);
    record->product = invocation->output && g_file_test(product, G_FILE_TEST_EXISTS) ? g_steal_pointer(&product) : NULL;
    record->invocation = g_steal_pointer(&invocation);
    return record;
}

static GPtrArray *read_records(const Recorder *recorder)
{
    GPtrArray *records = g_ptr_array_new_with_free_func(record_free);
    g_autofree char *path = g_build_filename(recorder->records, "order", NULL);
    g_autofree char *order = NULL;
    g_file_get_contents(path, &order, NULL, NULL);
    g_auto(GStrv) names = g_strsplit(order ? g_strchomp(order) : "", "\n", -1);
    for (GStrv name = names; *name; name++) {
        g_autofree char *directory = g_build_filename(recorder->records, *name, NULL);
        Record *record = read_record(directory);
        if (record)
            g_ptr_array_add(records, record);
    }
    return records;
}

GPtrArray *recorder_run_build(const Project *project, GError **error)
{
    g_auto(Recorder) recorder = {
        .project = project,
        .wrappers = g_build_filename(project->tree->scratch, "wrappers", NULL),
        .records = g_build_filename(project->tree->scratch, "records", NULL),
        .search_path = g_getenv("PATH") ? g_getenv("PATH") : "/usr/bin:/bin",
    };
    g_autoptr(GPtrArray) environment = install_wrappers(&recorder, error);
    if (!environment)
        return NULL;
    g_autofree char *command = tree_redirect(project->tree, project->build_command, project->options->directory);
    g_autofree char *what = g_strdup_printf("the build command '%s'", project->build_command);
    Process process = {
        .argv = ARGV("/bin/sh", "-c", command),
        .directory = project->directory,
        .environment = strings_vector(environment),
    };
    Batch batch = {.processes = &process, .count = 1, .scratch = project->tree->scratch, .once = true};
    g_autoptr(ProcessResult) result = executor_run_one(project->executor, &batch, error);
    if (!result)
        return NULL;
    if (process_check(result, what, error))
        return read_records(&recorder);
    error_add_advice(error, "It ran in a copy of this directory, and must work from a clean state. With CMake, "
                            "configure too: --build \"cmake -B build && cmake --build build\".");
    return NULL;
}
