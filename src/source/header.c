#include "source/header.h"

#include "base/each.h"

bool advance_parse(const Node *expression, Advance *advance)
{
    Node *update = node_unwrap(expression);
    Advance found = {.update = update};
    if (node_is(update, NODE_UNARY, "++") || node_is(update, NODE_UNARY, "--")) {
        found.subtracts = update->op[0] == '-';
    } else if (node_is(update, NODE_ASSIGN, "+=") || node_is(update, NODE_ASSIGN, "-=")) {
        found.subtracts = update->op[0] == '-';
        found.amount = node_child(update, 1);
    } else if (node_is(update, NODE_ASSIGN, "=")) {
        const Node *target = node_child(update, 0), *sum = node_unwrap(node_child(update, 1));
        found.subtracts = node_is(sum, NODE_BINARY, "-");
        if ((found.subtracts || node_is(sum, NODE_BINARY, "+")) && node_equal(target, node_child(sum, 0)))
            found.amount = node_child(sum, 1);
        else if (node_is(sum, NODE_BINARY, "+") && node_equal(target, node_child(sum, 1)))
            found.amount = node_child(sum, 0);
        else
            return false;
    } else {
        return false;
    }
    found.variable = node_variable(node_child(update, 0));
    if (!found.variable ||
        (found.amount && (found.amount->type->kind == TYPE_FLOAT || node_mentions(found.amount, found.variable))))
        return false;
    *advance = found;
    return true;
}

bool advance_find(const Node *loop, const Decl *variable, Advance *advance)
{
    const Node *body = node_loop_body(loop), *update = NULL;
    g_autoptr(GPtrArray) uses = node_uses(body, variable);
    EACH (Node, use, uses) {
        if (!node_is_written(use))
            continue;
        if (update)
            return false;
        update = node_user(use);
    }
    if (!update || !node_unconditional(update, body))
        return false;
    g_autoptr(GPtrArray) jumps = node_loop_jumps(loop);
    EACH (Node, jump, jumps)
        if (jump->kind == NODE_CONTINUE && jump->span.begin < update->span.begin)
            return false;
    return advance_parse(update, advance) && (!advance->amount || node_invariant(advance->amount, loop));
}

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

bool type_jumps(const Type *type)
{
    if (type->kind == TYPE_RECORD)
        return matches("^(std::reverse_iterator<)?(__gnu_cxx::__normal_iterator<|std::(_Deque_iterator|__wrap_iter)<|"
                       "[^<]*\\*>$)",
                       type->canonical);
    if (type->kind == TYPE_DEPENDENT)
        return !matches("\\b(list|forward_list|\\w*map|\\w*set)<", type->spelling);
    return (type->kind == TYPE_INTEGER && !type->is_bool && !type->is_enum) || type->kind == TYPE_POINTER;
}

static void split_commas(Node *node, GPtrArray *parts)
{
    if (node->kind == NODE_DECLARATION) {
        g_ptr_array_extend(parts, node->children, NULL, NULL);
    } else if (node_is(node, NODE_BINARY, ",")) {
        split_commas(node_child(node, 0), parts);
        split_commas(node_child(node, 1), parts);
    } else if (node->kind != NODE_EMPTY) {
        g_ptr_array_add(parts, node);
    }
}

static const char *read_step(LoopHeader *header)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    if (header->loop->kind == NODE_FOR)
        split_commas(node_child(header->loop, 2), parts);
    EACH (Node, part, parts) {
        Advance advance;
        if (!advance_parse(part, &advance))
            return "its step is not an addition of a fixed amount";
        if (!type_jumps(advance.variable->type))
            return advance.variable->type->kind == TYPE_FLOAT
                       ? "it counts in floating point, where each value depends on the rounding of the one before"
                       : "its iterator cannot jump ahead";
        if (advance.amount && !node_invariant(advance.amount, header->loop))
            return "its step changes while it runs";
        g_autoptr(GPtrArray) uses = node_uses(node_child(header->loop, 2), advance.variable);
        EACH (Node, use, uses)
            if (!node_inside(use, part))
                return "its step changes a variable twice";
        if (node_changes(header->body, advance.variable))
            return "its body may change the counter";
        g_array_append_val(header->others, advance);
    }
    return NULL;
}

