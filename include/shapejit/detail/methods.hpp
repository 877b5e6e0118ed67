#pragma once

#include <shapejit/detail/list_ref.hpp>
#include <shapejit/detail/site.hpp>
#include <shapejit/dims.hpp>
#include <shapejit/dtype.hpp>
#include <shapejit/literals.hpp>

#include <optional>
#include <utility>

// The symbols and methods that a View and an Expr have alike. A Mode says whether they run or are traced:
//   Self, Result      the class that has them, and what they give
//   Operand, Number   the parameters that take a tensor or a number, and only a number
//   Term, Target      the sides of a symbol, and the left side of a compound one
//   apply, update     what does the work, with apply_pair for two results
namespace shapejit::detail {

template <class Mode>
class Symbols {
  using Result = typename Mode::Result;
  using Term = const typename Mode::Term&;
  using Target = typename Mode::Target;

  // As in the text form: `/` gives a float, and `%` has the sign of the divisor.
  friend Result operator+(Term a, Term b) { return Mode::apply("add", a, b); }
  friend Result operator-(Term a, Term b) { return Mode::apply("sub", a, b); }
  friend Result operator*(Term a, Term b) { return Mode::apply("mul", a, b); }
  friend Result operator/(Term a, Term b) { return Mode::apply("div", a, b); }
  friend Result operator%(Term a, Term b) { return Mode::apply("remainder", a, b); }
  friend Result operator&(Term a, Term b) { return Mode::apply("bitwise_and", a, b); }
  friend Result operator|(Term a, Term b) { return Mode::apply("bitwise_or", a, b); }
  friend Result operator^(Term a, Term b) { return Mode::apply("bitwise_xor", a, b); }
  friend Result operator<<(Term a, Term b) { return Mode::apply("bitwise_left_shift", a, b); }
  friend Result operator>>(Term a, Term b) { return Mode::apply("bitwise_right_shift", a, b); }
  friend Result operator==(Term a, Term b) { return Mode::apply("eq", a, b); }
  friend Result operator!=(Term a, Term b) { return Mode::apply("ne", a, b); }
  friend Result operator<(Term a, Term b) { return Mode::apply("lt", a, b); }
  friend Result operator<=(Term a, Term b) { return Mode::apply("le", a, b); }
  friend Result operator>(Term a, Term b) { return Mode::apply("gt", a, b); }
  friend Result operator>=(Term a, Term b) { return Mode::apply("ge", a, b); }
  friend Result operator+(Term a) { return Mode::apply("positive", a); }
  friend Result operator-(Term a) { return Mode::apply("neg", a); }
  friend Result operator~(Term a) { return Mode::apply("bitwise_not", a); }

  // On a View each writes to its elements. On an Expr it makes the name stand for the new value.
  friend Target operator+=(Target a, Term b) { return Mode::update("add", a, b); }
  friend Target operator-=(Target a, Term b) { return Mode::update("sub", a, b); }
  friend Target operator*=(Target a, Term b) { return Mode::update("mul", a, b); }
  friend Target operator/=(Target a, Term b) { return Mode::update("div", a, b); }
  friend Target operator%=(Target a, Term b) { return Mode::update("remainder", a, b); }
  friend Target operator&=(Target a, Term b) { return Mode::update("bitwise_and", a, b); }
  friend Target operator|=(Target a, Term b) { return Mode::update("bitwise_or", a, b); }
  friend Target operator^=(Target a, Term b) { return Mode::update("bitwise_xor", a, b); }
  friend Target operator<<=(Target a, Term b) { return Mode::update("bitwise_left_shift", a, b); }
  friend Target operator>>=(Target a, Term b) { return Mode::update("bitwise_right_shift", a, b); }
};

// Makes a type depend on the Mode, so that it need not be complete until a method is used.
template <class Mode, class T>
struct Later {
  using Type = const T&;
};

}  // namespace shapejit::detail

// The rest is generated from the operator table in src/ops/rows; build the target `generate` to renew it.
// clang-format off
namespace shapejit {

struct AddOptions;
struct AddbmmOptions;
struct AddcdivOptions;
struct AddcmulOptions;
struct AddmmOptions;
struct AddmvOptions;
struct BaddbmmOptions;
struct BmmOptions;
struct CumprodOptions;
struct CumsumOptions;
struct DivOptions;
struct EinsumOptions;
struct FullLikeOptions;
struct GatherOptions;
struct GeluOptions;
struct GeluBackwardOptions;
struct IndexAddOptions;
struct LinalgVectorNormOptions;
struct MeanOptions;
struct MmOptions;
struct NansumOptions;
struct OnesLikeOptions;
struct ProdOptions;
struct RoundOptions;
struct RsubOptions;
struct ScaledDotProductAttentionOptions;
struct ScatterOptions;
struct StdOptions;
struct StdMeanOptions;
struct SubOptions;
struct SumOptions;
struct VarOptions;
struct VarMeanOptions;
struct ZerosLikeOptions;

namespace detail {

// x.f(y) is f(x, y), or wherever else the schema has `self`. See operators.hpp for what each one does.
template <class Mode>
class Methods : Symbols<Mode> {
  using Result = typename Mode::Result;
  using Operand = typename Mode::Operand;
  using Number = typename Mode::Number;
  using Indices = ListRef<std::optional<Operand>>;
  template <class T>
  using Options = typename Later<Mode, T>::Type;

