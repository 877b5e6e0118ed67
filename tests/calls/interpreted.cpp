#include "calls/interpreted.hpp"

#include <shapejit/options.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

#include "calls/likeness.hpp"
#include "calls/placed.hpp"
#include "runtime/options.hpp"

namespace shapejit::test {
namespace {

// `computed` is the result's dtype before it is stored.
Array with_allowance(Array stored, DType computed, Likeness likeness, bool has_sums) {
  const Real tolerance = std::min(size_of(computed), size_of(stored.dtype)) <= 2 ? 0x1p-5L : 0x1p-12L;
  for (Number& x : stored.elements) {
    if (likeness == Likeness::kUnknown) x.error = HUGE_VALL;
    if (likeness == Likeness::kUnknown || !is_floating(computed) || !std::isfinite(x.value)) continue;
    if (has_sums) x.error = std::numeric_limits<Real>::min();  // a zero may have either sign
    if (likeness == Likeness::kClose) x.error = tolerance * std::max(std::fabs(x.value), 1.0L);
  }
  return stored;
}

void expect_what_it_gives(Case& c, Likenesses likenesses) {
  const Case dense = c.laid_out([](const Array& x) { return Layout{row_major_strides(x.shape)}; });
  const PlacedCase placed(dense);
  c.expect_bad_index(likenesses.has_unsure_indices ? Case::BadIndex::kPossible : Case::BadIndex::kNone);
  try {
    placed.run(Route::kCall);
  } catch (const IndexError&) {
    if (!likenesses.has_unsure_indices) return c.expect_bad_index(Case::BadIndex::kCertain);
    std::ranges::fill(likenesses.of_results, Likeness::kUnknown);
  } catch (const Error& error) {
    // Only the value of a run-time scalar may be the reason, and specializing does not read that.
    if (std::ranges::none_of(c.inputs(), [&](Case::Id id) { return c.term(id).scalar.has_value(); }))
      throw std::logic_error("it was inferred, but then refused: " + c.description() + error.what());
    placed.explain();
    return c.expect_refusal(error.what());
  }
  for (std::size_t i = 0; i < c.results().size(); ++i) {
    const DType computed = c.array(c.results()[i].term).dtype;
    c.expect(
        i, with_allowance(placed.output(i).read(), computed, likenesses.of_results[i], likenesses.has_sums));
  }
}

}  // namespace

Case interpreted(Case c, x86::Target target, Random& random) {
  if (!c.is_open()) return c;
  const Likenesses likenesses(c, target);
  const Values values = likenesses.has_sums ? Values::kSmallWhole : Values::kAnyBits;
  for (const Case::Id id : c.inputs()) {
    if (!c.term(id).keeps_values)
      c.fill(id, random_array(random, c.array(id).dtype, c.array(id).shape, values));
  }

  // Math functions are built differently for AVX-512, so there the interpreter runs that target's programs.
  const plan::Machine machine{.target = {target.avx512() ? x86::Isa::kAvx512 : x86::Isa::kNone}};
  runtime::set_overrides({.machine = machine, .threads = 1, .interpret = true});
  clear_cache();
  expect_what_it_gives(c, likenesses);
  clear_cache();
  runtime::set_overrides({});
  return c;
}

}  // namespace shapejit::test
