#include "moves/swap.h"

#include "base/each.h"
#include "moves/counter.h"
#include "moves/slice.h"

// Iterations at a time, where variables become arrays on the stack.
#define BLOCK "256"
// With fewer iterations of either loop, the lines that they touch stay in the cache in any order.
#define FEWEST_TRIPS 24

static const char block_template[] =
    "{\n"
    "\tlong ${block};\n"
    "\tfor (${block} = ${from}; ${block} < ${to}; ${block} += " BLOCK ") {\n"
    "\t\tconst long ${end} = ${block} + " BLOCK " < ${to} ? ${block} + " BLOCK " : ${to};\n"
    "\t\t${arrays}\n"
    "\t\t${pieces}\n"
    "\t}\n"
    "}\n";

// The names in one swap's code.
typedef struct {
    const char *header; // of the swapped loop
    char *slot;         // the iteration's index in the arrays
    GPtrArray *arrays;  // interned, for each kept variable
} Names;

static PieceKind kind_of(const Node *statement, const void *data)
{
    const Site *site = data;
    bool crosswise = false;
    for (guint i = 0; i < site->loop->crosswise->len; i++)
        crosswise |= location_equal(statement->where, g_array_index(site->loop->crosswise, Location, i));
    g_autoptr(LoopHeader) header = crosswise ? slice_header_new((Node *)statement) : NULL;
    g_autoptr(GPtrArray) jumps = header ? node_loop_jumps(statement) : NULL;
    bool turns = header && !jumps->len && !site_skips(site, statement->where) &&
                 node_invariant(header->start, site->statement) && node_invariant(header->bound, site->statement) &&
                 !decl_inside(header->counter.variable, site->body) == !header->declares;
    return turns ? PIECE_LOOP : PIECE_ONCE;
}

static bool counts_with(const Piece *piece, const Decl *variable)
{
    Advance step;
    return piece->kind == PIECE_LOOP && advance_parse(node_child(piece_first(piece), 2), &step) &&
           step.variable == variable;
}

// Adds the variable to the kept ones if it needs that. Returns false if it needs that and cannot be.
static bool settle_variable(Swap *swap, Decl *variable)
{
    bool own = decl_inside(variable, swap->site->body), passes = false, counts = false;
    guint users = 0;
    EACH (Piece, piece, swap->pieces) {
        users += piece_mentions(piece, variable);
        passes |= own ? users > 1 : piece_needs(piece, variable);
        counts |= counts_with(piece, variable);
    }
    if (passes)
        g_ptr_array_add(swap->kept, variable);
    // A variable that is not kept may still be reached through one that is.
    if (!variable_is_scalar(variable) || variable_is_lent(swap->site->body, variable))
        return false;
    g_autofree char *declaration = type_declare(variable->type, variable->name);
    return !passes || (!counts && declaration && (!own || variable->node->initialized));
}

static bool settle_variables(Swap *swap)
{
    const Site *site = swap->site;
    g_autoptr(GPtrArray) variables = pieces_variables(swap->pieces);
    EACH (Storage, storage, site->loop->storage) {
        if (site_header_advances(site, storage) || (storage->role == ROLE_DISJOINT && storage->path->steps->len))
            continue;
        Decl *root = site_root(site, storage);
        if (storage->role != ROLE_SCRATCH || storage->live_out || storage->path->steps->len || !root ||
            !site_clause_reaches(site, storage))
            return false;
        g_ptr_array_add(variables, root);
    }
    EACH (Decl, variable, variables)
        if (!settle_variable(swap, variable))
            return false;
    return true;
}

