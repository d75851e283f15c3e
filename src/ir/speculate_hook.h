// The original loop's side of speculation: what it shares with the runtime, and the call that hands over to it.
#pragma once

#include "ir/distil.h"

Interface *interface_new(const CfgLoop *loop);
void interface_free(Interface *interface);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Interface, interface_free)

// Why the loop cannot be handed over, as a phrase; or NULL. `d` builds in the original module.
const char *interface_obstacle(const Distiller *d, const Interface *interface);
// Makes the loop call the runtime with `descriptor`, a SpecLoop. Its graph is out of date afterwards.
void interface_hook(const Distiller *d, const Interface *interface, LLVMValueRef descriptor);

// The optimizer may have moved the lookup of errno out of the loop. This puts one back before each access, which must
// trap, since libm sets errno unseen. Call it before interface_new.
void interface_expose_errno(const Distiller *d, const CfgLoop *loop);
