// With many queries, both products are computed as their transposes. Keys and values are then the factors
// that are broadcast, which needs no packing, and the softmax never works across lanes. With few queries,
// keys and values are read a vector at a time.
#include "plan/attention/kernels.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <utility>

#include "ir/builder.hpp"
#include "kernels/softmax/online_softmax.hpp"
#include "plan/attention/tiles.hpp"
#include "plan/contraction/packing.hpp"
#include "plan/elementwise/planner.hpp"

namespace shapejit::plan {
namespace {

using kernels::divide_up;
using kernels::kLineBytes;
using kernels::Matmul;
using kernels::OnlineSoftmax;
using kernels::Operand;
using kernels::round_up;
using parts::Attention;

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

// The dimensions of an operand's matrix, the one with the longer stride first.
std::pair<Heads::Dim, Heads::Dim> memory_order(const Operand& operand, Heads::Dim rows, Heads::Dim columns) {
  const bool turned =
      operand.strides[columns] == 0 ||
      (operand.strides[rows] != 0 && std::abs(operand.strides[rows]) < std::abs(operand.strides[columns]));
  return turned ? std::pair(columns, rows) : std::pair(rows, columns);
}

// Rows that are an odd number of lines apart spread over all sets of a cache.
std::int64_t spread_stride(std::int64_t row_bytes) {
  return (divide_up(row_bytes, kLineBytes) | 1) * kLineBytes;
}

bool has_row_for_each_query(const Operand& mask) {
  return kernels::is_transposed(mask.dtype, mask.strides[Heads::kKeys], mask.strides[Heads::kQueries]);
}

Operand in_slot(int slot, Operand operand) {
  operand.slot = slot;
  return operand;
}

class AttentionDescriber {
 public:
  AttentionDescriber(const parts::Stage& stage, const Attention& attention, const Heads& heads,
                     Paneling paneling, const x86::Target& target, Fit fit)
      : stage_(stage),
        attention_(attention),
        heads_(heads),
        target_(target),
        result_{std::move(paneling)},
        given_(heads.loops.operands) {
    // The runner gives a kernel the address of each operand's part.
    for (int slot = kOperands; Operand & operand : given_)
      std::tie(operand.slot, operand.offset) = std::pair(slot++, 0);
    // Few queries meet a mask one at a time, which needs no stride.
    const auto strided =
        std::span(given_).first(result_.streams() ? int{Attention::kScoreInputs} : heads.epilogue);
    if (fit.stretch(strided, heads.loops.extents)) result_.length = fit.changing_extent;
    result_.real = real_;
    result_.lanes = lanes_;
  }

  AttentionKernels run() {
    for (Panel& panel : result_.panels) {
      panel_ = &panel;
      result_.steps.emplace_back();
      lay_out_panel();
      if (result_.steps.size() == 1) lay_out_block();
      describe_scoring();
      describe_mixing();
    }
    return std::move(result_);
  }

 private:
  using enum Heads::Dim;
  using enum AttentionKernels::Slot;
  using enum AttentionKernels::Step;
  using Extents = std::array<std::int64_t, kDims>;

  // With rows a multiple of this many bytes apart, a block crowds into a few sets of the cache.
  static constexpr std::int64_t kCollidingStride = 1024;

  template <class Kernel>
  void add(AttentionKernels::Step step, Kernel kernel) {
    if (result_.length != 0) kernel.length_slot = AttentionKernels::kLength;
    result_.steps.back()[step] = std::make_shared<Kernel>(std::move(kernel));
  }

  // Whether bf16 queries and keys are multiplied two steps of the depth at a time.
  bool takes_pairs() const {
    const auto has_pairs = [&](const Operand& factor) {
      return factor.dtype == DType::kBF16 && factor.strides[kDepth] == size_of(DType::kBF16);
    };
    return target_.bf16_dot != x86::PairDot::kAbsent && !panel_->keys_along_lanes &&
           heads_.extent(kDepth) % 2 == 0 && has_pairs(given_[Attention::kQuery]) &&
           has_pairs(given_[Attention::kKey]);
  }

  // Queries or keys, as the product sees them.
  Operand factor(Attention::Role role) const {
    Operand operand = given_[role];
    if (takes_pairs()) std::tie(operand.dtype, operand.strides[kDepth]) = std::pair(DType::kI32, 4);
    return operand;
  }
  DType factor_dtype() const { return takes_pairs() ? DType::kI32 : real_; }

  Extents extents() const {
    return {panel_->queries, kernels::kCount, heads_.extent(kDepth) / (takes_pairs() ? 2 : 1),
            heads_.extent(kColumns)};
  }

