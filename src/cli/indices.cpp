#include <shapejit/error.hpp>

#include <functional>
#include <set>

#include "cli/problem.hpp"

namespace shapejit::cli {
namespace {

constexpr std::int64_t kBeyondAnyExtent = std::int64_t{1} << 60;

bool is_accepted(const Problem& problem) {
  try {
    Operands(problem, kCheckedValues).call(problem.function);
  } catch (const IndexError&) {
    return false;
  }
  return true;
}

std::set<std::int64_t, std::greater<>> extents_of(const std::vector<Input>& inputs) {
  std::set<std::int64_t, std::greater<>> extents{1};
  for (const Input& input : inputs) {
    if (const View* view = input.view()) extents.insert(view->shape().begin(), view->shape().end());
    if (const Packed* packed = input.packed()) {
      const Dims shape = packed->shape();
      extents.insert(shape.begin(), shape.end());
    }
  }
  extents.erase(0);
  return extents;
}

}  // namespace

void find_index_ends(Problem& problem) {
  std::vector<std::size_t> integers;
  for (std::size_t i = 0; i < problem.inputs.size(); ++i) {
    const View* const view = problem.inputs[i].view();
    if (view == nullptr || is_floating(view->dtype()) || view->dtype() == DType::kBool) continue;
    integers.push_back(i);
    problem.index_ends[i] = 1;  // so that only the one on trial can be at fault
  }
  for (const std::size_t i : integers) {
    const auto can_end_at = [&](std::int64_t end) {
      problem.index_ends[i] = end;
      return is_accepted(problem);
    };
    if (can_end_at(kBeyondAnyExtent) && can_end_at(0)) {
      problem.index_ends.erase(i);
      continue;
    }
    for (const std::int64_t extent : extents_of(problem.all_inputs())) {
      if (can_end_at(extent)) break;
    }
  }
}

}  // namespace shapejit::cli
