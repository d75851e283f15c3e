// Pointers as places: a base and an offset.
#pragma once

#include "ir/library.h"
#include "ir/symbolic.h"

// The places (Place) that a pointer may have; none for a null pointer. Borrowed for this round.
const GArray *places_of(Walk *walk, Site site);
// Those that a library call touches through one argument, and in *size the bytes touched at each.
GArray *places_of_argument(Walk *walk, Site call, unsigned index, LibraryExtent extent, gint64 *size);
// Somewhere among the elements of the container that lies at `header`, which `source` reads.
Place places_elements(Walk *walk, Site site, Place header, const Type *container, Touch source);

// Notes what goes into local storage, so that loading it back gives the same.
void places_store(Walk *walk, Place place, Stored stored);
// The only value that is ever stored at a local place; a NULL value if there is none.
Site places_sole_stored(Place place, gint64 size);

Touch places_read_by(const Walk *walk, Site load);
// Whether the loop may write what `read` reads. If `writers` is given, it gets the Site of each such write.
bool places_clobbered(Walk *walk, Touch read, GArray *writers);