  // Scratch has room for whole vectors of queries, which need no masks.
  Extents padded_extents() const {
    Extents padded = extents();
    if (!panel_->keys_along_lanes) padded[kQueries] = round_up(padded[kQueries], lanes_);
    return padded;
  }

  // Takes scratch for a matrix of the panel's queries by `extent`, in whole vectors.
  Operand take_matrix(int slot, std::int64_t& used, Heads::Dim dim, std::int64_t extent) const {
    Operand matrix{slot, real_, std::vector<std::int64_t>(kDims), used};
    const bool by_query = panel_->keys_along_lanes;
    std::int64_t row_bytes = round_up(by_query ? extent : panel_->queries, lanes_) * size_;
    if (by_query && dim == kKeys) row_bytes = spread_stride(row_bytes);
    matrix.strides[kQueries] = by_query ? row_bytes : size_;
    matrix.strides[dim] = by_query ? size_ : row_bytes;
    used += round_up(row_bytes * (by_query ? panel_->queries : extent), kLineBytes);
    return matrix;
  }

  void lay_out_panel() {
    std::int64_t used = 0;
    for (Operand& field : fields_) {
      field = take_matrix(kPanel, used, kColumns, 1);
      field.strides[kColumns] = 0;
    }
    panel_->field_bytes = fields_[1].offset;
    sums_ = take_matrix(kPanel, used, kColumns, heads_.extent(kColumns));
    panel_->cleared_bytes = used;
    queries_ = take_matrix(kPanel, used, kDepth, extents()[kDepth]);
    queries_.dtype = factor_dtype();
    // Lanes past the last query are computed too, and stale bits there could be slow subnormal numbers.
    if (padded_extents() != extents()) panel_->cleared_bytes = used;
    result_.panel_bytes = std::max(result_.panel_bytes, used);

    used = 0;
    scores_ = take_matrix(kScores, used, kKeys, result_.most_block_keys);
    panel_->score_query_stride = scores_.strides[kQueries];
    panel_->score_key_stride = scores_.strides[kKeys];
    result_.score_bytes = std::max(result_.score_bytes, used);
  }

  // A whole panel has the most scores.
  void lay_out_block() {
    keys_ = read_or_copy(kCopyKeys, factor(Attention::kKey), kDepth, factor_dtype());
    values_ = read_or_copy(kCopyValues, given_[Attention::kValue], kColumns, real_);
  }

  // Broadcasting from a copy spares a conversion each time, or the misses of rows that collide.
  Operand read_or_copy(AttentionKernels::Step step, const Operand& source, Heads::Dim across, DType dtype) {
    const auto [outer, inner] = memory_order(source, kKeys, across);
    const bool collides = source.strides[outer] != 0 && source.strides[outer] % kCollidingStride == 0;
    if (result_.streams() || heads_.extent(across) == 0 || (source.dtype == dtype && !collides))
      return source;
    Extents most = extents();
    most[kKeys] = result_.most_block_keys;
    Operand copy{kCopies, dtype, std::vector<std::int64_t>(kDims), result_.copy_bytes};
    copy.strides[inner] = size_;
    copy.strides[outer] = spread_stride(most[inner] * size_);
    result_.copy_bytes += most[outer] * copy.strides[outer];
    add(step,
        pointwise(copy_program(source.dtype, dtype, features_), extents(), kKeys, across, {source, copy}));
    return copy;
  }

  std::vector<Operand> score_inputs() const {
    return {given_.begin() + Attention::kScoreInputs, given_.begin() + heads_.epilogue};
  }

  void describe_scoring() {
    std::vector<Operand> operands = score_inputs();
    const bool reads_by_query =
        std::ranges::any_of(operands, [](const Operand& input) { return input.strides[kQueries] != 0; });
    // The rows of a mask move apart as the keys grow, so their stride stays out of a decoder's kernels.
    panel_->scores_by_query = result_.streams() && reads_by_query && panel_->queries > 1;
    // An epilogue would gather a mask that lies across the lanes, where a loop of its own transposes tiles.
    const bool scores_apart =
        heads_.extent(kDepth) == 0 || panel_->scores_by_query ||
        (!panel_->keys_along_lanes && std::ranges::any_of(operands, has_row_for_each_query));
    operands.push_back(scores_);
    if (!scores_apart) {
      describe_multiply(reads_by_query ? extents() : padded_extents(), attention_.score, operands);
    } else {
      describe_multiply(padded_extents(), copy_program(real_, real_, features_), {scores_});
      operands.back().slot = kSomeScores;
      operands.insert(operands.begin(), operands.back());
      Extents scored = extents();
      if (panel_->scores_by_query) scored[kQueries] = 1;
      add(kScore, pointwise(attention_.score, scored, kQueries, kKeys, std::move(operands)));
    }
    if (!result_.causal) return;
    const Operand diagonal = in_slot(kSomeScores, scores_);
    add(kHideFuture, pointwise(causal_program(real_, features_), padded_extents(), kQueries, kKeys,
                               {diagonal,
                                {kCounting, DType::kI32, {4, 0, 0, 0}},
                                {kCounting, DType::kI32, {0, 4, 0, 0}},
                                diagonal}));
  }

