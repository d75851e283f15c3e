#include "project/health.h"
#include "trial_fixture.h"

enum { QUOTA, CPUS, LOAD };

static void assert_finding(unsigned cpus, double quota, double load, guint which, const char *advice)
{
    g_autoptr(GPtrArray) findings = health_findings_new();
    health_judge_cpus(findings, cpus, quota, load);
    const Finding *finding = findings->pdata[which];
    g_assert_cmpint(finding->state, ==, advice ? HEALTH_WARNING : HEALTH_OK);
    if (advice)
        assert_contains(finding->advice, advice);
}

static void test_cpus(void)
{
    assert_finding(8, 0, 0, QUOTA, NULL);
    assert_finding(8, 16, 0, QUOTA, NULL);
    assert_finding(2, 2.5, 0, QUOTA, "docker --cpus");
    assert_finding(2, 2.5, 0, CPUS, NULL);
    assert_finding(1, 0.5, 0, CPUS, "Raise the quota");
    assert_finding(1, 0, 0, CPUS, "affinity mask");
    assert_finding(8, 0, 3.9, LOAD, NULL);
    assert_finding(8, 0, 4, LOAD, "idle");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/health/cpus", test_cpus);
    return g_test_run();
}
