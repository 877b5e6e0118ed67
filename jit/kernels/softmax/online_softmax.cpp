#include "kernels/softmax/online_softmax.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "ir/builder.hpp"
#include "kernels/nest.hpp"
#include "math/exp.hpp"
#include "x86/emitter.hpp"
#include "x86/operations.hpp"
#include "x86/shuffles.hpp"

namespace shapejit::kernels {
namespace {

// A score this far under the peak weighs 0. Its weight would be nearly subnormal, and each product with a
// subnormal number takes the processor over a hundred cycles.
constexpr math::ByType<double> kFaintestScore{80, 690};

ir::Value weight_of(ir::Builder& b, ir::Value score, ir::Value peak) {
  const ir::Value below = peak - score;
  const double faintest = kFaintestScore.of(below);
  const auto [power, series] = math::quick_exp_of_minus(b, b.min(faintest, below));
  return b.select(below > faintest, 0, power * series);
}

// (score, peak) -> weight
ir::Program weight_program(const OnlineSoftmax& kernel) {
  ir::Builder b(kernel.target.features());
  const ir::Value score = b.input(kernel.scores.dtype);
  b.output(weight_of(b, score, b.input(kernel.scores.dtype)), kernel.scores.dtype);
  return b.finish();
}

std::array<ir::Value, 4> four_inputs(ir::Builder& b, DType dtype) {
  return {b.input(dtype), b.input(dtype), b.input(dtype), b.input(dtype)};
}

// Brings a total to a new peak, adds to it, and gives out the fields.
ir::Program finish_fields(ir::Builder& b, const OnlineSoftmax& kernel,
                          const std::array<ir::Value, 4>& inputs) {
  const auto [old_peak, old_total, peak, added] = inputs;
  const ir::Value rescale = weight_of(b, old_peak, peak);
  const ir::Value total = b.fma(old_total, rescale, added);
  const ir::Value inverse = kernel.inverts_zero_to_zero ? b.select(total == 0, 0, 1 / total) : 1 / total;
  for (const ir::Value field : {peak, total, rescale, inverse}) b.output(field, kernel.scores.dtype);
  return b.finish();
}

// (old peak, old total, peak, the block's total) -> the fields
ir::Program state_program(const OnlineSoftmax& kernel) {
  ir::Builder b(kernel.target.features());
  return finish_fields(b, kernel, four_inputs(b, kernel.scores.dtype));
}

class OnlineSoftmaxGenerator {
 public:
  explicit OnlineSoftmaxGenerator(const OnlineSoftmax& kernel)
      : kernel_(kernel),
        emitter_(kernel.target),
        code_(emitter_.code()),
        nest_(code_),
        scores_(nest_.add(kernel.scores)),
        state_(nest_.add(kernel.state)),
        type_(ir::compute_type(kernel.scores.dtype)),
        vectors_(x86::Vectors::full_width(code_, ir::is_wide(type_))) {}

  x86::MachineCode generate() {
    nest_.walk(kStrips, kernel_.strips, {1}, [&](int) {
      const x86::Vec peak = find_peak();
      const x86::Vec added = weigh(peak);
      const std::array inputs{load(field(OnlineSoftmax::kPeak)), load(field(OnlineSoftmax::kTotal)), peak,
                              added};
      const auto fields =
          emitter_.emit(vectors_, state_program(kernel_), 1, [&](int input, int) { return inputs[input]; });
      for (int i = 0; i < OnlineSoftmax::kFields; ++i) store(field(i), fields[i]);
    });
    return emitter_.finish();
  }

 private:
  static constexpr int kStrips = 0;
  static constexpr int kVectors = 1;

  x86::Address field(int index) const { return nest_.at(state_) + index * kernel_.field_stride; }
  x86::Address score(int index) const { return nest_.at(scores_, index * kernel_.scores.strides[kVectors]); }
  x86::Vec load(x86::Address at) { return code_.load(vectors_.bytes(type_), x86::Mnemonic::vmovups, at); }
  void store(x86::Address at, x86::Vec value) { code_.store(x86::Mnemonic::vmovups_store, at, value); }

  // The maximum may pass over a NaN, but the NaN's own weight spoils its row.
  x86::Vec find_peak() {
    constexpr int kUnroll = 16;
    const x86::Vec peak = code_.accumulator(load(field(OnlineSoftmax::kPeak)));
    nest_.walk(kVectors, kernel_.vectors, {kUnroll, kUnroll / 4, 1}, [&](int count) {
      std::vector<x86::Vec> values(count);
      for (int i = 0; i < count; ++i) values[i] = load(score(i));
      accumulate(ir::Op::kMax, peak, std::move(values));
    });
    return over_row(ir::Op::kMax, peak);
  }

  x86::Vec weigh(x86::Vec peak) {
    const ir::Program program = weight_program(kernel_);
    const x86::Vec total = code_.accumulator(code_.cleared(vectors_.bytes(type_)));
    nest_.walk(kVectors, kernel_.vectors, {code_.avx512() ? 4 : 2, 1}, [&](int count) {
      std::vector<x86::Vec> weights = emitter_.emit(vectors_, program, count, [&](int input, int copy) {
        return input == 0 ? load(score(copy)) : peak;
      });
      for (int i = 0; i < count; ++i) store(score(i), weights[i]);
      accumulate(ir::Op::kAdd, total, std::move(weights));
    });
    return over_row(ir::Op::kAdd, total);
  }

