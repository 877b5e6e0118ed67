#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

constexpr MatmulRow kMatmulRows[] = {
    {"matmul(Tensor self, Tensor other) -> Tensor",
     "`self @ other`. Batch dimensions broadcast, and a 1-D operand is a vector.", kAnyRank, kAnyRank},
    {"linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor", "`input @ weight.mT + bias`.",
     kAnyRank, kAnyRank, MatmulRow::Form::kLinear},
    {"dot(Tensor self, Tensor tensor) -> Tensor", "The inner product of two vectors.", 1, 1},
    {"mv(Tensor self, Tensor vec) -> Tensor", "A matrix times a vector.", 2, 1},
    {"mm(Tensor self, Tensor mat2) -> Tensor\n"
     "mm.dtype(Tensor self, Tensor mat2, ScalarType out_dtype) -> Tensor",
     "The product of two matrices. `out_dtype` may be f32 for f16 and bf16, and i32 for any mixture of i8 "
     "and u8.",
     2, 2},
    {"_int_mm(Tensor self, Tensor mat2) -> Tensor", "The product of two matrices of i8 or u8, in i32.", 2, 2,
     MatmulRow::Form::kBytes},
    {"bmm(Tensor self, Tensor mat2) -> Tensor\n"
     "bmm.dtype(Tensor self, Tensor mat2, ScalarType out_dtype) -> Tensor",
     "The products of two equally long batches of matrices.", 3, 3},
    {"addmv(Tensor self, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
     "`beta * self + alpha * mv(mat, vec)`. A term scaled by 0 is not read.", 2, 1},
    {"addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor\n"
     "addmm.dtype(Tensor self, Tensor mat1, Tensor mat2, ScalarType out_dtype, *, Scalar beta=1, "
     "Scalar alpha=1) -> Tensor",
     "`beta * self + alpha * mm(mat1, mat2)`. A term scaled by 0 is not read.", 2, 2},
    {"baddbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor\n"
     "baddbmm.dtype(Tensor self, Tensor batch1, Tensor batch2, ScalarType out_dtype, *, Scalar beta=1, "
     "Scalar alpha=1) -> Tensor",
     "`beta * self + alpha * bmm(batch1, batch2)`. A term scaled by 0 is not read.", 3, 3},
    {"addbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
     "As `baddbmm`, with the products summed over the batch.", 3, 3, MatmulRow::Form::kSummedBatch},
    {"scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, "
     "float dropout_p=0., bool is_causal=False, *, float? scale=None, bool enable_gqa=False) -> Tensor",
     "`softmax(query @ key.mT * scale + attn_mask, -1) @ value`, without storing the scores. A bool mask is "
     "true where a key counts, and a query that sees no key gives zeros. `dropout_p` must be 0.",
     kAnyRank, kAnyRank, MatmulRow::Form::kAttention, LiteralRule{"dropout_p"}},
};

}  // namespace

std::span<const MatmulRow> matmul_rows() { return kMatmulRows; }

}  // namespace shapejit::ops
