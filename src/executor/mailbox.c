#include "executor/mailbox.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/cpus.h"
#include "base/error.h"
#include "base/files.h"

// Text is sent as bytes, since paths and output may be in any encoding.
#define MACHINE_TYPE "(ayu)"
#define PROCESS_TYPE "(aayayaayaydtt)"
#define REQUEST_TYPE "(aya" PROCESS_TYPE ")"
#define RESULT_TYPE "(uiayayddt)"
#define REPLY_TYPE "(aya" RESULT_TYPE ")"

enum { SHORTEST_PAUSE = 2000, LONGEST_PAUSE = 250000, PAUSES_PER_WAIT = 10 }; // microseconds

static char *mail_path(const char *mailbox, const char *kind, guint number)
{
    return g_strdup_printf("%s/%s-%u", mailbox, kind, number);
}

// NFS may answer from its cache for up to a minute, but it asks the server whenever something is opened.
static void revalidate(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0)
        close(descriptor);
}

bool mailbox_post(const char *mailbox, const char *kind, guint number, GVariant *message, GError **error)
{
    g_autoptr(GVariant) owned = g_variant_ref_sink(message);
    g_autofree char *path = mail_path(mailbox, kind, number);
    return g_file_set_contents_full(path, g_variant_get_data(owned), (gssize)g_variant_get_size(owned),
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600, error);
}

bool mailbox_has(const char *mailbox, const char *kind, guint number)
{
    g_autofree char *parent = g_path_get_dirname(mailbox);
    g_autofree char *path = mail_path(mailbox, kind, number);
    revalidate(parent);
    revalidate(mailbox);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static GVariant *read_mail(const char *mailbox, const char *kind, guint number, const char *type, GError **error)
{
    g_autofree char *path = mail_path(mailbox, kind, number);
    g_autoptr(GBytes) bytes = files_read(path, error);
    return bytes ? g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(type), bytes, FALSE)) : NULL;
}

void mailbox_pause(gint64 start)
{
    gint64 share = (g_get_monotonic_time() - start) / PAUSES_PER_WAIT;
    g_usleep((gulong)CLAMP(share, SHORTEST_PAUSE, LONGEST_PAUSE));
}

typedef struct {
    const char *scratch;
    const Process *processes;
    size_t count;
} Refresh;

// The scratch directory holds several copies of the project. Only those in use are entered beyond their top level.
static WalkStep refresh_entry(const char *path, const struct stat *status, void *data)
{
    const Refresh *refresh = data;
    if (S_ISREG(status->st_mode) || S_ISDIR(status->st_mode))
        revalidate(path);
    const char *slash = strchr(files_below(refresh->scratch, path), '/');
    g_autofree char *copy = slash ? g_strndup(path, (gsize)(slash - path)) : NULL;
    for (size_t i = 0; copy && i < refresh->count; i++)
        if (refresh->processes[i].directory && files_below(copy, refresh->processes[i].directory))
            return WALK_ON;
    return copy ? WALK_SKIP : WALK_ON;
}

void mailbox_refresh(const char *scratch, const Process *processes, size_t count)
{
    files_walk(scratch, refresh_entry, &(Refresh){scratch, processes, count});
}

GVariant *mail_machine(void)
{
    g_autofree char *cpu = cpus_model();
    return g_variant_new("(^ayu)", cpu, (guint32)cpus_available());
}

bool mailbox_read_machine(const char *mailbox, Machine *machine, GError **error)
{
    g_autoptr(GVariant) message = read_mail(mailbox, MAIL_MACHINE, 0, MACHINE_TYPE, error);
    if (message)
        g_variant_get(message, "(^ayu)", &machine->cpu, &machine->cpus);
    return message != NULL;
}

