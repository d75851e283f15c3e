#include "project/option_table.h"

#include <math.h>

#include "base/error.h"
#include "base/process.h"
#include "base/strings.h"

enum { MOST_THREADS = 4096, MOST_JOBS = 1000 };

// Not a number unless all of `value` is a finite one.
static double number_of(const char *value)
{
    char *end = NULL;
    double number = g_ascii_strtod(value, &end);
    return end != value && *end == '\0' && isfinite(number) ? number : NAN;
}

static bool is_not_negative(const char *value)
{
    return number_of(value) >= 0;
}

static bool is_positive(const char *value)
{
    return number_of(value) > 0;
}

static bool is_probability(const char *value)
{
    return number_of(value) > 0 && number_of(value) < 1;
}

static bool is_thread_count(const char *value)
{
    return g_ascii_string_to_unsigned(value, 10, 1, MOST_THREADS, NULL, NULL);
}

bool option_is_true(const char *value)
{
    return g_regex_match_simple("^(true|yes|on|1)$", value, G_REGEX_CASELESS, 0);
}

static bool is_boolean(const char *value)
{
    return option_is_true(value) || g_regex_match_simple("^(false|no|off|0)$", value, G_REGEX_CASELESS, 0);
}

static bool is_not_empty(const char *value)
{
    return value[strspn(value, " \t")] != '\0';
}

static bool is_words(const char *value)
{
    g_autoptr(GPtrArray) words = strings_new();
    return strings_split(words, value, "", NULL);
}

static bool is_command(const char *value)
{
    return g_shell_parse_argv(value, NULL, NULL, NULL);
}

static bool is_regex(const char *value)
{
    g_autoptr(GRegex) regex = g_regex_new(value, G_REGEX_RAW, 0, NULL); // as the output is matched, byte by byte
    return regex && *value;
}

static bool is_line(const char *value)
{
    return g_regex_match_simple("^.+:[1-9][0-9]*$", value, 0, 0);
}

static bool is_forced_move(const char *value)
{
    return g_regex_match_simple("^(.+:[1-9][0-9]*=.+|[^:=,]+)$", value, 0, 0);
}

static bool is_test(const char *value)
{
    return g_strv_contains(ARGV("exact", "hoeffding", "wald"), value);
}

static bool is_evidence(const char *value)
{
    return g_strv_contains(ARGV("proven", "guarded", "tested", "statistical", "assumed"), value);
}

static bool is_executor(const char *value)
{
    return g_strv_contains(ARGV("local", "slurm"), value);
}

static bool is_job_count(const char *value)
{
    return g_ascii_string_to_unsigned(value, 10, 1, MOST_JOBS, NULL, NULL);
}

static bool is_slurm_time(const char *value)
{
    return g_regex_match_simple("^([0-9]+-)?[0-9]+(:[0-9]+){0,2}$", value, 0, 0);
}

static bool is_program_name(const char *value)
{
    return g_regex_match_simple("^[A-Za-z0-9_+@][A-Za-z0-9_.+@-]{0,63}\\z", value, 0, 0);
}

static bool is_policy(const char *value)
{
    return g_strv_contains(ARGV("act", "wait"), value);
}

static bool is_share(const char *value)
{
    return number_of(value) > 0 && number_of(value) <= 1;
}

static bool is_space(const char *value)
{
    return number_of(value) > 0 && number_of(value) <= 1e9;
}

static const OptionForm program_name = {is_program_name,
                                        "up to 64 letters, digits and _.+@-, not starting with . or -"};
