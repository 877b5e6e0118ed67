#pragma once

#include <shapejit/detail/apply.hpp>

#include <optional>

/// On Views an operator runs at once: it allocates its result, or as name_out fills the caller's. Numbers are
/// then run-time scalars, so a new value compiles nothing. On Exprs, inside fuse(), it is traced.
/// An InputRef takes a View, a Tensor, a Packed, a number or an Input; an OutputRef a View or an Output.
/// What a schema makes keyword-only is a field of the operator's options. See docs/operators.md.
namespace shapejit {
// The rest is generated from the operator table in src/ops/rows; build the target `generate` to renew it.
// clang-format off

/// The product of two matrices of i8 or u8, in i32.
inline Tensor _int_mm(detail::InputRef self, detail::InputRef mat2) {
  return detail::run("_int_mm", {self, mat2});
}
inline void _int_mm_out(detail::OutputRef out, detail::InputRef self, detail::InputRef mat2) {
  detail::run("_int_mm", {self, mat2}, out);
}
inline Expr _int_mm(Expr self, Expr mat2, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("_int_mm", {self, mat2}, site);
}

/// The magnitude.
inline Tensor abs(detail::InputRef self) { return detail::run("abs", {self}); }
inline void abs_out(detail::OutputRef out, detail::InputRef self) { detail::run("abs", {self}, out); }
inline Expr abs(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("abs", {self}, site);
}

/// The inverse cosine.
inline Tensor acos(detail::InputRef self) { return detail::run("acos", {self}); }
inline void acos_out(detail::OutputRef out, detail::InputRef self) { detail::run("acos", {self}, out); }
inline Expr acos(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("acos", {self}, site);
}

/// The inverse hyperbolic cosine.
inline Tensor acosh(detail::InputRef self) { return detail::run("acosh", {self}); }
inline void acosh_out(detail::OutputRef out, detail::InputRef self) { detail::run("acosh", {self}, out); }
inline Expr acosh(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("acosh", {self}, site);
}

/// The means of `output_size` windows that cover the last dimension. Window `i` of `n` over `m` elements runs
/// from `floor(i * m / n)` up to `ceil((i + 1) * m / n)`, and `n / gcd(m, n)` is at most 4,096.
inline Tensor adaptive_avg_pool1d(detail::InputRef self, const Sizes& output_size) {
  return detail::run("adaptive_avg_pool1d", {self, output_size});
}
inline void adaptive_avg_pool1d_out(detail::OutputRef out, detail::InputRef self, const Sizes& output_size) {
  detail::run("adaptive_avg_pool1d", {self, output_size}, out);
}
inline Expr adaptive_avg_pool1d(Expr self, const Sizes& output_size,
                                detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("adaptive_avg_pool1d", {self, output_size}, site);
}

/// As `adaptive_avg_pool1d`, over the last two dimensions.
inline Tensor adaptive_avg_pool2d(detail::InputRef self, const Sizes& output_size) {
  return detail::run("adaptive_avg_pool2d", {self, output_size});
}
inline void adaptive_avg_pool2d_out(detail::OutputRef out, detail::InputRef self, const Sizes& output_size) {
  detail::run("adaptive_avg_pool2d", {self, output_size}, out);
}
inline Expr adaptive_avg_pool2d(Expr self, const Sizes& output_size,
                                detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("adaptive_avg_pool2d", {self, output_size}, site);
}

/// As `adaptive_avg_pool1d`, over the last three dimensions.
inline Tensor adaptive_avg_pool3d(detail::InputRef self, const Sizes& output_size) {
  return detail::run("adaptive_avg_pool3d", {self, output_size});
}
inline void adaptive_avg_pool3d_out(detail::OutputRef out, detail::InputRef self, const Sizes& output_size) {
  detail::run("adaptive_avg_pool3d", {self, output_size}, out);
}
inline Expr adaptive_avg_pool3d(Expr self, const Sizes& output_size,
                                detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("adaptive_avg_pool3d", {self, output_size}, site);
}

struct AddOptions {
  std::optional<Expr> alpha = {};
};
/// `self + alpha * other`, rounded once. By default alpha=1.
inline Tensor add(detail::InputRef self, detail::InputRef other, const AddOptions& options = {}) {
  return detail::run("add", {self, other, options.alpha});
}
inline void add_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other,
                    const AddOptions& options = {}) {
  detail::run("add", {self, other, options.alpha}, out);
}
inline Expr add(Expr self, Expr other, const AddOptions& options = {},
                detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("add", {self, other, options.alpha}, site);
}

struct AddbmmOptions {
  std::optional<Expr> beta = {};
  std::optional<Expr> alpha = {};
};
/// As `baddbmm`, with the products summed over the batch. By default beta=1, alpha=1.
inline Tensor addbmm(detail::InputRef self, detail::InputRef batch1, detail::InputRef batch2,
                     const AddbmmOptions& options = {}) {
  return detail::run("addbmm", {self, batch1, batch2, options.beta, options.alpha});
}
inline void addbmm_out(detail::OutputRef out, detail::InputRef self, detail::InputRef batch1,
                       detail::InputRef batch2, const AddbmmOptions& options = {}) {
  detail::run("addbmm", {self, batch1, batch2, options.beta, options.alpha}, out);
}
inline Expr addbmm(Expr self, Expr batch1, Expr batch2, const AddbmmOptions& options = {},
                   detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("addbmm", {self, batch1, batch2, options.beta, options.alpha}, site);
}

struct AddcdivOptions {
  std::optional<Expr> value = {};
};
/// `self + value * tensor1 / tensor2`. By default value=1.
inline Tensor addcdiv(detail::InputRef self, detail::InputRef tensor1, detail::InputRef tensor2,
                      const AddcdivOptions& options = {}) {
  return detail::run("addcdiv", {self, tensor1, tensor2, options.value});
}
inline void addcdiv_out(detail::OutputRef out, detail::InputRef self, detail::InputRef tensor1,
                        detail::InputRef tensor2, const AddcdivOptions& options = {}) {
  detail::run("addcdiv", {self, tensor1, tensor2, options.value}, out);
}
inline Expr addcdiv(Expr self, Expr tensor1, Expr tensor2, const AddcdivOptions& options = {},
                    detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("addcdiv", {self, tensor1, tensor2, options.value}, site);
}

struct AddcmulOptions {
  std::optional<Expr> value = {};
};
/// `self + value * tensor1 * tensor2`. By default value=1.
inline Tensor addcmul(detail::InputRef self, detail::InputRef tensor1, detail::InputRef tensor2,
                      const AddcmulOptions& options = {}) {
  return detail::run("addcmul", {self, tensor1, tensor2, options.value});
}
inline void addcmul_out(detail::OutputRef out, detail::InputRef self, detail::InputRef tensor1,
                        detail::InputRef tensor2, const AddcmulOptions& options = {}) {
  detail::run("addcmul", {self, tensor1, tensor2, options.value}, out);
}
inline Expr addcmul(Expr self, Expr tensor1, Expr tensor2, const AddcmulOptions& options = {},
                    detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("addcmul", {self, tensor1, tensor2, options.value}, site);
}

struct AddmmOptions {
  std::optional<Expr> beta = {};
  std::optional<Expr> alpha = {};
  std::optional<DType> out_dtype = {};
};
/// `beta * self + alpha * mm(mat1, mat2)`. A term scaled by 0 is not read. By default beta=1, alpha=1.
inline Tensor addmm(detail::InputRef self, detail::InputRef mat1, detail::InputRef mat2,
                    const AddmmOptions& options = {}) {
  return detail::run("addmm", {self, mat1, mat2, options.beta, options.alpha, options.out_dtype});
}
inline void addmm_out(detail::OutputRef out, detail::InputRef self, detail::InputRef mat1,
                      detail::InputRef mat2, const AddmmOptions& options = {}) {
  detail::run("addmm", {self, mat1, mat2, options.beta, options.alpha, options.out_dtype}, out);
}
inline Expr addmm(Expr self, Expr mat1, Expr mat2, const AddmmOptions& options = {},
                  detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("addmm", {self, mat1, mat2, options.beta, options.alpha,
                                         options.out_dtype}, site);
}

struct AddmvOptions {
  std::optional<Expr> beta = {};
  std::optional<Expr> alpha = {};
};
/// `beta * self + alpha * mv(mat, vec)`. A term scaled by 0 is not read. By default beta=1, alpha=1.
inline Tensor addmv(detail::InputRef self, detail::InputRef mat, detail::InputRef vec,
                    const AddmvOptions& options = {}) {
  return detail::run("addmv", {self, mat, vec, options.beta, options.alpha});
}
inline void addmv_out(detail::OutputRef out, detail::InputRef self, detail::InputRef mat,
                      detail::InputRef vec, const AddmvOptions& options = {}) {
  detail::run("addmv", {self, mat, vec, options.beta, options.alpha}, out);
}
inline Expr addmv(Expr self, Expr mat, Expr vec, const AddmvOptions& options = {},
                  detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("addmv", {self, mat, vec, options.beta, options.alpha}, site);
}

/// Whether every element over `dim`, or over everything, is other than zero. By default keepdim=False.
inline Tensor all(detail::InputRef self, const DimList& dim = {}, std::optional<Flag> keepdim = {}) {
  return detail::run("all", {self, detail::AllIfEmpty{dim}, keepdim});
}
inline void all_out(detail::OutputRef out, detail::InputRef self, const DimList& dim = {},
                    std::optional<Flag> keepdim = {}) {
  detail::run("all", {self, detail::AllIfEmpty{dim}, keepdim}, out);
}
inline Expr all(Expr self, const DimList& dim = {}, std::optional<Flag> keepdim = {},
                detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("all", {self, detail::AllIfEmpty{dim}, keepdim}, site);
}

/// The `maximum` over `dim`, or over everything. By default dim=[], keepdim=False.
inline Tensor amax(detail::InputRef self, const DimList& dim = {}, std::optional<Flag> keepdim = {}) {
  return detail::run("amax", {self, dim, keepdim});
}
inline void amax_out(detail::OutputRef out, detail::InputRef self, const DimList& dim = {},
                     std::optional<Flag> keepdim = {}) {
  detail::run("amax", {self, dim, keepdim}, out);
}
inline Expr amax(Expr self, const DimList& dim = {}, std::optional<Flag> keepdim = {},
                 detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("amax", {self, dim, keepdim}, site);
}

/// The `minimum` over `dim`, or over everything. By default dim=[], keepdim=False.
inline Tensor amin(detail::InputRef self, const DimList& dim = {}, std::optional<Flag> keepdim = {}) {
  return detail::run("amin", {self, dim, keepdim});
}
inline void amin_out(detail::OutputRef out, detail::InputRef self, const DimList& dim = {},
                     std::optional<Flag> keepdim = {}) {
  detail::run("amin", {self, dim, keepdim}, out);
}
inline Expr amin(Expr self, const DimList& dim = {}, std::optional<Flag> keepdim = {},
                 detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("amin", {self, dim, keepdim}, site);
}

/// Pi for a negative number, NaN for NaN, and otherwise 0.
inline Tensor angle(detail::InputRef self) { return detail::run("angle", {self}); }
inline void angle_out(detail::OutputRef out, detail::InputRef self) { detail::run("angle", {self}, out); }
inline Expr angle(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("angle", {self}, site);
}

/// Whether any element over `dim`, or over everything, is other than zero. By default keepdim=False.
inline Tensor any(detail::InputRef self, const DimList& dim = {}, std::optional<Flag> keepdim = {}) {
  return detail::run("any", {self, detail::AllIfEmpty{dim}, keepdim});
}
inline void any_out(detail::OutputRef out, detail::InputRef self, const DimList& dim = {},
                    std::optional<Flag> keepdim = {}) {
  detail::run("any", {self, detail::AllIfEmpty{dim}, keepdim}, out);
}
inline Expr any(Expr self, const DimList& dim = {}, std::optional<Flag> keepdim = {},
                detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("any", {self, detail::AllIfEmpty{dim}, keepdim}, site);
}

/// The index of the first greatest element along `dim`, or among all in row-major order. NaN is greater than
/// any number, and the zeros tie. By default keepdim=False.
inline Tensor argmax(detail::InputRef self, std::optional<Integer> dim = {},
                     std::optional<Flag> keepdim = {}) {
  return detail::run("argmax", {self, dim, keepdim});
}
inline void argmax_out(detail::OutputRef out, detail::InputRef self, std::optional<Integer> dim = {},
                       std::optional<Flag> keepdim = {}) {
  detail::run("argmax", {self, dim, keepdim}, out);
}
inline Expr argmax(Expr self, std::optional<Integer> dim = {}, std::optional<Flag> keepdim = {},
                   detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("argmax", {self, dim, keepdim}, site);
}

/// The index of the first least element along `dim`, or among all in row-major order. NaN is less than any
/// number, and the zeros tie. By default keepdim=False.
inline Tensor argmin(detail::InputRef self, std::optional<Integer> dim = {},
                     std::optional<Flag> keepdim = {}) {
  return detail::run("argmin", {self, dim, keepdim});
}
inline void argmin_out(detail::OutputRef out, detail::InputRef self, std::optional<Integer> dim = {},
                       std::optional<Flag> keepdim = {}) {
  detail::run("argmin", {self, dim, keepdim}, out);
}
inline Expr argmin(Expr self, std::optional<Integer> dim = {}, std::optional<Flag> keepdim = {},
                   detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("argmin", {self, dim, keepdim}, site);
}

/// The inverse sine.
inline Tensor asin(detail::InputRef self) { return detail::run("asin", {self}); }
inline void asin_out(detail::OutputRef out, detail::InputRef self) { detail::run("asin", {self}, out); }
inline Expr asin(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("asin", {self}, site);
}

/// The inverse hyperbolic sine.
inline Tensor asinh(detail::InputRef self) { return detail::run("asinh", {self}); }
inline void asinh_out(detail::OutputRef out, detail::InputRef self) { detail::run("asinh", {self}, out); }
inline Expr asinh(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("asinh", {self}, site);
}

/// The inverse tangent.
inline Tensor atan(detail::InputRef self) { return detail::run("atan", {self}); }
inline void atan_out(detail::OutputRef out, detail::InputRef self) { detail::run("atan", {self}, out); }
inline Expr atan(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("atan", {self}, site);
}

/// The angle of the point with x `other` and y `self`.
inline Tensor atan2(detail::InputRef self, detail::InputRef other) {
  return detail::run("atan2", {self, other});
}
inline void atan2_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("atan2", {self, other}, out);
}
inline Expr atan2(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("atan2", {self, other}, site);
}

/// The inverse hyperbolic tangent.
inline Tensor atanh(detail::InputRef self) { return detail::run("atanh", {self}); }
inline void atanh_out(detail::OutputRef out, detail::InputRef self) { detail::run("atanh", {self}, out); }
inline Expr atanh(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("atanh", {self}, site);
}

