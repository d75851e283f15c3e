#include "adapt/target.h"

#include "adapt/adapt.h"
#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"
#include "project/compiler.h"

const char *adapt_machine(void)
{
    char type[MACHINE_TYPE_SIZE];
    machine_type(type);
    return g_intern_string(type);
}

static ProcessResult *run_there(const Project *project, const Process *process, const char *what, GError **error)
{
    Batch batch = {.processes = process, .count = 1, .scratch = project_scratch(project), .alone = true};
    g_autoptr(ProcessResult) result = executor_run_one(project_executor(project), &batch, error);
    return result && process_check(result, what, error) ? g_steal_pointer(&result) : NULL;
}

bool target_find(Project *project, Target *target, GError **error)
{
    g_autofree char *launcher = files_resource("launcher", error);
    g_autofree char *copy = g_build_filename(project_scratch(project), "launcher", NULL);
    if (!launcher || !files_copy(launcher, copy, error))
        return false;
    chmod(copy, S_IRWXU);
    g_autoptr(ProcessResult) result =
        run_there(project, &(Process){.argv = ARGV(copy)}, "asking the machine's type", error);
    if (!result)
        return false;
    char *features = strchrnul(result->out->str, ' ');
    target->features = (gint64)g_ascii_strtoull(features, NULL, 16);
    *features = '\0';
    g_strlcpy(target->type, result->out->str, sizeof target->type);
    return true;
}

static gint64 features_in(const char *macros)
{
#define MACRO(name, macro) "#define " macro " ",
    static const char *const definitions[] = {MACHINE_FEATURES(MACRO) NULL};
#undef MACRO
    gint64 features = 0;
    for (int i = 0; definitions[i]; i++)
        features |= (gint64)(strstr(macros, definitions[i]) != NULL) << i;
#ifndef __x86_64__
    features = (gint64)machine_features(); // no macro tells, so any machine flag may mean all of this machine's
#endif
    return features;
}

bool target_features_of(const Project *project, gint64 *features, GError **error)
{
    g_autoptr(GPtrArray) asked = strings_new();
    EACH (const Unit, unit, project_units(project)) {
        g_autoptr(GPtrArray) argv = strings_new();
        strings_add(argv, unit->compiler);
        for (guint i = 0; i < unit->flags->len; i += flag_length(unit->flags->pdata[i]))
            if (g_str_has_prefix(unit->flags->pdata[i], "-m") && flag_length(unit->flags->pdata[i]) == 1)
                strings_add(argv, unit->flags->pdata[i]);
        g_autofree char *key = g_strjoinv(" ", (char **)strings_vector(argv));
        if (argv->len == 1 || strings_contain(asked, key))
            continue;
        strings_add(asked, key);
        strings_add_all(argv, ARGV("-dM", "-E", "-x", unit_language_name(unit), "/dev/null"));
        Process process = {.argv = strings_vector(argv), .directory = unit->directory};
        g_autoptr(ProcessResult) result = run_there(project, &process, "asking the compiler for its target", error);
        if (!result)
            return false;
        *features |= features_in(result->out->str);
    }
    return true;
}

bool target_check_libraries(const Build *build, const char *const *temporary, GError **error)
{
    g_autoptr(ProcessResult) result =
        process_run(&(Process){.argv = ARGV("ldd", build->executable), .environment = ARGV("LC_ALL=C")}, error);
    if (!result)
        return false;
    g_auto(GStrv) lines = g_strsplit(result->out->str, "\n", -1);
    for (GStrv line = lines; *line; line++) {
        bool lost = strstr(*line, "=> not found") != NULL;
        for (const char *const *directory = temporary; *directory; directory++)
            lost |= strstr(*line, *directory) != NULL;
        if (lost) {
            const char *name = g_strchug(*line);
            g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                        "the program needs the library %.*s, which it would not find once installed; install that "
                        "first, or link it statically",
                        (int)strcspn(name, " "), name);
            return false;
        }
    }
    return true;
}
