#include <fmt/format.h>
#include <gtest/gtest.h>
#include <shapejit/shapejit.hpp>

#include <algorithm>
#include <array>
#include <numeric>

#include "calls/families/indexing.hpp"
#include "calls/families/rows.hpp"
#include "calls/random_call.hpp"
#include "calls/reference/reference_indexing.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

Array i64_vector(const std::vector<Real>& values) {
  return array_of(DType::kI64, {std::ssize(values)}, values);
}

void check_random_indexing(Family family, int cases) {
  const std::vector<Setting> settings = all_settings();
  for (int seed = 0; seed < cases; ++seed) {
    Random random(seed);
    Case c = random_call(random, family);
    if (random.percent(15)) pack_some_inputs(random, c, 50);
    EXPECT_TRUE(passes(c, {settings[seed % settings.size()]})) << "seed " << seed;
  }
}

TEST(Indexing, EachOperatorMatchesTheReference) { check_random_indexing(write_indexing, case_count(800)); }

TEST(Indexing, AmongOtherOperatorsMatchesTheReference) {
  check_random_indexing(write_indexed_graph, case_count(500));
}

TEST(Indexing, InPlaceOfTheFirstInputMatchesTheReference) {
  const std::vector<Setting> settings = all_settings();
  for (int seed = 0, found = 0; found < case_count(200); ++seed) {
    Random random(seed);
    Draft draft(random);
    write_indexed_graph(draft);
    const auto takes_its_place = [&](Case::Id term) {
      return draft.c.try_output_in_place(term, draft.c.inputs().front());
    };
    if (std::none_of(draft.kept.rbegin(), draft.kept.rend() - 1, takes_its_place)) continue;
    if (draft.c.results().back().term != draft.kept.back()) draft.c.output(draft.kept.back());
    EXPECT_TRUE(passes(draft.c, {settings[found++ % settings.size()]})) << "seed " << seed;
  }
}

TEST(Indexing, GeneralPlansGiveTheBitsOfExactOnes) {
  for (int seed = 0; seed < case_count(30); ++seed) {
    Random random(seed);
    const Case c = random_call(random, seed % 3 == 0 ? write_indexed_graph : write_indexing);
    if (c.bad_index() == Case::BadIndex::kNone) expect_general_bits_to_be_exact_bits(c);
  }
}

// Further results change what is stored, and where stages end.
TEST(Indexing, NoBitDependsOnWhichValuesAreResults) {
  const std::vector<Setting> settings = planners();
  for (int seed = 0; seed < case_count(200); ++seed) {
    Random random(seed);
    Draft draft(random);
    write_indexed_graph(draft);
    Case& c = draft.c;
    if (c.has_overlap()) continue;
    for (const Case::Id id : c.inputs()) {
      if (c.term(id).keeps_values || c.term(id).scalar) continue;
      c.fill(id, random_array(random, c.array(id).dtype, c.array(id).shape, Values::kOrdinary));
    }
    c.output(draft.kept.back());
    const ScopedSetting scope(settings[seed % settings.size()]);
    const std::vector<Array> few = outputs_of(c);
    for (const Case::Id term : draft.kept) c.output(term);
    const std::vector<Array> all = outputs_of(c);
    for (std::size_t i = 0; i < few.size(); ++i)
      EXPECT_TRUE(matches(few[i], all[i])) << "seed " << seed << ", result " << i << ": " << c.description();
  }
}

TEST(Indexing, TakesRowsOfPackedTablesOfEveryFormat) {
  Random random(1);
  for (const DType dtype : {DType::kF32, DType::kF64, DType::kF16, DType::kBF16, DType::kI8, DType::kI32}) {
    for (const int sum_dim : {-1, -2}) {
      Case c;
      const Case::Id table = c.input(random_array(random, dtype, {70, 13}, Values::kOrdinary));
      const Case::Id index = add_random_indices(random, c, {3, 9}, 0, 70);
      c.output(c.define("embedding($0, $1)", {table, index},
                        picked(c.array(table), subscripted({70, 13}, {&c.array(index)}))));
      c.pack(table, sum_dim);
      EXPECT_TRUE(passes(c));
    }
  }
}

