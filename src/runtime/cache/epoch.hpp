#pragma once

#include <atomic>
#include <cstdint>

namespace shapejit::runtime {

// Advances when an option changes or plans leave the shared cache. Each thread compares it on every call,
// and forgets its own table when it has moved: that one load is all the synchronization of a hit.
alignas(64) inline constinit std::atomic<std::uint64_t> epoch{1};

}  // namespace shapejit::runtime
