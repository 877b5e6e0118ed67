#include "graph/fusion/groups.hpp"

#include <algorithm>
#include <climits>
#include <optional>
#include <ranges>
#include <utility>

#include "graph/fusion/displacement.hpp"
#include "graph/fusion/need.hpp"
#include "graph/fusion/remnants.hpp"
#include "ops/composite.hpp"
#include "ops/view.hpp"

namespace shapejit::graph {
namespace {

using std::views::reverse;

// A node's latest uses that are searched for an equal one. Missing an older one only costs a second load.
constexpr int kMostUsesCompared = 64;

// A group with so many stores takes no result that only has its shape. Each is a stream of memory.
constexpr std::size_t kMostUnrelatedStores = 16;

// A range or a triangle of up to so many hides behind the memory traffic of whatever uses it.
constexpr double kMostInstructionsOfASource = 8;

constexpr std::string_view kReshapeCopies = "a reshape copies its result";
constexpr std::string_view kUpdateFollows = "an update writes over its result";

// Visits each node once, from the last to the first, so that all its readers have been placed before it.
class Grouper {
 public:
  Grouper(const TypedGraph& graph, const Request& request, Grouping& result)
      : graph_(graph), request_(request), result_(result) {}

  void run() {
    // Growing these lists would take longer than filling them.
    const std::size_t operators = graph_.size() - request_.inputs.size();
    uses_.reserve(graph_.size() + operators);
    result_.homes.reserve(graph_.size());
    if (operators > kFewNodes) {
      groups_.reserve(operators / 2);
      result_.temporaries.reserve(operators / 2);
    }
    for (int node = 0; node < graph_.size(); ++node) {
      const int buffer = graph_.is_input(node) ? node : Access::kPositions;
      result_.homes.push_back(graph_.is_source(node) ? Home{buffer, buffer} : Home());
      find_sums_behind(node);
    }
    for (const int node : request_.lone_sums) nodes_[node].is_lone = true;
    for (std::size_t i = request_.outputs.size(); i-- > 0;) {
      const auto& [dtype, shape, strides] = request_.outputs[i];
      add_destination(graph_.graph().outputs()[i].node,
                      {static_cast<int>(request_.inputs.size() + i), dtype, strides});
    }
    // The rest are for the checks of indices.
    for (const ops::Ref output : graph_.graph().outputs().subspan(request_.outputs.size()))
      add_destination(output.node,
                      {add_temporary(graph_.layout(output.node)), graph_.layout(output.node).dtype});
    for (int node = graph_.size() - 1; node >= 0; --node) {
      if (nodes_[node].is_needed()) visit(node);
    }
  }

 private:
  // What a node's readers need from it. Its lists are processed from the last entry to the first.
  struct Demands {
    ops::SmallVector<int, 4> uses;
    ops::SmallVector<Destination, 1> destinations;  // that no group stores yet
    bool is_factor = false;                         // a product reads it from memory
    bool is_viewed = false;                         // a view or attention's scores read it from memory
    bool is_lone = false;                           // it is a sum that needs a stage to itself
    int last_reader = INT_MAX;  // of the groups that read it from memory, the one that runs last
    // The last matmul and the last reduction that feed it without a broadcast, and so could share its stage.
    int matmul = kAbsent;
    int reduction = kAbsent;

    bool is_read_by_programs() const { return is_viewed || !uses.empty(); }
    bool is_needed() const { return is_factor || is_read_by_programs() || !destinations.empty(); }
  };

  void find_sums_behind(int node) {
    Demands& state = nodes_[node];
    if (graph_[node].product() != nullptr) state.matmul = node;
    if (graph_[node].folding() != nullptr) state.reduction = node;
    if (graph_[node].is_sum() || graph_[node].as<work::Update>() != nullptr) return;
    for (const Operand& operand : graph_[node].operands) {
      if (graph_.is_input(operand.node) || graph_.elements(operand.node) != graph_.elements(node)) continue;
      state.matmul = std::max(state.matmul, nodes_[operand.node].matmul);
      state.reduction = std::max(state.reduction, nodes_[operand.node].reduction);
    }
  }

