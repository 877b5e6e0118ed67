#include <shapejit/kernel_range.hpp>

#include <algorithm>
#include <array>

#include "api/internal.hpp"

namespace shapejit {

struct KernelRange::Members {
  runtime::SizeGrid grid;
  std::vector<Kernel> kernels;  // for each point
};

KernelRange KernelAccess::make_range(const runtime::SizeGrid& grid,
                                     std::span<const std::shared_ptr<const runtime::Plan>> plans,
                                     const Function& function) {
  const auto members = std::make_shared<KernelRange::Members>(KernelRange::Members{grid, {}});
  for (const auto& plan : plans) members->kernels.push_back(make(plan, function));
  KernelRange range;
  range.members_ = members;
  return range;
}

const KernelRange::Members& KernelRange::members() const {
  if (!defined()) throw Error("this KernelRange has not been assigned");
  return *members_;
}

const Kernel& KernelRange::at(Integer size) const {
  return members().kernels[members().grid.point_of(std::array<std::int64_t, 1>{size})];
}

const Kernel& KernelRange::at(Integer first_size, Integer second_size) const {
  return members().kernels[members().grid.point_of(std::array<std::int64_t, 2>{first_size, second_size})];
}

std::size_t KernelRange::workspace_bytes(Integer threads) const {
  std::size_t most = 0;
  for (const Kernel& kernel : members().kernels) most = std::max(most, kernel.workspace_bytes(threads));
  return most;
}

}  // namespace shapejit
