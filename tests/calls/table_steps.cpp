#include "calls/table_steps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include "calls/families/indexing.hpp"
#include "calls/placed.hpp"
#include "ops/operator.hpp"

namespace shapejit::test {
namespace {

constexpr int kMostTableSteps = 6;
constexpr int kTriesForAStep = 6;

// Tries one step at a time, and takes back those that the library refuses.
class TableSteps {
 public:
  explicit TableSteps(Draft& draft) : draft_(draft) {}

  void write() {
    for (std::int64_t& extent : extents_) extent = random_.percent(3) ? 0 : random_extent(random_);
    if (draft_.kept.empty()) {
      const DType dtype = random_dtype(random_);
      add_input({dtype, fresh_shape()});
    }
    for (auto steps = random_.between(1, kMostTableSteps); steps > 0; --steps) {
      const std::string_view kind = random_.pick(ops::kKinds);
      if (std::ranges::count(ops::all_operators(), kind, &ops::Operator::kind) == 0) continue;
      for (int tries = 0; tries < kTriesForAStep && !add_step(kind); ++tries) {
      }
    }
  }

 private:
  // From a few extents, so that operands often fit each other.
  Shape fresh_shape() {
    Shape shape(random_.pick({2, 2, 2, 3, 3, 1, 1, 4, 4, 5, 0}));
    for (std::int64_t& extent : shape) extent = random_.percent(12) ? 1 : random_.pick(extents_);
    return shrunk(random_, shape, kMostOpenElements);
  }

  // One that broadcasts with `other`, or that `other` can be multiplied by.
  Shape related_shape(const Shape& other) {
    Shape shape = random_broadcast_source(random_, other);
    if (shape.size() >= 2 && random_.percent(50)) {
      shape[shape.size() - 2] = other.back();
      shape.back() = random_.pick(extents_);
    }
    return is_small(shape) ? shape : other;
  }

  Case::Id add_input(const Array& form) {
    const Layout layout = random_layout(random_, form.dtype, form.shape, Role::kInput);
    return draft_.keep(draft_.c.open_input(form.dtype, form.shape, layout));
  }

  // What stands for the term in the step's spelling.
  std::string pass(Case::Id term) {
    arguments_.push_back(term);
    return fmt::format("${}", arguments_.size() - 1);
  }

  std::string tensor_argument() {
    if (!subject_ || random_.percent(35)) {
      const Case::Id term = subject_ ? random_.pick(draft_.kept) : draft_.recent();
      subject_ = {draft_.c.array(term).dtype, draft_.c.array(term).shape};
      return pass(term);
    }
    subject_ = {random_.percent(15) ? random_.pick(kAllDTypes) : subject_->dtype,
                random_.percent(12) ? fresh_shape() : related_shape(subject_->shape)};
    return pass(add_input(*subject_));
  }

  // They differ in no extent, or in one.
  std::string tensor_list_argument() {
    std::string list = "[" + tensor_argument();
    Array form = *subject_;
    for (auto more = random_.between(0, 3); more > 0; --more) {
      if (!form.shape.empty() && random_.percent(50))
        form.shape[random_.percent(50) ? 0 : form.shape.size() - 1] = random_.between(0, 9);
      const bool is_new = is_small(form.shape) && !random_.percent(25);
      list += ", " + (is_new ? pass(add_input(form)) : tensor_argument());
    }
    return list + "]";
  }

  // Some of the subject's dimensions.
  Shape dimensions_argument() {
    Shape dims;
    for (std::int64_t dim = 0; dim < std::ssize(subject_->shape); ++dim) {
      if (random_.percent(50)) dims.push_back(dim);
    }
    return dims;
  }

  std::string number_argument() {
    if (random_.percent(25))
      return pass(draft_.c.open_scalar(random_.pick({DType::kF64, DType::kI64, DType::kBool})));
    return random_.pick({"2", "0.5", "1", "0", "-1", "3", "-2.5", "1e-5", "True", "-0.0", "127", "64", "1e30",
                         "inf", "nan", "9223372036854775807"});
  }

  std::int64_t integer_argument() {
    if (random_.percent(3)) return random_.pick<std::int64_t>({INT64_MAX, -INT64_MAX, 1LL << 32});
    return random_.percent(25) ? random_.pick(extents_) : random_.pick({-1, 0, 1, -2, 2, 3, -3});
  }

