#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

#include "harness/program.hpp"
#include "programs/seed_loops.hpp"

namespace shapejit::bench {

std::string describe_library() { return SHAPEJIT_BENCH_COMPILER " -O3 -march=native"; }

Methods prepare(const Job& job, Arena& arena) {
  if (job.at(0) != "seed") return {};
  const SeedCase seed = make_seed_case(job.at(1), arena);
  // The values are judged in shapejit's program, where they must equal the library's bit for bit.
  const auto verify = [seed] {
    if (std::any_of(seed.out, seed.out + seed.out_count, [](float x) { return std::isnan(x); })) {
      throw std::runtime_error("the loop left an element unwritten");
    }
  };
  return {make_method("loop", [seed] { seed.loop(seed.a, seed.b, seed.out); }, verify)};
}

}  // namespace shapejit::bench
