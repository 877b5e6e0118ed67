#pragma once

#include <shapejit/packed.hpp>

#include "arguments.hpp"

namespace shapejit::python {

// shapejit.Packed.
struct PackedArray {
  Packed packed;
  Kind origin;  // what it counts as in choosing the kind of a result
  bool sums_last;
};

bool is_packed_array(nb::handle object);
inline const PackedArray& packed_array(nb::handle object) { return *nb::inst_ptr<PackedArray>(object); }

}  // namespace shapejit::python