/// The mean of each window along the last dimension. By default stride=[], padding=[0], ceil_mode=False,
/// count_include_pad=True.
inline Tensor avg_pool1d(detail::InputRef self, const Sizes& kernel_size, const Sizes& stride = {},
                         const Sizes& padding = {}, std::optional<Flag> ceil_mode = {},
                         std::optional<Flag> count_include_pad = {}) {
  return detail::run("avg_pool1d", {self, kernel_size, stride, padding, ceil_mode, count_include_pad});
}
inline void avg_pool1d_out(detail::OutputRef out, detail::InputRef self, const Sizes& kernel_size,
                           const Sizes& stride = {}, const Sizes& padding = {},
                           std::optional<Flag> ceil_mode = {}, std::optional<Flag> count_include_pad = {}) {
  detail::run("avg_pool1d", {self, kernel_size, stride, padding, ceil_mode, count_include_pad}, out);
}
inline Expr avg_pool1d(Expr self, const Sizes& kernel_size, const Sizes& stride = {},
                       const Sizes& padding = {}, std::optional<Flag> ceil_mode = {},
                       std::optional<Flag> count_include_pad = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("avg_pool1d", {self, kernel_size, stride, padding, ceil_mode,
                                              count_include_pad}, site);
}

/// The mean of each window along the last two dimensions. By default stride=[], padding=0, ceil_mode=False,
/// count_include_pad=True.
inline Tensor avg_pool2d(detail::InputRef self, const Sizes& kernel_size, const Sizes& stride = {},
                         const Sizes& padding = {}, std::optional<Flag> ceil_mode = {},
                         std::optional<Flag> count_include_pad = {},
                         std::optional<Integer> divisor_override = {}) {
  return detail::run("avg_pool2d", {self, kernel_size, stride, padding, ceil_mode, count_include_pad,
                                    divisor_override});
}
inline void avg_pool2d_out(detail::OutputRef out, detail::InputRef self, const Sizes& kernel_size,
                           const Sizes& stride = {}, const Sizes& padding = {},
                           std::optional<Flag> ceil_mode = {}, std::optional<Flag> count_include_pad = {},
                           std::optional<Integer> divisor_override = {}) {
  detail::run("avg_pool2d", {self, kernel_size, stride, padding, ceil_mode, count_include_pad,
                             divisor_override}, out);
}
inline Expr avg_pool2d(Expr self, const Sizes& kernel_size, const Sizes& stride = {},
                       const Sizes& padding = {}, std::optional<Flag> ceil_mode = {},
                       std::optional<Flag> count_include_pad = {},
                       std::optional<Integer> divisor_override = {},
                       detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("avg_pool2d", {self, kernel_size, stride, padding, ceil_mode,
                                              count_include_pad, divisor_override}, site);
}

/// The mean of each window along the last three dimensions. By default stride=[], padding=0, ceil_mode=False,
/// count_include_pad=True.
inline Tensor avg_pool3d(detail::InputRef self, const Sizes& kernel_size, const Sizes& stride = {},
                         const Sizes& padding = {}, std::optional<Flag> ceil_mode = {},
                         std::optional<Flag> count_include_pad = {},
                         std::optional<Integer> divisor_override = {}) {
  return detail::run("avg_pool3d", {self, kernel_size, stride, padding, ceil_mode, count_include_pad,
                                    divisor_override});
}
inline void avg_pool3d_out(detail::OutputRef out, detail::InputRef self, const Sizes& kernel_size,
                           const Sizes& stride = {}, const Sizes& padding = {},
                           std::optional<Flag> ceil_mode = {}, std::optional<Flag> count_include_pad = {},
                           std::optional<Integer> divisor_override = {}) {
  detail::run("avg_pool3d", {self, kernel_size, stride, padding, ceil_mode, count_include_pad,
                             divisor_override}, out);
}
inline Expr avg_pool3d(Expr self, const Sizes& kernel_size, const Sizes& stride = {},
                       const Sizes& padding = {}, std::optional<Flag> ceil_mode = {},
                       std::optional<Flag> count_include_pad = {},
                       std::optional<Integer> divisor_override = {},
                       detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("avg_pool3d", {self, kernel_size, stride, padding, ceil_mode,
                                              count_include_pad, divisor_override}, site);
}

struct BaddbmmOptions {
  std::optional<Expr> beta = {};
  std::optional<Expr> alpha = {};
  std::optional<DType> out_dtype = {};
};
/// `beta * self + alpha * bmm(batch1, batch2)`. A term scaled by 0 is not read. By default beta=1, alpha=1.
inline Tensor baddbmm(detail::InputRef self, detail::InputRef batch1, detail::InputRef batch2,
                      const BaddbmmOptions& options = {}) {
  return detail::run("baddbmm", {self, batch1, batch2, options.beta, options.alpha, options.out_dtype});
}
inline void baddbmm_out(detail::OutputRef out, detail::InputRef self, detail::InputRef batch1,
                        detail::InputRef batch2, const BaddbmmOptions& options = {}) {
  detail::run("baddbmm", {self, batch1, batch2, options.beta, options.alpha, options.out_dtype}, out);
}
inline Expr baddbmm(Expr self, Expr batch1, Expr batch2, const BaddbmmOptions& options = {},
                    detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("baddbmm", {self, batch1, batch2, options.beta, options.alpha,
                                           options.out_dtype}, site);
}

/// `(input - running_mean) / sqrt(running_var + eps) * weight + bias`, with an element of each for every
/// index of dimension 1. `training` must be false, so `momentum` has no effect.
inline Tensor batch_norm(detail::InputRef input, std::optional<detail::InputRef> weight,
                         std::optional<detail::InputRef> bias, std::optional<detail::InputRef> running_mean,
                         std::optional<detail::InputRef> running_var, Flag training, Scalar momentum,
                         Scalar eps, Flag cudnn_enabled) {
  return detail::run("batch_norm", {input, weight, bias, running_mean, running_var, training, momentum, eps,
                                    cudnn_enabled});
}
inline void batch_norm_out(detail::OutputRef out, detail::InputRef input,
                           std::optional<detail::InputRef> weight, std::optional<detail::InputRef> bias,
                           std::optional<detail::InputRef> running_mean,
                           std::optional<detail::InputRef> running_var, Flag training, Scalar momentum,
                           Scalar eps, Flag cudnn_enabled) {
  detail::run("batch_norm", {input, weight, bias, running_mean, running_var, training, momentum, eps,
                             cudnn_enabled}, out);
}
inline Expr batch_norm(Expr input, std::optional<Expr> weight, std::optional<Expr> bias,
                       std::optional<Expr> running_mean, std::optional<Expr> running_var, Flag training,
                       Expr momentum, Expr eps, Flag cudnn_enabled,
                       detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("batch_norm", {input, weight, bias, running_mean, running_var, training,
                                              momentum, eps, cudnn_enabled}, site);
}

/// `self & other`.
inline Tensor bitwise_and(detail::InputRef self, detail::InputRef other) {
  return detail::run("bitwise_and", {self, other});
}
inline void bitwise_and_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("bitwise_and", {self, other}, out);
}
inline Expr bitwise_and(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("bitwise_and", {self, other}, site);
}

/// `self << other`. A count that is negative or past the width gives 0.
inline Tensor bitwise_left_shift(detail::InputRef self, detail::InputRef other) {
  return detail::run("bitwise_left_shift", {self, other});
}
inline void bitwise_left_shift_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("bitwise_left_shift", {self, other}, out);
}
inline Expr bitwise_left_shift(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("bitwise_left_shift", {self, other}, site);
}

/// `~self`.
inline Tensor bitwise_not(detail::InputRef self) { return detail::run("bitwise_not", {self}); }
inline void bitwise_not_out(detail::OutputRef out, detail::InputRef self) {
  detail::run("bitwise_not", {self}, out);
}
inline Expr bitwise_not(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("bitwise_not", {self}, site);
}

/// `self | other`.
inline Tensor bitwise_or(detail::InputRef self, detail::InputRef other) {
  return detail::run("bitwise_or", {self, other});
}
inline void bitwise_or_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("bitwise_or", {self, other}, out);
}
inline Expr bitwise_or(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("bitwise_or", {self, other}, site);
}

/// `self >> other`. A count that is negative or past the width leaves only the sign.
inline Tensor bitwise_right_shift(detail::InputRef self, detail::InputRef other) {
  return detail::run("bitwise_right_shift", {self, other});
}
inline void bitwise_right_shift_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("bitwise_right_shift", {self, other}, out);
}
inline Expr bitwise_right_shift(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("bitwise_right_shift", {self, other}, site);
}

/// `self ^ other`.
inline Tensor bitwise_xor(detail::InputRef self, detail::InputRef other) {
  return detail::run("bitwise_xor", {self, other});
}
inline void bitwise_xor_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("bitwise_xor", {self, other}, out);
}
inline Expr bitwise_xor(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("bitwise_xor", {self, other}, site);
}

struct BmmOptions {
  std::optional<DType> out_dtype = {};
};
/// The products of two equally long batches of matrices.
inline Tensor bmm(detail::InputRef self, detail::InputRef mat2, const BmmOptions& options = {}) {
  return detail::run("bmm", {self, mat2, options.out_dtype});
}
inline void bmm_out(detail::OutputRef out, detail::InputRef self, detail::InputRef mat2,
                    const BmmOptions& options = {}) {
  detail::run("bmm", {self, mat2, options.out_dtype}, out);
}
inline Expr bmm(Expr self, Expr mat2, const BmmOptions& options = {},
                detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("bmm", {self, mat2, options.out_dtype}, site);
}

/// `self` repeated to the shape `size`, in which -1 keeps an extent.
template <detail::Viewable T>
T broadcast_to(const T& self, const Dims& size, [[maybe_unused]] detail::Site site = detail::Site::here()) {
  if constexpr (std::same_as<T, Expr>) return self.broadcast_to(size, site);
  else return self.broadcast_to(size);
}

/// The tensors one after another along `dim`, in their common dtype. By default dim=0.
inline Tensor cat(const detail::InputList& tensors, std::optional<Integer> dim = {}) {
  return detail::run("cat", {tensors, dim});
}
inline void cat_out(detail::OutputRef out, const detail::InputList& tensors,
                    std::optional<Integer> dim = {}) {
  detail::run("cat", {tensors, dim}, out);
}
inline Expr cat(const detail::ExprList& tensors, std::optional<Integer> dim = {},
                detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("cat", {tensors, dim}, site);
}

/// Rounds up.
inline Tensor ceil(detail::InputRef self) { return detail::run("ceil", {self}); }
inline void ceil_out(detail::OutputRef out, detail::InputRef self) { detail::run("ceil", {self}, out); }
inline Expr ceil(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("ceil", {self}, site);
}

/// `self` above zero, and otherwise `alpha * expm1(self / alpha)`. By default alpha=1.0.
inline Tensor celu(detail::InputRef self, std::optional<Scalar> alpha = {}) {
  return detail::run("celu", {self, alpha});
}
inline void celu_out(detail::OutputRef out, detail::InputRef self, std::optional<Scalar> alpha = {}) {
  detail::run("celu", {self, alpha}, out);
}
inline Expr celu(Expr self, std::optional<Expr> alpha = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("celu", {self, alpha}, site);
}

/// Raised to `min`, then lowered to `max`. NaN in any gives NaN.
inline Tensor clamp(detail::InputRef self, std::optional<detail::InputRef> min = {},
                    std::optional<detail::InputRef> max = {}) {
  return detail::run("clamp", {self, min, max});
}
inline void clamp_out(detail::OutputRef out, detail::InputRef self, std::optional<detail::InputRef> min = {},
                      std::optional<detail::InputRef> max = {}) {
  detail::run("clamp", {self, min, max}, out);
}
inline Expr clamp(Expr self, std::optional<Expr> min = {}, std::optional<Expr> max = {},
                  detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("clamp", {self, min, max}, site);
}

/// Lowered to `max`. NaN in either gives NaN.
inline Tensor clamp_max(detail::InputRef self, detail::InputRef max) {
  return detail::run("clamp_max", {self, max});
}
inline void clamp_max_out(detail::OutputRef out, detail::InputRef self, detail::InputRef max) {
  detail::run("clamp_max", {self, max}, out);
}
inline Expr clamp_max(Expr self, Expr max, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("clamp_max", {self, max}, site);
}

/// Raised to `min`. NaN in either gives NaN.
inline Tensor clamp_min(detail::InputRef self, detail::InputRef min) {
  return detail::run("clamp_min", {self, min});
}
inline void clamp_min_out(detail::OutputRef out, detail::InputRef self, detail::InputRef min) {
  detail::run("clamp_min", {self, min}, out);
}
inline Expr clamp_min(Expr self, Expr min, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("clamp_min", {self, min}, site);
}

/// Raised to `min`, then lowered to `max`. NaN in any gives NaN.
inline Tensor clip(detail::InputRef self, std::optional<detail::InputRef> min = {},
                   std::optional<detail::InputRef> max = {}) {
  return detail::run("clip", {self, min, max});
}
inline void clip_out(detail::OutputRef out, detail::InputRef self, std::optional<detail::InputRef> min = {},
                     std::optional<detail::InputRef> max = {}) {
  detail::run("clip", {self, min, max}, out);
}
inline Expr clip(Expr self, std::optional<Expr> min = {}, std::optional<Expr> max = {},
                 detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("clip", {self, min, max}, site);
}

/// A copy.
inline Tensor clone(detail::InputRef self) { return detail::run("clone", {self}); }
inline void clone_out(detail::OutputRef out, detail::InputRef self) { detail::run("clone", {self}, out); }
inline Expr clone(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("clone", {self}, site);
}

/// `self` with `value` around it. `pad` counts the elements before and after each dimension, from the last
/// one on, and a negative count removes some. By default value=0.
inline Tensor constant_pad_nd(detail::InputRef self, const Dims& pad, std::optional<Scalar> value = {}) {
  return detail::run("constant_pad_nd", {self, pad, value});
}
inline void constant_pad_nd_out(detail::OutputRef out, detail::InputRef self, const Dims& pad,
                                std::optional<Scalar> value = {}) {
  detail::run("constant_pad_nd", {self, pad, value}, out);
}
inline Expr constant_pad_nd(Expr self, const Dims& pad, std::optional<Expr> value = {},
                            detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("constant_pad_nd", {self, pad, value}, site);
}

/// A copy that is row-major where it is allocated.
inline Tensor contiguous(detail::InputRef self) { return detail::run("contiguous", {self}); }
inline void contiguous_out(detail::OutputRef out, detail::InputRef self) {
  detail::run("contiguous", {self}, out);
}
inline Expr contiguous(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("contiguous", {self}, site);
}

/// The convolution of `input` with filters that slide along its last dimension. By default stride=[1],
/// padding=[0], dilation=[1], groups=1.
inline Tensor conv1d(detail::InputRef input, detail::InputRef weight,
                     std::optional<detail::InputRef> bias = {}, const Sizes& stride = {},
                     const Padding& padding = {}, const Sizes& dilation = {},
                     std::optional<Integer> groups = {}) {
  return detail::run("conv1d", {input, weight, bias, stride, padding, dilation, groups});
}
inline void conv1d_out(detail::OutputRef out, detail::InputRef input, detail::InputRef weight,
                       std::optional<detail::InputRef> bias = {}, const Sizes& stride = {},
                       const Padding& padding = {}, const Sizes& dilation = {},
                       std::optional<Integer> groups = {}) {
  detail::run("conv1d", {input, weight, bias, stride, padding, dilation, groups}, out);
}
inline Expr conv1d(Expr input, Expr weight, std::optional<Expr> bias = {}, const Sizes& stride = {},
                   const Padding& padding = {}, const Sizes& dilation = {},
                   std::optional<Integer> groups = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("conv1d", {input, weight, bias, stride, padding, dilation, groups}, site);
}

