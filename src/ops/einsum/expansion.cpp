#include "ops/einsum/expansion.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "ops/einsum/order.hpp"
#include "ops/promotion.hpp"

namespace shapejit::ops::einsum {
namespace {

// Where each of the indices is among the others. One that is not there has extent 1, and goes nowhere.
Dims places_in(const Indices& others, const Indices& indices) {
  Dims places;
  for (const std::int64_t index : indices) {
    const std::int64_t* const place = std::ranges::find(others, index);
    places.push_back(place != others.end() ? place - others.begin() : IndexMap::kNoAxis);
  }
  return places;
}

class Expansion {
 public:
  Expansion(const Network& network, DType dtype, const Call& call, const Composer& composer)
      : network_(network), dtype_(dtype), call_(call), composer_(composer) {}

  Ref run(std::span<const Ref> operands, const IntList* path) {
    std::vector<IndexSet> sets;
    std::vector<Indices> orders;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      tensors_.push_back(with_lone_indices_summed(i, operands[i]));
      sets.push_back(set_of(orders.emplace_back(tensors_.back().indices)));
    }
    const std::vector<Step> steps =
        path != nullptr ? steps_along(*path, network_, sets) : cheapest_steps(network_, sets);
    for (const Step& step : steps) check_size(step.kept);
    orders = lay_out(network_, steps, std::move(orders));
    for (const Step& step : steps) {
      const DType dtype = &step == &steps.back() ? dtype_ : working_dtype();
      tensors_.push_back(multiply(tensors_[step.left], tensors_[step.right], orders[tensors_.size()], dtype));
    }
    if (!descriptions_.empty())
      composer_.note(
          fmt::format("{} takes these steps: {}", call_.schema().name, fmt::join(descriptions_, ", then ")));
    return seen_as(in_dtype(tensors_.back(), dtype_), network_.result);
  }

 private:
  // Its indices differ, and none has extent 1.
  struct Tensor {
    Ref ref;
    Indices indices;
    DType dtype;
  };

  // Intermediate results of f16 and bf16 are not rounded, and cannot overflow for the order that was chosen.
  DType working_dtype() const { return is_half(dtype_) ? DType::kF32 : dtype_; }

  void check_size(IndexSet indices) const {
    constexpr double kMostElements = 0x1p59;
    if (indices.count() > kMaxRank || network_.volume(indices) > kMostElements)
      call_.refuse(
          {}, "an intermediate result would have {:g} elements in {} dimensions, which is past the limit",
          network_.volume(indices), indices.count());
  }

  // With its dimensions in the order of memory, and its diagonals taken.
  Tensor view_of(std::size_t operand, Ref ref) const {
    const auto& [layout, indices] = network_.operands[operand];
    std::array<std::int64_t, kIndices> strides{};
    Indices order;
    for (std::size_t dim = 0; dim < indices.size(); ++dim) {
      if (layout->shape[dim] == 1) continue;
      if (std::ranges::count(order, indices[dim]) == 0) order.push_back(indices[dim]);
      strides[indices[dim]] += layout->strides[dim];
    }
    const Indices written = order;
    std::ranges::sort(order, {}, [&](std::int64_t index) {
      return std::pair(strides[index] == 0 ? INT64_MIN : -std::abs(strides[index]),
                       std::ranges::find(written, index));
    });
    return {composer_.rearrange(ref, places_in(order, indices), network_.shape_of(order)), order,
            layout->dtype};
  }

  Tensor with_lone_indices_summed(std::size_t operand, Ref ref) {
    Tensor whole = view_of(operand, ref);
    const IndexSet lone = network_.lone(operand);
    if (lone.none()) return whole;
    const DType dtype = network_.operands.size() == 1 ? dtype_ : working_dtype();
    const Tensor total = sum(in_dtype(whole, dtype), lone);
    descriptions_.push_back(fmt::format("{}->{}", spelling_of(whole.indices), spelling_of(total.indices)));
    return total;
  }

  Tensor sum(const Tensor& x, IndexSet summed) const {
    const Dims dims = places_in(x.indices, among(x.indices, summed));
    return {composer_.apply("sum", {x.ref, IntList(dims.begin(), dims.end())}, {{"dtype", x.dtype}}),
            among(x.indices, ~summed), x.dtype};
  }

