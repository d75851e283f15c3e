#include "moves/variable.h"

#include "base/each.h"
#include "moves/counter.h"

static bool is_assigned(const Site *site, const Storage *storage, guint steps)
{
    g_autoptr(GPtrArray) mentions = site_mentions(site, storage, steps);
    EACH (Node, mention, mentions)
        if (node_is_written(mention))
            return true;
    return false;
}

static const Storage *leader_of(const Storage *storage)
{
    if (storage->role == ROLE_FOLLOWER)
        return storage->leader;
    return storage->role == ROLE_REDUCTION && (storage->op == REDUCE_MIN || storage->op == REDUCE_MAX) ? storage : NULL;
}

// Whether the struct after that many steps is only ever assigned whole, and all its members play one part.
static bool moves_as_one(const Site *site, const Storage *storage, guint steps)
{
    g_autofree char *whole = path_spell(storage->path, steps, NULL);
    EACH (Storage, other, site->loop->storage) {
        g_autofree char *start = path_spell(other->path, MIN(steps, other->path->steps->len), NULL);
        bool alike = leader_of(storage) ? leader_of(other) == leader_of(storage)
                                        : other->role == ROLE_SCRATCH && storage->role == ROLE_SCRATCH;
        if (g_str_equal(start, whole) &&
            (!alike || other->aliased || other->in_callee || is_assigned(site, other, other->path->steps->len)))
            return false;
    }
    return is_assigned(site, storage, steps);
}

// How many steps of the path the variable covers: all, or fewer for a member of a struct that is assigned whole.
static guint covered_steps(const Site *site, const Storage *storage)
{
    const Path *path = storage->path;
    guint lowest = path->kind == ROOT_THIS ? 2 : 0;
    for (guint end = path->steps->len; end > lowest && path_step(path, end - 1)->kind == PATH_FIELD; end--)
        if ((end == 1 || path_step(path, end - 2)->kind != PATH_POINTER) && moves_as_one(site, storage, end - 1))
            return end - 1;
    return path->steps->len;
}

char *variable_subject(const Site *site, const Storage *storage)
{
    return path_spell(storage->path, covered_steps(site, storage), NULL);
}

static GPtrArray *whole_mentions(const Site *site, const Storage *storage)
{
    return site_mentions(site, storage, covered_steps(site, storage));
}

static bool is_own_variable(const Site *site, const Storage *storage)
{
    return covered_steps(site, storage) == 0 && site_clause_reaches(site, storage);
}

// Whether the statement that makes the access is, or lies in, the statement of one of the nodes.
static bool made_at(const Site *site, const Access *access, const GPtrArray *nodes)
{
    if (access->stack->len == 0 || !location_equal(access->where, g_array_index(access->stack, Frame, 0).where))
        return false;
    const Node *place = sources_node(site->context->sources, access->where);
    EACH (Node, node, nodes)
        if (!place || node_inside(place, node_statement(node)))
            return true;
    return false;
}

// Accesses to a local that lives in a register have no exact place, so its text must answer for it.
static bool is_local(const Storage *storage)
{
    return storage->path->kind == ROOT_LOCAL && path_in_place(storage->path) && !storage->in_callee;
}

// Whether the body uses something that contains the storage as a whole, as `f(&t)` does for `t.sum`.
static bool container_used(const Site *site, const Storage *storage)
{
    for (guint steps = 0, covered = covered_steps(site, storage); steps < covered; steps++) {
        g_autoptr(GPtrArray) mentions = site_mentions(site, storage, steps);
        EACH (Node, mention, mentions)
            if (node_unwrap(node_widen(mention)) == mention)
                return true;
    }
    return false;
}

// Whether reaching it follows a pointer that could be null, or an index that could be out of range.
static bool may_be_invalid(const Node *mention)
{
    for (const Node *node = mention; !node_variable(node); node = node_child(node, 0))
        if (node->kind != NODE_PAREN && !node_is(node, NODE_MEMBER, "."))
            return true;
    return false;
}

static bool starts_from_zero(const Storage *storage)
{
    return storage->role == ROLE_REDUCTION &&
           (storage->op == REDUCE_ADD || storage->op == REDUCE_OR || storage->op == REDUCE_XOR);
}

