#include "ir/markers.h"

#include "base/each.h"
#include "ir/counters.h"
#include "ir/debug.h"
#include "ir/strides.h"
#include "ir/types.h"
#include "ir/values.h"
#include "model/loop.h"

#include <llvm-c/DebugInfo.h>

#define MARKER "heddle.marker"

enum { MOST_CELLS = 8 };
typedef enum { MARK_LOOP, MARK_ENTRY, MARK_TOP } MarkKind;

// What a marker's first argument numbers. It starts with its Cell, so that one array owns both.
typedef struct {
    Cell cell;
    guint loop; // the number of the loop's own mark
    Location where;
    LLVMMetadataRef subprogram;
} Mark;

typedef struct {
    Program *program;
    LLVMBuilderRef builder;
    LLVMValueRef function;
    GHashTable *variables; // an address to its Variable
    GHashTable *declared;  // an address to the block that declares it
    GHashTable *selves;    // set of the values that are `this`
    const Variable *self;
    const CfgLoop *loop;
    CfgBlock *preheader; // NULL if the loop has several ways in
    guint loop_mark;
} Marking;

static guint add_mark(Marking *marking, Cell cell)
{
    Mark *mark = g_new0(Mark, 1);
    *mark = (Mark){.cell = cell, .loop = marking->loop_mark};
    g_ptr_array_add(marking->program->cells, mark);
    return marking->program->cells->len - 1;
}

static LLVMValueRef build_marker(Marking *marking, MarkKind kind, guint mark, LLVMValueRef value)
{
    LLVMTypeRef number = LLVMInt32TypeInContext(marking->program->module->context);
    LLVMValueRef arguments[] = {LLVMConstInt(number, mark, false), LLVMConstInt(number, kind, false),
                                value ? value : LLVMConstNull(number)};
    LLVMTypeRef parameters[] = {number, number, LLVMTypeOf(arguments[2])};
    LLVMTypeRef type = LLVMFunctionType(parameters[2], parameters, 3, false);
    return LLVMBuildCall2(marking->builder, type, marking->function, arguments, 3, "");
}

static void position_at_top(Marking *marking)
{
    LLVMValueRef first = LLVMGetFirstInstruction(marking->loop->header->llvm);
    while (LLVMIsAPHINode(first) || LLVMIsALandingPadInst(first))
        first = LLVMGetNextInstruction(first);
    LLVMPositionBuilderBefore(marking->builder, first);
}

// How many scalars the type holds; more than MOST_CELLS if it is better left in memory.
static guint count_cells(const Type *type)
{
    if (!type || type->kind == TYPE_ARRAY || type_is_container(type))
        return MOST_CELLS + 1;
    if (type->kind != TYPE_RECORD)
        return type->kind == TYPE_OTHER ? MOST_CELLS + 1 : 1;
    guint count = 0;
    for (guint i = 0; i < type->members->len && count <= MOST_CELLS; i++) {
        const Member *member = &g_array_index(type->members, Member, i);
        count += member->bit_field ? MOST_CELLS + 1 : count_cells(member->type);
    }
    return count;
}

static bool is_assigned(const Marking *marking, LLVMValueRef address, Cell cell)
{
    EACH (CfgBlock, block, marking->loop->blocks) {
        EACH_INSTRUCTION (store, block->llvm) {
            gint64 offset = 0;
            if (LLVMIsAStoreInst(store) &&
                value_strip_offsets(marking->program->module, LLVMGetOperand(store, 1), &offset) == address &&
                (guint64)offset == cell.offset)
                return true;
        }
    }
    return false;
}

static LLVMValueRef build_cell_address(Marking *marking, LLVMValueRef address, guint64 offset)
{
    LLVMContextRef context = marking->program->module->context;
    LLVMValueRef index = LLVMConstInt(LLVMInt64TypeInContext(context), offset, false);
    return offset ? LLVMBuildInBoundsGEP2(marking->builder, LLVMInt8TypeInContext(context), address, &index, 1, "")
                  : address;
}

// Marks the store that puts a marked value back, which must go again if the variable stays in memory.
static unsigned store_tag(const Program *program)
{
    return LLVMGetMDKindIDInContext(program->module->context, MARKER, sizeof MARKER - 1);
}

