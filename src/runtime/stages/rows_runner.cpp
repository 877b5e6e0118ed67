#include <algorithm>
#include <variant>

#include "runtime/scratch.hpp"
#include "runtime/stages/pointers.hpp"
#include "runtime/stages/runners.hpp"
#include "runtime/threads/parallel.hpp"

namespace shapejit::runtime {
namespace {

class RowsRunner final : public StageRunner {
 public:
  RowsRunner(const plan::RowsLaunch& launch, RoutineSource& routines)
      : launch_(launch),
        granules_(kernels::divide_up(launch.split_extent, launch.granule)),
        routine_(routines.get(launch.kernel)) {
    launch_.kernel = {};
  }

  void run(void* const* buffers) const override {
    if (launch_.direct) return routine_(buffers, launch_.split_extent, launch_.columns);
    const std::int64_t units = launch_.outer.points() * granules_;
    const int threads = choose_threads(units > 1 ? launch_.nanoseconds : 0);
    const Scratch scratch(threads * launch_.scratch_bytes);
    parallel_for(threads, units, [&](Share share) {
      run_share(buffers, scratch.data() + share.worker * launch_.scratch_bytes, share);
    });
  }

  std::optional<DirectCall> direct_call() const override {
    if (!launch_.direct || routine_.entry() == nullptr) return std::nullopt;
    return DirectCall{routine_.entry(), launch_.split_extent, launch_.columns};
  }
  double nanoseconds() const override { return launch_.nanoseconds; }

 private:
  void run_share(void* const* buffers, std::byte* scratch, Share share) const {
    const std::vector<std::int64_t>& strides = launch_.split_strides;
    Pointers data(strides.size() + launch_.scratch_offsets.size() + 1);
    std::size_t slot = strides.size();
    for (const std::int64_t offset : launch_.scratch_offsets) data[slot++] = scratch + offset;
    data[slot] = as_datum(launch_.length);
    const auto advance = [&](std::int64_t count) {
      for (std::size_t i = 0; i < strides.size(); ++i) data[i] = offset_by(data[i], count * strides[i]);
    };
    const std::int64_t granule = launch_.granule;
    for_each_run(
        share.begin, share.end, granules_, [&](std::int64_t point, std::int64_t first, std::int64_t length) {
          data.locate(launch_.outer, buffers, point);
          advance(first * granule);
          for (std::int64_t i = first; i < first + length; ++i) {
            routine_(data.data(), std::min(granule, launch_.split_extent - i * granule), launch_.columns);
            advance(granule);
          }
        });
  }

  plan::RowsLaunch launch_;
  std::int64_t granules_;
  const Routine& routine_;
};

// Launches that need buffers of the plan's own, one after another.
class RowsSequenceRunner final : public StageRunner {
 public:
  RowsSequenceRunner(const plan::RowsPlan& plan, RoutineSource& routines)
      : shared_slot_(plan.shared_slot),
        shared_bytes_(plan.shared_bytes),
        divisors_(plan.divisors),
        nanoseconds_(plan.nanoseconds) {
    for (const auto& launch : plan.launches) {
      const auto* rows = std::get_if<plan::RowsLaunch>(&launch.plan);
      launches_.push_back({rows != nullptr
                               ? std::make_unique<RowsRunner>(*rows, routines)
                               : make_runner(std::get<plan::ElementwisePlan>(launch.plan), routines),
                           launch.when, launch.doubts});
    }
  }

  void run(void* const* buffers) const override {
    const Scratch shared(shared_bytes_);
    Pointers with_shared(shared_slot_ + 2);
    *std::copy_n(buffers, shared_slot_, with_shared.data()) = shared.data();
    with_shared[shared_slot_ + 1] = const_cast<std::uint64_t*>(divisors_.data());  // only read
    bool in_doubt = false;
    for (const auto& [runner, when, doubts] : launches_) {
      if (!is_due(when, in_doubt)) continue;
      runner->run(with_shared.data());
      in_doubt |= std::any_of(shared.data() + doubts.offset, shared.data() + doubts.offset + doubts.rows,
                              [](std::byte doubt) { return doubt != std::byte{0}; });
    }
  }

  std::optional<DirectCall> direct_call() const override { return std::nullopt; }
  double nanoseconds() const override { return nanoseconds_; }

 private:
  struct Launch {
    std::unique_ptr<StageRunner> runner;
    kernels::When when;
    plan::RowsPlan::Doubts doubts;
  };

  std::size_t shared_slot_;
  std::size_t shared_bytes_;
  std::vector<std::uint64_t> divisors_;
  double nanoseconds_;
  std::vector<Launch> launches_;
};

}  // namespace

std::unique_ptr<StageRunner> make_runner(const plan::RowsPlan& plan, RoutineSource& routines) {
  if (plan.only_launch() == nullptr || !plan.divisors.empty())
    return std::make_unique<RowsSequenceRunner>(plan, routines);
  return std::make_unique<RowsRunner>(*plan.only_launch(), routines);
}

}  // namespace shapejit::runtime
