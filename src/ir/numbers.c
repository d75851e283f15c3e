#include "ir/numbers.h"

#include "base/each.h"
#include "ir/induction.h"
#include "ir/library.h"
#include "ir/naming.h"
#include "ir/places.h"

enum { LARGEST_PLAIN_FACTOR = 1 << 20 };
enum { VARIANT_OWN = -1, VARIANT_LOAD = -2, VARIANT_ENTRY = -3 };

// In the table of answers while the answer is being worked out.
static const Poly pending;

static const Poly *operand(Walk *walk, Site site, unsigned index)
{
    return number_of(walk, site_operand(site, index));
}

static void add_fact(Walk *walk, Atom *atom, const Poly *poly)
{
    atom->facts = walk_fact(walk, poly, FACT_NATURAL, atom->facts);
}

static void add_equality(Walk *walk, Atom *atom, const Poly *a, const Poly *b)
{
    add_fact(walk, atom, poly_subtract(walk->algebra, a, b));
    add_fact(walk, atom, poly_subtract(walk->algebra, b, a));
}

static const Poly *poly_of(Walk *walk, const Atom *atom)
{
    return poly_atom(walk->algebra, atom->id);
}

const Poly *number_unknown(Walk *walk, Site site, int variant, Span span)
{
    bool varies = span != SPAN_LOOP;
    Atom model = {.kind = ATOM_VALUE, .span = span, .loaded = varies, .irregular = varies};
    model.site = variant == VARIANT_OWN ? site : (Site){0};
    model.depth = varies ? site_depth(walk, site) + (span == SPAN_MOMENT) : 0;
    return poly_of(walk, walk_atom(walk, (Key){ATOM_VALUE, variant, {site.context, site.value}}, model, NULL));
}

static const Poly *unknown(Walk *walk, Site site)
{
    return number_unknown(walk, site, VARIANT_OWN, site_span(walk, site));
}

const Poly *number_count(Walk *walk, Site site, int variant, const Poly *limit)
{
    bool fresh;
    Atom model = {.kind = ATOM_COUNT, .span = SPAN_MOMENT, .depth = site_depth(walk, site) + (variant != VARIANT_OWN)};
    Atom *atom = walk_atom(walk, (Key){ATOM_COUNT, variant, {site.context, site.value, limit}}, model, &fresh);
    const Poly *count = poly_of(walk, atom);
    if (fresh) {
        add_fact(walk, atom, count);
        add_fact(walk, atom, poly_shift(walk->algebra, poly_subtract(walk->algebra, limit, count), -1));
    }
    return count;
}

// An atom for an operation on up to three operands. Equal operations share one.
static Atom *operation(Walk *walk, Site site, AtomKind kind, gintptr variant, const Poly *const operands[3],
                       bool regular, bool *fresh)
{
    Atom model = {.kind = kind, .site = site, .left = operands[0], .right = operands[1]};
    for (int i = 0; i < 3 && operands[i]; i++) {
        Atom summary = walk_summary(walk, operands[i]);
        model.span = MAX(model.span, summary.span);
        model.depth = MAX(model.depth, summary.depth);
        model.loaded |= summary.loaded;
        model.irregular |= summary.irregular;
        model.counts |= summary.counts;
    }
    model.irregular |= !regular && model.span != SPAN_LOOP;
    return walk_atom(walk, (Key){kind, variant, {operands[0], operands[1], operands[2]}}, model, fresh);
}

static const Poly *grouped(Walk *walk, const Poly *sum)
{
    bool fresh;
    gint64 common = integer_gcd(poly_content(sum), sum->constant);
    sum = poly_divide_exactly(walk->algebra, sum, common);
    Atom *atom = operation(walk, (Site){0}, ATOM_GROUP, 0, (const Poly *[3]){sum}, true, &fresh);
    if (fresh)
        add_equality(walk, atom, poly_of(walk, atom), sum);
    return poly_scale(walk->algebra, poly_of(walk, atom), common);
}

