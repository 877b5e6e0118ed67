#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <string>

#include "harness/method.hpp"

namespace shapejit::bench {

inline int openmp_threads() {
  const char* setting = std::getenv("OMP_NUM_THREADS");
  return setting != nullptr ? std::stoi(setting) : 1;
}

/// Calls `body(begin, end)` on each of `threads` OpenMP threads, with equal shares of `count`.
template <class Body>
void share_out(int threads, std::int64_t count, const Body& body) {
  if (threads == 1) {  // Even a team of one costs a microsecond.
    body(std::int64_t{0}, count);
    return;
  }
#pragma omp parallel for schedule(static) num_threads(threads)
  for (int thread = 0; thread < threads; ++thread) {
    body(count * thread / threads, count * (thread + 1) / threads);
  }
}

/// Adds the loop over `count` items that a library's user would write, and a threaded one if it could help.
template <class Body>
void add_batch_loops(Methods& methods, const std::string& name, std::int64_t count, Body body,
                     const std::function<void()>& verify) {
  methods.push_back(make_method(name, [=] { body(std::int64_t{0}, count); }, verify));
  const int threads = static_cast<int>(std::min<std::int64_t>(openmp_threads(), count));
  if (threads > 1) {
    methods.push_back(make_method(name + "-threaded", [=] { share_out(threads, count, body); }, verify));
  }
}

}  // namespace shapejit::bench
