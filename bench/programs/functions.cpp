#include "programs/functions.hpp"

#include <fmt/core.h>
#include <shapejit/function.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

#include "harness/elements.hpp"
#include "programs/tensor_field.hpp"

namespace shapejit::bench {
namespace {

// Repeated to fill a larger input. It is a prime, so that no two rows are equal.
constexpr std::int64_t kPoolElements = 65'537;
// Of a larger output, about this many evenly spaced elements are checked, which bounds the time and the
// memory.
constexpr std::int64_t kMostSamples = std::int64_t{1} << 22;

/// A job's function and its operands.
struct Call {
  /// `place` gives the address of a tensor's first element.
  Call(const Job& job, const std::function<std::byte*(const TensorField&)>& place)
      : function(Function::parse(job.at(1))) {
    for (const std::string& field : std::span(job).subspan(2)) {
      const std::string value = field.substr(field.find(' ') + 1);
      if (field.starts_with("bool ")) {
        inputs.emplace_back(value == "True");
      } else if (field.starts_with("integer ")) {
        inputs.emplace_back(std::stoll(value));
      } else if (field.starts_with("real ")) {
        inputs.emplace_back(std::stod(value));
      } else {
        const TensorField tensor = parse_tensor(field);
        add(tensor, place(tensor));
      }
    }
  }

  void add(const TensorField& tensor, std::byte* first) {
    const View view(first, tensor.layout.dtype(), tensor.layout.shape(), tensor.layout.strides());
    if (tensor.is_output) {
      outputs.emplace_back(view);
    } else {
      inputs.emplace_back(view);
    }
  }

  Method method(std::function<void()> verify) const {
    const auto kept = std::make_shared<const std::vector<Input>>(inputs);  // Holds the scalars' values.
    std::vector<void*> data;
    for (const Input& input : *kept) {
      data.push_back(input.view() != nullptr ? input.view()->data()
                                             : const_cast<void*>(input.scalar().data()));
    }
    for (const Output& output : outputs) data.push_back(output.view().data());
    const Kernel kernel = function.specialize(inputs, outputs);
    return make_method("kernel", [kernel, data, kept] { kernel.run(data); }, std::move(verify));
  }

  Function function;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
};

/// The elements from the start of a tensor's buffer to the last one that it uses.
std::int64_t buffer_elements(const TensorField& tensor) {
  std::int64_t last = tensor.address / size_of(tensor.layout.dtype());
  for (std::size_t dim = 0; dim < tensor.layout.rank(); ++dim) {
    last += (tensor.layout.shape()[dim] - 1) * std::max<std::int64_t>(tensor.layout.strides()[dim], 0);
  }
  return last + 1;
}

Tensor converted(const View& view, DType dtype) {
  return Function::parse(fmt::format("(x) -> x.to({})", name_of(dtype)))(view);
}

/// Floats lie between -2 and 2, and integers between -60 and 60.
void fill(const View& buffer, std::int64_t seed, bool positive) {
  const double bound = is_floating(buffer.dtype()) || buffer.dtype() == DType::kBool ? 2 : 60;
  RandomValues random(seed);
  std::vector<double> values(kPoolElements);
  for (double& value : values) {
    value = bound * random();
    if (positive || buffer.dtype() == DType::kU8) value = std::abs(value) + 0.125;
    if (buffer.dtype() == DType::kBool) value = std::trunc(value);
  }
  const Tensor pool = converted(View(values.data(), {kPoolElements}), buffer.dtype());
  const std::int64_t size = size_of(buffer.dtype());
  for (std::int64_t start = 0; start < buffer.numel(); start += kPoolElements) {
    const std::int64_t count = std::min(kPoolElements, buffer.numel() - start);
    std::memcpy(static_cast<std::byte*>(buffer.data()) + start * size, pool.data(), count * size);
  }
}

/// The elements of the buffers that are checked, gaps between a tensor's elements included.
std::vector<double> samples_of(std::span<const View> buffers) {
  std::vector<double> samples;
  for (const View& buffer : buffers) {
    const Tensor values = converted(buffer.slice(0, {}, {}, buffer.numel() / kMostSamples | 1), DType::kF64);
    const auto* first = values.data<const double>();
    samples.insert(samples.end(), first, first + values.numel());
  }
  return samples;
}

/// Relative, as in array_programs/judge.py. Commits may differ in the order of their sums.
double tolerance_of(std::span<const View> buffers) {
  double coarsest = 1e-12;
  for (const View& buffer : buffers) {
    if (buffer.dtype() == DType::kBF16) coarsest = std::max(coarsest, 0x1p-5);
    if (buffer.dtype() == DType::kF16) coarsest = std::max(coarsest, 0x1p-8);
    if (buffer.dtype() == DType::kF32) coarsest = std::max(coarsest, 1e-4);
  }
  return coarsest;
}

void compare(std::span<const double> actual, const double* expected, double tolerance) {
  // A result that cancels keeps the error of its terms, whose size the other elements suggest.
  double total = 0;
  for (std::size_t i = 0; i < actual.size(); ++i)
    total += std::isfinite(expected[i]) ? std::abs(expected[i]) : 0;
  const double mean = total / static_cast<double>(actual.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]))) continue;
    if (std::abs(actual[i] - expected[i]) < tolerance * std::max(mean, std::abs(expected[i]))) continue;
    throw std::runtime_error(
        fmt::format("checked element {} is {}, and the other commit's is {}", i, actual[i], expected[i]));
  }
}

}  // namespace

Method placed_function(const Job& job, const Arena& arena) {
  return Call(job, [&](const TensorField& tensor) { return arena.at(tensor.address); }).method([] {});
}

Method standalone_function(const Job& job, Arena& arena, Results results) {
  std::vector<View> read;
  std::vector<View> written;
  const auto place = [&](const TensorField& tensor) {
    const DType dtype = tensor.layout.dtype();
    const std::int64_t count = buffer_elements(tensor);
    std::byte* buffer = tensor.is_output ? arena.output(dtype, count) : arena.reserve(count * size_of(dtype));
    (tensor.is_output ? written : read).emplace_back(buffer, dtype, Dims{count});
    return buffer + tensor.address;
  };
  Call call(job, place);
  if (call.outputs.empty()) {
    for (const View& result : call.function.infer(call.inputs)) {
      const TensorField output{true, 0, View(nullptr, result.dtype(), result.shape())};
      call.add(output, place(output));
    }
  }
  Method method = call.method(nullptr);

  // Inputs have either sign, unless that leads outside the function's domain.
  const auto fill_inputs = [&](bool positive) {
    for (std::size_t i = 0; i < read.size(); ++i) fill(read[i], static_cast<std::int64_t>(i), positive);
  };
  fill_inputs(false);
  for (const View& buffer : written) std::memset(buffer.data(), 0, buffer.numel() * size_of(buffer.dtype()));
  method.repeat(1);
  const std::vector<double> trial = samples_of(written);
  if (std::ranges::any_of(trial, [](double value) { return std::isnan(value); })) fill_inputs(true);

  auto* record = reinterpret_cast<double*>(arena.reserve(std::ssize(trial) * size_of(DType::kF64)));
  const double tolerance = std::max(tolerance_of(read), tolerance_of(written));
  method.verify = [=] {
    const std::vector<double> samples = samples_of(written);
    if (results == Results::kCompare) return compare(samples, record, tolerance);
    std::ranges::copy(samples, record);
  };
  return method;
}

}  // namespace shapejit::bench
