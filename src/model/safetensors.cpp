#include "model/safetensors.hpp"

#include <algorithm>
#include <functional>
#include <locale>
#include <utility>
#include <vector>

#include "api/view_operands.hpp"
#include "ops/shapes.hpp"
#include "runtime/safety/footprint.hpp"

namespace shapejit::model {
namespace {

constexpr std::uint64_t kLengthBytes = sizeof(std::uint64_t);
constexpr std::uint64_t kMaxHeaderBytes = 8 << 20;  // twice the longest text of a function
constexpr const char* kMetadataKey = "__metadata__";

// The container spells our dtypes as the text form does, in capitals.
std::string stored_name_of(DType dtype) {
  std::string name(name_of(dtype));
  for (char& c : name) c = static_cast<char>(std::toupper(c, std::locale::classic()));
  return name;
}

StoredTensor stored_tensor_of(const std::string& name, const Json& entry) {
  const std::string what = "tensor " + in_quotes(name);
  const std::string& dtype_name = string_in(entry, "dtype", what);
  const auto dtype = std::ranges::find(kDTypes, dtype_name, stored_name_of);
  if (dtype == std::end(kDTypes))
    throw Error(fmt::format("{} has the dtype {}, which shapejit lacks", what, in_quotes(dtype_name)));
  const Dims shape = naturals_of(member_of(entry, "shape", what), "the shape of " + what);
  const ops::Layout layout = row_major_layout(*dtype, shape, what);
  const Dims offsets = naturals_of(member_of(entry, "data_offsets", what), "the offsets of " + what);
  const std::int64_t bytes = runtime::span_of(layout).size();
  if (offsets.size() != 2 || offsets[1] - offsets[0] != bytes)
    throw Error(
        fmt::format("{} is {}, which takes {} bytes, but its offsets are {}", what, layout, bytes, offsets));
  return {layout, static_cast<std::uint64_t>(offsets[0]), static_cast<std::uint64_t>(offsets[1])};
}

std::span<std::byte> bytes_of_dense(const View& dense) {
  return {static_cast<std::byte*>(dense.data()),
          static_cast<std::size_t>(dense.numel() * size_of(dense.dtype()))};
}

}  // namespace

ops::Layout row_major_layout(DType dtype, const Dims& shape, std::string_view what) {
  // Strides of 0 cannot overflow, and the count of elements is checked with them.
  ops::Layout layout{dtype, shape, Dims::filled(shape.size(), 0)};
  if (runtime::find_fault(layout) == nullptr) layout.strides = ops::row_major_strides(shape);
  if (const char* const fault = runtime::find_fault(layout))
    throw Error(fmt::format("{} ({}) {}", what, layout, fault));
  return layout;
}

SafetensorsReader::SafetensorsReader(Bytes bytes) : bytes_(std::move(bytes)) {
  if (bytes_.size <= kLengthBytes)
    throw Error(fmt::format("it has {} bytes, so it is truncated or no safetensors file", bytes_.size));
  std::uint64_t length = 0;
  char first = 0;
  bytes_.read(0, as_writable_bytes(std::span(&length, 1)));
  bytes_.read(kLengthBytes, as_writable_bytes(std::span(&first, 1)));
  if (first != '{') throw Error("it is no safetensors file");
  if (length > kMaxHeaderBytes)
    throw Error(
        fmt::format("its header would have {} bytes, and a model's has at most {}", length, kMaxHeaderBytes));
  data_start_ = kLengthBytes + length;
  if (data_start_ > bytes_.size)
    throw Error(fmt::format("it is truncated: it has {} bytes, and its header alone takes {}", bytes_.size,
                            data_start_));

  std::string header(length, '\0');
  bytes_.read(kLengthBytes, as_writable_bytes(std::span(header)));
  entries_ = parse_json(header, "its header");
  if (const auto found = entries_.find(kMetadataKey); found != entries_.end()) {
    if (found->is_object()) metadata_ = std::move(*found);
    entries_.erase(found);
  }
}

std::map<std::string, StoredTensor> SafetensorsReader::list_tensors() const {
  std::map<std::string, StoredTensor> tensors;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges;
  for (const auto& [name, entry] : entries_.items()) {
    StoredTensor& tensor = tensors[name] = stored_tensor_of(name, entry);
    ranges.emplace_back(tensor.begin += data_start_, tensor.end += data_start_);
  }
  std::ranges::sort(ranges);
  std::uint64_t filled = data_start_;
  for (const auto& [begin, end] : ranges) {
    if (begin != std::exchange(filled, end)) throw Error("its tensors overlap, or leave a gap");
  }
  if (filled > bytes_.size)
    throw Error(
        fmt::format("it is truncated: it has {} bytes, and its tensors need {}", bytes_.size, filled));
  if (filled < bytes_.size)
    throw Error(fmt::format("it has {} bytes after its last tensor", bytes_.size - filled));
  return tensors;
}

Tensor SafetensorsReader::read(const StoredTensor& stored) const {
  Tensor tensor(stored.layout.dtype, stored.layout.shape);
  bytes_.read(stored.begin, bytes_of_dense(tensor));
  return tensor;
}

void write_safetensors(const Append& append, const std::map<std::string, std::string>& metadata,
                       const std::map<std::string, Input>& tensors) {
  // With the widest dtypes first, every tensor is aligned.
  std::multimap<int, const std::pair<const std::string, Input>*, std::greater<>> by_width;
  for (const auto& named : tensors) by_width.emplace(size_of(described_view(named.second)->dtype()), &named);

  Json header{{kMetadataKey, metadata}};
  std::int64_t offset = 0;
  for (const auto& [width, named] : by_width) {
    if (named->first == kMetadataKey) throw Error(fmt::format("no tensor can be named {}", kMetadataKey));
    const View& view = *described_view(named->second);
    const std::int64_t begin = std::exchange(offset, offset + view.numel() * width);
    header[named->first] = {{"dtype", stored_name_of(view.dtype())},
                            {"shape", std::vector(view.shape().begin(), view.shape().end())},
                            {"data_offsets", {begin, offset}}};
  }
  std::string text = header.dump();
  text.append(-text.size() % kLengthBytes, ' ');
  const std::uint64_t length = text.size();
  if (length > kMaxHeaderBytes)
    throw Error(fmt::format("its header would have {} bytes, and the most is {}", length, kMaxHeaderBytes));
  append(as_bytes(std::span(&length, 1)));
  append(as_bytes(std::span(text)));

  const Function copy = Function::parse("(weight) -> weight");
  for (const auto& [width, named] : by_width) {
    const View& view = *described_view(named->second);
    const Tensor dense(view.dtype(), view.shape());
    copy.call({named->second}, {dense});
    append(bytes_of_dense(dense));
  }
}

}  // namespace shapejit::model