/// The convolution of `input` with filters that slide along its last two dimensions. By default stride=[1,
/// 1], padding=[0, 0], dilation=[1, 1], groups=1.
inline Tensor conv2d(detail::InputRef input, detail::InputRef weight,
                     std::optional<detail::InputRef> bias = {}, const Sizes& stride = {},
                     const Padding& padding = {}, const Sizes& dilation = {},
                     std::optional<Integer> groups = {}) {
  return detail::run("conv2d", {input, weight, bias, stride, padding, dilation, groups});
}
inline void conv2d_out(detail::OutputRef out, detail::InputRef input, detail::InputRef weight,
                       std::optional<detail::InputRef> bias = {}, const Sizes& stride = {},
                       const Padding& padding = {}, const Sizes& dilation = {},
                       std::optional<Integer> groups = {}) {
  detail::run("conv2d", {input, weight, bias, stride, padding, dilation, groups}, out);
}
inline Expr conv2d(Expr input, Expr weight, std::optional<Expr> bias = {}, const Sizes& stride = {},
                   const Padding& padding = {}, const Sizes& dilation = {},
                   std::optional<Integer> groups = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("conv2d", {input, weight, bias, stride, padding, dilation, groups}, site);
}

/// The convolution of `input` with filters that slide along its last three dimensions. By default stride=[1,
/// 1, 1], padding=[0, 0, 0], dilation=[1, 1, 1], groups=1.
inline Tensor conv3d(detail::InputRef input, detail::InputRef weight,
                     std::optional<detail::InputRef> bias = {}, const Sizes& stride = {},
                     const Padding& padding = {}, const Sizes& dilation = {},
                     std::optional<Integer> groups = {}) {
  return detail::run("conv3d", {input, weight, bias, stride, padding, dilation, groups});
}
inline void conv3d_out(detail::OutputRef out, detail::InputRef input, detail::InputRef weight,
                       std::optional<detail::InputRef> bias = {}, const Sizes& stride = {},
                       const Padding& padding = {}, const Sizes& dilation = {},
                       std::optional<Integer> groups = {}) {
  detail::run("conv3d", {input, weight, bias, stride, padding, dilation, groups}, out);
}
inline Expr conv3d(Expr input, Expr weight, std::optional<Expr> bias = {}, const Sizes& stride = {},
                   const Padding& padding = {}, const Sizes& dilation = {},
                   std::optional<Integer> groups = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("conv3d", {input, weight, bias, stride, padding, dilation, groups}, site);
}

/// The magnitude of `self` with the sign of `other`.
inline Tensor copysign(detail::InputRef self, detail::InputRef other) {
  return detail::run("copysign", {self, other});
}
inline void copysign_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("copysign", {self, other}, out);
}
inline Expr copysign(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("copysign", {self, other}, site);
}

/// The cosine.
inline Tensor cos(detail::InputRef self) { return detail::run("cos", {self}); }
inline void cos_out(detail::OutputRef out, detail::InputRef self) { detail::run("cos", {self}, out); }
inline Expr cos(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("cos", {self}, site);
}

/// The hyperbolic cosine.
inline Tensor cosh(detail::InputRef self) { return detail::run("cosh", {self}); }
inline void cosh_out(detail::OutputRef out, detail::InputRef self) { detail::run("cosh", {self}, out); }
inline Expr cosh(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("cosh", {self}, site);
}

struct CumprodOptions {
  std::optional<DType> dtype = {};
};
/// The running product along `dim` of `self` cast to `dtype`.
inline Tensor cumprod(detail::InputRef self, Integer dim, const CumprodOptions& options = {}) {
  return detail::run("cumprod", {self, dim, options.dtype});
}
inline void cumprod_out(detail::OutputRef out, detail::InputRef self, Integer dim,
                        const CumprodOptions& options = {}) {
  detail::run("cumprod", {self, dim, options.dtype}, out);
}
inline Expr cumprod(Expr self, Integer dim, const CumprodOptions& options = {},
                    detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("cumprod", {self, dim, options.dtype}, site);
}

struct CumsumOptions {
  std::optional<DType> dtype = {};
};
/// The running sum along `dim` of `self` cast to `dtype`.
inline Tensor cumsum(detail::InputRef self, Integer dim, const CumsumOptions& options = {}) {
  return detail::run("cumsum", {self, dim, options.dtype});
}
inline void cumsum_out(detail::OutputRef out, detail::InputRef self, Integer dim,
                       const CumsumOptions& options = {}) {
  detail::run("cumsum", {self, dim, options.dtype}, out);
}
inline Expr cumsum(Expr self, Integer dim, const CumsumOptions& options = {},
                   detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("cumsum", {self, dim, options.dtype}, site);
}

/// Degrees to radians.
inline Tensor deg2rad(detail::InputRef self) { return detail::run("deg2rad", {self}); }
inline void deg2rad_out(detail::OutputRef out, detail::InputRef self) { detail::run("deg2rad", {self}, out); }
inline Expr deg2rad(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("deg2rad", {self}, site);
}

struct DivOptions {
  std::optional<Choice> rounding_mode = {};
};
/// `self / other`, correctly rounded. With `rounding_mode` "trunc" or "floor", the quotient is rounded that
/// way, and integers stay integers.
inline Tensor div(detail::InputRef self, detail::InputRef other, const DivOptions& options = {}) {
  return detail::run("div", {self, other, options.rounding_mode});
}
inline void div_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other,
                    const DivOptions& options = {}) {
  detail::run("div", {self, other, options.rounding_mode}, out);
}
inline Expr div(Expr self, Expr other, const DivOptions& options = {},
                detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("div", {self, other, options.rounding_mode}, site);
}

/// The inner product of two vectors.
inline Tensor dot(detail::InputRef self, detail::InputRef tensor) {
  return detail::run("dot", {self, tensor});
}
inline void dot_out(detail::OutputRef out, detail::InputRef self, detail::InputRef tensor) {
  detail::run("dot", {self, tensor}, out);
}
inline Expr dot(Expr self, Expr tensor, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("dot", {self, tensor}, site);
}

struct EinsumOptions {
  std::optional<Dims> path = {};
};
/// The product of the tensors, summed over the indices that the result lacks, as in `"ij,jk->ik"`. They are
/// multiplied in the cheapest order, unless `path` gives one.
inline Tensor einsum(Choice equation, const detail::InputList& tensors, const EinsumOptions& options = {}) {
  return detail::run("einsum", {equation, tensors, options.path});
}
inline void einsum_out(detail::OutputRef out, Choice equation, const detail::InputList& tensors,
                       const EinsumOptions& options = {}) {
  detail::run("einsum", {equation, tensors, options.path}, out);
}
inline Expr einsum(Choice equation, const detail::ExprList& tensors, const EinsumOptions& options = {},
                   detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("einsum", {equation, tensors, options.path}, site);
}

/// `scale * self` above zero, and otherwise `scale * alpha * expm1(input_scale * self)`. By default alpha=1,
/// scale=1, input_scale=1.
inline Tensor elu(detail::InputRef self, std::optional<Scalar> alpha = {}, std::optional<Scalar> scale = {},
                  std::optional<Scalar> input_scale = {}) {
  return detail::run("elu", {self, alpha, scale, input_scale});
}
inline void elu_out(detail::OutputRef out, detail::InputRef self, std::optional<Scalar> alpha = {},
                    std::optional<Scalar> scale = {}, std::optional<Scalar> input_scale = {}) {
  detail::run("elu", {self, alpha, scale, input_scale}, out);
}
inline Expr elu(Expr self, std::optional<Expr> alpha = {}, std::optional<Expr> scale = {},
                std::optional<Expr> input_scale = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("elu", {self, alpha, scale, input_scale}, site);
}

/// A row of `weight`, which may be packed or quantized, for each index. The other arguments concern only
/// gradients. By default padding_idx=-1, scale_grad_by_freq=False, sparse=False.
inline Tensor embedding(detail::InputRef weight, detail::InputRef indices,
                        std::optional<Integer> padding_idx = {}, std::optional<Flag> scale_grad_by_freq = {},
                        std::optional<Flag> sparse = {}) {
  return detail::run("embedding", {weight, indices, padding_idx, scale_grad_by_freq, sparse});
}
inline void embedding_out(detail::OutputRef out, detail::InputRef weight, detail::InputRef indices,
                          std::optional<Integer> padding_idx = {},
                          std::optional<Flag> scale_grad_by_freq = {}, std::optional<Flag> sparse = {}) {
  detail::run("embedding", {weight, indices, padding_idx, scale_grad_by_freq, sparse}, out);
}
inline Expr embedding(Expr weight, Expr indices, std::optional<Integer> padding_idx = {},
                      std::optional<Flag> scale_grad_by_freq = {}, std::optional<Flag> sparse = {},
                      detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("embedding", {weight, indices, padding_idx, scale_grad_by_freq, sparse}, site);
}

/// `self == other`.
inline Tensor eq(detail::InputRef self, detail::InputRef other) { return detail::run("eq", {self, other}); }
inline void eq_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("eq", {self, other}, out);
}
inline Expr eq(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("eq", {self, other}, site);
}

/// The error function.
inline Tensor erf(detail::InputRef self) { return detail::run("erf", {self}); }
inline void erf_out(detail::OutputRef out, detail::InputRef self) { detail::run("erf", {self}, out); }
inline Expr erf(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("erf", {self}, site);
}

/// `1 - erf(self)`, accurate for large arguments.
inline Tensor erfc(detail::InputRef self) { return detail::run("erfc", {self}); }
inline void erfc_out(detail::OutputRef out, detail::InputRef self) { detail::run("erfc", {self}, out); }
inline Expr erfc(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("erfc", {self}, site);
}

/// `e ** self`.
inline Tensor exp(detail::InputRef self) { return detail::run("exp", {self}); }
inline void exp_out(detail::OutputRef out, detail::InputRef self) { detail::run("exp", {self}, out); }
inline Expr exp(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("exp", {self}, site);
}

/// `2 ** self`.
inline Tensor exp2(detail::InputRef self) { return detail::run("exp2", {self}); }
inline void exp2_out(detail::OutputRef out, detail::InputRef self) { detail::run("exp2", {self}, out); }
inline Expr exp2(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("exp2", {self}, site);
}

/// `self` repeated to the shape `size`, in which -1 keeps an extent.
template <detail::Viewable T>
T expand(const T& self, const Dims& size, [[maybe_unused]] detail::Site site = detail::Site::here()) {
  if constexpr (std::same_as<T, Expr>) return self.broadcast_to(size, site);
  else return self.broadcast_to(size);
}

/// `exp(self) - 1`, accurate near zero.
inline Tensor expm1(detail::InputRef self) { return detail::run("expm1", {self}); }
inline void expm1_out(detail::OutputRef out, detail::InputRef self) { detail::run("expm1", {self}, out); }
inline Expr expm1(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("expm1", {self}, site);
}

/// `self` reversed along each of `dims`.
inline Tensor flip(detail::InputRef self, const Dims& dims) { return detail::run("flip", {self, dims}); }
inline void flip_out(detail::OutputRef out, detail::InputRef self, const Dims& dims) {
  detail::run("flip", {self, dims}, out);
}
inline Expr flip(Expr self, const Dims& dims, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("flip", {self, dims}, site);
}

/// `self ** exponent`, in f64.
inline Tensor float_power(detail::InputRef self, detail::InputRef exponent) {
  return detail::run("float_power", {self, exponent});
}
inline void float_power_out(detail::OutputRef out, detail::InputRef self, detail::InputRef exponent) {
  detail::run("float_power", {self, exponent}, out);
}
inline Expr float_power(Expr self, Expr exponent, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("float_power", {self, exponent}, site);
}

/// Rounds down.
inline Tensor floor(detail::InputRef self) { return detail::run("floor", {self}); }
inline void floor_out(detail::OutputRef out, detail::InputRef self) { detail::run("floor", {self}, out); }
inline Expr floor(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("floor", {self}, site);
}

/// `self // other`, as in Python. An integer divided by zero gives 0.
inline Tensor floor_divide(detail::InputRef self, detail::InputRef other) {
  return detail::run("floor_divide", {self, other});
}
inline void floor_divide_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("floor_divide", {self, other}, out);
}
inline Expr floor_divide(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("floor_divide", {self, other}, site);
}

/// The greater, ignoring a NaN.
inline Tensor fmax(detail::InputRef self, detail::InputRef other) {
  return detail::run("fmax", {self, other});
}
inline void fmax_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("fmax", {self, other}, out);
}
inline Expr fmax(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("fmax", {self, other}, site);
}

/// The lesser, ignoring a NaN.
inline Tensor fmin(detail::InputRef self, detail::InputRef other) {
  return detail::run("fmin", {self, other});
}
inline void fmin_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("fmin", {self, other}, out);
}
inline Expr fmin(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("fmin", {self, other}, site);
}

/// The exact remainder with the sign of `self`. An integer modulo zero gives 0.
inline Tensor fmod(detail::InputRef self, detail::InputRef other) {
  return detail::run("fmod", {self, other});
}
inline void fmod_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("fmod", {self, other}, out);
}
inline Expr fmod(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("fmod", {self, other}, site);
}

/// `self - trunc(self)`.
inline Tensor frac(detail::InputRef self) { return detail::run("frac", {self}); }
inline void frac_out(detail::OutputRef out, detail::InputRef self) { detail::run("frac", {self}, out); }
inline Expr frac(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("frac", {self}, site);
}

struct FullLikeOptions {
  std::optional<DType> dtype = {};
};
/// One number in the shape of `self`, and by default in its dtype.
inline Tensor full_like(detail::InputRef self, Scalar fill_value, const FullLikeOptions& options = {}) {
  return detail::run("full_like", {self, fill_value, options.dtype});
}
inline void full_like_out(detail::OutputRef out, detail::InputRef self, Scalar fill_value,
                          const FullLikeOptions& options = {}) {
  detail::run("full_like", {self, fill_value, options.dtype}, out);
}
inline Expr full_like(Expr self, Expr fill_value, const FullLikeOptions& options = {},
                      detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("full_like", {self, fill_value, options.dtype}, site);
}

struct GatherOptions {
  std::optional<Flag> sparse_grad = {};
};
/// An element of `self` for each index, such as `self[i, index[i, j]]` along dimension 1. By default
/// sparse_grad=False.
inline Tensor gather(detail::InputRef self, Integer dim, detail::InputRef index,
                     const GatherOptions& options = {}) {
  return detail::run("gather", {self, dim, index, options.sparse_grad});
}
inline void gather_out(detail::OutputRef out, detail::InputRef self, Integer dim, detail::InputRef index,
                       const GatherOptions& options = {}) {
  detail::run("gather", {self, dim, index, options.sparse_grad}, out);
}
inline Expr gather(Expr self, Integer dim, Expr index, const GatherOptions& options = {},
                   detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("gather", {self, dim, index, options.sparse_grad}, site);
}

/// `self >= other`.
inline Tensor ge(detail::InputRef self, detail::InputRef other) { return detail::run("ge", {self, other}); }
inline void ge_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("ge", {self, other}, out);
}
inline Expr ge(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("ge", {self, other}, site);
}