// Indices that were checked are used as they lie in memory, so none may be read once it has been replaced.
TEST(Indexing, AnOutputMayReplaceItsIndices) {
  const std::vector<Setting> settings = all_settings();
  for (int seed = 0; seed < case_count(120); ++seed) {
    Random random(seed);
    const Shape shape = shrunk(random, {random_extent(random), random_extent(random)}, 6000);
    Case c;
    const Case::Id table = c.input(random_array(random, DType::kI32, {100}, Values::kOrdinary));
    const Case::Id index = add_random_indices(random, c, shape, 0, 100);
    const Array values = picked(c.array(table), subscripted({100}, {&c.array(index)}));
    Case::Id result = c.define("index($0, [$1])", {table, index}, values);
    const Case::Id replacement =
        c.cast_to(random.percent(50) ? result : c.input(values), c.array(index).dtype);
    if (!c.try_output_in_place(replacement, index)) continue;
    if (random.percent(60))
      result = apply_to_rows(c, row_operator(random.pick({"sum", "cumsum", "argmax"})), result,
                             {random.between(0, 1)});
    add_random_output(random, c, result, c.array(result).dtype);
    EXPECT_TRUE(passes(c, {settings[seed % settings.size()]})) << "seed " << seed;
  }
}

TEST(Indexing, FortyOnesOnOneSlotMakeForty) {
  for (const DType dtype : {DType::kF32, DType::kF64, DType::kBF16, DType::kI8, DType::kI64}) {
    for (const char* spelling :
         {"scatter_add($0, 0, $1, $2)", "index_add($0, 0, $1, $2)", "index_put($0, [$1], $2, True)"}) {
      EXPECT_TRUE(gives(spelling,
                        {filled(dtype, {3}, 0), filled(DType::kI64, {40}, 1), filled(dtype, {40}, 1)},
                        array_of(dtype, {3}, {0, 40, 0})));
    }
  }
}

TEST(Indexing, SumsOfHalvesRoundOnceWhateverTheOutputsDType) {
  for (const DType stored : {DType::kF16, DType::kF32, DType::kF64}) {
    Case c;
    const std::vector arguments{c.input(filled(DType::kF16, {2}, 0)), c.input(filled(DType::kI32, {3001}, 1)),
                                c.input(filled(DType::kF16, {3001}, 1))};
    c.output(c.define("index_add($0, 0, $1, $2)", arguments, array_of(DType::kF16, {2}, {0, 3000})), stored,
             {{1}});
    EXPECT_TRUE(passes(c));
  }
}

// Such a bag reads its indices ahead, and the last of those end at a guard page.
TEST(Indexing, ABagOverALargeTableKeepsToItsIndices) {
  constexpr std::int64_t kRows = 20'000;
  for (const auto& [bags, length, width] :
       {std::array<std::int64_t, 3>{20, 5, 32}, {3, 40, 37}, {17, 21, 30}}) {
    std::vector<Real> table(kRows * width);
    std::iota(table.begin(), table.end(), 0);
    std::vector<Real> ids;
    std::vector<Real> sums(bags * width);
    for (std::int64_t i = 0; i < bags * length; ++i) {
      const std::int64_t id = i * 7919 % (kRows / 2);
      ids.push_back(id);
      for (std::int64_t column = 0; column < width; ++column)
        sums[i / length * width + column] += id * width + column;
    }
    for (const char* spelling : {"sum(embedding($0, $1), 1)", "sum(embedding($0, $1 + 0), 1)"}) {
      EXPECT_TRUE(
          gives(spelling,
                {array_of(DType::kF32, {kRows, width}, table), array_of(DType::kI64, {bags, length}, ids)},
                array_of(DType::kF32, {bags, width}, sums)));
    }
  }
}

