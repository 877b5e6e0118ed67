#include "ops/suggestion.hpp"

#include <algorithm>
#include <cstddef>

#include "ir/dtypes.hpp"
#include "ir/formatting.hpp"

namespace shapejit::ops {
namespace {

struct Synonym {
  std::string_view theirs;
  std::string_view ours;
};

// What NumPy, PyTorch, SciPy or C call the very same thing.
// clang-format off
constexpr Synonym kSynonyms[] = {
    // Operators
    {"absolute", "abs"}, {"fabs", "abs"}, {"negative", "neg"}, {"subtract", "sub"}, {"multiply", "mul"},
    {"divide", "div"}, {"truediv", "div"}, {"floordiv", "floor_divide"}, {"mod", "remainder"},
    {"power", "pow"}, {"ln", "log"}, {"rint", "round"}, {"around", "round"}, {"fix", "trunc"},
    {"sine", "sin"}, {"cosine", "cos"}, {"tangent", "tan"}, {"degrees", "rad2deg"}, {"radians", "deg2rad"},
    {"arcsin", "asin"}, {"arccos", "acos"}, {"arctan", "atan"}, {"arctan2", "atan2"}, {"arcsinh", "asinh"},
    {"arccosh", "acosh"}, {"arctanh", "atanh"}, {"expit", "sigmoid"}, {"logistic", "sigmoid"},
    {"swish", "silu"}, {"equal", "eq"}, {"not_equal", "ne"}, {"less", "lt"}, {"less_equal", "le"},
    {"greater", "gt"}, {"greater_equal", "ge"}, {"invert", "bitwise_not"}, {"bitwise_invert", "bitwise_not"},
    {"left_shift", "bitwise_left_shift"}, {"right_shift", "bitwise_right_shift"}, {"variance", "var"},
    {"astype", "to"}, {"cast", "to"}, {"copy", "clone"}, {"concat", "cat"}, {"concatenate", "cat"},
    {"view", "reshape"}, {"expand_dims", "unsqueeze"}, {"swapaxes", "transpose"}, {"swapdims", "transpose"},
    {"permute_dims", "permute"}, {"matrix_transpose", "mT"}, {"t", "mT"},
    {"take_along_axis", "gather"}, {"take_along_dim", "gather"}, {"put_along_axis", "scatter"}, {"cumulative_sum", "cumsum"}, {"cumulative_prod", "cumprod"}, {"cumproduct", "cumprod"},
    {"tile", "repeat"}, {"reverse", "flip"}, {"circshift", "roll"}, {"range", "arange"}, {"iota", "arange"},
    {"sdpa", "scaled_dot_product_attention"},
    {"norm", "linalg_vector_norm"}, {"vector_norm", "linalg_vector_norm"}, {"product", "prod"}, {"stddev", "std"},
    // Parameters
    {"axis", "dim"}, {"axis", "dims"}, {"axes", "dim"}, {"axes", "dims"}, {"dims", "dim"}, {"dim", "dims"},
    {"keepdims", "keepdim"}, {"ddof", "correction"}, {"epsilon", "eps"}, {"stop", "end"}, {"input", "self"},
    {"a_min", "min"}, {"a_max", "max"}, {"shape", "size"}, {"causal", "is_causal"},
    {"shift", "shifts"}, {"reps", "repeats"}, {"k", "diagonal"},
    // Literals
    {"infinity", "inf"}, {"fp16", "f16"}, {"half", "f16"}, {"fp32", "f32"}, {"fp64", "f64"}, {"double", "f64"},
    {"long", "i64"}, {"boolean", "bool"},
};

// Functions that other libraries have, and that are one slip away from a different one of ours.
constexpr std::string_view kLookalikes[] = {
    "acosd", "acot", "acoth", "asind", "atand", "cosd", "coshm", "cosm", "coth", "erfcx", "erfi", "fma",
    "geglu", "glu", "isin", "isnat", "log1m", "reglu", "signm", "sind", "sinhm", "sinm", "sort", "sqrtm",
    "tand", "tanhm", "tanm", "dstack", "hstack", "vstack", "tri",
};
// clang-format on

// In shorter words, nearly any slip gives another name.
constexpr std::size_t kLettersForSwap = 3;
constexpr std::size_t kLettersForAnySlip = 4;

std::string in_lower_case(std::string_view name) {
  std::string lower;
  for (const char c : name) lower += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

// An underscore at an end stays, since relu_ is not relu.
std::string without_style(std::string_view name) {
  std::string plain = in_lower_case(name);
  if (plain.size() > 2) {
    const auto is_separator = [](char c) { return c == '_' || c == '-' || c == ' '; };
    plain.erase(std::remove_if(plain.begin() + 1, plain.end() - 1, is_separator), plain.end() - 1);
  }
  return plain;
}

bool are_letters(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= 'a' && c <= 'z'; });
}

// Where two names differ: what each has between the start and the end that they share.
struct Difference {
  Difference(std::string_view typed_name, std::string_view meant_name)
      : typed(typed_name), meant(meant_name) {
    const std::size_t start = std::ranges::mismatch(typed, meant).in1 - typed.begin();
    typed.remove_prefix(start);
    meant.remove_prefix(start);
    while (!typed.empty() && !meant.empty() && typed.back() == meant.back()) {
      typed.remove_suffix(1);
      meant.remove_suffix(1);
    }
    const std::string_view before = meant_name.substr(0, start);
    const std::string_view after = meant_name.substr(start + meant.size());
    word_before = before.substr(before.rfind('_') + 1);
    word_after = after.substr(0, after.find('_'));
  }

