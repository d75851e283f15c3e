#include "moves/counter.h"

#include "base/each.h"

// Interns the text and frees it.
static const char *keep(char *text)
{
    const char *interned = g_intern_string(text);
    g_free(text);
    return interned;
}

void counter_hoist_init(Region *region)
{
    const Site *site = region->site;
    const LoopHeader *header = site->header;
    if (region->init)
        return;
    if (header->kind == HEADER_RANGE) {
        bool named = node_root(header->range) && node_is_pure(header->range);
        g_autofree char *range = code_quote(site->file, header->range->span, NULL);
        region->range = named ? NULL : region_name(region, "range");
        region->init =
            code_fill(named ? "" : "auto &&${name} = ${range};\n", "name", region->range, "range", range, NULL);
        return;
    }
    const Node *init = node_child(site->statement, 0);
    bool present = site->statement->kind == NODE_FOR && init->kind != NODE_EMPTY;
    g_autofree char *text = present ? code_quote(site->file, init->span, NULL) : g_strdup("");
    region->init = g_strconcat(text, !present ? "" : init->kind == NODE_DECLARATION ? "\n" : ";\n", NULL);
}

// What header_trips and header_entered take for the start.
static const char *start_name(const Region *region)
{
    const LoopHeader *header = region->site->header;
    if (header->kind == HEADER_RANGE) {
        edits_include(region->rewrite->edits, header->loop, "<iterator>");
        return region->range;
    }
    return region->init ? header->counter.variable->name : NULL;
}

char *counter_entered(const Region *region)
{
    return header_entered(region->site->header, start_name(region));
}

static bool step_may_fail(const Node *node)
{
    if (node_is(node, NODE_BINARY, "/") || node_is(node, NODE_BINARY, "%"))
        return !node_last(node)->has_value;
    return node->kind == NODE_INDEX || node->kind == NODE_CALL || node_is(node, NODE_UNARY, "*") ||
           (node_is(node, NODE_MEMBER, "->") && !node_variable(node));
}

bool counter_header_may_fail(const LoopHeader *header)
{
    g_autoptr(GPtrArray) nodes = node_descendants(header->loop);
    EACH (Node, node, nodes)
        if (!node_inside(node, header->body) && !node->has_value && step_may_fail(node))
            return true;
    return false;
}

bool counter_text_may_fail(const char *expression)
{
    return strpbrk(expression, "[*/%.") || strstr(expression, "->");
}

const char *region_trips(Region *region)
{
    if (region->trips)
        return region->trips;
    const LoopHeader *header = region->site->header;
    g_autofree char *entered = counter_entered(region), *count = header_trips(header, start_name(region));
    region->trips = region_name(region, "trips");
    const char *template = header->kind == HEADER_RANGE ? "const long ${trips} = ${count};\n"
                                                        : "const long ${trips} = ${entered} ? ${count} : 0;\n";
    g_autofree char *declaration =
        code_fill(template, "trips", region->trips, "entered", entered, "count", count, NULL);
    g_string_prepend(region->declarations[PART_SETUP], declaration);
    return region->trips;
}

const char *region_index(Region *region)
{
    const LoopHeader *header = region->site->header;
    if (region->index)
        return region->index;
    if (!header_keeps_counter(header)) {
        counter_hoist_init(region);
        return region->index = region_name(region, "iteration");
    }
    const char *name = header->counter.variable->name;
    g_autofree char *stride = header_stride(header);
    g_autofree char *distance = header_distance(header, counter_first(region, counter_of_header(region)), name);
    if (stride)
        return region->index = keep(g_strdup_printf("((%s) / %s)", distance, stride));
    return region->index = keep(g_strdup_printf(strchr(distance, ' ') ? "(%s)" : "%s", distance));
}

Counter *counter_add(Region *region, const Decl *variable, const char *stride, bool falls)
{
    Counter *counter = g_new(Counter, 1);
    *counter = (Counter){variable, variable->name, g_intern_string(stride), falls, .fleeting = true};
    g_ptr_array_add(region->counters, counter);
    return counter;
}

