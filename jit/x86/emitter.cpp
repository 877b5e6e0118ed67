#include "x86/emitter.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "ir/builder.hpp"
#include "ir/scan.hpp"
#include "x86/allocator.hpp"
#include "x86/memory.hpp"

namespace shapejit::x86 {

void Emitter::start_program(const ir::Program& program, int copies) {
  copies_ = copies;
  locate_ = nullptr;
  values_.assign(program.instructions.size() * copies, {});
  word_indices_.clear();
}

[[gnu::always_inline]] inline Vec Emitter::value_of(Vectors vectors, const ir::Program& program,
                                                    ir::ValueId id, int copy, const Binding& bind) {
  Vec& value = values_[id * copies_ + copy];
  if (value.valid()) return value;
  const ir::Instruction& leaf = program.instructions[id];
  if (leaf.op == ir::Op::kInput) return value = bind(static_cast<int>(leaf.immediate), copy);
  const Vec constant = vectors.constant(leaf.type, leaf.immediate);
  std::fill_n(&values_[static_cast<std::size_t>(id) * copies_], copies_, constant);
  return constant;
}

bool Emitter::repeats_last_copy(const ir::Instruction& input, int copy) const {
  const Place before = (*locate_)(static_cast<int>(input.immediate), copy - 1);
  const Place place = (*locate_)(static_cast<int>(input.immediate), copy);
  return place.address.valid() && place.offsets.has_stride(0) && place.of_lane(0) == before.of_lane(0);
}

Vec Emitter::shared_value_of(Vectors vectors, const ir::Program& program, ir::ValueId id, int copy,
                             const Binding& bind) {
  const ir::Instruction& leaf = program.instructions[id];
  const std::span copies = std::span(values_).subspan(static_cast<std::size_t>(id) * copies_, copies_);
  if (leaf.op == ir::Op::kConstant) return code_.as_uniform(value_of(vectors, program, id, copy, bind));
  if (copies[copy].valid() || copy == 0 || !copies[copy - 1].valid() || !code_.is_uniform(copies[copy - 1]))
    return value_of(vectors, program, id, copy, bind);
  if (repeats_last_copy(leaf, copy)) copies[copy] = copies[copy - 1];
  return value_of(vectors, program, id, copy, bind);
}

Lanes Emitter::lanes_of(const ir::Program& program, ir::Output value, int copy, const Locator& locate) {
  const ir::Instruction& source = program.instructions[value.value];
  if (source.op != ir::Op::kInput) return {value.dtype};
  const Place place = locate(static_cast<int>(source.immediate), copy);
  if (!place.address.valid() || place.address.is_position) return {value.dtype};
  return {.dtype = program.inputs[source.immediate], .place = place};
}

Vec Emitter::emit_gather(Vectors vectors, const ir::Program& program, const ir::Instruction& gather, int copy,
                         const Binding& bind) {
  const ir::ValueId index = gather.args[1];
  Lanes displacement =
      lanes_of(program, {index, ir::storage_type(program.instructions[index].type)}, copy, *locate_);
  if (!displacement.place.address.valid())
    displacement.vector = shared_value_of(vectors, program, index, copy, bind);
  const auto input = static_cast<int>(program.instructions[gather.args[0]].immediate);
  const Place place = (*locate_)(input, copy);
  if (gather.op == ir::Op::kGather)
    return load_displaced(vectors, program.inputs[input], place, displacement);
  prefetch_displaced(code_, program.inputs[input], place, displacement, copy == 0);
  return vectors.constant(gather.type, 0);
}

void Emitter::emit_sharing_copies(Vectors vectors, const ir::Program& program, ir::ValueId id,
                                  const Binding& bind) {
  const ir::Instruction& instruction = program.instructions[id];
  std::array<Vec, 4> before;
  for (int copy = 0; copy < copies_; ++copy) {
    Vec& value = values_[id * copies_ + copy];
    if (instruction.is_displaced()) {
      const auto index_of = [&](int each) { return values_[instruction.args[1] * copies_ + each]; };
      const bool repeats = copy > 0 && code_.is_uniform(values_[id * copies_ + copy - 1]) &&
                           index_of(copy).valid() && index_of(copy).id == index_of(copy - 1).id &&
                           repeats_last_copy(program.instructions[instruction.args[0]], copy);
      value =
          repeats ? values_[id * copies_ + copy - 1] : emit_gather(vectors, program, instruction, copy, bind);
      continue;
    }
    std::array<Vec, 4> args;
    bool is_uniform = true;
    for (std::size_t i = 0; i < args.size() && instruction.args[i] != ir::kNoValue; ++i) {
      args[i] = shared_value_of(vectors, program, instruction.args[i], copy, bind);
      is_uniform = is_uniform && code_.is_uniform(args[i]);
    }
    const bool repeats = std::ranges::equal(args, std::exchange(before, args), {}, &Vec::id, &Vec::id);
    value =
        repeats ? values_[id * copies_ + copy - 1] : emit_instruction(vectors, program, instruction, args);
    if (is_uniform) code_.as_uniform(value);
  }
}

// Inputs and constants wait for their first use.
[[gnu::always_inline]] inline void Emitter::emit_copies(Vectors vectors, const ir::Program& program,
                                                        ir::ValueId id, const Binding& bind) {
  const ir::Instruction& instruction = program.instructions[id];
  if (ir::is_scan(instruction.op)) {
    for (int copy = 0; copy < copies_; ++copy)
      values_[id * copies_ + copy] =
          scanner_(id, copy, value_of(vectors, program, instruction.args[0], copy, bind));
    return;
  }
  if (instruction.args[0] == ir::kNoValue) return;
  if (locate_ != nullptr) return emit_sharing_copies(vectors, program, id, bind);
  for (int copy = 0; copy < copies_; ++copy) {
    std::array<Vec, 4> args;
    for (std::size_t i = 0; i < args.size() && instruction.args[i] != ir::kNoValue; ++i)
      args[i] = value_of(vectors, program, instruction.args[i], copy, bind);
    values_[id * copies_ + copy] = emit_instruction(vectors, program, instruction, args);
  }
}

std::vector<Vec> Emitter::emit(Vectors vectors, const ir::Program& program, int copies, const Binding& bind,
                               const Locator& locate) {
  start_program(program, copies);
  if (locate) locate_ = &locate;
  for (ir::ValueId id = 0; id < std::ssize(program.instructions); ++id)
    emit_copies(vectors, program, id, bind);
  std::vector<Vec> outputs;
  outputs.reserve(program.outputs.size() * copies);
  for (const ir::Output& output : program.outputs) {
    for (int copy = 0; copy < copies; ++copy)
      outputs.push_back(value_of(vectors, program, output.value, copy, bind));
  }
  return outputs;
}

void Emitter::emit(Vectors vectors, const ir::Program& program, int copies, const Binding& bind,
                   const Locator& locate, const Taker& take) {
  start_program(program, copies);
  if (locate) locate_ = &locate;
  const auto copies_of = [&](ir::ValueId id) {
    for (int copy = 0; copy < copies; ++copy) value_of(vectors, program, id, copy, bind);
    return std::span(values_).subspan(static_cast<std::size_t>(id) * copies, copies);
  };
  for (ir::ValueId id = 0; id < std::ssize(program.instructions); ++id) {
    if (program.instructions[id].op == ir::Op::kInput) copies_of(id);
  }
  std::vector<int> outputs(program.outputs.size());
  std::iota(outputs.begin(), outputs.end(), 0);
  std::ranges::sort(outputs, {},
                    [&](int output) { return std::pair(program.outputs[output].value, output); });
  for (ir::ValueId next = 0; const int output : outputs) {
    for (; next <= program.outputs[output].value; ++next) emit_copies(vectors, program, next, bind);
    take(output, copies_of(program.outputs[output].value));
  }
}

std::span<const Vec> Emitter::emit_value(Vectors vectors, const ir::Program& program, ir::ValueId id,
                                         const Binding& bind) {
  const std::span copies = std::span(values_).subspan(static_cast<std::size_t>(id) * copies_, copies_);
  if (copies.back().valid()) return copies;
  for (const ir::ValueId arg : program.instructions[id].args) {
    if (arg != ir::kNoValue && program.instructions[arg].args[0] != ir::kNoValue)
      emit_value(vectors, program, arg, bind);
  }
  emit_copies(vectors, program, id, bind);
  for (int copy = 0; copy < copies_; ++copy) value_of(vectors, program, id, copy, bind);
  return copies;
}

Vec Emitter::emit_instruction(Vectors vectors, const ir::Program& program, const ir::Instruction& instruction,
                              const std::array<Vec, 4>& args) {
  using enum Mnemonic;
  using ir::Op;
  const ir::Type type = instruction.type;
  const ir::Type source = program.instructions[instruction.args[0]].type;
  const auto unary = [&](Mnemonic mnemonic, int immediate = 0) {
    return code_.op(sized(mnemonic, ir::is_wide(type)), args[0], immediate);
  };
  const auto fused = [&](Mnemonic mnemonic) {
    return code_.define(
        vectors.bytes(type),
        {.mnemonic = sized(mnemonic, ir::is_wide(type)), .tied = args[2], .a = args[0], .b = args[1]});
  };
  constexpr int kSuppressInexact = 8;
  constexpr std::array kInOneToTwo{4, 12};  // by ir::Negative
  switch (instruction.op) {
    case Op::kFma:
      return fused(vfmadd231ps);
    case Op::kFms:
      return fused(vfmsub231ps);
    case Op::kFnma:
      return fused(vfnmadd231ps);
    case Op::kSqrt:
      return unary(vsqrtps);
    case Op::kRound:
      return unary(code_.avx512() ? vrndscaleps : vroundps,
                   static_cast<int>(instruction.immediate) | kSuppressInexact);
    case Op::kExponent:
      return unary(vgetexpps);
    case Op::kMantissa:
      return unary(vgetmantps, kInOneToTwo[instruction.immediate]);
    case Op::kReciprocalEstimate:
      return unary(vrcp14ps);
    case Op::kRsqrtEstimate:
      return unary(vrsqrt14ps);
    case Op::kRoundToF16:
      return code_.resize(args[0].bytes, vcvtph2ps, code_.resize(vectors.bytes(2), vcvtps2ph, args[0], 0));
    case Op::kMulHigh:
      return multiply_high(vectors, static_cast<int>(instruction.immediate), args[0], args[1]);
    case Op::kScaledReciprocal:
      return code_.per_lane(LaneOp::kScaledReciprocal, vectors.lanes, args[0]);
    case Op::kBitcast:
      return args[0];
    case Op::kConvert:
      return convert(vectors, source, type, args[0]);
    case Op::kSelect:
      return vectors.select(type, args[0], args[1], args[2]);
    case Op::kXorAnd:
      return xor_and(vectors, type, args[0], args[1], args[2]);
    case Op::kLookup:
      return look_up(vectors, instruction.table(), args[0], word_indices_);
    case Op::kLookupBytes:
      return look_up_bytes(code_, instruction.byte_table(), args[0]);
    case Op::kRare:
      return call_path(vectors, {&instruction.rare_path(), type, vectors.lanes, program.features}, args);
    case Op::kEqual:
    case Op::kNotEqual:
    case Op::kLess:
    case Op::kLessEqual:
    case Op::kNotLess:
    case Op::kNotLessEqual:
      return compare(vectors, instruction.op, source, args[0], args[1]);
    case Op::kShiftLeft:
    case Op::kShiftRight:
    case Op::kShiftRightSigned:
      if (const ir::Instruction& count = program.instructions[instruction.args[1]];
          count.op == Op::kConstant) {
        return shift_by_constant(vectors, instruction.op, type, args[0], count.immediate);
      }
      [[fallthrough]];
    default:
      return binary(vectors, instruction.op, type, args[0], args[1]);
  }
}

Vec Emitter::call_path(Vectors vectors, const Path& path, const std::array<Vec, 4>& args) {
  const auto index = static_cast<int>(std::ranges::find(paths_, path) - paths_.begin());
  if (index == std::ssize(paths_)) paths_.push_back(path);
  Instruction call{.mnemonic = Mnemonic::kCallPath,
                   .immediate = 2 * index + (ir::is_wide(path.type) ? 1 : 0),
                   .tied = args[1],
                   .a = args[2],
                   .b = args[3],
                   .address = code_.exchange()};
  if (code_.avx512()) {
    call.mask = args[0];
  } else {
    call.c = vectors.from_mask(args[0], path.type);
  }
  return code_.define(vectors.bytes(path.type), call);
}

// A path that is wider than its caller takes the lanes in two halves.
void Emitter::emit_path(const Path& path) {
  const ir::Program program = ir::build_rare_path(*path.path, path.type, path.features);
  const bool wide = program.is_wide();
  const Vectors vectors{code_, std::min(path.lanes, Vectors::full_width(code_, wide).lanes), wide};
  const int copies = path.lanes / vectors.lanes;
  const DType dtype = ir::storage_type(path.type);
  const auto place = [&](int slot, int copy) {
    return code_.exchange() + (slot * Listing::kExchangeStride + copy * vectors.bytes(path.type));
  };

  code_.append({Mnemonic::kPathBegin});
  // Both arguments are read first, since a per-lane operation reuses their memory.
  Loader loader(vectors);
  std::vector<Vec> inputs;
  for (int i = 0; i < 2 * copies; ++i)
    inputs.push_back(loader.contiguous(dtype, place(i / copies, i % copies), vectors.lanes));
  const auto results =
      emit(vectors, program, copies, [&](int input, int copy) { return inputs[input * copies + copy]; });
  for (int copy = 0; copy < copies; ++copy)
    store_contiguous(vectors, dtype, place(2, copy), vectors.lanes, results[copy]);
  code_.append({Mnemonic::kPathEnd});
}

MachineCode Emitter::finish() {
  code_.append({Mnemonic::kReturn});
  for (const Path& path : paths_) emit_path(path);
  return assemble(code_);
}

}  // namespace shapejit::x86
