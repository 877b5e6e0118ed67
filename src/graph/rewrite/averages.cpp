// An average pooling only sums its windows, and this divides that by their sizes.
#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graph/rewrite/rewrite.hpp"
#include "ops/composite.hpp"

namespace shapejit::graph {
namespace {

enum PoolArgument : std::uint8_t { kSelf, kSize, kStride, kPadding, kCeilMode, kCountsPadding, kDivisor };

// Writes an average pooling as a sum and a division.
class Average {
 public:
  Average(const TypedGraph& graph, int id, const ops::Composer& composer)
      : call_(graph.call(id)),
        parts_(graph[id].product()->parts),
        result_(graph.layout(id)),
        composer_(composer) {}

  ops::Ref divide(ops::Ref sums) const {
    const ops::Argument divisor = call_.size() > kDivisor && call_.has(kDivisor) ? call_[kDivisor] : sizes();
    if (!is_floating(result_.dtype))
      return composer_.apply("div", {sums, divisor}, {{"rounding_mode", std::string("trunc")}});
    const ops::Ref quotient = composer_.apply("div", {sums, divisor});
    return ops::is_tensor(divisor) && counting_dtype_ != result_.dtype
               ? composer_.convert(quotient, result_.dtype)
               : quotient;
  }

 private:
  // A window's size is the product of its lengths, which differ only along the dimensions in which it is cut.
  ops::Argument sizes() const {
    double steady = 1;
    std::optional<ops::Ref> varying;
    for (std::size_t dim = 0; dim < parts_.windows.size(); ++dim) {
      const std::optional<ops::Ref> lengths = lengths_along(dim);
      if (!lengths) steady *= static_cast<double>(parts_.sum_extents[dim]);
      if (lengths) varying = varying ? composer_.apply("mul", {*varying, *lengths}) : *lengths;
    }
    constexpr double kLargest = 0x1p62;  // an integer's quotient by it, or by more, is all but always zero
    const Scalar number = is_floating(result_.dtype)
                              ? Scalar(steady)
                              : Scalar(static_cast<std::int64_t>(std::min(steady, kLargest)));
    return varying ? composer_.apply("mul", {*varying, number}) : ops::Argument(number);
  }

  // Shaped to broadcast against the result. None if every window has all its taps.
  std::optional<ops::Ref> lengths_along(std::size_t dim) const {
    const std::int64_t taps = parts_.sum_extents[dim];
    Dims shape = Dims::filled(parts_.windows.size() - dim, 1);
    const std::int64_t count = shape[0] = result_.shape[parts_.channel_dim.value() + 1 + dim];
    ir::Window window = parts_.windows[dim];
    const bool counts_padding = call_.integer(kCountsPadding) != 0;
    if (counts_padding) window.end += std::exchange(window.first, 0);
    if (!window.clips(count, taps)) return std::nullopt;
    return composer_.reshape(
        counts_padding ? with_short_last(window, count, taps) : sums_of_ones(window, taps), shape);
  }

  // Only the last window can reach past the padding.
  ops::Ref with_short_last(const ir::Window& window, std::int64_t count, std::int64_t taps) const {
    const ops::RefList pieces{
        composer_.filled(Scalar(taps), counting_dtype_, {count - 1}),
        composer_.filled(Scalar(window.taps_at(count - 1, taps).length()), counting_dtype_, {1})};
    return composer_.apply("cat", {pieces});
  }

  // Its nodes are new, so they stay sums.
  ops::Ref sums_of_ones(const ir::Window& window, std::int64_t taps) const {
    const ops::Ref ones = composer_.filled(Scalar(1), counting_dtype_, {1, window.end - window.first});
    return composer_.apply("avg_pool1d",
                           {ones, Scalar(taps), Scalar(window.step), Scalar(window.first), call_[kCeilMode]});
  }

  ops::Call call_;
  const ops::Contraction& parts_;
  const ops::Layout& result_;
  const ops::Composer& composer_;
  DType counting_dtype_ = parts_.sum_dtype();
};

}  // namespace

void divide_averages(TypedGraph& graph, const Request& /*request*/) {
  const auto is_average = [&](int id) {
    return graph[id].product() != nullptr && graph[id].product()->parts.fold == ir::Op::kAdd &&
           graph.elements(id) > 0;
  };
  if (!graph.has_any(is_average)) return;
  std::vector<std::string> no_notes;
  graph.rebuild([&](GraphBuilder& builder, Node node, int id) {
    const ops::Ref result = builder.add(std::move(node));
    if (!is_average(id)) return result;
    const auto add = [&](ops::Binding part) { return builder.add({part.op, std::move(part.arguments)}); };
    const ops::Composer composer(add, {}, no_notes);
    return Average(graph, id, composer).divide(result);
  });
}

}  // namespace shapejit::graph