// The variable in `i`, `(long)i`, `i + 4` or `i--`.
static const Node *counter_in(const Node *side, const Node *loop)
{
    side = node_bare(side);
    if (node_is(side, NODE_BINARY, "+") || node_is(side, NODE_BINARY, "-")) {
        if (side->type->kind != TYPE_FLOAT && node_invariant(node_child(side, 1), loop))
            return node_variable(node_bare(node_child(side, 0))) ? node_bare(node_child(side, 0)) : NULL;
        return NULL;
    }
    return node_variable(side) || node_is(side, NODE_UNARY, "++") || node_is(side, NODE_UNARY, "--") ? side : NULL;
}

// Takes `side` as the counter's side of the condition, if its variable advances.
static bool take_counter(LoopHeader *header, Node *side)
{
    const Node *use = counter_in(side, header->loop);
    if (!use || (use->in_macro && use != side))
        return false;
    header->tested = side;
    if (use->kind == NODE_UNARY) {
        header->steps_in_test = advance_parse(use, &header->counter);
        return header->steps_in_test && !node_changes(header->body, header->counter.variable) &&
               !(header->loop->kind == NODE_FOR &&
                 node_mentions(node_child(header->loop, 2), header->counter.variable));
    }
    for (guint i = 0; i < header->others->len; i++)
        if (g_array_index(header->others, Advance, i).variable == use->decl) {
            header->counter = g_array_index(header->others, Advance, i);
            g_array_remove_index(header->others, i);
            return true;
        }
    return advance_find(header->loop, use->decl, &header->counter);
}

static const char *mirrored(const char *comparison)
{
    if (comparison[0] == '!')
        return comparison;
    char mirror[] = {comparison[0] == '<' ? '>' : '<', comparison[1], '\0'};
    return g_intern_string(mirror);
}

// The init statement may set it, as in `i = 0, n = size`: such a header is not simple, so that statement runs first.
static const char *why_bound_varies(const LoopHeader *header)
{
    const Node *loop = header->loop;
    if (!node_is_pure(header->bound))
        return "its bound may have side effects";
    for (guint part = loop->kind == NODE_FOR; part < loop->children->len; part++)
        if (!node_invariant(header->bound, node_child(loop, part)))
            return "its bound changes while it runs";
    return NULL;
}

static const char *read_condition(LoopHeader *header, Node *condition)
{
    if (condition->kind == NODE_BINARY && matches("^([<>]=?|!=)$", condition->op) && !condition->in_macro) {
        for (guint side = 0; side < 2 && !header->bound; side++)
            if (take_counter(header, node_child(condition, side))) {
                header->bound = node_child(condition, 1 - side);
                header->comparison = side ? mirrored(condition->op) : condition->op;
            }
    } else if (condition->type->kind == TYPE_INTEGER && take_counter(header, condition)) {
        header->comparison = g_intern_string("!=");
    }
    if (!header->comparison)
        return "its condition does not compare a counter with a bound";
    const char *why = header->bound ? why_bound_varies(header) : NULL;
    if (why)
        return why;
    const Decl *counter = header->counter.variable;
    if (counter->kind == DECL_FIELD || counter->type->reference || counter->type->is_volatile ||
        !type_jumps(counter->type))
        return "its counter is not a plain integer, pointer or random-access iterator variable";
    return NULL;
}

static const char *read_direction(LoopHeader *header)
{
    const Node *amount = header->counter.amount;
    bool known = !amount || amount->has_value, unequal = header->comparison[0] == '!';
    bool falls = header->counter.subtracts != (amount && amount->has_value && amount->value < 0);
    header->downward = unequal ? falls : header->comparison[0] == '>';
    bool wraps = header->counter.variable->type->is_unsigned && falls && header->bound && header->bound->has_value &&
                 (header->bound->value < 0 || header->bound->value >= G_MAXUINT32);
    if ((known && header->downward != falls) || wraps || (amount && amount->has_value && amount->value == 0))
        return "it ends only when its counter wraps around";
    if (unequal && header->bound && header->bound->type->kind == TYPE_FLOAT)
        return "its bound is not an integer";
    return NULL;
}

// As in `i = 0, j = i++`, after which the counter no longer has the value that it was given.
static bool is_changed_later(const LoopHeader *header, guint setting)
{
    for (guint i = setting + 1; i < header->other_init->len; i++) {
        g_autoptr(GPtrArray) uses = node_uses(header->other_init->pdata[i], header->counter.variable);
        EACH (Node, use, uses)
            if (node_is_written(use) || node_lends(use))
                return true;
    }
    return false;
}

