#include "source/parse.h"

#include "base/each.h"

typedef struct {
    Sources *sources;
    Unit *unit;
    CXTranslationUnit translation;
    GHashTable *files;      // CXFile -> SourceFile, for the project's files
    GHashTable *macros;     // SourceFile -> (offset of a macro's use -> its end), for the files that this unit adds
    GHashTable *per_thread; // interned names
    bool cxx, c89, openmp;
    guint depth;
    Location too_deep; // the first place where the tree was cut off; no file if there is none
} Parser;

// Everything that walks the tree recurses.
enum { DEEPEST_SYNTAX = 1000 };

typedef struct {
    Parser *parser;
    Node *parent;
} Visit;

const char *parse_string(CXString string)
{
    const char *text = clang_getCString(string);
    const char *interned = g_intern_string(text ? text : "");
    clang_disposeString(string);
    return interned;
}

Node *parse_node_new(Sources *sources, NodeKind kind, SourceFile *file, Span span)
{
    static const Type none = {.spelling = "", .canonical = "", .size = -1, .count = -1};
    Node *node = g_new(Node, 1);
    *node = (Node){.kind = kind, .file = file, .span = span, .anchor = span.begin, .type = &none};
    node->where = source_location(file, span.begin);
    node->children = g_ptr_array_new();
    g_ptr_array_add(sources->nodes, node);
    return node;
}

static char *absolute_name(const Parser *parser, CXFile handle)
{
    return g_canonicalize_filename(parse_string(clang_getFileName(handle)), parser->unit->directory);
}

// As in a Location.
static const char *name_of(const Parser *parser, CXFile handle)
{
    g_autofree char *path = absolute_name(parser, handle);
    size_t length = strlen(parser->sources->root);
    bool inside = g_str_has_prefix(path, parser->sources->root) && path[length] == '/';
    return g_intern_string(inside ? path + length + 1 : path);
}

static void add_file(CXFile handle, CXSourceLocation *stack G_GNUC_UNUSED, unsigned depth, CXClientData data)
{
    Parser *parser = data;
    const char *name = name_of(parser, handle);
    size_t length;
    const char *text = clang_getFileContents(parser->translation, handle, &length);
    if (g_path_is_absolute(name) || !text)
        return;
    SourceFile *file = g_hash_table_lookup(parser->sources->files, name);
    if (!file) {
        file = g_new(SourceFile, 1);
        *file = (SourceFile){.name = name, .length = (guint)length, .header = depth > 0};
        file->cxx = parser->cxx;
        file->c89 = parser->c89;
        file->openmp = parser->openmp;
        file->text = g_string_free(g_string_new_len(text, (gssize)length), false);
        file->lines = g_array_new(false, false, sizeof(guint));
        file->tokens = g_array_new(false, false, sizeof(Token));
        file->dormant = g_array_new(false, false, sizeof(Dormant));
        parse_tokens(file, parser->translation, handle);
        file->root = parse_node_new(parser->sources, NODE_FILE, file, (Span){0, file->length});
        g_hash_table_insert(parser->sources->files, (gpointer)name, file);
        g_hash_table_insert(parser->sources->owner, file, parser->unit);
        g_hash_table_insert(parser->macros, file, g_hash_table_new(NULL, NULL));
    }
    g_hash_table_insert(parser->files, handle, file);
}

// The project's file and the offset where the place is, or where the macro that it comes from is used.
static SourceFile *place_of(const Parser *parser, CXSourceLocation location, guint *offset)
{
    CXFile handle;
    clang_getExpansionLocation(location, &handle, NULL, NULL, offset);
    return g_hash_table_lookup(parser->files, handle);
}

// The end of the macro use that starts at `offset`; 0 if there is none.
static guint macro_end(const Parser *parser, const SourceFile *file, guint offset)
{
    GHashTable *uses = g_hash_table_lookup(parser->macros, file);
    return uses ? GPOINTER_TO_UINT(g_hash_table_lookup(uses, GUINT_TO_POINTER(offset))) : 0;
}

