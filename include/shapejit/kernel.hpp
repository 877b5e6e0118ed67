#pragma once

#include <shapejit/export.h>
#include <shapejit/detail/pointee.hpp>
#include <shapejit/literals.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace shapejit {

namespace api {
class Weights;
}

namespace runtime {
class Plan;
class Source;
}  // namespace runtime

/// A Function specialized to dtypes, shapes and strides. It runs on bare pointers of any alignment, on many
/// threads at once, and outlives its Function and the cache.
///
/// Where the pointers point is not checked. An output may be the very same elements as an input that is used
/// only elementwise, which includes a matmul's addend; it must overlap nothing in any other way.
class SHAPEJIT_API Kernel {
 public:
  /// Refuses to run until it is assigned.
  Kernel() = default;
  // It is copied and never moved, so no Kernel is ever left empty.
  Kernel(const Kernel&) = default;
  Kernel& operator=(const Kernel&) = default;
  ~Kernel() = default;

  bool defined() const { return plan_ != nullptr; }

  /// Takes the address of each operand's first element: inputs, then outputs. For a run-time scalar that is
  /// the address of a bool, std::int64_t or double, whichever it was when specializing.
  void run(std::span<void* const> data) const;

  /// The memory that a run needs beside its operands, if it may use so many threads. It also finishes any
  /// compiling that a run might need.
  std::size_t workspace_bytes(Integer threads = 1) const;

  /// Runs with no allocation, mapping or lock, in a workspace of any alignment that no other run is using.
  /// One of less than workspace_bytes() is refused. It stays on the calling thread, unless a ThreadScope
  /// gives it the host's pool and the workspace has room for more.
  void run(std::span<void* const> data, std::span<std::byte> workspace) const;

  /// As run(data), but refuses a pointer whose type is not its operand's, or that is const for an output.
  /// A pointer to void, char, std::byte or a plain struct passes for any dtype.
  template <class... T>
  void operator()(T*... data) const {
    static constexpr std::array<detail::Uses, sizeof...(T)> kOffered{detail::kUsesOfPointerTo<T>...};
    const detail::Uses* needed = needs_.get();
    if (sizeof...(T) != operand_count_ || (((*needed++ & ~detail::kUsesOfPointerTo<T>) != 0) || ...))
        [[unlikely]]
      refuse_pointers(kOffered);
    const std::array<void*, sizeof...(T)> addresses{const_cast<void*>(static_cast<const void*>(data))...};
    run(addresses);
  }

  /// Runs `count` times, the i-th on data[0][i], data[1][i] and so on: one array for each operand.
  /// Entries that share an output address run in order, so they can accumulate into it. The others run in any
  /// order, perhaps in parallel, so they must not read or write each other's outputs.
  void run_batch(std::span<void* const* const> data, Integer count) const;

  /// The call and a line for each stage, then their loops, IR and machine code, for people.
  std::string explain() const;

 private:
  friend struct KernelAccess;

  const runtime::Plan& plan_for(std::size_t addresses) const;
  [[noreturn]] void refuse_pointers(std::span<const detail::Uses> offered) const;

  std::shared_ptr<const runtime::Plan> plan_;
  std::shared_ptr<const runtime::Source> source_;  // as its Function's
  std::shared_ptr<const api::Weights> weights_;    // likewise
  std::size_t operand_count_ = SIZE_MAX;           // which no call has, until it is assigned
  std::shared_ptr<const detail::Uses[]> needs_;    // of each operand
};

}  // namespace shapejit
