#include "kernels/nest.hpp"

namespace shapejit::kernels {

int Nest::add(const Operand& operand) {
  const x86::Gpr gpr = code_.argument(operand.slot);
  code_.advance(gpr, operand.offset);
  pointers_.push_back({&operand, gpr});
  return static_cast<int>(pointers_.size()) - 1;
}

void Nest::advance(int dim, std::int64_t indices) {
  for (const Pointer& pointer : pointers_) {
    const std::int64_t stride = pointer.operand->strides[dim];
    if (slot_of_stride(stride) < 0) {
      code_.advance(pointer.gpr, indices * stride);
    } else {
      code_.add(pointer.gpr, code_.argument(slot_of_stride(stride)));
    }
  }
}

void Nest::walk_runs(int dim, std::initializer_list<Run> runs, const Body& body) {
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

void Nest::walk(int dim, std::int64_t extent, std::initializer_list<int> steps, const Body& body,
                int remainder) {
  if (extent < 0) return walk_count(dim, extent == kCount ? 0 : 1, steps, body, remainder);
  const int step = *steps.begin();
  walk_runs(dim, {{extent / step, step}, {1, extent % step}}, body);
}

void Nest::walk_count(int dim, int which, std::initializer_list<int> steps, const Body& body, int remainder) {
  const auto made = [&](x86::Gpr& gpr, int source) {
    return gpr.id < 0 ? gpr = code_.argument(source) : gpr;
  };
  x86::Gpr counter = made(counts_[which], which == 0 ? x86::GprInfo::kCount : x86::GprInfo::kSecondCount);
  // Nothing follows the outermost walk, so it need not put anything back.
  const bool nested = depth_++ > 0;
  const auto for_each_moving = [&](const auto& action) {
    for (Pointer& pointer : pointers_) {
      if (nested && pointer.operand->strides[dim] != 0)
        action(pointer.gpr, made(pointer.saved[which], x86::GprInfo::kLocal));
    }
  };
  if (nested) {
    code_.assign(made(counters_[which], x86::GprInfo::kLocal), counter);
    counter = counters_[which];
  }
  for_each_moving([&](x86::Gpr pointer, x86::Gpr saved) { code_.assign(saved, pointer); });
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
  for_each_moving([&](x86::Gpr pointer, x86::Gpr saved) { code_.assign(pointer, saved); });
  --depth_;
}

}  // namespace shapejit::kernels
