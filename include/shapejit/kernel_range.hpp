#pragma once

#include <shapejit/export.h>
#include <shapejit/kernel.hpp>
#include <shapejit/literals.hpp>
#include <shapejit/operand.hpp>

#include <cstddef>
#include <memory>
#include <vector>

namespace shapejit {

/// The sizes first, first + step and so on, up to and including last.
struct SizeRange {
  Integer first;
  Integer last;
  Integer step = 1;
};

/// What Function::specialize takes. Without outputs, they are those of Function::infer.
struct Operands {
  std::vector<Input> inputs;
  std::vector<Output> outputs = {};
};

/// A Kernel for each size of a range, or each pair from two. They share their code, and give the bits that
/// Function::specialize would. It is immutable and cheap to copy.
class SHAPEJIT_API KernelRange {
 public:
  /// Refuses every size until it is assigned.
  KernelRange() = default;
  // It is copied and never moved, so no KernelRange is ever left empty.
  KernelRange(const KernelRange&) = default;
  KernelRange& operator=(const KernelRange&) = default;
  ~KernelRange() = default;

  bool defined() const { return members_ != nullptr; }

  /// Only looks it up, and refuses a size that is not in its range.
  const Kernel& at(Integer size) const;
  const Kernel& at(Integer first_size, Integer second_size) const;

  /// The largest Kernel::workspace_bytes among them.
  std::size_t workspace_bytes(Integer threads = 1) const;

 private:
  friend struct KernelAccess;
  struct Members;

  const Members& members() const;

  std::shared_ptr<const Members> members_;
};

}  // namespace shapejit
