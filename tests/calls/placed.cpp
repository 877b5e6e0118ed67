#include "calls/placed.hpp"

#include <fmt/format.h>
#include <shapejit/function.hpp>
#include <shapejit/packed.hpp>

#include <algorithm>
#include <array>
#include <list>
#include <stdexcept>

#include "calls/c_interface.hpp"

namespace shapejit::test {
namespace {

void require_inferred(bool is_right, std::size_t result) {
  if (!is_right)
    throw std::logic_error(fmt::format("result {} is inferred to have another dtype or shape", result));
}

class CppCall {
 public:
  CppCall(const Case& c, const PlacedCase& placed) : function_(Function::parse(c.text())) {
    for (const Case::Id id : c.inputs()) add_input(c.term(id), placed.input(id).view());
    const std::vector<View> results = function_.infer(inputs_);
    for (std::size_t i = 0; i < c.results().size(); ++i) {
      const Array& expected = c.array(c.results()[i].term);
      require_inferred(results[i].dtype() == expected.dtype && results[i].shape() == Dims(expected.shape), i);
      outputs_.emplace_back(placed.output(i).view());
      addresses_.push_back(placed.output(i).view().data());
    }
  }

  void call() const { function_.call(inputs_, outputs_); }
  void run_kernel() const { function_.specialize(inputs_, outputs_).run(addresses_); }
  std::string explain() const { return function_.explain(inputs_, outputs_); }

 private:
  void add_input(const Case::Term& term, const View& view) {
    if (term.packed_groups || term.packed_sum_dim) {
      inputs_.emplace_back(packed_.emplace_back(term.packed_groups
                                                    ? pack_filters(view, *term.packed_groups)
                                                    : pack(view, term.packed_sum_dim.value())));
      return addresses_.push_back(const_cast<void*>(packed_.back().data()));
    }
    inputs_.push_back(term.scalar ? Input(*term.scalar) : Input(view));
    addresses_.push_back(view.data());
  }

  Function function_;
  std::list<Packed> packed_;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::vector<void*> addresses_;
};

class CCall {
 public:
  CCall(const Case& c, const PlacedCase& placed) : function_(parse_in_c(c.text())) {
    require_success(function_ == nullptr ? 1 : 0);
    for (const Case::Id id : c.inputs()) add_input(c.term(id), placed.input(id).view());
    for (std::size_t i = 0; i < c.results().size(); ++i)
      outputs_.push_back(describe(placed.output(i).view()));
    check_inference(c);
  }

  void call() const {
    require_success(
        sj_call(function_.get(), inputs_.data(), inputs_.size(), outputs_.data(), outputs_.size()));
  }

  void run_kernel() const {
    sj_kernel* kernel = nullptr;
    require_success(sj_specialize(function_.get(), inputs_.data(), inputs_.size(), outputs_.data(),
                                  outputs_.size(), &kernel));
    const KernelHandle owner(kernel, sj_kernel_release);
    require_success(sj_run(kernel, addresses_.data()));
  }

 private:
  static void require_success(int status) {
    if (status != 0) throw Error(sj_last_error());
  }

  // Part of the address goes into byte_offset, which the C++ interface lacks.
  sj_tensor describe(const View& view) {
    sj_tensor tensor = c_tensor(view);
    tensor.byte_offset = reinterpret_cast<std::uintptr_t>(view.data()) % 256;
    tensor.data = static_cast<std::byte*>(view.data()) - tensor.byte_offset;
    addresses_.push_back(view.data());
    return tensor;
  }

  void add_input(const Case::Term& term, const View& view) {
    sj_tensor& tensor = inputs_.emplace_back(describe(view));
    if (!term.packed_groups && !term.packed_sum_dim) return;
    sj_packed* packed = nullptr;
    require_success(term.packed_groups ? sj_pack_filters(&tensor, *term.packed_groups, &packed)
                                       : sj_pack(&tensor, term.packed_sum_dim.value(), &packed));
    packed_.emplace_back(packed, sj_packed_release);
    tensor = *sj_packed_tensor(packed);
    addresses_.back() = tensor.data;
  }

