#include "form.hpp"

#include <algorithm>
#include <utility>

namespace shapejit::python {
namespace {

// A list may change after the call. Its items are integers, which cannot.
nb::object snapshot(nb::handle constant) {
  return PyList_Check(constant.ptr()) ? new_reference(PySequence_List(constant.ptr())) : nb::borrow(constant);
}

bool is_among(nb::handle number, std::span<const double> values) {
  return !values.empty() && std::ranges::count(values, scalar_of(number).to<double>()) > 0;
}

}  // namespace

Form::Form(Recipe recipe, const Arguments& example)
    : recipe_(std::move(recipe)),
      positional_count_(example.positional_count()),
      dialect_(example.dialect()),
      keywords_(nb::borrow(example.keywords())) {
  std::vector<Arguments::Value> inputs;
  for (std::size_t i = 0; const Arguments::Value& value : example.values()) {
    const bool is_constant = recipe_.roles.at(i++) == Role::kConstant;
    constants_.push_back(is_constant ? snapshot(value.object) : nb::object());
    own_dtypes_.push_back(value.own_dtype);
    if (!is_constant) inputs.push_back(value);
  }
  Program& program = recipe_.program;
  if (program.weights == nullptr) program.definition = promoting_for(*program.definition, dialect_, inputs);
}

bool Form::fits_role(const Arguments::Value& value, std::size_t i) const {
  switch (recipe_.roles[i]) {
    case Role::kArray:
      return is_array(value.kind);
    case Role::kScalar:
      return value.kind == Kind::kNumber && !is_among(value.object, recipe_.literal_values[i]);
    case Role::kConstant:
      break;
  }
  return is_same_value(value.object, constants_[i]);
}

bool Form::serves(const Arguments& arguments) const {
  if (arguments.positional_count() != positional_count_) return false;
  if (arguments.dialect() != dialect_) return false;
  if (!are_same_keywords(arguments.keywords().ptr(), keywords_.ptr())) return false;
  for (std::size_t i = 0; i < constants_.size(); ++i) {
    const Arguments::Value& value = arguments.values()[i];
    if (value.own_dtype != own_dtypes_[i] || !fits_role(value, i)) return false;
  }
  return true;
}

}  // namespace shapejit::python
