// No index is trusted, by any way of calling, and updates in place leave the rest of their tensor alone.
#include <fmt/format.h>
#include <sys/mman.h>

#include <array>
#include <functional>
#include <thread>

#include "allocation_count.hpp"
#include "fixture.hpp"
#include "support/guarded_memory.hpp"

namespace shapejit::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class Indices : public FreshLibrary {
 protected:
  // The message of the IndexError that `action` throws.
  static std::string index_error_of(const std::function<void()>& action) {
    try {
      action();
    } catch (const IndexError& error) {
      return error.what();
    }
    return "(not refused)";
  }

  static Tensor numbered(const Dims& shape, DType dtype = DType::kF32) {
    return (arange(zeros(shape).numel()) % 61).reshape(shape).to(dtype);
  }

  static bool are_equal(const View& a, const View& b) { return (a == b).all().item<bool>(); }
};

TEST_F(Indices, ARefusalNamesTheOperatorTheArgumentTheIndexAndTheRange) {
  const Tensor x = zeros({5, 3});
  const Tensor minus_one = full({1, 1}, -1, DType::kI64);
  EXPECT_EQ(
      index_error_of([&] { embedding(x, minus_one); }),
      "embedding: indices holds -1 and weight is f32[5, 3]; an index of its dimension 0 must be from 0 to 4");
  EXPECT_THAT(index_error_of([&] { gather(x, 1, minus_one); }), StartsWith("gather: index holds -1 "));
  EXPECT_THAT(index_error_of([&] { index_select(x, 1, minus_one.reshape({1})); }),
              StartsWith("index_select: index holds -1 "));
  EXPECT_EQ(
      index_error_of([&] { Function::parse("(x, i) -> index(x, [None, i * 4])")(x, minus_one); }),
      "index: indices[1] holds -4 and self is f32[5, 3]; an index of its dimension 1 must be from -3 to 2");
}

TEST_F(Indices, ABadOneOfAnySizeIsNamedAndReachesNoOtherMemory) {
  struct Bad {
    DType dtype;
    Scalar value;
    const char* text;
  };
  const std::vector<Bad> bad_indices{{DType::kI64, 20, "20"},
                                     {DType::kI64, -21, "-21"},
                                     {DType::kI64, (std::int64_t{1} << 32) + 1, "4294967297"},
                                     {DType::kI64, INT64_MIN, "-9223372036854775808"},
                                     {DType::kI64, INT64_MAX, "9223372036854775807"},
                                     {DType::kU64, std::uint64_t{1} << 63, "9223372036854775808"},
                                     {DType::kU64, UINT64_MAX, "18446744073709551615"},
                                     {DType::kI32, INT32_MIN, "-2147483648"},
                                     {DType::kU32, UINT32_MAX, "4294967295"},
                                     {DType::kU16, 65535, "65535"},
                                     {DType::kI8, -128, "-128"},
                                     {DType::kU8, 255, "255"}};
  constexpr std::size_t kBytes = sizeof(float) * 20 * 20;
  for (const auto edge : {GuardedMemory::Edge::kStart, GuardedMemory::Edge::kEnd}) {
    const GuardedMemory table(kBytes, edge);
    const GuardedMemory result(kBytes, edge);
    const View x(table.data(), DType::kF32, {20, 20});
    const View y(result.data(), DType::kF32, {20, 20});
    for (const auto& [dtype, value, text] : bad_indices) {
      const Tensor index = cat(std::vector{zeros({19}, dtype), full({1}, value, dtype)}, 0);
      for (const char* call : {"embedding(x, I)", "index(x, [None, I])", "index_copy(x, 1, I, x + 1)",
                               "scatter_add(x, 0, expand(I, [20, 20]), x)", "index_put(x, [I], x, True)"}) {
        for (const bool is_input : {true, false}) {
          std::string body = call;
          body.replace(body.find('I'), 1, is_input ? "i" : "i + zero");
          const Function function = Function::parse("(x, i, zero) -> " + body);
          std::fill_n(y.data<float>(), y.numel(), 7);
          ASSERT_THAT(index_error_of([&] { function.call({x, index, zeros({1}, dtype)}, {y}); }),
                      HasSubstr(fmt::format(" holds {} and", text)))
              << body;
          if (!is_input) continue;
          ASSERT_THAT(floats_of(y), Each(7)) << body;
        }
      }
    }
  }
}

