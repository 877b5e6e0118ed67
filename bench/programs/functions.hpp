#pragma once

#include "harness/arena.hpp"
#include "harness/method.hpp"

// Jobs that run a function in the text form. After its kind, such a job has the text and then a field for
// each operand: "bool VALUE", "integer VALUE", "real VALUE", or "input" or "output" followed by the dtype,
// the first element's address in bytes, and each dimension's extent and stride.
namespace shapejit::bench {

/// The driver has placed and filled the operands in the arena, and has the answer judged.
Method placed_function(const Job& job, const Arena& arena);

/// What a check does with the results. Two programs that share an arena can check one another.
enum class Results {
  kRecord,   ///< Keeps them in the arena.
  kCompare,  ///< Throws unless they are near those that were recorded.
};

/// Makes its own operands, so an address counts from the start of that operand's buffer. If the job has no
/// outputs, they are row-major.
Method standalone_function(const Job& job, Arena& arena, Results results);

}  // namespace shapejit::bench