static void mark_cells(Marking *marking, LLVMValueRef address, LLVMTypeRef type, guint64 offset)
{
    LLVMTargetDataRef layout = marking->program->module->layout;
    if (LLVMGetTypeKind(type) == LLVMStructTypeKind) {
        for (unsigned i = 0; i < LLVMCountStructElementTypes(type); i++)
            mark_cells(marking, address, LLVMStructGetTypeAtIndex(type, i),
                       offset + LLVMOffsetOfElement(layout, type, i));
        return;
    }
    if (LLVMGetTypeKind(type) == LLVMArrayTypeKind) // padding
        return;
    Cell cell = {.variable = g_hash_table_lookup(marking->variables, address),
                 .offset = offset,
                 .size = LLVMABISizeOfType(layout, type)};
    cell.assigned = is_assigned(marking, address, cell);
    guint mark = add_mark(marking, cell);
    if (marking->preheader) {
        LLVMPositionBuilderBefore(marking->builder, LLVMGetBasicBlockTerminator(marking->preheader->llvm));
        LLVMValueRef pointer = build_cell_address(marking, address, offset);
        LLVMValueRef before = LLVMBuildLoad2(marking->builder, type, pointer, "");
        LLVMValueRef store = LLVMBuildStore(marking->builder, build_marker(marking, MARK_ENTRY, mark, before), pointer);
        LLVMContextRef context = marking->program->module->context;
        LLVMSetMetadata(store, store_tag(marking->program),
                        LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, NULL, 0)));
    }
    position_at_top(marking);
    build_marker(marking, MARK_TOP, mark,
                 LLVMBuildLoad2(marking->builder, type, build_cell_address(marking, address, offset), ""));
}

// Lets the loop see `value` only through a marker, which also keeps an alloca whole and in memory.
static void mark_value(Marking *marking, LLVMValueRef value, Cell cell)
{
    if (!marking->preheader)
        return;
    LLVMPositionBuilderBefore(marking->builder, LLVMGetBasicBlockTerminator(marking->preheader->llvm));
    LLVMValueRef marker = build_marker(marking, MARK_ENTRY, add_mark(marking, cell), value);
    EACH (CfgBlock, block, marking->loop->blocks)
        EACH_INSTRUCTION (user, block->llvm)
            for (int i = 0; i < LLVMGetNumOperands(user); i++)
                if (LLVMGetOperand(user, (unsigned)i) == value && !ir_calls(user, "llvm.lifetime."))
                    LLVMSetOperand(user, (unsigned)i, marker);
    // Inner loops now find the marker where the value was.
    if (cell.is_address)
        g_hash_table_insert(marking->variables, marker, (void *)cell.variable);
    else
        g_hash_table_add(marking->selves, marker);
}

static bool is_outer_variable(const Marking *marking, LLVMValueRef value)
{
    if (!g_hash_table_contains(marking->variables, value))
        return g_hash_table_contains(marking->selves, value);
    LLVMBasicBlockRef block = g_hash_table_lookup(marking->declared, value);
    return !block || !cfg_loop_contains(marking->loop, cfg_block(marking->loop->cfg, block));
}

static void mark_variable(Marking *marking, LLVMValueRef value)
{
    const Variable *variable = g_hash_table_lookup(marking->variables, value);
    if (!variable)
        mark_value(marking, value, (Cell){.variable = marking->self, .size = marking->self->type->size});
    else if (LLVMIsAAllocaInst(value) && count_cells(variable->type) <= MOST_CELLS)
        mark_cells(marking, value, LLVMGetAllocatedType(value), 0);
    else
        mark_value(marking, value, (Cell){.variable = variable, .is_address = true});
}

static void mark_loop(Marking *marking, const CfgLoop *loop)
{
    marking->loop = loop;
    marking->preheader = loop->header->predecessors->len == loop->latches->len + 1 ? loop->header->dominator : NULL;
    marking->loop_mark = marking->program->cells->len;
    add_mark(marking, (Cell){0});
    Mark *mark = marking->program->cells->pdata[marking->loop_mark];
    mark->where = loop->where;
    mark->subprogram = LLVMGetSubprogram(loop->cfg->function);

    if (marking->preheader)
        counters_localize(marking->program, loop, marking->preheader, marking->variables);
    strides_recompute(marking->program, loop, marking->variables);
    g_autoptr(GPtrArray) outer = g_ptr_array_new();
    EACH (CfgBlock, block, loop->blocks) {
        EACH_INSTRUCTION (user, block->llvm) {
            LLVMValueRef address;
            if (!mark->cell.variable)
                mark->cell.variable = types_declared(marking->program->types, user, &address);
            for (int i = 0; i < LLVMGetNumOperands(user); i++) {
                LLVMValueRef operand = LLVMGetOperand(user, (unsigned)i);
                if (is_outer_variable(marking, operand) && !list_has(outer, operand))
                    g_ptr_array_add(outer, operand);
            }
        }
    }
    EACH (Value, value, outer)
        mark_variable(marking, value);
    position_at_top(marking);
    LLVMInstructionSetDebugLoc(build_marker(marking, MARK_LOOP, marking->loop_mark, NULL), loop->place);
}

