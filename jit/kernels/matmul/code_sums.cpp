#include "kernels/matmul/code_sums.hpp"

#include <algorithm>

#include "x86/operations.hpp"

namespace shapejit::kernels {
namespace {

constexpr int kWholeCodes = -1;  // in place of a nibble's number

// The results of vpmaddubsw that 16 bits can sum, with codes up to `largest`.
int longest_chain(int largest) { return INT16_MAX / (2 * ir::Unpacking::kLargestActivation * largest); }

}  // namespace

CodeSums::CodeSums(x86::Vectors vectors, const ir::Unpacking& unpacking, Unpacker& b, const Size& row_stride,
                   int most_sums)
    : code_(vectors.code),
      loader_(vectors),
      unpacking_(unpacking),
      b_(b),
      row_stride_(row_stride),
      bytes_(vectors.bytes(4)),
      totals_(code_.frame(most_sums * bytes_)),
      record_(code_.local()) {}

void CodeSums::start_tile(x86::Address records, int rows, int width) {
  code_.assign(record_, records);
  rows_ = rows;
  width_ = width;
  const x86::Vec zero = code_.cleared(bytes_);
  for (int i = 0; i < rows * width; ++i) code_.store(x86::Mnemonic::vmovups_store, total(i), zero);
}

std::vector<x86::Vec> CodeSums::totals() {
  std::vector<x86::Vec> values(static_cast<std::size_t>(rows_) * width_);
  for (int i = 0; x86::Vec & value : values) value = code_.load(bytes_, x86::Mnemonic::vmovups, total(i++));
  return values;
}

void CodeSums::add_part(int length) {
  const int group = unpacking_.group;
  for (int first = 0; first < length; first += group) {
    const Words words{first / group * unpacking_.outputs_of_group(),
                      static_cast<int>(divide_up(std::min(group, length - first), 4))};
    b_.start_part();
    std::vector<x86::Vec> sums = starting_sums();
    code_.target().has_vnni ? add_with_vnni(sums, words) : add_in_chains(sums, words);
    add_to_totals(sums, words.first + group / 4);
    code_.advance(record_, unpacking_.record().bytes());
  }
}

x86::Vec CodeSums::from_record(int row, int offset) {
  return loader_.broadcast(DType::kI32, code_.at(record_, row * row_stride_ + offset));
}

// Sums that start from zero are left invalid, which saves adding to them.
std::vector<x86::Vec> CodeSums::starting_sums() {
  std::vector<x86::Vec> sums(static_cast<std::size_t>(rows_) * width_);
  if (unpacking_.form != ir::Unpacking::Form::kCodes) return sums;
  for (int i = 0; x86::Vec & sum : sums) sum = from_record(i++ / width_, unpacking_.record().sum_offset());
  return sums;
}

// A tile with few sums would wait for each in turn, so it has a second set.
void CodeSums::add_with_vnni(std::span<x86::Vec> sums, Words words) {
  constexpr std::size_t kFewSums = 2;
  std::vector<x86::Vec> others(sums.size() <= kFewSums && words.count > 1 ? sums.size() : 0);
  for (int word = 0; word < words.count; ++word) {
    const std::span codes = b_.output(words.first + word);
    const std::span into = word % 2 == 0 || others.empty() ? sums : others;
    for (int row = 0; row < rows_; ++row) {
      const x86::Vec a = from_record(row, 4 * word);
      for (int v = 0; v < width_; ++v) {
        x86::Vec& sum = into[row * width_ + v];
        if (!sum.valid()) sum = code_.cleared(bytes_);
        sum = code_.define(bytes_,
                           {.mnemonic = x86::byte_dot(code_.target()), .tied = sum, .a = codes[v], .b = a});
      }
    }
  }
  for (std::size_t i = 0; i < others.size(); ++i)
    sums[i] = code_.op(x86::Mnemonic::vpaddd, sums[i], others[i]);
}

// vpmaddubsw would saturate on codes of 8 bits, so those go a nibble at a time.
void CodeSums::add_in_chains(std::span<x86::Vec> sums, Words words) {
  const auto add_chains = [&](int length, int nibble) {
    const x86::Vec weight = code_.splat(bytes_, 4, nibble == 1 ? 0x0010'0010 : 0x0001'0001);
    for (int first = 0; first < words.count; first += length) {
      for (int i = 0;
           const x86::Vec halves : chain(words, first, std::min(first + length, words.count), nibble)) {
        const x86::Vec widened = code_.op(x86::Mnemonic::vpmaddwd, halves, weight);
        sums[i] = sums[i].valid() ? code_.op(x86::Mnemonic::vpaddd, widened, sums[i]) : widened;
        ++i;
      }
    }
  };
  if (const int length = longest_chain(unpacking_.largest_code); length > 0)
    return add_chains(length, kWholeCodes);
  add_chains(longest_chain(15), 0);
  b_.start_part();
  add_chains(longest_chain(15), 1);
}

// Sums of 16 bits, two to a lane.
std::vector<x86::Vec> CodeSums::chain(Words words, int first, int end, int nibble) {
  std::vector<x86::Vec> sums(static_cast<std::size_t>(rows_) * width_);
  for (int word = first; word < end; ++word) {
    const std::span whole = b_.output(words.first + word);
    std::vector codes(whole.begin(), whole.end());
    for (x86::Vec& each : codes) {
      if (nibble == 1) each = code_.op(x86::Mnemonic::vpsrld, each, 4);
      if (nibble != kWholeCodes)
        each = code_.op(x86::Mnemonic::vandps, each, code_.splat(bytes_, 4, 0x0F0F0F0F));
    }
    for (int row = 0; row < rows_; ++row) {
      const x86::Vec a = from_record(row, 4 * word);
      for (int v = 0; v < width_; ++v) {
        const x86::Vec products = code_.op(x86::Mnemonic::vpmaddubsw, codes[v], a);
        x86::Vec& sum = sums[row * width_ + v];
        sum = sum.valid() ? code_.op(x86::Mnemonic::vpaddw, sum, products) : products;
      }
    }
  }
  return sums;
}

void CodeSums::add_to_totals(std::span<const x86::Vec> sums, int scale_output) {
  const bool has_offsets = unpacking_.form == ir::Unpacking::Form::kCodesAndOffsets;
  const std::span scales = b_.output(scale_output);
  const std::span offsets = has_offsets ? b_.output(scale_output + 1) : scales;
  const auto fma = [&](x86::Vec a, x86::Vec b, x86::Vec addend) {
    return code_.define(bytes_, {.mnemonic = x86::Mnemonic::vfmadd231ps, .tied = addend, .a = a, .b = b});
  };
  for (int row = 0; row < rows_; ++row) {
    const x86::Vec row_scale = from_record(row, unpacking_.record().scale_offset());
    const x86::Vec row_sum = has_offsets ? from_record(row, unpacking_.record().sum_offset()) : x86::Vec();
    for (int v = 0; v < width_; ++v) {
      const int i = row * width_ + v;
      const x86::Vec sum = code_.op(x86::Mnemonic::vcvtdq2ps, sums[i]);
      const x86::Vec scale = code_.op(x86::Mnemonic::vmulps, scales[v], row_scale);
      x86::Vec value = fma(sum, scale, code_.load(bytes_, x86::Mnemonic::vmovups, total(i)));
      if (has_offsets) value = fma(offsets[v], row_sum, value);
      code_.store(x86::Mnemonic::vmovups_store, total(i), value);
    }
  }
}

}  // namespace shapejit::kernels
