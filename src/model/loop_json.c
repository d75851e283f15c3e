#include "model/loop_json.h"

#include "base/each.h"
#include "model/overview.h"

json_t *text_json(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *texts_json(const GPtrArray *texts)
{
    json_t *array = json_array();
    EACH (const char, text, texts)
        json_array_append_new(array, text_json(text));
    return array;
}

static json_t *names_json(GPtrArray *names)
{
    json_t *array = texts_json(names);
    g_ptr_array_unref(names);
    return array;
}

// An object that starts with the place's fields and goes on with those of `rest`, which it takes.
static json_t *placed(Location where, json_t *rest)
{
    json_t *object = json_pack("{s:o, s:I, s:I}", "file", text_json(where.file), "line", (json_int_t)where.line,
                               "column", (json_int_t)where.column);
    json_object_update_new(object, rest);
    return object;
}

json_t *location_json(Location where)
{
    return where.file ? placed(where, json_object()) : json_null();
}

static json_t *access_json(const Access *access)
{
    if (!access)
        return json_null();
    json_t *stack = json_array();
    for (guint i = 0; access->stack && i < access->stack->len; i++) {
        Frame frame = g_array_index(access->stack, Frame, i);
        json_array_append_new(stack, placed(frame.where, json_pack("{s:o}", "function", text_json(frame.function))));
    }
    return placed(access->where,
                  json_pack("{s:b, s:b, s:I, s:f, s:o}", "writes", access->writes, "ran", access->ran, "count",
                            (json_int_t)access->count, "density", access->density, "stack", stack));
}

static json_t *accesses_json(const GPtrArray *accesses)
{
    json_t *array = json_array();
    EACH (const Access, access, accesses)
        json_array_append_new(array, access_json(access));
    return array;
}

static json_t *storage_flags_json(const Storage *storage)
{
    const struct {
        bool set;
        const char *name;
    } flags[] = {
        {!storage->ran, "never_ran"},
        {storage->live_out, "live_out"},
        {storage->always_written, "always_written"},
        {storage->in_callee, "in_callee"},
        {storage->aliased, "aliased"},
        {storage->steers, "steers"},
        {storage->last_tie_wins, "last_tie_wins"},
    };
    json_t *array = json_array();
    for (gsize i = 0; i < G_N_ELEMENTS(flags); i++)
        if (flags[i].set)
            json_array_append_new(array, json_string(flags[i].name));
    return array;
}

static json_t *storage_name_json(const Storage *storage)
{
    return text_json(storage ? storage->name : NULL);
}

static json_t *storage_json(const Storage *storage)
{
    json_t *object =
        json_pack("{s:o, s:s, s:s?, s:s, s:o, s:f}", "name", text_json(storage->name), "role", role_name(storage->role),
                  "op", storage->op ? reduce_op_name(storage->op) : NULL, "evidence", evidence_name(storage->evidence),
                  "flags", storage_flags_json(storage), "density", storage_density(storage));
    const struct {
        const char *key, *text;
    } details[] = {{"step", storage->step},
                   {"constant", storage->constant},
                   {"extent", storage->extent},
                   {"leader", storage->leader ? storage->leader->name : NULL}};
    for (gsize i = 0; i < G_N_ELEMENTS(details); i++)
        if (details[i].text)
            json_object_set_new(object, details[i].key, text_json(details[i].text));
    json_object_set_new(object, "accesses", accesses_json(storage->accesses));
    return object;
}

static json_t *dependence_json(const Dependence *dependence)
{
    return json_pack("{s:s, s:o, s:o, s:o, s:I, s:I}", "kind", dependence_kind_name(dependence->kind), "variable",
                     storage_name_json(dependence->storage), "from", access_json(dependence->from), "to",
                     access_json(dependence->to), "count", (json_int_t)dependence->count, "distance",
                     (json_int_t)dependence->distance);
}

static json_t *hazard_json(const Hazard *hazard)
{
    g_autofree char *guard = hazard->guard ? guard_text(hazard->guard) : NULL;
    return json_pack("{s:s, s:o, s:o, s:o, s:o, s:o, s:o}", "kind", hazard_kind_name(hazard->kind), "variable",
                     storage_name_json(hazard->storage), "first", access_json(hazard->first), "second",
                     access_json(hazard->second), "message", text_json(hazard->message), "advice",
                     text_json(hazard->advice), "guard", text_json(guard));
}

static json_t *reason_json(const Reason *reason)
{
    return placed(reason->where, json_pack("{s:o, s:o, s:o, s:o}", "variable", text_json(reason->variable), "message",
                                           text_json(reason->message), "other", location_json(reason->other), "advice",
                                           text_json(reason->advice)));
}

static json_t *trips_json(const Loop *loop)
{
    return json_pack("{s:I, s:I, s:f, s:I, s:I}", "invocations", (json_int_t)loop->invocations, "iterations",
                     (json_int_t)loop->iterations, "mean", loop_mean_trips(loop), "fewest",
                     (json_int_t)loop->fewest_trips, "most", (json_int_t)loop->most_trips);
}

static void add_facts(json_t *object, const Loop *loop)
{
    json_t *storage = json_array(), *dependences = json_array(), *hazards = json_array();
    EACH (const Storage, piece, loop->storage)
        json_array_append_new(storage, storage_json(piece));
    EACH (const Dependence, dependence, loop->dependences)
        json_array_append_new(dependences, dependence_json(dependence));
    EACH (const Hazard, hazard, loop->hazards)
        json_array_append_new(hazards, hazard_json(hazard));
    json_object_update_new(object, json_pack("{s:b, s:b, s:b, s:o, s:o, s:o, s:o, s:o, s:o}", "traced", loop->traced,
                                             "counted", loop->counted, "uneven", loop->uneven, "inputs",
                                             names_json(loop_input_names(loop)), "outputs",
                                             names_json(loop_output_names(loop)), "storage", storage, "dependences",
                                             dependences, "hazards", hazards, "exits", accesses_json(loop->exits)));
}

json_t *loop_json(const Loop *loop)
{
    json_t *parents = json_array(), *reasons = json_array();
    EACH (const Loop, parent, loop->parents)
        json_array_append_new(parents, location_json(parent->where));
    EACH (const Reason, reason, loop->reasons)
        json_array_append_new(reasons, reason_json(reason));

    json_t *object = placed(loop->where, json_pack("{s:o, s:f, s:f, s:o, s:o}", "function", text_json(loop->function),
                                                   "share", loop->share, "seconds", loop->seconds, "trips",
                                                   trips_json(loop), "parents", parents));
    json_object_update_new(object,
                           json_pack("{s:b, s:s, s:s, s:s, s:s, s:o}", "analysed", loop->analysed, "pattern",
                                     pattern_name(loop->pattern), "static_pattern", pattern_name(loop->static_pattern),
                                     "dynamic_pattern", pattern_name(loop->dynamic_pattern), "evidence",
                                     evidence_name(loop->evidence), "reasons", reasons));
    json_object_set_new(object, "kind", json_string(loop->calls ? "calls" : "loop"));
    add_facts(object, loop);
    return object;
}
