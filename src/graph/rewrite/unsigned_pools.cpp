// Pooling kernels take the maximum of signed lanes, so a u32 or u64 is pooled with its top bit flipped.
#include <string>
#include <utility>
#include <vector>

#include "graph/rewrite/rewrite.hpp"
#include "ir/dtypes.hpp"
#include "ops/composite.hpp"

namespace shapejit::graph {

void order_unsigned_pools(TypedGraph& graph, const Request& /*request*/) {
  const auto is_unsigned_pool = [&](int id) {
    return graph[id].product() != nullptr && graph[id].product()->parts.fold == ir::Op::kMax &&
           uses_sign_bit(graph.layout(id).dtype);
  };
  if (!graph.has_any(is_unsigned_pool)) return;
  std::vector<std::string> no_notes;
  graph.rebuild([&](GraphBuilder& builder, Node node, int id) {
    if (!is_unsigned_pool(id)) return builder.add(std::move(node));
    const auto add = [&](ops::Binding part) { return builder.add({part.op, std::move(part.arguments)}); };
    const ops::Composer composer(add, {}, no_notes);
    const DType dtype = graph.layout(id).dtype;
    const DType lanes = ir::storage_type(ir::compute_type(dtype));
    const auto flipped = [&](ops::Ref x) {
      return composer.apply("bitwise_xor", {x, Scalar(ops::range_of(lanes).lowest)});
    };
    node.arguments[0] = flipped(composer.convert(std::get<ops::Ref>(node.arguments[0]), lanes));
    return composer.convert(flipped(builder.add(std::move(node))), dtype);
  });
}

}  // namespace shapejit::graph
