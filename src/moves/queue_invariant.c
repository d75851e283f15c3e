#include "moves/queue_invariant.h"

#include "base/each.h"

char *invariant_operand(char *text)
{
    if (!text || g_regex_match_simple("^([\\w.:]|->|\\(\\))+$", text, G_REGEX_RAW, 0))
        return text;
    g_autofree char *bare = text;
    return g_strdup_printf("(%s)", bare);
}

// The node's text, with each child spelled.
static char *spell_children(const Flow *flow, const Node *node, const Activation *inside)
{
    g_autoptr(GString) text = g_string_new(NULL);
    guint done = node->span.begin;
    EACH (Node, child, node->children) {
        if (child->span.begin == child->span.end)
            return NULL; // a default argument
        g_autofree char *part = invariant_spell(flow, child, inside);
        if (!part || child->span.begin < done || child->span.end > node->span.end)
            return NULL;
        g_string_append_len(text, node->file->text + done, child->span.begin - done);
        g_string_append(text, part);
        done = child->span.end;
    }
    g_string_append_len(text, node->file->text + done, node->span.end - done);
    return strchr(text->str, '\n') ? NULL : g_strdup(text->str);
}

static bool is_used_as_value(const Node *expression)
{
    return expression->type->kind != TYPE_RECORD && expression->type->kind != TYPE_ARRAY &&
           !usage_takes_address(usage_of(expression));
}

static bool loop_changes(const Flow *flow, const Node *name)
{
    const Node *loop = flow->site->statement;
    if (decl_inside(name->decl, loop))
        return true;
    EACH (Datum, datum, flow->data) {
        if (datum->variable == name->decl && datum->kind == DATUM_LOCAL)
            return true;
        const Path *path = datum->storage ? datum->storage->path : NULL;
        const char *last = !path ? NULL : path->steps->len ? path_step(path, path->steps->len - 1)->field : path->root;
        if ((datum->variable == name->decl || last == name->name) && is_used_as_value(name) && datum_is_written(datum))
            return true;
    }
    return false;
}

static bool is_hidden_at_loop(const Flow *flow, const Decl *decl)
{
    g_autoptr(GPtrArray) below = node_descendants(node_enclosing(flow->site->statement, NODE_FUNCTION));
    EACH (Node, node, below)
        if (node->kind == NODE_VARIABLE && node->decl != decl && node->decl->name == decl->name)
            return true;
    return false;
}

static char *spell_callee_variable(const Flow *flow, const Decl *variable, const Activation *inside)
{
    if (variable->scope != SCOPE_LOCAL || !variable->node ||
        (!variable->type->reference && node_changes(inside->function, variable)))
        return NULL;
    EACH (Node, parameter, inside->function->children) {
        if (parameter->kind != NODE_VARIABLE || parameter->decl != variable)
            continue;
        const Node *argument = node_child(inside->call, parameter_index + 1);
        if (!argument || (variable->type->kind == TYPE_RECORD && !variable->type->reference))
            return NULL;
        g_autofree char *text = invariant_operand(invariant_spell(flow, argument, inside->caller));
        if (text && type_is_arithmetic(variable->type) && argument->type->canonical != variable->type->canonical)
            return g_strdup_printf("((%s)%s)", variable->type->canonical, text);
        return g_steal_pointer(&text);
    }
    const Node *value = variable->node->initialized ? node_last(variable->node) : NULL;
    if (!value || value->type->canonical != variable->type->canonical || variable->type->kind == TYPE_RECORD)
        return NULL;
    return invariant_operand(invariant_spell(flow, value, inside));
}

static char *spell_name(const Flow *flow, const Node *name, const Activation *inside)
{
    const Decl *decl = name->decl;
    if (!decl)
        return NULL;
    if (decl->kind == DECL_VARIABLE || decl->kind == DECL_PARAMETER) {
        if (inside && decl->scope != SCOPE_GLOBAL)
            return spell_callee_variable(flow, decl, inside);
        if (loop_changes(flow, name) || decl->type->is_volatile)
            return NULL;
    }
    return inside && (decl->owner || is_hidden_at_loop(flow, decl)) ? NULL : node_text(name);
}

// The object of a member and the operator after it; empty for a member of the loop's own `this`.
static char *spell_object(const Flow *flow, const Node *member, const Activation *inside)
{
    const Node *object = node_child(member, 0);
    if (object->kind == NODE_THIS && !inside)
        return g_strdup("this->");
    if (object->kind == NODE_THIS) {
        const Node *callee = node_child(inside->call, 0);
        return callee->kind == NODE_MEMBER ? spell_object(flow, callee, inside->caller) : NULL;
    }
    g_autofree char *text = invariant_spell(flow, object, inside);
    return text ? g_strconcat(text, member->op, NULL) : NULL;
}

static char *spell_member(const Flow *flow, const Node *member, const Activation *inside)
{
    if (!member->decl || (member->decl->kind == DECL_FIELD && loop_changes(flow, member)))
        return NULL;
    g_autofree char *object = spell_object(flow, member, inside);
    const Decl *user = node_enclosing(flow->site->statement, NODE_FUNCTION)->decl;
    if (!object || (inside && member->decl->hidden && member->decl->owner != user->owner))
        return NULL;
    return g_strconcat(object, member->name, NULL);
}

static bool is_fixed_size(const Flow *flow, const Node *call)
{
    if (!name_among(call->name, "size length") || !node_is_pure(call) || node_child(call, 0)->kind != NODE_MEMBER)
        return false;
    const Node *container = node_child(node_child(call, 0), 0);
    EACH (Datum, datum, flow->data)
        if (datum->kind == DATUM_ORDERED && (!container->name || g_str_has_suffix(datum->name, container->name)))
            return false;
    return true;
}

// A macro is repeated as it stands, so what it names must mean the same at the loop.
static char *spell_macro(const Flow *flow, const Node *use, const Activation *inside, bool may_call)
{
    if (use->kind != NODE_PAREN && use->kind != NODE_CALL && use->children->len)
        return NULL;
    g_autoptr(GPtrArray) below = node_descendants(use);
    EACH (Node, node, below) {
        bool variable = node->kind == NODE_NAME && node->decl && node->decl->kind != DECL_FUNCTION;
        if (node->kind == NODE_THIS || (variable && inside && node->decl->scope != SCOPE_GLOBAL) ||
            (variable && loop_changes(flow, node) && !(may_call && node->decl->scope == SCOPE_GLOBAL)))
            return NULL;
    }
    return may_call || node_is_pure(use) ? node_text(use) : NULL;
}

char *invariant_spell(const Flow *flow, const Node *expression, const Activation *inside)
{
    if (expression->in_macro)
        return spell_macro(flow, expression, inside, false);
    switch (expression->kind) {
    case NODE_LITERAL: return node_text(expression);
    case NODE_NAME: return spell_name(flow, expression, inside);
    case NODE_MEMBER: return spell_member(flow, expression, inside);
    case NODE_CALL: return is_fixed_size(flow, expression) ? spell_children(flow, expression, inside) : NULL;
    case NODE_UNARY:
        if (name_among(expression->op, "++ --") || (name_among(expression->op, "*") && is_used_as_value(expression)))
            return NULL;
        return spell_children(flow, expression, inside);
    case NODE_BINARY:
    case NODE_PAREN:
    case NODE_CAST: return expression->overloaded ? NULL : spell_children(flow, expression, inside);
    default: return NULL;
    }
}

char *invariant_spell_call(const Flow *flow, const Node *call, const Activation *inside)
{
    return call->in_macro ? spell_macro(flow, call, inside, true) : spell_children(flow, call, inside);
}