TEST(Indexing, TakesTablesThatAreInNoMemory) {
  const Array index = i64_vector({4, 0, -1, 2});
  EXPECT_TRUE(gives("index(arange(6), [$0])", {index}, i64_vector({4, 0, 5, 2})));
  EXPECT_TRUE(gives("index(flip(arange(6), [0]), [$0])", {index}, i64_vector({1, 5, 0, 3})));
  EXPECT_TRUE(gives("index(reshape(arange(12), [6, 2]), [$0])", {index},
                    array_of(DType::kI64, {4, 2}, {8, 9, 0, 1, 10, 11, 4, 5})));
  EXPECT_TRUE(gives("index(full([6], 7), [$0])", {index}, i64_vector({7, 7, 7, 7})));
  EXPECT_TRUE(gives("index_put(arange(6), [$0], arange(4))", {index}, i64_vector({1, 1, 3, 3, 0, 2})));
}

TEST(Indexing, TakesLittleOfTablesThatAreInNoMemory) {
  const Array index = i64_vector({4, 0, 56});
  EXPECT_TRUE(gives("index_select(arange(3, 64), 0, $0)", {index}, i64_vector({7, 3, 59})));
  EXPECT_TRUE(gives("gather(arange(100) * 2, 0, $0)", {index}, i64_vector({8, 0, 112})));
  EXPECT_TRUE(gives("index(flip(arange(100), [0]), [$0])", {index}, i64_vector({95, 99, 43})));
  EXPECT_TRUE(gives("index(tril(full([60, 60], 7), -2), [$0, $0 // 2])", {index}, i64_vector({7, 0, 7})));
}

TEST(Indexing, TakesRankZeroAndTheHighestRank) {
  const Array seven = filled(DType::kF32, {}, 7);
  const Array zero = filled(DType::kI64, {}, 0);
  EXPECT_TRUE(gives("index_select($0, 0, $1)", {seven, zero}, seven));
  EXPECT_TRUE(gives("gather($0, 0, $1)", {seven, i64_vector({0, 0})}, filled(DType::kF32, {2}, 7)));
  EXPECT_TRUE(gives("index_add($0, 0, $1, $0)", {seven, zero}, filled(DType::kF32, {}, 14)));

  Shape deep(kMaxRank - 2, 1);
  deep.insert(deep.end(), {2, 2});
  const Array x = array_of(DType::kF32, deep, {1, 2, 3, 4});
  const Array swap = array_of(DType::kI32, deep, {1, 0, 1, 0});
  EXPECT_TRUE(gives("gather($0, -1, $1 + 0)", {x, swap}, array_of(DType::kF32, deep, {2, 1, 4, 3})));
  EXPECT_TRUE(gives("scatter_add($0, -2, $1, $0)", {x, swap}, array_of(DType::kF32, deep, {1, 8, 7, 4})));
  EXPECT_THROW(embedding(ones({2, 2}), zeros(Dims(deep), DType::kI64)), Error);
}

TEST(Indexing, SumsGoInRowMajorOrderOnAnyThreadCount) {
  Random random(1);
  for (const auto& [shape, dim] :
       {std::pair{Shape{50, 700}, 0}, {Shape{900, 40}, 1}, {Shape{6, 30, 200}, 1}}) {
    Case c;
    const Case::Id x = c.input(random_array(random, DType::kF32, shape, Values::kOrdinary));
    Shape of_source = shape;
    of_source[dim] *= 6;
    const Case::Id source = c.input(random_array(random, DType::kF32, of_source, Values::kOrdinary));
    const Case::Id index = add_random_indices(random, c, of_source, 0, shape[dim]);
    const Case::Id rows = add_random_indices(random, c, {of_source[dim]}, 0, shape[dim]);
    std::vector<const Array*> subscript(dim);
    subscript.push_back(&c.array(rows));
    const Places slices = subscripted(shape, subscript);
    const Places elements = elements_at(shape, dim, c.array(index));
    const std::string start = fmt::format("($0, {}, $1, $2)", dim);
    c.output(c.define("scatter_add" + start, {x, index, source},
                      accumulated(c.array(x), elements, c.array(source))));
    c.output(
        c.define("index_add" + start, {x, rows, source}, accumulated(c.array(x), slices, c.array(source))));
    c.output(
        c.define("index_copy" + start, {x, rows, source}, overwritten(c.array(x), slices, c.array(source))));
    const std::int64_t jobs_before = statistics().parallel_jobs;
    expect_same_bits_on_any_thread_count(c);
    EXPECT_GT(statistics().parallel_jobs, jobs_before) << c.description();
  }
}

