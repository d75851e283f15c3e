#include "moves/queue_code.h"

#include "base/each.h"
#include "moves/counter.h"
#include "moves/queue_draws.h"
#include "moves/queue_errands.h"

// Long chunks keep threads off each other's cache lines; this many for each thread keep the end of a strip even.
#define CHUNK_SECONDS 2e-3
#define CHUNKS_PER_THREAD 32

static const char VERSION[] =
    "// The loop runs in strips: what must keep its order does so, around the parallel work.\n"
    "enum { ${strip} = ${length} };\n"
    "struct ${type} {\n"
    "\t${fields}\n"
    "};\n"
    "${tag}${type} *${queue} = ${initial};\n"
    "${declarations}\n"
    "${setup}\n"
    "if (${queue}) {\n"
    "\tint ${count} = ${strip}, ${slot}${stopped};\n"
    "\t${locals}\n"
    "\t${prepare}\n"
    "\t${strips} {\n"
    "\t\t${stages}\n"
    "\t}\n"
    "\t${release}\n"
    "} else {\n"
    "\t${otherwise}\n"
    "}\n"
    "${cleanup}\n";

static const char GUARDED[] = "// The stages below are right only under this condition.\n"
                              "if (${condition}) {\n"
                              "\t${allocate}\n"
                              "}\n";

static const char BUFFERED[] = "${each} = ${number};\n"
                               "${draws} = (${type} *)calloc(${each} + 1, ${strip} * sizeof *${draws});\n"
                               "if (${draws} && !(${queue} = ${allocation}))\n"
                               "\tfree(${draws});\n";

static const char FIRST_STAGE[] = "for (${count} = 0; ${count} < ${strip}${condition}; ${advance}${count}++) {\n"
                                  "\t${body}\n"
                                  "}\n";

static const char OVERLAPPED[] = "${parallel}\n"
                                 "#pragma omp ordered\n"
                                 "${sequential}\n";

// What all versions of one loop share.
typedef struct {
    const Site *site;
    const LoopPlan *plan;
    Rewrite *rewrite;
    unsigned strip;
    bool hoisted; // the header's init statement stands above everything
    QueueNames names;
} Job;

typedef struct {
    Job *job;
    Writer writer;
    Site stage_site;    // the storage moves see a loop with no header of its own
    Region *guard;      // for the premises
    GPtrArray *regions; // Region: one for each parallel stage
} Version;

static bool has_buffer(const Flow *flow)
{
    EACH (Piece, piece, flow->pieces)
        if (errands_need_buffer(piece))
            return true;
    return false;
}

static bool holds_objects(const Flow *flow)
{
    EACH (Datum, datum, flow->data)
        if (datum->queued && datum->type && !datum->type->plain && !datum->type->reference)
            return true;
    EACH (Piece, piece, flow->pieces)
        EACH (Errand, errand, piece->errands)
            if (errand->kind == ERRAND_INSERT && piece_assists(piece))
                return true;
    return false;
}

static bool may_stop(const Flow *flow)
{
    return flow_has(flow, PIECE_LEAVE) || flow->site->statement->kind == NODE_DO;
}

static char *write_fields(const Writer *writer)
{
    const Flow *flow = writer->flow;
    GString *code = g_string_new(NULL);
    EACH (Datum, datum, flow->data) {
        if (!datum->queued)
            continue;
        const Type *type = datum->type;
        g_autofree char *name = g_strconcat(type && type->reference ? "*" : "", datum->field, NULL);
        g_autofree char *field =
            type ? queue_declare(type, name) : g_strconcat(flow->site->file->cxx ? "bool " : "int ", name, NULL);
        bool constant = type && type->reference && type->constant && type->kind != TYPE_POINTER;
        g_string_append_printf(code, "%s%s;\n", constant ? "const " : "", field);
    }
    g_autofree char *more = errands_fields(writer);
    return g_string_free(g_string_append(code, more), false);
}

static char *slot_loop(const QueueNames *names, const char *limit, const char *body)
{
    return code_fill(*body ? "for (${slot} = 0; ${slot} < ${limit}; ${slot}++) {\n\t${body}\n}\n" : "", "slot",
                     names->slot, "limit", limit, "body", body, NULL);
}

