#include "model/hazard.h"

Guard *guard_new(GuardKind kind)
{
    Guard *guard = g_new0(Guard, 1);
    guard->kind = kind;
    return guard;
}

Guard *guard_of_condition(char *condition)
{
    Guard *guard = guard_new(GUARD_CONDITION);
    guard->condition = condition;
    return guard;
}

Guard *guard_copy(const Guard *guard)
{
    Guard *copy = guard_new(guard->kind);
    copy->condition = g_strdup(guard->condition);
    copy->first = (GuardRange){g_strdup(guard->first.begin), g_strdup(guard->first.end)};
    copy->second = (GuardRange){g_strdup(guard->second.begin), g_strdup(guard->second.end)};
    copy->or_same = guard->or_same;
    copy->key = g_strdup(guard->key);
    copy->key_bytes = g_strdup(guard->key_bytes);
    return copy;
}

void guard_free(Guard *guard)
{
    if (!guard)
        return;
    g_free(guard->condition);
    g_free(guard->first.begin);
    g_free(guard->first.end);
    g_free(guard->second.begin);
    g_free(guard->second.end);
    g_free(guard->key);
    g_free(guard->key_bytes);
    g_free(guard);
}

char *guard_text(const Guard *guard)
{
    if (guard->kind == GUARD_CONDITION)
        return g_strdup(guard->condition);
    if (guard->kind == GUARD_APART)
        return g_strdup_printf("[%s, %s) does not overlap [%s, %s)%s", guard->first.begin, guard->first.end,
                               guard->second.begin, guard->second.end, guard->or_same ? ", or is the same" : "");
    if (guard->key_bytes)
        return g_strdup_printf("the %s bytes at %s are apart in every iteration", guard->key_bytes, guard->key);
    return g_strdup_printf("%s differs in every iteration", guard->key);
}

Hazard *hazard_copy(const Hazard *hazard, Storage *storage)
{
    Hazard *copy = g_new(Hazard, 1);
    *copy = (Hazard){.kind = hazard->kind,
                     .storage = storage,
                     .first = access_copy(hazard->first),
                     .second = hazard->second ? access_copy(hazard->second) : NULL,
                     .message = g_strdup(hazard->message),
                     .advice = g_strdup(hazard->advice),
                     .guard = hazard->guard ? guard_copy(hazard->guard) : NULL};
    return copy;
}

void hazard_free(Hazard *hazard)
{
    if (!hazard)
        return;
    access_free(hazard->first);
    access_free(hazard->second);
    g_free(hazard->message);
    g_free(hazard->advice);
    guard_free(hazard->guard);
    g_free(hazard);
}

const char *hazard_kind_name(HazardKind kind)
{
    static const char *const names[] = {"untried", "exit", "index", "overlap", "call", "packed"};
    return names[kind];
}
