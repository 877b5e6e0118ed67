#include "end_to_end/shape_series.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <map>
#include <numeric>

#include "calls/reference/formats.hpp"

namespace shapejit::test {
namespace {

constexpr std::int64_t kSeriesElements = 1 << 20;  // that one input may span
constexpr std::int64_t kSeriesWork = 1 << 21;      // the product of all sizes

using SeriesSizes = std::map<char, std::int64_t>;

// How one dimension of an input lies in memory.
struct SeriesDim {
  std::size_t dim = 0;
  std::int64_t step = 1;
  std::int64_t room = 0;  // if set, the extent of what it is a part of
};

// The fastest dimension first.
using SeriesLayout = std::vector<SeriesDim>;

SeriesLayout random_series_layout(Random& random, const std::string& shape, const SeriesSizes& largest) {
  SeriesLayout layout;
  const bool is_irregular = random.percent(25);
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    layout.push_back({dim, is_irregular ? random.pick({1, 1, 1, 0, 0, -1, 2}) : 1,
                      random.percent(30) ? largest.at(shape[dim]) + random.pick({0, 0, 3, 73}) : 0});
  }
  for (std::size_t i = 1; i < layout.size(); ++i) {
    if (random.percent(30)) std::swap(layout[i], layout[random.below(i)]);
  }
  return layout;
}

// Its data is null if it spans too much.
View series_input(DType dtype, const std::string& letters, const SeriesLayout& layout,
                  const SeriesSizes& sizes) {
  Shape shape(letters.size());
  Shape strides(letters.size());
  std::int64_t span = 1;
  std::int64_t first = 0;
  for (const auto& [dim, step, room] : layout) {
    shape[dim] = sizes.at(letters[dim]);
    strides[dim] = step * span;
    const std::int64_t extent = std::max({room, shape[dim], std::int64_t{1}});
    if (step < 0) first += (extent - 1) * span;
    if (step != 0) span *= std::abs(step) * extent;
  }
  if (span > kSeriesElements) return {nullptr, dtype, Dims(shape)};
  const void* data = static_cast<const std::byte*>(series_numbers(dtype)) + first * size_of(dtype);
  return {data, dtype, Dims(shape), Dims(strides)};
}

SeriesSizes random_largest_sizes(Random& random, const SeriesForm& form, const std::string& changing) {
  while (true) {
    SeriesSizes sizes;
    for (const std::string& shape : form.shapes) {
      for (const char letter : shape) {
        sizes[letter] = random.pick({random.between(1, 4), random.between(2, 20), random.between(1, 140),
                                     random.pick<std::int64_t>({8, 16, 64, 256, 600})});
      }
    }
    for (const char letter : changing) sizes[letter] = random.pick({12, 12, 40, 40, 150, 700, 2500});
    sizes['1'] = 1;
    const auto times_size = [](double work, const auto& size) {
      return work * static_cast<double>(size.second);
    };
    if (std::accumulate(sizes.begin(), sizes.end(), 1.0, times_size) <= kSeriesWork) return sizes;
  }
}

// Neighbours, which start a storm of shapes, and then the sizes that follow rules of their own.
std::vector<std::int64_t> random_lengths(Random& random, const SeriesSizes& sizes, std::int64_t largest) {
  std::vector<std::int64_t> lengths(5);
  std::iota(lengths.begin(), lengths.end(), random.between(2, largest - 4));
  const std::int64_t another_size =
      std::next(sizes.begin(), random.between(0, std::ssize(sizes) - 1))->second;
  lengths.insert(lengths.end(), {random.between(2, largest), 1, random.between(2, 9), largest, 0,
                                 std::min(another_size, largest), random.between(2, largest)});
  return lengths;
}

char random_letter(Random& random, const SeriesForm& form) {
  while (true) {
    const std::string& shape = random.pick(form.shapes);
    if (const char letter = random.pick(shape); letter != '1') return letter;
  }
}

}  // namespace

std::vector<std::vector<View>> random_series(Random& random, const SeriesForm& form) {
  DType dtype = random.pick({DType::kF32, DType::kF32, DType::kF32, DType::kF64, DType::kBF16, DType::kF16});
  if (form.takes_integers && random.percent(15))
    dtype = random.pick({DType::kI8, DType::kI32, DType::kI64, DType::kU16, DType::kU64});
  std::string changing{random_letter(random, form)};
  if (random.percent(20)) changing += random_letter(random, form);
  const SeriesSizes largest = random_largest_sizes(random, form, changing);

  std::vector<SeriesLayout> layouts;
  for (const std::string& shape : form.shapes) {
    layouts.push_back(random_series_layout(random, shape, largest));
    if (series_input(dtype, shape, layouts.back(), largest).data() == nullptr)
      return random_series(random, form);
  }
  std::vector<std::vector<View>> calls;
  for (const std::int64_t length : random_lengths(random, largest, largest.at(changing.front()))) {
    SeriesSizes sizes = largest;
    sizes[changing.back()] = random.between(1, largest.at(changing.back()));
    sizes[changing.front()] = length;
    std::vector<View>& inputs = calls.emplace_back();
    for (std::size_t i = 0; i < layouts.size(); ++i)
      inputs.push_back(series_input(dtype, form.shapes[i], layouts[i], sizes));
  }
  return calls;
}

const void* series_numbers(DType dtype) {
  constexpr std::int64_t kPeriod = 10'007;  // a prime, so that no stride meets the same numbers again
  static std::map<DType, std::vector<std::byte>> numbers;
  std::vector<std::byte>& bytes = numbers[dtype];
  if (!bytes.empty()) return bytes.data();
  Random random(1);
  const int size = size_of(dtype);
  bytes.resize(kSeriesElements * size);
  std::byte* next = bytes.data();
  for (const Number& number : random_array(random, dtype, {kPeriod}, Values::kOrdinary).elements) {
    encode(number.value, dtype, next);
    next += size;
  }
  for (std::size_t i = kPeriod * size; i < bytes.size(); ++i) bytes[i] = bytes[i - kPeriod * size];
  return bytes.data();
}

std::string describe(const std::vector<View>& inputs) {
  std::string text;
  for (const View& input : inputs) {
    text += "\n  " + std::string(name_of(input.dtype())) +
            describe(Shape(input.shape().begin(), input.shape().end())) + " with strides " +
            describe(Shape(input.strides().begin(), input.strides().end()));
  }
  return text;
}

}  // namespace shapejit::test
