#pragma once

#include <nanobind/nanobind.h>
#include <shapejit/operand.hpp>
#include <shapejit/view.hpp>

#include <cstddef>
#include <memory_resource>
#include <span>
#include <vector>

#include "arguments.hpp"
#include "runtime/definition.hpp"

namespace shapejit::python {

// The inputs and outputs of one call, as the C++ interface takes them. An array that no View describes, such
// as a field of packed records, has a copy stand in for it.
class Operands {
 public:
  Operands(const runtime::Definition& definition, std::pmr::memory_resource& memory);

  // All inputs come first. Each throws an Error that names the operand.
  void add_input(const Arguments::Value& value);
  void add_output(nb::handle array);
  void add_output(const View& view);

  std::span<const Input> inputs() const { return inputs_; }
  std::span<const Output> outputs() const { return outputs_; }

  // Around a run that writes to the caller's arrays.
  void begin_writing() const;
  void finish_writing() const;

 private:
  struct Target {
    nb::handle array;
    const ArrayLibrary* library;
    nb::handle stand_in;  // not valid if the kernel writes to the array itself
  };

  // Appends a View, and gives the copy that it is of, if any.
  nb::handle add_view(nb::handle array, const ArrayLibrary& library, bool is_output);
  void check_targets_are_apart() const;

  const runtime::Definition* definition_;
  const ArrayLibrary* checked_library_ = nullptr;
  std::pmr::vector<View> views_;  // never grows, since inputs and outputs point into it
  std::pmr::vector<Input> inputs_;
  std::pmr::vector<Output> outputs_;
  std::pmr::vector<Target> targets_;
  std::vector<nb::object> copies_;
};

}  // namespace shapejit::python
