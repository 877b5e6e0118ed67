#include "plan/contraction/packing.hpp"

#include <span>

#include "graph/costs.hpp"
#include "ir/builder.hpp"
#include "ir/powers_of_two.hpp"
#include "plan/elementwise/walk.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::Elementwise;

// In multiply-adds, for each element.
double packing_cost(const Gemm& gemm, int factor) {
  constexpr double kCopyingCost = 16;
  return kCopyingCost +
         (gemm.is_computed(factor) ? graph::instructions_in(gemm.prologues[factor]->program) : 0);
}

// None is known to be none, whatever the stride.
Amount offset_along(Amount indices, Amount stride) {
  return indices == 0 && !indices.changes ? Amount() : indices * stride;
}

// A block's source comes from memory, so it is read in order; its copy is in the cache.
void read_in_order(Elementwise& copy) {
  constexpr int kRowsAhead = 4;  // the rows are too short for the processor's prefetcher to get going
  if (copy.walk == Elementwise::Walk::kTiles) copy.walk = Elementwise::Walk::kStrips;

  if (copy.walk != Elementwise::Walk::kRows || !copy.operands[0].is_contiguous()) return;
  for (const kernels::Operand& source : copy.inputs())
    copy.prefetch_bytes.push_back(source.is_contiguous() ? kRowsAhead * source.strides[0] : 0);
}

}  // namespace

struct Packer::Copy {
  struct Loop {
    Size extent;  // not set for K, which steps from block to block
    int dim;
    int indices = 1;  // of that dimension, in one step
  };

  int factor;
  std::vector<Loop> nest;

  Amount first_column;
};

Packer::Packer(const Gemm& gemm, const Tiling& tiling, const x86::Target& target, bool whole_items,
               LaunchBuilder& builder)
    : gemm_(gemm), tiling_(tiling), target_(target), whole_items_(whole_items), builder_(builder) {
  const int size = gemm.sum_bytes();
  const DType dtype = tiling.family->block_dtype(ir::storage_type(gemm.sum_type));
  const Amount steps =
      gemm.loops.extents[kK].giving(kernels::divide_up(tiling.block_length, tiling.family->depth));
  packed_a_ = packed_b_ = {Bindings::kScratch, dtype, std::vector<Amount>(gemm.dims)};

  // Tiles are faster if they know the distance between A's rows, so it takes few values.
  packed_a_.strides[kM] =
      spread_stride(size * (steps.changes ? power_of_two_at_least(steps.value) : steps.value));
  packed_a_.strides[kK] = size;

  const int columns = tiling.tile.columns;
  packed_b_.strides[kK] = columns * size;
  Amount column_bytes = steps * size;
  for (int dim = kFurtherSums; dim < gemm.dims && whole_items; ++dim) {
    packed_b_.strides[dim] = column_bytes * columns;
    column_bytes = column_bytes * gemm.loops.extents[dim];
  }
  packed_b_.strides[kN] = column_bytes;
  if (whole_items && gemm.b().strides[kBatch] != 0)
    packed_b_.strides[kBatch] =
        column_bytes * gemm.loops.extents[kN].giving(kernels::round_up(gemm.extent(kN), columns));
}

void Packer::pack_items() {
  pack_panels();
  pack_edge();
}

std::array<ProductBlocks::Packing, 2> Packer::pack_blocks() {
  std::array<ProductBlocks::Packing, 2> packings;
  auto& [a, b] = packings;
  if (tiling_.packs_a)
    a = {.index_bytes = packed_a_.strides[kM],
         .step_bytes = packed_a_.strides[kK],
         .cost = packing_cost(gemm_, Gemm::kA),
         .kernels = pack_a()};
  if (tiling_.packs_b) {
    b = {.index_bytes = packed_b_.strides[kN],
         .step_bytes = packed_b_.strides[kK],
         .cost = packing_cost(gemm_, Gemm::kB),
         .kernels = pack_panels(),
         .edge_kernels = pack_edge()};
  }
  return packings;
}

Range Packer::pack_a() { return add_copies({Gemm::kA, {{Size::symbol(ProductBlocks::kRows), kM}, {0, kK}}}); }

Range Packer::pack_panels() {
  const Amount panels = gemm_.loops.extents[kN].giving(gemm_.extent(kN) / tiling_.tile.columns);
  if (panels == 0) return {};
  return add_copies(
      copy_of_b(whole_items_ ? builder_.extent(panels) : Size::symbol(ProductBlocks::kWholePanels),
                tiling_.tile.columns));
}

Range Packer::pack_edge() {
  const Amount n = gemm_.loops.extents[kN];
  const Amount columns = n.giving(n % tiling_.tile.columns);
  if (columns == 0) return {};
  Copy copy = copy_of_b(1, builder_.extent(columns));
  if (whole_items_) copy.first_column = n.giving(n - columns);
  return add_copies(copy);
}

