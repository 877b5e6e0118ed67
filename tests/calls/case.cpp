#include "calls/case.hpp"

#include <algorithm>
#include <utility>

namespace shapejit::test {
namespace {

Array array_holding(Scalar value) { return {value.dtype(), {}, {{value.to<Real>()}}}; }

Scalar scalar_in(const Array& array) {
  const Real value = array.elements.front().value;
  if (array.dtype == DType::kBool) return value != 0;
  if (array.dtype == DType::kU64) return static_cast<std::uint64_t>(value);
  return array.dtype == DType::kI64 ? Scalar(static_cast<std::int64_t>(value)) : Scalar(value);
}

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
  const Id id = open_input(array.dtype, array.shape, layout);
  fill(id, array);
  return id;
}

Case::Id Case::open_input(DType dtype, const Shape& shape, const Layout& layout) {
  const std::string name = "x" + std::to_string(inputs_.size());
  return inputs_.emplace_back(
      add_term({.name = name, .array = {dtype, shape}, .layout = layout, .is_open = true}));
}

void Case::fill(Id input, const Array& array) {
  Term& term = terms_[input];
  Buffer buffer(array.dtype, array.shape, term.layout);
  buffer.write(array);
  term.array = buffer.read();
  term.is_open = false;
  if (term.scalar) term.scalar = scalar_in(array);
}

Case::Id Case::run_time_scalar(Scalar value) {
  const std::string name = "s" + std::to_string(inputs_.size());
  return inputs_.emplace_back(add_term({.name = name, .array = array_holding(value), .scalar = value}));
}

Case::Id Case::open_scalar(DType dtype) {
  const Id id = run_time_scalar(scalar_in(filled(dtype, {}, 0)));
  terms_[id].is_open = true;
  return id;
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

Case::Id Case::define_open(std::string_view spelling, const std::vector<Id>& arguments, DType dtype,
                           const Shape& shape) {
  const Id id = define(spelling, arguments, {dtype, shape});
  terms_[id].is_open = true;
  return id;
}

void Case::forget_from(Id first) {
  terms_.resize(first);
  for (std::vector<Id>* ids : {&inputs_, &steps_}) std::erase_if(*ids, [&](Id id) { return id >= first; });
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
  return !target.scalar && target.array.shape == array(term).shape &&
         target.array.dtype == array(term).dtype && std::ranges::count(target.layout.strides, 0) == 0 &&
         try_output_on(term, input, target.layout);
}

bool Case::try_output_over(Id term, Id input) {
  const Layout dense{row_major_strides(array(term).shape)};
  return span_bytes(array(term).dtype, array(term).shape, dense) <=
             span_bytes(array(input).dtype, array(input).shape, terms_[input].layout) &&
         try_output_on(term, input, dense);
}

bool Case::try_output_on(Id term, Id input, const Layout& layout) {
  if (std::ranges::count(results_, input, &Result::over) != 0) return false;
  output(term, array(term).dtype, layout);
  results_.back().over = input;
  return true;
}

Case Case::laid_out(const std::function<Layout(const Array&)>& layout_of) const {
  Case c = *this;
  for (const Id id : inputs_) {
    c.terms_[id].layout = layout_of(array(id));
    c.terms_[id].packed_sum_dim.reset();
    c.terms_[id].packed_groups.reset();
  }
  for (Result& result : c.results_) {
    result.layout = layout_of(result.stored);
    result.over.reset();
  }
  return c;
}

bool Case::is_open() const { return std::ranges::any_of(terms_, &Term::is_open); }

bool Case::has_overlap() const {
  return std::ranges::any_of(results_, [](const Result& result) { return result.over.has_value(); });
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
  std::vector<Id> terms;
  for (const Result& result : results_) terms.push_back(result.term);
  return text_giving(terms);
}

std::string Case::text_giving(const std::vector<Id>& results) const {
  if (!given_text_.empty()) return given_text_;
  std::string text = "(";
  for (const Id id : inputs_) text += (id == inputs_.front() ? "" : ", ") + parameter(id);
  text += ") -> ";
  for (const Id id : steps_) text += term(id).name + " = " + expression(id) + "; ";
  for (std::size_t i = 0; i < results.size(); ++i) text += (i == 0 ? "" : ", ") + term(results[i]).name;
  return text;
}

std::string Case::description() const {
  std::string lines = text() + "\n";
  for (const Id id : inputs_) {
    const Term& input = term(id);
    lines += "  " + input.name + ": ";
    lines += (input.scalar ? spell(*input.scalar) : describe_operand(input.array, input.layout));
    if (input.packed_groups) {
      lines += ", packed as filters for " + std::to_string(*input.packed_groups) + " groups";
    } else if (input.packed_sum_dim) {
      lines += ", packed along " + std::to_string(*input.packed_sum_dim);
    }
    lines += "\n";
  }
  for (const Result& result : results_) {
    lines += "  out: " + describe_operand(result.stored, result.layout);
    lines += result.over ? ", over " + term(*result.over).name + "\n" : "\n";
  }
  return lines;
}

}  // namespace shapejit::test
