// No argument is read as something that it is not.
#include <array>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <span>

#include "fixture.hpp"

namespace shapejit::test {
namespace {

using testing::ElementsAre;
using testing::FloatEq;
using testing::HasSubstr;

using Arguments = FreshLibrary;

// Counts the places where X, a View or an Expr, takes a T for an integer.
template <class X, class T>
constexpr int kPlacesForInteger =
    requires(X x, T t) { sum(x, t); } + requires(X x, T t) { amax(x, {0, t}); } +
    requires(X x, T t) { softmax(x, t); } + requires(X x, T t) { cat({x, x}, t); } +
    requires(X x, T t) { layer_norm(x, {t}); } + requires(X x, T t) { slice(x, 0, t); } +
    requires(X x, T t) { x.transpose(0, t); } + requires(X x, T t) { x.select(0, t); } +
    requires(X x, T t) { x.unsqueeze(t); } + requires(X x, T t) { x.squeeze(t); } +
    requires(X x, T t) { x.slice(0, 0, t); } + requires(X x, T t) { x.reshape({t}); } + requires(T t) {
      RoundOptions{.decimals = t};
    } + requires(View x, T t) { pack(x, t); } + requires(T t) { ThreadScope(t); };

template <class X, class T>
constexpr int kPlacesForFlag =
    requires(X x, T t) { sum(x, 0, t); } + requires(X x, T t) { var(x, 0, t); } + requires(X x, T t) {
      scaled_dot_product_attention(x, x, x, {}, {}, t);
    } + requires(T t) { VarOptions{.keepdim = t}; };

struct Opaque;
static_assert(detail::kUsesOfPointerTo<const Opaque> == detail::kAnyElements);

enum Axis : std::uint8_t { kRowAxis };

template <class X>
constexpr bool takes_only_what_is_meant() {
  static_assert(kPlacesForInteger<X, int> == 15 && kPlacesForInteger<X, std::size_t> == 15);
  static_assert(kPlacesForInteger<X, Axis> == 15);
  static_assert(kPlacesForInteger<X, bool> == 0 && kPlacesForInteger<X, double> == 0);
  static_assert(kPlacesForInteger<X, std::vector<bool>::reference> == 0);
  static_assert(kPlacesForFlag<X, bool> == 4 && kPlacesForFlag<X, std::vector<bool>::reference> == 4);
  static_assert(kPlacesForFlag<X, int> == 0 && kPlacesForFlag<X, double> == 0);
  static_assert(kPlacesForFlag<X, const char*> == 0);
  return true;
}
static_assert(takes_only_what_is_meant<View>() && takes_only_what_is_meant<Expr>());

TEST_F(Arguments, ABoolAfterSelfIsUnbiasedAsInATen) {
  const std::vector<float> data{1, 2, 3, 4};
  const View x(data.data(), {4});
  EXPECT_THAT(floats_of(var(x, false)), ElementsAre(1.25F));
  EXPECT_THAT(floats_of(var(x, true)), ElementsAre(FloatEq(5 / 3.0F)));
  EXPECT_THAT(floats_of(var(x, 0)), ElementsAre(FloatEq(5 / 3.0F)));
  EXPECT_THAT(floats_of(var(x, {}, {.unbiased = false})), ElementsAre(1.25F));
  EXPECT_THAT(floats_of(fuse([](auto y) { return var(y, false); })(x)), ElementsAre(1.25F));
  EXPECT_THAT(floats_of(Function::parse("(x) -> var(x, False)")(x)), ElementsAre(1.25F));
  const Tensor rows = var(x.reshape({2, 2}), {1}, false, true);
  EXPECT_EQ(rows.shape(), (Dims{2, 1}));
  EXPECT_THAT(floats_of(rows), ElementsAre(0.25F, 0.25F));
  var_out(rows.reshape({2}), x.reshape({2, 2}), 0, false);
  EXPECT_THAT(floats_of(rows), ElementsAre(1, 1));
}

TEST_F(Arguments, IntegersComeInAnyTypeThatHoldsThem) {
  const std::initializer_list<std::int64_t> shape{2, 3};
  const std::optional<int> start = 1;
  const std::optional<bool> keepdim = true;
  const std::vector<float> data = counting(6);
  const View x(data.data(), shape);
  EXPECT_EQ(sum(x.slice(1U, start), kRowAxis, keepdim).shape(), (Dims{1, 2}));
  EXPECT_THAT(refusal_of([&] { x.slice(0, 0, std::string::npos); }), HasSubstr("must fit in an int64"));
}

TEST_F(Arguments, AKernelRefusesPointersOfOtherTypes) {
  std::array<float, 2> x{1, 2};
  std::array<float, 2> y{};
  const float narrow = 3;
  const double wide = 3;
  const View layout(x.data(), {2});
  const Kernel kernel = Function::parse("(x, s: Scalar) -> x * s").specialize({layout, narrow});
  EXPECT_THAT(refusal_of([&] { kernel(x.data(), &narrow, y.data()); }),
              HasSubstr("input 's' (f64[]) takes a double*"));
  EXPECT_THAT(refusal_of([&] { kernel(&wide, &wide, y.data()); }), HasSubstr("'x' (f32[2]) takes a float*"));
  EXPECT_THAT(refusal_of([&] { kernel(&layout, &wide, y.data()); }), HasSubstr("takes a float*"));
  const std::vector<float> on_heap{1, 2};
  const std::array<double, 2> doubles{1, 2};
  EXPECT_THAT(refusal_of([&] { kernel(&on_heap, &wide, y.data()); }), HasSubstr("takes a float*"));
  const std::span<const float> span(x);
  EXPECT_THAT(refusal_of([&] { kernel(&span, &wide, y.data()); }), HasSubstr("takes a float*"));
  EXPECT_THAT(refusal_of([&] { kernel(&doubles, &wide, y.data()); }), HasSubstr("takes a float*"));
  EXPECT_THAT(refusal_of([&] { kernel(x.data(), &wide, std::as_const(y).data()); }), HasSubstr("const"));
  EXPECT_THAT(refusal_of([&] { kernel(x.data(), &wide); }), HasSubstr("takes 3 addresses"));
  EXPECT_THAT(refusal_of([&] { kernel(); }), HasSubstr("takes 3 addresses"));
  EXPECT_THAT(y, ElementsAre(0, 0));
  kernel(layout.data(), &wide, &y);
  EXPECT_THAT(y, ElementsAre(3, 6));
}

TEST_F(Arguments, AKernelTakesTheUsualStorageOfHalvesAndBools) {
  const std::uint16_t halves[2]{0x3C00, 0xBC00};  // 1 and -1
  std::array<std::uint8_t, 2> flags{};
  const Kernel kernel = Function::parse("(x) -> x > 0").specialize({View(nullptr, DType::kF16, {2})});
  kernel(&halves, flags.data());
  EXPECT_THAT(flags, ElementsAre(1, 0));
  EXPECT_THAT(refusal_of([&] { kernel(flags.data(), flags.data()); }), HasSubstr("takes a uint16_t*"));
}

TEST_F(Arguments, AKernelForAPackedFactorRefusesTheOriginal) {
  if (instruction_set() == "none") GTEST_SKIP() << "the interpreter has no panels";
  std::vector<float> data(64 * 256);
  const Kernel kernel = Function::parse("(x, w) -> x @ w")
                            .specialize({View(data.data(), {1, 64}), pack(View(data.data(), {64, 256}))});
  EXPECT_THAT(refusal_of([&] { kernel(data.data(), data.data(), data.data()); }), HasSubstr("of a Packed"));
}

}  // namespace
}  // namespace shapejit::test
