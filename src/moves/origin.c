#include "moves/origin.h"

#include "base/each.h"
#include "moves/rebind.h"

#include <string.h>

static Decl *variable_on_line(const Node *node, const char *name, unsigned line)
{
    if (node->kind == NODE_VARIABLE && node->decl && node->decl->name == name && node->decl->scope != SCOPE_LOCAL &&
        source_location(node->file, node->span.end).line >= line)
        return node->decl;
    EACH (Node, child, node->children) {
        if (child->where.line > line || source_location(child->file, child->span.end).line < line)
            continue;
        Decl *found = variable_on_line(child, name, line);
        if (found)
            return found;
    }
    return NULL;
}

static Decl *find_static_variable(const Site *site, const Path *path)
{
    SourceFile *file = path->declared.file ? sources_file(site->context->sources, path->declared.file) : NULL;
    const char *qualifier_end = strrchr(path->root, ':');
    const char *name = qualifier_end ? g_intern_string(qualifier_end + 1) : path->root;
    Decl *declared = file && file->root ? variable_on_line(file->root, name, path->declared.line) : NULL;
    return declared ? declared : node_find_outer(site->statement, name);
}

// Whether the body hands `this` on, to a method or as a value.
static bool this_escapes(const Site *site)
{
    g_autoptr(GPtrArray) nodes = node_descendants(site->body);
    EACH (Node, node, nodes) {
        const Node *user = node->parent;
        if (node->kind == NODE_THIS && (user->kind != NODE_MEMBER || !user->decl || user->decl->kind != DECL_FIELD))
            return true;
    }
    return false;
}

static bool only_body_accesses(const Site *site, const Storage *storage)
{
    EACH (Access, access, storage->accesses)
        if (!moves_place_within(access->where, site->file, site->body->span))
            return false;
    return true;
}

static const char *first_field(const Path *path)
{
    return path->steps->len > 1 && path_step(path, 1)->kind == PATH_FIELD ? path_step(path, 1)->field : NULL;
}

// Whether a method could reach one of the members that the loop writes and that need an answer.
static bool methods_share_members(const Site *site)
{
    if (!this_escapes(site))
        return false;
    EACH (Storage, storage, site->loop->storage) {
        if (storage->path->kind != ROOT_THIS || storage->role == ROLE_DISJOINT)
            continue;
        EACH (Storage, sibling, site->loop->storage)
            if (sibling->path->kind == ROOT_THIS && first_field(sibling->path) == first_field(storage->path) &&
                !only_body_accesses(site, sibling))
                return true;
    }
    return false;
}

// Inside its methods, a class goes by its bare name, whatever its namespace and template arguments.
static void find_class(const Site *site, Origin *origin)
{
    static const Type pointer = {.kind = TYPE_POINTER, .size = -1};
    const Node *method = node_enclosing(site->statement, NODE_FUNCTION);
    if (!method || !method->decl || !method->decl->owner)
        return;
    g_autofree char *name = g_strndup(method->decl->owner, strcspn(method->decl->owner, "<"));
    const char *qualifier_end = strrchr(name, ':');
    origin->self = g_intern_string(qualifier_end ? qualifier_end + 1 : name);
    origin->type = &pointer;
}

static void find_in_this(const Site *site, const Path *path, Origin *origin)
{
    Decl *member = first_field(path) ? node_find_outer(site->body, first_field(path)) : NULL;
    bool captured = member && member->scope != SCOPE_MEMBER;
    if (captured || (member && !methods_share_members(site))) {
        origin->variable = member;
        origin->skip = 2;
    } else if (!node_enclosing(site->statement, NODE_LAMBDA)) {
        find_class(site, origin);
    }
}

static bool named_in_callees(const Site *site, const Path *path)
{
    EACH (Storage, storage, site->loop->storage)
        if (storage->in_callee && path_same_root(storage->path, path))
            return true;
    return false;
}

bool origin_find(const Site *site, const Storage *storage, Origin *origin)
{
    const Path *path = storage->path;
    *origin = (Origin){0};
    switch (path->kind) {
    case ROOT_LOCAL: origin->variable = node_find_outer(site->body, path->root); break;
    case ROOT_THIS: find_in_this(site, path, origin); break;
    case ROOT_GLOBAL:
    case ROOT_STATIC:
        origin->variable = find_static_variable(site, path);
        origin->in_callee = named_in_callees(site, path);
        break;
    case ROOT_LIBRARY:
    case ROOT_UNKNOWN: break;
    }
    if (origin->variable)
        origin->type = origin->variable->type;
    if (origin->skip < path->steps->len && path_step(path, origin->skip)->kind == PATH_REFERENCE &&
        !path_step(path, origin->skip)->indexed)
        origin->skip++;
    return origin->type != NULL;
}

const char *origin_name(const Origin *origin)
{
    return origin->variable ? origin->variable->name : "this";
}

// The definitions (Node) of the loop's callees that name the variable.
static GPtrArray *callees_naming(const Site *site, const Decl *variable)
{
    GPtrArray *functions = g_ptr_array_new();
    EACH (Frame, callee, site->loop->callees) {
        Node *function = sources_function(site->context->sources, callee->where);
        if (function && node_mentions(function, variable) && !g_ptr_array_find(functions, function, NULL))
            g_ptr_array_add(functions, function);
    }
    return functions;
}

