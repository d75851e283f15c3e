#include "report/charts.h"

#include "model/overview.h"
#include "report/html.h"
#include "report/words.h"

#include <math.h>

// Every chart is a row of evenly spaced columns in this frame.
#define WIDTH 340
#define HEIGHT 210
#define LEFT 8
#define TOP 22
#define BOTTOM 168

enum { MOST_BINS = 7, LEAST_BOUND_THREADS = 16 };

static double column_width(guint columns)
{
    return (double)(WIDTH - 2 * LEFT) / columns;
}

static double column_middle(guint column, guint columns)
{
    return LEFT + (column + 0.5) * column_width(columns);
}

static double height_of(double value, double most)
{
    return most > 0 ? (BOTTOM - TOP) * value / most : 0;
}

static void begin_chart(GString *html, const char *title, const char *axis)
{
    html_put(html,
             "<figure><h3>%s</h3>\n<svg class=\"chart\" viewBox=\"0 0 %d %d\" role=\"group\" aria-label=\"%s\">"
             "<path class=\"axis\" d=\"M%d %dH%d\"/><text class=\"soft\" x=\"%d\" y=\"%d\">%s</text>\n",
             title, WIDTH, HEIGHT, title, LEFT, BOTTOM, WIDTH - LEFT, WIDTH / 2, HEIGHT - 4, axis);
}

// Takes both texts. `label` goes below the axis, and `value` at `height` above it.
static void label_column(GString *html, double x, char *label, double height, char *value)
{
    html_put(html, "<text class=\"soft\" x=\"%.1f\" y=\"%d\">%s</text><text x=\"%.1f\" y=\"%.1f\">%s</text>\n", x,
             BOTTOM + 17, label, x, BOTTOM - height - 8, value);
    g_free(label);
    g_free(value);
}

static void put_bar(GString *html, const char *style, guint column, guint columns, double base, double height)
{
    double width = MIN(0.7 * column_width(columns), 56);
    html_put(html, "<rect class=\"%s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"/>", style,
             column_middle(column, columns) - width / 2, BOTTOM - base - height, width, height);
}

static void put_time(GString *html, const char *label, const char *style, double seconds, double most)
{
    g_autofree char *time = words_seconds(seconds);
    html_put(html,
             "<svg class=\"times\" width=\"100%%\" height=\"38\"><text y=\"14\">%s: %s</text>"
             "<rect class=\"%s\" y=\"20\" width=\"%.1f%%\" height=\"12\" rx=\"3\"/></svg>\n",
             label, time, style, 100 * seconds / most);
}

void chart_times(GString *html, const Result *result)
{
    Speedup speedup = result->speedup;
    bool both = result->sequential_gain > 0 && result->sequential_gain != 1 && result->winner->plan->loops->len;
    double between = both ? speedup.baseline_seconds / result->sequential_gain : 0;
    double most = MAX(MAX(speedup.baseline_seconds, speedup.seconds), between);
    if (!speedup.rounds || most <= 0)
        return;
    put_time(html, "Original", "sequential-work", speedup.baseline_seconds, most);
    if (both)
        put_time(html, "Without threads", "parallel-idle", between, most);
    put_time(html, "Tuned", "parallel-work", speedup.seconds, most);
}

typedef struct {
    unsigned threads;
    double ratio;
    bool predicted;
} Point;

