// Building a Program from Python: by tracing, or from text.
#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <utility>
#include <vector>

#include "arguments.hpp"
#include "bindings.hpp"
#include "form.hpp"
#include "ops/operator.hpp"
#include "runtime/float_mode.hpp"
#include "runtime/safety/footprint.hpp"
#include "runtime/signature.hpp"
#include "text/names.hpp"
#include "text/parser.hpp"
#include "text/subscript.hpp"

namespace shapejit::python {
namespace {

using NamedInputs = std::vector<std::pair<std::string, bool>>;  // and whether each is a run-time scalar

bool is_number(nb::handle object) {
  const Kind kind = kind_of(object);
  return kind == Kind::kNumber || kind == Kind::kNumpyNumber;
}

bool is_array_or_none(nb::handle item) { return item.is_none() || nb::isinstance<ops::Ref>(item); }

ops::Argument tensor_list_of(nb::handle items) {
  ops::OptionalRefList list;
  for (const nb::handle item : items) {
    if (!is_array_or_none(item) || (!item.is_none() && nb::cast<ops::Ref>(item).is_scalar))
      throw Error("a list of arrays must hold nothing else");
    list.push_back(item.is_none() ? std::nullopt : std::optional(nb::cast<ops::Ref>(item)));
  }
  if (std::ssize(list.tensors) == list.length) return std::move(list.tensors);
  return list;
}

ops::Argument integer_list_of(nb::handle items) {
  std::vector<ops::Argument> integers;
  for (const nb::handle item : items) {
    if (nb::isinstance<ops::Size>(item)) {
      integers.emplace_back(nb::cast<ops::Size>(item));
    } else if (is_number(item) && scalar_of(item).dtype() == DType::kI64) {
      integers.emplace_back(scalar_of(item));
    } else {
      throw nb::type_error("a list must hold constant integers; data goes in an array");
    }
  }
  return ops::list_of_integers(integers);
}

ops::Argument argument_of(nb::handle object) {
  if (object.is_none()) return ops::None{};
  if (nb::isinstance<ops::Ref>(object)) return nb::cast<ops::Ref>(object);
  if (nb::isinstance<ops::Size>(object)) return nb::cast<ops::Size>(object);
  if (nb::isinstance<nb::str>(object)) return nb::cast<std::string>(object);
  if (is_sequence(object)) {
    if (nb::len(object) > 0 && is_array_or_none(object[0])) return tensor_list_of(object);
    return integer_list_of(object);
  }
  if (is_number(object)) return scalar_of(object);
  return nb::cast<DType>(object);
}

std::vector<ops::Argument> arguments_of(const nb::list& objects) {
  std::vector<ops::Argument> arguments;
  for (const nb::handle object : objects) arguments.push_back(argument_of(object));
  return arguments;
}

// Gives a Ref, or a list of several.
nb::object apply_operator(graph::GraphBuilder& builder, std::string_view name, const nb::list& positional,
                          const nb::dict& keywords) {
  std::vector<ops::KeywordArgument> named;
  for (const auto [keyword, value] : keywords)
    named.push_back({nb::cast<std::string_view>(keyword), argument_of(value)});
  const ops::Argument result = builder.call(name, arguments_of(positional), named);
  const auto* several = std::get_if<ops::RefList>(&result);
  return several != nullptr ? nb::cast(*several, nb::rv_policy::copy)
                            : nb::cast(std::get<ops::Ref>(result), nb::rv_policy::copy);
}

std::vector<text::Subscript> subscripts_of(const nb::list& items) {
  std::vector<text::Subscript> subscripts;
  for (const nb::handle parts : items) subscripts.push_back(arguments_of(nb::borrow<nb::list>(parts)));
  return subscripts;
}

ops::Ref get_item(graph::GraphBuilder& builder, ops::Ref self, const nb::list& items) {
  return std::get<ops::Ref>(text::apply_subscripts(builder, self, subscripts_of(items)));
}

ops::Ref put_item(graph::GraphBuilder& builder, ops::Ref part, const nb::list& items, ops::Ref values) {
  return text::put_at_subscripts(builder, part, subscripts_of(items), values);
}

nb::object parse_size(const graph::GraphBuilder& builder, std::string_view text) {
  const ops::Argument size = text::parse_size(text, builder.size_names());
  if (const auto* constant = std::get_if<Scalar>(&size)) return nb::int_(constant->to<std::int64_t>());
  return nb::cast(std::get<ops::Size>(size), nb::rv_policy::copy);
}

void require(graph::GraphBuilder& builder, std::string_view condition) {
  builder.require(text::parse_size(condition, builder.size_names()));
}

// Applies the program's operators to other inputs, each of which may be a tensor, a scalar or a constant.
std::vector<ops::Ref> apply_program(graph::GraphBuilder& builder, const Program& program,
                                    const nb::list& inputs) {
  const graph::Graph& graph = program.definition->graph();
  if (graph.has_declarations())
    program.definition->refuse(
        "it declares the shapes of its inputs, so it cannot be part of a fused function");
  program.definition->check_counts(inputs.size(), graph.outputs().size());
  std::vector<ops::Argument> values = arguments_of(inputs);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const bool is_scalar = graph.inputs()[i].is_scalar;
    if (!ops::is_number(values[i]) && (is_scalar || !ops::is_tensor(values[i]))) {
      program.definition->refuse(i, fmt::format("is {}; it must be {}", ops::to_string(values[i]),
                                                is_scalar ? "a number" : "an array or a number"));
    }
  }
  for (const graph::Node& node : graph.nodes().subspan(values.size()))
    values.emplace_back(builder.repeat(node, values));
  std::vector<ops::Ref> results;
  for (const ops::Ref output : graph.outputs()) {
    const auto* ref = std::get_if<ops::Ref>(&values[output.node]);
    results.push_back(ref != nullptr ? *ref : builder.apply("clone", {&values[output.node], 1}));
  }
  return results;
}

// The builder can go on afterwards.
Program finish_program(const graph::GraphBuilder& builder, const nb::list& results) {
  const runtime::DefaultFloatMode float_mode;
  return {runtime::Definition::intern(graph::GraphBuilder(builder).finish(arguments_of(results)))};
}

Program parse_body(std::string_view text, const NamedInputs& named) {
  const runtime::DefaultFloatMode float_mode;
  std::vector<graph::Input> inputs;
  for (const auto& [name, is_scalar] : named) inputs.push_back({name, is_scalar});
  return {runtime::Definition::intern(text::parse_body(text, inputs))};
}

std::span<const graph::Input> free_inputs(const Program& program) {
  const std::span inputs = program.definition->graph().inputs();
  return inputs.first(inputs.size() - api::count_of(program.weights.get()));
}

std::vector<Role> input_roles(const Program& program) {
  std::vector<Role> roles;
  for (const graph::Input& input : free_inputs(program))
    roles.push_back(input.is_scalar ? Role::kScalar : Role::kArray);
  return roles;
}

std::vector<std::string> input_names(const Program& program) {
  std::vector<std::string> names;
  for (const graph::Input& input : free_inputs(program)) names.push_back(input.name);
  return names;
}

using Example = std::pair<DType, ops::IntList>;  // a dtype and a shape

// Of the first result, for PyTorch's tensors.
Example infer_result(const Program& program, const std::vector<Example>& inputs) {
  std::vector<ops::Layout> layouts;
  for (const auto& [dtype, shape] : inputs)
    layouts.push_back({dtype, Dims(shape), ops::row_major_strides(Dims(shape))});
  runtime::check_operands(*program.definition, layouts);
  const auto definition = program.definition->in_dialect(torch_library().dialect());
  const ops::Layout result = runtime::infer_results(*definition, layouts).front();
  return {result.dtype, {result.shape.begin(), result.shape.end()}};
}

}  // namespace

