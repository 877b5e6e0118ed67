#include <gmock/gmock.h>

#include "calls/families/graph.hpp"
#include "calls/families/indexing.hpp"
#include "calls/random_call.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

// With next to no third-level cache, even small temporaries are worth blocks.
std::vector<Setting> settings_for_blocks() {
  std::vector<Setting> settings = planners();
  for (Setting& setting : settings) {
    setting.overrides.machine->l2_bytes = 4 << 10;
    setting.overrides.machine->l3_bytes = 64;
  }
  return settings;
}

bool runs_in_blocks(const Case& c, const Setting& setting) {
  const ScopedSetting scope(setting);
  return explanation_of(c).find("run block by block") != std::string::npos;
}

void check_until_some_run_in_blocks(Family family, int wanted) {
  const std::vector<Setting> settings = settings_for_blocks();
  int in_blocks = 0;
  for (int seed = 0; in_blocks < wanted; ++seed) {
    ASSERT_LT(seed, 40 * wanted) << "too few calls run block by block";
    Random random(seed);
    const Case c = random_call(random, family);
    const Setting& setting = settings[seed % settings.size()];
    ASSERT_TRUE(passes(c, {setting})) << "seed " << seed;
    in_blocks += runs_in_blocks(c, setting) ? 1 : 0;
  }
}

TEST(Blockwise, RandomCallsMatchTheReference) {
  check_until_some_run_in_blocks(write_long_graph, case_count(50));
}
TEST(Blockwise, RandomCallsWithIndicesMatchTheReference) {
  check_until_some_run_in_blocks(write_long_indexed_graph, case_count(15));
}

}  // namespace
}  // namespace shapejit::test
