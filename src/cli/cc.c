// `heddle cc` and `heddle c++`: marked files go through clang and the distiller, and all else to the real compiler.
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/process.h"
#include "base/strings.h"
#include "cli/commands.h"
#include "cli/marks.h"
#include "project/compiler.h"

// clang rejects these by default, and gcc lets them pass.
#define LENIENCE                                                                                                       \
    ARGV("-Qunused-arguments", "-Wno-unknown-pragmas", "-Wno-unknown-warning-option", "-Wno-deprecated-ofast",         \
         "-Wno-ignored-optimization-argument", "-Wno-error=implicit-function-declaration", "-Wno-error=implicit-int",  \
         "-Wno-error=int-conversion", "-Wno-error=incompatible-function-pointer-types")
#define STRING_INSTANCES "extern template class basic_string<char>;"

typedef struct {
    const char *real;
    bool remarks, strict;
    char *counts;     // what --counts names; NULL without it
    GPtrArray *words; // the real compiler's command
    Invocation *invocation;
    char *scratch;
    bool has_pragmas;
} Driver;

static void driver_clear(Driver *driver)
{
    if (driver->scratch)
        files_remove(driver->scratch);
    g_free(driver->scratch);
    g_free(driver->counts);
    g_ptr_array_unref(driver->words);
    invocation_free(driver->invocation);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Driver, driver_clear)

static bool read_arguments(Driver *driver, const char *const *arguments, GError **error)
{
    strings_add(driver->words, driver->real);
    for (const char *const *word = arguments; *word; word++) {
        g_autofree char *response = NULL;
        if (g_str_has_prefix(*word, "--real=")) {
            g_free(driver->words->pdata[0]);
            driver->words->pdata[0] = g_strdup(driver->real = *word + strlen("--real="));
        } else if (g_str_equal(*word, "--remarks")) {
            driver->remarks = true;
        } else if (g_str_equal(*word, "--strict")) {
            driver->strict = true;
        } else if (g_str_has_prefix(*word, "--counts=")) {
            g_clear_pointer(&driver->counts, g_free);
            if (!g_file_get_contents(*word + strlen("--counts="), &driver->counts, NULL, error))
                return false;
        } else if (**word != '@' || !g_file_get_contents(*word + 1, &response, NULL, NULL) ||
                   !strings_split(driver->words, response, *word, NULL)) {
            strings_add(driver->words, *word);
        }
    }
    return true;
}

// The last word that starts with `prefix`, or NULL.
static const char *last_flag(const Driver *driver, const char *prefix)
{
    const char *found = NULL;
    EACH (const char, word, driver->words)
        found = word_index > 0 && g_str_has_prefix(word, prefix) ? word : found;
    return found;
}

static char *scratch_file(Driver *driver, guint unit, const char *suffix, GError **error)
{
    if (!driver->scratch && !(driver->scratch = g_dir_make_tmp("heddle-cc-XXXXXX", error)))
        return NULL;
    return g_strdup_printf("%s/%u%s", driver->scratch, unit, suffix);
}

static GPtrArray *clang_command(const Driver *driver, const Unit *unit)
{
    GPtrArray *argv = strings_new();
    strings_add(argv, HEDDLE_CLANG);
    const char *level = last_flag(driver, "-O");
    bool unoptimized = !level || g_str_equal(level, "-O0");
    // Below -O2, gcc lets a program get away with type punning and with most signed overflow.
    if (unoptimized || g_strv_contains(ARGV("-O", "-O1", "-Og"), level))
        strings_add_all(argv, ARGV("-fno-strict-aliasing", "-fwrapv"));
    strings_extend(argv, unit->flags);
    strings_add_all(argv, LENIENCE);
    strings_add(argv, "-fno-lto");
    // The loop and its distilled copy are optimized apart, and must round alike even under -ffast-math.
    strings_add_all(argv, ARGV("-fno-associative-math", "-fno-reciprocal-math", "-fno-approx-func"));
    if (g_strcmp0(last_flag(driver, "-ffp-contract="), "-ffp-contract=off") != 0)
        strings_add_all(argv, ARGV("-Wno-overriding-option", "-ffp-contract=on"));
    // Without optimization, clang says nothing of lifetimes, and every variable stays in memory.
    if (unoptimized)
        strings_add(argv, "-O2");
    return argv;
}

