#pragma once

#include <span>
#include <string>
#include <string_view>

namespace shapejit::ops {

// "; did you mean 'gelu'?" for the candidate nearest to a misspelt name, or nothing if none is near.
std::string suggestion(std::string_view name, std::span<const std::string_view> candidates);

}  // namespace shapejit::ops
