#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "calls/draft.hpp"
#include "calls/reference/reference_rows.hpp"

namespace shapejit::test {

struct RowOperator {
  enum class Form : std::uint8_t {
    kFolds,
    kFoldsOneOrAll,  // of the dimensions
    kFoldsOne,
    kAlongDim,
    kOverTrailing,
  };

  std::string name;
  RowRule rule;
  Form form = Form::kFolds;
  bool takes_integers = false;
  bool tests = false;  // so it reads f16 and bf16 rounded
  std::string spelling = name + "($0, $dims)";

  bool folds() const { return form != Form::kAlongDim && form != Form::kOverTrailing; }
};

const std::vector<RowOperator>& row_operators();
const RowOperator& row_operator(std::string_view name);
RowOperator norm_operator(double order);
Case::Id apply_to_rows(Case& c, const RowOperator& op, Case::Id x, const Shape& dims, bool keepdim = false);

// One operator over random dimensions, perhaps after a sum, whose result may be wanted too.
Case random_rows(Random& random, const RowOperator& op, DType dtype, const Shape& shape);
void write_rows(Draft& draft);
void write_group_norm(Draft& draft);

}  // namespace shapejit::test
