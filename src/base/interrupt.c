#include "base/interrupt.h"

#include <signal.h>
#include <time.h>

#include "base/error.h"

enum { PATIENCE_SECONDS = 2 };

static volatile sig_atomic_t requested;

// Some senders repeat a signal at once, so only one that comes well after the first means "now".
static void raise_flag(int number)
{
    static time_t raised_at;
    if (!requested)
        raised_at = time(NULL);
    else if (time(NULL) - raised_at > PATIENCE_SECONDS && signal(number, SIG_DFL) != SIG_ERR)
        raise(number);
    requested = 1;
}

void interrupt_install(void)
{
    struct sigaction action = {.sa_handler = raise_flag, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN); // with its output closed, heddle must still remove its scratch copy

    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN) // nohup
        sigaction(SIGHUP, &action, NULL);
}

bool interrupt_requested(void)
{
    return requested;
}

bool interrupt_check(GError **error)
{
    if (!requested)
        return true;
    g_set_error_literal(error, HEDDLE_ERROR, HEDDLE_ERROR_INTERRUPTED, "interrupted");
    return false;
}

void interrupt_clear(void)
{
    requested = 0;
}
