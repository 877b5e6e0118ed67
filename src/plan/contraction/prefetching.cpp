#include "plan/contraction/prefetching.hpp"

#include <algorithm>

#include "ir/powers_of_two.hpp"
#include "kernels/patch.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::divide_up;
using kernels::Lookahead;
using kernels::Matmul;
using kernels::Prefetches;

constexpr std::int64_t kFromL2Bytes = 1024;  // ahead of its loads, to cover the second-level cache's latency
constexpr std::int64_t kFromMemoryBytes = 2048;  // and to cover the third's

constexpr std::int64_t kAlongDotRowBytes = 512;

// An address in `slot` that moves with the kernel's loops only along `dim`.
kernels::Operand ahead_in(const Matmul& kernel, int slot, const Size& offset, int dim = kBatch,
                          const Size& stride = 0) {
  kernels::Operand ahead{.slot = slot, .strides = std::vector<Size>(kernel.loops.size()), .offset = offset};
  ahead.strides[dim] = stride;
  return ahead;
}

// To the row of B that the kernel reads after so many bytes.
Size rows_of_b(const Matmul& kernel, std::int64_t bytes) {
  return std::max<std::int64_t>(2, bytes / kernel.tile.columns / size_of(kernel.b.dtype)) *
         kernel.b.strides[kK];
}

// For a B that is read where it lies, in one pass.
Size b_ahead_in_place(const Gemm& gemm, const Tiling& tiling, const Matmul& kernel, const Machine& machine) {
  const std::int64_t bytes = gemm.bytes_of(Gemm::kB) * (gemm.b().strides[kBatch] != 0 ? gemm.items() : 1);
  if (bytes <= machine.l2_bytes || tiling.packs_b || tiling.tile.kind == kernels::Tile::Kind::kLanes)
    return 0;
  const bool is_dot = tiling.tile.kind == kernels::Tile::Kind::kDot;
  if (machine.core->streaming.follows_plain_streams && (is_dot || gemm.extent(kM) <= 2)) return 0;
  return is_dot ? kAlongDotRowBytes : rows_of_b(kernel, kFromMemoryBytes);
}

bool only_batch_may_change(const Gemm& gemm) {
  return !any_changes(std::span(gemm.loops.extents).first(gemm.dims).subspan(kM)) &&
         std::ranges::none_of(gemm.loops.operands, [&](const Strided& operand) {
           return any_changes(std::span(operand.strides).first(gemm.dims));
         });
}

// While one item is multiplied, the next one's operands come in from wherever they are.
std::vector<Lookahead> look_ahead_to_items(const Gemm& gemm, std::int64_t packed_items, const Matmul& kernel,
                                           const Machine& machine) {
  const std::int64_t item_bytes =
      gemm.bytes_of(Gemm::kA) + gemm.bytes_of(Gemm::kB) + gemm.bytes_of(gemm.output);
  const std::int64_t all_bytes = item_bytes * gemm.items();
  const bool to_l1 = item_bytes <= machine.l1_bytes / 2;
  if (all_bytes <= (to_l1 && !machine.core->streaming.keeps_up_in_l2 ? machine.l1_bytes : machine.l2_bytes) ||
      item_bytes > machine.l2_bytes / 2)
    return {};

  const kernels::Tile& tile = kernel.tile;
  const bool lanes = tile.kind == kernels::Tile::Kind::kLanes;
  const std::int64_t tiles =
      lanes ? 1 : divide_up(gemm.extent(kM), tile.rows) * divide_up(gemm.extent(kN), tile.columns);
  const std::int64_t items_ahead = packed_items != 0 ? packed_items : divide_up(kFromMemoryBytes, item_bytes);
  // The processor keeps up by itself with whole, aligned lines that the second-level cache holds.
  const bool keeps_up =
      (lanes ? tile.columns : gemm.extent(kN)) * gemm.sum_bytes() % kernels::kLineBytes == 0 &&
      all_bytes <= machine.l2_bytes;

  std::vector<Lookahead> lookaheads;
  for (const int index : {Gemm::kA, Gemm::kB, gemm.output}) {
    const auto stride = [&](int dim) { return gemm.loops.operands[index].strides[dim].value; };
    if (stride(kBatch) == 0 || (keeps_up && (lanes || index == gemm.output))) continue;
    auto [rows, columns] = Gemm::dims_of(index);
    if (std::abs(stride(rows)) < std::abs(stride(columns))) std::swap(rows, columns);
    const int size = size_of(gemm.loops.operands[index].dtype);
    const auto [begin, end] = kernels::block_span({tile.items, gemm.extent(rows), gemm.extent(columns)},
                                                  {stride(kBatch), stride(rows), stride(columns)}, size);
    const auto next_item = [&](std::int64_t offset) {
      return ahead_in(kernel, ProductBlocks::slot_of(index), items_ahead * stride(kBatch) + offset, kBatch,
                      stride(kBatch));
    };
    if (end - begin <= 2 * gemm.bytes_of(index) * tile.items) {
      const std::int64_t share = divide_up(end - begin, tiles);
      lookaheads.push_back({next_item(begin), 1, share, share, to_l1});
    } else if (stride(columns) == size && !lanes) {
      lookaheads.push_back({next_item(0), divide_up(gemm.extent(rows), tiles), stride(rows),
                            gemm.extent(columns) * size, to_l1});
    }
  }
  return lookaheads;
}

