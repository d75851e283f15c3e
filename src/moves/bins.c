// The second half of a counting sort. Each block of iterations first counts its keys, which tells where in each bin
// it must start, so every element lands where the original puts it.
#include "base/each.h"
#include "moves/binning.h"
#include "moves/copy_helpers.h"
#include "moves/counter.h"

// The part of the loop that is left to gain from, after the pass that counts.
#define GAINFUL_PART 0.7

static bool length_is_known(const Binning *binning)
{
    const Path *path = binning->cursors->path;
    const PathStep *step = path_step(path, path->steps->len - 1);
    const Type *array = node_child(binning->element, 0)->type;
    if (step->kind == PATH_POINTER)
        return step->whole_block;
    return array->kind == TYPE_ARRAY ? array->count > 0 : array->kind == TYPE_RECORD;
}

// The body runs twice, so its own storage must be such that nothing is left of the first time.
static bool answer_privately(Offer *offer, const Site *site, const Storage *storage)
{
    if (storage->role == ROLE_DISJOINT || site_header_advances(site, storage))
        return offer_answer(offer, site, storage);
    if (storage->role != ROLE_SCRATCH || storage->live_out || !site_clause_reaches(site, storage) ||
        !offer_answer(offer, site, storage))
        return false;
    Choice *choice = offer->choices->pdata[offer->choices->len - 1];
    g_array_set_size(choice->alternatives, 1);
    return g_str_equal(choice_alternative(choice, 0)->step.move, "private");
}

static void offer_bins(const Site *site, GPtrArray *offers)
{
    g_autoptr(Binning) binning = site_runs_through(site) && site_may_repeat(site) ? binning_find(site) : NULL;
    if (!binning || !length_is_known(binning) || !node_invariant(node_child(binning->element, 0), site->statement))
        return;
    g_autoptr(Offer) offer = offer_new(site, "bins", NULL);
    offer->shape.subject = g_intern_string(binning->cursors->name);
    offer->evidence = EVIDENCE_GUARDED;
    EACH (Storage, storage, site->loop->storage) {
        if (storage != binning->cursors && !answer_privately(offer, site, storage))
            return;
        offer->evidence = MIN(offer->evidence, storage->evidence);
    }
    if (offer->evidence < MAX(site->context->evidence, site->loop->traced ? EVIDENCE_TESTED : EVIDENCE_GUARDED))
        return;
    offer->gain = site_gain(site, GAINFUL_PART, 2);
    g_ptr_array_add(offers, g_steal_pointer(&offer));
}

// Strings are interned.
typedef struct {
    const char *index, *block, *blocks, *keys, *table, *own, *type, *array;
} Names;

static const char pass_template[] = "for (${block} = 0; ${block} < ${blocks}; ${block}++) {\n"
                                    "\t${type} *${own} = ${table} + ${block} * (${keys} + 32);\n"
                                    "\tlong ${index};\n"
                                    "\tfor (${index} = ${trips} * ${block} / ${blocks}; ${index} < ${trips} * "
                                    "(${block} + 1) / ${blocks}; ${index}++) {\n"
                                    "\t\t${body}\n"
                                    "\t}\n"
                                    "}\n";

static char *spell_pass(Region *region, const Names *names, const Edits *edits, const char *clause)
{
    g_autofree char *body = code_quote_body(region->site->body, edits), *iteration = region_iteration(region, body);
    g_autofree char *loop = code_fill(pass_template, "block", names->block, "blocks", names->blocks, "type",
                                      names->type, "own", names->own, "table", names->table, "keys", names->keys,
                                      "index", names->index, "trips", region_trips(region), "body", iteration, NULL);
    return region_wrap(region, loop, clause);
}

// The run gives way to the step alone. What only the run used is still named, so that it draws no warning.
static void count_instead(const Site *site, const Binning *binning, const Names *names, Edits *edits)
{
    g_autofree char *key = node_text(node_child(binning->element, 1));
    g_autoptr(GString) code = g_string_new(NULL);
    const Node *first = binning->run->pdata[0], *last = binning->run->pdata[binning->run->len - 1];
    g_autoptr(GPtrArray) nodes = node_descendants(site->body);
    EACH (Node, node, nodes) {
        bool used = false;
        EACH (Node, statement, binning->run)
            used |= node->kind == NODE_VARIABLE && !node_inside(node, first) && !node_inside(node, statement) &&
                    node_mentions(statement, node->decl) && !node_mentions(binning->element, node->decl);
        if (used)
            g_string_append_printf(code, "(void)%s, ", node->decl->name);
    }
    g_string_append_printf(code, "%s[%s]++;", names->own, key);
    edits_replace(edits, site->file, (Span){first->span.begin, node_statement_span(last).end}, code->str);
}