static SourceFile *span_of(const Parser *parser, CXCursor cursor, Span *span)
{
    CXSourceRange range = clang_getCursorExtent(cursor);
    SourceFile *file = place_of(parser, clang_getRangeStart(range), &span->begin);
    if (place_of(parser, clang_getRangeEnd(range), &span->end) != file)
        span->end = span->begin;
    // An end inside a macro's argument is reported as the start of the macro's use.
    guint written;
    clang_getFileLocation(clang_getRangeEnd(range), NULL, NULL, NULL, &written);
    if (written != span->end)
        span->end = MAX(span->end, macro_end(parser, file, span->end));
    span->end = MAX(span->end, MAX(span->begin, macro_end(parser, file, span->begin)));
    return file;
}

static enum CXChildVisitResult note_names(CXCursor cursor, CXCursor parent G_GNUC_UNUSED, CXClientData data)
{
    Parser *parser = data;
    if (cursor.kind == CXCursor_MacroExpansion) {
        Span span;
        GHashTable *uses = g_hash_table_lookup(parser->macros, span_of(parser, cursor, &span));
        if (uses)
            g_hash_table_insert(uses, GUINT_TO_POINTER(span.begin), GUINT_TO_POINTER(span.end));
    } else {
        g_hash_table_add(parser->unit->names, (gpointer)parse_string(clang_getCursorSpelling(cursor)));
    }
    bool transparent = cursor.kind == CXCursor_LinkageSpec || cursor.kind == CXCursor_EnumDecl;
    return transparent ? CXChildVisit_Recurse : CXChildVisit_Continue;
}

static NodeKind kind_of(CXCursor cursor)
{
    switch (cursor.kind) {
    case CXCursor_Namespace:
    case CXCursor_LinkageSpec: return NODE_NAMESPACE;
    case CXCursor_StructDecl:
    case CXCursor_UnionDecl:
    case CXCursor_ClassDecl:
    case CXCursor_ClassTemplate:
    case CXCursor_ClassTemplatePartialSpecialization: return NODE_RECORD;
    case CXCursor_FunctionDecl:
    case CXCursor_CXXMethod:
    case CXCursor_Constructor:
    case CXCursor_Destructor:
    case CXCursor_ConversionFunction:
    case CXCursor_FunctionTemplate: return NODE_FUNCTION;
    case CXCursor_VarDecl:
    case CXCursor_ParmDecl:
    case CXCursor_FieldDecl: return NODE_VARIABLE;
    case CXCursor_DeclStmt: return NODE_DECLARATION;
    case CXCursor_CompoundStmt: return NODE_BLOCK;
    case CXCursor_NullStmt: return NODE_EMPTY;
    case CXCursor_IfStmt: return NODE_IF;
    case CXCursor_ForStmt: return NODE_FOR;
    case CXCursor_CXXForRangeStmt: return NODE_RANGE_FOR;
    case CXCursor_WhileStmt: return NODE_WHILE;
    case CXCursor_DoStmt: return NODE_DO;
    case CXCursor_SwitchStmt: return NODE_SWITCH;
    case CXCursor_CaseStmt:
    case CXCursor_DefaultStmt: return NODE_CASE;
    case CXCursor_LabelStmt: return NODE_LABEL;
    case CXCursor_GotoStmt:
    case CXCursor_IndirectGotoStmt: return NODE_GOTO;
    case CXCursor_BreakStmt: return NODE_BREAK;
    case CXCursor_ContinueStmt: return NODE_CONTINUE;
    case CXCursor_ReturnStmt: return NODE_RETURN;
    case CXCursor_CXXTryStmt: return NODE_TRY;
    case CXCursor_DeclRefExpr: return NODE_NAME;
    case CXCursor_MemberRefExpr: return NODE_MEMBER;
    case CXCursor_CXXThisExpr: return NODE_THIS;
    case CXCursor_ArraySubscriptExpr: return NODE_INDEX;
    case CXCursor_CallExpr:
        return clang_getCursorReferenced(cursor).kind == CXCursor_Constructor ? NODE_CONSTRUCT : NODE_CALL;
    case CXCursor_UnaryOperator: return NODE_UNARY;
    case CXCursor_BinaryOperator:
        return clang_getCursorBinaryOperatorKind(cursor) == CXBinaryOperator_Assign ? NODE_ASSIGN : NODE_BINARY;
    case CXCursor_CompoundAssignOperator: return NODE_ASSIGN;
    case CXCursor_ConditionalOperator: return NODE_CONDITIONAL;
    case CXCursor_CStyleCastExpr:
    case CXCursor_CXXStaticCastExpr:
    case CXCursor_CXXDynamicCastExpr:
    case CXCursor_CXXReinterpretCastExpr:
    case CXCursor_CXXConstCastExpr:
    case CXCursor_CXXFunctionalCastExpr: return NODE_CAST;
    case CXCursor_ParenExpr: return NODE_PAREN;
    case CXCursor_IntegerLiteral:
    case CXCursor_FloatingLiteral:
    case CXCursor_ImaginaryLiteral:
    case CXCursor_StringLiteral:
    case CXCursor_CharacterLiteral:
    case CXCursor_CXXBoolLiteralExpr:
    case CXCursor_CXXNullPtrLiteralExpr:
    case CXCursor_GNUNullExpr: return NODE_LITERAL;
    case CXCursor_UnaryExpr: return NODE_SIZEOF;
    case CXCursor_InitListExpr: return NODE_LIST;
    case CXCursor_LambdaExpr: return NODE_LAMBDA;
    case CXCursor_CXXNewExpr: return NODE_NEW;
    case CXCursor_CXXDeleteExpr: return NODE_DELETE;
    case CXCursor_CXXThrowExpr: return NODE_THROW;
    default: return NODE_OTHER;
    }
}

