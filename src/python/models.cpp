// Saving and loading a Program with its weights.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <shapejit/model.hpp>

#include <list>
#include <string>
#include <utility>
#include <vector>

#include "api/internal.hpp"
#include "bindings.hpp"
#include "form.hpp"
#include "interpreter_lock.hpp"
#include "model/saved.hpp"
#include "packed.hpp"

namespace shapejit::python {
namespace {

void save_program(const std::filesystem::path& path, const Program& program,
                  const std::vector<std::pair<std::string, nb::object>>& weights,
                  const std::vector<ops::IntList>& example, DType default_float) {
  model::Model saved{
      program.definition->graph().in_dialect({ops::Dialect::Library::kPyTorch, default_float})};
  std::list<LoneArray> arrays;
  for (const auto& [name, weight] : weights) {
    saved.weights.push_back({name, is_packed_array(weight)
                                       ? Input(packed_array(weight).packed)
                                       : Input(arrays.emplace_back("save", "weight", weight).view())});
  }
  for (const ops::IntList& shape : example) saved.example.emplace_back(shape);
  const Unlocked unlocked;
  model::save(path, saved);
}

Program program_of(const Function& loaded) {
  return {FunctionAccess::definition(loaded).shared_from_this(), FunctionAccess::weights(loaded)};
}

Program load_program(const std::filesystem::path& path) {
  const Unlocked unlocked;
  return program_of(load(path));
}

nb::bytes model_bytes(const Program& program) {
  std::vector<std::byte> file;
  {
    const Unlocked unlocked;
    model::write_model(
        [&](std::span<const std::byte> bytes) { file.insert(file.end(), bytes.begin(), bytes.end()); },
        model::model_of(FunctionAccess::make(program.definition, nullptr, program.weights)));
  }
  return nb::bytes(file.data(), file.size());
}

Program program_in(const nb::bytes& file) {
  const std::span memory(static_cast<const std::byte*>(file.data()), file.size());
  const Unlocked unlocked;
  return program_of(model::read_model(model::bytes_in(memory)));
}

}  // namespace

void bind_models(nb::module_& module) {
  module.def("save", save_program);
  module.def("load", load_program);
  module.def("model_bytes", model_bytes);
  module.def("model_in", program_in);
}

}  // namespace shapejit::python
