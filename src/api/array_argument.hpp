#pragma once

#include <shapejit/view.hpp>

#include <string>
#include <string_view>

namespace shapejit::api {

// An array that a function was given. One whose layout is wrong in itself is refused at once.
class ArrayArgument {
 public:
  ArrayArgument(std::string_view operation, std::string_view name, const View& view);

  // Throws "pack_quantized: scales is f32[3]; <reason>".
  [[noreturn]] void refuse(const std::string& reason) const;
  // Its elements in row-major order. They are copied only if they must be.
  View dense(DType dtype) const;
  const View* operator->() const { return &view_; }

 private:
  std::string_view operation_;
  std::string_view name_;
  View view_;
};

}  // namespace shapejit::api