// The storage is one fixed place that the body spells wherever it is used.
static const Node *replaceable_mention(const Site *site, const Storage *storage)
{
    g_autoptr(GPtrArray) mentions = whole_mentions(site, storage);
    if (mentions->len == 0 || storage->aliased || !site->header)
        return NULL;
    const Node *first = mentions->pdata[0];
    bool always_reached = false;
    EACH (Node, mention, mentions) {
        if (mention->in_macro || !node_equal(mention, first) || (mention->decl && mention->decl->bit_field))
            return NULL;
        always_reached |= node_unconditional(mention, site->body);
    }
    if (is_local(storage) && container_used(site, storage))
        return NULL;
    EACH (Access, access, storage->accesses)
        if (!is_local(storage) && !made_at(site, access, mentions))
            return NULL;
    for (guint i = 0; i < first->children->len; i++)
        if (!node_invariant(node_child(first, i), site->statement))
            return NULL;
    g_autoptr(GPtrArray) jumps = node_loop_jumps(site->statement);
    bool valid = !may_be_invalid(first) || starts_from_zero(storage) || (always_reached && jumps->len == 0);
    return valid ? first : NULL;
}

const Type *variable_type(const Site *site, const Storage *storage)
{
    const Type *type = NULL;
    if (is_own_variable(site, storage)) {
        type = site_root(site, storage)->type;
    } else {
        const Node *mention = replaceable_mention(site, storage);
        type = mention && (mention->type->kind != TYPE_RECORD || !may_be_invalid(mention)) ? mention->type : NULL;
    }
    bool fits =
        type && type->kind != TYPE_ARRAY && type->copyable && !type->is_volatile && type->size <= VARIABLE_MOST_BYTES;
    return fits ? type : NULL;
}

char *variable_root_text(const Site *site, const Storage *storage)
{
    g_autoptr(GPtrArray) uses = node_uses(site->statement, site_root(site, storage));
    EACH (Node, use, uses)
        if (!use->in_macro)
            return node_text(use);
    return g_strdup(site_root(site, storage)->name);
}

static void load_and_store(Region *region, const Storage *storage, const Node *mention, const char *name)
{
    g_autofree char *place = node_text(mention), *value = NULL;
    const char *store = "${place} = ${name};\n", *trips = NULL;
    if (!may_be_invalid(mention)) {
        value = g_strdup(place);
    } else if (starts_from_zero(storage)) {
        bool plain = !region->site->file->cxx || mention->type->spelling == mention->type->canonical;
        value = plain ? g_strdup("0") : g_strdup_printf("decltype(+%s)()", place);
        store = "if (${name} != 0)\n\t${place} ${op}= ${name};\n";
    } else {
        trips = region_trips(region);
        value = g_strdup_printf("%s > 0 ? %s : 0", trips, place);
        store = "if (${trips} > 0)\n\t${place} = ${name};\n";
    }
    region_declare(region, PART_BEFORE, region_copy(region, mention->type, name, value));
    const char *op = storage->op == REDUCE_ADD ? "+" : storage->op == REDUCE_OR ? "|" : "^";
    if (storage->live_out || storage->role != ROLE_SCRATCH || mention->type->kind == TYPE_RECORD)
        region_add(region, PART_AFTER, code_fill(store, "place", place, "name", name, "op", op, "trips", trips, NULL));
}

const char *variable_for(Region *region, const Storage *storage)
{
    const Site *site = region->site;
    if (is_own_variable(site, storage)) {
        g_autofree char *text = variable_root_text(site, storage);
        return g_intern_string(text);
    }
    g_autoptr(GPtrArray) mentions = whole_mentions(site, storage);
    const Node *first = mentions->pdata[0];
    g_autofree char *subject = variable_subject(site, storage);
    const char *name =
        region_name(region, node_variable(first) || first->kind != NODE_MEMBER ? "local_%s" : "%s", subject);
    EACH (Node, mention, mentions)
        edits_replace(region->body, site->file, mention->span, name);
    load_and_store(region, storage, first, name);
    return name;
}

bool variable_claim(Region *region, const Storage *storage)
{
    g_autofree char *subject = variable_subject(region->site, storage);
    g_autofree char *key = g_strdup_printf("variable %u %s", region->site->statement->span.begin, subject);
    return rewrite_once(region->rewrite, region->site->file, key);
}

void variable_settle(Region *region, char *code)
{
    g_string_prepend(region->statements[PART_AFTER], code);
    g_free(code);
}