static DeclKind decl_kind_of(CXCursor cursor)
{
    switch (cursor.kind) {
    case CXCursor_VarDecl: return DECL_VARIABLE;
    case CXCursor_ParmDecl: return DECL_PARAMETER;
    case CXCursor_FieldDecl: return DECL_FIELD;
    case CXCursor_EnumConstantDecl:
    case CXCursor_NonTypeTemplateParameter: return DECL_CONSTANT;
    default: return kind_of(cursor) == NODE_FUNCTION ? DECL_FUNCTION : DECL_OTHER;
    }
}

static DeclScope scope_of(CXCursor cursor)
{
    NodeKind parent = kind_of(clang_getCursorSemanticParent(cursor));
    if (cursor.kind == CXCursor_VarDecl && clang_Cursor_hasVarDeclGlobalStorage(cursor) == 1)
        return parent == NODE_FUNCTION && clang_Cursor_hasVarDeclExternalStorage(cursor) != 1 ? SCOPE_STATIC
                                                                                              : SCOPE_GLOBAL;
    if (cursor.kind == CXCursor_ParmDecl || (parent == NODE_FUNCTION && kind_of(cursor) != NODE_FUNCTION))
        return SCOPE_LOCAL;
    return parent == NODE_RECORD && !clang_CXXMethod_isStatic(cursor) ? SCOPE_MEMBER : SCOPE_GLOBAL;
}

static Location location_of(const Parser *parser, CXCursor cursor)
{
    CXFile handle;
    Location where = {0};
    clang_getExpansionLocation(clang_getCursorLocation(cursor), &handle, &where.line, &where.column, NULL);
    const SourceFile *file = g_hash_table_lookup(parser->files, handle);
    where.file = file ? file->name : handle ? name_of(parser, handle) : NULL;
    return where;
}

// What can be declared twice is known by its symbol, and the rest by its place.
static char *decl_key(const Parser *parser, CXCursor cursor)
{
    if (decl_kind_of(cursor) == DECL_FUNCTION || scope_of(cursor) == SCOPE_GLOBAL) {
        bool internal = clang_getCursorLinkage(cursor) != CXLinkage_External;
        const char *home = internal ? location_of(parser, clang_getCanonicalCursor(cursor)).file : NULL;
        return g_strconcat(parse_string(clang_getCursorUSR(cursor)), parse_string(clang_getCursorSpelling(cursor)),
                           home, NULL);
    }
    Location where = location_of(parser, cursor);
    guint spelled;
    clang_getSpellingLocation(clang_getCursorLocation(cursor), NULL, NULL, NULL, &spelled);
    return g_strdup_printf("%s:%u:%u:%u", where.file ? where.file : "", where.line, where.column, spelled);
}

