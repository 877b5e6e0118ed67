#include "graph/fusion/lowering.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "graph/fusion/displacement.hpp"
#include "graph/fusion/parts.hpp"
#include "ir/fold.hpp"
#include "ir/scan.hpp"
#include "ops/attention.hpp"
#include "ops/promotion.hpp"

namespace shapejit::graph {
namespace {

constexpr std::size_t kMaxLabelLength = 48;  // characters; labels end up in file and symbol names

// Completes an access to a tensor with these strides, which the stage sees through `map`.
Access walk(Access access, const Dims& strides, const ops::IndexMap& map, const Stage& stage) {
  access.strides.resize(stage.extents.size());
  for (const auto [dim, axis, multiple] : map.terms())
    (axis == ops::IndexMap::kNoAxis ? access.offset : access.strides[axis]) += multiple * strides[dim];
  return access;
}

// Makes one of each two summed axes that both factors walk as one. Gives how many are left.
int merge_summed_axes(Stage& stage, int first_summed) {
  for (int inner = static_cast<int>(stage.extents.size()) - 1; inner > first_summed; --inner) {
    const auto continues = [&](const Access& factor) {
      return factor.strides[inner - 1] == factor.strides[inner] * stage.extents[inner];
    };
    if (stage.extents[inner] == 1 || !std::ranges::all_of(stage.reads, continues)) continue;
    stage.extents[inner] *= stage.extents[inner - 1];
    stage.extents.erase(stage.extents.begin() + inner - 1);
    for (Access& factor : stage.reads) factor.strides.erase(factor.strides.begin() + inner - 1);
  }
  return static_cast<int>(stage.extents.size()) - first_summed;
}

// Splits the axis of a convolution's channels into its groups, whose axis is the last that is not summed, and
// the channels of one group.
void divide_into_groups(Stage& stage, const ops::Contraction& parts, const ops::IndexMap& map) {
  if (parts.groups == 1) return;
  const int channels = map[parts.channel_dim.value()];
  const std::size_t groups = stage.result_extents().size() - 1;
  stage.extents[groups] = parts.groups;
  stage.extents[channels] /= parts.groups;
  stage.for_each_access(
      [&](Access& access) { access.strides[groups] += access.strides[channels] * stage.extents[channels]; });
}

// A product whose result is used backwards still reads its factors forwards, as a packed one must be read.
void turn_forward(Stage& stage, const ops::IndexMap& map) {
  for (const ops::IndexMap::Term& term : map.terms()) {
    if (term.axis == ops::IndexMap::kNoAxis || term.multiple > 0) continue;
    stage.for_each_access([&](Access& access) {
      access.offset += (stage.extents[term.axis] - 1) * access.strides[term.axis];
      access.strides[term.axis] *= -1;
    });
  }
}

// Lowers some parts of a group side by side into one stage.
class StageLowering {
 public:
  // `values` has room for every use, and holds no value before or after.
  StageLowering(const TypedGraph& graph, const Grouping& grouping, const Request& request, const Group& group,
                std::span<ops::TypedValue> values, Stage& stage)
      : graph_(graph),
        grouping_(grouping),
        request_(request),
        group_(group),
        values_(values),
        stage_(stage) {}

  // A group without cuts has one part, whose corner may be empty.
  void run(const Dims& extents, std::span<const Dims> corners) {
    stage_.boundary = group_.boundary;
    stage_.extents.reserve(extents.size() + 2);
    stage_.extents.assign(extents.begin(), extents.end());
    if (group_.space.reduced.any()) stage_.body = Reduction{group_.space.reduced};
    if (group_.scatters()) stage_.body = Scatter{graph_[group_.root].as<work::Update>()->write.adds};
    stage_.is_update = group_.index_strides.has_value();
    if (group_.product != kAbsent) declare_sum();
    for (const Dims& corner : corners) lower_part(corner, &corner == corners.data());
    for (const Fold& fold : folds_) builder_.output(fold.term, ir::storage_type(fold.term.type()));
    stage_.program = builder_.finish();
    bind_inputs();
    for (const Dims& corner : corners) {
      for (const auto& [use, to] : group_.stores)
        stage_.writes.push_back(walk_part(
            {.buffer = to.buffer,
             .dtype = to.dtype,
             .offset = to.offset,
             .reach =
                 group_.scatters() ? reach_of(*graph_[group_.root].indexing(), *group_.index_strides) : 0},
            to.strides, grouping_.uses[use].map, corner));
    }
    if (stage_.label.empty()) stage_.label = "copy";
    if (std::holds_alternative<Product>(stage_.body)) {
      const Use& use = grouping_.uses[group_.product];
      turn_forward(stage_, use.map);
      divide_into_groups(stage_, graph_[use.node].product()->parts, use.map);
    }
  }

