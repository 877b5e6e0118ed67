#include "end_to_end/check.hpp"

#include <shapejit/function.hpp>
#include <shapejit/options.hpp>
#include <shapejit/packed.hpp>
#include <shapejit/statistics.hpp>

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <list>
#include <map>
#include <set>
#include <string>
#include <utility>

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

// A case's operands in guarded memory.
class PlacedCase {
 public:
  PlacedCase(const Case& c, Edge edge) : case_(c) {
    for (const Case::Id id : c.inputs()) {
      const Case::Term& term = c.term(id);
      if (term.scalar) {
        inputs_.emplace_back(*term.scalar);
        addresses_.push_back(const_cast<void*>(term.scalar->data()));
        continue;
      }
      Buffer& buffer =
          tensors_.try_emplace(id, term.array.dtype, term.array.shape, term.layout, edge).first->second;
      buffer.write(term.array);
      if (term.packed_sum_dim) {
        inputs_.emplace_back(packed_.emplace_back(pack(buffer.view(), *term.packed_sum_dim)));
        addresses_.push_back(const_cast<void*>(packed_.back().data()));
        continue;
      }
      inputs_.emplace_back(buffer.view());
      addresses_.push_back(buffer.view().data());
    }
    for (const Case::Result& result : c.results()) {
      const Array& array = result.stored;
      results_.push_back(result.in_place_of
                             ? &tensors_.at(*result.in_place_of)
                             : &fresh_.emplace_back(array.dtype, array.shape, result.layout, edge));
      outputs_.emplace_back(results_.back()->view());
      addresses_.push_back(results_.back()->view().data());
    }
  }

  void call(const Function& function) const { function.call(inputs_, outputs_); }
  void run_kernel(const Function& function) const { function.specialize(inputs_, outputs_).run(addresses_); }
  std::string explain(const Function& function) const {
    return function.specialize(inputs_, outputs_).explain();
  }

  const View& input_view(Case::Id id) const { return tensors_.at(id).view(); }
  const View& output_view(std::size_t i) const { return results_[i]->view(); }

  std::vector<Array> read_outputs() const {
    std::vector<Array> arrays;
    for (const Buffer* buffer : results_) arrays.push_back(buffer->read());
    return arrays;
  }

  // Empty if nothing is.
  std::string what_is_wrong(const Function& function) const {
    const std::vector<View> inferred = function.infer(inputs_);
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const Case::Result& result = case_.results()[i];
      const std::string name = "output " + std::to_string(i);
      if (inferred[i].dtype() != case_.array(result.term).dtype) {
        return name + " is inferred to be " + std::string(name_of(inferred[i].dtype()));
      }
      if (inferred[i].shape() != Dims(result.stored.shape))
        return name + " is inferred to have another shape";
      if (const auto same = matches(results_[i]->read(), result.stored); !same)
        return name + ": " + same.message();
      if (!results_[i]->gaps_unchanged()) return "bytes outside " + name + " changed";
    }
    for (const auto& [id, buffer] : tensors_) {
      const bool is_output = std::ranges::find(results_, &buffer) != results_.end();
      if (!is_output && !buffer.unchanged()) return "input " + case_.term(id).name + " changed";
    }
    return {};
  }

 private:
  const Case& case_;
  std::map<Case::Id, Buffer> tensors_;
  std::list<Buffer> fresh_;
  std::list<Packed> packed_;
  std::vector<const Buffer*> results_;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::vector<void*> addresses_;
};

