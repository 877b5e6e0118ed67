// Compiled with -O3 -march=native, every extent known and nothing aliased: the best that a compiler is given.

#include "programs/seed_loops.hpp"

#include <array>
#include <stdexcept>
#include <string>

namespace shapejit::bench {
namespace {

using In = const float* __restrict;
using Out = float* __restrict;

template <std::int64_t Count>
void mul_flat(In a, In b, Out out) {
  for (std::int64_t i = 0; i < Count; ++i) out[i] = a[i] * b[i];
}

void mul_row(In a, In b, Out out) {
  for (std::int64_t row = 0; row < 8 * 128; ++row) {
    for (std::int64_t j = 0; j < 768; ++j) out[row * 768 + j] = a[row * 768 + j] * b[j];
  }
}

void mul_channel(In a, In b, Out out) {
  constexpr std::int64_t kPixels = 56 * 56;
  for (std::int64_t plane = 0; plane < 8 * 64; ++plane) {
    for (std::int64_t j = 0; j < kPixels; ++j)
      out[plane * kPixels + j] = a[plane * kPixels + j] * b[plane % 64];
  }
}

void mul_mask(In a, In b, Out out) {
  constexpr std::int64_t kRows = 12 * 128;
  for (std::int64_t batch = 0; batch < 8; ++batch) {
    for (std::int64_t row = batch * kRows; row < (batch + 1) * kRows; ++row) {
      for (std::int64_t j = 0; j < 128; ++j) out[row * 128 + j] = a[row * 128 + j] * b[batch * 128 + j];
    }
  }
}

void mul_outer(In a, In b, Out out) {
  for (std::int64_t i = 0; i < 512; ++i) {
    for (std::int64_t j = 0; j < 512; ++j) out[i * 512 + j] = a[i] * b[j];
  }
}

void square(In a, In /*b*/, Out out) {
  for (std::int64_t i = 0; i < 262144; ++i) out[i] = a[i] * a[i];
}

void add_alpha(In a, In b, Out out) {
  for (std::int64_t i = 0; i < 512 * 512; ++i) out[i] = a[i] + 0.5F * b[i];
}

void broadcast_alpha(In a, In /*b*/, Out out) {
  for (std::int64_t batch = 0; batch < 32; ++batch) {
    for (std::int64_t row = batch * 49; row < (batch + 1) * 49; ++row) {
      for (std::int64_t j = 0; j < 512; ++j) out[row * 512 + j] = a[batch * 512 + j] * 0.02F;
    }
  }
}

struct SeedLoop {
  std::string_view name;
  void (*loop)(In, In, Out);
  std::int64_t a_count;
  std::int64_t b_count;
  std::int64_t out_count;
};

constexpr std::array<SeedLoop, 9> kLoops{{
    {"mul-leading-ones", mul_flat<256 * 256>, 256 * 256, 256 * 256, 256 * 256},
    {"mul-row", mul_row, 8 * 128 * 768, 768, 8 * 128 * 768},
    {"mul-channel", mul_channel, 8 * 64 * 56 * 56, 64, 8 * 64 * 56 * 56},
    {"mul-mask", mul_mask, 8 * 12 * 128 * 128, 8 * 128, 8 * 12 * 128 * 128},
    {"mul-outer", mul_outer, 512, 512, 512 * 512},
    {"mul-memory", mul_flat<33554432>, 33554432, 33554432, 33554432},
    {"square", square, 262144, 0, 262144},
    {"add-alpha", add_alpha, 512 * 512, 512 * 512, 512 * 512},
    {"broadcast-alpha", broadcast_alpha, 32 * 512, 0, 32 * 49 * 512},
}};

}  // namespace

SeedCase make_seed_case(std::string_view name, Arena& arena) {
  for (const SeedLoop& row : kLoops) {
    if (row.name != name) continue;
    return {.loop = row.loop,
            .a = reinterpret_cast<float*>(arena.input(DType::kF32, row.a_count)),
            .b = reinterpret_cast<float*>(arena.input(DType::kF32, row.b_count)),
            .out = reinterpret_cast<float*>(arena.output(DType::kF32, row.out_count)),
            .out_count = row.out_count};
  }
  throw std::invalid_argument("no loop is written for " + std::string(name));
}

}  // namespace shapejit::bench
