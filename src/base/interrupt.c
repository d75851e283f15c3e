#include "base/interrupt.h"

#include <signal.h>

#include "base/error.h"

static volatile sig_atomic_t requested;

static void raise_flag(int number G_GNUC_UNUSED)
{
    requested = 1;
}

void interrupt_install(void)
{
    struct sigaction action = {.sa_handler = raise_flag, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);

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
