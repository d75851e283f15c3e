#include "project/health.h"

#include "base/cpus.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "base/strings.h"
#include "project/compiler.h"

#include <stdlib.h>

enum { PROBE_SECONDS = 60 };

static const char PLAIN[] = "#include <stdlib.h>\nint main(void) { free(malloc(1)); return 0; }\n";
static const char CXX[] = "#include <new>\nint main() { delete new (std::nothrow) int; }\n";
static const char TEAM[] = "#include <stdio.h>\n"
                           "int main(void) {\n"
                           "    int threads = 0;\n"
                           "#pragma omp parallel num_threads(2) reduction(+ : threads)\n"
                           "    threads++;\n"
                           "    if (threads != 2)\n"
                           "        fputs(\"error: a parallel region ran on one thread\\n\", stderr);\n"
                           "    return threads != 2;\n"
                           "}\n";

// A program that must build, and then exit with status 0.
typedef struct {
    const char *name;
    bool clang; // heddle's own, not the user's compiler
    bool basic; // if it fails, that compiler's other probes would only say the same
    const char *source;
    const char *flags;
    HealthState failing;
    const char *advice;
} Probe;

// clang-format off
static const Probe probes[] = {
    {"C compiler", false, true, PLAIN, "", HEALTH_PROBLEM,
     "Install one (apt install gcc libc6-dev), or name yours with --cc."},
    {"OpenMP", false, false, TEAM, "-fopenmp", HEALTH_PROBLEM,
     "Install the compiler's OpenMP library (libgomp1 for gcc, libomp-N-dev for clang N), and unset OMP_THREAD_LIMIT."},
    {"C++ compiler", false, false, CXX, "", HEALTH_WARNING, "C++ programs need one: apt install g++."},
    {"clang", true, true, PLAIN, "", HEALTH_PROBLEM,
     "heddle analyses programs with it: apt install " HEDDLE_CLANG "."},
    {"clang for C++", true, false, CXX, "", HEALTH_WARNING,
     "C++ programs need it. It takes its headers from the newest gcc installed, so install that version's g++."},
    {"race check", true, false, TEAM, "-fopenmp -fsanitize=thread", HEALTH_WARNING,
     "Patches are not checked for races without libomp-19-dev and libclang-rt-19-dev. If both are there, lower "
     "vm.mmap_rnd_bits to 28."},
    {"Polly", true, false, PLAIN, "-O2 -mllvm -polly", HEALTH_WARNING,
     "Only --with polyhedral needs it: apt install libpolly-19-dev."},
    {"mimalloc", false, false, PLAIN, "-lmimalloc", HEALTH_WARNING,
     "Only --with allocator needs it: apt install libmimalloc-dev."},
};
// clang-format on

typedef struct {
    const Options *options;
    const char *scratch;
    Executor *executor;
    GPtrArray *findings;
} Clinic;

static void finding_free(void *finding)
{
    g_free(((Finding *)finding)->detail);
    g_free(finding);
}

GPtrArray *health_findings_new(void)
{
    return g_ptr_array_new_with_free_func(finding_free);
}

// Takes `detail`.
static void add(GPtrArray *findings, const char *name, HealthState state, char *detail, const char *advice)
{
    Finding *finding = g_new(Finding, 1);
    *finding = (Finding){name, state, detail, state == HEALTH_OK ? NULL : advice};
    g_ptr_array_add(findings, finding);
}

// The line that tells most.
static char *cause_of(const GError *failure)
{
    g_autoptr(GPtrArray) lines = strings_matches("(?im)^.*(error|fatal|cannot).*$", failure->message);
    return lines->len ? g_ptr_array_steal_index(lines, 0) : g_strdelimit(g_strdup(failure->message), "\n", ' ');
}

// Returns whether there was no failure.
static bool conclude(const Clinic *clinic, const char *name, const char *detail, const GError *failure,
                     HealthState failing, const char *advice)
{
    add(clinic->findings, name, failure ? failing : HEALTH_OK, failure ? cause_of(failure) : g_strdup(detail), advice);
    return !failure;
}

// The first line that it prints. A shell starts it, so that a missing program is a result and no fault of the node.
static char *run(const Clinic *clinic, const char *const *argv, GError **error)
{
    g_autoptr(GPtrArray) words = strings_new();
    strings_add_all(words, ARGV("sh", "-c", "exec \"$@\"", "cannot run"));
    strings_add_all(words, argv);
    Process process = {.argv = strings_vector(words),
                       .directory = clinic->scratch,
                       .environment = ARGV("TSAN_OPTIONS=report_bugs=0:atexit_sleep_ms=0", "OMP_WAIT_POLICY=passive"),
                       .timeout = PROBE_SECONDS};
    Batch batch = {.processes = &process, .count = 1, .scratch = clinic->scratch};
    g_autoptr(ProcessResult) result = executor_run_one(clinic->executor, &batch, error);
    if (!result || !process_check(result, argv[0], error))
        return NULL;
    return g_utf8_make_valid(result->out->str, (gssize)strcspn(result->out->str, "\n"));
}

static GPtrArray *compiler_of(const Clinic *clinic, const Probe *probe)
{
    const char *users = clinic->options->cc ? clinic->options->cc : "cc";
    GPtrArray *words = compiler_words(probe->clang ? HEDDLE_CLANG : users, clinic->options->directory);
    if (probe->source == CXX) {
        g_autofree char *named = words->pdata[0];
        words->pdata[0] = compiler_for_cxx(named);
    }
    return words;
}

