#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "code/profiler.hpp"
#include "plan/core.hpp"

namespace shapejit::runtime {

// What only tests can change.
struct Overrides {
  std::optional<plan::Machine> machine;  // in place of the host's; max_isa still caps it
  int threads = 0;                       // if set, every job that asks for threads gets this many
  bool collide_hashes = false;           // every key of every table hashes to 0
  bool interpret = false;                // as if executable memory were denied
  std::uint64_t changing_amounts = 0;    // if set, amount i of every new plan changes if bit i % 64 is
};

struct Options {
  std::string dump;
  int verbose = 0;
  x86::Isa max_isa = x86::Isa::kAvx512;
  int num_threads = 0;
  std::int64_t cache_mb = 256;  // tens of thousands of small kernels with their plans
  code::ProfileFormat profile = code::ProfileFormat::kNone;
  std::string trace;
  Overrides overrides;
};

// "avx512", "avx2" or "none", ending in a null character.
std::string_view isa_name(x86::Isa isa);

// The options in force. The environment is read on first use. Each thread keeps a copy, which the reference
// is to, so it takes a lock only after a change.
const Options& options();

// The option num_threads, for a caller that may not allocate or lock. The options have been read before.
int thread_option();

// Names and values are as in <shapejit/options.hpp>. A bad one throws Error.
void set_option(std::string_view name, std::string_view value);
std::string get_option(std::string_view name);

// Each variable's name, with the value in force.
std::vector<std::pair<std::string, std::string>> list_options();

// The defaults, changed by each SHAPEJIT_ variable. A bad value gets a warning and is ignored.
Options read_environment();

void set_overrides(const Overrides& overrides);

// Every table ands its hashes with this, so that a test can make them all collide.
inline std::uint64_t hash_mask() { return options().overrides.collide_hashes ? 0 : ~std::uint64_t{0}; }

}  // namespace shapejit::runtime
