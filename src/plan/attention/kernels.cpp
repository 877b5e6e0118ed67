// With many queries, both products are computed as their transposes. Keys and values are then the factors
// that are broadcast, which needs no packing, and the softmax never works across lanes. With few queries,
// keys and values are read a vector at a time.
#include "plan/attention/kernels.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "formats/format.hpp"
#include "ir/builder.hpp"
#include "kernels/softmax/online_softmax.hpp"
#include "plan/attention/tiles.hpp"
#include "plan/elementwise/walk.hpp"

namespace shapejit::plan {

// All that the kernels follow from. It is far cheaper to compare than they are to describe.
struct AttentionRecipe {
  x86::Target target;
  Paneling paneling;
  ir::Program score;
  ir::Program epilogue;
  bool masked_rows_are_zero;
  std::array<std::int64_t, 2> depth_and_columns;
  std::array<Size, 2> their_sizes;
  std::vector<kernels::Operand> operands;  // the runner gives a kernel the address of each one's part

  bool operator==(const AttentionRecipe&) const = default;
};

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

// The dimensions of an operand's matrix, the one with the longer stride first.
std::pair<Heads::Dim, Heads::Dim> memory_order(const Operand& operand, Heads::Dim rows, Heads::Dim columns) {
  const bool turned = operand.strides[columns] == 0 ||
                      (operand.strides[rows] != 0 &&
                       operand.strides[rows].magnitude() < operand.strides[columns].magnitude());
  return turned ? std::pair(columns, rows) : std::pair(rows, columns);
}

// The operand over these dimensions, as in Loops::select.
Operand along(Operand operand, std::span<const int> dims) {
  const std::vector<Size> all = std::exchange(operand.strides, {});
  for (const int dim : dims) operand.strides.push_back(dim == Loops::kUnit ? 0 : all[dim]);
  return operand;
}

bool has_row_for_each_query(const Operand& mask) {
  return !mask.is_positions &&
         kernels::is_transposed(mask.dtype, mask.strides[Heads::kKeys], mask.strides[Heads::kQueries]);
}

Operand in_slot(int slot, Operand operand) {
  operand.slot = slot;
  return operand;
}

class AttentionDescriber {
 public:
  AttentionDescriber(const AttentionRecipe& recipe, const Heads& heads, LaunchBuilder& builder)
      : recipe_(recipe), heads_(heads), builder_(builder), result_{recipe.paneling} {
    result_.real = real_;
    result_.lanes = lanes_;
    result_.own_operands = heads.epilogue;
  }

