#include "fuzz/trial.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "api/c_operands.hpp"
#include "runtime/safety/footprint.hpp"

namespace shapejit::fuzz {

std::int64_t Form::elements() const {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape)
    count = std::min(count * std::min(extent, kMostElements + 1), kMostElements + 1);
  return count;
}

sj_tensor Form::describe() const {
  return {.device = {SJ_DEVICE_CPU, 0},
          .ndim = static_cast<std::int32_t>(shape.size()),
          .dtype = api::kDtypeCodes[static_cast<std::size_t>(dtype)],
          .shape = const_cast<std::int64_t*>(shape.data())};
}

ops::Layout Form::layout() const { return {dtype, shape, runtime::row_major_strides(shape)}; }

void Trial::fail(const std::string& complaint) const {
  std::string report = "FAILED: " + text + "\n";
  for (const Form& input : inputs)
    report += "  on " + std::string(name_of(input.dtype)) + runtime::list_text(input.shape) + "\n";
  std::fprintf(stderr, "%s%s\n", report.c_str(), complaint.c_str());
  std::abort();
}

FunctionHandle parse(const std::string& text) {
  sj_function* function = nullptr;
  sj_parse(text.c_str(), &function);
  return {function, sj_function_release};
}

std::optional<std::vector<Form>> results_of(const Trial& trial) {
  const FunctionHandle function = parse(trial.text);
  if (function == nullptr) return std::nullopt;
  std::vector<sj_tensor> inputs;
  for (const Form& input : trial.inputs) inputs.push_back(input.describe());
  std::vector<std::array<std::int64_t, SJ_MAX_RANK>> shapes(sj_output_count(function.get()));
  std::vector<sj_tensor> outputs;
  for (auto& shape : shapes) outputs.push_back({.shape = shape.data()});
  if (sj_infer(function.get(), inputs.data(), inputs.size(), outputs.data(), outputs.size()) != 0)
    return std::nullopt;

  std::vector<Form> results;
  for (const sj_tensor& output : outputs) {
    const auto* const code = std::ranges::find_if(api::kDtypeCodes, [&](sj_dtype known) {
      return known.code == output.dtype.code && known.bits == output.dtype.bits;
    });
    results.push_back({static_cast<DType>(code - api::kDtypeCodes.begin()),
                       Dims(std::span<const std::int64_t>(output.shape, output.ndim))});
    if (results.back().elements() > kMostElements) return std::nullopt;
  }
  return results;
}

}  // namespace shapejit::fuzz
