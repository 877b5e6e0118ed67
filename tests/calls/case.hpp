#pragma once

#include <shapejit/scalar.hpp>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "calls/buffer.hpp"
#include "calls/reference/array.hpp"
#include "calls/reference/reference.hpp"

namespace shapejit::test {

// One call, built step by step: its function's text, its operands, and what it must give.
//
// The reference works out the value of each step as it is added. An input or step that is "open" has only a
// dtype and a shape; interpreted() then supplies the case's values.
class Case {
 public:
  using Id = std::size_t;  // of a term

  // Whether the call is refused for an index. Which of several it names, and when, may depend on the layouts.
  enum class BadIndex : std::uint8_t { kNone, kPossible, kCertain };

  struct Term {
    std::string name;  // or a literal's text
    Array array;
    std::optional<Scalar> scalar;  // of a literal or a run-time scalar
    Layout layout;                 // of a tensor input
    std::string spelling;          // of a step, with $0, $1 ... for the arguments
    std::vector<Id> arguments;
    std::optional<int> packed_sum_dim;          // of a tensor input that is passed packed
    std::optional<std::int64_t> packed_groups;  // of one that is passed as packed filters instead
    bool is_open = false;
    bool keeps_values = false;  // even if the case is open
  };

  struct Result {
    Id term;
    Array stored;  // cast to the output's dtype
    Layout layout;
    std::optional<Id> over;  // the input whose memory it takes
  };

  Case() = default;
  // Of a function that is written already. Its inputs, and a step for each result, are still to be added.
  explicit Case(std::string text) : given_text_(std::move(text)) {}

  // Elements that the layout puts at one address all take the value of the last of them.
  Id input(const Array& array, const Layout& layout);
  Id input(const Array& array) { return input(array, {row_major_strides(array.shape)}); }
  Id open_input(DType dtype, const Shape& shape, const Layout& layout);
  // Gives a tensor input or a run-time scalar new values.
  void fill(Id input, const Array& array);
  void keep_values_of(Id input) { terms_[input].keeps_values = true; }
  void pack(Id input, int sum_dim) { terms_[input].packed_sum_dim = sum_dim; }
  void pack_filters(Id input, std::int64_t groups) { terms_[input].packed_groups = groups; }
  Id run_time_scalar(Scalar value);
  Id open_scalar(DType dtype);
  Id literal(Scalar value);

  Id apply(const Operator& op, DType dtype, const std::vector<Id>& arguments);
  Id cast_to(Id term, DType dtype);
  // A step whose value the caller works out.
  Id define(std::string_view spelling, const std::vector<Id>& arguments, Array value);
  Id define_open(std::string_view spelling, const std::vector<Id>& arguments, DType dtype,
                 const Shape& shape);
  // Takes back this term and all later ones.
  void forget_from(Id first);

  void output(Id term, DType dtype, const Layout& layout);
  void output(Id term) { output(term, array(term).dtype, {row_major_strides(array(term).shape)}); }
  // Makes the input's own memory the next output, if its shape, dtype and strides let it be.
  bool try_output_in_place(Id term, Id input);
  // Makes the next output row-major at the start of the input's memory, if it fits there.
  bool try_output_over(Id term, Id input);

  void expect(std::size_t result, Array stored) { results_[result].stored = std::move(stored); }
  void expect_refusal(std::string message) { refusal_ = std::move(message); }
  void expect_bad_index(BadIndex chance) { bad_index_ = chance; }

  // The same call with nothing packed or overlapping, in layouts that give each element an address of its
  // own.
  Case laid_out(const std::function<Layout(const Array&)>& layout_of) const;

  Id next_id() const { return terms_.size(); }
  const Term& term(Id id) const { return terms_[id]; }
  const Array& array(Id id) const { return terms_[id].array; }
  const std::vector<Id>& inputs() const { return inputs_; }
  const std::vector<Id>& steps() const { return steps_; }
  const std::vector<Result>& results() const { return results_; }
  // The message with which the call must be refused, if it must.
  const std::string& refusal() const { return refusal_; }
  BadIndex bad_index() const { return bad_index_; }
  bool is_open() const;
  bool has_overlap() const;

  // "t3 = x0 + x1" without the "t3 = ".
  std::string expression(Id step) const;
  std::string parameter(Id id) const { return term(id).name + (term(id).scalar ? ": Scalar" : ""); }
  std::string text() const;
  std::string text_giving(const std::vector<Id>& results) const;
  // The text and each operand's layout: enough to write the call again by hand.
  std::string description() const;

 private:
  Id add_term(Term term);
  bool try_output_on(Id term, Id input, const Layout& layout);

  std::vector<Term> terms_;
  std::vector<Id> inputs_;
  std::vector<Id> steps_;
  std::vector<Result> results_;
  std::string given_text_;
  std::string refusal_;
  BadIndex bad_index_ = BadIndex::kNone;
};

}  // namespace shapejit::test
