// Steps of a decoder's attention, at lengths that are new and at lengths that have been seen.
#include <shapejit/shapejit.hpp>

#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>

#include "harness/program.hpp"

namespace shapejit::bench {
namespace {

class DecodeLoop {
 public:
  /// The job is: "decode", the form ("operator", "fused" or "calls"), the cache ("reserved" or "dense"), and
  /// the steps that lie behind.
  DecodeLoop(const Job& job, Arena& arena)
      : attend_(Function::parse(job.at(1) == "operator" ? "(q, k, v) -> scaled_dot_product_attention(q, k, v)"
                                                        : "(q, k, v) -> softmax(q @ k.mT * 0.125, -1) @ v")),
        in_three_calls_(job.at(1) == "calls"),
        is_dense_(job.at(2) == "dense"),
        length_(std::stoll(job.at(3))),
        capacity_(length_ + kMostNewSteps),
        query_(arena.input(DType::kF32, kHeads * kDepth), DType::kF32, {kHeads, 1, kDepth}),
        context_(arena.output(DType::kF32, kHeads * kDepth), DType::kF32, query_.shape()),
        scores_(arena.reserve(kHeads * capacity_ * size_of(DType::kF32))) {
    for (std::byte*& cache : caches_) cache = arena.input(DType::kF32, kHeads * capacity_ * kDepth);
    for (std::int64_t length = 1; length <= length_; ++length) run_layer(0, length);
  }

  void move_on() {
    length_ += kStepsInARun;
    if (length_ > capacity_) throw std::runtime_error("the cache is full; lower the effort");
  }

  /// The latest steps, through every layer.
  void run() const {
    for (std::int64_t length = length_ - kStepsInARun + 1; length <= length_; ++length) {
      for (int layer = 0; layer < kLayers; ++layer) run_layer(layer, length);
    }
  }

  void verify() const {
    const View keys = cache(2 * kLayers - 2, length_);
    const View values = cache(2 * kLayers - 1, length_);
    for (std::int64_t head = 0; head < kHeads; ++head) {
      const auto row = [&](const View& view, std::int64_t index) {
        return view.select(0, head).select(0, index).data<const float>();
      };
      const float* query = row(query_, 0);
      std::array<double, kDepth> sums{};
      double total = 0;
      for (std::int64_t index = 0; index < length_; ++index) {
        const double weight = std::exp(std::inner_product(query, query + kDepth, row(keys, index), 0.0) / 8);
        const float* value = row(values, index);
        for (std::int64_t i = 0; i < kDepth; ++i) sums[i] += weight * value[i];
        total += weight;
      }
      for (std::int64_t i = 0; i < kDepth; ++i) {
        if (std::abs(row(context_, 0)[i] - sums[i] / total) <= 1e-5) continue;
        throw std::runtime_error("wrong answer in head " + std::to_string(head));
      }
    }
  }

 private:
  static constexpr int kLayers = 12;
  static constexpr std::int64_t kHeads = 12;
  static constexpr std::int64_t kDepth = 64;
  static constexpr std::int64_t kStepsInARun = 4;
  static constexpr std::int64_t kMostNewSteps = 512;

  View cache(int index, std::int64_t length) const {
    return {caches_[index],
            DType::kF32,
            {kHeads, length, kDepth},
            {(is_dense_ ? length : capacity_) * kDepth, kDepth, 1}};
  }

  void run_layer(int layer, std::int64_t length) const {
    const View keys = cache(2 * layer, length);
    const View values = cache(2 * layer + 1, length);
    if (!in_three_calls_) return attend_.call({query_, keys, values}, {context_});
    const View scores(scores_, DType::kF32, {kHeads, 1, length});
    score_.call({query_, keys}, {scores});
    softmax_out(scores, scores, -1);
    matmul_out(context_, scores, values);
  }

  Function score_ = Function::parse("(q, k) -> q @ k.mT * 0.125");
  Function attend_;
  bool in_three_calls_;
  bool is_dense_;
  std::int64_t length_;
  std::int64_t capacity_;
  View query_;
  View context_;
  std::byte* scores_;
  std::array<std::byte*, std::size_t{2} * kLayers> caches_{};  // each layer's keys, then its values
};

}  // namespace

std::string describe_library() { return "shapejit"; }

Methods prepare(const Job& job, Arena& arena) {
  if (job.at(0) != "decode") return {};
  clear_cache();
  const auto loop = std::make_shared<DecodeLoop>(job, arena);
  const auto run = [=] { loop->run(); };
  const auto verify = [=] { loop->verify(); };
  // Either way a run comes just before, which leaves the caches and the threads in the same state.
  Method unseen = make_method("new", run, verify);
  unseen.advance = [=] {
    loop->run();
    loop->move_on();
  };
  Method seen = make_method("repeated", run, verify);
  seen.advance = [=] {
    loop->move_on();
    loop->run();
  };
  return {unseen, seen};
}

}  // namespace shapejit::bench
