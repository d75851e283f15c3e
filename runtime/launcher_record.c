// Writes a run's feedback, in the format that src/store/runs.h gives. Nothing here may fail the run.
#include "runtime/launcher_run.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

enum {
    MOST_FILES_SIZED = 64,       // among the arguments
    MOST_PROBE_BYTES = 2 << 20,  // in one record
    MOST_REPLAY_BYTES = 1 << 16, // of arguments
    MOST_SPOOLED = 20000,
    COUNTING_ODDS = 1024, // one run in so many counts the spool
};

static void add_size(Run *run, const struct stat *status)
{
    if (!S_ISREG(status->st_mode))
        return;
    run->input = hash_bytes(run->input, &status->st_size, sizeof status->st_size);
    run->input_bytes += (uint64_t)status->st_size;
}

static void add_text(Run *run, const char *text)
{
    run->input = hash_bytes(run->input, text, strlen(text) + 1);
}

// Runs with the same arguments, sizes of files and thread setting are taken to do the same work.
static void digest_input(Run *run)
{
    struct stat status;
    const char *threads = getenv("OMP_NUM_THREADS");
    run->input = HASH_START;
    add_text(run, run->edition);
    add_text(run, threads ? threads : "");
    for (int i = 1; run->arguments[0] && run->arguments[i]; i++) {
        const char *argument = run->arguments[i], *equals = strchr(argument, '=');
        add_text(run, argument);
        if (i <= MOST_FILES_SIZED && (stat(argument, &status) == 0 || (equals && stat(equals + 1, &status) == 0)))
            add_size(run, &status);
    }
    if (fstat(STDIN_FILENO, &status) != 0)
        return;
    add_size(run, &status);
    if (run->replay && S_ISREG(status.st_mode) && readlink("/proc/self/fd/0", run->input_file, PATH_MAX - 1) < 0)
        *run->input_file = '\0';
}

void record_begin(Run *run)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    run->started = (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
    getloadavg(&run->load, 1);
    digest_input(run);
    if (run->replay && !getcwd(run->directory, sizeof run->directory))
        run->replay = false;
}

static void put_base64(FILE *out, const void *data, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const unsigned char *bytes = data;
    putc('"', out);
    for (size_t i = 0; i < size; i += 3) {
        unsigned group = 0;
        for (size_t k = i; k < i + 3; k++)
            group = group << 8 | (k < size ? bytes[k] : 0);
        for (size_t k = 0; k < 4; k++)
            putc(i + k <= size ? digits[group >> (18 - 6 * k) & 63] : '=', out);
    }
    putc('"', out);
}

// For names that are only ever shown.
static void put_name(FILE *out, const char *name)
{
    putc('"', out);
    for (; *name; name++)
        putc(*name < ' ' || *name > '~' || *name == '"' || *name == '\\' ? '_' : *name, out);
    putc('"', out);
}

static void put_samples(FILE *out, const Samples *samples)
{
    fprintf(out, ",\"samples\":[[0,%" PRIu32 "]", samples->outside);
    for (const SampleSlot *slot = samples->slots; slot < samples->slots + SAMPLES_SLOTS; slot++)
        if (slot->count)
            fprintf(out, ",[%" PRIu32 ",%" PRIu32 "]", slot->address, slot->count);
    putc(']', out);
}

static void put_replay(FILE *out, const Run *run)
{
    size_t size = 0;
    for (char **argument = run->arguments; *argument; argument++)
        size += strlen(*argument) + 1;
    if (size == 0 || size > MOST_REPLAY_BYTES)
        return;
    fputs(",\"replay\":{\"directory\":", out);
    put_base64(out, run->directory, strlen(run->directory));
    fputs(",\"stdin\":", out);
    put_base64(out, run->input_file, strlen(run->input_file));
    fputs(",\"arguments\":[", out);
    for (int i = 1; run->arguments[i]; i++) {
        fputs(i > 1 ? "," : "", out);
        put_base64(out, run->arguments[i], strlen(run->arguments[i]));
    }
    fputs("]}", out);
}

