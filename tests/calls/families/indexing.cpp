#include "calls/families/indexing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <string>

#include "calls/families/graph.hpp"
#include "calls/families/rows.hpp"
#include "calls/families/windows.hpp"
#include "calls/reference/formats.hpp"
#include "calls/reference/reference_indexing.hpp"

namespace shapejit::test {
namespace {

constexpr DType kIndexDTypes[] = {DType::kI64, DType::kI64, DType::kI64, DType::kI32,
                                  DType::kI32, DType::kI16, DType::kI8,  DType::kU8,
                                  DType::kU16, DType::kU32, DType::kU64};

// Where an operator reads or writes, but for the values of its indices.
struct Site {
  enum class Form : std::uint8_t { kSlices, kElements, kSubscripts };

  Form form = Form::kSlices;
  std::size_t dim = 0;
  std::vector<std::optional<Shape>> indices;  // of the first dimensions
};

// The same with its indices.
struct Pick {
  Places places;
  std::string spelling;             // of the arguments that follow the tensor
  std::vector<Case::Id> arguments;  // the tensor, and then the indices

  std::string pass(Case::Id term) {
    arguments.push_back(term);
    return fmt::format("${}", arguments.size() - 1);
  }
};

// Adds steps that read or write at random places of a tensor.
class IndexingSteps {
 public:
  // With small whole values, any tensor can give indices.
  IndexingSteps(Draft& draft, Values values, std::int64_t most_elements)
      : draft_(draft), values_(values), most_elements_(most_elements) {}

  Case::Id any(Case::Id x) {
    const std::size_t kind = random_.below(9);
    if (kind < 4) return read(x, random_site(x));
    return kind < 8 || array(x).shape.empty() ? write(x, random_site(x)) : write_view(x);
  }

  Case::Id read(Case::Id x, const Site& site) {
    const Pick pick = pick_at(x, site);
    std::string spelling =
        fmt::format("{}($0, {})", name_at(site, "index_select", "gather", "index"), pick.spelling);
    const bool takes_rows = array(x).shape.size() == 2 && site.indices.size() == 1;
    if (takes_rows && site.form == Site::Form::kSlices && random_.percent(60)) spelling = "embedding($0, $1)";
    return case_.define(spelling, pick.arguments, picked(array(x), pick.places));
  }

  Site random_site(Case::Id x) {
    const Shape self = array(x).shape;
    if (self.empty()) return {Site::Form::kElements, 0, {Shape()}};
    const auto form = random_.pick({Site::Form::kSlices, Site::Form::kElements, Site::Form::kSubscripts});
    Site site{form, random_.below(self.size())};
    const std::int64_t slice = element_count(self) / std::max<std::int64_t>(self[site.dim], 1);
    const std::int64_t room = std::max<std::int64_t>(most_elements_ / std::max<std::int64_t>(slice, 1), 1);
    const std::int64_t wanted = random_.percent(25) ? random_.pick(self) : random_extent(random_);
    const std::int64_t count = element_count(self) == 0 || random_.percent(2) ? 0 : std::min(wanted, room);
    site.indices.resize(site.dim);
    Shape shape{count};
    if (form == Site::Form::kElements) {
      shape = self;
      for (std::int64_t& extent : shape) extent = random_.percent(15) ? (extent + 1) / 2 : extent;
      shape[site.dim] = count;
    } else if (form == Site::Form::kSubscripts && count > 0) {
      shape = random_.pick({shape, shape, Shape(), Shape{2, (count + 1) / 2}, Shape{(count + 2) / 3, 3}});
      for (std::optional<Shape>& index : site.indices) {
        if (random_.percent(40)) index = random_broadcast_source(random_, shape);
      }
    }
    site.indices.emplace_back(shape);
    return site;
  }

  // Puts a value that is out of range into the next input of indices whose dtype has one.
  void spoil_an_index() { spoils_ = true; }

 private:
  const Array& array(Case::Id term) const { return case_.array(term); }

  static const char* name_at(const Site& site, const char* of_slices, const char* of_elements,
                             const char* of_subscripts) {
    if (site.form == Site::Form::kSlices) return of_slices;
    return site.form == Site::Form::kElements ? of_elements : of_subscripts;
  }

