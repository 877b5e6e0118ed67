#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "kernels/elementwise/body.hpp"
#include "x86/bytes.hpp"
#include "x86/narrow_arithmetic.hpp"
#include "x86/narrow_gather.hpp"
#include "x86/shuffles.hpp"

namespace shapejit::kernels {
namespace {

// A program that cannot run on narrow lanes has each vector taken apart into several of 32-bit lanes.
class DenseBody final : public ElementwiseBody {
 public:
  DenseBody(x86::Emitter& emitter, Pointwise& pointwise, int lane_bytes, int copies)
      : emitter_(emitter),
        code_(emitter.code()),
        pointwise_(pointwise),
        program_(pointwise.program()),
        arithmetic_(x86::NarrowArithmetic::of(program_, lane_bytes)),
        words_(x86::Vectors::full_width(code_, false)),
        size_(lane_bytes),
        bytes_(code_.target().vector_bytes()),
        lanes_(bytes_ / size_),
        parts_(4 / size_),
        together_(copies),
        hoisted_(program_.inputs.size()),
        held_(program_.inputs.size()) {}

  bool keeps_lanes() const { return arithmetic_.has_value(); }

  void start_walk() override {
    for (int input = 0; input < std::ssize(hoisted_) && arithmetic_; ++input) {
      const x86::Vec value = pointwise_.hoisted(input);
      if (!value.valid()) continue;
      const DType dtype = program_.inputs[input];
      // Of anything but a float that is copied, the low bits count.
      hoisted_[input] = is_floating(dtype)
                            ? x86::join_parts(words_, dtype, std::vector(parts_, value))
                            : x86::join_parts(words_, size_ == 1 ? DType::kU8 : DType::kI16,
                                              std::vector(parts_, x86::as_lanes(words_, dtype, value)));
    }
  }

  void hold_shared(const Block& block) override {
    for (const int input : pointwise_.shared_inputs()) {
      for (int first = 0; first < block.points(); first += lanes_)
        held_[input].push_back(gather(input, block, first));
    }
  }

  void emit_flat(const Block& block, bool streams) override {
    // A shorter block is the start of the one that is held.
    const auto load = [&](int input, int vector) {
      return held_[input].empty() ? gather(input, block, vector * lanes_) : held_[input][vector];
    };
    emit(static_cast<int>(divide_up(block.points(), lanes_)), load,
         [&](int output, int vector, x86::Vec value) {
           write(output, std::int64_t{vector} * lanes_ * size_of(dtype_of(output)),
                 std::min(lanes_, block.points() - vector * lanes_), value, streams);
         });
  }

  void emit_tile(const Block& block, std::int64_t known_rows, bool streams) override {
    const int rows = block.rows;
    const Block first_row{block.items, 1, block.columns};
    std::vector<std::vector<x86::Vec>> loaded(program_.inputs.size());
    const auto load = [&](int input, int row) {
      const PointStrides strides = pointwise_.strides_of(input);
      const x86::Address address = pointwise_.address_of(input);
      std::vector<std::int64_t> offsets = first_row.offsets(strides, 0, first_row.points());
      if (!wants_transposing(program_.inputs[input], strides.row, strides.column)) {
        for (std::int64_t& offset : offsets) offset += row * strides.row.constant();
        return gather(input, block, offsets);
      }
      if (known_rows * size_ >= x86::kChunkBytes) {
        const RowGroup group(row, rows, strides.row.constant());
        std::vector<x86::Address> lanes;
        for (const std::int64_t offset : offsets) lanes.push_back(address + (group.offset + offset));
        if (group.is_new) loaded[input] = x86::read_transposed(code_, lanes, size_, bytes_);
        return loaded[input][group.index];
      }
      if (row == 0) loaded[input] = shuffle_in(input, block, offsets, rows);
      return loaded[input][row];
    };
    emit(rows, load, [&](int output, int row, x86::Vec value) {
      write(output, row * pointwise_.strides_of(output).row.constant(), first_row.points(), value, streams);
    });
  }

  void emit_counted(x86::Gpr columns) override {
    emit(
        1,
        [&](int input, int) {
          const int size = size_of(dtype_of(input));
          return widened(
              input, x86::read_counted(code_, pointwise_.address_of(input), columns, size, lanes_ * size));
        },
        [&](int output, int, x86::Vec value) {
          x86::write_counted(code_, pointwise_.address_of(output), columns, size_of(dtype_of(output)),
                             narrowed(output, value));
        });
  }

 private:
  using Load = std::function<x86::Vec(int input, int vector)>;
  using Store = std::function<void(int output, int vector, x86::Vec value)>;

  // Of an input, or of an output counted after the inputs.
  DType dtype_of(int index) const {
    const int output = index - pointwise_.output_index(0);
    return output < 0 ? program_.inputs[index] : program_.outputs[output].dtype;
  }

  x86::Vec widened(int input, x86::Vec elements) {
    if (size_of(dtype_of(input)) == size_) return elements;
    return code_.resize(bytes_,
                        dtype_of(input) == DType::kI8 ? x86::Mnemonic::vpmovsxbw : x86::Mnemonic::vpmovzxbw,
                        elements);
  }

