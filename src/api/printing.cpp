#include <shapejit/printing.hpp>

#include <algorithm>
#include <string>

#include "api/elements.hpp"
#include "api/internal.hpp"
#include "ir/dtypes.hpp"
#include "ir/formatting.hpp"

namespace shapejit {
namespace {

// As in NumPy and PyTorch.
constexpr std::int64_t kMostUnabridged = 1000;
constexpr std::int64_t kEdgeItems = 3;

// Writes the elements in nested brackets, in columns of one width.
class ElementPrinter {
 public:
  ElementPrinter(const View& view, std::int64_t digits) : view_(view), digits_(digits) {
    if (view.numel() > kMostUnabridged) choose_ends();
    print(0, 0);  // to find the width
    text_.clear();
    print(0, 0);
  }

  const std::string& text() const { return text_; }

 private:
  // From the innermost dimension out, so that many short dimensions cannot add up to a long page.
  void choose_ends() {
    std::int64_t shown = 1;
    for (std::size_t dim = view_.rank(); dim-- > 0;) {
      const std::int64_t extent = view_.shape()[dim];
      const bool has_room = shown * std::min(extent, 2 * kEdgeItems) <= kMostUnabridged;
      heads_[dim] = has_room ? kEdgeItems : 1;
      tails_[dim] = has_room ? kEdgeItems : 0;
      shown *= std::min(extent, heads_[dim] + tails_[dim]);
    }
  }

  void print(std::size_t dim, std::int64_t offset) {
    if (dim == view_.rank()) {
      const std::string element = detail::text_of(api::element_at(view_, offset), digits_);
      width_ = std::max(width_, element.size());
      text_ += fmt::format("{:>{}}", element, width_);
      return;
    }
    const std::size_t inner = view_.rank() - dim - 1;
    const std::string separator =
        inner == 0 ? ", "
                   : "," + std::string(std::min<std::size_t>(inner, 2), '\n') + std::string(dim + 1, ' ');
    const std::int64_t extent = view_.shape()[dim];
    text_ += '[';
    for (std::int64_t i = 0; i < extent; ++i) {
      if (i > 0) text_ += separator;
      if (i == heads_[dim] && i < extent - tails_[dim]) {
        text_ += "...";
        i = extent - tails_[dim] - 1;
      } else {
        print(dim + 1, offset + i * view_.strides()[dim]);
      }
    }
    text_ += ']';
  }

  const View& view_;
  std::int64_t digits_;
  // How many indices are shown at the start and at the end of each dimension.
  Dims heads_ = view_.shape();
  Dims tails_ = Dims::filled(view_.rank(), 0);
  std::size_t width_ = 0;
  std::string text_;
};

}  // namespace

std::string detail::text_of(const View& view, std::int64_t digits) {
  if (!view.defined()) return "an unassigned tensor";
  require_sound("<<", view);
  const std::string layout = fmt::format("{}{}", view.dtype(), view.shape());
  if (view.numel() == 0) return layout + " []";
  if (view.data() == nullptr) return layout + " with no data";
  return layout + (view.rank() > 1 ? "\n" : " ") + ElementPrinter(view, digits).text();
}

std::string detail::text_of(const Scalar& number, std::int64_t digits) {
  constexpr std::int64_t kMostDigits = 17;  // which tell all doubles apart
  if (number.dtype() == DType::kBool) return fmt::to_string(number.to<bool>());
  if (!is_floating(number.dtype())) return ops::to_string(number);
  return fmt::format("{:.{}g}", number.to<double>(), std::clamp<std::int64_t>(digits, 1, kMostDigits));
}

std::string detail::text_of(const Dims& dims, std::int64_t /*digits*/) { return fmt::format("{}", dims); }

std::string detail::text_of(DType dtype, std::int64_t /*digits*/) {
  return std::string(is_known(dtype) ? name_of(dtype) : "no DType");
}

}  // namespace shapejit