Swap *swap_new(const MoveContext *context, Loop *loop)
{
    Site *site = loop->crosswise->len && loop->counted && !loop->exits->len ? site_new(context, loop, NULL) : NULL;
    if (!site)
        return NULL;
    g_autoptr(Swap) swap = g_new(Swap, 1);
    *swap = (Swap){.site = site, .kept = g_ptr_array_new()};
    g_autoptr(LoopHeader) header = slice_header_new(site->statement);
    g_autoptr(GPtrArray) jumps = node_loop_jumps(site->statement);
    if (!header || jumps->len || !(swap->pieces = pieces_new(site, kind_of, site)) || !settle_variables(swap))
        return NULL;
    bool turns = false;
    EACH (Piece, piece, swap->pieces) {
        const Loop *inner = piece->kind == PIECE_LOOP ? loops_find(context->loops, piece_first(piece)->where) : NULL;
        turns |= piece->kind == PIECE_LOOP;
        swap->large |=
            inner && inner->iterations >= FEWEST_TRIPS * MAX(inner->invocations, 1) && site_trips(site) >= FEWEST_TRIPS;
    }
    return turns ? g_steal_pointer(&swap) : NULL;
}

Swap *swap_new_inside(const Site *outer, const Node *statement)
{
    Loop *loop = statement->kind == NODE_FOR ? loops_find(outer->context->loops, statement->where) : NULL;
    if (!loop || loop == outer->loop || site_skips(outer, loop->where) || !loop->analysed || loop->hazards->len ||
        loop->evidence < MAX(outer->context->evidence, EVIDENCE_TESTED))
        return NULL;
    g_autoptr(Swap) swap = swap_new(outer->context, loop);
    // The start is read again for every piece, and the counter is not set if an inner loop has no iteration.
    bool fits = swap && !site_start_may_change(swap->site) &&
                !counter_read_later(swap->site, swap->site->header->counter.variable);
    return fits ? g_steal_pointer(&swap) : NULL;
}

void swap_free(Swap *swap)
{
    site_free(swap->site);
    g_clear_pointer(&swap->pieces, g_ptr_array_unref);
    g_ptr_array_unref(swap->kept);
    g_free(swap);
}

// Compilers vectorize little at -O2 unless they are asked to, and clang warns where it is asked in vain.
static char *simd_directive(const Swap *swap, const Piece *piece)
{
    const Node *body = node_loop_body(piece_first(piece));
    g_autoptr(GPtrArray) nodes = node_descendants(body);
    EACH (Node, node, nodes)
        if (node->kind == NODE_CALL || node->kind == NODE_CONDITIONAL || node->type->kind == TYPE_RECORD ||
            node->type->size > (gint64)sizeof(double) * (node->type->kind == TYPE_ARRAY ? G_MAXINT32 : 1) ||
            (node->kind >= NODE_IF && node->kind <= NODE_TRY))
            return NULL;
    GString *names = g_string_new(NULL);
    EACH (Storage, storage, swap->site->loop->storage) {
        const Decl *root = storage->role == ROLE_SCRATCH ? site_root(swap->site, storage) : NULL;
        if (root && node_mentions(body, root) && !counts_with(piece, root))
            g_string_append_printf(names, "%s%s", names->len ? ", " : " private(", root->name);
    }
    if (names->len)
        g_string_append_c(names, ')');
    return g_string_free(g_string_prepend(names, "#pragma omp simd"), false);
}

