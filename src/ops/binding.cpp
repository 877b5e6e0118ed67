// Overload resolution: positional and keyword arguments to one value for each parameter of a schema.
#include <algorithm>
#include <array>
#include <ranges>
#include <string>
#include <utility>

#include "ops/operator.hpp"
#include "ops/pointwise.hpp"
#include "ops/suggestion.hpp"

namespace shapejit::ops {
namespace {

bool is_flag(const Argument& argument) {
  const auto* number = std::get_if<Scalar>(&argument);
  return number != nullptr && number->dtype() == DType::kBool;
}

bool is_integer_list(const Argument& argument) {
  return std::holds_alternative<IntList>(argument) || std::holds_alternative<SizeList>(argument);
}

// The text form has no escapes, and must spell every function.
bool can_be_quoted(char c) { return c >= ' ' && c <= '~' && c != '"'; }

bool is_index_list(const Argument& argument) {
  const RefList* const tensors = tensors_in(argument);
  const auto* with_nones = std::get_if<OptionalRefList>(&argument);
  if (tensors == nullptr || tensors->empty()) return false;
  return std::cmp_less_equal(with_nones != nullptr ? with_nones->length : std::ssize(*tensors), kMaxRank);
}

bool accepts(const Parameter& parameter, const Argument& argument, bool numbers_as_tensors) {
  if (std::holds_alternative<None>(argument)) return parameter.takes_none;
  switch (parameter.type) {
    case ParameterType::kTensor:
      return is_tensor(argument) || (numbers_as_tensors && is_number(argument));
    case ParameterType::kScalar:
    case ParameterType::kFloat:
      return is_number(argument);
    case ParameterType::kInt:
      return is_integer_argument(argument);
    case ParameterType::kBool:
      return is_flag(argument);
    case ParameterType::kString:
      return std::holds_alternative<std::string>(argument);
    case ParameterType::kIntList:
      return is_integer_list(argument);
    case ParameterType::kDimList:
    case ParameterType::kSizes:
      return is_integer_list(argument) || is_integer_argument(argument);
    case ParameterType::kTensorList:
      return std::holds_alternative<RefList>(argument) && !std::get<RefList>(argument).empty();
    case ParameterType::kIndexList:
      return is_index_list(argument);
    case ParameterType::kDType:
      return std::holds_alternative<DType>(argument);
    case ParameterType::kPadding:
    case ParameterType::kPlacement:
      break;
  }
  return false;
}

Argument as_bound(const Parameter& parameter, const Argument& argument) {
  const auto* tensors = std::get_if<RefList>(&argument);
  if (parameter.type != ParameterType::kIndexList || tensors == nullptr) return argument;
  OptionalRefList indices;
  for (const Ref tensor : *tensors) indices.push_back(tensor);
  return indices;
}

// How far one overload gets with a call's arguments. Messages are made only once every overload has failed.
class Match {
 public:
  Match(const Operator& op, std::span<const Argument> positional, std::span<const KeywordArgument> keywords,
        bool numbers_as_tensors)
      : op_(&op), positional_count_(positional.size()) {
    outcome_ = place(positional, keywords);
    if (outcome_ == Outcome::kMatched) outcome_ = check(numbers_as_tensors && op.pointwise() != nullptr);
  }

  bool matched() const { return outcome_ == Outcome::kMatched; }
  auto progress() const { return std::pair(outcome_, index_); }

  Binding binding() const {
    Binding binding{op_, {}};
    binding.arguments.reserve(parameters().size());
    for (std::size_t i = 0; i < parameters().size(); ++i)
      binding.arguments.push_back(as_bound(parameters()[i], *slots_[i]));
    return binding;
  }

  std::string complaint(std::span<const Operator> overloads) const {
    const Parameter& parameter = parameters()[index_];
    switch (outcome_) {
      case Outcome::kTooMany:
        return fmt::format("too many positional arguments ({})", positional_count_);
      case Outcome::kUnknownKeyword:
        return fmt::format("unexpected argument '{}'{}", keyword_, keyword_suggestion(overloads));
      case Outcome::kRepeated:
        return fmt::format("{} is given twice", parameter.name);
      case Outcome::kMissing:
        return fmt::format("{} is missing", parameter.name);
      case Outcome::kWrongType:
        return fmt::format("{} is {}; it must be {}", parameter.name, to_string(*slots_[index_]),
                           parameter.expectation);
      case Outcome::kBadCharacter: {
        const auto& text = std::get<std::string>(*slots_[index_]);
        return fmt::format("{} is {:?}; the character at position {} must be printable ASCII, and no quote",
                           parameter.name, text,
                           std::ranges::find_if_not(text, can_be_quoted) - text.begin());
      }
      default:
        return fmt::format(R"({} is {}; it must be "{}")", parameter.name, to_string(*slots_[index_]),
                           fmt::join(op_->pointwise()->choices, R"(" or ")"));
    }
  }

