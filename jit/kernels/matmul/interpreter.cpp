// What a Matmul kernel does, in portable code. It sums in the order of K, in blocks of its own.

#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include <vector>

#include "ir/evaluate.hpp"
#include "ir/interpreter.hpp"
#include "kernels/matmul/matmul.hpp"

namespace shapejit::kernels {
namespace {

constexpr int kInterpretedColumns = 32;
using Lanes = std::array<ir::Lane, kInterpretedColumns>;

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
    std::size_t level = 0;
    for (std::int64_t count = ++steps_; count % kLongestChain == 0; count /= kLongestChain, ++level) {
      if (level + 1 == levels_.size()) levels_.emplace_back();
      add(levels_[level + 1], std::exchange(levels_[level], {}));
    }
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
  ir::Type type_;
  std::int64_t columns_;
  std::int64_t steps_ = 0;
  std::vector<Lanes> levels_{Lanes{}};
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

  const auto [terms, a_dtype] = ir::contents_of(kernel.step, kernel.a.dtype);
  const DType b_dtype = ir::contents_of(kernel.step, kernel.b.dtype).dtype;
  Cascade cascade(kernel.sum_type(), columns);
  Lanes a{};
  Lanes b{};
  do {
    for (index[kK] = 0; index[kK] < extents[kK]; ++index[kK]) {
      for (std::int64_t term = terms - 1; term >= 0; --term) {
        a.fill(ir::load_lane(a_dtype, arguments.address_of(kernel.a, index) + term * size_of(a_dtype)));
        const char* b_row = arguments.address_of(kernel.b, index) + term * size_of(b_dtype);
        for (std::int64_t i = 0; i < columns; ++i) b[i] = ir::load_lane(b_dtype, b_row + b_offsets[i]);
        cascade.add_products(a, b);
      }
    }
  } while (step_index(std::span(index).subspan(kFurtherSums), extents.subspan(kFurtherSums)));

  Lanes sums = cascade.total();
  if (!kernel.carry) return sums;
  const DType dtype = kernel.carry->dtype;
  for (std::int64_t i = 0; i < columns; ++i)
    b[i] = ir::load_lane(dtype, arguments.address_of(*kernel.carry, index) + i * size_of(dtype));
  cascade.add(sums, b);
  return sums;
}

}  // namespace

void Matmul::interpret(Arguments arguments) const {
  std::vector<std::int64_t> extents;
  for (const Loop& loop : loops) extents.push_back(arguments[loop.extent]);
  if (std::ranges::min(extents) == 0) return;

  ir::Interpreter interpreter(epilogue);
  const std::size_t inputs = epilogue.inputs.size();
  std::vector<std::int64_t> index(extents.size());
  std::vector<ir::Interpreter::Stream> streams;
  do {
    for (index[kN] = 0; index[kN] < extents[kN]; index[kN] += kInterpretedColumns) {
      const std::int64_t columns = std::min<std::int64_t>(kInterpretedColumns, extents[kN] - index[kN]);
      Lanes sums = interpret_sums(*this, arguments, extents, index, columns);
      streams.assign(1, {sums.data(), sizeof(ir::Lane)});
      for (const Operand& operand : operands)
        streams.push_back({arguments.address_of(operand, index), arguments[operand.strides[kN]]});
      interpreter.run(std::span(streams).first(inputs), std::span(streams).subspan(inputs), columns);
    }
  } while (step_index(std::span(index).first(kN), extents));
}

}  // namespace shapejit::kernels
