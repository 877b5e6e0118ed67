#pragma once

#include <span>
#include <string>
#include <string_view>

namespace shapejit::ops {

// Whether two names differ only in letter case and in what stands between their words: LeakyReLU, leaky-relu.
bool same_but_for_style(std::string_view a, std::string_view b);

// "; did you mean 'gelu'?" for the candidate that means the same as `name`, or of which `name` is a plain
// misspelling. Otherwise nothing, since a name that merely looks alike computes something else.
std::string suggestion(std::string_view name, std::span<const std::string_view> candidates);

}  // namespace shapejit::ops
