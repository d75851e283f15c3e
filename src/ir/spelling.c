#include "ir/spelling.h"

#include "base/each.h"
#include "ir/conditions.h"
#include "ir/debug.h"
#include "ir/induction.h"
#include "ir/naming.h"
#include "ir/numbers.h"
#include "ir/places.h"

#include <math.h>
#include <string.h>

static char *spell_value(const Speller *speller, Site site);

// Takes `text`, and returns it as an operand.
static char *wrapped(char *text)
{
    int depth = 0;
    for (const char *at = text; text && *at; at++) {
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if (!depth && (*at == ' ' || (at == text && *at == '-'))) {
            g_autofree char *bare = text;
            return g_strdup_printf("(%s)", bare);
        }
    }
    return text;
}

// Takes both operands.
static char *joined(char *left, const char *between, char *right)
{
    g_autofree char *first = left, *second = right;
    return first && second ? g_strconcat(first, between, second, NULL) : NULL;
}

static char *prefixed(const char *prefix, char *text)
{
    return joined(g_strdup(prefix), "", wrapped(text));
}

// Unsigned arithmetic would wrap, and a scoped enumeration does not convert by itself.
static char *as_signed(char *text, const Type *type)
{
    bool is_unsigned = type && type->kind == TYPE_INTEGER && type->size >= 4 && naming_is_unsigned(type);
    return is_unsigned || (type && type->kind == TYPE_ENUM) ? prefixed("(long)", text) : text;
}

static char *as_unsigned(char *text, unsigned width)
{
    return prefixed(width > 32   ? "(unsigned long)"
                    : width > 16 ? "(unsigned)"
                    : width > 8  ? "(unsigned short)"
                                 : "(unsigned char)",
                    text);
}

static bool is_visible(const Walk *walk, const Path *path)
{
    const IrModule *module = walk->program->module;
    Location loop = walk->copy->where;
    for (guint i = 0; i < path->steps->len; i++)
        if (path_step(path, i)->hidden)
            return false;
    if (path->kind == ROOT_STATIC)
        return path->declared.file == loop.file && path->declared.line <= loop.line &&
               path->declared.line >= debug_subprogram(module, walk->copy->subprogram).where.line;
    if (path->kind == ROOT_GLOBAL)
        return (path->declared.file != loop.file || path->declared.line < loop.line) &&
               !types_has_local(walk->program->types, walk->copy->subprogram, path->root);
    return path->kind != ROOT_UNKNOWN || (walk->copy->element && path->root == walk->copy->element->name);
}

static bool is_unchanged(const Speller *speller, Touch read)
{
    g_autoptr(GArray) writers = g_array_new(FALSE, FALSE, sizeof(Site));
    places_clobbered(speller->footprint->walk, read, writers);
    for (guint i = 0; i < writers->len; i++) {
        Site writer = g_array_index(writers, Site, i);
        if (!speller->trace || trace_ran_block(speller->trace, LLVMGetInstructionParent(writer.value)))
            return false;
        g_array_append_val(speller->rests_on, writer);
    }
    return true;
}

static bool is_always_used(const Speller *speller, const Base *base, const Poly *offset)
{
    EACH (Effect, effect, speller->footprint->effects)
        for (Place place = effect->place; place.base; place = place.base->from)
            if (place.base == base && (!offset || place.offset == offset) &&
                conditions_always_runs(speller->footprint->walk, effect->touch.site))
                return true;
    return false;
}

static bool is_known_base(const Speller *speller, const Base *base);

// Whether reading there before the loop cannot fault where the loop itself would not.
static bool is_readable(const Speller *speller, Place place, Touch read)
{
    const Base *base = place.base;
    if (!is_known_base(speller, base) || !is_unchanged(speller, read))
        return false;
    if (conditions_always_runs(speller->footprint->walk, read.site) || is_always_used(speller, base, place.offset))
        return true;
    if (!poly_is_constant(place.offset) || place.offset->constant != place.field || base->kind == BASE_OWNED)
        return false;
    const Type *pointer = base->cell ? base->cell->variable->type : NULL;
    return base->kind == BASE_OBJECT || (base->cell && base->cell->variable->kind == ROOT_THIS) ||
           (pointer && pointer->kind == TYPE_REFERENCE) || is_always_used(speller, base, NULL);
}

// A variable that the loop changes has its starting value before the loop. Only the loop's own counter can be
// followed through the iterations.
static bool is_known_entry(const Speller *speller, LLVMValueRef entry, const Cell *cell)
{
    LLVMValueRef phi = naming_phi_of(speller->footprint->walk, entry);
    if (!cell || (!speller->current && g_str_has_prefix(cell->variable->name, "__")))
        return false;
    return !phi || phi == speller->footprint->counter || !speller->current;
}