  x86::Vec narrowed(int output, x86::Vec lanes) {
    if (size_of(dtype_of(output)) == size_) return lanes;
    if (code_.avx512()) return code_.resize(bytes_ / 2, x86::Mnemonic::vpmovwb, lanes);
    // The packing saturates.
    if (dtype_of(output) != DType::kBool)
      lanes = code_.op(x86::Mnemonic::vandps, lanes, code_.splat(bytes_, 4, 0x00FF00FF));
    return code_.op(x86::Mnemonic::vpackuswb, lanes.as(x86::kChunkBytes), x86::upper_half(code_, lanes));
  }

  // Points of the block in row-major order, from `first` on.
  x86::Vec gather(int input, const Block& block, int first) {
    const int count = std::min(lanes_, block.points() - first);
    return gather(input, block, block.offsets(pointwise_.strides_of(input), first, count));
  }

  x86::Vec gather(int input, const Block& block, std::span<const std::int64_t> offsets) {
    const auto are_apart = [&](std::int64_t step) {
      return std::ranges::adjacent_find(
                 offsets, [&](std::int64_t a, std::int64_t b) { return b - a != step; }) == offsets.end();
    };
    const x86::Address start = pointwise_.address_of(input) + offsets[0];
    const int size = size_of(dtype_of(input));
    if (are_apart(0)) return widened(input, x86::read_repeated(code_, start, size, lanes_ * size));
    if (are_apart(size))
      return widened(input,
                     x86::read_bytes(code_, start, static_cast<int>(offsets.size()) * size, lanes_ * size));
    return widened(input, shuffle_in(input, block, offsets, 1)[0]);
  }

  std::vector<x86::Vec> shuffle_in(int input, const Block& block, std::span<const std::int64_t> offsets,
                                   int rows) {
    const PointStrides strides = pointwise_.strides_of(input);
    const int size = size_of(dtype_of(input));
    return x86::NarrowGather({.offsets = offsets,
                              .element_bytes = size,
                              .lane_bytes = size,
                              .vector_bytes = lanes_ * size,
                              .readable = block.span(strides, size),
                              .planes = rows,
                              .plane_stride = rows > 1 ? strides.row.constant() : 0})
        .emit(code_, pointwise_.address_of(input));
  }

  void write(int output, std::int64_t offset, int count, x86::Vec lanes, bool streams) {
    const x86::Address address = pointwise_.address_of(output) + offset;
    const x86::Vec elements = narrowed(output, lanes);
    if (streams && count == lanes_) return code_.store(x86::Mnemonic::vmovntps, address, elements);
    x86::write_bytes(code_, address, count * size_of(dtype_of(output)), elements);
  }

  // Gives output i of each vector at [i][vector].
  std::vector<std::vector<x86::Vec>> compute(int first, int count, const Load& load) {
    std::vector<std::vector<x86::Vec>> results(program_.outputs.size());
    if (arithmetic_) {
      for (int vector = first; vector < first + count; ++vector) {
        const auto values =
            arithmetic_->emit(code_, hoisted_, [&](int input) { return load(input, vector); });
        for (std::size_t i = 0; i < values.size(); ++i) results[i].push_back(values[i]);
      }
      return results;
    }
    x86::Loader loader(words_);
    std::vector<x86::Vec> whole(program_.inputs.size());
    const auto values = emitter_.emit(words_, program_, count * parts_, [&](int input, int copy) {
      if (const x86::Vec hoisted = pointwise_.hoisted(input); hoisted.valid()) return hoisted;
      if (copy % parts_ == 0) whole[input] = load(input, first + copy / parts_);
      return loader.part(program_.inputs[input], whole[input], copy % parts_);
    });
    for (int i = 0; i < std::ssize(values) / parts_; ++i) {
      const auto parts = std::span(values).subspan(static_cast<std::size_t>(i) * parts_, parts_);
      results[i / count].push_back(x86::join_parts(words_, program_.outputs[i / count].dtype, parts));
    }
    return results;
  }

  void emit(int vectors, const Load& load, const Store& store) {
    for (int first = 0; first < vectors; first += together_) {
      const auto results = compute(first, std::min(together_, vectors - first), load);
      for (int output = 0; output < std::ssize(results); ++output) {
        for (int i = 0; i < std::ssize(results[output]); ++i)
          store(pointwise_.output_index(output), first + i, results[output][i]);
      }
    }
  }

  x86::Emitter& emitter_;
  x86::Listing& code_;
  Pointwise& pointwise_;
  const ir::Program& program_;
  std::optional<x86::NarrowArithmetic> arithmetic_;
  x86::Vectors words_;
  int size_;
  int bytes_;
  int lanes_;
  int parts_;                      // vectors of words in a dense one
  int together_;                   // dense vectors that are interleaved
  std::vector<x86::Vec> hoisted_;  // for narrow arithmetic
  std::vector<std::vector<x86::Vec>> held_;
};

}  // namespace

std::unique_ptr<ElementwiseBody> make_dense_body(x86::Emitter& emitter, Pointwise& pointwise, int lane_bytes,
                                                 bool widens_bytes, int copies) {
  auto body = std::make_unique<DenseBody>(emitter, pointwise, lane_bytes, copies);
  if (widens_bytes && !body->keeps_lanes()) return nullptr;
  return body;
}

}  // namespace shapejit::kernels
