#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "calls/draft.hpp"
#include "calls/reference/reference_rows.hpp"

namespace shapejit::test {

struct RowOperator {
  enum class Form : std::uint8_t { kFolds, kAlongDim, kOverTrailing };

  std::string name;
  RowRule rule;
  Form form = Form::kFolds;
  bool takes_integers = false;
};

const std::vector<RowOperator>& row_operators();
const RowOperator& row_operator(std::string_view name);
Case::Id apply_to_rows(Case& c, const RowOperator& op, Case::Id x, const Shape& dims, bool keepdim = false);

// One operator over random dimensions, perhaps after a sum, whose result may be wanted too.
Case random_rows(Random& random, const RowOperator& op, DType dtype, const Shape& shape);
void write_rows(Draft& draft);

}  // namespace shapejit::test
