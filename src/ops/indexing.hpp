#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/call.hpp"
#include "ops/cast.hpp"
#include "ops/index_map.hpp"

namespace shapejit::ops {

// One use of an operator that picks an element of its first argument for each point of a space. It gives
// those elements, or else that argument with them written to.
struct Indexing {
  // A tensor whose elements are indices along one dimension.
  struct Index {
    Ref tensor;
    std::size_t argument = 0;
    std::size_t dim = 0;
    std::int64_t extent = 0;  // of that dimension
    IndexMap map;             // from its own dimensions to the space's axes
  };

  struct Write {
    std::size_t source = 0;  // an argument, which may be a number
    IndexMap map;            // from its dimensions to the space's axes
    bool adds = false;
    std::optional<std::size_t> alpha;
  };

  // In `map`, the value of an index stands where an axis would.
  static constexpr int axis_of_index(std::size_t number) {
    return IndexMap::kFirstSum + static_cast<int>(number);
  }

  Dims space;
  IndexMap map;  // from the dimensions of the first argument
  std::vector<Index> indices;
  bool wraps = false;  // a negative index counts from the end
  std::optional<Write> write;
  bool keeps_order =
      false;  // a result that is read has the first argument's order in memory, and is not row-major
  bool is_trusted = false;  // the library itself made the indices, so they need no check

  std::int64_t lowest(const Index& index) const { return wraps ? -index.extent : 0; }
};

struct IndexingRow {
  std::string_view schemas;
  std::string_view summary;
  Indexing (*rule)(const Call&);
};

// Fills in the result's layout. Throws Error.
Indexing infer_indexing(const IndexingRow& row, const Call& call, Layout& result);

// Such as "index", or "indices[1]" in a list.
std::string name_of(const Call& call, const Indexing::Index& index);

// What a write stores or adds, as a value of `dtype`.
TypedValue lower_write(const Indexing::Write& write, std::span<const TypedValue> arguments, DType dtype);

}  // namespace shapejit::ops
