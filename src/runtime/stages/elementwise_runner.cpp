#include <algorithm>
#include <bit>

#include "runtime/stages/pointers.hpp"
#include "runtime/stages/runners.hpp"
#include "runtime/threads/parallel.hpp"

namespace shapejit::runtime {
namespace {

class ElementwiseRunner final : public StageRunner {
 public:
  ElementwiseRunner(const plan::ElementwisePlan& plan, RoutineSource& routines)
      : outer_(plan.outer),
        strides_(plan.split_strides),
        given_strides_(plan.given_strides),
        second_count_(plan.second_count),
        extent_(plan.split_extent),
        granule_(plan.granule),
        granules_(kernels::divide_up(extent_, granule_)),
        inputs_(plan.kernel.program.inputs.size()),
        aligns_(plan.aligns),
        nanoseconds_(plan.nanoseconds),
        routine_(routines.get(plan.kernel)) {
    if (!plan.may_stream) return;
    kernels::Elementwise streaming = plan.kernel;
    streaming.streaming = true;
    streaming_ = &routines.get(streaming);
  }

  void run(void* const* buffers) const override {
    parallel_for(choose_threads(nanoseconds_), outer_.points() * granules_, [&](Share share) {
      Pointers data(strides_.size() + given_strides_.size());
      std::ranges::transform(given_strides_, data.data() + strides_.size(), as_datum);
      for_each_run(share.begin, share.end, granules_,
                   [&](std::int64_t point, std::int64_t first, std::int64_t length) {
                     data.locate(outer_, buffers, point);
                     advance(data, first * granule_);
                     run_kernel(data, std::min(length * granule_, extent_ - first * granule_));
                   });
    });
  }

  std::optional<DirectCall> direct_call() const override { return std::nullopt; }
  double nanoseconds() const override { return nanoseconds_; }

 private:
  static std::int64_t bytes_to_line(const void* pointer) {
    return -std::bit_cast<std::intptr_t>(pointer) & (kernels::kLineBytes - 1);
  }

  void advance(Pointers& data, std::int64_t count) const {
    for (std::size_t i = 0; i < strides_.size(); ++i) data[i] = offset_by(data[i], count * strides_[i]);
  }

  // An output that is also an input is in the cache already.
  bool can_stream(Pointers& data) const {
    void** outputs = data.data() + inputs_;
    return streaming_ != nullptr && std::all_of(outputs, data.data() + strides_.size(), [&](void* output) {
             return bytes_to_line(output) == 0 && std::find(data.data(), outputs, output) == outputs;
           });
  }

  // The indices before the first output reaches a cache line, or 0 if it never does.
  std::int64_t count_head(void* output) const {
    for (std::int64_t head = 0; head < kernels::kLineBytes; ++head) {
      if (bytes_to_line(offset_by(output, head * strides_[inputs_])) == 0) return head;
    }
    return 0;
  }

  void run_kernel(Pointers& data, std::int64_t count) const {
    if (const std::int64_t head = aligns_ ? std::min(count, count_head(data[inputs_])) : 0; head > 0) {
      routine_(data.data(), head);
      advance(data, head);
      count -= head;
    }
    (can_stream(data) ? *streaming_ : routine_)(data.data(), count, second_count_);
  }

  plan::Loops outer_;
  std::vector<std::int64_t> strides_;
  std::vector<std::int64_t> given_strides_;
  std::int64_t second_count_;
  std::int64_t extent_;
  std::int64_t granule_;
  std::int64_t granules_;
  std::size_t inputs_;
  bool aligns_;
  double nanoseconds_;
  const Routine& routine_;
  const Routine* streaming_ = nullptr;
};

}  // namespace

std::unique_ptr<StageRunner> make_runner(const plan::ElementwisePlan& plan, RoutineSource& routines) {
  return std::make_unique<ElementwiseRunner>(plan, routines);
}

}  // namespace shapejit::runtime
