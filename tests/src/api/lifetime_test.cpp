// Memory that the library allocated lives as long as any object that shows it, and no longer.
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "allocation_count.hpp"
#include "fixture.hpp"

namespace shapejit::test {
namespace {

using testing::ElementsAre;

using Lifetime = FreshLibrary;

Tensor one_to_four() {
  Tensor tensor(DType::kF32, {2, 2});
  std::iota(tensor.data<float>(), tensor.data<float>() + 4, 1.0F);
  return tensor;
}

// `make` gives an object that comes from a Tensor, which is gone by then.
template <class Make>
void expect_owns_one_buffer(const Make& make) {
  make();  // fills the caches
  const std::int64_t before = live_allocations();
  {
    [[maybe_unused]] const auto holder = make();
    EXPECT_EQ(live_allocations(), before + 1);
  }
  EXPECT_EQ(live_allocations(), before);
}

TEST_F(Lifetime, EveryViewOfATensorOwnsItsBuffer) {
  const std::function<View(const View&)> ways[] = {
      [](const View& x) { return x; },
      [](const View& x) { return x.mT(); },
      [](const View& x) { return x.transpose(0, 1); },
      [](const View& x) { return x.permute({1, 0}); },
      [](const View& x) { return x.unsqueeze(0).squeeze(0); },
      [](const View& x) { return expand(x, {3, 2, 2}); },
      [](const View& x) { return x.select(0, 1); },
      [](const View& x) { return slice(x, 1, 1); },
      [](const View& x) { return x.reshape({4}); },
  };
  for (const auto& way : ways) expect_owns_one_buffer([&] { return way(one_to_four()); });
  expect_owns_one_buffer([] { return View(one_to_four().mT().reshape({4})); });
  expect_owns_one_buffer([] { return Input(one_to_four().mT()); });
  expect_owns_one_buffer([] { return Output(one_to_four().select(0, 0)); });
  expect_owns_one_buffer([] { return Input(pack(one_to_four()).mT()); });
}

TEST_F(Lifetime, AMovedFromTensorStillOwnsWhatItShows) {
  expect_owns_one_buffer([] {
    Tensor tensor = one_to_four();
    std::make_optional<View>(std::move(tensor)).reset();
    return tensor;  // NOLINT(bugprone-use-after-move)
  });
}

TEST_F(Lifetime, AViewCanBeAssignedResultsInALoop) {
  const Tensor x = one_to_four();
  View power = x;
  std::vector<View> powers;
  for (int i = 0; i < 3; ++i) {
    power = matmul(power, x);
    powers.push_back(power.select(0, 0));
  }
  EXPECT_THAT(floats_of(power), ElementsAre(199, 290, 435, 634));
  EXPECT_THAT(floats_of(cat(powers)), ElementsAre(7, 10, 37, 54, 199, 290));
}

TEST_F(Lifetime, InputsAndOutputsOutliveWhatMadeThem) {
  const std::vector<float> data{1, 0, 0, 2};
  std::vector<Input> inputs;
  View reused(data.data(), {2, 2});
  inputs.emplace_back(reused);
  reused = one_to_four();
  inputs.emplace_back(pack(reused));
  inputs.emplace_back(mul(reused, 10).mT());
  inputs.emplace_back(0.5F);
  const std::vector<Output> outputs{Tensor(DType::kF32, {2, 2})};
  const Function function = Function::parse("(a, w, b, s: Scalar) -> a @ w + b * s");
  function.call(inputs, outputs);
  EXPECT_THAT(floats_of(outputs[0].view()), ElementsAre(6, 17, 16, 28));

  function.call({inputs[0], inputs[1], inputs[2], 0}, {outputs[0]});
  EXPECT_THAT(floats_of(outputs[0].view()), ElementsAre(1, 2, 6, 8));
  const std::optional<Input> bias = sum(reused, 0);
  EXPECT_THAT(floats_of(linear(inputs[0], inputs[0], bias)), ElementsAre(5, 6, 4, 10));
}

TEST_F(Lifetime, ATemporaryLendsNoReference) {
  static_assert(std::is_same_v<decltype(one_to_four().shape()), Dims>);
  static_assert(std::is_same_v<decltype(one_to_four().strides()), Dims>);
  static_assert(std::is_same_v<decltype(pack(one_to_four()).shape()), Dims>);
  static_assert(std::is_same_v<decltype(Output(one_to_four()).view()), View>);
  std::string mode = "floor";
  const DivOptions options{.rounding_mode = mode};
  mode = "trunc";
  EXPECT_THAT(floats_of(div(one_to_four(), -3, options)), ElementsAre(-1, -1, -1, -2));
}

TEST_F(Lifetime, ThreadScopesMayEndInAnyOrder) {
  runtime::set_overrides({.threads = 2});
  std::string pools_used;
  const auto scope_of_pool = [&](char name) {
    return std::make_unique<ThreadScope>(2, [&pools_used, name](int, const ThreadScope::Task& task) {
      pools_used += name;
      task(0);
    });
  };
  const std::vector<float> data(300'000);
  const auto work = [&] { neg(View(data.data(), {data.size()})); };
  const auto outer = scope_of_pool('a');
  auto replaced = scope_of_pool('b');
  replaced = scope_of_pool('c');
  const ThreadScope capped(2);
  work();
  replaced.reset();
  work();
  EXPECT_EQ(pools_used, "ca");
}

}  // namespace
}  // namespace shapejit::test
