// Preloaded into heddle: counts the calls that change a file below $FAULT_ROOT. At call number $FAULT_AT it leaves the
// file $FAULT_MARK, and then kills the process, or, if $FAULT_FULL is set, fails every call that needs space.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fails(const char *path, bool needs_space)
{
    static long count;
    const char *root = getenv("FAULT_ROOT");
    if (strcmp(program_invocation_short_name, "heddle") != 0 || strncmp(path, root, strlen(root)) != 0 ||
        (getenv("FAULT_FULL") && !needs_space) || ++count < atol(getenv("FAULT_AT")))
        return false;
    mknod(getenv("FAULT_MARK"), S_IFREG | S_IRUSR, 0);
    if (!getenv("FAULT_FULL"))
        raise(SIGKILL);
    errno = ENOSPC;
    return true;
}

static const char *path_of(int file)
{
    static char path[PATH_MAX];
    char link[64];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    ssize_t length = readlink(link, path, sizeof path - 1);
    path[length < 0 ? 0 : length] = '\0';
    return path;
}

// SQLite writes a transaction page by page. Of a series to one file, the first two and every eighth are enough.
static const char *path_of_page(int file)
{
    static int last = -1, count;
    count = file == last ? count + 1 : 0;
    last = file;
    return count < 2 || count % 8 == 0 || access(getenv("FAULT_MARK"), F_OK) == 0 ? path_of(file) : "";
}

#define WRAP(type, name, parameters, arguments, path, needs_space)                                                     \
    type name parameters                                                                                               \
    {                                                                                                                  \
        return fails(path, needs_space) ? -1 : ((type(*) parameters)dlsym(RTLD_NEXT, #name))arguments;                 \
    }

WRAP(ssize_t, write, (int file, const void *data, size_t size), (file, data, size), path_of(file), true)
WRAP(ssize_t, pwrite64, (int file, const void *data, size_t size, off64_t at), (file, data, size, at),
     path_of_page(file), true)
WRAP(int, link, (const char *from, const char *to), (from, to), to, true)
WRAP(int, mkdir, (const char *path, mode_t mode), (path, mode), path, true)
WRAP(int, rename, (const char *from, const char *to), (from, to), to, false)
WRAP(int, unlink, (const char *path), (path), path, false)

// Neither fault loses what the kernel has been given, so waiting for the disk would only take time.
int fsync(int file)
{
    return 0;
}

int fdatasync(int file)
{
    return 0;
}
