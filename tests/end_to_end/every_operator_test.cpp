// The reference knows a few operators. All the others are held to their own results: the same bits in every
// layout and with any registers, and close to the interpreter's. tests/accuracy judges the values themselves.
#include <gtest/gtest.h>
#include <shapejit/function.hpp>

#include <cmath>
#include <optional>

#include "calls/draft.hpp"
#include "calls/reference/formats.hpp"
#include "end_to_end/check.hpp"
#include "ops/operator.hpp"

namespace shapejit::test {
namespace {

// One operator on random inputs, with its optional parameters left out.
class OperatorCall {
 public:
  OperatorCall(Random& random, const ops::Schema& schema, DType dtype) : spelling_(schema.name) {
    const Shape shape{random.between(1, 9), random.between(1, 40)};
    std::string arguments;
    for (const ops::Parameter& parameter : schema.parameters) {
      if (parameter.default_value) continue;
      arguments += (arguments.empty() ? "" : ", ") + std::string(parameter.name) + "=";
      if (parameter.type != ops::ParameterType::kTensor) {
        arguments += parameter.type == ops::ParameterType::kString ? "'floor'" : "3";
        continue;
      }
      const bool is_mask = parameter.name == "condition" || parameter.name == "mask";
      arguments += "$" + std::to_string(inputs_.size());
      inputs_.push_back(random_array(random, is_mask ? DType::kBool : dtype, shape, Values::kWithSpecial));
    }
    spelling_ += "(" + arguments + ")";
    result_ = {dtype, shape, {}};
  }

  // Whether the operator takes these dtypes. If so, it notes the result's.
  bool infer() {
    std::vector<View> views;
    for (const Array& x : inputs_) views.emplace_back(nullptr, x.dtype, Dims(x.shape));
    try {
      const Function function = Function::parse(dense().text());
      result_.dtype = function.infer(std::vector<Input>(views.begin(), views.end())).front().dtype();
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  Array dense_result(const Setting& setting) const {
    const ScopedSetting scope(setting);
    return outputs_of(dense()).front();
  }

  Case in_random_layouts(Random& random, const Array& expected) const {
    return make_case(expected,
                     [&](const Array& x) { return random_layout(random, x.dtype, x.shape, Role::kOutput); });
  }

 private:
  Case dense() const {
    return make_case(result_, [](const Array& x) { return Layout{row_major_strides(x.shape)}; });
  }

  template <class LayoutOf>
  Case make_case(const Array& result, const LayoutOf& layout_of) const {
    Case c;
    std::vector<Case::Id> arguments;
    for (const Array& x : inputs_) arguments.push_back(c.input(x, layout_of(x)));
    c.output(c.define(spelling_, arguments, result), result.dtype, layout_of(result));
    return c;
  }

  std::string spelling_;
  std::vector<Array> inputs_;
  Array result_;
};

// Wide enough for two math functions that each hold their bound, and for the formulas that cancel.
Array give_or_take(Array array) {
  if (!is_floating(array.dtype)) return array;
  const Real ulps = array.dtype == compute_type(array.dtype) ? 32 : 1;
  for (Number& x : array.elements) {
    if (std::isfinite(x.value))
      x.error = ulps * float_format(array.dtype).epsilon() * (1 + std::fabs(x.value));
  }
  return array;
}

TEST(EveryOperator, GivesTheSameBitsInAnyLayoutAndAgreesWithTheInterpreter) {
  const std::vector<Setting> settings = all_settings();
  Random random(1);
  int checked = 0;
  for (const ops::Operator& op : ops::all_operators()) {
    if (op.pointwise() == nullptr) continue;
    for (int round = 0; round < case_count(5); ++round) {
      const DType dtype = round < 2 ? kAllDTypes[8 + round] : random.pick(kAllDTypes);
      OperatorCall call(random, op.schema, dtype);
      if (!call.infer()) continue;
      ++checked;
      const Array interpreted = give_or_take(call.dense_result(settings.front()));
      for (const Setting& plain : instruction_sets()) {
        const Array dense = call.dense_result(plain);
        const Case c = call.in_random_layouts(random, dense);
        EXPECT_TRUE(matches(dense, interpreted)) << plain.name << ": " << c.description();
        std::vector<Setting> alike = settings;
        std::erase_if(alike, [&](const Setting& setting) { return setting.isa() != plain.isa(); });
        EXPECT_TRUE(passes(c, {random.pick(alike)}));
      }
    }
  }
  EXPECT_GT(checked, case_count(5) * 125);
}

}  // namespace
}  // namespace shapejit::test
