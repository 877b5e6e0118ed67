// An operator called on Views is a Function of one operator, made once for each way of calling it.
#include <shapejit/detail/apply.hpp>

#include <alloca.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <bitset>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/internal.hpp"
#include "graph/graph.hpp"
#include "ir/formatting.hpp"
#include "ir/hash.hpp"
#include "ops/signature.hpp"
#include "text/names.hpp"
#include "text/results.hpp"

namespace shapejit {
namespace {

using detail::Argument;
using detail::InputRef;

// One call, split into its inputs and its form: the name, each argument's role, and the literals. The form
// is the key of a table of Functions.
class EagerCall {
 public:
  EagerCall(std::string_view name, std::initializer_list<Argument> arguments)
      : name_(name), arguments_(arguments) {
    for (const Argument& argument : arguments) add(argument);
  }

  // Gives what use(function, inputs) does.
  template <class Use>
  [[gnu::always_inline]] auto run(const Use& use) {
    const Function& found = function();
    if (list_ == nullptr) [[likely]]
      return use(found, std::span<const InputRef>(inputs_, input_count_));
    return run_on_list(found, use);
  }

 private:
  static bool is_number(const InputRef& input) {
    return input.view() == nullptr && input.packed() == nullptr;
  }

  // The function has an input for each item, so its limit holds this to 32 KB of stack.
  template <class Use>
  [[gnu::noinline]] auto run_on_list(const Function& found, const Use& use) const {
    auto* const items = static_cast<InputRef*>(alloca(list_->size() * sizeof(InputRef)));
    list_->copy_to(items);
    const std::span<const InputRef> inputs(items, list_->size());
    if (std::ranges::any_of(inputs, is_number)) refuse_number_in_list(name_);
    return use(found, inputs);
  }

  // Lock-free. Forms are never freed, so past kMostKeptForms those with literals are not kept.
  const Function& function() {
    static constinit std::array<std::atomic<const Form*>, 1024> buckets{};
    std::atomic<const Form*>& bucket = buckets[bucket_of(hash(), buckets.size())];
    for (const Form* form = bucket.load(std::memory_order_acquire); form != nullptr; form = form->next) {
      if (form->roles == roles_ && form->name == name_ && std::ranges::equal(form->literals, literals()) &&
          form->text == text_) {
        return form->function;
      }
    }
    return make_form(bucket);
  }

  enum class Role : std::uint8_t { kAbsent, kTensor, kScalar, kLiteral, kIntegers, kWord };
  using Roles = std::uint32_t;  // a few bits for each argument, so that forms compare in one instruction
  static constexpr std::size_t kRoleBits = 3;
  static_assert(kRoleBits * ops::kMaxParameters <= 32);

  Role role(std::size_t position) const {
    return static_cast<Role>((roles_ >> (kRoleBits * position)) % (1U << kRoleBits));
  }
  void set_role(Role role) { roles_ |= static_cast<Roles>(role) << (kRoleBits * position_); }

  struct Form {
    std::string name;
    Roles roles;
    std::vector<std::int64_t> literals;
    std::string text;
    Function function;
    const Form* next;
  };

  void add(const Argument& argument) {
    if (argument.kind() == Argument::Kind::kView) {
      add_input(argument.as<View>(), Role::kTensor);
    } else if (argument.kind() == Argument::Kind::kNumber) {
      add_number(argument.as<Scalar>());
    } else if (argument.kind() == Argument::Kind::kPacked) {
      add_input(argument.as<Packed>(), Role::kTensor);
    } else if (argument.kind() == Argument::Kind::kExpr) {
      const Scalar* number = ExprAccess::number(argument.as<Expr>());
      if (number == nullptr)
        throw Error(fmt::format("{}: an option is traced, but the operands are Views", name_));
      add_number(*number);
    } else if (argument.kind() != Argument::Kind::kAbsent) {
      add_literal(argument);
    }
    ++position_;
  }