static void add_dependency_flags(const Driver *driver, GPtrArray *argv, const char *target)
{
    for (guint i = 1; i < driver->words->len; i++) {
        const char *word = driver->words->pdata[i];
        if (g_str_has_prefix(word, "-M") || g_str_has_prefix(word, "-Wp,-M"))
            strings_add(argv, word);
        if (g_strv_contains(ARGV("-MF", "-MT", "-MQ"), word) && i + 1 < driver->words->len)
            strings_add(argv, driver->words->pdata[++i]);
    }
    if (!last_flag(driver, "-M") && !last_flag(driver, "-Wp,-M"))
        return;
    if (!last_flag(driver, "-MT") && !last_flag(driver, "-MQ"))
        strings_add_all(argv, ARGV("-MQ", target));
    const char *dot = strrchr(target, '.');
    if (!last_flag(driver, "-MF") && !last_flag(driver, "-Wp,-M"))
        g_ptr_array_add(argv, g_strdup_printf("-MF%.*s.d",
                                              (int)(dot && !strchr(dot, '/') ? (size_t)(dot - target) : strlen(target)),
                                              target));
}

// libstdc++ keeps std::string's members to itself, unless one line of its header is left out.
static bool open_up_strings(GPtrArray *argv, const char *preprocessed, const char *copy, GError **error)
{
    g_autoptr(GPtrArray) headers = strings_matches("(?<=\")/[^\"\\n]*/bits/basic_string\\.tcc(?=\")", preprocessed);
    g_autofree char *contents = NULL;
    if (headers->len == 0 || !strstr(preprocessed, STRING_INSTANCES))
        return true;
    if (!g_file_get_contents(headers->pdata[0], &contents, NULL, error))
        return false;
    g_autoptr(GString) text = g_string_new(contents);
    g_string_replace(text, STRING_INSTANCES, "", 0);
    strings_add_all(argv, ARGV("-Xclang", "-remap-file", "-Xclang"));
    g_ptr_array_add(argv, g_strconcat(headers->pdata[0], ";", copy, NULL));
    return files_write(copy, text->str, -1, error);
}

static bool run_clang(GPtrArray *argv, GError **error)
{
    g_autoptr(ProcessResult) result = process_run(&(Process){.argv = strings_vector(argv)}, error);
    if (!result)
        return false;
    if (process_succeeded(result)) {
        fputs(result->err->str, stderr);
        return true;
    }
    g_autoptr(GPtrArray) errors = strings_matches("[^\\n]*error: [^\\n]*", result->err->str);
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, HEDDLE_CLANG " cannot compile the file: %s",
                errors->len ? (char *)errors->pdata[0] : "it gave no reason");
    return false;
}

static bool distil_bitcode(const Driver *driver, const char *bitcode, const GPtrArray *marks, bool debugs,
                           GError **error)
{
    g_autoptr(GPtrArray) paths = strings_new();
    strings_add(paths, bitcode);
    g_autofree char *runtime = files_resource("speculate.bc", error);
    g_autofree char *resources = runtime ? g_path_get_dirname(runtime) : NULL;
    g_autoptr(IrModule) module = runtime ? ir_module_load(paths, driver->invocation->directory, error) : NULL;
    return module && speculate_module(module, marks, resources, debugs, error) &&
           ir_module_write(module, bitcode, error);
}

// As the user wrote it, which is how make knows it.
static char *target_of(const Driver *driver, const Unit *unit)
{
    for (guint i = driver->words->len; i-- > 1;) {
        const char *word = driver->words->pdata[i];
        if (g_str_has_prefix(word, "-o") && (word[2] || i + 1 < driver->words->len))
            return g_strdup(word[2] ? word + 2 : driver->words->pdata[i + 1]);
    }
    g_autofree char *name = g_path_get_basename(unit->spelling);
    if (strrchr(name, '.'))
        *strrchr(name, '.') = '\0';
    return g_strconcat(name, ".o", NULL);
}

