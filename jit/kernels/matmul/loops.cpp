#include "kernels/matmul/loops.hpp"

#include <algorithm>

#include "kernels/matmul/alike_parts.hpp"

namespace shapejit::kernels {

MatmulLoops::MatmulLoops(const Matmul& kernel, x86::Vectors vectors, Nest& nest, Operand& moving_b)
    : kernel_(kernel),
      nest_(nest),
      moving_b_(moving_b),
      prefetcher_(vectors.code, nest, kernel.prefetches.lookaheads),
      sum_(nest, vectors, kernel.sum_type()) {}

void MatmulLoops::walk_items(const Nest::Body& body) {
  nest_.walk(kBatch, kernel_.extent(kBatch), {tile_.items, 1}, [&](int items) {
    prefetcher_.start_item();
    body(items);
  });
}

void MatmulLoops::walk_tiles(const std::function<void()>& start_strip, const TileBody& body) {
  if (kernel_.has_rows_outermost()) {
    walk_rows([&](int rows) {
      prefetcher_.start_along(kM);
      walk_columns([&](int columns) { body(rows, columns); });
    });
  } else {
    walk_columns([&](int columns) {
      prefetcher_.start_along(kN);
      start_strip();
      walk_rows([&](int rows) { body(rows, columns); });
    });
  }
}

void MatmulLoops::walk_grid(const GridBody& body) {
  prefetcher_.start_item();
  walk_grid_from(0, {}, {}, body);
}

// Tiles that meet other padding get code of their own.
void MatmulLoops::walk_grid_from(std::size_t level, std::array<int, 3> sizes, GridTile::Origin origin,
                                 const GridBody& body) {
  if (level == kernel_.order.size()) return body({sizes[kBatch], sizes[kM], sizes[kN]}, origin);
  const MatmulDim dim = kernel_.order[level];
  const std::array most{tile_.items, tile_.rows, tile_.columns};
  const std::array unit{tile_.lane_items, 1, std::min(tile_.lanes, tile_.columns)};
  const auto window = std::ranges::find(kernel_.windows, dim, &ir::Window::axis);
  const bool has_window = window != kernel_.windows.end();
  const std::vector<AlikeParts> parts = find_alike_parts(
      even_parts(kernel_.extent(dim).constant(), most[dim], unit[dim]), has_window ? &*window : nullptr,
      has_window ? kernel_.extent(window->tap).constant() : 1);
  std::vector<Nest::Run> runs;
  for (const AlikeParts& each : parts) runs.push_back({each.count, each.size});
  auto next = parts.begin();
  nest_.walk_runs(dim, runs, [&](int size) {
    sizes[dim] = size;
    origin[dim] = next++->first;
    walk_grid_from(level + 1, sizes, origin, body);
  });
}

// `steps` ends in a whole tile or pass, which a count follows with its halves.
std::vector<int> MatmulLoops::with_halves(int dim, std::vector<int> steps) const {
  const int grain = kernel_.loops[dim].grain;
  while (steps.back() > grain) steps.push_back(std::max(1, steps.back() / grain / 2) * grain);
  return steps;
}

void MatmulLoops::walk(int dim, int step, const Nest::Body& body) {
  const Matmul::Loop& loop = kernel_.loops[dim];
  if (loop.extent.is_known()) return nest_.walk(dim, loop.extent, {step}, body);
  nest_.walk(dim, loop.extent, with_halves(dim, {step}), body, loop.remainder);
}

void MatmulLoops::walk_evenly(int dim, int most, int unit, const Nest::Body& body) {
  const auto [first, second, third] = even_parts(kernel_.extent(dim).constant(), most, unit);
  nest_.walk_runs(dim, {{first.count, first.size}, {second.count, second.size}, {third.count, third.size}},
                  body);
}

void MatmulLoops::walk_rows(const Nest::Body& body) {
  if (!kernel_.extent(kM).is_known()) return walk(kM, tile_.rows, body);
  walk_evenly(kM, tile_.rows, 1, body);
}

// Tiles that are narrower than B's panels move on inside the last of them.
void MatmulLoops::walk_columns(const Nest::Body& body) {
  const Matmul::Loop& loop = kernel_.loops[kN];
  const bool in_panels = kernel_.b.strides[kN] != kernel_.b_column_stride;
  if (loop.extent.is_known() && !in_panels && tile_.kind == Tile::Kind::kOuter &&
      tile_.columns % tile_.lanes == 0)
    return walk_evenly(kN, tile_.columns, tile_.lanes, body);
  const bool enters_panel = !loop.extent.is_known() && loop.grain < tile_.columns && in_panels;
  if (!enters_panel) return walk(kN, tile_.columns, body);
  const auto whole_or_rest = [&](int columns) {
    if (columns == tile_.columns) return body(columns);
    moving_b_.strides[kN] = kernel_.b_column_stride;
    nest_.walk_remaining(kN, std::span<const int>(with_halves(kN, {tile_.columns})).subspan(1), body,
                         loop.remainder);
    moving_b_.strides[kN] = kernel_.b.strides[kN];
  };
  nest_.walk(kN, loop.extent, {tile_.columns}, whole_or_rest, 1);
}

void MatmulLoops::walk_sum(std::span<const x86::Vec> accumulators, int step_length, const Step& step) {
  const int pass_length = tile_.unroll * step_length;
  const Nest::Body pass = [&](int length) {
    const int steps = static_cast<int>(divide_up(length, step_length));
    for (int i = 0; i < steps; ++i) {
      prefetcher_.emit_share(i, steps);
      step(i * step_length, std::min(step_length, length - i * step_length));
    }
    prefetcher_.end_pass();
  };
  start_prefetching(pass_length);
  sum_.start_tile(accumulators);
  walk_sums_from(static_cast<int>(kernel_.loops.size()) - 1, pass_length, pass);
  prefetcher_.end_tile();
}

void MatmulLoops::start_prefetching(int pass_length) {
  const Size& k = kernel_.extent(pass_dim_);
  std::int64_t passes = divide_up(k.is_known() ? k.constant() : kernel_.prefetches.usual_k, pass_length);
  bool is_exact = k.is_known();
  for (const Matmul::Loop& loop : std::span(kernel_.loops).subspan(pass_dim_ + 1)) {
    passes *= std::max<std::int64_t>(1, loop.extent.constant());
    is_exact &= loop.extent.is_known();
  }
  prefetcher_.start_tile(passes * kernel_.prefetches.usual_further, is_exact);
}

void MatmulLoops::walk_sums_from(int dim, int pass_length, const Nest::Body& pass) {
  if (dim == pass_dim_) return walk_in_blocks(dim, pass_length, pass);
  walk_in_blocks(dim, 1, [&](int) { walk_sums_from(dim - 1, pass_length, pass); });
}

// A count is cut at the same places as a known extent.
void MatmulLoops::walk_in_blocks(int dim, int step, const Nest::Body& body) {
  const Matmul::Loop& loop = kernel_.loops[dim];
  const auto walk_known = [&](std::int64_t extent) {
    sum_.walk(dim, extent, loop.blocks.shortest(),
              [&](std::int64_t length) { nest_.walk(dim, length, {step}, body); });
  };
  if (loop.extent.is_known()) return walk_known(loop.extent.constant());
  if (!loop.blocks.any()) return walk(dim, step, body);

  const auto [longest, middle, shortest] = loop.blocks.lengths;
  sum_.open_totals();
  const auto block_or_rest = [&](int length) {
    if (length < loop.blocks.shortest()) return body(length);
    walk_known(length);
    sum_.end_block();
  };
  nest_.walk(dim, loop.extent, with_halves(dim, {longest, middle, shortest, step}), block_or_rest,
             loop.remainder);
  sum_.close_totals();
}

}  // namespace shapejit::kernels
