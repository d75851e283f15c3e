// A loop that one iteration orders runs in three stretches: those before it in parallel, then it, then those after it.
#include "base/each.h"
#include "moves/counter.h"
#include "moves/slice.h"

// Three barriers, in starts of a region.
#define STRETCH_FORKS 1.8

static const char pivot_template[] = "${before}\n"
                                     "${parallel}\n"
                                     "{\n"
                                     "\tint ${stretch};\n"
                                     "\t${start}\n"
                                     "\tfor (${stretch} = 0; ${stretch} < 3; ${stretch}++) {\n"
                                     "\t\t#pragma omp for schedule(static)\n"
                                     "\t\t${loop}\n"
                                     "\t}\n"
                                     "\t${end}\n"
                                     "}\n"
                                     "${after}\n";

static const char edges_template[] = "const long ${edges}[] = {${start}, ${at}, ${past}, ${end}};\n";

static bool fits(const Site *site)
{
    g_autoptr(LoopHeader) header = site->loop->pivot ? slice_header_new(site->statement) : NULL;
    return header && site->loop->counted && !site->loop->exits->len && slice_runs_through(site->statement, true);
}

static void offer_pivot(const Site *site, GPtrArray *offers)
{
    const Loop *loop = site->loop;
    if (!fits(site))
        return;
    g_autoptr(Offer) offer = offer_new(site, "pivot", NULL);
    offer->evidence = EVIDENCE_PROVEN;
    EACH (Hazard, hazard, loop->hazards)
        if (!hazard->storage || !pivot_covers(loop->pivot, hazard->storage->path))
            return;
    EACH (Storage, storage, loop->storage) {
        bool counts = site_header_advances(site, storage);
        if (counts ? !offer_answer(offer, site, storage)
                   : !pivot_covers(loop->pivot, storage->path) &&
                         (storage->evidence < EVIDENCE_PROVEN || !offer_answer_in_any_order(offer, site, storage)))
            return;
    }
    offer->gain = site_gain(site, 1, STRETCH_FORKS);
    g_ptr_array_add(offers, g_steal_pointer(&offer));
}

static const char *declare_edges(Region *region)
{
    const LoopHeader *header = region->site->header;
    const char *edges = region_name(region, "edges"), *value = region->site->loop->pivot->value;
    g_autofree char *next = g_strconcat(value, header->downward ? " - 1" : " + 1", NULL);
    g_autofree char *at = slice_clip(header, region->rewrite, value), *past = slice_clip(header, region->rewrite, next);
    g_autofree char *start = slice_start(header), *last = slice_end(header);
    g_autofree char *end = slice_clip(header, region->rewrite, last);
    region_declare(region, PART_BEFORE,
                   code_fill(edges_template, "edges", edges, "start", start, "at", at, "past", past, "end", end, NULL));
    return edges;
}

static void render_pivot(const Site *site, const LoopPlan *plan, Rewrite *rewrite)
{
    if (!fits(site)) {
        rewrite_fail(rewrite, "the loop at %s:%u has no pivot", plan->where.file, plan->where.line);
        return;
    }
    const LoopHeader *header = site->header;
    g_autoptr(Region) region = region_new(site, rewrite);
    region_comment(region, "Only `%s == %s` orders the iterations, so those on each side of it run in parallel.",
                   header->counter.variable->name, site->loop->pivot->value);
    region_emit(region, plan);
    Counter *counter = counter_of_header(region);
    counter->fleeting = !header->start->has_value;
    counter_finish(region, counter);
    // The pivot's text may read memory, which need not be there if the loop does not run.
    if (counter_text_may_fail(site->loop->pivot->value)) {
        g_autofree char *entered = counter_entered(region);
        region_require(region, entered);
    }
    const char *edges = declare_edges(region), *stretch = region_name(region, "stretch");
    g_autofree char *from = g_strdup_printf("%s[%s]", edges, stretch),
                    *to = g_strdup_printf("%s[%s + 1]", edges, stretch);
    g_autofree char *sliced = slice_between(header, from, to);
    edits_replace(region->body, site->file, header_span(site->statement), sliced);
    g_autofree char *loop = code_quote_statement(site->statement, region->body);
    g_autofree char *before = region_part(region, PART_BEFORE), *after = region_part(region, PART_AFTER);
    g_autofree char *start = region_part(region, PART_THREAD_START), *end = region_part(region, PART_THREAD_END);
    g_autofree char *parallel = region_directive(region, "parallel");
    g_autofree char *code = code_fill(pivot_template, "before", before, "parallel", parallel, "stretch", stretch,
                                      "start", start, "loop", loop, "end", end, "after", after, NULL);
    region_assemble_own(region, code);
}

const Move move_pivot = {
    .name = "pivot",
    .kind = MOVE_SHAPE,
    .summary = "parallel on each side of a pivot",
    .offer = offer_pivot,
    .render = render_pivot,
};
