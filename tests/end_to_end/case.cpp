#include "end_to_end/case.hpp"

#include <utility>

namespace shapejit::test {
namespace {

Array array_holding(Scalar value) { return {value.dtype(), {}, {{value.to<Real>()}}}; }

std::string spell(Scalar value) {
  const std::string digits = describe(value.to<Real>());
  const bool looks_whole = digits.find_first_of(".en") == std::string::npos;
  return value.dtype() == DType::kF64 && looks_whole ? digits + ".0" : digits;
}

std::string describe_operand(const Array& array, const Layout& layout) {
  std::string text = std::string(name_of(array.dtype)) + describe(array.shape);
  if (layout.strides != row_major_strides(array.shape)) text += " strides " + describe(layout.strides);
  if (layout.misalignment != 0) text += " misaligned by " + std::to_string(layout.misalignment);
  return text;
}

}  // namespace

Case::Id Case::add_term(Term term) {
  terms_.push_back(std::move(term));
  return terms_.size() - 1;
}

Case::Id Case::input(const Array& array, const Layout& layout) {
  Buffer buffer(array.dtype, array.shape, layout);
  buffer.write(array);
  const std::string name = "x" + std::to_string(inputs_.size());
  return inputs_.emplace_back(add_term({.name = name, .array = buffer.read(), .layout = layout}));
}

Case::Id Case::run_time_scalar(Scalar value) {
  const std::string name = "s" + std::to_string(inputs_.size());
  return inputs_.emplace_back(add_term({.name = name, .array = array_holding(value), .scalar = value}));
}

Case::Id Case::literal(Scalar value) {
  return add_term({.name = spell(value), .array = array_holding(value), .scalar = value});
}

Case::Id Case::define(std::string_view spelling, const std::vector<Id>& arguments, Array value) {
  return steps_.emplace_back(add_term({.name = "t" + std::to_string(steps_.size()),
                                       .array = std::move(value),
                                       .spelling = std::string(spelling),
                                       .arguments = arguments}));
}

Case::Id Case::apply(const Operator& op, DType dtype, const std::vector<Id>& arguments) {
  std::vector<const Array*> arrays;
  for (const Id id : arguments) arrays.push_back(&array(id));
  return define(op.spelling, arguments, evaluate(op, dtype, arrays));
}

Case::Id Case::cast_to(Id term, DType dtype) {
  return define("to($0, " + std::string(name_of(dtype)) + ")", {term}, cast(array(term), dtype));
}

void Case::output(Id term, DType dtype, const Layout& layout) {
  results_.push_back({term, cast(array(term), dtype), layout, std::nullopt});
}

bool Case::try_output_in_place(Id term, Id input) {
  const Term& target = terms_[input];
  if (target.scalar || target.array.shape != array(term).shape || target.array.dtype != array(term).dtype) {
    return false;
  }
  for (const std::int64_t stride : target.layout.strides) {
    if (stride == 0) return false;
  }
  for (const Result& result : results_) {
    if (result.in_place_of == input) return false;
  }
  output(term, target.array.dtype, target.layout);
  results_.back().in_place_of = input;
  return true;
}

std::string Case::expression(Id step) const {
  const std::string& spelling = term(step).spelling;
  std::string text;
  for (std::size_t i = 0; i < spelling.size(); ++i) {
    text +=
        spelling[i] == '$' ? term(term(step).arguments.at(spelling[++i] - '0')).name : spelling.substr(i, 1);
  }
  return text;
}

std::string Case::text() const {
  std::string text = "(";
  for (const Id id : inputs_) text += (id == inputs_.front() ? "" : ", ") + parameter(id);
  text += ") -> ";
  for (const Id id : steps_) text += term(id).name + " = " + expression(id) + "; ";
  for (std::size_t i = 0; i < results_.size(); ++i)
    text += (i == 0 ? "" : ", ") + term(results_[i].term).name;
  return text;
}

std::string Case::description() const {
  std::string lines = text() + "\n";
  for (const Id id : inputs_) {
    const Term& input = term(id);
    lines += "  " + input.name + ": ";
    lines += (input.scalar ? spell(*input.scalar) : describe_operand(input.array, input.layout));
    lines += input.packed_sum_dim ? ", packed along " + std::to_string(*input.packed_sum_dim) + "\n" : "\n";
  }
  for (const Result& result : results_) {
    lines += "  out: " + describe_operand(result.stored, result.layout);
    lines += result.in_place_of ? ", in place of " + term(*result.in_place_of).name + "\n" : "\n";
  }
  return lines;
}

}  // namespace shapejit::test
