#include "plan/contraction/grid/summation.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "ir/dtypes.hpp"
#include "ir/powers_of_two.hpp"

namespace shapejit::plan {
namespace {

double points_between(const Loops& loops, int first, int end) {
  double points = 1;
  for (int dim = first; dim < end; ++dim) points *= static_cast<double>(loops.extents[dim].value);
  return points;
}

// In the stage's axes.
Route route_of_sums(const graph::Stage& stage, std::optional<int> leader) {
  const auto kept = static_cast<int>(stage.result_extents().size());
  Route route;
  if (!leader) {
    for (int dim = kept; dim < std::ssize(stage.extents); ++dim) {
      if (stage.extents[dim] != 1 || std::ranges::count(stage.reads[0].windows, dim, &ir::Window::tap) > 0)
        route.push_back({.dim = dim});
    }
    return route;
  }
  const graph::Stage& alone = stage.sums.empty() ? stage : stage.sums.front().alone;
  const int shift = kept - static_cast<int>(alone.result_extents().size());
  route = find_route(loops_of(alone), *leader, [&](int dim) { return dim + shift >= kept; });
  for (Leg& leg : route) leg.dim += shift;
  return route;
}

// The last of the result's dimensions has a stride that holds from panel to panel. This turns it into one
// within a panel, and puts a dimension for the panels after it.
Summation in_panels(Summation whole, int factor, std::int64_t columns) {
  const int dim = whole.kept - 1;
  Loops& loops = whole.loops;
  loops.extents.insert(loops.extents.begin() + whole.kept, whole.extent(dim) / columns);
  loops.extents[dim] = columns;
  for (Strided& operand : loops.operands)
    operand.strides.insert(operand.strides.begin() + whole.kept, operand.strides[dim] * columns);
  loops.operands[factor].strides[dim] = whole.element_bytes(factor);
  ++whole.kept;
  whole.factor_in_panels = factor;
  for (ir::Window& window : whole.windows) ++window.tap;
  return whole;
}

// The whole panels, and the columns past them.
std::vector<Summation> cut_at_last_panel(const Summation& whole, int factor, int panel_columns) {
  const int dim = whole.kept - 1;
  const std::int64_t rest = whole.extent(dim) % panel_columns;
  const std::int64_t first_of_rest = whole.extent(dim) - rest;
  std::vector<Summation> parts;
  if (first_of_rest > 0) parts.push_back(in_panels(whole.part(dim, 0, first_of_rest), factor, panel_columns));
  if (rest > 0) parts.push_back(in_panels(whole.part(dim, first_of_rest, rest), factor, rest));
  return parts;
}

// Tiles cannot span the edges of a window that is too long to unroll, so its interior is a part of its own.
void cut_off_edges(Summation whole, std::vector<Summation>& parts) {
  const ir::Window* window = whole.window_with_tap(whole.loops.rank() - 1);
  if (window != nullptr && whole.extent(window->tap) > kMostUnrolledTaps) {
    const std::int64_t extent = whole.extent(window->axis);
    const std::int64_t first = window->indices_at(0, extent).first;
    const std::int64_t end = window->indices_at(whole.extent(window->tap) - 1, extent).end;
    if (first < end && window->holds(first, 0)) {
      for (const auto& [from, to] : {std::pair(first, end), {0, first}, {end, extent}}) {
        if (from < to) parts.push_back(whole.part(window->axis, from, to - from));
      }
      return;
    }
  }
  parts.push_back(std::move(whole));
}

}  // namespace

double Summation::results() const { return points_between(loops, 0, kept); }
double Summation::sum_length() const { return points_between(loops, kept, loops.rank()); }

const ir::Window* Summation::window_along(int dim) const {
  const auto found = std::ranges::find(windows, dim, &ir::Window::axis);
  return found != windows.end() ? &*found : nullptr;
}

const ir::Window* Summation::window_with_tap(int dim) const {
  const auto found = std::ranges::find(windows, dim, &ir::Window::tap);
  return found != windows.end() ? &*found : nullptr;
}

int Summation::closest_dim(int operand, int first, int end) const {
  int closest = Loops::kUnit;
  for (int dim = first; dim < end; ++dim) {
    const std::int64_t step = std::abs(stride(operand, dim));
    if (step != 0 && extent(dim) > 1 &&
        (closest == Loops::kUnit || step < std::abs(stride(operand, closest))))
      closest = dim;
  }
  return closest;
}

Summation Summation::part(int dim, std::int64_t first, std::int64_t length) const {
  Summation piece = *this;
  for (Strided& operand : piece.loops.operands)
    operand.offset = operand.offset + operand.strides[dim] * first;
  piece.loops.extents[dim].value = length;
  for (ir::Window& window : piece.windows) {
    if (window.axis == dim) window = window.part(first, length, piece.extent(window.tap));
  }
  return piece;
}

Summation Summation::steadied() const {
  constexpr std::int64_t kFew = 16;  // values, each of which may have kernels of its own
  const auto rounded = [](std::int64_t value) { return power_of_two_at_least(std::abs(value)); };
  Summation steady = *this;
  for (int dim = 0; dim < loops.rank(); ++dim) {
    Amount& length = steady.loops.extents[dim];
    length.changes &= length > kFew && window_with_tap(dim) == nullptr;
    if (length.changes) length.value = rounded(length);
    for (Strided& operand : steady.loops.operands) {
      Amount& step = operand.strides[dim];
      if (step.changes && std::abs(step) > kFew * size_of(operand.dtype))
        step.value = spread_stride(rounded(step));
    }
  }
  for (ir::Window& window : steady.windows)
    window.end += window.step * (steady.extent(window.axis) - extent(window.axis));
  return steady;
}

std::vector<Summation> find_summations(const graph::Stage& stage, const Loops& loops,
                                       std::optional<int> leader) {
  const auto* pooling = std::get_if<graph::Pooling>(&stage.body);
  Summation whole{.factors = pooling != nullptr ? 1 : 2,
                  .output = static_cast<int>(stage.reads.size()),
                  .windows = stage.reads[0].windows,
                  .sum_type = ir::compute_type(dtype_of_factor(stage, 0)),
                  .is_block = stage.is_block};
  if (pooling != nullptr) whole.fold = pooling->fold;
  if (pooling == nullptr) whole.prologues = prologues_of(std::get<graph::Product>(stage.body));
  const int packed = pooling == nullptr && stage.reads[1].format.is_packed() ? 1 : 0;
  const int panel_axis = stage.reads[packed].panel_axis;

  // A window's axis, and one in panels, can be neither turned nor merged.
  Loops all = loops;
  const auto kept = static_cast<int>(stage.result_extents().size());
  Route route = find_route(all, whole.output, [&](int dim) {
    return dim < kept && dim != panel_axis && std::ranges::count(whole.windows, dim, &ir::Window::axis) == 0;
  });
  const auto dims_so_far = [&] { return static_cast<int>(std::ranges::count(route, false, &Leg::merges)); };
  const Route sums = route_of_sums(stage, leader);
  // It stands for the axis of a window whose result has one index.
  all.extents.emplace_back(1);
  for (Strided& operand : all.operands) operand.strides.emplace_back(0);
  for (ir::Window& window : whole.windows) {
    const int axis = std::exchange(window.axis, dims_so_far());
    route.push_back({.dim = axis == ir::Window::kNoAxis ? loops.rank() : axis});
  }
  if (panel_axis >= 0) route.push_back({.dim = panel_axis});
  whole.kept = dims_so_far();
  for (ir::Window& window : whole.windows)
    window.tap = whole.kept + static_cast<int>(std::ranges::find(sums, window.tap, &Leg::dim) - sums.begin());
  route.insert(route.end(), sums.begin(), sums.end());
  if (sums.empty()) route.push_back({.dim = loops.rank()});
  if (!can_follow(all, route)) return {};
  whole.loops = follow(all, route);

  std::vector<Summation> parts;
  if (panel_axis < 0) {
    cut_off_edges(std::move(whole), parts);
    return parts;
  }
  for (Summation& part : cut_at_last_panel(whole, packed, stage.reads[packed].format.panel_columns))
    cut_off_edges(std::move(part), parts);
  return parts;
}

}  // namespace shapejit::plan
