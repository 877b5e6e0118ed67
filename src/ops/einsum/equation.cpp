// Reads an equation such as "...ij,jk->...ik" as NumPy and PyTorch do.
#include <algorithm>
#include <optional>
#include <string_view>

#include "ops/einsum/network.hpp"

namespace shapejit::ops::einsum {
namespace {

constexpr std::int64_t kFirstCapital = 26;

// What the equation says of one operand, or of the result.
struct Subscripts {
  std::vector<std::int64_t> letters;
  std::optional<std::size_t> ellipsis;  // how many letters precede it

  // With the ellipsis as the last `count` of `all` dimensions, so that ellipses broadcast.
  Indices spelled_out(std::size_t count, std::size_t all) const {
    Indices indices;
    for (std::size_t i = 0; i <= letters.size(); ++i) {
      for (std::size_t dim = all - count; i == ellipsis && dim < all; ++dim)
        indices.push_back(static_cast<std::int64_t>(kLetters + dim));
      if (i < letters.size()) indices.push_back(letters[i]);
    }
    return indices;
  }
};

struct Equation {
  std::vector<Subscripts> operands{1};
  std::optional<Subscripts> result;
};

Equation read_subscripts(const Call& call) {
  const std::string_view text = std::get<std::string>(call[0]);
  Equation equation;
  for (std::size_t at = 0; at < text.size(); ++at) {
    Subscripts& current = equation.result ? *equation.result : equation.operands.back();
    const char c = text[at];
    if (c >= 'a' && c <= 'z') {
      current.letters.push_back(c - 'a');
    } else if (c >= 'A' && c <= 'Z') {
      current.letters.push_back(kFirstCapital + c - 'A');
    } else if (text.substr(at).starts_with("...")) {
      if (current.ellipsis) call.refuse({0}, "the '...' at position {} is the second in its subscripts", at);
      current.ellipsis = current.letters.size();
      at += 2;
    } else if (c == ',' || text.substr(at).starts_with("->")) {
      if (equation.result)
        call.refuse({0}, "the '{}' at position {} follows the '->' of the one result", c, at);
      if (c == ',') {
        equation.operands.emplace_back();
      } else {
        equation.result = Subscripts();
        ++at;
      }
    } else if (c != ' ') {
      call.refuse({0}, "the '{}' at position {} is no letter, comma or space, nor part of '...' or '->'", c,
                  at);
    }
  }
  return equation;
}

// The ellipsis, and then the letters that come once, in the order of ASCII.
Subscripts implicit_result(const std::array<int, kLetters>& counts) {
  Subscripts result{.ellipsis = 0};
  for (std::size_t i = 0; i < kLetters; ++i) {
    const std::size_t index = (i + kFirstCapital) % kLetters;
    if (counts[index] == 1) result.letters.push_back(static_cast<std::int64_t>(index));
  }
  return result;
}

Subscripts checked_result(const Call& call, const Equation& equation) {
  std::array<int, kLetters> counts{};
  for (const Subscripts& operand : equation.operands) {
    for (const std::int64_t index : operand.letters) ++counts[index];
  }
  if (!equation.result) return implicit_result(counts);
  for (IndexSet seen; const std::int64_t index : equation.result->letters) {
    if (counts[index] == 0)
      call.refuse({0}, "the result's index '{}' is in no operand", spelling_of({index}));
    if (seen[index]) call.refuse({0}, "index '{}' comes twice in the result", spelling_of({index}));
    seen.set(index);
  }
  return *equation.result;
}

}  // namespace

Network parse_equation(const Call& call) {
  const Equation equation = read_subscripts(call);
  const auto& tensors = std::get<RefList>(call[1]);
  if (equation.operands.size() != tensors.size())
    call.refuse({0}, "it has subscripts for {} operands, but the call has {}", equation.operands.size(),
                tensors.size());
  if (tensors.size() > kMostOperands)
    call.refuse({}, "the call has {} operands; the limit is {}", tensors.size(), kMostOperands);

  std::size_t hidden = 0;  // the dimensions that the longest ellipsis stands for
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Layout& layout = call.layout_of(tensors[i]);
    const auto& [letters, ellipsis] = equation.operands[i];
    if (ellipsis ? letters.size() > layout.shape.size() : letters.size() != layout.shape.size()) {
      call.refuse({0}, "operand {} is {}, of rank {}, but the equation gives it {} indices", i, layout,
                  layout.shape.size(), letters.size());
    }
    hidden = std::max(hidden, layout.shape.size() - letters.size());
  }

  Network network;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Layout& layout = call.layout_of(tensors[i]);
    const Subscripts& subscripts = equation.operands[i];
    network.operands.push_back(
        {&layout, subscripts.spelled_out(layout.shape.size() - subscripts.letters.size(), hidden)});
  }
  const Subscripts result = checked_result(call, equation);
  if (result.letters.size() + (result.ellipsis ? hidden : 0) > kMaxRank)
    call.refuse({0}, "the result would have over {} dimensions", kMaxRank);
  network.result = result.spelled_out(hidden, hidden);
  network.measure(call);
  return network;
}

}  // namespace shapejit::ops::einsum
