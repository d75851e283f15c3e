// The shape for loops that are parallel nearly always. The patch only marks the loop; `heddle cc` does the rest.
#include "base/each.h"
#include "base/strings.h"
#include "model/distillation.h"
#include "moves/region.h"
#include "source/code.h"
#include "source/pragma.h"

// Below these, checkpoints cost more than threads gain, or a trial is not worth its time.
#define LEAST_ITERATION_SECONDS 2e-7
#define LEAST_INVOCATION_SECONDS 5e-4
#define LEAST_LOOP_SECONDS 0.01
#define LEAST_TRIPS 8
// Of a loop's work, what runs in parallel when rollbacks are rare, and when a trace cannot tell.
#define RARE_ROLLBACKS 0.9
#define UNKNOWN_ROLLBACKS 0.5
// Shares of the reads or iterations.
#define RARE_CONFLICT 0.1
#define REGULAR_CONFLICT 0.97
#define COLD_SHARE 0.002
// No two iterations this far apart are in flight together for long.
#define SAFE_DISTANCE 1024
#define MOST_COLD_SITES 8

static bool is_indexed(const Storage *storage)
{
    for (guint i = 0; i < storage->path->steps->len; i++)
        if (path_step(storage->path, i)->indexed)
            return true;
    return false;
}

// A single value that every iteration passes on may yet be predicted or queued, which only the distiller can tell.
static double parallel_part(const Site *site, const Dependence *flow)
{
    double reads = (double)flow->to->count, chances = MIN(reads, (double)site->loop->iterations);
    if (flow->kind != DEPENDENCE_FLOW || flow->storage->role != ROLE_CARRIED || flow->count == 0 ||
        !is_indexed(flow->storage) || flow->distance >= SAFE_DISTANCE || (double)flow->count <= RARE_CONFLICT * reads ||
        (double)flow->from->count <= RARE_CONFLICT * chances)
        return RARE_ROLLBACKS;
    // In a long loop over a large table, most elements were last written long ago.
    return (double)flow->count < REGULAR_CONFLICT * reads && site_trips(site) >= SAFE_DISTANCE ? UNKNOWN_ROLLBACKS : 0;
}

static bool never_ran(const Storage *storage)
{
    EACH (const Access, access, storage->accesses)
        if (access->ran)
            return false;
    return true;
}

// Whether what keeps the loop from the other shapes may be rare, and what fraction would then run in parallel.
static double estimate(const Site *site)
{
    const Loop *loop = site->loop;
    bool rare = loop->exits->len > 0 || loop_has_open_hazard(loop) || !loop->counted;
    double part = RARE_ROLLBACKS;
    EACH (const Storage, storage, loop->storage) {
        rare |= storage->role == ROLE_CARRIED;
        if (storage->role == ROLE_CARRIED && is_indexed(storage) && !loop->traced && !never_ran(storage))
            part = site_trips(site) >= SAFE_DISTANCE ? MIN(part, UNKNOWN_ROLLBACKS) : 0;
    }
    EACH (const Dependence, dependence, loop->dependences)
        part = MIN(part, parallel_part(site, dependence));
    bool large = loop->seconds >= LEAST_LOOP_SECONDS && site_trips(site) >= LEAST_TRIPS &&
                 site_iteration_seconds(site) >= LEAST_ITERATION_SECONDS &&
                 site_iteration_seconds(site) * site_trips(site) >= LEAST_INVOCATION_SECONDS;
    return rare && large ? part : 0;
}

static bool is_cold(const Loop *loop, const Access *access)
{
    return !access->ran || (access->count > 0 && (double)access->count <= COLD_SHARE * (double)loop->iterations);
}

// Other calls, or other parts of a library's code, may reach the same place more often.
static bool is_cold_place(const Loop *loop, Location where)
{
    EACH (const Storage, storage, loop->storage)
        EACH (const Access, access, storage->accesses)
            if (location_equal(access->where, where) && !is_cold(loop, access))
                return false;
    return true;
}

