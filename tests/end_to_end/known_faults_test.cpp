// Inputs on which other tensor libraries and JITs have gone wrong.
#include <gtest/gtest.h>
#include <shapejit/function.hpp>
#include <shapejit/options.hpp>
#include <shapejit/statistics.hpp>

#include <array>
#include <cmath>
#include <cstring>

#include "calls/draft.hpp"
#include "calls/reference/formats.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

using enum DType;

Array f32(const Shape& shape, const std::vector<Real>& values) { return array_of(kF32, shape, values); }
Array all_ones(const Shape& shape, DType dtype = kF32) { return filled(dtype, shape, 1); }

Array within_ulps(Real ulps, Array array) {
  for (Number& x : array.elements) {
    if (std::isfinite(x.value) && x.value != 0)
      x.error = ulps * std::max(std::fabs(x.value) * 0x1p-23L, 0x1p-149L);
  }
  return array;
}

// A sum of no terms may be either zero.
Array zeros_of_either_sign(const Shape& shape) {
  return {kF32, shape, std::vector<Number>(element_count(shape), {0, 0x1p-200L})};
}

TEST(KnownFaults, ResultRank) {
  EXPECT_TRUE(gives("$0 * $1", {all_ones({6}), all_ones({1, 1, 6})}, all_ones({1, 1, 6})));
  EXPECT_TRUE(gives("$0 * $1", {all_ones({1}), all_ones({})}, all_ones({1})));
  EXPECT_TRUE(gives("$0 + $1", {all_ones({3, 4}), all_ones({1, 3, 1})}, filled(kF32, {1, 3, 4}, 2)));
  EXPECT_TRUE(gives("$0 / $1", {all_ones({5}), all_ones({1, 5})}, all_ones({1, 5})));
}

TEST(KnownFaults, ResultDType) {
  EXPECT_TRUE(gives("$0 <= $1", {all_ones({64}), all_ones({1, 1})}, all_ones({1, 64}, kBool)));
}

TEST(KnownFaults, Promotion) {
  EXPECT_TRUE(gives("$0 * $1", {all_ones({3}, kF16), all_ones({}, kF64)}, all_ones({3}, kF16)));
  EXPECT_TRUE(gives("$0 * $1", {all_ones({3}, kF16), all_ones({1}, kF64)}, all_ones({3}, kF64)));
  EXPECT_TRUE(gives("$0 + 2.0", {all_ones({3}, kI32)}, filled(kF32, {3}, 3)));
  EXPECT_TRUE(gives("$0 + 9007199254740993", {filled(kI64, {3}, 0)}, filled(kI64, {3}, 0x1p53L + 1)));
}

TEST(KnownFaults, Square) {
  EXPECT_TRUE(gives("square($0)", {all_ones({3}, kBool)}, all_ones({3}, kI64)));
  EXPECT_TRUE(gives("square($0)", {filled(kU8, {3}, 200)}, filled(kU8, {3}, 64)));
}

TEST(KnownFaults, UnsignedIsNotReadAsSigned) {
  EXPECT_TRUE(gives("($0 - $1) < 3", {filled(kU32, {3}, 1), filled(kU32, {3}, 2)}, filled(kBool, {3}, 0)));
  EXPECT_TRUE(gives("to($0, u64)", {filled(kF64, {3}, 1.5e19L)}, filled(kU64, {3}, 1.5e19L)));
  EXPECT_TRUE(gives("to($0, f32)", {filled(kU32, {3}, 0xC0000081)}, filled(kF32, {3}, 0xC0000100)));
}

// ATen wraps the number for ==, and has no < for these dtypes.
TEST(KnownFaults, UnsignedAgainstANumberBeyondItsRange) {
  const Array highest = filled(kU16, {3}, 65535);
  EXPECT_TRUE(gives("$0 == -1", {highest}, all_ones({3}, kBool)));
  EXPECT_TRUE(gives("$0 > -1", {highest}, all_ones({3}, kBool)));
  EXPECT_TRUE(gives("$0 < 65536", {highest}, all_ones({3}, kBool)));
  EXPECT_TRUE(
      gives("$0 > $1", {filled(kU64, {3}, 0x1p62L + 1), filled(kI64, {3}, 0x1p62L)}, all_ones({3}, kBool)));
}

