#pragma once

#include <gmock/gmock.h>
#include <shapejit/shapejit.hpp>

#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "runtime/options.hpp"

namespace shapejit::test {

// Starts with an empty cache and the default options, and leaves them so.
class FreshLibrary : public testing::Test {
 protected:
  FreshLibrary() {
    reset();
    start_ = statistics();
  }
  ~FreshLibrary() override { reset(); }

  // How much a statistic has grown in this test.
  std::int64_t grown(std::int64_t Statistics::* total) const { return statistics().*total - start_.*total; }
  std::int64_t kernels_made() const {
    return grown(&Statistics::compilations) + grown(&Statistics::interpreted);
  }

 private:
  static void reset() {
    for (const char* name : {"dump", "verbose", "max_isa", "num_threads", "cache_mb", "profile", "trace"})
      set_option(name, "");
    runtime::set_overrides({});
    clear_cache();
  }

  Statistics start_;
};

// first, first + 1, ...
inline std::vector<float> counting(std::size_t size, float first = 0) {
  std::vector<float> values(size);
  std::iota(values.begin(), values.end(), first);
  return values;
}

// The elements of a dense f32 tensor, in memory order.
inline std::vector<float> floats_of(const View& view) {
  return {view.data<const float>(), view.data<const float>() + view.numel()};
}

// The message of the Error that `action` throws.
template <class Action>
std::string refusal_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(not refused)";
}

}  // namespace shapejit::test
