// Kernels in the caller's memory, and for ranges of sizes. tests/hosts/workspace.c watches the system's
// calls.
#include <array>
#include <thread>

#include "allocation_count.hpp"
#include "fixture.hpp"
#include "support/guarded_memory.hpp"

namespace shapejit::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::HasSubstr;

class Workspaces : public FreshLibrary {
 protected:
  void SetUp() override {
    if (instruction_set() == "none") GTEST_SKIP() << "the interpreter allocates";
  }

  static Tensor varied(const Dims& shape) {
    return arange(zeros(shape).numel(), DType::kF32).sin().reshape(shape);
  }

  static bool is_same(const View& a, const View& b) { return (a == b).amin().item<bool>(); }

  static std::vector<void*> addresses_of(const std::vector<Input>& inputs, const View& output) {
    std::vector<void*> addresses;
    for (const Input& input : inputs)
      addresses.push_back(input.view() != nullptr ? input.view()->data()
                                                  : const_cast<void*>(input.scalar().data()));
    addresses.push_back(output.data());
    return addresses;
  }

  // On a new thread, in a workspace of just that size, which ends at a guard page.
  static void run_strictly(const Kernel& kernel, const std::vector<void*>& addresses, std::size_t bytes) {
    const GuardedMemory memory(bytes, GuardedMemory::Edge::kEnd);
    std::thread([&] {
      const std::int64_t before = allocation_count();
      kernel.run(addresses, {memory.data(), bytes});
      EXPECT_EQ(allocation_count(), before);
    }).join();
  }

  struct Job {
    const char* text;
    std::vector<Dims> shapes;
  };

