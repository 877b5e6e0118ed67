#include "plan/buffers.hpp"
#include "stages.hpp"

namespace shapejit::graph {
namespace {

Schedule with_indices(std::string_view body) {
  return schedule_of(fmt::format("(x, i, v) -> {}", body), {"f32[500,64]", "i64[8]", "f32[8,64]"});
}

TEST(IndexedStages, AreAsFewAsTheWorkAllows) {
  const struct {
    const char* body;
    const char* stages;
    std::int64_t stored = 0;  // elements
  } cases[] = {
      {"relu(embedding(x, i) + v)", "embedding+add+relu"},
      {"sum(embedding(x, reshape(i, [1, 8])) * v, 1)", "embedding+mul+sum"},
      {"v @ x[:64] + index_select(x, 0, i)", "matmul+index_select+add"},
      {"index_select(exp(x), 0, i)", "index_select+exp+contiguous"},
      {"index_copy(x, 0, i, v * 2)", "copy; mul+index_copy"},
      {"index_add(x * 2, 0, i, v)", "mul; index_add"},
      {"y = index_copy(x, 0, i, v); y, sum(y, 1)", "copy; index_copy; sum"},
      {"index_add(slice_scatter(x, v, 0, 0, 8), 0, i, v)", "copy; slice_scatter; index_add"},
      {"slice_scatter(v, v * 2)", "mul+slice_scatter"},
      {"select_scatter(x, x[-1], 0, 0)", "copy; snapshot; select_scatter", 64},
  };
  for (const auto& [body, stages, stored] : cases) {
    const Schedule schedule = with_indices(body);
    EXPECT_EQ(labels_of(schedule), stages) << body;
    std::int64_t elements = 0;
    for (const ops::Layout& temporary : schedule.temporaries) elements += ops::element_count(temporary.shape);
    EXPECT_EQ(elements, stored) << body;
  }
}

TEST(IndexedStages, OfACrossEntropyStoreNoRow) {
  const Schedule schedule =
      schedule_of("(x, i) -> -mean(gather(log_softmax(x, 1), 1, i))", {"f32[100,900]", "i64[100,1]"});
  for (const ops::Layout& temporary : schedule.temporaries)
    EXPECT_LE(ops::element_count(temporary.shape), 100);
}

TEST(IndexChecks, ComeFirstForInputsAndAreLeftOutWhereTheRangeIsKnown) {
  const struct {
    const char* index;
    const char* check;
  } cases[] = {
      {"i", "first"},         {"flip(i[1::2], [0])", "first"},
      {"clone(i)", "first"},  {"i + 1", "last"},
      {"to(i, i32)", "last"}, {"i % 501", "last"},
      {"i & 255", "none"},    {"clamp(i, 0, 499)", "none"},
      {"to(i, u8)", "none"},  {"arange(500)", "none"},
      {"i[:0]", "none"},
  };
  for (const auto& [index, check] : cases) {
    const std::vector<IndexCheck> checks = with_indices(fmt::format("embedding(x, {})", index)).index_checks;
    const char* const when = !checks.empty() && checks[0].is_computed ? "last" : "first";
    EXPECT_STREQ(checks.empty() ? "none" : when, check) << index;
  }
}

TEST(IndexedHazards, LetAnUpdateButNoGatherWorkInPlace) {
  const auto hazard_to_x = [](const char* body) {
    return plan::find_hazards(with_indices(body), 3, 1).kinds[0];
  };
  EXPECT_EQ(hazard_to_x("index_copy(x, 0, i, v)"), plan::Hazard::kUnlessInPlace);
  EXPECT_EQ(hazard_to_x("index_add(x, 0, i, x[:8] * v)"), plan::Hazard::kUnlessInPlace);
  EXPECT_EQ(hazard_to_x("index_copy(x, 0, arange(500), x * 2)"), plan::Hazard::kAlways);
  EXPECT_EQ(hazard_to_x("index_select(x, 0, 499 - arange(500))"), plan::Hazard::kAlways);
}

}  // namespace
}  // namespace shapejit::graph
