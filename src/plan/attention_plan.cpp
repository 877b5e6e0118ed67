// With many queries, both products are computed as their transposes. Keys and values are then the factors
// that are broadcast, which needs no packing, and the softmax never works across lanes. With few queries,
// memory sets the pace, and keys and values are read once, a vector at a time, where they lie.
#include "plan/attention_plan.hpp"

#include <array>
#include <cstdlib>
#include <limits>
#include <set>
#include <utility>

#include "ir/builder.hpp"
#include "plan/attention_tiling.hpp"
#include "plan/elementwise_plan.hpp"
#include "plan/packing.hpp"

namespace shapejit::plan {
namespace {

using graph::Attention;
using kernels::divide_up;
using kernels::kLineBytes;
using kernels::Matmul;
using kernels::OnlineSoftmax;
using kernels::Operand;
using kernels::round_up;

// (sum, old sum, rescale) -> new sum
ir::Program rescaling_program(DType real, ir::Features features) {
  ir::Builder b(features);
  const std::array inputs{b.input(real), b.input(real), b.input(real)};
  b.output(b.fma(inputs[1], inputs[2], inputs[0]), real);
  return b.finish();
}

// (score, query's index, key's index) -> score
ir::Program causal_program(DType real, ir::Features features) {
  ir::Builder b(features);
  const std::array inputs{b.input(real), b.input(DType::kI32), b.input(DType::kI32)};
  b.output(b.select(inputs[1] < inputs[2], -std::numeric_limits<double>::infinity(), inputs[0]), real);
  return b.finish();
}

// The epilogue, with a sum and the inverse of its total in place of its input 0.
ir::Program normalizing_program(const ir::Program& epilogue) {
  ir::Builder b(epilogue.features);
  const ir::Value sum = b.input(epilogue.inputs[0]);
  std::vector<ir::Value> inputs{sum * b.input(epilogue.inputs[0])};
  for (const DType dtype : std::span(epilogue.inputs).subspan(1)) inputs.push_back(b.input(dtype));
  const std::vector<ir::Value> results = b.inline_program(epilogue, inputs);
  for (std::size_t i = 0; i < results.size(); ++i) b.output(results[i], epilogue.outputs[i].dtype);
  return b.finish();
}

class AttentionPlanner {
 public:
  AttentionPlanner(const graph::Stage& stage, const Attention& attention, const Machine& machine)
      : stage_(stage),
        attention_(attention),
        machine_(machine),
        plan_{.heads = find_heads(stage, attention), .causal = attention.causal_axis >= 0},
        real_(stage.program.inputs[0]),
        size_(size_of(real_)),
        lanes_(machine.target.vector_bytes() / size_) {}

  AttentionPlan run() {
    choose_blocks();
    lay_out_panel();
    lay_out_block();
    const std::int64_t whole = heads_.extent(kQueries) / plan_.panel_queries;
    add_panel(plan_.panel_queries, 0, whole);
    if (whole < plan_.panels_in_head())
      add_panel(heads_.extent(kQueries) % plan_.panel_queries, whole, whole + 1);
    estimate_time();
    return std::move(plan_);
  }

 private:
  using enum Heads::Dim;
  using Extents = std::array<std::int64_t, kDims>;

  // Up to this many queries would leave too many lanes idle.
  static constexpr std::int64_t kFewQueries = 12;
  // Keys in a block: its scores stay in the first-level cache, beside a panel's queries or sums.
  static constexpr std::int64_t kBlockKeys = 96;
  static constexpr std::int64_t kTileKeys = 8;  // in a whole register tile
  static constexpr std::int64_t kBlockKeysForFew = 512;
  // Each key is then a stream through memory, and the processor follows 32 of them.
  static constexpr std::int64_t kBlockKeysInterleaved = 16;
  // With rows a multiple of this many bytes apart, a block crowds into a few sets of the cache.
  static constexpr std::int64_t kCollidingStride = 1024;
  // How far ahead keys and values are prefetched for few queries, in bytes that are used.
  static constexpr std::int64_t kStreamAheadBytes = 4096;

  const Operand& given(int index) const { return heads_.loops.operands[index]; }
  std::span<const Operand> score_inputs() const {
    return std::span(heads_.loops.operands).first(heads_.epilogue).subspan(Attention::kScoreInputs);
  }

