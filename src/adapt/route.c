#include "adapt/route.h"

#include "base/each.h"
#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"
#include "model/distillation.h"
#include "runtime/launcher.h"
#include "search/probing.h"
#include "store/objects.h"

#include <errno.h>
#include <link.h>

typedef struct {
    const Life *life;
    GString *text;
    GPtrArray *folders; // of the versions that it names
} Route;

static char *program_folder(const Store *store, const char *name)
{
    return g_build_filename(store_home(store), "programs", name, NULL);
}

static char *version_folder(const Life *life, const StoredVersion *version)
{
    g_autofree char *folder = program_folder(life->store, life->program->name);
    return g_strdup_printf("%s/%s/%" G_GINT64_FORMAT, folder, life->program->edition, version->number);
}

double route_suspended(const Life *life, const StoredVersion *version)
{
    g_autofree char *folder = version_folder(life, version);
    g_autofree char *mark = g_build_filename(folder, ROUTE_CRASHED, NULL);
    struct stat status;
    return stat(mark, &status) == 0 ? (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec * 1e-9 : 0;
}

// The sampler needs glibc's dynamic loader for its own word size, and AddressSanitizer refuses to start after it.
static bool can_sample(const char *executable)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(executable, FALSE, NULL);
    size_t size = file ? g_mapped_file_get_length(file) : 0;
    if (size < sizeof(ElfW(Ehdr)))
        return false;
    const char *bytes = g_mapped_file_get_contents(file);
    const ElfW(Ehdr) *header = (const void *)bytes;
    // The loader's name follows the program headers, and only if there is one.
    return header->e_phentsize == sizeof(ElfW(Phdr)) &&
           memmem(bytes, MIN(size, 4096), "/ld-linux", strlen("/ld-linux")) &&
           !memmem(bytes, size, "asan.so", strlen("asan.so"));
}

static bool is_artifact(const char *executable, const char *object, const StoredVersion *version)
{
    struct stat ours, stored;
    if (stat(executable, &ours) == 0 && stat(object, &stored) == 0 && ours.st_dev == stored.st_dev &&
        ours.st_ino == stored.st_ino)
        return true;
    g_autofree char *sha256 = files_sha256(executable, NULL);
    return g_strcmp0(sha256, version->artifact) == 0;
}

// The executable has the program's name, so that ps and top show that.
static bool stock_folder(const Life *life, const StoredVersion *version, const char *folder, GError **error)
{
    g_autofree char *object = object_path(life->store, version->artifact);
    g_autofree char *executable = g_build_filename(folder, life->program->name, NULL);
    g_autofree char *mark = g_build_filename(folder, ROUTE_CRASHED, NULL);
    // A site that got the program a second time numbers its versions anew.
    if (g_file_test(executable, G_FILE_TEST_EXISTS) && !is_artifact(executable, object, version))
        files_remove(folder);
    if (route_suspended(life, version) < version->changed)
        unlink(mark); // its crash has been judged since
    return files_make_directory(folder, error) &&
           (link(object, executable) == 0 || errno == EEXIST || object_copy(object, executable, S_IRWXU, error));
}

static const char *variables_of(const StoredVersion *version)
{
    if (version->state == VERSION_PROBE)
        return " " PROBING_VARIABLE "=/" FEEDBACK_READINGS;
    g_autoptr(Plan) plan = version_plan(version, NULL);
    return plan && plan_speculates(plan) ? " " DISTILLATION_LOG "=/" FEEDBACK_TRAPS : "";
}

static bool add_line(Route *route, const StoredVersion *version, const char *machine, const char *user, GError **error)
{
    const Life *life = route->life;
    if (!version->artifact || object_size(life->store, version->artifact) < 0)
        return true;
    char *folder = version_folder(life, version);
    g_ptr_array_add(route->folders, folder);
    g_autofree char *object = object_path(life->store, version->artifact);
    bool probe = version->state == VERSION_PROBE;
    char share[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_dtostr(share, sizeof share, probe || version->state == VERSION_CANARY ? life->program->share : 1);
    g_string_append_printf(route->text, "%" G_GINT64_FORMAT " %s %s %" G_GINT64_MODIFIER "x %s %d %d%s\n",
                           version->number, machine ? machine : "*", user ? user : "*", version->features, share,
                           probe ? PROBE_TICKETS : 0, !probe && can_sample(object), variables_of(version));
    return stock_folder(life, version, folder, error);
}

// The lines for `user` (NULL: everyone) on a machine type. The ancestors follow, to take over after a crash.
static bool add_lines(Route *route, const char *machine, const char *user, GError **error)
{
    static const VersionState order[] = {VERSION_PROBE, VERSION_CANARY, VERSION_CURRENT};
    const StoredVersion *last = NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(order); i++) {
        EACH (const StoredVersion, version, route->life->versions) {
            if (version->state != order[i] || g_strcmp0(version->machine, machine) || g_strcmp0(version->user, user))
                continue;
            if (!add_line(route, version, machine, user, error))
                return false;
            last = version->state == VERSION_PROBE ? last : version;
        }
    }
    while (last && last->number != 0)
        if (!add_line(route, last = life_ancestor(route->life, last), machine, user, error))
            return false;
    return true;
}

// Users' own lines come before everyone's.
static bool add_all_lines(Route *route, GError **error)
{
    g_autoptr(GHashTable) done = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int for_everyone = 0; for_everyone < 2; for_everyone++)
        EACH (const StoredVersion, version, route->life->versions)
            if (version->machine && (version->user == NULL) == for_everyone &&
                g_hash_table_add(done, g_strjoin(" ", version->machine, version->user, NULL)) &&
                !add_lines(route, version->machine, version->user, error))
                return false;
    return add_line(route, life_version(route->life, 0), NULL, NULL, error);
}

static WalkStep remove_if_unused(const char *path, const struct stat *status G_GNUC_UNUSED, void *data)
{
    const GPtrArray *needed = data;
    EACH (const char, kept, needed)
        if (files_below(path, kept))
            return g_str_equal(path, kept) ? WALK_SKIP : WALK_ON;
    files_remove(path);
    return WALK_SKIP;
}

bool route_publish(const Life *life, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) needed = strings_new();
    g_autofree char *folder = program_folder(life->store, life->program->name);
    g_autofree char *path = g_build_filename(folder, "route", NULL);
    g_string_printf(text, ROUTE_HEADER " %s %d\n", life->program->edition, life->program->replay);
    if (!files_make_directory(folder, error) || !add_all_lines(&(Route){life, text, needed}, error) ||
        !object_write(path, text->str, text->len, S_IRUSR | S_IWUSR, error))
        return false;
    strings_add(needed, path);
    files_walk(folder, remove_if_unused, needed);
    return true;
}

void route_remove(const Store *store, const char *name)
{
    g_autofree char *folder = program_folder(store, name);
    files_remove(folder);
}