// The statements `code`, between the loads and stores of the kept variables.
static char *with_kept(const Swap *swap, const Piece *piece, const Names *names, const char *code)
{
    g_autoptr(GString) declarations = g_string_new(NULL), loads = g_string_new(NULL), stores = g_string_new(NULL);
    EACH (Decl, variable, swap->kept) {
        const char *array = names->arrays->pdata[variable_index];
        bool earlier = false, later = piece->kind == PIECE_LOOP, passed = false;
        EACH (Piece, other, swap->pieces) {
            *(passed ? &later : &earlier) |= other != piece && piece_mentions(other, variable);
            passed |= other == piece;
        }
        g_autofree char *declarator = type_declare(variable->type, variable->name);
        bool own = decl_inside(variable, swap->site->body);
        if ((earlier || piece->kind == PIECE_LOOP) && piece_mentions(piece, variable))
            g_string_append_printf(own ? declarations : loads, "%s = %s[%s];\n", own ? declarator : variable->name,
                                   array, names->slot);
        if (later && piece_changes(piece, variable))
            g_string_append_printf(stores, "%s[%s] = %s;\n", array, names->slot, variable->name);
    }
    const Node *first =
        piece->kind == PIECE_LOOP ? node_child(node_loop_body(piece_first(piece)), 0) : piece_first(piece);
    // The body of an inner loop may declare a name that is kept.
    bool scoped = (piece->kind == PIECE_LOOP ? swap->kept->len : swap->site->file->c89 && loads->len) &&
                  node_is(first, NODE_DECLARATION, NULL);
    return code_fill(scoped ? "${declarations}\n${loads}\n{\n\t${code}\n}\n${stores}\n"
                            : "${declarations}\n${loads}\n${code}\n${stores}\n",
                     "declarations", declarations->str, "loads", loads->str, "code", code, "stores", stores->str, NULL);
}

static char *piece_code(const Swap *swap, const Piece *piece, const Names *names, const Edits *edits)
{
    const Node *loop = piece_first(piece);
    bool turns = piece->kind == PIECE_LOOP;
    g_autofree char *own = turns ? code_quote_body(node_loop_body(loop), edits) : piece_quote(piece, edits);
    g_autofree char *body = with_kept(swap, piece, names, own), *simd = turns ? simd_directive(swap, piece) : NULL;
    g_autofree char *inner =
        code_fill("${simd}\n${header} {\n\t${body}\n}\n", "simd", simd, "header", names->header, "body", body, NULL);
    if (!turns)
        return g_steal_pointer(&inner);
    g_autofree char *outer = code_quote(loop->file, (Span){piece->span.begin, header_span(loop).end}, edits);
    return code_fill("${header} {\n\t${inner}\n}\n", "header", outer, "inner", inner, NULL);
}

static char *pieces_code(const Swap *swap, const Names *names, const Edits *edits)
{
    GString *code = g_string_new(NULL);
    EACH (Piece, piece, swap->pieces) {
        g_autofree char *own = piece_code(swap, piece, names, edits);
        g_string_append(code, own);
    }
    return g_string_free(code, false);
}

static char *code_in_blocks(const Swap *swap, Region *region, const char *start, const char *from, const char *to)
{
    const LoopHeader *header = swap->site->header;
    const char *block = region_name(region, "block"), *end = region_name(region, "block_end");
    g_autofree char *sliced = slice_numbered(header, start, block, end), *position = slice_position(header, start);
    g_autofree char *slot = g_strconcat(position, " - ", block, NULL), *trips = slice_trips(header);
    g_autofree char *all = g_strdup_printf("(%s)", trips);
    g_autoptr(GPtrArray) arrays = g_ptr_array_new();
    g_autoptr(GString) declarations = g_string_new(NULL);
    EACH (Decl, variable, swap->kept) {
        const char *array = region_name(region, "%s_of", variable->name);
        g_autofree char *sized = g_strconcat(array, "[" BLOCK "]", NULL);
        g_autofree char *declarator = type_declare(variable->type, sized);
        g_ptr_array_add(arrays, (void *)array);
        g_string_append_printf(declarations, "%s;\n", declarator);
    }
    g_autofree char *pieces = pieces_code(swap, &(Names){sliced, slot, arrays}, region->body);
    return code_fill(block_template, "block", block, "end", end, "from", from ? from : "0", "to", to ? to : all,
                     "arrays", declarations->str, "pieces", pieces, NULL);
}

