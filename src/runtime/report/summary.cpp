#include "runtime/report/summary.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ir/formatting.hpp"
#include "plan/stages.hpp"
#include "runtime/report/table.hpp"
#include "runtime/safety/footprint.hpp"

namespace shapejit::runtime {
namespace {

double product_of(std::span<const std::int64_t> extents) {
  double product = 1;
  for (const std::int64_t extent : extents) product *= static_cast<double>(extent);
  return product;
}

// A bit for each axis of a stage.
using Axes = std::uint64_t;

Axes first_axes(std::size_t count) { return (Axes{1} << count) - 1; }

Axes axes_of(const graph::Access& access) {
  Axes axes = 0;
  for (std::size_t axis = 0; axis < access.strides.size(); ++axis)
    axes |= Axes{access.strides[axis] != 0} << axis;
  return axes;
}

double points_along(const graph::Stage& stage, Axes axes) {
  double points = 1;
  for (std::size_t axis = 0; axis < stage.extents.size(); ++axis)
    points *= ((axes >> axis) & 1U) != 0 ? static_cast<double>(stage.extents[axis]) : 1;
  return points;
}

// An instruction counts once for each different value that it has. `axes_of_input` says along which axes each
// of the program's inputs moves.
double operations_in(const graph::Stage& stage, const ir::Program& program, const auto& axes_of_input) {
  using enum ir::Op;
  std::vector<Axes> moves;
  double total = 0;
  for (const ir::Instruction& each : program.instructions) {
    Axes axes = each.op == kInput ? axes_of_input(each.immediate) : 0;
    for (const ir::ValueId arg : each.args) axes |= arg != ir::kNoValue ? moves[arg] : 0;
    moves.push_back(axes);
    if (each.op == kInput || each.op == kConstant || each.op == kBitcast) continue;
    total += points_along(stage, axes) * (each.op == kFma || each.op == kFms || each.op == kFnma ? 2 : 1);
  }
  return total;
}

double operations_of(const graph::Stage& stage, graph::Pointwise /*body*/) {
  return operations_in(stage, stage.program, [&](std::size_t input) { return axes_of(stage.reads[input]); });
}

double operations_of(const graph::Stage& stage, graph::Scatter body) {
  return operations_of(stage, graph::Pointwise()) + (body.adds ? product_of(stage.extents) : 0);
}

double operations_of(const graph::Stage& stage, const graph::Reduction& body) {
  const auto axes_of_input = [&](std::size_t input) {
    return input < stage.reads.size() ? axes_of(stage.reads[input]) : ~Axes{body.axes.to_ullong()};
  };
  return operations_in(stage, stage.program, axes_of_input) +
         product_of(stage.extents) * static_cast<double>(body.folds.size());
}

double operations_of(const graph::Stage& stage, const graph::Product& body) {
  double total =
      2 * product_of(stage.extents) + operations_in(stage, stage.program, [&](std::size_t input) {
        return input == 0 ? first_axes(stage.result_extents().size()) : axes_of(stage.reads[input + 1]);
      });
  for (const std::size_t factor : {0, 1}) {
    const std::optional<graph::Prologue>& prologue = body.prologues[factor];
    if (!prologue) continue;
    total += operations_in(stage, prologue->program, [&](std::size_t input) {
      return axes_of(stage.reads[input == 0 ? factor : prologue->first_read + input - 1]);
    });
  }
  return total;
}

double operations_of(const graph::Stage& stage, const graph::Pooling& /*body*/) {
  return product_of(stage.extents) + operations_in(stage, stage.program, [&](std::size_t input) {
           return input == 0 ? first_axes(stage.result_extents().size()) : axes_of(stage.reads[input]);
         });
}

// Its two products, less the keys that a causal query does not see.
double operations_of(const graph::Stage& stage, const graph::Attention& body) {
  const std::size_t keys_axis = stage.extents.size() - 2;
  const auto keys = static_cast<double>(stage.extents[keys_axis]);
  double seen = keys;
  if (body.causal_axis >= 0) {
    const auto queries = static_cast<double>(stage.extents[body.causal_axis]);
    const double rising = std::min(queries, keys);
    seen = (rising * (rising + 1) / 2 + (queries - rising) * keys) / queries;
  }
  const double results = product_of(stage.result_extents());
  const double rows = results / static_cast<double>(stage.extents[keys_axis - 1]);
  return 2 * seen * (rows * static_cast<double>(stage.extents.back()) + results);
}

// Shifted slices of one buffer overlap, so together they count as no more than that buffer. Indices are taken
// not to repeat.
double bytes_of(const graph::Stage& stage, const std::vector<graph::Access>& accesses,
                std::span<const ops::Layout> buffers) {
  std::map<int, double> elements;
  for (const graph::Access& access : accesses) {
    if (access.is_positions()) continue;
    elements[access.buffer] +=
        access.is_displaced() ? product_of(stage.result_extents()) : points_along(stage, axes_of(access));
  }
  double bytes = 0;
  for (const auto& [buffer, count] : elements) {
    const formats::Format format = std::ranges::find(accesses, buffer, &graph::Access::buffer)->format;
    const double each = format.is_quantized()
                            ? static_cast<double>(format.quantization->bytes) / format.depth()
                            : size_of(buffers[buffer].dtype);
    bytes += std::min(count, product_of(buffers[buffer].shape)) * each;
  }
  return bytes;
}

// "reads t0; writes t1 (16.4 kB a block)"
std::string temporaries_of(const graph::Schedule& schedule, const graph::Stage& stage, int first_temporary) {
  const auto names = [&](const std::vector<graph::Access>& accesses, bool with_sizes) {
    std::set<int> buffers;
    for (const graph::Access& access : accesses) buffers.insert(access.buffer);
    std::vector<std::string> list;
    for (auto buffer = buffers.lower_bound(first_temporary); buffer != buffers.end(); ++buffer) {
      const int number = *buffer - first_temporary;
      const auto bytes = static_cast<double>(span_of(schedule.temporaries[number]).size());
      list.push_back(fmt::format("t{}", number));
      if (!with_sizes) continue;
      list.back() +=
          fmt::format(" ({}{})", quantity_text(bytes, "B"), schedule.is_local(*buffer) ? " a block" : "");
    }
    return fmt::to_string(fmt::join(list, ", "));
  };
  std::vector<std::string> parts;
  if (const std::string read = names(stage.reads, false); !read.empty()) parts.push_back("reads " + read);
  if (const std::string written = names(stage.writes, true); !written.empty())
    parts.push_back("writes " + written);
  return parts.empty() ? "none" : fmt::to_string(fmt::join(parts, "; "));
}

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return word + "'";
}

// A plan depends on a run-time scalar's kind, and on whether a scale is zero.
std::string input_word(const Signature& signature, int input) {
  const ops::Layout& layout = signature.operands[input];
  if (signature.definition->graph().inputs()[input].is_scalar) {
    const bool is_zero = std::ranges::count(signature.zero_scales, input) != 0;
    if (layout.dtype == DType::kBool) return is_zero ? "false" : "true";
    if (layout.dtype == DType::kU64 && !is_zero) return fmt::to_string(UINT64_MAX);
    return fmt::format("{}{}", is_zero ? 0 : 1, is_floating(layout.dtype) ? ".0" : "");
  }
  return shell_word(signature.spelling_of(input));
}

}  // namespace