static void read_init(LoopHeader *header)
{
    if (header->loop->kind == NODE_FOR)
        split_commas(node_child(header->loop, 0), header->other_init);
    EACH (Node, part, header->other_init) {
        header->declares = part->kind == NODE_VARIABLE && part->decl == header->counter.variable;
        if (header->declares ||
            (node_is(part, NODE_ASSIGN, "=") && node_variable(node_child(part, 0)) == header->counter.variable)) {
            Node *value = node_last(part);
            if (value && source_token_is(part->file, source_token_before(part->file, value->span.begin), "=") &&
                value->kind != NODE_LIST && !is_changed_later(header, part_index)) {
                header->start = value;
                g_ptr_array_remove(header->other_init, part);
            }
            return;
        }
    }
}

bool header_keeps_counter(const LoopHeader *header)
{
    if (header->kind == HEADER_RANGE || !header->bound || header->steps_in_test)
        return false;
    const Node *update = header->counter.update, *amount = header->counter.amount, *start = header->start;
    if (node_inside(update, header->body) &&
        (update->in_macro || update != node_last(header->body) || header->body->kind != NODE_BLOCK))
        return false;
    // OpenMP compares in the counter's type, which must then hold what is compared.
    bool negative = start && !start->type->is_unsigned && start->has_value && start->value < 0;
    return node_variable(header->tested) && header->bound->type->kind != TYPE_FLOAT &&
           !(header->bound->type->is_unsigned && negative) &&
           !(header->comparison[0] == '!' && amount && !amount->has_value);
}

bool header_is_simple(const LoopHeader *header)
{
    if (header->kind == HEADER_RANGE)
        return node_child(header->loop, 0)->kind == NODE_VARIABLE && node_root(header->range) &&
               node_is_pure(header->range);
    return header_keeps_counter(header) && header->start && header->other_init->len == 0 &&
           !node_inside(header->counter.update, header->body) && node_invariant(header->start, header->loop) &&
           node_invariant(header->bound, header->loop);
}

static bool is_canonical(const LoopHeader *header)
{
    if (!header_is_simple(header) || header->kind == HEADER_RANGE)
        return header_is_simple(header);
    const Node *init = node_child(header->loop, 0), *step = node_child(header->loop, 2);
    const Node *amount = header->counter.amount;
    return header->others->len == 0 && (header->declares || node_child(init, 0)->kind == NODE_NAME) &&
           node_child(header->loop, 1)->kind == NODE_BINARY && header->tested->kind == NODE_NAME &&
           step == header->counter.update && node_child(step, 0)->kind == NODE_NAME &&
           !(node_is(step, NODE_ASSIGN, "=") && node_last(step)->kind == NODE_PAREN) &&
           !(header->comparison[0] == '!' && amount);
}

static const char *read_range(LoopHeader *header)
{
    header->kind = HEADER_RANGE;
    header->range = node_child(header->loop, 1);
    const Type *type = header->range->type;
    if (matches("^std::", type->canonical) &&
        !matches("^std::(vector|array|basic_string|basic_string_view|deque|valarray|span|initializer_list)<",
                 type->canonical))
        return "its container cannot jump ahead";
    if (header->range->kind == NODE_LIST ||
        (node_child(header->loop, 0)->kind == NODE_OTHER && !node_child(header->loop, 0)->name))
        return "its range has no name";
    return NULL;
}

static const char *read_header(LoopHeader *header)
{
    if (header->loop->kind == NODE_RANGE_FOR)
        return read_range(header);
    if (header->loop->kind == NODE_DO)
        return "it tests its condition after the body";
    Node *condition = node_unwrap(node_child(header->loop, header->loop->kind == NODE_FOR));
    const char *why = read_step(header);
    if (why || (why = read_condition(header, condition)) || (why = read_direction(header)))
        return why;
    read_init(header);
    TypeKind kind = header->counter.variable->type->kind;
    if (kind == TYPE_INTEGER || (kind == TYPE_DEPENDENT && header->start && header->start->has_value))
        header->kind = HEADER_INTEGER;
    else
        header->kind = kind == TYPE_POINTER ? HEADER_POINTER : HEADER_ITERATOR;
    return NULL;
}

LoopHeader *header_analyse(Node *loop, char **why)
{
    g_autoptr(LoopHeader) header = g_new(LoopHeader, 1);
    *header = (LoopHeader){.loop = loop, .body = node_loop_body(loop), .other_init = g_ptr_array_new()};
    header->others = g_array_new(false, false, sizeof(Advance));
    const char *obstacle = read_header(header);
    if (obstacle) {
        if (why)
            *why = g_strdup(obstacle);
        return NULL;
    }
    header->canonical = is_canonical(header);
    return g_steal_pointer(&header);
}

