#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shapejit::ops {

// An integer that follows from the extents of a function's inputs. It becomes a literal once those are known.
class Size {
 public:
  static constexpr std::size_t kMaxTextBytes = 1024;

  explicit Size(std::int64_t constant);
  // The extent that has this name, and this place among the values that evaluate() takes.
  static Size named(std::string name, int place);
  // `symbol` is as in the text form: "+", "<=", "max" and so on. Nothing if sizes have no such arithmetic.
  static std::optional<Size> combine(std::string_view symbol, const Size& a, const Size& b);

  // Throws Error for a division by zero, or a value beyond 64 bits.
  std::int64_t evaluate(std::span<const std::int64_t> extents) const;
  // The places of the extents that it reads, ascending.
  std::vector<int> places() const;
  const std::string& text() const { return text_; }

  bool operator==(const Size& other) const { return text_ == other.text_; }

 private:
  struct Step {
    enum class Kind : std::uint8_t { kConstant, kExtent, kArithmetic };
    Kind kind;
    std::int64_t value;  // the constant, the extent's place, or a row of the table of arithmetic
  };

  std::string text_;
  bool is_infix_ = false;
  std::vector<Step> steps_;  // in postfix order
};

// A list of integers, of which at least one is no constant.
using SizeList = std::vector<Size>;

}  // namespace shapejit::ops
