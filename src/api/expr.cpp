#include <shapejit/detail/apply.hpp>
#include <shapejit/expr.hpp>

#include <atomic>
#include <utility>
#include <vector>

#include "api/internal.hpp"
#include "graph/graph.hpp"
#include "ir/formatting.hpp"
#include "ops/signature.hpp"

namespace shapejit {

// An Expr refers to its recording by a unique id, not by a pointer, so that a stale Expr can be refused.
class detail::Trace::Recording {
 public:
  explicit Recording(std::size_t parameter_count) : is_scalar_(parameter_count) { innermost = this; }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { innermost = outer_; }

  static Recording& current() {
    if (innermost == nullptr)
      throw Error("an Expr can be used only inside fuse(), on the thread that called it");
    return *innermost;
  }

  Expr expr(std::size_t node) const { return ExprAccess::make(id_, static_cast<std::int32_t>(node)); }

  // Parameters are converted before the body runs, and so before the first operator.
  void require_scalar(const Expr& expr) {
    const ops::Argument argument = argument_of(expr);
    if (ops::is_number(argument)) return;
    if (has_inputs_) throw Error("a tensor cannot become a ScalarExpr; give the parameter itself that type");
    is_scalar_[ExprAccess::node(expr)] = true;
  }

  Expr apply(std::string_view name, std::initializer_list<Argument> arguments) {
    const std::vector<ops::Parameter> parameters = ops::merged_parameters(name);
    std::vector<ops::KeywordArgument> keywords;
    for (std::size_t i = 0; const Argument& argument : arguments) {
      const std::string_view keyword = parameters.at(i++).name;
      if (argument.kind() == Argument::Kind::kAbsent) continue;
      keywords.push_back({keyword, convert(name, argument)});
    }
    const ops::Ref result = builder().apply(name, {}, keywords);
    if (std::cmp_equal(result.node, is_scalar_.size())) is_scalar_.push_back(result.is_scalar);
    return expr(result.node);
  }

  Function finish(std::span<const Expr> results) {
    std::vector<ops::Argument> outputs;
    for (const Expr& result : results) outputs.push_back(argument_of(result));
    return FunctionAccess::make(std::move(builder()).finish(outputs));
  }

 private:
  ops::Argument convert(std::string_view name, const Argument& argument) const {
    if (argument.kind() == Argument::Kind::kExpr) return argument_of(argument.as<Expr>());
    if (argument.kind() != Argument::Kind::kExprs) return literal_of(argument);
    ops::RefList tensors;
    for (const Expr& expr : argument.as<std::vector<Expr>>()) {
      const ops::Argument item = argument_of(expr);
      if (!ops::is_tensor(item))
        throw Error(fmt::format("{}: the list must hold only tensors, not numbers", name));
      tensors.push_back(std::get<ops::Ref>(item));
    }
    return tensors;
  }

  ops::Argument argument_of(const Expr& expr) const {
    if (const Scalar* number = ExprAccess::number(expr)) return *number;
    if (ExprAccess::trace(expr) != id_) throw Error("this Expr belongs to another call of fuse()");
    return ops::Ref{ExprAccess::node(expr), is_scalar_[ExprAccess::node(expr)]};
  }

  graph::GraphBuilder& builder() {
    if (!std::exchange(has_inputs_, true)) {
      for (std::size_t i = 0; i < is_scalar_.size(); ++i)
        builder_.input(fmt::format("x{}", i), is_scalar_[i]);
    }
    return builder_;
  }

  static inline thread_local Recording* innermost = nullptr;
  static inline std::atomic<std::uint64_t> last_id = 0;

  std::uint64_t id_ = ++last_id;
  Recording* outer_ = innermost;
  std::vector<bool> is_scalar_;  // for each node
  bool has_inputs_ = false;
  graph::GraphBuilder builder_;
};

detail::Trace::Trace(std::size_t parameter_count)
    : recording_(std::make_unique<Recording>(parameter_count)) {}
detail::Trace::~Trace() = default;
Expr detail::Trace::parameter(std::size_t index) const { return recording_->expr(index); }
Function detail::Trace::finish(std::span<const Expr> results) { return recording_->finish(results); }

Expr detail::trace(std::string_view name, std::initializer_list<Argument> arguments) {
  return Trace::Recording::current().apply(name, arguments);
}

Expr Expr::apply(std::string_view name) const { return detail::trace(name, {*this}); }
Expr Expr::apply(std::string_view name, const Expr& other) const {
  return detail::trace(name, {*this, other});
}
Expr Expr::mT() const { return apply("mT"); }
Expr Expr::permute(const Dims& dims) const { return detail::trace("permute", {*this, dims}); }
Expr Expr::unsqueeze(Integer dim) const { return detail::trace("unsqueeze", {*this, dim}); }
Expr Expr::broadcast_to(const Dims& size) const { return detail::trace("broadcast_to", {*this, size}); }
Expr Expr::transpose(Integer dim0, Integer dim1) const {
  return detail::trace("transpose", {*this, dim0, dim1});
}
Expr Expr::reshape(const Dims& shape) const { return detail::trace("reshape", {*this, shape}); }
Expr Expr::squeeze(Integer dim) const { return detail::trace("squeeze", {*this, dim}); }
Expr Expr::select(Integer dim, Integer index) const { return detail::trace("select", {*this, dim, index}); }
Expr Expr::slice(Integer dim, std::optional<Integer> start, std::optional<Integer> end, Integer step) const {
  return detail::trace("slice", {*this, dim, start, end, step});
}

ScalarExpr::ScalarExpr(const Expr& parameter) : Expr(parameter) {
  detail::Trace::Recording::current().require_scalar(parameter);
}

}  // namespace shapejit
