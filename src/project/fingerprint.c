// A fingerprint has "places", which say where to look, and "files" and "setting", which say what was found.
#include "project/fingerprint.h"

#include <stdint.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/cpus.h"
#include "base/each.h"
#include "base/files.h"
#include "base/strings.h"
#include "project/places.h"
#include "project/tree.h"

// Up to this size a copied file is known by its contents, so that touching or restoring it changes nothing.
enum { LARGEST_DIGESTED = 4 << 20 };
// A directory that is used in place and has more entries than this is taken to have changed.
enum { MOST_ENTRIES = 50000 };

// Their values differ between two shells of one user, and no build or workload should depend on them.
#define IDLE_VARIABLES                                                                                                 \
    "^(_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|DISPLAY|WINDOWID|STY|GPG_TTY|(TERM|TMUX|SSH_|XDG_SESSION_|DBUS_|VSCODE_)\\w*)" \
    "="

#define OWN_OUTPUT "heddle's own output"
#define TOO_LARGE "too large to check"

typedef struct {
    json_t *files; // path -> what identifies its contents
    const json_t *earlier;
    gint64 start; // 0 when checking
    char *out;
    bool copied;
} Census;

// As in `heddle tune > log`.
static bool is_own_output(const struct stat *status)
{
    struct stat own;
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        if (fstat(stream, &own) == 0 && S_ISREG(own.st_mode) && own.st_dev == status->st_dev &&
            own.st_ino == status->st_ino)
            return true;
    return false;
}

static gint64 microseconds(struct timespec time)
{
    return (gint64)time.tv_sec * G_USEC_PER_SEC + time.tv_nsec / 1000;
}

static char *identify(const Census *census, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return g_strdup("missing");
    if (is_own_output(&status))
        return g_strdup(OWN_OUTPUT);
    if (S_ISDIR(status.st_mode) ? census->copied : !S_ISREG(status.st_mode))
        return g_strdup("no regular file");
    if (census->start && microseconds(status.st_ctim) > census->start)
        return g_strdup("written while heddle ran");
    g_autofree char *digest = census->copied && status.st_size <= LARGEST_DIGESTED ? files_sha256(path, NULL) : NULL;
    if (digest)
        return g_strconcat(digest, status.st_mode & S_IXUSR ? " executable" : "", NULL);
    return g_strdup_printf("inode %ju, %jd bytes, changed at %" G_GINT64_FORMAT, (uintmax_t)status.st_ino,
                           (intmax_t)status.st_size, microseconds(status.st_ctim));
}

static void count_file(Census *census, const char *path)
{
    g_autofree char *key = g_filename_to_uri(path, NULL, NULL); // a path need not be UTF-8
    if (!key || json_object_get(census->files, key))
        return;
    bool was_output = g_strcmp0(json_string_value(json_object_get(census->earlier, key)), OWN_OUTPUT) == 0;
    g_autofree char *identity = was_output ? g_strdup(OWN_OUTPUT) : identify(census, path);
    json_object_set_new(census->files, key, json_string(identity));
}

static bool holds_results(const Census *census, const char *directory)
{
    g_autofree char *patch = g_build_filename(directory, "heddle.patch", NULL);
    g_autofree char *result = g_build_filename(directory, "result.json", NULL);
    return g_str_equal(directory, census->out) ||
           (g_file_test(patch, G_FILE_TEST_EXISTS) && g_file_test(result, G_FILE_TEST_EXISTS));
}

// heddle.ini is left out because it counts through the options that it sets.
static WalkStep count_entry(const char *path, const struct stat *status, void *data)
{
    Census *census = data;
    if (tree_omits(path) || g_str_has_suffix(path, "/heddle.ini") ||
        (S_ISDIR(status->st_mode) && holds_results(census, path)))
        return WALK_SKIP;
    if (!S_ISDIR(status->st_mode))
        count_file(census, path);
    return WALK_ON;
}

static void count_copied(Census *census, const char *path)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        files_walk(path, count_entry, census);
    else
        count_file(census, path);
}

typedef struct {
    const Census *census;
    GChecksum *sum;
    guint entries;
} Summing;

static WalkStep sum_entry(const char *path, const struct stat *status, void *data)
{
    Summing *summing = data;
    if (tree_omits(path) || g_str_equal(path, summing->census->out))
        return WALK_SKIP;
    g_autofree char *identity = S_ISDIR(status->st_mode) ? NULL : identify(summing->census, path);
    g_checksum_update(summing->sum, (const guchar *)path, -1);
    g_checksum_update(summing->sum, (const guchar *)(identity ? identity : "/"), -1);
    return ++summing->entries <= MOST_ENTRIES ? WALK_ON : WALK_STOP;
}

// A directory gets one entry for all that is in it.
static void count_in_place(Census *census, const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
        count_file(census, path);
        return;
    }
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autofree char *key = g_filename_to_uri(path, NULL, NULL);
    bool whole = files_walk(path, sum_entry, &(Summing){census, sum, 0});
    json_object_set_new(census->files, key, json_string(whole ? g_checksum_get_string(sum) : TOO_LARGE));
}

