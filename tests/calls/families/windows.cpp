#include "calls/families/windows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "calls/families/elementwise.hpp"

namespace shapejit::test {
namespace {

Shape each_of(const Slides& slides, std::int64_t Slide::* size) {
  Shape sizes;
  for (const Slide& slide : slides) sizes.push_back(slide.*size);
  return sizes;
}

// One number stands for several equal ones.
std::string spell_sizes(const Slides& slides, std::int64_t Slide::* size) {
  const Shape sizes = each_of(slides, size);
  return std::ranges::count(sizes, sizes[0]) == std::ssize(sizes) ? std::to_string(sizes[0])
                                                                  : describe(sizes);
}

std::string spell_convolution(const Slides& slides, const char* bias, const std::string& padding,
                              std::int64_t groups) {
  return fmt::format("conv{}d($0, $1, {}, {}, {}, {}, {})", slides.size(), bias,
                     spell_sizes(slides, &Slide::stride), padding, spell_sizes(slides, &Slide::dilation),
                     groups);
}

Shape with_leading(const Shape& leading, Shape shape) {
  shape.insert(shape.begin(), leading.begin(), leading.end());
  return shape;
}

// What convolutions and poolings draw alike.
class RandomWindows {
 protected:
  using Id = Case::Id;

  explicit RandomWindows(Draft& draft) : draft_(draft) {}

  // It favours the neighbours of the widths of vectors and panels.
  std::int64_t channel_count() {
    if (random_.percent(45)) return random_.between(1, 9);
    return random_.pick({16, 16, 32, 32, 48, 64, 64, 96, 128}) + random_.pick({0, 0, 0, -1, 1, 5});
  }

  Slide random_slide() {
    const bool is_long = slides_.size() == 1 && random_.percent(15);
    return {.taps = is_long ? random_.between(6, 40) : random_.pick({3, 3, 3, 1, 1, 2, 4, 5, 7}),
            .stride = random_.pick({1, 1, 1, 1, 2, 2, 3, 5}),
            .dilation = random_.pick({1, 1, 1, 1, 2, 3})};
  }

  // Of about `most_places` places of the window at most, and at least one.
  Shape image_extents(std::int64_t most_places) {
    Shape places(slides_.size());
    for (std::int64_t& count : places)
      count = random_.percent(50) ? random_.between(2, 15) : random_extent(random_);
    places = shrunk(random_, places, std::max<std::int64_t>(most_places, 8));
    Shape extents;
    for (std::size_t dim = 0; const Slide& slide : slides_) {
      const std::int64_t padded =
          (places[dim++] - 1) * slide.stride + slide.span() + random_.between(0, slide.stride - 1);
      extents.push_back(std::max<std::int64_t>(1, padded - slide.before - slide.after));
    }
    return extents;
  }

  Id input_in_any_layout(const Array& array) {
    if (array.shape.size() < slides_.size() + 2 || !random_.percent(40)) return draft_.input(array);
    return case_.input(array, channels_last_layout(array.shape));
  }

  Array without_absent_batch(Array array) const {
    if (!has_batch_) array.shape.erase(array.shape.begin());
    return array;
  }

  // As the input holds them, whose layout may repeat elements.
  Array batch_in(Id images) const {
    Array array = case_.array(images);
    if (!has_batch_) array.shape.insert(array.shape.begin(), 1);
    return array;
  }

  // Its operands vary by channel, as a norm's do, or are residuals, or broadcast in any other way.
  void add_epilogue(Id windows) {
    const DType dtype = case_.array(windows).dtype;
    const Shape shape = case_.array(windows).shape;
    const bool has_epilogue = random_.percent(50);
    while (has_epilogue && draft_.kept.size() < 3 && random_.percent(60)) {
      const Shape by_channel = with_leading({shape[has_batch_ ? 1 : 0]}, Shape(slides_.size(), 1));
      const Shape own = random_.percent(35) ? by_channel : random_broadcast_source(random_, shape);
      draft_.keep(input_in_any_layout(random_array(random_, dtype, own, Values::kOrdinary)));
    }
    draft_.keep(windows);
    add_pointwise_steps(draft_, has_epilogue ? random_.between(1, 5) : 0);
    if (has_batch_ && random_.percent(10)) case_.output(windows, dtype, channels_last_layout(shape));
  }