  // Some dimensions, an order of all of them, or a shape.
  Shape list_argument() {
    Shape list = subject_ ? subject_->shape : Shape{};
    const std::size_t style = random_.below(7);
    if (style == 0 || list.empty()) return random_.percent(50) ? Shape{integer_argument()} : Shape{0, -1};
    if (style == 1) return {list[list.size() - 1]};
    if (style == 5) return {random_.pick(list), -1};
    if (style == 6) return {-1, random_.between(1, 4), random_.pick(list)};
    if (style == 2) std::iota(list.begin(), list.end(), 0);
    if (style == 3) std::ranges::replace(list, 1, random_.pick(extents_));
    if (style == 4) list[random_.below(list.size())] = -1;
    if (style != 3) std::swap(list[random_.below(list.size())], list[0]);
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
        return random_.pick({"False", "True"});
      case kString:
        return random_.pick({"'none'", "'tanh'", "'floor'", "'trunc'", "'same'", "'valid'"});
      case kIntList:
        return describe(list_argument());
      case kDimList:
        return random_.percent(35) ? std::to_string(integer_argument()) : describe(dimensions_argument());
      case kSizes:
        if (random_.percent(60)) return std::to_string(random_.pick({1, 1, 2, 2, 3, 0}));
        return describe(Shape(random_.between(1, 3), random_.between(0, 3)));
      case kTensorList:
        return tensor_list_argument();
      case kIndexList:
        return (random_.percent(30) ? "[None, " : "[") + tensor_argument() + "]";
      case kDType:
        return std::string(name_of(random_.pick(kAllDTypes)));
      default:
        return "None";
    }
  }

  // The operand's last dimensions are the image, and the one before them its channels.
  std::string fitting_convolution() {
    const std::string x = tensor_argument();
    const Array form = *subject_;
    const auto dims = std::clamp<std::int64_t>(std::ssize(form.shape) - random_.pick({2, 2, 1}), 1, 3);
    const std::int64_t channels = std::ssize(form.shape) > dims ? form.shape.end()[-1 - dims] : 1;
    const std::int64_t groups = channels > 0 && random_.percent(30) ? channels : 1;
    Array filters{form.dtype, {groups * random_.between(1, 3), channels / groups}};
    for (auto left = dims; left > 0; --left) filters.shape.push_back(random_.between(1, 3));
    if (!is_small(filters.shape)) filters.shape = {1};
    const std::string weight = pass(add_input(filters));
    return fmt::format("conv{}d({}, {}, None, {}, 1, {})", dims, x, weight,
                       random_.pick({"1, 'same'", "1, 0", "1, 1", "2, 1", "3, 4"}), groups);
  }

  std::string fitting_rearrangement(std::string_view name) {
    const std::string x = tensor_argument();
    const Array form = *subject_;
    if (name == "stack")
      return fmt::format("stack([{}, {}], {})", x, pass(add_input(form)), integer_argument());
    Shape dims = dimensions_argument();
    if (name == "flip") return fmt::format("flip({}, {})", x, describe(dims));
    Shape counts(name == "roll" ? std::max<std::size_t>(dims.size(), 1)
                                : form.shape.size() + random_.below(2));
    for (std::int64_t& count : counts)
      count = name == "roll" ? integer_argument() : random_.pick({1, 1, 2, 3});
    if (name == "repeat") return fmt::format("repeat({}, {})", x, describe(counts));
    return fmt::format("roll({}, {}, {})", x, describe(counts), describe(dims));
  }

  // Mostly in range, whatever values the other inputs get.
  std::string index_argument(const Shape& shape, std::int64_t extent) {
    if (!is_small(shape)) return "None";
    if (random_.percent(60)) return pass(add_random_indices(random_, draft_.c, shape, 0, extent));
    const std::string values = pass(add_input({random_dtype(random_), shape}));
    return fmt::format("to({}, i64) % {}", values, random_.percent(90) ? extent : INT64_MAX);
  }

  std::string fitting_indexing(std::string_view name) {
    const std::string x = tensor_argument();
    Array picked = *subject_;
    if (picked.shape.empty()) picked.shape = {1};
    const std::size_t dim = name == "embedding" ? 0 : random_.below(picked.shape.size());
    const std::int64_t extent = std::exchange(picked.shape[dim], random_.pick(extents_));
    const auto source = [&] { return is_small(picked.shape) ? pass(add_input(picked)) : "None"; };
    if (name == "select_scatter") {
      picked.shape.erase(picked.shape.begin() + dim);
      return fmt::format("select_scatter({}, {}, {}, -1)", x, source(), dim);
    }
    if (name == "slice_scatter") {
      picked.shape[dim] = std::min(picked.shape[dim], extent);
      return fmt::format("slice_scatter({}, {}, {}, {})", x, source(), dim, extent - picked.shape[dim]);
    }
    const bool picks_elements = name == "gather" || name.starts_with("scatter");
    std::string rest = index_argument(picks_elements ? picked.shape : Shape{picked.shape[dim]}, extent);
    if (name == "index" || name == "index_put") {
      for (std::size_t skipped = 0; skipped < dim; ++skipped) rest.insert(0, "None, ");
      rest = "[" + rest + "]";
    } else if (name != "embedding") {
      rest = fmt::format("{}, {}", dim, rest);
    }
    if (name == "index_fill") rest += ", " + number_argument();
    if (name.starts_with("scatter") || name == "index_copy" || name == "index_add" || name == "index_put")
      rest += ", " + source();
    if (name == "index_put" && random_.percent(50)) rest += ", True";
    return fmt::format("{}({}, {})", name, x, rest);
  }