// The batch does not divide evenly among the chunks of the sum.
TEST(KnownFaults, ALongAddbmmKeepsEveryMatrix) {
  for (const auto [batch, m, n, k] :
       {std::array<std::int64_t, 4>{7, 10, 16, 4855}, {7, 2, 5, 4971}, {5001, 3, 3, 7}}) {
    EXPECT_TRUE(gives("addbmm($0, $1, $2.mT)",
                      {all_ones({m, n}), all_ones({batch, m, k}), all_ones({batch, n, k})},
                      filled(kF32, {m, n}, static_cast<Real>(batch * k + 1))));
  }
}

// The output stands in for a temporary, so each piece must be stored before the last product runs.
TEST(KnownFaults, AReturnedCatIsWholeBeforeItIsRead) {
  Case c;
  const Case::Id x = c.input(filled(kF32, {8, 4}, 4));
  const Case::Id product =
      c.define("$0 @ $1", {x, c.input(filled(kF32, {4, 6}, 0.25))}, filled(kF32, {8, 6}, 4));
  const Case::Id joined = c.define("cat([$0, $1], -1)", {product, x}, filled(kF32, {8, 10}, 4));
  c.output(c.define("$0 @ $1", {joined, c.input(all_ones({10, 4}))}, filled(kF32, {8, 4}, 40)));
  c.output(joined);
  EXPECT_TRUE(passes(c));
}

TEST(KnownFaults, BothSidesBroadcast) {
  EXPECT_TRUE(
      gives("$0 - $1", {f32({1, 2}, {1, 2}), f32({2, 1}, {10, 20})}, f32({2, 2}, {-9, -8, -19, -18})));
}

TEST(KnownFaults, StrideOfAUnitDimension) {
  const Function negate = Function::parse("(x) -> -x");
  negate.specialize({View(nullptr, kF32, {64, 1, 33}, {33, 3, 1})});
  const Statistics before = statistics();
  negate.specialize({View(nullptr, kF32, {64, 1, 33}, {33, 33, 1})});
  EXPECT_EQ(statistics().compilations + statistics().interpreted, before.compilations + before.interpreted);

  Case c;
  c.output(c.define("-$0", {c.input(all_ones({1, 3}))}, filled(kF32, {1, 3}, -1)), kF32, {{0, 1}});
  EXPECT_TRUE(passes(c));
}

TEST(KnownFaults, TailAgainstBody) {
  const Array zeros = filled(kF32, {33}, 0);
  const Array negative_zeros = filled(kF32, {33}, -0.0L);
  EXPECT_TRUE(gives("minimum($0, $1)", {zeros, negative_zeros}, negative_zeros));
  EXPECT_TRUE(gives("minimum($1, $0)", {zeros, negative_zeros}, negative_zeros));
  EXPECT_TRUE(gives("maximum($0, $1)", {zeros, negative_zeros}, zeros));
  EXPECT_TRUE(gives("maximum($1, $0)", {zeros, negative_zeros}, zeros));
}

TEST(KnownFaults, IntegerTraps) {
  for (const DType dtype : {kI8, kI16, kI32, kI64}) {
    const std::vector<Array> inputs{array_of(dtype, {2}, {1, lowest_of(dtype)}),
                                    array_of(dtype, {2}, {0, -1})};
    EXPECT_TRUE(gives("$0 // $1", inputs, array_of(dtype, {2}, {0, lowest_of(dtype)})));
    EXPECT_TRUE(gives("$0 % $1", inputs, filled(dtype, {2}, 0)));
  }
}

