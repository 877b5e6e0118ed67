// Products with quantized weights, under every setting. tests/python/test_quantized.py judges what the bytes
// of each format mean; here the dequantized values are taken as given.
#include <gmock/gmock.h>
#include <shapejit/shapejit.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "api/internal.hpp"
#include "calls/random.hpp"
#include "end_to_end/check.hpp"

namespace shapejit::test {
namespace {

using testing::HasSubstr;
using testing::Not;

enum class Codes : std::uint8_t { kAny, kExtreme };

Tensor random_bytes(Random& random, const Dims& shape, Codes codes, DType dtype = DType::kU8) {
  const Tensor bytes(dtype, shape);
  const auto extreme = random.pick<std::uint8_t>({0x00, 0xFF, 0x7F, 0x80, 0x77});
  for (std::uint8_t& byte : std::span(static_cast<std::uint8_t*>(bytes.data()), bytes.numel()))
    byte = codes == Codes::kExtreme ? extreme : random.bits();
  return bytes;
}

Tensor random_floats(Random& random, const Shape& shape) {
  return Buffer(random_array(random, DType::kF32, shape, Values::kOrdinary)).view().clone();
}

void moderate_scales(Random& random, const formats::Quantization& type, const Tensor& blocks) {
  for (std::int64_t at = 0; at < blocks.numel(); at += type.bytes) {
    for (const formats::Quantization::Field& field : type.block_fields) {
      std::uint8_t* const bytes = blocks.data<std::uint8_t>() + at + field.place(0)[0].byte;
      if (field.dtype == DType::kU8) bytes[0] = random.between(122, 130);
      if (field.dtype == DType::kF16) bytes[1] = random.between(0x30, 0x3F) + random.pick({0, 0x80});
    }
  }
}

Quantized random_blocks(Random& random, const formats::Quantization& type, Dims shape, Codes codes) {
  shape.back() = shape.back() / type.depth * type.bytes;
  const Tensor blocks = random_bytes(random, shape, codes);
  moderate_scales(random, type, blocks);
  return {blocks, std::string(type.name)};
}

Quantized random_groups(Random& random, std::int64_t n, std::int64_t k, Codes codes) {
  const bool has_bytes = random.percent(50);
  const std::int64_t group = random.pick({0, 0, 16, 32, 48, 64, 128, 512});
  const std::int64_t groups = group == 0 ? 1 : (k + group - 1) / group;
  k = group == 0 ? k + k % (has_bytes ? 1 : 2) : groups * group;
  Quantized weight{
      has_bytes ? random_bytes(random, {n, k}, codes, DType::kI8) : random_bytes(random, {n, k / 2}, codes),
      has_bytes ? "int8" : "int4",
      random_floats(random, {n, groups}).to(random.pick({DType::kF32, DType::kF16, DType::kBF16}))};
  if (has_bytes || random.percent(30)) return weight;
  weight.zero_points = random_bytes(random, {n, groups}, codes).remainder(16);
  if (random.percent(40)) weight.zero_points = weight.zero_points.to(weight.scales.dtype()) * 0.75;
  return weight;
}

// K grows to whole blocks.
Quantized random_weight(Random& random, std::int64_t n, std::int64_t k, Codes codes = Codes::kAny) {
  if (random.percent(35)) return random_groups(random, n, k, codes);
  const formats::Quantization& type = random.pick(formats::gguf_types());
  return random_blocks(random, type, {n, (k + type.depth - 1) / type.depth * type.depth}, codes);
}

// Each 16 values are integers that reach 127, times a power of two that 32 share, so 8 bits hold them
// exactly.
Array exact_activations(Random& random, std::int64_t m, std::int64_t k, Codes codes) {
  Array x = filled(DType::kF32, {m, k}, 0);
  const int extreme = random.pick({-127, 127});
  Real scale = 1;
  for (std::int64_t i = 0; i < m * k; ++i) {
    if (i % k % 32 == 0) scale = random.pick({1.0, 0.25, 4.0, 0.0});
    x.elements[i].value =
        scale * (i % k % 16 == 0 || codes == Codes::kExtreme ? extreme : random.between(-127, 127));
  }
  return x;
}

// x @ w.mT. Codes are multiplied before their offsets come off, so errors follow the largest weight of a row.
Array linear_reference(const Array& x, const Packed& w) {
  const Tensor values = dequantize(w);
  const Tensor sizes = values.abs().amax({-1}) + 16;
  const std::int64_t n = w.shape()[0];
  const std::int64_t k = w.shape()[1];
  Array y = filled(DType::kF32, {x.shape[0], n}, 0);
  for (std::int64_t i = 0; Number & sum : y.elements) {
    const Number* const row = &x.elements[i / n * k];
    const float* const column = values.data<float>() + i % n * k;
    const Real bound = 0x1p-19L * sizes.data<float>()[i++ % n];
    for (std::int64_t p = 0; p < k; ++p)
      sum = {sum.value + row[p].value * column[p], sum.error + std::fabs(row[p].value) * bound};
    sum.error += 1e-30L;
  }
  return y;
}

// With all three operands against guard pages, in any layout.
testing::AssertionResult multiplies_right(Random& random, const Array& x, const Packed& w) {
  const formats::Format format = PackedAccess::format(w);
  const Array expected = linear_reference(x, w);
  const Function linear =
      Function::parse(random.pick({"(x, w) -> linear(x, w)", "(x, w) -> mT(w @ mT(x * 0.5 * 2))"}));
  for (const Setting& setting : all_settings()) {
    const ScopedSetting scope(setting);
    const auto edge = random.pick({GuardedMemory::Edge::kStart, GuardedMemory::Edge::kEnd});
    const GuardedMemory panels(
        format.column_bytes(w.shape()[1]) * format.padded_shape(w.shape(), true).back(), edge);
    std::memcpy(panels.data(), w.data(), panels.size());
    Buffer input(DType::kF32, x.shape, random_layout(random, DType::kF32, x.shape, Role::kOutput), edge);
    input.write(x);
    Buffer output(DType::kF32, expected.shape,
                  random_layout(random, DType::kF32, expected.shape, Role::kOutput), edge);
    output.write(filled(DType::kF32, expected.shape, NAN));
    const Kernel kernel = linear.specialize({input.view(), w}, {output.view()});
    kernel.run(std::array{input.view().data(), static_cast<void*>(panels.data()), output.view().data()});
    testing::AssertionResult result = matches(output.read(), expected);
    if (!result || !output.gaps_unchanged())
      return testing::AssertionFailure() << result.message() << setting.name << "\n"
                                         << kernel.explain().substr(0, 600);
  }
  return testing::AssertionSuccess();
}

TEST(QuantizedTables, GiveTheirDequantizedRows) {
  const std::vector<Setting> settings = all_settings();
  for (int seed = 0; seed < case_count(60); ++seed) {
    Random random(seed);
    const ScopedSetting scope(settings[seed % settings.size()]);
    const std::int64_t rows = random.between(1, 70);
    const Packed w =
        pack_quantized(random_weight(random, rows, random.between(1, 300)), random.pick({"f32", "i8"}));
    const GuardedMemory panels(PackedAccess::format(w).column_bytes(w.shape()[1]) *
                                   PackedAccess::format(w).padded_shape(w.shape(), true).back(),
                               random.pick({GuardedMemory::Edge::kStart, GuardedMemory::Edge::kEnd}));
    std::memcpy(panels.data(), w.data(), panels.size());
    const Tensor ids = (rows - 1 - arange(3 * random.between(1, 9)) * 7).remainder(rows).reshape({3, -1});
    const char* const text =
        random.pick({"(w, i) -> embedding(w, i)", "(w, i) -> embedding(w, i + 0) * 2",
                     "(w, i) -> amax(embedding(w, i), 1)", "(w, i) -> embedding(w[:, 1:], i)",
                     "(w, i) -> index_select(w.mT, 1, i[0])", "(w, i) -> to(embedding(w, i), f16)"});
    const Function function = Function::parse(text);
    const Tensor expected = function(dequantize(w), ids);
    const Tensor result = expected * 0;
    const Kernel kernel = function.specialize({w, ids}, {result});
    kernel(panels.data(), ids.data(), result.data());
    ASSERT_TRUE((result == expected).all().item<bool>()) << text << ", seed " << seed;
    ids.data<std::int64_t>()[0] = rows;  // which may lie in the padding of the last panel
    EXPECT_THROW(kernel(panels.data(), ids.data(), result.data()), IndexError) << text;
  }
}

TEST(QuantizedProducts, RandomFormatsShapesAndLayouts) {
  for (int seed = 0; seed < case_count(120); ++seed) {
    Random random(seed);
    const Codes codes = random.percent(25) ? Codes::kExtreme : Codes::kAny;
    const std::int64_t m = random.pick({1, 1, 2, 3, 5, 9, 17, 41});
    const std::int64_t n = random.pick({1, 7, 16, 33, 70, 150});
    const Quantized weight = random_weight(
        random, n, random.pick<std::int64_t>({1, 33, random.between(1, 700), random.between(1, 700)}), codes);
    const bool takes_i8 = random.percent(60);
    const Packed w = pack_quantized(weight, takes_i8 ? "i8" : "f32");
    const std::int64_t k = w.shape()[1];
    const Array x = takes_i8 ? exact_activations(random, m, k, codes)
                             : random_array(random, DType::kF32, {m, k}, Values::kOrdinary);
    ASSERT_TRUE(multiplies_right(random, x, w)) << "seed " << seed;
  }
}

// Each row of the weight has one of the extreme bytes throughout, and each row of x one of the extreme codes.
TEST(QuantizedProducts, NoSumOfExtremeCodesSaturates) {
  constexpr std::array<std::uint8_t, 5> kBytes{0x00, 0xFF, 0x7F, 0x80, 0x77};
  Random random(0);
  Array x = filled(DType::kF32, {2, 256}, 127);
  std::fill_n(x.elements.begin(), 256, Number{-127});
  const auto check = [&](std::string_view format, DType dtype, const View& scales,
                         const formats::Quantization* type) {
    const Tensor codes =
        View(kBytes.data(), dtype, {5, quantized_row_bytes(format, 256)}, {1, 0}).contiguous();
    if (type != nullptr) moderate_scales(random, *type, codes);
    EXPECT_TRUE(multiplies_right(random, x, pack_quantized({codes, std::string(format), scales}, "i8")));
  };
  for (const formats::Quantization& type : formats::gguf_types()) check(type.name, DType::kU8, {}, &type);
  check("int8", DType::kI8, ones({5}), nullptr);
  check("int4", DType::kU8, ones({5}), nullptr);
}

TEST(QuantizedProducts, AVeryLongSumTakesSeveralPasses) {
  Random random(0);
  for (const char* activations : {"f32", "i8"}) {
    const Packed w = pack_quantized(random_weight(random, 3, 70'000), activations);
    for (const int m : {1, 17})
      ASSERT_TRUE(multiplies_right(random, exact_activations(random, m, w.shape()[1], Codes::kAny), w));
  }
}

bool have_same_bits(const View& a, const View& b) {
  return a.shape() == b.shape() &&
         std::memcmp(a.clone().contiguous().data(), b.clone().contiguous().data(), 4 * a.numel()) == 0;
}

TEST(QuantizedProducts, NoBitOfARowDependsOnOtherRowsOrOnThreads) {
  for (int seed = 0; seed < case_count(12); ++seed) {
    Random random(seed);
    const Packed w = pack_quantized(random_weight(random, 70, seed % 6 == 5 ? 70'000 : 1000),
                                    seed % 2 == 0 ? "i8" : "f32");
    const Tensor x = random_floats(random, {45, w.shape()[1]});
    x[1].fill_(NAN);
    x[2].fill_(1e30);
    for (Setting setting : instruction_sets()) {
      if (setting.isa() == x86::Isa::kNone) continue;
      const Tensor alone = (ScopedSetting(setting), linear(x.slice(0, 3, 4), w));
      setting.overrides.threads = 3;
      const ScopedSetting scope(setting);
      for (const int rows : {4, 11, 45})
        EXPECT_TRUE(have_same_bits(linear(x.slice(0, 0, rows), w).slice(0, 3, 4), alone)) << seed;
    }
  }
}

TEST(QuantizedProducts, EightBitActivationsKeepWhatIsSpecial) {
  const Packed w = quantize(ones({20, 64}), "q8_0", "i8");
  const float unit = dequantize(w).at<float>({0, 0});
  for (const Setting& setting : all_settings()) {
    const ScopedSetting scope(setting);
    for (const float value : {0.0F, 1e-36F, -3e36F}) {
      EXPECT_NEAR(linear(full({64}, value), w).at<float>({19}), 64 * unit * value, std::abs(value) * 0.1)
          << setting.name;
    }
    for (const float value : {NAN, INFINITY, -INFINITY}) {
      const Tensor x = ones({2, 64});
      x[0].slice(0, 40, 41).fill_(value);
      const Tensor y = linear(x, w);
      EXPECT_TRUE(std::isnan(y.at<float>({0, 3}))) << setting.name;
      EXPECT_NEAR(y.at<float>({1, 3}), 64 * unit, 1e-4) << setting.name;
    }
  }
}

TEST(QuantizedProducts, FusingChangesNoBit) {
  const Function fused = Function::parse(
      "(x, g, u, d, b) -> x + linear(silu(linear(rms_norm(x, [256]), g)) * linear(rms_norm(x, [256]), u), d, "
      "b)");
  for (int seed = 0; seed < case_count(6); ++seed) {
    Random random(seed);
    const char* const activations = seed % 2 == 0 ? "i8" : "f32";
    const auto weight = [&](const Dims& shape) {
      return pack_quantized(random_blocks(random, random.pick(formats::gguf_types()), shape, Codes::kAny),
                            activations);
    };
    const Packed g = weight({512, 256});
    const Packed u = weight({512, 256});
    const Packed d = weight({256, 512});
    const Tensor b = random_floats(random, {256});
    const Tensor x = random_floats(random, {random.between(1, 3), random.pick({1, 7, 30}), 256});
    for (const Setting& setting : planners()) {
      if (setting.isa() == x86::Isa::kNone) continue;
      const ScopedSetting scope(setting);
      const Tensor normed = rms_norm(x, {256});
      const Tensor y = fused(x, g, u, d, b);
      EXPECT_TRUE(have_same_bits(y, x + linear(silu(linear(normed, g)) * linear(normed, u), d, b)))
          << seed << setting.name;
    }
  }
}

// Tiny caches make such functions run block by block. The last block may have any number of rows.
TEST(QuantizedProducts, BlocksOfStagesChangeNoBit) {
  const Function fused = Function::parse("(x, u, d) -> softmax(linear(silu(linear(x * 2, u)) + 1, d), -1)");
  int in_blocks = 0;
  for (int seed = 0; seed < case_count(24); ++seed) {
    Random random(seed);
    const char* const activations = seed % 2 == 0 ? "i8" : "f32";
    const std::int64_t k = random.pick({32, 64, 75});
    const std::int64_t hidden = random.pick({64, 100, 300});
    const Packed u = quantize(random_floats(random, {hidden, k}), "int8", activations);
    const Packed d = quantize(random_floats(random, {20, hidden}) / 1000, "int8", activations);
    const Tensor x = random_floats(random, {1024 + random.between(1, 20), k});
    for (const Setting& setting : planners()) {
      if (setting.isa() == x86::Isa::kNone) continue;
      const ScopedSetting scope(setting);
      in_blocks += fused.explain({x, u, d}).find("block by block") != std::string::npos ? 1 : 0;
      EXPECT_TRUE(have_same_bits(fused(x, u, d), softmax(linear(silu(linear(x * 2, u)) + 1, d), -1)))
          << seed << setting.name;
    }
  }
  EXPECT_GT(in_blocks, case_count(24));
}

TEST(QuantizedProducts, StayProductsAroundASoftmax) {
  Random random(0);
  const Packed w = quantize(random_floats(random, {64, 64}), "q8_0", "i8");
  const Tensor x = random_floats(random, {9, 64});
  const Tensor v = random_floats(random, {64, 64});
  EXPECT_TRUE(have_same_bits(Function::parse("(x, w, v) -> softmax(linear(x, w), -1) @ v")(x, w, v),
                             matmul(softmax(linear(x, w), -1), v)));
  EXPECT_TRUE(have_same_bits(Function::parse("(x, w, v) -> linear(softmax(x @ v, -1), w)")(x, w, v),
                             linear(softmax(matmul(x, v), -1), w)));
}

TEST(QuantizedProducts, OneStageComputesAndQuantizesAFactor) {
  const Packed w = quantize(ones({32, 64}), "q4_0", "i8");
  const View x(nullptr, DType::kF32, {3, 64});
  const auto explain = [&](const std::string& body) {
    return Function::parse("(x, v, w) -> " + body).explain({x, w, w});
  };
  EXPECT_THAT(explain("gelu(linear(silu(x) * x, w))"),
              AllOf(HasSubstr("stage 1 of 2: silu+mul+quantize"), HasSubstr("stage 2 of 2: linear+gelu")));
  EXPECT_THAT(explain("linear(x, v), linear(x, w)"),
              AllOf(HasSubstr("stage 3 of 3"), Not(HasSubstr(": unpack"))));
}

TEST(QuantizedProducts, ABatchOfWeightsIsReadInPlace) {
  Random random(1);
  for (const char* activations : {"f32", "i8"}) {
    const Quantized blocks =
        random_blocks(random, random.pick(formats::gguf_types()), {3, 21, 256}, Codes::kAny);
    const Packed experts = pack_quantized(blocks, activations);
    const Tensor x = random_floats(random, {3, 20, 256});
    for (const Setting& setting : all_settings()) {
      const ScopedSetting scope(setting);
      const auto expert = [&](int i) {
        return linear(x[i], pack_quantized(blocks.codes[i], blocks.format, activations));
      };
      EXPECT_TRUE(have_same_bits(matmul(x, experts.mT())[2], expert(2))) << setting.name;
      EXPECT_TRUE(have_same_bits(Function::parse("(x, w) -> linear(x[1], w[1])")(x, experts), expert(1)))
          << setting.name;
      const Tensor total = expert(0) + expert(1) + expert(2);
      EXPECT_LT((addbmm(zeros({1}), x, experts.mT()) - total).abs().amax().item<float>(),
                1e-5 * total.abs().amax().item<float>());
    }
  }
}

TEST(QuantizedWeights, UnpackToWhatMakesThemAgainAndTakeLittleMoreRoom) {
  for (int seed = 0; seed < case_count(100); ++seed) {
    Random random(seed);
    const Quantized given = random_weight(random, 32, random.between(1000, 2000));
    const Packed w = pack_quantized(given, "i8");
    const Packed again = pack_quantized(unpack_quantized(w), "i8");
    const Tensor x = random_floats(random, {w.shape()[1]});
    EXPECT_TRUE(have_same_bits(dequantize(again), dequantize(w)) &&
                have_same_bits(linear(x, again), linear(x, w)))
        << seed;
    std::int64_t bytes = 0;
    for (const View& array : {given.codes, given.scales, given.zero_points})
      bytes += array.defined() ? array.numel() * size_of(array.dtype()) : 0;
    // Other groups repeat their scales in each of several short blocks.
    const std::int64_t k = w.shape()[1];
    const auto group = static_cast<std::uint64_t>(given.scales.defined() ? k / given.scales.shape()[1] : 32);
    if (!std::has_single_bit(group) && group % 128 != 0) continue;
    EXPECT_LE(32 * PackedAccess::format(w).column_bytes(k), 1.15 * bytes) << seed;
  }
}

}  // namespace
}  // namespace shapejit::test
