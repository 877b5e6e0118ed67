#include "kernels/matmul/grid_tile.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>

#include "kernels/matmul/prefetcher.hpp"
#include "x86/operations.hpp"
#include "x86/shuffles.hpp"

namespace shapejit::kernels {
namespace {

std::vector<Patch> grid_patches(const Block& block, const Tile& tile) {
  std::vector<Patch> patches;
  for (int item = 0; item < block.items; item += tile.lane_items) {
    for (int row = 0; row < block.rows; ++row) {
      for (int column = 0; column < block.columns; column += tile.lanes) {
        Patch& patch = patches.emplace_back(Patch{.is_run = tile.lane_items == 1});
        for (int i = item; i < std::min(block.items, item + tile.lane_items); ++i) {
          for (int j = column; j < std::min(block.columns, column + tile.lanes); ++j)
            patch.push_back(
                {static_cast<std::int16_t>(i), static_cast<std::int16_t>(row), static_cast<std::int16_t>(j)});
        }
      }
    }
  }
  return patches;
}

int coordinate_of(Point point, int dim) { return std::array{point.item, point.row, point.column}[dim]; }

}  // namespace

GridTile::GridTile(const Matmul& kernel, x86::Vectors vectors, Nest& nest, std::array<int, 2> factors,
                   const Block& block, const Origin& origin)
    : kernel_(kernel),
      vectors_(vectors),
      nest_(nest),
      factors_(factors),
      origin_(origin),
      fold_{vectors, negates_ ? ir::Op::kMinimum : kernel.fold.value_or(ir::Op::kAdd), type_},
      patches_(grid_patches(block, kernel.tile)),
      accumulators_(patches_.size()) {
  for (x86::Vec& each : accumulators_) each = fold_.accumulator();
  list_terms();
}

PointStrides GridTile::strides_of(int factor) const {
  const std::vector<Size>& strides = nest_.operand(factors_[factor]).strides;
  return {strides[kBatch], strides[kM], strides[kN]};
}

GridTile::Lanes GridTile::lanes_inside(const Patch& patch, const Taps& taps) const {
  Lanes lanes = (1U << patch.count) - 1;
  for (const ir::Window& window : kernel_.windows) {
    for (int lane = 0; lane < patch.count; ++lane) {
      const std::int64_t index = origin_[window.axis] + coordinate_of(patch.points[lane], window.axis);
      if (!window.holds(index, taps[window.tap - kK])) lanes &= ~(1U << lane);
    }
  }
  return lanes;
}

bool GridTile::is_partial(int patch, Lanes lanes) const {
  return std::popcount(lanes) != patches_[patch].count;
}

// It grows with the tap, so each result takes its taps in order, whether or not the tile slides.
std::int64_t GridTile::position_of(const Patch& patch, const Taps& taps, int tap) const {
  const auto window = std::ranges::find(kernel_.windows, kK + tap, &ir::Window::tap);
  if (!tile_.slides || window == kernel_.windows.end() || window->axis == kN) return taps[tap];
  return window->position(coordinate_of(patch.points[0], window->axis), taps[tap]);
}

void GridTile::list_terms() {
  std::array<std::int64_t, Tile::kMostTapDims> extents{};
  for (int tap = 0; tap < tile_.tap_dims; ++tap) extents[tap] = kernel_.extent(kK + tap).constant();

  // Unless the tile slides, each tap loads anew.
  std::map<std::tuple<int, int, Size, Lanes>, int> numbers;
  Taps taps{};
  int round = 0;
  do {
    for (int patch = 0; patch < std::ssize(patches_); ++patch) {
      Term term{.accumulator = patch, .lanes = lanes_inside(patches_[patch], taps)};
      if (term.lanes == 0) continue;
      for (int factor = 0; factor < kernel_.factors(); ++factor) {
        const PointStrides strides = strides_of(factor);
        Load wanted{factor, patch, 0, factor == 0 ? term.lanes : (1U << patches_[patch].count) - 1};
        for (int tap = 0; tap < tile_.tap_dims; ++tap)
          wanted.offset = wanted.offset + taps[tap] * nest_.operand(factors_[factor]).strides[kK + tap];
        const bool is_broadcast = strides.column == 0 && (tile_.lane_items == 1 || strides.item == 0);
        const Lanes shape = is_broadcast ? 0 : wanted.lanes | (1U << patches_[patch].count);
        const auto [entry, is_new] =
            numbers.try_emplace({factor, tile_.slides ? 0 : round,
                                 wanted.offset + strides.offset_of(patches_[patch].points[0]), shape},
                                static_cast<int>(loads_.size()));
        if (is_new) loads_.push_back(wanted);
        term.loads[factor] = entry->second;
      }
      for (int tap = 0; tap < tile_.tap_dims; ++tap)
        term.rank[tile_.tap_dims - 1 - tap] = position_of(patches_[patch], taps, tap);
      term.rank[tile_.tap_dims] = term.loads[tile_.streamed_factor];
      term.rank.back() = std::ssize(terms_);
      terms_.push_back(term);
    }
    ++round;
  } while (step_index(std::span(taps).first(tile_.tap_dims), std::span(extents).first(tile_.tap_dims)));
  std::ranges::sort(terms_, {}, &Term::rank);
}

std::uint32_t GridTile::words_of(Lanes lanes) const {
  if (!vectors_.wide) return lanes;
  std::uint32_t words = 0;
  for (int lane = 0; lane < vectors_.lanes; ++lane) words |= ((lanes >> lane) & 1U) * (3U << (2 * lane));
  return words;
}

x86::Vec GridTile::negated(x86::Vec x) const {
  const x86::Vec sign = vectors_.constant(type_, ir::sign_bit_of(type_));
  return x86::binary(vectors_, ir::Op::kXor, type_, x, sign);
}

// The other lanes hold anything.
x86::Vec GridTile::load_partly(x86::Loader& loader, int factor, x86::Offsets offsets, Lanes lanes) {
  const DType dtype = nest_.operand(factors_[factor]).dtype;
  const x86::Address base = nest_.at(factors_[factor]);
  if (code_.avx512() && size_of(dtype) >= 4 && offsets.has_stride(size_of(dtype))) {
    return code_.define(vectors_.bytes(type_), {.mnemonic = x86::Mnemonic::vmovups,
                                                .mask = code_.mask_constant(words_of(lanes)),
                                                .address = offsets.address_of(0, base)});
  }
  offsets.count = std::bit_width(lanes);
  for (int lane = 0, source = std::countr_zero(lanes); lane < offsets.count; ++lane) {
    if (((lanes >> lane) & 1U) != 0) source = lane;
    offsets.bytes[lane] = offsets.bytes[source];
    offsets.indices[lane] = offsets.indices[source];
  }
  return loader.gather(dtype, base, offsets);
}

x86::Vec GridTile::load(x86::Loader& loader, const Load& wanted, int index) {
  const Operand& operand = nest_.operand(factors_[wanted.factor]);
  const Size offset = wanted.offset + index * operand.strides[kK + tile_.tap_dims];
  const x86::Offsets offsets = patches_[wanted.patch].offsets(code_, strides_of(wanted.factor), offset);
  const bool is_whole = !is_partial(wanted.patch, wanted.lanes);
  x86::Vec value = is_whole ? loader.gather(operand.dtype, nest_.at(factors_[wanted.factor]), offsets)
                            : load_partly(loader, wanted.factor, offsets, wanted.lanes);
  value = value.as(vectors_.bytes(type_));
  return negates_ ? negated(value) : value;
}

void GridTile::add(const Term& term, x86::Vec a, x86::Vec b) {
  using enum x86::Mnemonic;
  const x86::Vec sum = accumulators_[term.accumulator];
  const bool is_whole = !is_partial(term.accumulator, term.lanes);
  if (kernel_.fold || !ir::is_float(type_)) {
    if (!is_whole) a = x86::blend_words(code_, fold_.identity(), a, words_of(term.lanes));
    if (kernel_.fold) return fold_.accumulate(sum, a);
  }
  if (is_whole || !ir::is_float(type_)) return x86::multiply_add(vectors_, kernel_.step, type_, sum, a, b);
  // Zeros would not do for padding, since a filter may be infinite.
  x86::Instruction fma{.mnemonic = sized(vfmadd231ps, vectors_.wide), .tied = sum, .a = a, .b = b};
  if (code_.avx512()) {
    fma.dst = sum;
    fma.mask = code_.mask_constant(term.lanes);
    return code_.append(fma);
  }
  const x86::Vec added = code_.define(sum.bytes, fma);
  code_.append({vblendps, static_cast<int>(words_of(term.lanes)), sum, sum, sum, added});
}

void GridTile::add_step(int index) {
  std::vector<x86::Vec> values(loads_.size());
  for (const Term& term : terms_) {
    for (int factor = kernel_.factors() - 1; factor >= 0; --factor) {
      x86::Vec& value = values[term.loads[factor]];
      if (value.valid() && (factor == 0 || !tile_.reloads_b)) continue;
      x86::Loader loader(vectors_);  // a new one, since the terms say what is shared
      value = load(loader, loads_[term.loads[factor]], index);
    }
    add(term, values[term.loads[0]], values[term.loads[1]]);
  }
}

std::vector<x86::Vec> GridTile::results() {
  std::vector<x86::Vec> values = accumulators_;
  for (x86::Vec& value : values) value = negates_ ? negated(value) : value;
  return values;
}

}  // namespace shapejit::kernels
