#include "base/progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define LOG_INTERVAL_SECONDS 5.0
#define DEFAULT_COLUMNS 80

static struct {
    bool enabled;
    bool terminal;
    bool status_shown;
    double deadline;
    double stopped;   // seconds left out of the clock
    double last_line; // when one was printed
} state;

void progress_enable(void)
{
    state.enabled = true;
    state.terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

double progress_now(void)
{
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC - state.stopped;
}

void progress_stop_clock(double seconds)
{
    state.stopped += seconds;
    state.last_line -= seconds;
}

void progress_set_deadline(double deadline)
{
    state.deadline = deadline;
}

void progress_clear(void)
{
    if (state.status_shown)
        fputs("\r\033[K", stderr);
    state.status_shown = false;
}

static void print_line(const char *label, const char *text)
{
    if (!state.enabled)
        return;
    progress_clear();
    fprintf(stderr, "heddle: %s%s\n", label, text);
    state.last_line = progress_now();
}

static char *time_left(void)
{
    if (state.deadline == 0)
        return g_strdup("");
    int seconds = (int)CLAMP(state.deadline - progress_now(), 0, G_MAXINT);
    return seconds < 120 ? g_strdup_printf("[%d s left] ", seconds) : g_strdup_printf("[%d min left] ", seconds / 60);
}

// A line that wrapped could not be erased, so it is cut to the terminal's width.
static void overwrite_status(const char *label, const char *text)
{
    struct winsize size;
    glong columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : DEFAULT_COLUMNS;
    g_autofree char *line = g_strconcat("heddle: ", label, text, NULL);
    g_autofree char *valid = g_utf8_make_valid(g_strdelimit(line, "\n\t", ' '), -1);
    g_autofree char *cut = g_utf8_substring(valid, 0, MIN(g_utf8_strlen(valid, -1), columns - 1));
    fprintf(stderr, "\r%s\033[K", cut);
    state.status_shown = true;
}

void progress_step(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print_line("", text);
}

void progress_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print_line("warning: ", text);
}

void progress_status(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *label = time_left();
    if (state.terminal)
        overwrite_status(label, text);
    else if (progress_now() - state.last_line >= LOG_INTERVAL_SECONDS)
        print_line(label, text);
}
