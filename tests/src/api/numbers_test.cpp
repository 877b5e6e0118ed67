// Run-time scalars that an operator refuses for their value.
#include <gmock/gmock.h>
#include <shapejit/shapejit.hpp>

#include <array>
#include <cmath>
#include <cstdint>

#include "src/api/allocation_count.hpp"

namespace shapejit {
namespace {

auto refuses_number(const char* text) { return testing::ThrowsMessage<Error>(testing::HasSubstr(text)); }

TEST(Numbers, OneThatWouldWrapIsRefusedBeforeAnythingIsWritten) {
  std::array<std::uint8_t, 2> bytes{1, 200};
  const View x(bytes.data(), {2});
  const Function fill = Function::parse("(x, k: Scalar) -> masked_fill(x, x > 1, k + 1)");
  EXPECT_THAT([&] { fill.call({x, 299}, {x}); }, refuses_number("value is 300; that does not fit in u8"));
  EXPECT_THAT([&] { maximum_out(x, x, -1); }, refuses_number("other is -1; that does not fit in u8"));
  EXPECT_THAT([&] { clamp_out(x, x, 300); }, refuses_number("min is 300; that does not fit in u8"));
  EXPECT_THAT([&] { pow_out(x, x, -2); }, refuses_number("negative power"));
  EXPECT_THAT(bytes, testing::ElementsAre(1, 200));
  fill.call({x, 100}, {x});
  const std::int64_t allocations = test::allocation_count();
  fill.call({x, 254}, {x});
  EXPECT_EQ(test::allocation_count(), allocations);
  EXPECT_THAT(bytes, testing::ElementsAre(1, 255));
}

TEST(Numbers, OneThatKeepsItsMeaningIsTaken) {
  const std::array<std::uint8_t, 2> bytes{1, 200};
  const View x(bytes.data(), {2});
  EXPECT_EQ(clamp(x, -5, 300).data<std::uint8_t>()[1], 200);
  const Tensor masked = masked_fill(to(x, DType::kF16), gt(x, 1), -1e9);
  EXPECT_EQ(to(masked, DType::kF32).data<float>()[1], -INFINITY);
}

TEST(Numbers, AKernelChecksThemTooAndABatchChecksThemAllFirst) {
  std::array<std::int8_t, 2> values{1, 2};
  const View x(values.data(), {1});
  const Kernel kernel = Function::parse("(x, k: Scalar) -> maximum(x, k)").specialize({x, 0}, {x});
  std::array<std::int64_t, 2> bounds{5, 128};
  EXPECT_THAT([&] { kernel(values.data(), &bounds[1], values.data()); }, refuses_number("is 128"));
  const std::array<void*, 2> xs{values.data(), &values[1]};
  const std::array<void*, 2> ks{bounds.data(), &bounds[1]};
  EXPECT_THAT([&] { kernel.run_batch(std::array{xs.data(), ks.data(), xs.data()}, 2); },
              refuses_number("is 128"));
  EXPECT_THAT(values, testing::ElementsAre(1, 2));
}

}  // namespace
}  // namespace shapejit
