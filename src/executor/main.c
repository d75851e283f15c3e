// lib/heddle/worker MAILBOX: the body of a Slurm job. It runs heddle's requests one after another, and leaves when
// none has come for a while, so that a heddle that was killed cannot leave a node taken.
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/each.h"
#include "base/interrupt.h"
#include "executor/mailbox.h"

#define IDLE_MICROSECONDS ((gint64)120 * G_USEC_PER_SEC)
#define SIGNAL_MICROSECONDS (G_USEC_PER_SEC / 10)

static volatile sig_atomic_t continued;

static void note_continued(int number G_GNUC_UNUSED)
{
    continued = 1;
}

// Slurm sends every process of the job SIGCONT when it resumes it, and before the SIGTERM that ends it. A run that
// met either says nothing about the program. Our own signal may come a moment after the one that killed the run.
static bool was_disturbed(const GPtrArray *results)
{
    bool signalled = false;
    if (results)
        EACH (const ProcessResult, result, results)
            signalled |= result->end == PROCESS_SIGNALLED;
    if (signalled)
        g_usleep(SIGNAL_MICROSECONDS);
    return continued || interrupt_requested();
}

static WorkerStatus serve(const char *mailbox, GError **error)
{
    if (!mailbox_post(mailbox, MAIL_MACHINE, 0, mail_machine(), error))
        return WORKER_BROKEN;
    for (guint number = 1;; number++) {
        for (gint64 start = g_get_monotonic_time(); !mailbox_has(mailbox, MAIL_REQUEST, number); mailbox_pause(start)) {
            if (interrupt_requested())
                return WORKER_DISTURBED;
            if (g_get_monotonic_time() - start > IDLE_MICROSECONDS || !g_file_test(mailbox, G_FILE_TEST_IS_DIR))
                return WORKER_IDLE;
        }
        continued = 0;
        g_autoptr(GError) failure = NULL;
        g_autoptr(GPtrArray) results = mailbox_run_request(mailbox, number, &failure);
        if (was_disturbed(results))
            return WORKER_DISTURBED;
        if (!mailbox_post(mailbox, MAIL_REPLY, number, mail_reply(results, failure), error))
            return WORKER_BROKEN;
    }
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("This program is started by heddle --executor slurm.\n", stderr);
        return WORKER_BROKEN;
    }
    const char *mailbox = argv[1];
    // Whoever makes the mailbox owns it, so a job that starts a second time answers nothing twice.
    if (mkdir(mailbox, S_IRWXU) != 0) {
        bool requeued = errno == EEXIST;
        perror(mailbox);
        return requeued ? WORKER_REQUEUED : WORKER_BROKEN;
    }
    interrupt_install();
    sigaction(SIGCONT, &(struct sigaction){.sa_handler = note_continued, .sa_flags = SA_RESTART}, NULL);
    g_autoptr(GError) error = NULL;
    WorkerStatus status = serve(mailbox, &error);
    if (error)
        fprintf(stderr, "%s\n", error->message);
    mailbox_post(mailbox, MAIL_LEAVING, 0, g_variant_new_byte((guchar)status), NULL);
    return (int)status;
}
