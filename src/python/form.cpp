#include "form.hpp"

#include <algorithm>
#include <utility>

#include "promoting.hpp"

namespace shapejit::python {
namespace {

bool is_sequence(nb::handle object) { return PyTuple_Check(object.ptr()) || PyList_Check(object.ptr()); }

// A list may change after the call.
nb::object snapshot(nb::handle constant) {
  if (!is_sequence(constant)) return nb::borrow(constant);
  nb::list items;
  for (const nb::handle item : constant) items.append(snapshot(item));
  return nb::tuple(items);
}

// Stricter than ==, for which 1, 1.0 and True are the same, and an array gives no answer.
bool is_same_constant(nb::handle given, nb::handle kept) {
  if (given.is(kept)) return true;
  if (is_sequence(given) && is_sequence(kept)) {
    const Py_ssize_t size = PyTuple_GET_SIZE(kept.ptr());
    for (Py_ssize_t i = 0; i < size && PySequence_Fast_GET_SIZE(given.ptr()) == size; ++i) {
      const nb::object item = nb::borrow(PySequence_Fast_GET_ITEM(given.ptr(), i));
      if (!is_same_constant(item, PyTuple_GET_ITEM(kept.ptr(), i))) return false;
    }
    return PySequence_Fast_GET_SIZE(given.ptr()) == size;
  }
  if (!given.type().is(kept.type())) return false;
  return kind_of(given) == Kind::kOther ? given.equal(kept) : scalar_of(given) == scalar_of(kept);
}

bool is_among(nb::handle number, std::span<const double> values) {
  return !values.empty() && std::ranges::count(values, scalar_of(number).to<double>()) > 0;
}

}  // namespace

Form::Form(Recipe recipe, const Arguments& example)
    : recipe_(std::move(recipe)),
      positional_count_(example.positional_count()),
      keywords_(nb::borrow(example.keywords())) {
  recipe_.literal_values.resize(recipe_.roles.size());
  std::vector<Arguments::Value> inputs;
  for (std::size_t i = 0; const Arguments::Value& value : example.values()) {
    const bool is_constant = recipe_.roles.at(i++) == Role::kConstant;
    constants_.push_back(is_constant ? snapshot(value.object) : nb::object());
    own_dtypes_.push_back(value.own_dtype);
    if (!is_constant) inputs.push_back(value);
  }
  recipe_.program.definition = promoting_for(*recipe_.program.definition, example.dialect(), inputs);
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
  return is_same_constant(value.object, constants_[i]);
}

bool Form::serves(const Arguments& arguments) const {
  if (arguments.positional_count() != positional_count_) return false;
  if (arguments.dialect() != recipe_.program.definition->graph().dialect()) return false;
  if (!are_same_keywords(arguments.keywords().ptr(), keywords_.ptr())) return false;
  for (std::size_t i = 0; i < constants_.size(); ++i) {
    const Arguments::Value& value = arguments.values()[i];
    if (value.own_dtype != own_dtypes_[i] || !fits_role(value, i)) return false;
  }
  return true;
}

}  // namespace shapejit::python
