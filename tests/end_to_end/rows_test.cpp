#include <gtest/gtest.h>
#include <shapejit/shapejit.hpp>

#include <cmath>
#include <cstring>

#include "end_to_end/check.hpp"
#include "end_to_end/formats.hpp"
#include "end_to_end/random_cases.hpp"
#include "end_to_end/reference_rows.hpp"

namespace shapejit::test {
namespace {

struct RowOperator {
  enum class Form : std::uint8_t { kFolds, kAlongDim, kOverTrailing };

  std::string name;
  RowRule rule;
  Form form = Form::kFolds;
  bool takes_integers = false;
};

const std::vector<RowOperator>& row_operators() {
  using enum RowOperator::Form;
  static const std::vector<RowOperator> all{{"sum", sum_of, kFolds, true},
                                            {"amax", largest_of, kFolds, true},
                                            {"amin", smallest_of, kFolds, true},
                                            {"mean", mean_of},
                                            {"var", variance_of},
                                            {"logsumexp", logsumexp_of},
                                            {"softmax", softmax_of, kAlongDim},
                                            {"log_softmax", log_softmax_of, kAlongDim},
                                            {"layer_norm", layer_norm_of, kOverTrailing},
                                            {"rms_norm", rms_norm_of, kOverTrailing}};
  return all;
}

const RowOperator& row_operator(std::string_view name) {
  return *std::ranges::find(row_operators(), name, &RowOperator::name);
}

Case::Id apply_to_rows(Case& c, const RowOperator& op, Case::Id x, const Shape& dims, bool keepdim = false) {
  using enum RowOperator::Form;
  const Array& operand = c.array(x);
  const DType dtype = op.name == "sum" && !is_floating(operand.dtype) ? DType::kI64 : operand.dtype;
  Array result = map_rows(operand, dims, dtype, op.form == kFolds, op.rule);
  for (Number& number : result.elements)
    number.value += is_floating(dtype) ? -0.0L : 0.0L;  // integers have no -0
  std::string arguments = describe(dims) + (keepdim ? ", keepdim=True" : "");
  if (op.form == kAlongDim) arguments = std::to_string(dims.front());
  if (op.form == kOverTrailing)
    arguments = describe(Shape(operand.shape.begin() + dims.front(), operand.shape.end())) + ", eps=0.125";
  for (auto dim = dims.rbegin(); dim != dims.rend() && op.form == kFolds && !keepdim; ++dim)
    result.shape.erase(result.shape.begin() + *dim);
  return c.define(op.name + "($0, " + arguments + ")", {x}, result);
}

Shape random_row_dims(Random& random, const RowOperator& op, std::int64_t rank) {
  const std::int64_t one = random.percent(40) ? rank - 1 : random.between(0, rank - 1);
  Shape dims;
  for (std::int64_t dim = 0; dim < rank; ++dim) {
    const bool too = op.form == RowOperator::Form::kFolds
                         ? random.percent(30)
                         : op.form == RowOperator::Form::kOverTrailing && dim > one;
    if (dim == one || too) dims.push_back(dim);
  }
  return dims;
}

// One operator in random layouts, perhaps after a sum, whose result may be wanted too, and perhaps in place.
Case random_rows(Random& random, const RowOperator& op, DType dtype, Shape shape) {
  if (shape.empty()) shape = {1};
  const bool is_extreme = op.name == "amax" || op.name == "amin";
  if (is_extreme) std::ranges::replace(shape, 0, 2);
  Case c;
  const Case::Id input = add_random_input(
      random, c, random_array(random, dtype, shape, is_extreme ? Values::kWithSpecial : Values::kOrdinary));
  Case::Id x = input;
  if (dtype != DType::kBool && random.percent(40)) {
    const Array other =
        random_array(random, dtype, random_broadcast_source(random, shape), Values::kOrdinary);
    x = c.apply(operator_spelled("$0 + $1"), dtype, {x, add_random_input(random, c, other)});
    if (random.percent(30) && !c.try_output_in_place(x, input)) add_random_output(random, c, x, dtype);
  }
  const Case::Id y =
      apply_to_rows(c, op, x, random_row_dims(random, op, std::ssize(shape)), random.percent(50));
  if (!random.percent(30) || !c.try_output_in_place(y, input))
    add_random_output(random, c, y, c.array(y).dtype);
  return c;
}

TEST(Rows, MatchTheReferenceInAnyLayoutAndDType) {
  for (int seed = 0; seed < case_count(400); ++seed) {
    Random random(seed);
    const RowOperator& op = random.pick(row_operators());
    const DType dtype =
        random.percent(40) ? DType::kF32 : kAllDTypes[random.between(op.takes_integers ? 0 : 6, 9)];
    ASSERT_TRUE(passes(random_rows(random, op, dtype, random_shape(random, 4000)))) << "seed " << seed;
  }
}

TEST(ChangingShapes, ChangeNoBitOfAReduction) {
  for (int seed = 0; seed < case_count(100); ++seed) {
    Random random(seed);
    const RowOperator& op = random.pick(row_operators());
    const DType dtype = random.pick({DType::kF32, DType::kF32, DType::kF64, DType::kBF16});
    expect_general_bits_to_be_exact_bits(random_rows(random, op, dtype, random_shape(random, 3000)));
  }
}

// These are long enough for segments, and for chunks of chunks.
TEST(Rows, MayBeLongAlongOrAcrossMemory) {
  for (int seed = 0; seed < case_count(12); ++seed) {
    Random random(seed);
    const Shape shape = random.pick<Shape>({{2, random.between(4000, 20'000)},
                                            {random.between(1000, 3000), 19},
                                            {random.between(130, 300), 5, 37}});
    ASSERT_TRUE(passes(random_rows(random, random.pick(row_operators()), DType::kF32, shape)))
        << "seed " << seed;
  }
}

TEST(Rows, WhoseReductionIsFoldedAwayStillRun) {
  for (const std::int64_t length : {7, 100'000}) {
    Case c;
    const Case::Id x = c.input(filled(DType::kF32, {2, length}, 3));
    c.output(c.define("$0 + amax($0, -1, keepdim=True) ** 0", {x}, filled(DType::kF32, {2, length}, 4)));
    EXPECT_TRUE(passes(c));
    EXPECT_FALSE(explanation_of(c).empty());
  }
}

TEST(Rows, OfEveryTailMatchTheReference) {
  Random random(1);
  for (std::int64_t length = 1; length <= 100; ++length) {
    Case c;
    const Case::Id x = c.input(
        random_array(random, length % 3 == 0 ? DType::kBF16 : DType::kF32, {5, length}, Values::kOrdinary));
    c.output(apply_to_rows(c, row_operator("softmax"), x, {1}));
    ASSERT_TRUE(passes(c, instruction_sets()));
  }
}

TEST(Rows, InAnyNumberAcrossTheLanesMatchTheReference) {
  Random random(2);
  for (std::int64_t rows = 1; rows <= 70; ++rows) {
    for (const DType dtype : {DType::kF32, DType::kF64}) {
      Case c;
      const Case::Id x = c.input(random_array(random, dtype, {2, 3, rows}, Values::kOrdinary));
      c.output(apply_to_rows(c, row_operator("softmax"), x, {1}));
      ASSERT_TRUE(passes(c, instruction_sets()));
    }
  }
}

TEST(Rows, PassSpecialValuesOn) {
  const Real inf = HUGE_VALL;
  const std::vector<Row> rows{{-inf, -inf, -inf}, {-inf, 1, 2},      {inf, 1, 2},   {1, NAN, 2},
                              {NAN, -inf, -inf},  {-200, 1000, 999}, {inf, -inf, 0}};
  for (const char* name : {"sum", "mean", "amax", "amin", "var", "logsumexp", "softmax", "log_softmax"}) {
    for (const std::int64_t length : {3, 45}) {
      Row values;
      for (const Row& row : rows) {
        for (std::int64_t i = 0; i < length; ++i) values.push_back(row[i % 3]);
      }
      Case c;
      c.output(apply_to_rows(c, row_operator(name),
                             c.input(array_of(DType::kF32, {std::ssize(rows), length}, values)), {1}));
      EXPECT_TRUE(passes(c));
    }
  }
}

TEST(Rows, VarianceSurvivesALargeMean) {
  Random random(1);
  Array x = random_array(random, DType::kF32, {40, 700}, Values::kSmallWhole);
  for (Number& number : x.elements) number.value += 1e6;
  for (const Shape& dims : {Shape{0}, Shape{1}, Shape{0, 1}}) {
    Case c;
    c.output(apply_to_rows(c, row_operator("var"), c.input(x), dims));
    EXPECT_TRUE(passes(c));
  }
}

// A running sum in f32 stops growing near 2^21 here.
TEST(Rows, ASumOfAHundredMillionStaysAccurate) {
  const std::vector<float> tenths(20'000, 0.1F);
  for (const auto& [shape, strides, dims] : {std::tuple<Dims, Dims, Dims>{{10'000, 10'000}, {1, 1}, {0, 1}},
                                             {{100'000'000}, {0}, {0}},
                                             {{6'250'000, 16}, {0, 1}, {0}}}) {
    const Tensor means = mean(View(tenths.data(), shape, strides), dims);
    EXPECT_NEAR(means.data<float>()[0], 0.1, 2e-7) << shape[0];
  }
}

TEST(Rows, HaveTheSameBitsOnAnyThreadCount) {
  Random random(1);
  for (const auto& [name, shape, dims] : {std::tuple<const char*, Shape, Shape>{"softmax", {300, 333}, {1}},
                                          {"log_softmax", {1, 150'001}, {1}},
                                          {"var", {9, 50, 400}, {1}},
                                          {"var", {5000, 41}, {0}},
                                          {"logsumexp", {400, 401}, {0, 1}}}) {
    Case c;
    c.output(apply_to_rows(c, row_operator(name),
                           c.input(random_array(random, DType::kF32, shape, Values::kOrdinary)), dims));
    const std::int64_t jobs_before = statistics().parallel_jobs;
    expect_same_bits_on_any_thread_count(c);
    EXPECT_GT(statistics().parallel_jobs, jobs_before) << c.description();
  }
}

// Calls the function with one extent growing to 4096, as a decoder would. Gives the kernels that this took,
// and checks that exact kernels give the same bits.
std::int64_t kernels_while_growing(const std::string& text, Dims shape, std::size_t dim) {
  const Function function = Function::parse(text);
  Random random(1);
  shape[dim] = 4096;
  std::vector<float> values(View(nullptr, DType::kF32, shape).numel());
  for (float& value : values) value = static_cast<float>(random.between(-9999, 9999)) / 997;
  clear_cache();
  const std::int64_t before = statistics().compilations;
  std::vector<std::pair<View, Tensor>> calls;
  for (shape[dim] = 1; shape[dim] <= 4096; shape[dim] += shape[dim] < 70 ? 1 : 37) {
    const View x(values.data(), shape);
    calls.emplace_back(x, function(x));
  }
  const std::int64_t kernels = statistics().compilations - before;
  for (const auto& [x, general] : calls) {
    const Tensor exact(general.dtype(), general.shape(), general.strides());
    function.specialize({x}, {exact})(x.data(), exact.data());
    EXPECT_EQ(std::memcmp(exact.data(), general.data(), exact.numel() * sizeof(float)), 0)
        << text << " at " << x.shape()[dim];
  }
  return kernels;
}

TEST(Rows, OfChangingShapesShareKernelsAndKeepTheirBits) {
  for (const Setting& setting : instruction_sets()) {
    if (setting.isa() == x86::Isa::kNone) continue;
    const ScopedSetting scope(setting);
    SCOPED_TRACE(setting.name);
    EXPECT_LE(kernels_while_growing("(x) -> softmax(x, -1)", {12, 1, 0}, 2), 50);
    EXPECT_LE(kernels_while_growing("(x) -> softmax(x, -1)", {0, 40}, 0), 50);
    EXPECT_LE(kernels_while_growing("(x) -> var(x, -1)", {3, 0}, 1), 50);
    EXPECT_LE(kernels_while_growing("(x) -> sum(x, -1)", {0, 3}, 0), 100);
    EXPECT_LE(kernels_while_growing("(x) -> mean(x, 1)", {2, 0, 32}, 1), 100);
  }
}

}  // namespace
}  // namespace shapejit::test
