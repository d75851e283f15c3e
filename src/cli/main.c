// Picks the command, and turns its outcome into a message and an exit status.
#include <locale.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/process.h"
#include "base/progress.h"
#include "base/strings.h"
#include "cli/commands.h"

enum { STATUS_DONE, STATUS_FAILED, STATUS_USAGE };

typedef struct {
    const char *name;
    const char *operands;
    OptionScope scope;
    int (*run)(const Options *options, GError **error); // NULL for `site`, which reads its own arguments
    const char *summary;
} Command;

static const Command commands[] = {
    {"scan", "SOURCE... ", FOR_SCAN, cli_scan,
     "show where the time goes, which loops can run in parallel, and why not"},
    {"tune", "SOURCE... ", FOR_TUNE, cli_tune, "search, verify, and write the results to --out"},
    {"verify", "", FOR_VERIFY, cli_verify, "repeat the statistical guarantee, here and now"},
    {"apply", "", FOR_APPLY, cli_apply, "apply the patch to your files, or take it back"},
    {"doctor", "", FOR_DOCTOR, cli_doctor, "check the compilers, OpenMP and the CPUs, and say how to mend them"},
    {"install", "SOURCE... --name NAME --prefix DIR ", FOR_INSTALL, cli_install,
     "put in place a program that keeps improving from its own use"},
    {"status", "[NAME] ", FOR_STATUS, cli_status, "show an installed program's versions, and what comes next"},
    {"improve", "NAME ", FOR_IMPROVE, cli_improve, "take search steps for an installed program"},
    {"rollback", "NAME ", FOR_STATUS, cli_rollback, "go back to an installed program's previous version"},
    {"uninstall", "NAME ", FOR_STATUS, cli_uninstall, "remove an installed program and its feedback"},
    {"site", "COMMAND ", 0, NULL, "share installed programs, and the work on them, between machines"},
};

static void print_overview(FILE *stream)
{
    fputs("heddle makes a sequential C or C++ program parallel, and shows that it is still right.\n\n"
          "Usage: heddle COMMAND [options]\n\n",
          stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(stream, "  %-9s %s\n", commands[i].name, commands[i].summary);
    fputs("  cc, c++   compile as cc and c++ do, and run loops under `#pragma heddle parallel` in parallel\n", stream);
    fputs("\nExamples:\n"
          "  heddle tune prog.c --args=\"1000 20\"\n"
          "  heddle tune --build make --run \"./prog input.txt\"\n\n"
          "heddle COMMAND --help lists a command's options, and heddle --version shows the version.\n",
          stream);
}

static void print_help(const Command *command)
{
    g_autofree char *lines = options_help(command->scope);
    printf("heddle %s: %s\n\nUsage: heddle %s %s[options]\n\n%s\n"
           "Each option can also be a line of heddle.ini, as in \"out = results\".\n",
           command->name, command->summary, command->name, command->operands, lines);
}

static const Command *find_command(const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = strings_new();
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(commands[i].name, name))
            return &commands[i];
        strings_add(names, commands[i].name);
    }
    const char *nearest = strings_nearest(names, name);
    if (nearest)
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "unknown command '%s'; did you mean '%s'?", name, nearest);
    else
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "unknown command '%s'", name);
    return NULL;
}

// Candidates are expected to crash now and then, and their core files would fill the disk.
static void forbid_core_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_CORE, &limit) == 0)
        setrlimit(RLIMIT_CORE, &(struct rlimit){.rlim_cur = 0, .rlim_max = limit.rlim_max});
}

static int run_command(const Command *command, const char *const *arguments, GError **error)
{
    forbid_core_files();
    interrupt_install();
    progress_enable();
    if (!command->run)
        return cli_site(arguments, error);
    g_autoptr(Options) options = options_parse(command->scope, arguments, error);
    if (!options)
        return STATUS_USAGE;
    if (options->help) {
        print_help(command);
        return STATUS_DONE;
    }
    return command->run(options, error);
}

static int report(const GError *error, const Command *command)
{
    fprintf(stderr, "heddle: error: %s\n", error->message);
    if (!g_error_matches(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE))
        return STATUS_FAILED;
    fprintf(stderr, "See 'heddle %s%s--help'.\n", command ? command->name : "", command ? " " : "");
    return STATUS_USAGE;
}

static int run(const char *const *arguments)
{
    const char *first = arguments[0];
    if (!first) {
        print_overview(stderr);
        return STATUS_USAGE;
    }
    if (g_str_equal(first, "help") && arguments[1] && !g_str_equal(arguments[1], "--help"))
        return run(ARGV(arguments[1], "--help"));
    if (g_str_equal(first, "--help") || g_str_equal(first, "-h") || g_str_equal(first, "help")) {
        print_overview(stdout);
        return STATUS_DONE;
    }
    if (g_str_equal(first, "--version")) {
        puts("heddle " HEDDLE_VERSION);
        return STATUS_DONE;
    }
    g_autoptr(GError) error = NULL;
    if (g_str_equal(first, "cc") || g_str_equal(first, "c++")) {
        int status = cli_compile(first[1] == '+', arguments + 1, &error);
        return error ? report(error, NULL) : status;
    }
    const Command *command = find_command(first, &error);
    int status = command ? run_command(command, arguments + 1, &error) : STATUS_USAGE;
    progress_clear();
    return error ? report(error, command) : status;
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8"); // heddle's text is UTF-8, and GLib would otherwise print '?' for accents
    int status = run((const char *const *)argv + 1);
    // A long text goes past the buffer, and its failure leaves nothing to flush.
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == STATUS_DONE) {
        fputs("heddle: error: cannot write the result to standard output\n", stderr);
        return STATUS_FAILED;
    }
    return status;
}
