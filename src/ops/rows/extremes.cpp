// The place of an extreme is the least position at which the row has that value. Both are plain folds, which
// may run in any order and fuse as any others do. Memory is read once: the second fold finds the row in the
// cache, or else a part of it.
#include <algorithm>
#include <cstdlib>
#include <utility>

#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

// Bytes that a search may read between its two looks at an element, and still find it in the second cache.
constexpr std::int64_t kMostBytesInFlight = 256 << 10;
// Bytes of a part along which vectors run. The first cache holds it, and the next one while that is
// prefetched.
constexpr std::int64_t kPartBytes = 8 << 10;
// Rows that a kernel takes at once, if they lie side by side.
constexpr std::int64_t kRowsInFlight = 256;
// To search one window of a row again should cost little beside the row, and to end a window little beside
// it.
constexpr std::int64_t kFewestWindows = 8;
constexpr std::int64_t kLeastWindowBytes = 256;
// Up to so many bytes in all, to read everything twice is quicker than the further stages that windows take.
constexpr std::int64_t kMostBytesReadTwice = 7 << 10;

// Dimension `dim` as `count` windows, `step` apart, that reach its end. A last dimension runs along a window.
constexpr ViewRow kWindowsRow{.schemas = "windows(Tensor(a) self, int dim, int count, int step) -> Tensor(a)",
                              .rule = [](const Call& call, Dims& shape) -> ViewMap {
                                const auto dim = static_cast<int>(call.integer(1));
                                shape = call.shape(0);
                                shape.push_back(shape[dim] - ((call.integer(2) - 1) * call.integer(3)));
                                shape[dim] = call.integer(2);
                                IndexMap map = IndexMap::stepping(call.shape(0), dim, 0, call.integer(3));
                                map.add(dim, static_cast<int>(shape.size()) - 1);
                                return map;
                              }};

// One window along `dim` of each row, from the place that `start` has for that row.
constexpr IndexingRow kWindowAtRow{
    .schemas = "window_at(Tensor self, int dim, Tensor start, int width) -> Tensor",
    .rule = [](const Call& call) {
      const auto dim = static_cast<std::size_t>(call.integer(1));
      Indexing places{.space = call.shape(0), .map = IndexMap::identity(call.shape(0)), .is_trusted = true};
      places.space[dim] = call.integer(3);
      places.map.add(static_cast<int>(dim), Indexing::axis_of_index(0));
      const std::int64_t starts = call.shape(0)[dim] - call.integer(3) + 1;
      places.indices.push_back({std::get<Ref>(call[2]), 2, dim, starts, IndexMap::identity(call.shape(2))});
      return places;
    }};

// An element that two windows share does no harm, so what is left over lengthens each of them. This finds a
// step near `wanted` that leaves the least.
std::int64_t step_of_windows(std::int64_t extent, std::int64_t wanted) {
  std::int64_t best = wanted;
  for (std::int64_t step = wanted; step > wanted / 2 && extent % best > 0; --step) {
    if (extent % step * best < extent % best * step) best = step;
  }
  return best;
}

// Values, and the position in its row that each of them stands for.
struct Candidates {
  Ref values;
  Ref positions;
};

// Each search keeps the dimensions that it goes through, with extent 1.
class Search {
 public:
  Search(const Call& call, const Reduction& reduction, std::string_view fold, const Composer& composer)
      : self_(call.layout(0)), reduction_(reduction), fold_(fold), composer_(composer) {
    for (int dim = 0; dim < std::ssize(self_.shape); ++dim) {
      if (!reduction.dims[dim]) continue;
      dims_.push_back(dim);
      row_shape_[dim] = self_.shape[dim];
    }
  }

  Candidates winners() const {
    const bool has_room_for_windows = self_.shape.size() < kMaxRank;
    if (has_room_for_windows && is_a_long_run_in_memory()) return winners_by_best_window();
    const Candidates all{composer_.tensor(0), composer_.positions(row_shape_, row_major_strides(row_shape_))};
    return best_of(has_room_for_windows && is_beyond_the_cache() ? winners_of_parts(all) : all, dims_);
  }

 private:
  std::int64_t row_bytes() const { return reduction_.length() * size_of(self_.dtype); }