class PassPrefetcher {
 public:
  PassPrefetcher(const Gemm& gemm, const ProductBlocks& blocks, const Matmul& kernel, const Machine& machine,
                 LaunchBuilder& builder)
      : gemm_(gemm), blocks_(blocks), kernel_(kernel), machine_(machine), builder_(builder) {}

  Prefetches plan() && {
    const Tiling& tiling = blocks_.tiling;
    const bool streams = tiling.residence == Residence::kStreamed;
    const bool writes_cached_carry = kernel_.operands.back().slot == ProductBlocks::kCarry &&
                                     (kernel_.carry || streams || blocks_.pass_count == 1);
    result_.results = tiling.tile.kind == kernels::Tile::Kind::kOuter && !writes_cached_carry &&
                      gemm_.bytes_of(gemm_.output) * gemm_.items() > machine_.l2_bytes / 2;
    if (tiling.residence == Residence::kWhole) {
      result_.b_ahead = b_ahead_in_place(gemm_, tiling, kernel_, machine_);
      if (blocks_.pass_count == 1)
        result_.lookaheads = prefetches_for_items(gemm_, tiling, 0, kernel_, machine_).lookaheads;
      if (result_.lookaheads.empty()) look_ahead_in_tall_a();
    } else if (kernel_.unpacking) {
      follow_quantized_b();
    } else if (streams) {
      follow_streamed_b();
    } else {
      if (blocks_.block_columns * tiling.block_length * gemm_.sum_bytes() > machine_.l1_bytes &&
          !machine_.core->streaming.follows_panels)
        result_.b_ahead = rows_of_b(kernel_, kFromL2Bytes);
      look_ahead_to_rows();
    }
    if (!kernel_.extent(kK).is_known() && !result_.lookaheads.empty())
      result_.usual_k = rounded(tiling.block_length / tiling.family->depth);
    return std::move(result_);
  }

 private:
  // Kernels know how much they prefetch. Where that follows a changing size, it takes few values.
  std::int64_t rounded(std::int64_t amount) const {
    return is_rounded_ ? power_of_two_at_least(amount) : amount;
  }

  // A tile fetches its place in the next strip. One panel simply runs on into the next.
  void follow_quantized_b() {
    const bool is_one_stream =
        kernel_.tile.columns == gemm_.b_format.panel_columns && blocks_.pass_count == 1;
    result_.b_ahead =
        is_one_stream ? 2 * kFromMemoryBytes : kernel_.tile.columns * gemm_.b().strides[kN].value;
  }

  void follow_streamed_b() {
    const Streaming& core = machine_.core->streaming;
    const std::int64_t length = blocks_.tiling.block_length;
    const std::int64_t tiles = blocks_.call_rows / kernel_.tile.rows;  // in a strip of columns
    const Size& stride = kernel_.b.strides[kN];
    const Size next_strip = kernel_.tile.columns * stride;
    if (tiles > 1) result_.b_ahead = rows_of_b(kernel_, kFromL2Bytes);
    // The tiles of one strip share the fetching of the next.
    if (gemm_.b_format.is_packed()) {
      if (tiles == 1) return;
      const std::int64_t share = rounded(divide_up(length * gemm_.b().strides[kK], tiles));
      result_.lookaheads.push_back(
          {ahead_in(kernel_, ProductBlocks::kB, next_strip, kN, stride), 1, share, share});
    } else if (size_of(kernel_.b.dtype) == 1 && tiles == 1) {
      // A thread's part of a row of bytes is too short for the processor to follow.
      result_.b_ahead = rounded(length) * kernel_.b.strides[kK];
    } else if (gemm_.extent(kM) > 2 && (length > kMostStreamedRows || gemm_.rows_of_b_share_a_set())) {
      if (core.follows_long_strides) result_.b_ahead = 0;
      // The line in which that strip starts is this one's too, unless they are aligned.
      result_.lookaheads.push_back(
          {ahead_in(kernel_, ProductBlocks::kB, next_strip + (kernels::kLineBytes - 1), kN, stride),
           rounded(divide_up(length, tiles)), kernel_.b.strides[kK],
           kernel_.tile.columns * size_of(kernel_.b.dtype)});
    } else if (gemm_.extent(kM) > 2 && core.bytes_ahead_in_rows != 0) {
      result_.b_ahead = core.bytes_ahead_in_rows;
    }
  }

