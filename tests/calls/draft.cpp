#include "calls/draft.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "calls/reference/formats.hpp"

namespace shapejit::test {

Case::Id add_random_input(Random& random, Case& c, const Array& array) {
  return c.input(array, random_layout(random, array.dtype, array.shape, Role::kInput));
}

void add_random_output(Random& random, Case& c, Case::Id term, DType dtype) {
  c.output(term, dtype, random_layout(random, dtype, c.array(term).shape, Role::kOutput));
}

Case::Id Draft::recent() { return random.percent(35) ? random.pick(kept) : kept.back(); }

Case::Id Draft::partner(Id x, const Shape& otherwise, const std::function<bool(const Shape&)>& suits,
                        Values values) {
  std::vector<Id> suitable;
  std::ranges::copy_if(kept, std::back_inserter(suitable),
                       [&](Id term) { return suits(c.array(term).shape); });
  return suitable.empty() || random.percent(20) ? input(c.array(x).dtype, otherwise, values)
                                                : random.pick(suitable);
}

bool Draft::try_overlap(Id term) {
  if (random.percent(25)) {
    const std::size_t first = random.below(c.inputs().size());
    for (std::size_t i = 0; i < c.inputs().size(); ++i) {
      if (c.try_output_in_place(term, c.inputs()[(first + i) % c.inputs().size()])) return true;
    }
  }
  return random.percent(10) && c.try_output_over(term, random.pick(c.inputs()));
}

void Draft::add_output(Id term) {
  if (try_overlap(term)) return;
  if (random.percent(15)) term = c.cast_to(term, random.pick(kAllDTypes));
  DType dtype = c.array(term).dtype;
  const DType other = random.pick(kAllDTypes);
  const bool castable = is_floating(other) || (!is_floating(dtype) && other != DType::kBool);
  if (castable && dtype == compute_type(dtype) && random.percent(15)) dtype = other;
  add_random_output(random, c, term, dtype);
}

Case Draft::finish() && {
  constexpr std::size_t kMostResults = 8;
  add_output(kept.back());
  while (c.results().size() < kMostResults && random.percent(30)) add_output(random.pick(kept));
  return std::move(c);
}

void pack_some_inputs(Random& random, Case& c, int percent) {
  for (const Case::Id id : c.inputs()) {
    const Shape& shape = c.array(id).shape;
    if (shape.size() < 2 || !random.percent(percent)) continue;
    const bool could_be_filters = shape.size() >= 3 && shape.size() <= 5 && shape[0] > 0;
    if (could_be_filters && random.percent(20)) {
      c.pack_filters(id, 1);
    } else {
      c.pack(id, random.pick({-2, -1}));
    }
  }
}

}  // namespace shapejit::test
