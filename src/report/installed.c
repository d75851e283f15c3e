#include "report/installed.h"

#include "report/words.h"

enum { SHOWN_STEPS = 5 };

static const char *text_of(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

static double number_of(const json_t *object, const char *name)
{
    return json_number_value(json_object_get(object, name));
}

static void add_gain(GString *out, const json_t *object, const char *name)
{
    g_autofree char *text = number_of(object, name) > 0 ? words_ratio(number_of(object, name)) : g_strdup("-");
    g_string_append_printf(out, " %9s", text);
}

static void add_list(GString *out, const char *lead, const json_t *texts)
{
    for (size_t i = 0; json_is_string(json_array_get(texts, i)); i++)
        g_string_append_printf(out, "%s%s", i ? ", " : lead, json_string_value(json_array_get(texts, i)));
}

static void add_version(GString *out, const json_t *status, const json_t *version)
{
    const char *machine = text_of(version, "machine");
    g_string_append_printf(out, "%c %7.0f  %-11s %6.0f",
                           number_of(version, "number") == number_of(status, "current") ? '*' : ' ',
                           number_of(version, "number"), text_of(version, "state"), number_of(version, "runs"));
    add_gain(out, version, "gain");
    add_gain(out, version, "estimate");
    add_gain(out, version, "measured");
    add_list(out, "  ", json_object_get(version, "moves"));
    add_list(out, "  probes: ", json_object_get(version, "probes"));
    if (*text_of(version, "user"))
        g_string_append_printf(out, " (for %s)", text_of(version, "user"));
    if (*machine && !g_str_equal(machine, text_of(status, "machine")))
        g_string_append_printf(out, " (on %s)", machine);
    if (json_is_true(json_object_get(version, "suspended")))
        g_string_append(out, "\n           it crashed, and is not used until heddle improve has judged that");
    else if (*text_of(version, "note"))
        g_string_append_printf(out, "\n           %s", text_of(version, "note"));
    g_string_append_c(out, '\n');
}

static void add_steps(GString *out, const json_t *steps)
{
    size_t count = json_array_size(steps);
    if (count)
        g_string_append_printf(out, "\n  %-26s %9s %9s  move\n", "latest steps", "estimate", "measured");
    for (size_t i = count - MIN(count, SHOWN_STEPS); i < count; i++) {
        const json_t *step = json_array_get(steps, i), *taken = json_object_get(step, "taken");
        for (size_t k = 0; k < json_array_size(taken); k++) {
            const json_t *move = json_array_get(taken, k);
            const char *failure = text_of(move, "failure");
            const char *fate = json_is_true(json_object_get(move, "kept")) ? text_of(step, "outcome")
                               : *failure                                  ? "failed"
                                                                           : "left out";
            g_string_append_printf(out, "  %7zu  %-17s", i + 1, fate);
            add_gain(out, json_object_get(move, "estimate"), "gain");
            add_gain(out, move, "measured");
            g_string_append_printf(out, "  %s%s%s\n", text_of(move, "text"), *failure ? ": " : "", failure);
        }
    }
}

static void add_next(GString *out, const json_t *status)
{
    const json_t *trial = json_object_get(status, "trial");
    if (number_of(trial, "gain") > 0)
        g_string_append_printf(out, "So far version %.0f is %.2f times as fast (%.2f to %.2f) in %.0f real runs.\n",
                               number_of(trial, "version"), number_of(trial, "gain"), number_of(trial, "low"),
                               number_of(trial, "high"), number_of(trial, "runs"));
    g_string_append_printf(out, "Next: %s.\n", text_of(status, "next"));
}

char *report_status_line(const json_t *status)
{
    const json_t *versions = json_object_get(status, "versions");
    double gain = 1;
    for (size_t i = 0; i < json_array_size(versions); i++)
        if (number_of(json_array_get(versions, i), "number") == number_of(status, "current"))
            gain = number_of(json_array_get(versions, i), "gain");
    g_autofree char *runs = words_count((guint64)number_of(status, "runs"), "run");
    if (number_of(status, "current") == 0)
        return g_strdup_printf("%s: %s; the original serves.\n", text_of(status, "name"), runs);
    return g_strdup_printf("%s: %s; version %.0f serves, %.2f times as fast as the original.\n",
                           text_of(status, "name"), runs, number_of(status, "current"), gain);
}

char *report_status(const json_t *status)
{
    g_autofree char *line = report_status_line(status);
    GString *out = g_string_new(line);
    const json_t *versions = json_object_get(status, "versions"), *hot = json_object_get(status, "hot");
    const json_t *space = json_object_get(status, "space");
    g_string_append_printf(out, "\n  version  %-11s %6s %9s %9s %9s  moves\n", "state", "runs", "gain", "estimate",
                           "measured");
    for (size_t i = 0; i < json_array_size(versions); i++)
        add_version(out, status, json_array_get(versions, i));
    add_steps(out, json_object_get(status, "steps"));
    g_string_append_c(out, '\n');
    for (size_t i = 0; i < json_array_size(hot); i++) {
        g_autofree char *share = words_share(number_of(json_array_get(hot, i), "share"));
        g_string_append_printf(out, "%s%s %s%s",
                               i ? ", " : "Time in real runs: ", text_of(json_array_get(hot, i), "function"), share,
                               i + 1 == json_array_size(hot) ? ".\n" : "");
    }
    g_string_append_printf(out, "Space: %.1f of %g MiB.\n", number_of(space, "used") / (1 << 20),
                           number_of(space, "limit") / (1 << 20));
    add_next(out, status);
    return g_string_free(out, FALSE);
}

char *report_events(const json_t *status)
{
    GString *out = g_string_new(NULL);
    const json_t *events = json_object_get(status, "events");
    for (size_t i = 0; i < json_array_size(events); i++)
        g_string_append_printf(out, "%s: %s\n", text_of(status, "name"), text_of(json_array_get(events, i), "text"));
    g_autofree char *line = report_status_line(status);
    g_string_append(out, line);
    add_next(out, status);
    return g_string_free(out, FALSE);
}
