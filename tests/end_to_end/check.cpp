#include "end_to_end/check.hpp"

#include <shapejit/function.hpp>
#include <shapejit/options.hpp>
#include <shapejit/statistics.hpp>

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <string>
#include <utility>

#include "calls/placed.hpp"
#include "ir/hash.hpp"

namespace shapejit::test {
namespace {

using Edge = GuardedMemory::Edge;

// Prints its text if the process faults during its life.
class CrashNote {
 public:
  explicit CrashNote(const std::string& text) {
    text_ = "crashed " + text;
    handle_with(&print);
  }
  ~CrashNote() { handle_with(SIG_DFL); }
  CrashNote(const CrashNote&) = delete;
  CrashNote& operator=(const CrashNote&) = delete;

 private:
  static void handle_with(void (*handler)(int)) {
    for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) std::signal(signal, handler);
  }

  static void print(int signal) {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text_.data(), text_.size());
    handle_with(SIG_DFL);
    std::raise(signal);
  }

  static inline std::string text_;
};

// A Kernel allows an output only the very elements of an input. One of a single stage does not even allow
// that where a call would copy the input.
bool kernel_can_run(const Case& c, bool call_has_copied) {
  for (const auto& [term, stored, layout, over] : c.results()) {
    if (!over) continue;
    const Case::Term& input = c.term(*over);
    if (input.scalar || input.layout != layout || input.array.dtype != stored.dtype ||
        input.array.shape != stored.shape)
      return false;
  }
  return !call_has_copied || explanation_of(c).find("stage 1 of 1") == std::string::npos;
}

// One step of the case as a function of its own, called on `values`. Literals stay literals.
Tensor run_step(const Case& c, Case::Id step, const std::map<Case::Id, View>& values) {
  std::string parameters;
  std::vector<Input> inputs;
  for (const Case::Id id : std::set(c.term(step).arguments.begin(), c.term(step).arguments.end())) {
    const Case::Term& term = c.term(id);
    if (term.scalar && std::ranges::find(c.inputs(), id) == c.inputs().end()) continue;
    parameters += (inputs.empty() ? "" : ", ") + c.parameter(id);
    inputs.push_back(term.scalar ? Input(*term.scalar) : Input(values.at(id)));
  }
  return Function::parse("(" + parameters + ") -> " + c.expression(step)).call(inputs).front();
}

}  // namespace

testing::AssertionResult matches(const Array& actual, const Array& expected) {
  const std::string wrong = differences(actual, expected);
  return wrong.empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << wrong;
}

testing::AssertionResult passes(const Case& c, const std::vector<Setting>& settings) {
  const std::string description = c.description();
  const PlacedCase at_end(c, Edge::kEnd);
  const PlacedCase at_start(c, Edge::kStart);
  for (const Setting& setting : settings) {
    const ScopedSetting scope(setting);
    const auto passes_by = [&](Route route, const PlacedCase& placed) {
      const std::string where =
          "on " + setting.name + (route == Route::kCall ? ", by call: " : ", by Kernel: ");
      const CrashNote note(where + description);
      const std::string fault = placed.fault_by(route);
      return fault.empty() ? testing::AssertionSuccess()
                           : testing::AssertionFailure() << where << description << fault;
    };
    const std::int64_t copies_before = statistics().overlap_copies;
    if (auto result = passes_by(Route::kCall, at_end); !result) return result;
    const bool has_copied = statistics().overlap_copies != copies_before;
    if (auto result = passes_by(kernel_can_run(c, has_copied) ? Route::kKernel : Route::kCall, at_start);
        !result)
      return result;
  }
  return testing::AssertionSuccess();
}

std::vector<Array> outputs_of(const Case& c) {
  const CrashNote note("in " + c.description());
  const PlacedCase placed(c);
  placed.run(Route::kCall);
  return placed.read_outputs();
}

testing::AssertionResult gives(std::string_view spelling, const std::vector<Array>& inputs,
                               const Array& result) {
  Case c;
  std::vector<Case::Id> arguments;
  for (const Array& input : inputs) arguments.push_back(c.input(input));
  c.output(c.define(spelling, arguments, result));
  return passes(c);
}

void expect_same_bits_on_any_thread_count(const Case& c) {
  for (Setting setting : all_settings()) {
    if (setting.isa() == x86::Isa::kNone && instruction_sets().size() > 1) continue;  // slow at these sizes
    std::vector<Array> serial;
    for (const int threads : {1, 2, 7, 32}) {
      setting.overrides.threads = threads;
      const ScopedSetting scope(setting);
      const std::vector<Array> outputs = outputs_of(c);
      if (threads == 1) serial = outputs;
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        ASSERT_TRUE(matches(outputs[i], threads == 1 ? c.results()[i].stored : serial[i]))
            << setting.name << " on " << threads << " threads: " << c.description();
      }
    }
  }
}

void expect_general_bits_to_be_exact_bits(const Case& c) {
  // Whichever amounts change, the bits must not. The first pattern is the exact plan.
  const std::uint64_t some = mix(0, hash_text(c.description()));
  for (Setting setting : planners()) {
    std::vector<Array> exact;
    for (const std::uint64_t changing : {std::uint64_t{0}, UINT64_MAX, some, ~some}) {
      setting.overrides.changing_amounts = changing;
      const ScopedSetting scope(setting);
      clear_cache();
      const std::vector<Array> outputs = outputs_of(c);
      if (changing == 0) exact = outputs;
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        ASSERT_TRUE(matches(outputs[i], changing != 0 ? exact[i] : c.results()[i].stored))
            << setting.name << ", with amounts " << changing << " changing: " << c.description();
      }
    }
  }
}

std::vector<Array> unfused_outputs_of(const Case& c) {
  const CrashNote note("in one operator of " + c.description());
  const PlacedCase placed(c);
  const Function copy = Function::parse("(x) -> clone(x)");
  std::vector<Tensor> owners;
  std::map<Case::Id, View> values;
  // Inputs are copied, so that they outlast outputs that take their place, and meet in another layout.
  for (const Case::Id id : c.inputs()) {
    if (c.term(id).scalar) continue;
    const View& input = placed.input(id).view();
    copy.call({input}, {owners.emplace_back(input.dtype(), input.shape())});
    values.emplace(id, owners.back());
  }
  for (const Case::Id step : c.steps()) values.emplace(step, owners.emplace_back(run_step(c, step, values)));
  for (std::size_t i = 0; i < c.results().size(); ++i) {
    copy.call({values.at(c.results()[i].term)}, {placed.output(i).view()});
  }
  return placed.read_outputs();
}

std::string explanation_of(const Case& c) { return PlacedCase(c).explain(); }

}  // namespace shapejit::test
