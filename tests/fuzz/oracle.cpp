#include "fuzz/oracle.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <utility>

#include "ir/evaluate.hpp"
#include "runtime/host.hpp"

namespace shapejit::fuzz {
namespace {

std::uint64_t bits_of(DType dtype, double value) {
  if (!is_floating(dtype)) return static_cast<std::uint64_t>(static_cast<std::int64_t>(value));
  std::uint64_t bits = 0;
  ir::store_lane(dtype, &bits,
                 dtype == DType::kF64 ? std::bit_cast<std::uint64_t>(value)
                                      : std::bit_cast<std::uint32_t>(static_cast<float>(value)));
  return bits;
}

double float_of(DType dtype, std::uint64_t bits) {
  const ir::Lane lane = ir::load_lane(dtype, &bits);
  return dtype == DType::kF64 ? std::bit_cast<double>(lane)
                              : std::bit_cast<float>(static_cast<std::uint32_t>(lane));
}

std::uint64_t random_element(DType dtype, bool is_summed, std::mt19937_64& random) {
  if (dtype == DType::kBool) return random() % 2;
  const double small = static_cast<double>(random() % (2 * kLargestSummedInput + 1)) - kLargestSummedInput;
  if (is_summed) return bits_of(dtype, dtype == DType::kU8 ? std::abs(small) : small);
  const std::uint64_t style = random() % 8;
  if (style < 2) return random();
  if (style == 2 && is_floating(dtype))
    return bits_of(dtype, small * std::numeric_limits<double>::infinity());
  if (style == 3) return std::uint64_t{1} << (8 * size_of(dtype) - 1);  // -0, or the lowest integer
  return bits_of(dtype, style == 4 ? small : std::normal_distribution<double>(0, 8)(random));
}

}  // namespace

Oracle::Oracle(Trial trial, x86::Target target, std::uint64_t seed)
    : trial_(std::move(trial)), results_(results_of(trial_).value()), likenesses_(trial_, target) {
  std::mt19937_64 random(seed);
  std::vector<Placed> operands;
  for (const Form& input : trial_.inputs) {
    for (std::uint64_t& element : inputs_.emplace_back(input.elements()))
      element = random_element(input.dtype, likenesses_.has_sums, random);
    operands.emplace_back(input).write(inputs_.back());
  }
  for (const Form& result : results_) operands.emplace_back(result);

  // Math functions are built differently for AVX-512, so there the interpreter runs that target's programs.
  const plan::Machine machine{.target = {target.avx512() ? x86::Isa::kAvx512 : x86::Isa::kNone}};
  runtime::set_overrides({.machine = machine, .threads = 1, .interpret = true});
  sj_clear_cache();
  expected_refusal_ = call(operands, false);
  sj_clear_cache();
  runtime::set_overrides({});
  for (std::size_t i = inputs_.size(); i < operands.size(); ++i) expected_.push_back(operands[i].read());
}

bool Oracle::judges_every_result() const {
  return expected_refusal_.empty() && std::ranges::count(likenesses_.of_results, Likeness::kUnknown) == 0;
}

void Oracle::check(Choices& choices) const {
  std::vector<Placed> operands;
  for (std::size_t i = 0; i < inputs_.size(); ++i)
    operands.emplace_back(trial_.inputs[i], choices).write(inputs_[i]);
  for (const Form& result : results_) operands.emplace_back(result, choices);

  const bool overlaps = !inputs_.empty() && choices.one_in(5);
  if (overlaps) {
    const std::size_t input = choices.below(std::min<std::size_t>(inputs_.size(), 256));
    const Form& form = trial_.inputs[input];
    if (form.dtype == results_.back().dtype && form.shape == results_.back().shape && choices.one_in(2)) {
      operands.back() = operands[input];
    } else {
      operands.back().move_onto(operands[input]);
    }
  }
  const std::size_t packed_input = choices.below(4 * std::min<std::size_t>(inputs_.size(), 32) + 1);
  if (packed_input < inputs_.size() && likenesses_.has_sums)
    operands[packed_input].pack(choices.pick({-1, -2}));
  if (const std::string refusal = call(operands, !overlaps && choices.one_in(3));
      refusal != expected_refusal_)
    fail(operands, "its refusal is '" + refusal + "', not '" + expected_refusal_ + "'");
  if (!expected_refusal_.empty()) return;
  for (std::size_t result = 0; result < results_.size(); ++result) compare(result, operands);
  if (!overlaps && !std::ranges::all_of(operands, &Placed::kept_its_gaps))
    fail(operands, "it wrote between an operand's elements");
}

std::string Oracle::call(const std::vector<Placed>& operands, bool uses_kernel) const {
  const FunctionHandle function = parse(trial_.text);
  std::vector<sj_tensor> tensors;
  std::vector<void*> data;
  for (const Placed& operand : operands) {
    tensors.push_back(operand.describe());
    data.push_back(static_cast<std::byte*>(tensors.back().data) + tensors.back().byte_offset);
  }
  const std::size_t inputs = inputs_.size();
  sj_kernel* kernel = nullptr;
  std::string refusal;
  if (!uses_kernel) {
    if (sj_call(function.get(), tensors.data(), inputs, &tensors[inputs], results_.size()) == 0)
      return refusal;
    refusal = sj_last_error();
  }
  // Specializing reads no value, so it must work even then.
  if (sj_specialize(function.get(), tensors.data(), inputs, &tensors[inputs], results_.size(), &kernel) != 0)
    fail(operands, std::string("it was inferred, but then refused: ") + sj_last_error());
  const KernelHandle owner(kernel, sj_kernel_release);
  if (uses_kernel && sj_run(kernel, data.data()) != 0) refusal = sj_last_error();
  if (!refusal.empty() && trial_.text.find("Scalar") == std::string::npos)
    fail(operands, "it has no run-time scalar, but its run was refused: " + refusal);
  return refusal;
}

void Oracle::compare(std::size_t result, const std::vector<Placed>& operands) const {
  if (likenesses_.of_results[result] == Likeness::kUnknown) return;
  const DType dtype = results_[result].dtype;
  double tolerance = 0;
  if (likenesses_.of_results[result] == Likeness::kClose) tolerance = size_of(dtype) == 2 ? 0x1p-5 : 0x1p-12;

  const Elements got = operands[inputs_.size() + result].read();
  const Elements& expected = expected_[result];
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i] == expected[i]) continue;
    std::string values = std::to_string(got[i]) + ", not " + std::to_string(expected[i]);
    if (is_floating(dtype)) {
      const double x = float_of(dtype, got[i]);
      const double y = float_of(dtype, expected[i]);
      if (std::isnan(x) && std::isnan(y)) continue;
      if ((likenesses_.has_sums || tolerance != 0) && std::isfinite(y) &&
          std::abs(x - y) <= tolerance * std::max(std::abs(y), 1.0))
        continue;
      values += " (" + std::to_string(x) + ", not " + std::to_string(y) + ")";
    }
    fail(operands, "element " + std::to_string(i) + " of result " + std::to_string(result) + " is " + values);
  }
}