static const OptionForm policy = {is_policy, "act or wait"};
static const OptionForm share = {is_share, "a number above 0 and at most 1"};
static const OptionForm space = {is_space, "a number of MiB above 0, such as 200"};
static const OptionForm executor = {is_executor, "local or slurm"};
static const OptionForm job_count = {is_job_count, "a whole number from 1 to 1000"};
static const OptionForm slurm_time = {is_slurm_time, "minutes, or a time as Slurm writes it, such as 2:30:00"};
static const OptionForm slurm_name = {is_not_empty, "a name that Slurm knows"};
static const OptionForm bound = {is_not_negative, "a number that is 0 or more, such as 1e-6"};
static const OptionForm seconds = {is_positive, "a number of seconds above 0"};
static const OptionForm probability = {is_probability, "a number between 0 and 1, such as 0.95"};
static const OptionForm thread_count = {is_thread_count, "a whole number from 1 to 4096"};
static const OptionForm boolean = {is_boolean, "true or false"};
static const OptionForm path = {is_not_empty, "a path"};
static const OptionForm script = {is_not_empty, "a shell command"};
static const OptionForm words = {is_words, "words with every quote closed"};
static const OptionForm program = {is_command, "a program's name"};
static const OptionForm regex = {is_regex, "a regular expression (Perl syntax)"};
static const OptionForm line = {is_line, "FILE:LINE, such as solver.c:42"};
static const OptionForm forced_move = {is_forced_move,
                                       "FILE:LINE=MOVE, such as solver.c:42=parallel, or a sequential move"};
static const OptionForm test = {is_test, "exact, hoeffding or wald"};
static const OptionForm evidence = {is_evidence, "proven, guarded, tested, statistical or assumed"};

enum {
    FOR_ANALYSIS = FOR_SCAN | FOR_TUNE,
    FOR_JUDGING = FOR_TUNE | FOR_VERIFY,
    FOR_RUNNING = FOR_SCAN | FOR_TUNE | FOR_VERIFY,
    FOR_ALL = FOR_RUNNING | FOR_APPLY,
    FOR_INSTALLED = FOR_INSTALL | FOR_IMPROVE | FOR_STATUS,
};

#define AT(field) offsetof(Options, field)

