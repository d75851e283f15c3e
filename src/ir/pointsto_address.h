// What a getelementptr does to the targets of its base.
#pragma once

#include "ir/pointsto_graph.h"

#include <llvm-c/Target.h>

// Makes `to` hold the targets of `base` as `address`, an instruction or a constant, moves them.
void address_flow(Graph *graph, LLVMTargetDataRef layout, LLVMValueRef address, Node *base, Node *to);