const Poly *number_product(Walk *walk, const Poly *a, const Poly *b)
{
    const Poly *sides[] = {a, b};
    for (int i = 0; a && b && a->count && b->count && i < 2; i++) {
        const Poly *side = i ? b : a;
        Atom own = walk_summary(walk, side), other = walk_summary(walk, i ? a : b);
        bool is_sum = side->count + (side->constant != 0) > 1;
        if (is_sum && own.span == SPAN_LOOP && (!own.counts || other.span != SPAN_LOOP))
            sides[i] = grouped(walk, side);
    }
    return poly_multiply(walk->algebra, sides[0], sides[1]);
}

static bool is_unsigned_division(Site site)
{
    LLVMOpcode opcode = site.value ? value_opcode(site.value) : 0;
    return opcode == LLVMUDiv || opcode == LLVMURem || opcode == LLVMLShr;
}

static const Poly *divided(Walk *walk, Site site, const Poly *left, const Poly *right, bool remainder)
{
    Algebra *algebra = walk->algebra;
    bool by_constant = poly_is_constant(right);
    if (by_constant && right->constant <= 0)
        return NULL;
    if (by_constant && poly_is_constant(left))
        return poly_constant(algebra, remainder ? left->constant % right->constant : left->constant / right->constant);
    const Poly *exact = by_constant ? poly_divide_exactly(algebra, left, right->constant) : NULL;
    if (exact)
        return remainder ? poly_constant(algebra, 0) : exact;
    bool fresh;
    const Poly *operands[3] = {left, right};
    // Data may be negative, as in `key[i] % size`, and a guard must then convert it as the program does.
    unsigned width = is_unsigned_division(site) && walk_summary(walk, left).loaded ? value_width(site.value) : 0;
    Atom *quotient = operation(walk, site, ATOM_QUOTIENT, width, operands, true, &fresh);
    Atom *rest = operation(walk, site, ATOM_REMAINDER, width, operands, false, NULL);
    quotient->unsigned_width = rest->unsigned_width = width;
    if (fresh) {
        const Poly *q = poly_of(walk, quotient), *r = poly_of(walk, rest), *most = poly_shift(algebra, right, -1);
        // C rounds towards zero, so only a dividend that cannot be negative bounds the remainder by zero.
        bool natural = left->constant >= 0;
        for (guint i = 0; i < left->count; i++)
            natural &= left->terms[i].factor > 0 && !left->terms[i].atoms[1] &&
                       walk_find_atom(walk, left->terms[i].atoms[0])->kind <= ATOM_COUNT;
        add_fact(walk, rest, natural ? r : poly_add(algebra, r, most));
        add_fact(walk, rest, poly_subtract(algebra, most, r));
        add_equality(walk, rest, left, poly_add(algebra, poly_multiply(algebra, q, right), r));
        quotient->facts = rest->facts;
        if (natural) {
            add_fact(walk, quotient, poly_subtract(algebra, left, q));
            add_fact(walk, quotient, q);
        }
    }
    return poly_of(walk, remainder ? rest : quotient);
}

const Poly *number_quotient(Walk *walk, const Poly *left, const Poly *right)
{
    return divided(walk, (Site){0}, left, right, false);
}

const Poly *number_natural(Walk *walk, const Poly *number)
{
    if (poly_is_constant(number))
        return poly_constant(walk->algebra, MAX(number->constant, 0));
    bool fresh;
    Atom *atom = operation(walk, (Site){0}, ATOM_NATURAL, 0, (const Poly *[3]){number}, true, &fresh);
    if (fresh) {
        add_fact(walk, atom, poly_of(walk, atom));
        add_fact(walk, atom, poly_subtract(walk->algebra, poly_of(walk, atom), number));
    }
    return poly_of(walk, atom);
}

