#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "calls/families/matmul.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

// A product, and the work that gives one or both of its factors.
class ComputedFactors {
 public:
  ComputedFactors(Random& random, Values values) : random_(random), values_(values) {
    const auto [batch, m, n, k] = random.pick({small_sizes, blocked_sizes})(random);
    const std::int64_t computed = random.between(1, 3);
    a_ = factor({random.pick<std::int64_t>({1, batch}), m, k}, computed % 2 != 0);
    b_ = factor({random.pick<std::int64_t>({1, batch}), k, n}, computed / 2 != 0);
    Case::Id result = c_.define("$0 @ $1", {a_, b_}, matrix_product(c_.array(a_), c_.array(b_)));
    if (random.percent(50)) result = combine("$0 + $1", result);
    c_.output(result, dtype_, random_layout(random, dtype_, c_.array(result).shape, Role::kOutput));
  }

  const Case& fused() const { return c_; }
  // As results, the factors have to be stored.
  Case with_stored_factors() const {
    Case c = c_;
    for (const Case::Id id : {a_, b_}) c.output(id);
    return c;
  }

 private:
  Case::Id input(DType dtype, const Shape& shape, Values values) {
    return c_.input(random_array(random_, dtype, shape, values),
                    random_layout(random_, dtype, shape, Role::kInput));
  }

  Case::Id combine(std::string_view spelling, Case::Id term) {
    const Case::Id other = input(dtype_, random_broadcast_source(random_, c_.array(term).shape), values_);
    return c_.apply(operator_spelled(spelling), dtype_, {term, other});
  }

  Case::Id factor(const Shape& shape, bool is_computed) {
    if (!is_computed) return input(dtype_, shape, values_);
    const Case::Id first = random_.percent(30)
                               ? c_.cast_to(input(DType::kI8, shape, Values::kSmallWhole), dtype_)
                               : input(dtype_, shape, values_);
    return combine("$0 + $1", combine("$0 * $1", first));
  }

  Random& random_;
  Values values_;
  DType dtype_ = random_float_dtype(random_);
  Case c_;
  Case::Id a_ = 0;
  Case::Id b_ = 0;
};

// Calls check(factors, setting) for random products, until enough of them had a prologue.
void for_each_prologue(Values values, const auto& check) {
  const std::vector<Setting> settings = planners();
  for (int seed = 0, found = 0; found < case_count(40) && settings.size() > 1; ++seed) {
    ASSERT_LT(seed, 20 * case_count(40)) << "too few products have a prologue";
    Random random(seed);
    const ComputedFactors factors(random, values);
    const Setting& setting = random.pick(settings);
    const ScopedSetting scope(setting);
    if (explanation_of(factors.fused()).find("computed while it is packed") == std::string::npos) continue;
    ++found;
    SCOPED_TRACE(setting.name + ": " + factors.fused().description());
    check(factors, setting);
  }
}

TEST(Prologues, GiveTheReferencesValues) {
  for_each_prologue(Values::kSmallWhole, [](const ComputedFactors& factors, const Setting& setting) {
    EXPECT_TRUE(passes(factors.fused(), {setting}));
  });
}

TEST(Prologues, GiveTheBitsOfStoredFactors) {
  for_each_prologue(Values::kOrdinary, [](const ComputedFactors& factors, const Setting& /*setting*/) {
    EXPECT_TRUE(matches(outputs_of(factors.fused())[0], outputs_of(factors.with_stored_factors())[0]));
  });
}

TEST(Prologues, GiveTheSameBitsOnAnyThreadsAndInAGeneralPlan) {
  for_each_prologue(Values::kOrdinary, [](const ComputedFactors& factors, const Setting& setting) {
    const Array usual = outputs_of(factors.fused())[0];
    for (const auto& [threads, changing] : {std::pair<int, std::uint64_t>{2, 0}, {7, 0}, {1, UINT64_MAX}}) {
      Setting other = setting;
      other.overrides.threads = threads;
      other.overrides.changing_amounts = changing;
      const ScopedSetting scope(other);
      clear_cache();
      EXPECT_TRUE(matches(outputs_of(factors.fused())[0], usual)) << threads << " threads";
    }
  });
}

// Another block of the result may pack a part of x after the first has replaced it.
TEST(Prologues, LetAKernelReplaceTheirInput) {
  int found = 0;
  for (Setting setting : planners()) {
    setting.overrides.threads = 7;
    const ScopedSetting scope(setting);
    for (const auto& [side, width] :
         {std::pair<std::int64_t, std::int64_t>{200, 40}, {300, 100}, {90, 300}}) {
      std::vector<float> x(side * width);
      std::vector<float> shift(side * side);
      for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i % 101);
      for (std::int64_t i = 0; i < side; ++i) shift[i * side + (i + side - 1) % side] = 1;
      std::vector<float> expected = x;
      for (float& value : expected) value += 1;
      std::ranges::rotate(expected, expected.end() - width);

      const Function function = Function::parse("(w, x) -> w @ (x + 1)");
      const View weight(shift.data(), {side, side});
      const View rows(x.data(), {side, width});
      if (function.explain({weight, rows}).find("computed while it is packed") == std::string::npos) continue;
      ++found;
      function.specialize({weight, rows})(shift.data(), x.data(), x.data());
      EXPECT_TRUE(x == expected) << setting.name << ", " << side << "x" << width;
    }
  }
  EXPECT_TRUE(found > 0 || planners().size() == 1);
}

}  // namespace
}  // namespace shapejit::test