  // An input, a view of one, or computed, with a range that the library can or cannot see.
  Case::Id index(const Shape& shape, std::int64_t extent, bool wraps) {
    const std::size_t style = spoils_ || element_count(shape) == 0 ? 0 : random_.below(10);
    if (style >= 7 && values_ == Values::kSmallWhole) {
      const Case::Id data = operand(shape, array(draft_.kept.back()).dtype);
      Array values{DType::kI64, shape, {}};
      for (const Number& number : array(data).elements)
        values.elements.push_back({std::fabs(std::fmod(std::fmod(number.value, extent) + extent, extent))});
      return case_.define(fmt::format("to($0, i64) % {}", extent), {data}, values);
    }
    if (style == 6 && shape.size() == 1) {
      Array values{DType::kI64, shape, {}};
      for (std::int64_t i = 0; i < shape[0]; ++i) values.elements.push_back({Real(i * 3 % extent)});
      return case_.define(fmt::format("arange({}) * 3 % {}", shape[0], extent), {}, values);
    }
    const Case::Id input = add_random_indices(random_, case_, shape, wraps ? -extent : 0, extent);
    Array values = array(input);
    if (style == 4 || style == 5) {
      Array hidden = values;
      for (Number& number : hidden.elements) number.value = wrap(as_wide(number.value) + 1, values.dtype);
      case_.fill(input, hidden);
      return case_.define("$0 - 1", {input}, values);
    }
    if (style != 3) return input;
    std::ranges::reverse(values.elements);
    Shape dims(shape.size());
    std::iota(dims.begin(), dims.end(), 0);
    return case_.define(fmt::format("flip($0, {})", describe(dims)), {input}, values);
  }

  void spoil(Case::Id input, std::int64_t extent, bool wraps) {
    Array values = array(input);
    const Real lowest = wraps ? -extent : 0;
    const Real bad = random_.pick(
        {Real(extent), lowest - 1, 0x1p32L, 0x1p63L, highest_of(values.dtype), lowest_of(values.dtype)});
    const bool is_held = bad >= lowest_of(values.dtype) && bad <= highest_of(values.dtype);
    if (values.elements.empty() || !is_held || (bad >= lowest && bad < extent)) return;
    values.elements[random_.below(values.elements.size())].value = bad;
    case_.fill(input, values);
    // Where the layout broadcasts, another value may have taken its place.
    if (std::ranges::count(array(input).elements, bad, &Number::value) > 0)
      case_.expect_bad_index(Case::BadIndex::kCertain);
    spoils_ = false;
  }

  Pick pick_at(Case::Id x, const Site& site, bool wraps = false) {
    const Shape self = array(x).shape.empty() ? Shape{1} : array(x).shape;
    wraps = wraps || site.form == Site::Form::kSubscripts;
    Pick pick{.arguments = {x}};
    std::vector<std::string> items;
    std::vector<Array> values(site.indices.size());
    std::vector<const Array*> indices(site.indices.size());
    for (std::size_t dim = 0; dim < site.indices.size(); ++dim) {
      const std::optional<Shape>& shape = site.indices[dim];
      items.push_back(shape ? pick.pass(index(*shape, self[dim], wraps)) : "None");
      if (!shape) continue;
      indices[dim] = &(values[dim] = array(pick.arguments.back()));
      if (spoils_ && random_.percent(70)) spoil(pick.arguments.back(), self[dim], wraps);
    }
    pick.spelling = site.form == Site::Form::kSubscripts ? fmt::format("[{}]", fmt::join(items, ", "))
                                                         : fmt::format("{}, $1", site.dim);
    if (array(x).shape.empty()) {
      pick.places = {{}, {0}};
    } else {
      pick.places = site.form == Site::Form::kElements ? elements_at(self, site.dim, values.back())
                                                       : subscripted(self, indices);
    }
    return pick;
  }

  // A kept tensor of that shape, the first part of a larger one, or a new input.
  Case::Id operand(const Shape& shape, DType dtype) {
    const Case::Id whole = random_.pick(draft_.kept);
    const Shape larger = array(whole).shape;
    if (!std::ranges::equal(shape, larger, std::less_equal()) || random_.percent(25))
      return draft_.input(dtype, shape, values_);
    if (shape == larger) return whole;
    return case_.define(fmt::format("$0[:{}]", fmt::join(shape, ", :")), {whole},
                        strided(array(whole), shape, row_major_strides(larger)));
  }

  Case::Id fill(Case::Id x, const Site& site) {
    Pick pick = pick_at(x, site, site.form == Site::Form::kSlices);
    const bool is_tensor =
        site.form != Site::Form::kElements && (site.form != Site::Form::kSlices || random_.percent(40));
    const Case::Id value =
        is_tensor ? draft_.input(array(x).dtype, {}, values_) : draft_.number(random_.below(2) == 0 ? 0 : 1);
    const std::string last = pick.pass(value);
    return case_.define(fmt::format("{}($0, {}, {})", name_at(site, "index_fill", "scatter", "index_put"),
                                    pick.spelling, last),
                        pick.arguments, overwritten(array(x), pick.places, array(value)));
  }