static void find_variables(Marking *marking, LLVMValueRef function)
{
    EACH_BLOCK (block, function) {
        EACH_INSTRUCTION (instruction, block) {
            LLVMValueRef address;
            const Variable *variable = types_declared(marking->program->types, instruction, &address);
            if (variable && variable->kind == ROOT_THIS) {
                // clang loads `this` once, and uses that value throughout.
                marking->self = variable;
                EACH_USE (use, address)
                    if (LLVMIsALoadInst(LLVMGetUser(use)))
                        g_hash_table_add(marking->selves, LLVMGetUser(use));
            } else if (variable && !g_hash_table_contains(marking->variables, address)) {
                g_hash_table_insert(marking->variables, address, (void *)variable);
                g_hash_table_insert(marking->declared, address, block);
            }
        }
    }
}

void markers_insert(Program *program, const GPtrArray *loops)
{
    IrModule *module = program->module;
    g_autoptr(GHashTable) wanted = g_hash_table_new(location_hash, location_key_equal);
    EACH (Loop, loop, loops)
        g_hash_table_add(wanted, &loop->where);
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(module->context), NULL, 0, true);
    Marking marking = {.program = program,
                       .builder = LLVMCreateBuilderInContext(module->context),
                       .function = LLVMAddFunction(module->llvm, MARKER, type)};
    function_set_attribute(marking.function, "nounwind", true);
    EACH_FUNCTION (function, module) {
        if (LLVMIsDeclaration(function) || !location_in_project(debug_function(module, function).where))
            continue;
        g_autoptr(Cfg) cfg = cfg_new(module, function);
        g_autoptr(GHashTable) variables = marking.variables = g_hash_table_new(NULL, NULL);
        g_autoptr(GHashTable) declared = marking.declared = g_hash_table_new(NULL, NULL);
        g_autoptr(GHashTable) selves = marking.selves = g_hash_table_new(NULL, NULL);
        find_variables(&marking, function);
        EACH (CfgLoop, loop, cfg->loops)
            if (g_hash_table_contains(wanted, &loop->where))
                mark_loop(&marking, loop);
    }
    LLVMDisposeBuilder(marking.builder);
}

static guint marker_number(LLVMValueRef marker, unsigned argument)
{
    return (guint)LLVMConstIntGetZExtValue(LLVMGetOperand(marker, argument));
}

// The marker's Mark if it is of that kind and belongs to the loop numbered `loop`; else NULL.
static Mark *mark_of(const Program *program, LLVMValueRef instruction, MarkKind kind, guint loop)
{
    if (!ir_calls(instruction, MARKER) || marker_number(instruction, 1) != kind)
        return NULL;
    Mark *mark = program->cells->pdata[marker_number(instruction, 0)];
    return mark->loop == loop ? mark : NULL;
}

static void collect_top(const Program *program, LoopCopy *copy, Cell *cell, LLVMValueRef value)
{
    gint64 offset;
    if (!cfg_loop_defines(copy->loop, value)) {
        if (cell->assigned)
            g_ptr_array_add(copy->restored, cell);
    } else if (LLVMIsAPHINode(value)) {
        g_hash_table_insert(copy->cells, value, cell);
    } else if (LLVMIsALoadInst(value)) {
        g_hash_table_insert(copy->in_memory, value_strip_offsets(program->module, LLVMGetOperand(value, 0), &offset),
                            (void *)cell->variable);
    }
}

static void collect_copy(Program *program, CfgLoop *loop, LLVMValueRef marker, GHashTable *frozen)
{
    guint number = marker_number(marker, 0);
    const Mark *own = program->cells->pdata[number];
    LoopCopy *copy = g_new0(LoopCopy, 1);
    *copy = (LoopCopy){.where = own->where,
                       .loop = loop,
                       .subprogram = own->subprogram,
                       .element = own->cell.variable,
                       .entries = g_ptr_array_new(),
                       .cells = g_hash_table_new(NULL, NULL),
                       .in_memory = g_hash_table_new(NULL, NULL),
                       .restored = g_ptr_array_new()};
    g_ptr_array_add(program->copies, copy);
    g_autoptr(GArray) stack = debug_stack(program->module, marker);
    copy->frames_above = stack->len ? stack->len - 1 : 0;
    Mark *mark;
    EACH_INSTRUCTION (instruction, loop->header->llvm)
        if ((mark = mark_of(program, instruction, MARK_TOP, number)))
            collect_top(program, copy, &mark->cell, LLVMGetOperand(instruction, 2));
    EACH_INSTRUCTION (instruction, loop->header->dominator->llvm) {
        if ((mark = mark_of(program, instruction, MARK_ENTRY, number)) && g_hash_table_contains(frozen, instruction)) {
            g_ptr_array_add(copy->entries, g_hash_table_lookup(frozen, instruction));
            g_hash_table_insert(copy->cells, g_hash_table_lookup(frozen, instruction), &mark->cell);
        }
    }
}

