#pragma once

#include <cstdint>
#include <string_view>

#include "harness/arena.hpp"

namespace shapejit::bench {

/// A case of the `seed` group in elementwise.tsv: its operands, and the loop written for just that shape.
struct SeedCase {
  void (*loop)(const float* a, const float* b, float* out);
  float* a;
  float* b;  ///< Has no elements if the case has one input.
  float* out;
  std::int64_t out_count;
};

SeedCase make_seed_case(std::string_view name, Arena& arena);

}  // namespace shapejit::bench