  void visit(int node) {
    if (graph_[node].as<work::View>() != nullptr) return visit_view(node);
    if (graph_.is_source(node)) return store_in_host(node);
    if (const auto* update = graph_[node].as<work::Update>()) return visit_update(node, *update);
    // A lone sum's stage writes only its temporary, since the layout of an output could change its order.
    if (nodes_[node].is_lone && !nodes_[node].destinations.empty())
      store(use_as_result(node, find_or_add_group(node)));
    if (keep_in_first_reader(node)) return;
    std::string_view reason = reason_to_keep(node);
    if (reason.empty() && is_cheaper_stored(node))
      reason = "storing its result costs less than computing it again";
    if (reason.empty()) reason = fit_each_use(node);
    if (!reason.empty()) return keep(node, reason);
    if (nodes_[node].uses.empty() && pass_destinations_to_pieces(node)) return;
    store_in_host(node);
    for (const int use : nodes_[node].uses | reverse) compute(use);
  }

  void visit_view(int node) {
    pass_destinations_on(node);
    store_in_host(node);
    const Demands& state = nodes_[node];
    if (!state.is_needed()) return;
    const int owner = graph_[node].owner;
    if (owner == node) {
      const int self = graph_.self_of(node);
      add_temporaries(node, self, ops::row_major_strides(graph_.shape(self)));
    } else if (is_read_from_memory(node)) {
      nodes_[owner].is_viewed |= state.is_read_by_programs();
      nodes_[owner].is_factor |= state.is_factor;
      nodes_[owner].last_reader = std::min(nodes_[owner].last_reader, last_reader_of(node));
    } else {
      for (const int use : state.uses | reverse) compute(use);
    }
  }

  // Each of its destinations is filled with its base, and then written over. One of another dtype is cast
  // from the whole result instead.
  void visit_update(int node, const work::Update& update) {
    Demands& state = nodes_[node];
    const DType exact = graph_.loaded_dtype(node);
    const auto needs_cast = [&](const Destination& each) {
      const bool must_round = each.buffer < request_.first_temporary() && graph_.layout(node).dtype != exact;
      return each.dtype != exact || must_round;
    };
    state.is_viewed |= std::ranges::any_of(state.destinations, needs_cast) ||
                       (state.is_factor && graph_.layout(node).dtype != exact);
    if (state.is_factor || state.is_read_by_programs())
      add_temporaries(node, node, graph_.layout(node).strides);
    const auto destinations = std::exchange(state.destinations, {});
    for (const Destination& each : destinations | std::views::filter(needs_cast))
      store_alone(node, each, "an update is cast once it is whole");
    for (Destination each : destinations | std::views::filter(std::not_fn(needs_cast))) {
      if (ops::element_count(update.places.space) > 0)
        each.overwriter = add_update_group(node, update.places, each);
      each.is_read = true;
      fill_with_base(update, each);
    }
  }

  void fill_with_base(const work::Update& update, const Destination& whole) {
    const std::optional<std::vector<Remnant>> remnants = find_remnants(graph_, update, whole);
    if (!remnants) return add_destination(update.base, whole);
    for (const auto& [extents, map] : *remnants) {
      const int group = add_group(update.base, kUpdateFollows);
      groups_[group].space.extents = extents;
      groups_[group].is_closed = true;
      const int use = find_or_add({update.base, group, map});
      groups_[group].stores.push_back({use, whole});
    }
  }

  int add_update_group(int node, const ops::Indexing& places, const Destination& whole) {
    const int id = add_group(node, "it writes over a part of a result");
    Group& group = groups_[id];
    group.space.extents = places.space;
    group.is_closed = true;
    group.index_strides = strides_of_indices(places, places.map, whole.strides);
    const auto use = static_cast<int>(uses_.size());
    uses_.push_back({node, id, ops::IndexMap::identity(places.space)});
    group.stores.push_back({use, whole.with(places.map.strides_along(whole.strides, places.space.size()),
                                            places.map.offset_in(whole.strides))});
    compute(use);
    return id;
  }