static char *prepare_slots(Writer *writer)
{
    g_autofree char *slot = g_strdup_printf("%s[%s]", writer->names->queue, writer->names->slot);
    writer->slot = g_intern_string(slot);
    g_autofree char *errands = errands_prepare_slot(writer);
    g_autoptr(GString) code = g_string_new(errands);
    EACH (Datum, datum, writer->flow->data)
        if (datum->queued && datum->seeded) {
            g_autofree char *member = g_strconcat(slot, ".", datum->field, NULL);
            g_autofree char *copy = writer_copy(writer, datum->type, member, datum->name);
            g_string_append(code, copy);
        }
    return slot_loop(writer->names, writer->names->strip, code->str);
}

static char *write_first_stage(Writer *writer)
{
    const Flow *flow = writer->flow;
    const QueueNames *names = writer->names;
    g_autoptr(Edits) edits = edits_new();
    writer_begin(writer, 0, edits);
    g_autofree char *body = writer_body(writer);
    g_autofree char *test = flow->condition ? writer_quote(writer, g_ptr_array_index(flow->pieces, 0)) : NULL;
    g_autofree char *step = flow->advance ? writer_quote(writer, flow->pieces->pdata[flow->pieces->len - 1]) : NULL;
    g_autofree char *condition = NULL, *advance = NULL;
    if (flow->site->statement->kind == NODE_RANGE_FOR) {
        condition = g_strdup_printf(" && %s != %s_end", names->next, names->next);
        advance = g_strdup_printf("++%s, ", names->next);
    } else if (flow->site->statement->kind == NODE_DO) {
        condition = g_strdup_printf(" && !%s", names->stopped);
        advance = g_strdup_printf("%s = !(%s), ", names->stopped, step);
    } else {
        const Node *node = flow->condition;
        bool loose = test && (node->in_macro || node->kind == NODE_ASSIGN || node->kind == NODE_CONDITIONAL ||
                              name_among(node->op, "|| ,"));
        condition = test ? g_strdup_printf(loose ? " && (%s)" : " && %s", test) : NULL;
        advance = step ? g_strconcat(step, ", ", NULL) : NULL;
    }
    return code_fill(FIRST_STAGE, "count", names->count, "strip", names->strip, "condition", condition, "advance",
                     advance, "body", body, NULL);
}

static bool stage_uses(const Flow *flow, guint stage, const Datum *datum)
{
    return datum_touched_in(datum, stage) || (queue_overlaps(flow, stage) && datum_touched_in(datum, stage + 1));
}

static void add_private_clauses(const Flow *flow, guint stage, Region *region)
{
    const Node *loop = flow->site->statement;
    EACH (Datum, datum, flow->data) {
        if (datum->kind != DATUM_LOCAL || !datum->variable || datum->original || datum->in_place)
            continue;
        bool outside = !decl_inside(datum->variable, loop) || (flow->init && decl_inside(datum->variable, flow->init));
        if (outside && stage_uses(flow, stage, datum))
            region_clause(region, datum->seeded ? "firstprivate" : "private", datum->name);
    }
}

// The steps of the plan that answer storage of this stage.
static LoopPlan *plan_for_stage(const Flow *flow, guint stage, const LoopPlan *whole)
{
    LoopPlan *plan = loop_plan_new(whole->where);
    loop_plan_add(plan, loop_plan_step(whole, 0));
    for (guint i = 1; i < whole->steps->len; i++)
        EACH (Datum, datum, flow->data)
            if (datum->kind == DATUM_PRIVATE && datum->name == loop_plan_step(whole, i).subject &&
                datum_touched_in(datum, stage))
                loop_plan_add(plan, loop_plan_step(whole, i));
    return plan;
}

static char *schedule_for(const Version *version, guint stage)
{
    const Site *site = version->job->site;
    if (site->context->runtime_schedule)
        return g_strdup("runtime");
    double share = flow_stage_share(version->writer.flow, stage), threads = MAX(site->context->threads, 1);
    double balanced = MIN(version->job->strip, site_trips(site)) / (CHUNKS_PER_THREAD * threads);
    unsigned chunk = 1;
    while (!queue_overlaps(version->writer.flow, stage) && 2 * chunk <= balanced &&
           chunk * share * site_iteration_seconds(site) < CHUNK_SECONDS)
        chunk *= 2;
    return chunk > 1 ? g_strdup_printf("dynamic, %u", chunk) : g_strdup("dynamic");
}

static void open_regions(Version *version)
{
    const Flow *flow = version->writer.flow;
    for (guint stage = 1; stage < flow->stages; stage += 2) {
        Region *region = region_new(&version->stage_site, version->job->rewrite);
        g_autoptr(LoopPlan) plan = plan_for_stage(flow, stage, version->job->plan);
        region_emit(region, plan);
        region->plan = NULL;
        region->schedule = schedule_for(version, stage);
        add_private_clauses(flow, stage, region);
        g_ptr_array_add(version->regions, region);
    }
}

