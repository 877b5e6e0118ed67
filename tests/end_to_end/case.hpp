#pragma once

#include <shapejit/scalar.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "end_to_end/array.hpp"
#include "end_to_end/buffer.hpp"
#include "end_to_end/reference.hpp"

namespace shapejit::test {

// One call, built step by step: its function's text, its operands, and what the reference says it gives.
class Case {
 public:
  using Id = std::size_t;  // of a term

  struct Term {
    std::string name;  // or a literal's text
    Array array;
    std::optional<Scalar> scalar;  // of a literal or a run-time scalar
    Layout layout;                 // of a tensor input
    std::string spelling;          // of a step, with $0, $1 ... for the arguments
    std::vector<Id> arguments;
    std::optional<int> packed_sum_dim;  // of a tensor input that is passed packed
  };

  struct Result {
    Id term;
    Array stored;  // cast to the output's dtype
    Layout layout;
    std::optional<Id> in_place_of;
  };

  // Elements that the layout puts at one address all take the value of the last of them.
  Id input(const Array& array, const Layout& layout);
  Id input(const Array& array) { return input(array, {row_major_strides(array.shape)}); }
  void pack(Id input, int sum_dim) { terms_[input].packed_sum_dim = sum_dim; }
  Id run_time_scalar(Scalar value);
  Id literal(Scalar value);

  Id apply(const Operator& op, DType dtype, const std::vector<Id>& arguments);
  Id cast_to(Id term, DType dtype);
  // A step whose value the caller works out.
  Id define(std::string_view spelling, const std::vector<Id>& arguments, Array value);

  void output(Id term, DType dtype, const Layout& layout);
  void output(Id term) { output(term, array(term).dtype, {row_major_strides(array(term).shape)}); }
  // Makes the input's own memory the next output, if its shape, dtype and strides let it be.
  bool try_output_in_place(Id term, Id input);

  const Term& term(Id id) const { return terms_[id]; }
  const Array& array(Id id) const { return terms_[id].array; }
  const std::vector<Id>& inputs() const { return inputs_; }
  const std::vector<Id>& steps() const { return steps_; }
  const std::vector<Result>& results() const { return results_; }

  // "t3 = x0 + x1" without the "t3 = ".
  std::string expression(Id step) const;
  std::string parameter(Id id) const { return term(id).name + (term(id).scalar ? ": Scalar" : ""); }
  std::string text() const;
  // The text and each operand's layout: enough to write the call again by hand.
  std::string description() const;

 private:
  Id add_term(Term term);

  std::vector<Term> terms_;
  std::vector<Id> inputs_;
  std::vector<Id> steps_;
  std::vector<Result> results_;
};

}  // namespace shapejit::test
