#include <algorithm>

#include "ops/einsum/expansion.hpp"
#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

using einsum::Network;

// Whether two operands share an index that is summed. ATen then calls bmm, and otherwise only sum and mul.
bool needs_a_matmul(const Network& network) {
  const einsum::IndexSet kept = einsum::set_of(network.result);
  einsum::IndexSet seen;
  for (std::size_t i = 0; i < network.operands.size(); ++i) {
    if ((seen & network.moving(i) & ~kept).any()) return true;
    seen |= network.moving(i);
  }
  return false;
}

// ATen's sum of integers is an i64.
DType dtype_after_own_sum(const Network& network, std::size_t i) {
  const auto& [layout, indices] = network.operands[i];
  const bool sums = network.operands.size() == 1
                        ? (einsum::set_of(indices) & ~einsum::set_of(network.result)).any()
                        : network.lone(i).any();
  return sums && !is_floating(layout->dtype) ? DType::kI64 : layout->dtype;
}

DType einsum_dtype(const Call& call, const Network& network) {
  const bool is_numpy = call.dialect().is_numpy();
  CommonDType common(call.dialect());
  for (std::size_t i = 0; i < network.operands.size(); ++i)
    common.add(is_numpy ? network.operands[i].layout->dtype : dtype_after_own_sum(network, i));
  if (is_numpy || !needs_a_matmul(network)) return common.get();
  const Layout& first = *network.operands[0].layout;
  for (std::size_t i = 1; i < network.operands.size(); ++i) {
    const Layout& other = *network.operands[i].layout;
    if (other.dtype != first.dtype)
      call.refuse({}, "operand 0 is {} and operand {} is {}; they must have one dtype, so cast one with to()",
                  first, i, other);
  }
  if (common.get() == DType::kBool)
    call.refuse({}, "operand 0 is {}; a sum of products is defined for integers and floats, not for bool",
                first);
  return common.get();
}

void check_path(const Call& call, std::size_t operands) {
  const auto& path = std::get<IntList>(call[2]);
  if (path.size() != 2 * (operands - 1))
    call.refuse({2}, "for {} operands it must have {} entries, two for each step", operands,
                2 * (operands - 1));
  for (std::size_t step = 0; step + 1 < operands; ++step) {
    const auto [low, high] = std::minmax(path[2 * step], path[(2 * step) + 1]);
    if (low < 0 || low == high || std::cmp_greater_equal(high, operands - step))
      call.refuse({2}, "step {} must name two of the positions from 0 to {}", step, operands - step - 1);
  }
}

Layout layout_of_network(const Call& call, const Network& network, DType dtype) {
  const Dims shape = network.shape_of(network.result);
  call.require_addressable(shape);
  return {dtype, shape, row_major_strides(shape)};
}

Layout infer_einsum(const Call& call) {
  const Network network = einsum::parse_equation(call);
  if (call.has(2)) check_path(call, network.operands.size());
  return layout_of_network(call, network, einsum_dtype(call, network));
}

Ref expand_einsum(const Call& call, const Layout& result, const Composer& composer) {
  return einsum::expand(einsum::parse_equation(call), std::get<RefList>(composer[1]),
                        std::get_if<IntList>(&call[2]), result.dtype, call, composer);
}

Layout infer_tensordot(const Call& call) {
  const Network network = einsum::pair_dimensions(call);
  if (!call.dialect().is_numpy()) {
    call.require_same_dtype(0, 1);
    if (call.dtype(0) == DType::kBool)
      call.refuse({0, 1}, "it is defined for integers and floats, not for bool");
  }
  CommonDType common(call.dialect());
  for (const std::size_t i : {0, 1}) common.add(call.dtype(i));
  return layout_of_network(call, network, common.get());
}

Ref expand_tensordot(const Call& call, const Layout& result, const Composer& composer) {
  const std::array operands{composer.tensor(0), composer.tensor(1)};
  return einsum::expand(einsum::pair_dimensions(call), operands, nullptr, result.dtype, call, composer);
}

constexpr CompositeRow kEinsumRows[] = {
    {"einsum(str equation, Tensor[] tensors, *, int[]? path=None) -> Tensor",
     "The product of the tensors, summed over the indices that the result lacks, as in `\"ij,jk->ik\"`. They "
     "are multiplied in the cheapest order, unless `path` gives one.",
     "[as in ATen](einsum.md#dtypes)", infer_einsum, expand_einsum},
    {"tensordot(Tensor self, Tensor other, int[] dims_self, int[] dims_other) -> Tensor",
     "The product summed over pairs of dimensions. The result has the other dimensions of `self`, and then "
     "those of `other`.",
     kNumbers.name, infer_tensordot, expand_tensordot},
};

}  // namespace

std::span<const CompositeRow> einsum_rows() { return kEinsumRows; }

}  // namespace shapejit::ops