std::string run_and_inspect(const Case& c, const Function& function, Edge edge) {
  const PlacedCase placed(c, edge);
  try {
    edge == Edge::kEnd ? placed.call(function) : placed.run_kernel(function);
    return placed.what_is_wrong(function);
  } catch (const std::exception& error) {
    return std::string("threw: ") + error.what();
  }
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
  constexpr int kShown = 4;
  if (actual.dtype != expected.dtype || actual.shape != expected.shape) {
    return testing::AssertionFailure() << "got " << name_of(actual.dtype) << describe(actual.shape)
                                       << ", not " << name_of(expected.dtype) << describe(expected.shape);
  }
  int wrong = 0;
  std::string examples;
  for (std::size_t i = 0; i < expected.elements.size(); ++i) {
    const Number& right = expected.elements[i];
    if (right.admits(actual.elements[i].value) || ++wrong > kShown) continue;
    examples += "\n  element " + std::to_string(i) + " is " + describe(actual.elements[i].value) + ", not " +
                describe(right.value) + (right.error == 0 ? "" : " +- " + describe(right.error));
  }
  if (wrong == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << wrong << " of " << expected.elements.size() << " are wrong"
                                     << examples;
}

testing::AssertionResult passes(const Case& c, const std::vector<Setting>& settings) {
  const Function function = Function::parse(c.text());
  const std::string description = c.description();
  for (const Setting& setting : settings) {
    const ScopedSetting scope(setting);
    const std::int64_t copies_before = statistics().overlap_copies;
    for (const Edge edge : {Edge::kEnd, Edge::kStart}) {
      // A Kernel of one stage does not allow the overlaps for which the call has copied an input.
      if (statistics().overlap_copies != copies_before &&
          explanation_of(c).find("stage 1 of 1") != std::string::npos)
        break;
      const std::string where = "on " + setting.name + (edge == Edge::kEnd ? ", by call: " : ", by Kernel: ");
      const CrashNote note(where + description);
      const std::string wrong = run_and_inspect(c, function, edge);
      if (!wrong.empty()) return testing::AssertionFailure() << where << description << wrong;
    }
  }
  return testing::AssertionSuccess();
}

std::vector<Array> outputs_of(const Case& c) {
  const CrashNote note("in " + c.description());
  const PlacedCase placed(c, Edge::kEnd);
  placed.call(Function::parse(c.text()));
  return placed.read_outputs();
}

void expect_same_bits_on_any_thread_count(const Case& c) {
  for (Setting setting : all_settings()) {
    if (setting.isa() == x86::Isa::kNone && instruction_sets().size() > 1) continue;  // slow at these sizes
    std::vector<Array> serial;
    for (const int threads : {1, 2, 7}) {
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
  std::set<std::int64_t> changing{0};  // which is the exact fit
  for (const Case::Id input : c.inputs())
    changing.insert(c.array(input).shape.begin(), c.array(input).shape.end());
  if (changing.size() > 2) changing.erase(1);
  for (Setting setting : planners()) {
    std::vector<Array> exact;
    for (const std::int64_t extent : changing) {
      setting.overrides.changing_extent = extent;
      const ScopedSetting scope(setting);
      clear_cache();
      const std::vector<Array> outputs = outputs_of(c);
      if (extent == 0) exact = outputs;
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        ASSERT_TRUE(matches(outputs[i], extent != 0 ? exact[i] : c.results()[i].stored))
            << setting.name << ", with " << extent << " changing: " << c.description();
      }
    }
  }
}

std::vector<Array> unfused_outputs_of(const Case& c) {
  const CrashNote note("in one operator of " + c.description());
  const PlacedCase placed(c, Edge::kEnd);
  const Function copy = Function::parse("(x) -> clone(x)");
  std::vector<Tensor> owners;
  std::map<Case::Id, View> values;
  // Inputs are copied, so that they outlast outputs that take their place, and meet in another layout.
  for (const Case::Id id : c.inputs()) {
    if (c.term(id).scalar) continue;
    const View& input = placed.input_view(id);
    copy.call({input}, {owners.emplace_back(input.dtype(), input.shape())});
    values.emplace(id, owners.back());
  }
  for (const Case::Id step : c.steps()) values.emplace(step, owners.emplace_back(run_step(c, step, values)));
  for (std::size_t i = 0; i < c.results().size(); ++i) {
    copy.call({values.at(c.results()[i].term)}, {placed.output_view(i)});
  }
  return placed.read_outputs();
}

std::string explanation_of(const Case& c) {
  return PlacedCase(c, Edge::kEnd).explain(Function::parse(c.text()));
}

}  // namespace shapejit::test