void bind_graphs(nb::module_& module) {
  nb::class_<ops::Ref>(module, "Ref").def_ro("is_scalar", &ops::Ref::is_scalar);
  nb::class_<ops::Size>(module, "Size").def("__repr__", &ops::Size::text);
  nb::class_<Program>(module, "Program")
      .def_static("parse", [](std::string_view text) { return Program{runtime::Definition::parse(text)}; })
      .def_static("parse_body", parse_body)
      .def_prop_ro("input_names", input_names)
      .def_prop_ro("input_roles", input_roles)
      .def_prop_ro("output_count", [](const Program& program) { return program.definition->output_count(); })
      .def_prop_ro("has_declarations",
                   [](const Program& program) { return program.definition->graph().has_declarations(); })
      .def_prop_ro("text", [](const Program& program) { return program.definition->text(); })
      .def("infer", infer_result);
  nb::class_<graph::GraphBuilder>(module, "Builder")
      .def(nb::init<>())
      .def("input", &text::declare_input)
      .def("declare", &text::declare_tensor)
      .def("size", parse_size)
      .def("require", require)
      .def("apply", apply_operator)
      .def("get_item", get_item)
      .def("put_item", put_item)
      .def("apply_program", apply_program)
      .def("finish", finish_program);
}

}  // namespace shapejit::python
