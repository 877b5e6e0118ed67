// Containers as memory, as shapes and as lists of operands.
#include <array>
#include <deque>
#include <list>
#include <ranges>
#include <span>

#include "allocation_count.hpp"
#include "fixture.hpp"

namespace shapejit::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

using StandardTypes = FreshLibrary;

TEST_F(StandardTypes, AViewShowsAContainersOwnMemory) {
  std::vector<float> vector = counting(6);
  const std::array<std::int16_t, 4> array{1, 2, 3, 4};
  const std::size_t rows = 2;
  const View matrix(vector, {rows, std::uint8_t{3}});
  EXPECT_EQ(matrix.data(), vector.data());
  EXPECT_TRUE(matrix.writable());
  EXPECT_EQ(View(array, {2, 2}, {1, 2}).at<int>({0, 1}), 3);
  EXPECT_FALSE(View(array).writable() || View(std::span<const float>(vector), {2}).writable());
  EXPECT_EQ(View(array).dtype(), DType::kI16);
  View(std::span(vector).subspan(4)).fill_(-1);
  EXPECT_THAT(vector, ElementsAre(0, 1, 2, 3, -1, -1));
  const std::vector<std::uint16_t> halves{0x3C00, 0xC000};
  EXPECT_EQ(View(halves, DType::kF16, {2}).at<float>({1}), -2);
}

TEST_F(StandardTypes, AViewCannotReachOutsideItsContainer) {
  std::vector<float> six(6);
  EXPECT_EQ(refusal_of([&] { View(six, {2, 4}); }), "View: f32[2, 4] needs 8 values, but there are only 6");
  EXPECT_THAT(refusal_of([&] { View(six, {2, 3}, {4, 1}); }), HasSubstr("needs 7 values"));
  EXPECT_THAT(refusal_of([&] { View(six, DType::kF64, {4}); }), HasSubstr("only 3"));
  EXPECT_THAT(refusal_of([&] { View(six, {2}, {-1}); }), HasSubstr("before the first value"));
  EXPECT_THAT(refusal_of([&] { View(six, {-2, -3}); }), HasSubstr("negative size"));
  EXPECT_THAT(refusal_of([&] { View(six, {1LL << 40, 1LL << 40}); }), HasSubstr("overflows"));
  EXPECT_EQ(View(six, {100, 6}, {0, 1}).numel(), 600);
  six.clear();
  EXPECT_EQ(View(six, {0, 3}).numel(), 0);
  EXPECT_THAT(refusal_of([&] { View(six, {}); }), HasSubstr("only 0"));
}

// With the members of std::mdspan, which C++20 lacks.
template <class T, std::size_t kRank>
struct Mdspan {
  using reference = T&;  // NOLINT(readability-identifier-naming)

  static constexpr std::size_t rank() { return kRank; }
  unsigned extent(std::size_t dim) const { return extents[dim]; }
  unsigned stride(std::size_t dim) const {
    static_assert(kRank > 0);
    return strides[dim];
  }
  T* const& data_handle() const { return data; }

  T* data;
  std::array<unsigned, kRank> extents;
  std::array<unsigned, kRank> strides;
};

TEST_F(StandardTypes, AnMdspanBringsItsShapeAndStrides) {
  std::vector<float> values = counting(6);
  const View column_major(Mdspan<float, 2>{values.data(), {2, 3}, {1, 2}});
  EXPECT_THAT(floats_of(column_major.contiguous()), ElementsAre(0, 2, 4, 1, 3, 5));
  EXPECT_TRUE(column_major.writable());
  const View number(Mdspan<const float, 0>{&values[4], {}, {}});
  EXPECT_EQ(number.item<float>(), 4);
  EXPECT_FALSE(number.writable());
}

TEST_F(StandardTypes, AShapeIsAnyRangeOfIntegers) {
  const Dims expected{2, 3};
  EXPECT_EQ(zeros(std::vector<int>{2, 3}).shape(), expected);
  EXPECT_EQ(Tensor(DType::kU8, std::array<std::size_t, 2>{2, 3}).shape(), expected);
  EXPECT_EQ(arange(6).reshape(std::list<short>{2, -1}).shape(), expected);
  EXPECT_EQ(Dims(std::views::iota(2U, 4U)), expected);
  EXPECT_EQ(ones({2, 4, 3}).sum(std::vector<long>{1}).shape(), expected);
  EXPECT_THAT(refusal_of([] { zeros(std::vector<std::size_t>{SIZE_MAX}); }),
              HasSubstr("must fit in an int64"));
  EXPECT_THAT(refusal_of([] { zeros(std::vector<int>(33, 1)); }), HasSubstr("at most 32"));
  static_assert(!std::convertible_to<std::vector<float>, Dims> &&
                !std::convertible_to<std::vector<bool>, Dims> && !std::convertible_to<std::string, Dims>);
}

