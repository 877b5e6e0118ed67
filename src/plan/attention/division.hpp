#pragma once

#include <array>
#include <cstdint>

#include "plan/attention/blocks.hpp"
#include "plan/units.hpp"

namespace shapejit::plan {

// How some number of threads share attention. It changes no sum's order.
//
// The work is a row of pieces: by segment of the keys, then by head, then by queries. A piece is a panel, or
// one vector of queries where whole panels would be too few to share evenly.
class AttentionDivision {
 public:
  // The second phase joins each panel's segments.
  enum Phase : std::uint8_t { kAttend, kJoin };

  // Panels that take each block of a segment in turn. Their pieces count from the segment's first.
  struct Group {
    std::int64_t segment;
    Range pieces;
  };

  struct PanelAt {
    std::int64_t head;
    std::int64_t kind;  // among Paneling::panels
    std::int64_t first_query;
    std::int64_t pieces;
  };

  // The work must outlive it.
  AttentionDivision(const AttentionBlocks& work, std::int64_t heads, int threads);

  std::array<std::int64_t, 3> units() const { return {units_, segments_ > 1 ? segment_pieces() : 0}; }
  std::int64_t segment_pieces() const { return heads_ * head_pieces_; }

  // Takes the first run of pieces off some units of kAttend. It may be empty.
  Range take_pieces(Range& units) const;
  Group take_group(Range& pieces) const;
  // The first panel of some pieces in a segment.
  PanelAt panel_at(Range pieces) const;

 private:
  enum class Sharing : std::uint8_t {
    kByPiece,  // each is a unit
    kEvenly,   // each thread has one unit, since one that was taken in shares would make smaller groups
    kDealt,    // causal panels, the dearest first, are dealt to the threads back and forth
  };

  std::int64_t start_of(std::int64_t unit) const;
  std::int64_t pieces_of_kind(std::int64_t kind) const;

  const AttentionKernels& kernels_;
  const KeyBlocking& blocking_;
  std::int64_t heads_;
  int threads_;
  std::int64_t segments_ = blocking_.segments();
  std::int64_t panel_pieces_ = 1;                      // of a whole panel
  std::int64_t loose_pieces_ = kernels_.whole_panels;  // of a head, among which a panel may start anywhere
  std::int64_t head_pieces_ = kernels_.panels_in_head();
  Sharing sharing_ = Sharing::kByPiece;
  std::int64_t units_ = segments_ * segment_pieces();
};

}  // namespace shapejit::plan