 private:
  // What an input of the program stands for: a load, the group's product, or the total of a fold.
  struct Slot {
    DType dtype;
    int fold = kAbsent;
    Access load;  // unless it is the sum or a total
    ir::Value value;

    bool is_read() const { return load.is_pointwise || load.is_displaced(); }
  };

  struct Fold {
    ir::Value term;
    ir::Value total;
  };

  ir::Value declare(Slot slot) {
    slot.value = builder_.input(slot.dtype);
    return slots_.emplace_back(std::move(slot)).value;
  }

  void declare_sum() {
    const int node = grouping_.uses[group_.product].node;
    const work::Matmul& matmul = *graph_[node].product();
    if (matmul.attention && !ops::is_attention(graph_.op(node))) stage_.label = "matmul+softmax";
    sum_ = ops::typed(declare({matmul.parts.sum_dtype()}), matmul.parts.sum_dtype());
  }

  void lower_part(const Dims& corner, bool extends_label) {
    corner_ = &corner;
    for (const int id : needed_uses() | std::views::reverse) {
      const Use& use = grouping_.uses[id];
      if (extends_label) add_to_label(use.node);
      values_[id] = compute(use);
    }
    for (const auto& [use, to] : group_.stores) {
      const bool keeps_every_bit = to.buffer >= request_.first_temporary() && !ops::is_half(to.dtype);
      builder_.output((keeps_every_bit ? ops::promote_to : ops::cast)(value_of(use), to.dtype).unnarrowed,
                      to.dtype);
    }
    if (group_.scatters()) {
      const ir::Value displacement =
          displacement_of(grouping_.uses[group_.stores[0].first], group_.index_strides.value());
      builder_.output(displacement, ir::storage_type(displacement.type()));
    }
    for (const int use : group_.computed) values_[use] = {};
    for (const int use : std::exchange(loaded_, {})) values_[use] = {};
  }

  // A node's uses come one after another, and it is named once.
  void add_to_label(int node) {
    if (graph_[node].as<work::View>() == nullptr && std::exchange(labelled_, node) != node)
      stage_.label = join_labels(std::move(stage_.label), graph_.operator_name(node));
  }

  // The use of the piece that a use of a cat shows in this part.
  int shown_piece(const Use& use) const {
    const ops::Join& join = *graph_[use.node].as<ops::Join>();
    if (group_.space.cuts.empty()) return *std::ranges::max_element(use.operands);  // the others are absent
    const std::int64_t index = use.map.index_at(join.dim, *corner_);
    return use.operands[std::ranges::upper_bound(join.pieces, index, {}, &ops::Join::Piece::end) -
                        join.pieces.begin()];
  }

  // Those that the part computes, each before its operands.
  decltype(Group::computed) needed_uses() const {
    if (group_.space.cuts.empty()) return group_.computed;
    std::set<int> needed;
    for (const auto& [use, to] : group_.stores) needed.insert(use);
    decltype(Group::computed) computed;
    for (const int id : group_.computed) {
      if (!needed.contains(id)) continue;
      computed.push_back(id);
      const Use& use = grouping_.uses[id];
      if (graph_[use.node].as<ops::Join>() != nullptr) {
        needed.insert(shown_piece(use));
      } else {
        needed.insert(use.operands.begin(), use.operands.end());
      }
    }
    return computed;
  }

  // What the stage has not computed is loaded when it is first needed, which keeps few registers busy.
  const ops::TypedValue& value_of(int use) {
    if (values_[use].value.valid()) return values_[use];
    const int node = grouping_.uses[use].node;
    loaded_.push_back(use);
    return values_[use] =
               ops::typed(load_once(read_of(node, grouping_.uses[use].map)), graph_.layout(node).dtype);
  }

  Access read_of(int node, const ops::IndexMap& map) const {
    Access read = walk_part(start_of(node, false), graph_.layout(node).strides, map, *corner_);
    read.is_pointwise = true;
    return read;
  }