TEST_F(StandardTypes, AListOfOperandsIsAnyContainerOfThem) {
  const Function function = Function::parse("(a, b) -> a + b, a - b");
  const std::vector<Tensor> inputs{full({2}, 5.0), full({2}, 2.0)};
  const std::vector<Tensor> results = function.call(inputs);
  EXPECT_THAT(floats_of(cat(results)), ElementsAre(7, 7, 3, 3));
  function.call(std::deque<View>{inputs[1], inputs[0]}, results);
  EXPECT_THAT(floats_of(results[1]), Each(-3));
  function.call({inputs[0], 1}, std::span(results));
  EXPECT_THAT(floats_of(results[1]), Each(4));
  function.call(std::array<Input, 2>{inputs[0], 3}, {results[1], results[0]});
  EXPECT_THAT(floats_of(results[1]), Each(8));
  EXPECT_EQ(function.infer(inputs).size(), 2U);
  EXPECT_EQ(function.specialize(inputs, results).explain(), function.explain(inputs));
  EXPECT_THAT(refusal_of([&] { function.call(std::vector<Tensor>(5000), results); }),
              HasSubstr("takes 2 inputs, not 5000"));
  EXPECT_THAT(refusal_of([&] { cat(std::vector<Tensor>(5000, inputs[0])); }),
              HasSubstr("at most 1024 inputs"));
  EXPECT_THAT(refusal_of([&] { cat({inputs[0], 1.5}); }), HasSubstr("only tensors"));
  EXPECT_THAT(refusal_of([] { cat(std::vector<Tensor>()); }), HasSubstr("one or more tensors"));
}

TEST_F(StandardTypes, FuseTakesANumberOfInputsThatIsKnownOnlyAtRunTime) {
  for (const int count : {1, 3, 100}) {
    const Function weighted = fuse(count + 1, [](std::span<const Expr> inputs) {
      const ScalarExpr scale = inputs.front();
      return cat(inputs.subspan(1)).sum() * scale;
    });
    std::vector<Input> inputs(count + 1, ones({2}));
    inputs.front() = 0.5;
    EXPECT_EQ(weighted.call(inputs).front().item<int>(), count);
  }
  const auto negate_each = [](auto all) {
    for (Expr& each : all) each = -each;
    return all;
  };
  EXPECT_EQ(fuse(4, negate_each).output_count(), 4U);
  EXPECT_THAT(refusal_of([&] { fuse(-1, negate_each); }), HasSubstr("the number of inputs is -1"));
  EXPECT_THAT(refusal_of([&] { fuse(1LL << 40, negate_each); }), HasSubstr("at most 1024"));
}

TEST_F(StandardTypes, ACachedCallIntoAnOutputAllocatesNothing) {
  if (instruction_set() == "none") GTEST_SKIP() << "the interpreter allocates";
  const ThreadScope one_thread(1);
  const Tensor x = ones({64, 64});
  const Tensor wide = zeros({64, 128});
  const std::vector<Tensor> many(300, ones({1, 2000}));
  const Tensor tall = zeros({300, 2000});
  const Function total = fuse(many.size(), [](const std::vector<Expr>& all) {
    return std::accumulate(all.begin() + 1, all.end(), all.front());
  });
  const Function masked = Function::parse("(x, s: Scalar) -> masked_fill(to(x, u8), x > 0, s * 2)");
  const auto calls = [&] {
    cat_out(wide, {x, x}, 1);
    cat_out(tall, many);
    total.call(many, {tall.slice(0, 0, 1)});
    masked.call({x, 3}, {x});
    sum_out(x.select(0, 0), wide, {1});
    layer_norm_out(x, x, {64});
    x += x.mT();
    add_out(tall[0].slice(0, 0, 300), tall.select(1, 0), 1);  // on a copy without the gaps
    x.fill_(1).copy_(wide.select(1, 0));
  };
  calls();
  const std::int64_t before = allocation_count();
  calls();
  EXPECT_EQ(allocation_count(), before);
}

}  // namespace
}  // namespace shapejit::test