  // From one head's keys or values to the next ones that differ, in bytes.
  std::int64_t head_stride(int operand) const {
    const std::vector<std::int64_t>& strides = heads_.outer.operands[operand].strides;
    const auto moving =
        std::find_if(strides.rbegin(), strides.rend(), [](std::int64_t stride) { return stride != 0; });
    return moving == strides.rend() ? 0 : *moving;
  }

  // In a large cache that is laid out by key and then by head, one head alone would use a little of each
  // page.
  bool heads_lie_side_by_side() const {
    const std::int64_t stride = std::abs(given(Attention::kKey).strides[kKeys]);
    return head_stride(Attention::kKey) != 0 && std::abs(head_stride(Attention::kKey)) < stride &&
           stride * heads_.extent(kKeys) > machine_.l2_bytes / 2;
  }

  void choose_blocks() {
    const std::int64_t queries = heads_.extent(kQueries);
    const std::int64_t keys = heads_.extent(kKeys);
    plan_.lanes = lanes_;
    plan_.keys_along_lanes = queries <= kFewQueries;
    if (plan_.keys_along_lanes) {
      plan_.panel_queries = queries;
      plan_.interleaves_heads = heads_lie_side_by_side();
      plan_.block_keys = std::min(plan_.interleaves_heads ? kBlockKeysInterleaved : kBlockKeysForFew,
                                  round_up(keys, lanes_));
      return;
    }
    plan_.panel_queries =
        std::min<std::int64_t>(queries, std::int64_t{panel_vectors(machine_.target)} * lanes_);
    // A causal panel's diagonal must lie within one block. Otherwise blocks are of nearly one size.
    const std::int64_t blocks = std::max<std::int64_t>(1, (keys + kBlockKeys / 2) / kBlockKeys);
    plan_.block_keys = plan_.causal ? round_up(kBlockKeys, plan_.panel_queries)
                                    : round_up(divide_up(keys, blocks), kTileKeys);
    plan_.block_keys = std::min(plan_.block_keys, keys);
  }

  // Takes scratch for a matrix of the panel's queries by `extent`, in whole vectors.
  Operand take_matrix(int slot, std::int64_t& used, Heads::Dim dim, std::int64_t extent) const {
    Operand matrix{slot, real_, std::vector<std::int64_t>(kDims), used};
    const bool by_query = plan_.keys_along_lanes;
    const std::int64_t row_bytes = round_up(by_query ? extent : plan_.panel_queries, lanes_) * size_;
    matrix.strides[kQueries] = by_query ? row_bytes : size_;
    matrix.strides[dim] = by_query ? size_ : row_bytes;
    used += round_up(row_bytes * (by_query ? plan_.panel_queries : extent), kLineBytes);
    return matrix;
  }

  void lay_out_panel() {
    const int slot = plan_.slot(AttentionPlan::kPanel);
    for (Operand& field : fields_) field = take_matrix(slot, plan_.panel_bytes, kColumns, 1);
    for (Operand& field : fields_) field.strides[kColumns] = 0;
    plan_.field_bytes = fields_[1].offset;
    sums_ = take_matrix(slot, plan_.panel_bytes, kColumns, heads_.extent(kColumns));
    plan_.cleared_bytes = plan_.panel_bytes;
    queries_ = take_matrix(slot, plan_.panel_bytes, kDepth, heads_.extent(kDepth));
    // A group takes a quarter of the second-level cache, and leaves the rest to keys and values.
    plan_.group_panels =
        std::clamp<std::int64_t>(machine_.l2_bytes / 4 / plan_.panel_bytes, 1,
                                 plan_.interleaves_heads ? heads_.outer.points() : plan_.panels_in_head());
  }

  void lay_out_block() {
    plan_.scores =
        take_matrix(plan_.slot(AttentionPlan::kShared), plan_.shared_bytes, kKeys, plan_.block_keys);
    plan_.score_bytes = plan_.shared_bytes;
    keys_ = read_or_copy(given(Attention::kKey), kDepth);
    values_ = read_or_copy(given(Attention::kValue), kColumns);
  }

