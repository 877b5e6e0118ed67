#include "plan/contraction/launches.hpp"

#include <algorithm>

#include "plan/contraction/finishing.hpp"
#include "plan/contraction/packing.hpp"
#include "plan/contraction/prefetching.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::kLineBytes;
using kernels::Matmul;
using kernels::round_up;
using TileKind = kernels::Tile::Kind;

// Describes the multiplying kernels of one launch.
class ProductDescriber {
 public:
  // A kernel walks the first `dims` dimensions. Without a packer it reads both factors in place.
  ProductDescriber(const Gemm& gemm, const Tiling& tiling, int dims, const Machine& machine,
                   LaunchBuilder& builder, const Packer* packer)
      : gemm_(gemm), tiling_(tiling), dims_(dims), machine_(machine), builder_(builder), packer_(packer) {
    // Matrices across the lanes are tiny, so there are few kernels for their extents and their dense strides.
    if (tiling.tile.kind == TileKind::kLanes)
      builder.keep_strides_up_to(gemm.extent(kM) * gemm.extent(kN) * gemm.extent(kK));
  }

  // For whole matrices.
  Matmul describe_items(const Size& items, const ir::Program& epilogue) {
    Matmul kernel =
        describe({items, size_along(kM), size_along(kN)}, gemm_.loops.extents[dims_ - 1], epilogue);
    kernel.set_rows_outermost(tiling_.tile.kind == TileKind::kOuter &&
                              gemm_.bytes_of(Gemm::kB) <= machine_.l1_bytes / 2);
    return kernel;
  }

  // For `length` of the outermost summed dimension, in a block of one matrix.
  Matmul describe_pass(const ProductBlocks& blocks, ProductBlocks::PassKind kind, Amount length,
                       const ir::Program& epilogue) {
    const DType dtype = blocks.carry_dtype;
    const bool finishes = kind.last && !blocks.finishes_apart;
    std::array<Size, 3> extents{1, Size::symbol(ProductBlocks::kRows), Size::symbol(ProductBlocks::kColumns)};
    if (tiling_.tile.kind == TileKind::kLanes) extents = {1, size_along(kM), size_along(kN)};
    Matmul kernel =
        describe(extents, length, finishes ? epilogue : ir::copy_program(dtype, dtype, epilogue.features));
    kernel.set_rows_outermost(walks_rows_outermost());
    kernels::Operand carry{ProductBlocks::kCarry, dtype, std::vector<Size>(dims_)};
    carry.strides[kM] = Size::symbol(ProductBlocks::kCarryRowBytes);
    carry.strides[kN] = size_of(dtype);
    if (!kind.first) kernel.carry = carry;
    if (!finishes) kernel.operands = {carry};
    return kernel;
  }

 private:
  Size size_along(int dim) {
    const Amount extent = gemm_.loops.extents[dim];
    return tiling_.tile.kind == TileKind::kLanes ? Size(extent) : builder_.extent(extent);
  }

  // What is read again and again should be the factor that the cache can hold.
  bool walks_rows_outermost() const {
    if (tiling_.residence != Residence::kWhole) return tiling_.residence == Residence::kBlocked;
    // With one row of tiles either order is the same code, so let it be the same kernel.
    if (gemm_.extent(kM) <= tiling_.tile.rows) return true;
    return tiling_.tile.kind == TileKind::kOuter && (gemm_.bytes_of(Gemm::kB) <= machine_.l1_bytes / 2 ||
                                                     gemm_.bytes_of(Gemm::kA) > machine_.l2_bytes / 2);
  }

  // A count is fastest if its kernel knows what whole tiles leave of it. But each remainder is another
  // kernel, so where several extents change, some go down to single indices instead.
  int grain_along(int dim) const {
    const kernels::Tile& tile = tiling_.tile;
    if (dim == kK) return tile.k_round();
    if (dim == kM) return gemm_.changes(kM) && (gemm_.changes(kN) || gemm_.changes(kK)) ? 1 : tile.rows;
    if (!gemm_.changes(kN) || gemm_.b_format.is_packed()) return tile.columns;
    if (tile.kind == TileKind::kOuter) return std::min(tile.lanes, tile.columns);
    return gemm_.changes(kK) ? 1 : tile.columns;
  }

  Matmul::Loop loop_along(int dim, const Size& extent, std::int64_t value) const {
    if (extent.is_known()) return {extent};
    return {extent, grain_along(dim), static_cast<int>(value % grain_along(dim))};
  }

  // A kernel for one matrix knows nothing of the batch.
  kernels::Operand operand(Strided strided, int slot, const Matmul& kernel) {
    if (kernel.extent(kBatch) == 1) strided.strides[kBatch] = 0;
    return builder_.describe(strided, slot, dims_);
  }