Packer::Copy Packer::copy_of_b(const Size& panels, const Size& columns) {
  Copy copy{.factor = Gemm::kB};
  if (packed_b_.strides[kBatch] != 0) copy.nest.push_back({Strips::kCount, kBatch});
  for (int dim = gemm_.dims - 1; dim > kK && whole_items_; --dim)
    copy.nest.push_back({builder_.extent(gemm_.loops.extents[dim]), dim});

  // Where B lies in rows, whole rows are read in turn, which the processor prefetches by itself.
  const bool by_row = std::abs(gemm_.b().strides[kN]) < std::abs(gemm_.b().strides[kK]);
  if (panels != 1) copy.nest.push_back({panels, kN, tiling_.tile.columns});
  copy.nest.insert(copy.nest.end() - (panels != 1 && by_row ? 1 : 0), {0, kK});
  copy.nest.push_back({columns, kN});
  return copy;
}

// One kernel for the whole blocks, and one for a last block that K does not fill.
Range Packer::add_copies(const Copy& copy) {
  const std::int64_t first = std::ssize(builder_.launch.kernels);
  const int depth = tiling_.family->depth;
  const Amount k = gemm_.loops.extents[kK];
  const Amount blocks = k.giving(whole_items_ ? k / depth : 0);
  if (!whole_items_) add_copy(copy, depth, 0, Size::symbol(ProductBlocks::kSteps));
  if (blocks > 0) add_copy(copy, depth, 0, builder_.extent(blocks));
  if (const auto rest = static_cast<int>(k % depth); rest > 0) add_copy(copy, rest, blocks, 1);
  return {first, std::ssize(builder_.launch.kernels) - first};
}

// Makes a block from its first `values`, and leaves the rest of it zero. Each value has inputs of its own.
ir::Program Packer::program_for(int factor, int values, bool moves_blocks) const {
  const DType dtype = gemm_.is_computed(factor) ? gemm_.dtype : gemm_.loops.operands[factor].dtype;
  const DType block_dtype = tiling_.family->block_dtype(dtype);
  const DType packed_dtype = ir::storage_type(ir::compute_type(block_dtype));
  if (moves_blocks) return ir::copy_program(block_dtype, packed_dtype, target_.features());

  ir::Builder b(target_.features());
  const auto next_computed = [&] { return computed_value(b, gemm_.prologues[factor]->program); };
  if (tiling_.family->depth == 1) {
    b.output(next_computed(), packed_dtype);
    return b.finish();
  }
  const int bits = 8 * size_of(dtype);
  ir::Value block;
  for (int i = 0; i < values; ++i) {
    ir::Value value = gemm_.is_computed(factor) ? b.bitcast(next_computed(), ir::Type::kI32) >> (32 - bits)
                                                : b.input(formats::bits_like(dtype));
    const bool has_sign_bits = bits > 8 && (i + 1) * bits < 32;  // bytes are loaded as unsigned
    if (has_sign_bits) value = value & ((1 << bits) - 1);
    block = i == 0 ? value : block | (value << (i * bits));
  }
  b.output(block, packed_dtype);
  return b.finish();
}

void Packer::add_copy(const Copy& copy, int values, std::int64_t first_block, const Size& blocks) {
  const int depth = tiling_.family->depth;
  const Strided& first = gemm_.loops.operands[copy.factor];
  const bool moves_blocks =
      !gemm_.is_computed(copy.factor) && (depth == 1 || (values == depth && first.is_contiguous_along(kK)));
  Elementwise kernel{target_, program_for(copy.factor, values, moves_blocks)};
  for (const Copy::Loop& loop : copy.nest) kernel.extents.push_back(loop.dim == kK ? blocks : loop.extent);

  const Amount skipped(first_block, first_block != 0 && gemm_.changes(kK));
  for (int value = 0; value < (moves_blocks ? 1 : values); ++value) {
    for (const int index : sources_of(gemm_.prologues, copy.factor)) {
      const std::vector<Amount>& from = gemm_.loops.operands[index].strides;
      kernels::Operand source{ProductBlocks::slot_of(index), kernel.program.inputs[kernel.operands.size()]};
      source.is_positions = gemm_.loops.operands[index].is_positions;
      for (const Copy::Loop& loop : copy.nest)
        source.strides.push_back(
            builder_.stride(from[loop.dim] * (loop.dim == kK ? depth : loop.indices), source.dtype));
      source.offset = builder_.extent(offset_along(copy.first_column, from[kN]) +
                                      offset_along(skipped * depth + value, from[kK]));
      kernel.operands.push_back(std::move(source));
    }
  }

  const std::vector<Amount>& to = (copy.factor == Gemm::kA ? packed_a_ : packed_b_).strides;
  kernels::Operand packed{ProductBlocks::kPackedA + copy.factor, kernel.program.outputs[0].dtype};
  for (const Copy::Loop& loop : std::span(copy.nest).first(copy.nest.size() - 1))
    packed.strides.push_back(builder_.stride(to[loop.dim] * loop.indices, packed.dtype));
  packed.strides.emplace_back(gemm_.sum_bytes());  // along a row of A, or across a panel of B
  packed.offset = builder_.extent(offset_along(copy.first_column, to[kN]) + offset_along(skipped, to[kK]));
  kernel.operands.push_back(std::move(packed));

  kernel = with_walk(std::move(kernel));
  if (!whole_items_) read_in_order(kernel);
  builder_.add(std::move(kernel));
}

}  // namespace shapejit::plan
