#include "runtime/report/trace.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <system_error>
#include <utility>

#include "ir/formatting.hpp"
#include "ir/lasting.hpp"
#include "runtime/clock.hpp"
#include "runtime/locks.hpp"
#include "runtime/options.hpp"
#include "runtime/report/log.hpp"
#include "runtime/report/table.hpp"

namespace shapejit::runtime {

struct Tally {
  std::string name;  // in the trace
  StageSummary work;
  double nanoseconds = 0;
  std::int64_t runs = 0;
};

namespace {

constexpr std::size_t kMostTimedCalls = 10'000;
// About 40 MB of JSON. Later events count only in the table.
constexpr std::size_t kMostEvents = 200'000;
constexpr std::size_t kMostTabledCalls = 50;

const pid_t kLoadingProcess = getpid();  // 0 until the library's own statics are initialized
// Spares a Kernel that outlives the option the lock.
constinit std::atomic<bool> is_recording{false};

struct TimedCall {
  Tally whole;
  std::vector<Tally> stages;
};

struct Event {
  const Tally* tally;
  pid_t thread;
  std::int64_t start;
  std::int64_t nanoseconds;
};

// Guarded by locks().trace.
struct Recording {
  std::map<std::string, TimedCall> calls;  // by their command lines and targets
  std::vector<Event> events;
  std::string file;              // as the option names it; empty while nothing is recorded
  std::filesystem::path folder;  // the working one at that time
  bool has_left_out = false;

  void forget() {
    for (auto& [key, call] : calls) {
      call.whole.nanoseconds = 0;
      call.whole.runs = 0;
      for (Tally& stage : call.stages) stage.nanoseconds = 0;
    }
    events = {};
    has_left_out = false;
  }
};

Recording& recording() {
  return lasting([] { return Recording(); });
}

constinit thread_local pid_t thread_id = 0;  // kept, since asking the system takes longer than a short stage

// What a forked child has inherited is its parent's to report.
void start_afresh_in_child() {
  recording().forget();
  thread_id = 0;
}

TableRow timed_row(std::string number, const Tally& tally, const Tally& whole) {
  const double nanoseconds = std::max(1.0, tally.nanoseconds / static_cast<double>(whole.runs));
  return {std::move(number),
          tally.work.operators,
          quantity_text(nanoseconds / 1e9, "s"),
          fmt::format("{:.0f}%", 100 * tally.nanoseconds / std::max(1.0, whole.nanoseconds)),
          fmt::format("{:.1f}", tally.work.operations / nanoseconds),
          fmt::format("{:.1f}", tally.work.bytes / nanoseconds),
          tally.work.strategy};
}

std::string table_of(const Recording& recorded) {
  std::vector<const TimedCall*> calls;
  for (const auto& [key, call] : recorded.calls) {
    if (call.whole.runs > 0) calls.push_back(&call);
  }
  std::ranges::sort(calls, std::greater(), [](const TimedCall* call) { return call->whole.nanoseconds; });
  std::string text;
  for (const TimedCall* call : std::span(calls).first(std::min(calls.size(), kMostTabledCalls))) {
    // Only what its stages took, without the cost of measuring them.
    Tally whole = call->whole;
    whole.nanoseconds = 0;
    for (const Tally& stage : call->stages) whole.nanoseconds += stage.nanoseconds;
    std::vector<TableRow> rows{{"stage", "operators", "time", "share", "GFLOP/s", "GB/s", "strategy"}};
    for (const Tally& stage : call->stages)
      rows.push_back(timed_row(fmt::to_string(rows.size()), stage, whole));
    if (call->stages.size() != 1) rows.push_back(timed_row("all", whole, whole));
    text += fmt::format("{}{}\nthe mean of {} run{}, which took {} in all\n{}", text.empty() ? "" : "\n",
                        whole.name, whole.runs, whole.runs == 1 ? "" : "s",
                        quantity_text(whole.nanoseconds / 1e9, "s"), table_text("><>>>><", rows));
  }
  if (calls.size() > kMostTabledCalls)
    text += fmt::format("\n{} other calls took less time\n", calls.size() - kMostTabledCalls);
  if (recorded.has_left_out) {
    text +=
        fmt::format("\nOnly {} different calls are timed, and the trace holds only the first {} events.\n",
                    kMostTimedCalls, kMostEvents);
  }
  return text;
}

// The text form has no control characters or backslashes, but it has strings.
std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) quoted += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return quoted + '"';
}