  // The dimensions of an operand's matrix, the one with the longer stride first.
  static std::pair<Heads::Dim, Heads::Dim> memory_order(const Operand& operand, Heads::Dim rows,
                                                        Heads::Dim columns) {
    const bool turned =
        operand.strides[columns] == 0 ||
        (operand.strides[rows] != 0 && std::abs(operand.strides[rows]) < std::abs(operand.strides[columns]));
    return turned ? std::pair(columns, rows) : std::pair(rows, columns);
  }

  // Broadcasting from a copy spares a conversion each time, or the misses of rows that collide.
  Operand read_or_copy(const Operand& source, Heads::Dim across) {
    const auto [outer, inner] = memory_order(source, kKeys, across);
    const bool collides = source.strides[outer] != 0 && source.strides[outer] % kCollidingStride == 0;
    if (plan_.keys_along_lanes || heads_.extent(across) == 0 || (source.dtype == real_ && !collides))
      return source;
    Extents extents = extents_of(0, plan_.block_keys);
    Operand copy{plan_.slot(AttentionPlan::kShared), real_, std::vector<std::int64_t>(kDims),
                 plan_.shared_bytes};
    copy.strides[inner] = size_;
    copy.strides[outer] = (divide_up(extents[inner] * size_, kLineBytes) | 1) * kLineBytes;
    plan_.shared_bytes += extents[outer] * copy.strides[outer];
    extents[kKeys] = kernels::kCount;
    plan_.copies.push_back(describe_pointwise(copy_program(source.dtype, real_, features_), extents, kKeys,
                                              across, {source, copy}));
    return copy;
  }

  Extents extents_of(std::int64_t queries, std::int64_t keys) const {
    return {queries, keys, heads_.extent(kDepth), heads_.extent(kColumns)};
  }

  // Panels `first` up to `end` of a head have so many queries.
  void add_panel(std::int64_t queries, std::int64_t first, std::int64_t end) {
    AttentionPanel& panel = plan_.panels.emplace_back();
    const Extents extents = extents_of(queries, kernels::kCount);
    if (const Operand& source = given(Attention::kQuery); extents[kDepth] > 0)
      panel.pack = describe_pointwise(copy_program(source.dtype, real_, features_), extents, kQueries, kDepth,
                                      {source, queries_});
    if (plan_.causal) {
      const Operand diagonal{plan_.slot(AttentionPlan::kDiagonal), real_, plan_.scores.strides};
      const int counting = plan_.slot(AttentionPlan::kCounting);
      panel.hide_future = describe_pointwise(
          causal_program(real_, features_), extents, kQueries, kKeys,
          {diagonal, {counting, DType::kI32, {4, 0, 0, 0}}, {counting, DType::kI32, {0, 4, 0, 0}}, diagonal});
    }

    // The panels within the first block, and the last panel, meet every length of block there is.
    std::set<std::int64_t> lengths;
    const auto add_lengths = [&](std::int64_t index) {
      const std::int64_t seen = plan_.keys_seen_by(index);
      lengths.insert({std::min(seen, plan_.block_keys), (seen - 1) % plan_.block_keys + 1});
    };
    for (std::int64_t i = first; i < std::min(end, plan_.block_keys / plan_.panel_queries); ++i)
      add_lengths(i);
    add_lengths(end - 1);
    for (const std::int64_t keys : lengths) panel.tiles.push_back(describe_tile(extents_of(queries, keys)));

    std::vector<Operand> operands{sums_, fields_[OnlineSoftmax::kInverse]};
    operands.insert(operands.end(), heads_.loops.operands.begin() + heads_.epilogue,
                    heads_.loops.operands.end());
    panel.finish = describe_pointwise(normalizing_program(stage_.program), extents, kQueries, kColumns,
                                      std::move(operands));
  }

