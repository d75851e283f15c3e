#include "ir/encounter.h"

#include "ir/places.h"

bool encounter_by_headers(Walk *walk, Side a, Side b)
{
    return conflict_headers_own(walk, a, b) && !places_clobbered(walk, a.place.base->source, NULL) &&
           !places_clobbered(walk, b.place.base->source, NULL);
}

bool encounter_ruled_out(Walk *walk, Side a, Side b)
{
    return conflict_ruled_out(walk, a, b) ||
           (encounter_by_headers(walk, a, b) && encounter_ruled_out(walk, side_header(a), side_header(b)));
}

Encounter *encounter_new(Walk *walk, Side a, Side b)
{
    Meeting *meeting = meeting_new(walk, side_subscript(a), side_subscript(b));
    Encounter *encounter = g_new(Encounter, 1);
    *encounter = (Encounter){meeting, g_ptr_array_new()};
    // `rows[i][j]` meets another element only in the same row.
    while (encounter_by_headers(walk, a, b)) {
        a = side_header(a);
        b = side_header(b);
        if (!conflict_bases_align(walk, a, b))
            continue;
        g_autoptr(Meeting) headers = meeting_new(walk, side_subscript(a), side_subscript(b));
        meeting->never |= headers->never;
        if (!headers->exact || !headers->equation)
            continue;
        g_ptr_array_add(encounter->zeros, (void *)headers->equation);
        known_add(meeting->known, a.place.offset, a.facts, false);
        known_add(meeting->known, b.place.offset, b.facts, true);
    }
    return encounter;
}

void encounter_free(Encounter *encounter)
{
    meeting_free(encounter->meeting);
    g_ptr_array_unref(encounter->zeros);
    g_free(encounter);
}
