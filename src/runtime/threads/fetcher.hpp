#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace shapejit::runtime {

// A weight that a job reads from start to end, with a contiguous part for each of its workers.
struct Reading {
  const void* stage;  // rises from one to the next
  int buffer;
  std::int64_t offset;
  std::int64_t bytes;
  double nanoseconds;  // of the job
};

// The weights that a call will read, in order.
struct Forecast {
  std::span<const Reading> readings;
  void* const* buffers = nullptr;
  std::int64_t cache_bytes = 0;  // that one worker may fill with them
};

// A decoder waits for memory in its products, and leaves memory idle in the short stages between them. So a
// worker that has no job brings its parts of the next weights into its cache.
class Fetcher {
 public:
  Fetcher(const Forecast& forecast, int worker, int crew_size)
      : forecast_(forecast), worker_(worker), crew_size_(crew_size) {}

  // The call has done with the readings before this one.
  void skip_to(std::size_t reading);
  // Reads a few lines, and gives their start. That is null if the cache is full, or nothing is left.
  const std::byte* fetch_some();

 private:
  struct Part {
    const std::byte* data;
    std::int64_t bytes;
  };

  Part part_of(std::size_t reading) const;

  const Forecast& forecast_;
  int worker_;
  int crew_size_;
  std::size_t unread_ = 0;   // the first reading that the call has yet to do
  std::size_t unbegun_ = 0;  // the first of which nothing is fetched
  Part rest_{};              // of the one before that
  std::int64_t held_bytes_ = 0;
};

}  // namespace shapejit::runtime