// `sign` is 1 for a maximum and -1 for a minimum.
static const Poly *extreme(Walk *walk, Site site, const Poly *a, const Poly *b, int sign)
{
    bool fresh;
    Atom *atom = operation(walk, site, ATOM_VALUE, sign > 0 ? -10 : -11, (const Poly *[3]){a, b}, true, &fresh);
    for (int i = 0; fresh && i < 2; i++)
        add_fact(walk, atom,
                 poly_scale(walk->algebra, poly_subtract(walk->algebra, poly_of(walk, atom), i ? a : b), sign));
    return poly_of(walk, atom);
}

static CfgBlock *side_of_branch(const CfgBlock *branch, const CfgBlock *join, CfgBlock *from)
{
    if (from == branch)
        return (CfgBlock *)join;
    EACH (CfgBlock, side, branch->successors)
        if (side != join && side->predecessors->len == 1 && cfg_dominates(side, from))
            return side;
    return NULL;
}

bool number_choice(const Cfg *cfg, LLVMValueRef value, Choice *choice)
{
    if (LLVMIsASelectInst(value)) {
        *choice = (Choice){LLVMGetOperand(value, 0), LLVMGetOperand(value, 1), LLVMGetOperand(value, 2)};
        return true;
    }
    const CfgBlock *join = LLVMIsAPHINode(value) ? cfg_block(cfg, LLVMGetInstructionParent(value)) : NULL;
    if (!join || join->predecessors->len != 2 || (join->loop && join->loop->header == join))
        return false;
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(join->dominator->llvm);
    if (!LLVMIsABranchInst(branch) || !LLVMIsConditional(branch))
        return false;
    *choice = (Choice){.condition = LLVMGetCondition(branch)};
    EACH (CfgBlock, from, join->predecessors) {
        const CfgBlock *side = side_of_branch(join->dominator, join, from);
        if (side)
            *(side->llvm == LLVMGetSuccessor(branch, 0) ? &choice->if_true : &choice->if_false) =
                value_incoming(value, from->llvm);
    }
    return choice->if_true && choice->if_false;
}

static const Poly *chosen(Walk *walk, Site site, Choice choice)
{
    const Poly *yes = number_of(walk, (Site){site.context, choice.if_true});
    const Poly *no = number_of(walk, (Site){site.context, choice.if_false});
    if (yes == no)
        return yes;
    Site test = {site.context, choice.condition};
    bool greater, strict;
    if (LLVMIsAICmpInst(test.value) && value_order(test.value, &greater, &strict)) {
        const Poly *tested = poly_subtract(walk->algebra, operand(walk, test, 0), operand(walk, test, 1));
        if (tested && tested == poly_subtract(walk->algebra, yes, no))
            return extreme(walk, site, yes, no, greater ? 1 : -1);
        if (tested && tested == poly_subtract(walk->algebra, no, yes))
            return extreme(walk, site, yes, no, greater ? -1 : 1);
    }
    const Poly *operands[3] = {yes, no, number_of(walk, test)};
    return poly_of(walk, operation(walk, site, ATOM_VALUE, LLVMSelect, operands, false, NULL));
}

const Poly *number_iteration(Walk *walk, Site phi)
{
    const CfgBlock *header = site_block(phi);
    if (!phi.context->parent && header->loop == walk->copy->loop)
        return poly_atom(walk->algebra, walk->iteration);
    return number_count(walk, (Site){phi.context, LLVMGetBasicBlockTerminator(header->llvm)}, VARIANT_OWN, NULL);
}

static bool is_named(const Walk *walk, const Poly *poly)
{
    EACH_ATOM (id, poly) {
        const Atom *atom = walk_find_atom(walk, id);
        bool named = atom->kind == ATOM_VALUE
                         ? g_hash_table_contains(walk->copy->cells, atom->site.value)
                         : atom->left && is_named(walk, atom->left) && (!atom->right || is_named(walk, atom->right));
        if (!named)
            return false;
    }
    return true;
}

static const Poly *compute(Walk *walk, Site site);

