#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/run/job.hpp"
#include "runtime/threads/parallel.hpp"

namespace shapejit::runtime {
namespace {

// Gives each thread's cursor, at the start of a part of the strips' dimension, to visit(cursor, length).
template <class Visit>
void for_each_part(const plan::Strips& strips, const Job& job, const Visit& visit) {
  parallel_for(job.workers, job.launch.bindings.outer_points() * strips.granules(), [&](Share share) {
    Cursor cursor(job, share.worker);
    for (plan::Range units{share.begin, share.end - share.begin}; units.length > 0;) {
      const auto [point, strip] = strips.take_strip(units);
      cursor.locate(point);
      cursor.move(0, strip.first);
      visit(cursor, strip.length);
    }
  });
}

bool starts_line(const void* pointer) {
  return std::bit_cast<std::uintptr_t>(pointer) % kernels::kLineBytes == 0;
}

// The indices before an output reaches a cache line, or 0 if it never does.
std::int64_t indices_to_line(void* output, std::int64_t stride) {
  for (std::int64_t head = 0; head < kernels::kLineBytes; ++head) {
    if (starts_line(offset_by(output, head * stride))) return head;
  }
  return 0;
}

// An output that is also an input is in the cache already.
bool can_stream(std::span<void*> data, std::size_t first_output) {
  return std::ranges::all_of(data.subspan(first_output), [&](void* output) {
    return starts_line(output) && std::ranges::count(data.first(first_output), output) == 0;
  });
}

}  // namespace

void run_work(const plan::Strips& strips, const Job& job) {
  const std::int64_t kernels = std::ssize(job.launch.kernels);
  for_each_part(strips, job, [&](Cursor& cursor, std::int64_t length) {
    for (;; cursor.move(0, strips.longest), length -= strips.longest) {
      cursor.sizes()[0] = std::min(length, strips.longest);
      for (std::int64_t kernel = 0; kernel < kernels; ++kernel) cursor.call(kernel);
      if (length <= strips.longest) return;
    }
  });
}

void run_work(const plan::AlignedStrips& strips, const Job& job) {
  const plan::Bindings& bindings = job.launch.bindings;
  for_each_part(strips, job, [&](Cursor& cursor, std::int64_t length) {
    const std::span data(cursor.data(), bindings.starts.size());
    if (strips.copies_bytes) {
      std::memmove(data[1], data[0], length * bindings.stride(0, 0));
      return;
    }
    std::int64_t head = 0;
    if (strips.aligns)
      head = std::min(length,
                      indices_to_line(data[strips.first_output], bindings.stride(strips.first_output, 0)));
    if (head > 0) {
      cursor.sizes()[0] = head;
      cursor.call(0);
      cursor.move(0, head);
    }
    cursor.sizes()[0] = length - head;
    cursor.call(strips.may_stream && can_stream(data, strips.first_output) ? 1 : 0);
  });
}

}  // namespace shapejit::runtime