static const char bins_template[] =
    "${type} ${reached} = 0;\n"
    "size_t ${key};\n"
    "long ${block};\n"
    "int ${apart} = 1;\n"
    "${count}\n"
    "// Each block starts in a bin where the one before it stops. Bins that overlap are filled in order.\n"
    "for (${key} = 0; ${key} < ${keys}; ${key}++) {\n"
    "\t${type} ${start} = ${array}[${key}], ${at} = ${start};\n"
    "\tfor (${block} = 0; ${block} < ${blocks}; ${block}++) {\n"
    "\t\t${type} *${own} = ${table} + ${block} * (${keys} + 32) + ${key}, ${taken} = *${own};\n"
    "\t\t*${own} = ${at};\n"
    "\t\t${at} ${sign}= ${taken};\n"
    "\t}\n"
    "\tif (${at} != ${start}) {\n"
    "\t\t${apart} &= ${reached} <= ${low} && ${low} < ${high};\n"
    "\t\t${reached} = ${high};\n"
    "\t\t${array}[${key}] = ${at};\n"
    "\t}\n"
    "}\n"
    "${place}\n"
    "(void)${apart};\n";

static char *spell_bins(Region *region, const Binning *binning, const Names *names)
{
    const Site *site = region->site;
    const char *apart = region_name(region, "apart"), *start = region_name(region, "bin_start"),
               *at = region_name(region, "bin_at");
    g_autoptr(Edits) counting = edits_new();
    count_instead(site, binning, names, counting);
    g_autoptr(GPtrArray) elements = binning_elements(site, binning);
    EACH (Node, element, elements)
        edits_replace(region->body, site->file, node_child(element, 0)->span, names->own);
    g_autofree char *when = g_strdup_printf("if (%s)", apart);
    g_autofree char *count = spell_pass(region, names, counting, NULL);
    g_autofree char *place = spell_pass(region, names, region->body, when);
    bool rises = g_str_equal(binning->step->op, "++");
    return code_fill(bins_template, "type", names->type, "reached", region_name(region, "reached"), "key",
                     region_name(region, "bin"), "block", names->block, "apart", apart, "count", count, "keys",
                     names->keys, "start", start, "array", names->array, "at", at, "blocks", names->blocks, "own",
                     names->own, "table", names->table, "taken", region_name(region, "taken"), "sign",
                     rises ? "+" : "-", "low", rises ? start : at, "high", rises ? at : start, "place", place, NULL);
}

static char *spell_length(Region *region, const Binning *binning, const char *array)
{
    const Type *type = node_child(binning->element, 0)->type;
    if (type->kind == TYPE_RECORD)
        return g_strdup_printf("%s.size()", array);
    copy_helper_use(region, type->kind == TYPE_ARRAY ? HELPER_COUNT : HELPER_LENGTH);
    return g_strdup_printf(type->kind == TYPE_ARRAY ? "HEDDLE_COUNT(%s)" : "HEDDLE_LENGTH(%s)", array);
}

static const char setup_template[] =
    "const long ${blocks} = ${threads};\n"
    "const size_t ${keys} = ${trips} > 0 ? ${length} : 0;\n"
    "${type} *${table} = ${blocks} > 1 && ${trips} > 0 && ${keys} / 16 <= (size_t)${trips}\n"
    "\t? (${type} *)calloc(${blocks} * (${keys} + 32), sizeof *${table}) : NULL;\n";

static void render_bins(const Site *site, const LoopPlan *plan, Rewrite *rewrite)
{
    g_autoptr(Binning) binning = site_runs_through(site) ? binning_find(site) : NULL;
    if (!binning) {
        rewrite_fail(rewrite, "the loop at %s:%u fills no bins", plan->where.file, plan->where.line);
        return;
    }
    g_autoptr(Region) region = region_new(site, rewrite);
    counter_hoist_init(region);
    for (guint i = 0; i < site->header->others->len; i++)
        counter_add_advance(region, &g_array_index(site->header->others, Advance, i));
    g_autofree char *array = node_operand_text(node_child(binning->element, 0));
    Names names = {region->index = region_name(region, "iteration"), region_name(region, "block"),
                   region_name(region, "blocks"), region_name(region, "bins"), region_name(region, "cursors"),
                   region_name(region, "cursor"),
                   // A container names its elements by a type of its own.
                   binning->element->overloaded ? binning->element->type->canonical : binning->element->type->spelling,
                   g_intern_string(array)};
    region_emit(region, plan);
    region_guard(region);
    region->fixed_schedule = g_strdup("static");
    region_number_counters(region, names.index);
    edits_include(rewrite->edits, site->statement, "<stdlib.h>");
    g_autofree char *length = spell_length(region, binning, array);
    region_declare(region, PART_SETUP,
                   code_fill(setup_template, "blocks", names.blocks, "threads", region_thread_count(region), "keys",
                             names.keys, "trips", region_trips(region), "length", length, "type", names.type, "table",
                             names.table, NULL));
    region_require(region, names.table);
    region_add(region, PART_CLEANUP, g_strdup_printf("free(%s);\n", names.table));
    region_comment(region, "Each block of iterations counts its keys, and then fills its own part of each bin.");
    g_autofree char *code = spell_bins(region, binning, &names);
    region_assemble_own(region, code);
}

const Move move_bins = {
    .name = "bins",
    .kind = MOVE_SHAPE,
    .summary = "parallel counting sort, with its own `${subject}` for each thread",
    .offer = offer_bins,
    .render = render_bins,
};
