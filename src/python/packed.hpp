#pragma once

#include <shapejit/packed.hpp>

#include <cstdint>
#include <memory>
#include <optional>

#include "arguments.hpp"
#include "operands.hpp"

namespace shapejit::python {

// shapejit.Packed.
struct PackedArray {
  Packed packed;
  Kind origin;  // what it counts as in choosing the kind of a result
  bool sums_last;
  std::optional<std::int64_t> groups = std::nullopt;  // of filters
};

// An argument that must be a NumPy array or a PyTorch tensor, outside any Function's call.
class LoneArray {
 public:
  LoneArray(const char* operation, const char* name, nb::handle array);

  const View& view() const { return *operands_.inputs().front().view(); }

 private:
  std::shared_ptr<const runtime::Definition> definition_;
  CallMemory memory_;
  Operands operands_;
};

bool is_packed_array(nb::handle object);
inline const PackedArray& packed_array(nb::handle object) { return *nb::inst_ptr<PackedArray>(object); }

}  // namespace shapejit::python
