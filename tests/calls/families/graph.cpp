#include "calls/families/graph.hpp"

#include <algorithm>
#include <numeric>
#include <string>

#include "calls/reference/reference_rows.hpp"

namespace shapejit::test {
namespace {

class RandomGraph {
 public:
  explicit RandomGraph(Draft& draft, Values values = Values::kOrdinary) : draft_(draft), values_(values) {}

  void write(bool is_long) {
    const std::int64_t most_kept_elements = is_long ? 40'000 : 4000;
    Shape shape(random_.between(1, 3));
    for (std::int64_t& extent : shape) extent = random_.pick({1, 2, 3, 4, 4, 6, 6, 12, 20});
    if (is_long)
      shape[random_.percent(70) ? 0 : shape.size() - 1] =
          random_.between(40, 8000 / element_count(shape) + 80);
    draft_.keep(draft_.input(DType::kI32, shape));
    for (std::int64_t steps = random_.between(2, 12); steps > 0; --steps) {
      const Case::Id term = step(draft_.recent());
      if (element_count(array(term).shape) <= most_kept_elements) draft_.keep(term);
    }
    // What a stage must store depends on which values are results too.
    if (random_.percent(25)) draft_.add_output(random_.pick(draft_.kept));
  }

  Case::Id step(Case::Id x) {
    const Shape shape = array(x).shape;
    if (shape.empty() || element_count(shape) == 0) return combine(x);
    const auto dim = static_cast<std::size_t>(random_.between(0, std::ssize(shape) - 1));
    switch (random_.between(0, 10)) {
      case 0:
        return transpose(x, dim);
      case 1:
      case 2:
        return slice(x, dim);
      case 3:
      case 4:
        return reshape(x);
      case 5:
        return cat(x, dim);
      case 6:
      case 7:
        return reduce(x, dim);
      case 8:
        return multiply(x);
      default:
        return combine(x);
    }
  }

 private:
  const Array& array(Case::Id term) const { return case_.array(term); }

  Case::Id partner(Case::Id x, const Shape& otherwise, const std::function<bool(const Shape&)>& suits) {
    return draft_.partner(x, otherwise, suits, values_);
  }

  Case::Id combine(Case::Id x) {
    const Shape shape = array(x).shape;
    const Case::Id y = partner(x, random_broadcast_source(random_, shape), [&](const Shape& other) {
      return std::ranges::equal(
          other.rbegin(), other.rbegin() + std::min(std::ssize(other), std::ssize(shape)), shape.rbegin(),
          shape.rbegin() + std::min(std::ssize(other), std::ssize(shape)),
          [](std::int64_t a, std::int64_t b) { return a == b || a == 1 || b == 1; });
    });
    return case_.apply(operator_spelled(random_.pick({"$0 + $1", "$0 * $1"})), array(x).dtype, {x, y});
  }

  Case::Id multiply(Case::Id x) {
    const Shape shape{array(x).shape.back(), random_.pick({2, 6, 12})};
    const Case::Id y =
        partner(x, shape, [&](const Shape& other) { return other.size() == 2 && other[0] == shape[0]; });
    return case_.define("$0 @ $1", {x, y}, matrix_product(array(x), array(y)));
  }

  Case::Id transpose(Case::Id x, std::size_t dim) {
    Shape shape = array(x).shape;
    Shape strides = row_major_strides(shape);
    std::swap(shape[dim], shape.back());
    std::swap(strides[dim], strides.back());
    return case_.define("transpose($0, " + std::to_string(dim) + ", -1)", {x},
                        strided(array(x), shape, strides));
  }

  Case::Id slice(Case::Id x, std::size_t dim) {
    Shape shape = array(x).shape;
    Shape strides = row_major_strides(shape);
    const std::int64_t start = random_.between(0, shape[dim] / 2);
    const std::int64_t first = start * strides[dim];
    const std::string where = "($0, " + std::to_string(dim) + ", " + std::to_string(start);
    if (random_.percent(25)) {
      shape.erase(shape.begin() + dim);
      strides.erase(strides.begin() + dim);
      return case_.define("select" + where + ")", {x}, strided(array(x), shape, strides, first));
    }
    const std::int64_t end = random_.percent(5) ? start : random_.between(start + 1, shape[dim]);
    const std::int64_t step = random_.pick({1, 1, 2, 3});
    shape[dim] = (end - start + step - 1) / step;
    strides[dim] *= step;
    return case_.define("slice" + where + ", " + std::to_string(end) + ", " + std::to_string(step) + ")", {x},
                        strided(array(x), shape, strides, first));
  }

  // Splits a dimension, merges two, or does both.
  Case::Id reshape(Case::Id x) {
    Array result = array(x);
    Shape& shape = result.shape;
    const std::int64_t merged = random_.between(0, std::ssize(shape) - 1);
    if (merged > 0 && random_.percent(70)) {
      shape[merged - 1] *= shape[merged];
      shape.erase(shape.begin() + merged);
    }
    if (shape == array(x).shape || random_.percent(30)) {
      const std::int64_t split = random_.between(0, std::ssize(shape) - 1);
      const std::int64_t factor = std::gcd(shape[split], random_.pick({2, 2, 3}));
      shape[split] /= factor;
      shape.insert(shape.begin() + split, factor);
    }
    return case_.define("reshape($0, " + describe(shape) + ")", {x}, result);
  }

  Case::Id cat(Case::Id x, std::size_t dim) {
    Shape shape = array(x).shape;
    std::vector<Case::Id> pieces{x};
    std::string list = "$0";
    for (std::int64_t more = random_.pick({0, 1, 1, 1, 2, 4}); more > 0; --more) {
      shape[dim] = random_.between(0, 3);
      list += ", $" + std::to_string(pieces.size());
      pieces.push_back(partner(x, shape, [&](Shape other) {
        if (other.size() == shape.size()) other[dim] = shape[dim];
        return other == shape;
      }));
    }
    std::vector<const Array*> arrays;
    for (const Case::Id piece : pieces) arrays.push_back(&array(piece));
    return case_.define("cat([" + list + "], " + std::to_string(dim) + ")", pieces, joined(arrays, dim));
  }

  Case::Id reduce(Case::Id x, std::size_t dim) {
    const bool sums = random_.percent(70);
    const bool keepdim = random_.percent(65);
    Array result = map_rows(array(x), {static_cast<std::int64_t>(dim)}, array(x).dtype, true,
                            sums ? sum_of : largest_of);
    if (!keepdim) result.shape.erase(result.shape.begin() + dim);
    const std::string arguments = "($0, " + std::to_string(dim) + (keepdim ? ", True" : "");
    const std::string dtype = ", dtype=" + std::string(name_of(result.dtype));
    return case_.define(sums ? "sum" + arguments + dtype + ")" : "amax" + arguments + ")", {x}, result);
  }

  Draft& draft_;
  Random& random_ = draft_.random;
  Case& case_ = draft_.c;
  Values values_;
};

}  // namespace

void write_graph(Draft& draft) { RandomGraph(draft).write(false); }
void write_long_graph(Draft& draft) { RandomGraph(draft).write(true); }
Case::Id add_graph_step(Draft& draft, Case::Id x, Values values) {
  return RandomGraph(draft, values).step(x);
}

}  // namespace shapejit::test
