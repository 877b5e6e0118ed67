#include "stages.hpp"

namespace shapejit::graph {
namespace {

TEST(Lowering, ViewsBecomeStridesAndOffsets) {
  const struct {
    const char* text;
    Spellings inputs;
    const char* accesses;
  } cases[] = {
      {"(x) -> broadcast_to(exp(x).mT, [5, 3, 2])", {"f32[2,3]"}, "[5, 3, 2]: 0[0, 1, 3] -> 1[6, 1, 3]"},
      {"(x) -> x * x.mT.mT", {"f32[2,3]"}, "[2, 3]: 0[3, 1] -> 1[3, 1]"},
      {"(x) -> exp(x)[1:, 3::2]", {"f32[3,10]"}, "[2, 4]: 0[10, 2]+13 -> 1[4, 1]"},
      {"(x) -> -reshape(exp(x)[2::2], [2, 3])[:, 1:]", {"f32[14]"}, "[2, 2]: 0[6, 2]+4 -> 1[2, 1]"},
      {"(x) -> cat([x[4:], x[:4]])", {"f32[8]"}, "[4]: 0[1]+4 0[1] -> 1[1] 1[1]+4"},
      {"(x, y) -> x ** 0 * y", {"f32[3]", "f32[3]"}, "[3]: 1[1] -> 2[1]"},
      // Summed axes come last.
      {"(x) -> sum(x, 0)", {"f32[5,3]"}, "[3, 5]: 0[1, 3] -> 1[1, 0]"},
      {"(a, b) -> a @ b.mT",
       {"i8[5,2,3]", "i8[1,4,3]"},
       "[5, 2, 4, 3]: 0[6, 3, 0, 1] 1[0, 0, 3, 1] -> 2[8, 4, 1, 0]"},
      {"(a, b) -> addbmm(b[0, 0], a, b)",
       {"f32[5,2,3]", "f32[5,3,4]"},
       "[2, 4, 5, 3]: 0[3, 0, 6, 1] 1[0, 1, 12, 4] 1[0, 1, 0, 0] -> 2[4, 1, 0, 0]"},
      {"(a) -> isnan(a @ a)", {"i32[2,2]"}, "[2, 2]: -> 1[2, 1]"},
  };
  for (const auto& [text, inputs, accesses] : cases)
    EXPECT_EQ(accesses_of(schedule_of(text, inputs).stages.at(0)), accesses) << text;
}

TEST(Lowering, EqualWorkGivesEqualPrograms) {
  const auto program = [](const char* text, const Spellings& inputs) {
    return schedule_of(text, inputs).stages.at(0).program;
  };
  const ir::Program flat = program("(a, b) -> a * b", {"f32[12]", "f32[1,12]"});
  EXPECT_TRUE(program("(a, b) -> a * b", {"f32[1,1,3,4]", "f32[3,4]"}) == flat);
  EXPECT_TRUE(program("(p, q) -> mul(p, q.mT)", {"f32[3,1,4]", "f32[1,3,4,1]"}) == flat);
  EXPECT_TRUE(program("(a) -> a ** 2", {"f32[3]"}) == program("(a) -> square(a)", {"f32[]"}));
  EXPECT_TRUE(program("(a) -> a @ a", {"f32[3]"}) == program("(a) -> addmm(a, a, a, beta=0)", {"f32[2,2]"}));
}

// The weight is bf16[5, 12], in two panels of 8 columns. Its rows are in pairs, so there are 6 of them.
Schedule with_packed_weight(std::string_view body, bool suits_target = true) {
  const PackedInput packed[] = {{1, {&formats::kBf16Pairs, 8}, suits_target}};
  std::vector<ops::Layout> inputs = test::dense_layouts({"bf16[3,5]", "bf16[5,12]"});
  inputs[1].strides = packed[0].format.unpacked_strides(inputs[1].shape, false);
  return schedule_of(text::parse(fmt::format("(x, w) -> {}", body)), inputs, {.packed = packed});
}

TEST(PackedInputs, AreUnpackedForAnyReaderButAProductOfWholeMatrices) {
  const std::pair<const char*, const char*> cases[] = {
      {"relu(x @ w)", "matmul+relu"},
      {"w.mT @ x.mT", "matmul"},
      {"-w", "unpack; neg"},
      {"x @ w[:, 1:]", "unpack; matmul"},
      {"w.mT @ w", "unpack; matmul"},
      {"(x @ w) @ w.mT", "matmul; unpack; matmul"},
      {"sum(w, 0), sum(w, 1)", "unpack; sum; sum"},
  };
  for (const auto& [body, stages] : cases) EXPECT_EQ(labels_of(with_packed_weight(body)), stages) << body;
  EXPECT_EQ(labels_of(with_packed_weight("x @ w", false)), "unpack; matmul");
}

TEST(PackedInputs, AreWalkedByPanelsAndBlocks) {
  const Stage product = with_packed_weight("x @ w").stages.at(0);
  EXPECT_EQ(accesses_of(product), "[3, 12, 5]: 0[5, 0, 1] 1[0, 6, 8] in panels along 1 -> 2[12, 1, 0]");
  EXPECT_THAT(product.sums, testing::IsEmpty());
  const Stage with_cast = with_packed_weight("to(x @ w, f32)").stages.at(0);
  EXPECT_THAT(accesses_of(with_cast.sums.at(0).alone), testing::HasSubstr("1[0, 6, 8] in panels along 1"));
  EXPECT_EQ(accesses_of(with_packed_weight("-w").stages.at(0)),
            "[1, 2, 3, 1, 8]: 1[48, 24, 8, 8, 1] -> 3[96, 8, 32, 32, 1] 3[96, 8, 32, 32, 1]+16");
}

}  // namespace
}  // namespace shapejit::graph