static Decl *decl_of(const Parser *parser, CXCursor cursor)
{
    if (!clang_isDeclaration(cursor.kind))
        return NULL;
    DeclKind kind = decl_kind_of(cursor);
    while (kind == DECL_FUNCTION && !clang_Cursor_isNull(clang_getSpecializedCursorTemplate(cursor)))
        cursor = clang_getSpecializedCursorTemplate(cursor);
    g_autofree char *key = decl_key(parser, cursor);
    Decl *decl = g_hash_table_lookup(parser->sources->decls, key);
    if (decl)
        return decl;
    decl = g_new(Decl, 1);
    CXType type = kind == DECL_FUNCTION ? clang_getCursorResultType(cursor) : clang_getCursorType(cursor);
    enum CX_CXXAccessSpecifier access = clang_getCXXAccessSpecifier(cursor);
    *decl = (Decl){
        .kind = kind,
        .scope = scope_of(cursor),
        .name = parse_string(clang_getCursorSpelling(cursor)),
        .type = parse_type(parser->sources, type),
        .where = location_of(parser, cursor),
        .nodes = g_ptr_array_new(),
        .internal = clang_getCursorLinkage(cursor) != CXLinkage_External,
        .per_thread = clang_getCursorTLSKind(cursor) != CXTLS_None,
        .is_virtual = clang_CXXMethod_isVirtual(cursor),
        .const_method = clang_CXXMethod_isConst(cursor),
        .variadic = clang_Cursor_isVariadic(cursor),
        .hidden = access == CX_CXXPrivate || access == CX_CXXProtected,
        .bit_field = clang_Cursor_isBitField(cursor),
    };
    decl->per_thread |=
        kind == DECL_VARIABLE && decl->scope != SCOPE_LOCAL && g_hash_table_contains(parser->per_thread, decl->name);
    CXCursor owner = clang_getCursorSemanticParent(cursor);
    if (kind_of(owner) == NODE_RECORD) {
        const char *spelling = parse_string(clang_getTypeSpelling(clang_getCursorType(owner)));
        decl->owner = *spelling ? spelling : parse_string(clang_getCursorDisplayName(owner));
    }
    g_hash_table_insert(parser->sources->decls, g_steal_pointer(&key), decl);
    return decl;
}

static void declare(const Parser *parser, Node *node, CXCursor cursor)
{
    Decl *decl = node->decl = decl_of(parser, cursor);
    if (node->kind == NODE_VARIABLE) {
        node->attributed = clang_Cursor_hasAttrs(cursor);
        node->initialized = !clang_Cursor_isNull(clang_Cursor_getVarDeclInitializer(cursor));
        node->type = parse_type(parser->sources, clang_getCursorType(cursor));
    } else {
        node->type = decl->type;
    }
    g_ptr_array_add(decl->nodes, node);
    bool defines = clang_isCursorDefinition(cursor) ||
                   (node->kind == NODE_VARIABLE && clang_Cursor_hasVarDeclExternalStorage(cursor) != 1 && !decl->owner);
    if (!decl->node || (defines && !decl->defined)) {
        decl->node = node;
        decl->defined = defines;
        decl->type = node->type;
        decl->where = location_of(parser, cursor);
    }
}

static void describe_expression(const Parser *parser, Node *node, CXCursor cursor)
{
    node->type = parse_type(parser->sources, clang_getCursorType(cursor));
    if (node->kind == NODE_UNARY) {
        enum CXUnaryOperatorKind op = clang_getCursorUnaryOperatorKind(cursor);
        node->op = parse_string(clang_getUnaryOperatorKindSpelling(op));
        node->postfix = op == CXUnaryOperator_PostInc || op == CXUnaryOperator_PostDec;
    } else if (node->kind == NODE_BINARY || node->kind == NODE_ASSIGN) {
        node->op = parse_string(clang_getBinaryOperatorKindSpelling(clang_getCursorBinaryOperatorKind(cursor)));
    } else if (node->kind == NODE_NAME || node->kind == NODE_MEMBER || node->kind == NODE_CALL ||
               node->kind == NODE_CONSTRUCT) {
        CXCursor target = clang_getCursorReferenced(cursor);
        node->name =
            parse_string(clang_getCursorSpelling(*parse_string(clang_getCursorSpelling(cursor)) ? cursor : target));
        node->decl = decl_of(parser, target);
        if (node->kind == NODE_CALL && node->decl && node->decl->kind != DECL_FUNCTION)
            node->decl = NULL;
    }
}

