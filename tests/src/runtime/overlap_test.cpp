#include "runtime/safety/overlap.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <vector>

#include "runtime/safety/footprint.hpp"

namespace shapejit::runtime {
namespace {

constexpr std::int64_t kAmpleSteps = 1 << 20;
constexpr std::int64_t kArenaBytes = 8192;  // with a random layout's first element in the middle

ops::Layout random_layout(std::mt19937& random) {
  constexpr std::array kDtypes{DType::kU8, DType::kF16, DType::kF32, DType::kF64};
  ops::Layout layout{.dtype = kDtypes[random() % 4]};
  for (auto rank = random() % 5; rank > 0; --rank) {
    layout.shape.push_back(random() % 30 == 0 ? 0 : static_cast<int>(1 + (random() % 4)));
    layout.strides.push_back(static_cast<int>(random() % 61) - 30);
  }
  return layout;
}

// The offset of every byte of every element, in order, by enumeration.
std::vector<std::int64_t> bytes_of(const ops::Layout& layout, std::int64_t first) {
  std::vector<std::int64_t> bytes(size_of(layout.dtype));
  std::iota(bytes.begin(), bytes.end(), first);
  for (std::size_t dim = 0; dim < layout.shape.size(); ++dim) {
    std::vector<std::int64_t> next;
    for (std::int64_t i = 0; i < layout.shape[dim]; ++i) {
      for (const std::int64_t byte : bytes)
        next.push_back(byte + (i * layout.strides[dim] * size_of(layout.dtype)));
    }
    bytes = next;
  }
  std::ranges::sort(bytes);
  return bytes;
}

TEST(Overlap, OfOneTensorAgreesWithEnumeration) {
  std::mt19937 random(1);
  int overlapping = 0;
  for (int i = 0; i < 5000; ++i) {
    const ops::Layout layout = random_layout(random);
    const auto bytes = bytes_of(layout, 0);
    const bool expected = std::ranges::adjacent_find(bytes) != bytes.end();
    overlapping += expected ? 1 : 0;
    ASSERT_EQ(overlaps_itself(layout, kAmpleSteps), expected ? Overlap::kYes : Overlap::kNo)
        << layout_text(layout);
  }
  EXPECT_GT(overlapping, 300);
}

TEST(Overlap, OfTwoTensorsAgreesWithEnumeration) {
  std::mt19937 random(2);
  int overlapping = 0;
  for (int i = 0; i < 5000; ++i) {
    const ops::Layout a = random_layout(random);
    const ops::Layout b = random_layout(random);
    const int distance = static_cast<int>(random() % 201) - 100;
    std::vector<std::int64_t> common;
    std::ranges::set_intersection(bytes_of(a, 0), bytes_of(b, distance), std::back_inserter(common));
    overlapping += common.empty() ? 0 : 1;
    ASSERT_EQ(overlap(a, b, distance, kAmpleSteps), common.empty() ? Overlap::kNo : Overlap::kYes)
        << layout_text(a) << " and " << layout_text(b) << ", " << distance << " bytes apart";
  }
  EXPECT_GT(overlapping, 500);
}

TEST(Overlap, SettlesSlicesOfHugeArraysInAFewSteps) {
  constexpr std::int64_t kRows = 1'000'000'000;
  constexpr std::int64_t kSteps = 8;
  const ops::Layout every_other{DType::kF32, {kRows}, {2}};
  EXPECT_EQ(overlap(every_other, every_other, 4, kSteps), Overlap::kNo);
  EXPECT_EQ(overlap(every_other, every_other, 8, kSteps), Overlap::kYes);
  // a[::2, :4] against a[::3, 4:8] and a[::3, 3:7], in rows of 8.
  const ops::Layout left{DType::kF32, {kRows, 4}, {16, 1}};
  const ops::Layout right{DType::kF32, {kRows, 4}, {24, 1}};
  EXPECT_EQ(overlap(left, right, 16, kSteps), Overlap::kNo);
  EXPECT_EQ(overlap(left, right, 12, kSteps), Overlap::kYes);
  EXPECT_EQ(overlaps_itself({DType::kF32, {1000, kRows, 3}, {3, -3000, 1}}, 0), Overlap::kNo);
}

TEST(Overlap, AdmitsWhenItRunsOutOfSteps) {
  const ops::Layout tangled{DType::kU8, {50, 50, 50}, {1'000'003, 1'004'001, 1'000'000}};
  EXPECT_EQ(overlaps_itself(tangled, 2), Overlap::kUnknown);
  EXPECT_EQ(overlaps_itself(tangled, kAmpleSteps), Overlap::kNo);
}

TEST(Footprint, SpanAndCopyCoverExactlyTheElements) {
  std::mt19937 random(3);
  const std::vector<std::uint8_t> ones(kArenaBytes, 1);
  for (int i = 0; i < 1000; ++i) {
    const ops::Layout layout = random_layout(random);
    const auto bytes = bytes_of(layout, 0);
    const Span span = span_of(layout);
    ASSERT_EQ(span.begin, bytes.empty() ? 0 : bytes.front());
    ASSERT_EQ(span.end, bytes.empty() ? 0 : bytes.back() + 1);

    std::vector<std::uint8_t> expected(kArenaBytes);
    std::vector<std::uint8_t> copy(kArenaBytes);
    for (const std::int64_t byte : bytes) expected[(kArenaBytes / 2) + byte] = 1;
    copy_elements(layout, &ones[kArenaBytes / 2], layout, &copy[kArenaBytes / 2]);
    ASSERT_TRUE(copy == expected) << layout_text(layout);
  }
}

}  // namespace
}  // namespace shapejit::runtime
