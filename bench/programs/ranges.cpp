// A kernel from a range of sizes, beside the exact kernel for one of them.
#include <shapejit/shapejit.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "cli/operands.hpp"
#include "harness/program.hpp"

namespace shapejit::bench {
namespace {

/// The job is: "range"; a function; the last B and the last L, which both start at 1; the B and the L to
/// time; and then the inputs, such as "f32[B,L,64]".
class RangeJob {
 public:
  explicit RangeJob(const Job& job)
      : function_(Function::parse(job.at(1))), inputs_(job.begin() + kFirstInput, job.end()) {
    const std::int64_t batch = std::stoll(job.at(4));
    const std::int64_t length = std::stoll(job.at(5));
    const std::vector<Input> layouts = inputs_for(batch, length);
    // Planning is the same for each size that is timed.
    static std::map<Job, KernelRange> ranges;
    Job key = job;
    key[4] = key[5] = "";
    KernelRange& range = ranges[key];
    if (!range.defined()) {
      range = function_.specialize_range({1, std::stoll(job.at(2))}, {1, std::stoll(job.at(3))},
                                         [&](auto b, auto l) { return Operands{inputs_for(b, l)}; });
    }
    exact = function_.specialize(layouts);
    ranged = range.at(batch, length);
    for (const Input& layout : layouts)
      operands_.push_back(cli::random_tensor(*layout.view(), operands_.size()));
    expected_ = function_.call(operands_).front();
    operands_.emplace_back(expected_.dtype(), expected_.shape(), expected_.strides());
    for (const Tensor& operand : operands_) addresses_.push_back(operand.data());
  }

  void run(const Kernel& kernel) const { kernel.run(addresses_); }

  void verify() const {
    if (!(operands_.back() == expected_).amin().item<bool>())
      throw std::runtime_error("it differs from a call");
    operands_.back().fill_(0);
  }

  Kernel exact;
  Kernel ranged;

 private:
  static constexpr int kFirstInput = 6;

  std::vector<Input> inputs_for(std::int64_t batch, std::int64_t length) const {
    std::vector<Input> inputs;
    for (const std::string& spelling : inputs_) {
      std::string text;
      for (const char c : spelling)
        text += c == 'B' || c == 'L' ? std::to_string(c == 'B' ? batch : length) : std::string{c};
      inputs.emplace_back(cli::parse_layout(text));
    }
    return inputs;
  }

  Function function_;
  std::vector<std::string> inputs_;
  std::vector<Tensor> operands_;
  Tensor expected_;
  std::vector<void*> addresses_;
};

}  // namespace

std::string describe_library() { return "shapejit"; }

Methods prepare(const Job& job, Arena& /*arena*/) {
  if (job.at(0) != "range") return {};
  const auto work = std::make_shared<const RangeJob>(job);
  // Both have one loop, since the placement of another would show in the shortest calls.
  const auto method = [work](const char* name, const Kernel& kernel) {
    return make_method(name, [=] { work->run(kernel); }, [=] { work->verify(); });
  };
  return {method("range", work->ranged), method("exact", work->exact)};
}

}  // namespace shapejit::bench
