#include "tuning/operands.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <stdexcept>

#include "kernels/operand.hpp"

namespace shapejit::tuning {
namespace {

using kernels::kPageBytes;

// From one operand's offset in its page to the next one's, so that loads are not taken for recent stores.
constexpr std::int64_t kStaggerBytes = 21L * kernels::kLineBytes;
constexpr int kSamples = 48;
constexpr int kResult = 2;

std::int64_t elements_spanned(const ops::Layout& layout) {
  std::int64_t elements = 1;
  for (int dim = 0; dim < 3; ++dim) elements += (layout.shape[dim] - 1) * layout.strides[dim];
  return elements;
}

// Small whole numbers, so that every order of a sum gives the same result.
template <class Real>
void fill_at_random(void* first, std::int64_t count, std::minstd_rand& random) {
  std::generate_n(static_cast<Real*>(first), count,
                  [&] { return static_cast<Real>(random() >> 8 & 15) - 8; });
}

}  // namespace

Operands::Operands(const Layouts& layouts) : layouts_(layouts) {
  const DType dtype = layouts[0].dtype;
  std::array<std::int64_t, 4> starts{};
  for (int i = 0; i < 3; ++i) {
    starts[i + 1] = starts[i] + kernels::round_up(elements_spanned(layouts[i]) * size_of(dtype), kPageBytes) +
                    kStaggerBytes;
  }
  memory_.resize(starts.back() + kPageBytes);
  std::byte* const page = memory_.data() + (-std::bit_cast<std::uintptr_t>(memory_.data()) % kPageBytes);
  std::minstd_rand random;
  for (int i = 0; i < 3; ++i) {
    addresses_[i] = page + starts[i];
    (dtype == DType::kF32 ? fill_at_random<float>
                          : fill_at_random<double>)(addresses_[i], elements_spanned(layouts[i]), random);
  }

  for (int i = 0; i < kSamples; ++i) {
    const auto index_along = [&](int dim) {
      const std::int64_t extent = layouts[kResult].shape[dim];
      return i < 8 ? (i >> dim & 1) * (extent - 1) : static_cast<std::int64_t>(random()) % extent;
    };
    sums_.push_back(sum_at(samples_.emplace_back(Place{index_along(0), index_along(1), index_along(2)})));
  }
}

void Operands::poison() const {
  for (const Place place : samples_)
    std::memset(address_of(kResult, place), 0xFF, size_of(layouts_[0].dtype));
}

void Operands::check() const {
  for (int i = 0; i < kSamples; ++i) {
    if (value_at(kResult, samples_[i]) != sums_[i]) throw std::runtime_error("a wrong answer");
  }
}

std::byte* Operands::address_of(int operand, Place place) const {
  const auto& [dtype, shape, strides] = layouts_[operand];
  return static_cast<std::byte*>(addresses_[operand]) +
         (place.item * strides[0] + place.row * strides[1] + place.column * strides[2]) * size_of(dtype);
}

double Operands::value_at(int operand, Place place) const {
  const void* const address = address_of(operand, place);
  return layouts_[operand].dtype == DType::kF32 ? *static_cast<const float*>(address)
                                                : *static_cast<const double*>(address);
}

double Operands::sum_at(Place place) const {
  double sum = 0;
  for (std::int64_t k = 0; k < layouts_[0].shape[2]; ++k)
    sum += value_at(0, {place.item, place.row, k}) * value_at(1, {place.item, k, place.column});
  return sum;
}

}  // namespace shapejit::tuning