// What to say if it works: the compiler's version, or the flags that it took.
static char *try_probe(const Clinic *clinic, const Probe *probe, GError **error)
{
    g_autofree char *source = g_build_filename(clinic->scratch, probe->source == CXX ? "probe.cpp" : "probe.c", NULL);
    g_autoptr(GPtrArray) build = compiler_of(clinic, probe), version = compiler_of(clinic, probe);
    strings_add_all(build, ARGV(source, "-o", "probe"));
    strings_split(build, probe->flags, "", NULL);
    strings_add(version, "--version");
    if (!files_write(source, probe->source, -1, error))
        return NULL;
    g_autofree char *built = run(clinic, strings_vector(build), error);
    g_autofree char *ran = built ? run(clinic, ARGV("./probe"), error) : NULL;
    if (!ran)
        return NULL;
    return *probe->flags ? g_strjoin(" ", build->pdata[0], probe->flags, NULL)
                         : run(clinic, strings_vector(version), error);
}

static void check_compilers(const Clinic *clinic)
{
    bool broken[2] = {false, false};
    for (const Probe *probe = probes; probe < probes + G_N_ELEMENTS(probes); probe++) {
        if (broken[probe->clang])
            continue;
        progress_status("checking: %s", probe->name);
        g_autoptr(GError) failure = NULL;
        g_autofree char *detail = try_probe(clinic, probe, &failure);
        broken[probe->clang] =
            !conclude(clinic, probe->name, detail, failure, probe->failing, probe->advice) && probe->basic;
    }
}

static void check_installation(const Clinic *clinic)
{
    g_autoptr(GError) failure = NULL;
    g_autofree char *runtime = files_resource("profile.bc", &failure);
    g_autofree char *directory = runtime ? g_path_get_dirname(runtime) : NULL;
    conclude(clinic, "heddle's files", directory, failure, HEALTH_PROBLEM, NULL);

    g_autoptr(GString) missing = g_string_new(NULL);
    for (const char *const *tool = ARGV("diff", "patch", "tar", "nm", "ldd"); *tool; tool++) {
        g_autofree char *path = g_find_program_in_path(*tool);
        if (!path)
            g_string_append_printf(missing, " %s", *tool);
    }
    add(clinic->findings, "tools", missing->len ? HEALTH_PROBLEM : HEALTH_OK,
        missing->len ? g_strconcat("not on PATH:", missing->str, NULL) : g_strdup("diff, patch, tar, nm and ldd"),
        "Install them: apt install diffutils patch tar binutils libc-bin.");
}

static bool check_scratch(const Clinic *clinic, const char *parent, GError **failure)
{
    g_autofree char *script = clinic->scratch ? g_build_filename(clinic->scratch, "script", NULL) : NULL;
    if (clinic->executor && files_write_script(script, "#!/bin/sh\n", failure))
        g_free(run(clinic, ARGV(script), failure));
    bool cluster = script && !clinic->executor;
    return conclude(clinic, cluster ? "Slurm" : "scratch space", parent, *failure, HEALTH_PROBLEM,
                    cluster ? "Check that sbatch works by itself, with the same partition, account and constraint."
                            : "Give --scratch or TMPDIR a directory where you may write files and run them.");
}

void health_judge_cpus(GPtrArray *findings, unsigned cpus, double quota, double load)
{
    bool binds = quota > 0 && quota < cpus + 1;
    if (binds)
        add(findings, "CPU quota", HEALTH_WARNING,
            g_strdup_printf("the control group allows %.3g CPUs, and pauses all threads when they have used that",
                            quota),
            "Timings will be noisy. Lift it (docker --cpus, a Kubernetes limit, systemd's CPUQuota), or pin CPUs "
            "instead.");
    else
        add(findings, "CPU quota", HEALTH_OK, quota > 0 ? g_strdup_printf("%.3g CPUs", quota) : g_strdup("none"), NULL);
    add(findings, "CPUs", cpus > 1 ? HEALTH_OK : HEALTH_WARNING, g_strdup_printf("%u available", cpus),
        binds ? "No parallel loop can be faster on one. Raise the quota."
              : "No parallel loop can be faster on one. Widen the affinity mask (taskset), or use a larger machine.");
    add(findings, "load", load < MAX(1, cpus / 2.0) ? HEALTH_OK : HEALTH_WARNING,
        g_strdup_printf("%.1f over the last minute", load),
        "Other work disturbs timings, and hides gains. Tune when the machine is idle, or with --executor slurm.");
}

static void check_cpus(const Clinic *clinic, double load)
{
    const Machine *machine = executor_machine(clinic->executor);
    if (g_str_equal(clinic->options->executor, "local"))
        health_judge_cpus(clinic->findings, machine->cpus, cpus_own_quota(), load);
    else
        add(clinic->findings, "Slurm", machine->cpus > 1 ? HEALTH_OK : HEALTH_WARNING,
            g_strdup_printf("a node has %u CPUs (%s)", machine->cpus, machine->cpu),
            "No parallel loop can be faster on one. Choose other nodes with --partition or --constraint.");
}

GPtrArray *health_check(const Options *options, GError **error)
{
    double load = 0;
    getloadavg(&load, 1);
    g_autoptr(GPtrArray) findings = health_findings_new();
    g_autoptr(GError) failure = NULL;
    g_autofree char *parent = project_scratch_parent(options);
    g_autofree char *scratch = files_make_temporary(parent, &failure);
    Clinic clinic = {options, scratch, scratch ? project_open_executor(options, parent, &failure) : NULL, findings};
    check_installation(&clinic);
    if (check_scratch(&clinic, parent, &failure)) {
        check_compilers(&clinic);
        check_cpus(&clinic, load);
    }
    executor_release(clinic.executor);
    if (scratch)
        files_remove(scratch);
    return interrupt_check(error) ? g_steal_pointer(&findings) : NULL;
}
