#include "kernels/pointwise.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace shapejit::kernels {

Pointwise::Pointwise(x86::Emitter& emitter, Nest& nest, const ir::Program& program, int register_inputs,
                     std::span<const Operand> operands, Axes axes)
    : emitter_(emitter),
      nest_(nest),
      program_(program),
      register_inputs_(register_inputs),
      inputs_(static_cast<int>(program.inputs.size())),
      axes_(axes),
      sources_(program.inputs.size()) {
  first_pointer_ = nest.add(operands[0]);
  const bool gathers = program.gathers();
  for (int i = 1; i < std::ssize(operands); ++i) {
    int twin = 0;
    const auto is_gathered = [&](int operand) {
      return gathers && program.gathers_from(register_inputs + operand);
    };
    while (twin < i && (!operands[twin].moves_with(operands[i]) || is_gathered(twin) || is_gathered(i)))
      ++twin;
    twin == i ? nest.add(operands[i]) : nest.add_beside(first_pointer_ + twin, operands[i]);
  }
  if (axes.column < 0) return;

  read_records_ = find_records(operands.first(inputs_ - register_inputs), axes.column);
  std::erase_if(read_records_, [&](const Record& record) {
    const auto is_gathered = [&](int operand) {
      return operand != Record::kUnused && program.gathers_from(register_inputs + operand);
    };
    return !record.is_worth_splitting() || (gathers && std::ranges::any_of(record.operands, is_gathered));
  });
  written_records_ = find_records(operands.subspan(inputs_ - register_inputs), axes.column);
  // Stores must leave the fields of others alone.
  std::erase_if(written_records_, [](const Record& record) { return record.used < record.fields(); });
}

PointStrides Pointwise::strides_of(int index) const {
  const auto& strides = nest_.operand(pointer_of(index)).strides;
  const auto along = [&](int dim) { return dim < 0 ? Size() : strides[dim]; };
  return {along(axes_.item), along(axes_.row), along(axes_.column)};
}

std::vector<int> Pointwise::used_inputs() const {
  std::vector<int> inputs;
  inputs.reserve(program_.inputs.size());
  for (const ir::Instruction& instruction : program_.instructions) {
    if (instruction.op == ir::Op::kInput) inputs.push_back(static_cast<int>(instruction.immediate));
    if (instruction.op == ir::Op::kGather)
      std::erase(inputs, program_.instructions[instruction.args[0]].immediate);
  }
  return inputs;
}

int Pointwise::hoist(int first_dim) {
  const int level = static_cast<int>(levels_.size());
  for (int input = register_inputs_; input < inputs_; ++input) {
    const auto strides = std::span(nest_.operand(pointer_of(input)).strides).subspan(first_dim);
    if (sources_[input].level < 0 &&
        std::ranges::all_of(strides, [](const Size& stride) { return stride == 0; }))
      sources_[input].level = level;
  }
  std::vector<bool> invariant;
  invariant.reserve(sources_.size());
  for (const Source& source : sources_) invariant.push_back(source.level >= 0);
  levels_.push_back({.first_result = static_cast<int>(sources_.size())});
  if (std::ranges::find(invariant, true) == invariant.end()) return level;

  ir::Hoisted parts = ir::hoist(program_, invariant);
  while (sources_.size() < parts.inner.inputs.size())
    sources_.push_back({.hoisted = emitter_.code().frame(8), .level = level});
  levels_.back().program = std::move(parts.outer);
  levels_.back().moves = std::move(parts.moves);
  program_ = std::move(parts.inner);
  return level;
}

x86::Emitter::Locator Pointwise::locator(const ir::Program& program, std::span<const Patch> patches) const {
  if (!program.gathers() && !displaced_stores_add_.has_value()) return {};
  return [this, patches](int input, int copy) -> x86::Place {
    if (input < register_inputs_ || input >= inputs_) return {};
    return {address_of(input), offsets_of(input, patches[copy])};
  };
}

x86::Vec Pointwise::broadcast(x86::Loader& loader, int input) {
  return loader.broadcast(program_.inputs[input],
                          input < inputs_ ? nest_.at(pointer_of(input)) : sources_[input].hoisted);
}