  const auto& self() const { return static_cast<const typename Mode::Self&>(*this); }

 public:
  Result _int_mm(Operand mat2, Site site = Site::here()) const {
    return Mode::apply("_int_mm", {self(), mat2}, site);
  }
  Result abs(Site site = Site::here()) const { return Mode::apply("abs", {self()}, site); }
  Result acos(Site site = Site::here()) const { return Mode::apply("acos", {self()}, site); }
  Result acosh(Site site = Site::here()) const { return Mode::apply("acosh", {self()}, site); }
  Result adaptive_avg_pool1d(const Sizes& output_size, Site site = Site::here()) const {
    return Mode::apply("adaptive_avg_pool1d", {self(), output_size}, site);
  }
  Result adaptive_avg_pool2d(const Sizes& output_size, Site site = Site::here()) const {
    return Mode::apply("adaptive_avg_pool2d", {self(), output_size}, site);
  }
  Result adaptive_avg_pool3d(const Sizes& output_size, Site site = Site::here()) const {
    return Mode::apply("adaptive_avg_pool3d", {self(), output_size}, site);
  }
  Result add(Operand other, Options<AddOptions> options = {}, Site site = Site::here()) const {
    return Mode::apply("add", {self(), other, options.alpha}, site);
  }
  Result addbmm(Operand batch1, Operand batch2, Options<AddbmmOptions> options = {},
                Site site = Site::here()) const {
    return Mode::apply("addbmm", {self(), batch1, batch2, options.beta, options.alpha}, site);
  }
  Result addcdiv(Operand tensor1, Operand tensor2, Options<AddcdivOptions> options = {},
                 Site site = Site::here()) const {
    return Mode::apply("addcdiv", {self(), tensor1, tensor2, options.value}, site);
  }
  Result addcmul(Operand tensor1, Operand tensor2, Options<AddcmulOptions> options = {},
                 Site site = Site::here()) const {
    return Mode::apply("addcmul", {self(), tensor1, tensor2, options.value}, site);
  }
  Result addmm(Operand mat1, Operand mat2, Options<AddmmOptions> options = {},
               Site site = Site::here()) const {
    return Mode::apply("addmm", {self(), mat1, mat2, options.beta, options.alpha, options.out_dtype}, site);
  }
  Result addmv(Operand mat, Operand vec, Options<AddmvOptions> options = {}, Site site = Site::here()) const {
    return Mode::apply("addmv", {self(), mat, vec, options.beta, options.alpha}, site);
  }
  Result all(const DimList& dim = {}, std::optional<Flag> keepdim = {}, Site site = Site::here()) const {
    return Mode::apply("all", {self(), detail::AllIfEmpty{dim}, keepdim}, site);
  }
  Result amax(const DimList& dim = {}, std::optional<Flag> keepdim = {}, Site site = Site::here()) const {
    return Mode::apply("amax", {self(), dim, keepdim}, site);
  }
  Result amin(const DimList& dim = {}, std::optional<Flag> keepdim = {}, Site site = Site::here()) const {
    return Mode::apply("amin", {self(), dim, keepdim}, site);
  }
  Result angle(Site site = Site::here()) const { return Mode::apply("angle", {self()}, site); }
  Result any(const DimList& dim = {}, std::optional<Flag> keepdim = {}, Site site = Site::here()) const {
    return Mode::apply("any", {self(), detail::AllIfEmpty{dim}, keepdim}, site);
  }
  Result argmax(std::optional<Integer> dim = {}, std::optional<Flag> keepdim = {},
                Site site = Site::here()) const {
    return Mode::apply("argmax", {self(), dim, keepdim}, site);
  }
  Result argmin(std::optional<Integer> dim = {}, std::optional<Flag> keepdim = {},
                Site site = Site::here()) const {
    return Mode::apply("argmin", {self(), dim, keepdim}, site);
  }
  Result asin(Site site = Site::here()) const { return Mode::apply("asin", {self()}, site); }
  Result asinh(Site site = Site::here()) const { return Mode::apply("asinh", {self()}, site); }
  Result atan(Site site = Site::here()) const { return Mode::apply("atan", {self()}, site); }
  Result atan2(Operand other, Site site = Site::here()) const {
    return Mode::apply("atan2", {self(), other}, site);
  }
  Result atanh(Site site = Site::here()) const { return Mode::apply("atanh", {self()}, site); }
  Result avg_pool1d(const Sizes& kernel_size, const Sizes& stride = {}, const Sizes& padding = {},
                    std::optional<Flag> ceil_mode = {}, std::optional<Flag> count_include_pad = {},
                    Site site = Site::here()) const {
    return Mode::apply("avg_pool1d", {self(), kernel_size, stride, padding, ceil_mode,
                                      count_include_pad}, site);
  }
  Result avg_pool2d(const Sizes& kernel_size, const Sizes& stride = {}, const Sizes& padding = {},
                    std::optional<Flag> ceil_mode = {}, std::optional<Flag> count_include_pad = {},
                    std::optional<Integer> divisor_override = {}, Site site = Site::here()) const {
    return Mode::apply("avg_pool2d", {self(), kernel_size, stride, padding, ceil_mode, count_include_pad,
                                      divisor_override}, site);
  }
  Result avg_pool3d(const Sizes& kernel_size, const Sizes& stride = {}, const Sizes& padding = {},
                    std::optional<Flag> ceil_mode = {}, std::optional<Flag> count_include_pad = {},
                    std::optional<Integer> divisor_override = {}, Site site = Site::here()) const {
    return Mode::apply("avg_pool3d", {self(), kernel_size, stride, padding, ceil_mode, count_include_pad,
                                      divisor_override}, site);
  }
  Result baddbmm(Operand batch1, Operand batch2, Options<BaddbmmOptions> options = {},
                 Site site = Site::here()) const {
    return Mode::apply("baddbmm", {self(), batch1, batch2, options.beta, options.alpha,
                                   options.out_dtype}, site);
  }
  Result batch_norm(std::optional<Operand> weight, std::optional<Operand> bias,
                    std::optional<Operand> running_mean, std::optional<Operand> running_var, Flag training,
                    Number momentum, Number eps, Flag cudnn_enabled, Site site = Site::here()) const {
    return Mode::apply("batch_norm", {self(), weight, bias, running_mean, running_var, training, momentum,
                                      eps, cudnn_enabled}, site);
  }
  Result bitwise_and(Operand other, Site site = Site::here()) const {
    return Mode::apply("bitwise_and", {self(), other}, site);
  }
  Result bitwise_left_shift(Operand other, Site site = Site::here()) const {
    return Mode::apply("bitwise_left_shift", {self(), other}, site);
  }
  Result bitwise_not(Site site = Site::here()) const { return Mode::apply("bitwise_not", {self()}, site); }
  Result bitwise_or(Operand other, Site site = Site::here()) const {
    return Mode::apply("bitwise_or", {self(), other}, site);
  }
  Result bitwise_right_shift(Operand other, Site site = Site::here()) const {
    return Mode::apply("bitwise_right_shift", {self(), other}, site);
  }
  Result bitwise_xor(Operand other, Site site = Site::here()) const {
    return Mode::apply("bitwise_xor", {self(), other}, site);
  }
  Result bmm(Operand mat2, Options<BmmOptions> options = {}, Site site = Site::here()) const {
    return Mode::apply("bmm", {self(), mat2, options.out_dtype}, site);
  }
  Result ceil(Site site = Site::here()) const { return Mode::apply("ceil", {self()}, site); }
  Result celu(std::optional<Number> alpha = {}, Site site = Site::here()) const {
    return Mode::apply("celu", {self(), alpha}, site);
  }
  Result clamp(std::optional<Operand> min = {}, std::optional<Operand> max = {},
               Site site = Site::here()) const {
    return Mode::apply("clamp", {self(), min, max}, site);
  }
  Result clamp_max(Operand max, Site site = Site::here()) const {
    return Mode::apply("clamp_max", {self(), max}, site);
  }
  Result clamp_min(Operand min, Site site = Site::here()) const {
    return Mode::apply("clamp_min", {self(), min}, site);
  }
  Result clip(std::optional<Operand> min = {}, std::optional<Operand> max = {},
              Site site = Site::here()) const {
    return Mode::apply("clip", {self(), min, max}, site);
  }
  Result clone(Site site = Site::here()) const { return Mode::apply("clone", {self()}, site); }
  Result constant_pad_nd(const Dims& pad, std::optional<Number> value = {}, Site site = Site::here()) const {
    return Mode::apply("constant_pad_nd", {self(), pad, value}, site);
  }
  Result contiguous(Site site = Site::here()) const { return Mode::apply("contiguous", {self()}, site); }
  Result conv1d(Operand weight, std::optional<Operand> bias = {}, const Sizes& stride = {},
                const Padding& padding = {}, const Sizes& dilation = {}, std::optional<Integer> groups = {},
                Site site = Site::here()) const {
    return Mode::apply("conv1d", {self(), weight, bias, stride, padding, dilation, groups}, site);
  }
  Result conv2d(Operand weight, std::optional<Operand> bias = {}, const Sizes& stride = {},
                const Padding& padding = {}, const Sizes& dilation = {}, std::optional<Integer> groups = {},
                Site site = Site::here()) const {
    return Mode::apply("conv2d", {self(), weight, bias, stride, padding, dilation, groups}, site);
  }
  Result conv3d(Operand weight, std::optional<Operand> bias = {}, const Sizes& stride = {},
                const Padding& padding = {}, const Sizes& dilation = {}, std::optional<Integer> groups = {},
                Site site = Site::here()) const {
    return Mode::apply("conv3d", {self(), weight, bias, stride, padding, dilation, groups}, site);
  }
  Result copysign(Operand other, Site site = Site::here()) const {
    return Mode::apply("copysign", {self(), other}, site);
  }
  Result cos(Site site = Site::here()) const { return Mode::apply("cos", {self()}, site); }
  Result cosh(Site site = Site::here()) const { return Mode::apply("cosh", {self()}, site); }
  Result cumprod(Integer dim, Options<CumprodOptions> options = {}, Site site = Site::here()) const {
    return Mode::apply("cumprod", {self(), dim, options.dtype}, site);
  }
  Result cumsum(Integer dim, Options<CumsumOptions> options = {}, Site site = Site::here()) const {
    return Mode::apply("cumsum", {self(), dim, options.dtype}, site);
  }
  Result deg2rad(Site site = Site::here()) const { return Mode::apply("deg2rad", {self()}, site); }
  Result div(Operand other, Options<DivOptions> options = {}, Site site = Site::here()) const {
    return Mode::apply("div", {self(), other, options.rounding_mode}, site);
  }
  Result dot(Operand tensor, Site site = Site::here()) const {
    return Mode::apply("dot", {self(), tensor}, site);
  }
  Result elu(std::optional<Number> alpha = {}, std::optional<Number> scale = {},
             std::optional<Number> input_scale = {}, Site site = Site::here()) const {
    return Mode::apply("elu", {self(), alpha, scale, input_scale}, site);
  }
  Result eq(Operand other, Site site = Site::here()) const {
    return Mode::apply("eq", {self(), other}, site);
  }
  Result erf(Site site = Site::here()) const { return Mode::apply("erf", {self()}, site); }
  Result erfc(Site site = Site::here()) const { return Mode::apply("erfc", {self()}, site); }
  Result exp(Site site = Site::here()) const { return Mode::apply("exp", {self()}, site); }
  Result exp2(Site site = Site::here()) const { return Mode::apply("exp2", {self()}, site); }
  Result expm1(Site site = Site::here()) const { return Mode::apply("expm1", {self()}, site); }
  Result flip(const Dims& dims, Site site = Site::here()) const {
    return Mode::apply("flip", {self(), dims}, site);
  }
  Result float_power(Operand exponent, Site site = Site::here()) const {
    return Mode::apply("float_power", {self(), exponent}, site);
  }
  Result floor(Site site = Site::here()) const { return Mode::apply("floor", {self()}, site); }
  Result floor_divide(Operand other, Site site = Site::here()) const {
    return Mode::apply("floor_divide", {self(), other}, site);
  }
  Result fmax(Operand other, Site site = Site::here()) const {
    return Mode::apply("fmax", {self(), other}, site);
  }
  Result fmin(Operand other, Site site = Site::here()) const {
    return Mode::apply("fmin", {self(), other}, site);
  }
  Result fmod(Operand other, Site site = Site::here()) const {
    return Mode::apply("fmod", {self(), other}, site);
  }
  Result frac(Site site = Site::here()) const { return Mode::apply("frac", {self()}, site); }
  Result full_like(Number fill_value, Options<FullLikeOptions> options = {}, Site site = Site::here()) const {
    return Mode::apply("full_like", {self(), fill_value, options.dtype}, site);
  }
  Result gather(Integer dim, Operand index, Options<GatherOptions> options = {},
                Site site = Site::here()) const {
    return Mode::apply("gather", {self(), dim, index, options.sparse_grad}, site);
  }
  Result ge(Operand other, Site site = Site::here()) const {
    return Mode::apply("ge", {self(), other}, site);
  }
  Result gelu(Options<GeluOptions> options = {}, Site site = Site::here()) const {
    return Mode::apply("gelu", {self(), options.approximate}, site);
  }
  Result group_norm(Integer num_groups, std::optional<Operand> weight = {}, std::optional<Operand> bias = {},
                    std::optional<Number> eps = {}, std::optional<Flag> cudnn_enabled = {},
                    Site site = Site::here()) const {
    return Mode::apply("group_norm", {self(), num_groups, weight, bias, eps, cudnn_enabled}, site);
  }
  Result gt(Operand other, Site site = Site::here()) const {
    return Mode::apply("gt", {self(), other}, site);
  }
  Result hardshrink(std::optional<Number> lambd = {}, Site site = Site::here()) const {
    return Mode::apply("hardshrink", {self(), lambd}, site);
  }
  Result hardsigmoid(Site site = Site::here()) const { return Mode::apply("hardsigmoid", {self()}, site); }
  Result hardswish(Site site = Site::here()) const { return Mode::apply("hardswish", {self()}, site); }
  Result hardtanh(std::optional<Number> min_val = {}, std::optional<Number> max_val = {},
                  Site site = Site::here()) const {
    return Mode::apply("hardtanh", {self(), min_val, max_val}, site);
  }
  Result heaviside(Operand values, Site site = Site::here()) const {
    return Mode::apply("heaviside", {self(), values}, site);
  }
  Result hypot(Operand other, Site site = Site::here()) const {
    return Mode::apply("hypot", {self(), other}, site);
  }
  Result index(const Indices& indices, Site site = Site::here()) const {
    return Mode::apply("index", {self(), indices}, site);
  }
  Result index_add(Integer dim, Operand index, Operand source, Options<IndexAddOptions> options = {},
                   Site site = Site::here()) const {
    return Mode::apply("index_add", {self(), dim, index, source, options.alpha}, site);
  }
  Result index_copy(Integer dim, Operand index, Operand source, Site site = Site::here()) const {
    return Mode::apply("index_copy", {self(), dim, index, source}, site);
  }
  Result index_fill(Integer dim, Operand index, Operand value, Site site = Site::here()) const {
    return Mode::apply("index_fill", {self(), dim, index, value}, site);
  }
  Result index_put(const Indices& indices, Operand values, std::optional<Flag> accumulate = {},
                   Site site = Site::here()) const {
    return Mode::apply("index_put", {self(), indices, values, accumulate}, site);
  }
  Result index_select(Integer dim, Operand index, Site site = Site::here()) const {
    return Mode::apply("index_select", {self(), dim, index}, site);
  }
  Result isfinite(Site site = Site::here()) const { return Mode::apply("isfinite", {self()}, site); }
  Result isinf(Site site = Site::here()) const { return Mode::apply("isinf", {self()}, site); }
  Result isnan(Site site = Site::here()) const { return Mode::apply("isnan", {self()}, site); }
  Result isneginf(Site site = Site::here()) const { return Mode::apply("isneginf", {self()}, site); }
  Result isposinf(Site site = Site::here()) const { return Mode::apply("isposinf", {self()}, site); }
  Result layer_norm(const Dims& normalized_shape, std::optional<Operand> weight = {},
                    std::optional<Operand> bias = {}, std::optional<Number> eps = {},
                    Site site = Site::here()) const {
    return Mode::apply("layer_norm", {self(), normalized_shape, weight, bias, eps}, site);
  }
  Result ldexp(Operand other, Site site = Site::here()) const {
    return Mode::apply("ldexp", {self(), other}, site);
  }
  Result le(Operand other, Site site = Site::here()) const {
    return Mode::apply("le", {self(), other}, site);
  }
  Result leaky_relu(std::optional<Number> negative_slope = {}, Site site = Site::here()) const {
    return Mode::apply("leaky_relu", {self(), negative_slope}, site);
  }
  Result lerp(Operand end, Operand weight, Site site = Site::here()) const {
    return Mode::apply("lerp", {self(), end, weight}, site);
  }
  Result linalg_vector_norm(std::optional<Number> ord = {}, const DimList& dim = {},
                            std::optional<Flag> keepdim = {}, Options<LinalgVectorNormOptions> options = {},
                            Site site = Site::here()) const {
    return Mode::apply("linalg_vector_norm", {self(), ord, dim, keepdim, options.dtype}, site);
  }
  Result linear(Operand weight, std::optional<Operand> bias = {}, Site site = Site::here()) const {
    return Mode::apply("linear", {self(), weight, bias}, site);
  }
  Result log(Site site = Site::here()) const { return Mode::apply("log", {self()}, site); }
  Result log10(Site site = Site::here()) const { return Mode::apply("log10", {self()}, site); }
  Result log1p(Site site = Site::here()) const { return Mode::apply("log1p", {self()}, site); }
  Result log2(Site site = Site::here()) const { return Mode::apply("log2", {self()}, site); }
  Result log_sigmoid(Site site = Site::here()) const { return Mode::apply("log_sigmoid", {self()}, site); }
  Result log_softmax(Integer dim, std::optional<DType> dtype = {}, Site site = Site::here()) const {
    return Mode::apply("log_softmax", {self(), dim, dtype}, site);
  }
  Result logaddexp(Operand other, Site site = Site::here()) const {
    return Mode::apply("logaddexp", {self(), other}, site);
  }
  Result logaddexp2(Operand other, Site site = Site::here()) const {
    return Mode::apply("logaddexp2", {self(), other}, site);
  }
  Result logical_and(Operand other, Site site = Site::here()) const {
    return Mode::apply("logical_and", {self(), other}, site);
  }
  Result logical_not(Site site = Site::here()) const { return Mode::apply("logical_not", {self()}, site); }
  Result logical_or(Operand other, Site site = Site::here()) const {
    return Mode::apply("logical_or", {self(), other}, site);
  }
  Result logical_xor(Operand other, Site site = Site::here()) const {
    return Mode::apply("logical_xor", {self(), other}, site);
  }
  Result logit(std::optional<Number> eps = {}, Site site = Site::here()) const {
    return Mode::apply("logit", {self(), eps}, site);
  }
  Result logsumexp(const DimList& dim, std::optional<Flag> keepdim = {}, Site site = Site::here()) const {
    return Mode::apply("logsumexp", {self(), dim, keepdim}, site);
  }
  Result lt(Operand other, Site site = Site::here()) const {
    return Mode::apply("lt", {self(), other}, site);
  }
  Result masked_fill(Operand mask, Operand value, Site site = Site::here()) const {
    return Mode::apply("masked_fill", {self(), mask, value}, site);
  }
  Result matmul(Operand other, Site site = Site::here()) const {
    return Mode::apply("matmul", {self(), other}, site);
  }
  Result max(Operand other, Site site = Site::here()) const {
    return Mode::apply("max", {self(), other, std::nullopt, std::nullopt}, site);
  }
  Result max(Site site = Site::here()) const {
    return Mode::apply("max", {self(), std::nullopt, std::nullopt, std::nullopt}, site);
  }
  template <detail::IntegerLike T>
  std::pair<Result, Result> max(T dim, std::optional<Flag> keepdim = {}, Site site = Site::here()) const {
    return Mode::apply_pair("max", {self(), std::nullopt, Integer(dim), keepdim}, site);
  }
  Result max_pool1d(const Sizes& kernel_size, const Sizes& stride = {}, const Sizes& padding = {},
                    const Sizes& dilation = {}, std::optional<Flag> ceil_mode = {},
                    Site site = Site::here()) const {
    return Mode::apply("max_pool1d", {self(), kernel_size, stride, padding, dilation, ceil_mode}, site);
  }
  Result max_pool2d(const Sizes& kernel_size, const Sizes& stride = {}, const Sizes& padding = {},
                    const Sizes& dilation = {}, std::optional<Flag> ceil_mode = {},
                    Site site = Site::here()) const {
    return Mode::apply("max_pool2d", {self(), kernel_size, stride, padding, dilation, ceil_mode}, site);
  }
  Result max_pool3d(const Sizes& kernel_size, const Sizes& stride = {}, const Sizes& padding = {},
                    const Sizes& dilation = {}, std::optional<Flag> ceil_mode = {},
                    Site site = Site::here()) const {
    return Mode::apply("max_pool3d", {self(), kernel_size, stride, padding, dilation, ceil_mode}, site);
  }
  Result maximum(Operand other, Site site = Site::here()) const {
    return Mode::apply("maximum", {self(), other}, site);
  }
  Result mean(const DimList& dim = {}, std::optional<Flag> keepdim = {}, Options<MeanOptions> options = {},
              Site site = Site::here()) const {
    return Mode::apply("mean", {self(), dim, keepdim, options.dtype}, site);
  }
  Result min(Operand other, Site site = Site::here()) const {
    return Mode::apply("min", {self(), other, std::nullopt, std::nullopt}, site);
  }
  Result min(Site site = Site::here()) const {
    return Mode::apply("min", {self(), std::nullopt, std::nullopt, std::nullopt}, site);
  }
  template <detail::IntegerLike T>
  std::pair<Result, Result> min(T dim, std::optional<Flag> keepdim = {}, Site site = Site::here()) const {
    return Mode::apply_pair("min", {self(), std::nullopt, Integer(dim), keepdim}, site);
  }
  Result minimum(Operand other, Site site = Site::here()) const {
    return Mode::apply("minimum", {self(), other}, site);
  }
  Result mish(Site site = Site::here()) const { return Mode::apply("mish", {self()}, site); }
  Result mm(Operand mat2, Options<MmOptions> options = {}, Site site = Site::here()) const {
    return Mode::apply("mm", {self(), mat2, options.out_dtype}, site);
  }
  Result mul(Operand other, Site site = Site::here()) const {
    return Mode::apply("mul", {self(), other}, site);
  }
  Result mv(Operand vec, Site site = Site::here()) const { return Mode::apply("mv", {self(), vec}, site); }
  Result nan_to_num(std::optional<Number> nan = {}, std::optional<Number> posinf = {},
                    std::optional<Number> neginf = {}, Site site = Site::here()) const {
    return Mode::apply("nan_to_num", {self(), nan, posinf, neginf}, site);
  }
  Result nansum(const DimList& dim = {}, std::optional<Flag> keepdim = {},
                Options<NansumOptions> options = {}, Site site = Site::here()) const {
    return Mode::apply("nansum", {self(), dim, keepdim, options.dtype}, site);
  }
  Result ne(Operand other, Site site = Site::here()) const {
    return Mode::apply("ne", {self(), other}, site);
  }
  Result neg(Site site = Site::here()) const { return Mode::apply("neg", {self()}, site); }
  Result nextafter(Operand other, Site site = Site::here()) const {
    return Mode::apply("nextafter", {self(), other}, site);
  }
  Result ones_like(Options<OnesLikeOptions> options = {}, Site site = Site::here()) const {
    return Mode::apply("ones_like", {self(), options.dtype}, site);
  }
  Result positive(Site site = Site::here()) const { return Mode::apply("positive", {self()}, site); }
  Result pow(Operand exponent, Site site = Site::here()) const {
    return Mode::apply("pow", {self(), exponent}, site);
  }
  Result prelu(Operand weight, Site site = Site::here()) const {
    return Mode::apply("prelu", {self(), weight}, site);
  }
  Result prod(std::optional<Integer> dim = {}, std::optional<Flag> keepdim = {},
              Options<ProdOptions> options = {}, Site site = Site::here()) const {
    return Mode::apply("prod", {self(), dim, keepdim, options.dtype}, site);
  }
  Result rad2deg(Site site = Site::here()) const { return Mode::apply("rad2deg", {self()}, site); }
  Result reciprocal(Site site = Site::here()) const { return Mode::apply("reciprocal", {self()}, site); }
  Result relu(Site site = Site::here()) const { return Mode::apply("relu", {self()}, site); }
  Result relu6(Site site = Site::here()) const { return Mode::apply("relu6", {self()}, site); }
  Result remainder(Operand other, Site site = Site::here()) const {
    return Mode::apply("remainder", {self(), other}, site);
  }
  Result repeat(const Dims& repeats, Site site = Site::here()) const {
    return Mode::apply("repeat", {self(), repeats}, site);
  }
  Result rms_norm(const Dims& normalized_shape, std::optional<Operand> weight = {},
                  std::optional<Number> eps = {}, Site site = Site::here()) const {
    return Mode::apply("rms_norm", {self(), normalized_shape, weight, eps}, site);
  }
  Result roll(const Sizes& shifts, const Sizes& dims = {}, Site site = Site::here()) const {
    return Mode::apply("roll", {self(), shifts, dims}, site);
  }
  Result round(Options<RoundOptions> options = {}, Site site = Site::here()) const {
    return Mode::apply("round", {self(), options.decimals}, site);
  }
  Result rsqrt(Site site = Site::here()) const { return Mode::apply("rsqrt", {self()}, site); }
  Result rsub(Operand other, Options<RsubOptions> options = {}, Site site = Site::here()) const {
    return Mode::apply("rsub", {self(), other, options.alpha}, site);
  }
  Result scatter(Integer dim, Operand index, Options<ScatterOptions> options = {},
                 Site site = Site::here()) const {
    return Mode::apply("scatter", {self(), dim, index, options.src, options.value}, site);
  }
  Result scatter_add(Integer dim, Operand index, Operand src, Site site = Site::here()) const {
    return Mode::apply("scatter_add", {self(), dim, index, src}, site);
  }
  Result select_scatter(Operand src, Integer dim, Integer index, Site site = Site::here()) const {
    return Mode::apply("select_scatter", {self(), src, dim, index}, site);
  }
  Result selu(Site site = Site::here()) const { return Mode::apply("selu", {self()}, site); }
  Result sgn(Site site = Site::here()) const { return Mode::apply("sgn", {self()}, site); }
  Result sigmoid(Site site = Site::here()) const { return Mode::apply("sigmoid", {self()}, site); }
  Result sign(Site site = Site::here()) const { return Mode::apply("sign", {self()}, site); }
  Result signbit(Site site = Site::here()) const { return Mode::apply("signbit", {self()}, site); }
  Result silu(Site site = Site::here()) const { return Mode::apply("silu", {self()}, site); }
  Result sin(Site site = Site::here()) const { return Mode::apply("sin", {self()}, site); }
  Result sinc(Site site = Site::here()) const { return Mode::apply("sinc", {self()}, site); }
  Result sinh(Site site = Site::here()) const { return Mode::apply("sinh", {self()}, site); }
  Result slice_scatter(Operand src, std::optional<Integer> dim = {}, std::optional<Integer> start = {},
                       std::optional<Integer> end = {}, std::optional<Integer> step = {},
                       Site site = Site::here()) const {
    return Mode::apply("slice_scatter", {self(), src, dim, start, end, step}, site);
  }
  Result softmax(Integer dim, std::optional<DType> dtype = {}, Site site = Site::here()) const {
    return Mode::apply("softmax", {self(), dim, dtype}, site);
  }
  Result softplus(std::optional<Number> beta = {}, std::optional<Number> threshold = {},
                  Site site = Site::here()) const {
    return Mode::apply("softplus", {self(), beta, threshold}, site);
  }
  Result softshrink(std::optional<Number> lambd = {}, Site site = Site::here()) const {
    return Mode::apply("softshrink", {self(), lambd}, site);
  }
  Result sqrt(Site site = Site::here()) const { return Mode::apply("sqrt", {self()}, site); }
  Result square(Site site = Site::here()) const { return Mode::apply("square", {self()}, site); }
  Result std(const DimList& dim = {}, Options<StdOptions> options = {}, Site site = Site::here()) const {
    return Mode::apply("std", {self(), dim, options.correction, options.keepdim, options.unbiased}, site);
  }
  template <detail::BoolLike T>
  Result std(const DimList& dim, T unbiased, std::optional<Flag> keepdim = {},
             Site site = Site::here()) const {
    return Mode::apply("std", {self(), dim, std::nullopt, keepdim, Flag(unbiased)}, site);
  }
  template <detail::BoolLike T>
  Result std(T unbiased, Site site = Site::here()) const {
    return Mode::apply("std", {self(), std::nullopt, std::nullopt, std::nullopt, Flag(unbiased)}, site);
  }
  std::pair<Result, Result> std_mean(const DimList& dim = {}, Options<StdMeanOptions> options = {},
                                     Site site = Site::here()) const {
    return Mode::apply_pair("std_mean", {self(), dim, options.correction, options.keepdim,
                                         options.unbiased}, site);
  }
  template <detail::BoolLike T>
  std::pair<Result, Result> std_mean(const DimList& dim, T unbiased, std::optional<Flag> keepdim = {},
                                     Site site = Site::here()) const {
    return Mode::apply_pair("std_mean", {self(), dim, std::nullopt, keepdim, Flag(unbiased)}, site);
  }
  template <detail::BoolLike T>
  std::pair<Result, Result> std_mean(T unbiased, Site site = Site::here()) const {
    return Mode::apply_pair("std_mean", {self(), std::nullopt, std::nullopt, std::nullopt,
                                         Flag(unbiased)}, site);
  }
  Result sub(Operand other, Options<SubOptions> options = {}, Site site = Site::here()) const {
    return Mode::apply("sub", {self(), other, options.alpha}, site);
  }
  Result sum(const DimList& dim = {}, std::optional<Flag> keepdim = {}, Options<SumOptions> options = {},
             Site site = Site::here()) const {
    return Mode::apply("sum", {self(), dim, keepdim, options.dtype}, site);
  }
  Result tan(Site site = Site::here()) const { return Mode::apply("tan", {self()}, site); }
  Result tanh(Site site = Site::here()) const { return Mode::apply("tanh", {self()}, site); }
  Result tensordot(Operand other, const Dims& dims_self, const Dims& dims_other,
                   Site site = Site::here()) const {
    return Mode::apply("tensordot", {self(), other, dims_self, dims_other}, site);
  }
  Result threshold(Number threshold, Number value, Site site = Site::here()) const {
    return Mode::apply("threshold", {self(), threshold, value}, site);
  }
  Result to(DType dtype, Site site = Site::here()) const { return Mode::apply("to", {self(), dtype}, site); }
  Result tril(std::optional<Integer> diagonal = {}, Site site = Site::here()) const {
    return Mode::apply("tril", {self(), diagonal}, site);
  }
  Result triu(std::optional<Integer> diagonal = {}, Site site = Site::here()) const {
    return Mode::apply("triu", {self(), diagonal}, site);
  }
  Result true_divide(Operand other, Site site = Site::here()) const {
    return Mode::apply("true_divide", {self(), other}, site);
  }
  Result trunc(Site site = Site::here()) const { return Mode::apply("trunc", {self()}, site); }
  Result var(const DimList& dim = {}, Options<VarOptions> options = {}, Site site = Site::here()) const {
    return Mode::apply("var", {self(), dim, options.correction, options.keepdim, options.unbiased}, site);
  }
  template <detail::BoolLike T>
  Result var(const DimList& dim, T unbiased, std::optional<Flag> keepdim = {},
             Site site = Site::here()) const {
    return Mode::apply("var", {self(), dim, std::nullopt, keepdim, Flag(unbiased)}, site);
  }
  template <detail::BoolLike T>
  Result var(T unbiased, Site site = Site::here()) const {
    return Mode::apply("var", {self(), std::nullopt, std::nullopt, std::nullopt, Flag(unbiased)}, site);
  }
  std::pair<Result, Result> var_mean(const DimList& dim = {}, Options<VarMeanOptions> options = {},
                                     Site site = Site::here()) const {
    return Mode::apply_pair("var_mean", {self(), dim, options.correction, options.keepdim,
                                         options.unbiased}, site);
  }
  template <detail::BoolLike T>
  std::pair<Result, Result> var_mean(const DimList& dim, T unbiased, std::optional<Flag> keepdim = {},
                                     Site site = Site::here()) const {
    return Mode::apply_pair("var_mean", {self(), dim, std::nullopt, keepdim, Flag(unbiased)}, site);
  }
  template <detail::BoolLike T>
  std::pair<Result, Result> var_mean(T unbiased, Site site = Site::here()) const {
    return Mode::apply_pair("var_mean", {self(), std::nullopt, std::nullopt, std::nullopt,
                                         Flag(unbiased)}, site);
  }
  Result where(Operand condition, Operand other, Site site = Site::here()) const {
    return Mode::apply("where", {condition, self(), other}, site);
  }
  Result xlogy(Operand other, Site site = Site::here()) const {
    return Mode::apply("xlogy", {self(), other}, site);
  }
  Result zeros_like(Options<ZerosLikeOptions> options = {}, Site site = Site::here()) const {
    return Mode::apply("zeros_like", {self(), options.dtype}, site);
  }
};

}  // namespace detail
}  // namespace shapejit
// clang-format on
