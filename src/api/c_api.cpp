#include <shapejit/shapejit.h>
#include <shapejit/model.hpp>
#include <shapejit/options.hpp>
#include <shapejit/quantized.hpp>

#include <algorithm>
#include <exception>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "api/c_operands.hpp"
#include "api/dispatch.hpp"
#include "api/internal.hpp"
#include "api/view_operands.hpp"
#include "api/weights.hpp"
#include "ir/dtypes.hpp"
#include "ir/formatting.hpp"
#include "ops/suggestion.hpp"
#include "runtime/per_thread.hpp"
#include "runtime/report/counters.hpp"
#include "runtime/report/explain.hpp"
#include "runtime/threads/parallel.hpp"

struct sj_function {
  std::shared_ptr<const shapejit::runtime::Definition> definition;
  std::shared_ptr<const shapejit::runtime::Source> source;
  std::shared_ptr<const shapejit::api::Weights> weights;
  std::vector<sj_tensor> weight_tensors;  // which describe those
};

struct sj_kernel {
  shapejit::runtime::DirectCall direct;  // a copy of the plan's, which saves sj_run a load
  std::shared_ptr<const shapejit::runtime::Plan> plan;
  std::shared_ptr<const shapejit::runtime::Source> source;
  std::shared_ptr<const shapejit::api::Weights> weights;
};

struct sj_kernel_range {
  shapejit::runtime::SizeGrid grid;
  std::vector<sj_kernel> kernels;  // for each point
};

struct sj_packed {
  shapejit::Input packed;
  sj_tensor tensor;  // which points into it
};

namespace {

using shapejit::Error;
namespace api = shapejit::api;
namespace ops = shapejit::ops;
namespace runtime = shapejit::runtime;

constinit thread_local const char* last_error = "";

// The strings that one thread has been handed.
struct LentStrings {
  std::string error;
  std::string explanation;
  std::string option;

  ~LentStrings() { last_error = ""; }
};

// A function's or a kernel's, which may be null.
template <class Handle>
const runtime::Source* source_in(const Handle* handle) {
  return handle != nullptr ? handle->source.get() : nullptr;
}

[[noreturn]] void rethrow_with_place(const runtime::Source* source) {
  try {
    throw;
  } catch (const shapejit::graph::OperatorError& error) {
    runtime::Source::point_to(source, error);
  }
}

[[gnu::cold]] int record_current_exception(const runtime::Source* source) noexcept {
  try {
    try {
      rethrow_with_place(source);
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      last_error = runtime::PerThread<LentStrings>::get().error.assign(error.what()).c_str();
    }
  } catch (const std::bad_alloc&) {
    last_error = "out of memory";
  } catch (...) {
    last_error = "an unknown exception was thrown";
  }
  return 1;
}

template <class Body>
[[gnu::always_inline]] inline int guarded(const Body& body,
                                          const runtime::Source* source = nullptr) noexcept {
  try {
    body();
    return 0;
  } catch (...) {
    return record_current_exception(source);
  }
}

// For the work of a function or a kernel, whose errors then say where an operator was written.
template <class Handle, class Body>
int guarded(const Handle* handle, const Body& body) noexcept {
  return guarded(body, source_in(handle));
}

[[noreturn, gnu::noinline]] void refuse_null(const char* argument) {
  throw Error(fmt::format("the argument '{}' is null", argument));
}

template <class T>
T* non_null(T* pointer, const char* argument) {
  if (pointer == nullptr) [[unlikely]]
    refuse_null(argument);
  return pointer;
}

// The inputs of a call, with any weights after them. It makes sure that both arrays can be read.
class AllInputs {
 public:
  AllInputs(const sj_function* function, const sj_tensor* inputs, std::size_t n_inputs,
            const sj_tensor* outputs, std::size_t n_outputs) {
    const runtime::Definition& definition = *non_null(function, "function")->definition;
    api::check_counts(definition, function->weights.get(), n_inputs, n_outputs);
    if (n_inputs != 0) non_null(inputs, "inputs");
    non_null(outputs, "outputs");
    all_ = {inputs, n_inputs};
    if (function->weight_tensors.empty()) return;
    joined_.assign(all_.begin(), all_.end());
    joined_.insert(joined_.end(), function->weight_tensors.begin(), function->weight_tensors.end());
    all_ = joined_;
  }

  std::span<const sj_tensor> operator*() const { return all_; }

