#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "kernels/description.hpp"
#include "runtime/cache/shared_cost.hpp"

namespace shapejit::runtime {

// A kernel that is ready to run: generated code, or else its description to interpret. Every plan whose
// kernel has the same description shares one.
class Routine {
 public:
  // Generates the code, or falls back on the interpreter.
  explicit Routine(kernels::SharedDescription description);
  ~Routine();
  Routine(const Routine&) = delete;
  Routine& operator=(const Routine&) = delete;

  void operator()(void* const* data, const std::int64_t* sizes) const {
    if (entry_ != nullptr) {
      entry_(data, sizes);
    } else {
      description_->interpret({data, sizes});
    }
  }

  // Null when interpreted.
  kernels::Entry entry() const { return entry_; }
  const kernels::SharedDescription& description() const { return description_; }
  const kernels::Description& key() const { return *description_; }
  const SharedCost& cost() const { return cost_; }
  // Constants, then instructions. Empty when interpreted.
  std::span<const std::uint8_t> code() const { return code_; }
  std::size_t entry_offset() const { return entry_offset_; }
  // Why it is interpreted, or null.
  const char* obstacle() const { return obstacle_; }

  // Names the code for perf, as the profile option asks. Throws std::system_error.
  void record_profile(std::string_view name) const;

 private:
  // Gives the obstacle, if there is one.
  const char* generate();

  kernels::Entry entry_ = nullptr;
  kernels::SharedDescription description_;
  std::span<const std::uint8_t> code_;
  std::size_t entry_offset_ = 0;
  const char* obstacle_ = nullptr;
  SharedCost cost_;
};

struct FoundRoutine {
  std::shared_ptr<const Routine> routine;
  bool is_new = false;
};

// Threads that miss at the same time wait for one of them to compile.
FoundRoutine find_routine(const kernels::SharedDescription& description);

// Routines that are in use live on, but are found no more.
void forget_routines();

// Whether the system lets us run generated code.
bool has_executable_memory();

}  // namespace shapejit::runtime