static void evaluate(Node *node, CXCursor cursor)
{
    if (node->type->kind != TYPE_INTEGER || node->kind == NODE_CALL || node->kind == NODE_LIST)
        return;
    EACH (Node, child, node->children)
        if (!child->has_value && node->kind != NODE_SIZEOF)
            return;
    CXEvalResult result = clang_Cursor_Evaluate(cursor);
    if (!result)
        return;
    node->has_value = clang_EvalResult_getKind(result) == CXEval_Int;
    node->value = node->has_value ? clang_EvalResult_getAsLongLong(result) : 0;
    clang_EvalResult_dispose(result);
}

static bool is_conversion(const Node *node, CXCursor cursor)
{
    if (node->children->len != 1)
        return false;
    const Node *child = node_child(node, 0);
    bool same_text = child->span.begin == node->span.begin && child->span.end == node->span.end;
    return same_text &&
           (cursor.kind == CXCursor_UnexposedExpr || node->kind == NODE_CONSTRUCT ||
            (clang_isExpression(cursor.kind) && clang_getCursorReferenced(cursor).kind == CXCursor_ConversionFunction));
}

static enum CXChildVisitResult visit(CXCursor cursor, CXCursor parent_cursor G_GNUC_UNUSED, CXClientData data)
{
    const Visit *outer = data;
    Parser *parser = outer->parser;
    if (cursor.kind == CXCursor_LabelRef && outer->parent)
        outer->parent->name = parse_string(clang_getCursorSpelling(cursor));
    if (!clang_isDeclaration(cursor.kind) && !clang_isExpression(cursor.kind) && !clang_isStatement(cursor.kind))
        return CXChildVisit_Continue;
    Span span;
    SourceFile *file = span_of(parser, cursor, &span);
    Node *parent = outer->parent;
    if (!parent || (parent->kind == NODE_NAMESPACE && parent->file != file))
        parent = g_hash_table_contains(parser->macros, file) ? file->root : NULL;
    if (!file || !parent)
        return CXChildVisit_Continue;

    Node *node = parse_node_new(parser->sources, kind_of(cursor), file, span);
    node->parent = parent;
    node->in_macro = span.end > span.begin && macro_end(parser, file, span.begin) == span.end;
    if (clang_isExpression(cursor.kind))
        describe_expression(parser, node, cursor);
    else if (clang_isDeclaration(cursor.kind) || node->kind == NODE_LABEL)
        node->name = parse_string(clang_getCursorSpelling(cursor));
    if (node->kind == NODE_RECORD)
        node->type = parse_type(parser->sources, clang_getCursorType(cursor));
    if (node->kind == NODE_FUNCTION || node->kind == NODE_VARIABLE)
        declare(parser, node, cursor);
    if (node->kind == NODE_FUNCTION || node->kind == NODE_VARIABLE || node->kind == NODE_MEMBER)
        place_of(parser, clang_getCursorLocation(cursor), &node->anchor);
    if (clang_isStatement(cursor.kind) && macro_end(parser, file, span.begin))
        node->in_macro |= node_is_loop(node) || node->kind == NODE_IF || node->kind == NODE_BLOCK;

    if (parser->depth == DEEPEST_SYNTAX) {
        parser->too_deep = parser->too_deep.file ? parser->too_deep : node->where;
        node->kind = NODE_OTHER;
        g_ptr_array_add(parent->children, node);
        return CXChildVisit_Continue;
    }
    parser->depth++;
    clang_visitChildren(cursor, visit, &(Visit){parser, node});
    parser->depth--;
    if (is_conversion(node, cursor)) {
        bool converts = cursor.kind == CXCursor_UnexposedExpr && node->type->kind != TYPE_RECORD;
        bool copies_bytes = node->type->plain && node->type->canonical == node_child(node, 0)->type->canonical;
        bool calls = node->kind == NODE_CALL || (node->kind == NODE_CONSTRUCT && !copies_bytes);
        node = node_child(node, 0);
        node->converted |= converts;
        node->hides_call |= calls;
    } else {
        if (clang_isExpression(cursor.kind))
            evaluate(node, cursor);
        node = parse_shape(parser->sources, node);
    }
    node->parent = parent;
    g_ptr_array_add(parent->children, node);
    return CXChildVisit_Continue;
}

