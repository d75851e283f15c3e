#include "ir/pointsto_place.h"

#include <string.h>

static gint64 gcd(gint64 a, gint64 b)
{
    while (b) {
        gint64 rest = a % b;
        a = b;
        b = rest;
    }
    return ABS(a);
}

static gint64 modulo(gint64 value, gint64 modulus)
{
    return modulus ? (value % modulus + modulus) % modulus : value;
}

static bool divides(gint64 divisor, gint64 value)
{
    return modulo(value, divisor) == 0;
}

static gint64 steps_within(gint64 length, gint64 step)
{
    return MAX((length + step - 1) / step, 1);
}

// From the lowest position to the highest, the stride aside.
static gint64 span(const Place *place)
{
    gint64 total = 0;
    for (gint64 i = 0; i < place->depth; i++)
        total += place->repeats[i].step * (place->repeats[i].count - 1);
    return total;
}

static void forget_home(Place *place)
{
    memset(&place->home, 0, sizeof place->home);
}

// Drops the repeats from `depth` on, and returns the greatest common divisor of their steps.
static gint64 drop_repeats(Place *place, gint64 depth)
{
    gint64 step = 0;
    while (place->depth > depth) {
        step = gcd(step, place->repeats[--place->depth].step);
        place->repeats[place->depth] = (Repeat){0};
    }
    return step;
}

static Place settled(Place place)
{
    if (place.stride == 1 || ABS(place.offset) >= PLACE_ENDLESS)
        return PLACE_ANYWHERE;
    place.offset = modulo(place.offset, place.stride);
    return place;
}

static Place add_repeat(Place place, gint64 step, gint64 count)
{
    count = MIN(count, steps_within(PLACE_ENDLESS, step));
    if (place.depth == PLACE_MAX_DEPTH) {
        Repeat last = place.repeats[--place.depth];
        gint64 reach = MIN(last.step * (last.count - 1) + step * (count - 1), PLACE_ENDLESS);
        step = gcd(step, last.step);
        count = reach / step + 1;
        if (place.home.depth > place.depth)
            forget_home(&place);
    }
    place.repeats[place.depth++] = (Repeat){step, count};
    return place;
}

static void move_by(Place *place, gint64 bytes)
{
    place->offset += bytes;
    place->home.before += bytes;
    if (!place->home.size || place->home.before < 0 || place->home.before > place->home.size)
        forget_home(place);
}

Place place_member(Place place, gint64 offset, gint64 home_size)
{
    move_by(&place, offset);
    if (home_size) {
        place.home.size = home_size;
        place.home.before = 0;
        place.home.depth = place.depth;
    }
    return settled(place);
}

Place place_element(Place place, gint64 step, gint64 count)
{
    if (!step || (place.stride && !place.home.size && divides(place.stride, step)))
        return place;
    return add_repeat(place, step, count);
}

// All positions of the home that agree with the place moved by `bytes`, modulo `step` and its own inner steps. The
// repeat is kept even if its count is 1: it records that the pointer may also be one past the end.
static Place spread_over_home(Place place, gint64 step, gint64 bytes)
{
    step = gcd(step, drop_repeats(&place, place.home.depth));
    gint64 before = modulo(place.home.before + bytes, step);
    place.offset += before - place.home.before;
    place.home.before = before;
    return settled(add_repeat(place, step, steps_within(place.home.size - before, step)));
}

static Place spread_over_object(Place place, gint64 step)
{
    forget_home(&place);
    place.stride = gcd(gcd(place.stride, step), drop_repeats(&place, 0));
    return settled(place);
}

static bool varies_in_home(const Place *place)
{
    return place->home.size && place->depth > place->home.depth;
}

Place place_shift(Place place, gint64 bytes)
{
    if (varies_in_home(&place) && ABS(bytes) <= place.home.size)
        return spread_over_home(place, 0, bytes);
    // Going back may start from one past the end of an array, which its repeat leaves out.
    bool stays_home = place.home.size && !varies_in_home(&place) && place.home.before + bytes >= 0;
    if (bytes < 0 && place.depth && !stays_home)
        place = spread_over_object(place, 0);
    move_by(&place, bytes);
    return settled(place);
}

Place place_walk(Place place, gint64 bytes)
{
    gint64 after = varies_in_home(&place) ? ABS(bytes) : place.home.before + bytes;
    if (after < 0 || after > place.home.size)
        forget_home(&place);
    return place_slide(place, ABS(bytes));
}

Place place_slide(Place place, gint64 step)
{
    if (!step)
        return place;
    return place.home.size ? spread_over_home(place, step, 0) : spread_over_object(place, step);
}

bool place_is_start(const Place *place)
{
    return !place->offset && !place->stride && !place->depth;
}

