#include "source/calls.h"

bool node_is_call(const Node *node)
{
    return node->kind == NODE_CALL || node->kind == NODE_CONSTRUCT || node->overloaded;
}

bool call_is_own(const Node *call)
{
    return call->decl && call->decl->defined && !call->decl->is_virtual;
}

bool call_is_library(const Node *call)
{
    return node_is_call(call) && call->decl && !call->decl->defined && !call->decl->is_virtual;
}

bool call_is_harmless(const Node *call)
{
    static GRegex *harmless; // kept, since it is asked of every call once for each field
    if (!harmless)
        harmless = g_regex_new("^(c?r?begin|c?r?end|size|length|data|empty|front|back|at|min|max|clamp|strlen|"
                               "operator\\[\\]|__builtin_(expect|popcount|c[lt]z)l*|l*abs|"
                               "(fabs|sqrt|floor|ceil|l?round|pow|exp|log|log2|sin|cos|tanh?|fmin|fmax|fmod)f?)$",
                               G_REGEX_RAW, 0, NULL);
    // Objects are compared and hashed by the project's own code.
    for (guint i = 1; i < call->children->len; i++)
        if (node_child(call, i)->type->kind == TYPE_RECORD)
            return false;
    return call->name && g_regex_match(harmless, call->name, 0, NULL);
}
