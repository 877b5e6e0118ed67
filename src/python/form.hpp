#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "api/weights.hpp"
#include "arguments.hpp"
#include "runtime/definition.hpp"

namespace shapejit::python {

// The C++ half of a Python Function: a graph with no shapes in it.
struct Program {
  std::shared_ptr<const runtime::Definition> definition;
  std::shared_ptr<const api::Weights> weights;  // of a loaded model, which also keeps its own dialect
};

// How an argument reaches a Program. All but constants are its inputs, in the order of the call.
enum class Role : std::uint8_t {
  kArray,
  kScalar,
  kConstant,  // built into the program
};

// What Python code answers when a callable meets a new way of being called.
struct Recipe {
  Program program;
  std::vector<Role> roles;  // one for each argument but `out`
  nb::object tuple_type;    // in which the results come, or None for one that comes alone
  // For each argument, the values that a kScalar does not serve, because its operator wants them as literals.
  std::vector<std::vector<double>> literal_values;
};

// A Recipe, and the calls that it serves: those with the same keywords, roles, constants and dialect.
class Form {
 public:
  Form(Recipe recipe, const Arguments& example);

  bool serves(const Arguments& arguments) const;
  const Recipe& recipe() const { return recipe_; }

 private:
  bool fits_role(const Arguments::Value& value, std::size_t i) const;

  Recipe recipe_;
  std::size_t positional_count_;
  ops::Dialect dialect_;
  nb::object keywords_;
  std::vector<nb::object> constants_;             // one for each argument; not valid for inputs
  std::vector<std::optional<DType>> own_dtypes_;  // likewise for each argument
};

// Adapts a function to a call with these inputs: in their dialect, and with each of NumPy's scalars
// promoting as an array of its own dtype.
std::shared_ptr<const runtime::Definition> promoting_for(const runtime::Definition& definition,
                                                         ops::Dialect dialect,
                                                         std::span<const Arguments::Value> inputs);

// Runs the recipe's program, and gives `out` or the results that it allocated.
nb::object run(const Recipe& recipe, const Arguments& arguments, CallMemory& memory);

// Compiles the same call, and describes it instead.
nb::object explain(const Recipe& recipe, const Arguments& arguments, CallMemory& memory);

}  // namespace shapejit::python
