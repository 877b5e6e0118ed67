#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>

#include "kernels/elementwise/elementwise.hpp"
#include "kernels/matmul/matmul.hpp"
#include "kernels/reduction/reduction.hpp"
#include "kernels/softmax/online_softmax.hpp"

namespace shapejit::kernels {

// Every kernel's signature; see Arguments. It returns 0, so that sj_run can jump to it.
using Entry = int (*)(void* const* data, const std::int64_t* sizes);

// What a kernel computes, and for which target. Generators read nothing else, so equal descriptions can
// share their code.
class Description {
 public:
  // Each is plain data with a defaulted operator==, and has the functions that those below pass on to.
  using Kind = std::variant<Elementwise, Matmul, Reduction, OnlineSoftmax>;

  explicit Description(Kind kind);

  const Kind& kind() const { return kind_; }
  std::uint64_t hash() const { return hash_; }
  // About how much memory it holds.
  std::size_t bytes() const { return bytes_; }

  // Letters, digits and underscores, such as "elementwise_f32_128x768".
  std::string name() const;
  // Its loops and its IR, for people.
  std::string explain(ir::ProgramPrinter& print) const;
  // False for the target Isa::kNone, which must be interpreted.
  bool can_generate() const;
  x86::MachineCode generate() const;
  // Does the kernel's work without generated code.
  void interpret(Arguments arguments) const;

  bool operator==(const Description& other) const { return this == &other || kind_ == other.kind_; }

 private:
  Kind kind_;
  std::uint64_t hash_;
  std::size_t bytes_;
};

using SharedDescription = std::shared_ptr<const Description>;

}  // namespace shapejit::kernels
