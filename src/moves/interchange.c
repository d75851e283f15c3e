// Changes which loop of a nest is outermost. The threads take strips of the independent loop, and run the whole nest
// for each. `out` is for an independent loop inside an ordered one, and `in` for one that is outermost and should be
// innermost too.
#include "base/each.h"
#include "moves/counter.h"
#include "moves/slice.h"
#include "moves/swap.h"
#include "moves/tiling.h"

// A strip's share of one row should outlast the start of its loop, and fill some cache lines.
#define SEGMENT_SECONDS 2e-6
#define NARROWEST_STRIP 32
#define MOST_STRIPS 1024
// Enough to try `in` before the plain parallel loop, and too little to displace a parallel loop around it.
#define ALONG_MEMORY_GAIN 1.1

static const char strips_template[] = "for (${type}${strip} = 0; ${strip} < ${strips}; ${strip}++) {\n"
                                      "\t${columns}\n"
                                      "\t${nest}\n"
                                      "}\n";

// Narrow strips stay in the cache from row to row, and even out the work.
static void choose_strips(Offer *offer, const Site *site, double columns, double row_seconds)
{
    double narrowest = MAX(NARROWEST_STRIP, columns * SEGMENT_SECONDS / MAX(row_seconds, 1e-9));
    guint strips = 1;
    while (strips < MOST_STRIPS && 2 * strips * narrowest * site->context->threads <= columns)
        strips *= 2;
    Choice *choice = choice_new(MOVE_TUNE, "tiles");
    tiles_propose(choice, (Tiles){1, strips}, 0);
    if (strips > 4)
        tiles_propose(choice, (Tiles){1, strips / 4}, 0.01);
    tiles_propose(choice, (Tiles){1, strips > 1 ? 1 : 4}, 0.02);
    g_ptr_array_add(offer->choices, choice);
}

static void choose_swap(Offer *offer, const Tiling *tiling)
{
    g_autoptr(GPtrArray) statements = g_ptr_array_new();
    EACH (LoopHeader, header, tiling->headers)
        g_ptr_array_add(statements, header->loop);
    Choice *choice = choice_new(MOVE_TUNE, "swap");
    swap_propose(tiling->site, statements, choice);
    if (choice->alternatives->len)
        g_ptr_array_add(offer->choices, choice);
    else
        choice_free(choice);
}

static void offer_out(const Site *site, GPtrArray *offers)
{
    g_autoptr(Tiling) tiling = site->loop->nest && site->loop->nest->upright ? tiling_new(site) : NULL;
    Offer *offer = tiling ? tiling_offer(tiling, "interchange", "out") : NULL;
    if (!offer)
        return;
    if (tiling->plain)
        choose_swap(offer, tiling);
    choose_strips(offer, site, tiling->columns, site_iteration_seconds(site));
    // Narrower strips than this share their cache lines, unless each column is much work.
    bool heavy = site_iteration_seconds(site) >= SEGMENT_SECONDS * tiling->columns;
    double busy = CLAMP(tiling->columns / (heavy ? 1 : NARROWEST_STRIP), 1, MAX(site->context->threads, 1));
    offer->gain = site->loop->share * (1 - 1 / busy) + site_gain(site, 0, 1);
    g_ptr_array_add(offers, offer);
}

// The parallel shape has judged the iterations independent, if it made an offer.
static void offer_in(const Site *site, GPtrArray *offers)
{
    const Offer *parallel = NULL;
    EACH (Offer, other, offers)
        parallel = g_str_equal(other->shape.move, "parallel") ? other : parallel;
    g_autoptr(Swap) swap = parallel ? swap_new(site->context, site->loop) : NULL;
    if (!swap)
        return;
    g_autoptr(Offer) offer = offer_new(site, "interchange", "in");
    EACH (Storage, storage, site->loop->storage)
        if (!offer_answer(offer, site, storage))
            return;
    offer->evidence = parallel->evidence;
    offer->gain = parallel->gain * (swap->large ? ALONG_MEMORY_GAIN : 0.5);
    choose_strips(offer, site, site_trips(site), 0);
    g_ptr_array_add(offers, g_steal_pointer(&offer));
}

