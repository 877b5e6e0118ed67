// An average pooling only sums its windows, and this divides that by their sizes. Where those differ, they
// are the same pooling of ones.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "graph/rewrite/rewrite.hpp"
#include "ops/window.hpp"

namespace shapejit::graph {
namespace {

enum PoolArgument : std::uint8_t { kSelf, kSize, kStride, kPadding, kCeilMode, kCountsPadding, kDivisor };

ops::Ref call_of(GraphBuilder& builder, std::string_view name, const std::vector<ops::Argument>& arguments) {
  return builder.apply(name, arguments);
}

// `pool` refers to the builder's graph.
ops::Argument divisor_of(GraphBuilder& builder, Node pool, const TypedGraph& graph, int id) {
  const ops::Call call = graph.call(id);
  if (call.size() > kDivisor && call.has(kDivisor)) return call[kDivisor];
  const ops::Contraction& parts = graph[id].product()->parts;
  const std::size_t first = parts.channel_dim.value() + 1;
  const bool counts_padding = call.integer(kCountsPadding) != 0;
  ops::IntList counted{1};  // the shape of what counts, with one channel
  bool differ = false;
  for (std::size_t dim = 0; ir::Window window : parts.windows) {
    if (counts_padding) window.end += std::exchange(window.first, 0);
    counted.push_back(window.end - window.first);
    differ |= window.clips(graph.shape(id)[first + dim], parts.sum_extents[dim]);
    ++dim;
  }
  if (!differ) return Scalar(ops::element_count(parts.sum_extents));

  ops::Ref element = std::get<ops::Ref>(pool.arguments[kSelf]);
  for (std::size_t dim = 0; dim < call.rank(kSelf); ++dim)
    element = call_of(builder, "select", {element, Scalar(0), Scalar(0)});
  pool.arguments[kSelf] =
      call_of(builder, "expand", {call_of(builder, "pow", {element, Scalar(0)}), counted});
  if (counts_padding) pool.arguments[kPadding] = Scalar(0);
  ops::Ref sizes = builder.add(std::move(pool));
  // Where padding counts, a last window may start in it.
  for (std::size_t dim = 1; dim < counted.size(); ++dim)
    sizes =
        call_of(builder, "slice", {sizes, Scalar(dim), Scalar(0), Scalar(graph.shape(id)[first + dim - 1])});
  return sizes;
}

}  // namespace

void divide_averages(TypedGraph& graph, const Request& /*request*/) {
  const auto is_average = [&](int id) {
    return graph[id].product() != nullptr && graph[id].product()->parts.fold == ir::Op::kAdd &&
           graph.elements(id) > 0;
  };
  bool any = false;
  for (int id = 0; id < graph.size(); ++id) any = any || is_average(id);
  if (!any) return;
  graph.rebuild([&](GraphBuilder& builder, Node node, int id) {
    if (!is_average(id)) return builder.add(std::move(node));
    const std::vector<ops::Argument> operands{builder.add(node), divisor_of(builder, node, graph, id)};
    if (is_floating(graph.layout(id).dtype)) return builder.apply("div", operands);
    return builder.apply("div", operands,
                         std::vector<ops::KeywordArgument>{{"rounding_mode", std::string("trunc")}});
  });
}

}  // namespace shapejit::graph
