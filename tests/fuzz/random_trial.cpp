#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "fuzz/trial.hpp"
#include "ops/operator.hpp"
#include "runtime/safety/footprint.hpp"

namespace shapejit::fuzz {
namespace {

constexpr int kMostSteps = 6;
constexpr int kTriesForAStep = 6;

// Grows a function one statement at a time, and drops the statements that the library refuses.
class TrialWriter {
 public:
  explicit TrialWriter(Choices& choices) : choices_(choices) {
    dtype_ = choices.one_in(2) ? any_dtype() : DType::kF32;
    for (std::int64_t& extent : extents_) extent = any_extent();
    add_input({dtype_, fresh_shape()});
    for (auto steps = choices.between(1, kMostSteps); steps > 0; --steps) {
      const std::string_view kind = choices.pick(ops::kKinds);
      for (int tries = 0; tries < kTriesForAStep && !add_step(kind); ++tries) {
      }
    }
  }

  Trial finish() {
    std::string results = draft_.values.back().name;
    while (choices_.one_in(4) && results.size() < 12) results += ", " + choices_.pick(draft_.values).name;
    return trial_for(results);
  }

 private:
  struct Value {
    std::string name;
    Form form;
  };

  struct Draft {
    std::string parameters;
    std::string statements;
    std::vector<Form> inputs;
    std::vector<Value> values;
  };

  Trial trial_for(const std::string& results) const {
    return {"(" + draft_.parameters + ") -> " + draft_.statements + results, draft_.inputs};
  }

  DType any_dtype() { return static_cast<DType>(choices_.below(static_cast<std::size_t>(DType::kF64) + 1)); }

  std::int64_t any_extent() {
    if (choices_.one_in(40)) return 0;
    if (choices_.one_in(4)) return choices_.pick({8, 16, 32, 48, 64, 128, 256, 1024});
    return choices_.between(1, choices_.pick({4, 9, 20, 70, 250}));
  }

  // From the trial's few extents, so that operands often fit each other.
  Dims fresh_shape() {
    Dims shape;
    for (int rank = choices_.pick({2, 2, 2, 3, 3, 1, 1, 4, 4, 5, 0}); rank > 0; --rank)
      shape.push_back(choices_.one_in(8) ? 1 : choices_.pick(extents_));
    for (std::size_t dim = 0; Form{dtype_, shape}.elements() > kMostElements; ++dim)
      shape[dim % shape.size()] = (shape[dim % shape.size()] + 7) / 8;
    return shape;
  }

  // One that broadcasts with `other`, or that `other` can be multiplied by.
  Dims related_shape(const Dims& other) {
    Dims shape;
    const std::size_t first = choices_.one_in(3) ? choices_.below(other.size() + 1) : 0;
    for (std::size_t dim = first; dim < other.size(); ++dim)
      shape.push_back(choices_.one_in(8) ? 1 : other[dim]);
    if (shape.size() >= 2 && choices_.one_in(2)) {
      shape[shape.size() - 2] = other[other.size() - 1];
      shape[shape.size() - 1] = choices_.pick(extents_);
    }
    return Form{dtype_, shape}.elements() > kMostElements ? other : shape;
  }

  std::string add_input(const Form& form, bool is_scalar = false) {
    std::string name = "x" + std::to_string(draft_.inputs.size());
    draft_.parameters += (draft_.inputs.empty() ? "" : ", ") + name + (is_scalar ? ": Scalar" : "");
    draft_.inputs.push_back(form);
    if (!is_scalar) draft_.values.push_back({name, form});
    return name;
  }

  std::string tensor_argument() {
    if (!subject_ || choices_.one_in(3)) {
      const Value value =
          !subject_ && !choices_.one_in(3) ? draft_.values.back() : choices_.pick(draft_.values);
      subject_ = value.form;
      return value.name;
    }
    subject_ = Form{choices_.one_in(6) ? any_dtype() : subject_->dtype,
                    choices_.one_in(8) ? fresh_shape() : related_shape(subject_->shape)};
    return add_input(*subject_);
  }

  // They differ in no extent, or in one.
  std::string tensor_list_argument() {
    std::string list = "[" + tensor_argument();
    Form form = *subject_;
    for (auto more = choices_.between(0, 3); more > 0; --more) {
      if (!form.shape.empty() && choices_.one_in(2))
        form.shape[choices_.one_in(2) ? 0 : form.shape.size() - 1] = choices_.between(0, 9);
      const bool is_new = form.elements() <= kMostElements && !choices_.one_in(4);
      list += ", " + (is_new ? add_input(form) : tensor_argument());
    }
    return list + "]";
  }

  // Some of the subject's dimensions.
  Dims dimensions_argument() {
    Dims dims;
    for (std::int64_t dim = 0; dim < std::ssize(subject_->shape); ++dim) {
      if (choices_.one_in(2)) dims.push_back(dim);
    }
    return dims;
  }

