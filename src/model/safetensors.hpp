#pragma once

#include <shapejit/operand.hpp>
#include <shapejit/tensor.hpp>

#include <cstdint>
#include <map>
#include <string>

#include "model/files.hpp"
#include "model/json.hpp"
#include "ops/layout.hpp"

// The safetensors container: the length of a header in 8 bytes, that header in JSON, and then row-major
// tensors with no gaps between them.
namespace shapejit::model {

// Throws Error if it is too large.
ops::Layout row_major_layout(DType dtype, const Dims& shape, std::string_view what);

struct StoredTensor {
  ops::Layout layout;
  std::uint64_t begin = 0;  // in the file
  std::uint64_t end = 0;
};

class SafetensorsReader {
 public:
  // Reads only the header.
  explicit SafetensorsReader(Bytes bytes);

  // An object, which may be empty.
  const Json& metadata() const { return metadata_; }
  // Throws Error unless they fill the rest of the file exactly, so that their sizes can be trusted.
  std::map<std::string, StoredTensor> list_tensors() const;
  Tensor read(const StoredTensor& stored) const;

 private:
  Bytes bytes_;
  std::uint64_t data_start_ = 0;
  Json entries_;
  Json metadata_ = Json::object();
};

// A tensor may have any strides, or be packed.
void write_safetensors(const Append& append, const std::map<std::string, std::string>& metadata,
                       const std::map<std::string, Input>& tensors);

}  // namespace shapejit::model
