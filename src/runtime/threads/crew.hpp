#pragma once

#include <atomic>
#include <cstdint>
#include <exception>

#include "runtime/threads/fetcher.hpp"

namespace shapejit::runtime {

// The threads of a call that has several jobs. They enter the pool once. The first to arrive leads: it runs
// the call, and posts each job for the others, who watch for it. The leader waits only for those that have
// joined a job, so the rest may come late, lose their cores, or never start.
class Crew {
 public:
  // A thread's part in a job. It returns when there is nothing left to take.
  using Work = void (*)(void* job, int worker);

  explicit Crew(int size, const Forecast& forecast = {}) : size_(size), forecast_(forecast) {}

  int size() const { return size_; }

  // Each task of the pool calls this, with its own index. It returns once lead() has.
  template <class Lead>
  void join(int task, const Lead& lead) {
    int leader = kNobody;
    if (!leader_.compare_exchange_strong(leader, task)) return help(task == 0 ? leader : task);
    const Dismissal dismissal{*this};
    lead();
  }

  // For the leader, between jobs. The forecast's readings up to that stage's need no more fetching.
  void reach(const void* stage) {
    while (unread_ < forecast_.readings.size() && forecast_.readings[unread_].stage <= stage) ++unread_;
  }

  // For the leader, who is worker 0. Offers a job to the workers below `threads`, works on it, and returns
  // when all have left it. Throws one of their exceptions.
  void share(int threads, Work work, void* job);

 private:
  static constexpr int kNobody = -1;

  struct alignas(std::int64_t) Notice {
    std::uint32_t number;
    std::int32_t threads;  // none between jobs

    bool operator==(const Notice&) const = default;
  };
  static constexpr Notice kDismissed{0, -1};

  struct Dismissal {
    Crew& crew;
    ~Dismissal() { crew.notice_ = kDismissed; }
  };

  void help(int worker);
  void take_part(int worker) noexcept;

  // One cache line holds all that passes between the threads.
  alignas(64) std::atomic<Notice> notice_{Notice{0, 0}};
  std::atomic<int> helpers_in_job_{0};
  std::atomic<int> leader_{kNobody};
  std::atomic<bool> has_failed_{false};
  int size_;
  std::uint32_t jobs_ = 0;
  Work work_ = nullptr;
  void* job_ = nullptr;
  std::size_t unread_ = 0;  // among the readings
  std::exception_ptr failure_;

  Forecast forecast_;
};

}  // namespace shapejit::runtime
