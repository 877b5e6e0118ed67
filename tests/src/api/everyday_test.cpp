// Making, reading, writing and printing tensors, and their symbols and methods.
#include <cmath>
#include <iomanip>
#include <limits>
#include <sstream>

#include "fixture.hpp"

namespace shapejit::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

using Everyday = FreshLibrary;

template <class... T>
std::string printed(const T&... values) {
  std::ostringstream stream;
  (stream << ... << values);
  return stream.str();
}

// In row-major order.
std::vector<float> values_of(const View& view) { return floats_of(view.to(DType::kF32).contiguous()); }

Tensor two_by_three() { return arange(6.0).reshape({2, 3}); }

TEST_F(Everyday, MakesTensorsInAtensDTypes) {
  EXPECT_EQ(printed(zeros({2})), "f32[2] [0, 0]");
  EXPECT_EQ(printed(ones({2}, DType::kBF16)), "bf16[2] [1, 1]");
  EXPECT_EQ(printed(full({}, true), full({1}, 7), full({1}, 0.5)), "bool[] truei64[1] [7]f32[1] [0.5]");
  EXPECT_EQ(printed(arange(3), arange(5, 0, -2)), "i64[3] [0, 1, 2]i64[3] [5, 3, 1]");
  EXPECT_EQ(printed(arange(1, 2, 0.5), arange(2, DType::kU8)), "f32[2] [  1, 1.5]u8[2] [0, 1]");
  EXPECT_EQ(printed(arange(4, 4), zeros({0, 3})), "i64[0] []f32[0, 3] []");
  EXPECT_EQ(printed(tensor({1.5, -2.0})), "f64[2] [1.5,  -2]");
  EXPECT_EQ(floats_of(arange(1500.0)), counting(1500));
}

TEST_F(Everyday, ArangeIsExactOverTheWholeOfInt64) {
  constexpr std::int64_t kStep = std::int64_t{1} << 62;
  EXPECT_EQ(arange(INT64_MIN, INT64_MAX, kStep).shape(), Dims({4}));
  EXPECT_EQ(arange(INT64_MIN, INT64_MAX, kStep).at<std::int64_t>({-1}), kStep);
  EXPECT_EQ(arange(0, kStep + 1, kStep).numel(), 2);
  EXPECT_EQ(full({1}, INT64_MAX).item<std::int64_t>(), INT64_MAX);
}

TEST_F(Everyday, MakesTensorsInsideAFunction) {
  const Function f = fuse([](const Expr& x, const ScalarExpr& fill) {
    return flip(x, {1}) * Expr::arange(1, 4) + tril(Expr::full({2, 3}, fill)) + Expr::ones({3}) -
           Expr::zeros({});
  });
  EXPECT_THAT(values_of(f(two_by_three(), 10)), ElementsAre(13, 3, 1, 16, 19, 10));
}

TEST_F(Everyday, UnsignedValuesKeepTheirTopBit) {
  const std::vector<std::uint16_t> pixels{1, 65535};
  EXPECT_EQ(printed(View(pixels) / 2.0F, sum(View(pixels))), "f32[2] [    0.5, 32767.5]i64[] 65536");
  EXPECT_EQ(printed(full({1}, UINT32_MAX, DType::kU32)), "u32[1] [4294967295]");
  const Tensor highest = full({1}, UINT64_MAX);
  EXPECT_EQ(printed(highest), "u64[1] [18446744073709551615]");
  EXPECT_EQ((highest - (UINT64_MAX - 5)).item<std::uint64_t>(), 5U);
  EXPECT_EQ(highest.item<double>(), 0x1p64);
  EXPECT_EQ(arange(UINT64_MAX - 2, UINT64_MAX).at<std::uint64_t>(-1), UINT64_MAX - 1);
  EXPECT_THAT(refusal_of([&] { highest.item<std::int64_t>(); }), HasSubstr("does not fit in i64"));
  EXPECT_THAT(refusal_of([] { full({1}, true) * UINT64_MAX; }), HasSubstr("does not fit in i64"));
  EXPECT_THAT(refusal_of([] { arange(-5, UINT64_MAX, INT64_MAX); }), HasSubstr("holds both ends"));
}

