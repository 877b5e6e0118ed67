#pragma once

#include <benchmark/benchmark.h>

#include <sstream>
#include <string>
#include <vector>

#include "harness/arena.hpp"
#include "harness/method.hpp"

// What the server in main.cpp and the microbenchmarks share.
namespace shapejit::bench {

/// Makes one call, and throws if its answer is wrong.
inline void check(const Method& method, Arena& arena) {
  if (method.advance) method.advance();
  arena.poison_outputs();
  method.repeat(1);
  method.verify();
}

inline void time_back_to_back(benchmark::State& state, const Method& method) {
  while (state.KeepRunningBatch(state.max_iterations)) method.repeat(state.max_iterations);
}

inline std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> fields;
  std::istringstream stream(text);
  for (std::string field; std::getline(stream, field, separator);) fields.push_back(field);
  return fields;
}

}  // namespace shapejit::bench
