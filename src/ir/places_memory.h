// What places.c builds on: simple places, and the places of the pointers that memory holds.
#pragma once

#include "ir/places.h"

// Tells apart the unknown numbers of one site. Those of arguments follow.
enum { VARIANT_DRIFT, VARIANT_ELEMENT, VARIANT_ARGUMENT };

Place places_start(Walk *walk, Base *base);
// The start of the base that `site` points to, which is made from `model` if it is new.
Place places_based_at(Walk *walk, Site site, Base model);
Place places_opaque(Walk *walk, Site site);
// Anywhere in the same base.
Place places_drifted(Walk *walk, Site site, Place place);
Place places_moved(Walk *walk, Site site, Place place, const Poly *by);

GArray *places_none(void);
// Keeps each place once.
void places_add(GArray *places, Place place);
// A value that is kept for later no longer agrees with the counters that it was computed from.
void places_add_kept(Walk *walk, GArray *places, Site site, const GArray *more, bool drifts);

// Adds where the pointer that lies at `place` may point. `source` is the read of it.
void places_add_loaded(Walk *walk, GArray *places, Site load, Place place, Touch source);
// One of a container's own pointers, which lies `within` bytes into it.
Place places_container_pointer(Walk *walk, Site load, Place place, const Type *container, guint64 within, Touch source);
// Whether the base is the nodes of a map or a list, and no pointer in them leads elsewhere.
bool places_hold_only_links(const Base *base);