  void add_number(const Scalar& number) {
    if (ops::wants_literal(name_, position_, number)) {
      add_literal(number);
    } else {
      add_input(number, Role::kScalar);
    }
  }

  template <class T>
  void add_input(const T& input, Role role) {
    std::construct_at(&inputs_[input_count_++], input);
    set_role(role);
  }

  // Spells the literal as words, so that forms compare without allocating.
  [[gnu::noinline]] void add_literal(const Argument& argument) {
    using enum Argument::Kind;
    set_role(argument.kind() == kList   ? Role::kIntegers
             : argument.kind() == kText ? Role::kWord
                                        : Role::kLiteral);
    switch (argument.kind()) {
      case kNumber:
        add_word(static_cast<std::int64_t>(argument.as<Scalar>().dtype()));
        return add_word(std::bit_cast<std::int64_t>(argument.as<Scalar>().to<double>()));
      case kInteger:
        return add_word(argument.as<Integer>());
      case kFlag:
        return add_word(argument.as<Flag>() ? 1 : 0);
      case kDType:
        return add_word(static_cast<std::int64_t>(argument.as<DType>()));
      case kText:
        text_ = argument.as<Choice>().word();
        return add_word(static_cast<std::int64_t>(std::hash<std::string_view>()(text_)));
      case kList:
        return add_words(argument.as<Dims>());
      case kIndexViews:
        return add_indices(argument.as<detail::IndexList>());
      default:
        list_ = &argument.as<detail::InputList>();
        return add_word(static_cast<std::int64_t>(list_->size()));
    }
  }

  void add_indices(const detail::IndexList& list) {
    require_few_indices(name_, list.size());
    auto* const items =
        static_cast<std::optional<InputRef>*>(alloca(list.size() * sizeof(std::optional<InputRef>)));
    list.copy_to(items);
    for (std::size_t place = 0; const std::optional<InputRef>& item : std::span(items, list.size())) {
      if (item && is_number(*item)) refuse_number_in_list(name_);
      if (item) std::construct_at(&inputs_[input_count_++], *item);
      is_index_[place++] = item.has_value();
    }
    add_word(static_cast<std::int64_t>(list.size()));
    add_word(static_cast<std::int64_t>(is_index_.to_ullong()));
  }

  void add_word(std::int64_t word) { words_[word_count_++] = word; }

  void add_words(const Dims& words) {
    add_word(std::ssize(words));
    for (const std::int64_t word : words) add_word(word);
  }

  std::span<const std::int64_t> literals() const { return {words_, word_count_}; }

  std::uint64_t hash() const {
    std::uint64_t hash = mix(name_.size(), name_.front(), name_.back());
    for (const std::int64_t word : literals()) hash = mix(hash, word);
    return hash;
  }

  ops::Argument literal_at(std::size_t position, graph::GraphBuilder& builder) const {
    const Argument& argument = arguments_[position];
    if (argument.kind() == Argument::Kind::kIndexViews) {
      ops::OptionalRefList indices;
      for (std::size_t i = 0; i < argument.as<detail::IndexList>().size(); ++i)
        indices.push_back(is_index_[i] ? std::optional(builder.input(fmt::format("index{}", i)))
                                       : std::nullopt);
      return indices;
    }
    if (argument.kind() != Argument::Kind::kViews) return literal_of(argument);
    ops::RefList tensors;
    for (std::size_t i = 0; i < list_->size(); ++i)
      tensors.push_back(builder.input(fmt::format("tensor{}", i)));
    return tensors;
  }