  // ---- Whether a node is computed where it is used, or kept in a temporary

  // Whether a view's users load it. If not, they compute just the part of its operand that it shows.
  bool is_read_from_memory(int view) const {
    const Demands& state = nodes_[view];
    if (graph_[view].is(work::View::kRearrangement)) return false;
    return graph_.is_input(graph_[view].owner) || graph_[view].is(work::View::kMerge) || state.is_factor ||
           state.is_viewed || state.uses.size() > kMostUses;
  }

  // Why the node must go through a temporary. Empty if it need not.
  std::string_view reason_to_keep(int node) const {
    const Demands& state = nodes_[node];
    if (state.is_lone) return "the work around it would change the order of its sums";
    if (state.is_factor) return "a matmul reads its result from memory";
    if (state.is_viewed) return "a view, an index or attention reads its result from memory";
    if (gathers_packed_input(node)) return "it unpacks what it gathers";
    if (&graph_.op(node) == &ops::snapshot_operator()) return "storing its few values saves a copy or a pass";
    if (state.uses.empty()) return "";
    if (fills_temporary(node)) return kReshapeCopies;
    if (state.uses.size() > (graph_[node].is_sum() ? 1 : kMostUses))
      return "its result is needed in too many places to compute it in each";
    if (graph_[node].product() != nullptr && !can_be_epilogue(uses_[state.uses[0]]))
      return "what uses this matmul repeats, slices or reduces its result, or has a matmul of its own";
    if (graph_[node].folding() != nullptr && is_spread_over_narrow_columns(uses_[state.uses[0]]))
      return "what uses this reduction is faster along memory than down its few long columns";
    return "";
  }

  bool gathers_packed_input(int node) const {
    const auto* gather = graph_[node].as<work::Gather>();
    return gather != nullptr &&
           std::ranges::count(request_.packed, graph_[gather->table.node].owner, &PackedInput::input) > 0;
  }

  bool is_cheaper_stored(int node) {
    const Demands& state = nodes_[node];
    if (state.uses.empty() || graph_[node].is_sum() || graph_.elements(node) == 0) return false;
    const ops::Reduction* rows = state.reduction != kAbsent ? graph_[state.reduction].folding() : nullptr;
    Need need = need_of(state.uses, rows, graph_, result_, request_);
    if (need.evaluations <= static_cast<double>(need.elements)) return false;
    if (graph_[node].is_made_from_numbers && work_.of(node).instructions <= kMostInstructionsOfASource)
      return false;
    need.is_stored_anyway =
        output_holding(node, graph_.loaded_dtype(node)) != kAbsent &&
        std::ranges::none_of(state.uses, [&](int use) { return is_seen_once(uses_[use]); });
    Choice& choice = result_.choices.emplace_back(choose_to_store(need, work_.of(node), request_.costs));
    choice.operator_name = graph_.operator_name(node);
    return choice.is_stored;
  }

  // As in x - mean(x, 0), for a tall x of a few columns.
  bool is_spread_over_narrow_columns(const Use& use) const {
    constexpr std::int64_t kNarrow = 64;  // elements
    const ops::Reduction& reduction = *graph_[use.node].folding();
    const Space& space = groups_[use.group].space;
    return reduction.length() > kNarrow && reduction.spacing > 0 && reduction.spacing < kNarrow &&
           space.reduced.none() && space.repeats(use.map).any();
  }

