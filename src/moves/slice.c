#include "moves/slice.h"

#include "base/each.h"

static const char clip_helper[] = "// The value, kept within low..high; low if that range is empty.\n"
                                  "${storage} long ${name}(long value, long low, long high)\n"
                                  "{\n"
                                  "\tvalue = value < high ? value : high;\n"
                                  "\treturn value > low ? value : low;\n"
                                  "}\n";

bool slice_runs_through(const Node *loop, bool may_continue)
{
    g_autoptr(GPtrArray) jumps = node_loop_jumps(loop);
    EACH (Node, jump, jumps)
        if (jump->kind != NODE_CONTINUE || !may_continue)
            return false;
    return true;
}

LoopHeader *slice_header_new(Node *loop)
{
    g_autoptr(LoopHeader) header = loop->kind == NODE_FOR && !loop->in_macro ? header_analyse(loop, NULL) : NULL;
    if (!header || !header->canonical || header->kind != HEADER_INTEGER)
        return NULL;
    g_autofree char *stride = header_stride(header);
    const Decl *counter = header->counter.variable;
    bool wide = counter->type->kind == TYPE_DEPENDENT || counter->type->size >= (gint64)sizeof(int);
    return !stride && wide && counter->scope == SCOPE_LOCAL ? g_steal_pointer(&header) : NULL;
}

bool slice_same_range(const LoopHeader *a, const LoopHeader *b)
{
    return node_equal(a->start, b->start) && node_equal(a->bound, b->bound) && a->comparison == b->comparison &&
           a->downward == b->downward;
}

static char *signed_operand(const Node *value)
{
    g_autofree char *text = node_operand_text(value);
    return g_strconcat(value->type->is_unsigned ? "(long)" : "", text, NULL);
}

char *slice_start(const LoopHeader *header)
{
    return signed_operand(header->start);
}

char *slice_end(const LoopHeader *header)
{
    g_autofree char *bound = signed_operand(header->bound);
    if (*header->comparison == '!' || header->comparison[1] != '=')
        return g_steal_pointer(&bound);
    if (g_str_equal(bound, "0"))
        return g_strdup(header->downward ? "(-1)" : "1");
    return g_strdup_printf("(%s %c 1)", bound, header->downward ? '-' : '+');
}

char *slice_trips(const LoopHeader *header)
{
    g_autofree char *entered = header_entered(header, NULL), *trips = header_trips(header, NULL);
    return g_strdup_printf("%s ? %s : 0", entered, trips);
}

char *slice_position(const LoopHeader *header, const char *start)
{
    g_autofree char *first = start ? g_strdup(start) : header_start(header);
    const char *name = header->counter.variable->name;
    if (header->downward)
        return g_strdup_printf("%s - %s", first, name);
    return g_str_equal(first, "0") ? g_strdup(name) : g_strdup_printf("%s - %s", name, first);
}

char *slice_between(const LoopHeader *header, const char *first, const char *end)
{
    const Decl *counter = header->counter.variable;
    const Node *init = node_child(header->loop, 0);
    g_autofree char *assignment = source_text(init->file, (Span){init->span.begin, header->start->span.begin});
    // `auto` would take the type of the new start.
    if (code_mentions(assignment, "auto")) {
        g_free(assignment);
        assignment = g_strdup_printf("%s %s = ", counter->type->canonical, counter->name);
    }
    g_autofree char *step = node_text(header->counter.update);
    g_autofree char *bound =
        counter->type->is_unsigned ? g_strdup_printf("(%s)(%s)", counter->type->canonical, end) : g_strdup(end);
    return g_strdup_printf("for (%s%s; %s %c %s; %s)", assignment, first, counter->name, header->downward ? '>' : '<',
                           bound, step);
}

char *slice_clip(const LoopHeader *header, Rewrite *rewrite, const char *value)
{
    g_autofree char *start = slice_start(header), *end = slice_end(header);
    return g_strdup_printf("%s(%s, %s, %s)", rewrite_named_helper(rewrite, header->loop, "clip", clip_helper), value,
                           header->downward ? end : start, header->downward ? start : end);
}

char *slice_clipped(const LoopHeader *header, Rewrite *rewrite, const char *first, const char *end)
{
    g_autofree char *from = slice_clip(header, rewrite, first), *to = slice_clip(header, rewrite, end);
    return slice_between(header, from, to);
}

static char *value_after(const LoopHeader *header, const char *start, const char *count)
{
    if (g_str_equal(start, "0") && !header->downward)
        return g_strdup(count);
    return g_strdup_printf("%s %c %s", start, header->downward ? '-' : '+', count);
}

char *slice_numbered(const LoopHeader *header, const char *start, const char *from, const char *to)
{
    g_autofree char *origin = start ? g_strdup(start) : header_start(header);
    g_autofree char *first = value_after(header, origin, from), *end = value_after(header, origin, to);
    return slice_between(header, first, end);
}
