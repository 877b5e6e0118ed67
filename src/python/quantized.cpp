#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <shapejit/quantized.hpp>

#include "bindings.hpp"
#include "interpreter_lock.hpp"
#include "packed.hpp"

namespace shapejit::python {
namespace {

// Dtypes and gguf's types stand for their names.
std::string word_of(nb::handle choice) { return nb::str(nb::getattr(choice, "name", choice)).c_str(); }

PackedArray pack_quantized_arrays(nb::handle codes, nb::handle format_name, nb::handle scales,
                                  nb::handle zero_points, nb::handle activations_name) {
  const auto optional_view = [](const std::optional<LoneArray>& array) {
    return array ? array->view() : View();
  };
  const LoneArray codes_array("pack_quantized", "codes", codes);
  std::optional<LoneArray> scales_array;
  std::optional<LoneArray> zeros_array;
  if (!scales.is_none()) scales_array.emplace("pack_quantized", "scales", scales);
  if (!zero_points.is_none()) zeros_array.emplace("pack_quantized", "zero_points", zero_points);
  const Kind origin = std::max({kind_of(codes), kind_of(scales), kind_of(zero_points)});
  const std::string format = word_of(format_name);
  const std::string activations = word_of(activations_name);
  const Unlocked unlocked;
  return {
      pack_quantized({codes_array.view(), format, optional_view(scales_array), optional_view(zeros_array)},
                     activations),
      origin, true};
}

PackedArray quantize_array(nb::handle weight, nb::handle format_name, nb::handle activations_name,
                           std::optional<std::int64_t> group_size) {
  const LoneArray array("quantize", "weight", weight);
  const Kind origin = kind_of(weight);
  const std::string format = word_of(format_name);
  const std::string activations = word_of(activations_name);
  const Unlocked unlocked;
  return {quantize(array.view(), format, activations, group_size.value_or(0)), origin, true};
}

// A row-major copy of what has this dtype and shape, as an array of that kind.
nb::object new_array(Kind kind, const auto& source) {
  const ops::Layout layout{source.dtype(), source.shape(), ops::row_major_strides(source.shape())};
  try {
    const auto [array, data] = library_of(kind).allocate(layout);
    {
      const Unlocked unlocked;  // until before the return, which counts a reference
      View(data, layout.dtype, layout.shape).copy_(source);
    }
    return array;
  } catch (const Refusal& refusal) {
    throw Error(fmt::format("the result {}", refusal.reason));
  }
}

nb::tuple unpack_to_arrays(const PackedArray& weight) {
  const Quantized parts = [&] {
    const Unlocked unlocked;
    return unpack_quantized(weight.packed);
  }();
  const auto array_of = [&](const View& view) {
    return view.defined() ? new_array(weight.origin, view) : nb::none();
  };
  return nb::make_tuple(array_of(parts.codes), parts.format, array_of(parts.scales),
                        array_of(parts.zero_points));
}

}  // namespace

void bind_quantized(nb::module_& module) {
  module.def(
      "pack_quantized", pack_quantized_arrays, nb::arg("codes").none(), nb::arg("format"),
      nb::arg("scales") = nb::none(), nb::arg("zero_points") = nb::none(), nb::kw_only(),
      nb::arg("activations") = "f32",
      "Packs a quantized weight of N rows by K for linear(x, w). It stands for its values in f32.\n\n"
      "For a GGUF type such as 'q4_K', `codes` are its blocks as u8 [N, bytes of a row]. 'int8' and 'int4' "
      "take `scales` too. With activations='i8', products quantize their other factor, which is several "
      "times faster and less exact.");
  module.def("quantize", quantize_array, nb::arg("weight").none(), nb::arg("format"), nb::kw_only(),
             nb::arg("activations") = "f32", nb::arg("group_size") = nb::none(),
             "Rounds a float weight [N, K] to 'q8_0', 'q4_0' or 'int8', and packs it.\n\n"
             "'int8' has a scale for each group of `group_size` values, or else for each row.");
  module.def(
      "unpack_quantized", unpack_to_arrays, nb::arg("weight"),
      "The codes, format, scales and zero points from which `pack_quantized` makes the same weight again.");
  module.def(
      "dequantize", [](const PackedArray& weight) { return new_array(weight.origin, weight.packed); },
      nb::arg("weight"), "The values of a packed weight, as an array.");
}

}  // namespace shapejit::python