  // Whether the group of a matmul's one use visits each of its elements once. Reshapes on the way may split
  // any dimension but its columns.
  bool can_be_epilogue(const Use& use) const {
    const Group& group = groups_[use.group];
    const Dims& extents = group.space.extents;
    if (!group.has_room_for_product() || graph_.elements(use.node) != ops::element_count(extents))
      return false;
    if (is_whole(use)) return true;
    if (graph_[use.node].product()->parts.channel_dim)
      return false;  // its windows and groups need whole axes
    const Dims& shape = graph_.shape(use.node);
    const int column_axis = use.map[shape.size() - 1];
    const std::int64_t columns = column_axis >= 0 ? extents[column_axis] : extents.back();
    return columns == shape.back() && group.space.repeats(use.map).none() &&
           !graph_[use.node].product()->attention && nodes_[use.node].destinations.empty();
  }

  // Makes room for a reduction or a cat in each group that uses it, or says why one of them has none.
  std::string_view fit_each_use(int node) {
    for (const int use : nodes_[node].uses | reverse) {
      if (fit(uses_[use])) continue;
      const Group& group = groups_[uses_[use].group];
      if (graph_[node].folding() == nullptr) return "what uses this cat cannot be cut between its pieces";
      if (group.is_closed) return "what uses this reduction needs a stage to itself";
      if (group.space.reductions == kMaxReductions)
        return "what uses this reduction has as many of them as a stage can hold";
      return "what uses this reduction does not run over the same rows";
    }
    return "";
  }

  bool fit(const Use& use) {
    const ops::Reduction* reduction = graph_[use.node].folding();
    const auto* join = graph_[use.node].as<ops::Join>();
    if (reduction == nullptr && (join == nullptr || join->pieces.size() == 1)) return true;
    Group& group = groups_[use.group];
    if (group.product != kAbsent || group.scatters()) return false;
    if (reduction == nullptr) return group.space.cut(*join, use.map);
    return is_whole(use) && !group.is_closed && group.space.fit(*reduction, use.map);
  }

  // Whether its group sees all of the node, only permuted or broadcast.
  bool is_whole(const Use& use) const {
    return use.share == 1 && use.map.is_whole(graph_.shape(use.node), groups_[use.group].space.extents);
  }

  bool is_seen_once(const Use& use) const {
    return is_whole(use) && groups_[use.group].space.repeats(use.map).none();
  }

  // Gives the node a group of its own, which writes it to a temporary.
  void keep(int node, std::string_view reason) {
    add_temporaries(node, node, graph_.layout(node).strides);
    if (graph_.elements(node) == 0 || pass_destinations_to_pieces(node)) return;
    const int use = use_as_result(node, add_group(node, reason));
    fit(uses_[use]);
    groups_[uses_[use].group].is_closed = nodes_[node].is_lone || gathers_packed_input(node);
    store(use);
    compute(use);
  }

  // A reduction that several groups use needs no stage of its own, if the first of them to run has its rows.
  // That one stores it for the others.
  bool keep_in_first_reader(int node) {
    const Demands& state = nodes_[node];
    if (graph_[node].folding() == nullptr || state.uses.size() < 2 || state.is_lone || state.is_factor ||
        state.is_viewed || fills_temporary(node))
      return false;
    const auto group_of = [&](int use) { return uses_[use].group; };
    const int first = std::ranges::max(state.uses, {}, group_of);
    const Space& space = groups_[group_of(first)].space;
    if (std::ranges::count(state.uses, group_of(first), group_of) > 1 || space.reduced.none() ||
        !space.cuts.empty() || space.repeats(uses_[first].map) != space.reduced || !fit(uses_[first]))
      return false;
    add_temporaries(node, node, graph_.layout(node).strides);
    store(first);
    compute(first);
    return true;
  }

  // Gives the node memory for each kind of reader that it has, which `source` is to fill.
  void add_temporaries(int node, int source, const Dims& source_strides) {
    const auto add = [&](DType dtype) {
      if (const int output = output_holding(node, dtype); output != kAbsent && source == node) {
        std::ranges::find(nodes_[node].destinations, output, &Destination::buffer)->is_read = true;
        return output;
      }
      const int buffer = add_temporary({dtype, graph_.shape(node), graph_.layout(node).strides});
      add_destination(source, {buffer, dtype, source_strides, 0, true});
      return buffer;
    };
    const DType dtype = graph_.layout(node).dtype;
    Home& home = result_.homes[node];
    if (dtype == graph_.loaded_dtype(node)) {
      home.for_programs = home.for_products = add(dtype);
      return;
    }
    if (nodes_[node].is_factor) home.for_products = add(dtype);
    if (nodes_[node].is_read_by_programs()) home.for_programs = add(graph_.loaded_dtype(node));
  }

