#include "ir/interpreter.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "ir/builder.hpp"
#include "ir/positions.hpp"
#include "ir/scan.hpp"

namespace shapejit::ir {
namespace {

Lane lane_of_position(DType dtype, const void* address) {
  const std::int64_t position = position_at(dtype, address);
  return dtype == DType::kI64 ? static_cast<Lane>(position) : static_cast<std::uint32_t>(position);
}

void run_scan(const Instruction& scan, Type source, Lane& carry, std::span<const Lane> terms, Lane* results) {
  for (Lane term : terms) {
    if (source != scan.type) evaluate({Op::kConvert, scan.type}, source, {&term}, &term, 1);
    evaluate({fold_of_scan(scan.op), scan.type}, scan.type, {&carry, &term}, results, 1);
    carry = *results++;
  }
}

}  // namespace

Interpreter::Interpreter(Program program)
    : program_(std::move(program)), lane_count_(program_.instructions.size() * kBatch) {
  std::size_t rare_lanes = 0;
  for (const Instruction& instruction : program_.instructions) {
    if (instruction.op != Op::kRare) continue;
    rare_paths_.emplace_back(build_rare_path(instruction.rare_path(), instruction.type, program_.features));
    rare_lanes = std::max(rare_lanes, rare_paths_.back().lane_count());
  }
  lane_count_ += rare_lanes;
}

void Interpreter::run(std::span<const Stream> inputs, std::span<const Stream> outputs, std::int64_t count,
                      std::span<Lane> carries) {
  lanes_.resize(lane_count_);
  run_in(lanes_.data(), inputs, outputs, count, carries);
}

void Interpreter::run_in(Lane* lanes, std::span<const Stream> inputs, std::span<const Stream> outputs,
                         std::int64_t count, std::span<Lane> carries) const {
  const auto lanes_of = [lanes](ValueId id) { return id == kNoValue ? nullptr : lanes + id * kBatch; };
  for (std::int64_t first = 0; first < count; first += kBatch) {
    const std::size_t batch = std::min<std::size_t>(kBatch, count - first);
    const auto address = [&](const Stream& stream, std::size_t lane) {
      return static_cast<char*>(stream.data) +
             (first + static_cast<std::int64_t>(lane)) * stream.stride_bytes;
    };
    auto rare_path = rare_paths_.begin();
    auto carry = carries.begin();
    for (ValueId id = 0; id < std::ssize(program_.instructions); ++id) {
      const Instruction& instruction = program_.instructions[id];
      const auto& args = instruction.args;
      if (instruction.op == Op::kInput) {
        const std::size_t input = instruction.immediate;
        const auto load = inputs[input].is_positions ? lane_of_position : load_lane;
        for (std::size_t i = 0; i < batch; ++i)
          lanes_of(id)[i] = load(program_.inputs[input], address(inputs[input], i));
      } else if (instruction.is_displaced()) {
        const std::size_t input = program_.instructions[args[0]].immediate;
        const DType dtype = program_.inputs[input];
        for (std::size_t i = 0; i < batch; ++i) {
          const std::int64_t displacement =
              integer_in(lanes_of(args[1])[i], program_.instructions[args[1]].type);
          lanes_of(id)[i] = load_lane(dtype, address(inputs[input], i) + displacement * size_of(dtype));
        }
      } else if (instruction.op == Op::kRare) {
        run_rare(lanes, id, *rare_path++, batch);
      } else if (is_scan(instruction.op)) {
        run_scan(instruction, program_.instructions[args[0]].type, *carry++, {lanes_of(args[0]), batch},
                 lanes_of(id));
      } else {
        const Type source = args[0] == kNoValue ? instruction.type : program_.instructions[args[0]].type;
        evaluate(instruction, source, {lanes_of(args[0]), lanes_of(args[1]), lanes_of(args[2])}, lanes_of(id),
                 batch);
      }
    }
    for (std::size_t n = 0; n < outputs.size(); ++n) {
      const Output& output = program_.outputs[n];
      for (std::size_t i = 0; i < batch; ++i)
        store_lane(output.dtype, address(outputs[n], i), lanes_of(output.value)[i]);
    }
  }
}

void Interpreter::run_rare(Lane* lanes, ValueId id, const Interpreter& path, std::size_t count) const {
  const auto lanes_of = [lanes](std::size_t value) { return lanes + value * kBatch; };
  const auto [mask, usual, x, y] = program_.instructions[id].args;
  std::array<Lane, kBatch> slow{};
  if (std::any_of(lanes_of(mask), lanes_of(mask) + count, [](Lane lane) { return lane != 0; })) {
    const std::array inputs{Stream{lanes_of(x), sizeof(Lane)}, Stream{lanes_of(y), sizeof(Lane)}};
    const std::array outputs{Stream{slow.data(), sizeof(Lane)}};
    path.run_in(lanes_of(program_.instructions.size()), inputs, outputs, static_cast<std::int64_t>(count));
  }
  evaluate({.op = Op::kSelect}, Type::kMask, {lanes_of(mask), slow.data(), lanes_of(usual)}, lanes_of(id),
           count);
}

}  // namespace shapejit::ir