// Whether an inner loop's header reads memory or divides, which may fail if the swapped loop has no iteration.
static bool needs_iteration(const Swap *swap)
{
    EACH (Piece, piece, swap->pieces) {
        g_autoptr(LoopHeader) header = piece->kind == PIECE_LOOP ? slice_header_new(piece_first(piece)) : NULL;
        if (header && counter_header_may_fail(header))
            return true;
    }
    return false;
}

char *swap_code(const Swap *swap, Region *region, const char *start, const char *from, const char *to)
{
    const Site *site = swap->site;
    if (swap->kept->len || needs_iteration(swap))
        return code_in_blocks(swap, region, start, from, to);
    g_autofree char *header = from ? slice_numbered(site->header, start, from, to)
                                   : code_quote(site->file, header_span(site->statement), region->body);
    return pieces_code(swap, &(Names){.header = header}, region->body);
}

// Swap: the outermost among `statements` that can be swapped; only the large ones, if there are any.
static GPtrArray *swaps_among(const Site *outer, const GPtrArray *statements)
{
    GPtrArray *swaps = g_ptr_array_new_with_free_func((GDestroyNotify)swap_free);
    bool large = false;
    EACH (Node, statement, statements) {
        const Swap *last = swaps->len ? swaps->pdata[swaps->len - 1] : NULL;
        Swap *swap = last && node_inside(statement, last->site->statement) ? NULL : swap_new_inside(outer, statement);
        if (swap)
            g_ptr_array_add(swaps, swap);
        large |= swap && swap->large;
    }
    for (guint i = swaps->len; large && i-- > 0;)
        if (!((Swap *)swaps->pdata[i])->large)
            g_ptr_array_remove_index(swaps, i);
    return swaps;
}

void swap_propose(const Site *outer, const GPtrArray *statements, Choice *choice)
{
    g_autoptr(GPtrArray) swaps = swaps_among(outer, statements);
    if (!swaps->len || !((Swap *)swaps->pdata[0])->large)
        return;
    Alternative alternative = {.step = step_make("swap", NULL, NULL), .evidence = EVIDENCE_PROVEN};
    EACH (Swap, swap, swaps)
        alternative.evidence = MIN(alternative.evidence, swap->site->loop->evidence);
    choice_add(choice, alternative);
    choice_add_tuning(choice, NULL, NULL, 0.01);
}

static void propose_swap(const Site *site, const Storage *storage G_GNUC_UNUSED, Choice *choice)
{
    g_autoptr(GPtrArray) statements = node_descendants(site->body);
    swap_propose(site, statements, choice);
}

static void emit_swap(Region *region, const Storage *storage G_GNUC_UNUSED, const char *argument G_GNUC_UNUSED)
{
    // Tiles swap their own inner loops.
    if (loop_plan_find(region->plan, "tiles"))
        return;
    const Site *site = region->site;
    g_autoptr(GPtrArray) statements = node_descendants(site->body);
    g_autoptr(GPtrArray) swaps = swaps_among(site, statements);
    if (!swaps->len)
        rewrite_fail(region->rewrite, "no independent loop inside the one at %s:%u can be swapped with its inner loops",
                     site->file->name, site->statement->where.line);
    EACH (Swap, swap, swaps) {
        const Node *statement = swap->site->statement;
        g_autofree char *code = swap_code(swap, region, NULL, NULL, NULL);
        g_autofree char *commented = g_strdup_printf("// `%s` runs innermost, to step along memory.\n%s",
                                                     swap->site->header->counter.variable->name, code);
        edits_forget(region->body, site->file, node_statement_span(statement));
        code_replace(region->body, statement, commented, swap->pieces->len > 1 && *code != '{');
    }
}

static bool accepts_swap(const char *argument)
{
    return !argument;
}

const Move move_swap = {
    .name = "swap",
    .kind = MOVE_TUNE,
    .summary = "inner loops swapped",
    .propose = propose_swap,
    .emit = emit_swap,
    .accepts = accepts_swap,
    .shapes = (const char *const[]){"parallel", "interchange", NULL},
};