// A variable as the loop starts. It keeps its name, for guards, and what it was computed from is a fact about it.
// A counter's start is better told by other variables.
static const Poly *entry_value(Walk *walk, Site site)
{
    Site origin = {site.context, value_strip_copies(site.value)};
    const Poly *known = naming_phi_of(walk, site.value) ? number_of(walk, origin) : NULL;
    if (known && is_named(walk, known))
        return known;
    bool fresh;
    Atom model = {.kind = ATOM_VALUE, .site = site, .counts = LLVMIsAPHINode(origin.value)};
    Atom *atom = walk_atom(walk, (Key){ATOM_VALUE, VARIANT_ENTRY, {site.value}}, model, &fresh);
    const Poly *own = poly_of(walk, atom);
    g_hash_table_insert(site.context->numbers, site.value, (void *)own);
    if (fresh && value_is_integer(site.value)) {
        add_equality(walk, atom, own, number_of(walk, origin));
        add_equality(walk, atom, own, compute(walk, origin));
    }
    return own;
}

// The entry that holds this value and keeps it throughout the loop, if there is one.
static LLVMValueRef entry_for(const Walk *walk, LLVMValueRef value)
{
    EACH (Value, entry, walk->copy->entries)
        if (value_strip_copies(entry) == value && !naming_phi_of(walk, entry))
            return entry;
    return NULL;
}

static const Poly *loaded(Walk *walk, Site site)
{
    const GArray *places = places_of(walk, site_operand(site, 0));
    if (places->len != 1 || LLVMGetVolatile(site.value))
        return NULL;
    Place place = g_array_index(places, Place, 0);
    gint64 size = (gint64)LLVMStoreSizeOfType(walk->program->module->layout, LLVMTypeOf(site.value));
    if (place.base->kind == BASE_LOCAL) {
        Site stored = places_sole_stored(place, size);
        const Poly *value =
            stored.value && LLVMTypeOf(stored.value) == LLVMTypeOf(site.value) ? number_of(walk, stored) : NULL;
        return value && walk_summary(walk, value).span != SPAN_MOMENT ? value : NULL;
    }
    if (places_clobbered(walk, places_read_by(walk, site), NULL))
        return NULL;
    Atom model = walk_summary(walk, place.offset);
    model.kind = ATOM_VALUE;
    model.site = site;
    model.span = MAX(model.span, place.base->span);
    model.loaded = model.irregular = model.span != SPAN_LOOP;
    model.counts = false;
    Key key = {ATOM_VALUE, VARIANT_LOAD, {place.base, place.offset, LLVMTypeOf(site.value)}};
    return poly_of(walk, walk_atom(walk, key, model, NULL));
}

// The value that every caller passes; recursion may pass it on unchanged.
static const Poly *passed(Walk *walk, Site site)
{
    unsigned index = value_parameter_index(site.value);
    const Poly *value = NULL;
    for (guint i = 0; i < site.context->callers->len; i++) {
        Site call = g_array_index(site.context->callers, Site, i);
        if (library_lookup_call(call.value) || index >= LLVMGetNumArgOperands(call.value))
            return NULL;
        if (i == 0)
            value = operand(walk, call, index);
        else if (value_strip_copies(LLVMGetOperand(call.value, index)) != site.value)
            return NULL;
    }
    return value;
}

// Any other operation without effects: an atom, known by its operands.
static const Poly *opaque_operation(Walk *walk, Site site, unsigned count, gintptr variant)
{
    const Poly *operands[3] = {0};
    if (count > G_N_ELEMENTS(operands))
        return NULL;
    for (unsigned i = 0; i < count; i++)
        operands[i] = operand(walk, site, i);
    bool fresh;
    gint64 mask;
    Atom *atom = operation(walk, site, ATOM_VALUE, variant, operands, false, &fresh);
    if (fresh && value_opcode(site.value) == LLVMAnd && value_constant(LLVMGetOperand(site.value, 1), &mask) &&
        mask >= 0) {
        add_fact(walk, atom, poly_of(walk, atom));
        add_fact(walk, atom, poly_subtract(walk->algebra, operands[1], poly_of(walk, atom)));
    }
    return poly_of(walk, atom);
}

