#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ir/program.hpp"

namespace shapejit::ir {

// A lane's bits, zero-extended. A mask is 0 or 1.
using Lane = std::uint64_t;

constexpr std::int64_t integer_in(Lane lane, Type type) {
  return is_wide(type) ? static_cast<std::int64_t>(lane) : static_cast<std::int32_t>(lane);
}

// What each operation means, in portable code: applies `instruction` to `count` lanes of its arguments.
// `source` is the type of its first argument. The interpreter handles inputs, gathers and rare paths itself.
void evaluate(const Instruction& instruction, Type source, std::array<const Lane*, 3> args, Lane* result,
              std::size_t count);

// An element in memory, at any alignment, to and from a lane of its compute type.
Lane load_lane(DType dtype, const void* address);
void store_lane(DType dtype, void* address, Lane lane);

}  // namespace shapejit::ir