// The same bytes, with a length that is not 0.
static Area measured(Area area)
{
    Place *place = &area.place;
    if (area.bytes)
        return area;
    area.bytes = place->home.size - place->home.before;
    if (area.bytes > 0)
        drop_repeats(place, place->home.depth);
    else
        area.bytes = PLACE_ENDLESS;
    return area;
}

static gint64 width(const Area *area)
{
    return span(&area->place) + area->bytes;
}

// Without the stride and the repeats that make no difference modulo `modulus`.
static Area reduced(const Area *area, gint64 modulus)
{
    Area result = {.place.offset = area->place.offset, .bytes = area->bytes};
    for (gint64 i = 0; i < area->place.depth; i++)
        if (!divides(modulus, area->place.repeats[i].step))
            result.place.repeats[result.place.depth++] = area->place.repeats[i];
    return result;
}

static bool apart(const Area *a, const Area *b);

// Folds both areas into one period, where `b` can meet `a` from either side. The modulus divides some step, so the
// recursion ends.
static bool apart_modulo(const Area *a, const Area *b, gint64 modulus)
{
    if (!modulus || !divides(modulus, a->place.stride) || !divides(modulus, b->place.stride))
        return false;
    Area left = reduced(a, modulus), right = reduced(b, modulus);
    if (width(&left) > modulus || width(&right) > modulus)
        return false;
    right.place.offset = left.place.offset + modulo(right.place.offset - left.place.offset, modulus);
    if (!apart(&left, &right))
        return false;
    right.place.offset -= modulus;
    return apart(&left, &right);
}

// The stride for 0, and then the step of each repeat.
static gint64 period(const Place *place, gint64 index)
{
    return index ? place->repeats[index - 1].step : place->stride;
}

static bool apart(const Area *a, const Area *b)
{
    const Place *p = &a->place, *q = &b->place;
    if (!p->stride && !q->stride && (p->offset + width(a) <= q->offset || q->offset + width(b) <= p->offset))
        return true;
    for (gint64 i = 0; i <= p->depth; i++)
        for (gint64 j = 0; j <= q->depth; j++)
            if (apart_modulo(a, b, gcd(period(p, i), period(q, j))))
                return true;
    return false;
}

bool areas_overlap(const Area *a, const Area *b)
{
    Area left = measured(*a), right = measured(*b);
    return !apart(&left, &right);
}

// The positions of `cell` as seen from the start of `source`, if they keep a regular pattern within the copy.
static bool relative_area(const Area *cell, const Area *source, Area *result)
{
    Place from = source->place;
    gint64 modulus = gcd(gcd(cell->place.stride, from.stride), drop_repeats(&from, 0));
    for (gint64 folded = 0; folded <= cell->place.depth; folded++) {
        modulus = gcd(modulus, period(&cell->place, folded));
        Area rest = reduced(cell, modulus);
        gint64 first = modulo(cell->place.offset - from.offset, modulus);
        if (first < 0 || first + width(&rest) > (modulus ? MIN(modulus, source->bytes) : source->bytes))
            continue;
        *result = (Area){.place.offset = first, .bytes = cell->bytes};
        if (modulus && source->bytes - first > modulus)
            result->place = add_repeat(result->place, modulus, steps_within(source->bytes - first, modulus));
        for (gint64 i = 0; i < rest.place.depth; i++)
            result->place = add_repeat(result->place, rest.place.repeats[i].step, rest.place.repeats[i].count);
        return true;
    }
    return false;
}

Area area_copied(const Area *cell, const Area *source, Place destination)
{
    Area whole = {source->place, source->bytes ? source->bytes : PLACE_ENDLESS}, relative;
    if (!cell->bytes || !relative_area(cell, &whole, &relative))
        return (Area){destination, source->bytes};
    forget_home(&destination);
    destination = place_member(destination, relative.place.offset, 0);
    for (gint64 i = 0; i < relative.place.depth; i++)
        destination = place_element(destination, relative.place.repeats[i].step, relative.place.repeats[i].count);
    return (Area){destination, relative.bytes};
}

void place_print(const Place *place, GString *out)
{
    if (place->offset)
        g_string_append_printf(out, "%+" G_GINT64_FORMAT, place->offset);
    if (place->stride)
        g_string_append_printf(out, "/%" G_GINT64_FORMAT, place->stride);
    for (gint64 i = 0; i < place->depth; i++) {
        Repeat repeat = place->repeats[i];
        g_string_append_c(out, '[');
        if (repeat.step * repeat.count < PLACE_ENDLESS / 2)
            g_string_append_printf(out, "%" G_GINT64_FORMAT, repeat.count);
        g_string_append_printf(out, "x%" G_GINT64_FORMAT "]", repeat.step);
    }
}
