#pragma once

#include <cstdint>
#include <vector>

#include "x86/listing.hpp"

namespace shapejit::x86 {

// What a test's listing runs on. Argument kFloatsArgument points at `floats`, and every other at `words`.
struct ListingState {
  static constexpr int kFloatsArgument = 0;

  std::vector<std::uint32_t> floats;  // in [1, 2)
  std::vector<std::uint32_t> words;
  std::int64_t count = 0;
};

ListingState random_state(std::uint64_t seed, std::int64_t count);

// Each gives the words afterwards. The model runs the listing as it is written, with a register for every
// value. It knows only the instructions that these tests use, on whole vectors.
std::vector<std::uint32_t> run_on_model(const Listing& listing, ListingState state);
std::vector<std::uint32_t> run_on_processor(const Listing& listing, ListingState state);

}  // namespace shapejit::x86
