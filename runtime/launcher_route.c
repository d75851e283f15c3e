// Reads the route, whose format runtime/launcher.h gives.
#include "runtime/launcher_run.h"

#include <sys/stat.h>

// Makes an empty file, unless there is one.
static bool claim(const char *path)
{
    return mknod(path, S_IFREG | S_IRUSR | S_IWUSR, 0) == 0;
}

static bool take_ticket(const Run *run, long tickets)
{
    char path[PATH_MAX];
    for (long ticket = 0; ticket < tickets; ticket++)
        if (path_print(path, "%s/.ticket%ld", run->folder, ticket) && claim(path))
            return true;
    return tickets == 0;
}

// A fresh number in [0, 1).
static double draw(Run *run)
{
    run->random[2] = run->random[2] * UINT64_C(6364136223846793005) + 1;
    return (double)(run->random[2] >> 11) * 0x1p-53;
}

static bool matches(const char *pattern, const char *name)
{
    return strcmp(pattern, "*") == 0 || strcmp(pattern, name) == 0;
}

static bool try_line(Run *run, char *line)
{
    enum { NUMBER, MACHINE, USER, FEATURES, SHARE, TICKETS, SAMPLED, WORDS };
    char *words[WORDS], *rest = NULL, crashed[PATH_MAX];
    for (int i = 0; i < WORDS; i++)
        if (!(words[i] = strtok_r(i ? NULL : line, " \n", &rest)))
            return false;
    run->version = strtol(words[NUMBER], NULL, 10);
    run->sampled = *words[SAMPLED] == '1';
    snprintf(run->variables, sizeof run->variables, "%s", rest);
    return matches(words[MACHINE], run->machine) && matches(words[USER], run->user) &&
           !(strtoull(words[FEATURES], NULL, 16) & ~machine_features()) && draw(run) < strtod(words[SHARE], NULL) &&
           path_print(run->folder, "%s/programs/%s/%s/%ld", run->settings->home, run->settings->name, run->edition,
                      run->version) &&
           path_print(crashed, "%s/" ROUTE_CRASHED, run->folder) && access(crashed, F_OK) != 0 &&
           take_ticket(run, strtol(words[TICKETS], NULL, 10));
}

bool route_choose(Run *run)
{
    char path[PATH_MAX], line[ROUTE_LINE_SIZE], replay = 0;
    FILE *route =
        path_print(path, "%s/programs/%s/route", run->settings->home, run->settings->name) ? fopen(path, "re") : NULL;
    if (!route)
        return false;
    // Root can read anyone's store, and must neither run what is in it nor leave files there.
    struct stat status;
    bool usable = fstat(fileno(route), &status) == 0 && status.st_uid == geteuid() && fgets(line, sizeof line, route) &&
                  sscanf(line, ROUTE_HEADER " %64[0-9a-f] %c", run->edition, &replay) == 2;
    bool chosen = false;
    while (usable && !chosen && fgets(line, sizeof line, route))
        chosen = try_line(run, line);
    fclose(route);
    run->replay = replay == '1';
    return chosen;
}

void route_note_crash(const Run *run)
{
    char path[PATH_MAX];
    if (path_print(path, "%s/" ROUTE_CRASHED, run->folder))
        claim(path);
}
