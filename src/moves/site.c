// A loop's facts, matched with its syntax.
#include "base/each.h"
#include "moves/move.h"
#include "source/forks.h"

#include <math.h>

// Starting and joining warm threads.
#define FORK_SECONDS 3e-6
// A loop with a region of its own starts on data that is in another core's cache.
#define COLD_SECONDS 6e-6
// Creating the threads.
#define START_SECONDS 1e-4

static bool has_effect(const Loop *loop, const Node *call)
{
    EACH (Storage, storage, loop->storage)
        EACH (Access, access, storage->accesses)
            if (access->writes && node_leads_to(call, access->stack))
                return true;
    EACH (Access, exit, loop->exits)
        if (node_leads_to(call, exit->stack))
            return true;
    EACH (Hazard, hazard, loop->hazards)
        if (hazard->kind == HAZARD_CALL)
            return true;
    return false;
}

// The syntax cannot follow a virtual call, or one in a template, but the facts do.
static void vouch_for_bound(const Loop *loop, const Node *statement)
{
    if (statement->kind != NODE_FOR || !loop->analysed || !loop->counted)
        return;
    g_autoptr(GPtrArray) nodes = node_descendants(node_child(statement, 1));
    EACH (Node, node, nodes)
        node->effect_free = node->kind == NODE_CALL && !node->in_macro && !has_effect(loop, node);
}

Site *site_new(const MoveContext *context, Loop *loop, char **why)
{
    Node *statement = loop->calls ? sources_fork(context->sources, loop->calls, why)
                                  : sources_loop(context->sources, loop->where, why);
    if (!statement)
        return NULL;
    vouch_for_bound(loop, statement);
    Site *site = g_new(Site, 1);
    *site = (Site){.context = context, .loop = loop, .file = statement->file, .statement = statement};
    site->body = loop->calls ? statement : node_loop_body(statement);
    site->header = loop->calls ? NULL : header_analyse(statement, &site->uncounted);
    for (guint i = 0; context->assumed && i < context->assumed->len; i++)
        site->assumed |= moves_place_matches(g_array_index(context->assumed, Location, i), loop->where);
    return site;
}

void site_free(Site *site)
{
    g_clear_pointer(&site->header, header_free);
    g_free(site->uncounted);
    g_free(site);
}

// `this` and its pointer step have no text; the member that follows stands for the root.
static guint root_steps(const Path *path)
{
    return path->kind == ROOT_THIS ? 2 : 0;
}

static bool is_root(const Site *site, const Path *path, const Decl *decl)
{
    if (!decl || decl_inside(decl, site->body) || path->steps->len < root_steps(path))
        return false;
    switch (path->kind) {
    case ROOT_THIS:
        return decl->name == path_step(path, 1)->field &&
               (decl->scope == SCOPE_MEMBER || node_enclosing(site->statement, NODE_LAMBDA));
    case ROOT_LOCAL: return decl->scope == SCOPE_LOCAL && decl->name == path->root;
    case ROOT_STATIC:
        return decl->scope == SCOPE_STATIC && decl->name == path->root &&
               (!path->declared.file || path->declared.line == decl->where.line);
    case ROOT_GLOBAL: {
        const char *scope = strrchr(path->root, ':');
        return decl->scope == SCOPE_GLOBAL && g_str_equal(decl->name, scope ? scope + 1 : path->root);
    }
    default: return false;
    }
}

Decl *site_root(const Site *site, const Storage *storage)
{
    g_autoptr(GPtrArray) nodes = node_descendants(site->statement);
    EACH (Node, node, nodes)
        if (is_root(site, storage->path, node_variable(node)))
            return node_variable(node);
    return NULL;
}

static guint without_references(const Path *path, guint steps)
{
    while (steps > root_steps(path) && path_step(path, steps - 1)->kind == PATH_REFERENCE &&
           !path_step(path, steps - 1)->indexed)
        steps--;
    return steps;
}

static bool spells(const Site *site, const Node *node, const Path *path, guint steps)
{
    node = node_unwrap(node);
    steps = without_references(path, steps);
    if (steps < root_steps(path))
        return node->kind == NODE_THIS;
    if (steps == root_steps(path))
        return is_root(site, path, node_variable(node));
    const PathStep *step = path_step(path, steps - 1);
    if (step->kind != PATH_FIELD)
        return (node->kind == NODE_INDEX || node_is(node, NODE_UNARY, "*")) &&
               spells(site, node_child(node, 0), path, steps - 1);
    if (node->kind != NODE_MEMBER || node->name != step->field)
        return false;
    if (g_str_equal(node->op, "."))
        return spells(site, node_child(node, 0), path, steps - 1);
    return steps > root_steps(path) + 1 && path_step(path, steps - 2)->kind != PATH_FIELD &&
           spells(site, node_child(node, 0), path, steps - 2);
}