// NULL unless the access is written out in the project's own code.
static char *name_site(const Site *site, const Access *access)
{
    Frame last = g_array_index(access->stack, Frame, access->stack->len - 1);
    if (!location_equal(last.where, access->where))
        return NULL;
    if (access->stack->len == 1)
        return distillation_site(NULL, site->loop->where.line, last.where);
    unsigned line = 0;
    EACH (const Frame, callee, site->loop->callees)
        if (callee->function == last.function && callee->where.file == last.where.file &&
            callee->where.line <= last.where.line)
            line = MAX(line, callee->where.line);
    return line ? distillation_site(last.function, line, last.where) : NULL;
}

// One site for each block whose writes a trace never or hardly ever saw.
static void find_cold_sites(const Site *site, Distillation *distillation)
{
    g_autoptr(GHashTable) blocks = g_hash_table_new(NULL, NULL);
    EACH (const Storage, storage, site->loop->storage)
        EACH (const Access, access, storage->accesses) {
            bool in_register = storage->path->kind == ROOT_LOCAL && storage->path->steps->len == 0;
            if (in_register || !access->writes || access->stack->len == 0 || !is_cold_place(site->loop, access->where))
                continue;
            const Node *node = sources_node(site->context->sources, access->where);
            g_autofree char *name = node && !node->in_macro ? name_site(site, access) : NULL;
            if (!name || strings_contain(distillation->hot, name) || distillation->cold->len == MOST_COLD_SITES)
                continue;
            while (node->parent && node->parent->kind != NODE_BLOCK && node->parent->kind != NODE_IF)
                node = node->parent;
            if (g_hash_table_add(blocks,
                                 node->parent && node->parent->kind == NODE_BLOCK ? node->parent : (Node *)node))
                strings_add(distillation->cold, name);
        }
    strings_sort(distillation->cold);
}

// What the loop's pragma calls hot, if it has one, was learned from real runs and stays.
static char *distil(const Site *site)
{
    g_autofree char *clauses = pragma_clauses(site->file, pragma_above(site->statement, "parallel"));
    g_autoptr(Distillation) distillation = distillation_parse(clauses);
    if (!distillation)
        distillation = distillation_parse(NULL);
    g_ptr_array_set_size(distillation->cold, 0);
    if (site->loop->traced)
        find_cold_sites(site, distillation);
    return distillation_text(distillation);
}

static void offer_speculate(const Site *site, GPtrArray *offers)
{
    double part = estimate(site), gain = site_gain(site, part, 1);
    bool wanted = part > 0 && gain > 0 && site->context->evidence <= EVIDENCE_GUARDED;
    // The other shapes need no special compiler.
    EACH (const Offer, other, offers)
        wanted &= other->gain < gain / 2 && !g_str_equal(other->shape.move, "parallel");
    if (!wanted && g_strcmp0(site->context->demanded, DISTILLATION_MOVE) != 0)
        return;
    g_autofree char *clauses = distil(site);
    Offer *offer = offer_new(site, DISTILLATION_MOVE, *clauses ? clauses : NULL);
    offer->evidence = EVIDENCE_GUARDED;
    offer->gain = gain;
    g_ptr_array_add(offers, offer);
}

static void render_speculate(const Site *site, const LoopPlan *plan, Rewrite *rewrite)
{
    const char *clauses = loop_plan_step(plan, 0).argument;
    g_autofree char *pragma = g_strconcat("#pragma heddle parallel", clauses ? " " : NULL, clauses, NULL);
    const Token *present = pragma_above(site->statement, "parallel");
    if (present) {
        edits_replace(rewrite->edits, site->file, present->span, pragma);
        return;
    }
    g_autofree char *code =
        code_fill("// Built with `heddle ${driver}`, iterations run in parallel, and are redone if they clash.\n"
                  "${pragma}\n",
                  "driver", site->file->cxx ? "c++" : "cc", "pragma", pragma, NULL);
    edits_before(rewrite->edits, site->statement, code);
}

static bool accepts_clauses(const char *argument)
{
    g_autoptr(Distillation) distillation = distillation_parse(argument);
    return distillation != NULL;
}

const Move move_speculate = {
    .name = DISTILLATION_MOVE,
    .kind = MOVE_SHAPE,
    .summary = "speculation (other compilers than `heddle cc` ignore its pragma, and build the sequential loop)",
    .offer = offer_speculate,
    .render = render_speculate,
    .shares_thread_locals = true,
    .accepts = accepts_clauses,
    .settings = {.toolchain = TOOLCHAIN_HEDDLE},
    .last_resort = true,
};