  AttentionKernels run() {
    for (Panel& panel : result_.panels) {
      panel_ = &panel;
      result_.steps.emplace_back().fill(AttentionKernels::kNoKernel);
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
  using Extents = std::array<Amount, kDims>;

  // With rows a multiple of this many bytes apart, a block crowds into a few sets of the cache.
  static constexpr std::int64_t kCollidingStride = 1024;

  void add(AttentionKernels::Step step, kernels::Description::Kind kernel) {
    result_.steps.back()[step] = builder_.add(std::move(kernel));
  }

  // Whose blocks the queries and keys are multiplied as.
  const formats::Family& family() const {
    const formats::Family& fastest = formats::fastest_family(given_[Attention::kKey].dtype, features_);
    const auto lies_in_blocks = [&](const Operand& factor) {
      return fastest.holds(factor.dtype) && factor.is_contiguous_along(kDepth);
    };
    const bool suits = !panel_->keys_along_lanes && heads_.extent(kDepth) % fastest.depth == 0 &&
                       lies_in_blocks(given_[Attention::kQuery]) && lies_in_blocks(given_[Attention::kKey]);
    return suits ? fastest : formats::kPlain;
  }

  // Queries or keys, as the product sees them.
  Operand factor(Attention::Role role) const {
    Operand operand = given_[role];
    operand.dtype = family().block_dtype(operand.dtype);
    operand.strides[kDepth] = family().depth * operand.strides[kDepth];
    return operand;
  }

  DType factor_dtype() const { return family().block_dtype(real_); }

  // The keys are the runner's count, and this is the most that it can be.
  Extents extents() const {
    const Amount depth = heads_.loops.extents[kDepth];
    return {panel_->queries, Amount(result_.most_block_keys, true), depth.giving(depth / family().depth),
            heads_.loops.extents[kColumns]};
  }

  Size size_along(const Extents& all, int dim) const {
    if (dim == Loops::kUnit) return 1;
    return dim == kKeys ? Size::symbol(0) : builder_.extent(all[dim]);
  }

  // Scratch has room for whole vectors of queries, which need no masks.
  Extents padded_extents() const {
    Extents padded = extents();
    if (!panel_->keys_along_lanes) padded[kQueries] = round_up(padded[kQueries], lanes_);
    return padded;
  }

  // Takes scratch for a matrix of the panel's queries by `extent`, in whole vectors.
  Operand take_matrix(int slot, Amount& used, Heads::Dim dim, Amount extent) const {
    const bool by_query = panel_->keys_along_lanes;
    const Amount columns = by_query ? extent : Amount(panel_->queries);
    Amount row_bytes = columns.giving(round_up(columns, lanes_) * size_);
    if (by_query && dim == kKeys) row_bytes = spread_stride(row_bytes);
    Operand matrix{slot, real_, std::vector<Size>(kDims), builder_.extent(used)};
    matrix.strides[by_query ? kQueries : dim] = builder_.stride(row_bytes, real_);
    matrix.strides[by_query ? dim : kQueries] = size_;
    used =
        used + extent.giving(round_up(row_bytes * (by_query ? panel_->queries : extent.value), kLineBytes));
    return matrix;
  }

  void lay_out_panel() {
    Amount used;
    for (Operand& field : fields_) {
      field = take_matrix(kPanel, used, kColumns, 1);
      field.strides[kColumns] = 0;
    }
    panel_->field_bytes = fields_[1].offset.constant();
    sums_ = take_matrix(kPanel, used, kColumns, extents()[kColumns]);
    panel_->cleared_bytes = used;
    queries_ = take_matrix(kPanel, used, kDepth, extents()[kDepth]);
    queries_.dtype = factor_dtype();
    // Lanes past the last query are computed too, and stale bits there could be slow subnormal numbers.
    if (padded_extents()[kQueries] != panel_->queries) panel_->cleared_bytes = used;
    result_.panel_bytes = std::max(result_.panel_bytes, used.value);

    used = 0;
    scores_ = take_matrix(kScores, used, kKeys, result_.most_block_keys);
    panel_->score_query_stride = scores_.strides[kQueries].constant();
    panel_->score_key_stride = scores_.strides[kKeys].constant();
    result_.score_bytes = std::max(result_.score_bytes, used.value);
  }

  // A whole panel has the most scores.
  void lay_out_block() {
    keys_family_ = &family();
    keys_ = read_or_copy(kCopyKeys, factor(Attention::kKey), kDepth, factor_dtype());
    values_ = read_or_copy(kCopyValues, given_[Attention::kValue], kColumns, real_);
  }

  // Broadcasting from a copy spares a conversion each time, or the misses of rows that collide.
  Operand read_or_copy(AttentionKernels::Step step, const Operand& source, Heads::Dim across, DType dtype) {
    const auto [outer, inner] = memory_order(source, kKeys, across);
    const Size& stride = source.strides[outer];
    const bool collides = stride != 0 && stride.constant() % kCollidingStride == 0;  // one that changes may
    if (result_.streams() || heads_.extent(across) == 0 || (source.dtype == dtype && !collides))
      return source;

    Extents most = extents();
    most[kKeys].changes = false;
    const Amount row_bytes = most[inner].giving(spread_stride(most[inner] * size_));
    Operand copy{kCopies, dtype, std::vector<Size>(kDims), builder_.extent(copy_bytes_)};
    copy.strides[inner] = size_;
    copy.strides[outer] = builder_.stride(row_bytes, dtype);
    result_.copy_bytes = copy_bytes_ = copy_bytes_ + most[outer] * row_bytes;
    add(step, pointwise(ir::copy_program(source.dtype, dtype, features_), extents(), kKeys, across,
                        {source, copy}));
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
      describe_multiply(reads_by_query ? extents() : padded_extents(), recipe_.score, operands);
    } else {
      describe_multiply(padded_extents(), ir::copy_program(real_, real_, features_), {scores_});
      operands.back().slot = kSomeScores;
      operands.insert(operands.begin(), operands.back());
      Extents scored = extents();
      if (panel_->scores_by_query) scored[kQueries] = 1;
      add(kScore, pointwise(recipe_.score, scored, kQueries, kKeys, std::move(operands)));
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
    add(kPack, pointwise(ir::copy_program(queries.dtype, queries_.dtype, features_), extents(), kQueries,
                         kDepth, {queries, queries_}));
    // Few queries cannot use the blocks that a whole panel's keys were taken as.
    const Operand& keys = keys_family_ == &family() ? keys_ : given_[Attention::kKey];
    Matmul kernel = product(multiplied, kDepth, {queries_, keys}, epilogue, operands);
    kernel.step = family().step;
    if (result_.streams())
      prefetch_stream(kernel, kernels::kN, bytes_ahead(Attention::kKey, kDepth), result_.ahead_to_l1);
    if (!panel_->keys_along_lanes && !has_changing_width()) prefetch_operands(kernel);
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
        pointwise(normalizing_program(recipe_.epilogue), extents(), kQueries, kColumns, std::move(operands)));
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
      operand.strides = {queries_each * operand.strides[kQueries],
                         lanes_ / queries_each * operand.strides[kKeys]};
      return operand;
    };
    OnlineSoftmax kernel;
    kernel.target = target_;
    kernel.strips = divide_up(panel_->queries, queries_each);
    kernel.vectors = Size::symbol(0);
    kernel.strip_is_one_row = panel_->keys_along_lanes;
    kernel.inverts_zero_to_zero = recipe_.masked_rows_are_zero;
    kernel.scores = in_vectors(scores_);
    kernel.state = in_vectors(fields_[0]);
    kernel.field_stride = panel_->field_bytes;
    return kernel;
  }