  void describe_multiply(const Extents& multiplied, const ir::Program& epilogue,
                         const std::vector<Operand>& operands) {
    if (heads_.extent(kDepth) == 0) return;
    const Operand queries = factor(Attention::kQuery);
    add(kPack, pointwise(copy_program(queries.dtype, queries_.dtype, features_), extents(), kQueries, kDepth,
                         {queries, queries_}));
    // Few queries cannot use the pairs that a whole panel's keys were copied as.
    const bool has_other_pairs = keys_.dtype == DType::kI32 && !takes_pairs();
    Matmul kernel = product(multiplied, kDepth, {queries_, has_other_pairs ? given_[Attention::kKey] : keys_},
                            epilogue, operands);
    kernel.pairs = takes_pairs();
    if (result_.streams())
      prefetch_stream(kernel, kernels::kN, bytes_ahead(Attention::kKey, kDepth), result_.ahead_to_l1);
    if (!panel_->keys_along_lanes) prefetch_operands(kernel);
    add(kMultiply, std::move(kernel));
  }

  void describe_mixing() {
    const OnlineSoftmax softmax = online_softmax();
    add(kSoftmax, softmax);
    Matmul mix = product(padded_extents(), kKeys, {scores_, values_}, rescaling_program(real_, features_),
                         {sums_, fields_[OnlineSoftmax::kRescale], sums_});
    if (result_.streams())
      prefetch_stream(mix, kernels::kK, bytes_ahead(Attention::kValue, kColumns), result_.ahead_to_l1);
    add(kMix, std::move(mix));
    if (result_.joins_segments || result_.joins_stretches) describe_joining(softmax);

    std::vector<Operand> operands{sums_, fields_[OnlineSoftmax::kInverse]};
    operands.insert(operands.end(), given_.begin() + heads_.epilogue, given_.end());
    add(kFinish,
        pointwise(normalizing_program(stage_.program), extents(), kQueries, kColumns, std::move(operands)));
  }

  void describe_joining(const OnlineSoftmax& softmax) {
    const auto both = [&](const Operand& sum, std::span<const Operand> outputs) {
      const Operand& peak = fields_[OnlineSoftmax::kPeak];
      std::vector<Operand> operands{peak, sum, in_slot(kJoined, peak), in_slot(kJoined, sum)};
      operands.insert(operands.end(), outputs.begin(), outputs.end());
      return operands;
    };
    add(kJoinSums,
        pointwise(softmax.joined_sum_program(), extents(), kQueries, kColumns, both(sums_, {&sums_, 1})));
    add(kJoinFields, pointwise(softmax.joined_fields_program(), {panel_->queries, 1, 1, 1}, kQueries,
                               kColumns, both(fields_[OnlineSoftmax::kTotal], fields_)));
  }

  OnlineSoftmax online_softmax() const {
    const std::int64_t queries_each = panel_->keys_along_lanes ? 1 : lanes_;
    const auto in_vectors = [&](Operand operand) {
      operand.strides = {operand.strides[kQueries] * queries_each,
                         operand.strides[kKeys] * lanes_ / queries_each};
      return operand;
    };
    OnlineSoftmax kernel;
    kernel.target = target_;
    kernel.strips = divide_up(panel_->queries, queries_each);
    kernel.strip_is_one_row = panel_->keys_along_lanes;
    kernel.inverts_zero_to_zero = attention_.masked_rows_are_zero;
    kernel.scores = in_vectors(scores_);
    kernel.state = in_vectors(fields_[0]);
    kernel.field_stride = panel_->field_bytes;
    return kernel;
  }

  // Vectors follow the last operand through memory.
  kernels::Elementwise pointwise(ir::Program program, const Extents& all, Heads::Dim rows, Heads::Dim columns,
                                 std::vector<Operand> operands) const {
    const auto [outer, inner] = memory_order(operands.back(), rows, columns);
    const Loops loops{{all.begin(), all.end()}, std::move(operands)};
    std::vector<int> dims{outer, inner};
    std::erase_if(dims, [&](int dim) { return all[dim] == 1; });
    if (dims.empty()) dims.push_back(-1);
    return describe_elementwise(target_, std::move(program), loops.select(dims));
  }

