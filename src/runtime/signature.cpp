#include "runtime/signature.hpp"

#include <algorithm>

#include "graph/schedule.hpp"
#include "ir/hash.hpp"
#include "runtime/float_mode.hpp"
#include "runtime/options.hpp"
#include "runtime/safety/footprint.hpp"

namespace shapejit::runtime {

bool Signature::is_packed(std::size_t operand) const {
  return std::ranges::count(packed_inputs, static_cast<int>(operand), &graph::PackedInput::input) != 0;
}

std::string Signature::spelling_of(std::size_t operand) const {
  const ops::Layout& layout = operands[operand];
  const auto packed = std::ranges::find(packed_inputs, static_cast<int>(operand), &graph::PackedInput::input);
  if (packed == packed_inputs.end()) return layout_text(layout);
  if (packed->format.holds_filters) return fmt::format("{} packed as filters", layout);
  std::string text = fmt::format("{} packed along {}", layout, formats::sums_last(layout.strides) ? -1 : -2);
  if (packed->format.is_quantized()) text += fmt::format(" as {}", packed->format.quantization->name);
  return text + (packed->format.quantizes_activations ? " by i8" : "");
}

std::string Signature::title() const {
  std::vector<std::string> layouts;
  for (std::size_t input = 0; input < inputs().size(); ++input) layouts.push_back(spelling_of(input));
  return fmt::format("{}{}{}", definition->title(), layouts.empty() ? "" : " on ", fmt::join(layouts, ", "));
}

std::string Signature::operand_text(std::size_t operand) const {
  return definition->operand_name(operand) + " (" + layout_text(operands[operand]) + ")";
}

std::uint64_t Signature::hash() const {
  std::uint64_t hash = mix(0, definition.get(), zero_scales.size());
  for (const ops::Layout& layout : operands) {
    hash = mix(hash, layout.dtype);
    for (std::size_t i = 0; i < layout.shape.size(); ++i)
      hash = mix_dimension(hash, layout.shape[i], layout.strides[i]);
  }
  return hash & hash_mask();
}

void check_operands(const Definition& definition, std::span<ops::Layout> operands,
                    std::size_t first_operand) {
  std::size_t operand = first_operand;
  for (ops::Layout& layout : operands) {
    if (const char* const fault = find_fault(layout)) {
      definition.refuse(operand, "(" + layout_text(layout) + ") " + fault);
    }
    clear_unused_strides(layout);
    ++operand;
  }
}

std::vector<ops::Layout> infer_results(const Definition& definition, std::span<const ops::Layout> inputs) {
  const DefaultFloatMode float_mode;
  std::vector<ops::Layout> results = graph::infer(definition.graph(), inputs);
  // Broadcasting can make a result too large out of inputs that are not.
  std::vector<ops::Layout> checked = results;
  check_operands(definition, checked, inputs.size());
  return results;
}

}  // namespace shapejit::runtime
