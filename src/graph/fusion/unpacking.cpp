// In these stages, each point reads one part of a block of one column, and writes that part's values.
#include "graph/fusion/unpacking.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "ir/builder.hpp"
#include "ir/passes.hpp"
#include "math/integers.hpp"

namespace shapejit::graph {
namespace {

// A field of the first column, over the panels, the blocks of a panel and the parts of a block.
Access field_of(const Panels& panels, const ir::Unpacking& unpacking, std::size_t number) {
  const ir::Unpacking::Field& field = unpacking.fields[number];
  const DType dtype = unpacking.program.inputs[number];
  const int size = size_of(dtype);
  const std::int64_t block = unpacking.block_bytes() / size;
  return {panels.input,
          dtype,
          {panels.rows / unpacking.block_values() * block, block,
           field.in_header ? 0 : unpacking.part_bytes / size},
          unpacking.offset_of(field) / size};
}

// The axis along which a stage takes whole columns, if that is all that it does.
std::optional<int> find_column_axis(const Panels& panels, const Stage& stage) {
  const auto table = std::ranges::find(stage.reads, panels.input, &Access::buffer);
  if (!std::holds_alternative<Pointwise>(stage.body) || panels.matrices != 1 || panels.format.holds_filters ||
      std::ranges::count(stage.reads, panels.input, &Access::buffer) != 1 || !table->is_displaced() ||
      table->offset != 0)
    return std::nullopt;
  const auto axis =
      static_cast<int>(std::ranges::find(table->strides, panels.columns) - table->strides.begin());
  if (axis == std::ssize(stage.extents) || stage.extents[axis] != panels.k) return std::nullopt;
  const auto moves_along = [&](const Access& read) { return read.strides[axis] != 0; };
  const auto stores_the_gather = [&](const ir::Output& output) {
    const ir::Instruction& value = stage.program.instructions[output.value];
    return output.dtype == table->dtype && value.op == ir::Op::kGather &&
           std::cmp_equal(stage.program.instructions[value.args[0]].immediate, table - stage.reads.begin());
  };
  const bool is_plain =
      std::ranges::count(table->strides, 0) + 1 == std::ssize(stage.extents) &&
      std::ranges::count_if(stage.reads, moves_along) == 1 &&
      std::ranges::all_of(stage.program.outputs, stores_the_gather) &&
      std::ranges::count(stage.program.outputs, stage.program.outputs[0]) == std::ssize(stage.writes);
  return is_plain ? std::optional(axis) : std::nullopt;
}

// Some consecutive values of each column: so many blocks, parts of each of those, and values of each part.
struct Stretch {
  std::int64_t first;
  std::array<std::int64_t, 2> extents;
  std::int64_t values;
};

Stage unpack_stretch(const Panels& panels, const ir::Unpacking& unpacking, const Stage& gather, int axis,
                     const Stretch& stretch) {
  Stage stage{.label = gather.label,
              .extents = gather.extents,
              .boundary = gather.boundary,
              .is_update = gather.is_update};
  stage.extents[axis] = 1;
  stage.extents.insert(stage.extents.end(), stretch.extents.begin(), stretch.extents.end());

  // The gather's displacement is the column.
  ir::Program of_column = gather.program;
  of_column.outputs = {{of_column.instructions[of_column.outputs[0].value].args[1], DType::kI32}};
  of_column = ir::remove_dead_code(std::move(of_column));
  ir::Builder builder(gather.program.features);
  std::vector<ir::Value> inputs;
  for (Access read : gather.reads) {
    inputs.push_back(read.buffer != panels.input ? builder.input(read.dtype) : ir::Value());
    read.strides.resize(stage.extents.size());
    read.is_pointwise = false;
    if (inputs.back().valid()) stage.reads.push_back(std::move(read));
  }
  const std::int64_t bytes = field_of(panels, unpacking, 0).strides[0] *
                             size_of(unpacking.program.inputs[0]) *
                             (panels.columns / unpacking.panel_columns);
  const ir::Type type = std::in_range<std::int32_t>(bytes) ? ir::Type::kI32 : ir::Type::kI64;
  const ir::Value column = builder.convert(builder.inline_program(of_column, inputs)[0], type);
  const ir::Value panel =
      math::divide_by_shared(builder, column, builder.integer(type, unpacking.panel_columns),
                             ir::storage_type(type), ir::Rounding::kTowardZero);

  std::vector<ir::Value> fields;
  for (std::size_t i = 0; i < unpacking.fields.size(); ++i) {
    Access field = field_of(panels, unpacking, i);
    fields.push_back(builder.gather(builder.input(field.dtype),
                                    column + panel * (field.strides[0] - unpacking.panel_columns)));
    field.offset += stretch.first / unpacking.block_values() * field.strides[1] +
                    stretch.first % unpacking.block_values() / unpacking.part_values * field.strides[2];
    field.strides[0] = 0;
    field.strides.insert(field.strides.begin(), gather.extents.size() - 1, 0);
    field.reach = bytes / size_of(field.dtype);
    stage.reads.push_back(std::move(field));
  }
  const std::vector<ir::Value> values = builder.inline_program(unpacking.program, fields);
  for (Access write : gather.writes) {
    const std::int64_t step = write.strides[axis];
    write.strides.insert(write.strides.end(),
                         {unpacking.block_values() * step, unpacking.part_values * step});
    write.offset += stretch.first * step;
    for (std::int64_t i = 0; i < stretch.values; ++i, write.offset += step) {
      write.dtype = unpacking.program.outputs[i].dtype;  // which may be an integer that has the value's bits
      builder.output(values[i], write.dtype);
      stage.writes.push_back(write);
    }
  }
  stage.program = builder.finish();
  return stage;
}

}  // namespace

Stage unpack_whole(const Panels& panels, int copy, ir::Features features) {
  const ir::Unpacking unpacking = panels.format.to_values(panels.layout.dtype, features);
  const std::int64_t width = unpacking.panel_columns;
  Stage stage{.label = "unpack",
              .extents = {panels.matrices, panels.columns / width, panels.rows / unpacking.block_values(),
                          unpacking.parts, width},
              .program = unpacking.program};
  for (std::size_t i = 0; i < unpacking.fields.size(); ++i) {
    std::vector<std::int64_t>& strides = stage.reads.emplace_back(field_of(panels, unpacking, i)).strides;
    strides.insert(strides.begin(), stage.extents[1] * strides[0]);
    strides.push_back(1);
  }
  const std::vector<std::int64_t> to{panels.rows * panels.columns, width,
                                     unpacking.block_values() * panels.columns,
                                     unpacking.part_values * panels.columns, 1};
  for (std::int64_t row = 0; row < unpacking.part_values; ++row)
    stage.writes.push_back({copy, stage.program.outputs[row].dtype, to, row * panels.columns});
  return stage;
}

std::vector<Stage> unpack_gathered(const Panels& panels, const Stage& gather, ir::Features features) {
  std::vector<Stage> stages;
  const std::optional<int> axis = find_column_axis(panels, gather);
  if (!axis) return stages;
  const ir::Unpacking unpacking = panels.format.to_values(panels.layout.dtype, features);
  const std::int64_t part = unpacking.part_values;
  const std::int64_t rest = panels.k % unpacking.block_values();
  for (const Stretch& stretch : {Stretch{0, {panels.k / unpacking.block_values(), unpacking.parts}, part},
                                 Stretch{panels.k - rest, {1, rest / part}, part},
                                 Stretch{panels.k - rest % part, {1, 1}, rest % part}}) {
    if (ops::element_count(stretch.extents) * stretch.values > 0)
      stages.push_back(unpack_stretch(panels, unpacking, gather, *axis, stretch));
  }
  return stages;
}

}  // namespace shapejit::graph
