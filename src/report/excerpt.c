#include "report/excerpt.h"

#include "base/each.h"
#include "report/html.h"
#include "report/words.h"

// In pixels. ROW_HEIGHT is that of `.rows > div` in page.css.
enum { ROW_HEIGHT = 22, LANE_WIDTH = 18 };
// A longer loop is shown by its start and the lines that facts point to.
enum { LONGEST_WHOLE = 40, START_LINES = 12 };
enum { MOST_ARROWS = 6, MOST_PLACES = 60, LONGEST_LINE = 400 };

typedef enum { MARK_NONE = 0, MARK_REASON = 1, MARK_NEVER_RAN = 2 } Mark;

typedef struct {
    Location where; // column 0
    unsigned marks; // Mark bits
    guint row;      // as displayed, headings and gaps included
} Line;

typedef struct {
    const Loop *loop;
    Listing *listing;
    GArray *lines;     // Line
    GPtrArray *arrows; // Dependence
    guint unshown;     // dependences without an arrow
    guint places;
} Excerpt;

static bool same_line(Location a, Location b)
{
    return a.file == b.file && a.line == b.line;
}

static Line *find_line(const Excerpt *excerpt, Location where)
{
    for (guint i = 0; i < excerpt->lines->len; i++)
        if (same_line(g_array_index(excerpt->lines, Line, i).where, where))
            return &g_array_index(excerpt->lines, Line, i);
    return NULL;
}

// False if there is no such line.
static bool add_line(Excerpt *excerpt, const char *file, unsigned number, Mark mark)
{
    Line line = {{file, number, 0}, mark, 0};
    if (!location_in_project(line.where) || !listing_line(excerpt->listing, line.where))
        return false;
    Line *known = find_line(excerpt, line.where);
    if (known)
        known->marks |= mark;
    else
        g_array_append_val(excerpt->lines, line);
    return true;
}

static bool add_place(Excerpt *excerpt, Location where, Mark mark)
{
    bool known = find_line(excerpt, where) != NULL;
    if ((!known && excerpt->places++ >= MOST_PLACES) || !add_line(excerpt, where.file, where.line, mark))
        return false;
    if (!known)
        add_line(excerpt, where.file, where.line - 1, MARK_NONE);
    return true;
}

static bool has_arrow(const Excerpt *excerpt, const Dependence *dependence)
{
    EACH (const Dependence, other, excerpt->arrows)
        if (other->storage == dependence->storage && ((same_line(other->from->where, dependence->from->where) &&
                                                       same_line(other->to->where, dependence->to->where)) ||
                                                      (same_line(other->from->where, dependence->to->where) &&
                                                       same_line(other->to->where, dependence->from->where))))
            return true;
    return false;
}

// Those that keep the loop in order come first, and among them the true ones.
static int compare_dependences(gconstpointer a, gconstpointer b)
{
    const Dependence *first = *(Dependence *const *)a, *second = *(Dependence *const *)b;
    int carried = (second->storage->role == ROLE_CARRIED) - (first->storage->role == ROLE_CARRIED);
    return carried ? carried : (int)first->kind - (int)second->kind;
}

static void add_arrows(Excerpt *excerpt)
{
    g_autoptr(GPtrArray) dependences = g_ptr_array_new();
    g_ptr_array_extend(dependences, excerpt->loop->dependences, NULL, NULL);
    g_ptr_array_sort(dependences, compare_dependences);
    EACH (Dependence, dependence, dependences) {
        if (has_arrow(excerpt, dependence))
            continue;
        if (excerpt->arrows->len < MOST_ARROWS && add_place(excerpt, dependence->from->where, MARK_NONE) &&
            add_place(excerpt, dependence->to->where, MARK_NONE))
            g_ptr_array_add(excerpt->arrows, dependence);
        else
            excerpt->unshown++;
    }
}

static void add_if_never_ran(Excerpt *excerpt, const Access *access)
{
    if (access && !access->ran)
        add_place(excerpt, access->where, MARK_NEVER_RAN);
}

static void add_marks(Excerpt *excerpt)
{
    const Loop *loop = excerpt->loop;
    EACH (const Reason, reason, loop->reasons) {
        add_place(excerpt, reason->where, MARK_REASON);
        add_place(excerpt, reason->other, MARK_REASON);
    }
    EACH (const Hazard, hazard, loop->hazards) {
        add_if_never_ran(excerpt, hazard->first);
        add_if_never_ran(excerpt, hazard->second);
    }
    EACH (const Access, access, loop->exits)
        add_if_never_ran(excerpt, access);
    EACH (const Storage, storage, loop->storage)
        EACH (const Access, access, storage->accesses)
            add_if_never_ran(excerpt, access);
}

// The loop's own file comes first.
static int compare_lines(gconstpointer a, gconstpointer b, gpointer own_file)
{
    Location first = ((const Line *)a)->where, second = ((const Line *)b)->where;
    int own = (second.file == own_file) - (first.file == own_file);
    return own ? own : location_compare(first, second);
}

static void put_line(GString *html, const Excerpt *excerpt, const Line *line)
{
    g_autofree char *text = g_strchomp(g_utf8_make_valid(listing_line(excerpt->listing, line->where), -1));
    bool cut = g_utf8_strlen(text, -1) > LONGEST_LINE;
    if (cut)
        *g_utf8_offset_to_pointer(text, LONGEST_LINE) = '\0';
    html_put(html, "<div class=\"%s\"><b>%u</b>%s%s", line->marks & MARK_REASON ? "cause" : "kept", line->where.line,
             text, cut ? "…" : "");
    if (line->marks & MARK_NEVER_RAN)
        html_put(html, "<em>never ran</em>");
    html_put(html, "</div>");
}

