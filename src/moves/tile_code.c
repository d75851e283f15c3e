// The code of tiles, and the `tiles` move that sets their number.
#include "base/each.h"
#include "moves/counter.h"
#include "moves/slice.h"
#include "moves/swap.h"
#include "moves/tiling.h"

static const char cover_helper[] = "// Widens the range of `*width` columns from `*origin` to hold `column`.\n"
                                   "${storage} void ${name}(long *origin, long *width, long column)\n"
                                   "{\n"
                                   "\tif (*width == 0)\n"
                                   "\t\t*origin = column;\n"
                                   "\tif (column < *origin) {\n"
                                   "\t\t*width += *origin - column;\n"
                                   "\t\t*origin = column;\n"
                                   "\t}\n"
                                   "\tif (column >= *origin + *width)\n"
                                   "\t\t*width = column - *origin + 1;\n"
                                   "}\n";

static const char strip_template[] = "const long ${left} = ${origin}${width} * ${strip} / ${strips};\n"
                                     "const long ${right} = ${origin}${width} * (${strip} + 1) / ${strips};\n";

static const char once_template[] = "if (${left} <= ${column} && ${column} < ${right}) {\n"
                                    "\t${code}\n"
                                    "}\n";

static bool parse_tiles(const char *argument, Tiles *tiles)
{
    if (!argument || !g_regex_match_simple("^[1-9][0-9]{0,3},[1-9][0-9]{0,3}$", argument, G_REGEX_RAW, 0))
        return false;
    char *rest;
    tiles->bands = (guint)g_ascii_strtoull(argument, &rest, 10);
    tiles->strips = (guint)g_ascii_strtoull(rest + 1, NULL, 10);
    return true;
}

Tiles tiles_of(const LoopPlan *plan)
{
    const Step *step = loop_plan_find(plan, "tiles");
    Tiles tiles = {1, 1};
    parse_tiles(step ? step->argument : NULL, &tiles);
    return tiles;
}

void tiles_propose(Choice *choice, Tiles tiles, double cost)
{
    g_autofree char *argument = g_strdup_printf("%u,%u", tiles.bands, tiles.strips);
    choice_add_tuning(choice, "tiles", argument, cost);
}

char *tiles_count(Region *region, guint each)
{
    const char *threads = region_thread_count(region);
    return each == 1 ? g_strdup(threads) : g_strdup_printf("%u * %s", each, threads);
}

Strip strip_declare(Region *region, const char *origin, const char *width)
{
    Strip strip = {.strips = region_name(region, "strips"), .strip = region_name(region, "strip")};
    strip.left = region_name(region, "left");
    strip.right = region_name(region, "right");
    g_autofree char *count = tiles_count(region, tiles_of(region->plan).strips);
    g_autofree char *offset = origin ? g_strconcat(origin, " + ", NULL) : NULL;
    region_declare(region, PART_BEFORE, g_strdup_printf("const long %s = %s;\n", strip.strips, count));
    strip.declarations = code_fill(strip_template, "left", strip.left, "right", strip.right, "origin", offset, "width",
                                   width, "strip", strip.strip, "strips", strip.strips, NULL);
    return strip;
}

void strip_clear(Strip *strip)
{
    g_clear_pointer(&strip->declarations, g_free);
}

// `value`, negated if `negate`, with the slant of this row added to it or taken from it, and then `shift` added.
static char *slanted(const Tiling *tiling, const char *value, bool negate, bool add, int shift)
{
    const LoopHeader *outer = tiling->site->header;
    const Decl *row = outer->counter.variable;
    GString *text = g_string_new(negate && !g_str_equal(value, "0") ? "-" : "");
    g_string_append(text, value);
    if (tiling->slant.skew) {
        g_string_append(text, add != outer->downward ? " + " : " - ");
        if (tiling->slant.skew > 1)
            g_string_append_printf(text, "%u * ", tiling->slant.skew);
        g_string_append_printf(text, "%s%s", row->type->is_unsigned ? "(long)" : "", row->name);
    }
    if (shift)
        g_string_append_printf(text, " %c %d", shift > 0 ? '+' : '-', ABS(shift));
    return g_string_free(text, false);
}

// The column at which the nest's loop of that index starts or ends.
static char *edge_column(const Tiling *tiling, guint index, bool end, unsigned shift)
{
    const NestLoop *loop = nest_loop(tiling->site->loop->nest, index);
    const LoopHeader *header = tiling->headers->pdata[index];
    if (!header)
        return slanted(tiling, end ? loop->end : loop->start, false, true, (int)shift);
    g_autofree char *value = end ? slice_end(header) : slice_start(header);
    return slanted(tiling, value, loop->negated, true, (int)shift);
}