// The array borrows them.
static GPtrArray *uses_outside(const Site *site, const Decl *variable)
{
    const Node *function = node_enclosing(site->statement, NODE_FUNCTION);
    GPtrArray *uses = node_uses(function ? function : site->file->root, variable);
    for (guint i = uses->len; i-- > 0;)
        if (node_inside(uses->pdata[i], site->statement))
            g_ptr_array_remove_index(uses, i);
    return uses;
}

bool variable_has_value(const Site *site, const Decl *variable)
{
    if (variable->scope != SCOPE_LOCAL || variable->kind == DECL_PARAMETER || !variable->node ||
        variable->node->initialized)
        return true;
    g_autoptr(GPtrArray) uses = uses_outside(site, variable);
    EACH (Node, use, uses) {
        const Node *statement = node_statement(use);
        if (node_is_written(use) && use->span.begin < site->statement->span.begin &&
            statement->parent->kind == NODE_BLOCK && node_inside(site->statement, statement->parent) &&
            node_unconditional(use, statement))
            return true;
    }
    return false;
}

bool variable_used_before(const Site *site, const Decl *variable)
{
    if (variable_has_value(site, variable))
        return true;
    g_autoptr(GPtrArray) uses = uses_outside(site, variable);
    EACH (Node, use, uses) {
        if (use->span.begin < site->statement->span.begin)
            return true;
        for (const Node *outer = site->statement->parent; outer && !decl_inside(variable, outer); outer = outer->parent)
            if (node_is_loop(outer))
                return true;
    }
    return false;
}

void variable_initialize(Region *region, const Storage *storage)
{
    const Site *site = region->site;
    const Decl *variable = site_root(site, storage);
    if (!is_own_variable(site, storage) || variable_has_value(site, variable) || variable->node->in_macro ||
        variable->type->kind == TYPE_ARRAY || variable->type->is_enum)
        return;
    // In C++ no jump may pass an initializer.
    g_autoptr(GPtrArray) scope = node_descendants(node_statement(variable->node)->parent);
    EACH (Node, node, scope)
        if (site->file->cxx &&
            (node->kind == NODE_LABEL || (node->kind == NODE_CASE && node->parent == scope->pdata[0])))
            return;
    g_autofree char *key = g_strdup_printf("initializer %u", variable->node->anchor);
    bool scalar = variable->type->kind != TYPE_RECORD && variable->type->kind != TYPE_DEPENDENT;
    if (rewrite_once(region->rewrite, site->file, key))
        edits_insert(region->rewrite->edits, site->file, variable->node->span.end,
                     scalar            ? " = 0"
                     : site->file->cxx ? "{}"
                                       : " = {0}");
}

// The mentions whose statements, once started, surely write the storage. NULL if another write lies outside those.
static GPtrArray *noted_writes(const Site *site, const Storage *storage)
{
    g_autoptr(GPtrArray) mentions = whole_mentions(site, storage), noted = g_ptr_array_new();
    EACH (Node, mention, mentions) {
        const Node *whole = node_unwrap(node_widen(mention));
        if (is_local(storage) && (node_lends(whole) || (whole != mention && node_is_written(whole))))
            return NULL;
        bool covered = !node_is_written(mention);
        EACH (Node, earlier, noted)
            covered |= node_inside(mention, node_statement(earlier));
        const Node *statement = node_statement(mention);
        if (covered)
            continue;
        if (!node_unconditional(mention, statement) || statement->parent->in_macro ||
            statement->kind == NODE_DECLARATION)
            return NULL;
        g_ptr_array_add(noted, mention);
    }
    EACH (Access, access, storage->accesses)
        if (access->writes && !is_local(storage) && !made_at(site, access, noted))
            return NULL;
    return noted->len > 0 ? g_steal_pointer(&noted) : NULL;
}

bool variable_writes_visible(const Site *site, const Storage *storage)
{
    g_autoptr(GPtrArray) noted = noted_writes(site, storage);
    return noted != NULL;
}

const char *variable_note_writes(Region *region, const Storage *storage, const char *name)
{
    const char *at = region_name(region, "%s_at", name);
    g_autoptr(GPtrArray) noted = noted_writes(region->site, storage);
    g_autofree char *note = g_strdup_printf("%s = %s;\n", at, region_index(region));
    EACH (Node, mention, noted)
        edits_before(region->body, node_statement(mention), note);
    region_declare(region, PART_THREAD_START, g_strdup_printf("long %s = -1;\n", at));
    region->ascending = true;
    return at;
}
