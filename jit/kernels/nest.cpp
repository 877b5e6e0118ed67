#include "kernels/nest.hpp"

#include <algorithm>

#include "ir/positions.hpp"

namespace shapejit::kernels {

int Nest::add(const Operand& operand) {
  const bool has_slot = operand.slot != Operand::kOrigin;
  const x86::Gpr gpr = has_slot ? code_.argument(operand.slot) : code_.number(ir::kPositionsOrigin);
  code_.advance(gpr, operand.offset);
  pointers_.push_back({&operand, gpr});
  return static_cast<int>(pointers_.size()) - 1;
}

int Nest::add_beside(int other, const Operand& operand) {
  const Pointer& first = pointers_[other];
  pointers_.push_back({&operand, first.gpr,
                       first.distance.value_or(0) + (operand.offset - first.operand->offset).constant()});
  return static_cast<int>(pointers_.size()) - 1;
}

x86::Address Nest::at(int index, const Size& bytes) const {
  x86::Address address = code_.at(pointer(index), bytes) + pointers_[index].distance.value_or(0);
  address.is_position = operand(index).is_positions;
  return address;
}

void Nest::advance(int dim, std::int64_t indices) {
  for (const Pointer& pointer : pointers_) {
    if (!pointer.distance) code_.advance(pointer.gpr, indices * pointer.operand->strides[dim]);
  }
}

void Nest::walk_runs(int dim, std::span<const Run> runs, const Body& body) {
  std::int64_t walked = 0;
  ++depth_;
  for (const Run& run : runs) {
    if (run.size == 0) continue;
    code_.repeat(run.count, [&] {
      body(static_cast<int>(run.size));
      advance(dim, run.size);
    });
    walked += run.count * run.size;
  }
  --depth_;
  advance(dim, -walked);
}

void Nest::walk(int dim, const Size& extent, std::span<const int> steps, const Body& body, int remainder) {
  if (!extent.is_known()) return walk_count(dim, extent, steps, body, remainder);
  const int step = steps.front();
  if (extent.constant() > 0 && extent.constant() <= step && depth_ > 0)
    return body(static_cast<int>(extent.constant()));
  walk_runs(dim, {{extent.constant() / step, step}, {1, extent.constant() % step}}, body);
}

void Nest::walk_count(int dim, const Size& count, std::span<const int> steps, const Body& body,
                      int remainder) {
  // Nothing follows the outermost walk, so it need not put anything back.
  if (depth_ == 0) return count_down(dim, code_.counter(count), steps, body, remainder);

  const std::size_t level = open_counts_++;
  const auto at_level = [&](std::vector<x86::Gpr>& gprs) {
    gprs.resize(std::max(gprs.size(), level + 1));
    return gprs[level].id < 0 ? gprs[level] = code_.local() : gprs[level];
  };
  const auto for_each_moving = [&](const auto& action) {
    for (Pointer& pointer : pointers_) {
      if (!pointer.distance && pointer.operand->strides[dim] != 0)
        action(pointer.gpr, at_level(pointer.saved));
    }
  };
  code_.assign(at_level(counters_), code_.value_of(count));
  for_each_moving([&](x86::Gpr pointer, x86::Gpr saved) { code_.assign(saved, pointer); });
  count_down(dim, counters_[level], steps, body, remainder);
  for_each_moving([&](x86::Gpr pointer, x86::Gpr saved) { code_.assign(pointer, saved); });
  --open_counts_;
}

void Nest::walk_unrolled(int dim, int extent, int step, const Body& body) {
  if (extent <= step) return body(extent);
  walk_runs(dim, {{1, step}, {1, extent - step}}, [&](int size) { walk_unrolled(dim, size, step, body); });
}

void Nest::walk_remaining(int dim, std::span<const int> steps, const Body& body, int remainder) {
  count_down(dim, remaining_, steps, body, remainder);
}

void Nest::count_down(int dim, x86::Gpr counter, std::span<const int> steps, const Body& body,
                      int remainder) {
  ++depth_;
  int previous = 0;
  for (const int step : steps) {
    if (previous != 0 && step >= previous) continue;
    previous = step;
    code_.while_at_least(counter, step, [&] {
      body(step);
      advance(dim, step);
    });
  }
  remaining_ = counter;
  if (remainder > 0) code_.if_positive(counter, [&] { body(remainder); });
  --depth_;
}

}  // namespace shapejit::kernels