  // A size as a position, so that kernels take it at run time if it changes between calls.
  ir::Value amount(std::int64_t value, ir::Type type) {
    return load_once({.buffer = Access::kPositions,
                      .dtype = ir::storage_type(type),
                      .strides = std::vector<std::int64_t>(stage_.extents.size()),
                      .offset = value,
                      .is_pointwise = true});
  }

  // Where 32 bits will do, only the low half of a wider index is loaded, which leaves vectors all their
  // lanes.
  ir::Value index_of(int use, ir::Type type) {
    const int node = grouping_.uses[use].node;
    if (values_[use].value.valid() || ir::is_wide(type) || size_of(graph_.layout(node).dtype) < 8 ||
        start_of(node, false).is_positions())
      return ops::promote_to(value_of(use), ir::storage_type(type)).value;
    Access halves = read_of(node, grouping_.uses[use].map);
    halves.dtype = DType::kI32;
    halves.offset *= 2;
    for (std::int64_t& stride : halves.strides) stride *= 2;
    return load_once(std::move(halves));
  }

  ir::Value displacement_of(const Use& use, const Dims& strides) {
    return lower_displacement(builder_, graph_, request_, *graph_[use.node].indexing(), strides,
                              {[&](std::size_t i, ir::Type type) { return index_of(use.operands[i], type); },
                               [&](std::int64_t size, ir::Type type) { return amount(size, type); }});
  }

  ops::TypedValue gather(const Use& use, const work::Gather& gather) {
    const ops::Layout& table = graph_.layout(gather.table.node);
    const Dims strides = strides_of_indices(gather.places, gather.table.map, table.strides);
    const ir::Value displacement = displacement_of(use, strides);
    Access read = read_of(gather.table.node, gather.table.map.then(use.map));
    if (builder_.constant_bits(displacement) == 0) return ops::typed(load_once(std::move(read)), table.dtype);
    read.is_pointwise = false;
    read.reach = reach_of(gather.places, strides);
    return ops::typed(builder_.gather(declare({.dtype = read.dtype, .load = std::move(read)}), displacement),
                      table.dtype);
  }

  // Different views and parts often show the same elements. With one load, all work on those is shared too.
  ir::Value load_once(Access load) {
    const auto is_same = [&](const Slot& slot) {
      if (!slot.load.is_pointwise || slot.dtype != load.dtype) return false;
      if (slot.load.buffer != load.buffer || slot.load.offset != load.offset) return false;
      for (std::size_t axis = 0; axis < stage_.extents.size(); ++axis) {
        if (stage_.extents[axis] > 1 && slot.load.strides[axis] != load.strides[axis]) return false;
      }
      return true;
    };
    const Slot* const known = std::ranges::find_if(slots_, is_same);
    return known != slots_.end() ? known->value : declare({.dtype = load.dtype, .load = std::move(load)});
  }

  ops::TypedValue compute(const Use& use) {
    if (graph_[use.node].as<work::View>() != nullptr || graph_[use.node].as<ops::Join>() != nullptr) {
      const bool is_join = graph_[use.node].as<ops::Join>() != nullptr;
      const ops::TypedValue& piece = value_of(is_join ? shown_piece(use) : use.operands[0]);
      const DType dtype = graph_.layout(use.node).dtype;
      return piece.dtype == dtype ? piece : ops::cast(piece, dtype);
    }
    if (const auto* work = graph_[use.node].as<work::Gather>()) return gather(use, *work);
    // The indices of an update are no part of its value.
    const ops::Indexing* places = graph_[use.node].indexing();
    ops::SmallVector<ops::TypedValue, 4> operands(places != nullptr ? places->indices.size() : 0);
    for (const int operand : std::span(use.operands).subspan(operands.size()))
      operands.push_back(value_of(operand));
    return graph_.lower(builder_, use.node, operands, sum_,
                        [&](ir::Op op, ir::Value term) { return total_of(use, op, term); });
  }

