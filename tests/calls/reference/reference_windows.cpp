#include "calls/reference/reference_windows.hpp"

#include <algorithm>
#include <cmath>

#include "calls/reference/formats.hpp"

#include "calls/reference/sum.hpp"

namespace shapejit::test {
namespace {

// One place of the window, in one channel of one image.
struct Placement {
  struct Tap {
    std::int64_t of_filter;  // row-major positions
    std::int64_t of_image;
  };

  std::vector<Tap> taps{{0, 0}};  // those that meet no padding
  std::int64_t padded_taps = 1;   // those that lie in the image or its padding
};

// In the row-major order of the results.
std::vector<Placement> placements(const Shape& images, const Slides& slides) {
  std::vector<Placement> all(1);
  for (std::size_t dim = 0; dim < slides.size(); ++dim) {
    const Slide& slide = slides[dim];
    const std::int64_t extent = images[2 + dim];
    std::vector<Placement> longer;
    for (const Placement& outer : all) {
      for (std::int64_t result = 0; result < slide.results(extent); ++result) {
        Placement& placement = longer.emplace_back(Placement{{}, 0});
        for (std::int64_t tap = 0; tap < slide.taps; ++tap) {
          const std::int64_t at = result * slide.stride + tap * slide.dilation - slide.before;
          if (at < extent + slide.after) placement.padded_taps += outer.padded_taps;
          if (at < 0 || at >= extent) continue;
          for (const auto [of_filter, of_image] : outer.taps)
            placement.taps.push_back({of_filter * slide.taps + tap, of_image * extent + at});
        }
      }
    }
    all = std::move(longer);
  }
  return all;
}

std::int64_t elements_of_a_channel(const Array& array) {
  return element_count(Shape(array.shape.begin() + 2, array.shape.end()));
}

// `value_at` takes an image, a channel of the result and a Placement.
Array for_each_window(const Array& images, std::int64_t channels, const Slides& slides,
                      const auto& value_at) {
  Array result{images.dtype, {images.shape[0], channels}, {}};
  for (std::size_t dim = 0; dim < slides.size(); ++dim)
    result.shape.push_back(slides[dim].results(images.shape[2 + dim]));
  const std::vector<Placement> all = placements(images.shape, slides);
  for (std::int64_t i = 0; i < images.shape[0] * channels; ++i) {
    for (const Placement& placement : all)
      result.elements.push_back(value_at(i / channels, i % channels, placement));
  }
  return result;
}

// `fold` takes the values in a window, and its Placement.
Array pooled(const Array& images, const Slides& slides, const auto& fold) {
  const std::int64_t channels = images.shape[1];
  const std::int64_t area = elements_of_a_channel(images);
  return for_each_window(
      images, channels, slides, [&](std::int64_t image, std::int64_t channel, const Placement& placement) {
        std::vector<Real> values;
        for (const Placement::Tap& tap : placement.taps)
          values.push_back(images.elements[(image * channels + channel) * area + tap.of_image].value);
        return fold(values, placement);
      });
}

}  // namespace

std::int64_t Slide::results(std::int64_t extent) const {
  const std::int64_t overhang = rounds_up ? stride - 1 : 0;
  std::int64_t count = 0;
  while (count * stride + span() <= before + extent + after + overhang) ++count;
  return rounds_up && (count - 1) * stride >= before + extent ? count - 1 : count;
}

Array convolved(const Array& images, const Array& filters, const Slides& slides, std::int64_t groups) {
  const std::int64_t area = elements_of_a_channel(images);
  const std::int64_t taps = elements_of_a_channel(filters);
  const std::int64_t depth = filters.shape[1];
  const auto value_at = [&](std::int64_t image, std::int64_t filter, const Placement& placement) {
    const std::int64_t first_channel = (image * groups + filter / (filters.shape[0] / groups)) * depth;
    Sum sum(images.dtype);
    for (std::int64_t channel = 0; channel < depth; ++channel) {
      for (const auto [of_filter, of_image] : placement.taps) {
        sum.add(images.elements[(first_channel + channel) * area + of_image].value,
                filters.elements[(filter * depth + channel) * taps + of_filter].value);
      }
    }
    return sum.result();
  };
  return for_each_window(images, filters.shape[0], slides, value_at);
}

Array window_maxima(const Array& images, const Slides& slides) {
  return pooled(images, slides, [&](const std::vector<Real>& values, const Placement& /*placement*/) {
    Real largest = is_floating(images.dtype) ? -HUGE_VALL : lowest_of(images.dtype);
    for (const Real value : values) {
      if (std::isnan(value)) return Number{value};
      if (value > largest || (value == largest && !std::signbit(value))) largest = value;
    }
    return Number{largest};
  });
}

Array window_means(const Array& images, const Slides& slides, bool counts_padding,
                   std::optional<std::int64_t> divisor) {
  const DType type = compute_type(images.dtype);
  return pooled(images, slides, [&](const std::vector<Real>& values, const Placement& placement) {
    Sum sum(images.dtype);
    for (const Real value : values) sum.add(value, 1);
    const auto [total, error] = sum.result();
    const std::int64_t count = divisor.value_or(counts_padding ? placement.padded_taps : std::ssize(values));
    if (!is_floating(type)) return Number{wrap(static_cast<Wide>(total) / count, type)};
    if (!std::isfinite(total)) return Number{total / count};
    return Number{total / count, error + std::fabs(total / count) * float_format(type).epsilon()};
  });
}

}  // namespace shapejit::test
