#include "base/cpus.h"

#include <glib.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/utsname.h>

static char *read_setting(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

// Version 2 keeps "QUOTA PERIOD" in one file and version 1 uses two. No quota is "max" or -1.
static double quota_of_group(const char *directory)
{
    g_autofree char *both = read_setting(directory, "cpu.max");
    g_autofree char *quota = read_setting(directory, "cpu.cfs_quota_us");
    g_autofree char *period = read_setting(directory, "cpu.cfs_period_us");
    g_autofree char *text = g_strjoin(" ", both, quota, period, NULL);
    char *rest = NULL;
    double allowed = g_ascii_strtod(text, &rest);
    double every = g_ascii_strtod(rest, NULL);
    return allowed > 0 && every > 0 ? allowed / every : 0;
}

static double tighter(double a, double b)
{
    return a > 0 && b > 0 ? MIN(a, b) : MAX(a, b);
}

double cpus_quota(const char *mount, const char *group)
{
    g_autofree char *directory = g_build_filename(mount, group, NULL);
    g_autofree char *parent = g_path_get_dirname(group);
    return tighter(quota_of_group(directory), g_str_equal(parent, group) ? 0 : cpus_quota(mount, parent));
}

double cpus_own_quota(void)
{
    g_autofree char *text = read_setting("/proc/self", "cgroup");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    double quota = 0;
    for (GStrv line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); // number:controllers:group
        if (g_strv_length(fields) < 3)
            continue;
        g_autofree char *mount = g_build_filename("/sys/fs/cgroup", fields[1], NULL);
        quota = tighter(quota, cpus_quota(mount, fields[2]));
    }
    return quota;
}

int cpus_available(void)
{
    cpu_set_t mask;
    int cpus = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : (int)g_get_num_processors();
    return MAX(1, (int)floor(tighter(cpus, cpus_own_quota())));
}

double cpus_overload(void)
{
    const double margin = 0.5; // heddle alone can keep every CPU busy
    double load = 0;
    return getloadavg(&load, 1) == 1 && load >= g_get_num_processors() + margin ? load : 0;
}

char *cpus_model(void)
{
    g_autofree char *info = NULL;
    g_autoptr(GRegex) model = g_regex_new("^model name\\s*: (.+)$", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_file_get_contents("/proc/cpuinfo", &info, NULL, NULL) && g_regex_match(model, info, 0, &match))
        return g_match_info_fetch(match, 1);
    struct utsname system;
    return g_strdup(uname(&system) == 0 ? system.machine : "unknown");
}
