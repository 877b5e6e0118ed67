#include "runtime/threads/crew.hpp"

#include "runtime/threads/waiting.hpp"

namespace shapejit::runtime {

// The leader withdraws the notice and then counts the helpers, while a helper counts itself and then reads
// the notice again. So no helper enters a job that the leader has left.
void Crew::share(int threads, Work work, void* job) {
  work_ = work;
  job_ = job;
  notice_.store({++jobs_, threads}, std::memory_order_release);
  take_part(0);
  notice_ = {jobs_, 0};
  wait_until([this] { return helpers_in_job_ == 0; });
  if (failure_) std::rethrow_exception(failure_);
}

void Crew::help(int worker) {
  Fetcher fetcher(forecast_, worker, size_);
  for (Notice done{};;) {
    Notice notice{};
    const auto has_news = [&] {
      notice = notice_.load(std::memory_order_relaxed);
      return notice == kDismissed || (worker < notice.threads && notice != done);
    };
    while (!has_news() && fetcher.fetch_some() != nullptr) continue;
    wait_until(has_news);
    if (notice == kDismissed) return;
    ++helpers_in_job_;
    if (notice_.load() == notice) {
      fetcher.skip_to(unread_);
      take_part(worker);
    }
    --helpers_in_job_;
    done = notice;
  }
}

void Crew::take_part(int worker) noexcept {
  try {
    work_(job_, worker);
  } catch (...) {
    if (!has_failed_.exchange(true)) failure_ = std::current_exception();
  }
}

}  // namespace shapejit::runtime
