// Turns a counted loop and its Region into OpenMP. The user's header stays wherever OpenMP can take it or a respelling
// of it. Any other loop is run by the number of its iteration, from which the counters are computed.
#include "base/each.h"
#include "moves/counter.h"

// How many iterations lie between two that are handed out in turn, when they are spread.
#define SPREAD "8"

static bool reverses_in_place(const LoopHeader *header)
{
    return header->kind == HEADER_INTEGER && !header->downward && !header->counter.amount &&
           !header->counter.variable->type->is_unsigned && !header->start->type->is_unsigned &&
           header->bound->type->kind == TYPE_INTEGER && !header->bound->type->is_unsigned;
}

static char *respelled_header(Region *region)
{
    const LoopHeader *header = region->site->header;
    if (header->canonical && !region->reverse && !region->init)
        return code_quote(header->loop->file, header_span(header->loop), NULL);
    const char *name = header->counter.variable->name;
    const Node *init = node_child(header->loop, 0);
    g_autofree char *assignment = header->declares && !region->init
                                      ? source_text(init->file, (Span){init->span.begin, header->start->span.begin})
                                      : g_strconcat(name, " = ", NULL);
    g_autofree char *start =
        region->init ? g_strdup(counter_first(region, counter_of_header(region))) : node_text(header->start);
    g_autofree char *bound = node_text(header->bound), *stride = header_stride(header);
    if (node_inside(header->counter.update, header->body))
        edits_remove(region->body, header->counter.update);
    if (region->reverse) {
        g_autofree char *end = node_operand_text(header->bound);
        g_autofree char *last = node_operand_text(header->start);
        return g_strdup_printf("for (%s%s%s; %s >= %s; %s--)", assignment, end,
                               g_str_equal(header->comparison, "<=") ? "" : " - 1", name, last, name);
    }
    const char *comparison = *header->comparison != '!' ? header->comparison : header->downward ? ">" : "<";
    const char *step = header->downward ? (stride ? " -= " : "--") : (stride ? " += " : "++");
    return g_strdup_printf("for (%s%s; %s %s %s; %s%s%s)", assignment, start, name, comparison, bound, name, step,
                           stride ? stride : "");
}

static const char spread_template[] =
    "const long ${index} = ${backwards}(${turn} % ${rows} * " SPREAD " + ${turn} / ${rows});\n";

// Also declares `index` for each iteration, if it is not the variable of the header that is returned.
static char *numbered_header(Region *region, const char *index)
{
    const char *trips = region_trips(region), *turn = region->spread ? region_name(region, "turn") : index;
    bool c89 = region->site->file->c89;
    if (c89)
        region_declare(region, PART_BEFORE, g_strdup_printf("long %s;\n", turn));
    const char *template = region->reverse ? "for (${type}${turn} = ${trips} - 1; ${turn} >= 0; ${turn}--)"
                                           : "for (${type}${turn} = 0; ${turn} < ${trips}; ${turn}++)";
    const char *rows = NULL;
    if (region->spread) {
        rows = region_name(region, "pass_length");
        g_autofree char *backwards = region->reverse ? g_strconcat(trips, " - 1 - ", NULL) : NULL;
        g_autofree char *place =
            code_fill(spread_template, "index", index, "backwards", backwards, "turn", turn, "rows", rows, NULL);
        g_string_prepend(region->declarations[PART_ITERATION_START], place);
        g_autofree char *skip =
            code_fill("if (${index} < 0 || ${index} >= ${trips})\n\tcontinue;\n", "index", index, "trips", trips, NULL);
        g_string_prepend(region->statements[PART_ITERATION_START], skip);
        region_declare(region, PART_BEFORE,
                       g_strdup_printf("const long %s = (%s - 1) / " SPREAD " + 1;\n", rows, trips));
        template = "for (${type}${turn} = 0; ${turn} < " SPREAD " * ${rows}; ${turn}++)";
    }
    return code_fill(template, "type", c89 ? "" : "long ", "turn", turn, "trips", trips, "rows", rows, NULL);
}