  int add_temporary(ops::Layout layout) {
    result_.temporaries.push_back(std::move(layout));
    return request_.first_temporary() + static_cast<int>(result_.temporaries.size()) - 1;
  }

  int last_reader_of(int node) const {
    int last = nodes_[node].last_reader;
    for (const int use : nodes_[node].uses) last = std::min(last, uses_[use].group);
    return last;
  }

  // An output that is laid out as the node's temporary would be, and so can stand in for it, unless an update
  // writes over it too soon.
  int output_holding(int node, DType dtype) const {
    const ops::Layout& layout = graph_.layout(node);
    const auto along_dimensions = [&](const Dims& strides) {
      return ops::IndexMap::identity(layout.shape).strides_along(strides, layout.shape.size());
    };
    for (const Destination& each : nodes_[node].destinations) {
      if (each.buffer < request_.first_temporary() && each.dtype == dtype && dtype == layout.dtype &&
          each.overwriter < last_reader_of(node) && each.offset == 0 &&
          along_dimensions(each.strides) == along_dimensions(layout.strides))
        return each.buffer;
    }
    return kAbsent;
  }

  // ---- Which group stores a result

  void add_destination(int node, const Destination& destination) {
    if (graph_.elements(node) > 0) nodes_[node].destinations.push_back(destination);
  }

  bool fills_temporary(int node) const {
    return std::ranges::any_of(nodes_[node].destinations, &Destination::is_read);
  }

  // Whether a view reverses a sum, whose stage could write it backwards though it cannot compute it so.
  bool reverses_a_sum(int view) const {
    if (!graph_[view].is(work::View::kAffine) ||
        (nodes_[view].matmul == kAbsent && nodes_[view].reduction == kAbsent))
      return false;
    const Operand& under = graph_[view].operands[0];
    return under.map.is_whole_in_any_direction(graph_.shape(under.node), graph_.shape(view));
  }

  // A permutation or a reshape is stored by the group that computes its operand, wherever the strides allow.
  void pass_destinations_on(int view) {
    if (nodes_[view].destinations.empty()) return;
    const bool rearranges = graph_[view].is(work::View::kRearrangement) || reverses_a_sum(view);
    if (rearranges ? !is_stored_by_operand(view) : !graph_.op(view).view()->is_reshape) return;
    const Operand& under = graph_[view].operands[0];
    const int self = rearranges ? under.node : graph_.self_of(view);
    for (const Destination& each : std::exchange(nodes_[view].destinations, {})) {
      const std::optional<Dims> strides =
          rearranges ? under.map.strides_of_tensor(each.strides, graph_.shape(self).size())
                     : ops::reshaped_strides(graph_.shape(view), each.strides, graph_.shape(self));
      const std::int64_t shift = rearranges ? -under.map.offset_in(*strides) : 0;
      add_destination(strides ? self : view, each.with(strides.value_or(each.strides), shift));
    }
  }

  // A matmul cannot share a cat's stage, but its own can store it straight into its place. So where a piece
  // comes from one, each piece is stored by itself.
  bool pass_destinations_to_pieces(int node) {
    const auto* join = graph_[node].as<ops::Join>();
    if (join == nullptr) return false;
    const auto has_matmul = [&](const ops::Join::Piece& piece) {
      return nodes_[piece.node].matmul != kAbsent;
    };
    const auto needs_cast = [&](const ops::Join::Piece& piece) {
      return graph_.layout(piece.node).dtype != graph_.layout(node).dtype;
    };
    if (std::ranges::none_of(join->pieces, has_matmul) || std::ranges::any_of(join->pieces, needs_cast))
      return false;
    for (const Destination& each : std::exchange(nodes_[node].destinations, {})) {
      for (const ops::Join::Piece& piece : join->pieces)
        add_destination(piece.node, each.with(each.strides, piece.begin * each.strides[join->dim]));
    }
    return true;
  }