static void count_namesakes(Census *census, const char *start)
{
    g_autoptr(GPtrArray) paths = tree_namesakes(start);
    for (guint i = 0; paths && i < paths->len; i++)
        if (!g_file_test(paths->pdata[i], G_FILE_TEST_IS_DIR) ||
            (g_str_equal(paths->pdata[i], start) && !g_str_equal(start, census->out)))
            count_file(census, paths->pdata[i]);
}

static void count_each(Census *census, const json_t *uris, void (*count)(Census *census, const char *path))
{
    for (size_t i = 0; i < json_array_size(uris); i++) {
        const char *uri = json_string_value(json_array_get(uris, i));
        g_autofree char *path = uri ? g_filename_from_uri(uri, NULL, NULL) : NULL;
        if (path)
            count(census, path);
    }
}

static json_t *count_files(const json_t *places, const Options *options, const json_t *earlier, gint64 start)
{
    g_autofree char *out = g_canonicalize_filename(options->out, options->directory);
    Census census = {.files = json_object(), .earlier = earlier, .start = start, .out = out, .copied = true};
    count_each(&census, json_object_get(places, "copied"), count_copied);
    census.copied = false;
    count_each(&census, json_object_get(places, "sought"), count_namesakes);
    count_each(&census, json_object_get(places, "in_place"), count_in_place);
    count_each(&census, json_object_get(places, "searched"), count_file);
    return census.files;
}

// Only a digest is kept, since variables hold secrets.
static char *digest_environment(void)
{
    g_auto(GStrv) settings = g_get_environ();
    g_autoptr(GPtrArray) kept = strings_new();
    for (GStrv setting = settings; *setting; setting++)
        if (!g_regex_match_simple(IDLE_VARIABLES, *setting, G_REGEX_RAW, 0))
            strings_add(kept, *setting);
    strings_sort(kept);
    g_autofree char *text = g_strjoinv("\n", (GStrv)strings_vector(kept));
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

// The keys are fit to be shown.
static json_t *describe_setting(void)
{
    struct utsname system = {0};
    uname(&system);
    g_autofree char *cpu = cpus_model(), *environment = digest_environment(), *heddle = files_own_executable();
    return json_pack("{s:[s, s], s:[s, i, s, s], s:s}", "heddle", HEDDLE_VERSION, heddle, "the machine", cpu,
                     cpus_available(), system.nodename, system.release, "an environment variable", environment);
}

static json_t *uris_json(GHashTable *paths)
{
    json_t *uris = json_array();
    g_autofree const char **keys = (const char **)g_hash_table_get_keys_as_array(paths, NULL);
    for (const char **path = keys; *path; path++) {
        g_autofree char *uri = g_filename_to_uri(*path, NULL, NULL);
        json_array_append_new(uris, json_string(uri));
    }
    return uris;
}

json_t *fingerprint_take(Project *project, gint64 start, GError **error)
{
    g_autoptr(Places) found = places_find(project, error);
    if (!found)
        return NULL;
    json_t *places =
        json_pack("{s:o, s:o, s:o, s:o}", "copied", uris_json(found->copied), "sought", uris_json(found->sought),
                  "in_place", uris_json(found->in_place), "searched", uris_json(found->searched));
    json_t *files = count_files(places, project_options(project), NULL, start);
    return json_pack("{s:o*, s:o, s:o}", "setting", describe_setting(), "places", places, "files", files);
}

static bool says(const json_t *value, const char *text)
{
    return g_strcmp0(json_string_value(value), text) == 0;
}

// The first key of `first` whose value in `second` is another. heddle's own output is no difference.
static const char *differing_key(const json_t *first, const json_t *second)
{
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)first, key, value)
    {
        if (says(value, TOO_LARGE) || (!json_equal(value, json_object_get(second, key)) && !says(value, OWN_OUTPUT)))
            return key;
    }
    return NULL;
}

char *fingerprint_difference(const json_t *earlier, const Options *options)
{
    json_auto_t *setting = describe_setting();
    const char *key = setting ? differing_key(setting, json_object_get(earlier, "setting")) : "the machine";
    if (key)
        return g_strdup_printf("%s has changed", key);
    const json_t *before = json_object_get(earlier, "files");
    json_auto_t *now = count_files(json_object_get(earlier, "places"), options, before, 0);
    if (json_object_size(now) == 0)
        return g_strdup("the record of the last run is damaged");
    if (!(key = differing_key(before, now)) && !(key = differing_key(now, before)))
        return NULL;
    g_autofree char *path = g_filename_from_uri(key, NULL, NULL);
    const char *name = path ? files_below(options->directory, path) : key;
    const char *verb = !json_object_get(before, key) ? "is new" : json_object_get(now, key) ? "has changed" : "is gone";
    return g_strdup_printf("%s %s", name ? name : path,
                           says(json_object_get(now, key), TOO_LARGE) ? "is " TOO_LARGE : verb);
}