static bool counts_blocks(const Driver *driver)
{
    return last_flag(driver, "--coverage") || last_flag(driver, "-coverage") || last_flag(driver, "-ftest-coverage") ||
           last_flag(driver, "-fprofile-generate") || last_flag(driver, "-fprofile-arcs");
}

// Returns the object's path.
static char *compile_marked(Driver *driver, const Unit *unit, guint number, const char *preprocessed,
                            const GPtrArray *marks, GError **error)
{
    if (last_flag(driver, "-fsanitize=")) {
        g_set_error_literal(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                            "a sanitizer would report what doomed iterations do");
        return NULL;
    }
    if (counts_blocks(driver)) {
        g_set_error_literal(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "the file's coverage or profile would be lost");
        return NULL;
    }
    g_autofree char *bitcode = scratch_file(driver, number, ".bc", error);
    if (!bitcode)
        return NULL;
    g_autofree char *target = target_of(driver, unit), *header = scratch_file(driver, number, ".tcc", NULL);
    g_autofree char *object =
        driver->invocation->compiles_only ? g_strdup(target) : scratch_file(driver, number, ".o", NULL);
    bool debugs = last_flag(driver, "-g") && !g_str_equal(last_flag(driver, "-g"), "-g0");
    g_autoptr(GPtrArray) front = clang_command(driver, unit), back = clang_command(driver, unit);
    add_dependency_flags(driver, front, target);
    strings_add_all(front, ARGV("-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", "-x", unit_language_name(unit),
                                unit->spelling, "-o", bitcode, debugs ? "-gcolumn-info" : "-gline-tables-only"));
    strings_add_all(back, ARGV("-c", "-x", "ir", bitcode, "-o", object));
    bool made = open_up_strings(front, preprocessed, header, error) && run_clang(front, error) &&
                distil_bitcode(driver, bitcode, marks, debugs, error) && run_clang(back, error);
    return made ? g_steal_pointer(&object) : NULL;
}

// False if that was an error.
static bool report(const Driver *driver, const GPtrArray *marks, const GError *failure)
{
    bool strict = driver->strict && !last_flag(driver, "-fsanitize="), passes = true;
    EACH (const Mark, mark, marks) {
        const char *refusal = mark->refusal ? mark->refusal : failure ? failure->message : NULL;
        passes &= !(refusal && strict);
        if (refusal)
            fprintf(stderr, "%s:%u: %s: the loop stays sequential: %s [heddle]\n", mark->where.file, mark->where.line,
                    strict ? "error" : "warning", refusal);
        else if (driver->remarks)
            fprintf(stderr, "%s:%u: remark: %s [heddle]\n", mark->where.file, mark->where.line,
                    mark->remark ? mark->remark : "no loop was compiled here: it is unused, or never repeats");
    }
    return passes;
}

// Puts the object, if the command links, where the source stood.
static void replace_source(Driver *driver, const char *source, const char *object)
{
    const char *language = "none";
    for (guint i = 1; i < driver->words->len; i++) {
        const char *word = driver->words->pdata[i];
        if (g_str_has_prefix(word, "-x"))
            language = word[2] ? word + 2 : driver->words->pdata[++i];
        if (!g_str_equal(word, source))
            continue;
        g_ptr_array_remove_index(driver->words, i);
        if (driver->invocation->compiles_only)
            return;
        if (!g_str_equal(language, "none"))
            g_ptr_array_insert(driver->words, (gint)i, g_strconcat("-x", language, NULL));
        g_ptr_array_insert(driver->words, (gint)i, g_strdup(object));
        if (!g_str_equal(language, "none"))
            g_ptr_array_insert(driver->words, (gint)i, g_strdup("-xnone"));
        return;
    }
}

