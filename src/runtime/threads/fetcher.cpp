#include "runtime/threads/fetcher.hpp"

#include <algorithm>

#include "runtime/threads/slices.hpp"

namespace shapejit::runtime {

Fetcher::Part Fetcher::part_of(std::size_t reading) const {
  const Reading& each = forecast_.readings[reading];
  const int threads = crew_worth_using(each.nanoseconds, crew_size_);
  if (worker_ >= threads) return {};
  const std::int64_t bytes = each.bytes / threads;
  return {static_cast<const std::byte*>(forecast_.buffers[each.buffer]) + each.offset + worker_ * bytes,
          bytes};
}

void Fetcher::skip_to(std::size_t reading) {
  if (reading >= unbegun_) {
    unread_ = unbegun_ = reading;
    held_bytes_ = rest_.bytes = 0;
  }
  while (unread_ < reading) held_bytes_ -= part_of(unread_++).bytes;
}

const std::byte* Fetcher::fetch_some() {
  constexpr std::int64_t kBytesAtOnce = 1024;  // some tens of nanoseconds, by which a job may start late
  if (held_bytes_ >= forecast_.cache_bytes) return nullptr;
  while (rest_.bytes == 0) {
    if (unbegun_ == forecast_.readings.size()) return nullptr;
    rest_ = part_of(unbegun_++);
  }
  const Part taken{rest_.data, std::min(rest_.bytes, kBytesAtOnce)};
  // By loads, since a core drops prefetches that come faster than memory answers.
  for (std::int64_t offset = 0; offset < taken.bytes; offset += kernels::kLineBytes) [[maybe_unused]]
    const std::byte byte = *static_cast<const volatile std::byte*>(taken.data + offset);
  rest_ = {rest_.data + taken.bytes, rest_.bytes - taken.bytes};
  held_bytes_ += taken.bytes;
  return taken.data;
}

}  // namespace shapejit::runtime