  Case::Id source_for(Case::Id x, const Site& site, Shape shape) {
    if (random_.percent(20)) return read(x, site);
    if (site.form == Site::Form::kSubscripts) shape = random_broadcast_source(random_, shape);
    return operand(shape, array(x).dtype);
  }

  Case::Id write(Case::Id x, const Site& site) {
    if (random_.percent(15)) return fill(x, site);
    Pick pick = pick_at(x, site);
    const Case::Id source = source_for(x, site, pick.places.shape);
    const std::string last = pick.pass(source);
    if (random_.percent(50)) {
      return case_.define(fmt::format("{}($0, {}, {})", name_at(site, "index_copy", "scatter", "index_put"),
                                      pick.spelling, last),
                          pick.arguments, overwritten(array(x), pick.places, array(source)));
    }
    const bool scales =
        site.form == Site::Form::kSlices && array(x).dtype != DType::kBool && random_.percent(40);
    const int alpha = scales ? random_.pick({2, 3}) : 1;
    std::string option = site.form == Site::Form::kSubscripts ? ", True" : "";
    if (scales) option = ", alpha=" + pick.pass(draft_.number(alpha));
    return case_.define(
        fmt::format("{}($0, {}, {}{})", name_at(site, "index_add", "scatter_add", "index_put"), pick.spelling,
                    last, option),
        pick.arguments, accumulated(array(x), pick.places, array(source), alpha));
  }

  Case::Id write_view(Case::Id x) {
    const Shape self = array(x).shape;
    const std::size_t dim = random_.below(self.size());
    const std::int64_t start = random_.between(0, std::max<std::int64_t>(self[dim] - 1, 0));
    const std::int64_t step = random_.pick({1, 1, 1, 2, 3, -1});
    const std::int64_t end = step > 0 ? random_.between(start, self[dim]) + 1 : -self[dim] - 1;
    const bool selects = self[dim] > 0 && random_.percent(35);
    Array index{DType::kI64, {}, {}};
    for (std::int64_t i = start; i >= 0 && i < self[dim] && (step < 0 || i < end); i += step)
      index.elements.push_back({Real(i)});
    if (!selects) index.shape = {std::ssize(index.elements)};
    std::vector<const Array*> indices(dim);
    indices.push_back(&index);
    const Places places = subscripted(self, indices);
    const Case::Id source = operand(places.shape, array(x).dtype);
    return case_.define(selects ? fmt::format("select_scatter($0, $1, {}, {})", dim, start)
                                : fmt::format("slice_scatter($0, $1, {}, {}, {}, {})", dim, start, end, step),
                        {x, source}, overwritten(array(x), places, array(source)));
  }

  Draft& draft_;
  Random& random_ = draft_.random;
  Case& case_ = draft_.c;
  Values values_;
  std::int64_t most_elements_;
  bool spoils_ = false;
};

// Its floats are whole numbers that even bf16 holds, so every step but the last is exact in any order.
class IndexedGraph {
 public:
  IndexedGraph(Draft& draft, bool is_long) : draft_(draft), is_long_(is_long) {}

  void write() {
    Shape shape(random_.between(1, 3));
    for (std::int64_t& extent : shape) extent = random_.pick({1, 2, 3, 4, 6, 12, 16, 20, 33});
    shape = shrunk(random_, shape, most_elements_);
    if (is_long_) shape[0] = random_.between(40, 8000 / element_count(shape) + 80);
    const DType dtype = random_.percent(20) ? DType::kI32 : random_float_dtype(random_);
    draft_.keep(draft_.input(dtype, shape, Values::kSmallWhole));
    for (std::int64_t steps = random_.between(2, 8); steps > 0; --steps) {
      const Case::Id x = draft_.recent();
      keep_if_exact(random_.percent(is_long_ ? 35 : 55) ? indexing_.any(x)
                                                        : add_graph_step(draft_, x, Values::kSmallWhole));
    }
    if (random_.percent(25)) draft_.add_output(random_.pick(draft_.kept));
    const Array& last = array(draft_.kept.back());
    if (is_floating(dtype) && !last.shape.empty() && !last.elements.empty() && random_.percent(45))
      draft_.keep(last_step(draft_.kept.back()));
  }

 private:
  static constexpr Real kLargestExact = 256;