  AttentionTile describe_tile(const Extents& extents) const {
    AttentionTile tile{.keys = extents[kKeys], .softmax = describe_softmax(extents)};
    // An epilogue would gather a mask that lies across the lanes, where a loop of its own transposes tiles.
    const bool scores_apart =
        extents[kDepth] == 0 || std::ranges::any_of(score_inputs(), [&](const Operand& input) {
          return !plan_.keys_along_lanes &&
                 kernels::is_transposed(input.dtype, input.strides[kKeys], input.strides[kQueries]);
        });
    std::vector<Operand> operands(score_inputs().begin(), score_inputs().end());
    operands.push_back(plan_.scores);
    if (extents[kDepth] > 0) {
      const bool reads_by_query = std::ranges::any_of(
          score_inputs(), [](const Operand& input) { return input.strides[kQueries] != 0; });
      Matmul& kernel = tile.multiply.emplace(
          scores_apart ? describe_product(padded(extents), kDepth, copy_program(real_, real_, features_),
                                          {plan_.scores})
                       : describe_product(reads_by_query ? extents : padded(extents), kDepth,
                                          attention_.score, operands));
      look_ahead(kernel, given(Attention::kKey), plan_.slot(AttentionPlan::kNextKey), kKeys, kDepth);
      look_ahead(kernel, given(Attention::kQuery), plan_.slot(AttentionPlan::kNextQuery), kQueries, kDepth);
    }
    if (scores_apart) {
      operands.insert(operands.begin(), plan_.scores);
      tile.score = describe_pointwise(attention_.score, extents, kQueries, kKeys, std::move(operands));
    }
    tile.mix = describe_product(padded(extents), kKeys, rescaling_program(real_, features_),
                                {sums_, fields_[OnlineSoftmax::kRescale], sums_});
    look_ahead(tile.mix, given(Attention::kValue), plan_.slot(AttentionPlan::kNextValue), kKeys, kColumns);
    look_ahead(tile.mix, given(heads_.output), heads_.output, kQueries, kColumns);
    return tile;
  }

  // Scratch has room for whole vectors of queries, which need no masks.
  Extents padded(Extents extents) const {
    if (!plan_.keys_along_lanes) extents[kQueries] = round_up(extents[kQueries], lanes_);
    return extents;
  }

  OnlineSoftmax describe_softmax(const Extents& extents) const {
    const std::int64_t queries_each = plan_.keys_along_lanes ? 1 : lanes_;
    const std::int64_t keys_each = lanes_ / queries_each;
    OnlineSoftmax kernel;
    kernel.target = machine_.target;
    kernel.strips = divide_up(extents[kQueries], queries_each);
    kernel.length = divide_up(extents[kKeys], keys_each);
    kernel.strip_is_one_row = plan_.keys_along_lanes;
    kernel.inverts_zero_to_zero = attention_.masked_rows_are_zero;
    const auto in_vectors = [&](Operand operand) {
      operand.strides = {operand.strides[kQueries] * queries_each, operand.strides[kKeys] * keys_each};
      return operand;
    };
    kernel.scores = in_vectors(plan_.scores);
    kernel.state = in_vectors(fields_[0]);
    kernel.field_stride = plan_.field_bytes;
    return kernel;
  }

  // Vectors follow the last operand through memory.
  kernels::Elementwise describe_pointwise(const ir::Program& program, const Extents& extents, Heads::Dim rows,
                                          Heads::Dim columns, std::vector<Operand> operands) const {
    const auto [outer, inner] = memory_order(operands.back(), rows, columns);
    const Loops loops{{extents.begin(), extents.end()}, std::move(operands)};
    return describe_elementwise(machine_.target, program, loops.select(std::array<int, 2>{outer, inner}));
  }

  // Queries by keys if the depth is summed, and weights by values if the keys are.
  Matmul describe_product(const Extents& extents, Heads::Dim summed, const ir::Program& epilogue,
                          const std::vector<Operand>& operands) const {
    const bool mixes = summed == kKeys;
    Loops loops{{extents.begin(), extents.end()}, {mixes ? plan_.scores : queries_, mixes ? values_ : keys_}};
    std::array<int, kernels::kMatmulDims> dims{-1, kQueries, mixes ? kColumns : kKeys, -1, summed};
    if (!plan_.keys_along_lanes) {
      std::swap(loops.operands[0], loops.operands[1]);
      std::swap(dims[kernels::kM], dims[kernels::kN]);
    }
    loops.operands.insert(loops.operands.end(), operands.begin(), operands.end());
    loops = loops.select(dims);

    Matmul kernel;
    kernel.target = machine_.target;
    std::ranges::copy(loops.extents, kernel.extents.begin());
    kernel.a = loops.operands[0];
    kernel.b = loops.operands[1];
    kernel.b_column_stride = kernel.b.strides[kernels::kN];
    kernel.epilogue = epilogue;
    kernel.operands.assign(loops.operands.begin() + 2, loops.operands.end());
    if (plan_.keys_along_lanes) {
      tile_along_stream(kernel);
      prefetch_stream(kernel, mixes ? kernels::kK : kernels::kN,
                      mixes ? bytes_ahead(Attention::kValue, kColumns) : bytes_ahead(Attention::kKey, kDepth),
                      !plan_.interleaves_heads);
    } else {
      tile_across_panel(kernel);
    }
    return kernel;
  }