  // Whether the group that computes a permutation's operand should store the permutation. Joining a group
  // that exists saves a stage, so that comes first, unless there is a matmul whose epilogue could do the
  // store.
  bool is_stored_by_operand(int rearrangement) const {
    const int under = graph_[rearrangement].operands[0].node;
    if (graph_.is_input(under) || graph_.elements(under) != graph_.elements(rearrangement)) return false;
    return nodes_[rearrangement].matmul != kAbsent || reverses_a_sum(rearrangement) ||
           find_group(rearrangement) == kAbsent;
  }

  // Has a group that uses the node store it too, or else any group of its shape.
  void store_in_host(int node) {
    // A copy that has its stage to itself is skipped when an update is in place.
    if (graph_.is_input(graph_[node].owner)) {
      for (const Destination& each : std::exchange(nodes_[node].destinations, {})) {
        if (each.overwriter != kAbsent) {
          store_alone(node, each, kUpdateFollows);
        } else {
          add_destination(node, each);
        }
      }
    }
    if (nodes_[node].destinations.empty()) return;
    // A temporary needs a new group, which runs before all that read it.
    if (!fills_temporary(node)) {
      for (const int use : nodes_[node].uses | reverse) {
        if (try_hosting(uses_[use])) return store(use);
      }
    }
    const int use = use_as_result(node, find_or_add_group(node));
    fit(uses_[use]);
    store(use);
  }

  void store_alone(int node, const Destination& destination, std::string_view boundary) {
    const int group = add_group(node, boundary);
    groups_[group].is_closed = true;
    const int use = use_as_result(node, group);
    groups_[group].stores.push_back({use, destination});
  }

  // A group can store a node if it visits each element once, or once in each row. If it has no rows yet, it
  // may take those of the reduction that feeds the node.
  bool try_hosting(const Use& use) {
    Group& group = groups_[use.group];
    if (!is_whole(use) || group.is_closed) return false;
    const ops::AxisSet repeats = group.space.repeats(use.map);
    if (repeats.none() || repeats == group.space.reduced) return true;
    if (nodes_[use.node].reduction == kAbsent || group.product != kAbsent) return false;
    const ops::Reduction& reduction = *graph_[nodes_[use.node].reduction].folding();
    return !reduction.keeps_shape && group.space.fit(reduction, use.map);
  }

  void store(int use) {
    auto& destinations = nodes_[uses_[use].node].destinations;
    for (const Destination& each : destinations | reverse)
      groups_[uses_[use].group].stores.push_back({use, each});
    destinations.clear();
  }

  // The first group of the node's shape that has room for the sums behind it.
  int find_group(int node) const {
    if (fills_temporary(node) || graph_[node].as<ops::Join>() != nullptr) return kAbsent;
    for (int id = 0; id < std::ssize(groups_); ++id) {
      const auto map = ops::match_shapes(graph_.shape(node), graph_.shape(groups_[id].root));
      if (map && has_room_for(node, *map, groups_[id])) return id;
    }
    return kAbsent;
  }

  bool has_room_for(int node, const ops::IndexMap& map, const Group& group) const {
    const Demands& state = nodes_[node];
    const bool awaits_another = group.awaited != kAbsent && group.awaited != state.matmul;
    if (group.is_closed || group.stores.size() >= kMostUnrelatedStores) return false;
    if (state.matmul != kAbsent && (awaits_another || !group.has_room_for_product())) return false;
    if (state.reduction == kAbsent) return true;
    if (awaits_another || group.product != kAbsent) return false;
    const ops::Reduction& reduction = *graph_[state.reduction].folding();
    return (reduction.keeps_shape && state.reduction != node) || Space(group.space).fit(reduction, map);
  }

