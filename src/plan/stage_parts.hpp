#pragma once

#include <optional>

#include "graph/stage.hpp"

// A graph::Stage taken apart as the planners read it: the summed axes and the factors lie by themselves.
namespace shapejit::parts {

// How a stage walks one buffer. Buffers are numbered as a call's inputs, its outputs, then the temporaries.
struct Access {
  int buffer = 0;
  DType dtype = DType::kF32;
  Dims strides;             // in elements, one for each of the stage's extents; 0 where it broadcasts
  std::int64_t offset = 0;  // in elements, of the stage's first point
};

// One factor of a Product.
struct Factor {
  Access access;
  Dims sum_strides;  // one for each of the product's sum extents
  // Of a weight that was packed beforehand, in at most one factor: the stage's dimension that is cut into
  // panels. Within a panel its elements are contiguous; its stride holds from one panel to the next.
  int panel_dim = -1;
  int panel_columns = 0;
};

// For each point of a stage, the sum of a * b. The factors have one dtype, and the sum has its compute type.
struct Product {
  Dims sum_extents;  // K, after the batch if that is summed too; none is 0
  Factor a;
  Factor b;
};

// For each point of a stage, the sum over keys of softmax(score) * value. A score is a program of the sum
// over the depth of query * key. It is all computed in the values' compute type.
struct Attention {
  // Among the operands, whose sum strides are along the keys and along the depth.
  enum Role : std::uint8_t { kQuery, kKey, kValue, kScoreInputs };

  std::int64_t keys = 1;   // not 0
  std::int64_t depth = 0;  // if it is 0, so is the sum
  ir::Program score;       // its input 0 is the sum
  std::vector<Factor> operands;
  int causal_axis = -1;  // of the stage: index i along it sees keys 0 to i
  bool masked_rows_are_zero = false;
  // Along this axis, the keys and the values advance once in so many steps. One number divides the other.
  int head_axis = -1;
  std::int64_t heads_per_key = 1;
  std::int64_t heads_per_value = 1;
};

struct Sum;

// One pass over one index space: a fused elementwise program, a matmul with its epilogue, or reductions with
// the pointwise work around them.
// With a product, the program's input 0 is the sum and `inputs` binds the rest. Every input is used.
struct Stage {
  std::string label;  // the operators in it, for people: "mul", "matmul+add+gelu"
  Dims extents;       // as the result has them, before any collapsing; none is 0
  ir::Program program;
  std::optional<Product> product;
  std::vector<Access> inputs;
  std::vector<Access> outputs;
  std::optional<Attention> attention;  // in place of a product

  // The axes along which a row runs. An output moves along all of them or none.
  ops::AxisSet reduced;
  // After `outputs`, the program has a term for each fold; after `inputs`, it takes the fold of that term
  // over the row, which it need not use.
  std::vector<ir::Op> folds;

  std::vector<Sum> sums;

  std::string_view boundary;  // why it is a stage of its own, for people
};

// An operator that sums floats. Planners take the order of its terms from the operator alone, so that nothing
// else in its stage can alter a bit of its result.
struct Sum {
  int node = 0;
  // It has no program. A product's runs over the dimensions of its result, and a reduction's over those of
  // its operand. There the accesses are only layouts: the inputs of what is always loaded for the terms, and
  // the outputs of what may go through a temporary. The first output is the operand itself.
  Stage alone;
  // Of a reduction.
  ops::AxisMap axes;       // from those dimensions to the stage's
  bool may_merge = false;  // whether those layouts are all that could keep a row's dimensions apart
};

Stage of(const graph::Stage& whole);

}  // namespace shapejit::parts