// Sets *done if the real compiler need not see the source. Whatever goes wrong here, that one can still compile it.
static bool take_source(Driver *driver, const SourceArgument *source, guint number, bool *done, GError **error)
{
    Unit *unit = unit_new(driver->invocation, source);
    g_autofree char *preprocessed = marks_preprocess(unit, false, error);
    g_autoptr(GPtrArray) marks = marks_read(preprocessed ? preprocessed : ""), sound = g_ptr_array_new();
    driver->has_pragmas |= preprocessed && strstr(preprocessed, "pragma heddle");
    EACH (Mark, mark, marks) {
        if (!mark->refusal)
            g_ptr_array_add(sound, mark);
        if (!mark->refusal && driver->counts)
            distillation_learn(mark->distillation, driver->counts, mark->where.file, (int)mark->ordinal);
    }
    g_autoptr(GError) failure = NULL;
    g_autofree char *object = sound->len ? compile_marked(driver, unit, number, preprocessed, sound, &failure) : NULL;
    unit_free(unit);
    if (!preprocessed || !interrupt_check(error))
        return false;
    if (!report(driver, marks, failure)) {
        if (object)
            unlink(object);
        return false;
    }
    if (object)
        replace_source(driver, source->spelling, object);
    *done = object != NULL;
    return true;
}

// A header that is to be precompiled is no input: nothing gets linked.
static bool has_input_files(const Invocation *invocation)
{
    for (guint i = 0; i < invocation->flags->len; i += flag_length(invocation->flags->pdata[i])) {
        const char *word = invocation->flags->pdata[i];
        if (*word != '-' && !g_regex_match_simple("\\.(h|hh|hpp|hxx|H)$", word, G_REGEX_RAW, 0))
            return true;
    }
    return invocation->sources->len > 0;
}

// The archive adds nothing to a program with no marked loop, and neither do its libraries.
static bool add_runtime(const Driver *driver, GError **error)
{
    g_autofree char *archive = files_resource("speculate.a", error);
    if (!archive)
        return false;
    // A marked file's own OpenMP needs LLVM's runtime, which also serves gcc's code.
    bool llvm = last_flag(driver, "-fopenmp") && !strings_contain(driver->words, "-static");
    if (last_flag(driver, "-x"))
        strings_add(driver->words, "-xnone");
    strings_add_all(driver->words,
                    ARGV(archive, "-Wl,--push-state,--as-needed", llvm ? HEDDLE_LLVM_PREFIX "/lib/libomp.so" : "-lgomp",
                         "-lm", "-Wl,--pop-state"));
    return true;
}

// It keeps heddle's terminal and standard input, as it would without heddle.
static int run_real_compiler(const Driver *driver, GError **error)
{
    int status = 0;
    if (!g_spawn_sync(NULL, (char **)strings_vector(driver->words), NULL,
                      G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL, NULL,
                      NULL, NULL, &status, error))
        return 1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

int cli_compile(bool cxx, const char *const *arguments, GError **error)
{
    g_auto(Driver) driver = {.real = cxx ? "c++" : "cc", .words = strings_new()};
    if (!read_arguments(&driver, arguments, error))
        return 1;
    interrupt_install();
    g_autofree char *directory = g_get_current_dir();
    // The command, not the real compiler's name, says whether a .c file is C++.
    g_autoptr(GPtrArray) words = strings_new();
    strings_add(words, cxx ? "c++" : "cc");
    strings_add_all(words, strings_vector(driver.words) + 1);
    const Invocation *invocation = driver.invocation = invocation_parse(directory, words);
    if (invocation->makes_no_code || !has_input_files(invocation) ||
        (invocation->compiles_only && invocation->output && invocation->sources->len > 1))
        return run_real_compiler(&driver, error);
    guint taken = 0;
    EACH (const SourceArgument, source, invocation->sources) {
        bool done = false;
        if (!take_source(&driver, source, source_index, &done, error))
            return 1;
        taken += done;
    }
    g_autoptr(Invocation) rest = invocation_parse(directory, driver.words);
    if (taken > 0 && !has_input_files(rest))
        return 0;
    if (driver.has_pragmas)
        strings_add(driver.words, "-Wno-unknown-pragmas");
    return invocation->compiles_only || add_runtime(&driver, error) ? run_real_compiler(&driver, error) : 1;
}