  ir::Value total_of(const Use& use, ir::Op op, ir::Value term) {
    const bool has_order = ir::is_scan(op) || ir::depends_on_order(op, term.type());
    if (has_order && std::ranges::count(stage_.sums, use.node, &Sum::node) == 0) {
      stage_.sums.push_back(row_sum_of(graph_, use.node));
      stage_.sums.back().axes = graph_[use.node].folding()->map.then(group_.space.with_rows(use.map));
      if (ir::is_scan(op)) stage_.sums.back().scan = op;
    }
    if (ir::is_scan(op)) return ir::scan(op, term);
    std::vector<ir::Op>& known = std::get<Reduction>(stage_.body).folds;
    for (std::size_t i = 0; i < folds_.size(); ++i) {
      if (known[i] == op && folds_[i].term.id() == term.id()) return folds_[i].total;
    }
    const ir::Value total =
        declare({.dtype = ir::storage_type(term.type()), .fold = static_cast<int>(known.size())});
    known.push_back(op);
    folds_.push_back({term, total});
    return total;
  }

  // Renumbers the program's inputs as a Stage has them, and makes their reads. Constant folding may have left
  // some unused, as in pow(x, 0), and even the sum; those cost no read.
  void bind_inputs() {
    ir::Program& program = stage_.program;
    program.inputs.clear();
    stage_.reads.reserve(slots_.size() + 1);
    ops::SmallVector<ir::Instruction*, 8> totals;
    for (ir::Instruction& instruction : program.instructions) {
      if (instruction.op != ir::Op::kInput) continue;
      Slot& slot = slots_[instruction.immediate];
      if (slot.fold != kAbsent) {
        totals.push_back(&instruction);
        continue;
      }
      if (slot.is_read()) {
        slot.load.strides.resize(stage_.extents.size());  // a product has added its summed axes
        stage_.reads.push_back(std::move(slot.load));
      } else {
        bind_product(grouping_.uses[group_.product]);
      }
      instruction.immediate = program.inputs.size();
      program.inputs.push_back(slot.dtype);
    }
    for (ir::Instruction* total : totals)
      total->immediate = program.inputs.size() + slots_[total->immediate].fold;
    for (const ir::Output& term : std::span(program.outputs).last(folds_.size()))
      program.inputs.push_back(term.dtype);
  }

  void bind_product(const Use& use) {
    bind_factors(stage_, use.node, use.map);
    // The order of a sum over windows is fixed, so it needs no Sum.
    if (!is_floating(sum_.dtype) || !stage_.reads[0].windows.empty() || is_product_alone(use)) return;
    const ops::Layout& result = graph_.layout(use.node);
    Stage& alone = stage_.sums.emplace_back(use.node).alone;
    const ops::IndexMap identity = ops::IndexMap::identity(result.shape);
    alone.extents.reserve(result.shape.size() + 2);
    alone.extents.assign(result.shape.begin(), result.shape.end());
    bind_factors(alone, use.node, identity);
    alone.writes.push_back(walk({.dtype = result.dtype}, result.strides, identity, alone));
    if (std::holds_alternative<Product>(alone.body))
      divide_into_groups(alone, graph_[use.node].product()->parts, identity);
  }

  // Whether the stage reads only the factors, and writes only a result that is laid out as the product is.
  bool is_product_alone(const Use& use) const {
    if (use.node != group_.root || slots_.size() > 1 || group_.stores.size() > 1) return false;
    const auto& [stored, to] = group_.stores[0];
    const ops::Layout& result = graph_.layout(use.node);
    return stored == group_.product && to.dtype == result.dtype && to.strides == result.strides;
  }

  // Gives a stage the summed axes, the body and the first reads of a product or of attention.
  void bind_factors(Stage& stage, int node, ops::IndexMap map) const {
    const work::Matmul& matmul = *graph_[node].product();
    if (matmul.parts.groups > 1) {
      map.add(matmul.parts.group_axis(), static_cast<int>(stage.extents.size()));
      stage.extents.push_back(1);  // until all accesses are there to be divided
    }
    const auto first_summed = static_cast<int>(stage.extents.size());
    for (int sum = ops::IndexMap::kFirstSum; const std::int64_t extent : matmul.parts.sum_extents) {
      map.add(sum++, static_cast<int>(stage.extents.size()));
      stage.extents.push_back(extent);
    }
    stage.reads.reserve(matmul.factors.size());
    for (const Operand& factor : matmul.factors) {
      Access start = start_of(factor.node, stage.reads.size() < Attention::kScoreInputs);
      stage.reads.push_back(
          walk(std::move(start), graph_.layout(factor.node).strides, factor.map.then(map), stage));
    }
    for (ir::Window window : matmul.parts.windows) {
      if (window.axis != ir::Window::kNoAxis) window.axis = map[window.axis];
      window.tap += first_summed;
      stage.reads[0].windows.push_back(window);
    }
    const int summed_axes =
        graph_.op(node).matmul()->form == ops::MatmulRow::Form::kIndexed && !matmul.attention
            ? merge_summed_axes(stage, first_summed)
            : static_cast<int>(matmul.parts.sum_extents.size());
    stage.body = Product{summed_axes};
    if (const std::optional<ir::Op> fold = matmul.parts.fold) stage.body = Pooling{summed_axes, *fold};
    if (!matmul.attention) return;
    Attention& attention = stage.body.emplace<Attention>(*matmul.attention);
    for (int* axis : {&attention.causal_axis, &attention.head_axis}) *axis = *axis < 0 ? -1 : map[*axis];
  }

