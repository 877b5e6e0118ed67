// What the machine can do at best. The job "limits FLOPS A B C" has two methods: "fma" does that many f32
// operations in registers, and "stream" reads buffers of A and B bytes while it writes one of C bytes.
// The job "stream", with the address and the bytes of each of the three, has that method alone.
// This file is compiled once for each instruction set.

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "harness/batch_loops.hpp"
#include "harness/program.hpp"

namespace shapejit::bench {
namespace {

#ifdef __AVX512F__
constexpr std::int64_t kVectorBytes = 64;
#else
constexpr std::int64_t kVectorBytes = 32;
#endif
using Floats [[gnu::vector_size(kVectorBytes)]] = float;
using Bits [[gnu::vector_size(kVectorBytes)]] = std::uint32_t;

// Independent sums: enough to hide a latency of five cycles on two ports, within AVX2's 16 registers.
constexpr int kChains = 12;
constexpr std::int64_t kFlopsPerStep = std::int64_t{2} * kChains * kVectorBytes / 4;
// The three buffers take turns, the longest with this many bytes, so that their transfers overlap.
constexpr std::int64_t kTurnBytes = 4096;

/// Makes the compiler produce `value` in a register, and forget what it holds.
template <class Vector>
void keep(Vector& value) {
  asm volatile("" : "+v"(value));
}

void multiply_and_add(std::int64_t steps) {
  Floats factor = Floats{} + 0.3F;
  keep(factor);
  std::array<Floats, kChains> sums{};
#pragma GCC unroll kChains
  for (Floats& sum : sums) keep(sum);
  for (std::int64_t step = 0; step < steps; ++step) {
#pragma GCC unroll kChains
    for (Floats& sum : sums) sum = sum * factor + factor;
  }
#pragma GCC unroll kChains
  for (Floats& sum : sums) keep(sum);
}

Bits read(std::span<const Bits> values) {
  Bits seen{};
#pragma GCC unroll 4
  for (const Bits& value : values) seen ^= value;
  return seen;
}

void write(std::span<Bits> values, Bits pattern) {
#pragma GCC unroll 4
  for (Bits& value : values) value = pattern;
}

using Buffers = std::array<std::span<Bits>, 3>;

std::int64_t count_turns(const Buffers& buffers) {
  const auto longest = std::max({buffers[0].size_bytes(), buffers[1].size_bytes(), buffers[2].size_bytes()});
  return std::max<std::int64_t>(1, static_cast<std::int64_t>(longest) / kTurnBytes);
}

void stream(const Buffers& buffers, std::int64_t first_turn, std::int64_t end_turn) {
  // Positions are in fixed point: a division for each turn would cost more than its loads.
  constexpr int kFractionBits = 24;
  const std::int64_t turns = count_turns(buffers);
  std::array<std::int64_t, 3> pace{};
  for (std::size_t i = 0; i < pace.size(); ++i) pace[i] = (std::ssize(buffers[i]) << kFractionBits) / turns;

  Bits seen{};
  for (std::int64_t turn = first_turn; turn < end_turn; ++turn) {
    const auto part = [&](std::size_t i) {
      Bits* data = buffers[i].data();
      return std::span(data + (turn * pace[i] >> kFractionBits),
                       data + ((turn + 1) * pace[i] >> kFractionBits));
    };
    seen ^= read(part(0)) ^ read(part(1));
    write(part(2), seen);
  }
  keep(seen);
}

std::span<Bits> vectors_at(std::byte* data, std::int64_t bytes) {
  return {reinterpret_cast<Bits*>(data), static_cast<std::size_t>(bytes / kVectorBytes)};
}

Method stream_method(const Buffers& buffers) {
  const auto move = [=, threads = openmp_threads()] {
    share_out(threads, count_turns(buffers),
              [&](std::int64_t begin, std::int64_t end) { stream(buffers, begin, end); });
  };
  return make_method("stream", move, [] {});
}

Method fma_method(std::int64_t steps) {
  const auto fma = [=, threads = openmp_threads()] {
    share_out(threads, steps, [](std::int64_t begin, std::int64_t end) { multiply_and_add(end - begin); });
  };
  return make_method("fma", fma, [] {});
}

}  // namespace

std::string describe_library() { return std::to_string(kVectorBytes * 8) + "-bit vectors"; }

Methods prepare(const Job& job, Arena& arena) {
  const auto number = [&](std::size_t field) { return std::stoll(job.at(field)); };
  Buffers buffers;
  if (job.at(0) == "stream") {
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      const std::int64_t bytes = number(2 + 2 * i);
      buffers[i] = vectors_at(arena.at(number(1 + 2 * i), bytes), bytes);
    }
    return {stream_method(buffers)};
  }
  if (job.at(0) != "limits") return {};
  for (std::size_t i = 0; i < buffers.size(); ++i)
    buffers[i] = vectors_at(arena.reserve(number(2 + i)), number(2 + i));
  return {fma_method(number(1) / kFlopsPerStep), stream_method(buffers)};
}

}  // namespace shapejit::bench
