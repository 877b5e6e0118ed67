#include "graph/fusion/prologues.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "graph/fusion/lowering.hpp"

namespace shapejit::graph {
namespace {

std::int64_t elements_of(const Stage& stage, const Access& access) {
  std::int64_t elements = 1;
  for (std::size_t axis = 0; axis < stage.extents.size(); ++axis)
    elements *= access.strides[axis] != 0 ? stage.extents[axis] : 1;
  return elements;
}

// The stride with which a stage walks `read` while its one write takes `extent` steps of `stride`. There is
// none if those steps pass from one axis into another, and the read does not follow.
std::optional<std::int64_t> stride_beside(const Stage& stage, const Access& read, std::int64_t stride,
                                          std::int64_t extent) {
  const auto axis_holding = [&](std::int64_t place) {
    for (std::size_t axis = 0; axis < stage.extents.size(); ++axis) {
      const std::int64_t step = stage.writes[0].strides[axis];
      if (step <= place && place < step * stage.extents[axis]) return axis;
    }
    return stage.extents.size();
  };
  const std::vector<std::int64_t>& written = stage.writes[0].strides;
  const std::size_t first = axis_holding(stride);
  if (first == stage.extents.size() || stride % written[first] != 0) return std::nullopt;
  std::int64_t covered = written[first] * stage.extents[first];
  while (covered % (stride * extent) != 0) {
    const std::size_t next = axis_holding(covered);
    if (next == stage.extents.size() ||
        read.strides[next] != read.strides[first] * (covered / written[first]))
      return std::nullopt;
    covered *= stage.extents[next];
  }
  return read.strides[first] * (stride / written[first]);
}

// A read of the stage that computes a factor, as the product would walk it.
std::optional<Access> through_factor(const Stage& source, Access read, const Stage& product, int side) {
  std::vector<std::int64_t> strides = product.reads[side].strides;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    const bool moves = strides[axis] != 0 && product.extents[axis] > 1;
    const std::optional<std::int64_t> stride =
        moves ? stride_beside(source, read, strides[axis], product.extents[axis]) : 0;
    if (!stride) return std::nullopt;
    strides[axis] = *stride;
  }
  read.strides = std::move(strides);
  read.is_pointwise = false;
  return read;
}

void swap_inputs(ir::Program& program, std::size_t a, std::size_t b) {
  std::swap(program.inputs[a], program.inputs[b]);
  for (ir::Instruction& each : program.instructions) {
    if (each.op == ir::Op::kInput && (each.immediate == a || each.immediate == b))
      each.immediate = a + b - each.immediate;
  }
}

bool can_be_prologue(const Stage& source, const Access& factor) {
  if (!std::holds_alternative<Pointwise>(source.body) || source.program.gathers() || source.reads.empty())
    return false;
  const bool writes_just_the_factor = source.writes.size() == 1 && source.writes[0].dtype == factor.dtype;
  return writes_just_the_factor && is_floating(factor.dtype) && factor.windows.empty();
}

std::optional<Stage> with_prologue(Stage product, int side, const Stage& source) {
  std::vector<Access> reads;
  for (const Access& read : source.reads) {
    std::optional<Access> walked = through_factor(source, read, product, side);
    if (!walked) return std::nullopt;
    reads.push_back(std::move(*walked));
  }
  Prologue prologue{source.program, static_cast<int>(product.reads.size()), source.label};
  const auto loaded = [&](const Access& read) {
    return read.is_positions() ? 0 : elements_of(product, read);
  };
  const auto largest = std::ranges::max_element(reads, {}, loaded);
  if (loaded(*largest) != elements_of(product, product.reads[side])) return std::nullopt;
  swap_inputs(prologue.program, 0, largest - reads.begin());
  std::iter_swap(reads.begin(), largest);

  keep_order_of_product(product);
  product.reads[side] = reads.front();
  product.reads.insert(product.reads.end(), reads.begin() + 1, reads.end());
  std::get<Product>(product.body).prologues[side] = std::move(prologue);
  if (!product.quantized_activations()) product.label = join_labels(source.label, product.label);
  return product;
}

}  // namespace

void fuse_prologues(Schedule& schedule, int first_temporary, const PrologueTest& pays) {
  if (schedule.temporaries.empty()) return;
  struct Traffic {
    int accesses = 0;
    Stage* writer = nullptr;
  };
  std::vector<Traffic> traffic(first_temporary + schedule.temporaries.size());
  for (Stage& stage : schedule.stages) {
    stage.for_each_access_to_memory([&](const Access& access) { ++traffic[access.buffer].accesses; });
    for (const Access& write : stage.writes) traffic[write.buffer].writer = &stage;
  }

  std::vector<bool> is_dropped(schedule.temporaries.size());
  for (Stage& stage : schedule.stages) {
    if (!std::holds_alternative<Product>(stage.body)) continue;
    for (const int side : {0, 1}) {
      const Access& factor = stage.reads[side];
      const int temporary = factor.buffer - first_temporary;
      const auto [accesses, source] = traffic[factor.buffer];
      const bool is_only_reader = temporary >= 0 && accesses == 2;  // the write is the other
      if (!is_only_reader || !can_be_prologue(*source, factor)) continue;
      if (std::any_of(source, &stage, std::mem_fn(&Stage::is_update))) continue;
      const std::int64_t elements = ops::element_count(schedule.temporaries[temporary].shape);
      if (elements_of(stage, factor) != elements || ops::element_count(source->extents) != elements) continue;
      std::optional<Stage> fused = with_prologue(stage, side, *source);
      if (!fused || !pays(*fused)) continue;
      stage = std::move(*fused);
      source->writes.clear();
      is_dropped[temporary] = true;
    }
  }
  drop_temporaries(schedule, first_temporary, is_dropped);
}

}  // namespace shapejit::graph