  const Array& array(Case::Id term) const { return case_.array(term); }
  Case::Id input_like(Case::Id x, const Shape& shape) {
    return draft_.input(array(x).dtype, shape, Values::kSmallWhole);
  }

  void keep_if_exact(Case::Id step) {
    Case::Term term = case_.term(step);
    if (std::ssize(term.array.elements) > most_elements_) return;
    for (Number& number : term.array.elements) {
      if (!is_floating(term.array.dtype)) break;
      if (std::fabs(number.value) > kLargestExact) return;
      number.error = number.value == 0 ? std::numeric_limits<Real>::min() : 0;  // it may have either sign
    }
    case_.forget_from(step);
    draft_.keep(case_.define(term.spelling, term.arguments, term.array));
  }

  Case::Id last_step(Case::Id x) {
    const Shape shape = array(x).shape;
    const bool is_wide = array(x).dtype == compute_type(array(x).dtype);
    if (shape.size() >= 2 && is_wide && random_.percent(40)) return attend(x);
    if (shape.size() == 3 && random_.percent(40)) {
      const Case::Id filters = input_like(x, {random_.between(1, 20), shape[1], 3});
      return add_convolution(case_, x, filters, {{.taps = 3, .before = 1, .after = 1}});
    }
    const RowOperator& op = row_operator(random_.pick({"cumsum", "log_softmax", "log_softmax", "softmax"}));
    const Case::Id rows = apply_to_rows(case_, op, x, {random_.between(0, std::ssize(shape) - 1)});
    return random_.percent(60) ? indexing_.read(rows, indexing_.random_site(rows)) : rows;
  }

  // With `x` as the keys and the values, or else as the mask.
  Case::Id attend(Case::Id x) {
    Shape shape = array(x).shape;
    const bool is_mask = random_.percent(35);
    const std::size_t rows = shape.size() - 2;
    Shape of_keys = shape;
    if (is_mask) {
      of_keys[rows] = shape.back();
      of_keys.back() = shape.back() = 8;
    } else {
      shape[rows] = random_.pick({1, 1, 5, 17});
    }
    const Case::Id keys = is_mask ? input_like(x, of_keys) : x;
    const Case::Id queries = input_like(x, shape);
    Array scores = matrix_product(array(queries), with_matrices_transposed(array(keys)));
    if (is_mask) scores = evaluate(operator_spelled("$0 + $1"), scores.dtype, {&scores, &array(x)});
    return case_.define(
        fmt::format("scaled_dot_product_attention($0, $1, $1, {}, scale=1)", is_mask ? "$2" : "None"),
        {queries, keys, x}, softmax_product(scores, array(keys), 0));
  }

  Draft& draft_;
  Random& random_ = draft_.random;
  Case& case_ = draft_.c;
  bool is_long_;
  std::int64_t most_elements_ = is_long_ ? 40'000 : 4000;
  IndexingSteps indexing_{draft_, Values::kSmallWhole, most_elements_};
};

}  // namespace

Case::Id add_random_indices(Random& random, Case& c, const Shape& shape, std::int64_t lowest,
                            std::int64_t end) {
  Array indices{random.pick(kIndexDTypes), shape, std::vector<Number>(element_count(shape))};
  const auto low = static_cast<std::int64_t>(std::max<Real>(lowest, lowest_of(indices.dtype)));
  const auto high = static_cast<std::int64_t>(
      std::min<Real>(std::max<std::int64_t>(end - 1, 0), highest_of(indices.dtype)));
  // The ends are next to the guard pages, and so few values repeat often.
  const int chance_of_an_end = random.pick({10, 10, 90});
  Random bulk(random.bits());
  for (Number& index : indices.elements)
    index.value = bulk.percent(chance_of_an_end) ? bulk.pick({low, high}) : bulk.between(low, high);
  const Case::Id input = add_random_input(random, c, indices);
  c.keep_values_of(input);
  return input;
}

void write_indexing(Draft& draft) {
  constexpr std::int64_t kMostElements = 6000;
  Random& random = draft.random;
  const DType dtype = random_dtype(random);
  const Shape shape = random_shape(random, kMostElements);
  const Case::Id x = draft.keep(draft.input(dtype, shape, Values::kWithSpecial));
  IndexingSteps steps(draft, Values::kWithSpecial, kMostElements);
  if (random.percent(8)) steps.spoil_an_index();
  draft.keep(steps.any(x));
}

void write_indexed_graph(Draft& draft) { IndexedGraph(draft, false).write(); }
void write_long_indexed_graph(Draft& draft) { IndexedGraph(draft, true).write(); }

}  // namespace shapejit::test