  bool is_a_long_run_in_memory() const {
    if (!composer_.is_in_memory(0) || row_bytes() < kFewestWindows * kLeastWindowBytes) return false;
    if (element_count(self_.shape) <= kMostBytesReadTwice / size_of(self_.dtype)) return false;
    const Dims dense = row_major_strides(row_shape_);
    return std::ranges::all_of(dims_, [&](std::int64_t dim) { return self_.strides[dim] == dense[dim]; });
  }

  std::int64_t bytes_across_rows() const {
    const std::int64_t rows = element_count(self_.shape) / reduction_.length();
    return size_of(self_.dtype) *
           std::clamp<std::int64_t>(reduction_.spacing, 1, std::min(rows, kRowsInFlight));
  }

  bool is_beyond_the_cache() const { return reduction_.length() > kMostBytesInFlight / bytes_across_rows(); }

  Ref positions_along(std::int64_t dim, std::int64_t count, std::int64_t step) const {
    Dims shape = Dims::filled(self_.shape.size(), 1);
    shape[dim] = count;
    return composer_.positions(shape, Dims::filled(shape.size(), step));
  }

  Ref without_last(Ref x) const { return composer_.apply("squeeze", {x, Scalar(-1)}); }

  Ref windows_of(Ref x, std::int64_t dim, std::int64_t count, std::int64_t step) const {
    return composer_.apply<kWindowsRow>({x, Scalar(dim), Scalar(count), Scalar(step)});
  }

  Ref extreme_of(Ref values, const IntList& dims) const {
    return composer_.apply(fold_, {values, dims, Scalar(true)});
  }

  // The positions are below `end`.
  Ref first_place_of(Ref best, Candidates among, const IntList& dims, std::int64_t end) const {
    Ref is_best = composer_.apply("eq", {among.values, best});
    if (is_floating(self_.dtype))  // the best is NaN if any is
      is_best = composer_.apply("bitwise_or", {is_best, composer_.apply("isnan", {among.values})});
    // Not the end itself, which would make a kernel for each.
    const std::int64_t past_all =
        range_of(std::in_range<std::int32_t>(end) ? DType::kI32 : DType::kI64).highest;
    const Ref places = composer_.apply("where", {is_best, among.positions, Scalar(past_all)});
    return composer_.apply("amin", {places, dims, Scalar(true)});
  }

  Candidates best_of(Candidates among, const IntList& dims) const {
    const Ref best = extreme_of(among.values, dims);
    return {best, first_place_of(best, among, dims, reduction_.length())};
  }

  // The one pass over all elements finds only the extreme of each window. The first window that has the best
  // of those is then gathered and searched.
  Candidates winners_by_best_window() const {
    const std::int64_t length = reduction_.length();
    const std::int64_t bytes = std::clamp(row_bytes() / (2 * kFewestWindows), kLeastWindowBytes, kPartBytes);
    const std::int64_t step = step_of_windows(length, bytes / size_of(self_.dtype));
    const std::int64_t count = length / step;
    const std::int64_t width = length - ((count - 1) * step);

    const std::int64_t dim = dims_.back();
    Dims merged = self_.shape;
    for (const std::int64_t each : dims_) merged[each] = each == dim ? length : 1;
    const Ref rows = composer_.reshape(composer_.tensor(0), merged);

    const Ref leaders = without_last(extreme_of(windows_of(rows, dim, count, step), {std::ssize(merged)}));
    const Ref best = extreme_of(leaders, {dim});
    const Ref start =
        first_place_of(best, {leaders, positions_along(dim, count, step)}, {dim}, length - width + 1);
    const Ref window = composer_.apply<kWindowAtRow>({rows, Scalar(dim), start, Scalar(width)});
    const Ref within = first_place_of(best, {window, positions_along(dim, width, 1)}, {dim}, width);
    return {best, composer_.apply("add", {composer_.apply("to", {start, DType::kI64}), within})};
  }

