#include "ops/window.hpp"

#include <algorithm>
#include <cctype>
#include <string>

namespace shapejit::ops {
namespace {

// Of a window's size, stride, padding or dilation, so that no position overflows.
constexpr std::int64_t kLargestSize = INT32_MAX;

// How a window moves along one dimension.
struct Slide {
  std::int64_t taps;
  std::int64_t step;
  std::int64_t dilation;
  std::int64_t padding;  // before the first element
  std::int64_t results = 0;

  std::int64_t span() const { return dilation * (taps - 1) + 1; }
};

using Slides = SmallVector<Slide, 3>;

std::size_t position_of(const Call& call, std::string_view name) { return call.schema().find(name).value(); }

void check_sizes(const Call& call, std::size_t i, std::size_t dims, std::int64_t least) {
  const auto* list = std::get_if<IntList>(&call[i]);
  if (list != nullptr && list->size() != 1 && list->size() != dims)
    call.refuse({i}, "it must be one integer, or a list of {}", dims);
  for (std::size_t dim = 0; dim < dims; ++dim) {
    const std::int64_t size = size_along(call, i, dim);
    if (size < least) call.refuse({i}, "it must {}", least == 0 ? "not be negative" : "be positive");
    if (size > kLargestSize) call.refuse({i}, "it must be below 2^31");
  }
}

// Gives the dimension of the channels.
std::size_t check_input(const Call& call, std::size_t dims) {
  if (call.rank(0) != dims + 1 && call.rank(0) != dims + 2) {
    call.refuse({0}, "it must have rank {} (batch, channels and {} more), or {} without a batch", dims + 2,
                dims, dims + 1);
  }
  return call.rank(0) - dims - 1;
}

// Of filters, or of images with a batch, as ATen tells the two memory formats apart.
bool has_channels_last(const Layout& layout) {
  if (layout.shape[1] == 1 || layout.strides[1] == 0) return false;
  std::int64_t least = layout.strides[1] * layout.shape[1];
  bool has_image = false;
  for (std::size_t dim = layout.shape.size(); dim-- > 2;) {
    if (layout.shape[dim] == 1) continue;
    if (layout.strides[dim] < least) return false;
    least = layout.strides[dim] * layout.shape[dim];
    has_image = true;
  }
  return has_image && (layout.shape[0] == 1 || layout.strides[0] >= least);
}

void shape_result(const Call& call, const Slides& slides, std::int64_t channels, bool channels_last,
                  Layout& result) {
  const std::size_t first = call.rank(0) - slides.size();
  result.dtype = call.dtype(0);
  result.shape = call.shape(0);
  result.shape[first - 1] = channels;
  for (std::size_t dim = 0; dim < slides.size(); ++dim) result.shape[first + dim] = slides[dim].results;
  call.require_addressable(result.shape);
  result.strides =
      channels_last ? channels_last_strides(result.shape, first - 1) : row_major_strides(result.shape);
}

// Appends a summed axis for the taps along the input's dimension `dim`, and gives that axis.
int add_taps(Contraction& parts, const Dims& input, int dim, const Slide& slide) {
  const auto tap = static_cast<int>(parts.sum_extents.size());
  parts.sum_extents.push_back(slide.taps);
  const ir::Window window{.axis = slide.results > 1 ? dim : ir::Window::kNoAxis,
                          .tap = tap,
                          .step = slide.step,
                          .dilation = slide.dilation,
                          .first = slide.padding,
                          .end = slide.padding + input[dim]};
  if (slide.taps > 1 || window.clips(slide.results, slide.taps) || parts.fold)
    parts.windows.push_back(window);
  if (input[dim] != 1) {
    IndexMap& map = parts.factor_maps[0];
    if (slide.results > 1) map.add(dim, dim, slide.step);
    if (slide.taps > 1) map.add(dim, IndexMap::kFirstSum + tap, slide.dilation);
    map.add(dim, IndexMap::kNoAxis, -slide.padding);
  }
  return IndexMap::kFirstSum + tap;
}

// ---- Convolution

enum ConvolutionArgument : std::uint8_t { kInput, kWeight, kBias, kStride, kPadding, kDilation, kGroups };

// Whether the padding is the word "same", in any letter case.
bool keeps_size(const Call& call, std::size_t dims) {
  const auto* typed = std::get_if<std::string>(&call[kPadding]);
  if (typed == nullptr) {
    check_sizes(call, kPadding, dims, 0);
    return false;
  }
  std::string word = *typed;
  std::erase_if(word, [](unsigned char each) { return std::isspace(each) != 0; });
  for (char& letter : word) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (word != "same" && word != "valid") call.refuse({kPadding}, R"(it must be "same", "valid" or integers)");
  return word == "same";
}

// The padding at both ends of a dimension together, unless it is "same".
std::int64_t given_padding(const Call& call, std::size_t dim) {
  if (std::holds_alternative<std::string>(call[kPadding])) return 0;  // "valid"
  return 2 * size_along(call, kPadding, dim);
}

Slides slides_of_filters(const Call& call, std::size_t dims) {
  check_sizes(call, kStride, dims, 1);
  check_sizes(call, kDilation, dims, 1);
  const bool is_same = keeps_size(call, dims);
  const bool has_no_images =
      std::ranges::count(std::span(call.shape(kInput)).first(call.rank(kInput) - dims), 0) > 0;
  Slides slides;
  for (std::size_t dim = 0; dim < dims; ++dim) {
    const std::size_t of_input = call.rank(kInput) - dims + dim;
    const std::int64_t extent = call.shape(kInput)[of_input];
    Slide& slide = slides.emplace_back(Slide{call.shape(kWeight)[2 + dim], size_along(call, kStride, dim),
                                             size_along(call, kDilation, dim), 0});
    if (slide.taps < 1 || slide.taps > kLargestSize)
      call.refuse({kWeight}, "a filter must have from 1 to 2^31 - 1 taps along dimension {}", 2 + dim);
    if (extent == 0 && !has_no_images) call.refuse({kInput}, "only its batch or its channels may be empty");
    if (is_same && slide.step != 1) call.refuse({kStride, kPadding}, R"("same" needs a stride of 1)");
    const std::int64_t added = is_same ? slide.span() - 1 : given_padding(call, dim);
    if (extent + added < slide.span()) {
      call.refuse({kInput, kWeight, kPadding, kDilation},
                  "along dimension {} the filter spans {}, but the padded input has only {}", of_input,
                  slide.span(), extent + added);
    }
    slide.padding = added / 2;
    slide.results = (extent + added - slide.span()) / slide.step + 1;
  }
  return slides;
}

void check_filters(const Call& call, std::size_t channels, std::size_t dims) {
  call.require_rank(kWeight, dims + 2);
  call.require_same_dtype(kInput, kWeight);
  if (call.dtype(kInput) == DType::kBool)
    call.refuse({kInput}, "it is defined for integers and floats, not for bool");
  const std::int64_t groups = call.integer(kGroups);
  const Dims& weight = call.shape(kWeight);
  if (groups < 1) call.refuse({kGroups}, "it must be positive");
  if (weight[0] == 0) call.refuse({kWeight}, "it must have at least one filter");
  if (weight[0] % groups != 0)
    call.refuse({kWeight, kGroups}, "its {} filters must divide evenly between the groups", weight[0]);
  if (const std::int64_t given = call.shape(kInput)[channels];
      given % groups != 0 || given / groups != weight[1]) {
    call.refuse({kInput, kWeight, kGroups},
                "input has {} channels, but each group of filters takes {}, and there are {} groups", given,
                weight[1], groups);
  }
  if (!call.has(kBias)) return;
  call.require_same_dtype(kInput, kBias);
  if (call.shape(kBias) != Dims{weight[0]})
    call.refuse({kBias, kWeight}, "bias must have one dimension, with an element for each filter");
}

// ---- Pooling

Slides slides_of_pool(const Call& call, std::size_t dims) {
  constexpr std::size_t kSize = 1;
  const std::size_t stride = call[2] == Argument(IntList()) ? kSize : 2;
  const std::size_t padding = position_of(call, "padding");
  const std::optional<std::size_t> dilation = call.schema().find("dilation");
  const bool rounds_up = call.integer(position_of(call, "ceil_mode")) != 0;
  for (const std::size_t i : {kSize, stride, dilation.value_or(kSize)}) check_sizes(call, i, dims, 1);
  check_sizes(call, padding, dims, 0);
  Slides slides;
  for (std::size_t dim = 0; dim < dims; ++dim) {
    const std::size_t of_input = call.rank(0) - dims + dim;
    const std::int64_t extent = call.shape(0)[of_input];
    Slide& slide = slides.emplace_back(Slide{size_along(call, kSize, dim), size_along(call, stride, dim),
                                             dilation ? size_along(call, *dilation, dim) : 1,
                                             size_along(call, padding, dim)});
    if (slide.padding > slide.taps / 2)
      call.refuse({kSize, padding}, "padding must be at most half of kernel_size");
    const std::int64_t room = extent + 2 * slide.padding - slide.span() + (rounds_up ? slide.step - 1 : 0);
    slide.results = room < 0 ? 0 : room / slide.step + 1;
    // No window starts in the padding at the end.
    if (rounds_up && (slide.results - 1) * slide.step >= extent + slide.padding) --slide.results;
    if (slide.results < 1) {
      const std::string reason =
          fmt::format("along dimension {} the window spans {}, but the padded input has only {}", of_input,
                      slide.span(), extent + 2 * slide.padding);
      if (dilation && slide.dilation > 1) call.refuse({0, kSize, padding, *dilation}, "{}", reason);
      call.refuse({0, kSize, padding}, "{}", reason);
    }
  }
  return slides;
}

// ATen asks this of avg_pool3d alone.
void require_room_without_padding(const Call& call, const Slides& slides) {
  for (std::size_t dim = call.rank(0) - slides.size(); const Slide& slide : slides) {
    if (slide.taps > call.shape(0)[dim])
      call.refuse({0, 1}, "along dimension {} the window must fit into the input without its padding", dim);
    ++dim;
  }
}

}  // namespace

TypedValue lower_maximum(ir::Builder& b, const TypedValue& maximum, DType dtype) {
  if (is_floating(dtype) || size_of(dtype) >= 4) return wrapped(maximum.value, dtype);
  return wrapped(b.max(maximum.value, b.integer(ir::Type::kI32, range_of(dtype).lowest)), dtype);
}

std::int64_t size_along(const Call& call, std::size_t i, std::size_t dim) {
  const auto* list = std::get_if<IntList>(&call[i]);
  return list == nullptr ? call.integer(i) : (*list)[list->size() == 1 ? 0 : dim];
}

Dims channels_last_strides(const Dims& shape, std::size_t channels) {
  Dims moved = shape;
  std::rotate(moved.begin() + channels, moved.begin() + channels + 1, moved.end());
  Dims strides = row_major_strides(moved);
  std::rotate(strides.begin() + channels, strides.end() - 1, strides.end());
  return strides;
}

// The terms go by the outer taps, then by channel, and then by the last taps, which a tile unrolls.
Contraction infer_convolution(const Call& call, std::size_t dims, Layout& result) {
  const std::size_t channels = check_input(call, dims);
  check_filters(call, channels, dims);
  const Dims& input = call.shape(kInput);
  const Dims& weight = call.shape(kWeight);
  const Slides slides = slides_of_filters(call, dims);
  // ATen's conv1d makes its input contiguous first.
  const bool follows_input = channels == 1 && dims > 1 && has_channels_last(call.layout(kInput));
  // As in ATen, an input without channels gives a result without any.
  shape_result(call, slides, input[channels] == 0 ? 0 : weight[0],
               follows_input || has_channels_last(call.layout(kWeight)), result);

  Contraction parts{.factors = {kInput, kWeight},
                    .factor_dtype = result.dtype,
                    .channel_dim = channels,
                    .groups = call.integer(kGroups)};
  if (call.has(kBias)) parts.addend = kBias;
  auto& [of_input, of_weight] = parts.factor_maps;
  const auto channel = static_cast<int>(channels);
  if (channels == 1 && input[0] != 1) of_input.add(0, 0);
  if (weight[0] != 1) of_weight.add(0, channel);
  for (std::size_t dim = 0; dim < dims; ++dim) {
    if (dim + 1 == dims) {
      const int axis = IndexMap::kFirstSum + static_cast<int>(parts.sum_extents.size());
      parts.sum_extents.push_back(weight[1]);
      if (weight[1] != 1) of_input.add(channel, axis);
      if (weight[1] != 1) of_weight.add(1, axis);
    }
    const int axis = add_taps(parts, input, channel + 1 + static_cast<int>(dim), slides[dim]);
    if (slides[dim].taps != 1) of_weight.add(2 + static_cast<int>(dim), axis);
    // One tap that meets no padding is no sum, and its axis would hide K from a matrix product.
    if (parts.windows.empty() || parts.windows.back().tap != axis - IndexMap::kFirstSum)
      parts.sum_extents.pop_back();
  }
  if (parts.groups > 1) of_input.add(channel, parts.group_axis(), weight[1]);
  return parts;
}

Contraction infer_pooling(const Call& call, std::size_t dims, ir::Op fold, Layout& result) {
  const std::size_t channels = check_input(call, dims);
  const Dims& input = call.shape(0);
  if (std::ranges::count(std::span(input).subspan(channels), 0) > 0)
    call.refuse({0}, "only its batch may be empty");
  const DType dtype = call.dtype(0);
  const bool is_average = fold == ir::Op::kAdd;
  const bool takes_dtype = is_average ? is_floating(dtype) || dtype == DType::kI64 : dtype != DType::kBool;
  if (!takes_dtype) call.refuse({0}, "it is defined for floats and {}", is_average ? "i64" : "integers");
  if (const auto divisor = call.schema().find("divisor_override");
      divisor && call[*divisor] == Argument(Scalar(0)))
    call.refuse({*divisor}, "it must not be zero");
  const Slides slides = slides_of_pool(call, dims);
  if (is_average && dims == 3) require_room_without_padding(call, slides);
  // ATen's max_pool1d and avg_pool3d always give a row-major result.
  const bool can_follow_input = channels == 1 && dims != (is_average ? 3 : 1);
  shape_result(call, slides, input[channels], can_follow_input && has_channels_last(call.layout(0)), result);

  Contraction parts{.factor_dtype = dtype, .channel_dim = channels, .fold = fold};
  parts.factor_maps[0] = IndexMap::identity(Dims(std::span(input).first(channels + 1)));
  for (std::size_t dim = 0; dim < dims; ++dim)
    add_taps(parts, input, static_cast<int>(channels + 1 + dim), slides[dim]);
  return parts;
}

}  // namespace shapejit::ops