// Numbers the lines' rows, and returns how many rows there are.
static guint put_rows(GString *html, Excerpt *excerpt)
{
    guint row = 0;
    Location previous = {0};
    for (guint i = 0; i < excerpt->lines->len; i++) {
        Line *line = &g_array_index(excerpt->lines, Line, i);
        g_autofree char *file = listing_file(excerpt->listing, line->where.file);
        bool follows = line->where.file == previous.file && line->where.line == previous.line + 1;
        if (line->where.file != previous.file)
            html_put(html, "<div class=\"file\">%s</div>", g_strdelimit(file, "\r\n", ' '));
        else if (!follows)
            html_put(html, "<div class=\"gap\"><b>⋯</b></div>");
        line->row = row + !follows;
        row = line->row + 1;
        put_line(html, excerpt, line);
        previous = line->where;
    }
    return row;
}

static const char *arrow_style(const Dependence *dependence)
{
    return dependence->storage->role == ROLE_CARRIED ? "carried" : "answered";
}

static void put_arrows(GString *html, const Excerpt *excerpt, guint rows)
{
    guint width = LANE_WIDTH * (excerpt->arrows->len + 1);
    html_put(html, "<svg class=\"arrows\" width=\"%u\" height=\"%u\" aria-hidden=\"true\">", width, rows * ROW_HEIGHT);
    EACH (const Dependence, dependence, excerpt->arrows) {
        guint from = find_line(excerpt, dependence->from->where)->row * ROW_HEIGHT + 4;
        guint to = (find_line(excerpt, dependence->to->where)->row + 1) * ROW_HEIGHT - 5;
        guint lane = width - LANE_WIDTH * (dependence_index + 1) - 6, middle = (from + to) / 2;
        html_put(
            html,
            "<g class=\"%s\"><path d=\"M%u %uH%uV%uH%um-5 -3.5l5 3.5l-5 3.5\"/><circle cx=\"%u\" cy=\"%u\" r=\"7\"/>"
            "<text x=\"%u\" y=\"%u\">%u</text></g>",
            arrow_style(dependence), width - 1, from, lane, to, width - 1, lane, middle, lane, middle + 4,
            dependence_index + 1);
    }
    html_put(html, "</svg>");
}

static void put_access(GString *html, const Excerpt *excerpt, const Access *access)
{
    html_put(html, "%s at ", access->writes ? "written" : "read");
    if (access->where.file == excerpt->loop->where.file)
        html_put(html, "line %u", access->where.line);
    else
        html_put(html, "%s:%u", access->where.file, access->where.line);
}

static void put_legend(GString *html, const Excerpt *excerpt)
{
    html_put(html, "<ul class=\"dependences\">\n");
    EACH (const Dependence, dependence, excerpt->arrows) {
        g_autofree char *times = words_count(dependence->count, "time");
        html_put(html, "<li class=\"%s\"><b>%u</b><code>%s</code> is ", arrow_style(dependence), dependence_index + 1,
                 dependence->storage->name);
        put_access(html, excerpt, dependence->from);
        html_put(html, ", then ");
        put_access(html, excerpt, dependence->to);
        html_put(html, " by a later iteration. <span class=\"soft\">Role: %s; %s%s",
                 role_name(dependence->storage->role), dependence->count ? "seen " : "found by analysis",
                 dependence->count ? times : "");
        if (dependence->distance)
            html_put(html, "; distance %" G_GUINT64_FORMAT, dependence->distance);
        html_put(html, ".</span>\n");
    }
    if (excerpt->unshown)
        html_put(html, "<li class=\"soft\">%u more are listed by <code>--json</code>.\n", excerpt->unshown);
    html_put(html, "</ul>\n");
}

void excerpt_put(GString *html, const Verdict *verdict, Listing *listing)
{
    Location start = verdict->loop->where;
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(Line));
    g_autoptr(GPtrArray) arrows = g_ptr_array_new();
    Excerpt excerpt = {.loop = verdict->loop, .listing = listing, .lines = lines, .arrows = arrows};
    unsigned length = verdict->last_line >= start.line ? verdict->last_line - start.line + 1 : START_LINES / 2;
    for (unsigned i = 0; i < (length > LONGEST_WHOLE ? START_LINES : length); i++)
        add_line(&excerpt, start.file, start.line + i, MARK_NONE);
    add_line(&excerpt, start.file, verdict->last_line, MARK_NONE);
    add_arrows(&excerpt);
    add_marks(&excerpt);
    if (!lines->len)
        return;
    g_array_sort_with_data(lines, compare_lines, (gpointer)start.file);

    g_autoptr(GString) rows = g_string_new(NULL);
    guint count = put_rows(rows, &excerpt);
    html_put(html, "<div class=\"code\" tabindex=\"0\" role=\"group\" aria-label=\"Source\">");
    if (arrows->len)
        put_arrows(html, &excerpt, count);
    g_string_append_printf(html, "<div class=\"rows\">%s</div></div>\n", rows->str);
    if (arrows->len || excerpt.unshown)
        put_legend(html, &excerpt);
}
