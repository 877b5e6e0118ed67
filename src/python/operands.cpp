#include "operands.hpp"

#include <bit>
#include <utility>

#include "packed.hpp"
#include "runtime/safety/overlap.hpp"

namespace shapejit::python {
namespace {

// Fields of one array take a few steps. Only contrived strides need more, and are refused.
constexpr std::int64_t kFieldOverlapSteps = 1 << 20;

// Whether a View can describe the array. If so, its strides now count elements.
bool convert_strides(Array& array) {
  const int shift = std::countr_zero(static_cast<unsigned>(size_of(array.dtype)));
  std::int64_t used_bits = 0;
  for (std::size_t i = 0; i < array.shape.size(); ++i) {
    if (array.shape[i] > 1) used_bits |= array.byte_strides[i];
    array.byte_strides[i] >>= shift;
  }
  return !array.negated && (used_bits & (size_of(array.dtype) - 1)) == 0;
}

ops::Layout layout_in_bytes(const Array& array) {
  ops::Layout layout{DType::kU8, array.shape, array.byte_strides};
  layout.shape.push_back(size_of(array.dtype));
  layout.strides.push_back(1);
  return layout;
}

}  // namespace

Operands::Operands(const runtime::Definition& definition, CallMemory& memory)
    : definition_(&definition),
      views_(definition.input_count() + definition.output_count(), memory),
      inputs_(definition.input_count(), memory),
      outputs_(definition.output_count(), memory),
      targets_(definition.output_count(), memory) {}

void Operands::add_input(const Arguments::Value& value) {
  if (value.kind == Kind::kNumber) {
    inputs_.add(scalar_of(value.object));
  } else if (value.kind == Kind::kPacked) {
    inputs_.add(packed_array(value.object).packed);
  } else {
    add_view(value.object, library_of(value.kind), false);
    inputs_.add(views_.back());
  }
}

void Operands::add_weights(std::span<const Input> weights) {
  for (const Input& weight : weights) inputs_.add(weight);
}

void Operands::add_output(nb::handle array) {
  const Kind kind = kind_of(array);
  if (kind == Kind::kPacked)
    definition_->refuse(inputs_.size() + outputs_.size(), "is packed, so it can only be an input");
  if (!is_array(kind)) {
    nb::raise_type_error("out must be a NumPy array or a PyTorch tensor, not %s",
                         Py_TYPE(array.ptr())->tp_name);
  }
  const ArrayLibrary& library = library_of(kind);
  targets_.add(Target{array, &library, add_view(array, library, true)});
  outputs_.add(views_.back());
}

void Operands::add_output(const View& view) { outputs_.add(views_.add(view)); }

nb::handle Operands::add_view(nb::handle array, const ArrayLibrary& library, bool is_output) {
  const std::size_t operand = inputs_.size() + outputs_.size();
  Array description;
  try {
    if (std::exchange(checked_library_, &library) != &library) library.check_thread();
    library.describe(array, description);
  } catch (const Refusal& refusal) {
    definition_->refuse(operand, refusal.reason);
  } catch (const Error& error) {
    definition_->refuse(operand, fmt::format("cannot be used: {}", error.what()));
  }
  if (is_output && !description.writable) definition_->refuse(operand, "is read-only");
  if (convert_strides(description)) [[likely]] {
    views_.add(description.data, description.dtype, description.shape, description.byte_strides);
    return {};
  }
  const nb::handle copy = copies_.emplace_back(library.copy(array));
  add_view(copy, library, is_output);
  return copy;
}

void Operands::begin_writing() const {
  if (!copies_.empty()) check_targets_are_apart();
  for (const Target& target : targets_) target.library->announce_write(target.array);
}

void Operands::finish_writing() const {
  for (const Target& target : targets_) {
    if (target.stand_in.is_valid()) target.library->assign(target.array, target.stand_in);
  }
}

// The library makes this check too, but sees only the stand-ins.
void Operands::check_targets_are_apart() const {
  std::vector<Array> arrays(targets_.size());
  for (std::size_t b = 0; b < targets_.size(); ++b) {
    targets_[b].library->describe(targets_[b].array, arrays[b]);
    if (targets_[b].stand_in.is_valid() &&
        runtime::overlaps_itself(layout_in_bytes(arrays[b]), kFieldOverlapSteps) != runtime::Overlap::kNo) {
      definition_->refuse(inputs_.size() + b, "overlaps itself");
    }
    for (std::size_t a = 0; a < b; ++a) {
      if (!targets_[a].stand_in.is_valid() && !targets_[b].stand_in.is_valid()) continue;
      const auto distance =
          std::bit_cast<std::int64_t>(arrays[b].data) - std::bit_cast<std::int64_t>(arrays[a].data);
      if (runtime::overlap(layout_in_bytes(arrays[a]), layout_in_bytes(arrays[b]), distance,
                           kFieldOverlapSteps) != runtime::Overlap::kNo) {
        definition_->refuse(inputs_.size() + b,
                            fmt::format("overlaps output {}; outputs must not share memory", a));
      }
    }
  }
}

}  // namespace shapejit::python