struct GeluOptions {
  std::optional<Choice> approximate = {};
};
/// `self` times the normal distribution function, or with "tanh" its usual approximation. By default
/// approximate="none".
inline Tensor gelu(detail::InputRef self, const GeluOptions& options = {}) {
  return detail::run("gelu", {self, options.approximate});
}
inline void gelu_out(detail::OutputRef out, detail::InputRef self, const GeluOptions& options = {}) {
  detail::run("gelu", {self, options.approximate}, out);
}
inline Expr gelu(Expr self, const GeluOptions& options = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("gelu", {self, options.approximate}, site);
}

struct GeluBackwardOptions {
  std::optional<Choice> approximate = {};
};
/// `grad_output` times the derivative of `gelu`. By default approximate="none".
inline Tensor gelu_backward(detail::InputRef grad_output, detail::InputRef self,
                            const GeluBackwardOptions& options = {}) {
  return detail::run("gelu_backward", {grad_output, self, options.approximate});
}
inline void gelu_backward_out(detail::OutputRef out, detail::InputRef grad_output, detail::InputRef self,
                              const GeluBackwardOptions& options = {}) {
  detail::run("gelu_backward", {grad_output, self, options.approximate}, out);
}
inline Expr gelu_backward(Expr grad_output, Expr self, const GeluBackwardOptions& options = {},
                          detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("gelu_backward", {grad_output, self, options.approximate}, site);
}

/// As `layer_norm`, over each of `num_groups` equal parts of dimension 1 and all the dimensions after it.
/// `weight` and `bias` have an element for each index of dimension 1. By default eps=1e-05,
/// cudnn_enabled=True.
inline Tensor group_norm(detail::InputRef input, Integer num_groups,
                         std::optional<detail::InputRef> weight = {},
                         std::optional<detail::InputRef> bias = {}, std::optional<Scalar> eps = {},
                         std::optional<Flag> cudnn_enabled = {}) {
  return detail::run("group_norm", {input, num_groups, weight, bias, eps, cudnn_enabled});
}
inline void group_norm_out(detail::OutputRef out, detail::InputRef input, Integer num_groups,
                           std::optional<detail::InputRef> weight = {},
                           std::optional<detail::InputRef> bias = {}, std::optional<Scalar> eps = {},
                           std::optional<Flag> cudnn_enabled = {}) {
  detail::run("group_norm", {input, num_groups, weight, bias, eps, cudnn_enabled}, out);
}
inline Expr group_norm(Expr input, Integer num_groups, std::optional<Expr> weight = {},
                       std::optional<Expr> bias = {}, std::optional<Expr> eps = {},
                       std::optional<Flag> cudnn_enabled = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("group_norm", {input, num_groups, weight, bias, eps, cudnn_enabled}, site);
}

/// `self > other`.
inline Tensor gt(detail::InputRef self, detail::InputRef other) { return detail::run("gt", {self, other}); }
inline void gt_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("gt", {self, other}, out);
}
inline Expr gt(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("gt", {self, other}, site);
}

/// 0 where `abs(self) <= lambd`, and otherwise `self`. By default lambd=0.5.
inline Tensor hardshrink(detail::InputRef self, std::optional<Scalar> lambd = {}) {
  return detail::run("hardshrink", {self, lambd});
}
inline void hardshrink_out(detail::OutputRef out, detail::InputRef self, std::optional<Scalar> lambd = {}) {
  detail::run("hardshrink", {self, lambd}, out);
}
inline Expr hardshrink(Expr self, std::optional<Expr> lambd = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("hardshrink", {self, lambd}, site);
}

/// `relu6(self + 3) / 6`.
inline Tensor hardsigmoid(detail::InputRef self) { return detail::run("hardsigmoid", {self}); }
inline void hardsigmoid_out(detail::OutputRef out, detail::InputRef self) {
  detail::run("hardsigmoid", {self}, out);
}
inline Expr hardsigmoid(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("hardsigmoid", {self}, site);
}

/// `self * hardsigmoid(self)`.
inline Tensor hardswish(detail::InputRef self) { return detail::run("hardswish", {self}); }
inline void hardswish_out(detail::OutputRef out, detail::InputRef self) {
  detail::run("hardswish", {self}, out);
}
inline Expr hardswish(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("hardswish", {self}, site);
}

/// `clamp(self, min_val, max_val)`, in the dtype of `self`. By default min_val=-1, max_val=1.
inline Tensor hardtanh(detail::InputRef self, std::optional<Scalar> min_val = {},
                       std::optional<Scalar> max_val = {}) {
  return detail::run("hardtanh", {self, min_val, max_val});
}
inline void hardtanh_out(detail::OutputRef out, detail::InputRef self, std::optional<Scalar> min_val = {},
                         std::optional<Scalar> max_val = {}) {
  detail::run("hardtanh", {self, min_val, max_val}, out);
}
inline Expr hardtanh(Expr self, std::optional<Expr> min_val = {}, std::optional<Expr> max_val = {},
                     detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("hardtanh", {self, min_val, max_val}, site);
}

/// 1 above zero, `values` at zero, and otherwise 0.
inline Tensor heaviside(detail::InputRef self, detail::InputRef values) {
  return detail::run("heaviside", {self, values});
}
inline void heaviside_out(detail::OutputRef out, detail::InputRef self, detail::InputRef values) {
  detail::run("heaviside", {self, values}, out);
}
inline Expr heaviside(Expr self, Expr values, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("heaviside", {self, values}, site);
}

/// `sqrt(self**2 + other**2)`, with no overflow on the way.
inline Tensor hypot(detail::InputRef self, detail::InputRef other) {
  return detail::run("hypot", {self, other});
}
inline void hypot_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("hypot", {self, other}, out);
}
inline Expr hypot(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("hypot", {self, other}, site);
}

/// NumPy's `self[indices]`, in which `None` takes a whole dimension. A negative index counts from the end.
inline Tensor index(detail::InputRef self, const detail::IndexList& indices) {
  return detail::run("index", {self, indices});
}
inline void index_out(detail::OutputRef out, detail::InputRef self, const detail::IndexList& indices) {
  detail::run("index", {self, indices}, out);
}
inline Expr index(Expr self, const detail::ExprIndexList& indices, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("index", {self, indices}, site);
}

struct IndexAddOptions {
  std::optional<Expr> alpha = {};
};
/// `self` with `alpha * source` added to what `index_select` would give. By default alpha=1.
inline Tensor index_add(detail::InputRef self, Integer dim, detail::InputRef index, detail::InputRef source,
                        const IndexAddOptions& options = {}) {
  return detail::run("index_add", {self, dim, index, source, options.alpha});
}
inline void index_add_out(detail::OutputRef out, detail::InputRef self, Integer dim, detail::InputRef index,
                          detail::InputRef source, const IndexAddOptions& options = {}) {
  detail::run("index_add", {self, dim, index, source, options.alpha}, out);
}
inline Expr index_add(Expr self, Integer dim, Expr index, Expr source, const IndexAddOptions& options = {},
                      detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("index_add", {self, dim, index, source, options.alpha}, site);
}

/// `self` with `source` in place of what `index_select` would give.
inline Tensor index_copy(detail::InputRef self, Integer dim, detail::InputRef index,
                         detail::InputRef source) {
  return detail::run("index_copy", {self, dim, index, source});
}
inline void index_copy_out(detail::OutputRef out, detail::InputRef self, Integer dim, detail::InputRef index,
                           detail::InputRef source) {
  detail::run("index_copy", {self, dim, index, source}, out);
}
inline Expr index_copy(Expr self, Integer dim, Expr index, Expr source,
                       detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("index_copy", {self, dim, index, source}, site);
}

/// `self` with `value` in place of what `index_select` would give. A negative index counts from the end.
inline Tensor index_fill(detail::InputRef self, Integer dim, detail::InputRef index, detail::InputRef value) {
  return detail::run("index_fill", {self, dim, index, value});
}
inline void index_fill_out(detail::OutputRef out, detail::InputRef self, Integer dim, detail::InputRef index,
                           detail::InputRef value) {
  detail::run("index_fill", {self, dim, index, value}, out);
}
inline Expr index_fill(Expr self, Integer dim, Expr index, Expr value,
                       detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("index_fill", {self, dim, index, value}, site);
}

/// `self` with `values` in place of what `index` would give, or added to that. By default accumulate=False.
inline Tensor index_put(detail::InputRef self, const detail::IndexList& indices, detail::InputRef values,
                        std::optional<Flag> accumulate = {}) {
  return detail::run("index_put", {self, indices, values, accumulate});
}
inline void index_put_out(detail::OutputRef out, detail::InputRef self, const detail::IndexList& indices,
                          detail::InputRef values, std::optional<Flag> accumulate = {}) {
  detail::run("index_put", {self, indices, values, accumulate}, out);
}
inline Expr index_put(Expr self, const detail::ExprIndexList& indices, Expr values,
                      std::optional<Flag> accumulate = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("index_put", {self, indices, values, accumulate}, site);
}

/// The slices of `self` at the indices in a vector, along `dim`.
inline Tensor index_select(detail::InputRef self, Integer dim, detail::InputRef index) {
  return detail::run("index_select", {self, dim, index});
}
inline void index_select_out(detail::OutputRef out, detail::InputRef self, Integer dim,
                             detail::InputRef index) {
  detail::run("index_select", {self, dim, index}, out);
}
inline Expr index_select(Expr self, Integer dim, Expr index, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("index_select", {self, dim, index}, site);
}

/// Whether it is neither NaN nor an infinity.
inline Tensor isfinite(detail::InputRef self) { return detail::run("isfinite", {self}); }
inline void isfinite_out(detail::OutputRef out, detail::InputRef self) {
  detail::run("isfinite", {self}, out);
}
inline Expr isfinite(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("isfinite", {self}, site);
}

/// Whether it is an infinity.
inline Tensor isinf(detail::InputRef self) { return detail::run("isinf", {self}); }
inline void isinf_out(detail::OutputRef out, detail::InputRef self) { detail::run("isinf", {self}, out); }
inline Expr isinf(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("isinf", {self}, site);
}

/// Whether it is NaN.
inline Tensor isnan(detail::InputRef self) { return detail::run("isnan", {self}); }
inline void isnan_out(detail::OutputRef out, detail::InputRef self) { detail::run("isnan", {self}, out); }
inline Expr isnan(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("isnan", {self}, site);
}

/// Whether it is `-inf`.
inline Tensor isneginf(detail::InputRef self) { return detail::run("isneginf", {self}); }
inline void isneginf_out(detail::OutputRef out, detail::InputRef self) {
  detail::run("isneginf", {self}, out);
}
inline Expr isneginf(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("isneginf", {self}, site);
}

/// Whether it is `inf`.
inline Tensor isposinf(detail::InputRef self) { return detail::run("isposinf", {self}); }
inline void isposinf_out(detail::OutputRef out, detail::InputRef self) {
  detail::run("isposinf", {self}, out);
}
inline Expr isposinf(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("isposinf", {self}, site);
}

/// `(input - mean) / sqrt(variance + eps) * weight + bias` over the last dimensions, with the biased
/// variance. By default eps=1e-05.
inline Tensor layer_norm(detail::InputRef input, const Dims& normalized_shape,
                         std::optional<detail::InputRef> weight = {},
                         std::optional<detail::InputRef> bias = {}, std::optional<Scalar> eps = {}) {
  return detail::run("layer_norm", {input, normalized_shape, weight, bias, eps});
}
inline void layer_norm_out(detail::OutputRef out, detail::InputRef input, const Dims& normalized_shape,
                           std::optional<detail::InputRef> weight = {},
                           std::optional<detail::InputRef> bias = {}, std::optional<Scalar> eps = {}) {
  detail::run("layer_norm", {input, normalized_shape, weight, bias, eps}, out);
}
inline Expr layer_norm(Expr input, const Dims& normalized_shape, std::optional<Expr> weight = {},
                       std::optional<Expr> bias = {}, std::optional<Expr> eps = {},
                       detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("layer_norm", {input, normalized_shape, weight, bias, eps}, site);
}

/// `self * 2**other`, with no overflow on the way.
inline Tensor ldexp(detail::InputRef self, detail::InputRef other) {
  return detail::run("ldexp", {self, other});
}
inline void ldexp_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("ldexp", {self, other}, out);
}
inline Expr ldexp(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("ldexp", {self, other}, site);
}

/// `self <= other`.
inline Tensor le(detail::InputRef self, detail::InputRef other) { return detail::run("le", {self, other}); }
inline void le_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("le", {self, other}, out);
}
inline Expr le(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("le", {self, other}, site);
}

/// `self` above zero, and otherwise `negative_slope * self`. By default negative_slope=0.01.
inline Tensor leaky_relu(detail::InputRef self, std::optional<Scalar> negative_slope = {}) {
  return detail::run("leaky_relu", {self, negative_slope});
}
inline void leaky_relu_out(detail::OutputRef out, detail::InputRef self,
                           std::optional<Scalar> negative_slope = {}) {
  detail::run("leaky_relu", {self, negative_slope}, out);
}
inline Expr leaky_relu(Expr self, std::optional<Expr> negative_slope = {},
                       detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("leaky_relu", {self, negative_slope}, site);
}

/// `self + weight * (end - self)`.
inline Tensor lerp(detail::InputRef self, detail::InputRef end, detail::InputRef weight) {
  return detail::run("lerp", {self, end, weight});
}
inline void lerp_out(detail::OutputRef out, detail::InputRef self, detail::InputRef end,
                     detail::InputRef weight) {
  detail::run("lerp", {self, end, weight}, out);
}
inline Expr lerp(Expr self, Expr end, Expr weight, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("lerp", {self, end, weight}, site);
}

struct LinalgVectorNormOptions {
  std::optional<DType> dtype = {};
};
/// `sum(abs(self) ** ord, dim) ** (1 / ord)`, with no overflow or underflow on the way. `ord` is a constant:
/// `inf` and `-inf` give the greatest and the least magnitude, and 0 counts the elements other than zero. By
/// default ord=2, keepdim=False.
inline Tensor linalg_vector_norm(detail::InputRef self, std::optional<Scalar> ord = {},
                                 const DimList& dim = {}, std::optional<Flag> keepdim = {},
                                 const LinalgVectorNormOptions& options = {}) {
  return detail::run("linalg_vector_norm", {self, ord, dim, keepdim, options.dtype});
}
inline void linalg_vector_norm_out(detail::OutputRef out, detail::InputRef self,
                                   std::optional<Scalar> ord = {}, const DimList& dim = {},
                                   std::optional<Flag> keepdim = {},
                                   const LinalgVectorNormOptions& options = {}) {
  detail::run("linalg_vector_norm", {self, ord, dim, keepdim, options.dtype}, out);
}
inline Expr linalg_vector_norm(Expr self, std::optional<Expr> ord = {}, const DimList& dim = {},
                               std::optional<Flag> keepdim = {}, const LinalgVectorNormOptions& options = {},
                               detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("linalg_vector_norm", {self, ord, dim, keepdim, options.dtype}, site);
}

