#pragma once

#include <cstddef>

namespace shapejit::runtime {

// How many of `wanted` further threads, with stacks of this size, the system would start now.
int room_for_threads(int wanted, std::size_t stack_bytes);

}  // namespace shapejit::runtime