// The value that the counter of the nest's loop has in a column, plus `extra`.
static char *counter_at(const Tiling *tiling, guint index, const char *column, int extra)
{
    bool negated = nest_loop(tiling->site->loop->nest, index)->negated;
    int shift = (int)tiling->slant.shift[2 * index + 1];
    return slanted(tiling, column, negated, negated, (negated ? shift : -shift) + extra);
}

static guint loops_in(const Tiling *tiling, const Piece *piece)
{
    return piece->kind == PIECE_CALL ? tiling_callee(tiling, piece)->headers->len : piece->kind == PIECE_LOOP;
}

static bool assigns_any(const Node *statement, const GPtrArray *needed)
{
    EACH (Node, user, needed) {
        g_autoptr(GPtrArray) nodes = node_descendants(user);
        EACH (Node, node, nodes)
            if (node->kind == NODE_NAME && node->decl &&
                (decl_inside(node->decl, statement) || node_changes(statement, node->decl)))
                return true;
    }
    return false;
}

// Adds, from the last to the first, what finds each row's edges: the inner loops' ranges and the statements that they
// rest on.
static char *edges_of_row(const Tiling *tiling, const char *call)
{
    GString *code = g_string_new(NULL);
    g_autoptr(GPtrArray) needed = g_ptr_array_new();
    g_autofree char *later = NULL;
    guint loops = tiling->headers->len;
    for (guint p = tiling->pieces->len; p-- > 0;) {
        const Piece *piece = tiling->pieces->pdata[p];
        for (guint s = piece->statements->len; piece->kind == PIECE_REPEATED && s-- > 0;) {
            Node *statement = piece->statements->pdata[s];
            if (!assigns_any(statement, needed))
                continue;
            g_ptr_array_add(needed, statement);
            g_autofree char *text = code_quote_statement(statement, NULL);
            g_string_prepend(g_string_prepend_c(code, '\n'), text);
            g_clear_pointer(&later, g_free);
        }
        for (guint count = loops_in(tiling, piece); count > 0; count--) {
            const LoopHeader *header = tiling->headers->pdata[--loops];
            if (header) {
                g_ptr_array_add(needed, header->start);
                g_ptr_array_add(needed, header->bound);
            }
            g_autofree char *start = edge_column(tiling, loops, false, 0), *end = edge_column(tiling, loops, true, 0);
            char *calls = g_strdup_printf("%s%s);\n%s%s);\n", call, start, call, end);
            if (g_strcmp0(calls, later) != 0)
                g_string_prepend(code, calls);
            g_free(later);
            later = calls;
        }
    }
    return g_string_free(code, false);
}

static Strip measure_rows(const Tiling *tiling, Region *region)
{
    const Site *site = tiling->site;
    const char *origin = region_name(region, "origin"), *width = region_name(region, "width");
    const char *cover = rewrite_named_helper(region->rewrite, site->statement, "cover", cover_helper);
    g_autofree char *call = g_strdup_printf("%s(&%s, &%s, ", cover, origin, width);
    g_autofree char *header = code_quote(site->file, header_span(site->statement), NULL);
    g_autofree char *edges = edges_of_row(tiling, call);
    region_declare(region, PART_BEFORE, g_strdup_printf("long %s = 0, %s = 0;\n", origin, width));
    region_add(region, PART_BEFORE, code_fill("${header} {\n\t${edges}\n}\n", "header", header, "edges", edges, NULL));
    unsigned furthest = 0;
    for (guint part = 0; part < NEST_MOST_PARTS; part++)
        furthest = MAX(furthest, tiling->slant.shift[part]);
    if (furthest)
        region_add(region, PART_BEFORE, g_strdup_printf("%s += %u;\n", width, furthest));
    return strip_declare(region, origin, width);
}

static void emit_guards(Region *region)
{
    const Loop *loop = region->site->loop;
    g_autoptr(GPtrArray) hazards = g_ptr_array_new();
    g_autofree Hazard *own = g_new0(Hazard, loop->nest->guards->len + 1);
    EACH (Hazard, hazard, loop->hazards)
        if (!nest_orders_hazard(loop->nest, hazard))
            g_ptr_array_add(hazards, hazard);
    EACH (Guard, guard, loop->nest->guards) {
        own[guard_index] = (Hazard){.kind = HAZARD_OVERLAP, .guard = guard};
        g_ptr_array_add(hazards, &own[guard_index]);
    }
    region_guard_hazards(region, hazards);
}

