#include "stages.hpp"

namespace shapejit::graph {
namespace {

Schedule on_squares(std::string_view body) {
  return schedule_of(fmt::format("(x, w, b) -> {}", body), {"f32[20,20]", "f32[20,20]", "f32[20]"});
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
      {"y = exp(b); x * y, y", "exp; mul"},
      {"x[:0] * 2, b[20:]", ""},
      // Products.
      {"gelu(x @ w.mT + b)", "matmul+add+gelu"},
      {"y = x @ w; y.mT, to(y * b, f16), x + 1", "matmul+mul+to+add"},
      {"y = x @ w; relu(y.mT), y", "matmul+relu"},
      {"transpose(reshape(x @ w + b, [20, 2, 10]), 0, 1)", "matmul+add"},
      {"relu(reshape(x @ w, [2, 10, 20]))", "matmul+relu"},
      {"x @ w, x @ x", "matmul; matmul"},
      {"x @ w + x @ x", "matmul; matmul+add", 1},
      {"h = relu(x @ w); h, h @ w", "matmul+relu; matmul"},
      // Reductions.
      {"x * rsqrt(mean(square(x), -1, keepdim=True)) * b", "square+mean+rsqrt+mul+mul"},
      {"y = x + w; y, layer_norm(y, [20], b)", "add+layer_norm"},
      {"mean(x, 0), var(x, 0)", "mean+var"},
      {"sum(x[1:], 0), sum(x[1:], 1)", "sum; sum"},
      {"(x * sum(w, 1, keepdim=True))[:, 0]", "sum+mul"},
      // Slices and cats.
      {"abs(x)[1:] - abs(x)[:-1]", "abs+sub"},
      {"y = exp(x); (y * 2)[1:] + y[1:]", "exp+mul+add"},
      {"x * w + cat([-x[:, 10:], x[:, :10]], 1) * b", "mul+neg+cat+mul+add"},
      {"cat([x, w[3:]]) * 2", "cat+mul; cat+mul"},
      {"cat([softmax(x, 1)])", "softmax+cat"},
      {"cat([x, w])[21:] * 2", "cat+mul"},
      {"cat([x[:, :3], w[:, :1]], 1)", "cat"},
      {"cat([relu(x @ w), x, x @ x], 1)", "matmul+relu; matmul", 0},
      // Reductions of a few elements.
      {"sum(exp(sum(unsqueeze(x[:, :3], 1) * w[:, :3], -1)), -1)", "mul+sum+exp+sum"},
      {"amax(reshape(x, [10, 2, 10, 2]), [1, 3]) @ w[:10]", "amax; matmul", 1},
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
      {"relu(reshape(x @ w, [20, 2, 10]))", "matmul; relu", "what uses this matmul repeats"},
      {"-expand((x @ w)[:1], [20, 20])", "matmul; neg", "what uses this matmul repeats"},
      {"softmax(softmax(x, 0), 1)", "softmax; softmax", "does not run over the same rows"},
      {"-softmax(x, 1)[1:]", "softmax; neg", "does not run over the same rows"},
      {"sum(cat([x, w]), 0)", "cat; sum", "cannot be cut between its pieces"},
      {"-reshape(exp(x), [400])", "exp; neg", "a view, an index or attention reads its result from memory"},
      {"-reshape(x.mT, [400])", "copy; neg", "a reshape copies its result"},
      {"cat([x, w[3:]])", "cat; cat", "another piece of a cat"},
      {"-x, -b", "neg; neg", "no other stage has the shape"},
  };
  for (const auto& [body, stages, reason] : cases) {
    const Schedule schedule = on_squares(body);
    EXPECT_EQ(labels_of(schedule), stages) << body;
    EXPECT_THAT(schedule.stages.at(0).boundary, testing::HasSubstr(reason)) << body;
  }
}

TEST(Groups, RepeatWorkOnlyWhereThatIsCheaperThanStoringIt) {
  const struct {
    const char* text;
    Spellings inputs;
    const char* stages;
  } cases[] = {
      {"(a, b) -> a * b ** 2.7", {"f32[2048,512]", "f32[512]"}, "pow; mul"},
      {"(a, b) -> a * b ** 2.7", {"f32[2,8]", "f32[8]"}, "pow+mul"},
      {"(a, b) -> a * exp(b)", {"f32[2048,512]", "f32[]"}, "exp+mul"},
      {"(x) -> y = log1p(exp(x)); y[1:] - y[:-1]", {"f32[100000]"}, "exp+log1p; sub"},
      {"(x) -> y = x * 2; y[1:] - y[:-1]", {"f32[100000]"}, "mul+sub"},
      {"(x) -> y = tanh(x); sum(y, 0), sum(y, 1)", {"f32[300,300]"}, "tanh; sum; sum"},
      {"(x, w) -> y = gelu(x @ w); sum(y, 0), sum(y, 1)",
       {"f32[300,300]", "f32[300,300]"},
       "matmul+gelu; sum; sum"},
      {"(x) -> x * rsqrt(mean(x * x, -1, keepdim=True))", {"f32[3000,300]"}, "mul+mean+rsqrt+mul"},
      {"(x) -> x - mean(x, 0)", {"f32[30000,7]"}, "mean; sub"},
      // Storing this would take 40 GB.
      {"(a, b) -> y = tanh(a - b); sum(y, 0), sum(y, 1)",
       {"f32[100000,1]", "f32[100000]"},
       "sub+tanh+sum; sub+tanh+sum"},
      // Scores that a batch of values shares.
      {"(q, k, v) -> softmax(q @ k.mT, -1) @ v",
       {"f32[256,256]", "f32[512,256]", "f32[32,512,16]"},
       "matmul; softmax; matmul"},
      {"(q, k, b) -> softmax(q @ k.mT + log(b), -1) @ k",
       {"f32[8,64,32]", "f32[8,64,32]", "f32[64,64]"},
       "log; matmul+softmax+matmul"},
  };
  for (const auto& [text, inputs, stages] : cases)
    EXPECT_EQ(labels_of(schedule_of(text, inputs)), stages) << text;
}

TEST(Groups, CatsAlongSeveralAxesMakeOnePass) {
  const Schedule periodic =
      schedule_of("(x) -> cat([x[1:], x[:1]]) + cat([x[:, 1:], x[:, :1]], 1)", {"f32[100,100]"});
  EXPECT_THAT(periodic.temporaries, testing::IsEmpty());
  std::int64_t points = 0;
  for (const Stage& stage : periodic.stages)
    points += ops::element_count(stage.extents) * std::ssize(stage.writes);
  EXPECT_EQ(points, 100 * 100);

  const Schedule rotation = schedule_of(
      "(t) -> c = cos(t); s = sin(t); cat([cat([c, -s], 2), cat([s, c], 2)], 1)", {"f32[5000,1,1]"});
  ASSERT_THAT(rotation.stages, testing::SizeIs(1));
  EXPECT_THAT(rotation.stages[0].reads, testing::SizeIs(1));
}

TEST(Groups, ALoneSumGetsAStageToItself) {
  constexpr std::string_view kText = "(x) -> x - mean(x, 1, keepdim=True)";
  const int lone[] = {schedule_of(kText, {"f32[4,16]"}).stages.at(0).sums.at(0).node};
  EXPECT_EQ(labels_of(schedule_of(kText, {"f32[4,16]"}, {.lone_sums = lone})), "mean; sub");
}

TEST(Groups, AChainOfReductionsIsCutIntoStagesOfBoundedSize) {
  std::string text = "(x) -> ";
  for (int i = 0; i < 100; ++i) text += "x = softmax(x, -1); ";
  EXPECT_EQ(schedule_of(text + "x", {"f32[4,16]"}).stages.size(), 4);
}

}  // namespace
}  // namespace shapejit::graph
