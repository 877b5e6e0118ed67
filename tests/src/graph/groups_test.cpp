#include "stages.hpp"

namespace shapejit::graph {
namespace {

Schedule on_squares(std::string_view body) {
  return schedule_of(fmt::format("(x, w, b) -> {}", body), {"f32[4,4]", "f32[4,4]", "f32[4]"});
}

TEST(Groups, AreAsFewAsTheWorkAllows) {
  const struct {
    const char* body;
    const char* stages;
    std::size_t temporaries = 0;
  } cases[] = {
      // Pointwise work.
      {"x.mT", "copy"},
      {"y = x + w; y * b, y > 0", "add+mul+gt"},
      {"x * 2, unsqueeze(w, 1) + 1", "mul+add"},
      {"y = exp(b); x * y, y", "exp; exp+mul"},
      {"x[:0] * 2, b[4:]", ""},
      // Products.
      {"gelu(x @ w.mT + b)", "matmul+add+gelu"},
      {"y = x @ w; y.mT, to(y * b, f16), x + 1", "matmul+mul+to+add"},
      {"y = x @ w; relu(y.mT), y", "matmul+relu"},
      {"transpose(reshape(x @ w + b, [4, 2, 2]), 0, 1)", "matmul+add"},
      {"relu(reshape(x @ w, [2, 2, 4]))", "matmul+relu"},
      {"x @ w, x @ x", "matmul; matmul"},
      {"x @ w + x @ x", "matmul; matmul+add", 1},
      {"h = relu(x @ w); h, h @ w", "matmul+relu; matmul", 1},
      // Reductions.
      {"x * rsqrt(mean(square(x), -1, keepdim=True)) * b", "square+mean+rsqrt+mul+mul"},
      {"y = x + w; y, layer_norm(y, [4], b)", "add+layer_norm"},
      {"mean(x, 0), var(x, 0)", "mean+var"},
      {"sum(x[1:], 0), sum(x[1:], 1)", "sum; sum"},
      {"(x * sum(w, 1, keepdim=True))[:, 0]", "sum+mul"},
      // Slices and cats.
      {"exp(x)[1:] - exp(x)[:-1]", "exp+exp+sub"},
      {"y = exp(x); (y * 2)[1:] + y[1:]", "exp+mul+add"},
      {"x * w + cat([-x[:, 2:], x[:, :2]], 1) * b", "mul+neg+cat+mul+add"},
      {"cat([x, w[3:]]) * 2", "cat+mul; cat+mul"},
      {"cat([softmax(x, 1)])", "softmax+cat"},
  };
  for (const auto& [body, stages, temporaries] : cases) {
    const Schedule schedule = on_squares(body);
    EXPECT_EQ(labels_of(schedule), stages) << body;
    EXPECT_EQ(schedule.temporaries.size(), temporaries) << body;
  }
}

TEST(Groups, SayWhyTheyEnd) {
  const struct {
    const char* body;
    const char* stages;
    const char* reason;  // of the first
  } cases[] = {
      {"exp(x) @ w", "exp; matmul", "a matmul reads its result from memory"},
      {"y = x @ w; y + y.mT", "matmul; add", "needed in too many places"},
      {"x @ b + w", "matmul; add", "what uses this matmul repeats"},
      {"sum(x @ w, 1)", "matmul; sum", "what uses this matmul repeats"},
      {"relu((x @ w)[1:])", "matmul; relu", "what uses this matmul repeats"},
      {"relu(reshape(x @ w, [4, 2, 2]))", "matmul; relu", "what uses this matmul repeats"},
      {"-expand((x @ w)[:1], [4, 4])", "matmul; neg", "what uses this matmul repeats"},
      {"softmax(softmax(x, 0), 1)", "softmax; softmax", "does not run over the same rows"},
      {"-softmax(x, 1)[1:]", "softmax; neg", "does not run over the same rows"},
      {"sum(cat([x, w]), 0)", "cat; sum", "cannot be cut between its pieces"},
      {"-reshape(exp(x), [16])", "exp; neg", "a reshape or attention reads its result from memory"},
      {"-reshape(x.mT, [16])", "copy; neg", "a reshape copies its result"},
      {"cat([x, w[3:]])", "cat; cat", "another piece of a cat"},
      {"-x, -b", "neg; neg", "no other stage has the shape"},
  };
  for (const auto& [body, stages, reason] : cases) {
    const Schedule schedule = on_squares(body);
    EXPECT_EQ(labels_of(schedule), stages) << body;
    EXPECT_THAT(schedule.stages.at(0).boundary, testing::HasSubstr(reason)) << body;
  }
}

TEST(Groups, ALoneSumGetsAStageToItself) {
  constexpr std::string_view kText = "(x) -> x - mean(x, 1, keepdim=True)";
  const int lone[] = {schedule_of(kText, {"f32[4,4]"}).stages.at(0).sums.at(0).node};
  EXPECT_EQ(labels_of(schedule_of(kText, {"f32[4,4]"}, {.lone_sums = lone})), "mean; sub");
}

TEST(Groups, AChainOfReductionsIsCutIntoStagesOfBoundedSize) {
  std::string text = "(x) -> ";
  for (int i = 0; i < 100; ++i) text += "x = softmax(x, -1); ";
  EXPECT_EQ(schedule_of(text + "x", {"f32[4,16]"}).stages.size(), 4);
}

}  // namespace
}  // namespace shapejit::graph