static bool is_known_base(const Speller *speller, const Base *base)
{
    if (base->kind == BASE_LOADED || base->kind == BASE_OWNED)
        return (!base->container || base->container->kind == TYPE_VECTOR) &&
               is_readable(speller, base->from, base->source);
    return (base->kind == BASE_OBJECT || base->kind == BASE_ENTRY) &&
           is_known_entry(speller, base->site.value, base->cell);
}

// Spells the first `steps` steps.
static char *spell_name(const Speller *speller, const Name *name, guint steps)
{
    if (!is_visible(speller->footprint->walk, name->path))
        return NULL;
    g_autoptr(GPtrArray) indices = g_ptr_array_new_null_terminated(0, g_free, true);
    for (guint i = 0; i < steps; i++) {
        if (!path_step(name->path, i)->indexed)
            continue;
        char *index = name->indices->pdata[i] ? spell_poly(speller, name->indices->pdata[i]) : NULL;
        if (!index)
            return NULL;
        g_ptr_array_add(indices, index);
    }
    return path_spell(name->path, steps, (const char *const *)indices->pdata);
}

static char *spell_place(const Speller *speller, Place place, guint64 size, const Type **type)
{
    Walk *walk = speller->footprint->walk;
    g_autoptr(Name) name = naming_place(walk, place, size, speller->current);
    *type = name->type;
    if (!name->exact || !name->type || name->packed || name->rest != poly_constant(walk->algebra, 0))
        return NULL;
    return spell_name(speller, name, name->path->steps->len);
}

static bool is_scalar(const Type *type)
{
    return type->kind >= TYPE_INTEGER && type->kind <= TYPE_POINTER && !type->iterator;
}

static char *spell_load(const Speller *speller, Site load)
{
    Walk *walk = speller->footprint->walk;
    Touch read = places_read_by(walk, load);
    const GArray *places = places_of(walk, (Site){load.context, read.pointer});
    if (places->len != 1 || LLVMGetVolatile(load.value) || !is_readable(speller, g_array_index(places, Place, 0), read))
        return NULL;
    const Type *type;
    g_autofree char *text = spell_place(speller, g_array_index(places, Place, 0), read.bytes, &type);
    return text && is_scalar(type) ? as_signed(g_steal_pointer(&text), type) : NULL;
}

static char *spell_cell(const Speller *speller, const Cell *cell, const Type **type)
{
    g_autoptr(Name) name = naming_cell(speller->footprint->walk, cell);
    *type = name->type;
    return name->exact && name->type && !g_str_has_prefix(cell->variable->name, "__")
               ? spell_name(speller, name, name->path->steps->len)
               : NULL;
}

// The pointer that leads to the base, or for a vector the vector itself.
static char *spell_origin(const Speller *speller, const Base *base, const Type **type)
{
    if (!is_known_base(speller, base))
        return NULL;
    if (base->from.base)
        return spell_place(speller, base->from, base->container ? base->container->size : sizeof(void *), type);
    return speller->current && naming_phi_of(speller->footprint->walk, base->site.value)
               ? NULL
               : spell_cell(speller, base->cell, type);
}

// Takes `object`.
static char *member_call(char *object, const char *call)
{
    if (object && object[0] == '*')
        object = joined(g_strdup("("), "", joined(object, "", g_strdup(")")));
    return joined(object, ".", g_strdup(call));
}

// A pointer to the base, and in *unit the size of what it points to.
static char *spell_base(const Speller *speller, const Base *base, guint64 *unit)
{
    const Type *type;
    char *origin = spell_origin(speller, base, &type);
    if (!origin)
        return NULL;
    *unit = base->type ? base->type->size : 0;
    if (base->kind == BASE_OBJECT && type->kind == TYPE_ARRAY) {
        *unit = type->element ? type->element->size : 0;
        return joined(prefixed("&", origin), "", g_strdup("[0]"));
    }
    if (base->kind == BASE_OWNED)
        return member_call(origin, "data()");
    if (base->kind == BASE_OBJECT || type->kind == TYPE_REFERENCE)
        return prefixed("&", origin);
    return type->iterator ? prefixed("&*", origin) : origin;
}

char *spell_address(const Speller *speller, Base *base, const Poly *offset)
{
    Algebra *algebra = speller->footprint->walk->algebra;
    guint64 unit = 0;
    char *pointer = offset ? spell_base(speller, base, &unit) : NULL;
    if (!pointer || offset == poly_constant(algebra, 0))
        return pointer;
    const Poly *index = unit ? poly_divide_exactly(algebra, offset, (gint64)unit) : NULL;
    char *text = spell_poly(speller, index ? index : offset);
    return joined(index ? pointer : prefixed("(const char *)", pointer), " + ", wrapped(text));
}