  void check_inference(const Case& c) const {
    std::vector<std::array<std::int64_t, SJ_MAX_RANK>> shapes(sj_output_count(function_.get()));
    std::vector<sj_tensor> results;
    for (auto& shape : shapes) results.push_back({.shape = shape.data()});
    require_success(
        sj_infer(function_.get(), inputs_.data(), inputs_.size(), results.data(), results.size()));
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Array& expected = c.array(c.results()[i].term);
      const sj_dtype dtype = c_dtype(expected.dtype);
      require_inferred(results[i].dtype.code == dtype.code && results[i].dtype.bits == dtype.bits &&
                           std::ranges::equal(std::span(shapes[i]).first(results[i].ndim), expected.shape),
                       i);
    }
  }

  FunctionHandle function_;
  std::vector<PackedHandle> packed_;
  std::vector<sj_tensor> inputs_;
  std::vector<sj_tensor> outputs_;
  std::vector<void*> addresses_;
};

}  // namespace

PlacedCase::PlacedCase(const Case& c, GuardedMemory::Edge edge) : case_(c) {
  for (const Case::Id id : c.inputs()) {
    const Case::Term& term = c.term(id);
    inputs_.try_emplace(id, term.array.dtype, term.array.shape, term.layout, edge)
        .first->second.write(term.array);
  }
  for (const auto& [term, stored, layout, over] : c.results()) {
    outputs_.push_back(over ? Buffer(stored.dtype, stored.shape, layout, input(*over))
                            : Buffer(stored.dtype, stored.shape, layout, edge));
  }
}

void PlacedCase::run(Route route) const {
  switch (route) {
    case Route::kCall:
      return CppCall(case_, *this).call();
    case Route::kKernel:
      return CppCall(case_, *this).run_kernel();
    case Route::kCallInC:
      return CCall(case_, *this).call();
    case Route::kKernelInC:
      return CCall(case_, *this).run_kernel();
  }
}

std::string PlacedCase::fault_by(Route route) const {
  for (const auto& [id, buffer] : inputs_) buffer.restore();
  for (const Buffer& buffer : outputs_) buffer.restore();
  std::string refusal;
  try {
    run(route);
  } catch (const Error& error) {
    refusal = error.what();
  } catch (const std::exception& error) {
    return fmt::format("threw: {}", error.what());
  }
  // The C interface has only the message to tell it by.
  const bool names_an_index = refusal.find("an index of its dimension") != std::string::npos;
  if (names_an_index && case_.bad_index() != Case::BadIndex::kNone) return fault_outside_outputs();
  if (case_.bad_index() == Case::BadIndex::kCertain)
    return fmt::format("it has a bad index, but its refusal is '{}'", refusal);
  if (refusal != case_.refusal())
    return fmt::format("its refusal is '{}', not '{}'", refusal, case_.refusal());
  return fault_in_memory(!refusal.empty());
}

std::string PlacedCase::fault_in_memory(bool is_refused) const {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    if (is_refused) {
      if (!outputs_[i].unchanged()) return fmt::format("it was refused, but output {} changed", i);
      continue;
    }
    const std::string wrong = differences(outputs_[i].read(), case_.results()[i].stored);
    if (!wrong.empty()) return fmt::format("output {}: {}", i, wrong);
  }
  return fault_outside_outputs();
}

std::string PlacedCase::fault_outside_outputs() const {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    if (!outputs_[i].gaps_unchanged()) return fmt::format("bytes outside output {} changed", i);
  }
  for (const auto& [id, buffer] : inputs_) {
    const bool is_overwritten = std::ranges::count(case_.results(), id, &Case::Result::over) != 0;
    if (!is_overwritten && !buffer.unchanged()) return fmt::format("input {} changed", case_.term(id).name);
  }
  return {};
}

std::string PlacedCase::explain() const { return CppCall(case_, *this).explain(); }

std::vector<Array> PlacedCase::read_outputs() const {
  std::vector<Array> arrays;
  for (const Buffer& buffer : outputs_) arrays.push_back(buffer.read());
  return arrays;
}

std::vector<Array> inferred(const Case& c, const std::string& text) {
  std::list<View> views;
  std::vector<Input> inputs;
  for (const Case::Id id : c.inputs()) {
    const Case::Term& term = c.term(id);
    const View& view = views.emplace_back(nullptr, term.array.dtype, Dims(term.array.shape));
    inputs.push_back(term.scalar ? Input(*term.scalar) : Input(view));
  }
  try {
    std::vector<Array> results;
    for (const View& view : Function::parse(text).infer(inputs))
      results.push_back({view.dtype(), Shape(view.shape().begin(), view.shape().end())});
    return results;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace shapejit::test
