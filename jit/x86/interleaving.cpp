// An even number of fields is halved, by parting the even elements from the odd ones. With an odd number,
// the elements of one field lie in different lanes already, so blends can bring them into one vector.
#include "x86/interleaving.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>

#include "x86/shuffles.hpp"

namespace shapejit::x86 {
namespace {

using enum Mnemonic;

// Some vectors that follow each other in a stream of elements. AVX2 shuffles best within chunks, which leaves
// each vector's lanes out of order.
class ElementStream {
 public:
  ElementStream(Listing& code, int vector_bytes, int lane_bytes)
      : code_(code), wide_(lane_bytes == 8), lanes_(vector_bytes / lane_bytes) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  std::vector<Vec> split(const std::vector<Vec>& records) const {
    if (records.size() % 2 == 1) return split_odd(records);
    std::vector<Vec> fields(records.size());
    for (const std::size_t parity : {0U, 1U}) {
      std::vector<Vec> half(records.size() / 2);
      for (std::size_t i = 0; i < half.size(); ++i)
        half[i] = unzip(records[2 * i], records[(2 * i) + 1], parity == 1);
      half = halved().split(half);
      for (std::size_t i = 0; i < half.size(); ++i) fields[(2 * i) + parity] = half[i];
    }
    return fields;
  }

  std::vector<Vec> join(const std::vector<Vec>& fields) const {
    if (fields.size() % 2 == 1) return join_odd(fields);
    std::array<std::vector<Vec>, 2> halves;
    for (std::size_t i = 0; i < fields.size(); ++i) halves[i % 2].push_back(fields[i]);
    for (std::vector<Vec>& half : halves) half = halved().join(half);
    std::vector<Vec> records(fields.size());
    for (std::size_t i = 0; i < records.size(); ++i)
      records[i] = zip(halves[0][i / 2], halves[1][i / 2], i % 2 == 1);
    return records;
  }

 private:
  int lane_bytes() const { return wide_ ? 8 : 4; }
  // Otherwise the first chunk has all the even elements.
  bool alternates() const { return order_[1] % 2 == 1; }

  // The lane of two vectors that unzip() takes for a lane of the even elements.
  int source_of(int lane) const {
    if (code_.avx512()) return 2 * lane;
    const int per_chunk = kChunkBytes / lane_bytes();
    if (!alternates()) return (lane / per_chunk * lanes_) + (lane % per_chunk);
    const int doubled = 2 * (lane % per_chunk);
    return (doubled / per_chunk * lanes_) + (lane / per_chunk * per_chunk) + (doubled % per_chunk);
  }

  // The stream of the even elements, or of the odd ones.
  ElementStream halved() const {
    ElementStream half = *this;
    for (int lane = 0; lane < lanes_; ++lane) {
      const int source = source_of(lane);
      half.order_[lane] = ((source / lanes_ * lanes_) + order_[source % lanes_]) / 2;
    }
    return half;
  }

  Vec unzip(Vec first, Vec second, bool odd) const {
    if (code_.avx512()) {
      LaneMap map{};
      for (int lane = 0; lane < lanes_; ++lane) map[lane] = source_of(lane) + (odd ? 1 : 0);
      return permute(code_, std::array{first, second}, lane_bytes(), map);
    }
    if (!alternates()) return code_.op(vperm2f128, first, second, odd ? kHighChunks : kLowChunks);
    return wide_ ? code_.op(odd ? vunpckhpd : vunpcklpd, first, second)
                 : code_.op(vshufps, first, second, odd ? kOddQuarters : kEvenQuarters);
  }

  // The inverse.
  Vec zip(Vec even, Vec odd, bool second) const {
    if (code_.avx512()) {
      LaneMap map{};
      for (int lane = 0; lane < lanes_; ++lane)
        map[lane] = (lane % 2 * lanes_) + (lane / 2) + (second ? lanes_ / 2 : 0);
      return permute(code_, std::array{even, odd}, lane_bytes(), map);
    }
    if (!alternates()) return code_.op(vperm2f128, even, odd, second ? kHighChunks : kLowChunks);
    return code_.op(sized(second ? vunpckhps : vunpcklps, wide_), even, odd);
  }

  // In each lane, moves the values round the n vectors by that lane's place in the stream, modulo n.
  void rotate(std::vector<Vec>& vectors, bool up) const {
    const auto count = static_cast<int>(vectors.size());
    for (int step = 1; step < std::min(count, lanes_); step *= 2) {
      std::uint32_t words = 0;
      for (int lane = 0; lane < lanes_; ++lane) {
        if ((order_[lane] % count & step) != 0) words |= wide_ ? 3U << (2 * lane) : 1U << lane;
      }
      const std::vector<Vec> before = vectors;
      for (int done = 0; done < count; ++done) {
        // In this order each value's two uses follow each other, which saves registers.
        const int i = done * step % count;
        vectors[i] = blend_words(code_, before[i], before[(i + (up ? count - step : step)) % count], words);
      }
    }
  }

  // For each lane, the record whose field is in it once that field has a vector of its own.
  LaneMap records_in_lanes(int field, int count) const {
    LaneMap records{};
    for (int lane = 0; lane < lanes_; ++lane) {
      int element = order_[lane];
      while (element % count != field) element += lanes_;
      records[lane] = element / count;
    }
    return records;
  }

  std::vector<Vec> split_odd(const std::vector<Vec>& records) const {
    const auto count = static_cast<int>(records.size());
    std::vector<Vec> fields(count);  // at first, by the field that each vector starts with
    for (int i = 0; i < count; ++i) fields[i * lanes_ % count] = records[i];
    rotate(fields, true);
    for (int field = 0; field < count; ++field) {
      const LaneMap held = records_in_lanes(field, count);
      LaneMap map{};
      for (int lane = 0; lane < lanes_; ++lane) map[held[lane]] = lane;
      fields[field] = permute(code_, {&fields[field], 1}, lane_bytes(), map);
    }
    return fields;
  }

  std::vector<Vec> join_odd(std::vector<Vec> fields) const {
    const auto count = static_cast<int>(fields.size());
    for (int field = 0; field < count; ++field)
      fields[field] = permute(code_, {&fields[field], 1}, lane_bytes(), records_in_lanes(field, count));
    rotate(fields, false);
    std::vector<Vec> records(count);
    for (int i = 0; i < count; ++i) records[i] = fields[i * lanes_ % count];
    return records;
  }

  Listing& code_;
  bool wide_;
  int lanes_;
  LaneMap order_{};  // each lane's place among its vector's elements
};

}  // namespace

std::vector<Vec> split_into_fields(Listing& code, const std::vector<Vec>& records, int lane_bytes) {
  return ElementStream(code, records[0].bytes, lane_bytes).split(records);
}

std::vector<Vec> join_into_records(Listing& code, const std::vector<Vec>& fields, int lane_bytes) {
  return ElementStream(code, fields[0].bytes, lane_bytes).join(fields);
}

}  // namespace shapejit::x86