/// `input @ weight.mT + bias`.
inline Tensor linear(detail::InputRef input, detail::InputRef weight,
                     std::optional<detail::InputRef> bias = {}) {
  return detail::run("linear", {input, weight, bias});
}
inline void linear_out(detail::OutputRef out, detail::InputRef input, detail::InputRef weight,
                       std::optional<detail::InputRef> bias = {}) {
  detail::run("linear", {input, weight, bias}, out);
}
inline Expr linear(Expr input, Expr weight, std::optional<Expr> bias = {},
                   detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("linear", {input, weight, bias}, site);
}

/// The natural logarithm.
inline Tensor log(detail::InputRef self) { return detail::run("log", {self}); }
inline void log_out(detail::OutputRef out, detail::InputRef self) { detail::run("log", {self}, out); }
inline Expr log(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("log", {self}, site);
}

/// The logarithm to base 10.
inline Tensor log10(detail::InputRef self) { return detail::run("log10", {self}); }
inline void log10_out(detail::OutputRef out, detail::InputRef self) { detail::run("log10", {self}, out); }
inline Expr log10(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("log10", {self}, site);
}

/// `log(1 + self)`, accurate near zero.
inline Tensor log1p(detail::InputRef self) { return detail::run("log1p", {self}); }
inline void log1p_out(detail::OutputRef out, detail::InputRef self) { detail::run("log1p", {self}, out); }
inline Expr log1p(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("log1p", {self}, site);
}

/// The logarithm to base 2.
inline Tensor log2(detail::InputRef self) { return detail::run("log2", {self}); }
inline void log2_out(detail::OutputRef out, detail::InputRef self) { detail::run("log2", {self}, out); }
inline Expr log2(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("log2", {self}, site);
}

/// `log(sigmoid(self))`.
inline Tensor log_sigmoid(detail::InputRef self) { return detail::run("log_sigmoid", {self}); }
inline void log_sigmoid_out(detail::OutputRef out, detail::InputRef self) {
  detail::run("log_sigmoid", {self}, out);
}
inline Expr log_sigmoid(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("log_sigmoid", {self}, site);
}

/// `log(softmax(self, dim, dtype))`, with no underflow on the way.
inline Tensor log_softmax(detail::InputRef self, Integer dim, std::optional<DType> dtype = {}) {
  return detail::run("log_softmax", {self, dim, dtype});
}
inline void log_softmax_out(detail::OutputRef out, detail::InputRef self, Integer dim,
                            std::optional<DType> dtype = {}) {
  detail::run("log_softmax", {self, dim, dtype}, out);
}
inline Expr log_softmax(Expr self, Integer dim, std::optional<DType> dtype = {},
                        detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("log_softmax", {self, dim, dtype}, site);
}

/// `log(exp(self) + exp(other))`, without overflow.
inline Tensor logaddexp(detail::InputRef self, detail::InputRef other) {
  return detail::run("logaddexp", {self, other});
}
inline void logaddexp_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("logaddexp", {self, other}, out);
}
inline Expr logaddexp(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("logaddexp", {self, other}, site);
}

/// `log2(2**self + 2**other)`, without overflow.
inline Tensor logaddexp2(detail::InputRef self, detail::InputRef other) {
  return detail::run("logaddexp2", {self, other});
}
inline void logaddexp2_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("logaddexp2", {self, other}, out);
}
inline Expr logaddexp2(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("logaddexp2", {self, other}, site);
}

/// Whether both are nonzero.
inline Tensor logical_and(detail::InputRef self, detail::InputRef other) {
  return detail::run("logical_and", {self, other});
}
inline void logical_and_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("logical_and", {self, other}, out);
}
inline Expr logical_and(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("logical_and", {self, other}, site);
}

/// Whether it is zero.
inline Tensor logical_not(detail::InputRef self) { return detail::run("logical_not", {self}); }
inline void logical_not_out(detail::OutputRef out, detail::InputRef self) {
  detail::run("logical_not", {self}, out);
}
inline Expr logical_not(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("logical_not", {self}, site);
}

/// Whether either is nonzero.
inline Tensor logical_or(detail::InputRef self, detail::InputRef other) {
  return detail::run("logical_or", {self, other});
}
inline void logical_or_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("logical_or", {self, other}, out);
}
inline Expr logical_or(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("logical_or", {self, other}, site);
}

/// Whether just one is nonzero.
inline Tensor logical_xor(detail::InputRef self, detail::InputRef other) {
  return detail::run("logical_xor", {self, other});
}
inline void logical_xor_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("logical_xor", {self, other}, out);
}
inline Expr logical_xor(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("logical_xor", {self, other}, site);
}

/// `log(p / (1 - p))`, where p is `self`, clamped to `[eps, 1 - eps]` if `eps` is given.
inline Tensor logit(detail::InputRef self, std::optional<Scalar> eps = {}) {
  return detail::run("logit", {self, eps});
}
inline void logit_out(detail::OutputRef out, detail::InputRef self, std::optional<Scalar> eps = {}) {
  detail::run("logit", {self, eps}, out);
}
inline Expr logit(Expr self, std::optional<Expr> eps = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("logit", {self, eps}, site);
}

/// `grad_output` times the derivative of `logit`.
inline Tensor logit_backward(detail::InputRef grad_output, detail::InputRef self,
                             std::optional<Scalar> eps = {}) {
  return detail::run("logit_backward", {grad_output, self, eps});
}
inline void logit_backward_out(detail::OutputRef out, detail::InputRef grad_output, detail::InputRef self,
                               std::optional<Scalar> eps = {}) {
  detail::run("logit_backward", {grad_output, self, eps}, out);
}
inline Expr logit_backward(Expr grad_output, Expr self, std::optional<Expr> eps = {},
                           detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("logit_backward", {grad_output, self, eps}, site);
}

/// `log(sum(exp(self), dim))`, with no overflow on the way. By default keepdim=False.
inline Tensor logsumexp(detail::InputRef self, const DimList& dim, std::optional<Flag> keepdim = {}) {
  return detail::run("logsumexp", {self, dim, keepdim});
}
inline void logsumexp_out(detail::OutputRef out, detail::InputRef self, const DimList& dim,
                          std::optional<Flag> keepdim = {}) {
  detail::run("logsumexp", {self, dim, keepdim}, out);
}
inline Expr logsumexp(Expr self, const DimList& dim, std::optional<Flag> keepdim = {},
                      detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("logsumexp", {self, dim, keepdim}, site);
}

/// `self < other`.
inline Tensor lt(detail::InputRef self, detail::InputRef other) { return detail::run("lt", {self, other}); }
inline void lt_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("lt", {self, other}, out);
}
inline Expr lt(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("lt", {self, other}, site);
}

/// `self` with its last two dimensions swapped.
template <detail::Viewable T>
T mT(const T& self, [[maybe_unused]] detail::Site site = detail::Site::here()) {
  if constexpr (std::same_as<T, Expr>) return self.mT(site);
  else return self.mT();
}

/// `value` where the mask holds, and otherwise `self`, in the dtype of `self`.
inline Tensor masked_fill(detail::InputRef self, detail::InputRef mask, detail::InputRef value) {
  return detail::run("masked_fill", {self, mask, value});
}
inline void masked_fill_out(detail::OutputRef out, detail::InputRef self, detail::InputRef mask,
                            detail::InputRef value) {
  detail::run("masked_fill", {self, mask, value}, out);
}
inline Expr masked_fill(Expr self, Expr mask, Expr value, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("masked_fill", {self, mask, value}, site);
}

/// `self @ other`. Batch dimensions broadcast, and a 1-D operand is a vector.
inline Tensor matmul(detail::InputRef self, detail::InputRef other) {
  return detail::run("matmul", {self, other});
}
inline void matmul_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("matmul", {self, other}, out);
}
inline Expr matmul(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("matmul", {self, other}, site);
}

/// The greater. NaN in either gives NaN, and +0 is above -0. Of one tensor, its `amax`; along `dim`, its
/// `amax` and its `argmax`. By default keepdim=False.
inline Tensor max(detail::InputRef self, detail::InputRef other) {
  return detail::run("max", {self, other, std::nullopt, std::nullopt});
}
inline void max_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("max", {self, other, std::nullopt, std::nullopt}, out);
}
inline Expr max(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("max", {self, other, std::nullopt, std::nullopt}, site);
}
inline Tensor max(detail::InputRef self) {
  return detail::run("max", {self, std::nullopt, std::nullopt, std::nullopt});
}
inline void max_out(detail::OutputRef out, detail::InputRef self) {
  detail::run("max", {self, std::nullopt, std::nullopt, std::nullopt}, out);
}
inline Expr max(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("max", {self, std::nullopt, std::nullopt, std::nullopt}, site);
}
template <detail::IntegerLike T>
inline std::pair<Tensor, Tensor> max(detail::InputRef self, T dim, std::optional<Flag> keepdim = {}) {
  return detail::run_pair("max", {self, std::nullopt, Integer(dim), keepdim});
}
template <detail::IntegerLike T>
inline void max_out(detail::OutputRef values, detail::OutputRef indices, detail::InputRef self, T dim,
                    std::optional<Flag> keepdim = {}) {
  detail::run_pair("max", {self, std::nullopt, Integer(dim), keepdim}, values, indices);
}
template <detail::IntegerLike T>
inline std::pair<Expr, Expr> max(Expr self, T dim, std::optional<Flag> keepdim = {},
                                 detail::Site site = detail::Site::here()) {
  return detail::Traced::apply_pair("max", {self, std::nullopt, Integer(dim), keepdim}, site);
}

/// The `maximum` of each window along the last dimension. By default stride=[], padding=[0], dilation=[1],
/// ceil_mode=False.
inline Tensor max_pool1d(detail::InputRef self, const Sizes& kernel_size, const Sizes& stride = {},
                         const Sizes& padding = {}, const Sizes& dilation = {},
                         std::optional<Flag> ceil_mode = {}) {
  return detail::run("max_pool1d", {self, kernel_size, stride, padding, dilation, ceil_mode});
}
inline void max_pool1d_out(detail::OutputRef out, detail::InputRef self, const Sizes& kernel_size,
                           const Sizes& stride = {}, const Sizes& padding = {}, const Sizes& dilation = {},
                           std::optional<Flag> ceil_mode = {}) {
  detail::run("max_pool1d", {self, kernel_size, stride, padding, dilation, ceil_mode}, out);
}
inline Expr max_pool1d(Expr self, const Sizes& kernel_size, const Sizes& stride = {},
                       const Sizes& padding = {}, const Sizes& dilation = {},
                       std::optional<Flag> ceil_mode = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("max_pool1d", {self, kernel_size, stride, padding, dilation, ceil_mode}, site);
}

/// The `maximum` of each window along the last two dimensions. By default stride=[], padding=0, dilation=1,
/// ceil_mode=False.
inline Tensor max_pool2d(detail::InputRef self, const Sizes& kernel_size, const Sizes& stride = {},
                         const Sizes& padding = {}, const Sizes& dilation = {},
                         std::optional<Flag> ceil_mode = {}) {
  return detail::run("max_pool2d", {self, kernel_size, stride, padding, dilation, ceil_mode});
}
inline void max_pool2d_out(detail::OutputRef out, detail::InputRef self, const Sizes& kernel_size,
                           const Sizes& stride = {}, const Sizes& padding = {}, const Sizes& dilation = {},
                           std::optional<Flag> ceil_mode = {}) {
  detail::run("max_pool2d", {self, kernel_size, stride, padding, dilation, ceil_mode}, out);
}
inline Expr max_pool2d(Expr self, const Sizes& kernel_size, const Sizes& stride = {},
                       const Sizes& padding = {}, const Sizes& dilation = {},
                       std::optional<Flag> ceil_mode = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("max_pool2d", {self, kernel_size, stride, padding, dilation, ceil_mode}, site);
}

/// The `maximum` of each window along the last three dimensions. By default stride=[], padding=0, dilation=1,
/// ceil_mode=False.
inline Tensor max_pool3d(detail::InputRef self, const Sizes& kernel_size, const Sizes& stride = {},
                         const Sizes& padding = {}, const Sizes& dilation = {},
                         std::optional<Flag> ceil_mode = {}) {
  return detail::run("max_pool3d", {self, kernel_size, stride, padding, dilation, ceil_mode});
}
inline void max_pool3d_out(detail::OutputRef out, detail::InputRef self, const Sizes& kernel_size,
                           const Sizes& stride = {}, const Sizes& padding = {}, const Sizes& dilation = {},
                           std::optional<Flag> ceil_mode = {}) {
  detail::run("max_pool3d", {self, kernel_size, stride, padding, dilation, ceil_mode}, out);
}
inline Expr max_pool3d(Expr self, const Sizes& kernel_size, const Sizes& stride = {},
                       const Sizes& padding = {}, const Sizes& dilation = {},
                       std::optional<Flag> ceil_mode = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("max_pool3d", {self, kernel_size, stride, padding, dilation, ceil_mode}, site);
}

/// The greater. NaN in either gives NaN, and +0 is above -0.
inline Tensor maximum(detail::InputRef self, detail::InputRef other) {
  return detail::run("maximum", {self, other});
}
inline void maximum_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("maximum", {self, other}, out);
}
inline Expr maximum(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("maximum", {self, other}, site);
}

struct MeanOptions {
  std::optional<DType> dtype = {};
};
/// The mean over `dim`, or over everything, of `self` cast to `dtype`. By default keepdim=False.
inline Tensor mean(detail::InputRef self, const DimList& dim = {}, std::optional<Flag> keepdim = {},
                   const MeanOptions& options = {}) {
  return detail::run("mean", {self, dim, keepdim, options.dtype});
}
inline void mean_out(detail::OutputRef out, detail::InputRef self, const DimList& dim = {},
                     std::optional<Flag> keepdim = {}, const MeanOptions& options = {}) {
  detail::run("mean", {self, dim, keepdim, options.dtype}, out);
}
inline Expr mean(Expr self, const DimList& dim = {}, std::optional<Flag> keepdim = {},
                 const MeanOptions& options = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("mean", {self, dim, keepdim, options.dtype}, site);
}

/// The lesser. NaN in either gives NaN, and -0 is below +0. Of one tensor, its `amin`; along `dim`, its
/// `amin` and its `argmin`. By default keepdim=False.
inline Tensor min(detail::InputRef self, detail::InputRef other) {
  return detail::run("min", {self, other, std::nullopt, std::nullopt});
}
inline void min_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("min", {self, other, std::nullopt, std::nullopt}, out);
}
inline Expr min(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("min", {self, other, std::nullopt, std::nullopt}, site);
}
inline Tensor min(detail::InputRef self) {
  return detail::run("min", {self, std::nullopt, std::nullopt, std::nullopt});
}
inline void min_out(detail::OutputRef out, detail::InputRef self) {
  detail::run("min", {self, std::nullopt, std::nullopt, std::nullopt}, out);
}
inline Expr min(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("min", {self, std::nullopt, std::nullopt, std::nullopt}, site);
}
template <detail::IntegerLike T>
inline std::pair<Tensor, Tensor> min(detail::InputRef self, T dim, std::optional<Flag> keepdim = {}) {
  return detail::run_pair("min", {self, std::nullopt, Integer(dim), keepdim});
}
template <detail::IntegerLike T>
inline void min_out(detail::OutputRef values, detail::OutputRef indices, detail::InputRef self, T dim,
                    std::optional<Flag> keepdim = {}) {
  detail::run_pair("min", {self, std::nullopt, Integer(dim), keepdim}, values, indices);
}
template <detail::IntegerLike T>
inline std::pair<Expr, Expr> min(Expr self, T dim, std::optional<Flag> keepdim = {},
                                 detail::Site site = detail::Site::here()) {
  return detail::Traced::apply_pair("min", {self, std::nullopt, Integer(dim), keepdim}, site);
}

