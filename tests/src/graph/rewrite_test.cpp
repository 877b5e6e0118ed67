#include "stages.hpp"

namespace shapejit::graph {
namespace {

TEST(Rewrite, CastsFactorsToTheirMatmulsDtype) {
  const Graph graph = text::parse("(a, b) -> relu(a @ b)").in_dialect(ops::kNumPyDialect);
  const std::pair<Spellings, const char*> cases[] = {
      {{"f32[2,2]", "f32[2,2]"}, "matmul+relu"},
      {{"f32[2,2]", "f64[2,2]"}, "to; matmul+relu"},
      {{"i32[2,2]", "f32[2,2]"}, "to; to; matmul+relu"},
  };
  for (const auto& [inputs, stages] : cases)
    EXPECT_EQ(labels_of(schedule_of(graph, test::dense_layouts(inputs))), stages);
}

TEST(Rewrite, MovesWorkAheadOfTheReshapeThatEndsAGroupNorm) {
  EXPECT_EQ(labels_of(schedule_of("(x, t) -> silu(group_norm(x + t, 4) * t) + x",
                                  {"f32[2,16,5,5]", "f32[16,1,1]"})),
            "add+group_norm+mul+silu+add");
}

TEST(Rewrite, DropsTermsThatAreZero) {
  const int zero_scales[] = {3};
  const std::pair<const char*, std::vector<int>> buffers_read[] = {
      {"addmm(c, a, b, alpha=s)", {0, 1, 2, 4}},   {"addmm(c, a, b, beta=0)", {0, 1}},
      {"addmm(c, a, b, beta=zero)", {0, 1}},       {"addmm(c, a, b, alpha=zero)", {2}},
      {"addmm(c, a[:, :0], b[:0], alpha=s)", {2}}, {"addmm(c, a, b, beta=0, alpha=0)", {}},
  };
  for (const auto& [body, expected] : buffers_read) {
    const Schedule schedule =
        schedule_of(fmt::format("(a, b, c, zero: Scalar, s: Scalar) -> {}", body),
                    {"i32[2,2]", "i32[2,2]", "i32[2,2]", "i64[]", "i64[]"}, {.zero_scales = zero_scales});
    std::vector<int> buffers;
    for (const Access& read : schedule.stages.at(0).reads) buffers.push_back(read.buffer);
    EXPECT_EQ(buffers, expected) << body;
  }
}

Schedule on_heads(std::string_view body) {
  return schedule_of(fmt::format("(q, k, v, m) -> {}", body),
                     {"f32[3,8]", "f32[5,8]", "f32[5,2]", "f32[3,5]"});
}

TEST(Rewrite, FindsAttentionThatIsWrittenOut) {
  const std::pair<const char*, const char*> cases[] = {
      {"softmax(q @ k.mT, -1) @ v", "matmul+softmax+matmul"},
      {"relu(to(softmax(tanh(q @ k.mT) * 2 + m, 1), f32) @ v)", "matmul+softmax+matmul+relu"},
      {"v.mT @ softmax(k @ q.mT, 0)", "matmul+softmax+matmul"},
      {"softmax(q @ k.mT + softmax(m, 0), -1) @ v", "softmax; matmul+softmax+matmul"},
      // The softmax is not over the keys, or no product gives the scores.
      {"softmax(q @ k.mT, 0) @ v", "matmul; softmax; matmul"},
      {"softmax(m, -1) @ v", "softmax; matmul"},
  };
  for (const auto& [body, stages] : cases) EXPECT_EQ(labels_of(on_heads(body)), stages) << body;
}

TEST(Rewrite, GivesBothSpellingsOfAttentionTheSameAccesses) {
  for (const char* body : {"softmax(q @ k.mT + m, -1) @ v", "scaled_dot_product_attention(q, k, v, m)"}) {
    EXPECT_EQ(accesses_of(on_heads(body).stages.at(0)),
              "[3, 2, 5, 8]: 0[8, 0, 0, 1] 1[0, 0, 8, 1] 2[0, 1, 2, 0] 3[5, 0, 1, 0] -> 4[2, 1, 0, 0]");
  }
}

}  // namespace
}  // namespace shapejit::graph
