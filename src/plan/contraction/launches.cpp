#include "plan/contraction/launches.hpp"

#include <algorithm>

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
    Matmul kernel = describe({items, size_along(kM), size_along(kN)}, gemm_.loops.extents[kK], epilogue);
    kernel.rows_outermost =
        tiling_.tile.kind == TileKind::kOuter && gemm_.bytes_of(Gemm::kB) <= machine_.l1_bytes / 2;
    return kernel;
  }

  // For `length` of K, in a block of one matrix.
  Matmul describe_pass(const ProductBlocks& blocks, ProductBlocks::PassKind kind, Amount length,
                       const ir::Program& epilogue) {
    const DType dtype = blocks.carry_dtype;
    Matmul kernel =
        describe({1, Size::symbol(ProductBlocks::kRows), Size::symbol(ProductBlocks::kColumns)}, length,
                 kind.last ? epilogue : ir::copy_program(dtype, dtype, epilogue.features));
    kernel.rows_outermost = walks_rows_outermost();
    kernels::Operand carry{ProductBlocks::kCarry, dtype, std::vector<Size>(dims_)};
    carry.strides[kM] = blocks.carry_row_bytes;
    carry.strides[kN] = size_of(dtype);
    if (!kind.first) kernel.carry = carry;
    if (!kind.last) kernel.operands = {carry};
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
  }

  Matmul describe(const std::array<Size, 3>& batch_m_n, Amount length, ir::Program epilogue) {
    Matmul kernel{.target = machine_.target,
                  .tile = tiling_.tile,
                  .step = step_of(gemm_, tiling_),
                  .epilogue = std::move(epilogue)};
    const Amount steps = length.giving(kernels::divide_up(length, tiling_.family->depth));
    kernel.loops = {
        {batch_m_n[kBatch]},
        loop_along(kM, batch_m_n[kM], gemm_.extent(kM)),
        loop_along(kN, batch_m_n[kN], gemm_.extent(kN)),
        loop_along(kK, tiling_.tile.kind == TileKind::kLanes ? Size(steps) : builder_.extent(steps), steps)};
    std::vector<std::int64_t> summed{steps};
    for (const Amount extent : std::span(gemm_.loops.extents).first(dims_).subspan(kFurtherSums)) {
      kernel.loops.push_back({builder_.extent(extent)});
      summed.push_back(extent);
    }
    kernel.cut_sums_into_blocks(summed);

    describe_factors(kernel);
    for (int i = Gemm::kEpilogue; i < std::ssize(gemm_.loops.operands); ++i)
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
void bind_product(LaunchBuilder& builder, const Loops& loops, int work_dims,
                  const std::array<Strided, 3>& scratch) {
  builder.set_loops(loops, work_dims);
  const std::span operands(loops.operands);
  for (const auto part : {operands.first(Gemm::kEpilogue), std::span<const Strided>(scratch),
                          operands.subspan(Gemm::kEpilogue)}) {
    for (const Strided& operand : part) builder.bind(operand);
  }
}

// Passes differ only at the start, at the end, and at the end of K. So these few include one of each kind.
std::vector<ProductBlocks::PassKind> kinds_of_pass(const ProductBlocks& blocks) {
  const std::int64_t count = blocks.pass_count();
  std::vector<ProductBlocks::PassKind> kinds;
  for (const std::int64_t index :
       {std::int64_t{0}, std::int64_t{1}, blocks.k_blocks() - 1, blocks.k_blocks(), count - 1}) {
    if (index < count && std::ranges::count(kinds, blocks.kind_of_pass(index)) == 0)
      kinds.push_back(blocks.kind_of_pass(index));
  }
  return kinds;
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
  const Strided scratch{Bindings::kScratch};
  bind_product(builder, gemm.loops.select(dims), 1, {scratch, scratch, scratch});

  Strips strips{.extent = gemm.extent(kBatch), .granule = tiling.tile.items};
  Packer packer(gemm, tiling, machine.target, true, builder);
  if (tiling.packs_b) {
    packer.pack_panels(gemm.loops.extents[kK]);
    packer.pack_edge(gemm.loops.extents[kK]);
    const std::int64_t item_bytes =
        round_up(gemm.extent(kN), tiling.tile.columns) * packer.packed_b().strides[kN];
    const bool is_shared = gemm.b().strides[kBatch] == 0;
    strips.longest = is_shared
                         ? strips.extent
                         : std::clamp<std::int64_t>(machine.l1_bytes / 4 / item_bytes, 1, strips.extent);
    builder.launch.scratch_bytes = round_up(item_bytes * (is_shared ? 1 : strips.longest), kLineBytes);
  }
  Matmul kernel = ProductDescriber(gemm, tiling, gemm.dims, machine, builder, &packer)
                      .describe_items(Strips::kCount, epilogue);
  kernel.prefetches =
      prefetches_for_items(gemm, tiling, tiling.packs_b ? strips.longest : 0, kernel, machine);
  builder.add(std::move(kernel));
  builder.launch.work = strips;
  return std::move(builder.launch);
}

Launch launch_by_blocks(const Gemm& gemm, const Tiling& tiling, const ir::Program& epilogue,
                        const Machine& machine) {
  LaunchBuilder builder(ProductBlocks::kCounts);
  ProductBlocks blocks = choose_blocks(gemm, tiling, machine);
  Packer packer(gemm, tiling, machine.target, false, builder);
  ProductDescriber describer(gemm, tiling, tiling.is_plain() ? gemm.dims : kFurtherSums, machine, builder,
                             &packer);
  for (const ProductBlocks::PassKind kind : kinds_of_pass(blocks)) {
    const Amount length = gemm.loops.extents[kK].giving(kind.is_short ? gemm.extent(kK) % tiling.block_length
                                                                      : tiling.block_length);
    ProductBlocks::Pass& pass = blocks.passes.emplace_back(ProductBlocks::Pass{kind});
    Matmul kernel = describer.describe_pass(blocks, kind, length, epilogue);
    kernel.prefetches = prefetches_for_pass(gemm, blocks, kernel, machine, builder);
    pass.multiply = builder.add(std::move(kernel));
    if (tiling.packs_a) pass.pack_a = packer.pack_a(length);
    if (tiling.packs_b) pass.pack_panels = packer.pack_panels(length);
    if (tiling.packs_b) pass.pack_edge = packer.pack_edge(length);
  }

  const auto take_scratch = [&](std::int64_t bytes, std::vector<Amount> strides) {
    std::int64_t& used = builder.launch.scratch_bytes;
    return Strided{.buffer = Bindings::kScratch,
                   .strides = std::move(strides),
                   .offset = std::exchange(used, used + round_up(bytes, kLineBytes))};
  };
  const Amount column_bytes = packer.packed_b().strides[kN];
  const Strided b =
      take_scratch(tiling.packs_b ? blocks.block_columns * column_bytes.value : 0, {0, 0, column_bytes});
  const Strided a =
      take_scratch(tiling.packs_a ? blocks.chunk_rows * packer.packed_a().strides[kM].value : 0, {});
  const Strided carry = take_scratch(blocks.carry_bytes() + blocks.totals_bytes, {0, blocks.carry_row_bytes});
  bind_product(builder, gemm.loops, gemm.dims, {a, b, carry});
  builder.launch.work = std::move(blocks);
  return std::move(builder.launch);
}

}  // namespace shapejit::plan