Counter *counter_add_advance(Region *region, const Advance *advance)
{
    g_autofree char *stride = advance->amount ? node_operand_text(advance->amount) : NULL;
    return counter_add(region, advance->variable, stride, advance->subtracts);
}

Counter *counter_of_header(Region *region)
{
    const LoopHeader *header = region->site->header;
    const Decl *variable = header->counter.variable;
    EACH (Counter, known, region->counters)
        if (known->variable == variable)
            return known;
    g_autofree char *stride = header_stride(header);
    Counter *counter = counter_add(region, variable, stride, header->downward);
    if (header->steps_in_test) {
        counter->first = keep(g_strdup_printf("%s %c 1", variable->name, header->downward ? '-' : '+'));
    } else if (header->start && (!region->init || header->start->has_value)) {
        counter->first = keep(header_start(header));
        counter->fleeting = false;
    }
    return counter;
}

const char *counter_first(Region *region, Counter *counter)
{
    if (counter->fleeting) {
        const char *copy = region_name(region, "%s_first", counter->variable->name);
        region_declare(region, PART_SETUP, region_copy(region, counter->variable->type, copy, counter->first));
        counter->first = copy;
        counter->fleeting = false;
    }
    return counter->first;
}

char *counter_value(Region *region, Counter *counter, const char *count)
{
    const char *first = counter_first(region, counter);
    g_autofree char *moved = g_strconcat(count, counter->stride ? " * " : NULL, counter->stride, NULL);
    if (g_str_equal(first, "0") && !counter->falls)
        return g_steal_pointer(&moved);
    return g_strdup_printf("%s %c %s", first, counter->falls ? '-' : '+', moved);
}

// Whether the use sees only values that were set after `loop` ended.
static bool is_fresh(const Node *use, const Node *loop)
{
    if (node_is(use->parent, NODE_ASSIGN, "=") && node_child(use->parent, 0) == use)
        return true;
    for (const Node *outer = use; (outer = node_enclosing(outer, NODE_FOR)) && !node_inside(loop, outer);) {
        const Node *init = node_child(outer, 0);
        if (node_is(init, NODE_ASSIGN, "=") && node_variable(node_child(init, 0)) == use->decl &&
            !node_inside(use, init))
            return true;
    }
    return false;
}

bool counter_read_later(const Site *site, const Decl *variable)
{
    if (decl_inside(variable, site->statement))
        return false;
    EACH (Storage, storage, site->loop->storage)
        if (path_in_place(storage->path) && site_root(site, storage) == variable)
            return storage->live_out;
    const Node *function = node_enclosing(site->statement, NODE_FUNCTION);
    if (variable->scope != SCOPE_LOCAL || !function)
        return true;
    g_autoptr(GPtrArray) uses = node_uses(function, variable);
    EACH (Node, use, uses)
        if (node_inside(use, site->statement)
                ? !site->header || !site->header->start || variable != site->header->counter.variable
                : !is_fresh(use, site->statement))
            return true;
    return false;
}

void counter_finish(Region *region, Counter *counter)
{
    if (!counter_read_later(region->site, counter->variable))
        return;
    g_autofree char *value = counter_value(region, counter, region_trips(region));
    region_add(region, PART_AFTER, g_strdup_printf("%s = %s;\n", counter->variable->name, value));
}

char *counter_range_variable(const Region *region, const char *index)
{
    const Node *loop = region->site->statement, *range = node_child(loop, 1);
    const SourceFile *file = loop->file;
    guint open = source_token_after(file, loop->span.begin + 1)->span.end;
    guint colon = source_token_before(file, range->span.begin)->span.begin;
    g_autofree char *variable = source_text(file, (Span){open, colon}), *own = node_text(range);
    const char *name = start_name(region);
    return g_strdup_printf("%s = std::begin(%s)[%s];\n", g_strstrip(variable), name ? name : own, index);
}