// A file that does not fit is left out whole.
static void put_files(FILE *out, DIR *directory)
{
    static char contents[MOST_PROBE_BYTES];
    size_t room = sizeof contents;
    const char *separator = "";
    fputs(",\"files\":{", out);
    for (const struct dirent *entry; (entry = readdir(directory));) {
        int file = openat(dirfd(directory), entry->d_name, O_RDONLY | O_NONBLOCK);
        if (file < 0)
            continue;
        ssize_t size = read(file, contents, room);
        close(file);
        if (size <= 0 || (size_t)size == room)
            continue;
        room -= (size_t)size;
        fputs(separator, out);
        put_name(out, entry->d_name);
        putc(':', out);
        put_base64(out, contents, (size_t)size);
        separator = ",";
    }
    putc('}', out);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

static void put_record(FILE *out, const Run *run, DIR *files)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    bool exited = WIFEXITED(run->status);
    fprintf(out, "{\"format\":1,\"id\":\"%s\",\"program\":\"%s\",\"edition\":\"%s\",\"version\":%ld", run->id,
            run->settings->name, run->edition, run->version);
    fprintf(out, ",\"started\":%.6f,\"seconds\":%.6f,\"cpu_seconds\":%.6f,\"end\":\"%s\",\"status\":%d", run->started,
            run->seconds, seconds_of(run->usage.ru_utime) + seconds_of(run->usage.ru_stime),
            exited         ? "exit"
            : run->crashed ? "crash"
                           : "signal",
            exited ? WEXITSTATUS(run->status) : WTERMSIG(run->status));
    fprintf(out, ",\"input\":\"%016" PRIx64 "\",\"input_bytes\":%" PRIu64, run->input, run->input_bytes);
    fprintf(out, ",\"user\":\"%s\",\"machine\":\"%s\",\"load\":%.2f,\"host\":", run->user, run->machine, run->load);
    put_name(out, host);
    if (run->samples)
        put_samples(out, run->samples);
    if (run->replay)
        put_replay(out, run);
    if (files)
        put_files(out, files);
    fputs("}\n", out);
}

// Counting is slow, so a few runs do it for all.
static bool spool_has_room(const Run *run)
{
    char spool[PATH_MAX], mark[PATH_MAX];
    if (!path_print(spool, "%s/spool", run->settings->home) || !path_print(mark, "%s/" SPOOL_FULL, spool))
        return false;
    DIR *directory = run->random[0] % COUNTING_ODDS == 0 ? opendir(spool) : NULL;
    if (directory) {
        int count = 0;
        while (count <= MOST_SPOOLED && readdir(directory))
            count++;
        closedir(directory);
        if (count > MOST_SPOOLED)
            mknod(mark, S_IFREG | S_IRUSR | S_IWUSR, 0);
        else
            unlink(mark);
    }
    return run->crashed || access(mark, F_OK) != 0;
}

static void spool(const Run *run, DIR *files)
{
    char draft[PATH_MAX], path[PATH_MAX];
    if (!spool_has_room(run) || !path_print(draft, "%s/spool/%s.draft", run->settings->home, run->id) ||
        !path_print(path, "%s/spool/%s.json", run->settings->home, run->id))
        return;
    umask(S_IRWXG | S_IRWXO);
    FILE *out = fopen(draft, "wx");
    if (!out)
        return;
    put_record(out, run, files);
    bool whole = !ferror(out);
    if (fclose(out) != 0 || !whole || rename(draft, path) != 0)
        unlink(draft);
}

void record_end(const Run *run)
{
    DIR *files = *run->files ? opendir(run->files) : NULL;
    spool(run, files);
    if (!files)
        return;
    rewinddir(files);
    for (const struct dirent *entry; (entry = readdir(files));)
        unlinkat(dirfd(files), entry->d_name, 0);
    closedir(files);
    rmdir(run->files);
}
