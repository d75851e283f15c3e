// Jobs that are lost in each of Slurm's ways, on the private cluster of `scripts/slurm-demo --nodes 2`. The work itself
// brings each fault about, so it always strikes in the middle of a run.
#include "base/each.h"
#include "base/strings.h"
#include "trial/certify.h"
#include "trial/contest.h"
#include "trial_fixture.h"

#define CANCEL "scancel $SLURM_JOB_ID"
#define HOOKED "if (system(\"sh \\\"$STATE/hook\\\"\")) return 1; "
#define ANSWER "puts(\"sum 42\");"

static char *state; // a directory: `hook` is a script, and `runs` has a line for each time it ran

static char *state_path(const char *name)
{
    return g_build_filename(state, name, NULL);
}

static char *read_state(const char *name)
{
    g_autofree char *path = state_path(name);
    char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

// The job of each run since `arm`.
static GPtrArray *runs(void)
{
    g_autofree char *text = read_state("runs");
    return strings_matches("[0-9]+", text);
}

// From now on, the runs whose numbers match the shell pattern `when` do `fault`, and wait to be ended.
static void arm(const char *when, const char *fault)
{
    g_autofree char *hook = state_path("hook");
    g_autofree char *runs_path = state_path("runs");
    g_autofree char *script = g_strdup_printf("echo $SLURM_JOB_ID >> \"$STATE/runs\"\n"
                                              "case $(wc -l < \"$STATE/runs\") in %s) %s; sleep 200;; esac\n",
                                              when, fault);
    g_assert_true(files_write(hook, script, -1, NULL) && files_write(runs_path, "", 0, NULL));
}

static Executor *open_cluster(void)
{
    g_autoptr(GError) error = NULL;
    Executor *executor = executor_slurm(&(SlurmSettings){.time_limit = "5", .jobs = 1}, state, &error);
    g_assert_no_error(error);
    return executor;
}

static bool count_reset(void *data, G_GNUC_UNUSED GError **error)
{
    ++*(guint *)data;
    return true;
}

static ProcessResult *run_hook(Executor *executor, Batch batch, GError **error)
{
    batch.processes = &(Process){.argv = ARGV("sh", "-c", ". \"$STATE/hook\"; echo $SLURM_JOB_ID")};
    batch.count = 1;
    batch.scratch = state;
    return executor_run_one(executor, &batch, error);
}

static void assert_queue_is_empty(void)
{
    g_autoptr(ProcessResult) queue = process_run_checked(
        &(Process){.argv = ARGV("squeue", "--noheader", "--states=pending,running,suspended")}, "squeue", NULL);
    g_assert_cmpstr(queue->out->str, ==, "");
}

typedef struct {
    const char *name, *fault, *fate;
} Loss;

// Slurm looks at time limits every 30 s, so that one comes last.
static const Loss losses[] = {
    {"cancelled", CANCEL, "was cancelled"},
    {"requeued", "scontrol update job $SLURM_JOB_ID Requeue=1; scontrol requeue $SLURM_JOB_ID", "was requeued"},
    {"killed", "kill -KILL $PPID $$", "ended as FAILED"},
    {"continued", "kill -CONT $PPID; exit 0", "was suspended or signalled"},
    {"node-down", "scontrol update NodeName=$SLURMD_NODENAME State=DOWN Reason=test", "ended as NODE_FAIL"},
    {"timed-out", "scontrol update job $SLURM_JOB_ID EndTime=now+1", "reached its time limit"},
};

// The error says how the job was lost when its work cannot start again.
static void test_loss(const void *data)
{
    const Loss *loss = data;
    Executor *executor = open_cluster();
    g_autoptr(GError) error = NULL;
    arm("1", loss->fault);
    g_assert_null(run_hook(executor, (Batch){.once = true}, &error));
    assert_contains(error->message, loss->fate);
    executor_release(executor);
    g_autoptr(GPtrArray) jobs = runs();
    g_assert_cmpuint(jobs->len, ==, 1);
    assert_queue_is_empty();
}

static void test_retry(void)
{
    Executor *executor = open_cluster();
    guint resets = 0, allocation = executor_allocation(executor);
    arm("1", losses[1].fault);
    g_autoptr(ProcessResult) result = run_hook(executor, (Batch){.reset = count_reset, .data = &resets}, NULL);
    g_autoptr(GPtrArray) jobs = runs();
    g_assert_cmpuint(jobs->len, ==, 2);
    g_assert_cmpstr(jobs->pdata[0], !=, jobs->pdata[1]);
    g_assert_cmpstr(g_strchomp(result->out->str), ==, jobs->pdata[1]);
    g_assert_cmpuint(resets, ==, 1);
    g_assert_cmpuint(executor_allocation(executor), !=, allocation);

    g_autoptr(GError) error = NULL;
    arm("*", CANCEL);
    g_assert_null(run_hook(executor, (Batch){0}, &error));
    assert_contains(error->message, "was cancelled, the third that was lost in a row");
    executor_release(executor);
    assert_queue_is_empty();
}

static Fixture *cluster_fixture(const char *body, const char *jobs)
{
    arm("0", ":");
    Fixture *fixture = fixture_new(body, ARGV("executor", "slurm", "scratch", state, "jobs", jobs, "goal", "0.7"));
    g_assert_no_error(fixture->error);
    return fixture;
}

static Guarantee *certify(Fixture *fixture)
{
    CertifyRequest request = {.complete = true, .plan = 1};
    Guarantee *guarantee = certify_run(fixture->reference, project_original(fixture->project), &request, NULL);
    g_assert_true(guarantee && guarantee->accepted);
    return guarantee;
}

static void test_judging(void)
{
    // It appends to a file, so a run that found what a lost one left behind would differ.
    g_autoptr(Fixture) fixture =
        cluster_fixture("FILE *f = fopen(\"log\", \"a\"); fputs(\"x\", f); fclose(f);" HOOKED ANSWER, "1");
    arm("3", CANCEL);
    g_autoptr(Guarantee) guarantee = certify(fixture);
    g_autoptr(GPtrArray) started = runs();
    g_assert_cmpuint(started->len, ==, guarantee->runs + 1);

    const Build *builds[] = {project_original(fixture->project), project_original(fixture->project)};
    arm("2", CANCEL);
    ContestRules rules = {.least_rounds = 1, .most_rounds = 1};
    g_autoptr(GPtrArray) entrants = contest_run(fixture->reference, builds, 2, &rules, NULL);
    EACH (const Entrant, entrant, entrants)
        g_assert_cmpuint(entrant->seconds->len, ==, 1);
    // One run, the lost one, its retry, and then the whole round again in the new job.
    g_autoptr(GPtrArray) jobs = runs();
    g_assert_cmpuint(jobs->len, ==, 5);
    g_assert_cmpstr(jobs->pdata[0], !=, jobs->pdata[3]);
    g_assert_cmpstr(jobs->pdata[3], ==, jobs->pdata[4]);
}

static guint jobs_of_guarantee(const char *body)
{
    g_autoptr(Fixture) fixture = cluster_fixture(body, "2");
    while (executor_width(project_executor(fixture->project), 2) < 2)
        g_usleep(G_USEC_PER_SEC / 20);
    arm("0", ":");
    g_autoptr(Guarantee) guarantee = certify(fixture);
    g_autoptr(GPtrArray) jobs = runs();
    g_assert_cmpuint(jobs->len, ==, guarantee->runs + 1); // one tries the original in another copy
    g_autoptr(GHashTable) distinct = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (char, job, jobs)
        g_hash_table_add(distinct, job);
    return g_hash_table_size(distinct);
}

static void test_several_nodes(void)
{
    g_assert_cmpuint(jobs_of_guarantee(HOOKED ANSWER), ==, 2);
    g_assert_cmpuint(jobs_of_guarantee(HOOKED "char here[4096]; puts(getcwd(here, sizeof here));"), ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    const char *configuration = g_getenv("SLURM_CONF");
    if (!configuration || !g_str_has_prefix(configuration, "/tmp/heddle-slurm-"))
        g_error("this test takes nodes down, so it runs only under scripts/slurm-demo");
    state = files_make_temporary(g_get_tmp_dir(), NULL);
    g_setenv("STATE", state, TRUE);
    g_test_add_func("/slurm/several-nodes", test_several_nodes);
    g_test_add_func("/slurm/retry", test_retry);
    g_test_add_func("/slurm/judging", test_judging);
    for (size_t i = 0; i < G_N_ELEMENTS(losses); i++) {
        g_autofree char *name = g_strconcat("/slurm/loss/", losses[i].name, NULL);
        g_test_add_data_func(name, &losses[i], test_loss);
    }
    int status = g_test_run();
    files_remove(state);
    g_free(state);
    return status;
}