 private:
  // From the farthest miss to the nearest.
  enum class Outcome : std::uint8_t {
    kTooMany,
    kUnknownKeyword,
    kRepeated,
    kMissing,
    kWrongType,
    kWrongChoice,
    kBadCharacter,
    kMatched,
  };

  const std::vector<Parameter>& parameters() const { return op_->schema.parameters; }

  Outcome place(std::span<const Argument> positional, std::span<const KeywordArgument> keywords) {
    for (std::size_t i = 0; i < positional.size(); ++i) {
      if (i == parameters().size() || parameters()[i].keyword_only) return Outcome::kTooMany;
      slots_[i] = &positional[i];
    }
    for (const KeywordArgument& keyword : keywords) {
      keyword_ = keyword.name;
      const auto found = op_->schema.find(keyword.name);
      if (!found) return Outcome::kUnknownKeyword;
      index_ = *found;
      if (slots_[index_] != nullptr) return Outcome::kRepeated;
      slots_[index_] = &keyword.value;
    }
    for (index_ = 0; index_ < parameters().size(); ++index_) {
      if (slots_[index_] != nullptr) continue;
      const std::optional<Argument>& default_value = parameters()[index_].default_value;
      if (!default_value) return Outcome::kMissing;
      slots_[index_] = &*default_value;
    }
    return Outcome::kMatched;
  }

  Outcome check(bool numbers_as_tensors) {
    for (index_ = 0; index_ < parameters().size(); ++index_) {
      if (!accepts(parameters()[index_], *slots_[index_], numbers_as_tensors)) return Outcome::kWrongType;
      const auto* text = std::get_if<std::string>(slots_[index_]);
      if (text == nullptr) continue;
      if (op_->pointwise() == nullptr) {  // other rows check their strings in inference
        if (!std::ranges::all_of(*text, can_be_quoted)) return Outcome::kBadCharacter;
      } else if (std::ranges::count(op_->pointwise()->choices, *text) == 0) {
        return Outcome::kWrongChoice;
      }
    }
    return Outcome::kMatched;
  }

  std::string keyword_suggestion(std::span<const Operator> overloads) const {
    std::vector<std::string_view> names;
    for (const Operator& op : overloads) {
      for (const Parameter& parameter : op.schema.parameters) {
        if (parameter.name != keyword_) names.push_back(parameter.name);
      }
    }
    return suggestion(keyword_, names);
  }

  const Operator* op_;
  std::size_t positional_count_;
  std::array<const Argument*, kMaxParameters> slots_{};
  Outcome outcome_;
  std::size_t index_ = 0;  // of the parameter at fault
  std::string_view keyword_;
};

[[noreturn]] void refuse_unknown(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Operator& op : all_operators()) names.push_back(op.schema.name);
  throw Error(fmt::format("unknown operator '{}'{}", name, suggestion(name, names)));
}

}  // namespace

Binding bind(std::string_view name, std::span<const Argument> positional,
             std::span<const KeywordArgument> keywords) {
  const std::span<const Operator> overloads = overloads_of(name);
  if (overloads.empty()) refuse_unknown(name);
  for (const bool numbers_as_tensors : {false, true}) {
    for (const Operator& op : overloads) {
      if (const Match match(op, positional, keywords, numbers_as_tensors); match.matched())
        return match.binding();
    }
  }
  const auto try_overload = [&](const Operator& op) { return Match(op, positional, keywords, true); };
  const Match nearest =
      std::ranges::max(overloads | std::views::transform(try_overload), {}, &Match::progress);
  const auto schemas = overloads | std::views::transform([](const Operator& op) { return op.schema.text; });
  throw Error(fmt::format("{}: {}\n  {}", name, nearest.complaint(overloads), fmt::join(schemas, "\n  ")));
}

}  // namespace shapejit::ops