// The results pass through memory, so that a scalar of 64 bits does not halve the lanes of the loop.
void Pointwise::compute_hoisted(int level, x86::Vectors vectors) {
  x86::Listing& code = emitter_.code();
  auto& [program, first_result, moves, unmoved] = levels_[level];
  if (!program.outputs.empty()) {
    const x86::Vectors few{emitter_.code(), 4, program.is_wide()};
    x86::Loader loader(few);
    const Patch point = Patch::along_row(0, 0, 1);
    const auto results = emitter_.emit(
        few, program, 1, [&](int input, int) { return broadcast(loader, input); },
        locator(program, {&point, 1}));
    for (std::size_t i = 0; i < results.size(); ++i) {
      x86::store_contiguous(few, program.outputs[i].dtype, sources_[first_result + i].hoisted, 1, results[i]);
    }
  }
  for (std::size_t i = 0; i < moves.size(); ++i) {
    const auto [input, displacement] = moves[i];
    const x86::Gpr pointer = nest_.pointer(pointer_of(input));
    const DType dtype = program_.inputs[displacement];
    const x86::Address integer =
        displacement < inputs_ ? address_of(displacement) : sources_[displacement].hoisted;
    if (i == unmoved.size()) unmoved.push_back(code.local());
    code.assign(unmoved[i], pointer);
    if (integer.is_position) {
      code.take_first_lane(x86::Scratch::kDisplacement, dtype,
                           x86::Loader({code, 4, size_of(dtype) == 8}).broadcast(dtype, integer));
    } else {
      code.load_integer(x86::Scratch::kDisplacement, dtype, integer);
    }
    code.assign(pointer,
                code.indexed(code.at(pointer), x86::Scratch::kDisplacement, size_of(program_.inputs[input])));
  }
  x86::Loader loader(vectors);
  for (const int input : used_inputs()) {
    if (sources_[input].level == level) sources_[input].value = broadcast(loader, input);
  }
}

void Pointwise::undo_moves(int level) {
  const Level& moved = levels_[level];
  for (std::size_t i = 0; i < moved.moves.size(); ++i)
    emitter_.code().assign(nest_.pointer(pointer_of(moved.moves[i].input)), moved.unmoved[i]);
}

std::vector<int> Pointwise::shared_inputs() const {
  std::vector<int> inputs = used_inputs();
  std::erase_if(inputs, [&](int input) {
    return sources_[input].level >= 0 ||
           (axes_.item < 0 ? strides_of(input).row : strides_of(input).item) != 0;
  });
  return inputs;
}

void Pointwise::hold_shared(x86::Vectors vectors, std::span<const Patch> patches) {
  x86::Loader loader(vectors);
  split_.clear();
  for (const int input : shared_inputs()) {
    for (const Patch& patch : patches)
      held_.push_back({input, offsets_of(input, patch), load(loader, input, patch)});
  }
}

std::optional<x86::Address> Pointwise::start_of_run(int lanes, int index, const Patch& patch) const {
  const x86::Offsets offsets = offsets_of(index, patch);
  if (patch.count < lanes || !offsets.has_stride(strides_of(index).column.constant())) return std::nullopt;
  return offsets.address_of(0, address_of(index));
}

x86::Vec Pointwise::load_field(x86::Loader& loader, int input, const Patch& patch) {
  for (const Record& record : read_records_) {
    const auto field = std::ranges::find(record.operands, input - register_inputs_) - record.operands.begin();
    if (field == record.fields()) continue;
    const auto start = start_of_run(loader.lanes(), register_inputs_ + record.operands[0], patch);
    if (!start) break;
    for (const SplitRecords& split : split_) {
      if (split.record == &record && split.address == *start) return split.fields[field];
    }
    split_.push_back({&record, *start,
                      loader.fields(program_.inputs[input], *start, record.fields(), record.last_used + 1)});
    return split_.back().fields[field];
  }
  return {};
}

x86::Vec Pointwise::load(x86::Loader& loader, int input, const Patch& patch) {
  if (sources_[input].value.valid()) return sources_[input].value;
  const PointStrides strides = strides_of(input);
  const x86::Offsets offsets = offsets_of(input, patch);
  for (const Held& held : held_) {
    if (held.input == input && held.offsets == offsets) return held.value;
  }
  if (const x86::Vec field = load_field(loader, input, patch); field.valid()) return field;
  const DType dtype = program_.inputs[input];
  // The idle lanes of a contiguous load stay zero: what lies in an operand's gaps could be slow to compute
  // on.
  if (!readable_ || offsets.has_stride(size_of(dtype)))
    return loader.gather(dtype, address_of(input), offsets);
  const std::int64_t pitch = std::abs(strides.column.constant());
  const bool in_columns = wants_transposing(dtype, strides.row, strides.column) && pitch >= kLineBytes;
  return loader.gather(dtype, address_of(input), offsets, readable_->span(strides, size_of(dtype)),
                       in_columns ? pitch : 0);
}

void Pointwise::store(x86::Vectors vectors, int output, const Patch& patch, x86::Vec value) {
  const int index = output_index(output);
  const DType dtype = program_.outputs[output].dtype;
  const PointStrides strides = strides_of(index);
  const auto first_lane = [&] { return nest_.at(pointer_of(index), strides.offset_of(patch.points[0])); };
  if (streaming_ && patch.count == vectors.lanes && patch.count * size_of(dtype) >= x86::kChunkBytes)
    return x86::store_streaming(vectors, dtype, first_lane(), value);
  if (patch.is_run && strides.column == size_of(dtype))
    return x86::store_contiguous(vectors, dtype, first_lane(), patch.count, value);
  x86::scatter(vectors, dtype, address_of(index), offsets_of(index, patch), value);
}

