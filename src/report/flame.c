#include "report/flame.h"

#include "base/each.h"
#include "report/html.h"
#include "report/story.h"
#include "report/words.h"

enum { ROW_HEIGHT = 30, MOST_ROWS = 14 };

typedef struct {
    GString *boxes;
    const GPtrArray *verdicts;
    const Listing *listing;
    GPtrArray *path;   // Loop: those around the box that is being drawn
    GHashTable *drawn; // set of Loop
    guint rows;
} Flame;

// As fractions of the chart's width.
typedef struct {
    double left, width;
} Box;

static void draw_box(Flame *flame, guint index, Box box)
{
    const Verdict *verdict = flame->verdicts->pdata[index];
    const Loop *loop = verdict->loop;
    g_autofree char *file = listing_file(flame->listing, loop->where.file), *name = g_path_get_basename(file);
    g_autofree char *share = words_share(loop->share), *story = story_loop(verdict);
    guint row = flame->path->len + 1;
    flame->rows = MAX(flame->rows, row + 1);
    // The inner <svg> clips the label, and keeps it the same size at any width of the page.
    html_put(
        flame->boxes,
        "<a href=\"#loop-%u\" class=\"%s\"><title>%s:%u in %s, %s: %s</title>"
        "<svg x=\"%.2f%%\" y=\"%u\" width=\"%.2f%%\" height=\"%d\"><rect width=\"100%%\" height=\"100%%\" rx=\"5\"/>",
        index, outcome_name(verdict->outcome), file, loop->where.line, loop->function, share, story, 100 * box.left,
        row * ROW_HEIGHT, 100 * box.width, ROW_HEIGHT);
    g_autofree char *part = words_share(box.width);
    bool divided = loop->parents->len > 1;
    if (box.width > 0.04)
        html_put(flame->boxes, "<text x=\"8\" y=\"19\"><tspan>%s%s</tspan> %s:%u · %s</text>", divided ? "~" : "",
                 divided ? part : share, name, loop->where.line, loop->function);
    html_put(flame->boxes, "</svg></a>\n");
}

// The profile does not say how a loop's time divides among the loops that call it, so their own shares decide.
static double share_under(const Flame *flame, const Loop *loop, const Loop *parent, Box parent_box)
{
    if (!g_ptr_array_find(loop->parents, parent, NULL) || g_ptr_array_find(flame->path, loop, NULL))
        return 0;
    double around = 0;
    EACH (const Loop, other, loop->parents)
        around += other == loop ? 0 : other->share;
    return around > 0 ? loop->share * parent_box.width / around : 0;
}

static void draw_tree(Flame *flame, guint index, Box box)
{
    const Loop *loop = ((const Verdict *)flame->verdicts->pdata[index])->loop;
    if (box.width < FLAME_LEAST_SHARE)
        return;
    g_hash_table_add(flame->drawn, (gpointer)loop);
    if (flame->path->len >= MOST_ROWS)
        return;
    draw_box(flame, index, box);
    g_ptr_array_add(flame->path, (gpointer)loop);
    double used = 0;
    EACH (const Verdict, verdict, flame->verdicts) {
        double width = MIN(share_under(flame, verdict->loop, loop, box), box.width - used);
        draw_tree(flame, verdict_index, (Box){box.left + used, width});
        used += width;
    }
    g_ptr_array_remove_index(flame->path, flame->path->len - 1);
}

// Whether most of its time is outside other loops. Of loops that run in each other through recursion, the first counts.
static bool is_outermost(const Flame *flame, const Loop *loop)
{
    if (loop->share < FLAME_LEAST_SHARE || g_hash_table_contains(flame->drawn, loop))
        return false;
    double around = 0;
    EACH (const Loop, parent, loop->parents)
        around += loop_inside(parent, loop) ? 0 : parent->share;
    return around < loop->share / 2;
}

void flame_put(GString *html, const GPtrArray *verdicts, const Listing *listing)
{
    g_autoptr(GString) boxes = g_string_new(NULL);
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    g_autoptr(GHashTable) drawn = g_hash_table_new(NULL, NULL);
    Flame flame = {boxes, verdicts, listing, path, drawn, 1};
    double used = 0;
    EACH (const Verdict, verdict, verdicts) {
        double width = is_outermost(&flame, verdict->loop) ? MIN(verdict->loop->share, 1 - used) : 0;
        draw_tree(&flame, verdict_index, (Box){used, width});
        used += width;
    }
    html_put(html,
             "<svg class=\"flame\" width=\"100%%\" height=\"%u\" role=\"group\" aria-label=\"Loops by run time\">\n"
             "<g class=\"whole\"><rect width=\"100%%\" height=\"%d\" rx=\"5\"/>"
             "<text x=\"8\" y=\"19\"><tspan>100%%</tspan> the original program</text></g>\n",
             flame.rows * ROW_HEIGHT, ROW_HEIGHT);
    g_string_append(html, boxes->str);
    html_put(html, "</svg>\n");
}
