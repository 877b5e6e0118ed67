#include "runtime/run/batch.hpp"

#include <alloca.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <span>
#include <utility>

#include "ir/hash.hpp"
#include "runtime/scratch.hpp"
#include "runtime/threads/parallel.hpp"

namespace shapejit::runtime {
namespace {

// What an entry costs beyond its kernel: gathering its addresses, and the call.
constexpr double kEntryNanoseconds = 4;
// An entry that gives each thread this much is split well enough by itself.
constexpr double kSelfSufficientNanoseconds = 50'000;
// Sorting entries into buckets is serial, and must cost well under half of running them. With several outputs
// it also compares all their addresses.
constexpr double kWorthBucketingNanoseconds = 16;
constexpr double kWorthComparingNanoseconds = 400;
constexpr std::size_t kBucketsPerThread = 32;
// Outputs within one block of this many bytes go to one thread, which keeps threads off each other's cache
// lines.
constexpr std::uintptr_t kBucketBlockBytes = 512;

class PointerBatch {
 public:
  PointerBatch(const Plan& plan, void* const* const* arrays, std::size_t count)
      : plan_(plan),
        arrays_(arrays),
        count_(count),
        outputs_(std::span(arrays, plan.operand_count()).subspan(plan.signature().inputs().size())) {}

  void run() const {
    if (plan_.checks_numbers()) check_numbers();
    const double each = plan_.pipeline().nanoseconds() + kEntryNanoseconds;
    const JobThreads team(each * static_cast<double>(count_));
    const int threads = team.size();
    const bool has_one_output = outputs_.size() == 1;
    if (threads > 1 && std::cmp_greater_equal(count_, threads) &&
        each < threads * kSelfSufficientNanoseconds) {
      if (has_one_output && std::is_sorted(outputs_[0], outputs_[0] + count_, std::less<>())) {
        run_sorted(threads);
        return;
      }
      if (each >= (has_one_output ? kWorthBucketingNanoseconds : kWorthComparingNanoseconds) &&
          run_in_buckets(threads))
        return;
    }
    run_entries(0, count_, std::identity());
  }

 private:
  // Before any entry runs, since a refused batch has written nothing.
  void check_numbers() const {
    const std::size_t inputs = plan_.signature().inputs().size();
    auto* const data = static_cast<void**>(alloca(inputs * sizeof(void*)));
    for (std::size_t entry = 0; entry < count_; ++entry) {
      for (std::size_t input = 0; input < inputs; ++input) data[input] = arrays_[input][entry];
      plan_.check_numbers(data);
    }
  }

  // Runs entry_at(i) for each i in [begin, end).
  template <class EntryAt>
  void run_entries(std::size_t begin, std::size_t end, EntryAt entry_at) const {
    const std::size_t operands = plan_.operand_count();
    void* const* const* const arrays = arrays_;
    const DirectCall direct = plan_.direct_call();
    auto* const data = static_cast<void**>(alloca(operands * sizeof(void*)));
    for (std::size_t i = begin; i < end; ++i) {
      const std::size_t entry = entry_at(i);
      for (std::size_t operand = 0; operand < operands; ++operand) data[operand] = arrays[operand][entry];
      if (direct.entry != nullptr) [[likely]] {
        direct.entry(data, direct.sizes);
      } else {
        plan_.run(data);
      }
    }
  }

  // Entries with one output are neighbours, and go to the share that holds the first of them.
  void run_sorted(int threads) const {
    void* const* const output = outputs_[0];
    const auto next_start = [&](std::int64_t entry) {
      if (entry == 0) return std::size_t{0};
      return static_cast<std::size_t>(
          std::upper_bound(output + entry, output + count_, output[entry - 1], std::less<>()) - output);
    };
    parallel_for({threads}, static_cast<std::int64_t>(count_), [&](Share share) {
      run_entries(next_start(share.begin), next_start(share.end), std::identity());
    });
  }

  // A stable counting sort by a hash of the first output's address. False if that parts two entries that
  // share some other output.
  bool run_in_buckets(int threads) const {
    const std::size_t buckets = std::bit_ceil(kBucketsPerThread * static_cast<std::size_t>(threads));
    const auto shift = static_cast<unsigned>(std::countl_zero(buckets - 1));
    const auto bucket_of = [output = outputs_[0], shift](std::size_t entry) -> std::size_t {
      return mix(0, std::bit_cast<std::uintptr_t>(output[entry]) / kBucketBlockBytes) >> shift;
    };
    if (outputs_.size() > 1 && !keeps_sharers_together(bucket_of)) return false;

    const Scratch scratch((count_ + buckets + 1) * sizeof(std::size_t));
    auto* const order = reinterpret_cast<std::size_t*>(scratch.data());
    const std::span starts(order + count_, buckets + 1);
    std::ranges::fill(starts, 0);
    for (std::size_t entry = 0; entry < count_; ++entry) ++starts[bucket_of(entry)];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (std::size_t entry = count_; entry-- > 0;) order[--starts[bucket_of(entry)]] = entry;

    parallel_for({threads}, static_cast<std::int64_t>(buckets), [&](Share share) {
      run_entries(starts[share.begin], starts[share.end], [order](std::size_t i) { return order[i]; });
    });
    return true;
  }

  template <class BucketOf>
  bool keeps_sharers_together(BucketOf bucket_of) const {
    struct Use {
      std::uintptr_t address;
      std::size_t bucket;
    };
    const Scratch scratch(outputs_.size() * count_ * sizeof(Use));
    auto* const first = reinterpret_cast<Use*>(scratch.data());
    Use* last = first;
    for (void* const* const output : outputs_) {
      for (std::size_t entry = 0; entry < count_; ++entry)
        *last++ = {std::bit_cast<std::uintptr_t>(output[entry]), bucket_of(entry)};
    }
    std::ranges::sort(first, last, {}, &Use::address);
    return std::adjacent_find(first, last, [](Use a, Use b) {
             return a.address == b.address && a.bucket != b.bucket;
           }) == last;
  }

  const Plan& plan_;
  void* const* const* arrays_;
  std::size_t count_;
  std::span<void* const* const> outputs_;
};

}  // namespace

void run_batch(const Plan& plan, void* const* const* arrays, std::size_t count) {
  if (count == 0) return;
  for (std::size_t operand = 0; operand < plan.operand_count(); ++operand) {
    if (arrays[operand] == nullptr)
      plan.signature().definition->refuse(operand, "has a null array of addresses");
  }
  PointerBatch(plan, arrays, count).run();
}

}  // namespace shapejit::runtime