TEST_F(Indices, OnlyThoseThatAnOperatorTakesAreChecked) {
  const std::vector<float> x{10, 11, 12};
  const std::vector<std::int64_t> index{2, 99, 0, 99};
  for (const char* text :
       {"(x, i) -> index_select(x, 0, i[::2])", "(x, i) -> index_select(x, 0, (i + 0)[::2])",
        "(x, i) -> index_select(x, 0, reshape(i, [2, 2]).mT[0])"})
    EXPECT_THAT(floats_of(Function::parse(text)(View(x, {3}), View(index, {4}))), ElementsAre(12, 10))
        << text;
  EXPECT_THAT(index_error_of([&] {
                Function::parse("(x, i) -> index_select(x, 0, i)[0]")(View(x, {3}), View(index, {4}));
              }),
              HasSubstr("holds 99"));
}

// The library leaves out the check where it can see that an index is in range.
TEST_F(Indices, AComputedOneThatIsJustOutOfRangeIsRefused) {
  const std::vector<std::int64_t> values{-1, 0, 9, 10, 200, 255, INT64_MIN, INT64_MAX};
  for (const char* index : {"i % 11",
                            "i & 10",
                            "clamp(i, 0, 10)",
                            "clamp(i, -1, 9)",
                            "arange(11)",
                            "arange(10) - 1",
                            "9 - arange(11)",
                            "fmod(i, 10)",
                            "to(i, u8) // 25",
                            "to(to(i, u8), i8) >> 4",
                            "minimum(abs(i), full([1], 9))",
                            "to(i > 0, i64) * 10",
                            "where(i > 0, 10, 0)",
                            "to(i, u32) >> 28",
                            "to(i, u64) >> 60",
                            "to(clamp(i, -1, 9), u64)",
                            "to(clamp(i, -1, 9), u32)",
                            "to(clamp(i, -1, 9), u8)",
                            "clamp(to(i, u64), 0, 10)",
                            "to(clamp(i, 0, 9), i8) * 100 // 100",
                            "constant_pad_nd(i % 10, [0, 1], 10)",
                            "cumsum(i % 10, 0)",
                            "index_fill(i % 10, 0, arange(1), 10)",
                            "full([2], 10)",
                            "i % -3",
                            "to(clamp(to(i, f32), 0, 10), i32)"}) {
    const Function function = Function::parse(fmt::format("(x, i) -> index_select(x, 0, {})", index));
    EXPECT_THAT(index_error_of([&] { function(zeros({10}), View(values, {values.size()})); }),
                HasSubstr(" holds "))
        << index;
  }
}

