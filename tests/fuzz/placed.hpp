#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "fuzz/trial.hpp"
#include "support/guarded_memory.hpp"

namespace shapejit::fuzz {

// A tensor's elements in row-major order, each in the low bytes of a word.
using Elements = std::vector<std::uint64_t>;

// Memory for one operand, against a guard page. Copies share it.
class Placed {
 public:
  // Row-major.
  explicit Placed(const Form& form);
  // Permuted, padded, stepped, reversed or misaligned.
  Placed(const Form& form, Choices& choices);

  // Makes this a row-major tensor at the start of the other's memory, if it fits there.
  void move_onto(const Placed& other);

  // From now on a packed copy stands for it in calls, if the library makes one.
  void pack(std::int64_t sum_dim);

  void write(const Elements& elements) const;
  Elements read() const;
  // Whether every byte between the elements is as it was. It overwrites the elements.
  bool kept_its_gaps() const;

  // It borrows the shape and strides.
  sj_tensor describe() const;
  std::string text() const;

 private:
  void allocate(std::size_t misalignment, test::GuardedMemory::Edge edge);
  std::vector<std::byte*> addresses() const;

  Form form_;
  Dims strides_;
  std::shared_ptr<test::GuardedMemory> memory_;
  std::int64_t first_ = 0;  // in bytes
  std::shared_ptr<sj_packed> packed_;
};

}  // namespace shapejit::fuzz