static bool may_divide(const Speller *speller, const Atom *atom)
{
    return poly_is_constant(atom->right) || !atom->site.value ||
           site_is_outside(speller->footprint->walk, atom->site) ||
           conditions_always_runs(speller->footprint->walk, atom->site);
}

static char *spell_division(const Speller *speller, const Atom *atom)
{
    if (!may_divide(speller, atom))
        return NULL;
    char *left = spell_poly(speller, atom->left), *right = wrapped(spell_poly(speller, atom->right));
    left = atom->unsigned_width ? as_unsigned(left, atom->unsigned_width) : wrapped(left);
    char *text = joined(left, atom->kind == ATOM_QUOTIENT ? " / " : " % ", right);
    return atom->unsigned_width ? prefixed("(long)", text) : wrapped(text);
}

static char *spell_natural(const Speller *speller, const Poly *poly)
{
    g_autofree char *text = spell_poly(speller, poly);
    return text ? g_strdup_printf("(%s > 0 ? %s : 0)", text, text) : NULL;
}

static char *spell_atom(const Speller *speller, const Atom *atom)
{
    const Walk *walk = speller->footprint->walk;
    const Type *type;
    guint64 unit;
    char *text;
    switch (atom->kind) {
    case ATOM_CURRENT:
        text = spell_cell(speller, g_hash_table_lookup(walk->copy->cells, atom->site.value), &type);
        return as_signed(text, type);
    case ATOM_VALUE: return atom->site.value ? wrapped(spell_value(speller, atom->site)) : NULL;
    case ATOM_GROUP: return wrapped(spell_poly(speller, atom->left));
    case ATOM_NATURAL: return spell_natural(speller, atom->left);
    case ATOM_QUOTIENT:
    case ATOM_REMAINDER: return spell_division(speller, atom);
    case ATOM_SIZE: return prefixed("(long)", member_call(spell_origin(speller, atom->base, &type), "size()"));
    case ATOM_ADDRESS: return prefixed("(long)", spell_base(speller, atom->base, &unit));
    default: return NULL;
    }
}

// Rewrites the iteration's number in terms of the loop's counter.
static const Poly *by_counter(const Speller *speller, const Poly *poly)
{
    Walk *walk = speller->footprint->walk;
    Site counter = {walk->root, speller->footprint->counter};
    if (!poly_mentions(poly, walk->iteration))
        return poly;
    if (!speller->current || !counter.value || !value_is_integer(counter.value) ||
        !g_hash_table_contains(walk->copy->cells, counter.value))
        return NULL;
    const Poly *step = induction_step(walk, counter), *rest;
    const Poly *factor = poly_factor_of(walk->algebra, poly, walk->iteration, &rest);
    factor =
        poly_is_constant(step) && step->constant ? poly_divide_exactly(walk->algebra, factor, step->constant) : NULL;
    Atom model = {.kind = ATOM_CURRENT, .span = SPAN_ITERATION, .site = counter};
    const Poly *now = poly_atom(walk->algebra, walk_atom(walk, (Key){.kind = ATOM_CURRENT}, model, NULL)->id);
    const Poly *start = number_of(walk, (Site){walk->root, induction_start(counter)});
    const Poly *rewritten =
        poly_add(walk->algebra, rest, poly_multiply(walk->algebra, factor, poly_subtract(walk->algebra, now, start)));
    return rewritten ? by_counter(speller, rewritten) : NULL;
}

static char *spell_term(const Speller *speller, Term term)
{
    char *text =
        ABS(term.factor) != 1 || !term.atoms[0] ? g_strdup_printf("%" G_GINT64_FORMAT, ABS(term.factor)) : NULL;
    if (text && term.atoms[0])
        text = joined(text, "", g_strdup("L"));
    for (int i = 0; i < POLY_DEGREE && term.atoms[i]; i++) {
        char *atom = spell_atom(speller, walk_find_atom(speller->footprint->walk, term.atoms[i]));
        if (!text && atom && term.atoms[1] && !g_str_has_prefix(atom, "(long)"))
            atom = prefixed("(long)", atom); // a product of two ints may not fit one
        if (!(text = text ? joined(text, " * ", atom) : atom))
            return NULL;
    }
    return text;
}