Strip tiling_emit(const Tiling *tiling, Region *region, const LoopPlan *plan)
{
    const LoopHeader *outer = tiling->site->header;
    if (!outer->declares)
        region_clause(region, "private", outer->counter.variable->name);
    region_emit(region, plan);
    emit_guards(region);
    Counter *counter = counter_of_header(region);
    // What the start reads may change once the loop runs.
    counter->fleeting = !outer->start->has_value && !node_variable(outer->start);
    counter_finish(region, counter);
    if (!tiling->plain)
        return measure_rows(tiling, region);
    const LoopHeader *inner = tiling->headers->pdata[0];
    const char *width = region_name(region, "width");
    g_autofree char *trips = slice_trips(inner);
    // With no row, the inner bounds were never read, and may not be readable.
    bool reads = counter_header_may_fail(inner);
    region_declare(
        region, PART_BEFORE,
        code_fill(reads ? "const long ${width} = ${rows} > 0 && ${trips};\n" : "const long ${width} = ${trips};\n",
                  "width", width, "rows", reads ? region_trips(region) : NULL, "trips", trips, NULL));
    return strip_declare(region, NULL, width);
}

static char *clipped_header(const Tiling *tiling, Region *region, guint index, const Strip *strip)
{
    g_autofree char *first = counter_at(tiling, index, strip->left, 0),
                    *end = counter_at(tiling, index, strip->right, 0);
    return slice_clipped(tiling->headers->pdata[index], region->rewrite, first, end);
}

static char *call_code(const Tiling *tiling, Region *region, const Piece *piece, const Strip *strip, guint index)
{
    bool negated = nest_loop(tiling->site->loop->nest, index)->negated;
    g_autofree char *from = counter_at(tiling, index, negated ? strip->right : strip->left, negated);
    g_autofree char *to = counter_at(tiling, index, negated ? strip->left : strip->right, negated);
    callee_confine(tiling_callee(tiling, piece), region, &tiling->slant, from, to);
    return piece_quote(piece, region->body);
}

static char *loop_code(const Tiling *tiling, Region *region, const Piece *piece, const Strip *strip, guint index)
{
    const LoopHeader *header = tiling->headers->pdata[index];
    g_autoptr(Swap) swap =
        tiling->plain && loop_plan_find(region->plan, "swap") ? swap_new_inside(tiling->site, header->loop) : NULL;
    if (swap)
        return swap_code(swap, region, NULL, strip->left, strip->right);
    g_autofree char *text = tiling->plain ? slice_numbered(header, NULL, strip->left, strip->right)
                                          : clipped_header(tiling, region, index, strip);
    edits_replace(region->body, tiling->site->file, header_span(header->loop), text);
    return piece_quote(piece, region->body);
}

// `loops` of the nest's come before the piece.
static char *piece_code(const Tiling *tiling, Region *region, const Piece *piece, const Strip *strip, guint loops)
{
    switch (piece->kind) {
    case PIECE_LOOP: return loop_code(tiling, region, piece, strip, loops);
    case PIECE_CALL: return call_code(tiling, region, piece, strip, loops);
    case PIECE_DROPPED: return g_strdup("");
    case PIECE_REPEATED: return piece_quote(piece, region->body);
    case PIECE_ONCE: break;
    }
    g_autofree char *code = piece_quote(piece, region->body);
    g_autofree char *column = edge_column(tiling, MAX(loops, 1) - 1, loops > 0, tiling->slant.shift[(gsize)2 * loops]);
    return code_fill(once_template, "left", strip->left, "right", strip->right, "column", column, "code", code, NULL);
}

char *tiling_row(const Tiling *tiling, Region *region, const Strip *strip)
{
    GString *row = g_string_new(NULL);
    guint loops = 0;
    EACH (Piece, piece, tiling->pieces) {
        g_autofree char *code = piece_code(tiling, region, piece, strip, loops);
        g_string_append(row, code);
        loops += loops_in(tiling, piece);
    }
    return g_string_free(row, false);
}

static bool accepts_tiles(const char *argument)
{
    return parse_tiles(argument, &(Tiles){0});
}

static char *describe_tiles(Step step)
{
    Tiles tiles = {1, 1};
    parse_tiles(step.argument, &tiles);
    return g_strdup_printf("%u by %u tiles a thread", tiles.bands, tiles.strips);
}

// The shapes that have tiles propose this themselves, and read it from the plan.
const Move move_tiles = {
    .name = "tiles",
    .kind = MOVE_TUNE,
    .describe = describe_tiles,
    .accepts = accepts_tiles,
    .shapes = (const char *const[]){"wavefront", "interchange", NULL},
};
