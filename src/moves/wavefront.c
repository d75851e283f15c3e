// A sweep in which each element needs those above it and to its left runs as tiles, one diagonal after another. Every
// element gets the same operands as before, so no result changes.
#include "moves/counter.h"
#include "moves/slice.h"
#include "moves/tiling.h"

#define BARRIER_SECONDS 1e-6
// Starting on a row anew: the loop's branch, and the first misses before the prefetcher takes over.
#define SEGMENT_SECONDS 5e-8
// Fetching a column from another core, over computing it.
#define TRAFFIC_COST 0.5
#define MOST_TILES 256
#define ALTERNATIVES 4

static const char wavefront_template[] =
    "${before}\n"
    "${parallel}\n"
    "{\n"
    "\tlong ${front}, ${strip};\n"
    "\t${start}\n"
    "\tfor (${front} = 0; ${front} < ${bands} + ${strips} - 1; ${front}++) {\n"
    "\t\t#pragma omp for schedule(static, 1)\n"
    "\t\tfor (${strip} = 0; ${strip} < ${strips}; ${strip}++) {\n"
    "\t\t\tconst long ${band} = ${front} - ${strip};\n"
    "\t\t\tconst long ${top} = ${rows} * ${band} / ${bands}, ${bottom} = ${rows} * (${band} + 1) / ${bands};\n"
    "\t\t\t${columns}\n"
    "\t\t\tif (${band} < 0 || ${band} >= ${bands})\n"
    "\t\t\t\tcontinue;\n"
    "\t\t\t${header} {\n"
    "\t\t\t\t${row}\n"
    "\t\t\t}\n"
    "\t\t}\n"
    "\t}\n"
    "\t${end}\n"
    "}\n"
    "${after}\n";

static const char bands_template[] = "const long ${bands} = ${rows} > 0 && ${rows} < ${count} ? ${rows} : ${count};\n";

// The predicted time of one sweep, as a fraction of the original's.
static double sweep_time(const Tiling *tiling, Tiles tiles)
{
    const Site *site = tiling->site;
    double threads = MAX(site->context->threads, 1), rows = MAX(site_trips(site), 1), columns = MAX(tiling->columns, 1);
    double seconds = MAX(site_iteration_seconds(site) * rows, 1e-9), skew = tiling->slant.skew;
    double bands = MIN(threads * tiles.bands, rows), strips = threads * tiles.strips;
    double width = MAX((columns + skew * rows) / strips, 1);
    // Threads wait while the first diagonals grow and the last ones shrink. With a slant or unequal tiles, they may
    // wait for one tile on every diagonal.
    double idle = skew > 0 ? (width + skew * rows / bands) / columns : 1 / MAX(bands, strips);
    idle = (threads - 1) * (site->loop->uneven ? MAX(idle, 2 / MIN(bands, strips)) : idle);
    double segments = SEGMENT_SECONDS * rows * columns / width;
    // The columns at a strip's edges pass between caches, and a slanted tile of few rows reuses little.
    double traffic = TRAFFIC_COST * ((1 + skew) / width + (skew > 0 ? bands / rows : 0));
    double barriers = BARRIER_SECONDS * (bands + strips);
    return (1 + idle + traffic + segments / seconds) / MIN(threads, MIN(rows, columns)) + barriers / seconds;
}

// The best few, among sizes that differ enough to tell apart.
static Choice *choose_tiles(const Tiling *tiling)
{
    Choice *choice = choice_new(MOVE_TUNE, "tiles");
    // More bands than rows change nothing.
    double most_bands = MIN(MOST_TILES, MAX(4 * site_trips(tiling->site) / MAX(tiling->site->context->threads, 1), 2));
    for (guint bands = 1; bands < most_bands; bands *= 4)
        for (guint strips = 1; strips <= MOST_TILES; strips *= 4)
            tiles_propose(choice, (Tiles){bands, strips}, sweep_time(tiling, (Tiles){bands, strips}));
    g_array_set_size(choice->alternatives, ALTERNATIVES);
    return choice;
}

static void offer_wavefront(const Site *site, GPtrArray *offers)
{
    g_autoptr(Tiling) tiling = site->loop->nest && !site->loop->nest->upright ? tiling_new(site) : NULL;
    Offer *offer = tiling ? tiling_offer(tiling, "wavefront", NULL) : NULL;
    if (!offer)
        return;
    Choice *tiles = choose_tiles(tiling);
    g_ptr_array_add(offer->choices, tiles);
    offer->gain = site->loop->share * (1 - choice_alternative(tiles, 0)->cost) + site_gain(site, 0, 1);
    g_ptr_array_add(offers, offer);
}

static void render_wavefront(const Site *site, const LoopPlan *plan, Rewrite *rewrite)
{
    g_autoptr(Tiling) tiling = tiling_new(site);
    if (!tiling) {
        rewrite_fail(rewrite, "the loop at %s:%u is no sweep", plan->where.file, plan->where.line);
        return;
    }
    g_autoptr(Region) region = region_new(site, rewrite);
    region_comment(region,
                   "A wavefront: a tile needs only those above it and to its left, so each diagonal is parallel.");
    g_auto(Strip) strip = tiling_emit(tiling, region, plan);
    const char *bands = region_name(region, "bands"), *band = region_name(region, "band");
    const char *top = region_name(region, "top"), *bottom = region_name(region, "bottom");
    const char *rows = region_trips(region), *front = region_name(region, "front");
    g_autofree char *count = tiles_count(region, tiles_of(plan).bands);
    region_declare(region, PART_BEFORE, code_fill(bands_template, "bands", bands, "rows", rows, "count", count, NULL));
    const char *first = counter_first(region, counter_of_header(region));
    g_autofree char *header = slice_numbered(site->header, first, top, bottom),
                    *row = tiling_row(tiling, region, &strip);
    g_autofree char *before = region_part(region, PART_BEFORE), *after = region_part(region, PART_AFTER);
    g_autofree char *start = region_part(region, PART_THREAD_START), *end = region_part(region, PART_THREAD_END);
    g_autofree char *parallel = region_directive(region, "parallel");
    g_autofree char *code = code_fill(
        wavefront_template, "before", before, "parallel", parallel, "start", start, "front", front, "bands", bands,
        "band", band, "strips", strip.strips, "strip", strip.strip, "top", top, "bottom", bottom, "rows", rows,
        "columns", strip.declarations, "header", header, "row", row, "end", end, "after", after, NULL);
    region_assemble_own(region, code);
}

const Move move_wavefront = {
    .name = "wavefront",
    .kind = MOVE_SHAPE,
    .summary = "wavefront",
    .offer = offer_wavefront,
    .render = render_wavefront,
};