static const Poly *called(Walk *walk, Site site)
{
    const LibraryCall *library = library_lookup_call(site.value);
    if (!library || !library_is_pure(library))
        return NULL;
    if ((library->meaning == MEANS_MIN || library->meaning == MEANS_MAX) && value_is_integer(site.value))
        return extreme(walk, site, operand(walk, site, 0), operand(walk, site, 1),
                       library->meaning == MEANS_MAX ? 1 : -1);
    return opaque_operation(walk, site, LLVMGetNumArgOperands(site.value), (gintptr)ir_callee(site.value));
}

const Type *number_declared_type(Walk *walk, const Poly *poly)
{
    const Atom *atom = poly->count ? walk_find_atom(walk, poly->terms[0].atoms[0]) : NULL;
    if (!atom || poly != poly_of(walk, atom) || atom->kind != ATOM_VALUE || !atom->site.value)
        return NULL;
    const Cell *cell = g_hash_table_lookup(walk->copy->cells, atom->site.value);
    const Type *type = cell ? naming_type_in(cell->variable->type, cell->offset, cell->size, NULL) : NULL;
    if (LLVMIsALoadInst(atom->site.value) && !site_is_outside(walk, atom->site)) {
        const GArray *places = places_of(walk, site_operand(atom->site, 0));
        type = places->len == 1 ? naming_type_at(g_array_index(places, Place, 0), 1, NULL) : NULL;
    }
    return type && type->kind == TYPE_INTEGER ? type : NULL;
}

// `(signed char)byte` leaves no instruction of its own, but is not the byte's value.
static bool extends_own_sign(Walk *walk, const Poly *narrow, unsigned width)
{
    const Type *type = width < 32 ? number_declared_type(walk, narrow) : NULL;
    return width > 1 && !(type && type->size * 8 == width && naming_is_unsigned(type));
}

static const Poly *arithmetic(Walk *walk, Site site)
{
    Algebra *algebra = walk->algebra;
    LLVMOpcode opcode = value_opcode(site.value);
    const Poly *left = operand(walk, site, 0);
    const Poly *right = LLVMGetNumOperands(site.value) > 1 ? operand(walk, site, 1) : NULL;
    if (opcode == LLVMShl || opcode == LLVMLShr || (opcode == LLVMAShr && LLVMGetExact(site.value))) {
        if (!poly_is_constant(right) || right->constant < 0 || right->constant > 30)
            return NULL;
        right = poly_constant(algebra, (gint64)1 << right->constant);
        opcode = opcode == LLVMShl ? LLVMMul : LLVMUDiv;
    }
    switch (opcode) {
    case LLVMAdd: return poly_add(algebra, left, right);
    case LLVMSub: return poly_subtract(algebra, left, right);
    case LLVMMul: {
        const Poly *product = number_product(walk, left, right);
        return product && (LLVMGetNSW(site.value) || poly_content(product) < LARGEST_PLAIN_FACTOR) ? product : NULL;
    }
    case LLVMUDiv:
    case LLVMURem:
        // A negative dividend has wrapped around: (i - 1) % n is then not C's signed remainder.
        for (guint i = 0; i <= left->count; i++)
            if ((i < left->count ? left->terms[i].factor : left->constant) < 0)
                return NULL;
        G_GNUC_FALLTHROUGH;
    case LLVMSDiv:
    case LLVMSRem: return divided(walk, site, left, right, opcode == LLVMSRem || opcode == LLVMURem);
    case LLVMZExt: return value_width(LLVMGetOperand(site.value, 0)) >= 32 ? left : NULL;
    case LLVMSExt: return extends_own_sign(walk, left, value_width(LLVMGetOperand(site.value, 0))) ? left : NULL;
    case LLVMTrunc:
    case LLVMPtrToInt: return left;
    default: return NULL;
    }
}