  std::string number_argument() {
    if (choices_.one_in(4))
      return add_input({choices_.pick({DType::kF64, DType::kI64, DType::kBool}), {}}, true);
    return choices_.pick({"2", "0.5", "1", "0", "-1", "3", "-2.5", "1e-5", "True", "-0.0", "127", "64",
                          "1e30", "inf", "nan", "9223372036854775807"});
  }

  std::int64_t integer_argument() {
    if (choices_.one_in(30)) return choices_.pick<std::int64_t>({INT64_MAX, -INT64_MAX, 1LL << 32});
    return choices_.one_in(4) ? choices_.pick(extents_) : choices_.pick({-1, 0, 1, -2, 2, 3, -3});
  }

  // Some dimensions, an order of all of them, or a shape.
  Dims list_argument() {
    Dims list = subject_ ? subject_->shape : Dims{};
    const std::size_t style = choices_.below(7);
    if (style == 0 || list.empty()) return choices_.one_in(2) ? Dims{integer_argument()} : Dims{0, -1};
    if (style == 1) return {list[list.size() - 1]};
    if (style == 5) return {choices_.pick(list), -1};
    if (style == 6) return {-1, choices_.between(1, 4), choices_.pick(list)};
    if (style == 2) std::iota(list.begin(), list.end(), 0);
    if (style == 3) std::ranges::replace(list, 1, choices_.pick(extents_));
    if (style == 4) list[choices_.below(list.size())] = -1;
    if (style != 3) std::swap(list[choices_.below(list.size())], list[0]);
    return list;
  }

  std::string argument(ops::ParameterType type) {
    using enum ops::ParameterType;
    switch (type) {
      case kTensor:
        return tensor_argument();
      case kScalar:
      case kFloat:
        return number_argument();
      case kInt:
        return std::to_string(integer_argument());
      case kBool:
        return choices_.pick({"False", "True"});
      case kString:
        return choices_.pick({"'none'", "'tanh'", "'floor'", "'trunc'"});
      case kIntList:
        return runtime::list_text(list_argument());
      case kDimList:
        return choices_.one_in(3) ? std::to_string(integer_argument())
                                  : runtime::list_text(dimensions_argument());
      case kTensorList:
        return tensor_list_argument();
      case kDType:
        return std::string(name_of(any_dtype()));
      default:
        return "None";
    }
  }

  // Its operands must agree in too many ways to do so by chance.
  std::string attention_call() {
    const std::int64_t groups = choices_.between(1, 2);
    const std::int64_t heads = groups * choices_.pick({1, 1, 2, 3});
    const auto extent = [&] { return std::min<std::int64_t>(choices_.pick(extents_), 56); };
    const std::int64_t queries = choices_.one_in(3) ? 1 : extent();
    const std::int64_t keys = choices_.one_in(2) ? choices_.between(1, 170) : extent();
    const std::int64_t depth = extent();
    const DType dtype = is_floating(dtype_) ? dtype_ : DType::kF32;
    std::string call = "scaled_dot_product_attention(" + add_input({dtype, {heads, queries, depth}});
    call += ", " + add_input({dtype, {groups, keys, depth}});
    call += ", " + add_input({dtype, {groups, keys, extent()}});
    if (choices_.one_in(3)) {
      const DType mask = choices_.pick({DType::kBool, dtype});
      call += ", " + add_input({mask, {choices_.one_in(3) ? 1 : queries, keys}});
    } else if (choices_.one_in(2)) {
      call += ", is_causal=True";
    }
    return call + (choices_.one_in(3) ? ", scale=0.25" : "") + (heads != groups ? ", enable_gqa=True)" : ")");
  }

  std::string call_of_kind(std::string_view kind) {
    if (kind == "Matmul" && choices_.one_in(8)) return attention_call();
    std::vector<const ops::Schema*> schemas;
    for (const ops::Operator& op : ops::all_operators()) {
      if (op.kind == kind) schemas.push_back(&op.schema);
    }
    const ops::Schema& schema = *choices_.pick(schemas);

    subject_.reset();
    std::string arguments;
    for (const ops::Parameter& parameter : schema.parameters) {
      if (parameter.default_value && !choices_.one_in(3)) continue;
      arguments += (arguments.empty() ? "" : ", ") + std::string(parameter.name) + "=";
      arguments += parameter.takes_none && choices_.one_in(5) ? "None" : argument(parameter.type);
    }
    return std::string(schema.name) + "(" + arguments + ")";
  }

  bool add_step(std::string_view kind) {
    Draft before = draft_;
    const std::string name = "y" + std::to_string(draft_.values.size());
    draft_.statements += name + " = " + call_of_kind(kind) + "; ";

    const auto results = results_of(trial_for(name));
    if (results) {
      draft_.values.push_back({name, results->front()});
    } else {
      draft_ = std::move(before);
    }
    return results.has_value();
  }

  Choices& choices_;
  DType dtype_;
  std::array<std::int64_t, 3> extents_{};
  Draft draft_;
  std::optional<Form> subject_;  // the latest tensor among the arguments so far
};

}  // namespace

Trial random_trial(Choices& choices) { return TrialWriter(choices).finish(); }

}  // namespace shapejit::fuzz
