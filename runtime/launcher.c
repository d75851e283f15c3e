// The launcher: what `heddle install` puts in the program's place. It picks a version, runs it, and leaves feedback.
// It takes no lock and never opens the database, and whenever the store fails it, it becomes the original program.
#include "runtime/launcher_run.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum { STATUS_CANNOT_RUN = 126, MOST_VARIABLES = 16 };

// With less room than this, a probe could fail to write, and some say so on the program's standard error.
#define PROBE_ROOM ((unsigned long)64 << 20)

// Not static, so that the compiler cannot take what it sees here for the values at run time.
LauncherSettings launcher_settings = {.mark = LAUNCHER_MARK};

bool path_print(char *path, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    return length >= 0 && length < PATH_MAX;
}

static int become_original(char **arguments)
{
    const LauncherSettings *settings = &launcher_settings;
    if (settings->features & ~machine_features()) {
        fprintf(stderr, "%s: this CPU lacks instructions that the program's own compiler flags asked for\n",
                settings->name);
        return STATUS_CANNOT_RUN;
    }
    execv(settings->original, arguments);
    fprintf(stderr, "%s: cannot run %s: %s; run heddle install again\n", settings->name, settings->original,
            strerror(errno));
    return STATUS_CANNOT_RUN;
}

// Replaces or adds a variable. `environment` has room for it. The text lasts as long as the launcher.
static bool set_variable(char **environment, const char *name, const char *first, const char *second)
{
    size_t length = strlen(name);
    while (*environment && (strncmp(*environment, name, length) != 0 || (*environment)[length] != '='))
        environment++;
    return asprintf(environment, "%s=%s%s", name, first, second) >= 0;
}

static bool prepare_probes(Run *run, char **environment)
{
    char *rest = NULL, *name = strtok_r(run->variables, " \n", &rest);
    if (!name)
        return true;
    struct statvfs space;
    if (statvfs(run->folder, &space) != 0 || space.f_bavail * space.f_frsize < PROBE_ROOM ||
        !path_print(run->files, "%s/spool/%s.files", run->settings->home, run->id) || mkdir(run->files, S_IRWXU) != 0)
        return false;
    for (int count = 0; name && count < MOST_VARIABLES; count++, name = strtok_r(NULL, " \n", &rest)) {
        char *suffix = strchrnul(name, '=');
        if (*suffix)
            *suffix++ = '\0';
        if (!set_variable(environment, name, run->files, suffix))
            return false;
    }
    return true;
}

// The program reaches the sampler and its memory through /proc, so it inherits no file, and LD_PRELOAD holds no space.
// Gives the two files, which must stay open; without them the run goes unsampled.
static bool prepare_samples(Run *run, char **environment, int files[2])
{
    char library[PATH_MAX], memory[PATH_MAX];
    const char *others = getenv("LD_PRELOAD");
    struct rlimit size;
    if (!run->sampled || getrlimit(RLIMIT_FSIZE, &size) != 0 || size.rlim_cur < sizeof(Samples) ||
        (files[0] = open(run->settings->sampler, O_RDONLY | O_CLOEXEC)) < 0 ||
        (files[1] = memfd_create("samples", MFD_CLOEXEC)) < 0 || ftruncate(files[1], sizeof(Samples)) != 0)
        return true;
    path_print(library, ":/proc/%d/fd/%d", getpid(), files[0]);
    path_print(memory, "/proc/%d/fd/%d", getpid(), files[1]);
    void *samples = mmap(NULL, sizeof(Samples), PROT_READ, MAP_SHARED, files[1], 0);
    if (samples == MAP_FAILED || access(memory, W_OK) != 0)
        return true;
    run->samples = samples;
    return set_variable(environment, SAMPLES_VARIABLE, memory, "") &&
           set_variable(environment, "LD_PRELOAD", others ? others : "", others ? library : library + 1);
}

static bool launch(Run *run)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char executable[PATH_MAX];
    int files[2] = {-1, -1};
    char **environment = calloc(count + MOST_VARIABLES + 3, sizeof *environment);
    if (!environment)
        return false;
    memcpy((void *)environment, (void *)environ, count * sizeof *environment);
    record_begin(run);
    bool ran = path_print(executable, "%s/%s", run->folder, run->settings->name) && prepare_probes(run, environment) &&
               prepare_samples(run, environment, files) &&
               supervise(run, executable, environment, files, run->samples ? 2 : 0);
    free((void *)environment);
    return ran;
}

// All that a launcher does before it has been given a program. It lets heddle ask about a cluster's node.
static int describe_machine(void)
{
    char type[MACHINE_TYPE_SIZE];
    machine_type(type);
    printf("%s %" PRIx64 "\n", type, machine_features());
    return EXIT_SUCCESS;
}

int main(int count, char **arguments)
{
    (void)count;
    static Run run;
    run.settings = &launcher_settings;
    run.arguments = arguments;
    if (!*launcher_settings.name)
        return describe_machine();
    const char *bypass = getenv("HEDDLE_ORIGINAL");
    if ((bypass && *bypass) || getrandom(run.random, sizeof run.random, GRND_NONBLOCK) != sizeof run.random)
        return become_original(arguments);
    snprintf(run.id, sizeof run.id, "%016" PRIx64 "%016" PRIx64, run.random[0], run.random[1]);
    launcher_user(run.user);
    machine_type(run.machine);
    if (!route_choose(&run) || !launch(&run)) {
        rmdir(run.files);
        return become_original(arguments);
    }
    if (run.crashed && run.version != 0)
        route_note_crash(&run);
    record_end(&run);
    supervise_end(&run);
}
