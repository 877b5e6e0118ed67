#include <nanobind/stl/vector.h>

#include <memory>
#include <string>
#include <vector>

#include "api/dispatch.hpp"
#include "api/view_operands.hpp"
#include "form.hpp"
#include "interpreter_lock.hpp"
#include "operands.hpp"
#include "ops/promotion.hpp"
#include "runtime/report/explain.hpp"

namespace shapejit::python {
namespace {

// Another thread that takes the interpreter lock may keep it for 5 ms, so a call shorter than this keeps it.
constexpr double kUnlockedNanoseconds = 20'000;

void add_outputs(const runtime::Definition& definition, nb::handle out, Operands& operands) {
  if (!PyTuple_Check(out.ptr())) {
    definition.check_counts(definition.input_count(), 1);
    operands.add_output(out);
    return;
  }
  definition.check_counts(definition.input_count(), nb::len(out));
  for (const nb::handle array : nb::borrow<nb::tuple>(out)) operands.add_output(array);
}

// One call of a program. The operands borrow from the arguments.
class Invocation {
 public:
  Invocation(const Recipe& recipe, const Arguments& arguments, CallMemory& memory)
      : definition_(*recipe.program.definition), operands_(definition_, memory) {
    for (std::size_t i = 0; const Arguments::Value& value : arguments.values()) {
      if (recipe.roles[i++] != Role::kConstant) operands_.add_input(value);
    }
    if (recipe.program.weights != nullptr) operands_.add_weights(recipe.program.weights->values());
    if (const nb::handle out = arguments.out(); out.is_valid()) {
      out_ = PyList_Check(out.ptr()) ? nb::tuple(out) : nb::borrow(out);
      add_outputs(definition_, out_, operands_);
    }
  }

  // The entry lasts only until Python code next runs, since that may call shapejit.
  const runtime::CallTable::Entry& find_entry(runtime::Need need = runtime::Need::kAny) const {
    return api::find_entry(runtime::CallTable::current(), definition_, operands_.inputs(),
                           operands_.outputs(), need);
  }

  void fill_outputs() const {
    const std::shared_ptr<const runtime::Plan> plan = find_entry().plan;
    operands_.begin_writing();
    call(*plan);
    operands_.finish_writing();
  }

  nb::object make_results(Kind kind, nb::handle tuple_type) {
    const runtime::CallTable::Entry& entry = find_entry();
    const std::shared_ptr<const runtime::Plan> plan = entry.plan;
    if (tuple_type.is_none()) {
      const nb::object result = add_result(kind, ops::Layout(entry.results.front()));
      call(*plan);
      return as_given(kind, result);
    }
    const std::vector<ops::Layout> layouts = entry.results;
    std::vector<nb::object> results;
    results.reserve(layouts.size());
    for (const ops::Layout& layout : layouts) results.push_back(add_result(kind, layout));
    call(*plan);
    for (nb::object& result : results) result = as_given(kind, result);
    // As tuple.__new__(tuple_type, results), which runs none of a named tuple's Python code.
    return new_reference(PyTuple_Type.tp_new(reinterpret_cast<PyTypeObject*>(tuple_type.ptr()),
                                             nb::make_tuple(results).ptr(), nullptr));
  }

 private:
  // Numbers alone give a number.
  static nb::object as_given(Kind kind, const nb::object& result) {
    return is_array(kind) ? result : result[nb::tuple()];
  }

  nb::object add_result(Kind kind, const ops::Layout& layout) {
    try {
      auto [result, data] =
          kind == Kind::kNumber ? allocate_number(layout) : library_of(kind).allocate(layout);
      operands_.add_output(View(data, layout.dtype, layout.shape, layout.strides));
      return result;
    } catch (const Refusal& refusal) {
      definition_.refuse(definition_.input_count() + operands_.outputs().size(), refusal.reason);
    }
  }

  // A rank-0 memoryview, which like a rank-0 array gives its element for the index ().
  static Allocation allocate_number(const ops::Layout& layout) {
    const char format[] = {row_of(layout.dtype).letter, '\0'};
    if (ops::is_half(layout.dtype) || !layout.shape.empty()) {
      throw Refusal{"is no Python number, and no argument is an array whose kind it could take; give out="};
    }
    nb::bytearray bytes;
    bytes.resize(size_of(layout.dtype));
    return {nb::handle(&PyMemoryView_Type)(bytes).attr("cast")(format, nb::tuple()), bytes.data()};
  }

  void call(const runtime::Plan& plan) const {
    const auto call_plan = [&] {
      api::call_plan(runtime::CallTable::current(), plan, operands_.inputs(), operands_.outputs());
    };
    if (plan.pipeline().nanoseconds() < kUnlockedNanoseconds) {
      call_plan();
    } else {
      const Unlocked unlocked;
      call_plan();
    }
  }

  const runtime::Definition& definition_;
  Operands operands_;
  nb::object out_;  // a list's arrays stay alive through a tuple, since the list may change
};

}  // namespace

nb::object run(const Recipe& recipe, const Arguments& arguments, CallMemory& memory) {
  Invocation invocation(recipe, arguments, memory);
  if (!arguments.out().is_valid()) return invocation.make_results(arguments.result_kind(), recipe.tuple_type);
  invocation.fill_outputs();
  return nb::borrow(arguments.out());
}

nb::object explain(const Recipe& recipe, const Arguments& arguments, CallMemory& memory) {
  const std::string text =
      runtime::explain(*Invocation(recipe, arguments, memory).find_entry(runtime::Need::kExact).plan);
  return nb::str(text.data(), text.size());
}

}  // namespace shapejit::python