  // Between them they use temporaries, packing, chunks of a sum, blocks, and the scratch of rows and
  // attention.
  const std::vector<Job> jobs_{
      {"(x) -> -x", {{5}}},
      {"(x, u, v) -> relu(x @ u) @ v.mT", {{70, 300}, {300, 200}, {90, 200}}},
      {"(a, b) -> a.mT @ b", {{40'000, 8}, {40'000, 24}}},
      {"(x, c) -> amin(sum(c * c, -1) - 2 * (x @ c.mT), -1)", {{20'001, 16}, {300, 16}}},
      {"(x) -> var(x)", {{1'000'000}}},
      {"(x) -> softmax(x, 0)", {{3000, 70}}},
      {"(q, k) -> softmax(q @ k.mT, -1) @ k", {{3, 50, 32}, {3, 900, 32}}}};
};

TEST_F(Workspaces, GiveTheBitsOfACallWithNoAllocationOrOtherThread) {
  for (const auto& [text, shapes] : jobs_) {
    const Function function = Function::parse(text);
    std::vector<Input> inputs;
    for (const Dims& shape : shapes) inputs.emplace_back(varied(shape));
    const Tensor expected = function.call(inputs).front();
    const Tensor result = expected * 0;
    const Kernel kernel = function.specialize(inputs, {result});
    const std::int64_t jobs = grown(&Statistics::parallel_jobs);
    run_strictly(kernel, addresses_of(inputs, result), kernel.workspace_bytes());
    EXPECT_EQ(grown(&Statistics::parallel_jobs), jobs) << text;
    EXPECT_TRUE(is_same(result, expected)) << text;
  }
}

TEST_F(Workspaces, UseTheHostsPoolAsFarAsTheyHaveRoom) {
  int most_tasks = 0;
  const auto pool = [&](int tasks, const ThreadScope::Task& task) {
    most_tasks = std::max(most_tasks, tasks);
    std::vector<std::jthread> threads;
    for (int i = 0; i < tasks; ++i) threads.emplace_back(task, i);
  };
  for (const auto& [text, shapes] : std::span(jobs_).subspan(1)) {
    const Function function = Function::parse(text);
    std::vector<Input> inputs;
    for (const Dims& shape : shapes) inputs.emplace_back(varied(shape));
    const Tensor expected = function.call(inputs).front();
    const Kernel kernel = function.specialize(inputs);
    for (const int room : {1, 2, 4}) {
      const Tensor result = expected * 0;
      const std::size_t bytes = kernel.workspace_bytes(room);
      const GuardedMemory memory(bytes, GuardedMemory::Edge::kEnd);
      most_tasks = 1;
      {
        const ThreadScope scope(4, pool);
        kernel.run(addresses_of(inputs, result), {memory.data(), bytes});
      }
      EXPECT_GE(most_tasks, std::min(room, 2)) << text;
      EXPECT_TRUE(is_same(result, expected)) << text;
    }
  }
}

TEST_F(Workspaces, ThatAreTooSmallAreRefusedBeforeAnythingIsWritten) {
  const Tensor x = ones({8, 8});
  const Tensor y = zeros({8, 8});
  const Kernel kernel = Function::parse("(x) -> x @ x @ x").specialize({x});
  std::vector<std::byte> memory(kernel.workspace_bytes() - 1);
  EXPECT_THAT(
      refusal_of([&] { kernel.run(std::array{x.data(), y.data()}, memory); }),
      HasSubstr("needs a workspace of " + std::to_string(memory.size() + 1) + " bytes, but this one has"));
  EXPECT_THAT(floats_of(y), Each(0));
  EXPECT_THAT(refusal_of([&] { kernel.workspace_bytes(0); }), HasSubstr("at least 1"));
  EXPECT_EQ(Function::parse("(x) -> -x").specialize({x}).workspace_bytes(), 0U);
}

TEST_F(Workspaces, HoldTheCopyOfAnInputThatIsReplacedInPlace) {
  const Function function = Function::parse("(x, w) -> x - (x @ w) @ x");
  const Tensor x = varied({40, 40});
  const Tensor w = varied({40, 40}).mT();
  const Tensor expected = function(x, w);
  const Kernel kernel = function.specialize({x, w}, {x});
  run_strictly(kernel, {x.data(), w.data(), x.data()}, kernel.workspace_bytes());
  EXPECT_TRUE(is_same(x, expected));
}

TEST_F(Workspaces, ServeScalesOfZeroAndComputedScalarsWithoutCompiling) {
  const Function function = Function::parse(
      "(c, a, beta: Scalar, alpha: Scalar) -> hardtanh(addmm(c, a, a, beta=beta, alpha=alpha), -9, sin(beta) "
      "+ 9)");
  const Tensor twos = full({3, 3}, 2.0);
  const Tensor nans = full({3, 3}, NAN);
  const Tensor result = zeros({3, 3});
  const Kernel kernel = function.specialize({twos, twos, 1.0, 1.0});
  const std::size_t bytes = kernel.workspace_bytes();
  const std::int64_t before = kernels_made();
  run_strictly(kernel, addresses_of({nans, twos, 0.0, 0.5}, result), bytes);
  EXPECT_THAT(floats_of(result), Each(6));
  const std::vector<Input> without_product{twos, nans, 2.0, 0.0};
  run_strictly(kernel, addresses_of(without_product, result), bytes);
  EXPECT_THAT(floats_of(result), Each(4));
  EXPECT_EQ(kernels_made(), before);

  const Function too_many = Function::parse(
      "(a, p: Scalar, q: Scalar, r: Scalar, s: Scalar) -> addmm(addmm(a, a, a, beta=p, alpha=q), a, a, "
      "beta=r, alpha=s)");
  EXPECT_THAT(refusal_of([&] { too_many.specialize({twos, 1, 1, 1, 1}).workspace_bytes(); }),
              HasSubstr("at most 3"));
}

using Ranges = Workspaces;

TEST_F(Ranges, GiveEachSizeTheBitsOfItsExactKernelAndNeverCompileAgain) {
  const Function mlp = Function::parse("(x, u, v) -> softmax(linear(relu(linear(x, u)), v), -1)");
  const Tensor x = varied({256, 100});
  const Tensor u = varied({70, 100});
  const Tensor v = varied({10, 70});
  const Tensor y = zeros({256, 10});
  const std::int64_t at_first = kernels_made();
  const KernelRange kernels = mlp.specialize_range({1, 256}, [&](std::int64_t batch) {
    return Operands{{x.slice(0, 0, batch), u, v}, {y.slice(0, 0, batch)}};
  });
  EXPECT_LT(kernels_made() - at_first, 256);  // for three stages
  const std::size_t bytes = kernels.workspace_bytes();
  clear_cache();
  for (int batch = 1; batch <= 256; ++batch) {
    const std::int64_t before = kernels_made();
    run_strictly(kernels.at(batch), {x.data(), u.data(), v.data(), y.data()}, bytes);
    ASSERT_EQ(kernels_made(), before);
    const Tensor expected = zeros({256, 10});
    mlp.specialize({x.slice(0, 0, batch), u, v})(x.data(), u.data(), v.data(), expected.data());
    ASSERT_EQ(floats_of(y), floats_of(expected)) << batch;
  }
}

TEST_F(Ranges, TakeTwoSizesAndSteps) {
  const Function attend = Function::parse("(q, k) -> softmax(q @ k.mT, -1) @ k");
  const Tensor memory = varied({5, 200, 16});
  const auto operands_for = [&](std::int64_t batch, std::int64_t length) {
    return Operands{
        {View(memory.data<float>(), {batch, length / 8, 16}), memory.slice(0, 0, batch).slice(1, 0, length)}};
  };
  const KernelRange kernels = attend.specialize_range({1, 5}, {8, 200, 8}, operands_for);
  for (int batch = 1; batch <= 5; ++batch) {
    for (int length = 8; length <= 200; length += 24) {
      const Tensor expected = attend.call(operands_for(batch, length).inputs).front();
      const Tensor result = expected * 0;
      kernels.at(batch, length)(memory.data(), memory.data(), result.data());
      ASSERT_EQ(floats_of(result), floats_of(expected)) << batch << " " << length;
    }
  }
  EXPECT_EQ(refusal_of([&] { kernels.at(1, 12); }),
            "the size is 12, but these kernels are for 8 to 200 in steps of 8");
  EXPECT_THAT(refusal_of([&] { kernels.at(6, 8); }), HasSubstr("are for 1 to 5"));
  EXPECT_THAT(refusal_of([&] { kernels.at(0, 8); }), HasSubstr("are for 1 to 5"));
  EXPECT_THAT(refusal_of([&] { kernels.at(1); }), HasSubstr("take two sizes"));
}

TEST_F(Ranges, RefuseBadBoundsAndNameASizeThatFails) {
  const Function function = Function::parse("(x) -> -x[5]");
  const auto operands_for = [](std::int64_t size) {
    return Operands{{View(nullptr, DType::kF32, {10 - size})}};
  };
  const auto refusal = [&](SizeRange sizes) {
    return refusal_of([&] { function.specialize_range(sizes, operands_for); });
  };
  for (const SizeRange& sizes : {SizeRange{2, 1}, SizeRange{-1, 1}, SizeRange{1, 2, 0}, SizeRange{1, 8, 2}})
    EXPECT_THAT(refusal(sizes), HasSubstr("they must rise"));
  EXPECT_THAT(refusal({0, INT64_MAX}), HasSubstr("the limit is 65536"));
  EXPECT_THAT(refusal({0, 9}), AllOf(HasSubstr("for size 5: select: "), HasSubstr("column 10")));
}

}  // namespace
}  // namespace shapejit::test
