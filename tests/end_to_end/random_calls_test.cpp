#include <gtest/gtest.h>

#include "calls/families/graph.hpp"
#include "calls/interpreted.hpp"
#include "calls/random_call.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

TEST(RandomCalls, OfSeveralStagesMatchTheReference) {
  const std::vector<Setting> settings = all_settings();
  for (int seed = 0; seed < case_count(1500); ++seed) {
    Random random(seed);
    ASSERT_TRUE(passes(random_call(random, write_graph), {settings[seed % settings.size()]}))
        << "seed " << seed;
  }
}

// These are the fuzzers' calls.
TEST(RandomCalls, OfAnyFamilyAndOperatorMatchTheReferenceOrTheInterpreter) {
  const std::vector<Setting> settings = all_settings();
  for (int seed = 0; seed < case_count(200); ++seed) {
    Random random(seed);
    const Setting& setting = settings[seed % settings.size()];
    const Case c = interpreted(random_call(random), setting.overrides.machine->target, random);
    ASSERT_TRUE(passes(c, {setting})) << "seed " << seed;
  }
}

}  // namespace

}  // namespace shapejit::test