// The terms of one sign, without it, joined by `between`; empty if there are none.
static char *spell_terms(const Speller *speller, const Poly *poly, int sign, const char *between)
{
    char *text = g_strdup("");
    for (guint i = 0; text && i <= poly->count; i++) {
        Term term = i < poly->count ? poly->terms[i] : (Term){.factor = poly->constant};
        if (term.factor * sign > 0)
            text = joined(text, *text ? between : "", spell_term(speller, term));
    }
    return text;
}

char *spell_poly(const Speller *speller, const Poly *poly)
{
    if (!poly || !(poly = by_counter(speller, poly)))
        return NULL;
    g_autofree char *added = spell_terms(speller, poly, 1, " + "), *taken = spell_terms(speller, poly, -1, " - ");
    if (!added || !taken)
        return NULL;
    if (!*taken)
        return g_strdup(*added ? added : "0");
    return g_strconcat(added, *added ? " - " : "-", taken, NULL);
}

bool spell_possible(const Poly *poly, void *speller)
{
    g_autofree char *text = spell_poly(speller, poly);
    return text != NULL;
}

char *spell_relation(const Speller *speller, const Poly *poly, const char *relation)
{
    Algebra *algebra = speller->footprint->walk->algebra;
    gint64 common = poly ? poly_content(poly) : 0;
    if (!common)
        return NULL;
    const Poly *rest, *reduced = poly_divide(algebra, poly, (Term){.factor = common}, &rest);
    poly = rest->constant && g_str_equal(relation, "==") ? poly : reduced;
    g_autofree char *added = spell_terms(speller, poly, 1, " + "), *taken = spell_terms(speller, poly, -1, " + ");
    return added && taken ? g_strdup_printf("%s %s %s", *added ? added : "0", relation, *taken ? taken : "0") : NULL;
}

// An operand, by its polynomial where it has one.
static char *spell_operand(const Speller *speller, Site site, unsigned index)
{
    Walk *walk = speller->footprint->walk;
    Site operand = site_operand(site, index);
    if (value_is_pointer(operand.value) || LLVMIsAConstant(operand.value))
        return wrapped(spell_value(speller, operand));
    return wrapped(spell_poly(speller, number_of(walk, operand)));
}

// An operand that the instruction takes as signed or as unsigned. A cast between the two leaves no instruction.
static char *spell_taken_as(const Speller *speller, Site site, unsigned index, bool is_signed)
{
    Walk *walk = speller->footprint->walk;
    Site operand = site_operand(site, index);
    char *text = spell_operand(speller, site, index);
    unsigned width = value_width(operand.value);
    const Type *type = width && width <= 32 ? number_declared_type(walk, number_of(walk, operand)) : NULL;
    if (!type || type->size * 8 != width || naming_is_unsigned(type) != is_signed)
        return text;
    if (!is_signed)
        return as_unsigned(text, width);
    return prefixed(width > 16 ? "(int)" : width > 8 ? "(short)" : "(signed char)", text);
}

static const char *comparison_text(LLVMValueRef compare, bool holds)
{
    static const char *const texts[][2] = {{" != ", " == "}, {" == ", " != "}, {" <= ", " > "},
                                           {" < ", " >= "},  {" >= ", " < "},  {" > ", " <= "}};
    if (LLVMIsAICmpInst(compare)) {
        int index = (int)LLVMGetICmpPredicate(compare) - LLVMIntEQ;
        return texts[index >= LLVMIntSGT - LLVMIntEQ ? index - 4 : index][holds];
    }
    switch (LLVMGetFCmpPredicate(compare)) {
    case LLVMRealOEQ: return texts[0][holds];
    case LLVMRealUNE: return texts[1][holds];
    case LLVMRealOGT:
    case LLVMRealOGE:
    case LLVMRealOLT:
    case LLVMRealOLE: return holds ? texts[LLVMGetFCmpPredicate(compare) - LLVMRealOGT + 2][1] : NULL;
    default: return NULL;
    }
}

// A negative constant may be a large unsigned one. -1 is left plain, unless the `other` operand had to be widened.
static bool may_mean_unsigned(Site compare, unsigned index, const char *other)
{
    LLVMValueRef operand = LLVMGetOperand(compare.value, index);
    gint64 constant;
    return value_constant(operand, &constant) &&
           (constant < -1 || (constant == -1 && value_width(operand) <= 32 && other && strstr(other, "(long)")));
}

