#include "ir/naming.h"

#include "base/each.h"
#include "ir/induction.h"
#include "ir/numbers.h"

#include <string.h>

// The way down through a type to some bytes of it.
typedef struct {
    const Type *type;
    guint64 offset, size;
    const Member *member; // the last one passed
} Descent;

// Goes one level down, if one member or element holds the bytes. An access that spans elements stands for each.
static bool descend(Descent *descent)
{
    const Type *type = descent->type;
    if (type && type->kind == TYPE_ARRAY && type->element) {
        descent->offset = type->element->size ? descent->offset % type->element->size : descent->offset;
        descent->size = type->element->size ? MIN(descent->size, type->element->size) : descent->size;
        descent->type = type->element;
        return true;
    }
    const Member *member = type && type->kind == TYPE_RECORD ? type_member_at(type, descent->offset) : NULL;
    if (!member ||
        (member->size && !member->bit_field && descent->offset + descent->size > member->offset + member->size))
        return false;
    *descent = (Descent){member->type, descent->offset - member->offset, descent->size, member};
    return true;
}

const Type *naming_type_in(const Type *type, guint64 offset, guint64 size, guint64 *within)
{
    Descent descent = {type, offset, size, NULL};
    while (descend(&descent))
        continue;
    if (within)
        *within = descent.offset;
    return descent.type;
}

// A pointer may point among many elements.
static Descent start_descent(Place place, guint64 size)
{
    const Type *type = place.base->type;
    gint64 unit = type && type->size && place.base->kind != BASE_OBJECT ? (gint64)type->size : 0;
    bool open_ended =
        type && type->kind == TYPE_RECORD && place.field >= unit && type_member_at(type, (guint64)place.field);
    if (!unit || open_ended)
        return (Descent){type, (guint64)MAX(place.field, 0), size, NULL};
    // Past its end lies a derived class's member, of which the type says nothing.
    if (type->kind == TYPE_RECORD && (place.field < 0 || place.field >= unit))
        return (Descent){NULL, 0, size, NULL};
    return (Descent){type, (guint64)(place.field - integer_floor(place.field, unit) * unit), MIN(size, type->size),
                     NULL};
}

const Type *naming_type_at(Place place, guint64 size, guint64 *within)
{
    Descent descent = start_descent(place, size);
    return naming_type_in(descent.type, descent.offset, descent.size, within);
}

guint64 naming_room_at(Place place, bool whole)
{
    Descent descent = start_descent(place, 1);
    guint64 room = 0;
    do {
        if (descent.type && (whole ? type_is_container(descent.type) : descent.type->kind == TYPE_ARRAY))
            room = descent.type->size - MIN(descent.offset, descent.type->size);
    } while (descend(&descent));
    return room;
}

bool naming_is_unsigned(const Type *type)
{
    return type->name && strstr(type->name, "unsigned");
}

void name_free(Name *name)
{
    path_free(name->path);
    g_ptr_array_unref(name->indices);
    g_free(name);
}

static Name *name_new(RootKind kind, const char *root, const Variable *variable)
{
    Name *name = g_new0(Name, 1);
    *name = (Name){.path = path_new(kind, root), .indices = g_ptr_array_new(), .exact = variable != NULL};
    if (variable) {
        name->type = variable->type;
        name->path->type = variable->type ? variable->type->name : NULL;
        name->path->declared = variable->declared;
    }
    return name;
}

static void add_step(Name *name, PathStep step, const Type *type, const Poly *index)
{
    step.type = type ? type->name : NULL;
    g_array_append_val(name->path->steps, step);
    g_ptr_array_add(name->indices, (void *)index);
    name->type = type;
}

// Takes from name->rest the index of elements of that type.
static const Poly *take_index(const Walk *walk, Name *name, const Type *element, guint64 passed)
{
    if (!element || !element->size)
        return NULL;
    const Poly *index = poly_divide(walk->algebra, name->rest, (Term){.factor = (gint64)element->size}, &name->rest);
    return poly_shift(walk->algebra, index, (gint64)(passed / element->size));
}

static void add_descent(const Walk *walk, Name *name, Descent descent)
{
    for (Descent above = descent; descend(&descent); above = descent) {
        if (above.type->kind == TYPE_ARRAY) {
            PathStep step = {.kind = PATH_ARRAY, .indexed = true, .count = above.type->count};
            add_step(name, step, descent.type, take_index(walk, name, descent.type, above.offset));
            continue;
        }
        bool hidden = !types_member_visible(walk->program->types, descent.member, walk->copy->subprogram);
        add_step(name, (PathStep){.kind = PATH_FIELD, .field = descent.member->name, .hidden = hidden}, descent.type,
                 NULL);
        name->packed |= descent.member->bit_field;
    }
    const Type *type = descent.type;
    name->type = type;
    name->exact &= type && (type_is_container(type) || type->kind == TYPE_OTHER || type->kind == TYPE_RECORD ||
                            (descent.offset == 0 && descent.size == type->size));
}

