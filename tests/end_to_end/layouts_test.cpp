// Each way of walking an elementwise kernel, in every dtype. The kernel's explanation shows that it was
// taken.
#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "calls/draft.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

// An operand's shape and strides, as a chain of views of row-major memory.
struct Arrangement {
  explicit Arrangement(const Shape& stored) : shape(stored), strides(row_major_strides(stored)) {}

  Arrangement permuted(const std::vector<int>& order) const {
    Arrangement view = *this;
    for (std::size_t dim = 0; dim < order.size(); ++dim) {
      view.shape[dim] = shape[order[dim]];
      view.strides[dim] = strides[order[dim]];
    }
    return view;
  }
  Arrangement sliced(int dim, std::int64_t extent, std::int64_t step = 1) const {
    Arrangement view = *this;
    view.shape[dim] = extent;
    view.strides[dim] *= step;
    return view;
  }
  Arrangement maybe_reversed(Random& random, int dim) const {
    return sliced(dim, shape[dim], random.percent(25) ? -1 : 1);
  }

  Shape shape;
  Shape strides;
};

struct Arrangements {
  Arrangement first;  // of the result's shape
  Arrangement second{first.shape};
  Arrangement output{first.shape};
};

struct Walk {
  const char* name;
  const char* explained_as;
  // With about so many elements, of so many bytes each.
  Arrangements (*arrange)(Random& random, std::int64_t elements, int size);

  friend void PrintTo(const Walk& walk, std::ostream* out) { *out << walk.name; }
};

// At least 17, so that a dimension is never dropped or taken for a short one.
std::int64_t extent_for(Random& random, std::int64_t elements, std::int64_t others) {
  return std::max<std::int64_t>(17, elements / others) + random.between(0, 20);
}

constexpr Walk kWalks[] = {
    {"ShortRows", "flat across",
     [](Random& random, std::int64_t elements, int) -> Arrangements {
       const std::int64_t columns = random.pick({2, 3, 3, 5, 6, 7, 9, 11});
       const std::int64_t rows = extent_for(random, elements, columns);
       return {Arrangement({rows, columns}), Arrangement(random.pick({Shape{columns}, Shape{rows, 1}}))};
     }},
    {"PaddedRows", "flat across",
     [](Random& random, std::int64_t elements, int) -> Arrangements {
       const std::int64_t columns = random.pick({2, 3, 5, 6, 7, 9, 11});
       const Shape stored{extent_for(random, elements, columns), columns + random.between(1, 20)};
       return {Arrangement(stored).sliced(1, columns).maybe_reversed(random, 0).maybe_reversed(random, 1)};
     }},
    {"SmallMatrices", "small matrices",
     [](Random& random, std::int64_t elements, int) -> Arrangements {
       const std::int64_t rows = random.pick({2, 3, 5});
       const std::int64_t items = extent_for(random, elements, 3 * rows);
       return {Arrangement({items, rows, 3}), Arrangement(random.pick({Shape{rows, 1}, Shape{items, 1, 3}}))};
     }},
    {"Transposed", "transposed in registers",
     [](Random& random, std::int64_t elements, int) -> Arrangements {
       const std::int64_t columns = random.pick({32, 64, 128}) + random.pick({0, 0, 1, 7, 29});
       const Arrangement stored({columns, extent_for(random, elements, columns)});
       return {stored.permuted({1, 0}).maybe_reversed(random, 0).maybe_reversed(random, 1)};
     }},
    {"ChannelsToPlanes", "transposed in registers",
     [](Random& random, std::int64_t elements, int) -> Arrangements {
       const std::int64_t channels = random.between(2, 8);
       const Arrangement stored({32 + extent_for(random, elements, channels), channels});
       return {stored.permuted({1, 0}).maybe_reversed(random, 0), Arrangement({channels, 1})};
     }},
    {"PlanesToChannels", "vectors run flat|transposed in registers",
     [](Random& random, std::int64_t elements, int) -> Arrangements {
       const std::int64_t channels = random.between(2, 8);
       return {Arrangement({channels, extent_for(random, elements, channels)}).permuted({1, 0})};
     }},
    {"TransposedItems", "transposed in registers",
     [](Random& random, std::int64_t elements, int size) -> Arrangements {
       const std::int64_t columns = random.between(2, std::max(2, 16 / size));
       const std::int64_t items = random.between(13, 40);
       const Arrangement stored({columns, items, extent_for(random, elements, items * columns)});
       return {stored.permuted({2, 1, 0}).maybe_reversed(random, 0)};
     }},
    {"Stepped", "along the innermost",
     [](Random& random, std::int64_t elements, int) -> Arrangements {
       const std::int64_t step = random.pick({2, 2, 3, 4, 7, -1, -1, -2});
       const std::int64_t count = extent_for(random, elements, 1);
       return {Arrangement({count}).sliced(0, count, step)};
     }},
    {"SteppedOutput", "along the innermost",
     [](Random& random, std::int64_t elements, int) -> Arrangements {
       const Arrangement plain({extent_for(random, elements, 1)});
       return {plain, plain, plain.sliced(0, plain.shape[0], random.pick({2, 3, 4, -1}))};
     }},
};