 private:
  std::span<const sj_tensor> all_;
  std::vector<sj_tensor> joined_;
};

[[gnu::noinline]] void call_with_care(const sj_function* function, const sj_tensor* inputs,
                                      std::size_t n_inputs, const sj_tensor* outputs, std::size_t n_outputs) {
  const AllInputs all(function, inputs, n_inputs, outputs, n_outputs);
  api::call(*function->definition, *all, std::span(outputs, n_outputs));
}

sj_kernel kernel_of(const std::shared_ptr<const runtime::Plan>& plan, const sj_function& function) {
  return {function.weights == nullptr ? plan->direct_call() : runtime::DirectCall(), plan, function.source,
          function.weights};
}

// Gives `run` the kernel's plan, and the addresses of all its operands.
int with_plan(const sj_kernel* kernel, void* const* data, const auto& run) {
  return guarded(kernel, [&] {
    const runtime::Plan& plan = *non_null(kernel, "kernel")->plan;
    api::with_addresses(plan, kernel->weights.get(), non_null(data, "data"),
                        [&](void* const* all) { run(plan, all); });
  });
}

[[gnu::noinline]] int run_guarded(const sj_kernel* kernel, void* const* data) {
  return with_plan(kernel, data, [](const runtime::Plan& plan, void* const* all) { plan.run(all); });
}

sj_dtype c_dtype_of(shapejit::DType dtype) {
  const shapejit::DTypeRow& row = shapejit::row_of(dtype);
  return {static_cast<std::uint8_t>(row.encoding), static_cast<std::uint8_t>(8 * row.size), 1};
}

void describe_result(const ops::Layout& layout, sj_tensor& tensor) {
  tensor.device = {SJ_DEVICE_CPU, 0};
  tensor.ndim = static_cast<std::int32_t>(layout.shape.size());
  tensor.dtype = c_dtype_of(layout.dtype);
  std::ranges::copy(layout.shape, tensor.shape);
  if (tensor.strides != nullptr) std::ranges::copy(layout.strides, tensor.strides);
}

std::int64_t statistic_named(std::string_view name) {
  std::vector<std::string_view> known;
  for (const runtime::NamedCounter& counter : runtime::kCounters) {
    if (ops::same_but_for_style(counter.name, name)) return runtime::read_counters().*counter.total;
    known.emplace_back(counter.name);
  }
  throw Error(fmt::format("there is no statistic '{}'; the statistics are {}", name, fmt::join(known, ", ")));
}

// Not assigned for null.
shapejit::View view_to_pack(const char* operation, const char* name, const sj_tensor* tensor) {
  if (tensor == nullptr) return {};
  if (api::is_packed(*tensor))
    throw Error(fmt::format("{}: what was given as {} is packed already", operation, name));
  const ops::Layout layout =
      layout_of(*tensor, *runtime::Definition::parse(fmt::format("({0}) -> {0}", name)), 0);
  return {address_of(*tensor), layout.dtype, layout.shape, layout.strides};
}

// It points into the View or the Packed.
sj_tensor tensor_of(const shapejit::Input& input) {
  const shapejit::View& view = *shapejit::described_view(input);
  const auto code = static_cast<std::int32_t>(format_code(input));
  return {view.data(),
          {input.packed() != nullptr ? api::kPackedDevice | code : SJ_DEVICE_CPU, 0},
          static_cast<std::int32_t>(view.rank()),
          c_dtype_of(view.dtype()),
          const_cast<std::int64_t*>(view.shape().data()),
          const_cast<std::int64_t*>(view.strides().data()),
          0};
}

sj_packed* new_packed(const shapejit::Packed& packed) {
  auto* const result = new sj_packed{packed, {}};
  result->tensor = tensor_of(result->packed);
  return result;
}

}  // namespace

int sj_parse(const char* text, sj_function** function) {
  return guarded([&] {
    *non_null(function, "function") = nullptr;
    *function =
        new sj_function{runtime::Definition::parse(non_null(text, "text")), runtime::Source::of_text(text)};
  });
}

int sj_load(const char* path, sj_function** function) {
  return guarded([&] {
    *non_null(function, "function") = nullptr;
    using shapejit::FunctionAccess;
    const shapejit::Function model = shapejit::load(non_null(path, "path"));
    sj_function loaded{FunctionAccess::definition(model).shared_from_this(), nullptr,
                       FunctionAccess::weights(model)};
    for (const shapejit::Input& weight : loaded.weights->values())
      loaded.weight_tensors.push_back(tensor_of(weight));
    *function = new sj_function(std::move(loaded));
  });
}

void sj_function_release(sj_function* function) { delete function; }

size_t sj_input_count(const sj_function* function) {
  return function != nullptr ? function->definition->input_count() - function->weight_tensors.size() : 0;
}

size_t sj_output_count(const sj_function* function) {
  return function != nullptr ? function->definition->output_count() : 0;
}

