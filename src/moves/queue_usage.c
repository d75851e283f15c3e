#include "moves/queue_usage.h"

#include <string.h>

static const char READING_FUNCTIONS[] = "printf fprintf puts fputs fwrite strlen strcmp strncmp strcasecmp memcmp atoi "
                                        "atol atoll atof strspn strcspn stoi stol stoul stoll stod stof to_string "
                                        "push_back append insert min max";
static const char FILLS_FIRST[] = "sprintf snprintf strcpy strncpy strcat strncat memcpy memmove";
static const char READS_FIRST[] = "sscanf strtod strtof strtol strtoul strtoll strtoull";
static const char WRITES_BY_REFERENCE[] = "swap exchange tie getline advance from_chars ref get";
static const char READING_METHODS[] = "size length empty substr find rfind compare count find_first_of "
                                      "find_first_not_of find_last_of real imag";

bool name_among(const char *name, const char *words)
{
    if (!name || !*name)
        return false;
    size_t length = strlen(name);
    for (const char *at = strstr(words, name); at; at = strstr(at + 1, name))
        if ((at == words || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

bool type_is_arithmetic(const Type *type)
{
    return type->kind == TYPE_INTEGER || type->kind == TYPE_FLOAT;
}

bool type_is_standard(const Type *type, const char *names)
{
    if (type->kind != TYPE_RECORD || !g_str_has_prefix(type->canonical, "std::"))
        return false;
    g_autofree char *qualified = g_strndup(type->canonical, strcspn(type->canonical, "<"));
    return name_among(strrchr(qualified, ':') + 1, names);
}

bool usage_writes(Usage usage)
{
    return usage >= USAGE_KILL;
}

bool usage_takes_address(Usage usage)
{
    return usage == USAGE_LEND || usage == USAGE_ESCAPE;
}

static bool is_first(const Node *node)
{
    return node_child(node->parent, 0) == node;
}

static guint argument_position(const Node *argument)
{
    guint index = 0;
    g_ptr_array_find(argument->parent->children, argument, &index);
    return argument->parent->kind == NODE_CALL ? index - 1 : index;
}

// NULL unless the project declares the callee with a parameter for this argument.
static const Type *parameter_type(const Node *argument)
{
    const Decl *callee = argument->parent->decl;
    if (!callee || callee->kind != DECL_FUNCTION || !callee->node || argument->parent->overloaded)
        return NULL;
    const Node *parameter = node_child(callee->node, argument_position(argument));
    return parameter && parameter->kind == NODE_VARIABLE ? parameter->decl->type : NULL;
}

static bool library_only_reads(const Node *argument)
{
    const Node *call = argument->parent;
    if (call->decl && call->decl->node)
        return false;
    bool first = argument_position(argument) == 0;
    return name_among(call->name, READING_FUNCTIONS) || name_among(call->name, first ? READS_FIRST : FILLS_FIRST);
}

static bool is_argument(const Node *node)
{
    return node->parent->kind == NODE_CONSTRUCT || (node->parent->kind == NODE_CALL && !is_first(node));
}

bool usage_is_argument(const Node *expression)
{
    while (expression->parent->kind == NODE_PAREN || node_is(expression->parent, NODE_UNARY, "&") ||
           node_is(expression->parent, NODE_MEMBER, "."))
        expression = expression->parent;
    return expression->parent->kind == NODE_CALL || expression->parent->overloaded;
}

static bool points_to_constant(const Type *type)
{
    return type && type->element && type->element->constant && !type->reference;
}

static Usage usage_of_binding(const Type *type)
{
    if (!type->reference)
        return USAGE_READ;
    return type->constant ? USAGE_LEND : USAGE_ESCAPE;
}

static Usage usage_of_argument(const Node *argument)
{
    const Node *call = argument->parent;
    const Type *parameter = parameter_type(argument);
    if (parameter)
        return usage_of_binding(parameter);
    if (!argument->file->cxx)
        return USAGE_READ;
    bool library = call->kind == NODE_CONSTRUCT ? g_str_has_prefix(call->type->canonical, "std::")
                                                : call->decl && !call->decl->node && !call->overloaded;
    if (argument->type->kind != TYPE_RECORD)
        return library && !name_among(call->name, WRITES_BY_REFERENCE) ? USAGE_READ : USAGE_ESCAPE;
    if (call->kind == NODE_CONSTRUCT && call->type->canonical == argument->type->canonical)
        return USAGE_READ;
    if (call->kind == NODE_CONSTRUCT)
        return library && type_is_standard(argument->type, "basic_string") ? USAGE_LEND : USAGE_ESCAPE;
    return library_only_reads(argument) ? USAGE_LEND : USAGE_ESCAPE;
}

static Usage usage_of_method(const Node *member)
{
    if (!g_str_has_prefix(node_child(member, 0)->type->canonical, "std::"))
        return USAGE_ESCAPE;
    if (name_among(member->name, READING_METHODS))
        return USAGE_READ;
    return name_among(member->name, "c_str cbegin cend") ? USAGE_LEND : USAGE_ESCAPE;
}

static Usage usage_of_operand(const Node *operand)
{
    const Node *operation = operand->parent;
    if (!operation->overloaded)
        return USAGE_READ;
    if (name_among(operation->op, ">>") || (name_among(operation->op, "<<") && is_first(operand)))
        return USAGE_ESCAPE;
    return operand->type->kind == TYPE_RECORD && operation->type->kind == TYPE_RECORD ? USAGE_LEND : USAGE_READ;
}

// Whether the parent is the same object, or a part that lies in it or that it owns.
static bool parent_is_part(const Node *object)
{
    const Node *parent = object->parent;
    switch (parent->kind) {
    case NODE_PAREN: return true;
    case NODE_CAST: return parent->type->reference;
    case NODE_CONDITIONAL: return object->file->cxx && !is_first(object);
    case NODE_MEMBER: return name_among(parent->op, ".") && parent->decl && parent->decl->kind == DECL_FIELD;
    case NODE_INDEX: return is_first(object) && object->type->kind != TYPE_POINTER;
    default: return false;
    }
}

// A pointer that is followed at once goes nowhere else.
static Usage usage_of_address(const Node *address)
{
    const Node *parent = address->parent;
    if (parent->kind == NODE_PAREN || parent->kind == NODE_CAST ||
        (parent->kind == NODE_BINARY && parent->type->kind == TYPE_POINTER))
        return usage_of_address(parent);
    if (parent->kind == NODE_SIZEOF || parent->kind == NODE_IF || node_is(parent, NODE_UNARY, "!") ||
        (parent->kind == NODE_BINARY && !parent->overloaded))
        return USAGE_READ;
    if (node_is(parent, NODE_UNARY, "*") || parent->kind == NODE_INDEX ||
        (parent->kind == NODE_MEMBER && parent->decl && parent->decl->kind == DECL_FIELD)) {
        Usage usage = usage_of(parent);
        return usage == USAGE_KILL ? USAGE_WRITE : usage;
    }
    if (is_argument(address))
        return points_to_constant(parameter_type(address)) || library_only_reads(address) ? USAGE_LEND : USAGE_ESCAPE;
    if (node_is(parent, NODE_BINARY, "<<") || points_to_constant(parent->type))
        return USAGE_LEND;
    return USAGE_ESCAPE;
}

Usage usage_of(const Node *expression)
{
    const Node *object = expression;
    while (parent_is_part(object))
        object = object->parent;
    const Node *parent = object->parent;
    if (parent->kind == NODE_ASSIGN && is_first(object))
        return name_among(parent->op, "=") && node_unwrap(object) == expression ? USAGE_KILL : USAGE_WRITE;
    if (parent->kind == NODE_RANGE_FOR)
        return usage_of_binding(node_child(parent, 0)->type);
    if (parent->kind == NODE_VARIABLE && parent->decl->type->reference)
        return usage_of_binding(parent->decl->type);
    if (object->type->kind == TYPE_ARRAY)
        return usage_of_address(object);
    if (is_argument(object))
        return usage_of_argument(object);
    switch (parent->kind) {
    case NODE_UNARY:
        if (name_among(parent->op, "&"))
            return usage_of_address(parent);
        return name_among(parent->op, "++ --") ? USAGE_WRITE : USAGE_READ;
    case NODE_MEMBER: return name_among(parent->op, ".") ? usage_of_method(parent) : USAGE_READ;
    case NODE_CALL: return object->type->kind == TYPE_RECORD ? USAGE_ESCAPE : USAGE_READ;
    case NODE_BINARY: return usage_of_operand(object);
    case NODE_LAMBDA:
    case NODE_OTHER: return object->file->cxx ? USAGE_ESCAPE : USAGE_READ;
    default: return USAGE_READ;
    }
}

Usage usage_of_target(const Node *pointer)
{
    return usage_of_address(pointer);
}

bool usage_unconditional(const Node *operand)
{
    const Node *parent = operand->parent;
    switch (parent->kind) {
    case NODE_BINARY: return is_first(operand) || !name_among(parent->op, "&& || ,");
    case NODE_CONDITIONAL: return is_first(operand);
    case NODE_VARIABLE: return parent->initialized && node_last(parent) == operand;
    case NODE_MEMBER:
    case NODE_INDEX:
    case NODE_CALL:
    case NODE_CONSTRUCT:
    case NODE_UNARY:
    case NODE_ASSIGN:
    case NODE_CAST:
    case NODE_PAREN:
    case NODE_LIST: return true;
    default: return false;
    }
}

const Node *usage_kill_scope(const Node *target)
{
    const Node *node = target;
    while (usage_unconditional(node) || node_is(node->parent, NODE_BINARY, ","))
        node = node->parent;
    NodeKind around = node->parent->kind;
    if (is_first(node) && (around == NODE_FOR || around == NODE_IF || around == NODE_WHILE))
        node = node->parent;
    // A case label lets control enter the block after the assignment.
    bool straight = node->parent->kind == NODE_BLOCK && node->parent->parent->kind != NODE_SWITCH;
    return straight ? node->parent : node;
}