  // Vectors follow the last operand through memory.
  kernels::Elementwise pointwise(ir::Program program, const Extents& all, Heads::Dim rows, Heads::Dim columns,
                                 std::vector<Operand> operands) const {
    const auto [outer, inner] = memory_order(operands.back(), rows, columns);
    std::vector<int> dims{outer, inner};
    std::erase_if(dims, [&](int dim) { return all[dim] == 1; });
    if (dims.empty()) dims.push_back(Loops::kUnit);
    kernels::Elementwise kernel{target_, std::move(program)};
    for (const int dim : dims) kernel.extents.push_back(size_along(all, dim));
    for (Operand& operand : operands) kernel.operands.push_back(along(std::move(operand), dims));
    return with_walk(std::move(kernel));
  }

  // Queries by keys if the depth is summed, and weights by values if the keys are.
  Matmul product(const Extents& all, Heads::Dim summed, std::array<Operand, 2> factors,
                 const ir::Program& epilogue, const std::vector<Operand>& operands) const {
    std::array<int, kernels::kFurtherSums> dims{Loops::kUnit, kQueries, summed == kKeys ? kColumns : kKeys,
                                                summed};
    if (!panel_->keys_along_lanes) {
      std::swap(factors[0], factors[1]);
      std::swap(dims[kernels::kM], dims[kernels::kN]);
    }
    Matmul kernel{
        .target = target_, .a = along(factors[0], dims), .b = along(factors[1], dims), .epilogue = epilogue};
    kernel.b_column_stride = kernel.b.strides[kernels::kN];
    for (const Operand& operand : operands) kernel.operands.push_back(along(operand, dims));
    std::vector<std::int64_t> values;
    for (const int dim : dims) {
      kernel.loops.push_back({size_along(all, dim)});
      values.push_back(dim == Loops::kUnit ? 1 : all[dim].value);
    }
    if (panel_->keys_along_lanes) {
      tile_along_stream(kernel, values);
    } else {
      tile_across_panel(kernel, values);
    }
    if (summed == kKeys) return kernel;

    // A depth that changes is summed in the same order as one that is known.
    kernel.cut_sums_into_blocks({&values.back(), 1});
    if (!all[kDepth].changes) return kernel;
    kernel.loops.back().grain = kernel.tile.k_round();
    kernel.loops.back().remainder = static_cast<int>(values.back() % kernel.tile.k_round());
    return kernel;
  }

