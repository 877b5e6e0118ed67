#include "plan/contraction/packing.hpp"

#include <bit>

#include "ir/builder.hpp"
#include "plan/elementwise/walk.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::Elementwise;

// Joins the first `values` of a block, one from each input, and leaves the rest of it zero.
ir::Program joining_program(DType dtype, int values, ir::Features features) {
  const int bits = 8 * size_of(dtype);
  ir::Builder b(features);
  ir::Value block;
  for (int i = 0; i < values; ++i) {
    ir::Value value = b.input(formats::bits_like(dtype));
    if ((i + 1) * bits < 32) value = value & ((1 << bits) - 1);
    block = i == 0 ? value : block | (value << (i * bits));
  }
  b.output(block, DType::kI32);
  return b.finish();
}

// A block's source comes from memory, so it is read in order; its copy is in the cache.
void read_in_order(Elementwise& copy) {
  constexpr int kRowsAhead = 4;  // the rows are too short for the processor's prefetcher to get going
  if (copy.walk == Elementwise::Walk::kTiles) copy.walk = Elementwise::Walk::kStrips;
  const kernels::Operand& source = copy.operands[0];
  if (copy.walk == Elementwise::Walk::kRows && source.strides.back() == size_of(source.dtype))
    copy.prefetch_bytes.assign(copy.program.inputs.size(), kRowsAhead * source.strides[0]);
}

}  // namespace

struct Packer::Copy {
  struct Loop {
    Size extent;
    Amount source_stride;
    Amount packed_stride;
  };

  ProductBlocks::Slot source;
  ProductBlocks::Slot packed;
  std::vector<Loop> nest;
  std::size_t k_loop;  // whose extent is `length`; its packed stride is from block to block
  Amount length;
  Amount source_offset;
  Amount packed_offset;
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
      spread_stride(size * (steps.changes ? std::bit_ceil<std::uint64_t>(steps) : steps.value));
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

Range Packer::pack_a(Amount length) {
  const std::vector<Amount>& from = gemm_.a().strides;
  const std::vector<Amount>& to = packed_a_.strides;
  return add_copies({ProductBlocks::kA,
                     ProductBlocks::kPackedA,
                     {{Size::symbol(ProductBlocks::kRows), from[kM], to[kM]}, {0, from[kK], to[kK]}},
                     1,
                     length});
}

Range Packer::pack_panels(Amount length) {
  const Amount panels = gemm_.loops.extents[kN].giving(gemm_.extent(kN) / tiling_.tile.columns);
  if (panels == 0) return {};
  return add_copies(
      copy_of_b(length, whole_items_ ? builder_.extent(panels) : Size::symbol(ProductBlocks::kWholePanels),
                tiling_.tile.columns));
}

Range Packer::pack_edge(Amount length) {
  const Amount n = gemm_.loops.extents[kN];
  const Amount columns = n.giving(n % tiling_.tile.columns);
  if (columns == 0) return {};
  Copy copy = copy_of_b(length, 1, builder_.extent(columns));
  if (whole_items_) {
    copy.source_offset = n.giving(n - columns) * gemm_.b().strides[kN];
    copy.packed_offset = n.giving(n - columns) * packed_b_.strides[kN];
  }
  return add_copies(copy);
}

Packer::Copy Packer::copy_of_b(Amount length, const Size& panels, const Size& columns) {
  const std::vector<Amount>& from = gemm_.b().strides;
  const std::vector<Amount>& to = packed_b_.strides;
  Copy copy{.source = ProductBlocks::kB, .packed = ProductBlocks::kPackedB, .length = length};
  if (to[kBatch] != 0) copy.nest.push_back({Strips::kCount, from[kBatch], to[kBatch]});
  for (int dim = gemm_.dims - 1; dim > kK && whole_items_; --dim)
    copy.nest.push_back({builder_.extent(gemm_.loops.extents[dim]), from[dim], to[dim]});

  // Where B lies in rows, whole rows are read in turn, which the processor prefetches by itself.
  const bool by_row = std::abs(from[kN]) < std::abs(from[kK]);
  const int width = tiling_.tile.columns;
  if (panels != 1) copy.nest.push_back({panels, width * from[kN], width * to[kN]});
  copy.k_loop = copy.nest.size() - (panels != 1 && by_row ? 1 : 0);
  copy.nest.insert(copy.nest.begin() + static_cast<std::ptrdiff_t>(copy.k_loop), {0, from[kK], to[kK]});
  copy.nest.push_back({columns, from[kN], gemm_.sum_bytes()});
  return copy;
}

// One kernel for the whole blocks, and one for a last block that K does not fill.
Range Packer::add_copies(const Copy& copy) {
  const std::int64_t first = std::ssize(builder_.launch.kernels);
  const int depth = tiling_.family->depth;
  const Amount blocks = copy.length.giving(copy.length / depth);
  if (blocks > 0) add_copy(copy, depth, 0, blocks);
  if (const auto rest = static_cast<int>(copy.length % depth); rest > 0) add_copy(copy, rest, blocks, 1);
  return {first, std::ssize(builder_.launch.kernels) - first};
}

void Packer::add_copy(const Copy& copy, int values, std::int64_t first_block, Amount blocks) {
  const formats::Family& family = *tiling_.family;
  const DType dtype = gemm_.loops.operands[copy.source].dtype;
  const Copy::Loop& k = copy.nest[copy.k_loop];
  const bool is_in_blocks =
      family.depth == 1 || (values == family.depth && k.source_stride == size_of(dtype));
  const DType block = family.block_dtype(dtype);
  Elementwise kernel{
      target_, is_in_blocks
                   ? ir::copy_program(block, ir::storage_type(ir::compute_type(block)), target_.features())
                   : joining_program(dtype, values, target_.features())};

  kernels::Operand source{copy.source, kernel.program.inputs[0]};
  kernels::Operand packed{copy.packed, kernel.program.outputs[0].dtype};
  for (const Copy::Loop& loop : copy.nest) {
    kernel.extents.push_back(&loop == &k ? builder_.extent(blocks) : loop.extent);
    source.strides.push_back(
        builder_.stride(loop.source_stride * (&loop == &k ? family.depth : 1), source.dtype));
    packed.strides.push_back(builder_.stride(loop.packed_stride, packed.dtype));
  }
  const Amount skipped(first_block, first_block != 0 && copy.length.changes);
  for (int i = 0; i < std::ssize(kernel.program.inputs); ++i) {
    source.offset = builder_.extent(copy.source_offset + (skipped * family.depth + i) * k.source_stride);
    kernel.operands.push_back(source);
  }
  packed.offset = builder_.extent(copy.packed_offset + skipped * k.packed_stride);
  kernel.operands.push_back(std::move(packed));

  kernel = with_walk(std::move(kernel));
  if (!whole_items_) read_in_order(kernel);
  builder_.add(std::move(kernel));
}

}  // namespace shapejit::plan
