#include <gmock/gmock.h>

#include "src/plan/planned.hpp"

namespace shapejit::plan {
namespace {

TEST(ScatterPlan, ThreadsDivideOnlyWhatCannotMeetInAnElement) {
  constexpr const char* kRows = "(x, i, v) -> index_add(x, 0, i, v)";
  constexpr const char* kElements = "(x, i, v) -> scatter_add(x, 1, i, v)";
  const struct {
    test::Spelled call;
    bool is_divided;
  } cases[] = {
      {{kRows, {"f32[100,1024]", "i64[5000]", "f32[5000,1024]"}}, true},
      {{kRows, {"f32[100,64]", "i64[1]", "f32[1,64]"}}, false},
      {{kRows, {"f32[100]", "i64[1000000]", "f32[1000000]"}}, false},
      {{kElements, {"f32[500,100]", "i64[500,900]", "f32[500,900]"}}, true},
  };
  for (const auto& [call, is_divided] : cases) {
    const StagePlan plan = test::planned(call, test::machine_named("Zen5"));
    EXPECT_EQ(std::holds_alternative<Strips>(plan.steps.back().launch.work), is_divided) << call.inputs[2];
  }
}

}  // namespace
}  // namespace shapejit::plan
