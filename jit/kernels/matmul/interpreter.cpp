// What a Matmul kernel does, in portable code. It sums in the order of K, in blocks of its own.

#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include <vector>

#include "ir/evaluate.hpp"
#include "ir/fold.hpp"
#include "ir/interpreter.hpp"
#include "kernels/matmul/matmul.hpp"

namespace shapejit::kernels {
namespace {

constexpr int kInterpretedColumns = 32;
using Lanes = std::array<ir::Lane, kInterpretedColumns>;

Lanes spread(DType dtype, const char* address) {
  Lanes lanes{};
  lanes.fill(ir::load_lane(dtype, address));
  return lanes;
}

// Level 0 takes the products. Each level passes its sums up to the next after kLongestChain additions.
class Cascade {
 public:
  Cascade(ir::Type type, std::int64_t columns) : type_(type), columns_(columns) {}

  void add_products(const Lanes& a, const Lanes& b) {
    Lanes& sums = levels_[0];
    if (ir::is_float(type_)) {
      ir::evaluate({ir::Op::kFma, type_}, type_, {a.data(), b.data(), sums.data()}, sums.data(), columns_);
    } else {
      Lanes products;
      ir::evaluate({ir::Op::kMul, type_}, type_, {a.data(), b.data()}, products.data(), columns_);
      add(sums, products);
    }
    end_step();
  }

  void add_terms(const Lanes& terms) {
    add(levels_[0], terms);
    end_step();
  }

  Lanes total() const {
    Lanes sums = levels_[0];
    for (const Lanes& level : std::span(levels_).subspan(1)) add(sums, level);
    return sums;
  }

  void add(Lanes& sums, const Lanes& terms) const {
    ir::evaluate({ir::Op::kAdd, type_}, type_, {sums.data(), terms.data()}, sums.data(), columns_);
  }

 private:
  void end_step() {
    std::size_t level = 0;
    for (std::int64_t count = ++steps_; count % kLongestChain == 0; count /= kLongestChain, ++level) {
      if (level + 1 == levels_.size()) levels_.emplace_back();
      add(levels_[level + 1], std::exchange(levels_[level], {}));
    }
  }

  ir::Type type_;
  std::int64_t columns_;
  std::int64_t steps_ = 0;
  std::vector<Lanes> levels_{Lanes{}};
};

// Runs a quantized B's program on each part of some columns, which start at a panel.
class QuantizedColumns {
 public:
  explicit QuantizedColumns(const Matmul& kernel)
      : kernel_(kernel),
        unpacking_(kernel.unpacking.value()),
        interpreter_(unpacking_.program),
        outputs_(unpacking_.program.outputs.size()) {}

  Lanes sum(const char* a, std::int64_t a_step, char* b, std::int64_t columns) {
    const std::int64_t k = kernel_.extent(kK).constant();
    Cascade cascade(ir::Type::kF32, columns);
    for (std::int64_t first = 0; first < k; first += unpacking_.part_values) {
      unpack(b, first, columns);
      const auto length = static_cast<int>(std::min<std::int64_t>(unpacking_.part_values, k - first));
      if (!kernel_.multiplies_codes()) {
        for (int i = 0; i < length; ++i)
          cascade.add_products(spread(DType::kF32, a + (first + i) * a_step), outputs_[i]);
        continue;
      }
      for (int i = 0; i < length; i += unpacking_.group) {
        add_group(cascade, a + (first + i) / unpacking_.group * unpacking_.record().bytes(),
                  std::span(outputs_).subspan(i / unpacking_.group * unpacking_.outputs_of_group()),
                  std::min(unpacking_.group, length - i));
      }
    }
    return cascade.total();
  }

