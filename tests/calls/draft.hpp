#pragma once

#include <functional>
#include <vector>

#include "calls/case.hpp"
#include "calls/random.hpp"

namespace shapejit::test {

Case::Id add_random_input(Random& random, Case& c, const Array& array);
void add_random_output(Random& random, Case& c, Case::Id term, DType dtype);

// A random call while it is being written. A family adds inputs and steps, and finish() adds the outputs.
struct Draft {
  using Id = Case::Id;

  explicit Draft(Random& source) : random(source) {}

  // In a random layout.
  Id input(const Array& array) { return add_random_input(random, c, array); }
  Id input(DType dtype, const Shape& shape, Values values = Values::kOrdinary) {
    return input(random_array(random, dtype, shape, values));
  }
  // As a literal, or as a run-time scalar.
  Id number(Scalar value) { return random.percent(50) ? c.literal(value) : c.run_time_scalar(value); }

  // Offers a tensor to later steps, and as a result. The last one that is kept is always a result.
  Id keep(Id tensor) { return kept.emplace_back(tensor); }
  // Mostly the latest, so that few steps are dead.
  Id recent();
  // Mostly a kept tensor whose shape suits, and otherwise a new input like `x` of that shape.
  Id partner(Id x, const Shape& otherwise, const std::function<bool(const Shape&)>& suits,
             Values values = Values::kOrdinary);

  // Sometimes makes the term an output in the memory of an input.
  bool try_overlap(Id term);
  // In a random layout or in place of an input, and perhaps in another dtype.
  void add_output(Id term);
  Case finish() &&;

  Random& random;
  Case c;
  std::vector<Id> kept;
};

// Passes each input of two or more dimensions packed, with this chance.
void pack_some_inputs(Random& random, Case& c, int percent);

}  // namespace shapejit::test
