#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "cli/operands.hpp"

namespace shapejit::cli {
namespace {

constexpr std::string_view kWordCharacters = "abcdefghijklmnopqrstuvwxyz0123456789_";

// Names beyond those in the table of dtypes. Not `float` or `int`, on whose widths NumPy and PyTorch
// disagree.
constexpr std::pair<std::string_view, DType> kOtherDTypeNames[] = {
    {"bool_", DType::kBool}, {"boolean", DType::kBool}, {"short", DType::kI16}, {"long", DType::kI64},
    {"fp16", DType::kF16},   {"half", DType::kF16},     {"fp32", DType::kF32},  {"single", DType::kF32},
    {"fp64", DType::kF64},   {"double", DType::kF64}};

bool is_name_of(const detail::DTypeRow& row, std::string_view word) {
  const bool is_integer = row.dtype != DType::kBool && !is_floating(row.dtype);
  return word == row.name || word == row.long_name ||
         (is_integer && word == fmt::format("{}_t", row.long_name)) ||
         std::ranges::count(kOtherDTypeNames, std::pair(word, row.dtype)) > 0;
}

// In lower case, with a plain space for each of any kind.
std::string normalized(std::string_view text) {
  std::string clean;
  for (const unsigned char c : text) clean += std::isspace(c) != 0 ? ' ' : static_cast<char>(std::tolower(c));
  return clean;
}

class LayoutParser {
 public:
  explicit LayoutParser(std::string_view text) : text_(text) {}

  View parse(Packing* packing) {
    if (std::ranges::any_of(text_, [](unsigned char c) { return c > 0x7F; }))
      fail("it has a character outside ASCII, perhaps an invisible one");
    const DType dtype = read_dtype();
    View view(nullptr, dtype, read_shape());
    while (!rest_.empty()) {
      if (accept("^")) {
        view = read_permutation(view);
      } else if (accept("/")) {
        view = read_step(view);
      } else if (accept_words({"with", "strides"}) || accept_words({"strides"})) {
        view = read_strides(view);
      } else if (packing != nullptr && accept_words({"packed", "along"})) {
        packing->sum_dim = read_integer("a dimension", -std::ssize(view.shape()));
        if (!accept("as")) continue;
        packing->format = read_word();
        if (accept("by")) packing->activations = read_word();
      } else if (packing != nullptr && accept_words({"packed", "as", "filters"})) {
        packing->groups = read_groups();
      } else {
        fail(
            "only a permutation such as ^10, a step such as /2, 'with strides [1,8]' or an input's "
            "'packed along -1' or 'packed as filters' may follow the shape; each operand is an argument of "
            "its own");
      }
    }
    return view;
  }

 private:
  [[noreturn]] void fail(const std::string& reason) const {
    throw Error(fmt::format("operand '{}': {}", text_, reason));
  }

  void skip_spaces() {
    while (!rest_.empty() && rest_.front() == ' ') rest_.remove_prefix(1);
  }

  bool accept(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    skip_spaces();
    return true;
  }

  bool accept_words(std::initializer_list<std::string_view> words) {
    const std::string_view before = rest_;
    if (std::ranges::all_of(words, [this](std::string_view word) { return accept(word); })) return true;
    rest_ = before;
    return false;
  }

  std::string_view read_word() {
    const std::string_view word = rest_.substr(0, rest_.find_first_not_of(kWordCharacters));
    accept(word);
    return word;
  }

  DType read_dtype() {
    skip_spaces();
    for (const std::string_view module : {"torch.", "numpy.", "np."}) accept(module);
    const std::string_view word = read_word();
    std::vector<std::string_view> names;
    for (const detail::DTypeRow& row : detail::kDTypeRows) {
      if (is_name_of(row, word)) return row.dtype;
      names.emplace_back(row.name);
    }
    fail(fmt::format("expected a number, or a dtype and a shape such as f32[128,768]; the dtypes are {}",
                     fmt::join(names, " ")));
  }

  std::int64_t read_integer(const char* what, std::int64_t least = 0) {
    std::int64_t count = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), count);
    if (error != std::errc() || count < least)
      fail(fmt::format("expected {} from {} to 2^63 - 1", what, least));
    rest_.remove_prefix(end - rest_.data());
    skip_spaces();
    return count;
  }

  std::int64_t read_groups() {
    if (!accept("for")) return 1;
    const std::int64_t groups = read_integer("a number of groups", 1);
    if (!accept("groups") && !accept("group")) fail("expected 'groups' after their number");
    return groups;
  }

  // Of a list whose '[' has been read.
  Dims read_items(const char* what, std::int64_t least, const char* list) {
    Dims items;
    while (!accept("]")) {
      if (items.size() == kMaxRank) fail("a tensor has at most 32 dimensions");
      items.push_back(read_integer(what, least));
      if (!accept(",") && !rest_.starts_with(']')) fail(fmt::format("expected ',' or ']' in the {}", list));
    }
    return items;
  }

  Dims read_shape() {
    if (!accept("[")) fail("expected a shape such as [128,768] after the dtype");
    const Dims shape = read_items("an extent", 0, "shape");
    std::int64_t elements = 1;
    for (const std::int64_t extent : shape) {
      if (__builtin_mul_overflow(elements, extent, &elements)) fail("its size overflows 64 bits");
    }
    return shape;
  }

  View read_strides(const View& view) {
    if (!accept("[")) fail("expected strides such as [1,128]");
    const Dims strides = read_items("a stride", INT64_MIN, "strides");
    if (strides.size() != view.rank())
      fail(fmt::format("give a stride for each of the {} dimensions", view.rank()));
    return {nullptr, view.dtype(), view.shape(), strides};
  }

  View read_permutation(const View& view) {
    Dims order;
    while (order.size() < kMaxRank && rest_.find_first_of("0123456789") == 0) {
      order.push_back(rest_.front() - '0');
      accept(rest_.substr(0, 1));
    }
    if (!std::ranges::is_permutation(order, std::views::iota(0, static_cast<int>(view.rank()))))
      fail(fmt::format("after ^, name each of the {} dimensions by one digit", view.rank()));
    return view.permute(order);
  }

  View read_step(const View& view) {
    const std::int64_t step = read_integer("a step");
    if (step == 0 || view.rank() == 0) fail("a step is at least 1, and needs a dimension to step through");
    return view.slice(-1, {}, {}, step);
  }

  std::string_view text_;
  std::string clean_ = normalized(text_);
  std::string_view rest_ = clean_;
};

// Whether the whole of the text is a T.
template <class T>
bool read_whole(const std::string& text, T& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size() || text.empty()) return false;
  if (error != std::errc()) throw Error(fmt::format("the number {} is out of range", text));
  return true;
}

}  // namespace

View parse_layout(std::string_view text, Packing* packing) { return LayoutParser(text).parse(packing); }

std::optional<Scalar> parse_scalar(std::string_view text) {
  std::string word = normalized(text);
  word.erase(word.find_last_not_of(' ') + 1);
  word.erase(0, word.find_first_not_of(" +"));
  if (word == "true" || word == "false") return Scalar(word == "true");
  if (std::uint64_t integer = 0; read_whole(word, integer)) return Scalar(integer);
  if (std::int64_t negative = 0; read_whole(word, negative)) return Scalar(negative);
  if (double real = 0; read_whole(word, real)) return Scalar(real);
  return std::nullopt;
}

}  // namespace shapejit::cli