  // A tile reads many rows side by side, which are too short for the processor to follow. So one row of tiles
  // shares the fetching of a later one's.
  void look_ahead_in_tall_a() {
    const kernels::Tile& tile = kernel_.tile;
    const std::int64_t row_bytes = blocks_.tiling.block_length * size_of(gemm_.a().dtype);
    const bool walks_down_a =
        tile.kind == kernels::Tile::Kind::kOuter && kernel_.has_rows_outermost() && gemm_.summed_items() == 1;
    const bool rows_fill_lines = gemm_.a().is_contiguous_along(kK) && row_bytes >= kernels::kLineBytes;
    const bool is_tall =
        gemm_.extent(kM) > tile.rows && gemm_.bytes_of(Gemm::kA) * gemm_.items() > machine_.l2_bytes;
    if (!walks_down_a || !rows_fill_lines || !is_tall) return;
    const Size& stride = kernel_.a.strides[kM];
    const std::int64_t rows_ahead =
        tile.rows * divide_up(2 * kFromMemoryBytes, tile.rows * rounded(row_bytes));
    const std::int64_t share = rounded(divide_up(tile.rows, divide_up(gemm_.extent(kN), tile.columns)));
    result_.lookaheads.push_back({ahead_in(kernel_, ProductBlocks::kA, rows_ahead * stride, kM, stride),
                                  share, stride, rounded(row_bytes)});
  }

  // While one call's rows are multiplied, the next one's A and carried sums come in.
  void look_ahead_to_rows() {
    const std::int64_t rows = blocks_.call_rows;
    const std::int64_t tiles = rows / kernel_.tile.rows * (blocks_.block_columns / kernel_.tile.columns);
    const auto share_of = [&](std::int64_t amount) { return rounded(divide_up(amount, tiles)); };
    if (kernel_.carry && blocks_.chunks == 1) {
      const std::int64_t share = share_of(rows * blocks_.carry_row_bytes(blocks_.block_columns));
      result_.lookaheads.push_back({ahead_in(kernel_, ProductBlocks::kNextCarry, 0), 1, share, share});
    }

    const ProductBlocks::Runs& runs = blocks_.next_a;
    if (runs.count == 0) return;
    const Strided& a = gemm_.a();
    // The runner may point this at a copy that the threads have packed together.
    const Size stride = blocks_.tiling.packs_a
                            ? Size::symbol(ProductBlocks::kNextAStride)
                            : builder_.stride(a.strides[a.is_contiguous_along(kK) ? kM : kK], a.dtype);
    result_.lookaheads.push_back(
        {ahead_in(kernel_, ProductBlocks::kNextA, 0), share_of(runs.count), stride, rounded(runs.bytes)});
  }

  const Gemm& gemm_;
  const ProductBlocks& blocks_;
  const Matmul& kernel_;
  const Machine& machine_;
  LaunchBuilder& builder_;
  bool is_rounded_ =
      gemm_.changes(kN) || gemm_.changes(kK) ||
      (gemm_.changes(kM) && (blocks_.chunks > 1 || blocks_.tiling.residence == Residence::kStreamed));
  Prefetches result_;
};

}  // namespace

Prefetches prefetches_for_items(const Gemm& gemm, const Tiling& tiling, std::int64_t packed_items,
                                const Matmul& kernel, const Machine& machine) {
  const bool has_reuse = gemm.extent(kM) > 2 || tiling.tile.kind == kernels::Tile::Kind::kLanes;
  if (gemm.extent(kBatch) == 1 || gemm.summed_items() > 1 || !has_reuse)
    return {.b_ahead = b_ahead_in_place(gemm, tiling, kernel, machine)};
  if (!only_batch_may_change(gemm)) return {};
  return {.lookaheads = look_ahead_to_items(gemm, packed_items, kernel, machine)};
}

ProductBlocks::Runs runs_to_prefetch(const Gemm& gemm, const ProductBlocks& blocks, const Machine& machine) {
  const Strided& a = gemm.a();
  const int size = size_of(a.dtype);
  if (blocks.tiling.residence != Residence::kBlocked ||
      gemm.bytes_of(Gemm::kA) * gemm.items() <= machine.l2_bytes / 4)
    return {};
  if (a.strides[kK] == size) return {blocks.call_rows, blocks.pass_length * size, a.strides[kM]};
  // Tiles fetch many short runs badly, so packing does better by itself unless it would wait long for them.
  if (a.strides[kM] != size || (blocks.tiling.packs_a && !machine.core->streaming.has_slow_l3)) return {};
  return {blocks.pass_length, blocks.call_rows * size, a.strides[kK]};
}

std::int64_t weight_bytes_to_fetch(const Gemm& gemm) {
  constexpr std::int64_t kMostRows = 32;  // with more, arithmetic hides the wait
  const bool is_one_matrix = gemm.items() == 1 && gemm.summed_items() == 1;
  if (!gemm.b_format.is_packed() || !is_one_matrix || gemm.extent(kM) > kMostRows) return 0;
  return std::clamp<std::int64_t>(gemm.extent(kN) * gemm.b().strides[kN], 0, gemm.bytes_of(Gemm::kB));
}

Prefetches prefetches_for_pass(const Gemm& gemm, const ProductBlocks& blocks, const Matmul& kernel,
                               const Machine& machine, LaunchBuilder& builder) {
  return PassPrefetcher(gemm, blocks, kernel, machine, builder).plan();
}

}  // namespace shapejit::plan
