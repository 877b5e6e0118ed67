#pragma once

#include <cstdint>
#include <ctime>

namespace shapejit::runtime {

inline std::int64_t now_nanoseconds() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (time.tv_sec * 1'000'000'000) + time.tv_nsec;
}

}  // namespace shapejit::runtime