GVariant *mail_request(const char *scratch, const Process *processes, size_t count)
{
    static const char *const unchanged[] = {NULL};
    GVariantBuilder list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" PROCESS_TYPE));
    for (const Process *process = processes; process < processes + count; process++)
        g_variant_builder_add(
            &list, "(^aay^ay^aay^aydtt)", process->argv, process->directory ? process->directory : ".",
            process->environment ? process->environment : unchanged, process->input ? process->input : "/dev/null",
            process->timeout, (guint64)process->output_limit, (guint64)process->file_limit);
    return g_variant_new("(^aya" PROCESS_TYPE ")", scratch, &list);
}

GPtrArray *mailbox_run_request(const char *mailbox, guint number, GError **error)
{
    g_autoptr(GVariant) request = read_mail(mailbox, MAIL_REQUEST, number, REQUEST_TYPE, error);
    if (!request)
        return NULL;
    const char *scratch;
    g_autoptr(GVariant) list = NULL;
    g_variant_get(request, "(^&ay@a" PROCESS_TYPE ")", &scratch, &list);
    size_t count = g_variant_n_children(list);
    g_autofree Process *processes = g_new0(Process, count);
    g_autoptr(GPtrArray) vectors = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++) {
        Process *process = &processes[i];
        guint64 output_limit, file_limit;
        g_variant_get_child(list, i, "(^a&ay^&ay^a&ay^&aydtt)", &process->argv, &process->directory,
                            &process->environment, &process->input, &process->timeout, &output_limit, &file_limit);
        process->output_limit = output_limit;
        process->file_limit = file_limit;
        g_ptr_array_add(vectors, (void *)process->argv);
        g_ptr_array_add(vectors, (void *)process->environment);
    }
    mailbox_refresh(scratch, processes, count);
    return process_run_all(processes, count, error);
}

static GVariant *bytes_of(const GString *text)
{
    return g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, text->str, text->len, 1);
}

static GString *text_of(GVariant *bytes)
{
    return g_string_new_len(g_variant_get_data(bytes), (gssize)g_variant_get_size(bytes));
}

GVariant *mail_reply(const GPtrArray *results, const GError *failure)
{
    GVariantBuilder list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" RESULT_TYPE));
    for (guint i = 0; results && i < results->len; i++) {
        const ProcessResult *result = results->pdata[i];
        g_variant_builder_add(&list, "(ui@ay@ayddt)", (guint32)result->end, result->status, bytes_of(result->out),
                              bytes_of(result->err), result->wall_seconds, result->cpu_seconds,
                              (guint64)result->peak_bytes);
    }
    return g_variant_new("(^aya" RESULT_TYPE ")", results ? "" : failure->message, &list);
}

static ProcessResult *result_at(GVariant *list, size_t index)
{
    ProcessResult *result = g_new0(ProcessResult, 1);
    g_autoptr(GVariant) out = NULL;
    g_autoptr(GVariant) err = NULL;
    guint32 end;
    guint64 peak_bytes;
    g_variant_get_child(list, index, "(ui@ay@ayddt)", &end, &result->status, &out, &err, &result->wall_seconds,
                        &result->cpu_seconds, &peak_bytes);
    result->end = (ProcessEnd)end;
    result->peak_bytes = peak_bytes;
    result->out = text_of(out);
    result->err = text_of(err);
    return result;
}

bool mailbox_take_reply(const char *mailbox, guint number, GPtrArray *results, GError **error)
{
    g_autoptr(GVariant) reply = read_mail(mailbox, MAIL_REPLY, number, REPLY_TYPE, error);
    g_autofree char *request_path = mail_path(mailbox, MAIL_REQUEST, number);
    g_autofree char *reply_path = mail_path(mailbox, MAIL_REPLY, number);
    unlink(request_path);
    unlink(reply_path);
    if (!reply)
        return false;
    const char *failure;
    g_autoptr(GVariant) list = NULL;
    g_variant_get(reply, "(^&ay@a" RESULT_TYPE ")", &failure, &list);
    if (g_variant_n_children(list) == 0) {
        g_set_error_literal(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, *failure ? failure : "its reply is damaged");
        return false;
    }
    for (size_t i = 0; i < g_variant_n_children(list); i++)
        g_ptr_array_add(results, result_at(list, i));
    return true;
}
