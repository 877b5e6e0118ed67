#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <stdexcept>

namespace shapejit::x86 {

// An extent, stride or offset in a kernel: a constant plus multiples of symbols. Symbol i stands for entry i
// of the block of sizes that each call of the kernel is given.
class Size {
 public:
  struct Term {
    std::int64_t symbol : 16;
    std::int64_t multiple : 48;  // as many bits as an address has

    bool operator==(const Term&) const = default;
    // Clang cannot default this for bit-fields.
    std::strong_ordering operator<=>(const Term& other) const {
      using Pair = std::array<std::int64_t, 2>;
      return Pair{symbol, multiple} <=> Pair{other.symbol, other.multiple};
    }
  };

  constexpr Size(std::int64_t constant = 0) : constant_(constant) {}
  static constexpr Size symbol(int index) { return Size().add({index, 1}); }

  constexpr bool is_known() const { return terms_[0].multiple == 0; }
  constexpr std::int64_t constant() const { return constant_; }
  // For rules of thumb, which take a size that is not known for a long one.
  std::int64_t magnitude() const { return is_known() ? std::abs(constant_) : INT64_MAX; }
  constexpr std::span<const Term> terms() const {
    return {terms_.begin(), std::ranges::find(terms_, Term{})};
  }

  constexpr std::int64_t value(const std::int64_t* sizes) const {
    std::int64_t sum = constant_;
    for (const Term term : terms()) sum += term.multiple * sizes[term.symbol];
    return sum;
  }

  friend constexpr Size operator+(Size sum, const Size& other) {
    sum.constant_ += other.constant_;
    if (other.is_known()) return sum;
    for (const Term term : other.terms()) sum.add(term);
    return sum;
  }
  friend constexpr Size operator*(std::int64_t factor, const Size& size) {
    Size product(factor * size.constant_);
    if (size.is_known()) return product;
    for (const Term term : size.terms()) product.add({term.symbol, factor * term.multiple});
    return product;
  }
  friend constexpr Size operator-(const Size& a, const Size& b) { return a + (-1 * b); }

  // Sizes that differ only by a constant sort together.
  std::strong_ordering operator<=>(const Size&) const = default;

 private:
  constexpr Size& add(Term term) {
    if (term.multiple == 0) return *this;
    auto* const place = std::ranges::find_if(
        terms_, [&](const Term& each) { return each.multiple == 0 || each.symbol >= term.symbol; });
    if (place != terms_.end() && place->multiple != 0 && place->symbol == term.symbol) {
      place->multiple += term.multiple;
      if (place->multiple == 0) *std::shift_left(place, terms_.end(), 1) = {};
      return *this;
    }
    if (terms_.back().multiple != 0) throw std::logic_error("x86: a size has too many symbols");
    std::shift_right(place, terms_.end(), 1);
    *place = term;
    return *this;
  }

  // In the order of their symbols, then zeros. A tile has three dimensions, each with one stride.
  std::array<Term, 3> terms_{};
  std::int64_t constant_;
};

}  // namespace shapejit::x86
