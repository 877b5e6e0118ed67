#pragma once

#include <shapejit/view.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "calls/random.hpp"

namespace shapejit::test {

// A function, with a letter for each size of each of its inputs.
struct SeriesForm {
  std::string text;
  std::vector<std::string> shapes;
  bool takes_integers = false;
};

// The inputs of calls in which one or two sizes keep changing, down to 1 and 0. Each input keeps its kind of
// layout: permuted, and perhaps a part of something larger, stepped, reversed or broadcast.
std::vector<std::vector<View>> random_series(Random& random, const SeriesForm& form);

// Random numbers, at the start of which any input of a series fits.
const void* series_numbers(DType dtype);

std::string describe(const std::vector<View>& inputs);

}  // namespace shapejit::test
