#include "simulation/calls.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <random>
#include <stdexcept>
#include <utility>

#include "src/plan/planned.hpp"

namespace shapejit::test {
namespace {

constexpr double kShortestNanoseconds = 1e6;
constexpr double kLongestNanoseconds = 1e9;

class Draws {
 public:
  explicit Draws(std::uint64_t seed) : engine_(seed) {}

  // Evenly by its logarithm.
  std::int64_t size(double least, double most) {
    return std::llround(least * std::pow(most / least, static_cast<double>(engine_() >> 11U) * 0x1p-53));
  }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[engine_() % choices.size()];
  }

  const char* dtype() { return pick({"f32", "f32", "f64", "bf16"}); }

 private:
  std::mt19937_64 engine_;
};

PlannedCall call_on(std::string function, std::string_view dtype,
                    const std::vector<std::vector<std::int64_t>>& shapes) {
  PlannedCall call{.function = std::move(function)};
  for (const auto& shape : shapes) call.inputs.push_back(fmt::format("{}[{}]", dtype, fmt::join(shape, ",")));
  return call;
}

// Either factor may be stored transposed.
PlannedCall product_of(Draws& draw, const std::array<std::int64_t, 4>& batch_m_n_k) {
  const auto [batch, m, n, k] = batch_m_n_k;
  const bool turns_a = draw.pick({false, false, true});
  const bool turns_b = draw.pick({false, true});
  return call_on(fmt::format("(a, b) -> a{} @ b{}", turns_a ? ".mT" : "", turns_b ? ".mT" : ""), draw.dtype(),
                 {{batch, turns_a ? k : m, turns_a ? m : k}, {batch, turns_b ? n : k, turns_b ? k : n}});
}

PlannedCall large_product(Draws& draw) {
  return product_of(draw, {1, draw.size(128, 4096), draw.size(128, 4096), draw.size(128, 4096)});
}

PlannedCall batched_product(Draws& draw) {
  return product_of(draw, {draw.size(2, 1e5), draw.size(2, 512), draw.size(2, 512), draw.size(2, 512)});
}

PlannedCall skinny_product(Draws& draw) {
  std::array sizes{draw.size(1, 64), draw.size(256, 1e5), draw.size(16, 16'384)};
  if (draw.pick({false, true})) std::swap(sizes[0], sizes[1]);
  return product_of(draw, {1, sizes[0], sizes[1], sizes[2]});
}

PlannedCall long_product(Draws& draw) {
  const std::int64_t m = draw.size(1, 512);
  const std::int64_t n = draw.size(1, 512);
  const std::int64_t k = draw.size(2048, 3e7);
  const std::int64_t each = draw.size(2, 1024);
  const char* const dtype = draw.dtype();
  switch (draw.pick({0, 1, 2, 3, 3})) {
    case 0:
      return call_on("(x) -> x.mT @ x", dtype, {{k, m}});
    case 1:
      return call_on("(a, b) -> dot(a, b)", dtype, {{k}, {k}});
    case 2:
      return call_on("(c, a, b) -> addbmm(c, a, b)", dtype,
                     {{m, n}, {k / each, m, each}, {k / each, each, n}});
    default:
      return product_of(draw, {draw.pick({1, 1, 3}), m, n, k});
  }
}

PlannedCall elementwise_call(Draws& draw) {
  const std::int64_t rows = draw.size(2, 1e6);
  const std::int64_t columns = draw.size(2, 1e6);
  const char* const dtype = draw.dtype();
  switch (draw.pick({0, 1, 2, 3, 4})) {
    case 0:
      return call_on("(a, b) -> a * b", dtype, {{rows, columns}, {rows, columns}});
    case 1:
      return call_on("(x, b) -> gelu(x + b)", dtype, {{rows, columns}, {columns}});
    case 2:
      return call_on("(a, b) -> a + b", dtype, {{rows, 1}, {columns}});
    case 3:
      return call_on("(a, b) -> a + b.mT", dtype, {{rows, columns}, {columns, rows}});
    default:
      return call_on("(x, s) -> tanh(x * s)", dtype, {{3, rows, columns}, {3, 1, 1}});
  }
}

PlannedCall reduction_of(Draws& draw, const std::vector<std::int64_t>& shape, int dim) {
  const char* const function = draw.pick({"sum", "amax", "var", "softmax", "logsumexp"});
  return call_on(fmt::format("(x) -> {}(x, {})", function, dim), draw.dtype(), {shape});
}

PlannedCall many_rows(Draws& draw) {
  return reduction_of(draw, {draw.size(512, 1e6), draw.size(8, 32'768)}, 1);
}
PlannedCall few_rows(Draws& draw) { return reduction_of(draw, {draw.size(1, 512), draw.size(4096, 1e8)}, 1); }

PlannedCall down_columns(Draws& draw) {
  return reduction_of(draw, {draw.pick({1, 1, 8}), draw.size(16, 1e6), draw.size(2, 1e5)}, 1);
}

PlannedCall attention_of(Draws& draw, std::string_view options,
                         const std::array<std::int64_t, 3>& heads_queries_keys) {
  const auto [heads, queries, keys] = heads_queries_keys;
  const std::int64_t depth = draw.pick({32, 64, 64, 128});
  return call_on(fmt::format("(q, k, v) -> scaled_dot_product_attention(q, k, v{})", options),
                 draw.pick({"f32", "bf16"}),
                 {{heads, queries, depth}, {heads, keys, depth}, {heads, keys, depth}});
}

PlannedCall full_attention(Draws& draw) {
  return attention_of(draw, "", {draw.size(1, 128), draw.size(32, 4096), draw.size(64, 8192)});
}

PlannedCall causal_attention(Draws& draw) {
  const std::int64_t tokens = draw.size(64, 8192);
  return attention_of(draw, ", is_causal=True", {draw.size(1, 128), tokens, tokens});
}

PlannedCall decoding_attention(Draws& draw) {
  return attention_of(draw, "", {draw.size(1, 512), draw.pick({1, 1, 4, 8}), draw.size(256, 131'072)});
}

PlannedCall convolution(Draws& draw) {
  const std::int64_t channels = 8 * draw.size(2, 128);
  const std::int64_t side = draw.size(7, 224);
  const std::int64_t taps = draw.pick({3, 3, 5, 7});
  const std::int64_t groups = draw.pick<std::int64_t>({1, 1, 4, channels});
  return call_on(
      fmt::format("(x, w) -> conv2d(x, w, None, {}, {}, 1, {})", draw.pick({1, 1, 2}), taps / 2, groups),
      "f32", {{draw.size(1, 32), channels, side, side}, {channels, channels / groups, taps, taps}});
}

struct CallKind {
  std::string_view name;
  PlannedCall (*draw)(Draws&);
};

constexpr std::array<CallKind, 12> kCallKinds{{{"large products", large_product},
                                               {"batches of products", batched_product},
                                               {"skinny products", skinny_product},
                                               {"products with a long sum", long_product},
                                               {"elementwise", elementwise_call},
                                               {"reductions of many rows", many_rows},
                                               {"reductions of few rows", few_rows},
                                               {"reductions down columns", down_columns},
                                               {"attention", full_attention},
                                               {"causal attention", causal_attention},
                                               {"decoding attention", decoding_attention},
                                               {"convolutions", convolution}}};

// False if its stages run block by block, which is not simulated.
bool plan_launches(PlannedCall& call, const plan::Machine& machine) {
  const graph::Schedule schedule =
      ordered_schedule({call.function, {call.inputs.begin(), call.inputs.end()}}, machine);
  for (const graph::Stage& stage : schedule.stages) {
    for (plan::StagePlan::Step& step : plan::plan_stage(stage, plan::loops_of(stage), {machine}).steps) {
      if (is_due(step.when, false)) call.launches.push_back(std::move(step.launch));
    }
  }
  return schedule.runs.empty();
}

}  // namespace

std::string PlannedCall::spelling() const {
  return fmt::format("{} on {}", function, fmt::join(inputs, " "));
}

std::vector<std::string_view> kinds_of_call() {
  std::vector<std::string_view> names(kCallKinds.size());
  std::ranges::transform(kCallKinds, names.begin(), &CallKind::name);
  return names;
}

std::vector<PlannedCall> random_planned_calls(std::string_view kind, int count, std::uint64_t seed,
                                              const plan::Machine& machine) {
  const auto* const found = std::ranges::find(kCallKinds, kind, &CallKind::name);
  if (found == kCallKinds.end())
    throw std::invalid_argument(fmt::format("no calls are of the kind '{}'", kind));
  constexpr std::uint64_t kSeedStep = 11;  // fixed, so that a new kind leaves the calls of the others
  Draws draws(seed * kSeedStep + (found - kCallKinds.begin()));
  std::vector<PlannedCall> calls;
  while (std::ssize(calls) < count) {
    PlannedCall call = found->draw(draws);

    if (!plan_launches(call, machine)) continue;
    double nanoseconds = 0;
    for (const plan::Launch& launch : call.launches) nanoseconds += launch.nanoseconds;
    if (nanoseconds >= kShortestNanoseconds && nanoseconds <= kLongestNanoseconds)
      calls.push_back(std::move(call));
  }
  return calls;
}

}  // namespace shapejit::test