Summary summarize(const Signature& signature, const graph::Schedule& schedule,
                  const plan::DistinctStages& distinct, bool is_bounded) {
  std::vector<ops::Layout> buffers = signature.operands;
  buffers.insert(buffers.end(), schedule.temporaries.begin(), schedule.temporaries.end());
  Summary summary;
  for (std::size_t i = 0; i < schedule.stages.size(); ++i) {
    const graph::Stage& stage = schedule.stages[i];
    const plan::StagePlan& planned = summary.plans.emplace_back(
        plan::plan_stage(stage, distinct.loops[distinct.instances[i].distinct],
                         {.machine = signature.machine, .is_bounded = is_bounded, .explains = true}));
    const auto run = std::ranges::find_if(
        schedule.runs, [&](const auto& each) { return each.first <= i && i < each.end(); });
    const bool is_block = run != schedule.runs.end();
    const bool is_rest = is_block && i >= run->first + run->stages;
    summary.places.push_back(is_rest ? summary.places[i - run->stages] : summary.stages.size());
    if (!is_rest) {
      summary.stages.push_back(
          {.operators = stage.label,
           .strategy = planned.strategy + (is_block ? ", block by block" : ""),
           .temporaries = temporaries_of(schedule, stage, static_cast<int>(signature.operands.size()))});
    }
    const std::int64_t times = is_block && !is_rest ? run->extent / run->block : 1;
    StageSummary& total = summary.stages[summary.places.back()];
    total.operations += static_cast<double>(times) *
                        std::visit([&](const auto& body) { return operations_of(stage, body); }, stage.body);
    total.bytes += static_cast<double>(times) *
                   (bytes_of(stage, stage.reads, buffers) + bytes_of(stage, stage.writes, buffers));
  }
  return summary;
}

std::string command_line(const Signature& signature) {
  std::string line = shell_word(signature.definition->text());
  for (int i = 0; i < std::ssize(signature.inputs()); ++i) line += " " + input_word(signature, i);
  for (const ops::Layout& output : signature.outputs()) line += " --out " + shell_word(layout_text(output));
  const ops::Dialect dialect = signature.definition->graph().dialect();
  if (dialect.is_numpy()) return line + " --promote numpy";
  return dialect.default_float == DType::kF32 ? line
                                              : fmt::format("{} --promote {}", line, dialect.default_float);
}

}  // namespace shapejit::runtime