TEST(KnownFaults, NanSwallowed) {
  for (const DType dtype : {kF16, kBF16, kF32, kF64}) {
    for (const char* spelling : {"relu($0)", "clamp($0, 0, 6)", "exp($0)"}) {
      EXPECT_TRUE(gives(spelling, {filled(dtype, {17}, NAN)}, filled(dtype, {17}, NAN)));
    }
  }
}

TEST(KnownFaults, Limits) {
  EXPECT_TRUE(
      gives("gelu($0)", {f32({3}, {HUGE_VALL, -HUGE_VALL, 3e38})}, f32({3}, {HUGE_VALL, -0.0, 3e38})));
  EXPECT_TRUE(gives("exp($0)", {f32({3}, {88.7, 88.73, -100})},
                    within_ulps(1.5, f32({3}, {3.3259769e38, HUGE_VALL, 3.8e-44}))));
}

TEST(KnownFaults, Cancellation) {
  EXPECT_TRUE(gives("gelu($0)", {f32({1}, {-5.533906936645508})}, within_ulps(8, f32({1}, {-8.66541e-8}))));
  EXPECT_TRUE(gives("tanh($0)", {f32({3}, {1e-8, -0.0, 100})}, f32({3}, {1e-8, -0.0, 1})));
}

TEST(KnownFaults, FusionDropsACast) {
  EXPECT_TRUE(gives("to(to($0, f16), f32)", {f32({1}, {1.0L / 7})}, f32({1}, {0.142822265625})));
}