// Sets each counter at the start of an iteration, before what the steps put there.
static void recompute_counters(Region *region, const char *index, const Decl *kept)
{
    g_autofree char *rest = region_iteration(region, "");
    g_autofree char *edited = edits_body_text(region->body, region->site->body);
    g_autoptr(GString) code = g_string_new(NULL);
    EACH (Counter, counter, region->counters) {
        const Decl *variable = counter->variable;
        counter_finish(region, counter);
        if (variable == kept)
            continue;
        if (!node_mentions(region->site->body, variable) && !code_mentions(rest, variable->name) &&
            !code_mentions(edited, variable->name))
            continue;
        g_autofree char *value = counter_value(region, counter, index ? index : region_index(region));
        region_clause(region, variable->type->kind == TYPE_RECORD ? "firstprivate" : "private", variable->name);
        g_string_append_printf(code, "%s = %s;\n", variable->name, value);
    }
    g_string_prepend(region->statements[PART_ITERATION_START], code->str);
}

void region_number_counters(Region *region, const char *index)
{
    counter_of_header(region);
    recompute_counters(region, index, NULL);
}

static char *parallel_header(Region *region)
{
    const LoopHeader *header = region->site->header;
    bool numbered = region->spread || (region->reverse && (region->init || !reverses_in_place(header))) ||
                    (region->init && !header_keeps_counter(header));
    if (numbered)
        counter_hoist_init(region);
    if (header->kind != HEADER_RANGE)
        counter_of_header(region);
    if (!numbered) {
        recompute_counters(region, NULL, header->counter.variable);
        return respelled_header(region);
    }
    bool named = region->index && g_ascii_isalpha(*region->index);
    const char *index = named ? region->index : region_name(region, "iteration");
    recompute_counters(region, index, NULL);
    if (header->kind == HEADER_RANGE) {
        g_autofree char *variable = counter_range_variable(region, index);
        g_string_prepend(region->statements[PART_ITERATION_START], variable);
    }
    return numbered_header(region, index);
}

static bool has_part(const Region *region, Part part)
{
    return region->declarations[part]->len > 0 || region->statements[part]->len > 0;
}

static char *parallel_loop(Region *region)
{
    const Site *site = region->site;
    g_autofree char *header = parallel_header(region);
    if (has_part(region, PART_ITERATION_START) || has_part(region, PART_ITERATION_END)) {
        region->collapse = 0;
        g_autofree char *body = code_quote_body(site->body, region->body);
        g_autofree char *iteration = region_iteration(region, body);
        return code_fill("${header} {\n\t${body}\n}\n", "header", header, "body", iteration, NULL);
    }
    if (region->init || region->index || region->reverse)
        region->collapse = 0;
    if (region->init || region->reverse || !site->header->canonical)
        edits_replace(region->body, site->file, header_span(site->statement), header);
    return code_quote_statement(site->statement, region->body);
}

// The loop as it was, less what has moved above it.
static char *original_loop(const Region *region)
{
    const Site *site = region->site;
    g_autoptr(Edits) edits = edits_new();
    if (region->range) {
        edits_replace(edits, site->file, site->header->range->span, region->range);
    } else if (region->init && *region->init) {
        const Node *init = node_child(site->statement, 0);
        edits_replace(edits, site->file, init->span, init->kind == NODE_DECLARATION ? ";" : "");
    }
    return code_quote_statement(site->statement, edits);
}

