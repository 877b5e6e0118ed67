// Neither a call's success nor its bits depend on the calls before it.
#include <gtest/gtest.h>
#include <shapejit/shapejit.hpp>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "end_to_end/setting.hpp"
#include "end_to_end/shape_series.hpp"
#include "runtime/cache/plan_cache.hpp"

namespace shapejit::test {
namespace {

const std::vector<SeriesForm> kMatmulSeries{
    {"(a, b) -> a @ b", {"mk", "kn"}, true},
    {"(a, b) -> a @ b", {"bmk", "bkn"}, true},
    {"(a, b) -> a @ b", {"bmk", "kn"}, true},
    {"(a, b) -> a @ b", {"b1k", "bkn"}, true},
    {"(a, b) -> a @ b", {"mk", "k"}, true},
    {"(a, b) -> a @ b", {"nn", "nn"}, true},
    {"(x) -> x.mT @ x", {"kn"}, true},
    {"(a, b, c) -> gelu(a @ b + c)", {"mk", "kn", "n"}},
    {"(a, b, c) -> sin(a @ b) * c", {"bmk", "bkn", "bmn"}},
    {"(c, a, b) -> addbmm(c, a, b, beta=2)", {"mn", "bmk", "bkn"}, true},
};

const std::vector<SeriesForm> kAttentionSeries{
    {"(x, y) -> softmax(x @ x.mT, -1) @ y", {"nd", "nn"}},
    {"(q, k, v) -> scaled_dot_product_attention(q, k, v)", {"hqd", "hkd", "hkc"}},
    {"(q, k, v) -> scaled_dot_product_attention(q, k, v)", {"h1d", "hkd", "hkd"}},
    {"(q, k, v) -> scaled_dot_product_attention(q, k, v, is_causal=True)", {"hnd", "hnd", "hnd"}},
    {"(q, k, v) -> scaled_dot_product_attention(q, k, v, enable_gqa=True)", {"bhqd", "b1kd", "b1kd"}},
    {"(q, k, v, m) -> scaled_dot_product_attention(q, k, v, m > -3)", {"hqd", "hkd", "hkc", "qk"}},
    {"(q, k, v, m) -> scaled_dot_product_attention(q, k, v, m)", {"hqd", "1kd", "1kc", "hqk"}},
    {"(q, k, v, m) -> softmax(tanh(q @ k) + m, -1) @ v + q", {"hqd", "hdk", "hkd", "h1k"}},
};

const std::vector<SeriesForm> kReductionSeries{
    {"(x) -> sum(x, [-1])", {"abc"}, true},
    {"(x) -> sum(x, [0])", {"ab"}, true},
    {"(x, y) -> sum(x * y, [0, 2])", {"abc", "bc"}, true},
    {"(x) -> mean(x, [1])", {"abc"}},
    {"(x) -> mean(x, [0, 1])", {"ab"}},
    {"(x) -> amax(x, [1])", {"abc"}, true},
    {"(x) -> var(x, [-1])", {"ab"}},
    {"(x) -> var(x, [0])", {"ab"}},
    {"(x, m) -> softmax(x + m, -1)", {"ann", "nn"}},
    {"(x) -> log_softmax(x, 1)", {"abc"}},
    {"(x) -> logsumexp(x, [0])", {"ab"}},
    {"(x, w) -> x * rsqrt(mean(x * x, [-1], True) + 1) * w", {"abc", "c"}},
};

const std::vector<SeriesForm> kElementwiseSeries{
    {"(x, y) -> x * y + x", {"abc", "abc"}, true},
    {"(x, y) -> x - y.mT", {"ann", "nn"}, true},
    {"(x, y, z) -> where(x > y, exp(x), z / y)", {"abc", "b1", "c"}},
    {"(x, y) -> sin(x) * y, x < y", {"ab", "ab"}},
};

// The bytes of the results, or why there are none. Any other exception fails the test.
std::string outcome_of(const Function& function, const std::vector<View>& views) {
  try {
    std::string bytes;
    for (const Tensor& result : function.call(std::vector<Input>(views.begin(), views.end())))
      bytes.append(static_cast<const char*>(result.data()), result.numel() * size_of(result.dtype()));
    return bytes;
  } catch (const Error& error) {
    return error.what();
  }
}

// The interpreter is left out, since it shares its plans with the others, and is slow.
Setting random_machine(Random& random) {
  Setting setting = random.pick(all_settings());
  if (setting.isa() == x86::Isa::kNone) return {"the host", {}};
  setting.overrides.machine->core = &plan::all_cores()[random.bits() % plan::all_cores().size()];
  setting.name += fmt::format(", as {}", setting.overrides.machine->core->name);
  return setting;
}

void expect_outcomes_of_first_calls(const std::vector<SeriesForm>& forms, int count) {
  for (int seed = 0; seed < case_count(count); ++seed) {
    Random random(seed);
    const SeriesForm& form = forms[seed % forms.size()];
    const Function function = Function::parse(form.text);
    const std::vector<std::vector<View>> calls = random_series(random, form);
    const Setting setting = random_machine(random);
    const ScopedSetting scope(setting);
    const auto place_of = [&](const std::vector<View>& inputs) {
      return "seed " + std::to_string(seed) + " on " + setting.name + ": " + form.text + describe(inputs);
    };

    clear_cache();
    std::vector<std::string> in_series;
    for (const std::vector<View>& inputs : calls) {
      SCOPED_TRACE(place_of(inputs));
      ASSERT_NO_THROW(in_series.push_back(outcome_of(function, inputs)));
    }
    for (std::size_t i = 1; i < calls.size(); ++i) {
      clear_cache();
      EXPECT_TRUE(outcome_of(function, calls[i]) == in_series[i]) << place_of(calls[i]);
    }
  }
}

TEST(EarlierCalls, ChangeNoMatmul) { expect_outcomes_of_first_calls(kMatmulSeries, 100); }
TEST(EarlierCalls, ChangeNoAttention) { expect_outcomes_of_first_calls(kAttentionSeries, 48); }
TEST(EarlierCalls, ChangeNoReduction) { expect_outcomes_of_first_calls(kReductionSeries, 96); }
TEST(EarlierCalls, ChangeNoElementwiseResult) { expect_outcomes_of_first_calls(kElementwiseSeries, 40); }

TEST(EarlierCalls, LeaveRegistersForAttentionOverOneColumnMajorRow) {
  const Function function = Function::parse("(x, y) -> softmax(x @ x.mT, -1) @ y");
  const std::vector<float> ones(84L * 130, 1);
  for (const Setting& setting : planners()) {
    const ScopedSetting scope(setting);
    clear_cache();
    for (const std::int64_t n : {2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 1}) {
      const Tensor result = function(View(ones.data(), {n, 130}, {1, 84}), View(ones.data(), {n, n}));
      EXPECT_FLOAT_EQ(result.data<float>()[0], 1) << n << " on " << setting.name;
    }
  }
}

// A general plan is made exact after 512 calls, and with no room in the cache each plan evicts the last.
TEST(EarlierCalls, ChangeNoBitByMakingAPlanExactOrByEvictingIt) {
  const Function function = Function::parse("(x) -> softmax(x.mT @ x, -1)");
  const auto rows = [](std::int64_t n) {
    return std::vector{View(series_numbers(DType::kF32), DType::kF32, {n, 3})};
  };
  clear_cache();
  const std::string first = outcome_of(function, rows(1205));
  for (const char* cache_mb : {"0", ""}) {
    clear_cache();
    set_option("cache_mb", cache_mb);
    for (std::int64_t n = 1200; n < 1205; ++n) outcome_of(function, rows(n));
    for (int call = 0; call < 600; ++call) EXPECT_TRUE(outcome_of(function, rows(1205)) == first) << call;
  }
}

// Plans and generates, but runs nothing.
void compile_for(const plan::Machine& machine, const std::string& text, const std::vector<View>& inputs) {
  runtime::Signature signature{.definition = runtime::Definition::parse(text), .machine = machine};
  std::vector<ops::Layout>& layouts = signature.operands;
  for (const View& input : inputs) layouts.push_back({input.dtype(), input.shape(), input.strides()});
  runtime::check_operands(*signature.definition, layouts);
  for (const ops::Layout& result : runtime::infer_results(*signature.definition, layouts))
    layouts.push_back(result);
  runtime::check_operands(*signature.definition, layouts);
  runtime::find_plan(std::move(signature), runtime::Need::kAny);
}

TEST(EarlierCalls, StopNoCodeForAvx512OnAnyHost) {
  for (const auto* forms : {&kMatmulSeries, &kAttentionSeries, &kReductionSeries, &kElementwiseSeries}) {
    for (int seed = 0; seed < case_count(24); ++seed) {
      Random random(seed);
      const SeriesForm& form = (*forms)[seed % forms->size()];
      const plan::Machine machine{
          .target = {x86::Isa::kAvx512, random.pick({x86::PairDot::kAbsent, x86::PairDot::kNative}),
                     random.pick<std::uint8_t>({32, 32, x86::Target::kMinRegisters})},
          .core = &plan::all_cores()[random.bits() % plan::all_cores().size()]};
      clear_cache();
      for (const std::vector<View>& inputs : random_series(random, form)) {
        if (std::ranges::any_of(inputs, [](const View& input) { return input.numel() == 0; })) continue;
        EXPECT_NO_THROW(compile_for(machine, form.text, inputs)) << form.text << describe(inputs);
      }
    }
  }
}

}  // namespace
}  // namespace shapejit::test