 private:
  void unpack(char* b, std::int64_t first, std::int64_t columns) {
    char* const block = b + first / unpacking_.block_values() * unpacking_.block_bytes();
    const std::int64_t part = first % unpacking_.block_values() / unpacking_.part_values;
    for (std::int64_t column = 0; column < columns; column += unpacking_.panel_columns) {
      std::vector<ir::Interpreter::Stream> from;
      std::vector<ir::Interpreter::Stream> to;
      for (const ir::Unpacking::Field& field : unpacking_.fields) {
        from.push_back({block + column * kernel_.b.strides[kN].constant() + unpacking_.offset_of(field) +
                            (field.in_header ? 0 : part * unpacking_.part_bytes),
                        size_of(unpacking_.program.inputs[from.size()])});
      }
      for (Lanes& output : outputs_) to.push_back({&output[column], sizeof(ir::Lane)});
      interpreter_.run(from, to, unpacking_.panel_columns);
    }
  }

  void add_group(Cascade& cascade, const char* record, std::span<const Lanes> b, int length) const {
    const ir::Unpacking::Record layout = unpacking_.record();
    const bool has_offsets = unpacking_.form == ir::Unpacking::Form::kCodesAndOffsets;
    Lanes sums = has_offsets ? Lanes{} : spread(DType::kI32, record + layout.sum_offset());
    for (int i = 0; i < length; ++i) {
      const ir::Lane a = ir::load_lane(DType::kI8, record + i);
      for (std::size_t column = 0; column < sums.size(); ++column)
        sums[column] =
            static_cast<std::uint32_t>(sums[column] + a * ((b[i / 4][column] >> (i % 4 * 8)) & 0xFFU));
    }
    Lanes scales = spread(DType::kF32, record + layout.scale_offset());
    ir::evaluate({ir::Op::kConvert, ir::Type::kF32}, ir::Type::kI32, {sums.data()}, sums.data(), sums.size());
    ir::evaluate({ir::Op::kMul, ir::Type::kF32}, ir::Type::kF32, {scales.data(), b[layout.group / 4].data()},
                 scales.data(), scales.size());
    cascade.add_products(sums, scales);
    if (has_offsets)
      cascade.add_products(spread(DType::kF32, record + layout.sum_offset()), b[layout.group / 4 + 1]);
  }

