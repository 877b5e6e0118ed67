// Input at and past the limits, in a process with little memory, time and stack.
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstring>
#include <functional>

#include "src/api/fixture.hpp"
#include "support/guarded_memory.hpp"
#include "support/process.hpp"
#include "text/parser.hpp"

namespace shapejit::test {
namespace {

using Limits = FreshLibrary;

constexpr std::size_t kSmallStackBytes = 128 << 10;
constexpr rlim_t kSpareBytes = rlim_t{512} << 20U;
constexpr rlim_t kProcessorSeconds = 20;

bool passes_when_confined(std::function<void()> body) {
  return passes_in_child([&] {
    rlim_t bytes = kSpareBytes;
    for (const Mapping& mapping : mappings()) bytes += mapping.end - mapping.begin;
    const rlimit memory{bytes, bytes};
    const rlimit time{kProcessorSeconds, kProcessorSeconds};
    ASSERT_EQ(setrlimit(RLIMIT_AS, &memory), 0);
    ASSERT_EQ(setrlimit(RLIMIT_CPU, &time), 0);

    // The C library would hand back a larger stack that an earlier thread left.
    const GuardedMemory stack(kSmallStackBytes);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack.data(), stack.size());
    const auto start = [](void* run) -> void* {
      EXPECT_NO_THROW((*static_cast<std::function<void()>*>(run))());
      return nullptr;
    };
    pthread_t thread{};
    ASSERT_EQ(pthread_create(&thread, &attributes, start, &body), 0);
    pthread_join(thread, nullptr);
  });
}

// The pattern once for each number below `count`, which stands in for every '#'.
std::string numbered(std::size_t count, std::string_view pattern) {
  std::string text;
  for (std::size_t i = 0; i < count; ++i) {
    for (const char c : pattern) c == '#' ? text.append(std::to_string(i)) : text += c;
  }
  return text;
}

// The last element of the last result, when every input is a matrix of ones.
float last_result(const std::string& text, std::int64_t side) {
  const Function function = Function::parse(text);
  const std::vector<float> ones(side * side, 1);
  const View x(ones.data(), {side, side});
  return floats_of(function.call(std::vector<Input>(function.input_count(), x)).back()).back();
}

TEST_F(Limits, TextPastThemIsRefusedByName) {
  const std::pair<std::string, const char*> cases[] = {
      {"(x) -> x" + std::string(64 << 20, ' '), "at most 4194304 bytes"},
      {"(x) -> " + std::string(4'000'000, '('), "at most 4096"},
      {"(x) -> " + numbered(500'000, "relu("), "at most 4096"},
      {"(x) -> x" + numbered(500'000, "**x"), "at most 4096"},
      {"(x) -> x" + numbered(2'000'000, "+x"), "at most 65536 operators"},
      {"(x) -> " + numbered(200'000, "y# = x + #;") + "x", "at most 65536 operators"},
      {"(" + numbered(400'000, "x#,") + "y) -> y", "at most 1024 inputs"},
      {"(x) -> x" + numbered(2000, ",x"), "at most 1024 results"},
      {"(x) -> x" + numbered(2'000'000, ",x"), "at most 4096"},
      {"(x) -> add(x" + numbered(2'000'000, ",x") + ")", "at most 4096"},
      {"(x) -> " + std::string(4'000'000, 'y'), "at most 128 bytes"},
      {"(x) -> expand(x, [" + numbered(2000, "1,") + "1])", "at most 32 entries"},
      {"(x) -> " + numbered(40, "x = unsqueeze(x, 0);") + "x", "at most 32 dimensions"},
      {"(x) -> expand(x, [4294967296, 4294967296, 1, 1])", "2^60 elements"},
  };
  EXPECT_TRUE(passes_when_confined([&] {
    for (const auto& [text, message] : cases) {
      const std::string refusal = refusal_of([&text = text] { last_result(text, 1); });
      EXPECT_THAT(refusal, testing::AllOf(testing::HasSubstr(message), testing::SizeIs(testing::Lt(1000))));
    }
  }));
}

TEST_F(Limits, FunctionsAtThemRun) {
  using graph::kMaxInputs, text::kMaxNesting, graph::kMaxOperators, graph::kMaxOutputs;
  const std::string inputs = "(" + numbered(kMaxInputs - 1, "x#, ") + "y) -> ";
  const std::size_t live = kMaxOperators / 4;
  const std::pair<std::string, float> cases[] = {
      {"(x) -> " + numbered(kMaxNesting - 1, "abs(") + "x" + std::string(kMaxNesting - 1, ')'), 1},
      {"(x) -> x" + numbered(kMaxOperators, "+x"), kMaxOperators + 1},
      {inputs + numbered(kMaxInputs - 1, "x# + ") + "y", kMaxInputs},
      {inputs + numbered(kMaxOutputs - 1, "x# + #, ") + "y + 2", 3},
      {inputs + "y @ y" + numbered(kMaxInputs - 1, " + x#"), kMaxInputs + 2},
      {"(x) -> " + numbered(1000, "x = x @ x / 3;") + "x", 1},
      {"(x) -> " + numbered(20'000, "x = mT(x);") + "x", 1},
      // Every y is needed again after the last is made.
      {"(x) -> " + numbered(live, "y# = minimum(x, 1#);") + "s = x" + numbered(live, "+y#") + "; s" +
           numbered(live, "-y#"),
       1},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_TRUE(passes_when_confined([&text = text, expected = expected] {
      EXPECT_EQ(last_result(text, 3), expected);
    })) << text.substr(text.size() - 60);
  }
}

TEST_F(Limits, EveryKindOfKernelRunsOnASmallStack) {
  for (const char* max_isa : {"avx512", "avx2", "none"}) {
    set_option("max_isa", max_isa);
    runtime::set_overrides({.threads = 2});
    EXPECT_TRUE(passes_when_confined([] {
      const ThreadScope pool(2, [](int, const ThreadScope::Task& task) { task(0); });
      EXPECT_EQ(last_result("(x) -> floor(sin(x * 1e30) ** 0 + mT(x))", 200), 2);
      EXPECT_EQ(last_result("(x) -> gelu(x @ mT(x))", 150), 150);
      EXPECT_EQ(last_result("(x) -> scaled_dot_product_attention(x, x, x)", 64), 1);
      const View x(nullptr, DType::kF32, {64, 64});
      EXPECT_NE(Function::parse("(x) -> tanh(x @ x)").explain({x}), "");
    })) << max_isa;
  }
}

TEST_F(Limits, LongChainsBeforeASumAreScheduledOnASmallStack) {
  const std::string chain = numbered(1000, "y = -y; ");
  EXPECT_TRUE(passes_when_confined([&] { EXPECT_EQ(last_result("(y) -> " + chain + "sum(y)", 4), 16); }));
  EXPECT_TRUE(passes_when_confined(
      [&] { EXPECT_EQ(last_result("(x) -> y = x @ x; " + chain + "softmax(y, -1) @ x", 4), 1); }));
}

TEST_F(Limits, RunningOutOfMemoryIsAnErrorAndNoMore) {
  EXPECT_TRUE(passes_when_confined([] {
    for (const char* text :
         {"(x) -> expand(x, [30000, 30000]) + 1",
          "(x) -> y = expand(x, [30000, 30000]); r = expand(x, [1, 30000]); r @ (y @ y) @ mT(r)"})
      EXPECT_THAT(refusal_of([&] { last_result(text, 1); }), testing::HasSubstr("out of memory"));
    EXPECT_EQ(last_result("(x) -> x @ x", 5), 5);
  }));
}

// Address space that shows the same few pages over and over, except for its last part, which is its own.
class RepeatedMemory {
 public:
  static constexpr std::size_t kPartBytes = 1 << 20;

  RepeatedMemory(std::size_t bytes, int fill) : memory_(bytes, GuardedMemory::Edge::kStart) {
    const int file = memfd_create("part", 0);
    EXPECT_EQ(ftruncate(file, kPartBytes), 0);
    std::size_t offset = 0;
    for (; offset + kPartBytes < bytes; offset += kPartBytes) {
      EXPECT_NE(mmap(data() + offset, kPartBytes, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0),
                MAP_FAILED);
    }
    close(file);
    std::memset(data(), fill, kPartBytes);
    std::memset(data() + offset, fill, bytes - offset);
  }

  std::uint8_t* data() const { return reinterpret_cast<std::uint8_t*>(memory_.data()); }

 private:
  GuardedMemory memory_;
};

TEST_F(Limits, AMatmulHasAtMost2To58Multiplications) {
  constexpr std::int64_t kSide = 1 << 20;
  const auto plan = [](std::int64_t depth) {
    const auto matrix = [](const Dims& shape) { return View(nullptr, DType::kF64, shape); };
    Function::parse("(a, b) -> a @ b")
        .specialize({matrix({kSide, depth}), matrix({depth, kSide})}, {matrix({kSide, kSide})});
  };
  EXPECT_TRUE(passes_when_confined([&] {
    plan(1 << 18);
    EXPECT_THAT([&] { plan((1 << 18) + 1); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("2^58 multiplications")));
  }));
}

TEST_F(Limits, TensorsOfMoreThan2To31ElementsWork) {
  if (instruction_set() == "none") GTEST_SKIP() << "the interpreter would take minutes";
  constexpr std::int64_t kRows = (1 << 21) + 3;
  constexpr std::int64_t kColumns = 1024;
  constexpr std::int64_t kCount = kRows * kColumns;
  const RepeatedMemory x(kCount, 1);
  const RepeatedMemory y(kCount, 0);
  x.data()[kCount - 1] = 7;
  const auto expect_ends = [&](int usual, int last) {
    for (const std::int64_t i : {std::int64_t{0}, std::int64_t{1} << 31, kCount - 2})
      EXPECT_EQ(y.data()[i], usual);
    EXPECT_EQ(y.data()[kCount - 1], last);
  };
  const Function add = Function::parse("(a, b) -> a + b");
  const View flat(x.data(), {kCount});
  add.call({flat, flat}, {View(y.data(), {kCount})});
  expect_ends(2, 14);

  set_option("max_isa", "avx2");
  const std::vector<std::uint8_t> row(kColumns, 4);
  add.call({View(x.data(), {kRows, kColumns}), View(row.data(), {kColumns})},
           {View(y.data(), {kRows, kColumns})});
  expect_ends(5, 11);
}

TEST_F(Limits, AMatrixOfMoreThan2To31ElementsWorks) {
  if (instruction_set() == "none") GTEST_SKIP() << "the interpreter would take minutes";
  constexpr std::int64_t kRows = (1 << 19) + 1;
  constexpr std::int64_t kColumns = 4096;
  const RepeatedMemory memory(kRows * kColumns * sizeof(float), 0);
  auto* const a = reinterpret_cast<float*>(memory.data());
  a[(kRows * kColumns) - 1] = 3;
  const std::vector<float> b = counting(kColumns);
  std::vector<float> expected(kRows);
  expected.back() = 3 * b.back();
  EXPECT_TRUE(floats_of(matmul(View(a, {kRows, kColumns}), View(b.data(), {kColumns}))) == expected);
}

}  // namespace
}  // namespace shapejit::test