static bool is_defined_above(const Cfg *cfg, LLVMValueRef value, const CfgBlock *block)
{
    const CfgBlock *home = LLVMIsAInstruction(value) ? cfg_block(cfg, LLVMGetInstructionParent(value)) : NULL;
    return !LLVMIsAInstruction(value) || (home && home != block && cfg_dominates(home, block));
}

// The one value that reaches the phi, if all its other inputs are copies of that.
static LLVMValueRef sole_input(const Cfg *cfg, LLVMValueRef phi, const CfgBlock *block)
{
    g_autoptr(GPtrArray) web = g_ptr_array_new();
    g_ptr_array_add(web, phi);
    LLVMValueRef input = NULL;
    EACH (Value, value, web) {
        if (is_defined_above(cfg, value, block)) {
            if (input)
                return NULL;
            input = value;
            continue;
        }
        if (!LLVMIsAPHINode(value) && !LLVMIsAFreezeInst(value))
            return NULL;
        for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(value); i++)
            list_add_once(web, LLVMGetOperand(value, i));
    }
    return input;
}

// An inner loop's marker looked like an assignment to SROA, which gave unchanged variables phis.
static void remove_marker_phis(const Cfg *cfg)
{
    EACH (CfgBlock, block, cfg->blocks) {
        for (LLVMValueRef phi = LLVMGetFirstInstruction(block->llvm), next; LLVMIsAPHINode(phi); phi = next) {
            next = LLVMGetNextInstruction(phi);
            LLVMValueRef input = sole_input(cfg, phi, block);
            if (input) {
                LLVMReplaceAllUsesWith(phi, input);
                LLVMInstructionEraseFromParent(phi);
            }
        }
    }
}

void markers_collect(Program *program)
{
    LLVMValueRef declaration = LLVMGetNamedFunction(program->module->llvm, MARKER);
    if (!declaration)
        return;
    g_autoptr(GPtrArray) markers = g_ptr_array_new();
    EACH_FUNCTION (function, program->module)
        EACH_BLOCK (block, function)
            EACH_INSTRUCTION (instruction, block)
                if (ir_callee(instruction) == declaration)
                    g_ptr_array_add(markers, instruction);

    // A freeze is a copy that stays in place, and costs nothing when the tracer compiles this module.
    g_autoptr(GHashTable) frozen = g_hash_table_new(NULL, NULL);
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(program->module->context);
    EACH (Value, marker, markers) {
        if (marker_number(marker, 1) != MARK_ENTRY)
            continue;
        LLVMValueRef store = LLVMGetNextInstruction(marker);
        if (LLVMIsAStoreInst(store) && LLVMGetMetadata(store, store_tag(program)))
            LLVMInstructionEraseFromParent(store);
        if (!LLVMGetFirstUse(marker))
            continue;
        LLVMPositionBuilderBefore(builder, marker);
        LLVMValueRef freeze = LLVMBuildFreeze(builder, LLVMGetOperand(marker, 2), "");
        LLVMReplaceAllUsesWith(marker, freeze);
        g_hash_table_insert(frozen, marker, freeze);
    }
    LLVMDisposeBuilder(builder);

    EACH (Value, marker, markers) {
        Cfg *cfg = program_cfg(program, ir_function_of(marker));
        if (!marker_index || ir_function_of(markers->pdata[marker_index - 1]) != cfg->function)
            remove_marker_phis(cfg);
        CfgBlock *block = cfg_block(cfg, LLVMGetInstructionParent(marker));
        if (marker_number(marker, 1) == MARK_LOOP && block && block->loop && block->loop->header == block)
            collect_copy(program, block->loop, marker, frozen);
    }
    EACH (Value, marker, markers) {
        LLVMValueRef operand = LLVMGetOperand(marker, 2);
        LLVMInstructionEraseFromParent(marker);
        if (LLVMIsALoadInst(operand) && !LLVMGetFirstUse(operand))
            LLVMInstructionEraseFromParent(operand);
    }
    LLVMDeleteFunction(declaration);
}