  // A part has the dimensions that lie closest in memory, and a window of the next.
  Candidates winners_of_parts(Candidates all) const {
    IntList by_stride = dims_;
    std::ranges::sort(by_stride, {},
                      [&](std::int64_t dim) { return std::pair(std::abs(self_.strides[dim]), dim); });
    const std::int64_t bytes = reduction_.spacing == 0 ? kPartBytes : kMostBytesInFlight / 2;
    std::int64_t wanted = bytes / bytes_across_rows();
    auto next = by_stride.begin();
    for (; next + 1 != by_stride.end() && self_.shape[*next] <= wanted; ++next) wanted /= self_.shape[*next];
    IntList inner(by_stride.begin(), next);
    const std::int64_t dim = *next;
    const std::int64_t extent = self_.shape[dim];
    if (wanted > 1 && extent < 2 * wanted) {
      inner.push_back(dim);
      return best_of(all, inner);
    }
    const std::int64_t step = step_of_windows(extent, wanted);
    // Blocks cannot divide windows that overlap, so a matmul under them would be stored whole.
    const bool keeps_blocks = extent % step == 0 || inner.empty() || composer_.is_in_memory(0);
    if (step == 1 || !keeps_blocks) return best_of(all, inner);

    inner.push_back(std::ssize(self_.shape));
    const Candidates found = best_of({windows_of(all.values, dim, extent / step, step),
                                      windows_of(all.positions, dim, extent / step, step)},
                                     inner);
    return {without_last(found.values), without_last(found.positions)};
  }

  const Layout& self_;
  const Reduction& reduction_;
  std::string_view fold_;
  const Composer& composer_;
  IntList dims_;
  Dims row_shape_ = Dims::filled(self_.shape.size(), 1);
};

bool gives_indices(const Call& call) { return call.result() == 1 || call.schema().name.starts_with("arg"); }

DType type_of_search(const Call& call, const Reduction& reduction) {
  if (call.dtype(0) == DType::kBool && call.schema().name.starts_with("arg") && !call.dialect().is_numpy())
    call.refuse({0}, "it is defined for numbers, not for bool");
  const DType values = type_of_extreme(call, reduction);
  return gives_indices(call) ? DType::kI64 : values;
}

constexpr ReductionRow kSearchTyping{.form = ReductionRow::Form::kFolds, .type = type_of_search};

Layout infer_search(const Call& call) {
  Layout result;
  infer_reduction(kSearchTyping, call, result);
  return result;
}

Ref expand_search(const Call& call, const Layout& result, const Composer& composer) {
  const std::string_view fold = call.schema().name.ends_with("max") ? "amax" : "amin";
  if (call.size() == 1) return composer.apply(fold, {composer[0]});
  Layout layout;
  const Reduction reduction = infer_reduction(kSearchTyping, call, layout);
  if (reduction.length() == 1 || element_count(result.shape) == 0) {
    return gives_indices(call) ? composer.filled(Scalar(0), DType::kI64, result.shape)
                               : composer.apply(fold, {composer[0], composer[1], composer[2]});
  }
  const Candidates found = Search(call, reduction, fold, composer).winners();
  return composer.reshape(
      gives_indices(call) ? composer.apply("to", {found.positions, DType::kI64}) : found.values,
      result.shape);
}

constexpr CompositeRow kExtremeRows[] = {
    {"argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor",
     "The index of the first greatest element along `dim`, or among all in row-major order. NaN is greater "
     "than any number, and the zeros tie.",
     "numbers; gives i64", infer_search, expand_search},
    {"argmin(Tensor self, int? dim=None, bool keepdim=False) -> Tensor",
     "The index of the first least element along `dim`, or among all in row-major order. NaN is less than "
     "any number, and the zeros tie.",
     "numbers; gives i64", infer_search, expand_search},
    {"max(Tensor self) -> Tensor\n"
     "max.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)",
     "Of one tensor, its `amax`; along `dim`, its `amax` and its `argmax`.", "all dtypes", infer_search,
     expand_search},
    {"min(Tensor self) -> Tensor\n"
     "min.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)",
     "Of one tensor, its `amin`; along `dim`, its `amin` and its `argmin`.", "all dtypes", infer_search,
     expand_search},
};

}  // namespace

std::span<const CompositeRow> extreme_rows() { return kExtremeRows; }

}  // namespace shapejit::ops