TEST(KnownFaults, Reciprocal) {
  Random random(1);
  Case c;
  const Case::Id x = c.input(random_array(random, kF32, {100'000}, Values::kWithSpecial));
  c.output(c.apply(operator_spelled("$0 / $1"), kF32, {x, c.literal(3)}));
  EXPECT_TRUE(passes(c, instruction_sets()));
}

TEST(KnownFaults, AFactorOfZeroHidesNans) {
  EXPECT_TRUE(gives("addmm($0, $1, $1, beta=0)", {f32({1, 1}, {NAN}), all_ones({1, 1})}, all_ones({1, 1})));
  for (const std::int64_t n : {2, 64}) {
    EXPECT_TRUE(
        gives("addmm($0, $1, $1, alpha=0)", {all_ones({n, n}), filled(kF32, {n, n}, NAN)}, all_ones({n, n})));
  }
}

TEST(KnownFaults, EmptySum) {
  EXPECT_TRUE(gives("$0 @ $1", {all_ones({2, 0}), all_ones({0, 2})}, zeros_of_either_sign({2, 2})));
  EXPECT_TRUE(gives("addmm($0, $1, $2, beta=2)",
                    {filled(kF32, {2, 2}, 3), all_ones({2, 0}), all_ones({0, 2})}, filled(kF32, {2, 2}, 6)));
}

TEST(KnownFaults, OneDimensionalOperands) {
  EXPECT_TRUE(gives("$0 @ $1", {all_ones({3}), all_ones({3})}, f32({}, {3})));
  EXPECT_TRUE(gives("mT($0) @ $1", {all_ones({2, 5, 4}), all_ones({5})}, filled(kF32, {2, 4}, 5)));
}

TEST(KnownFaults, ReadingPastTheEnd) {
  for (const std::int64_t n : {1, 9}) {
    EXPECT_TRUE(gives("$0 + $1", {all_ones({n}, kI8), all_ones({n}, kI8)}, filled(kI8, {n}, 2)));
  }
  EXPECT_TRUE(gives("$0 + $1", {all_ones({3}), all_ones({3})}, filled(kF32, {3}, 2)));
}

TEST(KnownFaults, CacheKeys) {
  for (const bool collide : {false, true}) {
    std::vector<Setting> settings = instruction_sets();
    for (Setting& setting : settings) setting.overrides.collide_hashes = collide;
    for (const Setting& setting : settings) {
      const ScopedSetting scope(setting);
      clear_cache();
      for (int call = 0; call < 8; ++call) {
        const DType dtype = call / 2 % 2 == 0 ? kF32 : kBF16;
        Case c;
        const Case::Id x = c.input(array_of(dtype, {4}, {-2, -0.5, 0.5, 2}));
        c.output(c.apply(operator_spelled(call % 2 == 0 ? "relu($0)" : "tanh($0)"), dtype, {x}));
        EXPECT_TRUE(matches(outputs_of(c)[0], c.results()[0].stored)) << c.description();
      }
    }
  }
  clear_cache();
}

// These place their own operands, and run once for each instruction set.
class KnownMemoryFaults : public testing::TestWithParam<Setting> {
  ScopedSetting scope_{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(, KnownMemoryFaults, testing::ValuesIn(instruction_sets()),
                         testing::PrintToStringParamName());

TEST_P(KnownMemoryFaults, NegativeStride) {
  const float x[] = {0, 1, 2, 3};
  const Buffer out(filled(kF32, {4}, NAN));
  Function::parse("(x) -> clone(x)").call({View(x + 3, {4}, {-1})}, {out.view()});
  EXPECT_TRUE(matches(out.read(), f32({4}, {3, 2, 1, 0})));
}

TEST_P(KnownMemoryFaults, SigmoidTogetherAndOneByOne) {
  Random random(1);
  const Buffer x(random_array(random, kF32, {1024}, Values::kWithSpecial));
  const Buffer together(filled(kF32, {1024}, 7));
  const Buffer apart(filled(kF32, {1024}, 8));
  const Function sigmoid = Function::parse("(x) -> sigmoid(x)");
  sigmoid.call({x.view()}, {together.view()});
  for (int i = 0; i < 1024; ++i) {
    sigmoid.call({View(x.view().data<float>() + i, {1})}, {View(apart.view().data<float>() + i, {1})});
  }
  EXPECT_TRUE(matches(apart.read(), together.read()));
}

TEST_P(KnownMemoryFaults, Overlap) {
  const auto in_place = [](const char* text, const Dims& shape, const Dims& strides) {
    const Buffer x(f32({2, 2}, {1, 2, 3, 4}));
    Function::parse(text).call({x.view(), View(x.view().data<float>(), shape, strides)}, {x.view()});
    return x.read();
  };
  EXPECT_TRUE(matches(in_place("(x, y) -> x + y", {2, 2}, {1, 2}), f32({2, 2}, {2, 5, 5, 8})));
  EXPECT_TRUE(matches(in_place("(x, y) -> x + mT(y)", {2, 2}, {2, 1}), f32({2, 2}, {2, 5, 5, 8})));
  EXPECT_TRUE(matches(in_place("(x, y) -> x + y", {2}, {1}), f32({2, 2}, {2, 4, 4, 6})));
  EXPECT_TRUE(matches(in_place("(x, y) -> x @ y", {2, 2}, {2, 1}), f32({2, 2}, {7, 10, 15, 22})));
}

TEST_P(KnownMemoryFaults, OverlapShiftedEitherWay) {
  constexpr std::int64_t kLength = 300;
  Random random(2);
  for (const std::int64_t shift : {-17, -1, 1, 17}) {
    const Array before = random_array(random, kF32, {kLength + 40}, Values::kOrdinary);
    Array after = before;
    for (std::int64_t i = 20; i < 20 + kLength; ++i)
      after.elements[i + shift].value = -before.elements[i].value;
    const Buffer buffer(before);
    float* x = buffer.view().data<float>() + 20;
    Function::parse("(x) -> -x").call({View(x, {kLength})}, {View(x + shift, {kLength})});
    EXPECT_TRUE(matches(buffer.read(), after)) << "shifted by " << shift;
  }
}

TEST_P(KnownMemoryFaults, OutputOverlapsItself) {
  const Buffer x(all_ones({2, 2}));
  const Buffer out(kF32, {2, 2}, {{0, 1}});
  EXPECT_THROW(Function::parse("(x) -> -x").call({x.view()}, {out.view()}), Error);
  EXPECT_TRUE(out.unchanged());
}

// Rows of `columns` ones, `pitch` bytes apart, in memory that is mapped sparsely.
class DistantRows {
 public:
  DistantRows(std::int64_t rows, std::int64_t columns, std::int64_t pitch)
      : memory_((rows - 1) * pitch + columns * 4),
        view_(reinterpret_cast<float*>(memory_.data()), {rows, columns}, {pitch / 4, 1}) {
    for (const std::int64_t offset : offsets()) view_.data<float>()[offset] = 1;
  }

  const View& view() const { return view_; }

  Array read() const {
    Array array{kF32, {view_.shape()[0], view_.shape()[1]}, {}};
    for (const std::int64_t offset : offsets()) array.elements.push_back({view_.data<float>()[offset]});
    return array;
  }

 private:
  Shape offsets() const {
    return element_offsets({view_.shape()[0], view_.shape()[1]}, {view_.strides()[0], 1});
  }

  GuardedMemory memory_;
  View view_;
};

TEST_P(KnownMemoryFaults, OffsetsPast32Bits) {
  constexpr std::int64_t kFar = std::int64_t{1} << 29;
  const Function multiply = Function::parse("(a, b) -> a @ b");
  const Buffer dense(all_ones({4, 4}));
  const Buffer product(filled(kF32, {8, 4}, NAN));
  multiply.call({DistantRows(8, 4, kFar).view(), dense.view()}, {product.view()});
  EXPECT_TRUE(matches(product.read(), filled(kF32, {8, 4}, 4)));

  for (const std::int64_t n : {4, 8, 20}) {
    const DistantRows a(n, n, kFar);
    for (const View& b : {a.view(), a.view().mT()}) {
      const DistantRows out(n, n, kFar);
      multiply.call({a.view().mT(), b}, {out.view()});
      EXPECT_TRUE(matches(out.read(), filled(kF32, {n, n}, n)));
    }
  }

  const Function increment = Function::parse("(x) -> x + 1");
  const DistantRows rows(2, 20, 8 * kFar + 64);
  increment.call({rows.view()}, {rows.view()});
  EXPECT_TRUE(matches(rows.read(), filled(kF32, {2, 20}, 2)));

  const Buffer gathered(filled(kF32, {3, 20}, NAN));
  increment.call({DistantRows(20, 3, 4 * kFar).view().mT()}, {gathered.view()});
  EXPECT_TRUE(matches(gathered.read(), filled(kF32, {3, 20}, 2)));
}

TEST_P(KnownMemoryFaults, NarrowElementsGigabytesApart) {
  constexpr std::int64_t kPitch = std::int64_t{5} << 28;  // in bytes
  constexpr std::int64_t kColumns = 37;
  Random random(1);
  for (const DType dtype : {kBool, kU8, kI8, kI16, kU16, kF16, kBF16}) {
    for (const std::int64_t rows : {1, 3, 17}) {
      const int size = size_of(dtype);
      Array values = random_array(random, dtype, {rows, kColumns}, Values::kWithSpecial);
      const GuardedMemory memory((kColumns - 1) * kPitch + rows * size);
      const Shape offsets = element_offsets(values.shape, {size, kPitch});
      for (std::size_t i = 0; i < offsets.size(); ++i)
        encode(values.elements[i].value, dtype, memory.data() + offsets[i]);
      const View x(memory.data(), dtype, {rows, kColumns}, {1, kPitch / size});
      for (const DType result : {dtype, kF32}) {
        values.dtype = result;
        const Buffer out(filled(result, values.shape, 1));
        const Function copy = Function::parse(result == dtype ? "(x) -> clone(x)" : "(x) -> to(x, f32)");
        copy.specialize({x}, {out.view()})(x.data(), out.view().data());
        EXPECT_TRUE(matches(out.read(), values)) << rows << " rows of " << name_of(dtype);
      }
    }
  }
}

}  // namespace
}  // namespace shapejit::test
