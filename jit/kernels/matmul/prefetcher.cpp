#include "kernels/matmul/prefetcher.hpp"

#include <algorithm>

namespace shapejit::kernels {
namespace {

// Each line is an instruction, so without a bound a vast row would make vast code.
constexpr std::int64_t kMaxLinesPerPass = 256;

}  // namespace

Prefetcher::Prefetcher(x86::Listing& code, Nest& nest, std::span<const Lookahead> lookaheads)
    : code_(code), nest_(nest) {
  for (const Lookahead& each : lookaheads) streams_.push_back({&each, nest.add(each.start), code.local()});
}

void Prefetcher::start_item() {
  for (const Stream& stream : streams_) code_.assign(stream.cursor, nest_.pointer(stream.start));
}

void Prefetcher::start_along(int dim) {
  for (const Stream& stream : streams_) {
    if (stream.lookahead->start.strides[dim] != 0) code_.assign(stream.cursor, nest_.pointer(stream.start));
  }
}

void Prefetcher::start_tile(std::int64_t passes, bool is_exact) {
  passes_ = passes;
  for (Stream& stream : streams_) {
    const Lookahead& wanted = *stream.lookahead;
    if (!is_exact && stream.tile_start.id < 0) stream.tile_start = code_.local();
    if (!is_exact) code_.assign(stream.tile_start, stream.cursor);
    const std::int64_t piece = divide_up(wanted.row_bytes, passes);
    const std::int64_t whole_rows = divide_up(wanted.rows, passes);
    if (whole_rows * divide_up(wanted.row_bytes, kLineBytes) < wanted.rows * divide_up(piece, kLineBytes)) {
      stream.pass_rows = whole_rows;
      stream.pass_bytes = wanted.row_bytes;
      stream.pass_advance = whole_rows * wanted.row_stride;
    } else {
      stream.pass_rows = wanted.rows;
      stream.pass_advance = stream.pass_bytes = piece > kLineBytes ? round_up(piece, kLineBytes) : piece;
    }
  }
}

void Prefetcher::emit_share(int step, int steps) {
  for (const Stream& stream : streams_) {
    const std::int64_t row_lines = divide_up(stream.pass_bytes, kLineBytes);
    const std::int64_t lines = std::min(stream.pass_rows * row_lines, kMaxLinesPerPass);
    for (std::int64_t line = divide_up(lines * step, steps); line < divide_up(lines * (step + 1), steps);
         ++line) {
      const Size offset = line / row_lines * stream.lookahead->row_stride + line % row_lines * kLineBytes;
      code_.prefetch(code_.at(stream.cursor, offset), stream.lookahead->to_l1);
    }
  }
}

void Prefetcher::end_pass() {
  for (const Stream& stream : streams_) code_.advance(stream.cursor, stream.pass_advance);
}

void Prefetcher::end_tile() {
  for (const Stream& stream : streams_) {
    const Size share = stream.lookahead->tile_step();
    if (stream.tile_start.id >= 0) {
      code_.assign(stream.cursor, code_.at(stream.tile_start, share));
    } else {
      code_.advance(stream.cursor, share - passes_ * stream.pass_advance);
    }
  }
}

}  // namespace shapejit::kernels