  Draft& draft_;
  Random& random_ = draft_.random;
  Case& case_ = draft_.c;
  Slides slides_ = Slides(random_.pick({2, 2, 2, 1, 1, 3}));
  bool has_batch_ = !random_.percent(10);
  std::int64_t batch_ = !has_batch_ ? 1 : random_.percent(2) ? 0 : random_.pick({1, 1, 1, 2, 2, 3, 5});
};

class RandomConvolution : RandomWindows {
 public:
  explicit RandomConvolution(Draft& draft) : RandomWindows(draft) {}

  void write() {
    const std::string padding = choose_slides();
    const std::int64_t groups = random_.percent(55)   ? 1
                                : random_.percent(50) ? random_.between(2, 4)
                                                      : channel_count();
    const Shape shape = shape_of_filters(groups);
    const Shape extents =
        image_extents(kMostTerms / element_count(shape) / std::max<std::int64_t>(batch_, 1));
    const Id images = input_in_any_layout(without_absent_batch(
        random_array(random_, dtype_, with_leading({batch_, groups * shape[1]}, extents), values_)));
    const Id filters = input_in_any_layout(random_array(random_, dtype_, shape, values_));
    if (random_.percent(50)) case_.pack_filters(filters, random_.percent(15) ? 1 : groups);

    std::vector arguments{images, filters};
    Array sums = convolved(batch_in(images), case_.array(filters), slides_, groups);
    if (random_.percent(50)) {
      Array bias = case_.array(arguments.emplace_back(draft_.input(dtype_, {shape[0]}, values_)));
      bias.shape.resize(slides_.size() + 1, 1);
      sums = scaled_sum(1, bias, 1, sums);
    }
    add_epilogue(
        case_.define(spell_convolution(slides_, arguments.size() > 2 ? "$2" : "None", padding, groups),
                     arguments, without_absent_batch(std::move(sums))));
  }

 private:
  static constexpr std::int64_t kMostTerms = 150'000;
  static constexpr std::int64_t kMostWeights = 12'000;

  // Gives the padding's spelling.
  std::string choose_slides() {
    const bool is_pointwise = random_.percent(12);
    const bool is_same = random_.percent(10);
    for (Slide& slide : slides_) {
      slide = random_slide();
      if (is_pointwise) slide.taps = 1;
      if (slides_.size() == 3) slide.taps = std::min<std::int64_t>(slide.taps, 4);
      const std::int64_t half = (slide.span() - 1) / 2;
      slide.before = slide.after = random_.percent(20) ? random_.between(0, slide.span() + 2)
                                                       : random_.pick<std::int64_t>({half, half, 0});
      if (is_same) slide = {slide.taps, 1, slide.dilation, half, slide.span() - 1 - half};
    }
    if (is_same) return "'same'";
    const std::string padding = spell_sizes(slides_, &Slide::before);
    return padding == "0" && random_.percent(20) ? "'valid'" : padding;
  }

  // Many groups are mostly depthwise.
  Shape shape_of_filters(std::int64_t groups) {
    const auto in_a_group = [&] { return groups > 4 ? random_.pick({1, 1, 1, 1, 2, 4}) : channel_count(); };
    const std::int64_t filters = groups * in_a_group();
    const Shape taps = each_of(slides_, &Slide::taps);
    const std::int64_t most_channels =
        std::max<std::int64_t>(1, kMostWeights / filters / element_count(taps));
    return with_leading({filters, std::min(in_a_group(), most_channels)}, taps);
  }

