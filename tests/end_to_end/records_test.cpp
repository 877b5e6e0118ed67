// Kernels that read several fields of one interleaved buffer, or write several, and kernels with very many
// results.
#include <gtest/gtest.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "end_to_end/check.hpp"
#include "support/guarded_memory.hpp"

namespace shapejit::test {
namespace {

// Reads the first `used` fields of each record, which end at a guard page, and writes them in the opposite
// order to records of just those.
void expect_reversed_fields(DType dtype, int fields, int used, std::int64_t records) {
  const int size = size_of(dtype);
  const GuardedMemory from((((records - 1) * fields) + used) * size);
  const GuardedMemory to(records * used * size);
  // Small bytes are no part of a NaN, whose payload need not be kept.
  for (std::size_t i = 0; i < from.size(); ++i)
    from.data()[i] = static_cast<std::byte>((i * i + i / 61) % 61 % (dtype == DType::kBool ? 2 : 61));
  std::string text = "(x) -> cat([";
  for (int field = used - 1; field >= 0; --field)
    text += "x[:, " + std::to_string(field) + ":" + std::to_string(field + 1) + (field > 0 ? "], " : "]");
  Function::parse(text + "], 1)")
      .call({View(from.data(), dtype, {records, used}, {fields, 1})},
            {View(to.data(), dtype, {records, used})});
  for (std::int64_t i = 0; i < records * used; ++i) {
    const std::int64_t source = (i / used * fields) + used - 1 - (i % used);
    ASSERT_EQ(std::memcmp(to.data() + (i * size), from.data() + (source * size), size), 0)
        << "element " << i << " of " << records << " records of " << used << " of " << fields << " "
        << name_of(dtype);
  }
}

TEST(Records, OfAnyLengthAreSplitAndJoined) {
  for (const Setting& setting : all_settings()) {
    SCOPED_TRACE(setting.name);
    const ScopedSetting scoped(setting);
    for (const DType dtype : kAllDTypes) {
      for (const int fields : {2, 3, 4, 5, 6, 8, 9, 12, 16, 19, 36}) {
        expect_reversed_fields(dtype, fields, fields, 131);
        expect_reversed_fields(dtype, fields, (fields + 1) / 2, 64);
      }
    }
  }
}

TEST(ManyResults, RunAsCodeAndMayReplaceTheirInput) {
  constexpr int kResults = 1000;
  constexpr std::int64_t kLength = 1003;
  // Each follows from the last, so that they share a stage.
  std::string steps = "(t0) -> ";
  std::string results = "t1";
  for (int i = 1; i <= kResults; ++i) {
    steps += "t" + std::to_string(i) + " = t" + std::to_string(i - 1) + " + 1; ";
    if (i > 1) results += ", t" + std::to_string(i);
  }
  const Function add_each = Function::parse(steps + results);
  for (const Setting& setting : instruction_sets()) {
    if (setting.isa() == x86::Isa::kNone) continue;
    const ScopedSetting scoped(setting);
    std::vector<float> values(kResults * kLength, 0.5F);
    const std::vector<Input> first_row{View(values.data(), {kLength})};
    std::vector<Output> rows;
    for (std::int64_t i = 0; i < kResults; ++i) rows.emplace_back(View(&values[i * kLength], {kLength}));
    const auto interpreted = statistics().interpreted;
    add_each.call(first_row, rows);
    EXPECT_EQ(statistics().interpreted, interpreted);
    for (std::size_t i = 0; i < values.size(); ++i)
      ASSERT_EQ(values[i], 1.5F + static_cast<float>(static_cast<int>(i / kLength))) << i;
  }
}

}  // namespace
}  // namespace shapejit::test