void Oracle::fail(const std::vector<Placed>& operands, const std::string& complaint) const {
  std::string report;
  for (const Placed& operand : operands) report += "  placed as " + operand.text() + "\n";
  const runtime::Overrides& overrides = runtime::options().overrides;
  const plan::Machine machine = runtime::current_machine();
  trial_.fail(report + "  for " + std::string(runtime::isa_name(machine.target.isa)) +
              (overrides.interpret ? ", interpreted, " : ", ") +
              std::to_string(machine.target.register_limit) + " registers, an L1 of " +
              std::to_string(machine.l1_bytes) + " and " + std::to_string(overrides.threads) + " threads\n" +
              complaint);
}

runtime::Overrides random_overrides(Choices& choices) {
  plan::Machine machine{.target = runtime::host_machine().target};
  if (machine.target.avx512() && choices.one_in(2)) machine.target = {x86::Isa::kAvx2};
  if (choices.one_in(6)) machine.target.register_limit = choices.between(x86::Target::kMinRegisters, 16);
  if (choices.one_in(3)) machine = {machine.target, 4 << 10, 16 << 10, 32 << 10};
  machine.zen = choices.one_in(2);
  machine.skylake_server = !machine.zen && choices.one_in(3);
  return {.machine = machine, .threads = choices.pick({1, 1, 2, 3})};
}

}  // namespace shapejit::fuzz