  Tensor in_dtype(const Tensor& x, DType dtype) const {
    return {x.dtype == dtype ? x.ref : composer_.convert(x.ref, dtype), x.indices, dtype};
  }

  // A view with these indices, among which those that it lacks have extent 1.
  Ref seen_as(const Tensor& x, const Indices& indices) const {
    const IndexSet own = set_of(x.indices);
    Dims shape;
    for (const std::int64_t index : indices) shape.push_back(own[index] ? network_.extents[index] : 1);
    return composer_.rearrange(x.ref, places_in(indices, x.indices), shape);
  }

  // Without rows and columns nothing is reused, so a sum of pointwise products is as fast as a matmul, and
  // fuses with more. A matmul is up to twice as fast where it has to transpose a factor or a tiny matrix.
  bool suits_a_reduction(const Indices& a, const Indices& b, IndexSet summed) const {
    constexpr double kTinyMatrix = 9;  // elements
    if (a == b) return true;
    const bool are_rows =
        set_of(a) == set_of(b) && set_of(a) != summed && summed[a.back()] && summed[b.back()];
    return are_rows && network_.volume(summed) > kTinyMatrix;
  }

  Tensor multiply(const Tensor& a, const Tensor& b, const Indices& result, DType dtype) {
    descriptions_.push_back(
        fmt::format("{},{}->{}", spelling_of(a.indices), spelling_of(b.indices), spelling_of(result)));
    const IndexSet summed = set_of(a.indices) & ~set_of(result);
    if (summed.none()) return pointwise_product(a, b, result, dtype);
    if (suits_a_reduction(a.indices, b.indices, summed))
      return sum(pointwise_product(a, b, a.indices, dtype), summed);
    return contract(a, b, result, dtype);
  }

  Tensor pointwise_product(const Tensor& a, const Tensor& b, const Indices& result, DType dtype) const {
    const Ref left = seen_as(in_dtype(a, dtype), result);
    return {composer_.apply("mul", {left, seen_as(in_dtype(b, dtype), result)}), result, dtype};
  }

  Tensor contract(const Tensor& a, const Tensor& b, const Indices& result, DType dtype) const {
    // The sum walks the larger factor in the order of its memory.
    const bool a_is_larger = network_.volume(set_of(a.indices)) > network_.volume(set_of(b.indices));
    const Indices summed = among(a_is_larger ? a.indices : b.indices, ~set_of(result));
    const auto axes_of = [&](const Tensor& factor) {
      Dims axes = places_in(result, factor.indices);
      const Dims sums = places_in(summed, factor.indices);
      for (std::size_t dim = 0; dim < axes.size(); ++dim) {
        if (sums[dim] != IndexMap::kNoAxis) axes[dim] = IndexMap::kFirstSum + sums[dim];
      }
      return axes;
    };
    if (dtype == DType::kBool) {  // a count in f32 may be inexact, but is zero only if no term is true
      const Ref count = composer_.contract(a.ref, axes_of(a), b.ref, axes_of(b), DType::kF32, DType::kF32);
      return {composer_.apply("to", {count, dtype}), result, dtype};
    }
    const DType factor_dtype = a.dtype == dtype_ && b.dtype == dtype_ ? dtype_ : working_dtype();
    return {composer_.contract(a.ref, axes_of(a), b.ref, axes_of(b), factor_dtype, dtype), result, dtype};
  }

  const Network& network_;
  DType dtype_;
  const Call& call_;
  const Composer& composer_;
  std::vector<Tensor> tensors_;
  std::vector<std::string> descriptions_;
};

}  // namespace

Ref expand(const Network& network, std::span<const Ref> operands, const IntList* path, DType dtype,
           const Call& call, const Composer& composer) {
  // A sum of no terms is 0, even beside a factor that is not finite.
  if (std::ranges::count(network.extents, 0) > 0)
    return composer.filled(Scalar(0), dtype, network.shape_of(network.result));
  return Expansion(network, dtype, call, composer).run(operands, path);
}

}  // namespace shapejit::ops::einsum
