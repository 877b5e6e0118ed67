#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "calls/case.hpp"
#include "end_to_end/setting.hpp"

namespace shapejit::test {

// Whether each element is one that the reference admits. A failure shows the first few that are not.
testing::AssertionResult matches(const Array& actual, const Array& expected);

// Runs the case under each setting: by Function::call with each operand ending at a guard page, and by a
// Kernel with each starting at one. The results must have the reference's shapes, dtypes and values, and no
// other byte may change. A failure, even a crash, prints the case.
testing::AssertionResult passes(const Case& c, const std::vector<Setting>& settings = all_settings());
// The same for a function of these inputs, whose result is given.
testing::AssertionResult gives(std::string_view spelling, const std::vector<Array>& inputs,
                               const Array& result);

// The results must have the reference's values on one thread, and the same bits on more.
void expect_same_bits_on_any_thread_count(const Case& c);
// The results must have the reference's values from an exact plan, and the same bits from a general one.
void expect_general_bits_to_be_exact_bits(const Case& c);

// The case's outputs, under the setting in force.
std::vector<Array> outputs_of(const Case& c);
// The same from one call for each operator, with the intermediate results allocated by the library.
std::vector<Array> unfused_outputs_of(const Case& c);
// What the case's Kernel says of itself, under the setting in force.
std::string explanation_of(const Case& c);

}  // namespace shapejit::test
