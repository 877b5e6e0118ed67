#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "ops/call.hpp"
#include "ops/index_map.hpp"

namespace shapejit::ops {

struct JoinRow {
  std::string_view schemas;
  std::string_view summary;
};

// One use of cat.
struct Join {
  struct Piece {
    std::int32_t node;
    std::int64_t begin;  // along `dim`
    std::int64_t end;
    IndexMap map;  // to the dimensions of the result, as if the piece went on through all of it
  };

  std::size_t dim = 0;
  std::vector<Piece> pieces;  // those that are not empty
};

// Fills in the result's layout. Throws Error.
Join infer_join(const Call& call, Layout& result);

}  // namespace shapejit::ops
