// What Python code needs to know of arrays, whichever library they belong to.
#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <memory_resource>
#include <span>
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

// Holds the signature of about a dozen operands.
constexpr std::size_t kSignatureStackBytes = 4096;

Arguments arguments_in(const nb::args& objects) {
  return {PySequence_Fast_ITEMS(objects.ptr()), objects.size(), nullptr, *std::pmr::new_delete_resource()};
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
      ops::infer_view(*node.op->view, ops::Call(node.op->schema, node.arguments, {&in_bytes, 1}), view);
  return viewing.copies ? nb::none() : library.view(array, view, viewing.offset);
}

// The dtype and shape of each result.
std::vector<std::pair<DType, ops::IntList>> infer_call(const Program& program, const nb::args& objects) {
  const Arguments arguments = arguments_in(objects);
  const auto definition = program.definition->in_dialect(arguments.dialect());
  Operands operands(*definition, *std::pmr::new_delete_resource());
  for (const Arguments::Value& value : arguments.values()) operands.add_input(value);
  std::vector<std::pair<DType, ops::IntList>> results;
  for (const ops::Layout& layout : api::infer(*definition, operands.inputs()))
    results.emplace_back(layout.dtype, ops::IntList(layout.shape.begin(), layout.shape.end()));
  return results;
}

// All that the passes of a function that writes depend on.
class CallSignature {
 public:
  CallSignature(const Arguments& arguments, std::pmr::memory_resource& memory)
      : words_(&memory), spans_(&memory) {
    words_.reserve(8 * (arguments.values().size() + 2));
    spans_.reserve(arguments.values().size());
    words_.push_back(static_cast<std::int64_t>(arguments.dialect().default_float));
    for (const Arguments::Value& value : arguments.values()) add(value.object, value.kind);
    std::ranges::sort(spans_);
    const auto reaches_into = [](const Bytes& a, const Bytes& b) { return a.second > b.first; };
    overlaps_ = std::ranges::adjacent_find(spans_, reaches_into) != spans_.end();
    words_.push_back(overlaps_ ? 1 : 0);

    const nb::handle out = arguments.out();
    if (!out.is_valid()) return;
    if (PyTuple_Check(out.ptr()) || PyList_Check(out.ptr())) {
      for (const nb::handle array : nb::tuple(out)) add_output(array, arguments);
    } else {
      add_output(out, arguments);
    }
  }

  nb::bytes bytes() const { return nb::bytes(words_.data(), words_.size() * sizeof(std::int64_t)); }
  // Whether the spans of two inputs have a byte in common.
  bool overlaps() const { return overlaps_; }

 private:
  using Bytes = std::pair<std::int64_t, std::int64_t>;  // the first address, and the one after the last

  void add_output(nb::handle array, const Arguments& arguments) {
    add(array, kind_of(array));
    const auto is_array = [&](const Arguments::Value& value) { return value.object.is(array); };
    words_.push_back(std::ranges::find_if(arguments.values(), is_array) - arguments.values().begin());
  }

  void add(nb::handle object, Kind kind) {
    words_.push_back(static_cast<std::int64_t>(kind));
    if (kind == Kind::kNumber) {
      words_.push_back(std::bit_cast<std::int64_t>(object.type().ptr()));
    } else if (kind == Kind::kPacked) {
      add_layout(packed_array(object).packed.dtype(), packed_array(object).packed.shape());
    } else if (is_array(kind)) {
      add_array(object, library_of(kind));
    }
  }

  void add_array(nb::handle object, const ArrayLibrary& library) {
    Array array;
    try {
      library.outline(object, array);
    } catch (const Refusal&) {  // The call itself refuses it, by its name.
      words_.push_back(-1);
      return;
    }
    add_layout(array.dtype, array.shape);
    words_.push_back(array.writable ? 1 : 0);
    const auto address = std::bit_cast<std::int64_t>(array.data);
    Bytes span{address, address + size_of(array.dtype)};
    for (std::size_t i = 0; i < array.shape.size(); ++i)
      (array.byte_strides[i] < 0 ? span.first : span.second) += (array.shape[i] - 1) * array.byte_strides[i];
    if (std::ranges::count(array.shape, 0) == 0) spans_.push_back(span);
  }

  void add_layout(DType dtype, const Dims& shape) {
    words_.push_back(static_cast<std::int64_t>(dtype));
    words_.push_back(std::ssize(shape));
    for (const std::int64_t extent : shape) words_.push_back(extent);
  }

  std::pmr::vector<std::int64_t> words_;
  std::pmr::vector<Bytes> spans_;
  bool overlaps_ = false;
};

PyObject* signature_of(PyObject* /*module*/, PyObject* const* objects, std::size_t count,
                       PyObject* keywords) noexcept {
  return answer_python([&] {
    std::array<std::byte, kSignatureStackBytes> stack;
    std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size(), std::pmr::new_delete_resource());
    return CallSignature(Arguments(objects, count, keywords, memory), memory).bytes();
  });
}

}  // namespace

void bind_arrays(nb::module_& module) {
  module.def("view", view_of);
  module.def("infer", infer_call);
  module.def("gives_numpy", [](const nb::args& objects) {
    const Kind kind = arguments_in(objects).result_kind();
    return kind == Kind::kNumpyArray || kind == Kind::kNumpyNumber;
  });
  module.def("any_overlap", [](const nb::args& objects) {
    return CallSignature(arguments_in(objects), *std::pmr::new_delete_resource()).overlaps();
  });
  // Made by hand, since it is part of every call of a function that writes.
  static PyMethodDef method{"signature_of",
                            reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(signature_of)),
                            METH_FASTCALL | METH_KEYWORDS, nullptr};
  module.attr("signature_of") = new_reference(PyCFunction_New(&method, nullptr));
}

}  // namespace shapejit::python
