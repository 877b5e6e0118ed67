#include <vector>

#include "kernels/elementwise/body.hpp"

namespace shapejit::kernels {
namespace {

class LaneBody final : public ElementwiseBody {
 public:
  LaneBody(x86::Emitter& emitter, Pointwise& pointwise, x86::Vectors vectors, int copies)
      : emitter_(emitter), pointwise_(pointwise), vectors_(vectors), copies_(copies) {}

  void start_walk() override {}

  void hold_shared(const Block& block) override {
    pointwise_.read_within(block);
    pointwise_.hold_shared(vectors_, flat_patches(block.items, block.rows, block.columns, vectors_.lanes));
  }

  void emit_flat(const Block& block, bool streams) override {
    pointwise_.read_within(block);
    pointwise_.stream_stores(streams);
    pointwise_.emit(vectors_, flat_patches(block.items, block.rows, block.columns, vectors_.lanes), copies_);
  }

  void emit_tile(const Block& block, std::int64_t known_rows, bool streams) override {
    const int rows = block.rows;
    std::vector<Patch> patches(rows, flat_patches(block.items, 1, block.columns, vectors_.lanes)[0]);
    for (int row = 1; row < rows; ++row) {
      for (Point& point : patches[row].points) point.row = static_cast<std::int16_t>(row);
    }
    x86::Loader loader(vectors_);
    std::vector<std::vector<x86::Vec>> loaded(pointwise_.program().inputs.size());
    pointwise_.read_within(block);
    pointwise_.stream_stores(streams);
    pointwise_.emit(vectors_, patches, copies_, [&](int input, int row) -> x86::Vec {
      const DType dtype = pointwise_.program().inputs[input];
      const PointStrides strides = pointwise_.strides_of(input);
      if (!wants_transposing(dtype, strides.row, strides.column)) return {};
      const x86::Address address = pointwise_.address_of(input);
      if (known_rows * size_of(dtype) >= x86::kChunkBytes) {
        const RowGroup group(row, rows, strides.row.constant());
        if (group.is_new)
          loaded[input] =
              loader.transposed(dtype, address, pointwise_.offsets_of(input, patches[0], group.offset));
        return loaded[input][group.index];
      }
      if (size_of(dtype) >= 4 || rows == 1 || !strides.are_known()) return {};
      if (row == 0) {
        loaded[input] = loader.planes(dtype, address, pointwise_.offsets_of(input, patches[0]), rows,
                                      strides.row.constant(), block.span(strides, size_of(dtype)));
      }
      return loaded[input][row];
    });
  }

  void emit_counted(x86::Gpr columns) override {
    const ir::Program& program = pointwise_.program();
    x86::Loader loader(vectors_);
    const auto results = emitter_.emit(vectors_, program, 1, [&](int input, int) {
      const x86::Vec hoisted = pointwise_.hoisted(input);
      return hoisted.valid() ? hoisted
                             : loader.counted(program.inputs[input], pointwise_.address_of(input), columns);
    });
    for (int i = 0; i < std::ssize(results); ++i) {
      x86::store_counted(vectors_, program.outputs[i].dtype,
                         pointwise_.address_of(pointwise_.output_index(i)), columns, results[i]);
    }
  }

 private:
  x86::Emitter& emitter_;
  Pointwise& pointwise_;
  x86::Vectors vectors_;
  int copies_;
};

}  // namespace

std::unique_ptr<ElementwiseBody> make_lane_body(x86::Emitter& emitter, Pointwise& pointwise,
                                                x86::Vectors vectors, int copies) {
  return std::make_unique<LaneBody>(emitter, pointwise, vectors, copies);
}

}  // namespace shapejit::kernels
