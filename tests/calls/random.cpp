#include "calls/random.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <stdexcept>

#include "calls/reference/formats.hpp"

namespace shapejit::test {
namespace {

Real special_value(Random& random, DType dtype) {
  if (!is_floating(dtype)) return random.pick({lowest_of(dtype), highest_of(dtype), 0.0L, 1.0L});
  const FloatFormat format = float_format(dtype);
  const Real magnitude = random.pick({0.0L, 1.0L, HUGE_VALL, Real{NAN}, format.smallest(), format.largest()});
  return random.percent(50) ? -magnitude : magnitude;
}

Real random_value(Random& random, DType dtype, Values values);

Real any_value(Random& random, DType dtype) {
  const std::uint64_t bits = random.bits();
  if (random.percent(25)) return decode(reinterpret_cast<const std::byte*>(&bits), dtype);
  if (random.percent(30)) return special_value(random, dtype);
  if (random.percent(25)) return random_value(random, dtype, Values::kSmallWhole);
  const int scale = is_floating(dtype) ? random.pick({1, 8}) : 1;
  return scale * random_value(random, dtype, Values::kOrdinary);
}

Real random_value(Random& random, DType dtype, Values values) {
  if (dtype == DType::kBool) return random.between(0, 1);
  if (values == Values::kSmallWhole)
    return random.between(is_unsigned_integer(dtype) ? 0 : -kLargestSmallWhole, kLargestSmallWhole);
  if (values == Values::kAnyBits) return any_value(random, dtype);
  if (values == Values::kWithSpecial && random.percent(4)) return special_value(random, dtype);
  const auto bits = static_cast<std::int64_t>(random.bits());
  if (is_floating(dtype)) return convert(bits * 0x1p-61L, DType::kF64, dtype);
  return wrap(bits >> random.pick({0, 0, 40, 58}), dtype);
}

}  // namespace

std::uint64_t Random::bits() {
  std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

std::size_t Random::below(std::size_t count) {
  std::size_t drawn = 0;
  for (std::size_t rest = count - 1; rest != 0; rest >>= 8) {
    if (bytes_.empty()) return bits() % count;
    drawn = drawn << 8 | bytes_.front();
    bytes_ = bytes_.subspan(1);
  }
  return drawn % count;
}

std::int64_t Random::between(std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(below(high - low + 1));
}

int case_count(int usual) {
  const char* text = std::getenv("SHAPEJIT_TEST_SCALE");
  const double scale = text == nullptr ? 1 : std::atof(text);
  if (!(scale > 0)) throw std::invalid_argument("SHAPEJIT_TEST_SCALE must be a positive number");
  return static_cast<int>(std::ceil(usual * scale));
}

DType random_float_dtype(Random& random) {
  return random.pick({DType::kF32, DType::kF32, DType::kF64, DType::kF16, DType::kBF16});
}

DType random_dtype(Random& random) { return random.percent(45) ? random.pick(kAllDTypes) : DType::kF32; }

DType random_number_dtype(Random& random) {
  const DType dtype = random_dtype(random);
  return dtype == DType::kBool ? DType::kF32 : dtype;
}

std::int64_t random_extent(Random& random) {
  const std::int64_t kind = random.between(0, 99);
  if (kind < 15) return 1;
  if (kind < 45) return random.between(2, 5);
  if (kind < 65) return random.between(6, 30);
  if (kind < 85) return random.pick({8, 16, 32, 48, 64, 128}) + random.pick({-1, 0, 0, 1});
  if (kind < 97) return random.between(31, 300);
  return kind < 98 ? random.pick({256, 1024}) : random.between(301, 5000);
}

Shape shrunk(Random& random, Shape shape, std::int64_t max_elements) {
  while (element_count(shape) > max_elements) {
    std::int64_t& extent = shape[random.below(shape.size())];
    if (extent > 2) extent = (extent + 1) / 2;
  }
  return shape;
}

Shape random_shape(Random& random, std::int64_t max_elements) {
  Shape shape(random.pick({0, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 4, 4, 4, 5}));
  for (std::int64_t& extent : shape) extent = random_extent(random);
  shape = shrunk(random, shape, max_elements);
  if (!shape.empty() && random.percent(3)) shape[random.below(shape.size())] = 0;
  return shape;
}

Shape random_broadcast_source(Random& random, Shape shape) {
  if (random.percent(45)) return shape;
  if (random.percent(40)) shape.erase(shape.begin(), shape.begin() + random.between(0, std::ssize(shape)));
  for (std::int64_t& extent : shape) {
    if (random.percent(35)) extent = 1;
  }
  return shape;
}

Layout random_layout(Random& random, DType dtype, const Shape& shape, Role role) {
  std::vector<std::size_t> fastest_first(shape.size());
  std::iota(fastest_first.rbegin(), fastest_first.rend(), 0);
  if (random.percent(15) && shape.size() > 1) {
    std::swap(fastest_first[0], fastest_first[1]);
  } else if (random.percent(20)) {
    for (std::size_t i = 1; i < shape.size(); ++i)
      std::swap(fastest_first[i], fastest_first[random.below(i + 1)]);
  }

  const bool irregular = random.percent(40);
  Layout layout{Shape(shape.size())};
  std::int64_t next = 1;
  for (const std::size_t dim : fastest_first) {
    std::int64_t& stride = layout.strides[dim];
    if (shape[dim] == 1 && random.percent(50)) {
      stride = random.pick<std::int64_t>({0, 1, 3, -7, 1000, std::int64_t{1} << 40});
    } else if (irregular && role == Role::kInput && random.percent(12)) {
      stride = 0;
    } else {
      if (irregular && random.percent(20)) next *= random.pick({2, 2, 3, 4, 5});
      stride = irregular && random.percent(25) ? -next : next;
      // The other extents of an empty shape may be of any size.
      next *= element_count(shape) == 0 ? std::clamp<std::int64_t>(shape[dim], 1, 5) : shape[dim];
      if (irregular && random.percent(30)) next += random.between(1, 9);
    }
  }
  if (random.percent(15))
    layout.misalignment = static_cast<int>(random.below(random.pick({size_of(dtype), 64})));
  return layout;
}

Array random_array(Random& random, DType dtype, const Shape& shape, Values values) {
  Array array{dtype, shape, std::vector<Number>(element_count(shape))};
  Random bulk(random.bits());
  for (Number& element : array.elements) element.value = random_value(bulk, dtype, values);
  return array;
}

}  // namespace shapejit::test
