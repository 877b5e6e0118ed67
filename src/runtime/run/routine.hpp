#pragma once

#include <cstdint>
#include <memory>

#include "kernels/kernel.hpp"

namespace shapejit::runtime {

// A kernel that is ready to run: generated code, or its interpreter.
class Routine {
 public:
  virtual ~Routine() = default;

  void operator()(void* const* data, std::int64_t count, std::int64_t second_count = 0) const {
    if (entry_ != nullptr) {
      entry_(data, count, second_count);
    } else {
      interpreted_->run(data, count, second_count);
    }
  }
  // Null when interpreted.
  kernels::Entry entry() const { return entry_; }

 protected:
  kernels::Entry entry_ = nullptr;
  std::unique_ptr<kernels::Interpreted> interpreted_;
};

// Where a stage gets its routines. They live as long as the plan that holds the stage.
class RoutineSource {
 public:
  virtual ~RoutineSource() = default;
  virtual const Routine& get(const kernels::Description& description) = 0;
};

}  // namespace shapejit::runtime