TEST_F(Everyday, RefusesValuesThatItCannotMake) {
  EXPECT_EQ(refusal_of([] { full({2}, 300, DType::kU8); }),
            "full: the value is 300, which does not fit in u8");
  EXPECT_THAT(refusal_of([] { full({2}, 1e6, DType::kF16); }), HasSubstr("does not fit in f16"));
  EXPECT_THAT(refusal_of([] { full({2}, NAN, DType::kI32); }), HasSubstr("does not fit in i32"));
  EXPECT_THAT(refusal_of([] { arange(300, DType::kU8); }), HasSubstr("299, which does not fit"));
  EXPECT_THAT(refusal_of([] { arange(0, 5, 0); }), HasSubstr("step not zero"));
  EXPECT_THAT(refusal_of([] { arange(5, 0); }), HasSubstr("towards end"));
  EXPECT_THAT(refusal_of([] { arange(1e300); }), HasSubstr("2^60"));
  EXPECT_THAT(refusal_of([] { zeros({-1}); }), HasSubstr("negative size"));
}

TEST_F(Everyday, ReadsAnElementOfEveryDType) {
  for (const DType dtype : {DType::kI8, DType::kI16, DType::kI32, DType::kI64, DType::kF16, DType::kBF16,
                            DType::kF32, DType::kF64}) {
    const Tensor x = (two_by_three() - 4).to(dtype).mT();
    EXPECT_EQ(x.at<float>({1, 0}), -3) << dtype;
    EXPECT_EQ(x.at<int>({-1, -1}), 1) << dtype;
    EXPECT_EQ(x.slice(0, 0, 1).slice(1, 0, 1).item<double>(), -4) << dtype;
  }
  EXPECT_EQ(full({}, 200, DType::kU8).item<int>(), 200);
  EXPECT_TRUE(full({}, true).item<bool>());
  EXPECT_EQ(full({}, -0.75).item<std::uint8_t>(), 0);
}

TEST_F(Everyday, RefusesToReadWhatIsNotThere) {
  const Tensor x = two_by_three();
  EXPECT_EQ(refusal_of([&] { x.at<float>({2, 0}); }),
            "at: self is f32[2, 3]; the index [2, 0] is out of range in dimension 0");
  EXPECT_THAT(refusal_of([&] { x.at<float>({0, -4}); }), HasSubstr("out of range in dimension 1"));
  EXPECT_THAT(refusal_of([&] { x.at<float>({0}); }), HasSubstr("one entry for each dimension"));
  EXPECT_THAT(refusal_of([&] { x.item<float>(); }), HasSubstr("exactly one element"));
  EXPECT_THAT(refusal_of([] { View(nullptr, DType::kF32, {}).item<float>(); }), HasSubstr("null data"));
  EXPECT_THAT(refusal_of([] { full({}, 300).item<std::uint8_t>(); }), HasSubstr("does not fit in u8"));
  EXPECT_THAT(refusal_of([] { full({}, 0x1p63).item<std::int64_t>(); }), HasSubstr("does not fit in i64"));
}

TEST_F(Everyday, FillsAndCopiesWithBroadcasting) {
  const Tensor x = zeros({2, 3});
  x.select(1, 0).fill_(7);
  x.slice(1, 1).copy_(tensor({1, 2}));
  EXPECT_THAT(floats_of(x), ElementsAre(7, 1, 2, 7, 1, 2));
  x.select(0, 1) = ones({1, 1, 3});
  x.set({0, -1}, 9);
  x.slice(0, 0, 1).slice(1, 0, 1) = 5;
  EXPECT_THAT(floats_of(x), ElementsAre(5, 1, 9, 1, 1, 1));
  EXPECT_THAT(values_of(zeros({2}, DType::kU8).copy_(tensor({1.9F, 300.0F}))), ElementsAre(1, 255));
}

TEST_F(Everyday, HasTheShortSpellingsOfAten) {
  const Tensor x = zeros_like(two_by_three()).fill_(2);
  x[1][-1] = 5;
  EXPECT_THAT(floats_of(x + ones_like(x)), ElementsAre(3, 3, 3, 3, 3, 6));
  EXPECT_EQ(x.size(-1), 3);
  EXPECT_EQ(x.at<int>(1, 2) + x[1].at<int>(0), 7);
  EXPECT_THAT(values_of(fuse([](auto a) { return ~(a[1] > 2); })(x)), ElementsAre(1, 1, 0));
  EXPECT_THAT(refusal_of([&] { x.size(2); }), HasSubstr("dimension 2 is not from -2 to 1"));
  EXPECT_THAT(refusal_of([&] { x[0].broadcast_to({2, 3}).fill_(1); }),
              HasSubstr("fill_: self is f32[2, 3]; it is broadcast"));
  EXPECT_FALSE(Tensor().unsqueeze(0).defined());
  static_assert(!std::convertible_to<std::string&, View> && !std::convertible_to<std::vector<float>&, View>);
}

