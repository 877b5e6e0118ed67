#include "plan/attention/division.hpp"

#include <algorithm>
#include <utility>

#include "plan/loops.hpp"

namespace shapejit::plan {
namespace {

using kernels::divide_up;

// With fewer causal panels than this for each thread, their unequal costs matter more than their groups.
constexpr std::int64_t kFewCausalPanels = 32;

// Whether some threads would idle for over a twentieth of the time.
bool is_uneven(std::int64_t panels, int threads) {
  return 19 * kernels::round_up(panels, threads) > 20 * panels;
}

}  // namespace

AttentionDivision::AttentionDivision(const AttentionBlocks& work, std::int64_t heads, int threads)
    : kernels_(*work.kernels), blocking_(work.blocking), heads_(heads), threads_(threads) {
  if (threads == 1) return;
  if (kernels_.has_narrow_panel && segments_ == 1 &&
      (is_uneven(units_, threads) || is_uneven(heads * kernels_.whole_panels, threads))) {
    panel_pieces_ = kernels_.panels.front().queries / kernels_.lanes;
    head_pieces_ = loose_pieces_ *= panel_pieces_;
    for (std::int64_t kind = 1; kind < kernels_.kinds_in_head(); ++kind) {
      head_pieces_ += pieces_of_kind(kind);
      if (kernels_.panels[kind].queries % kernels_.lanes == 0) loose_pieces_ = head_pieces_;
    }
    sharing_ = Sharing::kEvenly;
    units_ = threads;
  } else if (blocking_.interleaves_heads() && head_pieces_ == 1) {
    sharing_ = Sharing::kEvenly;
    units_ = std::min<std::int64_t>(threads, units_);
  } else if (kernels_.causal && head_pieces_ > 1 && units_ < kFewCausalPanels * threads) {
    sharing_ = Sharing::kDealt;
    units_ = kernels::round_up(units_, threads);
  }
}

std::int64_t AttentionDivision::pieces_of_kind(std::int64_t kind) const {
  return panel_pieces_ == 1 ? 1 : divide_up(kernels_.panels[kind].queries, kernels_.lanes);
}

// A panel that ends in a part of a vector is never cut.
std::int64_t AttentionDivision::start_of(std::int64_t unit) const {
  const std::int64_t piece = (segments_ * segment_pieces() * unit + units_ / 2) / units_;
  const std::int64_t inside = piece % head_pieces_ - loose_pieces_;
  if (inside <= 0 || panel_pieces_ == 1) return piece;
  return piece - inside + (2 * inside > pieces_of_kind(1) ? pieces_of_kind(1) : 0);
}

Range AttentionDivision::take_pieces(Range& units) const {
  const Range taken{units.first, sharing_ == Sharing::kDealt ? 1 : units.length};
  units = {taken.end(), units.length - taken.length};
  if (sharing_ == Sharing::kByPiece) return taken;
  if (sharing_ == Sharing::kEvenly)
    return {start_of(taken.first), start_of(taken.end()) - start_of(taken.first)};

  const std::int64_t thread = taken.first / (units_ / threads_);
  const std::int64_t turn = taken.first % (units_ / threads_);
  const std::int64_t rank = turn * threads_ + (turn % 2 == 0 ? thread : threads_ - 1 - thread);
  const std::int64_t from_last = rank / heads_ % head_pieces_;
  const std::int64_t segment = rank / segment_pieces();
  return {(segment * heads_ + rank % heads_ + 1) * head_pieces_ - 1 - from_last, segment < segments_ ? 1 : 0};
}

// A group is of several heads with one panel each, or else of one head.
AttentionDivision::Group AttentionDivision::take_group(Range& pieces) const {
  Range rest = pieces;
  auto [segment, run] = take_run(rest, segment_pieces());
  if (head_pieces_ > 1 || !blocking_.interleaves_heads())
    run.length = std::min(run.length, head_pieces_ - run.first % head_pieces_);
  std::int64_t length = even_block(divide_up(run.length, panel_pieces_), blocking_.group_panels);
  if (panel_pieces_ > 1) {
    const std::int64_t panels = std::exchange(length, 0);
    for (std::int64_t i = 0; i < panels && length < run.length; ++i)
      length += panel_at({run.first + length, run.length - length}).pieces;
  }
  pieces = {pieces.first + length, pieces.length - length};
  return {segment, {run.first, length}};
}

AttentionDivision::PanelAt AttentionDivision::panel_at(Range pieces) const {
  const std::int64_t head = pieces.first / head_pieces_;
  const std::int64_t index = pieces.first % head_pieces_;
  if (index >= loose_pieces_) {
    const std::int64_t kind = index + 1 == head_pieces_ ? kernels_.kinds_in_head() - 1 : 1;
    return {head, kind, kernels_.panels[kind].first_query, pieces_of_kind(kind)};
  }
  const std::int64_t query = index * (kernels_.panels.front().queries / panel_pieces_);
  if (std::min(pieces.length, loose_pieces_ - index) >= panel_pieces_) return {head, 0, query, panel_pieces_};
  return {head, kernels_.kinds_in_head(), query, 1};
}

}  // namespace shapejit::plan
