#include "site/chart.h"

#include "base/each.h"
#include "base/strings.h"
#include "report/html.h"

#include <math.h>

enum { WIDTH = 420, HEIGHT = 150, COLOURS = 4 };

// The edges of the plot.
#define LEFT 40
#define RIGHT 412
#define TOP 10
#define BOTTOM 128
#define GRID_LINES 2

typedef struct {
    double first, last; // times
    double most;        // the gain at the top
} Scale;

static double x_of(Scale scale, double time)
{
    return LEFT + (RIGHT - LEFT) * CLAMP((time - scale.first) / (scale.last - scale.first), 0, 1);
}

static double y_of(Scale scale, double gain)
{
    return BOTTOM - (BOTTOM - TOP) * gain / scale.most;
}

static void add_time(GString *page, double time, int x, const char *anchor)
{
    g_autoptr(GDateTime) moment = g_date_time_new_from_unix_local((gint64)time);
    g_autofree char *text = g_date_time_format(moment, "%F %R");
    html_put(page, "<text x=\"%d\" y=\"%d\" text-anchor=\"%s\">%s</text>\n", x, HEIGHT - 5, anchor, text);
}

static void add_axes(GString *page, Scale scale)
{
    for (int i = 0; i <= GRID_LINES; i++) {
        double gain = scale.most * i / GRID_LINES, y = y_of(scale, gain);
        html_put(page,
                 "<line x1=\"%d\" x2=\"%d\" y1=\"%.1f\" y2=\"%.1f\"/>"
                 "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%g×</text>\n",
                 LEFT, RIGHT, y, y, LEFT - 6, y + 4, gain);
    }
    add_time(page, scale.first, LEFT, "start");
    add_time(page, scale.last, RIGHT, "end");
}

// Returns the latest gain.
static double add_line(GString *page, Scale scale, const json_t *gains, const char *machine)
{
    g_autoptr(GString) path = g_string_new(NULL);
    double gain = 0;
    EACH_JSON (row, gains) {
        if (!g_str_equal(member_text(row, "machine"), machine))
            continue;
        gain = member_number(row, "gain");
        double x = x_of(scale, member_number(row, "time")), y = y_of(scale, gain);
        g_string_append_printf(path, path->len ? "H%.1f V%.1f " : "M%.1f %.1f ", x, y);
        html_put(page, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3\"><title>version %.0f: %.2f×</title></circle>", x, y,
                 member_number(row, "version"), gain);
    }
    html_put(page, "<path d=\"%sH%d\"/>", path->str, RIGHT);
    return gain;
}

void chart_add(GString *page, const char *title, const json_t *gains, double now)
{
    if (json_array_size(gains) == 0)
        return;
    double first = member_number(json_array_get(gains, 0), "time");
    Scale scale = {first, MAX(now, first + 1), GRID_LINES};
    g_autoptr(GPtrArray) machines = strings_new();
    EACH_JSON (row, gains) {
        scale.most = MAX(scale.most, GRID_LINES * ceil(member_number(row, "gain") / GRID_LINES));
        if (!strings_contain(machines, member_text(row, "machine")))
            strings_add(machines, member_text(row, "machine"));
    }
    html_put(page,
             "<figure><figcaption>%s</figcaption>\n"
             "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"The gain of %s over time\">\n",
             title, WIDTH, HEIGHT, title);
    add_axes(page, scale);
    g_autoptr(GString) legend = g_string_new(NULL);
    EACH (const char, machine, machines) {
        html_put(page, "<g class=\"line%u\">", machine_index % COLOURS);
        double gain = add_line(page, scale, gains, machine);
        g_string_append(page, "</g>\n");
        html_put(legend, "<li class=\"line%u\">%s: %.2f×</li>", machine_index % COLOURS, machine, gain);
    }
    g_string_append_printf(page, "</svg>\n<ul>%s</ul></figure>\n", legend->str);
}
