#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "x86/any_length.hpp"
#include "x86/machine_code.hpp"

namespace shapejit::kernels {

// Every kernel's signature: its operands' addresses, and the trip counts that it takes at run time.
// It returns 0, so that sj_run can jump to it.
using Entry = int (*)(void* const* data, std::int64_t count, std::int64_t second_count);

using x86::MachineCode;

// Does a kernel's work without generated code. It runs on many threads at once.
class Interpreted {
 public:
  virtual ~Interpreted() = default;
  virtual void run(void* const* data, std::int64_t count, std::int64_t second_count) const = 0;
};

// What a kernel computes, and for which target. Generators read nothing else.
class Description {
 public:
  virtual ~Description() = default;

  // Equal exactly when the code is.
  virtual std::string key() const = 0;
  // Letters, digits and underscores, such as "elementwise_f32_128x768".
  virtual std::string name() const = 0;
  // Its loops and its IR, for people.
  virtual std::string explain() const = 0;
  // False for the target Isa::kNone, which must be interpreted.
  virtual bool can_generate() const = 0;
  virtual MachineCode generate() const = 0;
  virtual std::unique_ptr<Interpreted> interpret() const = 0;

  // The slot of its data that holds what x86::kAnyLength stands for in its strides.
  int length_slot = x86::kNoLengthSlot;
};

}  // namespace shapejit::kernels
