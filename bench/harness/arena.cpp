#include "harness/arena.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <system_error>

#include "harness/elements.hpp"

namespace shapejit::bench {
namespace {

// Address space only: pages exist once they are touched. driver/worker.py gives the shared file this size.
constexpr std::int64_t kCapacityBytes = std::int64_t{4} << 30;
constexpr std::int64_t kPageBytes = 4096;
// Whole cache lines, a third of a page. If buffers started at one offset in their pages, the processor would
// take loads from one for repeats of recent stores to another, and make them wait.
constexpr std::int64_t kStaggerBytes = 21 * 64;

std::byte* map(int descriptor) {
  const int sharing = descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
  void* base = mmap(nullptr, kCapacityBytes, PROT_READ | PROT_WRITE, sharing | MAP_NORESERVE, descriptor, 0);
  if (base == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mapping the operands");
  return static_cast<std::byte*>(base);
}

}  // namespace

Arena::Arena(int descriptor) : base_(map(descriptor)) {}

Arena::~Arena() { munmap(base_, kCapacityBytes); }

std::byte* Arena::at(std::int64_t address, std::int64_t bytes) const {
  if (bytes < 0 || bytes > kCapacityBytes - address) throw std::length_error("the operands exceed 4 GiB");
  return base_ + address;
}

std::byte* Arena::reserve(std::int64_t bytes) {
  std::byte* buffer = at(used_, bytes);
  used_ += (bytes + kPageBytes - 1) / kPageBytes * kPageBytes + kStaggerBytes;
  return buffer;
}

std::byte* Arena::input(DType dtype, std::int64_t count, double bound) {
  RandomValues random(used_);
  std::byte* buffer = reserve(count * size_of(dtype));
  with_element_type(dtype, [&]<class T>(T) {
    std::generate_n(reinterpret_cast<T*>(buffer), count, [&] { return static_cast<T>(bound * random()); });
  });
  return buffer;
}

std::byte* Arena::random_bytes(std::int64_t count) {
  RandomValues random(used_);
  std::byte* buffer = reserve(count);
  std::generate_n(buffer, count, [&] { return static_cast<std::byte>(random.bits() >> 56); });
  return buffer;
}

std::byte* Arena::output(DType dtype, std::int64_t count) {
  const std::int64_t bytes = count * size_of(dtype);
  return outputs_.emplace_back(reserve(bytes), bytes).data();
}

void Arena::poison_outputs() {
  for (const std::span<std::byte> output : outputs_) std::fill(output.begin(), output.end(), std::byte{0xff});
}

void Arena::reset() {
  used_ = 0;
  outputs_.clear();
}

}  // namespace shapejit::bench
