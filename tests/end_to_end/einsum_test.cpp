#include <gtest/gtest.h>

#include "calls/families/einsum.hpp"
#include "calls/random_call.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

TEST(Einsum, RandomEquationsMatchTheReference) {
  const std::vector<Setting> settings = all_settings();
  for (int seed = 0; seed < case_count(1200); ++seed) {
    Random random(seed);
    Case c = random_call(random, write_einsum);
    if (random.percent(20)) pack_some_inputs(random, c, 50);
    ASSERT_TRUE(passes(c, {settings[seed % settings.size()]})) << "seed " << seed;
  }
}

}  // namespace
}  // namespace shapejit::test
