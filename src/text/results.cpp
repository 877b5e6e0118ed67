#include "text/results.hpp"

#include <shapejit/error.hpp>

#include <cstdint>

#include "ir/formatting.hpp"
#include "ops/operator.hpp"

namespace shapejit::text {

ops::Ref item_of(const ops::RefList& list, std::span<const Subscript> subscripts) {
  const bool is_single = subscripts.size() == 1 && subscripts[0].size() == 1;
  const auto* number = is_single ? std::get_if<Scalar>(&subscripts[0].front()) : nullptr;
  const std::int64_t count = std::ssize(list);
  if (number != nullptr && number->dtype() == DType::kI64) {
    const auto index = number->to<std::int64_t>();
    if (index >= -count && index < count) return list[index < 0 ? index + count : index];
  }
  throw Error(fmt::format("these are {} tensors; choose one by a constant integer from {} to {}", count,
                          -count, count - 1));
}

std::optional<ops::Ref> result_named(const graph::GraphBuilder& builder, const ops::Argument& value,
                                     std::string_view name) {
  if (!std::holds_alternative<ops::RefList>(value) || name.empty()) return std::nullopt;
  for (const ops::Ref ref : std::get<ops::RefList>(value)) {
    const graph::Node& node = builder[ref];
    if (node.op != nullptr && node.op->schema.results[node.result] == name) return ref;
  }
  return std::nullopt;
}

std::vector<ops::Argument> unpacked(std::vector<ops::Argument> values) {
  const auto* list = values.size() == 1 ? std::get_if<ops::RefList>(&values.front()) : nullptr;
  if (list == nullptr) return values;
  return {list->begin(), list->end()};
}

}  // namespace shapejit::text