// With the table as a further result, it is stored whole before it is gathered from.
TEST(Indexing, GatheringEarlyChangesNoBit) {
  Random random(1);
  for (const char* table :
       {"log_softmax($0, 1)", "log_softmax($0 * 3, 0) * 0.3", "exp($0) + $0 / 3", "to($0, bf16) * 1.1"}) {
    for (const DType dtype : {DType::kF32, DType::kF64, DType::kF16}) {
      const Values values = random.pick({Values::kOrdinary, Values::kWithSpecial});
      const Array x = random_array(random, dtype, {37, 50}, values);
      Case early;
      const Case::Id input = add_random_input(random, early, x);
      const DType result = std::string_view(table).starts_with("to") ? DType::kBF16 : dtype;
      const Case::Id whole = early.define_open(table, {input}, result, x.shape);
      const Case::Id index = add_random_indices(random, early, {37, 2}, 0, 50);
      const Case::Id few = early.define_open("gather($0, 1, $1)", {whole, index}, result, {37, 2});
      early.output(early.define_open("to($0, f64)", {few}, DType::kF64, {37, 2}));
      early.output(early.define_open("sum($0)", {few}, result, {}));
      Case late = early;
      late.output(whole);
      for (const Setting& setting : instruction_sets()) {
        const ScopedSetting scope(setting);
        const std::vector<Array> stored = outputs_of(late);
        for (std::size_t i = 0; const Array& output : outputs_of(early))
          EXPECT_TRUE(matches(output, stored[i++])) << setting.name << ": " << early.description();
      }
    }
  }
}

// Only the pages that are touched take memory.
TEST(Indexing, ReachesPastFourBillionElements) {
  constexpr std::int64_t kElements = (std::int64_t{1} << 32) + 64;
  const GuardedMemory memory(kElements);
  const View bytes(memory.data(), DType::kU8, {kElements});
  const View words(memory.data(), DType::kI32, {kElements / 4});
  const View backwards(memory.data() + kElements - 1, DType::kU8, {kElements}, {-1});
  for (const Setting& setting : instruction_sets()) {
    const ScopedSetting scope(setting);
    for (const View& table : {bytes, backwards, words, bytes.reshape({-1, 64}), words.reshape({-1, 16})}) {
      const std::int64_t rows = table.shape()[0];
      const std::vector<std::int64_t> places{rows - 1, rows / 2, 0, rows / 2 + 1, rows - 2};
      const View index(places, {5});
      Dims shape = table.shape();
      shape[0] = 5;
      const Tensor values = (arange(zeros(shape).numel()) % 100 + static_cast<int>(setting.isa()))
                                .reshape(shape)
                                .to(table.dtype());
      Function::parse("(t, i, v) -> index_copy(t, 0, i, v)").call({table, index, values}, {table});
      for (std::int64_t i = 0; i < 5; ++i)
        EXPECT_TRUE((table.select(0, places[i]) == values.select(0, i)).all().item<bool>()) << setting.name;
      EXPECT_TRUE((index_select(table, 0, index) == values).all().item<bool>()) << setting.name;
    }
  }
}

}  // namespace
}  // namespace shapejit::test