  void describe_factors(Matmul& kernel) {
    const formats::Family& family = *tiling_.family;
    kernel.a = tiling_.packs_a ? operand(packer_->packed_a(), ProductBlocks::kPackedA, kernel)
                               : operand(as_blocks(gemm_.a(), family), ProductBlocks::kA, kernel);
    kernel.b = tiling_.packs_b ? operand(packer_->packed_b(), ProductBlocks::kPackedB, kernel)
                               : operand(as_blocks(gemm_.b(), family), ProductBlocks::kB, kernel);
    const bool in_panels = tiling_.packs_b || gemm_.b_format.is_packed();
    kernel.b_column_stride =
        in_panels ? size_of(kernel.b.dtype) : builder_.stride(gemm_.b_column_stride(), kernel.b.dtype);
    if (!gemm_.unpacking) return;
    kernel.unpacking = gemm_.unpacking;
    kernel.b_column_stride = kernel.b.strides[kK] = 0;
    if (kernel.multiplies_codes()) kernel.a.strides[kK] = 0;
    if (tiling_.kept_bytes != 0) kernel.kept_slot = ProductBlocks::kPackedB;
  }

  Matmul describe(const std::array<Size, 3>& batch_m_n, Amount length, ir::Program epilogue) {
    Matmul kernel{.target = machine_.target,
                  .tile = tiling_.tile,
                  .step = step_of(gemm_, tiling_),
                  .signed_bytes = gemm_.signed_bytes,
                  .epilogue = std::move(epilogue)};
    const auto summed_along = [&](int dim) { return dim + 1 == dims_ ? length : gemm_.loops.extents[dim]; };
    const Amount steps = summed_along(kK).giving(kernels::divide_up(summed_along(kK), tiling_.family->depth));
    kernel.loops = {
        {batch_m_n[kBatch]},
        loop_along(kM, batch_m_n[kM], gemm_.extent(kM)),
        loop_along(kN, batch_m_n[kN], gemm_.extent(kN)),
        loop_along(kK, tiling_.tile.kind == TileKind::kLanes ? Size(steps) : builder_.extent(steps), steps)};
    std::vector<std::int64_t> summed{steps};
    for (int dim = kFurtherSums; dim < dims_; ++dim) {
      kernel.loops.push_back({builder_.extent(summed_along(dim))});
      summed.push_back(summed_along(dim));
    }
    describe_factors(kernel);
    kernel.cut_sums_into_blocks(summed);
    for (const int i : gemm_.epilogue_operands())
      kernel.operands.push_back(operand(gemm_.loops.operands[i], ProductBlocks::slot_of(i), kernel));
    return kernel;
  }

  const Gemm& gemm_;
  const Tiling& tiling_;
  int dims_;
  const Machine& machine_;
  LaunchBuilder& builder_;
  const Packer* packer_;
};

// Fills the slots of ProductBlocks::Slot. The loops have the gemm's operands.
void bind_product(LaunchBuilder& builder, const Loops& loops, int work_dims) {
  builder.set_loops(loops, work_dims);
  const std::span operands(loops.operands);
  for (const Strided& factor : operands.first(Gemm::kEpilogue)) builder.bind(factor);
  for (int slot = ProductBlocks::kPackedA; slot < ProductBlocks::kEpilogue; ++slot)
    builder.bind({Bindings::kScratch});
  for (const Strided& operand : operands.subspan(Gemm::kEpilogue)) builder.bind(operand);
}

// The loops with K in a quantized B's blocks.
Loops in_quantized_blocks(const Gemm& gemm, const ir::Unpacking& unpacking) {
  Loops loops = gemm.loops;
  for (Strided& operand : loops.operands) operand.strides[kK].value *= unpacking.block_values();
  loops.operands[Gemm::kB].strides[kK] = unpacking.block_bytes();
  if (gemm.b_format.quantizes_activations)
    loops.operands[Gemm::kA].strides[kK] =
        unpacking.block_values() / unpacking.group * unpacking.record().bytes();
  return loops;
}

// Passes differ only at the start of a chunk, at the end of their dimension, and at the very end. So these
// few include one of each kind.
std::vector<ProductBlocks::PassKind> kinds_of_pass(const ProductBlocks& blocks) {
  const std::int64_t along = blocks.passes_along_dim();
  std::vector<std::int64_t> indices{1, along - 1, along, 2 * along - 1, blocks.pass_count - 1};
  for (std::int64_t chunk = 0; chunk < blocks.chunks; ++chunk) indices.push_back(chunk * blocks.chunk_passes);
  std::ranges::sort(indices);
  std::vector<ProductBlocks::PassKind> kinds;
  for (const std::int64_t index : indices) {
    if (index < blocks.pass_count && std::ranges::count(kinds, blocks.kind_of_pass(index)) == 0)
      kinds.push_back(blocks.kind_of_pass(index));
  }
  return kinds;
}

// The rows whose sums wait in scratch at one time.
std::int64_t count_carried_rows(const ProductBlocks& blocks) {
  if (blocks.pass_count > 1) return blocks.block_rows;
  return blocks.finishes_apart ? blocks.call_rows : 0;
}