// Whether one thread, running the parallel loop, does just what the original does even if the facts do not hold.
static bool same_on_one_thread(const Region *region)
{
    const LoopHeader *header = region->site->header;
    for (Part part = PART_BEFORE; part <= PART_AFTER; part++)
        if (has_part(region, part))
            return false;
    if (region->init || region->reverse || region->collapse > 1 || region->clauses->len > 0 || !header->canonical ||
        !edits_empty(region->body))
        return false;
    // OpenMP reads the bound once, so it must be out of any pointer's reach.
    g_autoptr(GPtrArray) nodes = node_descendants(header->kind == HEADER_RANGE ? header->range : header->bound);
    EACH (Node, node, nodes)
        if (header->kind != HEADER_RANGE && !node->has_value && node->kind != NODE_BINARY && node->kind != NODE_PAREN &&
            !(node->kind == NODE_NAME && node->decl && node->decl->scope == SCOPE_LOCAL &&
              !node->decl->type->reference))
            return false;
    return true;
}

static const char branch_template[] = "if (${condition}) {\n"
                                      "\t${parallel}\n"
                                      "} else {\n"
                                      "\t${original}\n"
                                      "}\n";

// `condition` may be NULL.
static char *guarded_loop(Region *region, const char *parallel, const char *condition)
{
    const Site *site = region->site;
    if (!condition) {
        bool scoped =
            site->file->c89 && region->declarations[PART_BEFORE]->len > 0 && region->statements[PART_SETUP]->len > 0;
        return code_fill(scoped ? "{\n\t${code}\n}\n" : "${code}\n", "code", parallel, NULL);
    }
    if (!site_may_repeat(site))
        rewrite_fail(region->rewrite,
                     "the loop at %s:%u holds a label or a static variable, so it cannot be written twice",
                     site->file->name, site->statement->where.line);
    g_autofree char *original = original_loop(region);
    return code_fill(branch_template, "condition", condition, "parallel", parallel, "original", original, NULL);
}

static void replace_loop(Region *region, const char *parallel, const char *condition)
{
    const Site *site = region->site;
    g_autofree char *loop = guarded_loop(region, parallel, condition), *comments = region_comments(region);
    g_autofree char *setup = region_part(region, PART_SETUP), *cleanup = region_part(region, PART_CLEANUP);
    g_autofree char *core = code_fill("${setup}\n${comments}\n${loop}\n${cleanup}\n", "setup", setup, "comments",
                                      comments, "loop", loop, "cleanup", cleanup, NULL);
    const char *template = "${init}\n${core}\n";
    bool hoisted = region->init && *region->init;
    bool declares = hoisted && (region->range || node_child(site->statement, 0)->kind == NODE_DECLARATION);
    bool several = hoisted || *setup || *cleanup ||
                   (region->conditions->len == 0 && (has_part(region, PART_BEFORE) || has_part(region, PART_AFTER)));
    if (declares)
        template = "{\n\t${init}\n\t${core}\n}\n";
    else if (hoisted && site->file->c89)
        template = "${init}\n{\n\t${core}\n}\n";
    // Both of those have their declarations in a block already.
    if (declares || (hoisted && site->file->c89 && site->statement->parent->kind == NODE_BLOCK))
        several = false;
    g_autofree char *code = code_fill(template, "init", region->init, "core", core, NULL);
    code_replace(region->rewrite->edits, site->statement, code, several);
}

void region_assemble(Region *region)
{
    if (region->ascending || region->fixed_schedule)
        region->reverse = region->spread = false;
    if (region->reverse)
        region_comment(region, "From the end, so that the longest iterations do not run last.");
    if (region->spread)
        region_comment(region, "Taking every " SPREAD "th keeps the threads off each other's cache lines.");
    g_autofree char *loop = parallel_loop(region), *condition = region_condition(region);
    bool by_clause = condition && !region->branches && same_on_one_thread(region);
    g_autofree char *clause = by_clause ? g_strdup_printf("if (%s)", condition) : NULL;
    g_autofree char *parallel = region_wrap(region, loop, clause);
    replace_loop(region, parallel, by_clause ? NULL : condition);
}

void region_assemble_own(Region *region, const char *parallel)
{
    g_autofree char *condition = region_condition(region);
    rewrite_check(region->rewrite, region->body);
    replace_loop(region, parallel, condition);
}
