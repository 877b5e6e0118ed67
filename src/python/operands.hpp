#pragma once

#include <nanobind/nanobind.h>
#include <shapejit/operand.hpp>
#include <shapejit/view.hpp>

#include <span>
#include <vector>

#include "arguments.hpp"
#include "runtime/definition.hpp"

namespace shapejit::python {

// The inputs and outputs of one call, as the C++ interface takes them. An array that no View describes, such
// as a field of packed records, has a copy stand in for it.
class Operands {
 public:
  Operands(const runtime::Definition& definition, CallMemory& memory);

  // All inputs come first. Each throws an Error that names the operand.
  void add_input(const Arguments::Value& value);
  void add_weights(std::span<const Input> weights);
  void add_output(nb::handle array);
  void add_output(const View& view);

  std::span<const detail::InputRef> inputs() const { return inputs_; }
  std::span<const detail::OutputRef> outputs() const { return outputs_; }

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
  BoundedList<View> views_;  // which the inputs and outputs point to
  BoundedList<detail::InputRef> inputs_;
  BoundedList<detail::OutputRef> outputs_;
  BoundedList<Target> targets_;
  std::vector<nb::object> copies_;
};

}  // namespace shapejit::python