static char *first_error(const Parser *parser)
{
    if (parser->too_deep.file)
        return g_strdup_printf(
            "%s:%u: statements and expressions are nested more than %d deep, which is heddle's limit",
            parser->too_deep.file, parser->too_deep.line, DEEPEST_SYNTAX);
    char *text = NULL;
    for (unsigned i = 0; !text && i < clang_getNumDiagnostics(parser->translation); i++) {
        CXDiagnostic diagnostic = clang_getDiagnostic(parser->translation, i);
        CXFile handle;
        unsigned line;
        clang_getExpansionLocation(clang_getDiagnosticLocation(diagnostic), &handle, &line, NULL, NULL);
        // Complaints about flags have no place, and drop no statements.
        if (handle && clang_getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error)
            text = g_strdup_printf("%s:%u: %s", name_of(parser, handle), line,
                                   parse_string(clang_getDiagnosticSpelling(diagnostic)));
        clang_disposeDiagnostic(diagnostic);
    }
    return text;
}

// The array borrows the unit's arguments.
static GPtrArray *clang_arguments(Parser *parser)
{
    GPtrArray *arguments = g_ptr_array_new();
    parser->cxx = !g_str_has_suffix(parser->unit->file, ".c");
    for (char **argument = parser->unit->arguments; *argument; argument++) {
        bool follows_flag = argument > parser->unit->arguments && g_str_equal(argument[-1], "-x");
        if (g_regex_match_simple(follows_flag ? "^c(\\+\\+)?$" : "^-xc(\\+\\+)?$", *argument, 0, 0))
            parser->cxx = g_str_has_suffix(*argument, "++");
        parser->c89 |= g_regex_match_simple("^-(ansi|std=(c|gnu|iso9899:19)(89|90))$", *argument, 0, 0);
        if (g_regex_match_simple("^-fopenmp(=|$)", *argument, 0, 0))
            parser->openmp = true;
        else if (!g_str_has_prefix(*argument, "-W") && !g_str_has_prefix(*argument, "-fopenmp"))
            g_ptr_array_add(arguments, *argument);
    }
    parser->c89 &= !parser->cxx;
    // With -fopenmp itself, libclang hides the bodies of OpenMP statements.
    if (parser->openmp)
        g_ptr_array_add(arguments, "-D_OPENMP=201511");
    char *fixed[] = {"-Wno-everything", "-Xclang", "-working-directory", "-Xclang", parser->unit->directory};
    for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
        g_ptr_array_add(arguments, fixed[i]);
    return arguments;
}

static void find_directives(const Parser *parser)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, parser->files);
    for (gpointer file; g_hash_table_iter_next(&each, NULL, &file);)
        g_ptr_array_add(files, file);
    parse_directives(files, parser->per_thread);
}

void parse_unit(Sources *sources, Unit *unit)
{
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL), per_thread = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) macros = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    Parser parser = {.sources = sources, .unit = unit, .files = files, .macros = macros, .per_thread = per_thread};
    g_autoptr(GPtrArray) arguments = clang_arguments(&parser);
    unit->parsed = true;
    CXIndex index = clang_createIndex(0, 0);
    parser.translation =
        clang_parseTranslationUnit(index, unit->file, (const char *const *)arguments->pdata, (int)arguments->len, NULL,
                                   0, CXTranslationUnit_DetailedPreprocessingRecord);
    if (parser.translation) {
        CXCursor top = clang_getTranslationUnitCursor(parser.translation);
        clang_getInclusions(parser.translation, add_file, &parser);
        if (parser.openmp)
            find_directives(&parser);
        clang_visitChildren(top, note_names, &parser);
        clang_visitChildren(top, visit, &(Visit){&parser, NULL});
        GHashTableIter added;
        g_hash_table_iter_init(&added, macros);
        for (gpointer key; g_hash_table_iter_next(&added, &key, NULL);) {
            SourceFile *file = key;
            file->error = first_error(&parser);
            parse_style(file);
            parse_dormant(file);
        }
        clang_disposeTranslationUnit(parser.translation);
    }
    clang_disposeIndex(index);
}