// clang-format off
const OptionRow option_table[] = {
    {"source", "FILE", OPTION_LIST, AT(sources), FOR_ANALYSIS | FOR_VERIFY, &path, NULL,
     "a C or C++ file; the same as naming it alone"},
    {"cc", "COMPILER", OPTION_TEXT, AT(cc), FOR_ANALYSIS | FOR_VERIFY | FOR_DOCTOR, &program, NULL,
     "your compiler (default: cc or c++)"},
    {"cflags", "FLAGS", OPTION_TEXT, AT(cflags), FOR_ANALYSIS | FOR_VERIFY, &words, "-O2",
     "your compiler's flags"},
    {"libs", "FLAGS", OPTION_TEXT, AT(libs), FOR_ANALYSIS | FOR_VERIFY, &words, "-lm", "libraries to link"},
    {"build", "CMD", OPTION_TEXT, AT(build), FOR_ANALYSIS | FOR_VERIFY, &script, NULL,
     "your own build command, in place of SOURCE"},
    {"args", "STRING", OPTION_LIST, AT(args), FOR_RUNNING, &words, NULL,
     "a workload: the program's arguments; repeatable"},
    {"run", "CMD", OPTION_LIST, AT(run), FOR_RUNNING, &script, NULL,
     "a workload for --build: a shell command; repeatable"},
    {"trace-build", "CMD", OPTION_TEXT, AT(trace_build), FOR_ANALYSIS, &script, NULL,
     "a build at a smaller size, for tracing"},
    {"trace-run", "CMD", OPTION_LIST, AT(trace_run), FOR_ANALYSIS, &script, NULL,
     "a smaller workload, for tracing; repeatable"},
    {"stdin", "FILE", OPTION_TEXT, AT(input), FOR_RUNNING, &path, NULL, "the workloads' standard input"},
    {"timeout", "SECONDS", OPTION_NUMBER, AT(timeout), FOR_RUNNING, &seconds, "600",
     "the longest that one run of the original may take"},

    {"tolerance", "X", OPTION_NUMBER, AT(tolerance), FOR_RUNNING, &bound, "1e-9",
     "largest relative change of a number; 0: same bytes"},
    {"abs-tolerance", "X", OPTION_NUMBER, AT(abs_tolerance), FOR_RUNNING, &bound, NULL,
     "an absolute change of a number that is always allowed"},
    {"distortion", "B", OPTION_NUMBER, AT(distortion), FOR_RUNNING, &bound, NULL,
     "bound the numbers' mean relative change instead"},
    {"select", "REGEX", OPTION_LIST, AT(select), FOR_RUNNING, &regex, NULL,
     "compare only output that matches; repeatable"},
    {"ignore", "REGEX", OPTION_LIST, AT(ignore), FOR_RUNNING, &regex, NULL,
     "leave out output that matches; repeatable"},
    {"check", "CMD", OPTION_TEXT, AT(check), FOR_RUNNING, &script, NULL,
     "your own test of the reference and candidate outputs"},

    {"threads", "N", OPTION_COUNT, AT(threads), FOR_RUNNING | FOR_IMPROVE, &thread_count, NULL,
     "threads to use (default: the CPUs available)"},
    {"budget", "SECONDS", OPTION_NUMBER, AT(budget), FOR_ANALYSIS | FOR_IMPROVE, &seconds, NULL,
     "time to spend (default: scaled to the workloads)"},
    {"out", "DIR", OPTION_TEXT, AT(out), FOR_ALL, &path, "heddle-out", "the directory of the results"},

    {"executor", "NAME", OPTION_TEXT, AT(executor), FOR_JUDGING | FOR_IMPROVE | FOR_DOCTOR, &executor, "local",
     "where to build and run: local or slurm"},
    {"partition", "NAME", OPTION_TEXT, AT(partition), FOR_JUDGING | FOR_IMPROVE | FOR_DOCTOR, &slurm_name, NULL,
     "the Slurm jobs' partition"},
    {"account", "NAME", OPTION_TEXT, AT(account), FOR_JUDGING | FOR_IMPROVE | FOR_DOCTOR, &slurm_name, NULL,
     "the Slurm jobs' account"},
    {"constraint", "FEATURES", OPTION_TEXT, AT(constraint), FOR_JUDGING | FOR_IMPROVE | FOR_DOCTOR, &slurm_name, NULL,
     "the features that their nodes must have"},
    {"time-limit", "TIME", OPTION_TEXT, AT(time_limit), FOR_JUDGING | FOR_IMPROVE | FOR_DOCTOR, &slurm_time, NULL,
     "the longest that one Slurm job may run"},
    {"jobs", "N", OPTION_COUNT, AT(jobs), FOR_JUDGING | FOR_IMPROVE, &job_count, "4",
     "the most Slurm jobs at once, a node each"},
    {"scratch", "DIR", OPTION_TEXT, AT(scratch), FOR_RUNNING | FOR_IMPROVE | FOR_DOCTOR, &path, NULL,
     "where to copy the project; Slurm's nodes must see it"},

    {"guarantee", "TEST", OPTION_TEXT, AT(guarantee), FOR_JUDGING | FOR_IMPROVE, &test, "exact",
     "exact, hoeffding or wald"},
    {"goal", "P", OPTION_NUMBER, AT(goal), FOR_JUDGING | FOR_IMPROVE, &probability, "0.95",
     "the share of runs that must be acceptable"},
    {"confidence", "P", OPTION_NUMBER, AT(confidence), FOR_JUDGING | FOR_IMPROVE, &probability, "0.95",
     "how sure the test must be"},
    {"epsilon", "E", OPTION_NUMBER, AT(epsilon), FOR_JUDGING | FOR_IMPROVE, &probability, NULL,
     "the precision of the hoeffding and wald tests"},

    {"evidence", "LEVEL", OPTION_TEXT, AT(evidence), FOR_ANALYSIS, &evidence, "tested",
     "the weakest to accept: proven, guarded or tested"},
    {"assume", "FILE:LINE", OPTION_LIST, AT(assume), FOR_ANALYSIS, &line, NULL,
     "vouch that this loop is safe; repeatable"},
    {"force", "FILE:LINE=MOVE", OPTION_LIST, AT(force), FOR_TUNE, &forced_move, NULL,
     "keep this move if it is right, fast or not; repeatable"},
    {"counts", "FILE", OPTION_TEXT, AT(counts), FOR_TUNE, NULL, NULL,
     "where speculation trapped in real runs, to distil again from"},
    {"with", "LIST", OPTION_TEXT, AT(with), FOR_TUNE | FOR_IMPROVE, NULL, NULL,
     "sequential moves too: specialize, flags, pgo, allocator, polyhedral, all"},
    {"skip", "FILE:LINE", OPTION_LIST, AT(skip), FOR_ANALYSIS | FOR_APPLY, &line, NULL,
     "leave this loop as it is; repeatable"},
    {"only", "FILE:LINE", OPTION_LIST, AT(only), FOR_ANALYSIS | FOR_APPLY, &line, NULL,
     "change this loop and no other; repeatable"},
    {"allow-races", NULL, OPTION_FLAG, AT(allow_races), FOR_ANALYSIS | FOR_VERIFY, &boolean, NULL,
     "allow rare races that stay within the accuracy bound"},
    {"reproducible", NULL, OPTION_FLAG, AT(reproducible), FOR_TUNE, &boolean, NULL,
     "the same bits at any thread count"},
    {"runtime-schedule", NULL, OPTION_FLAG, AT(runtime_schedule), FOR_TUNE, &boolean, NULL,
     "let OMP_SCHEDULE choose the loops' schedule"},
    {"trace-all", NULL, OPTION_FLAG, AT(trace_all), FOR_ANALYSIS, &boolean, NULL,
     "also trace loops that static analysis has settled"},

    {"name", "NAME", OPTION_TEXT, AT(name), FOR_INSTALLED, &program_name, NULL, "the installed program's name"},
    {"prefix", "DIR", OPTION_TEXT, AT(prefix), FOR_INSTALL, &path, NULL, "put it in DIR/bin"},
    {"replay", NULL, OPTION_FLAG, AT(replay), FOR_INSTALL, &boolean, NULL,
     "keep real runs' arguments, and repeat them as trials"},
    {"share", "P", OPTION_NUMBER, AT(share), FOR_INSTALL, &share, "0.5",
     "the share of real runs for a version on trial"},
    {"space", "MIB", OPTION_NUMBER, AT(space), FOR_INSTALL, &space, "1024", "the most that it may take in the store"},
    {"policy", "WHAT", OPTION_TEXT, AT(policy), FOR_INSTALL | FOR_IMPROVE, &policy, "act",
     "while a move awaits feedback: act, or wait"},
    {"steps", "N", OPTION_COUNT, AT(steps), FOR_INSTALL | FOR_IMPROVE, &job_count, "4",
     "the most search steps in one improve"},
    {"every", NULL, OPTION_FLAG, AT(every), FOR_IMPROVE, &boolean, NULL, "every installed program"},

    {"all", NULL, OPTION_FLAG, AT(all), FOR_SCAN, &boolean, NULL, "every loop that ran, not only the hot ones"},
    {"static", NULL, OPTION_FLAG, AT(static_only), FOR_SCAN, &boolean, NULL, "do not run the program"},
    {"annotate", NULL, OPTION_FLAG, AT(annotate), FOR_SCAN, &boolean, NULL,
     "give a patch that marks each loop with its pattern"},
    {"sarif", NULL, OPTION_FLAG, AT(sarif), FOR_SCAN, &boolean, NULL, "print SARIF, for editors and code review"},
    {"fresh", NULL, OPTION_FLAG, AT(fresh), FOR_TUNE, &boolean, NULL, "reuse nothing from the last run"},
    {"rebuild", NULL, OPTION_FLAG, AT(rebuild), FOR_VERIFY, &boolean, NULL,
     "test your sources as they are now, with OpenMP against without"},
    {"reverse", NULL, OPTION_FLAG, AT(reverse), FOR_APPLY, &boolean, NULL, "take the patch back"},
    {"json", NULL, OPTION_FLAG, AT(json), FOR_ALL | FOR_INSTALLED | FOR_DOCTOR, &boolean, NULL,
     "print the result as JSON"},
    {"help", NULL, OPTION_FLAG, AT(help), FOR_ALL | FOR_INSTALLED | FOR_DOCTOR, &boolean, NULL, "show this help"},
    {0},
};
// clang-format on

const OptionRow *option_find(const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = strings_new();
    for (const OptionRow *row = option_table; row->name; row++) {
        if (g_str_equal(row->name, name))
            return row;
        strings_add(names, row->name);
    }
    const char *nearest = strings_nearest(names, name);
    if (nearest)
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "unknown option --%s; did you mean --%s?", name, nearest);
    else
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "unknown option --%s", name);
    return NULL;
}

bool option_check(const OptionRow *row, const char *value, GError **error)
{
    if (!g_utf8_validate(value, -1, NULL))
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "the value of --%s is not UTF-8 text", row->name);
    else if (row->form && !row->form->accepts(value))
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "--%s needs %s, not '%s'", row->name,
                    row->form->description, value);
    else
        return true;
    return false;
}