// A thread's scratch holds its copy of B, then that of A, and then its carried sums.
std::int64_t lay_out_scratch(ProductBlocks& blocks) {
  auto& [a, b] = blocks.packings;
  a.scratch_offset = round_up(blocks.block_columns * b.index_bytes + blocks.tiling.kept_bytes, kLineBytes);
  blocks.carry_offset = a.scratch_offset + blocks.call_rows * a.index_bytes;
  if (blocks.chunks > 1) return blocks.carry_offset;  // their sums are in the shared memory
  const std::int64_t carried_rows = count_carried_rows(blocks);
  // The processor prefetches down the carried rows, and on past the last one into the next thread's scratch.
  // A gap keeps it from taking the lines of that thread's kept B, which cost a fifth of the speed.
  constexpr std::int64_t kTilesOfOvershoot = 16;
  const std::int64_t gap =
      blocks.tiling.kept_bytes != 0 && carried_rows > 0 ? kTilesOfOvershoot * blocks.tile_rows : 0;
  return blocks.carry_offset + (carried_rows + gap) * blocks.carry_row_bytes(blocks.block_columns);
}

}  // namespace

Launch launch_in_one_call(const Gemm& gemm, const Tiling& tiling, const ir::Program& epilogue,
                          const Machine& machine) {
  LaunchBuilder builder(0, true);
  ProductDescriber describer(gemm, tiling, gemm.dims, machine, builder, nullptr);
  builder.add(describer.describe_items(builder.extent(gemm.loops.extents[kBatch]), epilogue));
  return std::move(builder.launch);
}

Launch launch_by_items(const Gemm& gemm, const Tiling& tiling, const ir::Program& epilogue,
                       const Machine& machine) {
  LaunchBuilder builder(1);
  std::vector<int> dims = dims_between(gemm.dims - 1, gemm.loops.rank());
  dims.front() = kBatch;
  bind_product(builder, gemm.loops.select(dims), 1);

  Strips strips{.extent = gemm.extent(kBatch), .granule = tiling.tile.items};
  const bool is_shared = gemm.b().strides[kBatch] == 0;
  Packer packer(gemm, tiling, machine.target, true, builder);
  if (tiling.packs_b) {
    packer.pack_items();
    const std::int64_t item_bytes =
        round_up(gemm.extent(kN), tiling.tile.columns) * packer.packed_b().strides[kN];
    strips.longest = is_shared
                         ? strips.extent
                         : std::clamp<std::int64_t>(machine.l1_bytes / 4 / item_bytes, 1, strips.extent);
    builder.launch.scratch_bytes = round_up(item_bytes * (is_shared ? 1 : strips.longest), kLineBytes);
  }
  Matmul kernel = ProductDescriber(gemm, tiling, gemm.dims, machine, builder, &packer)
                      .describe_items(Strips::kCount, epilogue);
  kernel.prefetches =
      prefetches_for_items(gemm, tiling, tiling.packs_b && !is_shared ? strips.longest : 0, kernel, machine);
  builder.add(std::move(kernel));
  builder.launch.work = strips;
  return std::move(builder.launch);
}

Launch launch_by_blocks(const Gemm& gemm, const Tiling& tiling, const ir::Program& epilogue,
                        const Machine& machine) {
  LaunchBuilder builder(ProductBlocks::kCounts);
  ProductBlocks blocks = choose_blocks(gemm, tiling, machine);
  Packer packer(gemm, blocks.tiling, machine.target, false, builder);
  ProductDescriber describer(gemm, blocks.tiling, blocks.pass_dim + 1, machine, builder, &packer);
  blocks.weight_bytes = weight_bytes_to_fetch(gemm);
  blocks.next_a = runs_to_prefetch(gemm, blocks, machine);
  const Amount extent = gemm.loops.extents[blocks.pass_dim];
  // Chunks follow all the extents, and their passes with them.
  const bool length_changes = extent.changes || (blocks.chunks > 1 && any_changes(gemm.loops.extents));
  for (const ProductBlocks::PassKind kind : kinds_of_pass(blocks)) {
    const Amount length(kind.is_short ? extent % blocks.pass_length : blocks.pass_length, length_changes);
    Matmul kernel = describer.describe_pass(blocks, kind, length, epilogue);
    kernel.prefetches = prefetches_for_pass(gemm, blocks, kernel, machine, builder);
    blocks.passes.push_back({kind, builder.add(std::move(kernel))});
  }
  blocks.packings = packer.pack_blocks();
  if (blocks.chunks > 1) blocks.fold = builder.add(describe_fold(blocks, machine.target, builder));
  if (blocks.finishes_apart)
    blocks.finish = builder.add(describe_finish(gemm, epilogue, machine.target, builder));
  builder.launch.scratch_bytes = lay_out_scratch(blocks);
  if (gemm.unpacking) {
    bind_product(builder, in_quantized_blocks(gemm, *gemm.unpacking), gemm.dims);
  } else {
    bind_product(builder, gemm.loops, gemm.dims);
  }
  builder.launch.work = std::move(blocks);
  return std::move(builder.launch);
}

}  // namespace shapejit::plan
