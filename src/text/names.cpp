#include "text/names.hpp"

#include <shapejit/dims.hpp>
#include <shapejit/error.hpp>

#include <array>
#include <bit>
#include <limits>
#include <utility>

#include "ir/formatting.hpp"

namespace shapejit::text {
namespace {

bool is_letter(char32_t c) {
  if (c < 0x80) return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  // The blocks of the world's scripts, without those of punctuation and symbols.
  const bool is_alphabetic = c >= U'À' && c < 0x2000 && c != U'×' && c != U'÷';
  const bool is_east_asian = c >= 0x3040 && c < 0xD800;
  return is_alphabetic || is_east_asian || c == U'µ';
}

void require_name(std::string_view name, const char* what) {
  if (name.size() > kMaxNameBytes)
    throw Error(fmt::format("a function has at most {} bytes in a name", kMaxNameBytes));
  if (name.empty() || identifier_length(name) != name.size())
    throw Error(fmt::format("'{}' cannot name {}: it is not an identifier", name, what));
  if (literal_named(name)) throw Error(fmt::format("'{}' cannot name {}: it is a literal", name, what));
}

}  // namespace

CodePoint first_code_point(std::string_view text) {
  constexpr CodePoint kInvalid{kReplacementCharacter, 1};
  const auto lead = static_cast<unsigned char>(text.front());
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (bytes == 0) return {lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return kInvalid;
  char32_t value = lead & (0x7FU >> bytes);
  for (const char c : text.substr(1, bytes - 1)) {
    const auto next = static_cast<unsigned char>(c);
    if (std::countl_one(next) != 1) return kInvalid;
    value = (value << 6U) | (next & 0x3FU);
  }
  // A character has only its shortest encoding.
  constexpr std::array<char32_t, 3> kLeastOfTwoToFourBytes{0x80, 0x800, 0x10000};
  return value < kLeastOfTwoToFourBytes[bytes - 2] ? kInvalid : CodePoint{value, bytes};
}

std::string_view trim(std::string_view text) {
  std::size_t begin = text.size();
  std::size_t end = text.size();
  for (std::size_t at = 0; at < text.size();) {
    const auto [c, bytes] = first_code_point(text.substr(at));
    if (!is_blank(c)) {
      begin = std::min(begin, at);
      end = at + bytes;
    }
    at += bytes;
  }
  return text.substr(begin, end - begin);
}

std::size_t identifier_length(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size()) {
    const auto [c, bytes] = first_code_point(text.substr(length));
    const bool is_later_digit = length > 0 && c >= '0' && c <= '9';
    if (!is_letter(c) && !is_later_digit) break;
    length += bytes;
  }
  return length;
}

std::optional<ops::Argument> literal_named(std::string_view name) {
  if (name == "None") return ops::None{};
  if (name == "True" || name == "False") return Scalar(name == "True");
  if (name == "inf") return Scalar(std::numeric_limits<double>::infinity());
  if (name == "nan") return Scalar(std::numeric_limits<double>::quiet_NaN());
  if (const auto dtype = ops::dtype_named(name)) return *dtype;
  return std::nullopt;
}

ops::Ref declare_input(graph::GraphBuilder& builder, std::string name, bool is_scalar) {
  require_name(name, "an input");
  return builder.input(std::move(name), is_scalar);
}

ops::Ref declare_tensor(graph::GraphBuilder& builder, std::string name, DType dtype,
                        const std::vector<DeclaredExtent>& shape) {
  require_name(name, "an input");
  if (shape.size() > kMaxRank) throw Error(fmt::format("a shape has at most {} extents", kMaxRank));
  graph::Declaration declared{dtype};
  for (const DeclaredExtent& extent : shape) {
    if (const auto* size = std::get_if<std::string>(&extent)) {
      require_name(*size, "a size");
      declared.shape.push_back(builder.size_named(*size));
    } else {
      if (std::get<std::int64_t>(extent) < 0) throw Error("an extent cannot be negative");
      declared.shape.emplace_back(std::get<std::int64_t>(extent));
    }
  }
  return builder.input(std::move(name), false, std::move(declared));
}

}  // namespace shapejit::text
