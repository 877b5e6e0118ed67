// A transformer decoder block in the style of Llama. It reads a prompt at once, and then takes one token at a
// time, while its cache of keys and values grows.
#include <shapejit/shapejit.hpp>

#include <cmath>
#include <cstdint>
#include <iostream>
#include <random>
#include <span>
#include <tuple>
#include <utility>
#include <valarray>
#include <vector>

namespace sj = shapejit;

namespace {

constexpr std::int64_t kDepth = 16;  // of a head
constexpr std::int64_t kWidth = 4 * kDepth;
constexpr std::int64_t kCacheWidth = 2 * kDepth;  // two heads of queries share each head of the cache
constexpr std::int64_t kHiddenWidth = 96;
constexpr std::int64_t kPromptTokens = 20;
constexpr std::int64_t kTokens = 60;

sj::Tensor random_matrix(std::int64_t rows, std::int64_t columns) {
  static std::mt19937 engine(1);
  sj::Tensor matrix(sj::DType::kF32, {rows, columns});
  for (float& each : std::span(matrix.data<float>(), matrix.numel()))
    each = std::normal_distribution(0.0F, 0.15F)(engine);
  return matrix;
}

// Each is [outputs, inputs].
struct Weights {
  sj::Tensor query = random_matrix(kWidth, kWidth);
  sj::Tensor key = random_matrix(kCacheWidth, kWidth);
  sj::Tensor value = random_matrix(kCacheWidth, kWidth);
  sj::Tensor out = random_matrix(kWidth, kWidth);
  sj::Tensor gate = random_matrix(kHiddenWidth, kWidth);
  sj::Tensor up = random_matrix(kHiddenWidth, kWidth);
  sj::Tensor down = random_matrix(kWidth, kHiddenWidth);
};

// From [token, head * depth] to [head, token, depth], with no copy.
sj::View heads(const sj::View& rows) { return rows.reshape({rows.shape()[0], -1, kDepth}).transpose(0, 1); }

class DecoderBlock {
 public:
  explicit DecoderBlock(Weights weights) : w_(std::move(weights)) {}

  // Updates `x`, which is [token, width]: the whole prompt in the first call, and one token in each later
  // one.
  void advance(const sj::View& x) {
    const std::int64_t start = std::exchange(length_, length_ + x.shape()[0]);
    const sj::Tensor queries(sj::DType::kF32, x.shape());
    const sj::Tensor context(sj::DType::kF32, x.shape());
    project_.call({x, w_.query, w_.key, w_.value},
                  {queries, keys_.slice(0, start, length_), values_.slice(0, start, length_)});
    sj::scaled_dot_product_attention_out(heads(context), heads(queries), heads(keys_.slice(0, 0, length_)),
                                         heads(values_.slice(0, 0, length_)), {}, {},
                                         /*is_causal=*/start == 0, {.enable_gqa = true});
    feed_forward_.call({x, context, w_.out, w_.gate, w_.up, w_.down}, {x});
  }

 private:
  sj::Function project_ = sj::fuse([](auto x, auto query, auto key, auto value) {
    const sj::Expr normal = x.rms_norm({kWidth});
    return std::tuple(normal.linear(query), normal.linear(key), normal.linear(value));
  });
  sj::Function feed_forward_ = sj::fuse([](auto x, auto context, auto out, auto gate, auto up, auto down) {
    x += context.linear(out);
    const sj::Expr normal = x.rms_norm({kWidth});
    return x + (normal.linear(gate).silu() * normal.linear(up)).linear(down);
  });

  Weights w_;
  sj::Tensor keys_ = sj::zeros({kTokens, kCacheWidth});
  sj::Tensor values_ = sj::zeros({kTokens, kCacheWidth});
  std::int64_t length_ = 0;
};

// The same in plain arithmetic, as a check.
using Vector = std::valarray<float>;

Vector row(const sj::View& matrix, std::int64_t index) {
  return Vector(matrix.select(0, index).data<float>(), matrix.shape()[1]);
}

Vector times(const sj::View& matrix, const Vector& x) {
  Vector y(matrix.shape()[0]);
  for (std::int64_t i = 0; i < std::ssize(y); ++i) y[i] = (row(matrix, i) * x).sum();
  return y;
}

Vector normalized(const Vector& x) { return x / std::sqrt((x * x).sum() / kWidth); }

std::vector<Vector> decode_plainly(const Weights& w, const sj::View& tokens) {
  std::vector<std::pair<Vector, Vector>> cache;
  std::vector<Vector> results;
  for (std::int64_t token = 0; token < kTokens; ++token) {
    Vector x = row(tokens, token);
    const Vector query = times(w.query, normalized(x));
    cache.emplace_back(times(w.key, normalized(x)), times(w.value, normalized(x)));
    Vector context(kWidth);
    for (std::int64_t head = 0; head < kWidth / kDepth; ++head) {
      const std::slice own(head * kDepth, kDepth, 1);
      const std::slice shared(head / (kWidth / kCacheWidth) * kDepth, kDepth, 1);
      float total = 0;
      for (const auto& [key, value] : std::as_const(cache)) {
        const float weight = std::exp((query[own] * key[shared]).sum() / std::sqrt(float{kDepth}));
        context[own] += weight * value[shared];
        total += weight;
      }
      context[own] /= Vector(total, kDepth);
    }
    x += times(w.out, context);
    const Vector gate = times(w.gate, normalized(x));
    results.emplace_back(x + times(w.down, gate / (1.0F + std::exp(-gate)) * times(w.up, normalized(x))));
  }
  return results;
}

}  // namespace

int main() {
  const Weights weights;
  const sj::Tensor tokens = random_matrix(kTokens, kWidth);
  const std::vector<Vector> expected = decode_plainly(weights, tokens);

  DecoderBlock block(weights);
  block.advance(tokens.slice(0, 0, kPromptTokens));
  for (std::int64_t token = kPromptTokens; token < kTokens; ++token)
    block.advance(tokens.slice(0, token, token + 1));

  bool agree = true;
  for (std::int64_t token = 0; token < kTokens; ++token)
    agree &= std::abs(row(tokens, token) - expected[token]).max() < 1e-3F;
  std::cout << (agree ? "agrees with" : "differs from") << " plain arithmetic\n";
  return agree ? 0 : 1;
}