// NULL where nothing is known.
static const Poly *compute(Walk *walk, Site site)
{
    LLVMValueRef value = site.value;
    bool outside = site_is_outside(walk, site);
    gint64 constant;
    Choice choice;
    if (value_constant(value, &constant))
        return poly_constant(walk->algebra, value_width(value) == 1 ? -constant : constant);
    if (LLVMIsAArgument(value))
        return outside ? NULL : passed(walk, site);
    switch (LLVMIsAInstruction(value) ? value_opcode(value) : 0) {
    case LLVMFreeze: return operand(walk, site, 0);
    case LLVMLoad: return outside ? NULL : loaded(walk, site);
    case LLVMCall:
    case LLVMInvoke: return outside ? NULL : called(walk, site);
    case LLVMPHI: {
        const Poly *step = outside ? NULL : induction_step(walk, site);
        if (step && value_width(value) >= 32)
            return poly_add(walk->algebra, number_of(walk, (Site){site.context, induction_start(site)}),
                            number_product(walk, step, number_iteration(walk, site)));
        G_GNUC_FALLTHROUGH;
    }
    case LLVMSelect: return number_choice(site.context->cfg, value, &choice) ? chosen(walk, site, choice) : NULL;
    default: break;
    }
    if (!LLVMIsABinaryOperator(value) && !LLVMIsACastInst(value) && !LLVMIsACmpInst(value) &&
        !LLVMIsAUnaryOperator(value))
        return NULL;
    const Poly *exact = value_width(value) >= 32 ? arithmetic(walk, site) : NULL;
    unsigned predicate = LLVMIsAICmpInst(value)   ? (unsigned)LLVMGetICmpPredicate(value)
                         : LLVMIsAFCmpInst(value) ? (unsigned)LLVMGetFCmpPredicate(value)
                                                  : (unsigned)LLVMGetTypeKind(LLVMTypeOf(value));
    gintptr variant = ((gintptr)value_opcode(value) * 64 + predicate) * 256 + value_width(value);
    return exact ? exact : opaque_operation(walk, site, (unsigned)LLVMGetNumOperands(value), variant);
}

static const Poly *address_of(Walk *walk, Site site)
{
    if (LLVMIsAConstantPointerNull(site.value))
        return poly_constant(walk->algebra, 0);
    const GArray *places = places_of(walk, site);
    // Where a choice may be null, its one place is not its only value.
    bool merged = LLVMIsASelectInst(site.value) || (LLVMIsAPHINode(site.value) && !induction_step(walk, site));
    if (places->len != 1 || merged)
        return NULL;
    Place place = g_array_index(places, Place, 0);
    if (place.base->kind == BASE_LOCAL || place.base->clobbered)
        return NULL;
    bool varies = place.base->span != SPAN_LOOP;
    Atom model = {
        .kind = ATOM_ADDRESS, .span = place.base->span, .base = place.base, .loaded = varies, .irregular = varies};
    return poly_add(walk->algebra, poly_of(walk, walk_atom(walk, (Key){ATOM_ADDRESS, 0, {place.base}}, model, NULL)),
                    place.offset);
}

const Poly *number_of(Walk *walk, Site site)
{
    if (LLVMIsAConstant(site.value))
        site.context = walk->root;
    const Poly *number = g_hash_table_lookup(site.context->numbers, site.value);
    if (number)
        return number == &pending ? unknown(walk, site) : number;
    bool outside = site_is_outside(walk, site) && !LLVMIsAConstant(site.value) && !value_is_pointer(site.value);
    LLVMValueRef entry = !outside                                               ? NULL
                         : g_hash_table_contains(walk->copy->cells, site.value) ? site.value
                                                                                : entry_for(walk, site.value);
    if (entry && entry != site.value)
        return number_of(walk, (Site){site.context, entry});
    g_hash_table_insert(site.context->numbers, site.value, (void *)&pending);
    number = entry                          ? entry_value(walk, site)
             : value_is_pointer(site.value) ? address_of(walk, site)
                                            : compute(walk, site);
    if (!number)
        number = unknown(walk, site);
    g_hash_table_insert(site.context->numbers, site.value, (void *)number);
    return number;
}
