// Runs other programs. Each gets a process group of its own, and nothing in that group outlives the call.
#pragma once

#include <glib.h>
#include <stdbool.h>

// An argument vector written in place: ARGV("diff", "-u", a, b).
#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

#define PROCESS_OUTPUT_LIMIT ((size_t)256 << 20)

// What to run. Everything is borrowed, and only `argv` is required.
typedef struct {
    const char *const *argv;        // a bare argv[0] is looked up on heddle's PATH
    const char *directory;          // NULL: the current one
    const char *const *environment; // changes to heddle's own: "NAME=value" sets, "NAME" unsets
    const char *input;              // the file on standard input; NULL: empty input
    double timeout;                 // seconds; 0: none
    size_t output_limit;            // bytes on both streams together; 0: PROCESS_OUTPUT_LIMIT
    size_t file_limit;              // bytes in any one file that it writes, on pain of SIGXFSZ; 0: none
} Process;

typedef enum { PROCESS_EXITED, PROCESS_SIGNALLED, PROCESS_TIMED_OUT, PROCESS_FLOODED } ProcessEnd;

typedef struct {
    ProcessEnd end;
    int status;   // the exit status, or the signal's number
    GString *out; // may hold NUL bytes
    GString *err;
    double wall_seconds;
    double cpu_seconds; // user and system, with the children that it waited for
    size_t peak_bytes;  // resident memory; Linux never reports less than heddle's own
} ProcessResult;

void process_result_free(ProcessResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcessResult, process_result_free)

// Whether it exited with status 0.
bool process_succeeded(const ProcessResult *result);

// How it ended, as a predicate: "exited with status 3", "was killed by signal 11 (Segmentation fault)".
char *process_describe_end(const ProcessResult *result);

// Runs one process to its end, whatever that is. Fails only if it cannot start, or with HEDDLE_ERROR_INTERRUPTED
// while interrupt_requested().
ProcessResult *process_run(const Process *process, GError **error);

// Runs `count` processes, as many at a time as there are CPUs. Returns their ProcessResults in the same order.
GPtrArray *process_run_all(const Process *processes, size_t count, GError **error);

// Passes if the process succeeded. Otherwise the error reads "<what> failed:", then what it printed.
bool process_check(const ProcessResult *result, const char *what, GError **error);

// process_run, then process_check.
ProcessResult *process_run_checked(const Process *process, const char *what, GError **error);
