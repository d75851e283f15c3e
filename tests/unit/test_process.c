#include <errno.h>
#include <signal.h>

#include "base/cpus.h"
#include "base/error.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/process.h"

static ProcessResult *run_script(const char *script, Process process)
{
    g_autoptr(GError) error = NULL;
    process.argv = ARGV("sh", "-c", script);
    ProcessResult *result = process_run(&process, &error);
    g_assert_no_error(error);
    return result;
}

static void assert_gone(const char *number)
{
    pid_t pid = (pid_t)g_ascii_strtoll(number, NULL, 10);
    g_assert_cmpint(pid, >, 0);
    g_assert_true(kill(pid, 0) != 0 && errno == ESRCH);
}

static void test_captures_everything(void)
{
    Process process = {.directory = "/usr", .environment = ARGV("WORD=a=b", "HOME"), .input = "/dev/zero"};
    g_autoptr(ProcessResult) result = run_script("head -c 2; echo $WORD ${HOME-none} $PWD >&2; exit 3", process);
    g_assert_cmpint(result->end, ==, PROCESS_EXITED);
    g_assert_cmpint(result->status, ==, 3);
    g_assert_cmpuint(result->out->len, ==, 2);
    g_assert_cmpstr(result->err->str, ==, "a=b none /usr\n");
    g_assert_cmpuint(result->peak_bytes, >, 0);
}

static void test_reports_a_crash(void)
{
    g_autoptr(ProcessResult) result = run_script("kill -TERM $$", (Process){0});
    g_autofree char *end = process_describe_end(result);
    g_assert_true(g_str_has_prefix(end, "was killed by signal 15"));
}

static void test_timeout_kills_the_group(void)
{
    g_autoptr(ProcessResult) result = run_script("sleep 100 & echo $!; wait", (Process){.timeout = 0.5});
    g_assert_cmpint(result->end, ==, PROCESS_TIMED_OUT);
    assert_gone(result->out->str);
}

static void test_ends_a_process_that_left_the_group(void)
{
    g_autoptr(ProcessResult) result = run_script("setsid sleep 100 & echo $!; sleep 0.1", (Process){0});
    g_assert_true(process_succeeded(result));
    assert_gone(result->out->str);
}

static void test_stops_a_flood(void)
{
    g_autoptr(ProcessResult) result = run_script("yes", (Process){.output_limit = 100000});
    g_assert_cmpint(result->end, ==, PROCESS_FLOODED);
    g_assert_cmpuint(result->out->len, <, 1000000);
}

static void test_names_a_missing_program(void)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(process_run(&(Process){.argv = ARGV("no-such-compiler")}, &error));
    g_assert_nonnull(strstr(error->message, "cannot find the program 'no-such-compiler'"));
}

static void test_shows_the_first_error_of_many_lines(void)
{
    g_autoptr(ProcessResult) result = run_script("seq 100; echo a.c:1: error: cause; seq 100; false", (Process){0});
    g_autoptr(GError) error = NULL;
    g_assert_false(process_check(result, "building", &error));
    g_assert_true(g_str_has_prefix(error->message, "building failed:\n99\n100\na.c:1: error: cause"));
}

static void test_interrupt_stops_until_cleared(void)
{
    interrupt_install();
    g_autoptr(GError) error = NULL;
    g_assert_null(process_run(&(Process){.argv = ARGV("sh", "-c", "kill -INT $PPID; sleep 100")}, &error));
    g_assert_error(error, HEDDLE_ERROR, HEDDLE_ERROR_INTERRUPTED);
    interrupt_clear();
    g_autoptr(ProcessResult) result = run_script("true", (Process){0});
    g_assert_true(process_succeeded(result));
}

static void test_runs_many_in_order(void)
{
    Process processes[] = {
        {.argv = ARGV("sh", "-c", "sleep 0.1; echo 0")}, {.argv = ARGV("echo", "1")}, {.argv = ARGV("echo", "2")}};
    g_autoptr(GPtrArray) results = process_run_all(processes, G_N_ELEMENTS(processes), NULL);
    for (guint i = 0; i < G_N_ELEMENTS(processes); i++)
        g_assert_cmpint(((ProcessResult *)results->pdata[i])->out->str[0] - '0', ==, (int)i);
}

static void test_reads_the_cpu_quota(void)
{
    g_autofree char *mount = g_dir_make_tmp(NULL, NULL);
    g_autoptr(ProcessResult) made = run_script("mkdir -p a/b old free; echo max 100000 | tee a/b/cpu.max >free/cpu.max;"
                                               "echo 250000 100000 >a/cpu.max;"
                                               "echo 50000 >old/cpu.cfs_quota_us; echo 100000 >old/cpu.cfs_period_us",
                                               (Process){.directory = mount});
    g_assert_cmpfloat(cpus_quota(mount, "/a/b"), ==, 2.5);
    g_assert_cmpfloat(cpus_quota(mount, "/old"), ==, 0.5);
    g_assert_cmpfloat(cpus_quota(mount, "/free"), ==, 0);
    files_remove(mount);
    g_assert_false(g_file_test(mount, G_FILE_TEST_EXISTS));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/process/captures", test_captures_everything);
    g_test_add_func("/process/crash", test_reports_a_crash);
    g_test_add_func("/process/timeout", test_timeout_kills_the_group);
    g_test_add_func("/process/orphan", test_ends_a_process_that_left_the_group);
    g_test_add_func("/process/flood", test_stops_a_flood);
    g_test_add_func("/process/missing", test_names_a_missing_program);
    g_test_add_func("/process/excerpt", test_shows_the_first_error_of_many_lines);
    g_test_add_func("/process/interrupt", test_interrupt_stops_until_cleared);
    g_test_add_func("/process/many", test_runs_many_in_order);
    g_test_add_func("/cpus/quota", test_reads_the_cpu_quota);
    return g_test_run();
}