// In `do { } while (0)`, a `continue` ends only this stage.
static char *write_part_of_iteration(Writer *writer, guint stage, Edits *edits)
{
    writer_begin(writer, stage, edits);
    g_autofree char *body = writer_body(writer);
    return code_fill(code_mentions(body, "continue") ? "do {\n\t${body}\n} while (0);\n" : "{\n\t${body}\n}\n", "body",
                     body, NULL);
}

// It belongs on the last directive above the loop's header, whether that is `parallel for` or `for`.
static void add_ordered_clause(char **loop, const char *header)
{
    GString *code = g_string_new(*loop);
    const char *schedule = g_strrstr_len(*loop, strstr(*loop, header) - *loop, "schedule(");
    g_string_insert(code, schedule - *loop, "ordered ");
    g_free(*loop);
    *loop = g_string_free(code, false);
}

static char *write_parallel_stage(Version *version, guint stage)
{
    Writer *writer = &version->writer;
    const QueueNames *names = writer->names;
    Region *region = g_ptr_array_index(version->regions, stage / 2);
    g_autofree char *body = NULL;
    if (queue_overlaps(writer->flow, stage)) {
        g_autofree char *parallel = write_part_of_iteration(writer, stage, region->body);
        g_autofree char *sequential = write_part_of_iteration(writer, stage + 1, region->body);
        g_autofree char *in_turn = errands_in_turn(writer, sequential);
        body = code_fill(OVERLAPPED, "parallel", parallel, "sequential", in_turn, NULL);
    } else {
        writer_begin(writer, stage, region->body);
        body = writer_body(writer);
    }
    g_autofree char *header =
        g_strdup_printf("for (%s = 0; %s < %s; %s++)", names->slot, names->slot, names->count, names->slot);
    g_autofree char *comments = region_comments(region), *loop = region_loop(region, header, body);
    if (queue_overlaps(writer->flow, stage))
        add_ordered_clause(&loop, header);
    bool declares = region->declarations[PART_BEFORE]->len || region->declarations[PART_AFTER]->len;
    return code_fill(declares ? "${comments}\n{\n\t${loop}\n}\n" : "${comments}\n${loop}\n", "comments", comments,
                     "loop", loop, NULL);
}

static char *write_sequential_stage(Writer *writer, guint stage)
{
    g_autoptr(Edits) edits = edits_new();
    writer_begin(writer, stage, edits);
    g_autofree char *body = writer_body(writer);
    return slot_loop(writer->names, writer->names->count, body);
}

static char *write_stages(Version *version)
{
    const Flow *flow = version->writer.flow;
    g_autofree char *first = write_first_stage(&version->writer);
    GString *code = g_string_new(first);
    for (guint stage = 1; stage < flow->stages; stage += queue_overlaps(flow, stage) ? 2 : 1) {
        g_autofree char *loop = stage_is_parallel(stage) ? write_parallel_stage(version, stage)
                                                         : write_sequential_stage(&version->writer, stage);
        g_string_append(code, loop);
    }
    return g_string_free(code, false);
}

static char *init_text(const Flow *flow)
{
    char *text = g_strchomp(code_quote(flow->init->file, flow->init->span, NULL));
    if (g_str_has_suffix(text, ";"))
        text[strlen(text) - 1] = '\0';
    return text;
}

static char *write_strip_header(const Version *version)
{
    const Flow *flow = version->writer.flow;
    const QueueNames *names = version->writer.names;
    g_autofree char *init = flow->init && !version->job->hoisted ? init_text(flow) : NULL;
    g_autofree char *going = may_stop(flow) ? g_strconcat(" && !", names->stopped, NULL) : NULL;
    return code_fill(init ? "for (${init}; ${count} == ${strip}${going};)" : "while (${count} == ${strip}${going})",
                     "init", init, "count", names->count, "strip", names->strip, "going", going, NULL);
}