static char *callee_obstacle(const Site *site, const Decl *variable, bool pointer)
{
    const Node *definition = sources_definition(site->context->sources, variable);
    if (!definition || definition->in_macro || variable->owner || variable->per_thread)
        return g_strdup_printf("`%s` is not a plain variable that the project defines", variable->name);
    if (definition->file->header)
        return g_strdup_printf("`%s` is defined in a header", variable->name);
    if (variable->scope == SCOPE_STATIC && !rebind_can_hoist(variable))
        return g_strdup_printf("`%s` cannot be moved out of its function", variable->name);
    g_autoptr(GPtrArray) functions = callees_naming(site, variable);
    EACH (Node, function, functions) {
        if (node_inside(site->statement, function))
            return g_strdup("the function that holds the loop is recursive");
        if (function->file->error || !rebind_possible(node_last(function), variable, pointer))
            return g_strdup_printf("a macro in `%s` hides its use of `%s`", function->decl->name, variable->name);
    }
    return NULL;
}

char *origin_obstacle(const Site *site, const Origin *origin, bool pointer)
{
    if (!origin->variable)
        return NULL;
    if (origin->type->is_volatile)
        return g_strdup_printf("`%s` is volatile", origin_name(origin));
    if (!origin->in_callee && !node_mentions(site->body, origin->variable))
        return g_strdup_printf("the loop does not name `%s`", origin_name(origin));
    if (!rebind_possible(site->body, origin->variable, pointer))
        return g_strdup_printf("a macro hides the loop's use of `%s`", origin_name(origin));
    return origin->in_callee ? callee_obstacle(site, origin->variable, pointer) : NULL;
}

// The name as the loop spells it, which may be qualified.
static char *spelled_name(const Site *site, const Origin *origin)
{
    g_autoptr(GPtrArray) uses = origin->variable ? node_uses(site->body, origin->variable) : g_ptr_array_new();
    EACH (Node, use, uses)
        if (!use->in_macro)
            return node_text(use);
    return g_strdup(origin_name(origin));
}

char *origin_original(Region *region, const Origin *origin)
{
    if (!origin->in_callee)
        return spelled_name(region->site, origin);
    const char *in_use = rebind_in_use(region->rewrite, origin->variable, region->site->statement);
    const char *shared = region_name(region, "%s_shared", origin_name(origin));
    g_autofree char *variable = g_strconcat("*", in_use, NULL);
    g_autofree char *declarator = g_strconcat("*const ", shared, NULL);
    g_autofree char *declaration = rebind_declare(origin->type, variable, declarator);
    region_declare(region, PART_SETUP, g_strdup_printf("%s = %s;\n", declaration, in_use));
    return g_strdup_printf("*%s", shared);
}

char *origin_declare_handle(const Origin *origin, const char *original, bool pointer, const char *name)
{
    g_autofree char *declarator = g_strconcat("*", name, NULL);
    if (origin->self)
        return g_strdup_printf("%s %s", origin->self, declarator);
    if (!pointer)
        return rebind_declare(origin->type, original, declarator);
    g_autofree char *pointee = g_strconcat("*", original, NULL);
    return rebind_declare(origin->type->element, pointee, declarator);
}

static void rebind_callees(Region *region, const Origin *origin, const char *original, const char *address,
                           bool pointer)
{
    const char *in_use = rebind_in_use(region->rewrite, origin->variable, region->site->statement);
    region_add(region, PART_ITERATION_START, g_strdup_printf("%s = %s;\n", in_use, address));
    region_add(region, PART_THREAD_END, g_strdup_printf("%s = %s;\n", in_use, original + strlen("*")));
    g_autoptr(GPtrArray) functions = callees_naming(region->site, origin->variable);
    EACH (Node, function, functions)
        rebind_function(region->rewrite, function, origin->variable, pointer);
}

void origin_rebind(Region *region, const Origin *origin, const char *original, const char *handle, bool pointer,
                   GPtrArray *members)
{
    const Node *body = region->site->body;
    g_autofree char *address = g_strconcat(pointer ? "&" : "", handle, NULL);
    if (origin->in_callee)
        rebind_callees(region, origin, original, address, pointer);
    if (origin->variable && !node_mentions(body, origin->variable))
        return;
    char *shadow = origin->variable ? rebind_shadow(body, origin->variable, handle, pointer) : NULL;
    if (shadow) {
        region_declare(region, PART_ITERATION_START, shadow);
        return;
    }
    const char *mine =
        origin->variable ? region_name(region, "my_%s", origin_name(origin)) : region_name(region, "mine");
    g_autofree char *declarator = g_strconcat("const ", mine, NULL);
    g_autofree char *declaration = origin_declare_handle(origin, original, !origin->variable, declarator);
    region_declare(region, PART_ITERATION_START,
                   g_strdup_printf("%s = %s;\n", declaration, origin->variable ? address : handle));
    if (origin->variable)
        rebind_uses(region->body, body, origin->variable, mine);
    else if (!rebind_this(region->body, body, members, mine))
        rewrite_fail(region->rewrite, "a macro hides the loop's use of `this`");
}