// In Chrome's Trace Event Format, whose times are microseconds.
std::string trace_of(const Recording& recorded) {
  const pid_t process = getpid();
  std::string text = R"({"displayTimeUnit":"ns","traceEvents":[)";
  for (const char* separator = "\n"; const auto& [tally, thread, start, nanoseconds] : recorded.events) {
    fmt::format_to(std::back_inserter(text),
                   R"({}{{"name":{},"ph":"X","pid":{},"tid":{},"ts":{}.{:03},"dur":{}.{:03})",
                   std::exchange(separator, ",\n"), json_string(tally->name), process, thread, start / 1000,
                   start % 1000, nanoseconds / 1000, nanoseconds % 1000);
    text += fmt::format(R"(,"args":{{"strategy":{},"flop in a call":{:.0f},"bytes in a call":{:.0f}}}}})",
                        json_string(tally->work.strategy), tally->work.operations, tally->work.bytes);
  }
  return text + "\n]}\n";
}

Timings take_from(Recording& recorded) {
  Timings timings{table_of(recorded), trace_of(recorded)};
  recorded.forget();
  return timings;
}

void write_out(Recording& recorded) {
  const auto [table, trace] = take_from(recorded);
  if (table.empty()) return;
  std::fputs(table.c_str(), stderr);
  std::string file = recorded.folder / recorded.file;
  if (kLoadingProcess != 0 && getpid() != kLoadingProcess) file += fmt::format(".{}", getpid());
  if ((std::ofstream(file) << trace).flush()) {
    log_line(fmt::format("wrote the trace to '{}'", file));
  } else {
    log_line(fmt::format("SHAPEJIT_TRACE: cannot write to '{}': {}", file,
                         std::generic_category().message(errno)));
  }
}

void end_trace_at_exit() {
  try {
    trace_to("");
  } catch (const std::bad_alloc&) {
    std::fputs("shapejit: SHAPEJIT_TRACE: out of memory\n", stderr);
  }
}

}  // namespace

Tallies tallies_for(const Signature& signature, const Summary& summary) {
  const std::string key = command_line(signature).append(isa_name(signature.machine.target.isa));
  const std::lock_guard lock(locks().trace);
  auto& calls = recording().calls;
  if (!calls.contains(key) && calls.size() == kMostTimedCalls) {
    recording().has_left_out = true;
    return {};
  }
  TimedCall made{.whole = {.name = signature.title()}};
  for (const StageSummary& stage : summary.stages) {
    made.stages.push_back({fmt::format("stage {}: {}", made.stages.size() + 1, stage.operators), stage});
    made.whole.work.operations += stage.operations;
    made.whole.work.bytes += stage.bytes;
  }
  TimedCall& call = calls.try_emplace(key, std::move(made)).first->second;
  if (call.stages.size() != summary.stages.size()) return {};
  Tallies tallies{&call.whole};
  for (const std::size_t place : summary.places) tallies.stages.push_back(&call.stages[place]);
  return tallies;
}

void record_time(Tally& tally, std::int64_t start, int threads) {
  if (!is_recording.load(std::memory_order_relaxed)) return;
  const std::int64_t nanoseconds = now_nanoseconds() - start;
  const std::lock_guard lock(locks().trace);
  Recording& recorded = recording();
  if (thread_id == 0) thread_id = gettid();
  tally.nanoseconds += static_cast<double>(nanoseconds) / threads;
  ++tally.runs;
  recorded.has_left_out |= recorded.events.size() == kMostEvents;
  if (recorded.events.size() < kMostEvents)
    recorded.events.push_back({&tally, thread_id, start, nanoseconds});
}

void trace_to(const std::string& file) {
  const std::lock_guard lock(locks().trace);
  Recording& recorded = recording();
  if (file == recorded.file) return;
  write_out(recorded);
  recorded.file = file;
  std::error_code is_gone;  // the path then stays relative
  recorded.folder = std::filesystem::current_path(is_gone);
  is_recording = !file.empty();
  static constinit bool has_handlers = false;
  if (std::exchange(has_handlers, true)) return;
  std::atexit(end_trace_at_exit);
  pthread_atfork(nullptr, nullptr, start_afresh_in_child);
}

Timings take_timings() {
  const std::lock_guard lock(locks().trace);
  return take_from(recording());
}

}  // namespace shapejit::runtime