TEST_F(Everyday, ACopyOfOverlappingMemoryReadsTheOldValues) {
  const Tensor x = arange(5.0);
  x.slice(0, 1) = x.slice(0, 0, 4);
  EXPECT_THAT(floats_of(x), ElementsAre(0, 0, 1, 2, 3));
  const Tensor square = arange(4.0).reshape({2, 2});
  square += square.select(0, 0);
  EXPECT_THAT(floats_of(square), ElementsAre(0, 2, 2, 4));
}

TEST_F(Everyday, AssigningToANameChangesNoElement) {
  const Tensor first = zeros({2});
  Tensor name = first;
  name = ones({3});
  EXPECT_THAT(floats_of(first), Each(0));
  EXPECT_EQ(name.shape(), Dims({3}));
}

TEST_F(Everyday, ARefusedWriteChangesNothing) {
  const Tensor x = ones({2, 3}, DType::kU8);
  EXPECT_EQ(refusal_of([&] { x.copy_(zeros({2})); }),
            "copy_: self is u8[2, 3]; the source is f32[2], which does not broadcast to that");
  EXPECT_THAT(refusal_of([&] { x.fill_(-1); }), StartsWith("fill_: the value is -1"));
  EXPECT_THAT(refusal_of([&] { x /= 2; }), HasSubstr("only to() turns a float into an integer"));
  EXPECT_THAT(refusal_of([&] { x += ones({4, 2, 3}, DType::kU8); }), HasSubstr("its result's shape"));
  EXPECT_THAT(values_of(x), Each(1));
  const std::vector<float> constant(2);
  EXPECT_THAT(refusal_of([&] { View(constant).fill_(1); }), HasSubstr("its data is const"));
}

TEST_F(Everyday, ContiguousCopiesOnlyWhereItMust) {
  const Tensor x = two_by_three();
  EXPECT_TRUE(x.is_contiguous() && x.slice(0, 1).mT().is_contiguous() && zeros({0, 2}).mT().is_contiguous());
  EXPECT_FALSE(x.mT().is_contiguous() || x.slice(1, 1).is_contiguous() ||
               x.broadcast_to({2, 2, 3}).is_contiguous());
  EXPECT_EQ(x.contiguous().data(), x.data());
  EXPECT_THAT(floats_of(x.mT().contiguous()), ElementsAre(0, 3, 1, 4, 2, 5));
  const std::vector<float> theirs = counting(3);
  EXPECT_NE(View(theirs).contiguous().data(), theirs.data());
  EXPECT_THAT(floats_of(fuse([](auto a) { return (a + 1).mT().contiguous(); })(x)),
              ElementsAre(1, 4, 2, 5, 3, 6));
}

// The same body runs at once and traced, and both give what plain arithmetic does.
template <class Body>
void expect_either_way(const View& a, const View& b, const Body& body, const std::vector<float>& expected) {
  EXPECT_EQ(values_of(body(a.clone(), b)), expected);
  EXPECT_EQ(values_of(fuse(body)(a, b)), expected);
}

TEST_F(Everyday, SymbolsMeanTheSameInsideAndOutsideFuse) {
  const Tensor a = tensor({7, -7, 2});
  const Tensor b = tensor({2, 2, 2});
  expect_either_way(a, b, [](auto x, auto y) { return 1 - -x * y + +x; }, {22, -20, 7});
  expect_either_way(a, b, [](auto x, auto y) { return x / y; }, {3.5, -3.5, 1});
  expect_either_way(a, b, [](auto x, auto y) { return x % y; }, {1, 1, 0});
  expect_either_way(a, b, [](auto x, auto y) { return ((x & y) | 8) ^ ~y; }, {-9, -11, -9});
  expect_either_way(a, b, [](auto x, auto y) { return (x << y) >> 1; }, {14, -14, 4});
  expect_either_way(a, b, [](auto x, auto y) { return (x < y) * 1 + (x <= y) * 2 + (x == y) * 4; },
                    {0, 3, 6});
  expect_either_way(a, b, [](auto x, auto y) { return (x > y) * 1 + (x >= y) * 2 + (2 != x) * 4; },
                    {7, 4, 2});
  const auto compound = [](auto x, auto y) {
    x += y, x *= 3, x -= 1, x %= 11, x <<= y, x |= 1, x ^= 8, x &= 29, x >>= 1;
    return x;
  };
  expect_either_way(a, b, compound, {12, 8, 4});
}

