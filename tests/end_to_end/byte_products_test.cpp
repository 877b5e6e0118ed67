// Products of 8-bit integers, summed in i32.
#include <gmock/gmock.h>
#include <shapejit/shapejit.hpp>

#include "calls/families/elementwise.hpp"
#include "calls/families/matmul.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

// Half of the time only the ends of its range, on which vpmaddubsw would saturate.
Array random_byte_array(Random& random, const Shape& shape) {
  const DType dtype = random.pick({DType::kI8, DType::kU8});
  Array array = random_array(random, dtype, shape, Values::kOrdinary);
  if (random.percent(50)) return array;
  const int high_percent = random.pick({0, 50, 100});
  for (Number& x : array.elements)
    x.value = (random.percent(high_percent) ? 255 : 0) - (dtype == DType::kI8 ? 128 : 0);
  return array;
}

TEST(ByteProducts, AreExactInAnyMixtureAndLayout) {
  for (int seed = 0; seed < case_count(150); ++seed) {
    Random random(seed);
    auto [batch, m, n, k] = sizes_of_any_regime(random);
    if (random.percent(50)) k = (k + 3) / 4 * 4;
    Case c;
    const Case::Id a = add_random_input(random, c, random_byte_array(random, {batch, m, k}));
    const Case::Id b = add_random_input(random, c, random_byte_array(random, {batch, k, n}));
    const Array product = matrix_product(cast(c.array(a), DType::kI32), cast(c.array(b), DType::kI32));
    c.output(c.define(random.pick({"bmm($0, $1, i32)", "to($0, i32) @ to($1, i32)"}), {a, b}, product));
    pack_some_inputs(random, c, 25);
    ASSERT_TRUE(passes(c));
  }
}

TEST(ByteProducts, WidenedFactorsAreNeverStored) {
  const View a(nullptr, DType::kU8, {64, 256});
  const View b(nullptr, DType::kI8, {128, 256});
  EXPECT_THAT(Function::parse("(a, b) -> to(a, i32) @ mT(to(b, i32))").explain({a, b}),
              testing::HasSubstr("stage 1 of 1"));
}

}  // namespace
}  // namespace shapejit::test