/// The lesser. NaN in either gives NaN, and -0 is below +0.
inline Tensor minimum(detail::InputRef self, detail::InputRef other) {
  return detail::run("minimum", {self, other});
}
inline void minimum_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("minimum", {self, other}, out);
}
inline Expr minimum(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("minimum", {self, other}, site);
}

/// `self * tanh(softplus(self))`.
inline Tensor mish(detail::InputRef self) { return detail::run("mish", {self}); }
inline void mish_out(detail::OutputRef out, detail::InputRef self) { detail::run("mish", {self}, out); }
inline Expr mish(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("mish", {self}, site);
}

struct MmOptions {
  std::optional<DType> out_dtype = {};
};
/// The product of two matrices. `out_dtype` may be f32 for f16 and bf16, and i32 for any mixture of i8 and
/// u8.
inline Tensor mm(detail::InputRef self, detail::InputRef mat2, const MmOptions& options = {}) {
  return detail::run("mm", {self, mat2, options.out_dtype});
}
inline void mm_out(detail::OutputRef out, detail::InputRef self, detail::InputRef mat2,
                   const MmOptions& options = {}) {
  detail::run("mm", {self, mat2, options.out_dtype}, out);
}
inline Expr mm(Expr self, Expr mat2, const MmOptions& options = {},
               detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("mm", {self, mat2, options.out_dtype}, site);
}

/// `self * other`.
inline Tensor mul(detail::InputRef self, detail::InputRef other) { return detail::run("mul", {self, other}); }
inline void mul_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("mul", {self, other}, out);
}
inline Expr mul(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("mul", {self, other}, site);
}

/// A matrix times a vector.
inline Tensor mv(detail::InputRef self, detail::InputRef vec) { return detail::run("mv", {self, vec}); }
inline void mv_out(detail::OutputRef out, detail::InputRef self, detail::InputRef vec) {
  detail::run("mv", {self, vec}, out);
}
inline Expr mv(Expr self, Expr vec, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("mv", {self, vec}, site);
}

/// Replaces NaN and the infinities, by default with 0 and the largest finite numbers.
inline Tensor nan_to_num(detail::InputRef self, std::optional<Scalar> nan = {},
                         std::optional<Scalar> posinf = {}, std::optional<Scalar> neginf = {}) {
  return detail::run("nan_to_num", {self, nan, posinf, neginf});
}
inline void nan_to_num_out(detail::OutputRef out, detail::InputRef self, std::optional<Scalar> nan = {},
                           std::optional<Scalar> posinf = {}, std::optional<Scalar> neginf = {}) {
  detail::run("nan_to_num", {self, nan, posinf, neginf}, out);
}
inline Expr nan_to_num(Expr self, std::optional<Expr> nan = {}, std::optional<Expr> posinf = {},
                       std::optional<Expr> neginf = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("nan_to_num", {self, nan, posinf, neginf}, site);
}

struct NansumOptions {
  std::optional<DType> dtype = {};
};
/// `sum`, with 0 in place of each NaN. By default keepdim=False.
inline Tensor nansum(detail::InputRef self, const DimList& dim = {}, std::optional<Flag> keepdim = {},
                     const NansumOptions& options = {}) {
  return detail::run("nansum", {self, dim, keepdim, options.dtype});
}
inline void nansum_out(detail::OutputRef out, detail::InputRef self, const DimList& dim = {},
                       std::optional<Flag> keepdim = {}, const NansumOptions& options = {}) {
  detail::run("nansum", {self, dim, keepdim, options.dtype}, out);
}
inline Expr nansum(Expr self, const DimList& dim = {}, std::optional<Flag> keepdim = {},
                   const NansumOptions& options = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("nansum", {self, dim, keepdim, options.dtype}, site);
}

/// `grad_output * mask * scale`.
inline Tensor native_dropout_backward(detail::InputRef grad_output, detail::InputRef mask, Scalar scale) {
  return detail::run("native_dropout_backward", {grad_output, mask, scale});
}
inline void native_dropout_backward_out(detail::OutputRef out, detail::InputRef grad_output,
                                        detail::InputRef mask, Scalar scale) {
  detail::run("native_dropout_backward", {grad_output, mask, scale}, out);
}
inline Expr native_dropout_backward(Expr grad_output, Expr mask, Expr scale,
                                    detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("native_dropout_backward", {grad_output, mask, scale}, site);
}

/// `self != other`.
inline Tensor ne(detail::InputRef self, detail::InputRef other) { return detail::run("ne", {self, other}); }
inline void ne_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("ne", {self, other}, out);
}
inline Expr ne(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("ne", {self, other}, site);
}

/// `-self`.
inline Tensor neg(detail::InputRef self) { return detail::run("neg", {self}); }
inline void neg_out(detail::OutputRef out, detail::InputRef self) { detail::run("neg", {self}, out); }
inline Expr neg(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("neg", {self}, site);
}

/// The neighbour of `self` in the direction of `other`.
inline Tensor nextafter(detail::InputRef self, detail::InputRef other) {
  return detail::run("nextafter", {self, other});
}
inline void nextafter_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("nextafter", {self, other}, out);
}
inline Expr nextafter(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("nextafter", {self, other}, site);
}

struct OnesLikeOptions {
  std::optional<DType> dtype = {};
};
/// Ones in the shape of `self`, and by default in its dtype.
inline Tensor ones_like(detail::InputRef self, const OnesLikeOptions& options = {}) {
  return detail::run("ones_like", {self, options.dtype});
}
inline void ones_like_out(detail::OutputRef out, detail::InputRef self, const OnesLikeOptions& options = {}) {
  detail::run("ones_like", {self, options.dtype}, out);
}
inline Expr ones_like(Expr self, const OnesLikeOptions& options = {},
                      detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("ones_like", {self, options.dtype}, site);
}

/// `self` with its dimensions in the order `dims`.
template <detail::Viewable T>
T permute(const T& self, const Dims& dims, [[maybe_unused]] detail::Site site = detail::Site::here()) {
  if constexpr (std::same_as<T, Expr>) return self.permute(dims, site);
  else return self.permute(dims);
}

/// `+self`.
inline Tensor positive(detail::InputRef self) { return detail::run("positive", {self}); }
inline void positive_out(detail::OutputRef out, detail::InputRef self) {
  detail::run("positive", {self}, out);
}
inline Expr positive(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("positive", {self}, site);
}

/// `self ** exponent`. A negative power of an integer truncates.
inline Tensor pow(detail::InputRef self, detail::InputRef exponent) {
  return detail::run("pow", {self, exponent});
}
inline void pow_out(detail::OutputRef out, detail::InputRef self, detail::InputRef exponent) {
  detail::run("pow", {self, exponent}, out);
}
inline Expr pow(Expr self, Expr exponent, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("pow", {self, exponent}, site);
}

/// `leaky_relu` with one slope, or one for each index of dimension 1.
inline Tensor prelu(detail::InputRef self, detail::InputRef weight) {
  return detail::run("prelu", {self, weight});
}
inline void prelu_out(detail::OutputRef out, detail::InputRef self, detail::InputRef weight) {
  detail::run("prelu", {self, weight}, out);
}
inline Expr prelu(Expr self, Expr weight, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("prelu", {self, weight}, site);
}

struct ProdOptions {
  std::optional<DType> dtype = {};
};
/// The product along `dim`, or of everything, of `self` cast to `dtype`. By default keepdim=False.
inline Tensor prod(detail::InputRef self, std::optional<Integer> dim = {}, std::optional<Flag> keepdim = {},
                   const ProdOptions& options = {}) {
  return detail::run("prod", {self, dim, keepdim, options.dtype});
}
inline void prod_out(detail::OutputRef out, detail::InputRef self, std::optional<Integer> dim = {},
                     std::optional<Flag> keepdim = {}, const ProdOptions& options = {}) {
  detail::run("prod", {self, dim, keepdim, options.dtype}, out);
}
inline Expr prod(Expr self, std::optional<Integer> dim = {}, std::optional<Flag> keepdim = {},
                 const ProdOptions& options = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("prod", {self, dim, keepdim, options.dtype}, site);
}

/// Radians to degrees.
inline Tensor rad2deg(detail::InputRef self) { return detail::run("rad2deg", {self}); }
inline void rad2deg_out(detail::OutputRef out, detail::InputRef self) { detail::run("rad2deg", {self}, out); }
inline Expr rad2deg(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("rad2deg", {self}, site);
}

/// `1 / self`, correctly rounded.
inline Tensor reciprocal(detail::InputRef self) { return detail::run("reciprocal", {self}); }
inline void reciprocal_out(detail::OutputRef out, detail::InputRef self) {
  detail::run("reciprocal", {self}, out);
}
inline Expr reciprocal(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("reciprocal", {self}, site);
}

/// `clamp_min(self, 0)`.
inline Tensor relu(detail::InputRef self) { return detail::run("relu", {self}); }
inline void relu_out(detail::OutputRef out, detail::InputRef self) { detail::run("relu", {self}, out); }
inline Expr relu(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("relu", {self}, site);
}

/// `clamp(self, 0, 6)`.
inline Tensor relu6(detail::InputRef self) { return detail::run("relu6", {self}); }
inline void relu6_out(detail::OutputRef out, detail::InputRef self) { detail::run("relu6", {self}, out); }
inline Expr relu6(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("relu6", {self}, site);
}

/// `self % other`, with the sign of `other`. An integer modulo zero gives 0.
inline Tensor remainder(detail::InputRef self, detail::InputRef other) {
  return detail::run("remainder", {self, other});
}
inline void remainder_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("remainder", {self, other}, out);
}
inline Expr remainder(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("remainder", {self, other}, site);
}

/// So many copies of `self` along each dimension, as NumPy's `tile` makes.
inline Tensor repeat(detail::InputRef self, const Dims& repeats) {
  return detail::run("repeat", {self, repeats});
}
inline void repeat_out(detail::OutputRef out, detail::InputRef self, const Dims& repeats) {
  detail::run("repeat", {self, repeats}, out);
}
inline Expr repeat(Expr self, const Dims& repeats, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("repeat", {self, repeats}, site);
}

/// The elements of `self`, in row-major order, in a shape in which -1 takes what is left.
template <detail::Viewable T>
T reshape(const T& self, const Dims& shape, [[maybe_unused]] detail::Site site = detail::Site::here()) {
  if constexpr (std::same_as<T, Expr>) return self.reshape(shape, site);
  else return self.reshape(shape);
}

/// `input / sqrt(mean(square(input)) + eps) * weight` over the last dimensions. Unless it is given, `eps` is
/// 2^-23, or 2^-52 for f64.
inline Tensor rms_norm(detail::InputRef input, const Dims& normalized_shape,
                       std::optional<detail::InputRef> weight = {}, std::optional<Scalar> eps = {}) {
  return detail::run("rms_norm", {input, normalized_shape, weight, eps});
}
inline void rms_norm_out(detail::OutputRef out, detail::InputRef input, const Dims& normalized_shape,
                         std::optional<detail::InputRef> weight = {}, std::optional<Scalar> eps = {}) {
  detail::run("rms_norm", {input, normalized_shape, weight, eps}, out);
}
inline Expr rms_norm(Expr input, const Dims& normalized_shape, std::optional<Expr> weight = {},
                     std::optional<Expr> eps = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("rms_norm", {input, normalized_shape, weight, eps}, site);
}

/// `self` moved forward along each of `dims`, with what leaves the end coming in at the start. Without
/// `dims`, its elements move in row-major order. By default dims=[].
inline Tensor roll(detail::InputRef self, const Sizes& shifts, const Sizes& dims = {}) {
  return detail::run("roll", {self, shifts, dims});
}
inline void roll_out(detail::OutputRef out, detail::InputRef self, const Sizes& shifts,
                     const Sizes& dims = {}) {
  detail::run("roll", {self, shifts, dims}, out);
}
inline Expr roll(Expr self, const Sizes& shifts, const Sizes& dims = {},
                 detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("roll", {self, shifts, dims}, site);
}

struct RoundOptions {
  std::optional<Integer> decimals = {};
};
/// Rounds to the nearest integer, ties to even. With `decimals`, rounds a float to that many decimal places.
inline Tensor round(detail::InputRef self, const RoundOptions& options = {}) {
  return detail::run("round", {self, options.decimals});
}
inline void round_out(detail::OutputRef out, detail::InputRef self, const RoundOptions& options = {}) {
  detail::run("round", {self, options.decimals}, out);
}
inline Expr round(Expr self, const RoundOptions& options = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("round", {self, options.decimals}, site);
}

/// `1 / sqrt(self)`.
inline Tensor rsqrt(detail::InputRef self) { return detail::run("rsqrt", {self}); }
inline void rsqrt_out(detail::OutputRef out, detail::InputRef self) { detail::run("rsqrt", {self}, out); }
inline Expr rsqrt(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("rsqrt", {self}, site);
}

struct RsubOptions {
  std::optional<Expr> alpha = {};
};
/// `other - alpha * self`, rounded once. By default alpha=1.
inline Tensor rsub(detail::InputRef self, detail::InputRef other, const RsubOptions& options = {}) {
  return detail::run("rsub", {self, other, options.alpha});
}
inline void rsub_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other,
                     const RsubOptions& options = {}) {
  detail::run("rsub", {self, other, options.alpha}, out);
}
inline Expr rsub(Expr self, Expr other, const RsubOptions& options = {},
                 detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("rsub", {self, other, options.alpha}, site);
}

struct ScaledDotProductAttentionOptions {
  std::optional<Expr> scale = {};
  std::optional<Flag> enable_gqa = {};
};
/// `softmax(query @ key.mT * scale + attn_mask, -1) @ value`, without storing the scores. A bool mask is true
/// where a key counts, and a query that sees no key gives zeros. `dropout_p` must be 0. By default
/// dropout_p=0.0, is_causal=False, enable_gqa=False.
inline Tensor scaled_dot_product_attention(detail::InputRef query, detail::InputRef key,
                                           detail::InputRef value,
                                           std::optional<detail::InputRef> attn_mask = {},
                                           std::optional<Scalar> dropout_p = {},
                                           std::optional<Flag> is_causal = {},
                                           const ScaledDotProductAttentionOptions& options = {}) {
  return detail::run("scaled_dot_product_attention", {query, key, value, attn_mask, dropout_p, is_causal,
                                                      options.scale, options.enable_gqa});
}
inline void scaled_dot_product_attention_out(detail::OutputRef out, detail::InputRef query,
                                             detail::InputRef key, detail::InputRef value,
                                             std::optional<detail::InputRef> attn_mask = {},
                                             std::optional<Scalar> dropout_p = {},
                                             std::optional<Flag> is_causal = {},
                                             const ScaledDotProductAttentionOptions& options = {}) {
  detail::run("scaled_dot_product_attention", {query, key, value, attn_mask, dropout_p, is_causal,
                                               options.scale, options.enable_gqa}, out);
}
inline Expr scaled_dot_product_attention(Expr query, Expr key, Expr value, std::optional<Expr> attn_mask = {},
                                         std::optional<Expr> dropout_p = {},
                                         std::optional<Flag> is_causal = {},
                                         const ScaledDotProductAttentionOptions& options = {},
                                         detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("scaled_dot_product_attention", {query, key, value, attn_mask, dropout_p,
                                                                is_causal, options.scale,
                                                                options.enable_gqa}, site);
}

