#pragma once

#include <memory>
#include <span>

#include "arguments.hpp"
#include "runtime/definition.hpp"

namespace shapejit::python {

// The function as it is for a call with these inputs: in their dialect, and with each of NumPy's scalars
// promoting as an array of its own dtype.
std::shared_ptr<const runtime::Definition> promoting_for(const runtime::Definition& definition,
                                                         ops::Dialect dialect,
                                                         std::span<const Arguments::Value> inputs);

}  // namespace shapejit::python
