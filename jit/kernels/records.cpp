#include "kernels/records.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace shapejit::kernels {
namespace {

constexpr int kMostFields = 64;  // of an 8x8 matrix

// 0 if its elements cannot be fields.
int fields_of(const Operand& operand, int dim) {
  const Size& stride = operand.strides[dim];
  const std::int64_t fields = stride.constant() / size_of(operand.dtype);
  return stride == fields * size_of(operand.dtype) && fields > 1 && fields <= kMostFields
             ? static_cast<int>(fields)
             : 0;
}

// Takes out of `candidates` the first, and those that lie in the record that starts with it.
Record take_record(std::vector<int>& candidates, std::span<const Operand> operands, int dim) {
  const Operand& first = operands[candidates.front()];
  const int size = size_of(first.dtype);
  Record record{std::vector(fields_of(first, dim), Record::kUnused)};
  std::erase_if(candidates, [&](int index) {
    const Operand& operand = operands[index];
    if (operand.dtype != first.dtype || !operand.moves_with(first)) return false;
    const std::int64_t distance = (operand.offset - first.offset).constant();
    const std::int64_t field = distance / size;
    if (distance % size != 0 || field >= record.fields() || record.operands[field] != Record::kUnused)
      return false;
    record.operands[field] = index;
    record.last_used = static_cast<int>(field);
    ++record.used;
    return true;
  });
  return record;
}

}  // namespace

std::vector<Record> find_records(std::span<const Operand> operands, int dim) {
  std::vector<int> candidates;
  for (int i = 0; i < std::ssize(operands); ++i) {
    if (fields_of(operands[i], dim) > 0) candidates.push_back(i);
  }
  std::ranges::sort(candidates, {}, [&](int i) { return std::pair(operands[i].offset.constant(), i); });
  std::vector<Record> records;
  while (candidates.size() > 1) {
    if (Record record = take_record(candidates, operands, dim); record.used > 1)
      records.push_back(std::move(record));
  }
  return records;
}

}  // namespace shapejit::kernels
