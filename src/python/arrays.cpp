// What Python code needs to know of arrays, whichever library they belong to.
#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <utility>
#include <vector>

#include "api/dispatch.hpp"
#include "api/view_operands.hpp"
#include "arguments.hpp"
#include "bindings.hpp"
#include "dispatcher.hpp"
#include "form.hpp"
#include "operands.hpp"
#include "ops/operator.hpp"
#include "ops/view.hpp"
#include "packed.hpp"

namespace shapejit::python {
namespace {

Arguments arguments_in(const nb::args& objects, CallMemory& memory) {
  return {PySequence_Fast_ITEMS(objects.ptr()), objects.size(), nullptr, memory};
}

// The view that a program of one view operator makes of the array, or None if it has to copy.
nb::object view_of(const Program& program, nb::handle array) {
  const ArrayLibrary& library = library_of(kind_of(array));
  Array self;
  try {
    library.check_thread();
    library.describe_for_view(array, self);
  } catch (const Refusal& refusal) {
    program.definition->refuse(0, refusal.reason);
  }
  const graph::Node& node = program.definition->graph().nodes().back();
  const ops::Layout in_bytes{self.dtype, self.shape, self.byte_strides};
  ops::Layout view;
  const ops::Viewing viewing =
      ops::infer_view(*node.op->view(), ops::Call(node.op->schema, node.arguments, {&in_bytes, 1}), view);
  return viewing.copies ? nb::none() : library.view(array, view, viewing.offset);
}

// The dtype and shape of each result.
std::vector<std::pair<DType, ops::IntList>> infer_call(const Program& program, const nb::args& objects) {
  CallMemory memory;
  const Arguments arguments = arguments_in(objects, memory);
  program.definition->check_counts(objects.size(), program.definition->output_count());
  const auto definition = promoting_for(*program.definition, arguments.dialect(), arguments.values());
  Operands operands(*definition, memory);
  for (const Arguments::Value& value : arguments.values()) operands.add_input(value);
  std::vector<std::pair<DType, ops::IntList>> results;
  for (const ops::Layout& layout : api::infer(*definition, operands.inputs()))
    results.emplace_back(layout.dtype, ops::IntList(layout.shape.begin(), layout.shape.end()));
  return results;
}

nb::tuple outputs_in(nb::handle out) {
  if (!out.is_valid()) return {};
  return is_sequence(out) ? nb::tuple(out) : nb::make_tuple(out);
}

// The key under which _writes.py caches the passes of a function that writes: the dtypes, shapes and overlap
// of its arguments. It is kept small, since Python hashes it at each call.
class CallSignature {
 public:
  CallSignature(const Arguments& arguments, const nb::tuple& outputs, CallMemory& memory)
      : words_(1 + (arguments.values().size() + outputs.size()) * (kMaxRank + 2), memory),
        spans_(arguments.values().size() + outputs.size(), memory) {
    for (const Arguments::Value& value : arguments.values()) add(value.object, value.kind);
    std::ranges::sort(spans_);
    const auto reaches_into = [](const Bytes& a, const Bytes& b) { return a.second > b.first; };
    overlaps_ = std::ranges::adjacent_find(spans_, reaches_into) != spans_.end();
    words_.add(word_of(arguments.dialect().default_float, overlaps_));

    for (const nb::handle array : outputs) {
      add(array, kind_of(array));
      const auto is_array = [&](const Arguments::Value& value) { return value.object.is(array); };
      words_.add(std::ranges::find_if(arguments.values(), is_array) - arguments.values().begin());
    }
  }

  nb::bytes bytes() const { return nb::bytes(words_.begin(), words_.size() * sizeof(std::int64_t)); }
  // Whether the spans of two inputs have a byte in common.
  bool overlaps() const { return overlaps_; }

 private:
  using Bytes = std::pair<std::int64_t, std::int64_t>;  // the first address, and the one after the last

  // Each field has a byte.
  static std::int64_t word_of(auto... fields) {
    std::int64_t word = 0;
    ((word = word << 8 | static_cast<std::int64_t>(fields)), ...);
    return word;
  }

  void add(nb::handle object, Kind kind) {
    if (kind == Kind::kPacked) {
      const PackedArray& weight = packed_array(object);
      add_shape(word_of(kind, weight.origin, weight.packed.dtype()), weight.packed.shape());
    } else if (is_array(kind)) {
      add_array(object, kind);
    } else {
      words_.add(std::bit_cast<std::int64_t>(object.type().ptr()));
    }
  }

  void add_array(nb::handle object, Kind kind) {
    Array array;
    try {
      library_of(kind).outline(object, array);
    } catch (const Refusal&) {  // The call itself refuses it, by its name.
      words_.add(-1);
      return;
    }
    add_shape(word_of(kind, array.writable, array.dtype), array.shape);
    const auto address = std::bit_cast<std::int64_t>(array.data);
    Bytes span{address, address + size_of(array.dtype)};
    for (std::size_t i = 0; i < array.shape.size(); ++i)
      (array.byte_strides[i] < 0 ? span.first : span.second) += (array.shape[i] - 1) * array.byte_strides[i];
    if (std::ranges::count(array.shape, 0) == 0) spans_.add(span);
  }

  void add_shape(std::int64_t facts, const Dims& shape) {
    words_.add(word_of(facts, shape.size()));
    for (const std::int64_t extent : shape) words_.add(extent);
  }

  BoundedList<std::int64_t> words_;
  BoundedList<Bytes> spans_;
  bool overlaps_ = false;
};

PyObject* signature_of(PyObject* /*module*/, PyObject* const* objects, std::size_t count,
                       PyObject* keywords) noexcept {
  return answer_python([&] {
    CallMemory memory;
    const Arguments arguments(objects, count, keywords, memory);
    return CallSignature(arguments, outputs_in(arguments.out()), memory).bytes();
  });
}

}  // namespace

void bind_arrays(nb::module_& module) {
  module.def("view", view_of);
  module.def("call_unseen_by_dynamo", [](nb::handle function, nb::handle args, nb::handle kwargs) {
    const std::array arguments{args.ptr(), kwargs.ptr()};
    return call_unseen_by_dynamo(function, arguments.data(), arguments.size(), nullptr);
  });
  module.def("infer", infer_call);
  module.def("gives_numpy", [](const nb::args& objects) {
    CallMemory memory;
    const Kind kind = arguments_in(objects, memory).result_kind();
    return kind == Kind::kNumpyArray || kind == Kind::kNumpyNumber;
  });
  module.def("any_overlap", [](const nb::args& objects) {
    CallMemory memory;
    return CallSignature(arguments_in(objects, memory), {}, memory).overlaps();
  });
  // Made by hand, since it is part of every call of a function that writes.
  static PyMethodDef method{"signature_of",
                            reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(signature_of)),
                            METH_FASTCALL | METH_KEYWORDS, nullptr};
  module.attr("signature_of") = new_reference(PyCFunction_New(&method, nullptr));
}

}  // namespace shapejit::python
