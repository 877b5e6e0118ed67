#include "harness/gguf.hpp"

#include <array>
#include <bit>
#include <stdexcept>
#include <string>

namespace shapejit::bench {
namespace {

using Bytes = const std::uint8_t*;

constexpr std::array kIq4Levels{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
constexpr std::array kE2M1Levels{0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0};

/// Makes the f16 at each offset lie between 2^-11 and 2^-9, and keeps its sign.
template <int... kOffsets>
void bound_halves(std::uint8_t* block) {
  ((block[kOffsets + 1] = (block[kOffsets + 1] & 0x87) | 0x10), ...);
}

/// Makes an E8M0 scale lie between 2^-11 and 2^-8.
void bound_exponent(std::uint8_t* block) { block[0] = 116 + block[0] % 4; }

double power_of_two(int exponent) { return std::bit_cast<double>(std::int64_t{1023 + exponent} << 52); }

/// A normal f16.
double half(Bytes bytes) {
  const int bits = bytes[0] | bytes[1] << 8;
  return (bits >> 15 ? -1 : 1) * (1024 + bits % 1024) * power_of_two((bits >> 10) % 32 - 25);
}

/// Each run of `run` bytes holds so many codes in its low nibbles, and the next so many in its high ones.
int nibble(Bytes codes, int i, int run = 16) {
  return (codes[i / (2 * run) * run + i % run] >> (i / run % 2 * 4)) & 15;
}

/// 32 fifth bits, followed by their nibbles.
int five_bits(Bytes codes, int i) { return nibble(codes + 4, i) + 16 * ((codes[i / 8] >> (i % 8)) & 1); }

double q8_0(Bytes block, int i) { return half(block) * static_cast<std::int8_t>(block[2 + i]); }
double q4_0(Bytes block, int i) { return half(block) * (nibble(block + 2, i) - 8); }
double q4_1(Bytes block, int i) { return half(block) * nibble(block + 4, i) + half(block + 2); }
double q5_0(Bytes block, int i) { return half(block) * (five_bits(block + 2, i) - 16); }
double q5_1(Bytes block, int i) { return half(block) * five_bits(block + 4, i) + half(block + 2); }
double iq4_nl(Bytes block, int i) { return half(block) * kIq4Levels[nibble(block + 2, i)]; }

double mxfp4(Bytes block, int i) {
  const int code = nibble(block + 1, i);
  return power_of_two(block[0] - 127) * (code >= 8 ? -1 : 1) * kE2M1Levels[code % 8];
}

/// Q4_K and Q5_K start with two f16, and then a scale and a minimum of 6 bits for each group of 32 codes.
double scaled_in_group(Bytes block, int group, int code) {
  const Bytes fields = block + 4 + group % 4;
  const int scale = group < 4 ? fields[0] % 64 : fields[8] % 16 + fields[0] / 64 * 16;
  const int minimum = group < 4 ? fields[4] % 64 : fields[8] / 16 + fields[4] / 64 * 16;
  return half(block) * scale * code - half(block + 2) * minimum;
}

double q4_k(Bytes block, int i) { return scaled_in_group(block, i / 32, nibble(block + 16, i, 32)); }

double q5_k(Bytes block, int i) {
  const int top = (block[16 + i % 32] >> (i / 32)) & 1;
  return scaled_in_group(block, i / 32, nibble(block + 48, i, 32) + 16 * top);
}

double q6_k(Bytes block, int i) {
  const int top = (block[128 + i / 128 * 32 + i % 32] >> (i / 32 % 4 * 2)) & 3;
  return half(block + 208) * static_cast<std::int8_t>(block[192 + i / 16]) *
         (nibble(block, i, 64) + 16 * top - 32);
}

constexpr GgufFormat kFormats[] = {
    {"q8_0", 8, 32, 34, bound_halves<0>, q8_0},       {"q4_0", 2, 32, 18, bound_halves<0>, q4_0},
    {"q4_1", 3, 32, 20, bound_halves<0, 2>, q4_1},    {"q5_0", 6, 32, 22, bound_halves<0>, q5_0},
    {"q5_1", 7, 32, 24, bound_halves<0, 2>, q5_1},    {"iq4_nl", 20, 32, 18, bound_halves<0>, iq4_nl},
    {"mxfp4", 39, 32, 17, bound_exponent, mxfp4},     {"q4_K", 12, 256, 144, bound_halves<0, 2>, q4_k},
    {"q5_K", 13, 256, 176, bound_halves<0, 2>, q5_k}, {"q6_K", 14, 256, 210, bound_halves<208>, q6_k},
};

}  // namespace

const GgufFormat& gguf_format(std::string_view name) {
  for (const GgufFormat& format : kFormats) {
    if (format.name == name) return format;
  }
  throw std::invalid_argument("there is no GGUF format " + std::string(name));
}

}  // namespace shapejit::bench
