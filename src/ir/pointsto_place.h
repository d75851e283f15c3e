// Sets of positions inside one object, and what address arithmetic does to them.
//
// A place holds offset + i * stride + j * repeats[0].step + k * repeats[1].step ..., where i is any integer and the
// other indices run from 0 up to their counts. So `mol[i].force[j].y` stays apart from `mol[i].pos` and from
// `mol[i].force[j].x`. A pointer into an array that is a member of a struct also remembers that member as its "home",
// which arithmetic with an unknown index does not leave.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Beyond any real offset or length.
#define PLACE_ENDLESS (G_GINT64_CONSTANT(1) << 46)
enum { PLACE_MAX_DEPTH = 3 };

typedef struct {
    gint64 step, count;
} Repeat;

// It has no padding and unused fields are zero, so places can be compared as bytes. All zeros is an object's start.
typedef struct {
    gint64 offset;
    gint64 stride; // or 0
    gint64 depth;
    Repeat repeats[PLACE_MAX_DEPTH]; // outermost first
    struct {
        gint64 size;   // 0 if there is no home
        gint64 before; // from its start to `offset`
        gint64 depth;  // how many repeats lie outside it
    } home;
} Place;

#define PLACE_START ((Place){0})
#define PLACE_ANYWHERE ((Place){.stride = 1})

// An access of `bytes` bytes at each position; 0 bytes reach to the end of the home, or of the object.
typedef struct {
    Place place;
    gint64 bytes;
} Area;

// A member, or an array element with a constant index. A `home_size` other than 0 makes it the new home.
Place place_member(Place place, gint64 offset, gint64 home_size);
// Any element of an array that starts here.
Place place_element(Place place, gint64 step, gint64 count);
// Pointer arithmetic: by exactly `bytes`, by `bytes` any number of times, and by an unknown multiple of `step`.
Place place_shift(Place place, gint64 bytes);
Place place_walk(Place place, gint64 bytes);
Place place_slide(Place place, gint64 step);

bool place_is_start(const Place *place);
bool areas_overlap(const Area *a, const Area *b);
// Where the bytes of `cell` land when `source` is copied to `destination`.
Area area_copied(const Area *cell, const Area *source, Place destination);
// "+8/24[3x8]": offset, stride, and the count and step of each repeat.
void place_print(const Place *place, GString *out);