TEST_F(Everyday, MethodsMeanTheSameInsideAndOutsideFuse) {
  const Tensor a = two_by_three();
  const Tensor b = tensor({1.0F, 0.0F, -1.0F});
  expect_either_way(a, b, [](auto x, auto y) { return x.mul(y).sum(-1); }, {-2, -2});
  expect_either_way(a, b, [](auto x, auto y) { return x.add(y, {.alpha = 2}).clamp({}, 4).amax(0, true); },
                    {4, 4, 3});
  expect_either_way(a, b, [](auto x, auto y) { return x.matmul(y).abs().mean(); }, {2});
  expect_either_way(a, b, [](auto x, auto y) { return x.where(y > 0, -1).select(0, 1); }, {3, -1, -1});
  expect_either_way(a, b, [](auto x, auto y) { return (x * y).var(0, false); }, {2.25, 0, 2.25});
}

TEST_F(Everyday, ANewNumberBesideASymbolCompilesNothing) {
  const Tensor x = ones({4});
  x *= 2.0;
  const std::int64_t before = kernels_made();
  x *= 3.0;
  EXPECT_THAT(floats_of(x), Each(6));
  EXPECT_EQ(kernels_made(), before);
}

TEST_F(Everyday, PrintsInColumns) {
  const Tensor x = two_by_three() * 2.5;
  EXPECT_EQ(printed(x.shape(), " ", x.dtype(), " ", Scalar(x.at<double>(1, 2))), "[2, 3] f32 12.5");
  EXPECT_EQ(printed(x.mT()), "f32[3, 2]\n[[   0,  7.5],\n [ 2.5,   10],\n [   5, 12.5]]");
  EXPECT_EQ(printed(arange(2).reshape({2, 1, 1})), "i64[2, 1, 1]\n[[[0]],\n\n [[1]]]");
  EXPECT_EQ(printed(std::setprecision(2), full({}, 3.14159)), "f32[] 3.1");
  EXPECT_EQ(printed(tensor({HUGE_VAL, -0.0})), "f64[2] [inf,  -0]");
  EXPECT_EQ(printed(View(nullptr, DType::kF16, {2}), ", ", Tensor()),
            "f16[2] with no data, an unassigned tensor");
}

TEST_F(Everyday, PrintsLargeTensorsAbridged) {
  EXPECT_EQ(printed(arange(1001)), "i64[1001] [   0,    1,    2, ...,  998,  999, 1000]");
  EXPECT_LT(printed(ones({}).broadcast_to({1 << 20, 1 << 20})).size(), 300U);
  EXPECT_THAT(printed(ones({}).broadcast_to(Dims::filled(32, 3))),
              AllOf(HasSubstr("..."), testing::SizeIs(testing::Lt(30'000U))));
}

TEST_F(Everyday, MembersCanBeAssignedLaterAndAreRefusedUntilThen) {
  struct Layer {
    Tensor weight;
    Packed packed;
    Function function;
    Kernel kernel;
    KernelRange kernels;
  } layer;
  EXPECT_FALSE(layer.weight.defined() || layer.packed.defined() || layer.function.defined() ||
               layer.kernel.defined() || layer.kernels.defined());
  const Tensor x = ones({2, 2});
  const std::function<void()> uses[] = {
      [&] { x + layer.weight; },         [&] { matmul(x, layer.packed); },
      [&] { neg_out(layer.weight, x); }, [&] { layer.weight.numel(); },
      [&] { layer.weight.mT(); },        [&] { layer.weight.data<float>(); },
      [&] { x.copy_(layer.weight); },    [&] { layer.function(x); },
      [&] { layer.kernel(); },           [&] { layer.kernel.run({}); },
      [&] { layer.kernel.explain(); },   [&] { layer.kernel.workspace_bytes(); },
      [&] { layer.kernels.at(1); }};
  for (const auto& use : uses) EXPECT_THAT(refusal_of(use), HasSubstr("has not been assigned"));

  layer.weight = x * 3;
  layer.function = Function::parse("(x) -> -x");
  layer.kernel = layer.function.specialize({x});
  layer.kernel(layer.weight.data(), x.data());
  EXPECT_THAT(floats_of(x), Each(-3));
}

}  // namespace
}  // namespace shapejit::test
