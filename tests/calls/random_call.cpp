#include "calls/random_call.hpp"

#include <array>
#include <utility>

#include "calls/families/attention.hpp"
#include "calls/families/einsum.hpp"
#include "calls/families/elementwise.hpp"
#include "calls/families/graph.hpp"
#include "calls/families/indexing.hpp"
#include "calls/families/matmul.hpp"
#include "calls/families/rows.hpp"
#include "calls/families/windows.hpp"
#include "calls/table_steps.hpp"

namespace shapejit::test {
namespace {

// A family that is listed here reaches the end-to-end tests, the fuzzers and the soak test.
constexpr auto kFamilies = std::to_array<Family>({
    write_elementwise,
    write_matmul,
    write_rows,
    write_group_norm,
    write_attention,
    write_graph,
    write_einsum,
    write_convolution,
    write_pooling,
    write_indexing,
    write_indexed_graph,
});

}  // namespace

Case random_call(Random& random, Family family) {
  Draft draft(random);
  family(draft);
  return std::move(draft).finish();
}

Case random_call(Random& random) {
  Draft draft(random);
  if (random.percent(55)) random.pick(kFamilies)(draft);
  if (draft.kept.empty() || random.percent(40)) add_table_steps(draft);
  Case c = std::move(draft).finish();
  if (random.percent(20)) pack_some_inputs(random, c, 50);
  return c;
}

}  // namespace shapejit::test
