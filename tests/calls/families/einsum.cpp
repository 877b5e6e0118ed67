#include "calls/families/einsum.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <utility>

#include "calls/families/elementwise.hpp"
#include "calls/reference/formats.hpp"

namespace shapejit::test {
namespace {

class RandomEinsum {
 public:
  explicit RandomEinsum(Draft& draft) : draft_(draft) {}

  void write() {
    choose_indices();
    std::vector<Case::Id> operands;
    std::vector<std::string> places;
    for (int i = 0; i < count_; ++i) {
      places.push_back(fmt::format("${}", i));
      operands.push_back(add_operand());
    }
    std::vector<const Array*> arrays;
    for (const Case::Id operand : operands) arrays.push_back(&draft_.c.array(operand));
    const std::string result = choose_result();
    const std::string spelling =
        fmt::format("einsum('{}->{}', [{}])", fmt::join(subscripts_, ","), result, fmt::join(places, ", "));
    draft_.keep(draft_.c.define(spelling, operands, sum_of_products(arrays, subscripts_, result)));
    add_pointwise_steps(draft_, random_.percent(35) ? random_.between(1, 4) : 0);
  }

 private:
  static constexpr std::string_view kLetters = "ijAkbZm";
  static constexpr std::int64_t kMostPoints = 20000;

  void choose_indices() {
    extents_.resize(random_.between(1, kLetters.size()));
    for (std::int64_t& extent : extents_)
      extent = random_.percent(60) ? random_.between(2, 6) : random_extent(random_);
    extents_ = shrunk(random_, extents_, kMostPoints);
    if (random_.percent(2)) extents_[0] = 0;
  }

  Case::Id add_operand() {
    std::string& subscripts = subscripts_.emplace_back();
    Shape shape;
    const std::size_t broadcast = random_.percent(15) ? random_.below(extents_.size()) : extents_.size();
    for (auto tries = random_.pick({3, 2, 4, 5, 1, 0}); tries > 0; --tries) {
      const std::size_t index = random_.below(extents_.size());
      const bool is_diagonal = subscripts.find(kLetters[index]) != std::string::npos;
      if (is_diagonal && (!random_.percent(15) || element_count(shape) * extents_[index] > kMostPoints))
        continue;
      subscripts += kLetters[index];
      shape.push_back(index == broadcast ? 1 : extents_[index]);
    }
    Array array = random_array(random_, dtype_, shape,
                               count_ == 2 && random_.percent(30) ? Values::kOrdinary : Values::kSmallWhole);
    // With factors of -1, 0 and 1 every intermediate result is exact, in whichever order they come.
    for (Number& x : array.elements) x.value = count_ > 2 ? std::clamp<Real>(x.value, -1, 1) : x.value;
    return draft_.input(array);
  }

  std::string choose_result() {
    std::string result;
    const std::string used = fmt::to_string(fmt::join(subscripts_, ""));
    for (const char letter : kLetters) {
      if (used.find(letter) != std::string::npos && random_.percent(55))
        result.insert(random_.below(result.size() + 1), 1, letter);
    }
    return result;
  }

  Draft& draft_;
  Random& random_ = draft_.random;
  int count_ = random_.pick({2, 2, 2, 3, 3, 1, 4, 5, 12});
  // ATen widens narrower integers wherever an operand sums by itself.
  DType dtype_ = random_.percent(15) ? DType::kI64 : random_float_dtype(random_);
  Shape extents_;
  std::vector<std::string> subscripts_;
};

}  // namespace

void write_einsum(Draft& draft) { RandomEinsum(draft).write(); }

}  // namespace shapejit::test
