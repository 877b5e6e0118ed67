#include "graph/rewrite/index_ranges.hpp"

#include <algorithm>

#include "ops/promotion.hpp"

namespace shapejit::graph {
namespace {

class RangeSearch {
 public:
  explicit RangeSearch(const TypedGraph& graph) : graph_(graph) {}

  ir::Range of(int id) {
    const DType dtype = graph_.layout(id).dtype;
    const ir::Range any = range_of_dtype(dtype);
    if (++visited_ > kMostNodes || graph_.is_input(id) || graph_.elements(id) == 0) return any;
    const ir::Range found = derive(id).value_or(any);
    const bool is_huge = dtype == DType::kU64 && found.low < 0;  // it only looks like a negative index
    return any.holds(found) && !is_huge ? found : any;
  }

 private:
  static constexpr int kMostNodes = 32;  // bounds the search's time and depth

  static ir::Range range_of_dtype(DType dtype) {
    return ir::Range::of_bits(8 * size_of(dtype), !is_unsigned(dtype) || size_of(dtype) == 8);
  }

  std::optional<ir::Range> derive(int id) {
    const TypedNode& node = graph_[id];
    if (graph_.is_source(id)) return range_of_positions(graph_.layout(id));
    if (node.as<work::View>() != nullptr || node.as<work::Gather>() != nullptr) return of(graph_.self_of(id));
    if (node.as<work::Pointwise>() != nullptr) return range_of_pointwise(id);
    return std::nullopt;
  }

  static ir::Range range_of_positions(const ops::Layout& layout) {
    ir::Range range{0, 0};
    for (std::size_t dim = 0; dim < layout.shape.size(); ++dim)
      (layout.strides[dim] < 0 ? range.low : range.high) += (layout.shape[dim] - 1) * layout.strides[dim];
    return range;
  }

  // The operator's own IR, on operands that are clamped to their ranges.
  std::optional<ir::Range> range_of_pointwise(int id) {
    ir::Builder builder;
    ops::SmallVector<ops::TypedValue, 4> operands;
    for (const Operand& operand : graph_[id].operands) {
      const DType dtype = graph_.layout(operand.node).dtype;
      ir::Value value = builder.input(dtype);
      if (ops::is_integer(dtype)) {
        const ir::Range range = of(operand.node);
        if (ir::Range::of_bits(ir::bits_of(value.type()), true).holds(range))
          value = builder.max(builder.min(value, range.high), range.low);
      }
      operands.push_back(ops::typed(value, dtype));
    }
    const ir::Value result = graph_.lower(builder, id, operands).value;
    builder.output(result, ir::storage_type(result.type()));
    const ir::Program program = builder.finish();
    return ir::value_ranges(program)[program.outputs[0].value];
  }

  const TypedGraph& graph_;
  int visited_ = 0;
};

}  // namespace

ir::Range range_of_indices(const TypedGraph& graph, int node) { return RangeSearch(graph).of(node); }

}  // namespace shapejit::graph
