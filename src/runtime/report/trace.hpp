#pragma once

#include <shapejit/options.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/report/summary.hpp"

// What the trace option measures.
namespace shapejit::runtime {

// The time that one stage, or a whole call, has taken so far. It lasts as long as the process.
struct Tally;

struct Tallies {
  Tally* call = nullptr;       // null if the call is not timed
  std::vector<Tally*> stages;  // for each one of its schedule
};

// Plans of one call share them. Past a limit on different calls there are none.
Tallies tallies_for(const Signature& signature, const Summary& summary);

// Counts the time from `start` until now. Where `threads` run blocks side by side, each has its share of it.
[[gnu::noinline]] void record_time(Tally& tally, std::int64_t start, int threads = 1);

// Ends the recording, if there is one, and starts one for this file, unless that is empty. At its end, or at
// exit, what nobody has taken is written to the file, and its table to stderr.
void trace_to(const std::string& file);

Timings take_timings();

}  // namespace shapejit::runtime
