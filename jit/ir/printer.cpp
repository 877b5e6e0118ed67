#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <string>

#include "ir/formatting.hpp"
#include "ir/program.hpp"
#include "ir/unlikely.hpp"

namespace shapejit::ir {
namespace {

constexpr std::array kOpNames{"input",
                              "constant",
                              "add",
                              "sub",
                              "mul",
                              "div",
                              "fma",
                              "fms",
                              "fnma",
                              "sqrt",
                              "min",
                              "max",
                              "minimum",
                              "mul_high",
                              "and",
                              "or",
                              "xor",
                              "and_not",
                              "shift_left",
                              "shift_right",
                              "shift_right_signed",
                              "equal",
                              "not_equal",
                              "less",
                              "less_equal",
                              "not_less",
                              "not_less_equal",
                              "select",
                              "xor_and",
                              "round",
                              "convert",
                              "bitcast",
                              "round_to_f16",
                              "scaled_reciprocal",
                              "scale",
                              "exponent",
                              "mantissa",
                              "reciprocal_estimate",
                              "rsqrt_estimate",
                              "running_sum",
                              "running_product",
                              "lookup",
                              "lookup_bytes",
                              "gather",
                              "prefetch",
                              "rare"};
static_assert(kOpNames.size() == static_cast<std::size_t>(Op::kRare) + 1);

constexpr std::array kTypeNames{"mask", "i32", "i64", "f32", "f64"};
constexpr std::array kRoundingNames{"to nearest", "down", "up", "toward zero"};

template <class Number>
std::string shortest_text(Number number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

std::string constant_text(Type type, std::uint64_t bits) {
  switch (type) {
    case Type::kMask:
      return bits != 0 ? "true" : "false";
    case Type::kI32:
      return shortest_text(static_cast<std::int32_t>(bits));
    case Type::kI64:
      return shortest_text(static_cast<std::int64_t>(bits));
    case Type::kF32:
      return shortest_text(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    default:
      return shortest_text(std::bit_cast<double>(bits));
  }
}

std::string immediate_text(const Program& program, const Instruction& instruction) {
  switch (instruction.op) {
    case Op::kInput:
      return fmt::format(" {} from {}", instruction.immediate, program.inputs[instruction.immediate]);
    case Op::kConstant:
      return " " + constant_text(instruction.type, instruction.immediate);
    case Op::kMulHigh:
      return fmt::format(" of {} bits", instruction.immediate);
    case Op::kSelect:
      return is_unlikely(instruction) ? " unlikely" : "";
    case Op::kRound:
      return fmt::format(" {}", kRoundingNames[instruction.immediate]);
    case Op::kMantissa:
      return static_cast<Negative>(instruction.immediate) == Negative::kNaN ? " or NaN under 0" : "";
    case Op::kLookup:
      return fmt::format(" in {}", instruction.table().name);
    case Op::kLookupBytes:
      return fmt::format(" in {}", instruction.byte_table().name);
    case Op::kRare:
      return fmt::format(" through {}", instruction.rare_path().name);
    default:
      return "";
  }
}

}  // namespace

std::string to_string(const Program& program) {
  std::string text;
  int id = 0;
  for (const Instruction& instruction : program.instructions) {
    text += fmt::format("  %{}: {} = {}", id++, kTypeNames[static_cast<std::size_t>(instruction.type)],
                        kOpNames[static_cast<std::size_t>(instruction.op)]);
    for (const ValueId arg : instruction.args) {
      if (arg != kNoValue) text += fmt::format(" %{}", arg);
    }
    text += immediate_text(program, instruction) + "\n";
  }
  int index = 0;
  for (const Output& output : program.outputs) {
    text += fmt::format("  output {} = %{} as {}\n", index++, output.value, output.dtype);
  }
  return text;
}

std::string ProgramPrinter::operator()(const Program& program) {
  const auto found = std::ranges::find(printed_, program);
  if (found != printed_.end()) return fmt::format("  program {}, as above\n", found - printed_.begin() + 1);
  printed_.push_back(program);
  return fmt::format("  program {}\n{}", printed_.size(), to_string(program));
}

}  // namespace shapejit::ir