struct ScatterOptions {
  std::optional<Expr> src = {};
  std::optional<Expr> value = {};
};
/// `self` with `src` or `value` in place of what `gather` would give.
inline Tensor scatter(detail::InputRef self, Integer dim, detail::InputRef index,
                      const ScatterOptions& options = {}) {
  return detail::run("scatter", {self, dim, index, options.src, options.value});
}
inline void scatter_out(detail::OutputRef out, detail::InputRef self, Integer dim, detail::InputRef index,
                        const ScatterOptions& options = {}) {
  detail::run("scatter", {self, dim, index, options.src, options.value}, out);
}
inline Expr scatter(Expr self, Integer dim, Expr index, const ScatterOptions& options = {},
                    detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("scatter", {self, dim, index, options.src, options.value}, site);
}

/// `self` with `src` added to what `gather` would give.
inline Tensor scatter_add(detail::InputRef self, Integer dim, detail::InputRef index, detail::InputRef src) {
  return detail::run("scatter_add", {self, dim, index, src});
}
inline void scatter_add_out(detail::OutputRef out, detail::InputRef self, Integer dim, detail::InputRef index,
                            detail::InputRef src) {
  detail::run("scatter_add", {self, dim, index, src}, out);
}
inline Expr scatter_add(Expr self, Integer dim, Expr index, Expr src,
                        detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("scatter_add", {self, dim, index, src}, site);
}

/// `self` at one index of `dim`, without that dimension.
template <detail::Viewable T>
T select(const T& self, Integer dim, Integer index,
         [[maybe_unused]] detail::Site site = detail::Site::here()) {
  if constexpr (std::same_as<T, Expr>) return self.select(dim, index, site);
  else return self.select(dim, index);
}

/// `self` with `src` in place of what `select` would give.
inline Tensor select_scatter(detail::InputRef self, detail::InputRef src, Integer dim, Integer index) {
  return detail::run("select_scatter", {self, src, dim, index});
}
inline void select_scatter_out(detail::OutputRef out, detail::InputRef self, detail::InputRef src,
                               Integer dim, Integer index) {
  detail::run("select_scatter", {self, src, dim, index}, out);
}
inline Expr select_scatter(Expr self, Expr src, Integer dim, Integer index,
                           detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("select_scatter", {self, src, dim, index}, site);
}

/// `elu` with the self-normalizing `alpha` and `scale`.
inline Tensor selu(detail::InputRef self) { return detail::run("selu", {self}); }
inline void selu_out(detail::OutputRef out, detail::InputRef self) { detail::run("selu", {self}, out); }
inline Expr selu(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("selu", {self}, site);
}

/// -1, 0 or 1; 0 for NaN.
inline Tensor sgn(detail::InputRef self) { return detail::run("sgn", {self}); }
inline void sgn_out(detail::OutputRef out, detail::InputRef self) { detail::run("sgn", {self}, out); }
inline Expr sgn(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("sgn", {self}, site);
}

/// `1 / (1 + exp(-self))`.
inline Tensor sigmoid(detail::InputRef self) { return detail::run("sigmoid", {self}); }
inline void sigmoid_out(detail::OutputRef out, detail::InputRef self) { detail::run("sigmoid", {self}, out); }
inline Expr sigmoid(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("sigmoid", {self}, site);
}

/// `grad_output * (1 - output) * output`.
inline Tensor sigmoid_backward(detail::InputRef grad_output, detail::InputRef output) {
  return detail::run("sigmoid_backward", {grad_output, output});
}
inline void sigmoid_backward_out(detail::OutputRef out, detail::InputRef grad_output,
                                 detail::InputRef output) {
  detail::run("sigmoid_backward", {grad_output, output}, out);
}
inline Expr sigmoid_backward(Expr grad_output, Expr output, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("sigmoid_backward", {grad_output, output}, site);
}

/// -1, 0 or 1; 0 for NaN.
inline Tensor sign(detail::InputRef self) { return detail::run("sign", {self}); }
inline void sign_out(detail::OutputRef out, detail::InputRef self) { detail::run("sign", {self}, out); }
inline Expr sign(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("sign", {self}, site);
}

/// Whether its sign is negative, as that of -0 is.
inline Tensor signbit(detail::InputRef self) { return detail::run("signbit", {self}); }
inline void signbit_out(detail::OutputRef out, detail::InputRef self) { detail::run("signbit", {self}, out); }
inline Expr signbit(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("signbit", {self}, site);
}

/// `self * sigmoid(self)`.
inline Tensor silu(detail::InputRef self) { return detail::run("silu", {self}); }
inline void silu_out(detail::OutputRef out, detail::InputRef self) { detail::run("silu", {self}, out); }
inline Expr silu(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("silu", {self}, site);
}

/// `grad_output` times the derivative of `silu`.
inline Tensor silu_backward(detail::InputRef grad_output, detail::InputRef self) {
  return detail::run("silu_backward", {grad_output, self});
}
inline void silu_backward_out(detail::OutputRef out, detail::InputRef grad_output, detail::InputRef self) {
  detail::run("silu_backward", {grad_output, self}, out);
}
inline Expr silu_backward(Expr grad_output, Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("silu_backward", {grad_output, self}, site);
}

/// The sine.
inline Tensor sin(detail::InputRef self) { return detail::run("sin", {self}); }
inline void sin_out(detail::OutputRef out, detail::InputRef self) { detail::run("sin", {self}, out); }
inline Expr sin(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("sin", {self}, site);
}

/// `sin(pi * self) / (pi * self)`, and 1 at zero.
inline Tensor sinc(detail::InputRef self) { return detail::run("sinc", {self}); }
inline void sinc_out(detail::OutputRef out, detail::InputRef self) { detail::run("sinc", {self}, out); }
inline Expr sinc(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("sinc", {self}, site);
}

/// The hyperbolic sine.
inline Tensor sinh(detail::InputRef self) { return detail::run("sinh", {self}); }
inline void sinh_out(detail::OutputRef out, detail::InputRef self) { detail::run("sinh", {self}, out); }
inline Expr sinh(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("sinh", {self}, site);
}

/// Python's `start:end:step` along `dim`. Unlike ATen's, the step may be negative. By default dim=0, step=1.
template <detail::Viewable T>
T slice(const T& self, std::optional<Integer> dim = {}, std::optional<Integer> start = {},
        std::optional<Integer> end = {}, std::optional<Integer> step = {},
        [[maybe_unused]] detail::Site site = detail::Site::here()) {
  if constexpr (std::same_as<T, Expr>) return self.slice(dim.value_or(0), start, end, step.value_or(1), site);
  else return self.slice(dim.value_or(0), start, end, step.value_or(1));
}

/// `self` with `src` in place of what `slice` would give. By default dim=0, step=1.
inline Tensor slice_scatter(detail::InputRef self, detail::InputRef src, std::optional<Integer> dim = {},
                            std::optional<Integer> start = {}, std::optional<Integer> end = {},
                            std::optional<Integer> step = {}) {
  return detail::run("slice_scatter", {self, src, dim, start, end, step});
}
inline void slice_scatter_out(detail::OutputRef out, detail::InputRef self, detail::InputRef src,
                              std::optional<Integer> dim = {}, std::optional<Integer> start = {},
                              std::optional<Integer> end = {}, std::optional<Integer> step = {}) {
  detail::run("slice_scatter", {self, src, dim, start, end, step}, out);
}
inline Expr slice_scatter(Expr self, Expr src, std::optional<Integer> dim = {},
                          std::optional<Integer> start = {}, std::optional<Integer> end = {},
                          std::optional<Integer> step = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("slice_scatter", {self, src, dim, start, end, step}, site);
}

/// `exp(self)` divided by its sum along `dim`, after a cast to `dtype`, with no overflow on the way.
inline Tensor softmax(detail::InputRef self, Integer dim, std::optional<DType> dtype = {}) {
  return detail::run("softmax", {self, dim, dtype});
}
inline void softmax_out(detail::OutputRef out, detail::InputRef self, Integer dim,
                        std::optional<DType> dtype = {}) {
  detail::run("softmax", {self, dim, dtype}, out);
}
inline Expr softmax(Expr self, Integer dim, std::optional<DType> dtype = {},
                    detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("softmax", {self, dim, dtype}, site);
}

/// `log(1 + exp(beta * self)) / beta`, or `self` where `beta * self > threshold`. By default beta=1,
/// threshold=20.
inline Tensor softplus(detail::InputRef self, std::optional<Scalar> beta = {},
                       std::optional<Scalar> threshold = {}) {
  return detail::run("softplus", {self, beta, threshold});
}
inline void softplus_out(detail::OutputRef out, detail::InputRef self, std::optional<Scalar> beta = {},
                         std::optional<Scalar> threshold = {}) {
  detail::run("softplus", {self, beta, threshold}, out);
}
inline Expr softplus(Expr self, std::optional<Expr> beta = {}, std::optional<Expr> threshold = {},
                     detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("softplus", {self, beta, threshold}, site);
}

/// `self` moved towards zero by at most `lambd`. By default lambd=0.5.
inline Tensor softshrink(detail::InputRef self, std::optional<Scalar> lambd = {}) {
  return detail::run("softshrink", {self, lambd});
}
inline void softshrink_out(detail::OutputRef out, detail::InputRef self, std::optional<Scalar> lambd = {}) {
  detail::run("softshrink", {self, lambd}, out);
}
inline Expr softshrink(Expr self, std::optional<Expr> lambd = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("softshrink", {self, lambd}, site);
}

/// The square root, correctly rounded.
inline Tensor sqrt(detail::InputRef self) { return detail::run("sqrt", {self}); }
inline void sqrt_out(detail::OutputRef out, detail::InputRef self) { detail::run("sqrt", {self}, out); }
inline Expr sqrt(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("sqrt", {self}, site);
}

/// `self * self`.
inline Tensor square(detail::InputRef self) { return detail::run("square", {self}); }
inline void square_out(detail::OutputRef out, detail::InputRef self) { detail::run("square", {self}, out); }
inline Expr square(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("square", {self}, site);
}

/// `self` without dimension `dim`, if its extent is 1.
template <detail::Viewable T>
T squeeze(const T& self, Integer dim, [[maybe_unused]] detail::Site site = detail::Site::here()) {
  if constexpr (std::same_as<T, Expr>) return self.squeeze(dim, site);
  else return self.squeeze(dim);
}

/// Tensors of one shape side by side along a new dimension `dim`, in their common dtype. By default dim=0.
inline Tensor stack(const detail::InputList& tensors, std::optional<Integer> dim = {}) {
  return detail::run("stack", {tensors, dim});
}
inline void stack_out(detail::OutputRef out, const detail::InputList& tensors,
                      std::optional<Integer> dim = {}) {
  detail::run("stack", {tensors, dim}, out);
}
inline Expr stack(const detail::ExprList& tensors, std::optional<Integer> dim = {},
                  detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("stack", {tensors, dim}, site);
}

struct StdOptions {
  std::optional<Expr> correction = {};
  std::optional<Flag> keepdim = {};
  std::optional<Flag> unbiased = {};
};
/// `sqrt(var(self, ...))`, with no overflow or underflow on the way. By default keepdim=False, unbiased=True.
inline Tensor std(detail::InputRef self, const DimList& dim = {}, const StdOptions& options = {}) {
  return detail::run("std", {self, dim, options.correction, options.keepdim, options.unbiased});
}
inline void std_out(detail::OutputRef out, detail::InputRef self, const DimList& dim = {},
                    const StdOptions& options = {}) {
  detail::run("std", {self, dim, options.correction, options.keepdim, options.unbiased}, out);
}
inline Expr std(Expr self, const DimList& dim = {}, const StdOptions& options = {},
                detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("std", {self, dim, options.correction, options.keepdim,
                                       options.unbiased}, site);
}
template <detail::BoolLike T>
inline Tensor std(detail::InputRef self, const DimList& dim, T unbiased, std::optional<Flag> keepdim = {}) {
  return detail::run("std", {self, dim, std::nullopt, keepdim, Flag(unbiased)});
}
template <detail::BoolLike T>
inline void std_out(detail::OutputRef out, detail::InputRef self, const DimList& dim, T unbiased,
                    std::optional<Flag> keepdim = {}) {
  detail::run("std", {self, dim, std::nullopt, keepdim, Flag(unbiased)}, out);
}
template <detail::BoolLike T>
inline Expr std(Expr self, const DimList& dim, T unbiased, std::optional<Flag> keepdim = {},
                detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("std", {self, dim, std::nullopt, keepdim, Flag(unbiased)}, site);
}
template <detail::BoolLike T>
inline Tensor std(detail::InputRef self, T unbiased) {
  return detail::run("std", {self, std::nullopt, std::nullopt, std::nullopt, Flag(unbiased)});
}
template <detail::BoolLike T>
inline void std_out(detail::OutputRef out, detail::InputRef self, T unbiased) {
  detail::run("std", {self, std::nullopt, std::nullopt, std::nullopt, Flag(unbiased)}, out);
}
template <detail::BoolLike T>
inline Expr std(Expr self, T unbiased, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("std", {self, std::nullopt, std::nullopt, std::nullopt, Flag(unbiased)}, site);
}

struct StdMeanOptions {
  std::optional<Expr> correction = {};
  std::optional<Flag> keepdim = {};
  std::optional<Flag> unbiased = {};
};
/// `std` and `mean`. By default keepdim=False, unbiased=True.
inline std::pair<Tensor, Tensor> std_mean(detail::InputRef self, const DimList& dim = {},
                                          const StdMeanOptions& options = {}) {
  return detail::run_pair("std_mean", {self, dim, options.correction, options.keepdim, options.unbiased});
}
inline void std_mean_out(detail::OutputRef out0, detail::OutputRef out1, detail::InputRef self,
                         const DimList& dim = {}, const StdMeanOptions& options = {}) {
  detail::run_pair("std_mean", {self, dim, options.correction, options.keepdim,
                                options.unbiased}, out0, out1);
}
inline std::pair<Expr, Expr> std_mean(Expr self, const DimList& dim = {}, const StdMeanOptions& options = {},
                                      detail::Site site = detail::Site::here()) {
  return detail::Traced::apply_pair("std_mean", {self, dim, options.correction, options.keepdim,
                                                 options.unbiased}, site);
}
template <detail::BoolLike T>
inline std::pair<Tensor, Tensor> std_mean(detail::InputRef self, const DimList& dim, T unbiased,
                                          std::optional<Flag> keepdim = {}) {
  return detail::run_pair("std_mean", {self, dim, std::nullopt, keepdim, Flag(unbiased)});
}
template <detail::BoolLike T>
inline void std_mean_out(detail::OutputRef out0, detail::OutputRef out1, detail::InputRef self,
                         const DimList& dim, T unbiased, std::optional<Flag> keepdim = {}) {
  detail::run_pair("std_mean", {self, dim, std::nullopt, keepdim, Flag(unbiased)}, out0, out1);
}
template <detail::BoolLike T>
inline std::pair<Expr, Expr> std_mean(Expr self, const DimList& dim, T unbiased,
                                      std::optional<Flag> keepdim = {},
                                      detail::Site site = detail::Site::here()) {
  return detail::Traced::apply_pair("std_mean", {self, dim, std::nullopt, keepdim, Flag(unbiased)}, site);
}
template <detail::BoolLike T>
inline std::pair<Tensor, Tensor> std_mean(detail::InputRef self, T unbiased) {
  return detail::run_pair("std_mean", {self, std::nullopt, std::nullopt, std::nullopt, Flag(unbiased)});
}
template <detail::BoolLike T>
inline void std_mean_out(detail::OutputRef out0, detail::OutputRef out1, detail::InputRef self, T unbiased) {
  detail::run_pair("std_mean", {self, std::nullopt, std::nullopt, std::nullopt, Flag(unbiased)}, out0, out1);
}
template <detail::BoolLike T>
inline std::pair<Expr, Expr> std_mean(Expr self, T unbiased, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply_pair("std_mean", {self, std::nullopt, std::nullopt, std::nullopt,
                                                 Flag(unbiased)}, site);
}

