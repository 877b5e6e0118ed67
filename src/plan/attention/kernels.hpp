#pragma once

#include <memory>

#include "plan/attention/heads.hpp"
#include "plan/launch.hpp"

namespace shapejit::plan {

// Adds the kernels to the launch, or those of the context's earlier plan if they would be the same.
std::shared_ptr<const AttentionKernels> describe_attention(const graph::Stage& stage, ir::Program score,
                                                           const Heads& heads, Paneling paneling,
                                                           const Context& context, LaunchBuilder& builder);

}  // namespace shapejit::plan