  int find_or_add_group(int node) {
    if (const int group = find_group(node); group != kAbsent) return group;
    if (std::ranges::any_of(nodes_[node].destinations,
                            [](const Destination& each) { return each.overwriter != kAbsent; }))
      return add_group(node, kUpdateFollows);
    return add_group(node, fills_temporary(node)
                               ? kReshapeCopies
                               : "no other stage has the shape of that result and room for its work");
  }

  int add_group(int root, std::string_view boundary) {
    groups_.push_back({.root = root, .space = {graph_.shape(root)}, .boundary = boundary});
    return static_cast<int>(groups_.size()) - 1;
  }

  // ---- Uses

  // The use of a node in a group of its shape.
  int use_as_result(int node, int group) {
    groups_[group].awaited = std::max(groups_[group].awaited, nodes_[node].matmul);
    return find_or_add(
        {node, group, ops::match_shapes(graph_.shape(node), graph_.shape(groups_[group].root)).value()});
  }

  int find_or_add(Use&& use) {
    ops::SmallVector<int, 4>& ids = nodes_[use.node].uses;
    for (const int id : ids | reverse | std::views::take(kMostUsesCompared)) {
      if (uses_[id].group != use.group || uses_[id].map != use.map) continue;
      uses_[id].share = std::max(uses_[id].share, use.share);
      return id;
    }
    ids.push_back(static_cast<int>(uses_.size()));
    uses_.push_back(std::move(use));
    return static_cast<int>(uses_.size()) - 1;
  }

  // About the part of a group's points at which a use of a cat shows this piece.
  double share_of(const ops::Join::Piece& piece, std::size_t dim, const Use& use) const {
    const auto [first, end] = use.map.range_along(dim, groups_[use.group].space.extents);
    const std::int64_t shown = std::min(end, piece.end) - std::max(first, piece.begin);
    return std::min(use.share, static_cast<double>(shown) / static_cast<double>(end - first));
  }

  // Makes a use part of its group's program, and asks for what it reads.
  void compute(int id) {
    const Use use = uses_[id];  // a copy, since the list grows
    const TypedNode& node = graph_[use.node];
    Group& group = groups_[use.group];
    group.computed.push_back(id);
    const auto* join = node.as<ops::Join>();
    const ops::IndexMap map = node.folding() != nullptr ? group.space.with_rows(use.map) : use.map;
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      const double share = join != nullptr ? share_of(join->pieces[i], join->dim, use) : use.share;
      const int operand =
          share > 0 ? find_or_add({node.operands[i].node, use.group, node.operands[i].map.then(map), share})
                    : kAbsent;
      uses_[id].operands.push_back(operand);
    }
    const auto read_from_memory = [&](const Operand& operand, bool is_factor) {
      Demands& state = nodes_[operand.node];
      (is_factor ? state.is_factor : state.is_viewed) = true;
      state.last_reader = std::min(state.last_reader, use.group);
    };
    if (const auto* gather = node.as<work::Gather>()) read_from_memory(gather->table, false);
    if (node.product() == nullptr) return;
    group.product = id;
    for (int i = 0; const Operand& factor : node.product()->factors)
      read_from_memory(factor, i++ < Attention::kScoreInputs);
  }

  const TypedGraph& graph_;
  const Request& request_;
  Grouping& result_;
  WorkEstimates work_{graph_, request_.features};
  decltype(Grouping::groups)& groups_ = result_.groups;
  decltype(Grouping::uses)& uses_ = result_.uses;
  ops::SmallVector<Demands, kFewNodes> nodes_{static_cast<std::size_t>(graph_.size())};
};

}  // namespace

Grouping group_nodes(const TypedGraph& graph, const Request& request) {
  Grouping result;
  Grouper(graph, request, result).run();
  return result;
}

}  // namespace shapejit::graph
