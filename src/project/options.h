// The user's settings. One table serves the command line, heddle.ini, --help and the copy kept in result.json.
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

// The commands that take options, as bits, so that an option can name several.
typedef enum {
    FOR_SCAN = 1 << 0,
    FOR_TUNE = 1 << 1,
    FOR_VERIFY = 1 << 2,
    FOR_APPLY = 1 << 3,
    FOR_DOCTOR = 1 << 4,
    FOR_INSTALL = 1 << 8, // also takes those of tune, but for --out
    FOR_IMPROVE = 1 << 9,
    FOR_STATUS = 1 << 10, // rollback and uninstall too
} OptionScope;

// Lists hold strings and are never NULL. A string without a default is NULL when it was not given.
// Values are checked for form and range when they are read.
typedef struct {
    char *directory; // absolute: where heddle was started, and what relative paths refer to
    gint64 date;     // for __DATE__ and __TIME__, in seconds since 1970; 0: now

    GPtrArray *sources;
    char *cc;
    char *cflags; // "-O2"
    char *libs;   // "-lm"
    char *build;
    char *trace_build;

    GPtrArray *args;
    GPtrArray *run;
    GPtrArray *trace_run;
    char *input;    // --stdin
    double timeout; // for one run of the original, in seconds; 600

    double tolerance;     // 1e-9
    double abs_tolerance; // 0
    double distortion;    // negative when not given
    GPtrArray *select;    // valid regular expressions
    GPtrArray *ignore;
    char *check;

    int threads;   // the CPUs available here; project_threads has the count to use
    double budget; // seconds; 0: scale it to the workloads
    char *out;     // "heddle-out"

    char *executor; // "local" or "slurm"
    char *scratch;
    char *partition, *account, *constraint, *time_limit;
    int jobs; // 4

    char *guarantee;   // "exact", "hoeffding" or "wald"
    double goal;       // 0.95
    double confidence; // 0.95
    double epsilon;    // 0 when not given

    char *evidence;    // a level's name; "tested"
    GPtrArray *assume; // FILE:LINE
    GPtrArray *force;  // FILE:LINE=MOVE
    GPtrArray *skip;   // FILE:LINE
    GPtrArray *only;   // FILE:LINE
    char *counts;      // a file of speculation's counts
    char *with;        // sequential moves, with commas between
    bool allow_races;
    bool reproducible;
    bool runtime_schedule;

    char *name; // of an installed program
    char *prefix;
    char *policy; // "act" or "wait"
    double share; // 0.5
    double space; // MiB; 1024
    int steps;    // 4
    bool replay;
    bool every; // --every

    bool all;
    bool static_only; // --static
    bool annotate;
    bool sarif;
    bool trace_all;
    bool json;
    bool fresh;
    bool rebuild;
    bool reverse;
    bool help;

    json_t *given;  // private: option name -> the values that the user gave
    json_t *stated; // private: those that came from the command line
} Options;

// The defaults, in the current directory.
Options *options_new(void);
void options_free(Options *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Options, options_free)

// Sets the option `name` (no dashes; "source" for a source file), or adds to it if it is a list. A flag takes "true".
bool options_set(Options *options, const char *name, const char *value, GError **error);

// Whether the user gave the option `name`, on the command line or in heddle.ini.
bool options_given(const Options *options, const char *name);

// The same for the command line alone.
bool options_stated(const Options *options, const char *name);

// Reads the arguments that follow a command's name, then heddle.ini for what they leave unsaid.
// Fails with HEDDLE_ERROR_USAGE.
Options *options_parse(OptionScope command, const char *const *arguments, GError **error);

// The lines of --help that list a command's options.
char *options_help(OptionScope command);

// The directory and every option given, as an object for result.json.
json_t *options_to_json(const Options *options);

// The inverse. What `overrides` (may be NULL) got on its command line replaces the saved value of the same option.
Options *options_from_json(const json_t *json, const Options *overrides, GError **error);
