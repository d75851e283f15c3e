// The initializers of C++'s local statics, which run once, and make other threads wait.
#pragma once

#include "ir/footprint.h"

// The interned names of the guards of those that use no parameter or local variable. Inlining would hide that.
GPtrArray *statics_find_steady(const IrModule *module);
// Takes out the effects of each initializer that gives the same result whichever iteration runs it.
void statics_drop_initializers(Footprint *footprint);
