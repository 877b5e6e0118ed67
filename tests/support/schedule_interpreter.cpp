#include "support/schedule_interpreter.hpp"

#include <bit>
#include <cstdint>
#include <cstdlib>

#include "graph/schedule.hpp"
#include "ir/evaluate.hpp"
#include "ir/interpreter.hpp"
#include "ir/positions.hpp"
#include "ops/shapes.hpp"
#include "text/parser.hpp"

namespace shapejit::test {
namespace {

long double number_in(ir::Lane lane, ir::Type type) {
  if (type == ir::Type::kF32) return std::bit_cast<float>(static_cast<std::uint32_t>(lane));
  if (type == ir::Type::kF64) return std::bit_cast<double>(lane);
  return type == ir::Type::kI64 ? static_cast<std::int64_t>(lane) : static_cast<std::int32_t>(lane);
}

ir::Lane lane_holding(long double number, ir::Type type) {
  if (type == ir::Type::kF32) return std::bit_cast<std::uint32_t>(static_cast<float>(number));
  if (type == ir::Type::kF64) return std::bit_cast<ir::Lane>(static_cast<double>(number));
  const auto bits = static_cast<ir::Lane>(static_cast<std::int64_t>(number));
  return type == ir::Type::kI64 ? bits : static_cast<std::uint32_t>(bits);
}

// Of the element that is `position` steps into a row-major walk.
std::int64_t offset_of_position(std::int64_t position, std::span<const std::int64_t> extents,
                                std::span<const std::int64_t> strides) {
  std::int64_t offset = 0;
  for (std::size_t dim = extents.size(); dim-- > 0; position /= extents[dim]) {
    offset += position % extents[dim] * strides[dim];
  }
  return offset;
}

void interpret_stage(const graph::Stage& stage, std::vector<DenseArray>& buffers) {
  ir::Interpreter interpreter(stage.program);
  const auto* product = std::get_if<graph::Product>(&stage.body);
  std::int64_t points = 1;
  std::int64_t terms = 1;
  for (std::size_t axis = 0; axis < stage.extents.size(); ++axis) {
    points *= stage.extents[axis];
    if (product != nullptr && axis + product->summed_axes >= stage.extents.size())
      terms *= stage.extents[axis];
  }
  for (std::int64_t point = 0; point < points; point += terms) {
    const auto address = [&](const graph::Access& access, std::int64_t term = 0) {
      const std::int64_t offset =
          access.offset + offset_of_position(point + term, stage.extents, access.strides);
      if (access.is_positions())
        return static_cast<std::byte*>(ir::positions_origin()) + offset * size_of(access.dtype);
      return &buffers.at(access.buffer).bytes.at(offset * size_of(access.dtype));
    };
    std::vector<ir::Interpreter::Stream> inputs;
    std::vector<ir::Interpreter::Stream> outputs;
    ir::Lane sum = 0;
    if (product != nullptr) {
      const ir::Type type = ir::compute_type(stage.reads[0].dtype);
      long double total = 0;
      for (std::int64_t k = 0; k < terms; ++k) {
        const auto element = [&](const graph::Access& factor) {
          return number_in(ir::load_lane(factor.dtype, address(factor, k)), type);
        };
        total += element(stage.reads[0]) * element(stage.reads[1]);
      }
      sum = lane_holding(total, type);
      inputs.push_back({&sum, 0});
    }
    for (const graph::Access& access : stage.reads) {
      if (access.is_pointwise) inputs.push_back({address(access), 0, access.is_positions()});
    }
    for (const graph::Access& access : stage.writes) outputs.push_back({address(access), 0});
    interpreter.run(inputs, outputs, 1);
  }
}

}  // namespace

ops::Layout dense_layout(std::string_view spelling) {
  const std::string text(spelling);
  const std::size_t bracket = text.find('[');
  ops::Layout layout{.dtype = ops::dtype_named(text.substr(0, bracket)).value()};
  for (const char* next = &text[bracket]; *next != ']' && next[1] != ']';) {
    char* end = nullptr;
    layout.shape.push_back(std::strtoll(next + 1, &end, 10));
    next = end;
  }
  layout.strides = ops::row_major_strides(layout.shape);
  return layout;
}

std::vector<ops::Layout> dense_layouts(const std::vector<std::string_view>& spellings) {
  std::vector<ops::Layout> layouts;
  for (const std::string_view spelling : spellings) layouts.push_back(dense_layout(spelling));
  return layouts;
}

DenseArray::DenseArray(const ops::Layout& dense)
    : layout(dense), bytes(ops::element_count(dense.shape) * size_of(dense.dtype), std::byte{0xFF}) {}

DenseArray::DenseArray(std::string_view spelling, const std::vector<long double>& values)
    : DenseArray(dense_layout(spelling)) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const ir::Lane lane = lane_holding(values[i], ir::compute_type(layout.dtype));
    ir::store_lane(layout.dtype, &bytes.at(i * size_of(layout.dtype)), lane);
  }
}

std::vector<long double> DenseArray::values() const {
  std::vector<long double> values;
  for (std::int64_t i = 0; i < ops::element_count(layout.shape); ++i) {
    const std::int64_t offset = offset_of_position(i, layout.shape, layout.strides) * size_of(layout.dtype);
    values.push_back(
        number_in(ir::load_lane(layout.dtype, &bytes.at(offset)), ir::compute_type(layout.dtype)));
  }
  return values;
}

std::vector<DenseArray> interpret_schedule(std::string_view text, std::vector<DenseArray> inputs) {
  const graph::Graph graph = text::parse(text);
  std::vector<ops::Layout> layouts;
  for (const DenseArray& input : inputs) layouts.push_back(input.layout);
  const std::vector<ops::Layout> results = graph::infer(graph, layouts);
  std::vector<int> zeros;
  for (const int scale : graph.matmul_scales()) {
    if (inputs[scale].values()[0] == 0) zeros.push_back(scale);
  }
  const graph::Schedule schedule =
      graph::schedule(graph, {.inputs = layouts, .outputs = results, .zero_scales = zeros});

  std::vector<DenseArray> buffers = std::move(inputs);
  for (const ops::Layout& result : results) buffers.emplace_back(result);
  for (const ops::Layout& temporary : schedule.temporaries) buffers.emplace_back(temporary);
  for (const graph::Stage& stage : schedule.stages) interpret_stage(stage, buffers);
  const auto first_result = buffers.begin() + std::ssize(layouts);
  return {first_result, first_result + std::ssize(results)};
}

}  // namespace shapejit::test