static void put_curve(GString *html, const char *title, const GArray *curve, const char *caption)
{
    const Point *points = (const Point *)curve->data;
    double most = 1;
    for (guint i = 0; i < curve->len; i++)
        most = MAX(most, points[i].ratio);
    begin_chart(html, title, "threads");
    html_put(html, "<path class=\"axis\" stroke-dasharray=\"2 3\" d=\"M%d %.1fH%d\"/>", LEFT,
             BOTTOM - height_of(1, most), WIDTH - LEFT);
    for (guint i = 1; i < curve->len; i++)
        html_put(html, "<path class=\"curve%s\" d=\"M%.1f %.1fL%.1f %.1f\"/>", points[i].predicted ? " predicted" : "",
                 column_middle(i - 1, curve->len), BOTTOM - height_of(points[i - 1].ratio, most),
                 column_middle(i, curve->len), BOTTOM - height_of(points[i].ratio, most));
    for (guint i = 0; i < curve->len; i++) {
        double x = column_middle(i, curve->len), height = height_of(points[i].ratio, most);
        html_put(html, "<circle class=\"%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"4\"/>",
                 points[i].predicted ? "predicted" : "measured", x, BOTTOM - height);
        label_column(html, x, g_strdup_printf("%u%s", points[i].threads, points[i].predicted ? "*" : ""), height,
                     words_ratio(points[i].ratio));
    }
    html_put(html, "</svg>\n<figcaption>%s</figcaption></figure>\n", caption);
}

void chart_speedups(GString *html, const Result *result)
{
    int measured = result_measured_row(result);
    if (measured < 0)
        return;
    // The breakdown never runs the original, so the final timing ties it to that.
    double original = g_array_index(result->breakdown, BreakdownRow, measured).seconds * result->speedup.ratio;
    g_autoptr(GArray) curve = g_array_new(FALSE, FALSE, sizeof(Point));
    for (guint i = 0; i < result->breakdown->len; i++) {
        BreakdownRow row = g_array_index(result->breakdown, BreakdownRow, i);
        g_array_append_val(curve, ((Point){row.threads, original / row.seconds, row.predicted}));
    }
    put_curve(html, "Speedup against threads", curve,
              "Over the original: one run at each count, scaled to the final timing. * Predicted, not measured: it "
              "assumes that memory keeps up.");
}

void chart_bounds(GString *html, const GPtrArray *parallel, unsigned threads)
{
    g_autoptr(GArray) curve = g_array_new(FALSE, FALSE, sizeof(Point));
    for (unsigned count = 1; count <= MAX(threads, LEAST_BOUND_THREADS); count *= threads > 64 ? 4 : 2)
        g_array_append_val(curve, ((Point){count, loops_best_speedup(parallel, count), count > 1}));
    put_curve(html, "Best speedup against threads", curve, "* Predicted by Amdahl's law, not measured.");
}

void chart_breakdown(GString *html, const GArray *breakdown)
{
    static const char *const styles[] = {"parallel-work", "parallel-idle", "sequential-work", "sequential-idle"};
    static const char *const names[] = {"Parallel work", "Parallel idle", "Sequential work", "Sequential idle"};
    if (!breakdown || !breakdown->len)
        return;
    const BreakdownRow *rows = (const BreakdownRow *)breakdown->data;
    double most = 0;
    for (guint i = 0; i < breakdown->len; i++)
        most = MAX(most, rows[i].threads * rows[i].seconds);
    begin_chart(html, "Where the threads' time goes", "threads");
    for (guint i = 0; i < breakdown->len; i++) {
        BreakdownRow row = rows[i];
        const double parts[] = {row.parallel_work, row.parallel_idle, row.sequential_work, row.sequential_idle};
        double base = 0;
        for (guint part = 0; part < G_N_ELEMENTS(parts); part++) {
            g_autofree char *seconds = words_seconds(parts[part]);
            html_put(html, "<g%s><title>%s: %s</title>", row.predicted ? " opacity=.55" : "", names[part], seconds);
            put_bar(html, styles[part], i, breakdown->len, base, height_of(parts[part], most));
            html_put(html, "</g>");
            base += height_of(parts[part], most);
        }
        label_column(html, column_middle(i, breakdown->len),
                     g_strdup_printf("%u%s", row.threads, row.predicted ? "*" : ""), base,
                     words_seconds(row.threads * row.seconds));
    }
    html_put(html, "</svg>\n<figcaption><ul class=\"legend\">");
    for (guint part = 0; part < G_N_ELEMENTS(names); part++)
        html_put(html, "<li class=\"%s\">%s", styles[part], names[part]);
    html_put(html, "</ul>Summed over all threads. * Predicted.</figcaption></figure>\n");
}