  // Prefetches follow the depth and the columns too closely for that.
  bool has_changing_width() const { return extents()[kDepth].changes || extents()[kColumns].changes; }

  // From a key or a value to the one that is prefetched while it is read.
  Size bytes_ahead(Attention::Role role, Heads::Dim across) const {
    if (has_changing_width()) return 0;
    const Operand& operand = given_[role];
    return divide_up(result_.ahead_bytes, heads_.extent(across) * size_of(operand.dtype)) *
           operand.strides[kKeys];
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
    if (source.is_contiguous_along(inner) && (even_if_scattered || source.strides[outer] == row_bytes))
      prefetch_matrix(kernel, keys, {{source.slot}, part[outer], source.strides[outer], row_bytes});
  }

  const AttentionRecipe& recipe_;
  const Heads& heads_;
  LaunchBuilder& builder_;
  const x86::Target& target_ = recipe_.target;
  const std::vector<Operand>& given_ = recipe_.operands;
  ir::Features features_ = target_.features();
  DType real_ = recipe_.epilogue.inputs[0];
  int size_ = size_of(real_);
  int lanes_ = target_.vector_bytes() / size_;
  AttentionKernels result_;
  Amount copy_bytes_;

  // Where the products find these, in scratch or not.
  Operand keys_;
  Operand values_;
  const formats::Family* keys_family_ = nullptr;
  // The panel that is being described, and its scratch.
  Panel* panel_ = nullptr;
  Operand queries_;
  Operand scores_;
  Operand sums_;
  std::array<Operand, OnlineSoftmax::kFields> fields_;
};

}  // namespace

std::shared_ptr<const AttentionKernels> describe_attention(const graph::Stage& stage, ir::Program score,
                                                           const Heads& heads, Paneling paneling,
                                                           const Context& context, LaunchBuilder& builder) {
  const auto& attention = std::get<Attention>(stage.body);
  const Amount depth = heads.loops.extents[Heads::kDepth];
  const Amount columns = heads.loops.extents[Heads::kColumns];
  AttentionRecipe recipe{context.machine.target,
                         std::move(paneling),
                         std::move(score),
                         stage.program,
                         attention.masked_rows_are_zero,
                         {depth, columns},
                         {builder.extent(depth), builder.extent(columns)}};
  for (int slot = AttentionKernels::kOperands; const Strided& operand : heads.loops.operands)
    recipe.operands.push_back(builder.describe(operand, slot++, Heads::kDims));

  // A later call may reuse the sizes of the scratch beside operands with other strides.
  builder.forget_strides();

  Launch& launch = builder.launch;
  const Launch* earlier = context.earlier != nullptr ? &context.earlier->steps.front().launch : nullptr;
  const auto* work = earlier != nullptr ? std::get_if<AttentionBlocks>(&earlier->work) : nullptr;
  if (work != nullptr && *work->kernels->recipe == recipe) {
    launch.kernels = earlier->kernels;
    launch.sizes.insert(launch.sizes.end(), earlier->sizes.begin() + std::ssize(launch.sizes),
                        earlier->sizes.end());
    return work->kernels;
  }
  AttentionKernels described = AttentionDescriber(recipe, heads, builder).run();
  described.recipe = std::make_shared<const AttentionRecipe>(std::move(recipe));
  return std::make_shared<const AttentionKernels>(std::move(described));
}

}  // namespace shapejit::plan