static void offer_interchange(const Site *site, GPtrArray *offers)
{
    offer_in(site, offers);
    offer_out(site, offers);
}

static void assemble_strips(Region *region, const Strip *strip, const char *nest)
{
    bool c89 = region->site->file->c89;
    if (c89)
        region_declare(region, PART_BEFORE, g_strdup_printf("long %s;\n", strip->strip));
    if (!region->schedule)
        region->schedule = g_strdup(tiles_of(region->plan).strips > 1 ? "dynamic" : "static");
    g_autofree char *loop = code_fill(strips_template, "type", c89 ? "" : "long ", "strip", strip->strip, "strips",
                                      strip->strips, "columns", strip->declarations, "nest", nest, NULL);
    g_autofree char *code = region_wrap(region, loop, NULL);
    region_assemble_own(region, code);
}

static bool render_out(Region *region, const LoopPlan *plan)
{
    const Site *site = region->site;
    g_autoptr(Tiling) tiling = tiling_new(site);
    if (!tiling || !site->loop->nest->upright)
        return false;
    region_comment(region,
                   "The inner iterations are independent, so a thread takes a strip of them through every `%s`.",
                   site->header->counter.variable->name);
    g_auto(Strip) strip = tiling_emit(tiling, region, plan);
    g_autoptr(Edits) edits = edits_new();
    Counter *counter = counter_of_header(region);
    if (!site->header->start->has_value)
        edits_replace(edits, site->file, site->header->start->span, counter_first(region, counter));
    g_autofree char *header = code_quote(site->file, header_span(site->statement), edits);
    g_autofree char *row = tiling_row(tiling, region, &strip);
    g_autofree char *nest = code_fill("${header} {\n\t${row}\n}\n", "header", header, "row", row, NULL);
    assemble_strips(region, &strip, nest);
    return true;
}

static bool render_in(Region *region, const LoopPlan *plan)
{
    const Site *site = region->site;
    g_autoptr(Swap) swap = swap_new(site->context, site->loop);
    if (!swap)
        return false;
    const LoopHeader *header = site->header;
    region_comment(region, "A thread takes a strip of `%s`, which runs innermost to step along memory.",
                   header->counter.variable->name);
    if (!header->declares)
        region_clause(region, "private", header->counter.variable->name);
    region_emit(region, plan);
    region_guard(region);
    Counter *counter = counter_of_header(region);
    counter->fleeting = !header->start->has_value;
    const char *first = counter_first(region, counter);
    counter_finish(region, counter);
    g_auto(Strip) strip = strip_declare(region, NULL, region_trips(region));
    g_autofree char *nest = swap_code(swap, region, first, strip.left, strip.right);
    assemble_strips(region, &strip, nest);
    return true;
}

static bool is_inward(Step step)
{
    return g_strcmp0(step.argument, "in") == 0;
}

static void render_interchange(const Site *site, const LoopPlan *plan, Rewrite *rewrite)
{
    g_autoptr(Region) region = region_new(site, rewrite);
    if (!(is_inward(loop_plan_step(plan, 0)) ? render_in : render_out)(region, plan))
        rewrite_fail(rewrite, "the loops at %s:%u cannot be interchanged", plan->where.file, plan->where.line);
}

static char *describe_interchange(Step step)
{
    return g_strdup(is_inward(step) ? "parallel in strips, and innermost" : "inner loop outermost, in parallel strips");
}

const Move move_interchange = {
    .name = "interchange",
    .kind = MOVE_SHAPE,
    .describe = describe_interchange,
    .offer = offer_interchange,
    .render = render_interchange,
};
