#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "ir/builder.hpp"
#include "ops/call.hpp"
#include "ops/cast.hpp"
#include "ops/shapes.hpp"

namespace shapejit::ops {

// One use of a reduction. A row is all the elements of its operand that are folded together.
struct Reduction {
  AxisSet dims;  // of the operand, along which a row runs; none has extent 1
  Dims row;      // their extents
  IndexMap map;  // from the operand's dimensions to the result's, or to summed axes if they are folded
  bool keeps_shape = false;  // the result has an element for each of a row's, as softmax does
  // If rows lie side by side in the operand, as a matrix's columns do: the least stride along one. Otherwise
  // 0.
  std::int64_t spacing = 0;

  std::int64_t length() const { return element_count(row); }
};

// Gives a fold or a scan of a value over its row.
using FoldRow = std::function<ir::Value(ir::Op fold, ir::Value term)>;

// The arguments of a reduction while it is lowered.
struct RowArgs {
  ir::Builder* builder;
  const Call& call;
  std::span<const TypedValue> values;
  DType dtype;          // of the result
  std::int64_t length;  // of a row
  const FoldRow& fold_row;

  // An element of the row in the result's dtype; a bool is the integer 0 or 1.
  ir::Value element() const;
  // Another argument in that dtype.
  ir::Value operator[](std::size_t i) const { return promote_to(values[i], dtype).value; }

  // kMin and kMax of floats may pass over NaN.
  ir::Value fold(ir::Op op, ir::Value term) const;
  // kMin or kMax in the order of the result's dtype, where NaN wins and -0 is below +0.
  ir::Value extreme(ir::Op op, ir::Value term) const;
  ir::Value sum(ir::Value term) const { return fold(ir::Op::kAdd, term); }
  ir::Value mean(ir::Value term) const { return sum(term) / length; }
};

struct ReductionRow {
  enum class Form : std::uint8_t {
    kFolds,         // each row over `dim` becomes one element
    kAlongDim,      // each element is computed from its row along `dim`
    kOverTrailing,  // the same, with rows of the shape `normalized_shape`
  };

  // Whether rewrites may take a row apart.
  enum class Parts : std::uint8_t {
    kNone,
    kUnrollIfSafe,  // a short row may become pointwise work on its elements, if no part of it can overflow
    kUnrollOrNest,  // any short row may, and a long one may be reduced in equal parts and then their results
  };

  std::string_view schemas;
  std::string_view summary;
  std::string_view dtypes;  // for people
  Form form;
  // Gives the result's dtype, and refuses what ATen refuses.
  DType (*type)(const Call&, const Reduction&);
  ir::Value (*lower)(ir::Builder&, const RowArgs&);
  Parts parts = Parts::kNone;
  LiteralRule literals;
};

// Whether a fold of so many terms has partial results that can overflow.
inline bool parts_can_overflow(DType dtype, std::int64_t length) { return is_floating(dtype) && length > 2; }

// Fills in the result's layout. Throws Error.
Reduction infer_reduction(const ReductionRow& row, const Call& call, Layout& result);

}  // namespace shapejit::ops
