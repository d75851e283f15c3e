#include "site/load.h"

#include <unistd.h>

#include "base/progress.h"

// Columns of the first line of /proc/stat, and of /proc/PID/stat counted from the field after the name: see proc(5).
enum { CPU_USER = 0, CPU_NICE = 1, CPU_SYSTEM = 2, CPU_IRQ = 5, CPU_SOFTIRQ = 6 };
enum { PROCESS_SESSION = 3, PROCESS_FIRST_TIME = 11, PROCESS_LAST_TIME = 14 };
enum { BUSY_READINGS = 2 };

static double column(const char *text, int index)
{
    text += strspn(text, " ");
    for (int i = 0; i < index; i++) {
        text += strcspn(text, " ");
        text += strspn(text, " ");
    }
    return g_ascii_strtod(text, NULL);
}

// The fields of a process that follow its name, which may itself hold spaces and brackets. NULL if it has gone.
static char *process_fields(const char *proc, GPid process)
{
    g_autofree char *path = g_strdup_printf("%s/%d/stat", proc, process);
    g_autofree char *text = NULL;
    const char *name_end = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
    return name_end ? g_strdup(name_end + 1) : NULL;
}

GArray *load_session(const char *proc, GPid session)
{
    GArray *members = g_array_new(FALSE, FALSE, sizeof(GPid));
    g_autoptr(GDir) processes = session ? g_dir_open(proc, 0, NULL) : NULL;
    for (const char *name; processes && (name = g_dir_read_name(processes));) {
        GPid process = (GPid)g_ascii_strtoll(name, NULL, 10);
        g_autofree char *fields = process > 0 ? process_fields(proc, process) : NULL;
        if (fields && (GPid)column(fields, PROCESS_SESSION) == session)
            g_array_append_val(members, process);
    }
    return members;
}

static double session_ticks(const char *proc, GPid session)
{
    double ticks = 0;
    g_autoptr(GArray) members = load_session(proc, session);
    for (guint i = 0; i < members->len; i++) {
        g_autofree char *fields = process_fields(proc, g_array_index(members, GPid, i));
        for (int field = PROCESS_FIRST_TIME; fields && field <= PROCESS_LAST_TIME; field++)
            ticks += column(fields, field);
    }
    return ticks;
}

bool load_read(const char *proc, GPid session, LoadReading *reading, GError **error)
{
    static const int busy_columns[] = {CPU_USER, CPU_NICE, CPU_SYSTEM, CPU_IRQ, CPU_SOFTIRQ};
    g_autofree char *path = g_build_filename(proc, "stat", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return false;
    double per_second = (double)sysconf(_SC_CLK_TCK);
    *reading =
        (LoadReading){.time = progress_now(), .own = session_ticks(proc, session) / per_second, .session = session};
    for (size_t i = 0; i < G_N_ELEMENTS(busy_columns); i++)
        reading->busy += column(text + strcspn(text, " "), busy_columns[i]) / per_second;
    return true;
}

double load_between(const LoadReading *earlier, const LoadReading *later)
{
    g_assert(earlier->session == later->session && later->time > earlier->time);
    double others = (later->busy - earlier->busy) - MAX(0, later->own - earlier->own);
    return MAX(0, others) / (later->time - earlier->time);
}

void idle_note(IdleWatch *watch, const LoadReading *reading)
{
    if (watch->last.time > 0 && watch->last.session == reading->session) {
        bool busy = load_between(&watch->last, reading) > watch->limit;
        watch->busy_readings = busy ? MIN(watch->busy_readings + 1, BUSY_READINGS) : 0;
        if (idle_is_over(watch))
            watch->idle_seconds = 0;
        else if (!busy)
            watch->idle_seconds += reading->time - watch->last.time;
    }
    watch->last = *reading;
}

bool idle_update(IdleWatch *watch, GPid session, GError **error)
{
    LoadReading reading;
    if (!load_read(watch->proc, session, &reading, error))
        return false;
    idle_note(watch, &reading);
    return true;
}

bool idle_is_over(const IdleWatch *watch)
{
    return watch->busy_readings >= BUSY_READINGS;
}