char *spell_condition(const Speller *speller, Site site, bool holds)
{
    if (!LLVMIsACmpInst(site.value)) {
        char *text = spell_value(speller, site);
        return holds ? text : prefixed("!", text);
    }
    const char *operator= comparison_text(site.value, holds);
    if (!operator) // with NaN, "not less" is not "at least"
        return holds ? NULL : prefixed("!", spell_condition(speller, site, true));
    LLVMIntPredicate predicate = LLVMIsAICmpInst(site.value) ? LLVMGetICmpPredicate(site.value) : LLVMIntSLT;
    if (predicate >= LLVMIntSGT)
        return joined(spell_taken_as(speller, site, 0, true), operator, spell_taken_as(speller, site, 1, true));
    char *left = spell_operand(speller, site, 0);
    if (predicate <= LLVMIntNE && LLVMIsNull(LLVMGetOperand(site.value, 1)))
        return (predicate == LLVMIntNE) == holds ? left : prefixed("!", left);
    char *right = spell_operand(speller, site, 1);
    unsigned width = value_width(LLVMGetOperand(site.value, 0));
    if (width && (predicate > LLVMIntNE || may_mean_unsigned(site, 0, right) || may_mean_unsigned(site, 1, left)))
        return joined(as_unsigned(left, width), operator, as_unsigned(right, width));
    return joined(left, operator, right);
}

static char *spell_constant(LLVMValueRef value)
{
    gint64 number;
    LLVMBool inexact;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (value_constant(value, &number))
        return g_strdup_printf("%" G_GINT64_FORMAT, value_width(value) == 1 ? -number : number);
    double real = LLVMIsAConstantFP(value) ? LLVMConstRealGetDouble(value, &inexact) : NAN;
    if (!isfinite(real) || inexact)
        return NULL;
    g_ascii_formatd(digits, sizeof digits, "%g", real);
    if (g_ascii_strtod(digits, NULL) != real)
        g_ascii_dtostr(digits, sizeof digits, real);
    return g_strconcat(digits, strpbrk(digits, ".e") ? "" : ".0", NULL);
}

static char *spell_operation(const Speller *speller, Site site)
{
    static const char *const operators[LLVMFreeze + 1] = {
        [LLVMAnd] = " & ", [LLVMOr] = " | ", [LLVMXor] = " ^ ", [LLVMAShr] = " >> ", [LLVMShl] = " << "};
    Choice choice;
    LLVMOpcode opcode = value_opcode(site.value);
    if (number_choice(site.context->cfg, site.value, &choice) && value_is_integer(site.value)) {
        Walk *walk = speller->footprint->walk;
        char *yes = wrapped(spell_poly(speller, number_of(walk, (Site){site.context, choice.if_true})));
        char *no = wrapped(spell_poly(speller, number_of(walk, (Site){site.context, choice.if_false})));
        return joined(spell_condition(speller, (Site){site.context, choice.condition}, true), " ? ",
                      joined(yes, " : ", no));
    }
    if (opcode <= LLVMFreeze && operators[opcode] &&
        value_width(site.value) == (opcode == LLVMShl || opcode == LLVMAShr ? 32 : value_width(site.value)))
        return joined(spell_operand(speller, site, 0), operators[opcode], spell_operand(speller, site, 1));
    bool widens = (opcode == LLVMZExt || opcode == LLVMSExt) &&
                  (value_width(LLVMGetOperand(site.value, 0)) == 1 ? opcode == LLVMZExt
                                                                   : !LLVMIsACastInst(LLVMGetOperand(site.value, 0)));
    bool to_bool = opcode == LLVMTrunc && value_width(site.value) == 1; // a bool is stored as a byte
    if (widens)
        return spell_taken_as(speller, site, 0, opcode == LLVMSExt);
    return to_bool || opcode == LLVMFPExt ? spell_operand(speller, site, 0) : NULL;
}

static char *spell_value(const Speller *speller, Site site)
{
    Walk *walk = speller->footprint->walk;
    const Cell *cell = site.context->parent ? NULL : g_hash_table_lookup(walk->copy->cells, site.value);
    if (LLVMIsAConstant(site.value))
        return spell_constant(site.value);
    if (cell && !cell->is_address && site_is_outside(walk, site)) {
        const Type *type;
        if (!is_known_entry(speller, site.value, cell) || (speller->current && naming_phi_of(walk, site.value)))
            return NULL;
        g_autofree char *text = spell_cell(speller, cell, &type);
        return text && is_scalar(type) ? as_signed(g_steal_pointer(&text), type) : NULL;
    }
    if (LLVMIsAFreezeInst(site.value) && !site_is_outside(walk, site))
        return spell_operand(speller, site, 0);
    if (LLVMIsALoadInst(site.value))
        return site_is_outside(walk, site) ? NULL : spell_load(speller, site);
    return LLVMIsACmpInst(site.value) ? spell_condition(speller, site, true) : spell_operation(speller, site);
}