  const Matmul& kernel_;
  const ir::Unpacking& unpacking_;
  ir::Interpreter interpreter_;
  std::vector<Lanes> outputs_;
};

// The sums of so many results in a row, from `index` on.
Lanes interpret_sums(const Matmul& kernel, Arguments arguments, std::span<const std::int64_t> extents,
                     std::vector<std::int64_t> index, std::int64_t columns) {
  std::array<std::int64_t, kInterpretedColumns> b_offsets{};
  for (std::int64_t i = 0; i < columns; ++i) {
    const std::int64_t within_panel = (index[kN] + i) % kernel.tile.columns;
    b_offsets[i] =
        arguments[(i - within_panel) * kernel.b.strides[kN] + within_panel * kernel.b_column_stride];
  }

  const auto [terms, a_dtype] = kernel.contents_of_a();
  const DType b_dtype = kernel.contents_of_b().dtype;
  Cascade cascade(kernel.sum_type(), columns);
  Lanes b{};
  do {
    for (index[kK] = 0; index[kK] < extents[kK]; ++index[kK]) {
      for (std::int64_t term = terms - 1; term >= 0; --term) {
        const Lanes a = spread(a_dtype, arguments.address_of(kernel.a, index) + term * size_of(a_dtype));
        const char* b_row = arguments.address_of(kernel.b, index) + term * size_of(b_dtype);
        for (std::int64_t i = 0; i < columns; ++i) b[i] = ir::load_lane(b_dtype, b_row + b_offsets[i]);
        cascade.add_products(a, b);
      }
    }
  } while (step_index(std::span(index).subspan(kFurtherSums), extents.subspan(kFurtherSums)));
  return cascade.total();
}

// The same for a grid, in which a term that is padding leaves its lane alone.
Lanes interpret_grid(const Matmul& kernel, Arguments arguments, std::span<const std::int64_t> extents,
                     std::vector<std::int64_t> index, std::int64_t columns) {
  const ir::Type type = kernel.sum_type();
  const std::int64_t first_column = index[kN];
  const bool takes_maximum = kernel.fold == ir::Op::kMax;
  // Only a minimum passes NaN on, so a maximum of floats is that of their negatives.
  const ir::Lane sign = takes_maximum && ir::is_float(type) ? ir::sign_bit_of(type) : 0;
  const ir::Op extreme = ir::is_float(type) ? ir::Op::kMinimum : ir::Op::kMax;
  Lanes extremes{};
  extremes.fill(ir::fold_identity(extreme, type));
  Cascade cascade(type, columns);
  for (bool goes_on = std::ranges::min(extents) > 0; goes_on;
       goes_on = step_index(std::span(index).subspan(kK), extents.subspan(kK))) {
    Lanes a = takes_maximum ? extremes : Lanes{};
    Lanes b{};
    for (std::int64_t i = 0; i < columns; ++i) {
      index[kN] = first_column + i;
      const auto holds = [&](const ir::Window& each) {
        return each.holds(index[each.axis], index[each.tap]);
      };
      if (!std::ranges::all_of(kernel.windows, holds)) continue;
      a[i] = ir::load_lane(kernel.a.dtype, arguments.address_of(kernel.a, index)) ^ sign;
      if (!kernel.fold) b[i] = ir::load_lane(kernel.b.dtype, arguments.address_of(kernel.b, index));
    }
    if (takes_maximum) {
      ir::evaluate({extreme, type}, type, {extremes.data(), a.data()}, extremes.data(), columns);
    } else if (kernel.fold) {
      cascade.add_terms(a);
    } else {
      cascade.add_products(a, b);
    }
  }
  for (ir::Lane& each : extremes) each ^= sign;
  return takes_maximum ? extremes : cascade.total();
}

void add_carried(Lanes& sums, const Matmul& kernel, const char* carried, std::int64_t columns) {
  const DType dtype = ir::storage_type(kernel.sum_type());
  Lanes terms{};
  for (std::int64_t i = 0; i < columns; ++i) terms[i] = ir::load_lane(dtype, carried + i * size_of(dtype));
  Cascade(kernel.sum_type(), columns).add(sums, terms);
}

}  // namespace

void Matmul::interpret(Arguments arguments) const {
  std::vector<std::int64_t> extents;
  for (const Loop& loop : loops) extents.push_back(arguments[loop.extent]);
  const bool is_grid = tile.kind == Tile::Kind::kGrid;  // whose sums may be all padding
  if (std::ranges::min(std::span(extents).first(is_grid ? std::size_t{kK} : extents.size())) == 0) return;
  const auto sums_of = is_grid ? interpret_grid : interpret_sums;

  ir::Interpreter interpreter(epilogue);
  std::optional<QuantizedColumns> quantized;
  if (unpacking) quantized.emplace(*this);
  const std::size_t inputs = epilogue.inputs.size();
  std::vector<std::int64_t> index(extents.size());
  std::vector<ir::Interpreter::Stream> streams;
  do {
    for (index[kN] = 0; index[kN] < extents[kN]; index[kN] += kInterpretedColumns) {
      const std::int64_t columns = std::min<std::int64_t>(kInterpretedColumns, extents[kN] - index[kN]);
      Lanes sums = quantized ? quantized->sum(arguments.address_of(a, index), arguments[a.strides[kK]],
                                              arguments.address_of(b, index), columns)
                             : sums_of(*this, arguments, extents, index, columns);
      if (carry) add_carried(sums, *this, arguments.address_of(*carry, index), columns);
      streams.assign(1, {sums.data(), sizeof(ir::Lane)});
      for (const Operand& operand : operands) streams.push_back(arguments.stream_of(operand, index, kN));
      interpreter.run(std::span(streams).first(inputs), std::span(streams).subspan(inputs), columns);
    }
  } while (step_index(std::span(index).first(kN), extents));
}

}  // namespace shapejit::kernels