  DType dtype_ = random_.percent(75) ? random_float_dtype(random_) : random_number_dtype(random_);
  // Whole values make the sum exact, so that one misplaced term shows. Others show a sum of too few bits.
  Values values_ = random_.percent(is_floating(dtype_) ? 70 : 20) ? Values::kSmallWhole : Values::kOrdinary;
};

class RandomPooling : RandomWindows {
 public:
  explicit RandomPooling(Draft& draft) : RandomWindows(draft) {}

  void write() {
    const bool is_maximum = random_.percent(50);
    const bool rounds_up = random_.percent(40);
    for (Slide& slide : slides_) {
      slide = random_slide();
      if (!is_maximum) slide.dilation = 1;
      slide.before = slide.after = random_.between(0, slide.taps / 2);
      slide.rounds_up = rounds_up;
    }
    const std::string window =
        fmt::format("{}d($0, {}, {}, {}, ceil_mode={}", slides_.size(), spell_sizes(slides_, &Slide::taps),
                    spell_sizes(slides_, &Slide::stride), spell_sizes(slides_, &Slide::before),
                    rounds_up ? "True" : "False");
    add_epilogue(is_maximum ? add_maxima(window) : add_means(window));
  }

 private:
  static constexpr std::int64_t kMostElements = 20'000;

  Id add_images(DType dtype, Values values, bool must_hold_a_window = false) {
    std::int64_t of_a_place = std::max<std::int64_t>(batch_, 1);
    for (const Slide& slide : slides_) of_a_place *= std::max(slide.stride, slide.taps);
    const std::int64_t channels = std::min(channel_count(), 1 + kMostElements / of_a_place);
    Shape shape = with_leading({batch_, channels}, image_extents(kMostElements / of_a_place / channels));
    for (std::size_t dim = 0; must_hold_a_window && dim < slides_.size(); ++dim)
      shape[2 + dim] = std::max(shape[2 + dim], slides_[dim].taps);
    Array images = random_array(random_, dtype, shape, values);
    if (is_floating(dtype) && !images.elements.empty() && random_.percent(25))
      images.elements[random_.below(images.elements.size())].value = NAN;
    return input_in_any_layout(without_absent_batch(std::move(images)));
  }

  Id add_maxima(const std::string& window) {
    const DType dtype = random_number_dtype(random_);
    const Id images = add_images(dtype, random_.percent(30) ? Values::kWithSpecial : Values::kOrdinary);
    return case_.define(
        fmt::format("max_pool{}, dilation={})", window, spell_sizes(slides_, &Slide::dilation)), {images},
        without_absent_batch(window_maxima(batch_in(images), slides_)));
  }

  Id add_means(const std::string& window) {
    const DType dtype = random_.percent(12) ? DType::kI64 : random_float_dtype(random_);
    const Id images =
        add_images(dtype, random_.percent(50) ? Values::kSmallWhole : Values::kOrdinary, slides_.size() == 3);
    const bool counts_padding = random_.percent(50);
    std::optional<std::int64_t> divisor;
    if (slides_.size() > 1 && random_.percent(15)) divisor = random_.pick({1, 3, -2});
    return case_.define(
        fmt::format("avg_pool{}, count_include_pad={}{})", window, counts_padding ? "True" : "False",
                    divisor ? fmt::format(", divisor_override={}", *divisor) : ""),
        {images}, without_absent_batch(window_means(batch_in(images), slides_, counts_padding, divisor)));
  }
};

}  // namespace

Layout channels_last_layout(const Shape& shape) {
  Shape moved = shape;
  std::rotate(moved.begin() + 1, moved.begin() + 2, moved.end());
  Shape strides = row_major_strides(moved);
  std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
  return {strides};
}

Case::Id add_convolution(Case& c, Case::Id images, Case::Id filters, const Slides& slides,
                         std::int64_t groups) {
  return c.define(spell_convolution(slides, "None", spell_sizes(slides, &Slide::before), groups),
                  {images, filters}, convolved(c.array(images), c.array(filters), slides, groups));
}

void write_convolution(Draft& draft) { RandomConvolution(draft).write(); }

void write_pooling(Draft& draft) { RandomPooling(draft).write(); }

}  // namespace shapejit::test