GPtrArray *site_mentions(const Site *site, const Storage *storage, guint steps)
{
    g_autoptr(GPtrArray) nodes = node_descendants(site->body);
    GPtrArray *mentions = g_ptr_array_new();
    EACH (Node, node, nodes)
        if (node->kind != NODE_PAREN && spells(site, node, storage->path, steps))
            g_ptr_array_add(mentions, node);
    return mentions;
}

bool site_clause_reaches(const Site *site, const Storage *storage)
{
    const Decl *root = site_root(site, storage);
    return root && storage->path->kind != ROOT_THIS && (root->kind == DECL_VARIABLE || root->kind == DECL_PARAMETER) &&
           !root->per_thread && !root->owner && !storage->in_callee && !storage->aliased &&
           path_in_place(storage->path);
}

bool site_header_advances(const Site *site, const Storage *storage)
{
    const LoopHeader *header = site->header;
    if (!header || header->kind == HEADER_RANGE || !path_in_place(storage->path))
        return false;
    const Decl *root = site_root(site, storage);
    bool advances = root == header->counter.variable;
    for (guint i = 0; i < header->others->len; i++)
        advances |= root == g_array_index(header->others, Advance, i).variable;
    return advances;
}

// The facts say nothing of what is read before the loop, so only the types can keep the two apart.
static bool may_overwrite(const Storage *storage, const Node *read)
{
    bool indirect = read->kind == NODE_INDEX || read->kind == NODE_CALL || node_is(read, NODE_UNARY, "*") ||
                    (read->kind == NODE_MEMBER && !node_variable(read));
    if (!indirect || !storage->path->steps->len)
        return false;
    if (storage->value == VALUE_OTHER || read->type->kind == TYPE_DEPENDENT)
        return true;
    static const TypeKind kinds[] = {
        [VALUE_INTEGER] = TYPE_INTEGER, [VALUE_FLOAT] = TYPE_FLOAT, [VALUE_POINTER] = TYPE_POINTER};
    return read->type->kind == kinds[storage->value] && read->type->size == storage->size;
}

bool site_start_may_change(const Site *site)
{
    const Node *start = site->header->start;
    if (!start || start->has_value)
        return false;
    g_autoptr(GPtrArray) reads = node_descendants(start);
    EACH (Storage, storage, site->loop->storage) {
        const Decl *root = storage->role != ROLE_DISJOINT ? site_root(site, storage) : NULL;
        if (root && node_mentions(start, root))
            return true;
        EACH (Node, read, reads)
            if (may_overwrite(storage, read))
                return true;
    }
    return false;
}

bool site_may_repeat(const Site *site)
{
    g_autoptr(GPtrArray) nodes = node_descendants(site->body);
    EACH (Node, node, nodes)
        if (node->kind == NODE_LABEL ||
            (node->kind == NODE_VARIABLE && node->decl->scope == SCOPE_STATIC && !node->type->constant))
            return false;
    return true;
}

bool site_runs_through(const Site *site)
{
    g_autoptr(GPtrArray) jumps = node_loop_jumps(site->statement);
    EACH (Node, jump, jumps)
        if (jump->kind != NODE_CONTINUE)
            return false;
    return site->header && site->header->kind != HEADER_RANGE && site->loop->counted && !site->loop->exits->len;
}

bool site_skips(const Site *site, Location where)
{
    const GArray *skipped = site->context->skipped;
    for (guint i = 0; skipped && i < skipped->len; i++)
        if (moves_place_matches(g_array_index(skipped, Location, i), where))
            return true;
    return false;
}

bool moves_place_within(Location where, const SourceFile *file, Span span)
{
    guint offset = where.file == file->name ? source_offset(file, where) : G_MAXUINT;
    return span.begin <= offset && offset < span.end;
}

double site_trips(const Site *site)
{
    return (double)site->loop->iterations / (double)MAX(site->loop->invocations, 1);
}

double site_iteration_seconds(const Site *site)
{
    return site->loop->seconds / (double)MAX(site->loop->iterations, 1);
}

// `overhead` is the time that is added whenever the loop runs.
static double gain_of(const Site *site, double fraction, double overhead)
{
    const Loop *loop = site->loop;
    if (loop->seconds <= 0)
        return 0;
    double trips = MAX(site_trips(site), 1);
    double busiest = ceil(trips / MAX(site->context->threads, 1)) / ceil(trips);
    double saved = loop->seconds * fraction * (1 - busiest);
    double spent = START_SECONDS + overhead * (double)loop->invocations;
    return loop->share * (saved - spent) / loop->seconds;
}

double site_gain(const Site *site, double fraction, double forks)
{
    return gain_of(site, fraction, FORK_SECONDS * forks + COLD_SECONDS);
}

double site_gain_in_team(const Site *site, double waiting)
{
    return gain_of(site, 1, FORK_SECONDS * waiting);
}

void site_refuse(const Site *site, const char *variable, const char *advice, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    Reason *reason = reason_new(site->loop->where, variable, "%s", message);
    reason->advice = g_strdup(advice);
    loop_add_reason(site->loop, reason);
}
