#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace shapejit::bench {

/// What to measure: a kind, such as "matmul", then that kind's fields.
using Job = std::vector<std::string>;

/// One way in which a library can do a job.
struct Method {
  std::string name;
  /// Does the job so many times.
  std::function<void(std::int64_t)> repeat;
  /// Throws unless the outputs hold the right answer.
  std::function<void()> verify;
  /// Set if no two calls are alike. It runs before each call, and `verify` after, both off the clock.
  std::function<void()> advance;
};

using Methods = std::vector<Method>;

/// Inlines `call` into its loop: the shortest calls take no longer than a std::function does.
template <class Call>
Method make_method(std::string name, Call call, std::function<void()> verify) {
  const auto repeat = [call](std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) call();
  };
  return {std::move(name), repeat, std::move(verify), nullptr};
}

}  // namespace shapejit::bench