Name *naming_cell(const Walk *walk, const Cell *cell)
{
    Name *name = name_new(cell->variable->kind, cell->variable->name, cell->variable);
    name->rest = poly_constant(walk->algebra, 0);
    if (!cell->is_address)
        add_descent(walk, name, (Descent){cell->variable->type, cell->offset, cell->size, NULL});
    return name;
}

Name *naming_state(const char *state)
{
    return name_new(ROOT_LIBRARY, state, NULL);
}

Name *naming_temporary(void)
{
    return name_new(ROOT_UNKNOWN, "(temporary)", NULL);
}

LLVMValueRef naming_phi_of(const Walk *walk, LLVMValueRef entry)
{
    EACH_USE (use, entry) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAPHINode(user) && LLVMGetInstructionParent(user) == walk->copy->loop->header->llvm)
            return user;
    }
    return NULL;
}

static bool is_range_for(const Walk *walk, const Base *base)
{
    return base->cell && g_str_has_prefix(base->cell->variable->name, "__begin") && walk->copy->element;
}

static Name *name_unknown(const Walk *walk, const Base *base)
{
    unsigned line = walk->copy->where.line;
    if (LLVMIsAInstruction(base->site.value) && !site_is_outside(walk, base->site)) {
        g_autoptr(GArray) stack = site_stack(walk, base->site);
        for (guint i = 0; i < stack->len; i++)
            if (location_in_project(g_array_index(stack, Frame, i).where))
                line = g_array_index(stack, Frame, i).where.line;
    }
    g_autofree char *root = g_strdup_printf("(pointer of line %u)", line);
    return name_new(ROOT_UNKNOWN, root, NULL);
}

// The name of the pointer or container that leads to the base, or of the object itself.
static Name *name_origin(Walk *walk, const Base *base, bool current)
{
    if (base->kind == BASE_LOADED || base->kind == BASE_OWNED) {
        Name *name = naming_place(walk, base->from, base->container ? base->container->size : sizeof(void *), current);
        name->exact &= name->rest == poly_constant(walk->algebra, 0) || !current;
        return name;
    }
    if (is_range_for(walk, base))
        return name_new(ROOT_UNKNOWN, walk->copy->element->name, walk->copy->element);
    return base->cell ? naming_cell(walk, base->cell) : name_unknown(walk, base);
}

static void add_dereference(Walk *walk, Name *name, Place place, Descent descent, guint64 size)
{
    const Base *base = place.base;
    bool reference = is_range_for(walk, base) || (name->type && name->type->kind == TYPE_REFERENCE);
    PathStep step = {.kind = base->kind == BASE_OWNED ? PATH_CONTAINER : reference ? PATH_REFERENCE : PATH_POINTER};
    const Poly *zero = poly_constant(walk->algebra, 0);
    const Poly *index = take_index(walk, name, descent.type, (guint64)MAX(place.field, 0) - descent.offset);
    bool sized = descent.type && descent.type->size;
    step.indexed =
        step.kind == PATH_CONTAINER ||
        (step.kind == PATH_POINTER && (sized ? index != zero || size > descent.type->size : name->rest != zero));
    step.indexed &= !base->cell || base->cell->variable->kind != ROOT_THIS;
    step.whole_block = step.kind == PATH_POINTER && pointsto_is_block_start(walk->program->pointsto, base->site.value);
    name->packed |= base->container && base->container->kind == TYPE_BITS;
    add_step(name, step, descent.type, index);
}

Name *naming_place(Walk *walk, Place place, guint64 size, bool current)
{
    const Base *base = place.base;
    Name *name = name_origin(walk, base, current);
    name->rest = poly_shift(walk->algebra, place.offset, -place.field);
    LLVMValueRef counter = base->kind == BASE_ENTRY ? naming_phi_of(walk, base->site.value) : NULL;
    if (counter && (current || is_range_for(walk, base))) {
        const Poly *step = induction_step(walk, (Site){walk->root, counter});
        name->rest = poly_subtract(walk->algebra, name->rest,
                                   number_product(walk, step, poly_atom(walk->algebra, walk->iteration)));
    }
    Descent descent = start_descent(place, size);
    if (base->kind != BASE_OBJECT)
        add_dereference(walk, name, place, descent, size);
    add_descent(walk, name, descent);
    return name;
}
