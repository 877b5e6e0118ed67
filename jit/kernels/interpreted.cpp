// What each kind of kernel does, in portable code.
#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include <vector>

#include "ir/evaluate.hpp"
#include "ir/interpreter.hpp"
#include "kernels/elementwise/elementwise.hpp"
#include "kernels/matmul/matmul.hpp"

namespace shapejit::kernels {
namespace {

using Stream = ir::Interpreter::Stream;

// A kernel's memory, as one call's data places it.
struct Memory {
  void* const* data;
  int length_slot;

  std::int64_t bytes(std::int64_t stride) const { return actual_stride(stride, data, length_slot); }

  char* at(const Operand& operand, std::span<const std::int64_t> index) const {
    char* address = static_cast<char*>(data[operand.slot]) + operand.offset;
    for (std::size_t dim = 0; dim < index.size(); ++dim) address += index[dim] * bytes(operand.strides[dim]);
    return address;
  }
};

// Steps to the next index in row-major order. False after the last.
bool step_index(std::span<std::int64_t> index, std::span<const std::int64_t> extents) {
  for (std::size_t dim = index.size(); dim-- > 0;) {
    if (++index[dim] < extents[dim]) return true;
    index[dim] = 0;
  }
  return false;
}

// False if there is nothing to do.
bool fill_in_counts(std::span<std::int64_t> extents, std::int64_t count, std::int64_t second_count) {
  for (std::int64_t& extent : extents) extent = actual_extent(extent, count, second_count);
  return std::ranges::min(extents) > 0;
}

class InterpretedElementwise final : public Interpreted {
 public:
  explicit InterpretedElementwise(Elementwise kernel) : kernel_(std::move(kernel)) {}

  void run(void* const* data, std::int64_t count, std::int64_t second_count) const override {
    std::vector<std::int64_t> extents = kernel_.extents;
    if (!fill_in_counts(extents, count, second_count)) return;
    const Memory memory{data, kernel_.length_slot};
    ir::Interpreter interpreter(kernel_.program);
    std::vector<std::int64_t> index(extents.size() - 1);
    std::vector<Stream> streams;
    const std::size_t inputs = kernel_.program.inputs.size();
    do {
      streams.clear();
      for (const Operand& operand : kernel_.operands)
        streams.push_back({memory.at(operand, index), memory.bytes(operand.strides.back())});
      interpreter.run(std::span(streams).first(inputs), std::span(streams).subspan(inputs), extents.back());
    } while (step_index(index, extents));
  }

 private:
  Elementwise kernel_;
};

// Sums in the order of K, in blocks of its own, whatever the tiling.
class InterpretedMatmul final : public Interpreted {
 public:
  explicit InterpretedMatmul(Matmul kernel) : kernel_(std::move(kernel)) {}

  void run(void* const* data, std::int64_t count, std::int64_t second_count) const override {
    auto extents = kernel_.extents;
    if (!fill_in_counts(extents, count, second_count)) return;
    const Memory memory{data, kernel_.length_slot};
    ir::Interpreter interpreter(kernel_.epilogue);
    const std::size_t inputs = kernel_.epilogue.inputs.size();
    std::array<std::int64_t, kOuterK> index{};
    std::vector<Stream> streams;
    do {
      for (index[kN] = 0; index[kN] < extents[kN]; index[kN] += kColumns) {
        const std::int64_t columns = std::min<std::int64_t>(kColumns, extents[kN] - index[kN]);
        Lanes sums = sum(memory, index, columns, extents);
        streams.assign(1, {sums.data(), sizeof(ir::Lane)});
        for (const Operand& operand : kernel_.operands)
          streams.push_back({memory.at(operand, index), memory.bytes(operand.strides[kN])});
        interpreter.run(std::span(streams).first(inputs), std::span(streams).subspan(inputs), columns);
      }
    } while (step_index(std::span(index).first(kN), extents));
  }

 private:
  static constexpr int kColumns = 32;
  using Lanes = std::array<ir::Lane, kColumns>;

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

  Lanes sum(const Memory& memory, const std::array<std::int64_t, kOuterK>& first, std::int64_t columns,
            std::span<const std::int64_t> extents) const {
    Cascade cascade(kernel_.sum_type(), columns);
    Lanes carried{};
    Lanes a{};
    Lanes b{};
    std::array<std::int64_t, kColumns> b_offsets{};
    for (std::int64_t i = 0; i < columns; ++i) {
      const std::int64_t within_panel = (first[kN] + i) % kernel_.tile.columns;
      b_offsets[i] = (i - within_panel) * memory.bytes(kernel_.b.strides[kN]) +
                     within_panel * memory.bytes(kernel_.b_column_stride);
      if (kernel_.carry)
        carried[i] = ir::load_lane(kernel_.carry->dtype,
                                   memory.at(*kernel_.carry, first) + i * kernel_.carry->strides[kN]);
    }
    const DType a_dtype = kernel_.pairs ? DType::kBF16 : kernel_.a.dtype;
    const DType b_dtype = kernel_.pairs ? DType::kBF16 : kernel_.b.dtype;
    std::array<std::int64_t, kMatmulDims> index{first[kBatch], first[kM], first[kN]};
    do {
      for (int byte = kernel_.pairs ? 2 : 0; byte >= 0; byte -= 2) {
        a.fill(ir::load_lane(a_dtype, memory.at(kernel_.a, index) + byte));
        const char* b_row = memory.at(kernel_.b, index) + byte;
        for (std::int64_t i = 0; i < columns; ++i) b[i] = ir::load_lane(b_dtype, b_row + b_offsets[i]);
        cascade.add_products(a, b);
      }
    } while (step_index(std::span(index).subspan(kOuterK), extents.subspan(kOuterK)));
    Lanes sums = cascade.total();
    if (kernel_.carry) cascade.add(sums, carried);
    return sums;
  }

  Matmul kernel_;
};

}  // namespace

std::unique_ptr<Interpreted> Elementwise::interpret() const {
  return std::make_unique<InterpretedElementwise>(*this);
}
std::unique_ptr<Interpreted> Matmul::interpret() const { return std::make_unique<InterpretedMatmul>(*this); }

}  // namespace shapejit::kernels
