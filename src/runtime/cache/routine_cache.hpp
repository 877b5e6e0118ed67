#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "runtime/cache/shared_cost.hpp"
#include "runtime/run/routine.hpp"

namespace shapejit::runtime {

// A Routine that owns its code. Every plan whose kernel has the same description shares one.
class SharedRoutine final : public Routine {
 public:
  // Generates the code, or falls back on the interpreter.
  SharedRoutine(const kernels::Description& description, std::string_view key);
  ~SharedRoutine() override;
  SharedRoutine(const SharedRoutine&) = delete;
  SharedRoutine& operator=(const SharedRoutine&) = delete;

  const std::string& key() const { return key_; }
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
  const char* generate(const kernels::Description& description);

  std::string key_;
  std::span<const std::uint8_t> code_;
  std::size_t entry_offset_ = 0;
  const char* obstacle_ = nullptr;
  SharedCost cost_;
};

struct FoundRoutine {
  std::shared_ptr<const SharedRoutine> routine;
  bool is_new = false;
};

// Threads that miss at the same time wait for one of them to compile.
FoundRoutine find_routine(const kernels::Description& description);

// Routines that are in use live on, but are found no more.
void forget_routines();

// Whether the system lets us run generated code.
bool has_executable_memory();

}  // namespace shapejit::runtime