  // From a key or a value to the one that is prefetched while it is read.
  std::int64_t bytes_ahead(int operand, Heads::Dim across) const {
    if (plan_.interleaves_heads) return head_stride(operand);
    return given(operand).strides[kKeys] *
           divide_up(kStreamAheadBytes, heads_.extent(across) * size_of(given(operand).dtype));
  }

  // While the kernel runs, a whole panel's or block's part of `source` comes in from the address in `slot`.
  // For queries and results that measured faster only where they are in one piece.
  void look_ahead(Matmul& kernel, const Operand& source, int slot, Heads::Dim rows,
                  Heads::Dim columns) const {
    const Extents extents = extents_of(plan_.panel_queries, plan_.block_keys);
    const auto [outer, inner] = memory_order(source, rows, columns);
    const std::int64_t row_bytes = extents[inner] * size_of(source.dtype);
    if (plan_.keys_along_lanes || source.strides[inner] != size_of(source.dtype)) return;
    if (rows == kKeys || source.strides[outer] == row_bytes)
      prefetch_matrix(kernel, slot, extents[outer], source.strides[outer], row_bytes);
  }

  void estimate_time() {
    constexpr double kVectorsPerNanosecond = 4;
    constexpr double kSoftmaxOperations = 20;  // for each score
    constexpr double kLeastQueries = 4;        // reading a key takes as long as using it this often
    const auto extent = [&](Heads::Dim dim) { return static_cast<double>(heads_.extent(dim)); };
    const double operations =
        static_cast<double>(heads_.outer.points()) * std::max(extent(kQueries), kLeastQueries) *
        extent(kKeys) * (extent(kDepth) + extent(kColumns) + kSoftmaxOperations) / (plan_.causal ? 2 : 1);
    plan_.nanoseconds =
        machine_.target.isa == x86::Isa::kNone ? 3 * operations : operations / lanes_ / kVectorsPerNanosecond;
  }

  const graph::Stage& stage_;
  const Attention& attention_;
  const Machine& machine_;
  ir::Features features_ = machine_.target.features();
  AttentionPlan plan_;
  const Heads& heads_ = plan_.heads;
  DType real_;
  int size_;
  int lanes_;
  // Where the products find these, in scratch or not.
  Operand queries_;
  Operand keys_;
  Operand values_;
  Operand sums_;
  std::array<Operand, OnlineSoftmax::kFields> fields_;
};

}  // namespace

AttentionPlan plan_attention(const graph::Stage& stage, const Machine& machine) {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
  return AttentionPlanner(stage, stage.attention.value(), machine).run();
}

std::string AttentionPlan::explain() const {
  const auto extent = [&](Heads::Dim dim) { return std::to_string(heads.extent(dim)); };
  return "attention, collapsed to heads " + list_text(heads.outer.extents) + " of " +
         extent(Heads::kQueries) + " queries and " + extent(Heads::kKeys) + " keys, with a depth of " +
         extent(Heads::kDepth) + " and " + extent(Heads::kColumns) +
         " columns\nstrategy: an online softmax with the " + (keys_along_lanes ? "keys" : "queries") +
         " along the lanes" + (interleaves_heads ? ", for several heads in turn" : "") +
         (causal ? ", which skips keys past the diagonal" : "") + "\npanels of up to " +
         std::to_string(panel_queries) + " queries meet blocks of up to " + std::to_string(block_keys) +
         " keys; threads divide the heads and the panels\nscratch: " + std::to_string(scratch_bytes()) +
         " bytes for each thread\n";
}

}  // namespace shapejit::plan