int sj_infer(const sj_function* function, const sj_tensor* inputs, size_t n_inputs, sj_tensor* outputs,
             size_t n_outputs) {
  return guarded(function, [&] {
    const AllInputs all(function, inputs, n_inputs, outputs, n_outputs);
    const runtime::Definition& definition = *function->definition;
    const std::vector<ops::Layout> results = api::infer(definition, *all);
    for (std::size_t i = 0; i < n_outputs; ++i) {
      if (outputs[i].shape == nullptr)
        definition.refuse(definition.input_count() + i,
                          "has a null shape; it needs room for SJ_MAX_RANK values");
    }
    for (std::size_t i = 0; i < n_outputs; ++i) describe_result(results[i], outputs[i]);
  });
}

int sj_call(const sj_function* function, const sj_tensor* inputs, size_t n_inputs, const sj_tensor* outputs,
            size_t n_outputs) {
  try {  // not through guarded(), whose closure would cost a frame
    if (function == nullptr || inputs == nullptr || outputs == nullptr || function->weights != nullptr)
        [[unlikely]] {
      call_with_care(function, inputs, n_inputs, outputs, n_outputs);
    } else {
      function->definition->check_counts(n_inputs, n_outputs);
      api::call(*function->definition, std::span(inputs, n_inputs), std::span(outputs, n_outputs));
    }
    return 0;
  } catch (...) {
    return record_current_exception(source_in(function));
  }
}

int sj_specialize(const sj_function* function, const sj_tensor* inputs, size_t n_inputs,
                  const sj_tensor* outputs, size_t n_outputs, sj_kernel** kernel) {
  return guarded(function, [&] {
    *non_null(kernel, "kernel") = nullptr;
    const AllInputs all(function, inputs, n_inputs, outputs, n_outputs);
    const auto& plan = api::find_entry(runtime::CallTable::current(), *function->definition, *all,
                                       std::span(outputs, n_outputs), runtime::Need::kExact)
                           .plan;
    *kernel = new sj_kernel(kernel_of(plan, *function));
  });
}

void sj_kernel_release(sj_kernel* kernel) { delete kernel; }

int sj_run(const sj_kernel* kernel, void* const* data) {
  if (kernel == nullptr || data == nullptr || kernel->direct.entry == nullptr) [[unlikely]]
    return run_guarded(kernel, data);
  return kernel->direct.entry(data, kernel->direct.sizes);
}

int sj_workspace_bytes(const sj_kernel* kernel, int threads, size_t* bytes) {
  return guarded(
      [&] { *non_null(bytes, "bytes") = non_null(kernel, "kernel")->plan->workspace_bytes(threads); });
}

int sj_run_in_workspace(const sj_kernel* kernel, void* const* data, void* workspace, size_t bytes) {
  return with_plan(kernel, data, [&](const runtime::Plan& plan, void* const* all) {
    plan.run_in(all,
                {static_cast<std::byte*>(bytes == 0 ? workspace : non_null(workspace, "workspace")), bytes});
  });
}

int sj_specialize_range(const sj_function* function, const sj_tensor* inputs, size_t n_inputs,
                        const sj_tensor* outputs, size_t n_outputs, const sj_size_range* ranges,
                        size_t n_ranges, void (*resize)(void* context, const int64_t* sizes), void* context,
                        sj_kernel_range** range) {
  return guarded([&] {
    *non_null(range, "range") = nullptr;
    const auto all_inputs = [&] { return AllInputs(function, inputs, n_inputs, outputs, n_outputs); };
    all_inputs();  // which checks the arguments before `resize` runs
    std::vector<runtime::SizeGrid::Range> axes;
    for (const auto [first, last, step] : std::span(non_null(ranges, "ranges"), n_ranges))
      axes.push_back({first, last, step == 0 ? 1 : step});
    sj_kernel_range made{runtime::SizeGrid(axes), {}};
    const auto signature_for = [&](std::span<const std::int64_t> sizes) {
      non_null(resize, "resize")(context, sizes.data());
      std::vector<ops::Layout> no_results;
      return api::signature_of(*function->definition, *all_inputs(), std::span(outputs, n_outputs),
                               no_results);
    };
    for (const auto& plan : runtime::plan_range(made.grid, function->source, signature_for))
      made.kernels.push_back(kernel_of(plan, *function));
    *range = new sj_kernel_range(std::move(made));
  });
}

void sj_kernel_range_release(sj_kernel_range* range) { delete range; }