  // Where a node that is in memory starts.
  Access start_of(int node, bool is_factor) const {
    const Home& home = grouping_.homes[graph_[node].owner];
    return {.buffer = is_factor ? home.for_products : home.for_programs,
            .dtype = is_factor ? graph_.layout(node).dtype : graph_.loaded_dtype(node),
            .offset = graph_[node].offset};
  }

  // As `walk`, for a use in the part that starts at `corner`.
  Access walk_part(Access access, const Dims& strides, const ops::IndexMap& map, const Dims& corner) const {
    access = walk(std::move(access), strides, map, stage_);
    for (std::size_t axis = 0; axis < corner.size(); ++axis)
      access.offset += corner[axis] * access.strides[axis];
    return access;
  }

  const TypedGraph& graph_;
  const Grouping& grouping_;
  const Request& request_;
  const Group& group_;
  std::span<ops::TypedValue> values_;
  Stage& stage_;
  ir::Builder builder_{request_.features};
  const Dims* corner_ = nullptr;     // of the part that is being lowered
  ops::SmallVector<int, 8> loaded_;  // its uses that are
  int labelled_ = kAbsent;
  ops::TypedValue sum_;
  ops::SmallVector<Slot, 8> slots_;  // one for each input that the builder has declared
  ops::SmallVector<Fold, 8> folds_;
};

}  // namespace

std::string join_labels(std::string first, std::string_view second) {
  constexpr std::string_view kMore = "+more";
  if (first.ends_with(kMore)) return first;
  if (first.size() + second.size() >= kMaxLabelLength) return std::move(first.append(kMore));
  return std::move(first.append(first.empty() ? "" : "+").append(second));
}

void drop_temporaries(Schedule& schedule, int first_temporary, const std::vector<bool>& is_dropped) {
  if (std::erase_if(schedule.stages, [](const Stage& stage) { return stage.writes.empty(); }) == 0) return;
  std::vector<int> numbers;
  for (std::size_t i = 0; ops::Layout & layout : std::exchange(schedule.temporaries, {})) {
    numbers.push_back(first_temporary + static_cast<int>(schedule.temporaries.size()));
    if (!is_dropped[i++]) schedule.temporaries.push_back(std::move(layout));
  }
  for (Stage& stage : schedule.stages) {
    stage.for_each_access([&](Access& access) {
      if (access.buffer >= first_temporary) access.buffer = numbers[access.buffer - first_temporary];
    });
  }
}

Schedule lower_groups(const TypedGraph& graph, const Grouping& grouping, const Request& request) {
  Schedule schedule{.temporaries = grouping.temporaries, .choices = grouping.choices};
  schedule.stages.reserve(grouping.groups.size());
  ops::SmallVector<ops::TypedValue, kFewNodes> values(grouping.uses.size());
  for (const Group& group : grouping.groups | std::views::reverse) {
    const auto lower = [&](const Dims& extents, std::span<const Dims> corners) {
      StageLowering(graph, grouping, request, group, values, schedule.stages.emplace_back())
          .run(extents, corners);
    };
    if (group.space.cuts.empty()) {
      const Dims origin;
      lower(group.space.extents, {&origin, 1});
      continue;
    }
    for (const Parts& parts : cut_into_parts(grouping, group)) {
      lower(parts.extents, parts.corners);
      schedule.stages.back().boundary = "the next stage does the same for another piece of a cat";
    }
    schedule.stages.back().boundary = group.boundary;
  }
  bind_packed_inputs(schedule, request);
  return schedule;
}

}  // namespace shapejit::graph
