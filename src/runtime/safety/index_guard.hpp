#pragma once

#include "graph/stage.hpp"
#include "runtime/workspace.hpp"

namespace shapejit::runtime {

// Throws IndexError for the first index that is out of range. `buffers` holds the address of each of those.
// Only that allocates.
void check_indices(const graph::IndexCheck& check, void* const* buffers, const Workspace& workspace);

}  // namespace shapejit::runtime