int sj_kernel_at(const sj_kernel_range* range, const int64_t* sizes, const sj_kernel** kernel) {
  return guarded([&] {
    *non_null(kernel, "kernel") = nullptr;
    const runtime::SizeGrid& grid = non_null(range, "range")->grid;
    *kernel = &range->kernels[grid.point_of({non_null(sizes, "sizes"), grid.rank()})];
  });
}

int sj_range_workspace_bytes(const sj_kernel_range* range, int threads, size_t* bytes) {
  return guarded([&] {
    std::size_t most = 0;
    for (const sj_kernel& kernel : non_null(range, "range")->kernels)
      most = std::max(most, kernel.plan->workspace_bytes(threads));
    *non_null(bytes, "bytes") = most;
  });
}

int sj_run_batch(const sj_kernel* kernel, void* const* const* data, size_t count) {
  return guarded(kernel, [&] {
    const runtime::Plan& plan = *non_null(kernel, "kernel")->plan;
    api::run_batch(plan, kernel->weights.get(), count == 0 ? data : non_null(data, "data"), count);
  });
}

int sj_pack(const sj_tensor* factor, int64_t sum_dim, sj_packed** packed) {
  return guarded([&] {
    *non_null(packed, "packed") = nullptr;
    *packed = new_packed(shapejit::pack(view_to_pack("pack", "factor", non_null(factor, "factor")), sum_dim));
  });
}

int sj_pack_quantized(const sj_tensor* codes, const char* format, const sj_tensor* scales,
                      const sj_tensor* zero_points, const char* activations, sj_packed** packed) {
  return guarded([&] {
    *non_null(packed, "packed") = nullptr;
    const shapejit::Quantized weight{view_to_pack("pack_quantized", "codes", non_null(codes, "codes")),
                                     non_null(format, "format"),
                                     view_to_pack("pack_quantized", "scales", scales),
                                     view_to_pack("pack_quantized", "zero_points", zero_points)};
    *packed = new_packed(shapejit::pack_quantized(weight, non_null(activations, "activations")));
  });
}

int sj_quantize(const sj_tensor* weight, const char* format, const char* activations, int64_t group_size,
                sj_packed** packed) {
  return guarded([&] {
    *non_null(packed, "packed") = nullptr;
    *packed = new_packed(shapejit::quantize(view_to_pack("quantize", "weight", non_null(weight, "weight")),
                                            non_null(format, "format"), non_null(activations, "activations"),
                                            group_size));
  });
}

int sj_pack_filters(const sj_tensor* weight, int64_t groups, sj_packed** packed) {
  return guarded([&] {
    *non_null(packed, "packed") = nullptr;
    *packed = new_packed(
        shapejit::pack_filters(view_to_pack("pack_filters", "weight", non_null(weight, "weight")), groups));
  });
}

void sj_packed_release(sj_packed* packed) { delete packed; }

const sj_tensor* sj_packed_tensor(const sj_packed* packed) {
  return packed != nullptr ? &packed->tensor : nullptr;
}

int sj_explain(const sj_kernel* kernel, const char** text) {
  return guarded([&] {
    std::string& lent = runtime::PerThread<LentStrings>::get().explanation;
    lent = runtime::explain(*non_null(kernel, "kernel")->plan);
    *non_null(text, "text") = lent.c_str();
  });
}

int sj_set_option(const char* name, const char* value) {
  return guarded([&] { shapejit::set_option(non_null(name, "name"), non_null(value, "value")); });
}

int sj_get_option(const char* name, const char** value) {
  return guarded([&] {
    std::string& lent = runtime::PerThread<LentStrings>::get().option;
    lent = shapejit::get_option(non_null(name, "name"));
    *non_null(value, "value") = lent.c_str();
  });
}

int sj_set_threads(const sj_threads* threads, sj_threads* previous) {
  return guarded([&] {
    const sj_threads chosen = threads != nullptr ? *threads : sj_threads{};
    if (chosen.count < 0 || (chosen.count == 0 && chosen.parallel_for != nullptr)) {
      throw Error(
          fmt::format("the threads' count is {}; it must be at least 1, or 0 where there is no parallel_for",
                      chosen.count));
    }
    if (previous != nullptr) *previous = runtime::callers_threads();
    runtime::set_callers_threads(chosen);
  });
}

const char* sj_instruction_set() {
  const char* name = "none";
  guarded([&] { name = shapejit::instruction_set().data(); });  // a literal, so it ends in a null
  return name;
}

int sj_get_statistic(const char* name, int64_t* value) {
  return guarded([&] { *non_null(value, "value") = statistic_named(non_null(name, "name")); });
}

int sj_clear_cache() { return guarded(shapejit::clear_cache); }

const char* sj_last_error() { return last_error; }
