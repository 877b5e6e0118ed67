#pragma once

#include <shapejit/packed.hpp>
#include <shapejit/scalar.hpp>
#include <shapejit/tensor.hpp>
#include <shapejit/view.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Operands as the command line and the benchmark tables spell them. Letter case and spaces don't matter.
namespace shapejit::cli {

// What follows the shape of a packed input: "packed along -1", and perhaps "as q4_K" and "by i8"; or "packed
// as filters", and perhaps "for 32 groups".
struct Packing {
  std::optional<std::int64_t> sum_dim;
  std::string format;
  std::string activations = "f32";
  std::optional<std::int64_t> groups;  // of filters

  bool is_packed() const { return sum_dim || groups; }
};

// A View of null data from "f32[8,128,12,64]": a dtype, and the shape as it is stored, row-major. After that,
// "^0213" permutes the dimensions, "/2" takes every second element of the last one, and "with strides [1,8]"
// gives any others. Only with a `packing` may it be packed. Throws Error.
View parse_layout(std::string_view text, Packing* packing = nullptr);

// A run-time scalar from "2", "-0.5", "inf" or "true". Empty when the text is no number.
std::optional<Scalar> parse_scalar(std::string_view text);

// Where random floats lie. Integers lie in [0, 100) when `low` is not negative, and else in [-100, 100).
struct Interval {
  double low = -1;
  double high = 1;
  double grain = 0;  // if not 0, every value is a multiple of it
  std::int64_t index_end =
      0;  // if not 0, integers lie from 0 to below it instead, as far as their dtype goes
};

// A tensor of the layout's dtype, shape and strides, with uniform random values, in the gaps too. No
// stride is negative.
Tensor random_tensor(const View& layout, std::uint64_t seed, Interval interval = {});

// A weight of the layout's dtype and shape. Quantized ones have random codes, and int8 and int4 one scale a
// row.
Packed random_weight(const View& layout, const Packing& packing, std::uint64_t seed, Interval interval);

// How many elements lie from the lowest to the highest, gaps included.
std::int64_t span_of(const View& view);

// The element that lies `offset` elements after the view's first.
double element_at(const View& view, std::int64_t offset);

}  // namespace shapejit::cli