static char *write_locals(const Writer *writer)
{
    const Flow *flow = writer->flow;
    const QueueNames *names = writer->names;
    GString *code = g_string_new(NULL);
    if (flow_has_assistant(flow, PIECE_DRAW))
        g_string_append_printf(code, "%s *%s;\n", draws_type(flow), names->draw);
    EACH (Piece, piece, flow->pieces)
        if (piece->kind == PIECE_SEED && piece_assists(piece) && !strstr(code->str, names->seeds) &&
            !errand_seeds_library(piece->errands->pdata[0]))
            g_string_append_printf(code, "unsigned long long %s = 0;\n", names->seeds);
    if (flow->site->statement->kind == NODE_RANGE_FOR) {
        g_autofree char *range = node_text(node_child(flow->site->statement, 1));
        g_autofree char *iterators = code_fill("auto &&${next}_range = ${range};\n"
                                               "auto ${next} = std::begin(${next}_range);\n"
                                               "auto ${next}_end = std::end(${next}_range);\n",
                                               "next", names->next, "range", range, NULL);
        edits_include(writer->rewrite->edits, flow->site->statement, "<iterator>");
        g_string_append(code, iterators);
    }
    return g_string_free(code, false);
}

// One part of the guard's region and of each stage's.
static char *all_parts(const Version *version, Part part, bool declarations)
{
    GString *code = g_string_new(NULL);
    for (guint i = 0; i <= version->regions->len; i++) {
        const Region *region = i ? g_ptr_array_index(version->regions, i - 1) : version->guard;
        g_string_append(code, (declarations ? region->declarations : region->statements)[part]->str);
    }
    return g_string_free(code, false);
}

static char *premise_text(const Flow *flow)
{
    const Node *flag = flow->premises.flag;
    g_autofree char *test = node_operand_text(node_child(flag, 0));
    return g_strconcat(flow->premises.skipped == node_child(flag, 1) ? "!" : "", test, NULL);
}

static void require_premises(Version *version)
{
    const Flow *flow = version->writer.flow;
    Region *guard = version->guard;
    if (queue_checks_entry(flow)) {
        g_autofree char *entered = node_text(flow->condition);
        region_require(guard, entered);
        version->job->hoisted |= flow->init != NULL;
    }
    if (flow->premises.guarded) {
        // The guards speak of what the init statement sets.
        const LoopHeader *header = flow->counted->header;
        if (header && header->kind != HEADER_RANGE && !header_is_simple(header))
            counter_hoist_init(guard);
        region_guard(guard);
    }
    version->job->hoisted |= guard->init != NULL;
    if (flow->premises.flag) {
        g_autofree char *setting = premise_text(flow);
        region_require(guard, setting);
    }
    EACH (Region, region, version->regions)
        EACH (char, condition, region->conditions)
            region_require(guard, condition);
}

static char *allocation_of(const Writer *writer)
{
    const Site *site = writer->flow->site;
    const QueueNames *names = writer->names;
    edits_include(writer->rewrite->edits, site->statement,
                  site->file->cxx && holds_objects(writer->flow) ? "<new>" : "<stdlib.h>");
    const char *template = !site->file->cxx              ? "malloc(${strip} * sizeof *${queue})"
                           : holds_objects(writer->flow) ? "new (std::nothrow) ${type}[${strip}]"
                                                         : "(${type} *)malloc(${strip} * sizeof *${queue})";
    return code_fill(template, "strip", names->strip, "queue", names->queue, "type", names->type, NULL);
}

static char *write_allocation(const Writer *writer, const char *allocation)
{
    const QueueNames *names = writer->names;
    if (!has_buffer(writer->flow))
        return g_strdup_printf("%s = %s;\n", names->queue, allocation);
    g_autoptr(GString) number = g_string_new(NULL);
    EACH (Piece, piece, writer->flow->pieces)
        if (errands_need_buffer(piece))
            g_string_append_printf(number, "%s%s", number->len ? " + " : "", piece->draws);
    edits_include(writer->rewrite->edits, writer->flow->site->statement, "<stdlib.h>");
    return code_fill(BUFFERED, "each", names->each, "number", number->str, "draws", names->draws, "type",
                     draws_type(writer->flow), "strip", names->strip, "queue", names->queue, "allocation", allocation,
                     NULL);
}

static char *write_release(const Writer *writer)
{
    const QueueNames *names = writer->names;
    g_autofree char *draws = has_buffer(writer->flow) ? g_strdup_printf("free(%s);\n", names->draws) : g_strdup("");
    return g_strdup_printf(holds_objects(writer->flow) ? "%sdelete[] %s;\n" : "%sfree(%s);\n", draws, names->queue);
}

static char *write_original(const Job *job, const Flow *flow)
{
    g_autoptr(Edits) edits = edits_new();
    if (job->hoisted && flow->init) {
        g_autofree char *init = source_text(job->site->file, flow->init->span);
        edits_replace(edits, job->site->file, flow->init->span, g_str_has_suffix(init, ";") ? ";" : "");
    }
    g_autofree char *loop = code_quote_statement(job->site->statement, edits);
    return g_strconcat(loop, "\n", NULL);
}