  // Queries by keys if the depth is summed, and weights by values if the keys are.
  Matmul product(const Extents& all, Heads::Dim summed, std::vector<Operand> factors,
                 const ir::Program& epilogue, const std::vector<Operand>& operands) const {
    Loops loops{{all.begin(), all.end()}, std::move(factors)};
    std::array<int, kernels::kMatmulDims> dims{-1, kQueries, summed == kKeys ? kColumns : kKeys, -1, summed};
    if (!panel_->keys_along_lanes) {
      std::swap(loops.operands[0], loops.operands[1]);
      std::swap(dims[kernels::kM], dims[kernels::kN]);
    }
    loops.operands.insert(loops.operands.end(), operands.begin(), operands.end());
    loops = loops.select(dims);

    Matmul kernel;
    kernel.target = target_;
    std::ranges::copy(loops.extents, kernel.extents.begin());
    kernel.any_count = true;
    kernel.a = loops.operands[0];
    kernel.b = loops.operands[1];
    kernel.b_column_stride = kernel.b.strides[kernels::kN];
    kernel.epilogue = epilogue;
    kernel.operands.assign(loops.operands.begin() + 2, loops.operands.end());
    panel_->keys_along_lanes ? tile_along_stream(kernel) : tile_across_panel(kernel);
    return kernel;
  }

  // From a key or a value to the one that is prefetched while it is read.
  std::int64_t bytes_ahead(Attention::Role role, Heads::Dim across) const {
    const Operand& operand = given_[role];
    return operand.strides[kKeys] *
           divide_up(result_.ahead_bytes, heads_.extent(across) * size_of(operand.dtype));
  }

  // While a panel meets a block, the next block comes in, and the next panel, and what this one needs later.
  void prefetch_operands(Matmul& kernel) const {
    look_ahead(kernel, in_slot(kNextKey, given_[Attention::kKey]), kKeys, kDepth, true);
    look_ahead(kernel, in_slot(kNextValue, given_[Attention::kValue]), kKeys, kColumns, true);
    look_ahead(kernel, in_slot(kNextQuery, given_[Attention::kQuery]), kQueries, kDepth,
               result_.prefetches_scattered_queries);
    look_ahead(kernel, given_[heads_.output], kQueries, kColumns, false);
    const auto inputs = score_inputs();
    if (const auto mask = std::ranges::find_if(inputs, has_row_for_each_query); mask != inputs.end())
      look_ahead(kernel, *mask, kQueries, kKeys, true);
  }

  // Prefetches a panel's or a block's part of `source`.
  void look_ahead(Matmul& kernel, const Operand& source, Heads::Dim rows, Heads::Dim columns,
                  bool even_if_scattered) const {
    const std::int64_t keys = result_.most_block_keys * 2 / 3;
    const Extents part{panel_->queries, keys, heads_.extent(kDepth), heads_.extent(kColumns)};
    const auto [outer, inner] = memory_order(source, rows, columns);
    const std::int64_t row_bytes = part[inner] * size_of(source.dtype);
    if (source.strides[inner] == size_of(source.dtype) &&
        (even_if_scattered || source.strides[outer] == row_bytes))
      prefetch_matrix(kernel, keys, {{source.slot}, part[outer], source.strides[outer], row_bytes});
  }

  const parts::Stage& stage_;
  const Attention& attention_;
  const Heads& heads_;
  x86::Target target_;
  ir::Features features_ = target_.features();
  DType real_ = stage_.program.inputs[0];
  int size_ = size_of(real_);
  int lanes_ = target_.vector_bytes() / size_;
  AttentionKernels result_;
  std::vector<Operand> given_;
  // Where the products find these, in scratch or not.
  Operand keys_;
  Operand values_;
  // The panel that is being described, and its scratch.
  Panel* panel_ = nullptr;
  Operand queries_;
  Operand scores_;
  Operand sums_;
  std::array<Operand, OnlineSoftmax::kFields> fields_;
};

}  // namespace

AttentionKernels describe_attention(const parts::Stage& stage, const Attention& attention, const Heads& heads,
                                    Paneling paneling, const x86::Target& target, Fit fit) {
  return AttentionDescriber(stage, attention, heads, std::move(paneling), target, fit).run();
}

}  // namespace shapejit::plan