void header_free(LoopHeader *header)
{
    g_ptr_array_unref(header->other_init);
    g_array_unref(header->others);
    g_free(header);
}

char *header_start(const LoopHeader *header)
{
    const Node *start = header->start;
    const Type *type = header->counter.variable->type;
    if (!start)
        return g_strdup(header->counter.variable->name);
    g_autofree char *text = node_operand_text(start);
    bool converts = type->kind == TYPE_INTEGER && start->type->canonical != type->canonical &&
                    !(start->has_value && start->value >= 0);
    return converts ? g_strdup_printf("((%s)%s)", type->canonical, text) : g_steal_pointer(&text);
}

// The counter's side of the condition when it is first tested, as an operand.
static char *first_tested(const LoopHeader *header, const char *start)
{
    g_autofree char *own = start ? g_strdup(start) : header_start(header);
    const Node *tested = node_unwrap(header->tested), *use = counter_in(tested, header->loop);
    if (header->steps_in_test && !use->postfix) {
        g_autofree char *unstepped = own;
        own = g_strdup_printf("(%s %c 1)", unstepped, use->op[0]);
    }
    if (use == tested)
        return g_steal_pointer(&own);
    g_autofree char *before = source_text(use->file, (Span){tested->span.begin, use->span.begin});
    g_autofree char *after = source_text(use->file, (Span){use->span.end, tested->span.end});
    return g_strdup_printf("(%s%s%s)", before, own, after);
}

char *header_entered(const LoopHeader *header, const char *start)
{
    if (header->kind == HEADER_RANGE) {
        g_autofree char *range = start ? g_strdup(start) : node_text(header->range);
        return g_strdup_printf("std::begin(%s) != std::end(%s)", range, range);
    }
    g_autofree char *first = first_tested(header, start);
    g_autofree char *bound = header->bound ? node_text(header->bound) : g_strdup("0");
    if (g_ascii_isdigit(*first))
        return g_strdup_printf("%s %s %s", bound, mirrored(header->comparison), first);
    return g_strdup_printf("%s %s %s", first, header->comparison, bound);
}

// As an operand. A floating-point bound is rounded so that the comparison keeps its meaning.
static char *whole_bound(const LoopHeader *header)
{
    if (!header->bound)
        return g_strdup("0");
    g_autofree char *bound = node_operand_text(header->bound);
    if (header->bound->type->kind != TYPE_FLOAT)
        return g_steal_pointer(&bound);
    bool up = g_str_equal(header->comparison, "<") || g_str_equal(header->comparison, ">=");
    return g_strdup_printf("((long)%s %c ((long)%s %c %s))", bound, up ? '+' : '-', bound, up ? '<' : '>', bound);
}

char *header_stride(const LoopHeader *header)
{
    const Node *amount = header->counter.amount;
    if (!amount || (amount->has_value && ABS(amount->value) == 1))
        return NULL;
    g_autofree char *text = node_operand_text(amount);
    return header->downward == header->counter.subtracts ? g_steal_pointer(&text) : g_strdup_printf("(-%s)", text);
}

char *header_distance(const LoopHeader *header, const char *from, const char *to)
{
    const char *high = header->downward ? from : to, *low = header->downward ? to : from;
    const char *cast = header->kind == HEADER_INTEGER ? "(long)" : "";
    return g_str_equal(low, "0") ? g_strconcat(cast, high, NULL) : g_strdup_printf("%s%s - %s", cast, high, low);
}

char *header_trips(const LoopHeader *header, const char *start)
{
    if (header->kind == HEADER_RANGE) {
        g_autofree char *range = start ? g_strdup(start) : node_text(header->range);
        return g_strdup_printf("std::end(%s) - std::begin(%s)", range, range);
    }
    g_autofree char *first = first_tested(header, start), *bound = whole_bound(header);
    g_autofree char *distance = header_distance(header, first, bound), *stride = header_stride(header);
    bool inclusive = header->comparison[0] != '!' && header->comparison[1] == '=';
    if (!stride)
        return g_strconcat(distance, inclusive ? " + 1" : "", NULL);
    if (header->comparison[0] == '!')
        return g_strdup_printf(header->counter.amount->has_value ? "(%s) / %s" : "(long)(%s) / (long)%s", distance,
                               stride);
    return g_strdup_printf("(%s%s) / %s + 1", distance, inclusive ? "" : " - 1", stride);
}

Span header_span(const Node *loop)
{
    return (Span){loop->span.begin, source_header_end(node_loop_body(loop))};
}
