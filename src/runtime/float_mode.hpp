#pragma once

#include <cfenv>

namespace shapejit::runtime {

// Rounds to nearest, keeps subnormals and masks exceptions while it lives. Constants that are parsed or
// folded get cached, so they must not depend on the modes of whichever caller came first.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { std::fesetenv(&callers_); }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  std::fenv_t callers_{};
};

}  // namespace shapejit::runtime