static void choose_names(Job *job, Region *region)
{
    QueueNames *names = &job->names;
    names->strip = region_name(region, "STRIP");
    names->type = region_name(region, job->site->file->cxx ? "Slot" : "queue_slot");
    names->queue = region_name(region, "queue");
    if (names->count)
        return;
    names->count = region_name(region, "filled");
    names->slot = region_name(region, "slot");
    names->stopped = region_name(region, "stopped");
    names->next = region_name(region, "cursor");
    names->draw = region_name(region, "next_draw");
    names->draws = region_name(region, "draw_buffer");
    names->each = region_name(region, "draws_per_slot");
    names->seeds = region_name(region, "seed_sequence");
}

// Fills in `initial`, `declarations` and `setup` of the VERSION template.
static void write_opening(const Version *version, char **initial, char **declarations, char **setup)
{
    const Writer *writer = &version->writer;
    const QueueNames *names = writer->names;
    g_autofree char *allocation = allocation_of(writer), *condition = region_condition(version->guard);
    g_autofree char *declared = all_parts(version, PART_SETUP, true), *before = all_parts(version, PART_SETUP, false);
    bool at_once = !condition && !has_buffer(writer->flow);
    g_autofree char *buffer =
        has_buffer(writer->flow)
            ? g_strdup_printf("%s *%s = NULL;\nsize_t %s = 0;\n", draws_type(writer->flow), names->draws, names->each)
            : g_strdup("");
    g_autofree char *allocate = at_once ? g_strdup("") : write_allocation(writer, allocation);
    g_autofree char *guarded =
        code_fill(condition ? GUARDED : "${allocate}\n", "condition", condition, "allocate", allocate, NULL);
    *initial = g_strdup(at_once ? allocation : "NULL");
    *declarations = g_strconcat(buffer, declared, NULL);
    *setup = g_strconcat(before, guarded, NULL);
}

static char *write_version(Job *job, const Flow *flow, const Flow *next)
{
    g_autoptr(Region) guard = region_new(job->site, job->rewrite);
    g_autoptr(GPtrArray) regions = g_ptr_array_new_with_free_func((GDestroyNotify)region_free);
    Version version = {job, {.flow = flow, .rewrite = job->rewrite, .names = &job->names}, *flow->site, guard, regions};
    Writer *writer = &version.writer;
    choose_names(job, guard);
    errands_prepare(writer);
    open_regions(&version);
    require_premises(&version);

    g_autofree char *initial = NULL, *declarations = NULL, *setup = NULL;
    write_opening(&version, &initial, &declarations, &setup);
    g_autofree char *release = write_release(writer), *cleanup = all_parts(&version, PART_CLEANUP, false);
    g_autofree char *leaving = g_strconcat(release, cleanup, NULL);
    writer->release = leaving;
    g_autofree char *fields = write_fields(writer), *locals = write_locals(writer), *prepare = prepare_slots(writer);
    g_autofree char *strips = write_strip_header(&version), *stages = write_stages(&version);
    const QueueNames names = job->names;
    g_autofree char *otherwise = next ? write_version(job, next, NULL) : write_original(job, flow);
    g_autofree char *length = g_strdup_printf("%u", job->strip);
    g_autofree char *stopped = may_stop(flow) ? g_strdup_printf(", %s = 0", names.stopped) : NULL;
    return code_fill(VERSION, "strip", names.strip, "length", length, "type", names.type, "fields", fields, "tag",
                     job->site->file->cxx ? "" : "struct ", "queue", names.queue, "initial", initial, "declarations",
                     declarations, "setup", setup, "count", names.count, "slot", names.slot, "stopped", stopped,
                     "locals", locals, "prepare", prepare, "strips", strips, "stages", stages, "release", release,
                     "otherwise", otherwise, "cleanup", cleanup, NULL);
}

void queue_write(const Flow *first, const Flow *second, const LoopPlan *plan, unsigned strip, Rewrite *rewrite)
{
    Job job = {.site = first->counted, .plan = plan, .rewrite = rewrite, .strip = strip};
    g_autofree char *versions = write_version(&job, first, second);
    g_autofree char *init = job.hoisted && first->init ? init_text(first) : NULL;
    const char *template = !init                 ? "${versions}\n"
                           : job.site->file->c89 ? "${init};\n{\n\t${versions}\n}\n"
                                                 : "{\n\t${init};\n\t${versions}\n}\n";
    g_autofree char *code = code_fill(template, "init", init, "versions", versions, NULL);
    code_replace(rewrite->edits, job.site->statement, code, true);
}
