#include "ir/debug.h"

#include "base/files.h"

#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <string.h>

// Operands of debug nodes that the C API has no accessor for.
enum { SCOPE_PARENT = 1, SUBPROGRAM_NAME = 2 };

static const char *project_path(const char *path, const char *root)
{
    const char *relative = files_below(root, path);
    if (relative)
        return g_intern_string(relative);
    // The compiler may have seen the root through a symbolic link.
    g_autofree char *real_path = realpath(path, NULL);
    g_autofree char *real_root = realpath(root, NULL);
    relative = real_path && real_root ? files_below(real_root, real_path) : NULL;
    return g_intern_string(relative ? relative : path);
}

const char *debug_file(const IrModule *module, LLVMMetadataRef file)
{
    if (!file)
        return NULL;
    const char *known = g_hash_table_lookup(module->files, file);
    if (known)
        return known;

    unsigned length = 0;
    const char *text = LLVMDIFileGetFilename(file, &length);
    g_autofree char *name = g_strndup(length ? text : "", length);
    text = LLVMDIFileGetDirectory(file, &length);
    g_autofree char *given = g_strndup(length ? text : "", length);
    g_autofree char *directory = g_canonicalize_filename(given, module->root);
    g_autofree char *path = g_canonicalize_filename(name, directory);
    known = project_path(path, module->root);
    g_hash_table_insert(module->files, file, (gpointer)known);
    return known;
}

static LLVMValueRef operand_value(const IrModule *module, LLVMMetadataRef node, unsigned index)
{
    if (!node)
        return NULL;
    LLVMValueRef value = LLVMMetadataAsValue(module->context, node);
    if (!LLVMIsAMDNode(value) || index >= LLVMGetMDNodeNumOperands(value))
        return NULL;
    return LLVMGetOperand(value, index);
}

LLVMMetadataRef debug_operand(const IrModule *module, LLVMMetadataRef node, unsigned index)
{
    LLVMValueRef operand = operand_value(module, node, index);
    return operand ? LLVMValueAsMetadata(operand) : NULL;
}

const char *debug_string_operand(const IrModule *module, LLVMMetadataRef node, unsigned index)
{
    LLVMValueRef operand = operand_value(module, node, index);
    unsigned length = 0;
    const char *text = operand ? LLVMGetMDString(operand, &length) : NULL;
    if (!text)
        return NULL;
    g_autofree char *copy = g_strndup(text, length);
    return g_intern_string(copy);
}

LLVMMetadataRef debug_scope_subprogram(const IrModule *module, LLVMMetadataRef scope)
{
    while (scope && LLVMGetMetadataKind(scope) != LLVMDISubprogramMetadataKind)
        scope = debug_operand(module, scope, SCOPE_PARENT);
    return scope;
}

// "sum<double>" is written "sum" in the source, but "operator<" and "operator<=>" stay.
static const char *without_template_arguments(const char *name)
{
    if (!g_str_has_suffix(name, ">"))
        return name;
    int depth = 0;
    for (size_t i = strlen(name); i-- > 1;) {
        depth += (name[i] == '>') - (name[i] == '<');
        if (depth == 0) {
            g_autofree char *bare = g_strchomp(g_strndup(name, i));
            return g_str_equal(bare, "operator") ? name : g_intern_string(bare);
        }
    }
    return name;
}

Frame debug_subprogram(const IrModule *module, LLVMMetadataRef subprogram)
{
    const char *name = debug_string_operand(module, subprogram, SUBPROGRAM_NAME);
    Location where = {debug_file(module, LLVMDIScopeGetFile(subprogram)), LLVMDISubprogramGetLine(subprogram), 0};
    return (Frame){where, name ? without_template_arguments(name) : g_intern_static_string("(initializer)")};
}

Frame debug_function(const IrModule *module, LLVMValueRef function)
{
    LLVMMetadataRef subprogram = LLVMGetSubprogram(function);
    return subprogram ? debug_subprogram(module, subprogram) : (Frame){.function = g_intern_string(ir_name(function))};
}

Location debug_place_location(const IrModule *module, LLVMMetadataRef place)
{
    if (!place)
        return (Location){0};
    return (Location){debug_file(module, LLVMDIScopeGetFile(LLVMDILocationGetScope(place))),
                      LLVMDILocationGetLine(place), LLVMDILocationGetColumn(place)};
}

const char *debug_place_function(const IrModule *module, LLVMMetadataRef place)
{
    if (!place)
        return NULL;
    return debug_subprogram(module, debug_scope_subprogram(module, LLVMDILocationGetScope(place))).function;
}

GArray *debug_place_stack(const IrModule *module, LLVMMetadataRef place)
{
    GArray *stack = g_array_new(FALSE, FALSE, sizeof(Frame));
    for (; place; place = LLVMDILocationGetInlinedAt(place)) {
        Frame frame = {debug_place_location(module, place), debug_place_function(module, place)};
        g_array_prepend_val(stack, frame);
    }
    return stack;
}

Location debug_location(const IrModule *module, LLVMValueRef instruction)
{
    return debug_place_location(module, LLVMInstructionGetDebugLoc(instruction));
}

GArray *debug_stack(const IrModule *module, LLVMValueRef instruction)
{
    return debug_place_stack(module, LLVMInstructionGetDebugLoc(instruction));
}