// Bin 0 holds the runs without distortion. Bin N holds the others up to 10 to the power of least + N * step.
typedef struct {
    int least, step;
    guint count;
    guint passed[MOST_BINS], failed[MOST_BINS];
} Histogram;

// A run whose output had another form has no finite distortion, and counts as 1.
static int decade_of(double distortion)
{
    return isfinite(distortion) ? (int)ceil(log10(distortion)) : 0;
}

static Histogram make_histogram(const GArray *samples)
{
    const GuaranteeRun *runs = (const GuaranteeRun *)samples->data;
    int least = G_MAXINT, most = G_MININT;
    for (guint i = 0; i < samples->len; i++) {
        if (runs[i].distortion != 0) {
            least = MIN(least, decade_of(runs[i].distortion));
            most = MAX(most, decade_of(runs[i].distortion));
        }
    }
    Histogram bins = {.count = 1};
    if (least <= most)
        bins = (Histogram){.least = least - 1, .step = (most - least) / (MOST_BINS - 1) + 1};
    for (guint i = 0; i < samples->len; i++) {
        guint bin = runs[i].distortion == 0 ? 0 : 1 + (guint)((decade_of(runs[i].distortion) - least) / bins.step);
        (runs[i].passed ? bins.passed : bins.failed)[bin]++;
        bins.count = MAX(bins.count, bin + 1);
    }
    return bins;
}

void chart_distortion(GString *html, const Guarantee *guarantee)
{
    if (!guarantee || !guarantee->samples->len)
        return;
    Histogram bins = make_histogram(guarantee->samples);
    begin_chart(html, "Distortion of the results", "mean relative change of the printed numbers");
    for (guint i = 0; i < bins.count; i++) {
        double passed = height_of(bins.passed[i], guarantee->samples->len);
        double failed = height_of(bins.failed[i], guarantee->samples->len);
        put_bar(html, "parallel-work", i, bins.count, 0, passed);
        put_bar(html, "failed", i, bins.count, passed, failed);
        label_column(html, column_middle(i, bins.count),
                     i ? g_strdup_printf("≤1e%d", bins.least + (int)i * bins.step) : g_strdup("0"), passed + failed,
                     g_strdup_printf("%u", bins.passed[i] + bins.failed[i]));
    }
    Spread spread = guarantee_distortion(guarantee);
    html_put(html, "</svg>\n<figcaption>Counts of %u fresh runs. ", guarantee->samples->len);
    if (spread.most == 0)
        html_put(html, "No compared number changed in any.");
    else
        html_put(html, "The mean is %.2g, and the largest %.2g.", spread.mean, spread.most);
    if (guarantee->passed < guarantee->runs)
        html_put(html, " The %u in red missed your bound.", guarantee->runs - guarantee->passed);
    html_put(html, "</figcaption></figure>\n");
}

// A quarter of the speed is at the left end, and four times at the right.
static double interval_x(double ratio)
{
    return 60 + 28 * log2(ratio >= 0.25 ? MIN(ratio, 4) : 0.25);
}

void chart_interval(GString *html, Speedup speedup)
{
    if (!speedup.rounds)
        return;
    html_put(html,
             "<svg class=\"chart\" width=\"120\" height=\"18\" role=\"img\"><title>%.2f to %.2f, from %u rounds</title>"
             "<path class=\"axis\" d=\"M4 9H116M60 1V17\"/><path class=\"curve\" d=\"M%.1f 9H%.1f\"/>"
             "<circle class=\"measured\" cx=\"%.1f\" cy=\"9\" r=\"3\"/></svg>",
             speedup.low, speedup.high, speedup.rounds, interval_x(speedup.low), interval_x(speedup.high),
             interval_x(speedup.ratio));
}