TEST_F(Indices, KernelsRangesAndWorkspacesCheckThemToo) {
  const Tensor table = numbered({50, 8});
  std::vector<std::int32_t> ids(60'000, 3);
  const Tensor rows = zeros({ids.size(), 8});
  const std::array<void*, 3> data{table.data(), ids.data(), rows.data()};
  for (const char* text : {"(w, i) -> embedding(w, i)", "(w, i) -> embedding(w, abs(i))"}) {
    const KernelRange kernels = Function::parse(text).specialize_range(
        {5000, 60'000, 5000},
        [&](std::int64_t n) { return Operands{{table, View(ids.data(), {n})}, {rows.slice(0, 0, n)}}; });
    std::vector<std::byte> workspace(kernels.workspace_bytes());
    for (const std::int64_t n : {5000, 60'000}) {
      const Kernel& kernel = kernels.at(n);
      ids[n - 1] = 50;
      EXPECT_THAT(index_error_of([&] { kernel.run(data); }), HasSubstr("holds 50"));
      EXPECT_THAT(index_error_of([&] { kernel.run(data, workspace); }), HasSubstr("holds 50"));
      ids[n - 1] = 49;
      std::int64_t allocations = 0;
      std::thread([&] {
        const std::int64_t before = allocation_count();
        kernel.run(data, workspace);
        allocations = allocation_count() - before;
      }).join();
      EXPECT_TRUE(allocations == 0 || instruction_set() == "none") << "only the interpreter allocates";
      EXPECT_TRUE(are_equal(rows.select(0, n - 1), table.select(0, 49)));
    }
  }
}

TEST_F(Indices, ABatchRefusesABadInputBeforeAnyEntryRuns) {
  constexpr std::size_t kEntries = 2000;
  const Tensor table = ones({4, 200});
  std::vector<std::int64_t> ids(kEntries, 1);
  ids.back() = 4;
  const Tensor rows = zeros({kEntries, 200});
  std::array<std::vector<void*>, 3> arrays;
  for (std::size_t i = 0; i < kEntries; ++i) {
    arrays[0].push_back(table.data());
    arrays[1].push_back(&ids[i]);
    arrays[2].push_back(rows.select(0, i).data());
  }
  const auto run = [&](const char* text) {
    const std::array<void* const*, 3> data{arrays[0].data(), arrays[1].data(), arrays[2].data()};
    Function::parse(text).specialize({table, View(ids.data(), {})}).run_batch(data, kEntries);
  };
  runtime::set_overrides({.threads = 3});
  EXPECT_THAT(index_error_of([&] { run("(w, i) -> embedding(w, i)"); }), HasSubstr("holds 4"));
  EXPECT_FALSE(rows.any().item<bool>());
  EXPECT_THAT(index_error_of([&] { run("(w, i) -> embedding(w, i * 2)"); }), HasSubstr("holds 8"));
  run("(w, i) -> embedding(w, i - 1)");
  EXPECT_TRUE(rows.all().item<bool>());
}

// The protective copy of `i` has no gaps. Its reshape is then a view, and no longer computed.
TEST_F(Indices, ThoseThatAreCopiedAwayFromAnOutputAreChecked) {
  std::vector<std::int64_t> memory(400'000);
  const View i(memory.data(), {1000, 2}, {400, 2});
  const View out(memory.data(), {1000});
  memory[2] = std::int64_t{1} << 30;
  const Function function = Function::parse("(x, i) -> index_select(x, 0, reshape(i, [-1])[1::2]) + i[:, 0]");
  EXPECT_THAT(index_error_of([&] { function.call({arange(5), i}, {out}); }), HasSubstr("holds 1073741824"));
  EXPECT_EQ(grown(&Statistics::overlap_copies), 1);
}

TEST_F(Indices, AZeroAlphaStillChecksThoseOfAFactor) {
  const Function function =
      Function::parse("(x, i, alpha: Scalar) -> addmm(x, embedding(x, i + 1), x, alpha=alpha)");
  EXPECT_THAT(index_error_of([&] { function(ones({2, 2}), ones({2}, DType::kI64), 0.0); }),
              HasSubstr("holds 2"));
}

TEST_F(Indices, AFunctionMayComputeHundredsOfThem) {
  std::string text = "(x, i) -> ";
  for (int step = 0; step < 600; ++step) text += "i = index_select(x, 0, i); ";
  const std::vector<std::int64_t> next{1, 2, 3, 4, 5, 6, 0};
  EXPECT_EQ(Function::parse(text + "i")(View(next, {7}), zeros({1}, DType::kI64)).item<std::int64_t>(),
            600 % 7);
}

TEST_F(Indices, ExplainSaysWhenTheyAreCheckedAndCountsTheGatheredBytes) {
  const std::string page =
      Function::parse("(w, i) -> embedding(w, i)").explain({zeros({900, 250}), zeros({100}, DType::kI32)});
  EXPECT_THAT(page, HasSubstr("embedding: indices must be from 0 to 899, before the first stage\n"));
  EXPECT_THAT(page, HasSubstr(" 200 kB "));
  EXPECT_THAT(
      Function::parse("(x) -> index(x, [x * 2])").explain({zeros({9}, DType::kI32)}),
      HasSubstr("indices[0] must be from -9 to 8, as temporaries 0 and 1 show after the last stage\n"));
}

TEST_F(Indices, ACacheIsUpdatedInPlaceAndReadByAttention) {
  for (const DType dtype : {DType::kF32, DType::kBF16}) {
    for (const char* update : {"index_copy(cache, 1, at, new)", "index_put(cache, [None, at], new)",
                               "slice_scatter(cache, new, 1, 700, 701)"}) {
      const Function step = Function::parse(fmt::format(
          "(cache, at, q) -> new = q * 2; k = {}; k, scaled_dot_product_attention(q, k[:, :701], k[:, :701])",
          update));
      const Tensor cache = numbered({4, 1000, 64}, dtype) / 64;
      const Tensor q = numbered({4, 1, 64}, dtype) / 64;
      const Tensor at = full({1}, 700, DType::kI64);
      const Tensor expected =
          cat(std::vector<Tensor>{cache.slice(1, 0, 700), q * 2, cache.slice(1, 701, 1000)}, 1);
      const Tensor attended = q * 0;
      step.call({cache, at, q}, {cache, attended});
      EXPECT_TRUE(are_equal(cache, expected)) << update;
      const View seen = expected.slice(1, 0, 701);
      EXPECT_TRUE(are_equal(attended, scaled_dot_product_attention(q, seen, seen))) << update;
      EXPECT_LT(step.specialize({cache, at, q}, {cache, attended}).workspace_bytes(), cache.numel())
          << update;
    }
  }
  EXPECT_EQ(grown(&Statistics::overlap_copies), 0);
}

// The second half of the tensor lies in pages that fault.
TEST_F(Indices, AnUpdateInPlaceDoesNotTouchTheRest) {
  constexpr std::int64_t kRow = 1024;  // elements, which fill a page
  const GuardedMemory memory(sizeof(float) * 8 * kRow);
  const View x(memory.data(), DType::kF32, {8, kRow});
  const std::vector<std::pair<const char*, std::vector<float>>> updates{
      {"index_copy(x, 0, i, v)", {0, 9, 2}},
      {"index_put(x, [i], v, True)", {0, 10, 2}},
      {"select_scatter(x, x[2], 0, 0)", {2, 1, 2}},
      {"slice_scatter(x, x[:2] + 1, 0, 1, 3)", {0, 1, 2}},
      {"index_copy(x, 0, i, index_select(x, 0, i + 1) * v)", {0, 18, 2}},
      {"a = index_copy(x, 0, i, v); b = select_scatter(a, a[1] + a[2], 0, 0); index_add(b, 0, i + 1, b[:1])",
       {11, 9, 13}}};
  ASSERT_EQ(mprotect(x.select(0, 4).data(), memory.size() / 2, PROT_NONE), 0);
  for (const auto& [update, column] : updates) {
    for (int row = 0; row < 3; ++row) std::fill_n(x.select(0, row).data<float>(), kRow, row);
    Function::parse(fmt::format("(x, i, v) -> {}", update))
        .call({x, ones({1}, DType::kI64), full({1, kRow}, 9, DType::kF32)}, {x});
    EXPECT_EQ(floats_of(x.slice(0, 0, 3).select(1, kRow - 1).clone()), column) << update;
  }
}

}  // namespace
}  // namespace shapejit::test