// Narrow dtypes are moved, computed on their own lanes, widened and narrowed again, or change their size.
Case light_case(Random& random, DType dtype, const Arrangements& operands) {
  Case c;
  const auto input = [&](const Arrangement& view) {
    return c.input(random_array(random, dtype, view.shape, Values::kWithSpecial), {view.strides});
  };
  const Case::Id first = input(operands.first);
  const Case::Id second = input(operands.second);
  const char* spelling = dtype == DType::kBool
                             ? random.pick({"$0 ^ $1", "maximum($0, $1)"})
                             : random.pick({"$0 + $1", "$0 * $1", "maximum($0, $1)", "$0 < $1"});
  const bool copies = operands.second.shape == operands.first.shape && random.percent(20);
  Case::Id result = copies ? c.apply(operator_spelled("clone($0)"), dtype, {first})
                           : c.apply(operator_spelled(spelling), dtype, {first, second});
  if (!is_floating(dtype) && random.percent(20)) result = c.cast_to(result, DType::kF32);
  const DType stored = c.array(result).dtype;
  const int misalignment = random.percent(10) ? size_of(stored) / 2 : 0;
  c.output(result, stored, {operands.output.strides, misalignment});
  return c;
}

std::vector<Setting> generating(std::vector<Setting> settings) {
  std::erase_if(settings, [](const Setting& setting) { return setting.isa() == x86::Isa::kNone; });
  return settings;
}

std::vector<Setting> with_tiny_caches() {
  std::vector<Setting> settings = all_settings();
  std::erase_if(settings, [](const Setting& setting) { return setting.overrides.threads == 0; });
  return settings;
}

void expect_explained_as(const Case& c, const std::vector<Setting>& settings, const std::string& pattern) {
  for (const Setting& setting : settings) {
    const ScopedSetting scope(setting);
    const std::string text = explanation_of(c);
    EXPECT_THAT(text.substr(0, text.find("IR:")), testing::ContainsRegex(pattern))
        << setting.name << ": " << c.description();
  }
}

class Walks : public testing::TestWithParam<Walk> {};

TEST_P(Walks, InOneExactKernel) {
  for (int seed = 0; seed < case_count(20); ++seed) {
    Random random(seed);
    const DType dtype = kAllDTypes[seed % std::size(kAllDTypes)];
    const Case c =
        light_case(random, dtype, GetParam().arrange(random, random.between(1, 600), size_of(dtype)));
    ASSERT_TRUE(passes(c, generating(all_settings())));
    expect_explained_as(c, generating(instruction_sets()), GetParam().explained_as);
  }
}

TEST_P(Walks, DividedAmongThreadsAndPastTheCaches) {
  constexpr std::int64_t kBytes = 20'000;  // of an operand: two exceed the tiny caches
  for (int seed = 0; seed < case_count(10); ++seed) {
    Random random(seed + 100);
    const DType dtype = kAllDTypes[seed % std::size(kAllDTypes)];
    const Case c =
        light_case(random, dtype, GetParam().arrange(random, kBytes / size_of(dtype), size_of(dtype)));
    ASSERT_TRUE(passes(c, with_tiny_caches()));
    expect_explained_as(c, with_tiny_caches(),
                        "threads divide.*" + ("(" + std::string(GetParam().explained_as) + ")"));
  }
}

INSTANTIATE_TEST_SUITE_P(Layouts, Walks, testing::ValuesIn(kWalks), testing::PrintToStringParamName());

// An operand that ends at a guard page is aligned only if its size is a multiple of a line.
TEST(Layouts, StreamedOutputsOfAnyAlignment) {
  for (int seed = 0; seed < case_count(10); ++seed) {
    Random random(seed);
    const DType dtype = kAllDTypes[seed % std::size(kAllDTypes)];
    const std::int64_t rows = 300 / size_of(dtype) + random.between(32, 40);
    for (const Arrangements& operands : {Arrangements{Arrangement({rows * 67})},
                                         {Arrangement({rows * 22, 3}), Arrangement({3})},
                                         {Arrangement({64, rows}).permuted({1, 0})}}) {
      const Case c = light_case(random, dtype, operands);
      ASSERT_TRUE(passes(c, with_tiny_caches()));
      // Short rows of bools from wide numbers would take too large a block to fill whole lines.
      if (size_of(c.results().front().stored.dtype) >= size_of(dtype))
        expect_explained_as(c, with_tiny_caches(), "bypass the caches");
    }
  }
}

TEST(Layouts, ChainsOfNarrowIntegersKeepTheirLanes) {
  for (int seed = 0; seed < case_count(60); ++seed) {
    Random random(seed);
    const DType dtype = random.pick({DType::kU8, DType::kI8, DType::kI16, DType::kU16});
    const Shape shape{random.between(2, 200)};
    Case c;
    std::vector<Case::Id> terms;
    while (terms.size() < 3)
      terms.push_back(c.input(random_array(random, dtype, shape, Values::kWithSpecial)));
    for (int step = 0; step < 3; ++step) {
      std::vector<Case::Id> arguments{terms.back(), random.pick(terms)};
      const Operator& op =
          operator_spelled(random.pick({"$0 + $1", "$0 - $1", "$0 * $1", "$0 ^ $1", "maximum($0, $1)",
                                        "minimum($0, $1)", "where($0, $1, $2)"}));
      if (op.arity() == 3) {
        const Operator& comparison = operator_spelled(random.pick({"$0 < $1", "$0 >= $1"}));
        arguments = {c.apply(comparison, dtype, arguments), random.pick(terms), random.pick(terms)};
      } else if (op.spelling.starts_with("$0") && op.spelling != "$0 ^ $1" && random.percent(30)) {
        arguments[1] = random.percent(50) ? c.literal(random.between(0, 127))
                                          : c.run_time_scalar(random.between(0, 127));
      }
      terms.push_back(c.apply(op, dtype, arguments));
    }
    c.output(terms.back());
    ASSERT_TRUE(passes(c, generating(all_settings())));
    expect_explained_as(c, generating(instruction_sets()), "narrow elements to a vector");
  }
}

}  // namespace
}  // namespace shapejit::test