struct SubOptions {
  std::optional<Expr> alpha = {};
};
/// `self - alpha * other`, rounded once. By default alpha=1.
inline Tensor sub(detail::InputRef self, detail::InputRef other, const SubOptions& options = {}) {
  return detail::run("sub", {self, other, options.alpha});
}
inline void sub_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other,
                    const SubOptions& options = {}) {
  detail::run("sub", {self, other, options.alpha}, out);
}
inline Expr sub(Expr self, Expr other, const SubOptions& options = {},
                detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("sub", {self, other, options.alpha}, site);
}

struct SumOptions {
  std::optional<DType> dtype = {};
};
/// The sum over `dim`, or over everything, of `self` cast to `dtype`. By default keepdim=False.
inline Tensor sum(detail::InputRef self, const DimList& dim = {}, std::optional<Flag> keepdim = {},
                  const SumOptions& options = {}) {
  return detail::run("sum", {self, dim, keepdim, options.dtype});
}
inline void sum_out(detail::OutputRef out, detail::InputRef self, const DimList& dim = {},
                    std::optional<Flag> keepdim = {}, const SumOptions& options = {}) {
  detail::run("sum", {self, dim, keepdim, options.dtype}, out);
}
inline Expr sum(Expr self, const DimList& dim = {}, std::optional<Flag> keepdim = {},
                const SumOptions& options = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("sum", {self, dim, keepdim, options.dtype}, site);
}

/// The tangent.
inline Tensor tan(detail::InputRef self) { return detail::run("tan", {self}); }
inline void tan_out(detail::OutputRef out, detail::InputRef self) { detail::run("tan", {self}, out); }
inline Expr tan(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("tan", {self}, site);
}

/// The hyperbolic tangent.
inline Tensor tanh(detail::InputRef self) { return detail::run("tanh", {self}); }
inline void tanh_out(detail::OutputRef out, detail::InputRef self) { detail::run("tanh", {self}, out); }
inline Expr tanh(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("tanh", {self}, site);
}

/// `grad_output * (1 - output**2)`.
inline Tensor tanh_backward(detail::InputRef grad_output, detail::InputRef output) {
  return detail::run("tanh_backward", {grad_output, output});
}
inline void tanh_backward_out(detail::OutputRef out, detail::InputRef grad_output, detail::InputRef output) {
  detail::run("tanh_backward", {grad_output, output}, out);
}
inline Expr tanh_backward(Expr grad_output, Expr output, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("tanh_backward", {grad_output, output}, site);
}

/// The product summed over pairs of dimensions. The result has the other dimensions of `self`, and then those
/// of `other`.
inline Tensor tensordot(detail::InputRef self, detail::InputRef other, const Dims& dims_self,
                        const Dims& dims_other) {
  return detail::run("tensordot", {self, other, dims_self, dims_other});
}
inline void tensordot_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other,
                          const Dims& dims_self, const Dims& dims_other) {
  detail::run("tensordot", {self, other, dims_self, dims_other}, out);
}
inline Expr tensordot(Expr self, Expr other, const Dims& dims_self, const Dims& dims_other,
                      detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("tensordot", {self, other, dims_self, dims_other}, site);
}

/// `value` where `self <= threshold`, and otherwise `self`.
inline Tensor threshold(detail::InputRef self, Scalar threshold, Scalar value) {
  return detail::run("threshold", {self, threshold, value});
}
inline void threshold_out(detail::OutputRef out, detail::InputRef self, Scalar threshold, Scalar value) {
  detail::run("threshold", {self, threshold, value}, out);
}
inline Expr threshold(Expr self, Expr threshold, Expr value, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("threshold", {self, threshold, value}, site);
}

/// 0 where `self <= threshold`, and otherwise `grad_output`.
inline Tensor threshold_backward(detail::InputRef grad_output, detail::InputRef self, Scalar threshold) {
  return detail::run("threshold_backward", {grad_output, self, threshold});
}
inline void threshold_backward_out(detail::OutputRef out, detail::InputRef grad_output, detail::InputRef self,
                                   Scalar threshold) {
  detail::run("threshold_backward", {grad_output, self, threshold}, out);
}
inline Expr threshold_backward(Expr grad_output, Expr self, Expr threshold,
                               detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("threshold_backward", {grad_output, self, threshold}, site);
}

/// A cast. A float becomes an integer by truncation, saturating, with NaN giving 0.
inline Tensor to(detail::InputRef self, DType dtype) { return detail::run("to", {self, dtype}); }
inline void to_out(detail::OutputRef out, detail::InputRef self, DType dtype) {
  detail::run("to", {self, dtype}, out);
}
inline Expr to(Expr self, DType dtype, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("to", {self, dtype}, site);
}

/// `self` with two dimensions swapped.
template <detail::Viewable T>
T transpose(const T& self, Integer dim0, Integer dim1,
            [[maybe_unused]] detail::Site site = detail::Site::here()) {
  if constexpr (std::same_as<T, Expr>) return self.transpose(dim0, dim1, site);
  else return self.transpose(dim0, dim1);
}

/// The matrices of `self` with zeros above a diagonal. The main one is 0, and those above it are positive. By
/// default diagonal=0.
inline Tensor tril(detail::InputRef self, std::optional<Integer> diagonal = {}) {
  return detail::run("tril", {self, diagonal});
}
inline void tril_out(detail::OutputRef out, detail::InputRef self, std::optional<Integer> diagonal = {}) {
  detail::run("tril", {self, diagonal}, out);
}
inline Expr tril(Expr self, std::optional<Integer> diagonal = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("tril", {self, diagonal}, site);
}

/// The matrices of `self` with zeros below a diagonal. By default diagonal=0.
inline Tensor triu(detail::InputRef self, std::optional<Integer> diagonal = {}) {
  return detail::run("triu", {self, diagonal});
}
inline void triu_out(detail::OutputRef out, detail::InputRef self, std::optional<Integer> diagonal = {}) {
  detail::run("triu", {self, diagonal}, out);
}
inline Expr triu(Expr self, std::optional<Integer> diagonal = {}, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("triu", {self, diagonal}, site);
}

/// `self / other`, correctly rounded.
inline Tensor true_divide(detail::InputRef self, detail::InputRef other) {
  return detail::run("true_divide", {self, other});
}
inline void true_divide_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("true_divide", {self, other}, out);
}
inline Expr true_divide(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("true_divide", {self, other}, site);
}

/// Rounds towards zero.
inline Tensor trunc(detail::InputRef self) { return detail::run("trunc", {self}); }
inline void trunc_out(detail::OutputRef out, detail::InputRef self) { detail::run("trunc", {self}, out); }
inline Expr trunc(Expr self, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("trunc", {self}, site);
}

/// `self` with a new dimension of extent 1 at `dim`.
template <detail::Viewable T>
T unsqueeze(const T& self, Integer dim, [[maybe_unused]] detail::Site site = detail::Site::here()) {
  if constexpr (std::same_as<T, Expr>) return self.unsqueeze(dim, site);
  else return self.unsqueeze(dim);
}

struct VarOptions {
  std::optional<Expr> correction = {};
  std::optional<Flag> keepdim = {};
  std::optional<Flag> unbiased = {};
};
/// The squared deviations from the mean, summed and divided by their number less `correction`, which is 1
/// unless it is given or `unbiased` is false. By default keepdim=False, unbiased=True.
inline Tensor var(detail::InputRef self, const DimList& dim = {}, const VarOptions& options = {}) {
  return detail::run("var", {self, dim, options.correction, options.keepdim, options.unbiased});
}
inline void var_out(detail::OutputRef out, detail::InputRef self, const DimList& dim = {},
                    const VarOptions& options = {}) {
  detail::run("var", {self, dim, options.correction, options.keepdim, options.unbiased}, out);
}
inline Expr var(Expr self, const DimList& dim = {}, const VarOptions& options = {},
                detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("var", {self, dim, options.correction, options.keepdim,
                                       options.unbiased}, site);
}
template <detail::BoolLike T>
inline Tensor var(detail::InputRef self, const DimList& dim, T unbiased, std::optional<Flag> keepdim = {}) {
  return detail::run("var", {self, dim, std::nullopt, keepdim, Flag(unbiased)});
}
template <detail::BoolLike T>
inline void var_out(detail::OutputRef out, detail::InputRef self, const DimList& dim, T unbiased,
                    std::optional<Flag> keepdim = {}) {
  detail::run("var", {self, dim, std::nullopt, keepdim, Flag(unbiased)}, out);
}
template <detail::BoolLike T>
inline Expr var(Expr self, const DimList& dim, T unbiased, std::optional<Flag> keepdim = {},
                detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("var", {self, dim, std::nullopt, keepdim, Flag(unbiased)}, site);
}
template <detail::BoolLike T>
inline Tensor var(detail::InputRef self, T unbiased) {
  return detail::run("var", {self, std::nullopt, std::nullopt, std::nullopt, Flag(unbiased)});
}
template <detail::BoolLike T>
inline void var_out(detail::OutputRef out, detail::InputRef self, T unbiased) {
  detail::run("var", {self, std::nullopt, std::nullopt, std::nullopt, Flag(unbiased)}, out);
}
template <detail::BoolLike T>
inline Expr var(Expr self, T unbiased, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("var", {self, std::nullopt, std::nullopt, std::nullopt, Flag(unbiased)}, site);
}

struct VarMeanOptions {
  std::optional<Expr> correction = {};
  std::optional<Flag> keepdim = {};
  std::optional<Flag> unbiased = {};
};
/// `var` and `mean`. By default keepdim=False, unbiased=True.
inline std::pair<Tensor, Tensor> var_mean(detail::InputRef self, const DimList& dim = {},
                                          const VarMeanOptions& options = {}) {
  return detail::run_pair("var_mean", {self, dim, options.correction, options.keepdim, options.unbiased});
}
inline void var_mean_out(detail::OutputRef out0, detail::OutputRef out1, detail::InputRef self,
                         const DimList& dim = {}, const VarMeanOptions& options = {}) {
  detail::run_pair("var_mean", {self, dim, options.correction, options.keepdim,
                                options.unbiased}, out0, out1);
}
inline std::pair<Expr, Expr> var_mean(Expr self, const DimList& dim = {}, const VarMeanOptions& options = {},
                                      detail::Site site = detail::Site::here()) {
  return detail::Traced::apply_pair("var_mean", {self, dim, options.correction, options.keepdim,
                                                 options.unbiased}, site);
}
template <detail::BoolLike T>
inline std::pair<Tensor, Tensor> var_mean(detail::InputRef self, const DimList& dim, T unbiased,
                                          std::optional<Flag> keepdim = {}) {
  return detail::run_pair("var_mean", {self, dim, std::nullopt, keepdim, Flag(unbiased)});
}
template <detail::BoolLike T>
inline void var_mean_out(detail::OutputRef out0, detail::OutputRef out1, detail::InputRef self,
                         const DimList& dim, T unbiased, std::optional<Flag> keepdim = {}) {
  detail::run_pair("var_mean", {self, dim, std::nullopt, keepdim, Flag(unbiased)}, out0, out1);
}
template <detail::BoolLike T>
inline std::pair<Expr, Expr> var_mean(Expr self, const DimList& dim, T unbiased,
                                      std::optional<Flag> keepdim = {},
                                      detail::Site site = detail::Site::here()) {
  return detail::Traced::apply_pair("var_mean", {self, dim, std::nullopt, keepdim, Flag(unbiased)}, site);
}
template <detail::BoolLike T>
inline std::pair<Tensor, Tensor> var_mean(detail::InputRef self, T unbiased) {
  return detail::run_pair("var_mean", {self, std::nullopt, std::nullopt, std::nullopt, Flag(unbiased)});
}
template <detail::BoolLike T>
inline void var_mean_out(detail::OutputRef out0, detail::OutputRef out1, detail::InputRef self, T unbiased) {
  detail::run_pair("var_mean", {self, std::nullopt, std::nullopt, std::nullopt, Flag(unbiased)}, out0, out1);
}
template <detail::BoolLike T>
inline std::pair<Expr, Expr> var_mean(Expr self, T unbiased, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply_pair("var_mean", {self, std::nullopt, std::nullopt, std::nullopt,
                                                 Flag(unbiased)}, site);
}

/// `self` where the condition holds, and otherwise `other`.
inline Tensor where(detail::InputRef condition, detail::InputRef self, detail::InputRef other) {
  return detail::run("where", {condition, self, other});
}
inline void where_out(detail::OutputRef out, detail::InputRef condition, detail::InputRef self,
                      detail::InputRef other) {
  detail::run("where", {condition, self, other}, out);
}
inline Expr where(Expr condition, Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("where", {condition, self, other}, site);
}

/// `self * log(other)`, but 0 where `self` is 0 and `other` is not NaN.
inline Tensor xlogy(detail::InputRef self, detail::InputRef other) {
  return detail::run("xlogy", {self, other});
}
inline void xlogy_out(detail::OutputRef out, detail::InputRef self, detail::InputRef other) {
  detail::run("xlogy", {self, other}, out);
}
inline Expr xlogy(Expr self, Expr other, detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("xlogy", {self, other}, site);
}

struct ZerosLikeOptions {
  std::optional<DType> dtype = {};
};
/// Zeros in the shape of `self`, and by default in its dtype.
inline Tensor zeros_like(detail::InputRef self, const ZerosLikeOptions& options = {}) {
  return detail::run("zeros_like", {self, options.dtype});
}
inline void zeros_like_out(detail::OutputRef out, detail::InputRef self,
                           const ZerosLikeOptions& options = {}) {
  detail::run("zeros_like", {self, options.dtype}, out);
}
inline Expr zeros_like(Expr self, const ZerosLikeOptions& options = {},
                       detail::Site site = detail::Site::here()) {
  return detail::Traced::apply("zeros_like", {self, options.dtype}, site);
}

// clang-format on
}  // namespace shapejit