  // As a tree, so that each pass of a loop waits for only one step of the last.
  void accumulate(ir::Op op, x86::Vec accumulator, std::vector<x86::Vec> values) {
    for (std::size_t i = 0; i + 1 < values.size(); i += 2)
      values.push_back(x86::binary(vectors_, op, type_, values[i], values[i + 1]));
    const x86::Mnemonic mnemonic = op == ir::Op::kMax ? x86::Mnemonic::vmaxps : x86::Mnemonic::vaddps;
    code_.append({.mnemonic = x86::sized(mnemonic, ir::is_wide(type_)),
                  .dst = accumulator,
                  .tied = accumulator,
                  .a = accumulator,
                  .b = values.back()});
  }

  // Leaves in each lane the result for its whole row.
  x86::Vec over_row(ir::Op op, x86::Vec value) {
    for (int distance = 1; kernel_.strip_is_one_row && distance < vectors_.lanes; distance *= 2) {
      x86::LaneMap partners{};
      for (int lane = 0; lane < vectors_.lanes; ++lane) partners[lane] = lane ^ distance;
      value = x86::binary(vectors_, op, type_, value,
                          x86::permute(code_, {&value, 1}, size_of(kernel_.scores.dtype), partners));
    }
    return value;
  }

  const OnlineSoftmax& kernel_;
  x86::Emitter emitter_;
  x86::Listing& code_;
  Nest nest_;
  int scores_;
  int state_;
  ir::Type type_;
  x86::Vectors vectors_;
};

// One row, which takes `width` lanes of each vector.
template <class Real>
void interpret_row(const OnlineSoftmax& kernel, Arguments arguments, std::int64_t strip, int lane,
                   int width) {
  const auto score = [&](std::int64_t i) -> Real& {
    return reinterpret_cast<Real*>(
        arguments.address_of(kernel.scores, std::array{strip, i / width}))[lane + i % width];
  };
  const auto field = [&](int index) {
    return reinterpret_cast<Real*>(arguments.address_of(kernel.state, {&strip, 1}) +
                                   index * kernel.field_stride) +
           lane;
  };
  const std::int64_t length = arguments[kernel.vectors] * width;
  Real peak = *field(OnlineSoftmax::kPeak);
  for (std::int64_t i = 0; i < length; ++i) peak = std::max(peak, score(i));

  const double faintest = sizeof(Real) == 4 ? kFaintestScore.f32 : kFaintestScore.f64;
  const auto weight = [&](Real value) -> Real {
    return peak - value > faintest ? 0 : std::exp(value - peak);
  };
  Real added = 0;
  for (std::int64_t i = 0; i < length; ++i) added += score(i) = weight(score(i));
  const Real rescale = weight(*field(OnlineSoftmax::kPeak));
  const Real total = *field(OnlineSoftmax::kTotal) * rescale + added;
  const std::array fields{peak, total, rescale,
                          total == 0 && kernel.inverts_zero_to_zero ? Real{0} : 1 / total};
  for (int i = 0; i < OnlineSoftmax::kFields; ++i) std::fill_n(field(i), width, fields[i]);
}

}  // namespace

ir::Program OnlineSoftmax::joined_sum_program() const {
  ir::Builder b(target.features());
  const auto [first_peak, first, second_peak, second] = four_inputs(b, scores.dtype);
  const ir::Value peak = b.max(first_peak, second_peak);
  b.output(b.fma(first, weight_of(b, first_peak, peak), second * weight_of(b, second_peak, peak)),
           scores.dtype);
  return b.finish();
}

ir::Program OnlineSoftmax::joined_fields_program() const {
  ir::Builder b(target.features());
  const auto [first_peak, first, second_peak, second] = four_inputs(b, scores.dtype);
  const ir::Value peak = b.max(first_peak, second_peak);
  return finish_fields(b, *this, {first_peak, first, peak, second * weight_of(b, second_peak, peak)});
}

std::string OnlineSoftmax::name() const {
  return fmt::format("online_softmax_{}_{}xcount", name_of(scores.dtype), strips);
}

std::string OnlineSoftmax::explain(ir::ProgramPrinter& print) const {
  return fmt::format(
      "loops over strips and their vectors: {} count\neach {} is one row\n{}{}"
      "IR of a weight, from a score and its row's peak:\n{}",
      strips, strip_is_one_row ? "strip" : "lane", operand_text("scores", scores),
      operand_text("peaks and totals", state), print(weight_program(*this)));
}

x86::MachineCode OnlineSoftmax::generate() const { return OnlineSoftmaxGenerator(*this).generate(); }

void OnlineSoftmax::interpret(Arguments arguments) const {
  const auto run_row = scores.dtype == DType::kF32 ? interpret_row<float> : interpret_row<double>;
  const int width = strip_is_one_row ? lanes() : 1;
  for (std::int64_t strip = 0; strip < strips; ++strip) {
    for (int lane = 0; lane < lanes(); lane += width) run_row(*this, arguments, strip, lane, width);
  }
}

}  // namespace shapejit::kernels
