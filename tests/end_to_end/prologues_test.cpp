#include <gtest/gtest.h>

#include <string>
#include <utility>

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
  for (int seed = 0; seed < case_count(6); ++seed) {
    Random random(seed);
    const ComputedFactors factors(random, Values::kSmallWhole);
    expect_same_bits_on_any_thread_count(factors.fused());
    expect_general_bits_to_be_exact_bits(factors.fused());
  }
}

}  // namespace
}  // namespace shapejit::test