  // For operators that arguments drawn one by one would hardly ever fit. Empty for the others, and at times.
  std::string fitting_call(std::string_view name) {
    if (name.starts_with("conv") && random_.percent(80)) return fitting_convolution();
    if ((name == "stack" || name == "flip" || name == "roll" || name == "repeat") && random_.percent(80))
      return fitting_rearrangement(name);
    if (name != "einsum" && name != "batch_norm" && name != "constant_pad_nd") return "";
    if (random_.percent(20)) return "";
    const std::string x = tensor_argument();
    const Array form = *subject_;
    if (name == "einsum") {
      const char* const equation =
          random_.pick({"...i,...i", "...ij,...kj", "...i,...j->j...i", "...ii,...->i", "i...,...j->"});
      return fmt::format("einsum('{}', [{}, {}])", equation, x, random_.percent(50) ? x : tensor_argument());
    }
    if (name == "constant_pad_nd") {
      Shape pad(2 * random_.below(form.shape.size() + 1));
      for (std::int64_t& count : pad) count = random_.pick({0, 1, 1, 2, -1, 5, -2});
      return fmt::format("constant_pad_nd({}, {}, {})", x, describe(pad), number_argument());
    }
    std::string parameters;
    for (const int chance : {70, 70, 100, 100}) {
      const Array of_channels{form.dtype, {form.shape.size() > 1 ? form.shape[1] : 1}};
      parameters += (random_.percent(chance) ? pass(add_input(of_channels)) : "None") + ", ";
    }
    return fmt::format("batch_norm({}, {}False, 0.1, 3.5, False)", x, parameters);
  }

  std::string spelling_of_kind(std::string_view kind) {
    std::vector<const ops::Schema*> schemas;
    for (const ops::Operator& op : ops::all_operators()) {
      if (op.kind == kind) schemas.push_back(&op.schema);
    }
    const ops::Schema& schema = *random_.pick(schemas);

    subject_.reset();
    arguments_.clear();
    if (kind == "Indexing" && random_.percent(85)) return fitting_indexing(schema.name);
    if (const std::string spelling = fitting_call(schema.name); !spelling.empty()) return spelling;
    std::string arguments;
    for (const ops::Parameter& parameter : schema.parameters) {
      if (parameter.default_value && !random_.percent(35)) continue;
      arguments += fmt::format("{}{}=", arguments.empty() ? "" : ", ", parameter.name);
      arguments += parameter.takes_none && random_.percent(20) ? "None" : argument(parameter.type);
    }
    const std::size_t results = schema.results.size();
    return fmt::format("{}({}){}", schema.name, arguments,
                       results > 1 ? fmt::format("[{}]", random_.below(results)) : "");
  }

  bool add_step(std::string_view kind) {
    Case& c = draft_.c;
    const Case::Id first = c.next_id();
    const std::string spelling = spelling_of_kind(kind);
    const Case::Id probe = c.define(spelling, arguments_, {});
    const std::vector<Array> results = inferred(c, c.text_giving({probe}));
    if (results.empty() || !is_small(results.front().shape)) {
      c.forget_from(first);
      std::erase_if(draft_.kept, [&](Case::Id term) { return term >= first; });
      return false;
    }
    c.forget_from(probe);
    draft_.keep(c.define_open(spelling, arguments_, results.front().dtype, results.front().shape));
    return true;
  }

  Draft& draft_;
  Random& random_ = draft_.random;
  std::array<std::int64_t, 3> extents_{};
  std::vector<Case::Id> arguments_;  // of the step so far
  std::optional<Array> subject_;     // the dtype and shape of the latest tensor among them
};

}  // namespace

bool is_small(const Shape& shape) {
  const auto times = [](Real count, std::int64_t extent) { return count * extent; };
  return std::accumulate(shape.begin(), shape.end(), Real{1}, times) <= kMostOpenElements;
}

void add_table_steps(Draft& draft) {
  for (Case::Id term = 0; term < draft.c.next_id(); ++term) {
    if (!is_small(draft.c.array(term).shape)) return;
  }
  TableSteps(draft).write();
}

}  // namespace shapejit::test