  Function build() const {
    const std::vector<ops::Parameter> parameters = ops::merged_parameters(name_);
    graph::GraphBuilder builder;
    std::vector<ops::KeywordArgument> keywords;
    for (std::size_t i = 0; i < position_; ++i) {
      const std::string_view keyword = parameters.at(i).name;
      if (role(i) >= Role::kLiteral) {
        keywords.push_back({keyword, literal_at(i, builder)});
      } else if (role(i) != Role::kAbsent) {
        const std::string input = std::string(keyword) + (text::literal_named(keyword) ? "_" : "");
        keywords.push_back({keyword, builder.input(input, role(i) == Role::kScalar)});
      } else if (parameters[i].needs_none_spelled()) {
        keywords.push_back({keyword, ops::None()});
      }
    }
    const std::vector<ops::Argument> results = text::unpacked({builder.call(name_, {}, keywords)});
    return FunctionAccess::make(std::move(builder).finish(results));
  }

  [[gnu::cold]] const Function& make_form(std::atomic<const Form*>& bucket) {
    constexpr int kMostKeptForms = 4096;
    static constinit std::atomic<int> kept = 0;
    Function function = build();
    if (word_count_ > 0 && kept >= kMostKeptForms) return unkept_.emplace(std::move(function));
    ++kept;
    auto* form = new Form{
        std::string(name_),  roles_,       {literals().begin(), literals().end()}, std::string(text_),
        std::move(function), bucket.load()};
    while (!bucket.compare_exchange_weak(form->next, form)) {
    }
    return form->function;
  }

  std::string_view name_;
  std::span<const Argument> arguments_;
  std::size_t position_ = 0;
  Roles roles_ = 0;
  union {  // leaves them uninitialized
    std::int64_t words_[(kMaxRank + 1) * ops::kMaxParameters];
  };
  std::size_t word_count_ = 0;
  std::string_view text_;                    // no operator takes two strings
  const detail::InputList* list_ = nullptr;  // the inputs of an operator that takes a list, and no others
  std::bitset<kMaxRank> is_index_;           // for each entry of a list of indices, whether it is a tensor
  union {
    InputRef inputs_[ops::kMaxParameters + kMaxRank];
  };
  std::size_t input_count_ = 0;
  std::optional<Function> unkept_;
};

}  // namespace

Tensor detail::run(std::string_view name, std::initializer_list<Argument> arguments) {
  return EagerCall(name, arguments).run([](const Function& function, std::span<const InputRef> inputs) {
    return FunctionAccess::call_for_one(function, inputs);
  });
}

void detail::run(std::string_view name, std::initializer_list<Argument> arguments, OutputRef out) {
  EagerCall(name, arguments).run([out](const Function& function, std::span<const InputRef> inputs) {
    FunctionAccess::call_into(function, inputs, {&out, 1});
  });
}

std::pair<Tensor, Tensor> detail::run_pair(std::string_view name, std::initializer_list<Argument> arguments) {
  return EagerCall(name, arguments).run([](const Function& function, std::span<const InputRef> inputs) {
    const std::vector<Tensor> results = FunctionAccess::call_for_all(function, inputs);
    return std::pair(results.at(0), results.at(1));
  });
}

void detail::run_pair(std::string_view name, std::initializer_list<Argument> arguments, OutputRef first,
                      OutputRef second) {
  EagerCall(name, arguments).run([&](const Function& function, std::span<const InputRef> inputs) {
    FunctionAccess::call_into(function, inputs, std::array{first, second});
  });
}

std::pair<Tensor, Tensor> detail::Eager::apply_pair(std::string_view name,
                                                    std::initializer_list<Argument> arguments,
                                                    Site /*site*/) {
  return run_pair(name, arguments);
}

Tensor detail::Eager::apply(std::string_view name, std::initializer_list<Argument> arguments, Site /*site*/) {
  return run(name, arguments);
}

Tensor detail::Eager::apply(std::string_view name, const Term& a) { return run(name, {a}); }

Tensor detail::Eager::apply(std::string_view name, const Term& a, const Term& b) { return run(name, {a, b}); }

const View& detail::Eager::update(std::string_view name, const View& a, const Term& b) {
  run(name, {a, b}, a);
  return a;  // NOLINT(bugprone-return-const-ref-*): as any compound assignment does
}

}  // namespace shapejit