// AVX2 narrows neighbouring vectors together in fewer instructions than each alone.
void Pointwise::store(x86::Vectors vectors, int output, std::span<const Patch> patches,
                      std::span<const x86::Vec> values) {
  const int index = output_index(output);
  const DType dtype = program_.outputs[output].dtype;
  const bool packs = !vectors.code.avx512() && size_of(dtype) < 4 && !streaming_ &&
                     strides_of(index).column == size_of(dtype);
  while (!patches.empty()) {
    const auto start = packs ? start_of_run(vectors.lanes, index, patches[0]) : std::nullopt;
    std::size_t count = 1;
    while (start && count < patches.size() &&
           start_of_run(vectors.lanes, index, patches[count]) ==
               *start + (static_cast<std::int64_t>(count) * vectors.lanes * size_of(dtype)))
      ++count;
    if (start) {
      x86::store_vectors(vectors, dtype, *start, values.first(count));
    } else {
      store(vectors, output, patches[0], values[0]);
    }
    patches = patches.subspan(count);
    values = values.subspan(count);
  }
}

bool Pointwise::store_record(x86::Vectors vectors, const Record& record, std::span<const Patch> patches,
                             std::span<const x86::Vec> results) {
  std::vector<x86::Address> starts;
  for (const Patch& patch : patches) {
    const auto start = start_of_run(vectors.lanes, output_index(record.operands[0]), patch);
    if (!start) return false;
    starts.push_back(*start);
  }
  for (std::size_t copy = 0; copy < patches.size(); ++copy) {
    std::vector<x86::Vec> fields;
    for (const int output : record.operands) fields.push_back(results[(output * patches.size()) + copy]);
    x86::store_fields(vectors, program_.outputs[record.operands[0]].dtype, starts[copy], std::move(fields));
  }
  return true;
}

void Pointwise::store_displaced(x86::Vectors vectors, std::span<const Patch> patches,
                                std::span<const x86::Vec> results, bool adds) {
  const x86::Emitter::Locator locate = locator(program_, patches);
  for (int copy = 0; copy < std::ssize(patches); ++copy) {
    x86::Lanes value = x86::Emitter::lanes_of(program_, program_.outputs[0], copy, locate);
    // A store casts, and makes a bool 0 or 1.
    if (value.dtype != program_.outputs[0].dtype || value.dtype == DType::kBool)
      value = {program_.outputs[0].dtype};
    value.vector = results[copy];
    x86::Lanes displacement = x86::Emitter::lanes_of(program_, program_.outputs[1], copy, locate);
    displacement.vector = results[patches.size() + copy];
    x86::store_displaced(vectors, {address_of(output_index(0)), offsets_of(output_index(0), patches[copy])},
                         displacement, value, adds);
  }
}

void Pointwise::store_all(x86::Vectors vectors, std::span<const Patch> patches,
                          std::span<const x86::Vec> results) {
  if (displaced_stores_add_.has_value())
    return store_displaced(vectors, patches, results, *displaced_stores_add_);
  std::vector<int> stored;
  for (const Record& record : written_records_) {
    if (store_record(vectors, record, patches, results))
      stored.insert(stored.end(), record.operands.begin(), record.operands.end());
  }
  for (int output = 0; output < std::ssize(program_.outputs); ++output) {
    if (std::ranges::count(stored, output) == 0)
      store(vectors, output, patches, results.subspan(output * patches.size(), patches.size()));
  }
}

void Pointwise::emit(x86::Vectors vectors, std::span<const Patch> patches, int copies,
                     const Override& override) {
  x86::Loader loader(vectors);
  for (int first = 0; first < std::ssize(patches); first += copies) {
    const int count = std::min(copies, static_cast<int>(patches.size()) - first);
    const auto bind = [&](int input, int copy) {
      const x86::Vec given = override && input < inputs_ ? override(input, first + copy) : x86::Vec{};
      return given.valid() ? given : load(loader, input, patches[first + copy]);
    };
    const std::span batch = patches.subspan(first, count);
    split_.clear();
    if (std::ssize(program_.outputs) <= kMostHeldOutputs) {
      store_all(vectors, batch,
                emitter_.emit(vectors, program_, count, std::cref(bind), locator(program_, batch)));
    } else {
      emitter_.emit(
          vectors, program_, count, std::cref(bind), locator(program_, batch),
          [&](int output, std::span<const x86::Vec> values) { store(vectors, output, batch, values); });
    }
  }
}

}  // namespace shapejit::kernels
