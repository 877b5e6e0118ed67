#include "ops/argument.hpp"

#include <array>
#include <charconv>
#include <ranges>

#include "ir/dtypes.hpp"
#include "ir/formatting.hpp"

namespace shapejit::ops {
namespace {

std::string spell(const Scalar& number) {
  if (number.dtype() == DType::kBool) return number.to<bool>() ? "True" : "False";
  if (number.dtype() == DType::kI64) return fmt::to_string(number.to<std::int64_t>());
  if (number.dtype() == DType::kU64) return fmt::to_string(number.to<std::uint64_t>());
  // Not {fmt}, which writes 1e+05 as 100000: the canonical text must not change.
  std::array<char, 32> buffer{};
  const char* end = std::to_chars(buffer.begin(), buffer.end(), number.to<double>()).ptr;
  const std::string shortest(buffer.cbegin(), end);
  return shortest.find_first_of(".en") == std::string::npos ? shortest + ".0" : shortest;
}

}  // namespace

Size as_size(const Argument& integer) {
  const auto* size = std::get_if<Size>(&integer);
  return size != nullptr ? *size : Size(std::get<Scalar>(integer).to<std::int64_t>());
}

Argument list_of_integers(std::span<const Argument> integers) {
  IntList constants;
  for (const Argument& each : integers) {
    if (const auto* number = std::get_if<Scalar>(&each)) constants.push_back(number->to<std::int64_t>());
  }
  if (constants.size() == integers.size()) return constants;
  SizeList sizes;
  for (const Argument& each : integers) sizes.push_back(as_size(each));
  return sizes;
}

std::string to_string(const Argument& argument) {
  if (const auto* ref = std::get_if<Ref>(&argument)) return ref->is_scalar ? "a run-time scalar" : "a tensor";
  if (const auto* number = std::get_if<Scalar>(&argument)) return spell(*number);
  if (const auto* dtype = std::get_if<DType>(&argument)) return std::string(name_of(*dtype));
  if (const auto* text = std::get_if<std::string>(&argument)) return fmt::format("\"{}\"", *text);
  if (const auto* list = std::get_if<IntList>(&argument)) return fmt::format("{}", *list);
  if (const auto* size = std::get_if<Size>(&argument)) return size->text();
  if (const auto* list = std::get_if<SizeList>(&argument))
    return fmt::format("[{}]", fmt::join(*list | std::views::transform(&Size::text), ", "));
  if (const auto* list = std::get_if<RefList>(&argument)) return list->empty() ? "[]" : "a list of tensors";
  if (const auto* list = std::get_if<OptionalRefList>(&argument)) {
    if (list->tensors.empty())
      return fmt::format("[{}]", fmt::join(std::vector<std::string_view>(list->length, "None"), ", "));
    return std::ssize(list->tensors) == list->length ? "a list of tensors" : "a list of tensors and Nones";
  }
  return "None";
}

std::optional<DType> dtype_named(std::string_view name) {
  const DTypeRow* const row = std::ranges::find(kDTypeRows, name, &DTypeRow::name);
  return row != std::end(kDTypeRows) ? std::optional(row->dtype) : std::nullopt;
}

}  // namespace shapejit::ops