  std::size_t word_length() const { return word_before.size() + meant.size() + word_after.size(); }

  std::string_view typed;
  std::string_view meant;
  std::string_view word_before;  // the rest of the word that the difference is in
  std::string_view word_after;
};

// One slip of the fingers. Other digits, or another first letter, make another name: exp10, rrelu, vdot.
bool is_misspelling(std::string_view typed, std::string_view meant) {
  const Difference slip(typed, meant);
  if (!are_letters(slip.typed) || !are_letters(slip.meant)) return false;
  if (slip.typed.size() == 2 && slip.meant == std::string{slip.typed[1], slip.typed[0]})
    return slip.word_length() >= kLettersForSwap;
  if (slip.typed.size() > 1 || slip.meant.size() > 1 || slip.word_before.empty()) return false;
  if (slip.word_before == slip.typed) return false;  // a first letter that is doubled is a new one too
  const bool doubles_a_letter = slip.meant.empty() && slip.word_before.ends_with(slip.typed);
  return slip.word_length() >= kLettersForAnySlip || doubles_a_letter;
}

// Empty if there is none.
std::string_view name_meant(std::string_view name, std::span<const std::string_view> candidates) {
  for (const std::string_view candidate : candidates) {
    if (same_but_for_style(name, candidate)) return candidate;
  }
  const auto means = [&](std::string_view theirs, std::string_view ours) {
    return same_but_for_style(name, theirs) && std::ranges::count(candidates, ours) > 0;
  };
  for (const auto& [theirs, ours] : kSynonyms) {
    if (means(theirs, ours)) return ours;
  }
  for (const DTypeRow& row : kDTypeRows) {
    if (means(row.long_name, row.name)) return row.name;
  }
  const std::string typed = in_lower_case(name);
  if (std::ranges::count(kLookalikes, typed) > 0) return {};
  for (const std::string_view candidate : candidates) {
    if (is_misspelling(typed, in_lower_case(candidate))) return candidate;
  }
  return {};
}

}  // namespace

bool same_but_for_style(std::string_view a, std::string_view b) {
  return without_style(a) == without_style(b);
}

std::string suggestion(std::string_view name, std::span<const std::string_view> candidates) {
  const std::string_view meant = name_meant(name, candidates);
  return meant.empty() ? "" : fmt::format("; did you mean '{}'?", meant);
}

}  // namespace shapejit::ops
